"""The first step of matching: which few tiles to look at, and where their cells are."""

from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Indices
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.graded.lanes import lanes, load
from vtrs_fast.methods.graded.model import TILE, TILES_SCORED, SignalMap, Tiles, Work
from vtrs_fast.runtime.jit import step
from vtrs_fast.runtime.lanes import largest, smaller, store


@step
def strength_of(cells: Array, cell: int) -> Any:
    level = load(cells, 2 * cell)
    return level * level * load(cells, 2 * cell + 1) * (1 / m.ALWAYS)


@step
def _add_overlaps(signals: SignalMap, aps: Indices, s: Work) -> int:
    """Sum the strength that each slot shares with the scan. Returns the count of touched tiles."""
    touched = 0
    for ap in aps:
        heard = lanes(s.strengths[ap])
        for cell in range(np.uint64(signals.offsets[ap]), np.uint64(signals.offsets[ap + 1])):
            tile = np.uint32(signals.tiles[cell])
            shared = smaller(strength_of(signals.cells, cell), heard)
            if s.seen[tile]:
                shared += load(s.overlap, tile)
            else:
                s.seen[tile] = True
                s.touched[touched] = tile
                touched += 1
            store(s.overlap, tile, shared)
    return touched


@step
def _shortlist(tile: int, promise: float, count: int, most: int, s: Work) -> int:
    """Insert a tile among the `count` chosen ones, which descend, and return the new count."""
    at = count
    while at and promise > s.promise[at - 1]:
        s.promise[at], s.chosen[at] = s.promise[at - 1], s.chosen[at - 1]
        at -= 1
    s.promise[at], s.chosen[at] = promise, tile
    return min(count + 1, most)


@step
def find_cells(tiles: Tiles, aps: Indices, count: int, s: Work) -> None:
    """Bisect each AP's tiles for all the chosen ones in step, so that no search waits."""
    for reading, ap in enumerate(aps):
        start = tiles.map.offsets[ap]
        span = tiles.map.offsets[ap + 1] - start
        for rank in range(count):
            s.cells[reading, rank] = start if span else -1
        while span > 1:
            half = span >> 1
            for rank in range(count):
                cell = s.cells[reading, rank]
                ahead = tiles.map.tiles[np.uint64(cell + half)] <= s.chosen[rank]
                s.cells[reading, rank] = cell + half * ahead
            span -= half
        for rank in range(count if span else 0):
            cell = s.cells[reading, rank]
            found = tiles.map.tiles[np.uint64(cell)] == s.chosen[rank]
            s.cells[reading, rank] = (cell + 1) * found - 1


@step
def _search(signals: SignalMap, aps: Indices, mass: np.float32, slots: int, s: Work) -> int:
    """Shortlist the best tiles or, given how many `slots` there are, the best slots."""
    count, most = 0, m.TILES_GLIMPSED if slots else TILES_SCORED
    for turn in range(_add_overlaps(signals, aps, s)):
        tile = s.touched[turn]
        s.seen[tile] = False
        likeness = load(s.overlap, tile) / (load(signals.mass, tile) + mass)
        if count == most and largest(likeness) <= s.promise[count - 1]:
            continue
        if slots:
            store(s.overlap, tile, likeness)
            for slot in range(tile * TILE, min((tile + 1) * TILE, slots)):
                count = _shortlist(slot, s.overlap[slot], count, most, s)
        else:
            count = _shortlist(tile, largest(likeness), count, most, s)
    return count


@step
def choose_tiles(tiles: Tiles, aps: Indices, mass: np.float32, s: Work) -> int:
    """Find the tiles with the places most like the scan, and count them."""
    cost = 0
    for ap in aps:
        cost += tiles.map.offsets[ap + 1] - tiles.map.offsets[ap]
    # Where an AP reaches very many tiles, they are small, and their means are a good guide.
    dense = cost > m.SEARCH_CELLS and len(tiles.traits) > m.SEARCH_TILES
    found = _search(tiles.overview if dense else tiles.map, aps, mass, dense * len(tiles.traits), s)
    count = _refine(tiles, aps, mass, found, s) if dense else found
    farthest = m.FARTHEST_TILE * (1 - 2 * s.promise[0]) + m.TILE_SLACK * tiles.leeway
    while count > 1 and 1 - 2 * s.promise[count - 1] > farthest:
        count -= 1
    return count


@step
def _refine(tiles: Tiles, aps: Indices, mass: np.float32, found: int, s: Work) -> int:
    """Shortlist again the tiles that the overview named, by their best places."""
    find_cells(tiles, aps, found, s)
    count = 0
    for rank in range(found):
        shared = lanes(0)
        for reading, ap in enumerate(aps):
            cell = s.cells[reading, rank]
            if cell >= 0:
                shared += smaller(strength_of(tiles.map.cells, cell), s.strengths[ap])
        tile = s.chosen[rank]
        promise = largest(shared / (load(tiles.map.mass, tile) + mass))
        count = _shortlist(tile, promise, count, TILES_SCORED, s)
    return count
