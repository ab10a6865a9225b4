"""The parts that the ranking methods share, called directly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vtrs_fast as vf
from vtrs_fast.methods.ranking import tiles
from vtrs_fast.methods.ranking.best import keep_best, pop_lowest
from vtrs_fast.methods.ranking.products import sum_rows


def test_the_best_stay_in_order_with_the_lowest_number_first_in_a_tie():
    best, scores, found = np.zeros(3, np.int64), np.zeros(3), 0
    for target, score in [(5, 2.0), (9, 1.0), (1, 7.0), (4, 2.0), (8, 2.0)]:
        found = keep_best(best, scores, found, target, score)
    assert (found, best.tolist(), scores.tolist()) == (3, [9, 4, 5], [1, 2, 2])


def test_scores_are_popped_from_the_lowest_up_to_the_limit():
    scores = np.array([3.0, -1.0, np.inf, 0.0, -4.0, 3.5])
    popped = [pop_lowest(scores, 3.0)[0] for _ in range(6)]
    assert popped == [4, 1, 3, 0, -1, -1]


@pytest.mark.parametrize("count", [0, 3, 4, 9])
def test_a_weighted_sum_of_rows(count):
    rng = np.random.default_rng(0)
    table, rows, weights = rng.random((20, 70)), rng.integers(0, 20, 12), rng.random(12)
    totals = np.ones(70)
    sum_rows(table, rows, weights, count, totals)
    assert_allclose(totals, weights[:count] @ table[rows[:count]])


def test_tiles_hold_their_members_rows(monkeypatch):
    monkeypatch.setattr(tiles, "_ENTRIES_PER_STEP", 1)
    readings = vf.simulate(floors=3, places_per_floor=50, scans_per_place=1).readings
    members = np.random.default_rng(0).permutation(len(readings)).astype(np.int32)
    members[::7] = -1
    spans, aps, cells = tiles.tile_rows(readings, members, np.float64)
    for slot, member in enumerate(members):
        tile, column = divmod(slot, tiles.WIDTH)
        rows = slice(spans[tile], spans[tile + 1])
        held = np.zeros(readings.n_aps)
        held[aps[rows]] = cells[rows, column]
        assert_array_equal(held, readings.dense(0)[member] if member >= 0 else 0)
