"""Compiled: which few tiles to score, and where their rows are."""

from typing import Any

import numpy as np

from vtrs_fast.methods.graded.hearing import at, byte, f32
from vtrs_fast.methods.graded.model import FULL_WEIGHT
from vtrs_fast.methods.graded.tiles import BLOCK, TILE
from vtrs_fast.runtime.jit import step
from vtrs_fast.runtime.lanes import add_capped, at_most, filler, largest, loader, store, sums_if
from vtrs_fast.runtime.lanes import count as count_bits

load, load_from, lanes = loader(TILE), loader(TILE, stride=1), filler(TILE)
_UNSEEN, _MARKED, _SUMMED = range(3)


@step
def keep_known(tiles: Any, ear: Any, s: Any, count: int) -> int:
    """Drop the radios that no cell hears, turn the weights into factors, and count what is left."""
    heard = 0
    for n in range(at(count)):
        radio = ear.radios[n]
        ear.radios[at(heard)], s.own_levels[at(heard)] = radio, ear.levels[n]
        ear.weights[at(heard)] = ear.weights[n] * f32(1 / FULL_WEIGHT)
        heard += tiles.first_entry[at(radio)] < tiles.first_entry[at(radio + 1)]
    return heard


@step
def _mark_blocks(tiles: Any, constants: Any, ear: Any, s: Any, heard: int) -> bool:
    """On a very dense survey, mark the blocks worth searching, and say whether there are any."""
    entries, loudest, marked = 0, f32(0), False
    for n in range(at(heard)):
        entries += tiles.first_entry[at(ear.radios[n] + 1)] - tiles.first_entry[at(ear.radios[n])]
        loudest = max(loudest, f32(s.strengths[n]))
    for n in range(at(heard if entries > constants.dense_entries else 0)):
        radio, bar = ear.radios[n], constants.about_as_strong * s.strengths[n]
        if s.strengths[n] >= constants.loudest * loudest:
            for entry in range(at(tiles.first_entry[radio]), at(tiles.first_entry[radio + 1])):
                if tiles.entry_peaks[entry] >= bar:
                    s.seen[at(np.int32(tiles.entry_blocks[entry]))], marked = _MARKED, True
    return marked


@step
def sum_overlaps(
    tiles: Any, site: Any, constants: Any, ear: Any, s: Any, heard: int, gain: Any
) -> int:
    """Take the gain off the scan, and sum the strength that it shares with each cell's mean.

    Returns how many blocks it did that for.
    """
    for n in range(at(heard)):
        ear.levels[n] = level = max(s.own_levels[n] - gain, f32(1))
        s.strengths[n] = byte(ear.weights[n] * level * level * f32(site.strength_scale))
    touched, least = 0, _MARKED if _mark_blocks(tiles, constants, ear, s, heard) else _UNSEEN
    for n in range(at(heard)):
        radio, strength = ear.radios[n], s.strengths[n]
        for entry in range(at(tiles.first_entry[at(radio)]), at(tiles.first_entry[at(radio + 1)])):
            block = at(np.int32(tiles.entry_blocks[entry]))
            if s.seen[block] < least:
                continue
            seen = s.seen[block] == _SUMMED
            sums, start = sums_if(seen, s.overlaps, block), entry * at(BLOCK * TILE)
            store(s.overlaps, block, add_capped(sums, tiles.entry_strengths, start, strength))
            s.touched[at(touched)], s.seen[block] = block, _SUMMED
            touched += not seen
    return touched


@step
def choose_tiles(tiles: Any, constants: Any, s: Any, touched: int, mass: Any) -> int:
    """List the tiles with the cells most like the scan, best first, and count them."""
    chosen, likeness, most = s.chosen, s.likeness, len(s.chosen) - 1
    count, bar = 0, f32(1e-9)
    for n in range(at(touched)):
        block = np.int64(s.touched[n])
        s.seen[at(block)] = _UNSEEN
        for tile in range(block * BLOCK, (block + 1) * BLOCK):
            shared, masses = load(s.overlaps, tile) * 2, load(tiles.masses, tile) + mass
            if not at_most(masses * bar, shared):
                continue
            best, rank = largest(shared / masses), count
            while rank and best > likeness[at(rank - 1)]:
                likeness[at(rank)], chosen[at(rank)] = likeness[at(rank - 1)], chosen[at(rank - 1)]
                rank -= 1
            likeness[at(rank)], chosen[at(rank)] = best, tile
            count = min(count + 1, most)
            farthest = constants.farthest_tile * (1 - likeness[0]) + constants.tile_slack
            bar = max(bar, f32(1 - farthest), likeness[at(count - 1)] * f32(count == most))
    while count > 1 and likeness[at(count - 1)] < bar:
        count -= 1
    return count


@step
def find_rows(tiles: Any, ear: Any, s: Any, heard: int, rank: int) -> int:
    """List the readings that a chosen tile has a row for, with those rows, and count them."""
    tile = np.int64(s.chosen[at(rank)])
    block, found = f32(tile // BLOCK), 0
    for n in range(at(heard)):
        entry = tiles.first_entry[at(ear.radios[n])]
        span = tiles.first_entry[at(ear.radios[n] + 1)] - entry
        while span > TILE:
            half = span >> 1
            entry += half * (tiles.entry_blocks[at(entry + half)] <= block)
            span -= half
        earlier = at_most(load_from(tiles.entry_blocks, entry + 1), block)
        entry += count_bits(earlier & (1 << span - 1) - 1)
        row = tiles.entry_rows[at(entry), at(tile % BLOCK)]
        s.rows[at(rank), at(found)], s.readings[at(rank), at(found)] = row, n
        found += (tiles.entry_blocks[at(entry)] == block) & (row >= 0)
    return found
