"""The sweep over all targets, 32 at a time."""

import math
from typing import Any

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.baselines.sweep import (
    COSINE,
    EUCLIDEAN,
    EXPONENTIAL,
    EXPONENTIAL_DB,
    GAUSSIAN,
    MANHATTAN,
    POWED,
    SORENSEN,
    Rule,
    Table,
    Work,
)
from vtrs_fast.methods.protocol import MISMATCH, MOST_CANDIDATES
from vtrs_fast.methods.ranking import lanes
from vtrs_fast.methods.ranking.layout import WIDTH
from vtrs_fast.methods.ranking.steps import answer, mismatch, offer, propose, shared_rows
from vtrs_fast.runtime.jit import inline_step, step

_ANY_SCORE = 1e300
_TINY = 1e-100
_ROUNDING = 1e-13  # of the terms; a smaller difference between them is none
_FAINTEST = 100.0  # the logarithm of a weight, so that it stays above 0
_NO_WEIGHT, _NO_SHARE = 1e-9, 1e-30


@inline_step
def _represented(rule: Rule, strength: float) -> float:
    if rule.representation == EXPONENTIAL:
        return rule.unheard * math.expm1(strength / EXPONENTIAL_DB)
    if rule.representation == POWED:
        return float((strength / max(-rule.unheard_dbm, 1.0)) ** math.e)
    return strength


@inline_step
def _scores(rule: Rule, table: Table, work: Work, group: int, total: float, norm: float) -> Any:
    """A group's distances, squared if Euclidean; or its costs, but for a term of the scan's."""
    values, rows, aps = work.values, work.rows, table.aps
    count = shared_rows(table.spans, aps, group, values, rows)
    shared, terms = lanes.zeros(table.cells), lanes.load(table.terms, group)
    background = rule.unheard * len(values)
    if rule.distance == GAUSSIAN:
        for at in range(count):
            value = values[aps[rows[at]]]
            slope = lanes.load(table.curvatures, rows[at]) * value
            shared += (slope + lanes.load(table.cells, rows[at])) * value
            shared += lanes.load(table.constants, rows[at])
        return terms + shared
    if rule.distance == MANHATTAN or rule.distance == SORENSEN:
        for at in range(count):
            shared += lanes.smaller(lanes.load(table.cells, rows[at]), values[aps[rows[at]]])
        both = lanes.load(table.totals, group) + total
        apart = _difference(both, shared * 2)
        return apart if rule.distance == MANHATTAN else apart / (both + (2 * background + _TINY))
    for at in range(count):
        shared += lanes.load(table.cells, rows[at]) * values[aps[rows[at]]]
    if rule.distance == EUCLIDEAN:
        return _difference(terms + norm, shared * 2)
    shared += (lanes.load(table.totals, group) + (total + background)) * rule.unheard
    lengths = terms * math.sqrt(norm + (2 * total + background) * rule.unheard) + _TINY
    return _difference(lengths, shared) / lengths


@inline_step
def _difference(whole: Any, part: Any) -> Any:
    """Exactly 0 for an equal scan, which then takes all the weight."""
    left = whole - part
    return lanes.if_at_most(left, whole * _ROUNDING, whole * 0, left)


@inline_step
def _weigh(rule: Rule, sharpness: int, scores: Floats, weights: Floats, found: int) -> None:
    """Set the weights, and turn the scores into the squared distances that shares come from."""
    least = scores[0]
    for at in range(found):
        if rule.distance == GAUSSIAN:
            excess = min((scores[at] - least) / rule.temperature, _FAINTEST)
            weights[at], scores[at] = math.exp(-excess), math.exp(excess / sharpness)
        else:
            distance = math.sqrt(scores[at]) if rule.distance == EUCLIDEAN else scores[at]
            weights[at] = 1 / max(distance, _TINY) if rule.weighted else 1.0
            scores[at] = distance if rule.distance == COSINE else distance**2


@step
def match_scans(
    trace: Floats,
    rule: Rule,
    table: Table,
    work: Work,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    matches: Floats,
    places: Indices,
    shares: Array,
) -> None:
    known, members = table.known, table.members
    judged = max(rule.neighbors, known.ranking.rivals)
    ranked = max(judged, MOST_CANDIDATES) if places.shape[1] else judged
    best, scores = work.best[:ranked], work.scores[:ranked]
    for row in range(len(offsets) - 1):
        heard = aps[offsets[row] : offsets[row + 1]]
        if not len(heard):
            continue
        total = norm = 0.0
        for at in range(offsets[row], offsets[row + 1]):
            work.strengths[aps[at]] = strength = max(rss[at] - rule.unheard_dbm, 0.0)
            work.values[aps[at]] = value = _represented(rule, strength)
            total, norm = total + value, norm + value**2

        found, limit = 0, _ANY_SCORE
        for group in range(len(table.terms)):
            each = _scores(rule, table, work, group, total, norm)
            while lanes.at_most(each, limit):
                score = lanes.least(each)
                lane = lanes.first_lane(lanes.at_most(each, score))
                each = lanes.without(each, lane)
                if group * WIDTH + lane < len(members):
                    found = offer(best, scores, found, members[group * WIDTH + lane], score)
                    limit = scores[-1] if found == ranked else limit
        _weigh(rule, known.ranking.sharpness, scores, work.weights, found)
        used, rivals = min(found, rule.neighbors), min(found, judged)
        while used > 1 and work.weights[used - 1] < _NO_WEIGHT * work.weights[0]:
            used -= 1
        rivals = min(rivals, max(used, known.ranking.rivals))
        answer(known, best, scores, work.weights, used, rivals, matches[row], trace)
        if places.shape[1]:  # scans share places, which only a second proposal merges
            propose(known, best, scores, 1, _NO_SHARE, places[row], shares[row])
            propose(known, best, scores, found, 1.0, places[row], shares[row])
        unlike = mismatch(known, best[0], work.strengths, heard, rule.unheard_dbm)
        matches[row, MISMATCH] = unlike
        for ap in heard:
            work.strengths[ap] = work.values[ap] = 0
