"""The rough-set core beside the peers, its own reference, and itself on harder input.

The peers search for pairs only: they compute no degrees, and build no matrix.
"""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist
from sklearn.neighbors import radius_neighbors_graph

import vtrs_fast as vf
from tests.support.sites import FILES, HUNAN_K, site

K = np.array(HUNAN_K)
JUST_UNDER = 1 - 1e-9  # a peer's radius includes its edge, and k does not


def query_pairs(X, k):
    """The count of related pairs, in both orders and with the diagonal."""
    pairs = cKDTree(X / k).query_pairs(JUST_UNDER, p=np.inf, output_type="ndarray")
    return 2 * len(pairs) + len(X)


def all_distances(X, k):
    """`pdist` alone. It writes half of the matrix, as plain numbers, and selects no pairs."""
    return pdist(X / k, "chebyshev")


def race_the_relation(race, work, X, k, target):
    """Beside a k-d tree and `pdist`. The target is for the faster of them."""
    peers = {"cKDTree.query_pairs": lambda: query_pairs(X, k), "pdist": lambda: all_distances(X, k)}
    relation, answers = race(work, lambda: vf.relation(X, k), peers, target=target)
    assert answers["cKDTree.query_pairs"] == relation.nnz
    assert 2 * np.count_nonzero(answers["pdist"] <= JUST_UNDER) + len(X) == relation.nnz


def pair_searches(X, k):
    return {
        "cKDTree.query_pairs": lambda: query_pairs(X, k),
        "radius_neighbors_graph": lambda: (
            radius_neighbors_graph(X / k, JUST_UNDER, metric="chebyshev", n_jobs=-1).nnz + len(X)
        ),
    }


def jittered(X):
    """Fractional readings, in which no scan repeats."""
    return X + np.random.default_rng(0).uniform(-0.5, 0.5, X.shape)


def moved(X, count):
    rng = np.random.default_rng(0)
    return X[rng.integers(0, len(X), count)] + rng.integers(-1, 2, (count, X.shape[1]))


@pytest.fixture(scope="module")
def hunan(data_dir):
    survey = vf.read_survey(data_dir / FILES["hunan"][0])
    return survey.rss, survey.label


@pytest.mark.parametrize("fractional", [False, True])
def test_build_rules(race, hunan, fractional):
    X, y = jittered(hunan[0]) if fractional else hunan[0], hunan[1]
    rules, counts = race(
        "build_rules, Hunan" + ", jittered" * fractional,
        lambda: vf.build_rules(X, y, K),
        pair_searches(X, K),
        target=None if fractional else 40,
    )
    assert set(counts.values()) == {rules.support.sum()}


@pytest.mark.parametrize("fractional", [False, True])
def test_relation_at_twice_k(race, hunan, fractional):
    X = jittered(hunan[0]) if fractional else hunan[0]
    relation, counts = race(
        "relation, Hunan at twice k" + ", jittered" * fractional,
        lambda: vf.relation(X, 2 * K),
        pair_searches(X, 2 * K),
        target=None if fractional else 8,
    )
    assert set(counts.values()) == {relation.nnz}


def test_relation_on_ujiindoorloc(race, data_dir):
    X = np.nan_to_num(vf.read_survey(data_dir / FILES["ujiindoorloc"][0]).rss, nan=-105)
    relation, counts = race(
        "relation, UJIIndoorLoc, k = 6",
        lambda: vf.relation(X, 6),
        {"cKDTree.query_pairs": lambda: query_pairs(X, 6)},
        target=200,
    )
    assert set(counts.values()) == {relation.nnz}


@pytest.mark.parametrize(
    ("shape", "k", "target"),
    [
        ({"floors": 1, "aps_per_floor": 3, "places_per_floor": 2000}, 0.1, 2),
        ({"floors": 1, "aps_per_floor": 3, "places_per_floor": 600}, 40, 0.5),
        ({"floors": 1, "aps_per_floor": 40, "places_per_floor": 1000}, 12, 2),
        ({"buildings": 50, "floors": 5, "aps_per_floor": 20, "places_per_floor": 1}, 20, 2),
    ],
)
def test_relation_on_simulated_sites(race, shape, k, target):
    X = np.nan_to_num(vf.simulate(**shape, fractional=True, seed=5).rss, nan=-105)
    work = f"relation, {len(X):,} simulated scans of {X.shape[1]:,} APs, k = {k}"
    race_the_relation(race, work, X, k, target)


@pytest.mark.parametrize(
    ("rows", "columns", "k", "target"),
    [
        (2000, 300, 10, 4),  # every pair is related, so the k-d tree compares none
        (2000, 300, 6, 4),  # 99% are
        (2000, 300, 4, 4),  # 24%
        (2000, 300, (5, 7), 4),  # a threshold for each column, spread over this range
        (10_000, 12, 1.5, 4),  # 1.7%
        (3000, 3, 2.85, 0.5),  # 87%
    ],
)
def test_relation_where_an_index_rules_out_little(race, rows, columns, k, target):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    shown = k
    if isinstance(k, tuple):
        shown = f"{k[0]} to {k[1]}"
        k = np.linspace(*k, columns)
    work = f"relation, {rows:,} normal rows of {columns} columns, k = {shown}"
    race_the_relation(race, work, X, k, target)


@pytest.mark.parametrize("fractional", [False, True])
def test_classify_a_batch(race, hunan, fractional):
    X, y = jittered(hunan[0]) if fractional else hunan[0], hunan[1]
    rules, tree, scans = vf.build_rules(X, y, K), KDTree(X), moved(X, 100_000)
    labels, _ = race(
        "classify, 100,000 Hunan scans" + ", jittered" * fractional,
        lambda: rules.classify(scans),
        {"pykdtree 1-NN": lambda: y[tree.query(scans)[1]]},
        target=None if fractional else 5,
        per=len(scans),
    )
    assert_array_equal(labels[:10], rules.classify(scans[:10], "reference"))


def test_classify_one_scan(race, hunan):
    X, y = hunan
    rules, tree, scans = vf.build_rules(X, y, K), KDTree(X), moved(X, 5000)
    rows, tables = list(scans), list(scans[:, None])
    labels, _ = race(
        "classify, one Hunan scan a call",
        lambda: [rules.classify(scan) for scan in rows],
        {"pykdtree 1-NN": lambda: [tree.query(scan) for scan in tables]},
        target=4,
        per=len(scans),
    )
    assert_array_equal(labels, rules.classify(scans))


def test_against_the_reference(race, hunan):
    X, y = (part[:600] for part in hunan)
    scans = moved(X, 200)
    ours, theirs = race(
        "build_rules and classify, 600 Hunan scans",
        lambda: vf.build_rules(X, y, K).classify(scans),
        {"reference": lambda: vf.build_rules(X, y, K, "reference").classify(scans, "reference")},
    )
    assert_array_equal(ours, theirs["reference"])


def test_fractional_readings_with_the_same_pairs(race, hunan):
    X, y = hunan
    thirds = X / 3 + 0.01
    rules, others = race(
        "build_rules, Hunan in thirds",
        lambda: vf.build_rules(thirds, y, K / 3),
        {"whole numbers": lambda: vf.build_rules(X, y, K)},
        target=0.5,
    )
    assert_array_equal(rules.support, others["whole numbers"].support)


def test_reduct(race, data_dir):
    selectors = pytest.importorskip("frlearn.feature_preprocessors")
    survey = site("sod-cetc331")[0]
    X, y = survey.readings.dense(-105), survey.classes.of_scan
    chosen, theirs = race(
        "reduct, ten of sod-cetc331's columns",
        lambda: vf.reduct(X, y, "auto", 10),
        {"fuzzy-rough-learn FRFS": lambda: selectors.FRFS(n_features=10)(X, y).selection},
        target=50,
    )
    assert len(set(chosen)) == theirs["fuzzy-rough-learn FRFS"].sum() == 10
    best_last = max(vf.dependency(X[:, [*chosen[:9], j]], y) for j in range(X.shape[1]))
    assert vf.dependency(X[:, chosen], y) == pytest.approx(best_last, abs=1e-12)
