"""What each group of scans hears on average, and which APs are too unstable to use."""

from dataclasses import dataclass

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.survey import _native
from vtrs_fast.survey.readings import Readings

_SCANS_TO_JUDGE = 5  # fewer scans at a place say too little about an AP's stability
NOISE_DBM = -107.0


def strengths(rss: Floats) -> Floats:
    """How much each reading says: the square of its height above the noise."""
    return np.maximum(rss - NOISE_DBM, 1) ** 2


@dataclass(frozen=True, eq=False)
class RadioMap:
    means: Readings  # a row per group: each AP's mean over the scans that heard it
    heard: Indices  # how many scans those were, for each entry of `means`
    scans: Ints  # the size of each group

    def detection(self) -> Floats:
        """For each entry of `means`, the share of its group's scans that heard the AP."""
        return self.heard / np.repeat(self.scans, self.means.counts)


def radio_map(readings: Readings, group_of_scan: Array, n_groups: int) -> RadioMap:
    """Average the scans of each group."""
    scans = np.bincount(group_of_scan, minlength=n_groups).astype(np.int64)
    groups = np.ascontiguousarray(group_of_scan, np.int32)
    (offsets, aps, means, _), heard = _native.average_scans(readings, groups, n_groups)
    return RadioMap(Readings(offsets, aps, means, readings.n_aps), heard, scans)


def unstable_aps(places: RadioMap, min_detection: float) -> Bools:
    """APs that well-surveyed places hear, though none in `min_detection` of its scans."""
    judged = np.repeat(places.scans >= _SCANS_TO_JUDGE, places.means.counts)
    unstable = np.zeros(places.means.n_aps, np.bool_)
    unstable[places.means.aps[judged]] = True
    unstable[places.means.aps[judged & (places.detection() >= min_detection)]] = False
    return unstable
