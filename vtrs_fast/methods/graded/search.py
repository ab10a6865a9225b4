"""Compiled: which few tiles to score, and where their rows are.

A tile's peaks bound the distance of its cells from the scan. Blocks are compared in the order of
their bounds, until none that is left could hold one of the nearest tiles.
"""

from typing import Any

import numpy as np

from vtrs_fast.methods.graded.floats import count_bits, lanes, load, load_from, pushed
from vtrs_fast.methods.graded.hearing import at, f32
from vtrs_fast.methods.graded.integers import add_capped, load_pairs, overlap, pairs
from vtrs_fast.methods.graded.tiles import BLOCK, TILE, VISITS
from vtrs_fast.runtime.jit import step
from vtrs_fast.runtime.lanes import (
    at_most,
    first_lane,
    if_at_most,
    larger,
    least,
    smaller,
    store,
    without,
)

_FARTHEST = 1 - 1e-6  # a cell that shares nothing with the scan is at 1


@step
def _bound_blocks(tiles: Any, ear: Any, work: Any, heard: int, mass: Any) -> int:
    """List and count the regions that hear the scan, and bound their blocks."""
    count = 0
    for n in range(at(heard)):
        radio, strength = at(ear.radios[n]), work.strengths[n]
        for entry in range(at(tiles.first_entry[radio]), at(tiles.first_entry[radio + at(1)])):
            region = np.int64(tiles.entry_regions[entry])
            peaks = load_pairs(work.peaks, 2 * region), load_pairs(work.peaks, 2 * region + 1)
            if not work.listed[at(region)]:
                work.listed[at(region)], work.regions[at(count)] = True, region
                peaks, count = (pairs(0), pairs(0)), count + 1
            peaks = add_capped(peaks, tiles.entry_peaks, entry, strength)
            store(work.peaks, 2 * region, peaks[0])
            store(work.peaks, 2 * region + 1, peaks[1])
    for turn in range(count):
        region, bounds = np.int64(work.regions[at(turn)]), lanes(1)
        peaks = load_pairs(work.peaks, 2 * region), load_pairs(work.peaks, 2 * region + 1)
        for part in range(BLOCK):
            most, row = overlap(peaks, part), 2 * (BLOCK * region + part)
            lightest, heaviest = load(tiles.mass_ranges, row), load(tiles.mass_ranges, row + 1)
            own = larger(smaller(most, heaviest), lightest)  # the mass that would suit best
            bounds = smaller(1 - 2 * smaller(most, own) / (own + mass), bounds)
        store(work.bounds, turn, bounds)
        work.listed[at(region)], work.least_bounds[at(turn)] = False, least(bounds)
    return count


@step
def _find_entries(tiles: Any, ear: Any, work: Any, heard: int, region: Any) -> None:
    """Each radio's entry for the region, or else the blank one."""
    for n in range(at(heard)):
        entry = tiles.first_entry[at(ear.radios[n])]
        stop = tiles.first_entry[at(ear.radios[n] + 1)]
        if len(work.regions) > 1:
            span = max(stop - entry, 1)
            while span > TILE:
                half = span >> 1
                entry += half * (tiles.entry_regions[at(entry + half)] <= region)
                span -= half
            earlier = at_most(load_from(tiles.entry_regions, entry + 1), region)
            entry += count_bits(earlier & (1 << span - 1) - 1)
        work.entries[n] = entry * ((tiles.entry_regions[at(entry)] == region) & (entry < stop))


@step
def _compare_block(tiles: Any, work: Any, heard: int, lane: int, visit: int) -> None:
    """Sum the strength that the scan shares with each mean of a block of the entries' region."""
    shared, links = (pairs(0), pairs(0)), work.links[at(visit)]
    for n in range(at(heard)):
        link = links[n] = tiles.entry_links[work.entries[n], at(lane)]
        shared = add_capped(shared, tiles.link_strengths, link, work.strengths[n])
    for part in range(BLOCK):
        store(work.shared, BLOCK * visit + part, overlap(shared, part))


@step
def choose_tiles(tiles: Any, constants: Any, ear: Any, work: Any, heard: int, mass: Any) -> int:
    """Rank the tiles by their nearest mean, and count those to score."""
    regions, most = _bound_blocks(tiles, ear, work, heard, mass), np.int64(constants.tiles)
    distances, sources, limit, visit = lanes(1), lanes(-1), f32(_FARTHEST), 0
    while True:
        turn, bound = 0, limit
        for other in range(regions):
            own = work.least_bounds[at(other)]
            turn, bound = (other, own) if own < bound else (turn, bound)
        if not bound < limit:
            break
        region, bounds = np.int64(work.regions[at(turn)]), load(work.bounds, turn)
        work.least_bounds[at(turn)] = 1
        _find_entries(tiles, ear, work, heard, f32(region))
        while bound < limit:
            while at_most(BLOCK * visit, sources) & at_most(sources, BLOCK * visit + BLOCK - 1):
                visit = (visit + 1) % VISITS  # to one that no ranked tile still needs
            lane = first_lane(at_most(bounds, bound) | 1 << TILE - 1)
            work.blocks[at(visit)] = block = region * TILE + lane
            _compare_block(tiles, work, heard, lane, visit)
            for part in range(BLOCK):
                source, masses = BLOCK * visit + part, load(tiles.masses, BLOCK * block + part)
                own = least(1 - 2 * load(work.shared, source) / (masses + mass))
                # The lanes stay sorted, without a branch that could not be predicted.
                nearer = pushed(distances, -1)
                moved = if_at_most(nearer, own, source, pushed(sources, 0))
                sources = if_at_most(distances, own, sources, moved)
                distances = smaller(larger(nearer, own), distances)
            store(work.distances, 0, distances)
            farthest = f32(constants.farthest_tile) * work.distances[0] + f32(constants.tile_slack)
            limit, bounds = (
                min(limit, farthest, work.distances[at(most - 1)]),
                without(bounds, lane),
            )
            bound, visit = least(bounds), (visit + 1) % VISITS
    store(work.sources, 0, sources)
    return int(min(count_bits(at_most(distances, limit)), most))


@step
def find_rows(tiles: Any, work: Any, heard: int, rank: int) -> None:
    """Number a chosen tile, and list its row for each reading."""
    visit, part = divmod(at(work.sources[at(rank)]), at(BLOCK))
    tile = work.chosen[at(rank)] = at(BLOCK) * work.blocks[visit] + part
    first, links, rows = tiles.first_row[tile], work.links[visit], work.rows[at(rank)]
    for n in range(at(heard)):
        rows[n] = first + tiles.link_rows[links[n], part]
