import tracemalloc

import numpy as np
import pytest

import vtrs_fast as vf

CLEAN = {"noise": 0, "dropout": 0, "fractional": True}


def nearest_scan(train, test):
    known, asked = train.readings.dense(-100), test.readings.dense(-100)
    return ((known**2).sum(axis=1) - 2 * asked @ known.T).argmin(axis=1)


def nearest_error(train, test):
    return np.hypot(*(train.xy[nearest_scan(train, test)] - test.xy).T).mean()


def test_the_default_is_a_small_building():
    survey = vf.simulate()
    assert (len(survey), len(survey.aps), len(survey.places)) == (1000, 20, 200)
    assert set(survey.floor) == {0, 1}
    assert survey.label is None
    assert (np.diff(survey.time) > 0).all()
    assert (survey.readings.rss == survey.readings.rss.round()).all()
    assert all(int(ap[:2], 16) & 0b11 == 0b10 for ap in survey.aps)  # local, not multicast


@pytest.mark.parametrize(
    "settings",
    [
        {"floors": 1, "aps_per_floor": 3},
        {"floors": 1, "aps_per_floor": 1, "places_per_floor": 1, "scans_per_place": 1},
        {"floors": 9, "buildings": 3, "aps_per_floor": 7, "places_per_floor": 13},
        {"floors": 1, "aps_per_floor": 700, "scans_per_place": 1, "fractional": True},
        {"size": (300, 2), "devices": 4, "labels": True},
        {"size": (9000, 9000), "aps_per_floor": 2},
        {"places_per_floor": 1, "scans_per_place": 20_000},
        {"noise": 30, "shadowing": 30, "size": (1, 1)},
        {"dropout": 1},
    ],
)
def test_readings_are_those_that_a_checked_survey_would_hold(settings):
    survey = vf.simulate(**settings)
    checked = vf.Survey(survey.rss, survey.aps)
    for ours, theirs in zip(survey.readings.arrays, checked.readings.arrays, strict=True):
        assert ours.dtype == theirs.dtype
        np.testing.assert_array_equal(ours, theirs)
    assert set(survey.places.sizes) == {settings.get("scans_per_place", 5)}


def test_the_same_seeds_give_the_same_survey():
    np.testing.assert_array_equal(vf.simulate(seed=4).rss, vf.simulate(seed=4).rss)


def test_another_visit_has_new_points_of_the_same_site():
    train, test, elsewhere = vf.simulate(), vf.simulate(visit=1), vf.simulate(seed=1)
    assert train.aps == test.aps
    assert not set(train.aps) & set(elsewhere.aps)
    assert not set(map(tuple, train.xy)) & set(map(tuple, test.xy))
    assert test.time.min() > train.time.max()
    assert nearest_error(train, test) < 3.5
    assert nearest_error(train, elsewhere) > 1.5 * nearest_error(train, test)
    assert (train.floor[nearest_scan(train, test)] == test.floor).mean() > 0.98


def test_shadowing_changes_slowly_from_place_to_place():
    room = {"floors": 1, "size": (12, 12), "places_per_floor": 3600, "scans_per_place": 1, **CLEAN}
    shadow = vf.simulate(**room).rss - vf.simulate(shadowing=0, **room).rss
    assert 3 < shadow.std() < 5
    assert np.median(np.abs(np.diff(shadow, axis=0))) < 0.5


def test_noise_and_dropouts_are_as_asked():
    spot = {"floors": 1, "size": (5, 5), "places_per_floor": 1, "scans_per_place": 4000}
    rss = vf.simulate(noise=2, dropout=0.2, fractional=True, **spot).rss
    assert np.isnan(rss).mean() == pytest.approx(0.2, abs=0.01)
    np.testing.assert_allclose(np.nanstd(rss, axis=0), 2, atol=0.1)


def test_each_further_device_has_its_own_offset():
    survey = vf.simulate(devices=3, **CLEAN)
    gap = survey.rss - vf.simulate(**CLEAN).rss
    offsets = [np.nanmean(gap[survey.device == device]) for device in range(3)]
    assert offsets[0] == 0
    assert len(set(offsets)) == 3
    assert np.nanstd(gap[survey.device == 1]) < 1e-3


def test_a_label_names_one_room():
    survey = vf.simulate(labels=True, buildings=2)
    assert len(survey.classes) == len(set(survey.label))
    assert np.abs(survey.xy - survey.classes.xy[survey.classes.of_scan]).max() < 6


def test_fewer_buildings_are_the_first_of_more():
    few, more = vf.simulate(buildings=1), vf.simulate(buildings=3)
    np.testing.assert_array_equal(few.rss, more.select(building=0, aps=few.aps).rss)


def test_memory_follows_the_heard_readings():
    tracemalloc.start()
    try:
        survey = vf.simulate(floors=1, aps_per_floor=5000, places_per_floor=4000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 20 < survey.readings.counts.mean() < 50
    assert peak < len(survey) * len(survey.aps) / 2


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"floors": 0}, vf.InputError, "floors must be at least 1"),
        ({"seed": -1}, vf.InputError, "seed"),
        ({"buildings": 1.5}, TypeError, "buildings"),
        ({"noise": float("nan")}, vf.InputError, "noise"),
        ({"dropout": "0"}, TypeError, "dropout"),
        ({"size": 30}, TypeError, "width and a depth"),
        ({"size": (30, 0)}, vf.InputError, r"size\[1\]"),
        ({"aps_per_floor": 10**7}, vf.LimitError, "APs"),
        ({"scans_per_place": 10**12}, vf.LimitError, "memory"),
    ],
)
def test_bad_settings_are_named(settings, error, cause):
    with pytest.raises(error, match=cause):
        vf.simulate(**settings)


def test_walks_move_step_by_step_and_some_change_floor():
    survey = vf.simulate(walks_per_floor=10, scans_per_walk=20)
    assert survey.device.tolist() == np.repeat(np.arange(20), 20).tolist()
    assert len(survey.places) > 0.98 * len(survey)
    steps = np.linalg.norm(np.diff(survey.xy.reshape(20, 20, 2), axis=1), axis=2)
    assert np.quantile(steps, [0.5, 1]) == pytest.approx(2, abs=0.02)
    assert (np.diff(survey.time.reshape(20, 20)) == 2).all()
    assert np.count_nonzero(np.ptp(survey.floor.reshape(20, 20), axis=1)) == 4
    assert set(survey.floor) == {0, 1}
    assert nearest_error(survey.fresh(), vf.simulate(visit=1)) < 7  # the same site


def test_a_stale_reading_repeats_the_last_and_is_older_by_the_time_between():
    survey = vf.simulate(walks_per_floor=3, stale=0.6, fractional=True)
    stale = 0
    for row in range(len(survey)):
        for ap, age in survey.ages(row).items():
            assert 0 <= age <= 30
            if age > 2:
                stale += 1
                assert survey.device[row - 1] == survey.device[row]
                assert survey.scan(row - 1)[ap] == survey.scan(row)[ap]
                assert survey.ages(row - 1)[ap] == pytest.approx(age - 2, abs=1e-4)
    assert 0.55 < stale / len(survey.readings.rss) < 0.75
    assert vf.simulate(walks_per_floor=3, stale=0).readings.ages.max() <= 2


@pytest.mark.parametrize("walks", [0, 5])
def test_siblings_differ_in_their_last_digit_and_fade_together(walks):
    survey = vf.simulate(siblings=3, walks_per_floor=walks)
    assert len(survey.aps) == 60
    assert len({ap[:-1] for ap in survey.aps}) == 20
    assert 0.3 < np.nanmean(np.abs(survey.rss[:, 0::3] - survey.rss[:, 2::3])) < 1.2
