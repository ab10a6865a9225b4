"""`scan-knn`, `scan-wknn` and `horus` are what the literature defines."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm

import vtrs_fast as vf

TRAIN = vf.simulate(fractional=True, places_per_floor=30, size=(90, 60))
TEST = vf.simulate(fractional=True, places_per_floor=20, size=(90, 60), visit=1)[::5]
LOW = np.nanmin(TRAIN.rss) - 1
FORMS = {
    "positive": lambda dbm: dbm - LOW,
    "exponential": lambda dbm: np.exp((dbm - LOW) / 24) / np.exp(-LOW / 24),
    "powed": lambda dbm: (dbm - LOW) ** np.e / (-LOW) ** np.e,
}
METRICS = {
    "euclidean": "euclidean",
    "manhattan": "cityblock",
    "Sørensen": "braycurtis",
    "cosine": "cosine",
}


def averaged(weights, xy):
    return (weights[..., None] * xy).sum(axis=1) / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("form", "distance"), list(product(FORMS, METRICS)))
def test_the_neighbours_agree_with_scipy(form, distance):
    tables = (FORMS[form](np.fmax(each.rss, LOW)) for each in (TEST, TRAIN))
    far = cdist(*tables, METRICS[distance])
    rows = far.argsort(axis=1)[:, :7]
    weights = 1 / np.take_along_axis(far, rows, 1)
    for method, each in (("scan-wknn", weights), ("scan-knn", np.ones_like(weights))):
        locator = vf.fit(TRAIN, method, neighbors=7, representation=form, distance=distance)
        fixes = locator.locate_many(TEST)
        np.testing.assert_allclose(fixes.xy, averaged(each, TRAIN.xy[rows]), atol=1e-6)
        np.testing.assert_array_equal(
            fixes.floor, averaged(each, TRAIN.floor[rows, None])[:, 0] > 0.5
        )


@pytest.mark.parametrize("distance", METRICS)
def test_an_equal_scan_takes_all_the_weight(distance):
    locator = vf.fit(TRAIN, "scan-wknn", neighbors=9, representation="powed", distance=distance)
    np.testing.assert_array_equal(locator.locate_many(TRAIN).xy, TRAIN.xy)


@pytest.mark.parametrize("count_unheard", [False, True])
def test_horus_weighs_the_places_by_their_gaussians(count_unheard):
    places = TRAIN.places
    scans = np.nan_to_num(TRAIN.rss, nan=LOW)[np.argsort(places.of_scan)].reshape(60, 5, -1)
    gaussians = norm(scans.mean(axis=1), np.hypot(scans.std(axis=1), 5))
    logs = gaussians.logpdf(np.nan_to_num(TEST.rss, nan=LOW)[:, None])
    counted = count_unheard | ~np.isnan(TEST.rss)[:, None]
    expected = softmax((logs * counted).sum(axis=2) / 2, axis=1) @ places.xy
    found = vf.fit(TRAIN, "horus", count_unheard=count_unheard).locate_many(TEST)
    np.testing.assert_allclose(found.xy, expected, atol=1e-6)


@pytest.mark.parametrize("count", [1, 9, 65])
@pytest.mark.parametrize(("form", "distance"), list(product(FORMS, METRICS)))
def test_an_odd_number_of_scans_gives_no_extra_neighbour(form, distance, count):
    train = TRAIN[np.arange(count) * 4]
    heard = ~np.isnan(train.rss).all(axis=0)
    scans = TEST[~np.isnan(TEST.rss[:, heard]).all(axis=1)]
    tables = (FORMS[form](np.fmax(each.rss[:, heard], LOW)) for each in (scans, train))
    weights = 1 / cdist(*tables, METRICS[distance])
    locator = vf.fit(
        train, "scan-wknn", neighbors=100, representation=form, distance=distance, unheard_dbm=LOW
    )
    found = locator.locate_many(scans)
    np.testing.assert_allclose(found.xy, averaged(weights, train.xy), atol=1e-6)


def test_horus_weighs_no_extra_place_beside_an_odd_number():
    rss = np.array([[-50.0], [-60.0], [-70.0]])
    xy = np.array([[0.0, 0.0], [10.0, 0.0], [20.0, 0.0]])
    expected = softmax(norm(rss[:, 0], 5).logpdf(-66) / 2) @ xy
    fix = vf.fit(vf.Survey(rss, xy=xy), "horus").locate([-66])
    np.testing.assert_allclose([fix.x, fix.y], expected, atol=1e-6)


def test_a_slip_in_a_setting_names_the_choices():
    with pytest.raises(vf.InputError, match="euclidean, manhattan, sorensen, cosine, not 'l2'"):
        vf.fit(TRAIN, "scan-knn", distance="l2")


def sorensen(neighbors, form, **more):
    return "scan-wknn", dict(neighbors=neighbors, representation=form, distance="sorensen", **more)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "entrant", "error"),
    [
        ("hunan", sorensen(13, "exponential"), 0.797),
        ("ujiindoorloc", ("scan-wknn", {}), 8.691),
        ("ujiindoorloc", sorensen(13, "powed"), 6.515),
        ("dsi", ("scan-wknn", {}), 4.944),
        ("tau", sorensen(1, "positive"), 1.816),
        ("sod-cetc331", ("horus", {}), 2.406),
        ("mall", sorensen(5, "positive"), 5.646),
        ("wifine", sorensen(13, "powed", unheard_dbm=-100), 2.338),
    ],
)
def test_the_errors_of_another_implementation_on_public_sites(data_dir, name, entrant, error):
    from tests.support.sites import site

    train, test = site(name)
    report = vf.evaluate(vf.fit(train, entrant[0], **entrant[1]), test)
    assert report.mean == pytest.approx(error, rel=0.02)
