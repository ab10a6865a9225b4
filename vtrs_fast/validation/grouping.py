"""What belongs together in a survey. Splits, tuning, calibration and intervals all follow it."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Indices, frozen
from vtrs_fast.survey.memo import once_a_survey
from vtrs_fast.survey.places import components
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.copies import copied_in_rooms, copied_in_turn, copy_groups
from vtrs_fast.validation.stops import merge_stops, spots
from vtrs_fast.validation.walks import Walks, find_walks

_FEW_SPOTS = 10  # with fewer, positions stand for rooms, and a missing one has no neighbours
_LONGEST_BURST = 16  # in a walk, more near copies in a row are a slow drift, which may be cut
_MOST_JOINED = 4

KINDS = {
    "walk": "walks",
    "stretch": "stretches of walks",
    "stop": "stops",
    "place": "places",
    "burst": "bursts of near copies",
}


class Grouping(NamedTuple):
    kind: str  # a key of KINDS
    of_scan: Indices  # each scan's group, from 0 and with none left out

    @property
    def words(self) -> str:
        """The kind of group, in the plural."""
        return KINDS[self.kind]


@once_a_survey
def grouping(survey: Survey) -> Grouping:
    """The scans that must stay on one side of a split, since each would flatter the others.

    Those are a walk or a long stretch of one, or else a stop or a place, with their near copies. In
    a survey of rooms, which cannot be held out whole, they are the bursts of near copies.
    """
    if not holds_out_places(survey):
        rooms = merge_stops(survey)
        links = (copied_in_turn(rooms), *copied_in_rooms(rooms))
        return Grouping("burst", frozen(copy_groups(rooms, *links)))
    if (walks := find_walks(survey)) is None:
        return Grouping(_standing_kind(survey), frozen(place_groups(survey)))
    before, after = copied_in_turn(survey)
    chain = components(len(survey), before, after)
    short = np.bincount(chain)[chain[before]] <= _LONGEST_BURST
    copies = copy_groups(survey, (before[short], after[short]))
    first = np.empty(len(survey), np.int64)
    first[copies[::-1]] = np.arange(len(survey))[::-1]
    first = first[copies]  # each scan's first copy

    # Two walks that share a burst are one group, unless many would be chained together so, as a
    # walk's stretches would be. A burst that still lies in two groups goes with its first scan.
    group, whole = _with_standing(survey, walks, walks.stretch), whole_groups(survey).of_scan
    across = np.flatnonzero(whole != whole[first])
    joined = components(group.max() + 1, group[across], group[first[across]])
    few = np.bincount(joined)[joined] <= _MOST_JOINED
    group = np.where(few, joined, len(joined) + np.arange(len(joined), dtype=np.int32))[group]
    cut = np.bincount(walks.stretch)[walks.stretch] < np.bincount(walks.walk)[walks.walk]
    kind = "stretch" if 2 * cut.sum() > len(cut) else "walk"
    return Grouping(kind, frozen(_renumbered(group[first])))


@once_a_survey
def whole_groups(survey: Survey) -> Grouping:
    """Each scan's whole walk, or else its stop or place: uncut, and not joined by near copies."""
    if (walks := find_walks(survey)) is not None:
        return Grouping("walk", frozen(_with_standing(survey, walks, walks.walk)))
    return Grouping(_standing_kind(survey), merge_stops(survey).places.of_scan)


def holds_out_places(survey: Survey) -> bool:
    """Whether the default split holds out unseen positions, rather than rooms' later scans."""
    total = spots(survey).total
    return survey.xy is not None and (total >= _FEW_SPOTS or 2 * total > len(survey))


def place_groups(survey: Survey) -> Indices:
    """Each scan's stop or place, where those that share near copies count as one."""
    spot, total, _ = spots(survey)
    copies = copy_groups(survey, copied_in_turn(survey, apart=spot))
    spot_of_copy = np.empty(len(survey), np.int32)
    spot_of_copy[copies] = spot
    return components(total, spot, spot_of_copy[copies])[spot]


def _standing_kind(survey: Survey) -> str:
    return "stop" if spots(survey).wobble else "place"


def _with_standing(survey: Survey, walks: Walks, walked: Indices) -> Indices:
    """These groups for the walked scans, and spots for the rest."""
    group = spots(survey).of_scan + walked[-1] + 1
    group[walks.rows] = walked
    return _renumbered(group)


def _renumbered(group: Indices) -> Indices:
    return (np.cumsum(np.bincount(group) > 0, dtype=np.int32) - 1)[group]
