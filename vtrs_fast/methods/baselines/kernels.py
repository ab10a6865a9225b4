"""The sweep over the targets, 32 at a time."""

import math
from typing import Any

import numpy as np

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
    SearchIndex,
    Work,
)
from vtrs_fast.methods.protocol import MISMATCH, MOST_CANDIDATES
from vtrs_fast.methods.ranking import lanes
from vtrs_fast.methods.ranking.layout import WIDTH, TiledRows
from vtrs_fast.methods.ranking.steps import answer, mismatch, offer, propose, shared_rows
from vtrs_fast.runtime.jit import inline_step, step

_ANY_SCORE = 1e30
_TINY = 1e-100
_ROUNDING = 1e-13  # of the terms; a smaller difference between them is none
_SINGLE_ROUNDING = 3 * 2.0**-24  # of the terms, for each AP in a sum of products
_MARGIN = 1.001  # so that rounding drops no tile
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
def _products(tiles: TiledRows, group: int, work: Work) -> tuple[Any, int]:
    """Between the scan and each of a group, and how many APs went into them."""
    values, rows, products = work.values, work.rows, lanes.zeros(tiles.cells)
    count = shared_rows(tiles.spans, tiles.aps, group, values, rows)
    for at in range(count):
        products += lanes.load(tiles.cells, rows[at]) * values[tiles.aps[rows[at]]]
    return products, count


@inline_step
def _least_squares(tiles: TiledRows, norms: Array, group: int, work: Work, norm: float) -> Any:
    """What the squared Euclidean distances are at least, whatever the rounding."""
    products, count = _products(tiles, group, work)
    return (lanes.load(norms, group) + norm) * (1 - _SINGLE_ROUNDING * (count + 4)) - products * 2


@inline_step
def _square(layout: SearchIndex, target: int, work: Work, norm: float) -> float:
    """The squared Euclidean distance, which is exactly 0 to a target that equals the scan."""
    known, inside, shared = layout.known, 0.0, 0.0
    for at in range(np.uint64(known.starts[target]), np.uint64(known.starts[target + 1])):
        value = work.values[known.aps[at]]
        inside, shared = inside + (layout.values[at] - value) ** 2, shared + value**2
    return inside + max(norm - shared, 0.0)


@inline_step
def _nearest_centre(layout: SearchIndex, work: Work, norm: float) -> int:
    """Fill `work.to_centres`, and give the tile with the least."""
    first, nearest = 0, np.inf
    for block in range(len(layout.radii)):
        squares = _least_squares(layout.centres, layout.centre_norms, block, work, norm)
        lanes.store(work.to_centres, block, squares)
        least = lanes.least(squares)
        if least < nearest:
            first, nearest = block * WIDTH + lanes.first_lane(lanes.at_most(squares, least)), least
    return first


@inline_step
def _tiles_within(rule: Rule, layout: SearchIndex, work: Work, block: int, limit: float) -> int:
    """A bit for each tile of a block that may hold a score within the limit."""
    apart = math.sqrt(limit if rule.distance == EUCLIDEAN else _ANY_SCORE)
    reach = lanes.load(layout.radii, block) + apart * _MARGIN
    return int(lanes.at_most(lanes.load(work.to_centres, block), reach * reach))


@inline_step
def _rank(
    rule: Rule, layout: SearchIndex, work: Work, ranked: int, total: float, norm: float
) -> int:
    """Put the best targets and their scores in `work`, and count them."""
    group = first = _nearest_centre(layout, work, norm)
    found, limit, block, close = 0, _ANY_SCORE, -1, 0
    while True:
        if group != first or block < 0:
            each = _scores(rule, layout, work, group, total, norm)
            while lanes.at_most(each, limit):
                score = lanes.least(each)
                lane = lanes.first_lane(lanes.at_most(each, score))
                each = lanes.without(each, lane)
                if group * WIDTH + lane < len(layout.members):
                    target = layout.members[group * WIDTH + lane]
                    if rule.distance == EUCLIDEAN:
                        score = _square(layout, target, work, norm)
                    found = offer(work.best[:ranked], work.scores, found, target, score)
                    limit = work.scores[ranked - 1] if found == ranked else limit
        close &= _tiles_within(rule, layout, work, max(block, 0), limit)
        while not close:
            if (block := block + 1) == len(layout.radii):
                return found
            close = _tiles_within(rule, layout, work, block, limit)
        group, close = block * WIDTH + lanes.first_lane(close), close & close - 1


@inline_step
def _scores(
    rule: Rule, layout: SearchIndex, work: Work, group: int, total: float, norm: float
) -> Any:
    """A group's distances, or its costs but for a term of the scan's; if Euclidean, bounds."""
    tiles, values, rows, aps = layout.tiles, work.values, work.rows, layout.tiles.aps
    if rule.distance == EUCLIDEAN:
        return _least_squares(tiles, layout.terms, group, work, norm)
    shared, terms = lanes.zeros(tiles.cells), lanes.load(layout.terms, group)
    background = rule.unheard * len(values)
    if rule.distance == GAUSSIAN:
        for at in range(shared_rows(tiles.spans, aps, group, values, rows)):
            value = values[aps[rows[at]]]
            slope = lanes.load(layout.curvatures, rows[at]) * value
            shared += (slope + lanes.load(tiles.cells, rows[at])) * value
            shared += lanes.load(layout.constants, rows[at])
        return terms + shared
    if rule.distance == MANHATTAN or rule.distance == SORENSEN:
        for at in range(shared_rows(tiles.spans, aps, group, values, rows)):
            shared += lanes.smaller(lanes.load(tiles.cells, rows[at]), values[aps[rows[at]]])
        both = lanes.load(layout.totals, group) + total
        apart = _difference(both, shared * 2)
        return apart if rule.distance == MANHATTAN else apart / (both + (2 * background + _TINY))
    shared = _products(tiles, group, work)[0]
    shared += (lanes.load(layout.totals, group) + (total + background)) * rule.unheard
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
            scores[at] = scores[at] if rule.distance in (EUCLIDEAN, COSINE) else distance**2


@step
def match_scans(
    rule: Rule,
    layout: SearchIndex,
    work: Work,
    trace: Floats,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    matches: Floats,
    places: Indices,
    shares: Array,
) -> None:
    known, weakest = layout.known, -np.inf if rule.of_classes else 0.0
    judged = max(rule.neighbors, known.ranking.rivals)
    asked = places.shape[1] if rule.of_classes or not places.shape[1] else MOST_CANDIDATES
    best, scores = work.best, work.scores
    ranked = min(max(judged, asked), len(best))
    for row in range(len(offsets) - 1):
        heard = aps[offsets[row] : offsets[row + 1]]
        if not len(heard):
            continue
        total = norm = 0.0
        for at in range(offsets[row], offsets[row + 1]):
            work.strengths[aps[at]] = strength = max(rss[at] - rule.unheard_dbm, weakest)
            work.values[aps[at]] = value = _represented(rule, strength)
            total, norm = total + value, norm + value**2

        found = _rank(rule, layout, work, ranked, total, norm)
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
