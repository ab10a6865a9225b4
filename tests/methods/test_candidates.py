"""What every method tells a tracker: a scan's candidate places, and their shares."""

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.methods.matching import match_with_candidates
from vtrs_fast.methods.protocol import FLOOR_PROBABILITY, LABEL_PROBABILITY
from vtrs_fast.methods.registry import METHODS

ESTIMATORS = {
    "tree": "sklearn.tree:DecisionTreeClassifier",
    "no probabilities": "sklearn.linear_model:RidgeClassifier",
    "regressor": "sklearn.neighbors:KNeighborsRegressor",
}


@pytest.fixture(scope="module")
def survey():
    return vf.simulate(places_per_floor=40, scans_per_place=6)


@pytest.fixture(scope="module")
def visit():
    return vf.simulate(places_per_floor=40, scans_per_place=1, visit=1)


@pytest.fixture(scope="module", params=[*METHODS, *ESTIMATORS])
def fitted(request, survey):
    method = request.param
    if method == "dnn-knn":
        pytest.importorskip("torch")
    if method in ESTIMATORS:
        module, name = ESTIMATORS[method].split(":")
        method = getattr(pytest.importorskip(module), name)()
    return vf.fit(survey, method)


def test_candidates_are_distinct_graded_and_in_order(fitted, visit):
    _, places, shares = fitted.candidates(visit, 12)
    assert places.shape == shares.shape == (len(visit), 12)
    assert (np.diff(shares) <= 0).all()
    assert (shares >= 0).all()
    assert (shares.sum(axis=1) <= 1 + 1e-5).all()
    assert np.mean(shares[:, 1] > 0.01) > 0.7
    for row, share in zip(places, shares, strict=True):
        assert len(set(row[share > 0])) == np.count_nonzero(share)


def test_the_shares_lie_near_the_truth(fitted, visit):
    _, places, shares = fitted.candidates(visit, 12)
    apart = np.linalg.norm(fitted.places.xy[places] - visit.xy[:, None], axis=2)
    anywhere = np.linalg.norm(fitted.places.xy[:, None] - visit.xy, axis=2).mean()
    assert np.average(apart, weights=shares) < anywhere / 2


@pytest.mark.parametrize("count", [1, 7, 64])
def test_asking_changes_no_match(fitted, visit, count):
    run, scans = fitted.model.matcher.runner(), fitted.encode(visit)
    plain, asked = (match_with_candidates(run, scans, each, 1) for each in (0, count))
    np.testing.assert_array_equal(plain.matches, asked.matches)
    own = plain.matches[:, [FLOOR_PROBABILITY, LABEL_PROBABILITY]]
    assert ((own >= 0) & (own <= 1 + 1e-6)).all()
    assert own[:, 0].mean() > 0.6


def test_one_scan_has_the_candidates_that_it_has_in_a_batch(fitted, visit):
    batch, last = fitted.candidates(visit, 8), fitted.candidates(visit[-1:], 8)
    np.testing.assert_allclose(last.shares[0], batch.shares[-1], atol=1e-6)
    assert last.places[0, 0] == batch.places[-1, 0]


def test_a_scan_that_hears_nothing_has_no_candidates(fitted):
    found = fitted.candidates([{}, {fitted.aps[0]: -50}, {"stranger": -50}])
    assert found.shares.any(axis=1).tolist() == [False, True, False]


@pytest.mark.parametrize("count", [0, 65])
def test_the_count_has_limits(survey, count):
    with pytest.raises(vf.InputError, match="count"):
        vf.fit(survey, "knn").candidates(survey, count)
