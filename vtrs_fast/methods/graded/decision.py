"""The last step of matching: from the candidates' clues to a place and a position."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.graded.lanes import exp, lanes, load
from vtrs_fast.methods.graded.model import CANDIDATES, ROWS, Plan
from vtrs_fast.methods.protocol import MISMATCH, PLACE, SPREAD, X, Y
from vtrs_fast.runtime.jit import step
from vtrs_fast.runtime.lanes import larger, largest, sqrt, store, total

_LEAST_VOTE = 1e-20


@step
def add_scores(clues: Array, weights: Array, scores: Array) -> None:
    for row in range(ROWS):
        score = load(scores, row)
        for clue in range(m.CLUES):
            score += load(clues, clue * ROWS + row) * weights[clue]
        store(scores, row, score)


@step
def softmax(scores: Array, rows: int, scale: float) -> None:
    """Turn some rows of scores into shares that sum to 1."""
    best, whole = load(scores, 0), lanes(0)
    for row in range(1, rows):
        best = larger(load(scores, row), best)
    top = largest(best)
    for row in range(rows):
        share = exp((load(scores, row) - top) * scale)
        store(scores, row, share)
        whole += share
    each = 1 / total(whole)
    for row in range(rows):
        store(scores, row, load(scores, row) * each)


@step
def _vote(areas: Indices, places: Indices, shares: Array) -> int:
    """The place with the largest share in the area with the largest sum of shares."""
    counted, winner, most, left = 0, 0, -1.0, 1.0
    for first in range(CANDIDATES):
        if counted >> first & 1:
            continue
        support, best, area = 0.0, first, areas[places[first]]
        for other in range(first, CANDIDATES):
            if areas[np.uint32(places[other])] == area:
                counted |= 1 << other
                support += shares[other]
                best = other if shares[other] > shares[best] else best
        left -= support
        if support > most:
            winner, most = best, support
        if most > left:
            break
    return int(places[winner])


@step
def decide_scan(
    plan: Plan, weights: Array, clues: Array, places: Indices, work: Array, match: Floats
) -> None:
    """Fill a match from the candidates. `work[0]` is left with their shares of it."""
    shares, votes, east, north = work[0], work[1], work[2], work[3]
    mixed = False
    for pick in range(CANDIDATES):
        shares[pick] = 0
        mixed |= plan.storeys[np.uint32(places[pick])] != plan.storeys[places[0]]
    storey = plan.storeys[places[0]]
    if mixed:
        add_scores(clues, m.STOREY_WEIGHTS, shares)
        softmax(shares, ROWS, 1.0)
        best = _vote(plan.storeys, places, shares)
        storey, building = plan.storeys[best], plan.buildings[best]
        for pick in range(CANDIDATES):
            shares[pick] = m.VACANT * (plan.buildings[np.uint32(places[pick])] != building)
    add_scores(clues, weights, shares)
    softmax(shares, ROWS, 1.0)
    # The floors above and below help to fix the position, but the room is on this storey.
    for pick in range(CANDIDATES):
        votes[pick] = (shares[pick] + _LEAST_VOTE) * (
            plan.storeys[np.uint32(places[pick])] == storey
        )
    home = _vote(plan.rooms, places, votes)

    # Positions count from the best place, in spacings, so that float32 can hold them.
    per_spacing = 1 / plan.spacing
    for pick in range(CANDIDATES):
        east[pick] = (plan.xy[np.uint32(places[pick]), 0] - plan.xy[home, 0]) * per_spacing
        north[pick] = (plan.xy[np.uint32(places[pick]), 1] - plan.xy[home, 1]) * per_spacing
    x = y = np.float32(0)
    for turn in range(m.MEDIAN_STEPS + 1):  # Weiszfeld's iteration, from the mean
        pull = eastward = northward = lanes(0)
        for row in range(ROWS):
            share, dx, dy = load(shares, row), load(east, row) - x, load(north, row) - y
            if turn:
                share = share / sqrt(dx * dx + dy * dy + m.MEDIAN_SOFTNESS**2)
            pull += share
            eastward += share * dx
            northward += share * dy
        x += total(eastward) / total(pull)
        y += total(northward) / total(pull)

    squares = misfit = lanes(0)
    for row in range(ROWS):
        share, dx, dy = load(shares, row), load(east, row) - x, load(north, row) - y
        squares += share * (dx * dx + dy * dy)
        for clue in range(m.CLUES):
            misfit += share * load(clues, clue * ROWS + row) * m.MISMATCH_WEIGHTS[clue]
    match[X] = plan.xy[home, 0] + x * plan.spacing
    match[Y] = plan.xy[home, 1] + y * plan.spacing
    match[PLACE] = home
    match[SPREAD] = np.sqrt(total(squares)) * plan.spacing
    match[MISMATCH] = np.exp(total(misfit))
