"""A model grows to three times its size at most, and an update's work is bounded by that size."""

import numpy as np
import pytest

import vtrs_fast as vf
from tests.upkeep.sites import blind, error, model, renamed, visit


def test_the_file_stays_within_three_times_its_size_however_many_aps_appear(tmp_path):
    locator = vf.fit(visit(0, aps_per_floor=48).select(aps=np.arange(144) % 4 == 0))
    locator.save(tmp_path / "first.vtrs")
    for number in range(1, 5):
        log = visit(number, aps_per_floor=48).select(aps=np.arange(144) % 4 <= number)
        locator = locator.update(blind(log))
    locator.save(tmp_path / "last.vtrs")
    assert len(locator.aps) > 50
    assert (tmp_path / "last.vtrs").stat().st_size < 3 * (tmp_path / "first.vtrs").stat().st_size


def test_years_of_surveys_and_logs_stay_within_three_times_the_size(tmp_path):
    locator = model(floors=1)
    locator.save(tmp_path / "first.vtrs")
    for year in range(1, 7):
        survey, log = (visit(2 * year + each, floors=1) for each in (0, 1))
        locator = locator.update(survey).update(blind(renamed(log, log.aps[year::8])))
    locator.save(tmp_path / "last.vtrs")
    assert (tmp_path / "last.vtrs").stat().st_size < 3 * (tmp_path / "first.vtrs").stat().st_size


def at_the_same_points(survey, seed, offsets=0):
    noise = np.random.default_rng(seed).integers(-2, 3, survey.rss.shape)
    return vf.Survey(survey.rss + noise + offsets, survey.aps, xy=survey.xy, floor=survey.floor)


@pytest.mark.parametrize("scans_per_place", [1, 20], ids=["new points", "the same points"])
def test_surveys_that_hear_ever_more_aps_stay_within_the_size(scans_per_place, tmp_path):
    def survey(year, scans):
        shape = {"floors": 1, "aps_per_floor": 48, "places_per_floor": 800 // scans}
        scans = visit(year if scans == 1 else 0, **shape, scans_per_place=scans)
        return at_the_same_points(scans, year).select(aps=np.arange(48) % 6 < 3 + year)

    locator, sizes = vf.fit(survey(0, 20)), []
    for year in range(7):
        if year:
            scans = survey(year, scans_per_place)
            locator = locator.update(scans).update(blind(renamed(scans, scans.aps[year::8])))
            locator = locator.update(survey(year + 10, scans_per_place)[::20])
        locator.save(tmp_path / "site.vtrs")
        sizes.append((tmp_path / "site.vtrs").stat().st_size)
    assert 2 * sizes[0] < max(sizes) < 3 * sizes[0]


def test_a_survey_that_is_larger_than_the_first_is_added_whole():
    first = visit(0, floors=1)[::6]
    updated = vf.fit(first).update(visit(1, floors=1))
    assert updated.info()["scans"] == len(first) + len(visit(1, floors=1))


def test_more_scans_of_the_same_points_keep_the_radius():
    updated = model().update(at_the_same_points(visit(0), seed=1))
    assert updated.info()["scans"] == 2 * len(visit(0))
    assert updated.model.calibration == model().model.calibration


def test_a_full_model_still_follows_the_drift_that_a_survey_shows():
    offsets = 3 * (-1) ** np.arange(len(visit(0).aps))
    full = model().update(visit(1))
    updated = full.update(at_the_same_points(visit(3), 0, offsets))
    test = at_the_same_points(visit(2), 0, offsets)
    assert updated.info()["update"]["full"]
    assert updated.info()["update"]["levels_corrected"]
    assert error(updated, test) < 0.95 * error(full, test)


def test_no_more_scans_are_compared_than_the_model_has():
    log = blind(visit(1).join(visit(2)).join(visit(3)))
    assert model().update(log).info()["update"]["scans"] == len(visit(0))
