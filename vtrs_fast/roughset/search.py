"""Compiled steps: the rules that match a scan best, found through the index as in csrc/search.hpp.

A scan comes in two forms: its `cells`, and, for a sparse table, the `columns` in which they depart
from the background.
"""

import sys
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats
from vtrs_fast.roughset.classifier import State, Work
from vtrs_fast.roughset.reference import TOLERANCE
from vtrs_fast.roughset.vectors import (
    GRID,
    LANES,
    WORDS,
    busy_words,
    everyone,
    find_cells,
    narrowed,
    spill,
)
from vtrs_fast.runtime.build import core
from vtrs_fast.runtime.jit import inline_step, on_stack
from vtrs_fast.runtime.lanes import first_lane, larger, least, loader

_MAX_KEYS = core.MAX_KEYS
_BOUNDS = 2 * _MAX_KEYS  # the lows of the keys, and then their highs
# The best rule is mostly within this share of k, where there are far fewer rules to look at.
_FIRST_SHARE = 0.6
_PENDING = 7  # leaves marked before their rules are read, so that one loop serves them all
_PENDING_WORDS = _PENDING * WORDS
_TINY, _HUGE, _EPSILON = sys.float_info.min, sys.float_info.max, sys.float_info.epsilon

at: Any = np.uint64  # an unsigned index is not checked for being negative
_load = loader(LANES, stride=1)


@inline_step
def _find_bounds(state: State, cells: Floats, columns: Array, share: float, bounds: Floats) -> None:
    """The keys of the rules whose gaps are all under `share` of k: see csrc/keys.hpp."""
    for key in range(_BOUNDS):
        bounds[key] = 0.0
    if not state.sparse:
        for key in range(state.keys):
            centre, k = cells[state.key_map[key]], state.k[state.key_map[key]]
            reach = min(k, share * k + _TINY)
            low, high = centre - reach, centre + reach
            if state.whole_keys[key]:
                low, high = np.floor(low), np.ceil(high)
                low, high = low + (centre - low >= reach), high - (high - centre >= reach)
            bounds[key], bounds[at(_MAX_KEYS + key)] = low, high
        return
    for n in range(len(columns)):
        j = columns[n]
        departure = min(min(abs(cells[j] - state.background[j]), _HUGE) / state.k[j], _HUGE)
        bounds[state.key_map[j]] = max(bounds[state.key_map[j]], departure)
    for key in range(state.keys):
        centre = bounds[key]
        reach = share + 8 * _EPSILON * centre + 16 * _EPSILON
        bounds[key], bounds[at(_MAX_KEYS + key)] = centre - reach, centre + reach


@inline_step
def _mark_children(
    state: State, node: Any, bounds: Floats, ends: Array, words: Array, start: int
) -> int:
    """Mark a node's children in reach, in `words` from `start`; return which words have any."""
    grids = (state.keys + LANES - 1) // LANES
    outside = False
    for n in range(grids):
        outside |= find_cells(state.grids, (node * grids + n) * GRID, bounds, ends, n * LANES)
    if outside:
        return 0
    begun, ended = np.int64(state.nodes[at(3 * node + 1)]), np.int64(state.nodes[at(3 * node + 2)])
    left = everyone()
    for key in range(state.keys):
        left = narrowed(left, state.masks, begun + ends[at(_MAX_KEYS + key)] + 1, ended + ends[key])
        if key & 7 == 7 and not busy_words(left):
            break
    spill(left, words, start)
    return int(busy_words(left))


@inline_step
def _lane_degree(cells: Floats, k: Floats, values: Floats, row: int, column: int) -> float:
    """Eq. 1 and 2 over LANES columns from `column` on, against the rule at `values[row:]`."""
    own, other, limit = _load(cells, column), _load(values, row + column), _load(k, column)
    return float(least((limit - larger(own - other, other - own)) / limit))


@inline_step
def _relation(state: State, rule: int, cells: Floats, columns: Array) -> float:
    """R(scan, rule) if they are related, and otherwise a number that is not positive."""
    k, values, degree = state.k, state.values, 1.0
    if not state.sparse:
        width, j = len(k), 0
        if width < LANES:
            for j in range(width):
                degree = min(degree, (k[j] - abs(cells[j] - values[at(rule * width + j)])) / k[j])
            return degree
        while True:  # the last lanes overlap the ones before, which a minimum does not mind
            first = _lane_degree(cells, k, values, rule * width, min(j, width - LANES))
            second = _lane_degree(cells, k, values, rule * width, min(j + LANES, width - LANES))
            degree = min(degree, first, second)
            j += 2 * LANES
            if j >= width or degree <= 0:
                return degree
    entry, stop = np.int64(state.offsets[at(rule)]), np.int64(state.offsets[at(rule + 1)])
    for n in range(entry, stop):
        c = state.columns[at(n)]
        degree = min(degree, (k[c] - abs(cells[c] - values[at(n)])) / k[c])
        if degree <= 0:
            return degree
    for n in range(len(columns)):
        c = columns[n]
        while entry < stop and state.columns[at(entry)] < c:
            entry += 1
        if entry == stop or state.columns[at(entry)] != c:
            degree = min(degree, (k[c] - abs(cells[c] - state.background[c])) / k[c])
    return degree


@inline_step
def _search(
    state: State, work: Work, cells: Floats, columns: Array, share: float, best: float, slack: float
) -> tuple[int, float]:
    """List rules within `share` of k and `slack` of the best so far; give their count and it."""
    queue, labels, degrees = work.queue, work.labels, work.numbers
    bounds, ends = on_stack(_BOUNDS, np.float64), on_stack(_BOUNDS, np.int32)
    words, firsts = on_stack(_PENDING_WORDS, np.int64), on_stack(_PENDING, np.int64)
    _find_bounds(state, cells, columns, share, bounds)
    found, head, tail = 0, 0, 1
    queue[0] = 0
    while head < tail:
        # The queue runs level after level, so the leaves come last.
        leaves, busy, marked = queue[at(head)] >= state.first_leaf, 0, 0
        while head < tail and marked < (_PENDING if leaves else 1):
            node = np.int64(queue[at(head)])
            busy |= (
                _mark_children(state, node, bounds, ends, words, marked * WORDS) << marked * WORDS
            )
            firsts[at(marked)] = np.int64(state.nodes[at(3 * node)]) - 64 * WORDS * marked
            head, marked = head + 1, marked + 1
        while busy:
            word = first_lane(busy)
            bits, slot = words[at(word)], np.int64(at(word) // at(WORDS))
            child = firsts[at(slot)] + 64 * word + first_lane(bits)
            bits &= bits - 1
            words[at(word)] = bits
            busy &= busy - (bits == 0)
            if not leaves:
                queue[at(tail)] = child
                tail += 1
                continue
            credibility = state.credibility[at(child)]
            if credibility < best - slack:
                busy &= -1 << (slot + 1) * WORDS  # and so are all the rest of this leaf
                continue
            degree = min(_relation(state, child, cells, columns), credibility)
            labels[at(found)], degrees[at(found)] = state.labels[at(child)], degree
            found += (degree > 0) & (degree >= best - slack)
            best = max(best, degree)
    return found, best


@inline_step
def best_rules(state: State, work: Work, cells: Floats, columns: Array, of_class: Floats) -> int:
    """List the classes of the rules within the tolerance of the largest degree, and count them.

    A class may repeat. If no rule matches, the count is 0. Unless it is empty, `of_class` is raised
    to each class's degree.
    """
    labels, degrees, best = work.labels, work.numbers, 0.0
    share, slack = (1.0, 1.0) if len(of_class) else (_FIRST_SHARE, TOLERANCE)
    while True:
        found, best = _search(state, work, cells, columns, share, best, slack)
        needed = min(1.0, 1 - best + 2 * TOLERANCE)  # a rule further away has a smaller degree
        if needed <= share:
            break
        share = needed
    for n in range(found if len(of_class) else 0):
        of_class[labels[n]] = max(of_class[labels[n]], degrees[n])
    tied = 0
    for n in range(found if best > TOLERANCE else 0):
        labels[at(tied)] = labels[n]
        tied += degrees[n] >= best - TOLERANCE
    return tied
