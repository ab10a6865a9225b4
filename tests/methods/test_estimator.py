import pickle

import numpy as np
import pytest

import vtrs_fast as vf
from tests.methods.surveys import filled
from vtrs_fast.errors import LimitError
from vtrs_fast.methods import estimator

pytest.importorskip("sklearn", reason="estimators need the 'sklearn' extra")

from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
)
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

SITE = {"floors": 2, "aps_per_floor": 6, "places_per_floor": 20}
TRAIN = vf.simulate(scans_per_place=6, **SITE)
TEST = vf.simulate(scans_per_place=1, visit=1, **SITE)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "classifier",
    [
        DecisionTreeClassifier(random_state=0),
        GaussianNB(),
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), MLPClassifier(16, max_iter=10, random_state=0)),
        SVC(),
        RandomForestClassifier(5, random_state=0),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_classifier_answers_with_the_class_that_it_predicts(classifier):
    direct = clone(classifier).fit(filled(TRAIN.rss), TRAIN.classes.of_scan)
    named = direct.predict(filled(TEST.rss))
    fixes = vf.fit(TRAIN, classifier).locate_many(TEST)
    np.testing.assert_array_equal(fixes.xy, TRAIN.classes.xy[named])
    np.testing.assert_array_equal(fixes.floor, TRAIN.classes.floor[named])


@pytest.mark.parametrize(
    "regressor",
    [
        KNeighborsRegressor(),
        SVR(C=10),
        make_pipeline(StandardScaler(), SVR()),
        GridSearchCV(Ridge(), {"alpha": [1, 100]}, cv=2),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_regressor_gives_the_position_and_the_nearest_place_names_it(regressor):
    survey = TRAIN.replace(xy=TRAIN.xy + 4.9e6, label=TRAIN.places.of_scan)
    fixes = vf.fit(survey, regressor).locate_many(TEST)
    for axis in (0, 1):
        direct = clone(regressor).fit(filled(TRAIN.rss), TRAIN.xy[:, axis])
        expected = direct.predict(filled(TEST.rss))
        np.testing.assert_allclose(fixes.xy[:, axis] - 4.9e6, expected, atol=0.02)
    assert np.mean(fixes.floor == TEST.floor) > 0.9
    places = survey.places
    inside = fixes.xy.clip(places.xy.min(axis=0), places.xy.max(axis=0))
    for fix, xy in zip(fixes, inside, strict=True):
        gaps = np.where(places.floor == fix.floor, np.hypot(*(places.xy - xy).T), np.inf)
        assert fix.label == places.label[gaps.argmin()]


def test_the_estimator_is_not_fitted_in_place_and_the_locator_pickles(tmp_path):
    forest = RandomForestRegressor(5, random_state=0)
    locator = vf.fit(TRAIN, forest).warmup()
    assert not hasattr(forest, "estimators_")
    assert list(pickle.loads(pickle.dumps(locator)).locate_many(TEST)) == list(
        locator.locate_many(TEST)
    )
    with pytest.raises(ValueError, match="pickle"):
        locator.save(tmp_path / "model")


def test_empty_scans_keep_the_others_in_their_rows():
    locator = vf.fit(TRAIN, GaussianNB())
    scans = TEST.rss.copy()
    scans[[0, 7, 8, -1]] = np.nan
    fixes = locator.locate_many(scans)
    assert list(fixes) == [locator.locate(scan) for scan in scans]
    assert np.count_nonzero(fixes.status == "no_known_ap") == 4
    assert locator.explain(scans[1]).places[0].x == fixes[1].x


def test_one_class_and_one_scan_a_class():
    assert vf.fit(TRAIN[:6], SVC()).locate(TEST.scan(0))[:2] == tuple(TRAIN.xy[0])
    assert vf.fit(TRAIN[::6], SVC()).locate(TRAIN.scan(12))[:2] == tuple(TRAIN.xy[12])


def test_labels_alone_need_a_classifier():
    rooms = TRAIN.replace(xy=None, label=np.where(TRAIN.floor == 0, "hall", "attic"))
    assert vf.fit(rooms, SVC()).locate(TRAIN.scan(0)).label == rooms.label[0]
    with pytest.raises(ValueError, match="use a classifier"):
        vf.fit(rooms, SVR())


@pytest.mark.filterwarnings("ignore:One or more samples have no neighbors")
def test_no_prediction_is_a_poor_match_at_a_best_guess():
    locator = vf.fit(TRAIN, RadiusNeighborsRegressor(radius=70))
    fix = locator.locate(np.full(12, -2))
    assert fix.status == "poor_match"
    assert fix[:2] == vf.fit(TRAIN, "wknn").locate(np.full(12, -2))[:2]


def test_other_estimators_are_refused():
    with pytest.raises(TypeError, match="classifier or regressor"):
        vf.fit(TRAIN, KMeans())


@pytest.mark.parametrize(
    ("limit", "value", "what"),
    [("MAX_SCANS", 100, "scans,"), ("MAX_CELLS", 100, "APs"), ("MAX_CELLS", 3000, "classes")],
)
def test_refuses_past_a_limit(monkeypatch, limit, value, what):
    monkeypatch.setattr(estimator, limit, value)
    with pytest.raises(LimitError, match=f"SVC takes at most .*{what}"):
        vf.fit(TRAIN, SVC())


@pytest.mark.filterwarnings("ignore:Outlier label")
def test_an_outlier_gets_the_nearest_means_answer_as_a_poor_match():
    locator = vf.fit(TRAIN, RadiusNeighborsClassifier(1e-3, outlier_label=-1))
    fix, nearest = locator.locate(TEST.scan(0)), vf.fit(TRAIN, "wknn").locate(TEST.scan(0))
    assert (fix[:3], fix.status) == (nearest[:3], "poor_match")


def test_a_survey_that_is_just_large_enough_for_the_estimator():
    survey = TRAIN[::48]
    fix = vf.fit(survey, KNeighborsRegressor(5)).locate(TEST.scan(0))
    assert fix[:2] == pytest.approx(survey.xy.mean(axis=0))
    with pytest.raises(ValueError, match="n_neighbors"):
        vf.fit(survey, KNeighborsRegressor(6))
