"""Compiled steps: a scan beside a rule or a mean, and the class whose mean is nearest.

A scan comes in two forms: its `cells`, and the `columns` in which they may depart from a sparse
table's background.
"""

import math
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats
from vtrs_fast.roughset.classifier import RuleState
from vtrs_fast.roughset.reference import TOLERANCE
from vtrs_fast.roughset.table import Table
from vtrs_fast.runtime.jit import inline_step, step

_ROUNDING = 1e-11  # bounds the relative error of a sum of squares, with room to spare
_SHRINK = 2.0**-560  # a million squares of any gaps this much smaller add up without overflow

at: Any = np.uint64  # an unsigned index is not checked for being negative


@inline_step
def compare(
    state: RuleState, table: Table, row: Any, cells: Floats, columns: Array, scale: float
) -> tuple[float, float]:
    """R(scan, row), which is not positive if they are unrelated, and their squared distance with
    gaps times `scale`. With no scale, only R is wanted.
    """
    k, metric, width, sparse = state.k, state.metric, len(state.k), len(table.offsets) > 0
    entry = table.offsets[at(row)] if sparse else row * width
    stop = table.offsets[at(row + 1)] if sparse else entry + width
    degree, square, n, j = 1.0, 0.0, 0, np.int64(-1)
    while entry < stop or (sparse and n < len(columns)):
        j, listed = j + 1, True
        if sparse:  # the next column that either lists
            in_row = np.int64(table.columns[at(entry)]) if entry < stop else width
            in_scan = np.int64(columns[at(n)]) if n < len(columns) else width
            j = np.int64(min(in_row, in_scan))
            listed, n = in_row == j, n + (in_scan == j)
        gap = abs(cells[at(j)] - (table.values[at(entry)] if listed else table.background[at(j)]))
        degree, entry = min(degree, (k[at(j)] - gap) / k[at(j)]), entry + listed
        square += (min(gap, metric.widest_gaps[at(j)]) * metric.weights[at(j)] * scale) ** 2
        if sparse and not scale and degree <= 0:
            break
    return degree, square


@step
def distance(state: RuleState, label: Any, cells: Floats, columns: Array) -> float:
    """From a scan to a class's mean."""
    square = compare(state, state.means, label, cells, columns, 1.0)[1]
    if square < np.inf:
        return math.sqrt(square)
    return math.sqrt(compare(state, state.means, label, cells, columns, _SHRINK)[1]) / _SHRINK


@step
def nearest_of(
    state: RuleState, labels: Array, cells: Floats, columns: Array, distances: Floats
) -> int:
    """The smallest of the labels whose means are within the tolerance of the nearest."""
    least = np.inf
    for n in range(len(labels)):
        repeats = n > 0 and labels[n] == labels[n - 1]
        distances[n] = (
            distances[n - 1] if repeats else distance(state, np.int64(labels[n]), cells, columns)
        )
        least = min(least, distances[n])
    winner = np.int64(2**31)
    for n in range(len(labels)):
        if distances[n] <= least + TOLERANCE:
            winner = min(winner, np.int64(labels[n]))
    return int(winner)


@step
def score_means(state: RuleState, cells: Floats, columns: Array, squares: Floats) -> float:
    """Fill in each class's rough squared distance. Return the largest that the nearest may have."""
    classes, error = len(state.class_support), 0.0
    weights, background, by_column = state.metric.weights, state.means.background, state.by_column
    for label in range(classes):
        squares[label] = by_column.background[label]
    if len(by_column.offsets):
        # |s - m|^2 = |s|^2 + |m|^2 - 2 s.m, and only shared columns count in s.m
        own = 0.0
        for j in columns:
            departure = (cells[j] - background[j]) * weights[j]
            own += departure**2
            for entry in range(at(by_column.offsets[j]), at(by_column.offsets[j + 1])):
                squares[at(by_column.columns[entry])] -= 2 * departure * by_column.values[entry]
        for label in range(classes):
            squares[label] += own
        error = _ROUNDING * (own + state.largest_norm)
    else:
        for j in range(len(cells)):
            cell, widest, weight = cells[j], state.metric.widest_gaps[j], weights[j]
            means = by_column.values[j * classes :]
            for label in range(classes):
                squares[label] += (min(abs(cell - means[label]), widest) * weight) ** 2
    # Integers order as positive floats do, and their minimum compiles to vector code.
    bits, least = squares.view(np.int64), np.int64(2**63 - 1)
    for label in range(classes):
        least = min(least, bits[label])
    square = np.int64(least).view(np.float64) if least > 0 else 0.0
    reach = math.sqrt(square + error) + TOLERANCE
    return float(reach**2 * (1 + _ROUNDING) + error)
