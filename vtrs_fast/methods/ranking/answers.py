"""In Numba: from ranked targets to a row of matches, and to a scan's candidates.

`best` lists targets, best first, and `squares` has their squared distances from the scan.
"""

import math

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.protocol import (
    FLOOR_PROBABILITY,
    LABEL_PROBABILITY,
    MATCH_COLUMNS,
    MISMATCH,
    PLACE,
    SPREAD,
    X,
    Y,
)
from vtrs_fast.methods.ranking.arguments import Batch
from vtrs_fast.methods.ranking.layout import FittedTargets
from vtrs_fast.methods.targets import Ranking


@njit_inline
def set_match(
    fitted: FittedTargets,
    best: Ints,
    squares: Floats,
    weights: Floats,
    used: int,
    rivals: int,
    strengths: Floats,
    heard: Indices,
    match: Floats,
) -> None:
    """Fill a match from the first `used` of `best`, and its uncertainty from the first `rivals`."""
    winner = _set_position(fitted.targets, best, weights, used, rivals, match)
    set_probabilities(fitted.targets, fitted.ranking, best, squares, rivals, winner, match)
    match[MISMATCH] = mismatch(fitted, best[0], strengths, heard)


@njit_inline
def mismatch(fitted: FittedTargets, target: int, strengths: Floats, heard: Indices) -> float:
    """How unlike a target's mean a dense scan is, from 0 to 1, however many APs they hear.

    It is sqrt(1 - cosine) between their powers, so loud APs count most, and an AP that comes and
    goes at the edge of hearing counts for nothing.
    """
    offsets, aps, powers = fitted.mean_offsets, fitted.mean_aps, fitted.powers
    quiet = fitted.ranking.quiet_dbm - fitted.unheard_dbm  # the strength that has no power
    product = 0.0
    mean_norm = 0.0
    for entry in range(np.uint64(offsets[target]), np.uint64(offsets[target + 1])):
        strength = strengths[aps[entry]]
        power = np.float64(powers[entry])
        product += power * max(strength - quiet, 0.0) ** 2 * (strength != 0)
        mean_norm += power**2
    scan_norm = 0.0
    for index in range(len(heard)):
        scan_norm += (max(strengths[heard[index]] - quiet, 0.0) ** 2) ** 2
    # The 1s keep scans that hear nothing but faint APs from dividing by 0.
    cosine = (product + 1) / math.sqrt((mean_norm + 1) * (scan_norm + 1))
    return math.sqrt(max(1 - cosine, 0.0))


@njit_inline
def _likelihood(ranking: Ranking, least_square: float, square: float) -> float:
    """A target's likelihood relative to the best one's. A power law suits any unit of distance."""
    ratio = (max(least_square, 0.0) + ranking.softening) / (max(square, 0.0) + ranking.softening)
    likelihood = 1.0
    for _ in range(ranking.sharpness):  # Numba's ** may raise, which makes its callers slower
        likelihood *= ratio
    return likelihood


@njit_inline
def set_probabilities(
    targets: Array,
    ranking: Ranking,
    best: Ints,
    squares: Floats,
    count: int,
    winner: int,
    match: Floats,
) -> None:
    """Set the probabilities of the winner's floor and label, among the first `count` of `best`."""
    total = 0.0
    of_floor = 0.0
    of_label = 0.0
    for rank in range(count):
        likelihood = _likelihood(ranking, squares[0], squares[rank])
        target = targets[best[rank]]
        total += likelihood
        of_floor += likelihood * (target["floor"] == targets[winner]["floor"])
        of_label += likelihood * (target["label"] == targets[winner]["label"])
    match[FLOOR_PROBABILITY] = of_floor / total
    match[LABEL_PROBABILITY] = of_label / total


@njit_inline
def spread(targets: Array, best: Ints, count: int, x: float, y: float) -> float:
    """The root mean square distance of the first `count` of `best` from a position."""
    total = 0.0
    for rank in range(count):
        target = targets[best[rank]]
        total += (target["x"] - x) ** 2 + (target["y"] - y) ** 2
    return math.sqrt(total / count)


@njit_inline
def _best_on_heaviest_floor(targets: Array, best: Ints, weights: Floats, count: int) -> int:
    """The best target on the floor that has the largest total weight."""
    total = 0.0
    for rank in range(count):
        total += weights[rank]
    winner = 0
    most = 0.0
    rank = 0
    while rank < count and 2 * most < total:  # half of the weight cannot be beaten
        floor = targets[best[rank]]["floor"]
        votes = 0.0
        for other in range(rank, count):
            votes += weights[other] * (targets[best[other]]["floor"] == floor)
        if votes > most:
            winner = rank
            most = votes
        rank += 1
    return int(best[winner])


@njit_inline
def _set_position(
    targets: Array, best: Ints, weights: Floats, used: int, rivals: int, match: Floats
) -> int:
    """Average the first `used` of `best`, and measure the spread of the first `rivals`.

    The best target on the floor with the most weight gives the place, and is returned. If
    `match` has spare columns, they get the place and the weight of each target that was used.
    """
    # Offsets from the first target, so that one target alone gives exactly its own position.
    first_x, first_y = targets[best[0]]["x"], targets[best[0]]["y"]
    x = y = total = 0.0
    for rank in range(used):
        x += weights[rank] * (targets[best[rank]]["x"] - first_x)
        y += weights[rank] * (targets[best[rank]]["y"] - first_y)
        total += weights[rank]
    winner = _best_on_heaviest_floor(targets, best, weights, used)
    match[X] = first_x + x / total
    match[Y] = first_y + y / total
    match[PLACE] = targets[winner]["place"]
    match[SPREAD] = spread(targets, best, rivals, match[X], match[Y])
    for rank in range(min(used, (len(match) - MATCH_COLUMNS) // 2)):
        match[MATCH_COLUMNS + 2 * rank] = targets[best[rank]]["place"]
        match[MATCH_COLUMNS + 2 * rank + 1] = weights[rank] / total
    return winner


@njit
def add_candidates(
    fitted: FittedTargets,
    best: Ints,
    squares: Floats,
    count: int,
    whole: float,
    batch: Batch,
    scan: int,
) -> None:
    """Add the first `count` of `best` to a scan's candidates. Their probabilities sum to `whole`.

    The candidates stay in order of probability, and targets at one place become one candidate.
    """
    targets, ranking = fitted.targets, fitted.ranking
    places, probabilities = batch.places[scan], batch.probabilities[scan]
    total = 0.0
    for rank in range(count):
        total += _likelihood(ranking, squares[0], squares[rank])
    filled = 0
    while filled < len(places) and probabilities[filled] > 0:
        filled += 1
    for rank in range(count):
        place = targets[best[rank]]["place"]
        probability = whole * _likelihood(ranking, squares[0], squares[rank]) / total
        slot = 0
        while slot < filled and places[slot] != place:
            slot += 1
        if slot < filled:
            probability += probabilities[slot]
        elif filled < len(places):
            filled += 1
        elif probability > probabilities[filled - 1]:
            slot = filled - 1
        else:
            continue
        while slot > 0 and probabilities[slot - 1] < np.float32(probability):
            places[slot] = places[slot - 1]
            probabilities[slot] = probabilities[slot - 1]
            slot -= 1
        places[slot] = place
        probabilities[slot] = probability
