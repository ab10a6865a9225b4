"""What every method shares: encoding scans, building a survey, and opening a model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.feature_extraction import DictVectorizer
from sklearn.neighbors import KNeighborsRegressor

import vtrs_fast as vf
from tests.support.sites import site


@pytest.fixture(scope="module")
def campus():
    return vf.simulate(buildings=5, floors=4, aps_per_floor=25)


def test_a_mapping_beside_an_array(race, campus):
    """The target is a difference: a mapping costs under 2 µs more."""
    locator = vf.fit(campus).warmup()
    rows = np.flatnonzero(campus.readings.counts >= 20)[:1000]
    rng = np.random.default_rng(0)
    scans = [
        {name.upper(): int(scan[name]) for name in rng.permutation(list(scan))[:20].tolist()}
        for scan in map(campus.scan, rows)
    ]
    arrays = list(vf.Survey.from_scans(scans, aps=campus.aps).rss)
    ours, peers = race(
        "`locate`, a mapping of 20 MACs in any order",
        lambda: [locator.locate(scan) for scan in scans],
        {"the same scan as an array": lambda: [locator.locate(row) for row in arrays]},
        per=len(scans),
    )
    assert ours == peers["the same scan as an array"]


@pytest.mark.parametrize("name", ["ujiindoorloc", "mall"])
def test_an_explanation(race, data_dir, name):
    train, test = site(name)
    locator, scans = vf.fit(train).warmup(), [test.scan(row) for row in range(200)]
    ours, peers = race(
        f"`explain`, {name}",
        lambda: [locator.explain(scan).fix for scan in scans],
        {"`locate`": lambda: list(map(locator.locate, scans))},
        per=len(scans),
    )
    assert ours == peers["`locate`"]


def test_a_survey_from_mappings(race, campus):
    scans = [campus.scan(row) for row in range(len(campus))]
    ours, peers = race(
        f"`Survey.from_scans`, {len(scans):,} mappings",
        lambda: vf.Survey.from_scans(scans),
        {
            "scikit-learn `DictVectorizer`": lambda: DictVectorizer().fit_transform(scans),
            "`pandas.DataFrame`": lambda: pd.DataFrame(scans),
        },
        target=2,
    )
    assert_array_equal(ours.rss, peers["`pandas.DataFrame`"][list(ours.aps)])
    assert len(ours.readings.rss) == peers["scikit-learn `DictVectorizer`"].nnz


@pytest.mark.parametrize("method", ["graded", "vtrs"])
@pytest.mark.filterwarnings("ignore::vtrs_fast.SurveyWarning")
def test_loading_a_model(race, data_dir, tmp_path, method):
    """The target is a time: under 50 ms."""
    train, test = site("ujiindoorloc")
    locator = vf.fit(train, method)
    locator.save(tmp_path / "model.vtrs")
    rival = KNeighborsRegressor().fit(train.readings.dense(-105), train.xy)
    (tmp_path / "knn.pickle").write_bytes(pickle.dumps(rival))

    scan, row = test.scan(0), test[:1].readings.dense(-105)

    def load():
        loaded = vf.load(tmp_path / "model.vtrs")
        loaded.locate(scan)  # this builds the index
        return loaded

    def unpickle():
        with open(tmp_path / "knn.pickle", "rb") as file:
            return pickle.load(file).predict(row)

    ours, _ = race(
        f"`load` and a first fix, UJIIndoorLoc, `{method}`",
        load,
        {"unpickling scikit-learn 5-NN, and a prediction": unpickle},
    )
    assert list(ours.locate_many(test)) == list(locator.locate_many(test))
