"""A method that follows "Adding a method" in docs/architecture.md gets the whole library."""

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.methods import registry


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    entry = registry._Entry("tests.methods.toy_method")
    monkeypatch.setitem(registry._ENTRIES, "toy", entry)
    monkeypatch.setattr("vtrs_fast.locator.model.METHODS", (*registry.METHODS, "toy"))


@pytest.fixture(scope="module")
def survey():
    return vf.simulate(floors=2, aps_per_floor=10, places_per_floor=20, scans_per_place=5)


def test_it_locates_and_explains(survey):
    locator = vf.fit(survey, "toy")
    fixes = locator.locate_many(survey)
    assert np.mean((fixes.xy == survey.xy).all(axis=1)) > 0.8
    assert np.mean(fixes.floor == survey.floor) > 0.95
    fix = locator.locate(survey.scan(0))
    assert fix.status == "ok"
    assert 0 < fix.radius < np.inf
    assert "nearest mean scan" in str(locator.explain(survey.scan(0)))


def test_it_tracks(survey):
    tracker = vf.Tracker(vf.fit(survey, "toy"))
    fixes = [tracker.update(survey.scan(0), time=second) for second in range(3)]
    assert fixes[-1].floor == survey.floor[0]


def test_it_is_saved_with_its_settings(survey, tmp_path):
    locator = vf.fit(survey, "toy", unheard_dbm=-110)
    locator.save(tmp_path / "toy.vtrs")
    loaded = vf.load(tmp_path / "toy.vtrs")
    assert loaded.info()["settings"]["unheard_dbm"] == -110
    assert list(loaded.locate_many(survey)) == list(locator.locate_many(survey))


def test_its_settings_come_from_its_signature(survey):
    with pytest.raises(TypeError, match="it takes unheard_dbm, min_detection"):
        vf.fit(survey, "toy", neighbors=3)
