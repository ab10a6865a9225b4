"""Updates from scans with positions or labels."""

import re

import numpy as np
import pytest

import vtrs_fast as vf
from tests.support.sites import DATA, NO_DATA, site
from tests.upkeep.sites import SITE, blind, error, home, later, model, renamed, same_answers, visit

APS = visit(0).aps
SHUFFLED = np.random.default_rng(0).permutation(APS).tolist()


def brought_up_to_date(how, locator, old, again):
    if how == "update":
        return locator.update(again)
    return locator.refit((old if how == "join" else old.drop(floor=1)).join(again))


@pytest.mark.parametrize("how", ["update", "join", "drop and join"])
def test_a_resurveyed_floor_gains_and_the_others_do_not_lose(how):
    old = later(visit(0), 1)
    stale, test = vf.fit(old), renamed(visit(2), APS[::2])
    updated = brought_up_to_date(
        how, stale, old, later(renamed(visit(1).select(floor=1), APS[::2]), 2)
    )
    there, elsewhere = test.select(floor=1), test.drop(floor=1)
    assert error(updated, there) < 0.85 * error(stale, there)
    before, after = (vf.evaluate(each, elsewhere) for each in (stale, updated))
    assert after.floor_rate >= before.floor_rate - 0.01
    assert after.mean < before.mean


@pytest.mark.slow
@pytest.mark.skipif(not DATA.exists(), reason=NO_DATA)
@pytest.mark.parametrize("how", ["update", "drop and join"])
def test_the_same_on_ujiindoorloc(how):
    old, test = site("ujiindoorloc")
    again = renamed(old.select(floor=1), old.aps[::2])
    stale, elsewhere = vf.fit(old), renamed(test.drop(floor=1), old.aps[::2])
    updated = brought_up_to_date(how, stale, old, again.replace(time=again.time + 3e7))
    assert vf.evaluate(updated, elsewhere).floor_rate >= vf.evaluate(stale, elsewhere).floor_rate


def test_surveying_again_and_again_grows_nothing():
    locator, sizes = model(), []
    for _ in range(4):
        locator = locator.update(visit(1))
        sizes.append(locator.info()["scans"])
    assert sizes[0] <= 2 * len(visit(0))
    assert sizes[-1] <= 1.05 * sizes[0]
    report = vf.evaluate(locator, visit(2))
    assert report.mean < error(model(), visit(2))
    assert report.coverage > 0.85


def test_a_few_scans_do_not_displace_many():
    updated = model().update(visit(0)[[0]])
    assert updated.info()["scans"] == len(visit(0))
    assert error(updated, visit(2)) == pytest.approx(error(model(), visit(2)), rel=0.03)


def test_a_new_floor_is_added():
    updated = vf.fit(visit(0).drop(floor=2)).update(visit(0).select(floor=2))
    assert error(updated, visit(2)) < 1.05 * error(model(), visit(2))


@pytest.mark.parametrize("positions", [True, False])
def test_rooms_take_their_newer_names(positions):
    old = visit(0, labels=True)
    names, sizes = np.unique(old.label, return_counts=True)
    one, other = names[sizes == 12][[0, -1]].tolist()
    if not positions:
        old = old.replace(xy=None, floor=None)
    again = old.select(label=[one, other])
    again = again.relabel({one: "lab"} if positions else {one: other, other: one})
    updated = vf.fit(old).update(again)
    assert (updated.locate_many(again).label == again.label).all()


def test_what_the_scans_leave_out_comes_from_the_model():
    locator, again = model(labels=True), visit(1, labels=True).select(floor=0)
    unlabelled = locator.update(again.replace(label=None))
    assert unlabelled.info()["places"] > locator.info()["places"]
    assert set(unlabelled.places.label) <= set(locator.places.label)
    # A room's name says too little of a position to add a place, but it guides the log.
    guided = locator.update(renamed(again.replace(xy=None), APS[:4]))
    assert guided.info()["places"] == locator.info()["places"]
    assert not set(APS[:4]) & set(guided.aps)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"floor": None}, "give each scan's floor"),
        ({"building": [0, 1] * 5}, "several buildings"),
        ({"coordinates": "lonlat"}, "coordinates are lonlat"),
        ({"xy": None, "label": "attic"}, "no room 'attic'"),
        ({"floor": 9, "label": None}, "need them too"),
    ],
)
def test_scans_that_cannot_be_placed_are_refused(changes, message):
    locator = vf.fit(visit(0, labels=True).replace(building=None))
    with pytest.raises(vf.InputError, match=message):
        locator.update(visit(1, labels=True)[:10].replace(**{"building": None} | changes))


@pytest.mark.parametrize("same_names", [False, True])
def test_another_sites_survey_changes_nothing(same_names):
    other = vf.simulate(**SITE | {"seed": 9})
    if same_names:
        other = other.rename_aps(dict(zip(other.aps, SHUFFLED, strict=True)))
    with pytest.warns(vf.SurveyWarning, match="do not match this site"):
        updated = model().update(other)
    assert same_answers(updated, model(), visit(2))


def test_surveys_at_ever_new_points_do_not_pile_up():
    locator, small = model(floors=1), {"floors": 1}
    for number in range(3, 15):
        locator = locator.update(visit(number, **small))
    assert locator.info()["scans"] < 2.3 * len(visit(0, **small))
    assert error(locator, visit(2, **small)) < error(model(**small), visit(2, **small))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda scans: scans.replace(xy=scans.xy * 100), "origin, axes and unit"),
        (lambda scans: scans.replace(xy=scans.xy[:, ::-1]), "origin, axes and unit"),
        (lambda scans: scans.replace(floor=scans.floor + 1), "1 higher.*counts floors from 1"),
        (lambda scans: scans.select(floor=1).replace(floor=0), "1 lower"),
        (lambda scans: scans.select(floor=2).replace(floor=3), "1 higher"),
        (lambda scans: scans.replace(floor="ground"), "have the model's names"),
    ],
)
def test_positions_or_floors_that_contradict_the_model_are_refused(change, cause):
    with pytest.warns(vf.SurveyWarning, match=cause):
        updated = model().update(change(visit(1)))
    assert same_answers(updated, model(), visit(2))
    assert re.search(cause, updated.info()["update"]["refused"])


@pytest.mark.parametrize("wrong", ["unknown", "shifted"])
def test_rooms_that_contradict_the_model_are_refused(wrong):
    locator, scans = vf.fit(home(100, seed=0)), home(50, seed=1)
    labels = "unknown" if wrong == "unknown" else np.roll(scans.label, 50)
    with pytest.warns(vf.SurveyWarning, match="other rooms than their labels"):
        updated = locator.update(scans.replace(label=labels))
    assert updated.info()["scans"] == 400
    assert updated.info()["labels"] == 4


def test_a_new_room_is_added():
    survey = home(100, seed=0)
    updated = vf.fit(survey.drop(label="loft")).update(survey.select(label="loft"))
    assert vf.evaluate(updated, home(100, seed=1)).hit_rate > 0.95


def test_corrections_from_an_odd_corner_keep_the_rooms_scans():
    locator, test = vf.fit(home(400, seed=0)), home(300, seed=1)
    corner = np.random.default_rng(2).normal([-55, -80, -92, -66], 2, (10, 4)).round()
    corrections = vf.Survey(corner[:5], test.aps, label="hall")
    updated = locator.update(corrections)
    assert updated.info()["scans"] == 1605
    assert vf.evaluate(updated, test).hit_rate > vf.evaluate(locator, test).hit_rate - 0.003
    assert (locator.locate_many(corner[5:]).label != "hall").all()
    assert (updated.locate_many(corrections).label == "hall").all()


def test_corrections_of_wrong_fixes_do_no_harm():
    locator, seen, test = vf.fit(home(200, 0, noise=10)), home(200, 1, 10), home(1000, 2, 10)
    wrong = seen[locator.locate_many(seen).label != seen.label][:20]
    updated = locator.update(wrong)
    assert updated.info()["update"]["scans_added"] == 20
    assert updated.info()["update"]["scans_replaced"] == 0
    assert vf.evaluate(updated, test).hit_rate > vf.evaluate(locator, test).hit_rate - 0.01


def test_a_correction_keeps_what_logs_have_taught():
    log, again, test = (renamed(visit(number), APS[::3]) for number in (1, 3, 2))
    taught = model().update(blind(log))
    corrected = taught.update(again[:5])
    assert corrected.aps == taught.aps
    assert error(corrected, test) == pytest.approx(error(taught, test), rel=0.02)
    assert corrected.as_surveyed().aps == APS
    assert corrected.as_surveyed().info()["scans"] == len(visit(0)) + 5


def test_a_whole_new_survey_makes_new_aps_part_of_the_ground_truth():
    locator = vf.fit(visit(0).drop(aps=list(APS[::4])))
    surveyed = locator.update(renamed(visit(1), APS[1::8])).as_surveyed()
    test = renamed(visit(2), APS[1::8])
    assert set(surveyed.aps_in_use) == set(test.aps)
    assert error(surveyed, test) < error(model(), visit(2))


def test_the_same_survey_twice_is_added_once():
    once = model().update(visit(1))
    twice = once.update(visit(1))
    assert twice.info()["update"]["scans_set_aside"] == len(visit(1))
    assert same_answers(once, twice, visit(2))


@pytest.mark.parametrize("kind", ["walked", "degrees", "unnamed"])
def test_other_kinds_of_site_are_surveyed_again(kind, tmp_path):
    changes = {"walks_per_floor": 20, "siblings": 2} if kind == "walked" else {}
    surveys = [visit(number, **changes) for number in range(3)]
    if kind == "degrees":
        surveys = [s.replace(xy=s.xy / 1e5 + 20, coordinates="lonlat") for s in surveys]
    if kind == "unnamed":
        surveys = [vf.Survey(s.rss, xy=s.xy, floor=s.floor) for s in surveys]
    survey, again, test = surveys
    locator = vf.fit(survey)
    locator.update(again.select(floor=1)).save(tmp_path / "new.vtrs")
    updated = vf.load(tmp_path / "new.vtrs")
    assert updated.aps == locator.aps
    assert updated.info()["scans"] > 1.2 * locator.info()["scans"]
    assert error(updated, test) < 1.01 * error(locator, test)


def test_an_empty_part_says_nothing_of_the_others():
    assert same_answers(
        model().update([visit(1)[:0], visit(1)]), model().update(visit(1)), visit(2)
    )


def test_a_surveys_second_half_is_added_whole():
    survey, test = visit(0), visit(2)
    first = survey.places.of_scan % 2 == 0
    updated = vf.fit(survey[first]).update(survey[~first])
    assert updated.info()["scans"] == len(survey)
    report = vf.evaluate(updated, test)
    assert report.mean < 1.02 * error(model(), test)
    assert 0.85 < report.coverage < 0.98


def test_a_few_scans_of_a_second_floor_end_the_certainty_of_the_first():
    updated = vf.fit(visit(0).select(floor=0)).update(visit(0).select(floor=1)[:90])
    assert (updated.locate_many(visit(2).drop(floor=2)).floor_probability < 1).all()


def test_a_floor_surveyed_after_a_rehanging_does_not_draw_the_others_scans():
    losses = []
    for seed in (60, 61, 62):
        old, again, test = (visit(n, seed=seed, aps_per_floor=24) for n in range(3))
        lot = np.random.default_rng(seed).random(len(old.aps))
        stale = vf.fit(old.select(aps=lot < 2 / 3))
        updated = stale.update(later(again.select(floor=1, aps=lot > 1 / 3), 100))
        test = test.select(aps=lot > 1 / 3)
        assert error(updated, test.select(floor=1)) < 0.9 * error(stale, test.select(floor=1))
        before, after = (vf.evaluate(each, test.drop(floor=1)) for each in (stale, updated))
        losses.append(before.floor_rate - after.floor_rate)
    assert np.mean(losses) < 0.02
