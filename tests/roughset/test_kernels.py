"""The Numba functions behind `classify`, called directly, and the index that they search."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vtrs_fast as vf
from vtrs_fast.roughset import distances, search
from vtrs_fast.roughset.rule_index import BITS, BLOCK_GROUPS


def test_the_set_bits_of_words_are_listed_in_order():
    parents, words = np.array([3, 7]), np.array([0b1001, -(2**63) + 2])
    members = np.full(6, -1)
    assert search.list_members(parents, words, 2, members, 1) == 5
    assert members.tolist() == [-1, 3 * 64, 3 * 64 + 3, 7 * 64 + 1, 7 * 64 + 63, -1]


def test_the_estimated_squares_are_the_squared_distances():
    X = np.random.default_rng(0).normal(size=(30, 4))
    packed = vf.build_rules(X, np.arange(30) % 10, 1)._classifier.packed
    squares, _ = distances.estimate_squares(packed, X[0], np.zeros(0, np.uint32))
    assert_allclose(squares, ((X.reshape(3, 10, 4).mean(axis=0) - X[0]) ** 2).sum(axis=1))


@pytest.mark.parametrize(("width", "k"), [(1, 0.001), (2, 0.01), (3, 0.3)])
def test_an_index_of_several_blocks_finds_the_best_rule(width, k):
    rng = np.random.default_rng(0)
    X = rng.random((BLOCK_GROUPS * BITS + 5000, width))
    y = (X[:, 0] * 3).astype(int)
    X[y == 2, 0] += 5
    X[:3, -1] = -9999, 1e12, 1e300
    rules = vf.build_rules(X, y, k)
    scans = np.vstack([X[:30], X[30:60] + k * rng.uniform(-1.5, 1.5, (30, width))])
    for scan, label, matched in zip(
        scans, rules.classify(scans), rules.matched(scans), strict=True
    ):
        degrees = np.minimum(((k - np.abs(X - scan)) / k).min(axis=1), rules.credibility)
        assert matched == (degrees.max() > 1e-9)
        assert not matched or degrees[y == label].max() >= degrees.max() - 1e-9
    assert_array_equal([rules.classify(scan) for scan in scans], rules.classify(scans))
