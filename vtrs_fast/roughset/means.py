"""Compiled steps: the class whose mean is nearest to a scan."""

import math
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats
from vtrs_fast.roughset.classifier import State
from vtrs_fast.roughset.reference import TOLERANCE
from vtrs_fast.roughset.search import at
from vtrs_fast.runtime.jit import inline_step, step

_ROUNDING = 1e-11  # bounds the relative error of a sum of squares, with room to spare
_SHRINK = 2.0**-560  # a million squares of any gaps this much smaller add up without overflow


@inline_step
def _gap(state: State, j: Any, cell: float, mean: float) -> float:
    return float(min(abs(cell - mean), state.metric.widest_gaps[j]) * state.metric.weights[j])


@step
def _square(state: State, label: Any, cells: Floats, columns: Array, scale: float) -> float:
    width, means, total = len(state.k), state.means, 0.0
    if not len(means.offsets):
        for j in range(width):
            total += (_gap(state, j, cells[j], means.values[at(label * width + j)]) * scale) ** 2
        return total
    entry, stop, n = means.offsets[label], means.offsets[label + 1], 0
    while entry < stop or n < len(columns):
        in_mean = np.int64(means.columns[at(entry)]) if entry < stop else width
        in_scan = np.int64(columns[at(n)]) if n < len(columns) else width
        c = min(in_mean, in_scan)
        mean = means.values[at(entry)] if in_mean == c else means.background[c]
        total += (_gap(state, at(c), cells[at(c)], mean) * scale) ** 2
        entry += in_mean == c
        n += in_scan == c
    return total


@inline_step
def distance(state: State, label: Any, cells: Floats, columns: Array) -> float:
    """From a scan to a class's mean."""
    square = _square(state, label, cells, columns, 1.0)
    if square < np.inf:
        return math.sqrt(square)
    return math.sqrt(_square(state, label, cells, columns, _SHRINK)) / _SHRINK


@step
def nearest_of(
    state: State, labels: Array, cells: Floats, columns: Array, distances: Floats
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
def score_means(state: State, cells: Floats, columns: Array, squares: Floats) -> float:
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
