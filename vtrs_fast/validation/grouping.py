"""Which scans of a survey belong together. Splits, tuning, calibration and intervals all use it.

Scans belong together if one reveals much about the other, beyond what its position does. Having
them on both sides of a split would be leakage: the test would look better than real use.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Indices, Ints, frozen
from vtrs_fast.survey.cache import cached_per_survey
from vtrs_fast.survey.group_by import components
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.copies import consecutive_copies, copies_within_places, copy_groups
from vtrs_fast.validation.stops import find_spots, merge_stops
from vtrs_fast.validation.walks import Walks, find_walks

# With fewer spots, the positions stand for rooms, and a held-out one would have no neighbours.
_MIN_SPOTS_TO_HOLD_OUT = 10
# In a walk, a longer chain of near copies is a slow drift of the readings, and may be cut.
_MAX_BURST_SCANS = 16
_MAX_JOINED_GROUPS = 4

KINDS = {
    "walk": "walks",
    "stretch": "stretches of walks",
    "stop": "stops",
    "place": "places",
    "burst": "bursts of near copies",
}


class Grouping(NamedTuple):
    """A division of a survey's scans into groups."""

    kind: str  # a key of KINDS
    of_scan: Indices  # each scan's group, numbered from 0 without gaps

    @property
    def plural(self) -> str:
        """The kind of group, in the plural."""
        return KINDS[self.kind]


@cached_per_survey
def grouping(survey: Survey) -> Grouping:
    """The groups of scans that must stay on one side of a split.

    A group is a walk or a long stretch of one, or else a stop or a place, with its near copies.
    A room cannot be held out whole, so in a survey of rooms a group is a burst of near copies.
    """
    if not holds_out_places(survey):
        rooms = merge_stops(survey)
        bursts = copy_groups(rooms, consecutive_copies(rooms), *copies_within_places(rooms))
        return Grouping("burst", frozen(bursts))
    walks = find_walks(survey)
    if walks is None:
        return Grouping(_stationary_kind(survey), frozen(place_groups(survey)))
    return _walk_grouping(survey, walks)


@cached_per_survey
def whole_groups(survey: Survey) -> Grouping:
    """Each scan's whole walk, or else its stop or place. Near copies do not join these groups."""
    walks = find_walks(survey)
    if walks is None:
        return Grouping(_stationary_kind(survey), merge_stops(survey).places.of_scan)
    return Grouping("walk", frozen(_with_stationary_scans(survey, walks.rows, walks.walk)))


def holds_out_places(survey: Survey) -> bool:
    """Whether the default split holds out unseen positions, rather than each room's later scans."""
    if survey.xy is None:
        return False
    n_spots = find_spots(survey).n_spots
    return n_spots >= _MIN_SPOTS_TO_HOLD_OUT or 2 * n_spots > len(survey)


def place_groups(survey: Survey) -> Indices:
    """Each scan's stop or place. Those that have near copies in common count as one."""
    spots = find_spots(survey)
    burst = copy_groups(survey, consecutive_copies(survey, across=spots.of_scan))
    # Each spot is linked to one spot, the last, of every burst that it has a scan of.
    spot_of_burst = np.empty(len(survey), np.int32)
    spot_of_burst[burst] = spots.of_scan
    group_of_spot = components(spots.n_spots, spots.of_scan, spot_of_burst[burst])
    return group_of_spot[spots.of_scan]


def _walk_grouping(survey: Survey, walks: Walks) -> Grouping:
    group = _with_stationary_scans(survey, walks.rows, walks.stretch)
    burst_start = _first_scans_of_bursts(survey)

    # Groups of different walks are joined if a burst spans them, unless that chains many together.
    whole = whole_groups(survey).of_scan
    spanning = np.flatnonzero(whole != whole[burst_start])
    joined = components(group.max() + 1, group[spanning], group[burst_start[spanning]])
    is_short_chain = np.bincount(joined)[joined] <= _MAX_JOINED_GROUPS
    own_numbers = len(joined) + np.arange(len(joined), dtype=np.int32)
    group = np.where(is_short_chain, joined, own_numbers)[group]
    # A burst that still lies in two groups goes with its first scan.
    group = group[burst_start]

    stretch_sizes = np.bincount(walks.stretch)[walks.stretch]
    walk_sizes = np.bincount(walks.walk)[walks.walk]
    is_in_cut_walk = stretch_sizes < walk_sizes
    kind = "stretch" if 2 * is_in_cut_walk.sum() > len(is_in_cut_walk) else "walk"
    return Grouping(kind, frozen(_without_gaps(group)))


def _first_scans_of_bursts(survey: Survey) -> Ints:
    """For each scan, the first scan of its burst of near copies. That may be the scan itself."""
    copies = consecutive_copies(survey)
    chain = components(len(survey), copies.these, copies.those)
    is_in_burst = np.bincount(chain)[chain[copies.these]] <= _MAX_BURST_SCANS
    burst = copy_groups(survey, copies.where(is_in_burst))
    # Of several assignments to one element the last stays, so the scans go in reverse.
    first_scans = np.empty(len(survey), np.int64)
    first_scans[burst[::-1]] = np.arange(len(survey))[::-1]
    return first_scans[burst]


def _stationary_kind(survey: Survey) -> str:
    return "stop" if find_spots(survey).has_jitter else "place"


def _with_stationary_scans(survey: Survey, walked_rows: Ints, walked_groups: Indices) -> Indices:
    """A group for every scan: the given one for a walked scan, and its spot for any other."""
    n_walked_groups = walked_groups[-1] + 1
    group = find_spots(survey).of_scan + n_walked_groups
    group[walked_rows] = walked_groups
    return _without_gaps(group)


def _without_gaps(group: Indices) -> Indices:
    """Renumber groups from 0, in the same order, leaving out the numbers that are not used."""
    is_used = np.bincount(group) > 0
    new_numbers = np.cumsum(is_used, dtype=np.int32) - 1
    return new_numbers[group]
