"""Compiled: the clues of a chosen tile's cells. `reference.py` has the same in plain NumPy."""

from typing import Any

import numpy as np

from vtrs_fast.methods.graded import tiles as t
from vtrs_fast.methods.graded.hearing import at, f32
from vtrs_fast.methods.graded.model import CLUES, FULL_WEIGHT, LEVELS_A_DB, OFTEN, UNHEARD_GAP
from vtrs_fast.methods.graded.search import lanes, load
from vtrs_fast.methods.graded.tiles import LOG_PRIOR, NAMING, PHONE_GAIN
from vtrs_fast.runtime.jit import inline_step, step
from vtrs_fast.runtime.lanes import (
    add_capped,
    if_at_most,
    larger,
    log,
    smaller,
    store,
    sums_if,
    total,
)

RULE, RULES, EXTRA, LACK = map(CLUES.index, ("rule", "rules", "extra", "lack"))
GAP, LOUDER, FOREIGN, MISSED = map(CLUES.index, ("gap", "louder", "foreign", "missed"))
GAIN, AREA_SCATTER, AREA_FOREIGN = map(CLUES.index, ("gain", "area_scatter", "area_foreign"))
TOWARD, NOVEL = map(CLUES.index, ("toward", "novel"))
FIXED, FIXED_COUNT = CLUES.index(t.FIXED_CLUES[0]), len(t.FIXED_CLUES)

_TEN_DB = 10.0 * LEVELS_A_DB  # the unit of gaps in the clues
FOREIGN_UNIT = 3 * _TEN_DB


@step
def compare_rules(tiles: Any, constants: Any, s: Any, rank: int, found: int, mass: Any) -> Any:
    """The clues from the relation between the scan and each cell's rules. Returns the first."""
    tile, table = at(s.chosen[at(rank)]), s.tables[at(rank)]
    rows, readings = s.rows[at(rank)], s.readings[at(rank)]
    first, depth = (
        tiles.first_layer[tile],
        tiles.first_layer[tile + at(1)] - tiles.first_layer[tile],
    )
    nearest, votes, best_shared, best_mass = lanes(0.5), lanes(1e-3), lanes(0), lanes(1)
    for layer in range(depth):
        if not layer % t.BLOCK:
            sums, base = sums_if(False, s.shared, 0), tiles.rule_base[tile] + layer
            for n in range(at(found)):
                start = (base + rows[n] * depth) * t.TILE
                sums = add_capped(sums, tiles.rules, start, s.strengths[readings[n]])
            store(s.shared, 0, sums)
        shared, own = load(s.shared, layer % t.BLOCK), load(tiles.layers, 2 * (first + layer))
        nearness = (own + mass) / ((own + mass) * (1 + constants.nearest) - 2 * shared)
        best_shared = if_at_most(nearness, nearest, best_shared, shared)
        best_mass = if_at_most(nearness, nearest, best_mass, own)
        nearest, nearness = larger(nearest, nearness), nearness * nearness
        votes += nearness * nearness * load(tiles.layers, 2 * (first + layer) + 1)
    store(table, RULE, 0 - log(nearest))
    store(table, RULES, log(votes) * -0.25)
    store(table, EXTRA, log(1.05 - best_shared / mass))
    store(table, LACK, log(1.05 - best_shared / larger(best_mass, 1)))
    return load(table, RULE)


@inline_step
def _gap(level: Any, usual: Any, widest: Any) -> Any:
    return larger(smaller(level - usual, widest), 0 - widest)


@inline_step
def _trust(rate: Any, weight: Any) -> Any:
    """How much a reading of this weight counts at cells that hear its radio at these rates."""
    return smaller(rate * f32(weight * f32(1 / (FULL_WEIGHT * OFTEN))), weight)


@step
def compare_maps(
    tiles: Any, constants: Any, ear: Any, s: Any, rank: int, found: int, weight: Any, loudness: Any
) -> None:
    """The clues from each cell's area and its own mean, and those that it always has.

    `weight` is the sum of the scan's weights, and `loudness` that of its weighted levels.
    """
    tile, table = np.int64(s.chosen[at(rank)]), s.tables[at(rank)]
    rows, readings = s.rows[at(rank)], s.readings[at(rank)]
    widest, per_reading = lanes(constants.widest_gap * LEVELS_A_DB), f32(1) / np.sqrt(weight)
    known = loud = gaps = squares = lanes(0)
    for n in range(at(found)):
        row, level = t.PLANES * np.int64(rows[n]), ear.levels[readings[n]]
        trust = load(tiles.rows, row + t.AREA_TRUST) * (ear.weights[readings[n]] * f32(1 / 255))
        gap = _gap(level, load(tiles.rows, row + t.AREA_LEVEL), widest)
        known += trust
        loud += trust * level
        gaps += trust * gap
        squares += trust * gap * gap
    gain = gaps / (known + constants.gain_doubt)
    squares += gain * (gain * known - 2 * gaps)
    store(table, AREA_SCATTER, log(larger(squares, 0) / (known + 0.01) * _TEN_DB**-2 + 0.04))
    store(table, AREA_FOREIGN, (loudness - loud) * (per_reading * f32(1 / FOREIGN_UNIT)))
    store(table, GAIN, gain * gain * (4 / _TEN_DB**2))
    store(table, PHONE_GAIN, gain)

    known = loud = met = louder = sizes = lanes(0)
    for n in range(at(found)):
        row, level = t.PLANES * np.int64(rows[n]), ear.levels[readings[n]]
        usual, rate = load(tiles.rows, row + t.LEVEL), load(tiles.rows, row + t.RATE)
        trust, gap = _trust(rate, ear.weights[readings[n]]), level - gain - usual
        excess = smaller(larger(gap, 0), widest)
        known += trust
        loud += trust * level
        met += usual * rate
        louder += trust * excess * excess
        sizes += trust * smaller(larger(gap, 0 - gap), widest)
    sizes += (loudness - loud) * UNHEARD_GAP
    store(table, GAP, log(sizes * (f32(1 / _TEN_DB) / weight) + 0.05))
    store(table, LOUDER, louder * (per_reading * f32(_TEN_DB**-2)))
    store(table, FOREIGN, (weight - known) * per_reading)
    store(table, MISSED, 1 - met / (load(tiles.traits, tile * t.TRAITS + t.LOUDNESS) + 1))

    for clue in range(FIXED_COUNT):
        store(table, FIXED + clue, load(tiles.traits, tile * t.TRAITS + clue))
    # A cell that hears none of the radios has no reading too weak or too loud, and could win.
    prior = load(tiles.traits, tile * t.TRAITS + t.OWN_PRIOR)
    store(table, LOG_PRIOR, if_at_most(known, 0, t.VACANT, prior))


@step
def compare_blend(
    tiles: Any, ear: Any, s: Any, heard: int, count: int, weight: Any, gain: Any
) -> None:
    """The clues from the blend of the cells' means, in their naming shares.

    A cell helps the answer if it departs from that blend, and does so the way that the scan does.
    """
    for n in range(2 * heard):
        store(s.blends, n, lanes(0))
    for rank in range(at(count)):
        share = load(s.tables[rank], NAMING)
        for n in range(at(s.found[rank])):
            row, blend = t.PLANES * np.int64(s.rows[rank, n]), 2 * np.int64(s.readings[rank, n])
            trust = load(tiles.rows, row + t.RATE) * share
            store(s.blends, blend, load(s.blends, blend) + trust)
            level = trust * load(tiles.rows, row + t.LEVEL)
            store(s.blends, blend + 1, load(s.blends, blend + 1) + level)
    widest = f32(1.2 * _TEN_DB)
    for n in range(heard):
        s.usual[at(n)] = total(load(s.blends, 2 * n + 1)) / (
            total(load(s.blends, 2 * n)) + f32(0.1)
        )
        s.surprise[at(n)] = min(max(ear.levels[at(n)] - gain - s.usual[at(n)], -widest), widest)
    for rank in range(at(count)):
        toward = squares = lanes(0)
        for n in range(at(s.found[rank])):
            row, reading = t.PLANES * np.int64(s.rows[rank, n]), s.readings[rank, n]
            trust = _trust(load(tiles.rows, row + t.RATE), ear.weights[reading])
            gap = _gap(load(tiles.rows, row + t.LEVEL), s.usual[reading], lanes(1.5 * _TEN_DB))
            toward += trust * gap * s.surprise[reading]
            squares += trust * gap * gap
        store(s.tables[rank], TOWARD, toward * (f32(_TEN_DB**-2) / np.sqrt(weight)))
        store(s.tables[rank], NOVEL, log(squares * (f32(_TEN_DB**-2) / weight) + 0.03))
