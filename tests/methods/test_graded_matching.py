"""The kernels of `graded` against its reference, and its tiles against their definition."""

import numpy as np
import pytest

import vtrs_fast as vf
from tests.methods.surveys import random_scans, random_survey
from vtrs_fast.arrays import StoredArrays
from vtrs_fast.methods import graded
from vtrs_fast.methods.graded import building, reference
from vtrs_fast.methods.graded import model as m
from vtrs_fast.methods.matching import match_all
from vtrs_fast.methods.protocol import MISMATCH, PLACE, SPREAD, X, Y


def matches_of_both(survey, scans):
    locator = vf.fit(survey)
    matcher, readings = locator.model.matcher, locator.encode(scans)
    tables = reference.unpack(matcher.tiles)
    plain = [reference.match(matcher, tables, *readings.scan(row)) for row in range(len(readings))]
    return match_all(matcher.runner(), readings, 1), np.array(plain), matcher


def agreeing(fast, plain, spacing):
    lengths = [X, Y, SPREAD]
    return (
        np.isclose(fast[:, lengths], plain[:, lengths], rtol=0, atol=2e-3 * spacing).all(axis=1)
        & (fast[:, PLACE] == plain[:, PLACE])
        & np.isclose(fast[:, MISMATCH], plain[:, MISMATCH], rtol=2e-3)
    )


@pytest.mark.parametrize(
    "site",
    [
        {"floors": 1, "places_per_floor": 1},
        {"floors": 1, "places_per_floor": 16, "scans_per_place": 1},
        {"floors": 1, "places_per_floor": 17, "scans_per_place": 40},
        {"floors": 1, "aps_per_floor": 3, "places_per_floor": 300},
        {"floors": 3, "places_per_floor": 150, "devices": 4, "labels": True},
        {"buildings": 3, "floors": 2, "places_per_floor": 30, "fractional": True},
        {"floors": 2, "aps_per_floor": 150, "scans_per_place": 1},
    ],
    ids=str,
)
@pytest.mark.parametrize("gain", [0, -11])
def test_kernels_agree_with_the_reference(site, gain):
    scans = vf.simulate(**{**site, "places_per_floor": 20, "scans_per_place": 1}, visit=1).rss
    fast, plain, matcher = matches_of_both(vf.simulate(**site), scans + gain)
    assert agreeing(fast, plain, matcher.plan.spacing).all()


@pytest.mark.parametrize("seed", range(4))
def test_kernels_agree_on_scans_like_no_place(seed):
    rng = np.random.default_rng(seed)
    survey = random_survey(rng, 200, 25, scans_a_place=3, heard=0.4, low=-125)
    scans = random_scans(rng, 50, 25, heard=0.3, fractional=True, low=-150, high=0)
    fast, plain, matcher = matches_of_both(survey, scans)
    assert matcher.tiles.noise_floor < -120
    assert agreeing(fast, plain, matcher.plan.spacing).all()


def test_kernels_agree_on_rooms_without_positions():
    survey = vf.simulate(labels=True).replace(xy=None)
    fast, plain, _ = matches_of_both(survey, vf.simulate(scans_per_place=1, visit=1))
    assert agreeing(fast, plain, 1).all()


def test_the_overview_finds_what_a_search_of_every_place_finds():
    site = {"floors": 1, "aps_per_floor": 30, "scans_per_place": 1}
    scans = vf.simulate(**site, places_per_floor=40, visit=1)
    fast, plain, matcher = matches_of_both(vf.simulate(**site, places_per_floor=6000), scans)
    cells = np.isfinite(scans.rss) @ np.diff(matcher.tiles.map.offsets)
    assert np.median(cells) > m.SEARCH_CELLS
    assert agreeing(fast, plain, matcher.plan.spacing).mean() > 0.8
    assert np.hypot(*(fast[:, [X, Y]] - plain[:, [X, Y]]).T).max() < 2 * matcher.plan.spacing


def test_the_map_is_each_place_smoothed_over_its_nearest_on_the_storey():
    rng = np.random.default_rng(0)
    places, scans = 70, 3
    xy, floor = rng.uniform(0, 30, (places, 2)), np.arange(places) % 2
    rss = random_scans(rng, places * scans, 12, heard=0.5)
    survey = vf.Survey(rss, xy=xy.repeat(scans, axis=0), floor=floor.repeat(scans))
    matcher = vf.fit(survey).model.matcher
    given = survey.places.first_scan[matcher.tiles.places[:places]] // scans
    xy, floor = xy[given], floor[given]
    levels = np.nan_to_num(2 * (rss + 100)).reshape(places, scans, -1)[given]

    apart = np.linalg.norm(xy[:, None] - xy, axis=2) + 1e6 * (floor[:, None] != floor)
    ranked = np.sort(apart, axis=1)
    own = ranked[:, 1 : 1 + building.CLOSEST].mean(axis=1, keepdims=True)
    bell = np.exp(-0.5 * apart**2 / (building.BANDWIDTH**2 * own * np.median(own)))
    bell *= apart <= ranked[:, [building.NEIGHBORS - 1]]
    bell /= bell.sum(axis=1, keepdims=True)
    rate = bell @ (levels > 0).mean(axis=1)
    tables = reference.unpack(matcher.tiles)
    heard = tables.rate[:places] > 0
    assert matcher.plan.spacing == pytest.approx(np.median(own))
    np.testing.assert_allclose(tables.rate[:places], rate, atol=0.501 / m.ALWAYS)
    level = (bell @ levels.mean(axis=1))[heard] / rate[heard]
    np.testing.assert_allclose(tables.level[:places][heard], level, atol=0.501)
    np.testing.assert_array_equal(tables.rules[: places * scans], levels.reshape(-1, 12))

    nearest = np.argsort(apart, axis=1)[:, 1 : building.NEIGHBORS]
    contrast = [
        reference.distance((own**2).mean(axis=0), levels[others].reshape(-1, 12) ** 2).mean()
        for own, others in zip(levels, nearest, strict=True)
    ]
    stored = matcher.tiles.traits[:, m.CONTRAST].ravel()[:places]
    np.testing.assert_allclose(np.exp(stored) - m.NEAREST, contrast, rtol=1e-4)


def test_a_place_keeps_a_bounded_number_of_distinct_rules():
    distinct = random_scans(np.random.default_rng(0), 1000, 8)
    rss = np.vstack([distinct, distinct[:1].repeat(500, axis=0)])
    survey = vf.Survey(rss, xy=[[0, 0]] * 1000 + [[5, 0]] * 500)
    counts = np.diff(vf.fit(survey).model.matcher.tiles.first_rule)
    assert sorted(counts[counts > 0]) == [1, building.RULES_A_PLACE]


@pytest.fixture(scope="module")
def stored():
    locator = vf.fit(vf.simulate(places_per_floor=200))
    return locator.model.matcher.arrays(), len(locator.aps), locator.info()["places"]


def test_restore_refuses_any_array_that_is_too_short(stored):
    """The vector loads check no bounds, not even under Numba's own checks."""
    arrays, *sizes = stored
    graded.restore(StoredArrays(arrays), *sizes)
    for name, array in arrays.items():
        for axis in range(array.ndim):
            with pytest.raises(vf.ModelFileError):
                graded.restore(StoredArrays({**arrays, name: np.delete(array, -1, axis)}), *sizes)


def test_restore_refuses_any_index_that_is_out_of_range(stored):
    arrays, *sizes = stored
    indices = {name: array for name, array in arrays.items() if array.dtype.kind == "i"}
    assert len(indices) == 11
    for name, array in indices.items():
        for at, value in ((0, -1), (-1, max(array.max() + m.TILE, sizes[1]))):
            spoilt = array.copy()
            spoilt[at] = value
            with pytest.raises(vf.ModelFileError, match=name):
                graded.restore(StoredArrays({**arrays, name: spoilt}), *sizes)
