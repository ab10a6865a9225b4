"""Compiled steps: the class whose mean is nearest to a scan. All is on the scale of the means."""

import math
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats
from vtrs_fast.roughset.classifier import State
from vtrs_fast.roughset.reference import TOLERANCE
from vtrs_fast.roughset.search import at
from vtrs_fast.runtime.jit import inline_step, step

_ROUNDING = 1e-11  # bounds the relative error of a sum of squares, with room to spare


@inline_step
def _distance(state: State, label: Any, cells: Floats, columns: Array) -> float:
    """From a scan to a class's mean, on the scale of the means."""
    width, total = len(state.k), 0.0
    if not state.sparse:
        for j in range(width):
            total += (cells[j] * state.per_unit - state.means[at(label * width + j)]) ** 2
        return math.sqrt(total)
    entry, stop = np.int64(state.mean_offsets[label]), np.int64(state.mean_offsets[label + 1])
    n = 0
    while entry < stop or n < len(columns):
        in_mean = np.int64(state.mean_columns[at(entry)]) if entry < stop else width
        in_scan = np.int64(columns[at(n)]) if n < len(columns) else width
        c = min(in_mean, in_scan)
        mean = state.means[at(entry)] if in_mean == c else state.background[c] * state.per_unit
        total += (cells[at(c)] * state.per_unit - mean) ** 2
        entry += in_mean == c
        n += in_scan == c
    return math.sqrt(total)


@step
def nearest_of(
    state: State, labels: Array, cells: Floats, columns: Array, distances: Floats
) -> int:
    """The smallest of the labels whose means are within the tolerance of the nearest."""
    least = np.inf
    for n in range(len(labels)):
        repeats = n > 0 and labels[n] == labels[n - 1]
        distances[n] = (
            distances[n - 1] if repeats else _distance(state, np.int64(labels[n]), cells, columns)
        )
        least = min(least, distances[n])
    winner = np.int64(2**31)
    for n in range(len(labels)):
        if distances[n] <= least + TOLERANCE * state.per_unit:
            winner = min(winner, np.int64(labels[n]))
    return int(winner)


@step
def _least(squares: Floats) -> float:
    # Integers order as positive floats do, and their minimum compiles to vector code.
    bits, least = squares.view(np.int64), np.int64(2**63 - 1)
    for n in range(len(bits)):
        least = min(least, bits[n])
    return float(np.int64(least).view(np.float64)) if least > 0 else 0.0


@inline_step
def _limit(state: State, least: float, error: float) -> float:
    """The largest square that may still be within the tolerance of the least."""
    reach = math.sqrt(least + error) + TOLERANCE * state.per_unit
    return float(reach**2 * (1 + _ROUNDING) + error)


@inline_step
def _score_dense(state: State, cells: Floats, labels: Array, squares: Floats) -> tuple[int, float]:
    """Score the nearest block of means, and then only the blocks that may hold a rival."""
    classes, blocks = len(state.class_support), len(state.block_starts) - 1
    bounds = squares[classes : classes + blocks]
    for block in range(blocks):
        bounds[block] = 0.0
    for j in range(len(cells)):
        value = cells[j] * state.per_unit
        lows, highs = state.block_lows[j * blocks :], state.block_highs[j * blocks :]
        for block in range(blocks):
            bounds[block] += (value - min(max(value, lows[block]), highs[block])) ** 2
    closest, bound = 0, _least(bounds)
    while closest < blocks - 1 and bounds[closest] > bound:
        closest += 1
    count, limit = 0, np.inf
    for block in range(closest, closest + blocks):
        block -= blocks * (block >= blocks)
        if bounds[at(block)] > limit:
            continue
        start, stop = state.block_starts[at(block)], state.block_starts[at(block + 1)]
        own, own_labels = squares[count : count + stop - start], labels[count:]
        for n in range(len(own)):
            own[n], own_labels[n] = 0.0, state.column_classes[at(start + n)]
        for j in range(len(cells)):
            value, means = cells[j] * state.per_unit, state.column_means[j * classes + start :]
            for n in range(len(own)):
                own[n] += (value - means[n]) ** 2
        count += len(own)
        limit = min(limit, _limit(state, _least(own), 0.0))
    return count, limit


@inline_step
def _score_sparse(
    state: State, cells: Floats, columns: Array, labels: Array, squares: Floats
) -> tuple[int, float]:
    """|s - m|^2 = |s|^2 + |m|^2 - 2 s.m, and only the columns that both have count in s.m."""
    classes, own = len(state.class_support), 0.0
    for n in range(len(columns)):
        j = columns[n]
        own += (cells[j] * state.per_unit - state.background[j] * state.per_unit) ** 2
    for label in range(classes):
        labels[label], squares[label] = label, own + state.norms[label]
    for n in range(len(columns)):
        j = columns[n]
        twice = 2 * (cells[j] * state.per_unit - state.background[j] * state.per_unit)
        for entry in range(state.column_offsets[j], state.column_offsets[j + 1]):
            squares[state.column_classes[entry]] -= twice * state.column_means[entry]
    error = _ROUNDING * (own + state.largest_norm)
    return classes, _limit(state, _least(squares[:classes]), error)


@step
def score_means(
    state: State, cells: Floats, columns: Array, labels: Array, squares: Floats
) -> tuple[int, float]:
    """List classes, the nearest among them, with their rough squared distances from a scan.

    Return their count, and the largest square that the nearest may have.
    """
    if state.sparse:
        return _score_sparse(state, cells, columns, labels, squares)
    return _score_dense(state, cells, labels, squares)
