"""Cutting long walks into stretches, so that each can be held out on its own.

Holding out a whole walk is a fair test only if other scans cover the same ground. A walk is cut
if holding it out would leave a hole in the survey, or remove much of a floor.
"""

import numpy as np

from vtrs_fast.arrays import Bools, Indices, Ints
from vtrs_fast.survey.group_by import group_rows, group_starts
from vtrs_fast.survey.nearby import grid_squares
from vtrs_fast.validation.scan_layout import ScanLayout, number_runs

_LONG_WALK_SCANS = 64
_MAX_FLOOR_FRACTION = 0.25  # of a floor's scans, in one walk
_STRETCHES_PER_FLOOR = 10  # at least, where walks are cut
_MIN_STRETCH_SCANS = 8
_SQUARE_STEPS = 2.0  # Scans cover the same ground if they are in a square this many steps wide.


def cut_into_stretches(layout: ScanLayout, rows: Ints, walk: Indices, step: float) -> Indices:
    """The stretch of each walked scan. Stretches are as long as they can be without holes.

    `rows` lists the walked scans, walk by walk and in order, and `walk` has the walk of each.
    `step` is the usual distance between consecutive scans.
    """
    sizes = np.bincount(walk)
    floor = layout.floor[rows]
    floor_size = np.bincount(layout.floor)[floor]
    walk_on_floor, _ = group_rows((walk, floor), len(rows))
    allowed_on_floor = np.maximum(_MAX_FLOOR_FRACTION * floor_size, _MIN_STRETCH_SCANS)
    takes_much_of_floor = np.bincount(walk_on_floor)[walk_on_floor] > allowed_on_floor
    is_cut = np.bincount(walk, takes_much_of_floor) > 0
    if not is_cut.any() and sizes.max() <= _LONG_WALK_SCANS:
        return walk

    side = max(_SQUARE_STEPS * step, layout.short_distance)
    square, first_in_square = grid_squares(layout.xy, layout.floor, side)

    def leaves_hole(group: Indices) -> Bools:
        """For each walk, whether most of its scans are in squares that only their group visits."""
        group_of_scan = np.full(len(square), -1)
        group_of_scan[rows] = group
        differs_from_first = group_of_scan != group_of_scan[first_in_square][square]
        has_one_group = np.bincount(square, differs_from_first) == 0
        return np.asarray(2 * np.bincount(walk, has_one_group[square[rows]]) > sizes)

    is_cut |= (sizes > _LONG_WALK_SCANS) & leaves_hole(walk)
    if not is_cut.any():
        return walk

    # Halve each walk's stretches until they leave no holes, or are as short as allowed.
    mean_floor_size = np.bincount(walk, floor_size) / sizes
    length = np.minimum(sizes, mean_floor_size / _STRETCHES_PER_FLOOR)
    index_in_walk = np.arange(len(rows)) - group_starts(sizes)[walk]
    while True:
        n_pieces = np.where(is_cut, np.round(sizes / np.maximum(length, _MIN_STRETCH_SCANS)), 1)
        n_pieces = np.maximum(n_pieces, 1).astype(np.int64)
        piece = index_in_walk * n_pieces[walk] // sizes[walk]
        stretch = number_runs((walk[1:] == walk[:-1]) & (piece[1:] == piece[:-1]))
        is_too_long = is_cut & leaves_hole(stretch) & (length > _MIN_STRETCH_SCANS)
        if not is_too_long.any():
            return stretch
        length[is_too_long] /= 2
