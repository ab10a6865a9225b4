import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.validation.parts import misplaced_scans, site_parts

SITE = {"aps_per_floor": 15, "places_per_floor": 150}
UTM = np.array([5e5, 5e6])


def with_failed_fixes(survey, share, origin=UTM):
    failed = np.random.default_rng(1).random(len(survey)) < share
    return survey.replace(xy=np.where(failed[:, None], 0, survey.xy + origin)), failed


def findings(survey):
    return {finding.kind: finding for finding in vf.diagnose(survey).findings}


@pytest.mark.parametrize("share", [0.02, 0.2])
@pytest.mark.parametrize("origin", [UTM, 0], ids=["far", "inside"])
@pytest.mark.parametrize("walks", [0, 20])
def test_failed_fixes_are_misplaced(share, origin, walks):
    survey, failed = with_failed_fixes(vf.simulate(**SITE, walks_per_floor=walks), share, origin)
    assert (misplaced_scans(survey) == failed).all()
    assert (site_parts(survey).of_place[survey.places.of_scan] == failed).all()
    assert findings(survey)["stray_positions"].scans.tolist() == np.flatnonzero(failed).tolist()


def test_failed_fixes_in_degrees_are_misplaced():
    survey = vf.simulate(**SITE)
    survey, failed = with_failed_fixes(survey.replace(xy=survey.xy / 1e5), 0.1, [24, 61])
    assert (misplaced_scans(survey.replace(coordinates="lonlat")) == failed).all()


def test_a_point_really_surveyed_at_the_origin_is_in_place():
    survey = vf.simulate(floors=1, scans_per_place=20)
    assert not site_parts(survey.replace(xy=survey.xy - survey.xy[0])).of_place.any()


def test_slips_of_every_size_are_misplaced():
    survey = vf.simulate(**SITE)
    xy, rows = survey.xy + 100, np.arange(0, 1500, 100)
    xy[rows] *= np.geomspace(10, 1e6, len(rows))[:, None]
    assert np.flatnonzero(misplaced_scans(survey.replace(xy=xy))).tolist() == rows.tolist()


@pytest.mark.parametrize("named", [True, False])
def test_a_wing_with_its_own_origin_is_a_part_and_a_finding(named):
    survey = vf.simulate(aps_per_floor=40, places_per_floor=200)
    wing = survey.xy[:, 0] > 55
    survey = survey.replace(xy=survey.xy + UTM * ~wing[:, None], building=0 if named else None)
    assert (site_parts(survey).of_place[survey.places.of_scan] == wing).all()
    assert not misplaced_scans(survey).any()
    found = findings(survey)
    assert found["other_origin"].scans.tolist() == np.flatnonzero(wing).tolist()
    assert "stray_positions" not in found


@pytest.mark.parametrize("named", [True, False])
def test_buildings_in_other_towns_are_parts_and_no_flaw(named):
    survey = vf.simulate(buildings=4, floors=1)
    towns = np.array([[0, 0], [1e4, 3e5], [2e5, 1e4], [-4e5, 2e5]])[survey.building]
    moved = survey.replace(xy=survey.xy + towns, building=survey.building if named else None)
    part = site_parts(moved).of_place[moved.places.of_scan]
    assert len(set(zip(part, survey.building, strict=True))) == len(set(part)) == 4
    assert not misplaced_scans(moved).any()
    assert not findings(moved).keys() & {"other_origin", "stray_positions"}


def test_a_campus_is_one_part():
    assert not site_parts(vf.simulate(buildings=5, floors=1)).of_place.any()


@pytest.mark.parametrize("method", ["graded", "knn", "wknn", "vtrs"])
@pytest.mark.filterwarnings("ignore:.*match no rule")
@pytest.mark.parametrize("share", [0.05, 0.2])
def test_failed_fixes_do_not_inflate_the_radius(method, share):
    survey, later = vf.simulate(**SITE), vf.simulate(**SITE, visit=1, scans_per_place=1)
    later = later.replace(xy=later.xy + UTM)
    clean, spoilt = (
        vf.evaluate(vf.fit(with_failed_fixes(survey, each)[0], method), later).median_radius
        for each in (0, share)
    )
    assert spoilt < 1.5 * clean
