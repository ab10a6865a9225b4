"""The radio map: what each group of scans hears on average. It also shows unstable APs."""

from dataclasses import dataclass

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.survey import _native
from vtrs_fast.survey.readings import Readings

NOISE_DBM = -107.0
_MIN_SCANS_TO_JUDGE = 5  # Fewer scans at a place say too little about an AP's stability.


def strengths(rss: Floats) -> Floats:
    """A weight for each reading: the square of its height above the noise floor, in dB."""
    return np.maximum(rss - NOISE_DBM, 1) ** 2


@dataclass(frozen=True, eq=False)
class RadioMap:
    """The average scan of each group.

    Attributes
    ----------
    means
        A row for each group, with each AP's mean over the scans that heard it.
    heard
        For each entry of `means`, the number of those scans.
    scans
        The number of scans in each group.
    """

    means: Readings
    heard: Indices
    scans: Ints

    def detection(self) -> Floats:
        """For each entry of `means`, the fraction of its group's scans that heard the AP."""
        return self.heard / np.repeat(self.scans, self.means.counts)


def radio_map(readings: Readings, group_of_scan: Array, n_groups: int) -> RadioMap:
    """Average the scans of each group."""
    sizes = np.bincount(group_of_scan, minlength=n_groups).astype(np.int64)
    groups = np.ascontiguousarray(group_of_scan, np.int32)
    arrays, heard = _native.average_scans(readings, groups, n_groups)
    offsets, aps, means, _ = arrays
    return RadioMap(Readings(offsets, aps, means, readings.n_aps), heard, sizes)


def unstable_aps(places: RadioMap, min_detection: float) -> Bools:
    """Mark the APs that no place hears in at least the fraction `min_detection` of its scans.

    Only places with enough scans count. An AP that none of those hears is not marked.
    """
    is_judged = np.repeat(places.scans >= _MIN_SCANS_TO_JUDGE, places.means.counts)
    is_stable = is_judged & (places.detection() >= min_detection)
    unstable = np.zeros(places.means.n_aps, np.bool_)
    unstable[places.means.aps[is_judged]] = True
    unstable[places.means.aps[is_stable]] = False
    return unstable
