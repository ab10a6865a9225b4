"""Scoring class means in single precision, 32 lanes at a time.

A score is a squared distance less the scan's own squared norm, so it needs only the heard APs.
"""

from typing import Any

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.methods.ranking import lanes
from vtrs_fast.methods.ranking.layout import WIDTH
from vtrs_fast.runtime.jit import inline_step


@inline_step
def child_bounds(
    boxes: Array, first_row: int, norms: Any, aps: Array, rows: Array, count: int, scan: Array
) -> Any:
    """For each child, a score that nothing in it goes below.

    One bound is the distance to its box, and the other takes its least norm with its best product.
    """
    to_box = lanes.zeros(boxes)
    for at in range(count):
        strength, row = scan[aps[rows[at]]], 2 * (np.int64(rows[at]) - first_row)
        low, high = lanes.load(boxes, row), lanes.load(boxes, row + 1)
        nearest = lanes.smaller(lanes.larger(low, strength), high)
        twice = strength + strength
        to_box += nearest * (nearest - twice)
        norms -= lanes.load(boxes, row + (strength > 0)) * twice
    return lanes.larger(to_box, norms)


@inline_step
def score_leaf(
    cells: Array,
    norms: Array,
    leaf: int,
    aps: Array,
    rows: Array,
    count: int,
    scan: Array,
    out: Array,
) -> Any:
    """Score a leaf's classes into `out`, and return the least score in each lane."""
    runs = cells.shape[1] // WIDTH
    lowest = lanes.zeros(cells) + np.inf
    for run in range(0, runs, 2):  # two sums at once keep the multipliers busy
        other = min(run + 1, runs - 1)
        a = b = lanes.zeros(cells)
        for at in range(count):
            strength, row = scan[aps[rows[at]]], np.int64(rows[at]) * runs
            a += lanes.load(cells, row + run) * strength
            b += lanes.load(cells, row + other) * strength
        a = lanes.load(norms, leaf * runs + run) - a * 2
        b = lanes.load(norms, leaf * runs + other) - b * 2
        lanes.store(out, run, a)
        lanes.store(out, other, b)
        lowest = lanes.smaller(lowest, lanes.smaller(a, b))
    return lowest


@inline_step
def reached_by(scores: Any, count: int) -> float:
    """A score that at least `count` lanes are at or below; infinite if too few are finite."""
    for _ in range(min(count - 1, WIDTH)):
        scores = lanes.if_at_most(scores, lanes.least(scores), np.inf, scores)
    return float(lanes.least(scores))
