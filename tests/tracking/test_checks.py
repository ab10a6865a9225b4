"""A log with mixed devices or a wrong clock is refused, with advice that works."""

import numpy as np
import pytest

import vtrs_fast as vf
from tests.support.sites import site


def at_once(walks, people, interval=2.0):
    """The first walks as one log, as if that many people had walked at the same time."""
    person = np.repeat(np.arange(people), 30)
    time = 1.7e9 + np.tile(np.arange(30) * interval, people) + 0.13 * person
    return walks[: len(person)].replace(device=person, time=time)[np.argsort(time)]


@pytest.mark.parametrize("people", [2, 3, 12])
@pytest.mark.parametrize("smooth", [False, True])
def test_people_who_share_a_log_are_not_one_track(locator, walks, people, smooth):
    log = at_once(walks[np.arange(len(walks)).reshape(2, -1, 30).swapaxes(0, 1).ravel()], people)
    with pytest.raises(vf.InputError, match=r"several places at once.*device="):
        locator.track(log.replace(device=None), smooth)
    tracked = locator.track(log.replace(device=None), smooth, device=log.device)
    assert np.mean(tracked.floor == log.floor) > 0.9


def test_a_phone_model_is_not_a_device(locator, walks):
    log = at_once(walks, 12)
    log = log.replace(device=np.where(log.device % 2, "Pixel", "Galaxy"))
    with pytest.raises(vf.InputError, match="device 'Galaxy', 'Pixel' come from several places"):
        vf.Trackers(locator).update(log)


def test_one_mixed_name_does_not_fail_the_other_devices(locator, walks):
    log = at_once(walks, 20)
    is_shared = np.isin(log.device, [0, 5, 10, 15])
    with pytest.warns(vf.SurveyWarning, match="device 99 .* 120 scans got single fixes"):
        fixes = locator.track(log, device=np.where(is_shared, 99, log.device))
    np.testing.assert_array_equal(fixes.xy[is_shared], locator.locate_many(log).xy[is_shared])
    np.testing.assert_array_equal(fixes.xy[~is_shared], locator.track(log).xy[~is_shared])


def test_two_tags_in_two_rooms_are_not_one_track():
    rng = np.random.default_rng(0)
    means = np.array([[-50, -85, -75], [-85, -50, -75], [-70, -70, -50]])

    def scans(rooms):
        return means[rooms] + rng.normal(0, 2, (len(rooms), 3))

    rooms = np.repeat([0, 1, 2], 40)
    locator = vf.fit(vf.Survey(scans(rooms), label=rooms))
    with pytest.raises(vf.InputError, match="several places at once"):
        locator.track(scans(np.arange(60) % 2), time=np.arange(60) / 2)
    assert locator.track(scans(rooms), time=np.arange(120)).label[-1] == 2


def test_a_device_whose_fixes_flicker_in_a_doorway_is_one_device():
    rng = np.random.default_rng(0)
    means = np.array([[-60, -70, -65, -75], [-66, -64, -65, -75]])
    rooms = np.repeat([0, 1], 100)
    locator = vf.fit(vf.Survey(means[rooms] + rng.normal(0, 1, (200, 4)), label=rooms))
    doorway = means.mean(axis=0) + rng.normal(0, 2, (300, 4))
    single = locator.locate_many(doorway)
    assert np.mean(np.diff(single.label) != 0) > 0.4
    assert np.median(single.label_probability) > 0.9
    assert len(locator.track(doorway, time=np.arange(300))) == 300


def test_walks_one_after_another_and_sparse_scans_are_one_device(locator, walks):
    assert len(locator.track(walks.replace(device=None, time=2.0 * np.arange(len(walks)))))
    shuffled = walks[np.random.default_rng(0).permutation(len(walks))]
    assert len(locator.track(shuffled.replace(device=None, time=30.0 * np.arange(len(walks)))))


@pytest.mark.parametrize(("ticks", "unit"), [(1e3, "ms"), (1e6, "us"), (1e9, "ns")])
@pytest.mark.parametrize("uptime", [600, 400_000, 1_200_000, 3_000_000])
def test_a_clock_that_counts_from_boot_gets_its_unit(locator, walks, ticks, unit, uptime):
    seconds = walks.time - walks.time.min() + uptime
    expected = locator.track(walks, smooth=True, time=seconds)
    with pytest.raises(vf.InputError, match="do not look like seconds") as refusal:
        locator.track(walks, smooth=True, time=seconds * ticks)
    assert refusal.value.suggestions == [{"time_unit": unit}, {"time_unit": "s"}]
    fixes = locator.track(walks, smooth=True, time=seconds * ticks, time_unit=unit)
    np.testing.assert_allclose(fixes.xy, expected.xy)
    stated = walks.replace(time=seconds * ticks, time_unit=unit)
    np.testing.assert_allclose(locator.track(stated, smooth=True).xy, expected.xy)
    in_parts = vf.Trackers(locator, unit).update(walks.replace(time=seconds * ticks))
    np.testing.assert_allclose(in_parts.xy, locator.track(walks, time=seconds).xy)


def test_scans_that_really_are_minutes_apart_are_tracked(locator, walks):
    log, seconds = walks[:30], 600.0 * np.arange(30)
    by_date = locator.track(log, time=1.7e9 + seconds)
    stated = locator.track(log, time=seconds, time_unit="s")
    np.testing.assert_allclose(stated.xy, by_date.xy)
    confirmed = log.replace(time=seconds, time_unit="s")
    assert vf.evaluate(locator, confirmed[:15].join(confirmed[15:]), track=True).tracking == "live"
    with pytest.raises(vf.InputError, match="time_unit is one of"):
        locator.track(log, time_unit="minutes")


def test_dates_need_no_unit_and_take_none(locator, walks):
    unset_clock = np.datetime64("1970-01-01") + np.arange(30) * np.timedelta64(600, "s")
    assert len(locator.track(walks[:30], time=unset_clock)) == 30
    assert len(locator.track(walks[:30].replace(time=unset_clock))) == 30
    with pytest.raises(vf.InputError, match="time_unit cannot be 'ms'"):
        locator.track(walks[:30], time=unset_clock, time_unit="ms")


def test_the_advice_on_a_file_works_in_the_reader(locator, walks, tmp_path):
    walk = walks[:30].fresh()
    table = np.column_stack([walk.time % 1000 * 1000, walk.rss])
    header = ",".join(["time", *walk.aps])
    np.savetxt(path := tmp_path / "log.csv", table, "%.0f", ",", header=header, comments="")
    with pytest.raises(vf.InputError, match="do not look like seconds") as refusal:
        locator.track(vf.read_survey(path))
    as_milliseconds, as_seconds = (
        vf.read_survey(path, **each) for each in refusal.value.suggestions
    )
    np.testing.assert_allclose(locator.track(as_milliseconds).xy, locator.track(walk).xy)
    assert len(locator.track(as_seconds)) == 30


@pytest.mark.parametrize("name", ["mall", "wifine"])
def test_real_walks_pass_alone_and_are_refused_together(data_dir, name):
    train, test = site(name)
    locator = vf.fit(train)
    assert len(locator.track(test)) == len(test)
    walk = np.unique(test.device, return_inverse=True)[1]
    start = np.full(walk.max() + 1, np.inf)
    np.minimum.at(start, walk, test.time)
    together = test.replace(device=None, time=test.time - start[walk])[walk < 9]
    with pytest.raises(vf.InputError, match="several places at once"):
        locator.track(together)
