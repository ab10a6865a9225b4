"""Small tables of every kind, on which C++, Numba and the reference must agree to the bit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

import vtrs_fast as vf
from tests.roughset.backends import agreed_rules, assert_same_relation

RNG_TABLE = np.random.default_rng(0).integers(0, 6, (40, 3))
RNG_LABELS = np.arange(40) % 3


@st.composite
def cases(draw, values, thresholds):
    rows, width = draw(st.integers(1, 24)), draw(st.integers(1, 9))
    X = draw(arrays(np.float64, (rows, width), elements=values))
    y = draw(arrays(np.int64, rows, elements=st.integers(-1, 3), fill=st.nothing()))
    k = draw(thresholds | arrays(np.float64, width, elements=thresholds))
    return X, y, k, np.vstack([X[:3], draw(arrays(np.float64, (5, width), elements=values))])


@given(cases(st.integers(-3, 3), st.sampled_from([1, 1.97, 2, 3, 8])))
def test_whole_readings_with_repeats_ties_and_gaps_equal_to_k(case):
    agreed_rules(*case)


@given(cases(st.integers(-20, 20).map(lambda n: n / 10), st.sampled_from([0.1, 0.3, 0.7, 2.2])))
@pytest.mark.slow
def test_tenths_whose_gaps_round_to_either_side_of_k(case):
    agreed_rules(*case)


@given(cases(st.floats(-100, 0), st.floats(0.01, 150)))
def test_fractional_readings(case):
    agreed_rules(*case)


@given(cases(st.integers(-3, 3), st.sampled_from([0.5, 2, 3])), st.sampled_from([None, [0]]))
def test_scaled_distances_and_categories(case, categorical):
    agreed_rules(*case, categorical=categorical, distance="scaled")


@pytest.mark.parametrize("width", [1, 60])
def test_a_huge_cell_leaves_the_other_means_as_they_are(width):
    X = np.pad([[0], [1], [10], [11], [np.finfo(float).max]], ((0, 0), (0, width - 1)))
    scans = np.pad([[9], [2], [1e308], [1e307]], ((0, 0), (0, width - 1)))
    rules = agreed_rules(X, list("aabbc"), 0.5, scans)
    assert rules.classify(scans).tolist() == list("baca")
    assert rules.explain(scans[0]).classes[0].distance == 1.5


@settings(max_examples=150)
@given(
    cases(
        st.floats(allow_nan=False, allow_infinity=False),
        st.floats(0, exclude_min=True, allow_infinity=False),
    )
)
def test_the_relation_at_any_magnitude(case):
    X, y, k, scans = case
    rules, reference = (vf.build_rules(X, y, k, backend) for backend in ("native", "reference"))
    assert_same_relation(rules.relation, reference.relation)
    assert_array_equal(rules.credibility, reference.credibility)
    assert np.isin(rules.classify(scans), y).all()


@pytest.mark.parametrize(
    ("scale", "shift"), [(2.0**-1040, 0), (1, 1e12), (2.0**600, 0), (2.0**1020, 0)]
)
def test_large_and_small_magnitudes(scale, shift):
    scans = np.random.default_rng(1).uniform(-3, 7, (30, 3))
    agreed_rules(RNG_TABLE * scale + shift, RNG_LABELS, 2 * scale, scans * scale + shift)


@pytest.mark.parametrize("heard", [0.04, 1])
@pytest.mark.parametrize("width", [1, 2, 4, 7, 8, 13, 33, 130, 1000])
@pytest.mark.slow
def test_narrow_to_wide_tables_dense_and_sparse(width, heard):
    rng = np.random.default_rng(width)
    centres = np.where(rng.random((5, width)) < heard, rng.integers(-103, -40, (5, width)), -105)
    rows = centres[rng.integers(0, 5, 42)]
    rows = rows + rng.integers(-2, 3, rows.shape) * (rng.random(rows.shape) < 3 / width)
    rows[-1] = -105
    rules = agreed_rules(
        rows[:30], rng.integers(0, 3, 30), rng.choice([3, 3.5, 4], width), rows[28:]
    )
    assert rules.support.max() > 1
    agreed_rules(
        rows[:30], np.arange(30) % 7, rng.uniform(0.1, 9, width), rows[30:], distance="scaled"
    )


@pytest.mark.parametrize("dtype", [*"?bhilqBHILefdgO", ">f8", ">i2"])
def test_any_dtype(dtype):
    X = RNG_TABLE.astype(dtype)
    rules = agreed_rules(X, RNG_LABELS, 2)
    assert_same_relation(rules.relation, vf.relation(X.astype(float), 2))


def unaligned(X):
    copy = np.zeros(X.size * 8 + 1, np.uint8)[1:].view(np.float64).reshape(X.shape)
    copy[:] = X
    return copy


@pytest.mark.parametrize("width", [3, 70])
@pytest.mark.parametrize(
    "layout",
    [
        np.asfortranarray,
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
        lambda X: np.broadcast_to(X, X.shape),
        unaligned,
        np.ndarray.tolist,
        np.ma.array,
        pd.DataFrame,
    ],
)
def test_any_layout(layout, width):
    X = np.pad(RNG_TABLE, ((0, 0), (0, width - 3))).astype(float)
    plain = vf.build_rules(X, RNG_LABELS, 2)
    rules = vf.build_rules(layout(X), RNG_LABELS, 2)
    assert_same_relation(rules.relation, plain.relation)
    assert_array_equal(rules.classify(layout(X)), plain.classify(X))


@pytest.mark.parametrize(
    "make", [list, np.array, pd.Series, pd.Categorical, lambda y: np.array(y, object)]
)
def test_string_labels(make):
    names = [("lab", "hall", "café")[n] for n in RNG_LABELS]
    rules = agreed_rules(RNG_TABLE, make(names), 2)
    assert rules.classes.tolist() == ["café", "hall", "lab"]


def test_whole_floats_are_integer_labels():
    assert vf.build_rules([[0], [1], [2]], [0.0, -0.0, 7.0], 1).classes.tolist() == [0, 7]


def test_one_row():
    rules = agreed_rules([[1.5, 2]], ["only"], 1, [[1.5, 2], [99, 99]])
    assert (rules.credibility.tolist(), rules.support.tolist()) == ([1], [1])


def test_one_class_is_wholly_credible():
    assert (agreed_rules(RNG_TABLE, np.zeros(40, int), 3).credibility == 1).all()


@pytest.mark.parametrize("width", [2, 50])
def test_no_credible_rule(width):
    rules = agreed_rules(np.zeros((4, width)), [3, 2, 2, 1], 1)
    assert not rules.credibility.any()
    assert not rules.explain(np.zeros(width)).matched
