"""`fit` and `refit` on surveys that join several visits."""

import numpy as np
import pytest

import vtrs_fast as vf
from tests.upkeep.sites import YEAR, later, model, renamed, same_answers, visit
from vtrs_fast.upkeep.visits import find_replacements, visits_of

APS = visit(0).aps


def one_floor_again():
    again = later(renamed(visit(1).select(floor=1), APS[::2]), 2)
    return later(visit(0), 1).drop(floor=1).join(again)


@pytest.mark.parametrize("how", ["fit", "refit", "refit without times"])
def test_replaced_aps_do_not_draw_other_floors_to_the_later_visit(how):
    joined, elsewhere = one_floor_again(), renamed(visit(2).drop(floor=1), APS[::2])
    untimed = joined.replace(time=None)
    if how == "fit":
        locator = vf.fit(joined)
    else:
        locator = model().refit(joined if how == "refit" else untimed)
    stale = vf.evaluate(model(), elsewhere).floor_rate
    assert vf.evaluate(locator, elsewhere).floor_rate > stale - 0.01
    assert vf.evaluate(vf.fit(untimed), elsewhere).floor_rate < stale - 0.05
    assert locator.aps_in_use == vf.fit(untimed).aps_in_use
    assert locator.info()["scans"] == len(joined)


def test_linked_scans_are_still_known_as_training_scans():
    joined = one_floor_again()
    timed, untimed = vf.fit(joined), vf.fit(joined.replace(time=None))
    assert np.array_equal(timed.model.scan_hashes, untimed.model.scan_hashes)


def test_most_replacements_are_found_without_a_place_in_common():
    joined = one_floor_again()
    is_later = joined.floor == 1
    old, new = find_replacements(joined[~is_later], joined[is_later])
    true_name = dict(zip(APS, renamed(visit(0), APS[::2]).aps, strict=True))
    right = [true_name[joined.aps[a]] == joined.aps[b] for a, b in zip(old, new, strict=True)]
    assert len(right) > 20
    assert np.mean(right) > 0.5


def basement():
    survey = visit(0, floors=4, walks_per_floor=10).fresh()
    rss = survey.rss - 15 * ((survey.floor == 0)[:, None] != (np.arange(64) < 16))
    rss[rss < -95] = np.nan
    fields = {name: getattr(survey, name) for name in ("xy", "floor", "device", "time")}
    return vf.Survey(rss, survey.aps, **fields), survey.floor > 0


def wing():
    survey = visit(0, floors=1, size=(240, 10))
    return survey, survey.xy[:, 0] > 120


def building_that_shares_a_mast():
    survey = visit(0, floors=1, size=(80, 10), buildings=2)
    rss = np.column_stack([survey.rss, np.full((len(survey), 8), -80)])
    fields = {name: getattr(survey, name) for name in ("xy", "building", "time")}
    return vf.Survey(rss, [*survey.aps, *"stuvwxyz"], **fields), survey.building > 0


def one_band_device():
    joined = later(visit(0)).join(later(visit(1)[::3].drop(aps=list(APS[::2]))))
    return joined, np.arange(len(joined)) >= len(visit(0))


@pytest.mark.parametrize("stages", [basement, wing, building_that_shares_a_mast, one_band_device])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_survey_made_in_stages_is_fitted_as_if_made_in_a_day(stages, sign):
    survey, is_second = stages()
    in_stages = survey.replace(time=survey.time + YEAR + sign * is_second * YEAR / 2)
    staged, at_once = vf.fit(in_stages), vf.fit(survey)
    assert staged.aps_in_use == at_once.aps_in_use
    assert staged.info()["scans"] == at_once.info()["scans"]
    assert same_answers(staged, at_once, survey[::5])


def test_a_pause_of_two_weeks_ends_a_visit():
    days = np.array([0, 13, 30, np.nan, 31, 100])
    survey = visit(0)[:6].replace(time=1.7e9 + 86_400 * days)
    assert visits_of(survey, None).tolist() == [0, 0, 1, 0, 1, 2]
