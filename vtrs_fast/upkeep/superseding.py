"""Which surveyed scans a model keeps, when new ones join it."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools
from vtrs_fast.survey.survey import Survey
from vtrs_fast.upkeep.cells import AREA_SIDE, CELL_SIDE, Cells, whereabouts_of
from vtrs_fast.upkeep.sample import evenly

LEAST_SCANS = 3  # new ones in a cell or an area are needed to show that it has changed,
LEAST_SHARE = 0.75  # and this share of the old ones that they would replace
GROWTH = 2  # a model holds at most this many times the scans of its first or its largest survey


class Kept(NamedTuple):
    old: Bools
    new: Bools
    scan_limit: int


def scans_to_keep(
    cells: Cells, old_place: Array, new: Survey, fits_badly: Bools, scan_limit: int
) -> Kept:
    """Old scans go only where enough new ones show a change. Past the limit, new ones wait."""
    distances, nearest = cells.nearest(cells.places, whereabouts_of(new))
    inside = np.isfinite(distances[:, 0])
    area_of_place = cells.area[cells.of_place]
    area = area_of_place[nearest[:, 0]]
    distance_to_new = cells.nearest(new.places, cells.places)[0][old_place, 0]

    old = np.ones(len(old_place), np.bool_)
    replacing = np.zeros(len(new), np.bool_)
    for part_of_place, side in ((cells.of_place, CELL_SIDE), (area_of_place, AREA_SIDE)):
        # The old and the new scans that lie near each other, and the cell or area of each.
        old_is_near = distance_to_new <= side / 2
        new_is_near = distances[:, 0] <= side / 2
        old_part = part_of_place[old_place]
        new_part = part_of_place[nearest[:, 0]]
        n_old = np.bincount(old_part, old_is_near, len(cells))
        n_new = np.bincount(new_part, new_is_near, len(cells))
        n_bad = np.bincount(new_part, new_is_near & fits_badly, len(cells))
        changed = (n_new >= np.maximum(LEAST_SCANS, LEAST_SHARE * n_old)) & (2 * n_bad > n_new)
        old &= ~(old_is_near & changed[old_part])
        replacing |= new_is_near & changed[new_part]

    scan_limit = max(scan_limit + GROWTH * int((~inside).sum()), GROWTH * len(new))
    kept = replacing | ~inside
    space = scan_limit - np.count_nonzero(old) - np.count_nonzero(kept)
    others = np.flatnonzero(~kept)
    priorities = np.random.default_rng(0).random(len(others))
    kept[others] = evenly(area[others], priorities, max(int(space), 0))
    return Kept(old, kept, scan_limit)
