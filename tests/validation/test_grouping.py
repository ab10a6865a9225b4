import numpy as np
import pytest

import vtrs_fast as vf
from tests.support.sites import DATA, NO_DATA, site
from vtrs_fast.validation.grouping import grouping
from vtrs_fast.validation.splits import folds
from vtrs_fast.validation.stops import merge_stops

WALKED = {"floors": 1, "aps_per_floor": 40, "walks_per_floor": 40, "scans_per_walk": 25}


@pytest.fixture(scope="module")
def walked():
    return vf.simulate(**WALKED)


def shuffled(survey):
    rows = np.random.default_rng(0).permutation(len(survey))
    return survey[rows], np.argsort(rows)


def in_degrees(survey):
    lonlat = survey.xy / [55_600, 111_200] + [179.9998, 60]
    return survey.replace(xy=(lonlat + 180) % 360 - 180, coordinates="lonlat")


def steps_kept(group, walk):
    """The share of the walks' steps that stay in one group."""
    return (group[1:] == group[:-1])[walk[1:] == walk[:-1]].mean()


@pytest.mark.parametrize("lacking", [(), ("device",), ("time",), ("device", "time")])
@pytest.mark.parametrize("shuffle", [False, True])
def test_walks_are_found_whatever_the_columns_and_the_order(walked, lacking, shuffle):
    survey, back = walked.replace(**dict.fromkeys(lacking)), slice(None)
    if shuffle:
        survey, back = shuffled(survey)
    kind, group = grouping(survey)
    assert kind == "walk"
    assert steps_kept(group[back], walked.device) > (0.85 if len(lacking) == 2 else 0.999)
    assert np.bincount(group).max() <= 100


@pytest.mark.parametrize("change", [lambda s: s.replace(xy=s.xy * 1000 + 5e6), in_degrees])
def test_groups_do_not_depend_on_the_units(walked, change):
    bare = walked.replace(device=None, time=None)
    assert (vf.groups(change(bare)) == vf.groups(bare)).all()


def test_a_phone_that_made_many_walks_is_not_one_group(walked):
    group = vf.groups(walked.replace(device=walked.device % 2))
    assert len(set(zip(group, walked.device, strict=True))) == len(set(group)) == 40


def test_phones_that_walk_at_the_same_time_are_told_apart(walked):
    group = vf.groups(walked.replace(device=None, time=np.arange(len(walked)) % 25 * 2.0))
    assert steps_kept(group, walked.device) > 0.99


def test_walks_without_cached_readings_or_times_are_found_by_their_leakage():
    survey = vf.simulate(**WALKED, stale=0, noise=1, shadowing=0)
    assert grouping(survey.replace(device=None, time=None)).kind == "walk"


@pytest.mark.parametrize("floors", [1, 4])
def test_one_long_walk_a_floor_is_cut_into_long_stretches(floors):
    survey = vf.simulate(floors=floors, walks_per_floor=1, scans_per_walk=600)
    kind, group = grouping(survey)
    assert kind == "stretch"
    assert 25 <= np.median(np.bincount(group)) <= 100
    assert set(vf.split(survey)[0].floor) == set(range(floors))


def test_a_walk_that_never_comes_back_leaves_no_wide_holes():
    survey = vf.simulate(floors=1, walks_per_floor=1, scans_per_walk=400)
    line = survey.replace(xy=np.column_stack([np.arange(400), np.zeros(400)]))
    assert 8 <= np.bincount(vf.groups(line)).max() <= 40


def test_standing_scans_beside_walks_go_by_their_places(walked):
    stood = vf.simulate(floors=1, aps_per_floor=40, visit=1)
    group = vf.groups(walked.join(stood.replace(device=-1)))
    assert sorted(np.bincount(group)) == [5] * 100 + [25] * 40


@pytest.mark.parametrize("scans", [1, 2, 5])
@pytest.mark.parametrize("form", [lambda s: s, lambda s: s.replace(time=None)])
@pytest.mark.parametrize("shuffle", [False, True])
def test_a_standing_survey_is_no_walk(scans, form, shuffle):
    survey = form(vf.simulate(scans_per_place=scans, places_per_floor=300))
    survey = shuffled(survey)[0] if shuffle else survey
    assert grouping(survey).kind == "place"
    assert len(set(vf.groups(survey))) > 0.99 * 600
    assert merge_stops(survey) is survey


@pytest.mark.parametrize(("jitter", "decimals"), [(0.02, 9), (0.005, 2), (0.003, 2), (0.005, 1)])
@pytest.mark.parametrize("form", [lambda s: s, in_degrees])
def test_a_stop_with_jitter_is_one_group_at_one_position(jitter, decimals, form):
    exact = vf.simulate(places_per_floor=40, scans_per_place=20, noise=2)
    xy = exact.xy + np.random.default_rng(0).normal(0, jitter, exact.xy.shape)
    survey = form(exact.replace(xy=xy.round(decimals)))
    assert grouping(survey).kind == "stop"
    assert len(set(zip(vf.groups(survey), exact.places.of_scan, strict=True))) == 80
    assert 78 <= len(merge_stops(survey).places) <= 80
    assert merge_stops(survey).xy == pytest.approx(form(exact).xy, abs=0.3)


def test_rooms_whose_positions_have_jitter_hold_out_their_later_scans():
    exact = vf.simulate(floors=1, places_per_floor=4, scans_per_place=50)
    survey = exact.replace(xy=exact.xy + np.random.default_rng(0).normal(0, 0.01, (200, 2)))
    assert vf.split(survey)[1].time.tolist() == vf.split(exact)[1].time.tolist()


def bursts_in_rooms():
    rng = np.random.default_rng(0)
    single = vf.simulate(floors=1, scans_per_place=1, labels=True, noise=5)
    rss = np.repeat(single.rss, 6, axis=0)
    for step in (1, -1):
        rss[np.arange(len(rss)), rng.integers(0, 10, len(rss))] += step
    return vf.Survey(rss, label=np.repeat(single.label, 6))


def test_shuffled_bursts_in_rooms_stay_on_one_side():
    survey = shuffled(bursts_in_rooms())[0]
    train, test = (part.readings.dense(-105) for part in vf.split(survey))
    assert len(test) >= 120
    assert np.abs(test[:, None] - train).max(axis=2).min() > 1


def test_the_public_groups_of_rooms_are_runs_of_whole_bursts():
    survey = vf.simulate(floors=1, places_per_floor=3, scans_per_place=50, labels=True)
    assert np.bincount(vf.groups(survey.replace(xy=None))).tolist() == [10] * 15
    assert not np.ptp(vf.groups(bursts_in_rooms()).reshape(-1, 6), axis=1).any()


def test_two_walks_that_share_a_scan_are_one_group(walked):
    rows = np.arange(len(walked))
    rows[25] = 24
    known = {name: getattr(walked, name) for name in ("xy", "device", "time")}
    group = vf.groups(vf.Survey(walked.rss[rows], **known))
    assert sorted(np.bincount(group)) == [25] * 38 + [50]


def test_folds_hold_out_each_walk_once(walked):
    held = [set(walked.device[test]) for _, test in folds(walked)]
    assert [len(walks) for walks in held] == [8] * 5
    assert len(set().union(*held)) == 40


def test_a_split_that_leaves_almost_nothing_to_test_is_refused():
    rng = np.random.default_rng(0)
    rss = -rng.uniform(30, 90, (6, 10))
    label = np.repeat(["a", "b", "c", "d", "e", "e"], [99, 99, 99, 99, 2, 1])
    with pytest.raises(vf.InputError, match="leaves 1 of 399 scans to test on"):
        vf.split(vf.Survey(np.repeat(rss, [99, 99, 99, 99, 2, 1], axis=0), label=label))


def test_compare_gives_the_error_of_new_walks_and_says_what_it_held_out(walked):
    survey = walked.replace(device=None, time=None)
    comparison = vf.compare(survey, methods=["knn"])
    report = comparison["knn"].report
    new = vf.evaluate(vf.fit(survey, "knn"), vf.simulate(**WALKED, visit=1))
    assert report.mean == pytest.approx(new.mean, rel=0.2)
    assert new.coverage > 0.85
    assert comparison.split == report.split == "walk"
    assert "from held-out walks" in str(comparison)
    assert "from held-out walks" in str(report)


def test_intervals_resample_walks(walked):
    report = vf.evaluate(vf.fit(vf.simulate(**WALKED, visit=1), "knn"), walked)
    means = report.errors.reshape(40, 25).mean(axis=1)
    assert np.ptp(report.intervals["mean"]) == pytest.approx(3.92 * means.std() / 40**0.5, rel=0.15)
    assert report.resampled == "40 walks"


@pytest.mark.parametrize("method", ["graded", "knn", "wknn"])
def test_jitter_does_not_shrink_the_radius(method):
    exact = vf.simulate(places_per_floor=40, scans_per_place=20, noise=2)
    xy = (exact.xy + np.random.default_rng(0).normal(0, 0.005, exact.xy.shape)).round(2)
    later = vf.simulate(visit=1, scans_per_place=2, noise=2)
    assert vf.evaluate(vf.fit(exact.replace(xy=xy), method), later).coverage > 0.88


def test_devices_with_one_path_each_are_walks_even_if_nothing_else_says_so():
    survey = vf.simulate(**WALKED, stale=0, noise=12).replace(time=None)
    assert (vf.groups(survey) == survey.device).all()


@pytest.mark.skipif(not DATA.is_dir(), reason=NO_DATA)
def test_real_walks_are_found_and_a_crowd_s_scans_are_none():
    pytest.importorskip("pyarrow")
    mall = site("mall")[0]
    assert len(set(zip(vf.groups(mall), mall.device, strict=True))) == len(set(mall.device))
    for survey in (mall, mall.fresh()):
        assert steps_kept(vf.groups(survey.replace(device=None, time=None)), mall.device) > 0.97
    assert grouping(site("tampere")[0]).kind == "place"
