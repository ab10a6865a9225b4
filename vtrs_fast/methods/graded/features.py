"""Compiled: the features of a chosen tile's cells. `reference.py` has the same in plain NumPy."""

from typing import Any

import numpy as np

from vtrs_fast.methods.graded import tiles as t
from vtrs_fast.methods.graded.floats import lanes, load, log, rounded, totals
from vtrs_fast.methods.graded.hearing import at, f32
from vtrs_fast.methods.graded.integers import (
    add_capped,
    area_planes,
    as_floats,
    as_pairs,
    dot,
    load_pairs,
    overlap,
    own_planes,
    pair_at,
    pairs,
    part_of,
    sums,
)
from vtrs_fast.methods.graded.model import FEATURES, GAP_STEPS, LEVELS_A_DB, OFTEN, UNHEARD_GAP
from vtrs_fast.methods.graded.tiles import LOG_PRIOR, NAMING, PHONE_GAIN
from vtrs_fast.runtime.jit import inline_step, step
from vtrs_fast.runtime.lanes import if_at_most, larger, smaller, store

RULE, RULES, EXTRA, LACK = map(FEATURES.index, ("rule", "rules", "extra", "lack"))
GAP, LOUDER, FOREIGN, MISSED = map(FEATURES.index, ("gap", "louder", "foreign", "missed"))
GAIN, AREA_SCATTER, AREA_FOREIGN = map(FEATURES.index, ("gain", "area_scatter", "area_foreign"))
TOWARD, NOVEL = map(FEATURES.index, ("toward", "novel"))
FIXED, FIXED_COUNT = FEATURES.index(t.FIXED_FEATURES[0]), len(t.FIXED_FEATURES)

_TEN_DB = 10.0 * LEVELS_A_DB  # the unit of gaps in the features
FOREIGN_UNIT = 3 * _TEN_DB
_FRACTION = 2**16 - 1  # all of a number, to `part_of`
_PER_SQUARE = (GAP_STEPS * _TEN_DB) ** -2
_MIDDLE = 128  # a level less this, times a rate, still has 16 bits
_WHOLE_SHARE = 2**15 - 1


@inline_step
def _nearer(best: Any, shared: Any, own: Any, copies: Any, mass: Any, slack: Any) -> Any:
    """Each cell's greatest nearness, that rule's mass, and its votes, after one more rule."""
    nearest, nearest_mass, votes = best
    nearness = (own + mass) / ((own + mass) * slack - shared)
    nearest_mass, squared = if_at_most(nearness, nearest, nearest_mass, own), nearness * nearness
    return larger(nearest, nearness), nearest_mass, votes + squared * squared * copies


@step
def compare_rules(tiles: Any, constants: Any, work: Any, rank: int, heard: int, mass: Any) -> Any:
    """The features from the relation between the scan and each cell's rules. Returns the first."""
    tile, table, rows = at(work.chosen[at(rank)]), work.tables[at(rank)], work.rows[at(rank)]
    first, base = tiles.first_stack[tile], tiles.rule_base[tile]
    stacks = tiles.first_stack[tile + at(1)] - first
    # A nearness is 2 over the distance.
    best, slack = (lanes(1), lanes(1), lanes(0.016)), f32(0.5 + constants.nearest / 2)
    if not stacks:
        shared, own = load(work.shared, at(work.sources[at(rank)])), load(tiles.masses, tile)
        best = _nearer(best, shared, own, lanes(1), mass, slack)
    for stack in range(stacks):
        overlaps = pairs(0), pairs(0)
        for n in range(at(heard)):
            row = base + stack + rows[n] * stacks
            overlaps = add_capped(overlaps, tiles.rules, row, work.strengths[n])
        for part in range(t.STACK):
            row = 2 * (t.STACK * (first + stack) + part)
            own, copies = load(tiles.layers, row), load(tiles.layers, row + 1)
            best = _nearer(best, overlap(overlaps, part), own, copies, mass, slack)
    nearest, own, votes = best
    distance = 2 / nearest
    shared = (own + mass) * (slack - distance * 0.5)
    store(table, RULE, log(distance))
    store(table, RULES, log(votes * (1 / 16)) * -0.25)
    store(table, EXTRA, log(1.05 - shared * (f32(1) / mass)))
    store(table, LACK, log(1.05 - shared / larger(own, 1)))
    return load(table, RULE)


@inline_step
def _gap(level: Any, usual: Any, widest: Any) -> Any:
    return larger(smaller(level - usual, widest), 0 - widest)


@inline_step
def _trust(rate: Any, weight: Any) -> Any:
    """How much readings of these weights count at cells that hear their radios at these rates."""
    return part_of(weight, smaller(rate, OFTEN) * (_FRACTION // OFTEN))


@step
def compare_areas(tiles: Any, constants: Any, work: Any, rank: int, heard: int, scan: Any) -> None:
    """The features from each cell's area, and the phone's gain there."""
    table, rows = work.tables[at(rank)], work.rows[at(rank)]
    weight, loudness, unit = scan
    widest, per_reading = pairs(constants.widest_gap * LEVELS_A_DB), f32(1) / np.sqrt(weight)
    trusts = levels = gaps = squares = sums(0)
    for n in range(0, heard, 2):
        usual, often = area_planes(tiles.rows, rows[at(n)], rows[at(n + 1)])
        trust, level = part_of(pair_at(work.weights, n), often * 256), pair_at(work.levels, n)
        gap = _gap(level, usual, widest)
        trusts += dot(trust, 1)
        levels += dot(trust, level)
        gaps += dot(trust, gap)
        squares += dot(trust, gap * gap)
    known, loud, offset = as_floats(trusts) * unit, as_floats(levels) * unit, as_floats(gaps) * unit
    gain = offset / (known + constants.gain_doubt)
    scatter = as_floats(squares) * unit + gain * (gain * known - 2 * offset)
    store(table, AREA_SCATTER, log(larger(scatter, 0) / (known + 0.01) * _TEN_DB**-2 + 0.04))
    store(table, AREA_FOREIGN, (loudness - loud) * (per_reading * f32(1 / FOREIGN_UNIT)))
    store(table, GAIN, gain * gain * (4 / _TEN_DB**2))
    store(table, PHONE_GAIN, gain)


@step
def compare_means(tiles: Any, constants: Any, work: Any, rank: int, heard: int, scan: Any) -> None:
    """The features from each cell's own mean, and those that it always has."""
    tile, table, rows = np.int64(work.chosen[at(rank)]), work.tables[at(rank)], work.rows[at(rank)]
    weight, loudness, unit = scan
    widest = pairs(constants.widest_gap * LEVELS_A_DB * GAP_STEPS)
    per_reading = f32(1) / np.sqrt(weight)
    gain = rounded(load(table, PHONE_GAIN) * GAP_STEPS)
    gains = as_pairs(gain, gain)
    trusts = levels = met = gaps = squares = sums(0)
    for n in range(0, heard, 2):
        usual, rate = own_planes(tiles.rows, rows[at(n)], rows[at(n + 1)])
        trust, level = _trust(rate, pair_at(work.weights, n)), pair_at(work.levels, n)
        gap = (level - usual) * GAP_STEPS - gains
        size = smaller(larger(gap, 0 - gap), widest)
        trusts += dot(trust, 1)
        levels += dot(trust, level)
        met += dot(usual, rate)
        gaps += dot(trust, size)
        excess = smaller(larger(gap, 0), size) * 128
        squares += dot(trust, part_of(excess, excess))  # a quarter of its square, which has 15 bits
    unheard = loudness - as_floats(levels) * unit
    sizes = as_floats(gaps) * (unit * f32(1 / GAP_STEPS)) + unheard * UNHEARD_GAP
    usual_loudness = load(tiles.traits, tile * t.TRAITS + t.LOUDNESS)
    store(table, GAP, log(sizes * (f32(1 / _TEN_DB) / weight) + 0.05))
    store(table, LOUDER, as_floats(squares) * (unit * per_reading * f32(4 * _PER_SQUARE)))
    store(table, FOREIGN, (weight - as_floats(trusts) * unit) * per_reading)
    store(table, MISSED, 1 - as_floats(met) / (usual_loudness + 1))

    for feature in range(FIXED_COUNT):
        store(table, FIXED + feature, load(tiles.traits, tile * t.TRAITS + feature))
    # A cell that hears none of the radios has no reading too weak or too loud, and could win.
    prior = load(tiles.traits, tile * t.TRAITS + t.OWN_PRIOR)
    store(table, LOG_PRIOR, if_at_most(as_floats(met), 0, t.VACANT, prior))


@step
def _blend_means(tiles: Any, work: Any, heard: int, count: int, gain: Any) -> None:
    """Each radio's level in the blend of the cells' means, and how far above that the scan is."""
    for rank in range(0, count, 2):
        last = min(rank + 1, count - 1)
        own, other = load(work.tables[at(rank)], NAMING), load(work.tables[at(last)], NAMING)
        own, other = own * _WHOLE_SHARE, other * f32(_WHOLE_SHARE * (last - rank))
        store(work.shares, rank // 2, as_pairs(rounded(own), rounded(other)))
    for n in range(at(heard)):
        rates = levels = sums(0)
        for rank in range(0, count, 2):
            first, second = work.rows[at(rank), n], work.rows[at(min(rank + 1, count - 1)), n]
            level, rate = own_planes(tiles.rows, first, second)
            shares = load_pairs(work.shares, rank >> 1)
            rates += dot(shares, rate)
            levels += dot(shares, rate * (level - _MIDDLE))
        store(work.blend_rates, n, as_floats(rates))
        store(work.blend_levels, n, as_floats(levels))
    for n in range((heard + t.TILE - 1) >> 4):
        rate = larger(totals(work.blend_rates, n), 1)  # idle lanes may hold tiny, slow numbers
        level = (totals(work.blend_levels, n) + rate * _MIDDLE) / (rate + 0.1 * _WHOLE_SHARE)
        usual = rounded(level * GAP_STEPS)
        heard_level = (load(work.heard_levels, n) - gain) * GAP_STEPS
        store(work.usual, n, usual)
        store(work.surprise, n, rounded(_gap(heard_level, usual, lanes(1.2 * _TEN_DB * GAP_STEPS))))


@step
def compare_blend(tiles: Any, work: Any, heard: int, count: int, scan: Any, gain: Any) -> None:
    """The features from the blend of the cells' means, in their naming shares.

    A cell helps the answer if it departs from that blend, and does so the way that the scan does.
    """
    _blend_means(tiles, work, heard, count, gain)
    weight, unit = scan[0], scan[2] * f32(_PER_SQUARE)
    for rank in range(at(count)):
        toward, squares, rows = sums(0), sums(0), work.rows[rank]
        for n in range(0, heard, 2):
            level, rate = own_planes(tiles.rows, rows[at(n)], rows[at(n + 1)])
            trust = _trust(rate, pair_at(work.weights, n))
            gap = _gap(level * GAP_STEPS, pair_at(work.usual, n), pairs(1.5 * _TEN_DB * GAP_STEPS))
            toward += dot(trust, gap * pair_at(work.surprise, n))
            squares += dot(trust, gap * gap)
        store(work.tables[rank], TOWARD, as_floats(toward) * (unit / np.sqrt(weight)))
        store(work.tables[rank], NOVEL, log(as_floats(squares) * (unit / weight) + 0.03))
