"""Finding near copies of scans.

A phone that is asked to scan again soon repeats most of its last readings. If a scan is in the
training set and its copy is in the test set, the test looks far better than it should.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, Ints, is_among
from vtrs_fast.survey import _native
from vtrs_fast.survey.group_by import components, group_rows, in_order
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

UNIQUE_SCAN_APS = 8
"""Two places do not give the same scan by chance if it has at least this many APs."""

# A near copy is within this many dB of the other scan, on this fraction of their APs.
_COPY_DB = 1.0
_COPY_SIMILARITY = 0.8
# If pairs were copies by chance, many times more of them would be within this many dB.
_CHANCE_DB = 3.0
_NOISELESS_FRACTION = 0.6  # If so many of all pairs are that close, the readings have no noise.
_WINDOW_SCANS = 32  # of about the same strength, among which a scan's copies are looked for
_SAMPLE_SCANS = 2048
_UNHEARD_DBM = -100


class Pairs(NamedTuple):
    """Pairs of scans, by their rows: `these[i]` goes with `those[i]`."""

    these: Ints
    those: Ints

    def where(self, is_kept: Bools) -> "Pairs":
        return Pairs(self.these[is_kept], self.those[is_kept])

    @staticmethod
    def concatenate(parts: list["Pairs"]) -> "Pairs":
        these = np.concatenate([part.these for part in parts])
        those = np.concatenate([part.those for part in parts])
        return Pairs(these, those)


def scan_similarity(readings: Readings, these: Ints, those: Ints, tolerance_db: float) -> Floats:
    """The Jaccard similarity of pairs of scans.

    It is the fraction of the APs that either heard, which both heard at most `tolerance_db` apart.
    """
    these = np.ascontiguousarray(these, np.int64)
    those = np.ascontiguousarray(those, np.int64)
    return _native.scan_similarities(readings, these, those, tolerance_db)


def copy_groups(survey: Survey, *copies: Pairs) -> Indices:
    """Number the groups of scans that the given pairs, or exact equality, connect."""
    links = Pairs.concatenate([*copies, _exact_copies(survey)])
    return components(len(survey), links.these, links.those)


def _exact_copies(survey: Survey) -> Pairs:
    """Pair each repeated scan with its first occurrence.

    A scan of few APs may recur by chance, so it only counts as repeated at the same place.
    """
    readings = survey.readings
    place_keys = np.where(readings.counts >= UNIQUE_SCAN_APS, 0, survey.places.of_scan + 1)
    keys = readings.hashes() + place_keys.astype(np.uint64)
    ordered = np.sort(keys)
    repeated_keys = ordered[1:][ordered[1:] == ordered[:-1]]
    rows = np.flatnonzero(is_among(keys, repeated_keys))
    group, first = group_rows((keys[rows],), len(rows))
    return Pairs(rows, rows[first[group]])


def consecutive_copies(survey: Survey, across: Indices | None = None) -> Pairs:
    """The near copies that follow each other on one device.

    `across` has a group for each scan. If it is given, only pairs in different groups count.
    """
    order = in_order(len(survey), survey.device, survey.time)
    pairs = Pairs(order[:-1], order[1:])
    if across is not None:
        pairs = pairs.where(across[pairs.these] != across[pairs.those])
    return _near_copies(survey.readings, pairs)


def copies_within_places(survey: Survey) -> list[Pairs]:
    """The near copies among each place's scans, which need not be adjacent in the table."""
    readings = survey.readings
    place = survey.places.of_scan
    by_time = in_order(len(survey), place, survey.device, survey.time)
    copies = [_near_copies(readings, _pairs_at_lag(by_time, place, 1))]
    if survey.time is not None and not np.isnan(survey.time).any():
        return copies

    # Without times, the rows may be shuffled. Sorting by total strength brings copies together.
    strength = readings.sparse() @ np.ones(readings.n_aps) - _UNHEARD_DBM * readings.counts
    by_strength = in_order(len(survey), place, strength)
    if _has_real_copies(readings, by_strength, place):
        for lag in range(1, _WINDOW_SCANS):
            copies.append(_near_copies(readings, _pairs_at_lag(by_strength, place, lag)))
    return copies


def _has_real_copies(readings: Readings, order: Ints, place: Indices) -> bool:
    """Whether a sample of the scans has more near copies than chance or low noise explains."""
    start = max(0, (len(order) - _SAMPLE_SCANS) // 2)
    sample = order[start : start + _SAMPLE_SCANS]
    lags = range(1, _WINDOW_SCANS)
    pairs = Pairs.concatenate([_pairs_at_lag(sample, place, lag) for lag in lags])
    n_copies = _agree(readings, pairs, _COPY_DB).sum()
    n_close = _agree(readings, pairs, _CHANCE_DB).sum()
    has_noise = n_close < _NOISELESS_FRACTION * len(pairs.these)
    return bool(has_noise and 2 * n_copies > n_close)


def _near_copies(readings: Readings, pairs: Pairs) -> Pairs:
    return pairs.where(_agree(readings, pairs, _COPY_DB))


def _agree(readings: Readings, pairs: Pairs, tolerance_db: float) -> Bools:
    return scan_similarity(readings, pairs.these, pairs.those, tolerance_db) >= _COPY_SIMILARITY


def _pairs_at_lag(order: Ints, place: Indices, lag: int) -> Pairs:
    """The scans of one place that are `lag` steps apart in this order."""
    pairs = Pairs(order[:-lag], order[lag:])
    return pairs.where(place[pairs.these] == place[pairs.those])
