import pickle

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.survey.geo import LocalPlane, distances

TOWNS = [(103.8, 1.3), (19, 69.6), (-70.9, -53.2), (179.9999, 65), (19.1, 69.7)]


def placed(survey, name, longitude, latitude):
    xy = survey.xy / [111195 * np.cos(np.radians(latitude)), 111195] + [longitude, latitude]
    aps = [f"{name}{number}" for number in range(10)]
    xy[:, 0] = (xy[:, 0] + 180) % 360 - 180
    return vf.Survey(survey.rss, aps, xy=xy, coordinates="lonlat", building=name)


def test_distances_on_the_plane_are_true_in_each_town():
    survey = vf.simulate(floors=1, scans_per_place=1)
    towns = [placed(survey, "a", *town).xy for town in TOWNS]
    plane = pickle.loads(pickle.dumps(LocalPlane.around(np.concatenate(towns))))
    assert plane.is_on_earth()
    for lonlat in towns:
        xy = plane.to_metres(lonlat)
        true = distances(lonlat, lonlat[::-1], "lonlat")
        assert distances(xy, xy[::-1], "planar") == pytest.approx(true, rel=2e-3)
        assert np.transpose(plane.to_degrees(*xy.T)) == pytest.approx(lonlat, abs=1e-9)
        assert plane.to_degrees(*xy[0].tolist()) == pytest.approx(lonlat[0], abs=1e-9)


def test_one_site_has_a_plane_of_three_numbers():
    plane = LocalPlane.around(np.array([[10, 60], [10.002, 60.001], [10.004, 60.002]]))
    assert plane == pytest.approx((10.002, 60.001, 55_596), abs=1)


@pytest.mark.parametrize(
    "numbers", [(0, 0), (0, 0, 1e5, 7), (0, 0, 1e5, 7, 0), (0, 0, 1, 7, 1, 6, 1)]
)
def test_a_damaged_plane_is_not_on_earth(numbers):
    assert not LocalPlane(*numbers).is_on_earth()


@pytest.mark.parametrize("method", ["graded", "wknn"])
def test_a_radius_does_not_depend_on_the_latitude_of_another_building(method, tmp_path):
    other = vf.simulate(floors=1, places_per_floor=200)
    survey, later = (vf.simulate(floors=1, seed=1, visit=visit) for visit in (0, 1))

    def report(there, here):
        both = placed(other, "a", *there).join(placed(survey, "b", *here))
        vf.fit(both, method).save(tmp_path / "both.vtrs")
        return vf.evaluate(vf.load(tmp_path / "both.vtrs"), placed(later, "b", *here))

    near, far = report((10, 50), (10.1, 50)), report(*TOWNS[:2])
    assert far.median_radius == pytest.approx(near.median_radius, rel=0.1)
    assert far.mean == pytest.approx(near.mean, rel=0.05)
