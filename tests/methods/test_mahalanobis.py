import numpy as np
import pytest

import vtrs_fast as vf
from tests.methods.surveys import class_scans, filled, random_scans, random_survey
from vtrs_fast.errors import LimitError
from vtrs_fast.methods.mahalanobis import covariance, method


def brute_force(survey, scans):
    """The documented rule, on full covariance matrices."""
    tables, aps = class_scans(survey), len(survey.aps)
    deviations = [table - table.mean(axis=0) for table in tables]
    freedom = sum((len(table) - 1) * (table != -105).any(axis=0).sum() for table in tables)
    pooled = max(sum((each**2).sum() for each in deviations) / freedom, 1) if freedom else 25
    distances = []
    for table, deviation in zip(tables, deviations, strict=True):
        values, axes = np.linalg.eigh(deviation.T @ deviation / max(len(table) - 1, 1))
        if len(table) < 2 * aps or values[0] <= 1e-3:
            values = np.maximum(values, pooled)
        distances.append((((filled(scans) - table.mean(axis=0)) @ axes) ** 2 / values).sum(axis=1))
    return survey.classes.xy[np.argmin(distances, axis=0)]


def check(survey, scans):
    locator = vf.fit(survey, "mahalanobis")
    np.testing.assert_array_equal(locator.locate_many(scans).xy, brute_force(survey, scans))


@pytest.mark.parametrize("heard", [0.2, 1.0])
@pytest.mark.parametrize(
    ("places", "aps", "scans_a_place"),
    [(1, 3, 9), (40, 1, 5), (70, 5, 30), (70, 5, 6), (100, 30, 1), (100, 30, 4), (3, 300, 5)],
)
def test_agrees_with_full_matrices(places, aps, scans_a_place, heard):
    rng = np.random.default_rng(places + aps)
    survey = random_survey(rng, places, aps, scans_a_place, heard=heard, fractional=True)
    check(survey, random_scans(rng, 60, aps, heard))


def test_bounds_prune_nothing_on_an_uneven_site():
    site = {"buildings": 2, "floors": 2, "aps_per_floor": 8, "places_per_floor": 60}
    survey = vf.simulate(scans_per_place=12, fractional=True, **site)
    rng = np.random.default_rng(0)
    uneven = survey[rng.random(len(survey)) < rng.random(240)[survey.places.of_scan]]
    check(uneven, vf.simulate(scans_per_place=1, visit=1, **site).rss)


def test_a_large_class_is_summed_in_blocks(monkeypatch):
    monkeypatch.setattr(covariance, "_CELLS_PER_STEP", 20)
    rng = np.random.default_rng(0)
    check(random_survey(rng, 10, 4, 23, heard=0.8), random_scans(rng, 60, 4))


def test_a_constant_or_doubled_ap_is_no_division_by_zero():
    rng = np.random.default_rng(0)
    survey = random_survey(rng, 20, 3, 40)
    rss = np.column_stack([survey.rss, survey.rss[:, 0], np.full(len(survey), -70)])
    rss[:40] = rss[0]
    check(vf.Survey(rss, xy=survey.xy), random_scans(rng, 60, 5))


def test_a_wide_class_beats_a_nearer_narrow_one():
    survey = vf.Survey([[-51], [-49], [-70], [-50]], label=["narrow", "narrow", "wide", "wide"])
    assert vf.fit(survey, "mahalanobis").locate([-53]).label == "wide"
    assert vf.fit(survey, "knn").locate([-53]).label == "narrow"


def test_a_thousand_aps():
    site = {"buildings": 10, "floors": 4, "aps_per_floor": 25, "places_per_floor": 20}
    survey = vf.simulate(scans_per_place=8, **site)
    late = np.arange(len(survey)) % 8 == 7
    fixes = vf.fit(survey[~late], "mahalanobis").locate_many(survey[late])
    assert (fixes.xy == survey.xy[late]).all(axis=1).mean() > 0.9


@pytest.mark.parametrize("limit", ["MAX_SCANS", "MAX_CLASSES", "MAX_CLASS_ENTRIES", "MAX_ENTRIES"])
def test_refuses_past_a_limit(monkeypatch, limit):
    monkeypatch.setattr(method, limit, 3)
    with pytest.raises(LimitError, match="mahalanobis takes at most 3 "):
        vf.fit(random_survey(np.random.default_rng(0), 5, 4, 3), "mahalanobis")
