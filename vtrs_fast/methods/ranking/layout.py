"""Laying mean scans out so that a kernel compares a scan with 32 of them at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from vtrs_fast._util.memory import aligned
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.runtime.kernels import bind
from vtrs_fast.survey.readings import Readings

WIDTH = 32

_FEW_APS = 16  # up to here, cutting by signal gives tighter groups than cutting by position
_ROWS_A_STEP, _ENTRIES_A_STEP = 1 << 14, 1 << 18  # between two looks at Ctrl-C


class TiledRows(NamedTuple):
    """Rows of a sparse table in groups, each dense over the APs that its rows hear.

    Group g has `aps[spans[g]:spans[g + 1]]`, and for each of those a row of `cells`, with a lane
    for each member. An unheard AP, or a missing member, has 0.
    """

    spans: Ints
    aps: Array  # unsigned, which spares a kernel the check for a negative index
    cells: Array


def in_lanes(values: Array, filler: float, dtype: DTypeLike, width: int = WIDTH) -> Array:
    """Values in rows, the last of them filled up."""
    table = aligned((-(-len(values) // width), width), dtype)
    table.reshape(-1)[: len(values)] = values
    table.reshape(-1)[len(values) :] = filler
    return table


def tile(table: Readings, members: Indices, dtype: DTypeLike, width: int = WIDTH) -> TiledRows:
    """Tile the rows that `members` lists, in that order. A negative one leaves its lane empty."""
    groups = -(-len(members) // width)
    stride = max(1, _ENTRIES_A_STEP * len(table) // (width * len(table.aps) + 1))
    blocks = [(first, min(first + stride, groups)) for first in range(0, groups, stride)]
    spans = np.zeros(groups + 1, np.int64)

    def run(aps: Array, cells: Array) -> TiledRows:
        row_of_ap = np.full(table.n_aps, -1, np.int64)
        state = (*table.arrays, members, row_of_ap, spans, aps, cells)
        fill = bind("vtrs_fast.methods.ranking.steps:fill_tiles", *state, like=(0, 0))
        for block in blocks:
            fill(*block, release_gil=True)
        return TiledRows(spans, aps, cells)

    run(np.zeros(0, np.uint32), np.zeros((0, width), dtype))  # only counts
    return run(np.zeros(spans[-1], np.uint32), aligned((int(spans[-1]), width), dtype))


def alike_together(
    means: Readings, rows: Ints, xy: Floats, storey: Indices, width: int = WIDTH
) -> Indices:
    """`rows` in an order in which each `width` of them, each 32 such and so on are alike."""
    if means.n_aps <= _FEW_APS:
        axes = np.ascontiguousarray(means.dense(0, np.float32)[rows].T)
    elif not xy.any():
        axes = _loudest_aps(means)[None, rows]
    else:
        axes = np.ascontiguousarray(xy[rows].T)
        axes[0] += storey[rows] * 2 * (np.ptp(axes, axis=1).max() or 1)  # storeys side by side
    order = rows.astype(np.int32)
    pending = [(0, len(rows))]
    while pending:
        start, stop = pending.pop()
        unit = width
        while unit * WIDTH < stop - start:
            unit *= WIDTH
        if (units := -(-(stop - start) // unit)) > 1:
            part, middle = axes[:, start:stop], units // 2 * unit
            sample = part[:, :: units if unit == width else 1 + (stop - start) // 1024]
            moved = np.argpartition(part[np.ptp(sample, axis=1).argmax()], middle)
            part[:], order[start:stop] = part.take(moved, axis=1), order[start:stop][moved]
            pending += [(start, start + middle), (start + middle, stop)]
    return order


def _loudest_aps(means: Readings) -> Ints:
    """What tells most about where a row lies, if it has no position."""
    return (
        of_rows(means, lambda aps, values: values.astype(np.int64) << 32 | aps, np.maximum) % 2**32
    )


def of_rows(table: Readings, term: Callable[[Indices, Floats], Array], total: np.ufunc) -> Array:
    """For each row, none of them empty, the `total` of `term(aps, values)`."""
    parts = []
    for first in range(0, len(table), _ROWS_A_STEP):
        ends = table.offsets[first : first + _ROWS_A_STEP + 1]
        aps, values = table.aps[ends[0] : ends[-1]], table.rss[ends[0] : ends[-1]]
        parts.append(total.reduceat(term(aps, values), ends[:-1] - ends[0]))
    return np.concatenate(parts)


def squared_norms(table: Readings) -> Floats:
    return of_rows(table, lambda _, values: values**2, np.add)
