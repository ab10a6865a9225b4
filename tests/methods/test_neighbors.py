import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import vtrs_fast as vf
from tests.methods.surveys import class_means, filled, random_scans, random_survey


def brute_force(survey, scans, neighbors, weighted, level=-105):
    distances = cdist(filled(scans, level), class_means(survey, level))
    best = np.argsort(distances, axis=1, kind="stable")[:, :neighbors]
    near = np.take_along_axis(distances, best, axis=1)
    weights = np.ones(near.shape)
    if weighted:
        weights = np.where(near[:, :1] == 0, near == 0, 1 / np.where(near == 0, 1, near))
    return np.einsum("sk,skd->sd", weights, survey.classes.xy[best]) / weights.sum(1)[:, None]


def check(survey, scans, neighbors, level=-105):
    for method in ("knn", "wknn"):
        locator = vf.fit(survey, method, neighbors=neighbors, unheard_dbm=level)
        expected = brute_force(survey, scans, neighbors, method == "wknn", level)
        fixes = locator.locate_many(scans)
        np.testing.assert_allclose(fixes.xy, expected, atol=1e-7)
        assert list(fixes) == list(map(locator.locate, scans))


@settings(max_examples=80)
@given(
    seed=st.integers(0, 2**32),
    places=st.sampled_from([1, 2, 31, 33, 97, 256, 257, 700]),
    aps=st.sampled_from([1, 2, 5, 17, 120]),
    heard=st.sampled_from([0.1, 0.7, 1.0]),
    fractional=st.booleans(),
    neighbors=st.sampled_from([1, 2, 3, 5, 33, 300]),
    level=st.sampled_from([-200, -105, -60]),
)
def test_agrees_with_brute_force(seed, places, aps, heard, fractional, neighbors, level):
    rng = np.random.default_rng(seed)
    survey = random_survey(rng, places, aps, heard=heard, fractional=fractional)
    scans = np.vstack([survey.rss[:3], random_scans(rng, 30, aps, heard, fractional)])
    check(survey, scans, neighbors, level)


@pytest.mark.parametrize(("floors", "aps_per_floor"), [(1, 4), (3, 15)])
def test_a_search_of_many_tiles_skips_nothing_that_it_needs(floors, aps_per_floor):
    site = {"floors": floors, "aps_per_floor": aps_per_floor, "scans_per_place": 1}
    survey = vf.simulate(places_per_floor=9000 // floors, fractional=True, **site)
    scans = vf.simulate(places_per_floor=60, visit=1, **site)
    check(survey, scans.rss[scans.readings.counts > 0], 4)


def test_gaps_too_fine_for_single_precision_are_ranked_exactly():
    rng = np.random.default_rng(0)
    near = {"fractional": True, "low": -30.0001, "high": -30}
    check(random_survey(rng, 600, 40, **near), random_scans(rng, 40, 40, **near), 3)


def test_a_thousand_aps_that_are_all_heard():
    rng = np.random.default_rng(0)
    near = {"fractional": True, "low": -32, "high": -30}
    check(random_survey(rng, 600, 1000, **near), random_scans(rng, 70, 1000, **near), 3)


def test_empty_scans_in_a_batch_disturb_no_other():
    rng = np.random.default_rng(3)
    locator, scans = vf.fit(random_survey(rng, 90, 6), "wknn"), random_scans(rng, 200, 6, 0.7)
    scans[rng.random(200) < 0.3] = scans[90:160] = np.nan
    assert list(locator.locate_many(scans)) == list(map(locator.locate, scans))


def test_an_unheard_ap_counts_in_the_mean():
    rng = np.random.default_rng(1)
    survey = random_survey(rng, 80, 12, scans_a_place=4, heard=0.6)
    check(survey, random_scans(rng, 50, 12, 0.6, True), 3)


def test_rooms_without_positions():
    rng = np.random.default_rng(2)
    survey = random_survey(rng, 900, 60, heard=0.1, fractional=True, low=-120)
    rooms, scans = survey.replace(xy=None, label=np.arange(900)), random_scans(rng, 80, 60, 0.1)
    named = vf.fit(rooms, "knn").locate_many(scans).label
    np.testing.assert_array_equal(named, brute_force(survey, scans, 1, False)[:, 0])


def test_identical_rows_are_indexed_once_and_tie_in_order():
    xy = np.column_stack([np.arange(20_000), np.zeros(20_000)])
    locator = vf.fit(vf.Survey(np.full((20_000, 3), -50), xy=xy), "wknn")
    assert locator.locate([-50, -50, -50]).x == locator.locate([-51, -60, -50]).x == 1


def test_the_storey_with_most_weight_names_the_answer():
    rss, xy = [[-50], [-53], [-54], [-90]], [(0, 0), (3, 0), (6, 0), (9, 0)]
    survey = vf.Survey(rss, xy=xy, floor=[0, 1, 1, 0], label=list("abcd"))
    fix = vf.fit(survey, "knn", neighbors=3).locate([-51])
    assert (fix.x, fix.floor, fix.label) == (3, 1, "b")
    fix = vf.fit(survey, "wknn").locate([-51])
    assert (fix.x, fix.floor, fix.label) == (pytest.approx(3.5 / (11 / 6)), 0, "a")


def test_a_label_is_one_class_at_its_median():
    survey = vf.Survey(
        [[-40], [-42], [-44], [-80]], xy=[(0, 0), (1, 0), (9, 0), (20, 0)], label=list("aaab")
    )
    assert vf.fit(survey, "knn").locate([-44])[:2] == (1, 0)


def test_explains_by_the_weights_that_it_used():
    survey = vf.Survey([[-50], [-54], [-90]], xy=[(0, 0), (4, 0), (9, 0)])
    places = vf.fit(survey, "wknn", neighbors=2).explain([-51]).places
    assert [(place.x, place.weight) for place in places] == [(0, 0.75), (4, pytest.approx(0.25))]


@pytest.mark.parametrize(
    ("setting", "value", "error"),
    [
        ("neighbors", 0, ValueError),
        ("neighbors", 10**30, ValueError),
        ("neighbors", 2.5, TypeError),
        ("neighbors", True, TypeError),
        ("unheard_dbm", 100, ValueError),
        ("unheard_dbm", np.nan, ValueError),
        ("unheard_dbm", "low", TypeError),
    ],
)
def test_a_bad_setting_is_named(setting, value, error):
    with pytest.raises(error, match=setting):
        vf.fit(vf.Survey([[-50]], xy=[(0, 0)]), "knn", **{setting: value})
