"""Whether the positions of a floor's scans are wrong as a whole, unlike those of corrections."""

import numpy as np

from vtrs_fast.arrays import Floats, Ints, distinct_values
from vtrs_fast.upkeep.common.cells import locations_of, numbered_alike, rows_of
from vtrs_fast.upkeep.common.thresholds import MAJORITY, MANY_CELLS, MANY_SCANS
from vtrs_fast.upkeep.detect.agreement import LARGE_ERROR, Agreement

FAR_RADII = 2.0
EXPLAINED = 0.4  # a transformation that leaves less of the error than this explains it
LIKE_CHANCE = 0.85  # of the error that the positions would have in a random order


def is_misplaced(agreement: Agreement, rows: Ints) -> bool:
    """Whether the positions of one floor's scans, the `rows`, are wrong as a whole."""
    recognised = rows[(agreement.is_recognised & ~agreement.floors.is_ruled_out)[rows]]
    if len(rows) < MANY_SCANS or len(recognised) <= MAJORITY * len(rows):
        return False
    errors = agreement.error_in_radii[recognised]
    if np.count_nonzero(errors > FAR_RADII) > MAJORITY * len(rows):
        return True
    return _is_transformed(agreement, recognised) or _is_shuffled(agreement, recognised)


def _is_transformed(agreement: Agreement, rows: Ints) -> bool:
    """Whether the positions are far from the fixes, but near a linear function of them.

    That covers mirrored, swapped, turned, shifted and scaled axes.
    """
    # Similar scans have similar errors, so only one scan from each cell counts.
    cells = agreement.cells
    cell = cells.nearest(cells.locations, rows_of(agreement.located.where, rows))[1][:, 0]
    rows = rows[np.unique(cell, return_index=True)[1]]
    if len(rows) < MANY_CELLS or np.median(agreement.error_in_radii[rows]) <= 1:
        return False
    stated, fixed = _positions(agreement, rows)
    terms = np.column_stack([fixed - fixed.mean(axis=0), np.ones(len(rows))])
    transformed = terms @ np.linalg.lstsq(terms, stated, rcond=None)[0]
    return _median_distance(stated, transformed) < EXPLAINED * _median_distance(stated, fixed)


def _is_shuffled(agreement: Agreement, rows: Ints) -> bool:
    """Whether the positions are widespread, and say no more of their fixes than chance."""
    if np.median(agreement.error_in_radii[rows]) <= LARGE_ERROR:
        return False
    cells, where = agreement.cells, rows_of(locations_of(agreement.scans), rows)
    floor_of_cell, floor = numbered_alike(cells.locations, where, "building", "floor")
    covered = distinct_values(cells.nearest(cells.locations, where)[1][:, 0])
    half_of_floor = MAJORITY * np.count_nonzero(floor_of_cell == floor[0])
    # Wrong fixes gather in fewer cells, or lie nearer to the truth than chance.
    if len(covered) <= np.clip(half_of_floor, MANY_CELLS, 2 * MANY_CELLS):
        return False
    stated, fixed = _positions(agreement, rows)
    by_chance = _median_distance(np.random.default_rng(0).permutation(stated), fixed)
    return _median_distance(stated, fixed) > LIKE_CHANCE * by_chance


def _positions(agreement: Agreement, rows: Ints) -> tuple[Floats, Floats]:
    """Return the stated positions and those of the fixes, on the plane."""
    stated, fixed = agreement.scans.xy, agreement.located.where.xy
    assert stated is not None
    assert fixed is not None
    return agreement.cells.on_plane(stated[rows]), agreement.cells.on_plane(fixed[rows])


def _median_distance(first: Floats, second: Floats) -> float:
    return float(np.median(np.hypot(*(first - second).T)))
