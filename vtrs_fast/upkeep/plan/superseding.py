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
from vtrs_fast.upkeep.common.cells import AREA_SIDE, CELL_SIDE, Cells, whereabouts_of
from vtrs_fast.upkeep.common.sparse import Sparse, membership, ratio, with_values
from vtrs_fast.upkeep.detect.agreement import MAJORITY
from vtrs_fast.upkeep.sample import evenly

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


class _Nearest(NamedTuple):
    """For each new scan, the nearest old place."""

    place: Array
    distance: Floats  # infinite outside the surveyed part


def scans_to_keep(cells: Cells, old: OldScans, new: NewScans, scan_limit: int) -> Kept:
    """Scans of a new part are kept. Others need space, which goes first to replacements."""
    distances, places = cells.nearest(cells.places, whereabouts_of(new.survey))
    nearest = _Nearest(places[:, 0], distances[:, 0])
    surveys_held = max(GROWTH * len(old.place) / scan_limit, 1)
    is_outdated, is_replacing = _replacements(cells, old, new, nearest, surveys_held)

    is_outside = np.isinf(nearest.distance)
    n_old, n_new, n_outside = int((~is_outdated).sum()), len(new.survey), int(is_outside.sum())
    scan_limit = max(scan_limit + GROWTH * n_outside, GROWTH * n_new)
    if n_old + n_new <= (1 + RESERVE) * scan_limit:
        return Kept(~is_outdated, np.ones(n_new, np.bool_), scan_limit)

    is_kept = is_outside.copy()
    area = cells.area[cells.of_place[nearest.place]]
    space = max(scan_limit - n_old, int(is_outdated.sum())) - n_outside
    for is_next in (is_replacing, ~is_replacing):
        rows = np.flatnonzero(is_next & ~is_outside)
        priorities = np.random.default_rng(0).random(len(rows))
        is_kept[rows] = evenly(area[rows], priorities, max(space, 0))
        space -= int(is_kept[rows].sum())
    return Kept(~is_outdated, is_kept, scan_limit)


def _replacements(
    cells: Cells, old: OldScans, new: NewScans, nearest: _Nearest, surveys_held: float
) -> tuple[Bools, Bools]:
    """The old scans that are out of date, and the new ones that show it, by cell and by area."""
    distance_to_new = cells.nearest(new.survey.places, cells.places)[0][old.place, 0]
    is_replaceable = _unheard_share(old.readings, new.survey.readings) <= MOST_UNHEARD
    is_outdated = np.zeros(len(old.place), np.bool_)
    is_replacing = np.zeros(len(new.survey), np.bool_)
    area_of_place = cells.area[cells.of_place]
    for part_of_place, side in ((cells.of_place, CELL_SIDE), (area_of_place, AREA_SIDE)):
        # Only the scans that lie near one of the other visit count. The others are in no part.
        old_part = np.where(distance_to_new <= side / 2, part_of_place[old.place], -1)
        new_part = np.where(nearest.distance <= side / 2, part_of_place[nearest.place], -1)
        old_in_part = membership(old_part, len(cells))
        new_in_part = membership(new_part, len(cells))
        needed = np.maximum(LEAST_SCANS, LEAST_SHARE * old_in_part.sum(axis=0) / surveys_held)
        has_changed = (new_in_part.sum(axis=0) >= needed) & _have_changed(new, new_in_part)
        is_outdated |= (old_in_part @ has_changed > 0) & is_replaceable
        loses_scans = has_changed & (is_outdated @ old_in_part > 0)
        is_replacing |= new_in_part @ loses_scans > 0
    return is_outdated, is_replacing


def _have_changed(new: NewScans, in_part: Sparse) -> Bools:
    """The parts that have another name, or in which the APs of both visits have other levels."""
    scans_of_part = in_part.T.tocsr()
    readings = scans_of_part @ with_values(new.gaps, np.ones(new.gaps.nnz))  # by part and AP
    mean_gaps = (scans_of_part @ new.gaps).multiply(with_values(readings, 1 / readings.data))
    mean_square = ratio(mean_gaps.power(2).multiply(readings).sum(axis=1), readings.sum(axis=1))

    majority = MAJORITY * scans_of_part.sum(axis=1)
    is_unlike = (mean_square > CHANGED_DB**2) & (scans_of_part @ new.matches_poorly > majority)
    return np.asarray(is_unlike | (scans_of_part @ new.renames_room > majority))


def _unheard_share(old: Readings, new: Readings) -> Floats:
    """For each old scan, the share of its signal from APs that no new scan hears."""
    signal = old.sparse(strengths(old.rss))
    return ratio(signal @ (new.fresh().times_heard() == 0), signal.sum(axis=1))
