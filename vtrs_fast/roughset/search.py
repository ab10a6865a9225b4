"""Compiled steps: the rules that match a scan best, in the index of csrc/roughset/index.hpp."""

import sys
from typing import Any

import numpy as np

from vtrs_fast._util.build import core
from vtrs_fast.arrays import Array, Floats
from vtrs_fast.roughset.classifier import RuleState, Work
from vtrs_fast.roughset.distances import at, compare
from vtrs_fast.roughset.reference import TOLERANCE
from vtrs_fast.runtime.jit import inline_step, on_stack
from vtrs_fast.runtime.lanes import at_most, first_lane, larger, least, loader, smaller, store

_FAN_OUT, _FURTHEST, _HUGE = core.FAN_OUT, core.FURTHEST_KEY, sys.float_info.max
_KEYS = core.MAX_KEYS + 1
_ROUNDING = core.KEY_ROUNDING
# The best rule is mostly within this share of k, where there are far fewer rules to look at.
_FIRST_SHARE = 0.6
_NEARLY = 0.001

_load = loader(_FAN_OUT)


@inline_step
def _find_keys(state: RuleState, cells: Floats, columns: Array, lows: Array, highs: Array) -> None:
    """The range of each key of a scan (see csrc/roughset/keys.hpp), allowing for rounding."""
    tree, sparse = state.tree, len(state.rules.offsets) > 0
    for key in range(tree.keys if sparse else 0):
        lows[key], highs[key] = -_ROUNDING, _ROUNDING
    for n in range(len(columns) if sparse else len(cells)):
        j = at(columns[at(n)] if sparse else n)
        moved = min(max(cells[j] - tree.origins[j], -_HUGE), _HUGE) / state.k[j]
        moved, own = min(max(moved, -_FURTHEST), _FURTHEST), at(tree.key_of[j])
        rounding = _ROUNDING * (abs(moved) + 1)
        lows[own] = max(lows[own], abs(moved) - rounding) if sparse else moved - rounding
        highs[own] = max(highs[own], abs(moved) + rounding) if sparse else moved + rounding


@inline_step
def _shortfalls(state: RuleState, node: int, of_highs: int, lows: Array, highs: Array) -> Any:
    """For each child of a node, how far below 1 the degrees of its rules fall at least."""
    tree, shortfalls = state.tree, _load(state.shortfalls, node)
    for key in range(tree.keys):
        above = _load(tree.boxes, node * tree.keys + key) - highs[key]
        below = lows[key] - _load(tree.boxes, of_highs * tree.keys + key)
        shortfalls = larger(shortfalls, larger(above, below))
    return shortfalls


@inline_step
def _find_leaves(
    state: RuleState, work: Work, lows: Array, highs: Array, limit: float
) -> tuple[int, int, float]:
    """Queue the nodes within the limit. Give the leaves' range there, and their least shortfall."""
    tree, queue, head, tail = state.tree, work.queue, 0, 1
    queue[0] = len(tree.first_child) - 1
    while head < tail and queue[at(head)] >= tree.leaves:  # level after level
        node, head = queue[at(head)], head + 1
        of_highs = node + len(tree.first_child) - tree.leaves
        close = at_most(_shortfalls(state, node, of_highs, lows, highs), limit)
        while close:
            for _ in range(4):  # a branch for each would be mispredicted
                queue[at(tail)] = tree.first_child[at(node)] + first_lane(close)
                tail, close = tail + (close != 0), close & close - 1
    lowest = _load(state.shortfalls, 0) + np.inf
    for n in range(head, tail):
        shortfalls = _shortfalls(state, queue[at(n)], queue[at(n)], lows, highs)
        store(work.shortfalls, n, shortfalls)
        lowest = smaller(lowest, shortfalls)
    return head, tail, least(lowest)


@inline_step
def best_rules(
    state: RuleState, work: Work, cells: Floats, columns: Array, of_class: Floats
) -> int:
    """List the classes of the rules within the tolerance of the largest degree, and count them.

    A class may repeat. If no rule matches, the count is 0. Unless it is empty, `of_class` is raised
    to each class's degree.
    """
    lows, highs = on_stack(_KEYS, np.float32), on_stack(_KEYS, np.float32)
    _find_keys(state, cells, columns, lows, highs)
    every_rule, reach, best = len(of_class) > 0, 0.0, 0.0
    limit = 1.0 if every_rule else _FIRST_SHARE
    labels, head, tail, needed = work.labels, 0, 0, 1.0
    while True:
        if limit > reach:
            first, reach = reach == 0, limit
            head, tail, lowest = _find_leaves(state, work, lows, highs, reach)
            # The likeliest rules are measured first, and mostly leave the others no chance.
            limit = min(reach, lowest + _NEARLY) if first and not every_rule else reach
        found = 0
        for n in range(head, tail):
            close = at_most(_load(work.shortfalls, n), limit if every_rule else min(limit, needed))
            while close:
                rule, close = work.queue[at(n)] * _FAN_OUT + first_lane(close), close & close - 1
                related = compare(state, state.rules, rule, cells, columns, 0.0)[0]
                label, degree = state.labels[at(rule)], min(related, state.credibility[at(rule)])
                labels[at(found)], work.numbers[at(found)] = label, degree
                found, best = found + 1, max(best, degree)
                needed = min(1.0, 1 - best + _ROUNDING)  # no rule that falls shorter can win
                if every_rule:
                    of_class[label] = max(of_class[label], degree)
        if needed <= limit:
            break
        limit = needed
    tied = 0
    for n in range(found if best > TOLERANCE else 0):
        labels[at(tied)] = labels[n]
        tied += work.numbers[n] >= best - TOLERANCE
    return tied
