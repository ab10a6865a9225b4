"""Compiled: from the cells' features to a floor, a room and a position."""

from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.methods.graded import tiles as t
from vtrs_fast.methods.graded.floats import exp, inverse_root, lanes, load
from vtrs_fast.methods.graded.hearing import at, f32
from vtrs_fast.methods.graded.model import (
    CLOSENESS,
    CONTEXTS,
    FEATURES,
    FIRST_FEATURES,
    MEDIAN_STEPS,
    RICHNESS,
)
from vtrs_fast.methods.graded.tiles import EAST, LOG_PRIOR, NAMING, NORTH, SHARE
from vtrs_fast.methods.protocol import FLOOR_SHARE, LABEL_SHARE, PLACE, X, Y
from vtrs_fast.runtime.jit import inline_step, on_stack, step
from vtrs_fast.runtime.lanes import (
    at_most,
    first_lane,
    if_at_most,
    larger,
    largest,
    store,
    total,
)

_FEATURES = len(FEATURES)


@inline_step
def share_out(work: Any, count: int, weights: Array, sharpness: Any, out: int) -> None:
    """Turn the cells' features into shares that sum to 1, in the row `out` of their tables."""
    best, own, factors = lanes(-np.inf), on_stack(_FEATURES, np.float32), load(weights, 0)
    for part in range(CONTEXTS):
        factors += load(weights, 1 + part) * work.signs[RICHNESS + part]
    store(own, 0, factors * sharpness)
    for rank in range(at(count)):
        table = work.tables[rank]
        score, other = load(table, LOG_PRIOR), lanes(0)  # two sums do not wait for each other
        for feature in range(0, FIRST_FEATURES if out == NAMING else _FEATURES, 2):
            score += load(table, feature) * own[feature]
            other += load(table, feature + 1) * own[feature + 1]
        score += other
        store(work.tables[rank], out, score)
        best = larger(score, best)
    top, whole = largest(best), lanes(0)
    for rank in range(at(count)):
        share = exp(load(work.tables[rank], out) - top)
        store(work.tables[rank], out, share)
        whole += share
    each = f32(1) / total(whole)
    for rank in range(at(count)):
        store(work.tables[rank], out, load(work.tables[rank], out) * each)


@step
def take_best(work: Any, count: int) -> tuple[Any, Any]:
    """The slot with the most votes left, and those, which it gives up."""
    rank, most = 0, f32(-1)
    for other in range(count):
        votes = largest(load(work.votes, other))
        rank, most = (other, votes) if votes > most else (rank, most)
    lane = min(first_lane(at_most(most, load(work.votes, rank)) | 1 << t.TILE), t.TILE - 1)
    work.votes[at(rank), at(lane)] = 0
    return np.int64(work.chosen[at(rank)]) * t.TILE + lane, most


@step
def choose_storey(tiles: Any, work: Any, count: int, match: Floats) -> int:
    """The likest tile of the storey with the largest sum of naming shares."""
    for rank in range(at(count)):
        work.supports[rank] = total(load(work.tables[rank], NAMING))
    home, most = work.chosen[0], f32(0)
    for rank in range(at(count)):
        support, storey = f32(0), tiles.storeys[work.chosen[rank]]
        for other in range(at(count)):
            support += work.supports[other] * f32(tiles.storeys[work.chosen[other]] == storey)
        home, most = (work.chosen[rank], support) if support > most else (home, most)
    match[FLOOR_SHARE] = most
    return int(np.int64(home))


@step
def choose_room(tiles: Any, work: Any, count: int, home: int, shares: int, match: Floats) -> None:
    """Name the best cell of the room with the most `shares` on the home tile's storey."""
    votes = lanes(0)
    for rank in range(at(count)):
        there = f32(tiles.storeys[work.chosen[rank]] == tiles.storeys[at(home)])
        store(work.votes, rank, load(work.tables[rank], shares) * there)
        votes += load(work.votes, rank)
    best, most, left = home * t.TILE, f32(0), total(votes)
    on_storey = left + f32(1e-30)
    while most < left:
        slot, support = take_best(work, count)
        if not support > 0:
            break
        room, others = tiles.traits[at(slot // t.TILE), t.ROOM, at(slot % t.TILE)], lanes(0)
        for rank in range(at(count)):
            apart = load(tiles.traits, np.int64(work.chosen[rank]) * t.TRAITS + t.ROOM) - room
            votes = load(work.votes, rank)
            others += if_at_most(apart * apart, 0, votes, 0)
            store(work.votes, rank, if_at_most(apart * apart, 0, 0, votes))
        support += total(others)
        left -= support
        best, most = (slot, support) if support > most else (best, most)
    match[PLACE] = tiles.places[at(best)]
    match[LABEL_SHARE] = match[FLOOR_SHARE] * most / on_storey


@step
def place_cells(tiles: Any, site: Any, work: Any, count: int, home: int) -> None:
    """Count positions from the home tile, and rule out the cells of other buildings."""
    for rank in range(at(count)):
        tile, table = np.int64(work.chosen[rank]), work.tables[rank]
        inside = tiles.buildings[at(tile)] == tiles.buildings[at(home)]
        per_error = inside / site.error
        shift_x = (tiles.origins[at(tile), 0] - tiles.origins[at(home), 0]) * per_error
        shift_y = (tiles.origins[at(tile), 1] - tiles.origins[at(home), 1]) * per_error
        east = load(tiles.traits, tile * t.TRAITS + t.OWN_EAST) + min(max(shift_x, -1e9), 1e9)
        north = load(tiles.traits, tile * t.TRAITS + t.OWN_NORTH) + min(max(shift_y, -1e9), 1e9)
        store(table, EAST, east)
        store(table, NORTH, north)
        store(table, LOG_PRIOR, load(table, LOG_PRIOR) + 2 * t.VACANT * (not inside))


@step
def find_position(
    tiles: Any, site: Any, constants: Any, work: Any, count: int, home: int, match: Floats
) -> Any:
    """The cells' weighted geometric median, by Weiszfeld's iteration. Returns their RMS spread."""
    x = y = f32(0)
    hardening = constants.close_hardening * max(work.signs[CLOSENESS], f32(0))
    softness, squares = f32(constants.median_softness * (1 - hardening)), lanes(0)
    for turn in range(MEDIAN_STEPS + 1):
        pull = eastward = northward = squares = lanes(0)
        for rank in range(at(count)):
            share = load(work.tables[rank], SHARE)
            dx, dy = load(work.tables[rank], EAST) - x, load(work.tables[rank], NORTH) - y
            if turn:
                squares += share * (dx * dx + dy * dy)
                share = share * inverse_root(dx * dx + dy * dy + softness * softness)
            pull += share
            eastward += share * dx
            northward += share * dy
        each = f32(1) / total(pull)
        x, y = x + total(eastward) * each, y + total(northward) * each
    match[X] = tiles.origins[at(home), 0] + x * site.error
    match[Y] = tiles.origins[at(home), 1] + y * site.error
    return np.sqrt(total(squares))


@step
def list_candidates(tiles: Any, work: Any, count: int, places: Indices, shares: Array) -> None:
    """The cells with the largest shares of the position, best first."""
    for rank in range(at(count)):
        store(work.votes, rank, load(work.tables[rank], SHARE))
    for n in range(at(len(places))):
        slot, share = take_best(work, count)
        places[n], shares[n] = tiles.places[at(slot)], max(share, f32(0))
