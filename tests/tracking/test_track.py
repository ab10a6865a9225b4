"""`Locator.track`: what it gains, and what it may not see."""

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.survey.geo import LocalPlane
from vtrs_fast.tracking.parameters import MotionParameters


def error(fixes, test):
    return np.hypot(*(fixes.xy - test.xy).T)


def changes(names, test):
    return np.count_nonzero((names[1:] != names[:-1]) & (test.device[1:] == test.device[:-1]))


@pytest.mark.parametrize("method", ["graded", "wknn"])
@pytest.mark.parametrize("walked", [25, 0])
def test_tracks_err_less_than_single_fixes(method, walked, visit, walks, stops):
    locator = vf.fit(visit(0, walks_per_floor=walked), method)
    for test in (walks, stops):
        single = error(locator.locate_many(test), test).mean()
        live, smoothed = (error(locator.track(test, each), test).mean() for each in (False, True))
        assert smoothed < live < single


@pytest.mark.parametrize("walked", [25, 0])
def test_devices_unlike_the_surveyor_gain_too(walked, visit):
    """Their readings are never cached, and they run, dawdle or scan seldom."""
    locator = vf.fit(visit(0, walks_per_floor=walked))
    walks = visit(1, walks_per_floor=15, scans_per_walk=120, stale=0)
    walks = vf.Survey(walks.rss, walks.aps, xy=walks.xy, device=walks.device, time=walks.time)
    for every, speed in ((1, 0.3), (1, 1.4), (2, 3), (3, 1.2), (6, 1.2), (15, 1)):
        test = walks.replace(time=(walks.time - walks.time[0]) / speed)[::every]
        single = error(locator.locate_many(test), test).mean()
        for smooth in (False, True):
            assert error(locator.track(test, smooth), test).mean() < 1.02 * single, (every, speed)


@pytest.mark.parametrize("smooth", [False, True])
@pytest.mark.parametrize("faster", [60, 1000])
def test_scans_that_are_timed_by_their_arrival_in_a_burst_keep_up(locator, walks, faster, smooth):
    burst = walks.replace(time=(walks.time - walks.time[0]) / faster)
    single = error(locator.locate_many(walks), walks).mean()
    assert error(locator.track(burst, smooth), walks).mean() < 1.05 * single


def test_smoothing_keeps_the_stops_of_a_device_that_stops_and_goes(visit):
    """Fixes at surveyed places are steady and good, so there is only blur to add."""
    scans = visit(0, scans_per_place=12, noise=1)
    later = np.arange(len(scans)) % 12 >= 6
    locator, test = vf.fit(scans[~later]), scans[later]
    single = error(locator.locate_many(test), test).mean()
    assert error(locator.track(test, smooth=True), test).mean() < single


@pytest.mark.parametrize("smooth", [False, True])
def test_the_radius_holds(locator, walks, stops, smooth):
    for test in (walks, stops):
        fixes = locator.track(test, smooth)
        errors = error(fixes, test)
        assert np.mean(errors <= fixes.radius) >= 0.85
        assert np.median(fixes.radius) <= 1.6 * np.quantile(errors, 0.9)


@pytest.mark.parametrize("smooth", [False, True])
def test_the_radius_grows_while_a_throttled_phone_repeats_its_scan(locator, walks, smooth):
    rows = np.arange(len(walks))
    repeats = rows % 15  # a scan comes every 2 s, and a new one every 30 s
    throttled = walks[rows - repeats].replace(time=walks.time)
    fixes = locator.track(throttled, smooth)
    errors = error(fixes, walks)
    for late in (repeats > 0, repeats >= 10):
        assert np.mean(errors[late] <= fixes.radius[late]) >= 0.8
        assert np.median(fixes.radius[late]) <= 1.6 * np.quantile(errors[late], 0.9)


def test_floors_change_when_the_device_does(locator, walks):
    fixes = locator.track(walks)
    assert changes(fixes.floor, walks) == changes(walks.floor, walks) > 0
    assert np.mean(fixes.floor == walks.floor) > 0.98


def test_rooms_are_steadied(visit, stops):
    locator = vf.fit(visit(0).replace(xy=None))
    single, live = locator.locate_many(stops), locator.track(stops)
    assert live.xy is None
    assert changes(live.label, stops) < changes(single.label, stops) / 2
    assert np.mean(live.label == stops.label) >= np.mean(single.label == stops.label)


@pytest.mark.parametrize("smooth", [False, True])
def test_steadying_rooms_does_not_hold_back_a_device_that_walks(visit, walks, smooth):
    locator = vf.fit(visit(0).replace(xy=None))
    single, tracked = locator.locate_many(walks), locator.track(walks, smooth)
    assert np.mean(tracked.label == walks.label) > np.mean(single.label == walks.label) - 0.01


def test_live_tracks_never_see_the_future(locator, walks, visit):
    early = np.arange(len(walks)) % 30 < 12
    other = visit(2, walks_per_floor=10).replace(device=walks.device, time=walks.time)
    expected = locator.track(walks)[early].to_dict()
    assert locator.track(walks[early]).to_dict() == expected
    other_future = walks[early].join(other[~early])
    assert locator.track(other_future)[: early.sum()].to_dict() == expected
    assert locator.track(other_future, smooth=True)[: early.sum()].to_dict() != expected


@pytest.mark.parametrize("smooth", [False, True])
def test_only_readings_devices_and_times_count(locator, walks, smooth):
    expected = locator.track(walks, smooth, threads=1).to_dict()
    blind = walks.replace(xy=None, floor=None, building=None, label=None)
    assert locator.track(blind, smooth, threads=2).to_dict() == expected
    order = np.random.default_rng(0).permutation(len(walks))
    assert locator.track(walks[order], smooth)[order.argsort()].to_dict() == expected
    scans, ages = ([get(row) for row in range(len(walks))] for get in (walks.scan, walks.ages))
    given = {"device": walks.device, "time": walks.time, "ages": ages}
    assert locator.track(scans, smooth, **given).to_dict() == expected


@pytest.mark.parametrize("ticks", [1e3, 1e6, 1e9])
def test_times_in_finer_units_give_the_same_track(locator, walks, ticks):
    finer = walks.replace(time=walks.time * ticks)
    np.testing.assert_allclose(locator.track(finer).xy, locator.track(walks).xy, atol=1e-4)


def test_the_survey_s_units_do_not_matter(survey, walks):
    metres = vf.fit(survey, "wknn").track(walks)
    millimetres = vf.fit(survey.replace(xy=1000 * survey.xy), "wknn").track(walks)
    np.testing.assert_allclose(millimetres.xy / 1000, metres.xy, atol=0.01)
    plane = LocalPlane.around(np.array([[11.0, 60.0]]))
    lonlat = np.column_stack(plane.to_degrees(*survey.xy.T))
    degrees = vf.fit(survey.replace(xy=lonlat, coordinates="lonlat"), "wknn").track(walks)
    np.testing.assert_allclose(plane.to_metres(degrees.xy), metres.xy, atol=0.05)


def test_the_motion_parameters_are_learnt_from_walks(locator, survey, visit):
    motion = locator.model.motion
    assert motion.speed * motion.usual_radius == pytest.approx(1, rel=0.05)  # metres a second
    assert motion.lag == pytest.approx(0)
    assert 0.2 < motion.lag_by_age < 0.7
    assert vf.fit(visit(0, walks_per_floor=25, stale=0)).model.motion.lag_by_age < 0.2
    ageless = vf.Survey(survey.rss, survey.aps, xy=survey.xy, floor=survey.floor)
    assert 1 < vf.fit(ageless.replace(device=survey.device, time=survey.time)).model.motion.lag < 3
    slow = vf.fit(survey.replace(time=(survey.time - survey.time[0]) * 2)).model.motion
    assert slow.speed * slow.usual_radius == pytest.approx(0.5, rel=0.05)
    assert vf.fit(visit(0)).model.motion.speed == MotionParameters().speed


def test_a_log_in_parts_is_tracked_as_a_whole(locator, walks):
    mixed = walks[np.argsort(np.arange(len(walks)) % 30, kind="stable")]
    trackers = vf.Trackers(locator)
    parts = [trackers.update(mixed[start : start + 70]) for start in range(0, len(mixed), 70)]
    assert [fix for part in parts for fix in part] == list(locator.track(mixed))
    assert trackers.late == 0
    assert list(trackers.update(mixed[:5])) == list(locator.locate_many(mixed[:5]))
    assert trackers.late == 5


def test_scans_need_times(locator, walks):
    with pytest.raises(vf.InputError, match="needs each scan's time"):
        locator.track(walks.replace(time=None))
    untimed = walks.replace(time=np.nan)
    assert list(locator.track(untimed, smooth=True)) == list(locator.locate_many(walks))
    assert len(locator.track(walks[:0], smooth=True)) == 0
