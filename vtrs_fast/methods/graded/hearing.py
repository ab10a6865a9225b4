"""Compiled: from a scan's readings to its radios. Training scans and queries go the same way."""

from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.graded.floats import load, rounded, sqrt
from vtrs_fast.methods.graded.model import FULL_WEIGHT, LEVELS_A_DB
from vtrs_fast.methods.graded.tiles import TILE
from vtrs_fast.runtime.jit import inline_step, step
from vtrs_fast.runtime.lanes import if_at_most, larger, smaller, store

at: Any = np.uint64  # an unsigned index is not checked for being negative
f32: Any = np.float32
_LEVEL, _SUM, _FRESHEST = range(3)  # what the ear keeps by radio


@inline_step
def as_bytes(values: Any, weights: Any) -> Any:
    """Rounded to whole numbers from 1 to 255, or 0 where these weights are."""
    return rounded(if_at_most(weights, 0, 0, smaller(larger(values, 1), 255)))


@step
def _list_fresh(ear: Any, ages: Array, start: int, stop: int) -> tuple[int, Any]:
    """List and count the readings to use, with the age that counts as 0."""
    fresh, youngest = f32(ear.fresh_seconds), f32(0)
    while True:
        count = 0
        for reading in range(at(start), at(stop)):
            ear.fresh[at(count)] = reading
            count += ages[reading] - youngest <= fresh
        if count or youngest or start == stop:
            return count, youngest
        youngest = ages[at(start)]  # with nothing fresh, the freshest will do
        for reading in range(at(start), at(stop)):
            youngest = min(youngest, ages[reading])


@step
def hear(ear: Any, aps: Indices, rss: Floats, ages: Array, start: int, stop: int) -> int:
    """Fill the ear's radios, levels and weights, and count them. Blank ones follow.

    A radio's level is the mean of its BSSIDs, by their freshness. Its weight is that of the
    freshest, times the fourth root of how many they are.
    """
    used, youngest = _list_fresh(ear, ages, start, stop) if len(ages) else (stop - start, f32(0))
    count, reach, blank = 0, f32(1 / ear.age_reach), len(ear.by_radio) - 1
    for n in range(at(used)):
        reading = ear.fresh[n] if len(ages) else at(start) + n
        radio = ear.radios[n] = ear.radio_of_ap[at(aps[reading])]
        own = ear.by_radio[at(radio)]
        own[_LEVEL] = own[_SUM] = own[_FRESHEST] = 0
    ear.by_radio[at(blank), _SUM] = 1  # as if it were listed already
    for n in range(at(used)):
        reading, weight = at(start) + n, f32(1)
        if len(ages):
            reading = ear.fresh[n]
            age = (ages[reading] - youngest) * reach
            weight = max(f32(1) - age * age, f32(0.01)) ** 2
        radio = ear.radios[at(count)] = ear.radios[n]
        own = ear.by_radio[at(radio)]
        count += own[_SUM] == 0  # whether it is new is unpredictable, so this is no branch
        own[_LEVEL] += weight * f32(rss[reading] - ear.noise_floor)
        own[_SUM], own[_FRESHEST] = own[_SUM] + weight, max(own[_FRESHEST], weight)
    for n in range(at(count)):
        own = ear.by_radio[at(ear.radios[n])]
        ear.levels[n], ear.sums[n], ear.weights[n] = own[_LEVEL], own[_SUM], own[_FRESHEST]
    ear.radios[at(count)] = blank
    for n in range(TILE):
        ear.levels[at(count + n)] = ear.sums[at(count + n)] = ear.weights[at(count + n)] = 0
    for n in range((count >> 4) + 1):
        sums, freshest = load(ear.sums, n), load(ear.weights, n)
        store(ear.levels, n, as_bytes(load(ear.levels, n) / sums * LEVELS_A_DB, freshest))
        store(
            ear.weights, n, as_bytes(freshest * sqrt(sqrt(sums / freshest)) * FULL_WEIGHT, freshest)
        )
    return count


@step
def hear_scans(
    ear: Any,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    radios: Indices,
    levels: Array,
    weights: Array,
    starts: Ints,
    counts: Ints,
    rows: Ints,
) -> None:
    """Write these rows' radios, from their `starts` on, and count them."""
    for n in range(len(rows)):
        counts[n] = hear(ear, aps, rss, ages, offsets[rows[n]], offsets[rows[n] + 1])
        for turn in range(at(counts[n])):
            to = at(starts[n]) + turn
            radios[to], levels[to], weights[to] = (
                ear.radios[turn],
                ear.levels[turn],
                ear.weights[turn],
            )
