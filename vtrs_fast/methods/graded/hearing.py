"""Compiled: from a scan's readings to its radios. Training scans and queries go the same way."""

from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.graded.model import FULL_WEIGHT, LEVELS_A_DB
from vtrs_fast.runtime.jit import inline_step, step

at: Any = np.uint64  # an unsigned index is not checked for being negative
f32: Any = np.float32


@inline_step
def byte(value: Any) -> Any:
    """Rounded to a whole number from 1 to 255."""
    return np.rint(min(f32(255), max(f32(1), value)))


@step
def hear(ear: Any, aps: Indices, rss: Floats, ages: Array, start: int, stop: int) -> int:
    """Fill the ear's radios, levels and weights, and count them.

    A radio's level is the mean of its BSSIDs, by their freshness. Its weight is that of the
    freshest, times the fourth root of how many they are.
    """
    radios, levels, weights, sums = ear.radios, ear.levels, ear.weights, ear.sums
    youngest = f32(np.inf)
    for reading in range(at(start), at(stop if len(ages) else start)):
        youngest = min(youngest, ages[reading])
    fresh, reach = f32(ear.fresh_seconds), f32(1 / ear.age_reach)
    youngest = youngest if youngest > fresh else f32(0)  # with nothing fresh, the freshest will do
    count = 0
    for reading in range(at(start), at(stop)):
        weight = f32(1)
        if len(ages):
            age = ages[reading] - youngest
            if age > fresh:
                continue
            weight = max(f32(1) - age * reach * age * reach, f32(0.01))
            weight *= weight
        radio = ear.radio_of_ap[at(aps[reading])]
        radios[at(count)] = radio
        levels[at(count)] = weights[at(count)] = sums[at(count)] = 0
        # Whether a radio is new is unpredictable, so this does without a branch.
        known = np.int64(ear.turn_of_radio[at(radio)])
        count += known == 0
        turn = known + count * (known == 0)
        ear.turn_of_radio[at(radio)] = turn
        levels[at(turn - 1)] += weight * f32(rss[reading] - ear.noise_floor)
        sums[at(turn - 1)] += weight
        weights[at(turn - 1)] = max(weights[at(turn - 1)], weight)
    for n in range(at(count)):
        levels[n] = byte(levels[n] / sums[n] * f32(LEVELS_A_DB))
        weights[n] = byte(weights[n] * np.sqrt(np.sqrt(sums[n] / weights[n])) * f32(FULL_WEIGHT))
    for n in range(at(count)):
        ear.turn_of_radio[at(radios[n])] = 0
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
