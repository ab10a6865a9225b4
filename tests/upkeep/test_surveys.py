"""Updates from scans with positions or labels, and fits of old and new scans joined."""

import numpy as np
import pytest

import vtrs_fast as vf
from benchmarks.sites import DATA, NO_DATA, site
from tests.upkeep.sites import SITE, YEAR, error, later, model, renamed, same_answers, visit

APS = visit(0).aps
SHUFFLED = np.random.default_rng(0).permutation(APS).tolist()


def mend(how, locator, old, again):
    if how == "update":
        return locator.update(again)
    return locator.refit((old if how == "join" else old.drop(floor=1)).join(again))


@pytest.mark.parametrize("how", ["update"])
def test_a_resurveyed_floor_gains_and_the_others_do_not_lose(how):
    old = later(visit(0), 1)
    stale, test = vf.fit(old), renamed(visit(2), APS[::2])
    mended = mend(how, stale, old, later(renamed(visit(1).select(floor=1), APS[::2]), 2))
    there, elsewhere = test.select(floor=1), test.drop(floor=1)
    assert error(mended, there) < 0.85 * error(stale, there)
    before, after = (vf.evaluate(each, elsewhere) for each in (stale, mended))
    assert after.floor_rate >= before.floor_rate - 0.01
    assert after.mean < before.mean


@pytest.mark.slow
@pytest.mark.skipif(not DATA.exists(), reason=NO_DATA)
@pytest.mark.parametrize("how", ["update"])
def test_the_same_on_ujiindoorloc(how):
    old, test = site("ujiindoorloc")
    again = renamed(old.select(floor=1), old.aps[::2])
    stale, elsewhere = vf.fit(old), renamed(test.drop(floor=1), old.aps[::2])
    mended = mend(how, stale, old, again.replace(time=again.time + 3e7))
    assert vf.evaluate(mended, elsewhere).floor_rate >= vf.evaluate(stale, elsewhere).floor_rate


def test_refit_with_fewer_aps_keeps_every_scan():
    old = visit(0).replace(time=None)
    assert vf.fit(old).refit(old.drop(aps=list(APS[:12]))).info()["scans"] == len(old)


def test_visits_between_which_nothing_changed_are_fitted_as_they_are():
    joined = later(visit(0), 1).join(later(visit(1), 2))
    assert vf.fit(joined).info()["scans"] == len(joined)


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


@pytest.mark.parametrize("part", ["wing", "building"])
def test_a_part_that_was_surveyed_weeks_later_is_no_change(part):
    shape = {"size": (240, 10)} if part == "wing" else {"size": (80, 10), "buildings": 2}
    survey, test = (visit(number, floors=1, **shape) for number in (0, 2))
    is_late = (
        survey.xy[:, 0] > np.median(survey.xy[:, 0]) if part == "wing" else survey.building > 0
    )
    if part == "building":  # both hear a mast
        rss = np.column_stack([survey.rss, np.full((len(survey), 8), -80)])
        aps = [*survey.aps, *"stuvwxyz"]
        survey = vf.Survey(rss, aps, xy=survey.xy, building=survey.building, time=survey.time)
    in_two_visits = survey.replace(time=survey.time + is_late * YEAR)
    assert same_answers(vf.fit(in_two_visits), vf.fit(survey), test)


@pytest.mark.parametrize("axes", [[[100, 0], [0, 100]], [[0, 1], [1, 0]]])
def test_positions_in_another_frame_are_pointed_out(axes):
    with pytest.warns(vf.SurveyWarning, match="origin, axes and unit"):
        model().update(visit(1).replace(xy=visit(1).xy @ np.array(axes)))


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
