"""Tables large enough for a deep index, against a search of every pair."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial import cKDTree

import vtrs_fast as vf
from tests.roughset.backends import assert_same_relation
from vtrs_fast._util.build import core

ROWS = 1500


def sparse_scans(rng, width, heard):
    centres = np.where(rng.random((60, width)) < heard, rng.integers(-104, -40, (60, width)), -105)
    rows = centres[rng.integers(0, 60, ROWS)]
    return np.where(rows > -105, np.maximum(rows + rng.integers(-3, 4, rows.shape), -105), -105)


def with_outliers(rng):
    X = rng.normal(0, 3, (ROWS, 3))
    return np.where(rng.random(X.shape) < 0.05, rng.choice([-9999, 1e300, -1e308], X.shape), X)


TABLES = {
    "whole": lambda rng: (rng.integers(0, 14, (ROWS, 4)), 2),
    "tenths": lambda rng: (rng.integers(0, 40, (ROWS, 3)) / 10, 0.3),
    "fractional": lambda rng: (rng.normal(-60, 4, (ROWS, 5)), rng.uniform(2, 4, 5)),
    "one column": lambda rng: (rng.random((ROWS, 1)), 0.001),
    "very wide k": lambda rng: (rng.random((ROWS, 2)), 5),
    "mostly related": lambda rng: (np.sort(rng.normal(0, 1, (ROWS, 3)), axis=0), 3),
    "mostly related, with repeats": lambda rng: (rng.integers(0, 900, (ROWS, 1)), 500),
    "mostly related, and wide": lambda rng: (rng.random((ROWS, 101)), rng.uniform(0.9, 1, 101)),
    "some large granules": lambda rng: (rng.normal(0, 1, (ROWS, 2)), [0.5, 1]),
    "many scales": lambda rng: (np.exp(rng.normal(0, 8, (ROWS, 2))), 0.01),
    "outliers": lambda rng: (with_outliers(rng), 1),
    "nearly constant": lambda rng: (rng.random((ROWS, 20)) * (rng.random((ROWS, 20)) < 0.06), 0.3),
    "far from zero": lambda rng: (rng.integers(0, 30, (ROWS, 2)) + 2.0**40, 2),
    "dense and wide": lambda rng: (sparse_scans(rng, 40, 1), 6),
    "sparse": lambda rng: (sparse_scans(rng, 100, 0.08), 5),
    "sparse with wide k": lambda rng: (sparse_scans(rng, 60, 0.08) / 3, rng.uniform(9, 18, 60)),
}


def all_degrees(scans, X, k):
    degrees = np.ones((len(scans), len(X)))
    with np.errstate(over="ignore"):
        for a, b, kj in zip(scans.T, X.T, np.broadcast_to(k, X.shape[1]), strict=True):
            np.minimum(degrees, np.maximum(kj - abs(a[:, None] - b), 0) / kj, out=degrees)
    return degrees


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.slow
def test_against_every_pair(name):
    rng = np.random.default_rng(0)
    X, k = TABLES[name](rng)
    X = X.astype(float)
    y = np.argsort(np.argsort(X[:, 0] + X[:, -1] / 2)) // 200
    y[rng.random(ROWS) < 0.03] = 9
    R = all_degrees(X, X, k)
    assert np.count_nonzero(R) > 1.5 * ROWS
    rules = vf.build_rules(X, y, k)
    assert_same_relation(vf.relation(X, k), csr_array(R))
    assert_array_equal(rules.support, np.count_nonzero(R, axis=1))
    same = y[:, None] == y
    lower = np.maximum(1 - R, same).min(axis=1)
    assert_array_equal(rules.credibility, np.maximum(1 - R, lower * same).min(axis=1))
    assert_array_equal(rules.upper_membership(9), R[:, y == 9].max(axis=1))

    moved = X[:400] + k * rng.choice([0, 0, 0, -0.5, 0.5, 1], (400, X.shape[1])) * (
        X[:400] != X.min()
    )
    degrees = np.minimum(all_degrees(moved, X, k), rules.credibility)
    by_class = [degrees[:, y == label].max(axis=1) for label in rules.classes]
    assert_array_equal(rules.degrees(moved), np.transpose(by_class))
    assert_array_equal(rules.matched(moved), degrees.max(axis=1) > 1e-9)
    won = rules.classify(moved)[:, None] == y
    assert ((degrees * won).max(axis=1) >= degrees.max(axis=1) - 1e-9).all()
    if name != "outliers":  # their means are too far away for float64 to rank
        assert_array_equal(rules.classify(moved[:6]), rules.classify(moved[:6], "reference"))


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("rows", "width"), [(93, 1), (1029, 3), (300, 13), (131, 700)])
def test_a_table_in_which_most_pairs_are_related(rows, width, threads):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 40, (rows, width)) / 10
    X[rng.integers(0, rows, 5)] = X[0]
    X[[3, -1], 0] = 1.7e308, -1.7e308
    k = rng.choice([4, 4.5, 7], width)
    k[:3] = 3
    R = all_degrees(X, X, k)
    assert 0.7 < np.count_nonzero(R) / R.size < 1
    assert_same_relation(vf.relation(X, k, threads=threads), csr_array(R))


@pytest.mark.parametrize("width", [1, 60])
def test_means_far_from_zero_are_as_exact_as_the_references(width):
    rng = np.random.default_rng(0)
    X = np.zeros((600, width))
    X[:300, 0] = 1e9 + rng.random(300)
    X[300:, 0] = rng.permutation(X[:300, 0])
    rules = vf.build_rules(X, np.arange(600) // 300, 1)
    scans = X[:2] + np.array([[5], [-5]]) * (np.arange(width) == 0)
    assert_array_equal(rules.classify(scans), [0, 0])  # equal means, so the smallest label
    assert_array_equal(rules.classify(scans, "reference"), [0, 0])


def test_explain_gives_the_distances_to_sparse_means():
    X = sparse_scans(np.random.default_rng(0), 100, 0.08)
    y = np.unique(X > -105, axis=0, return_inverse=True)[1].ravel()
    classes = vf.build_rules(X, y, 200).explain(X[0]).classes
    assert len(classes) > 50
    for each in classes:
        assert each.distance == pytest.approx(np.linalg.norm(X[y == each.label].mean(0) - X[0]))


@pytest.mark.parametrize("width", [2, 60])
def test_the_nearest_of_many_means(width):
    rng = np.random.default_rng(0)
    X, scans = np.zeros((2, 6000, width))
    X[:, :2], scans[:, :2] = rng.integers(0, 300, (2, 6000, 2))
    scans = scans[:300] + 0.5 * (np.arange(width) == 0)
    scans[0] *= 1000
    squares = ((scans[:, None, :2] - X[:, :2]) ** 2).sum(axis=2)
    rules = vf.build_rules(X, np.arange(len(X)), 0.1)
    assert_array_equal(rules.classify(scans), squares.argmin(axis=1))


def test_a_deep_index_gives_the_same_bits_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 110, (150_000, 3))
    y = X[:, 0] // 9
    alone = vf.build_rules(X, y, 2, threads=1)
    pairs = cKDTree(X).query_pairs(1.5, np.inf, output_type="ndarray")
    assert_array_equal(alone.support, 1 + np.bincount(pairs.ravel(), minlength=len(X)))
    expected = alone.relation
    assert_array_equal(alone.classify(X)[alone.credibility == 1], y[alone.credibility == 1])
    for threads in (2, 5):
        rules = vf.build_rules(X, y, 2, threads=threads)
        assert_same_relation(rules.relation, expected)
        assert_array_equal(rules.credibility, alone.credibility)
        assert_array_equal(rules.upper_membership(3), alone.upper_membership(3))
        assert_array_equal(rules.classify(X + 1, threads=threads), alone.classify(X + 1, threads=1))


def test_a_million_identical_rows():
    X = np.full((1_000_000, 5), -60)
    rules = vf.build_rules(X, np.arange(len(X)) % 2, 2)
    assert (rules.support == len(X)).all()
    assert not rules.credibility.any()
    assert rules.classify(X[0]) == 0
    with pytest.raises(vf.LimitError, match=r"500,000,000,000 pairs.* GB .*smaller k.*build_rules"):
        vf.relation(X, 2)


def test_a_huge_relation_is_refused_without_counting_it():
    with pytest.raises(vf.LimitError, match="more than"):
        vf.relation(np.random.default_rng(0).random((1_000_000, 2)), 10)


def test_a_relation_is_refused_by_its_exact_size(monkeypatch):
    monkeypatch.setattr("vtrs_fast._util.memory.available_bytes", lambda: 100_000_000)
    with pytest.raises(vf.LimitError, match=r"has 9,000,000 pairs, so it needs 0\.11 GB"):
        vf.relation(np.zeros((3000, 1)), 1)


# Tables that call for a pass over all pairs, and for screening.
CROWDED = [(700, 3, 2.5), (700, 40, 3.5)]


@pytest.mark.parametrize("uneven", [0, 0.2])
@pytest.mark.parametrize(("rows", "columns", "k"), CROWDED)
def test_tables_in_which_the_index_rules_out_little(rows, columns, k, uneven):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    X[::50, 1] = -9999  # too far out to be rounded
    k = k * (1 + np.linspace(0, uneven, columns))
    expected = csr_array(all_degrees(X, X, k))
    for threads in (1, 3):
        assert_same_relation(vf.relation(X, k, threads=threads), expected)


def test_a_relation_that_only_just_fits_takes_no_memory_for_speed(monkeypatch):
    used_index = []
    use_index = core.Relation.use_index
    monkeypatch.setattr(core.Relation, "use_index", lambda self: used_index.append(use_index(self)))
    X = np.random.default_rng(0).normal(size=(2500, 30))
    assert vf.relation(X, 20).nnz == 2500**2
    assert not used_index
    monkeypatch.setattr("vtrs_fast._util.memory.available_bytes", lambda: 80_000_000)
    assert vf.relation(X, 20).nnz == 2500**2
    assert used_index


@pytest.mark.parametrize(("rows", "columns", "k"), [(700, 2, 0.01), *CROWDED])
def test_wide_offsets(monkeypatch, rows, columns, k):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    narrow = vf.relation(X, k)
    monkeypatch.setattr("vtrs_fast.roughset.backends._MAX_NARROW_OFFSET", 10)
    wide = vf.relation(X, k)
    assert (narrow.indptr.dtype, wide.indptr.dtype) == (np.int32, np.int64)
    assert_same_relation(wide, narrow)


def test_a_fractional_scan_reaches_further_than_the_table_s_whole_numbers():
    rules = vf.build_rules(np.arange(100)[:, None], np.arange(100), 2)
    assert rules.granule(50).tolist() == [49, 50, 51]
    assert sorted(rule.row for rule in rules.explain([50.1]).rules) == [49, 50, 51, 52]


@pytest.mark.parametrize("spread", [3, 300])
def test_keys_too_large_for_single_precision_lose_no_pair(spread):
    rng = np.random.default_rng(0)
    X = rng.choice([0, 2.0**24, -(2.0**30)], (400, 1)) + rng.uniform(0, spread, (400, 1))
    rules = vf.build_rules(X, np.zeros(400, int), 1)
    assert_same_relation(rules.relation, csr_array(all_degrees(X, X, 1)))
    assert_array_equal(rules.degrees(X + 0.9)[:, 0], all_degrees(X + 0.9, X, 1).max(axis=1))
