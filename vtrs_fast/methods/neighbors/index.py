"""The class means in a tree of boxes."""

import math
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, distinct_values, is_among
from vtrs_fast.methods.candidates import KernelArrays, Targets
from vtrs_fast.methods.ranking.layout import (
    WIDTH,
    alike_together,
    in_lanes,
    of_rows,
    squared_norms,
    tile,
)
from vtrs_fast.runtime.kernels import Scratch
from vtrs_fast.runtime.memory import aligned
from vtrs_fast.survey.readings import Readings

MOST_RUNS = 8  # of 32 classes, in one leaf


class Tree(NamedTuple):
    """Up to 256 classes a leaf and 32 children a node, numbered from the leaves up to the root.

    A node has `aps[spans[node]:spans[node + 1]]`, and a lane for each child. The children of a
    leaf are classes, a row of `members`; those of another node start at its `first_child`.
    """

    members: Indices
    first_child: Ints
    spans: Ints
    aps: Array
    cells: Array  # for each AP of a leaf, its classes' strengths
    boxes: Array  # for each AP of another node, the least and the greatest strength in each child
    norms: Array  # in lanes, each child's least squared norm; infinite if there is no such child


class Search(NamedTuple):
    """All that the kernel reads."""

    known: KernelArrays
    means: Floats
    tree: Tree
    neighbors: int
    rivals: int  # how many of the nearest shape a match
    weighted: bool
    unheard_dbm: float


class Work(NamedTuple):
    """The kernel's scratch."""

    scan: Any  # dense, in dB above the unheard level; all 0 between scans
    rough: Any  # the same in single precision
    rows: Any
    best: Any
    distances: Any
    weights: Any

    @classmethod
    def of(cls, n_aps: int, ranked: int) -> "Work":
        return cls(
            Scratch(n_aps, zeroed=True),
            Scratch(n_aps, np.float32, zeroed=True),
            Scratch(n_aps + 1, np.uint64),
            Scratch(ranked, np.int64),
            Scratch(ranked),
            Scratch(ranked),
        )


def build(means: Readings, targets: Targets, ranked: int) -> Tree:
    """A tree that can find the `ranked` nearest means."""
    rows, squares = _first_copies(means, ranked), squared_norms(means)
    runs = math.ceil(len(rows) / WIDTH)
    width = WIDTH * math.ceil(runs / math.ceil(runs / MOST_RUNS))  # leaves of one size, and full
    members = alike_together(means, rows, targets.xy, targets.storey, width)
    leaves = lows = highs = tile(means, members, np.float32, width)
    norms = [in_lanes(squares[members], np.inf, np.float32, width)]
    first_child, spans, aps = [np.zeros(len(norms[0]), np.int64)], [leaves.spans], [leaves.aps]
    boxes = []
    while (children := len(norms[-1])) > 1:
        below = sum(map(len, norms)) - children
        every = np.arange(children, dtype=np.int32)
        extremes = (_across_lanes(lows.cells, np.minimum), _across_lanes(highs.cells, np.maximum))
        tables = [Readings(lows.spans, lows.aps.view(np.int32), e, means.n_aps) for e in extremes]
        lows, highs = (tile(table, every, np.float32) for table in tables)
        boxes.append(np.stack([lows.cells, highs.cells], axis=1))
        norms.append(in_lanes(norms[-1].min(axis=1), np.inf, np.float32))
        first_child.append(below + np.arange(0, children, WIDTH))
        spans.append(lows.spans[1:] + spans[-1][-1])
        aps.append(lows.aps)
    return Tree(
        in_lanes(members, 0, np.int32, width),
        np.concatenate(first_child, dtype=np.int64),
        np.concatenate(spans),
        np.concatenate(aps),
        leaves.cells,
        _joined(boxes),
        _joined(norms),
    )


def _first_copies(means: Readings, most: int) -> Ints:
    """The rows, less copies that can win no tie. No bound would spare a search from those."""
    sums = of_rows(means, lambda _, values: values, np.add)  # the hashes leave out the signs
    hashes = means.hashes() ^ sums.view(np.uint64)
    order = np.argsort(hashes)
    copied = distinct_values(hashes[order[most:]][hashes[order[most:]] == hashes[order[:-most]]])
    kept = np.ones(len(means), np.bool_)
    rows = np.flatnonzero(is_among(hashes, copied))
    rows = rows[np.argsort(hashes[rows], kind="stable")]
    kept[rows[most:]] = hashes[rows[most:]] != hashes[rows[:-most]]
    return np.flatnonzero(kept)


def _across_lanes(cells: Array, extreme: np.ufunc) -> Floats:
    result = np.empty(len(cells))
    for first in range(0, len(cells), step := 2048):  # NumPy is quick only along a long axis
        result[first : first + step] = extreme.reduce(cells[first : first + step].T.copy())
    return result


def _joined(parts: list[Array]) -> Array:
    whole = aligned((sum(part.size for part in parts),), np.float32)
    return np.concatenate(parts, axis=None, out=whole) if parts else whole
