"""Laying mean scans out in tiles, so that a loop over a tile's members becomes vector code."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from vtrs_fast._util.memory import aligned
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.survey.readings import Readings

WIDTH = 64  # members of a tile

_FEW_APS = 16  # up to here, cutting by signal gives tighter tiles than cutting by position
# These bound the work between two checks for Ctrl-C.
_ROWS_PER_STEP = 1 << 14
_ENTRIES_PER_STEP = 1 << 18


class Tiles(NamedTuple):
    """The rows of a sparse table, `WIDTH` to a tile. A tile is dense over the APs that it hears.

    Tile t has `aps[spans[t]:spans[t + 1]]`, and for each of those a row of `cells`, with a column
    for each member. An unheard AP, or a missing member, has 0.
    """

    spans: Ints
    aps: Array  # unsigned, which spares Numba the check for a negative index
    cells: Array


def by_tile(values: Array, filler: float, dtype: DTypeLike) -> Array:
    """Lay out one value for each member, with a row for each tile. `filler` pads the last row."""
    table = aligned((math.ceil(len(values) / WIDTH), WIDTH), dtype)
    table.reshape(-1)[: len(values)] = values
    table.reshape(-1)[len(values) :] = filler
    return table


def tile_rows(table: Readings, members: Indices, dtype: DTypeLike) -> Tiles:
    """Tile the rows that `members` lists, in that order. A negative one leaves its column empty."""
    n_aps = table.n_aps
    # A row of cells is known by its code, tile * n_aps + AP. The first pass lists those.
    codes_of_steps = []
    for first_code, codes, _, _ in _entries(table, members):
        present = np.zeros(codes.max(initial=0) + 1, bool)
        present[codes] = True
        codes_of_steps.append(first_code + np.flatnonzero(present))
    row_codes = np.concatenate(codes_of_steps)
    spans = np.searchsorted(row_codes, np.arange(math.ceil(len(members) / WIDTH) + 1) * n_aps)

    cells = aligned((len(row_codes), WIDTH), dtype)
    first_row = 0
    steps = zip(_entries(table, members), codes_of_steps, strict=True)
    for (first_code, codes, columns, values), own_codes in steps:
        row_of_code = np.empty(codes.max(initial=0) + 1, np.int64)
        row_of_code[own_codes - first_code] = first_row + np.arange(len(own_codes))
        cells.reshape(-1)[row_of_code[codes] * WIDTH + columns] = values
        first_row += len(own_codes)
    return Tiles(spans.astype(np.int64), (row_codes % n_aps).astype(np.uint32), cells)


def _entries(table: Readings, members: Indices) -> Iterator[tuple[int, Ints, Ints, Floats]]:
    """Yield the members' entries, some tiles at a time.

    Each step gives its first code, and then each entry's code relative to that, column and value.
    """
    tile_cost = max(WIDTH * len(table.aps) // len(table), table.n_aps // 8, 1)
    step = WIDTH * max(1, _ENTRIES_PER_STEP // tile_cost)
    for start in range(0, len(members), step):
        chosen = members[start : start + step]
        slots = np.flatnonzero(chosen >= 0)
        rows = table.take(chosen[slots])
        codes = np.repeat(slots // WIDTH * table.n_aps, rows.counts) + rows.aps
        columns = np.repeat(slots % WIDTH, rows.counts)
        yield start // WIDTH * table.n_aps, codes, columns, rows.rss


def kd_tree_order(means: Readings, rows: Ints, xy: Floats, floor: Indices) -> Indices:
    """Sort `rows` as a k-d tree does, so that the members of a tile are similar."""
    if means.n_aps <= _FEW_APS:
        axes = np.ascontiguousarray(means.dense(0, np.float32)[rows].T)
    elif not xy.any():
        axes = _loudest_aps(means)[None, rows]
    else:
        # Lay the floors side by side, with gaps between them.
        axes = np.ascontiguousarray(xy[rows].T)
        site_width = np.ptp(axes, axis=1).max() or 1
        axes[0] += floor[rows] * 2 * site_width
    order = rows.astype(np.int32)
    pending = [(0, len(rows))]
    while pending:
        start, stop = pending.pop()
        # Cut between whole tiles or, higher up, between whole tiles of tiles.
        unit = WIDTH
        while unit * WIDTH < stop - start:
            unit *= WIDTH
        units = math.ceil((stop - start) / unit)
        if units < 2:
            continue
        part = axes[:, start:stop]
        stride = units if unit == WIDTH else 1 + (stop - start) // 1024
        widest_axis = np.ptp(part[:, ::stride], axis=1).argmax()
        middle = units // 2 * unit
        moved = np.argpartition(part[widest_axis], middle)
        part[:] = part.take(moved, axis=1)
        order[start:stop] = order[start:stop][moved]
        pending += [(start, start + middle), (start + middle, stop)]
    return order


def _loudest_aps(means: Readings) -> Ints:
    """Each row's strongest AP, which is the best guide to where a row without a position lies."""
    # With the strength in the high bits and the AP in the low ones, a maximum finds both.
    loudest = reduce_rows(
        means, lambda aps, values: values.astype(np.int64) << 32 | aps, np.maximum
    )
    return loudest % 2**32


def reduce_rows(
    table: Readings, term: Callable[[Indices, Floats], Array], total: np.ufunc
) -> Array:
    """Reduce `term(aps, values)` over each row with the ufunc `total`. No row may be empty."""
    parts = []
    for first in range(0, len(table), _ROWS_PER_STEP):
        ends = table.offsets[first : first + _ROWS_PER_STEP + 1]
        entries = slice(ends[0], ends[-1])
        terms = term(table.aps[entries], table.rss[entries])
        parts.append(total.reduceat(terms, ends[:-1] - ends[0]))
    return np.concatenate(parts)


def squared_norms(table: Readings) -> Floats:
    return reduce_rows(table, lambda _, values: values**2, np.add)
