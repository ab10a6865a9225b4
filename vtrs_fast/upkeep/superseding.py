"""Which surveyed scans a model keeps, when new ones join it.

An old scan goes only on positive evidence that it is out of date. APs that fell silent are none,
since they may return, and nor are new scans that sound like another place.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats
from vtrs_fast.survey.radio_map import strengths
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.upkeep.agreement import MAJORITY
from vtrs_fast.upkeep.cells import AREA_SIDE, CELL_SIDE, Cells, whereabouts_of
from vtrs_fast.upkeep.sample import evenly
from vtrs_fast.upkeep.sparse import Sparse, membership, ratio, with_values

LEAST_SCANS = 3  # new ones in a cell or an area are needed to show that it has changed,
LEAST_SHARE = 0.75  # and this share of what one survey has there
CHANGED_DB = 4.0  # between the mean levels of the two visits, as a root mean square over the APs
MOST_UNHEARD = 1 / 3  # an old scan stays if the new ones lack the APs of more of its signal
GROWTH = 2  # a model is full at this many times the scans of its first or its largest survey
RESERVE = 0.25  # of that limit, beyond it, for batches that are small enough, such as corrections


class OldScans(NamedTuple):
    readings: Readings  # with the APs of the new scans
    place: Array


class NewScans(NamedTuple):
    survey: Survey
    gaps: Sparse  # in dB from the surveyed map, for the APs that it expects; less device offsets
    matches_poorly: Bools  # and yet sounds like no other place than its own
    renames_room: Bools


class Kept(NamedTuple):
    old: Bools
    new: Bools
    scan_limit: int


def scans_to_keep(cells: Cells, old: OldScans, new: NewScans, scan_limit: int) -> Kept:
    """New scans that replace old ones, or are of a new part, are kept. Others need space."""
    distances, places = cells.nearest(cells.places, whereabouts_of(new.survey))
    distance_to_old, new_place = distances[:, 0], places[:, 0]
    distance_to_new = cells.nearest(new.survey.places, cells.places)[0][old.place, 0]
    is_replaceable = _unheard_share(old.readings, new.survey.readings) <= MOST_UNHEARD
    area_of_place = cells.area[cells.of_place]
    surveys_held = max(GROWTH * len(old.place) / scan_limit, 1)

    is_outdated = np.zeros(len(old.place), np.bool_)
    is_replacing = np.zeros(len(new.survey), np.bool_)
    for part_of_place, side in ((cells.of_place, CELL_SIDE), (area_of_place, AREA_SIDE)):
        # Only the scans that lie near one of the other visit count. The others are in no part.
        old_part = np.where(distance_to_new <= side / 2, part_of_place[old.place], -1)
        new_part = np.where(distance_to_old <= side / 2, part_of_place[new_place], -1)
        old_in_part = membership(old_part, len(cells))
        new_in_part = membership(new_part, len(cells))
        needed = np.maximum(LEAST_SCANS, LEAST_SHARE * old_in_part.sum(axis=0) / surveys_held)
        changed = (new_in_part.sum(axis=0) >= needed) & _have_changed(new, new_in_part)
        is_outdated |= (old_in_part @ changed > 0) & is_replaceable
        is_replacing |= new_in_part @ (changed & (is_outdated @ old_in_part > 0)) > 0

    is_outside = np.isinf(distance_to_old)
    scan_limit += GROWTH * int(is_outside.sum())
    scan_limit = max(scan_limit, GROWTH * len(new.survey))
    n_old = np.count_nonzero(~is_outdated)
    if n_old + len(new.survey) <= (1 + RESERVE) * scan_limit:
        return Kept(~is_outdated, np.ones(len(new.survey), np.bool_), scan_limit)

    is_kept = is_outside.copy()
    space = max(scan_limit - n_old, np.count_nonzero(is_outdated)) - np.count_nonzero(is_outside)
    for wanted in (is_replacing, ~is_replacing):
        rows = np.flatnonzero(wanted & ~is_outside)
        priorities = np.random.default_rng(0).random(len(rows))
        is_kept[rows] = evenly(area_of_place[new_place[rows]], priorities, max(int(space), 0))
        space -= np.count_nonzero(is_kept[rows])
    return Kept(~is_outdated, is_kept, scan_limit)


def _have_changed(new: NewScans, in_part: Sparse) -> Bools:
    """The parts that have another name, or in which the APs of both visits have other levels."""
    majority = MAJORITY * in_part.sum(axis=0)
    readings = in_part.T @ with_values(new.gaps, np.ones(new.gaps.nnz))
    gap_sums = in_part.T @ new.gaps
    # Each AP's mean gap is squared, and then counts once for each of its readings.
    squares = gap_sums.power(2).multiply(with_values(readings.tocsr(), 1 / readings.tocsr().data))
    levels_differ = ratio(squares.sum(axis=1), readings.sum(axis=1)) > CHANGED_DB**2
    is_unlike = levels_differ & (new.matches_poorly @ in_part > majority)
    return np.asarray(is_unlike | (new.renames_room @ in_part > majority))


def _unheard_share(old: Readings, new: Readings) -> Floats:
    """For each old scan, the share of its signal from APs that no new scan hears."""
    signal = old.sparse(strengths(old.rss))
    return ratio(signal @ (new.fresh().times_heard() == 0), signal.sum(axis=1))
