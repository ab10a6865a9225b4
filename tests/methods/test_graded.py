"""What a user of the default method can count on."""

import numpy as np
import pytest

import vtrs_fast as vf
from tests.support.sites import site
from vtrs_fast.methods import graded
from vtrs_fast.methods.graded import learnt
from vtrs_fast.methods.protocol import PLACE, SPREAD, Training, X, Y


@pytest.fixture(scope="module")
def survey():
    return vf.simulate(labels=True, aps_per_floor=15)


@pytest.fixture(scope="module")
def visit():
    return vf.simulate(labels=True, aps_per_floor=15, visit=1, scans_per_place=2)


@pytest.fixture(scope="module")
def locator(survey):
    return vf.fit(survey)


def mean_error(locator, test, rss=None):
    fixes = locator.locate_many(test if rss is None else rss)
    return np.nanmean(np.hypot(*(fixes.xy - test.xy).T))


def fit_method(survey):
    every_ap, every_scan = np.ones(len(survey.aps), bool), np.ones(len(survey), bool)
    return graded.fit(Training(survey, every_ap, every_scan, 1, lambda stage, done: None))


def test_it_beats_weighted_neighbours(locator, survey, visit):
    assert mean_error(locator, visit) < 0.8 * mean_error(vf.fit(survey, "wknn"), visit)
    assert (locator.locate_many(visit).floor == visit.floor).mean() > 0.99


@pytest.mark.parametrize("gain", [-10, 10])
def test_a_phone_that_reads_high_or_low_costs_little(locator, visit, gain):
    shifted = np.minimum(visit.rss + gain, 0)
    assert mean_error(locator, visit, shifted) < 1.15 * mean_error(locator, visit)


def test_a_scan_far_weaker_than_any_phone_would_read_is_a_poor_match():
    rng = np.random.default_rng(0)
    rss = rng.uniform(-75, -50, (25, 8)).repeat(10, axis=0) + rng.normal(0, 3, (250, 8))
    locator = vf.fit(vf.Survey(rss, xy=np.indices((5, 5)).reshape(2, -1).T.repeat(10, axis=0)))
    assert locator.locate(rss[0] - 10).status == "ok"
    assert locator.locate(np.full(8, -95)).status == "poor_match"


def test_half_the_aps_may_vanish(locator, survey, visit):
    rss = np.where(np.arange(len(visit.aps)) % 2, visit.rss, np.nan)
    assert mean_error(locator, visit, rss) < 0.5 * mean_error(vf.fit(survey, "wknn"), visit, rss)


def test_a_room_with_twenty_times_the_scans_does_not_swallow_the_others(survey, visit):
    rooms = survey.replace(xy=None)
    crowd = vf.simulate(labels=True, aps_per_floor=15, scans_per_place=100).replace(xy=None)
    room = rooms.label[len(rooms) // 4]
    others = visit.drop(label=room)
    before, after = (
        (vf.fit(each).locate_many(others).label == others.label).mean()
        for each in (rooms, rooms.join(crowd.select(label=room)))
    )
    assert after > before - 0.015


@pytest.mark.parametrize(("scale", "origin"), [(1e-3, 0), (1e3, 0), (1, 4.9e6)])
def test_units_and_origin_do_not_matter(scale, origin):
    survey = vf.simulate(scans_per_place=1)
    survey = survey.replace(xy=survey.xy + np.random.default_rng(0).normal(0, 0.3, (200, 2)))
    moved = vf.fit(survey.replace(xy=survey.xy * scale + origin))
    scans = vf.simulate(visit=1)
    expected = vf.fit(survey).locate_many(scans).xy
    np.testing.assert_allclose((moved.locate_many(scans).xy - origin) / scale, expected, atol=1e-3)


def test_the_model_does_not_depend_on_the_threads():
    survey = vf.simulate(floors=3, aps_per_floor=30, places_per_floor=2000, scans_per_place=2)
    one, two = (vf.fit(survey, threads=count).model.matcher.arrays() for count in (1, 2))
    np.testing.assert_equal(one, two)


def test_a_scan_gets_the_same_bits_alone_and_in_any_batch(locator, visit):
    alone = [locator.locate(scan)[:2] for scan in visit.rss]
    for threads in (1, 2):
        assert locator.locate_many(visit, threads).xy.tolist() == [list(xy) for xy in alone]
    assert locator.locate_many(visit.rss[::-1]).xy[::-1].tolist() == [list(xy) for xy in alone]


def test_a_scan_with_ages_and_an_unknown_ap_gets_the_same_fix_alone_and_in_a_batch(locator, visit):
    scan = visit.scan(0) | {"a neighbour's AP": -80}
    ages = dict.fromkeys(scan, 2.0)
    assert locator.locate(scan, ages) == locator.locate_many([scan], ages=[ages])[0]


def test_a_position_never_lies_between_two_buildings():
    here = vf.simulate(floors=1).replace(building="north")
    rng = np.random.default_rng(0)
    twin = vf.Survey(
        here.rss + rng.normal(0, 1, here.rss.shape), here.aps, here.xy + 1000, here.floor, "south"
    )
    fixes = vf.fit(here.replace(device=None, time=None).join(twin)).locate_many(here.rss - 0.5)
    assert set(fixes.building.tolist()) == {"north", "south"}
    home = fixes.xy - 1000 * (fixes.building == "south")[:, None]
    assert (home >= here.xy.min(axis=0) - 1e-3).all()
    assert (home <= here.xy.max(axis=0) + 1e-3).all()


def test_a_scan_never_lands_in_a_building_that_has_none_of_its_aps():
    def building(seed):
        part = vf.simulate(floors=1, places_per_floor=10, seed=seed)
        names = [f"{ap} of {seed}" for ap in part.aps]
        return vf.Survey(part.rss, names, part.xy + 500 * seed, building=np.full(len(part), seed))

    survey = building(0).join(*map(building, range(1, 6)))
    locator = vf.fit(survey)
    for dbm in (-20, -40, -95):
        fixes = locator.locate_many(np.where(np.eye(len(survey.aps)), dbm, np.nan))
        assert fixes.building.tolist() == [int(ap[-1]) for ap in survey.aps]


def test_a_few_positions_recorded_as_zero_do_not_drag_the_answers(locator, survey, visit):
    origin = np.array([5e5, 4.9e6])
    failed = survey.places.of_scan % 70 == 3
    fixes = vf.fit(survey.replace(xy=(survey.xy + origin) * ~failed[:, None])).locate_many(visit)
    errors = np.hypot(*(fixes.xy - origin - visit.xy).T)
    assert errors.mean() < 1.1 * mean_error(locator, visit)
    assert fixes.radius.max() < 100


def test_a_small_site_far_from_the_rest_is_still_found(survey):
    def annex(visit):
        small = vf.simulate(floors=1, places_per_floor=10, seed=1, visit=visit)
        return vf.Survey(small.rss, [f"annex {ap}" for ap in small.aps], small.xy + 1e5)

    locator = vf.fit(vf.Survey(survey.rss, survey.aps, survey.xy).join(annex(0)))
    assert mean_error(locator, annex(1)) < 1.2 * mean_error(vf.fit(annex(0)), annex(1))


@pytest.mark.parametrize("shift", [0, 300])
def test_other_floors_help_with_the_position_only_if_they_share_its_axes(shift):
    def two_floors(visit):
        hall = vf.simulate(floors=1, visit=visit)  # open to its gallery, so they sound alike
        floor = np.arange(2).repeat(len(hall))
        rss = np.vstack([hall.rss, hall.rss + np.resize([-2, 2], len(hall.aps))])
        rss += np.random.default_rng(visit).normal(0, 2, rss.shape)
        xy = np.vstack([hall.xy, hall.xy + shift])
        return vf.Survey(rss, xy=xy, floor=floor)

    locator, test = vf.fit(two_floors(0)), two_floors(1)
    fixes = locator.locate_many(test)
    assert np.hypot(*(fixes.xy - test.xy).T)[fixes.floor == test.floor].mean() < 3
    mixed = [len({place.floor for place in locator.explain(scan).places}) for scan in test.rss[:20]]
    assert max(mixed) == (1 if shift else 2)


def test_the_label_is_that_of_the_room_with_most_evidence(locator, visit):
    outvoted = 0
    for scan in visit.rss:
        explanation = locator.explain(scan)
        support = {}
        for place in (each for each in explanation.places if each.floor == explanation.fix.floor):
            support[place.label] = support.get(place.label, 0) + place.weight
        assert support[explanation.fix.label] > max(support.values()) - 0.01
        assert sum(place.weight for place in explanation.places) == pytest.approx(1, abs=0.04)
        outvoted += explanation.places[0].label != explanation.fix.label
    assert outvoted


def test_a_room_stands_once_in_the_evidence(survey, visit):
    places = vf.fit(survey.replace(xy=None)).explain(visit.scan(0)).places
    assert len({(place.floor, place.label) for place in places}) == len(places)


def test_held_out_scans_are_as_hard_as_new_ones(locator, survey, visit):
    rows, matches = fit_method(survey).held_out
    errors = np.hypot(*(matches[:, [X, Y]] - survey.xy[rows]).T)
    assert len(set(rows)) == len(rows) > 0.9 * len(survey)
    assert (matches[:, PLACE] != survey.places.of_scan[rows]).all()
    assert errors.mean() > mean_error(locator, visit)


def test_the_spread_predicts_the_error():
    survey = vf.simulate(floors=1, aps_per_floor=5, places_per_floor=400)
    rows, matches = fit_method(survey).held_out
    errors = np.hypot(*(matches[:, [X, Y]] - survey.xy[rows]).T)
    sure, _, unsure = np.array_split(errors[np.argsort(matches[:, SPREAD])], 3)
    assert unsure.mean() > 1.3 * sure.mean()


def test_tuning_follows_the_survey():
    site = {"floors": 1, "places_per_floor": 1500, "scans_per_place": 1}
    clean, noisy = (vf.fit(vf.simulate(**site, noise=noise)).info()["chosen"] for noise in (1, 8))
    assert 3 * clean["usual_error"] < noisy["usual_error"]


@pytest.mark.parametrize("factor", [0.4, 2.5])
def test_tuning_mends_weights_that_are_too_soft_or_too_sharp_for_a_site(monkeypatch, factor):
    survey = vf.simulate(floors=1, places_per_floor=1500, scans_per_place=1)
    usual = vf.fit(survey).info()["chosen"]["sharpness"]
    scaled = {feature: np.multiply(each, factor) for feature, each in learnt.POSITION.items()}
    monkeypatch.setattr(learnt, "POSITION", scaled)
    assert np.log(vf.fit(survey).info()["chosen"]["sharpness"] / usual) / np.log(factor) < -0.3


def test_a_huge_survey_is_tuned_on_a_sample():
    survey = vf.simulate(buildings=4, aps_per_floor=30, places_per_floor=1000, scans_per_place=4)
    rows, matches = fit_method(survey).held_out
    assert 1000 < len(rows) <= 3000
    assert len(np.unique(survey.building[rows])) == 4
    assert np.median(np.hypot(*(matches[:, [X, Y]] - survey.xy[rows]).T)) < 3


def test_positions_that_wobble_at_each_stop_are_as_good_as_exact_ones():
    survey, visit = vf.simulate(scans_per_place=12), vf.simulate(visit=1)
    wobbly = survey.replace(xy=survey.xy + np.random.default_rng(0).normal(0, 0.02, (2400, 2)))
    exact, merged = vf.fit(survey), vf.fit(wobbly)
    assert mean_error(merged, visit) == pytest.approx(mean_error(exact, visit), rel=0.03)
    radii = [np.median(each.locate_many(visit).radius) for each in (exact, merged)]
    assert radii[1] == pytest.approx(radii[0], rel=0.15)
    np.testing.assert_array_equal(merged.locate_many(visit).floor, exact.locate_many(visit).floor)


def test_small_rooms_far_apart_keep_their_points():
    room = vf.simulate(floors=1, places_per_floor=25, scans_per_place=1, noise=1)
    survey = room.join(*(room.replace(xy=room.xy + 1000 * step) for step in (1, 2, 3)))
    np.testing.assert_array_equal(fit_method(survey).matcher.parameters.spots.xy, survey.places.xy)


@pytest.mark.parametrize("scans", [1, 2, 50_000])
def test_one_place_with_identical_scans(scans):
    locator = vf.fit(vf.Survey(np.tile([-50.0, -70], (scans, 1)), xy=[[3, 4]] * scans))
    assert locator.locate([-55, np.nan])[:2] == (3, 4)


def test_many_labels_at_one_position():
    rss = -20 - np.indices((8, 8, 8)).reshape(3, -1).T * 10.0
    locator = vf.fit(vf.Survey(rss, xy=[[1, 2]] * 512, label=np.arange(512)))
    fixes = locator.locate_many(rss)
    assert (fixes.xy == [1, 2]).all()
    assert (fixes.label == np.arange(512)).mean() > 0.99


@pytest.mark.parametrize(
    ("name", "best_peer", "best_floor_rate"),
    [
        ("hunan", 0.797, 1),
        ("ujiindoorloc", 6.515, 0.952),
        ("tampere", 7.832, 0.930),
        ("library", 2.452, 1),
        ("dsi", 3.673, 1),
        ("tau", 1.816, 1),
        ("sod-cetc331", 2.406, 1),
        ("sod-hcxy", 2.246, 1),
        ("mall", 5.646, 0.99),
        ("wifine", 2.338, 0.978),
        ("ble", 2.235, 1),
    ],
)
def test_it_beats_the_best_peer_on_real_sites(data_dir, name, best_peer, best_floor_rate):
    train, test = site(name)
    report = vf.evaluate(vf.fit(train), test)
    assert report.mean < best_peer
    assert train.floor is None or report.floor_rate >= best_floor_rate - 0.005
