import json

import numpy as np
import pytest

from vtrs_fast.diagnostics.weak_areas import weak_areas
from vtrs_fast.survey.places import Locations


def explain(rows):
    return "poor", f"{len(rows)} fare badly"


@pytest.mark.parametrize(("coordinates", "scale"), [("planar", 1), ("lonlat", 1 / 111_195)])
def test_bad_scans_pool_into_areas_worst_first(coordinates, scale):
    rng = np.random.default_rng(0)
    xy, floor = rng.uniform(0, 60, (4000, 2)), rng.integers(2, size=4000)
    badness = np.ones(4000)
    badness[(np.hypot(*(xy - 15).T) < 5) & (floor == 1)] = 4
    badness[(np.hypot(*(xy - 45).T) < 5) & (floor == 0)] = 9
    badness[np.hypot(*(xy - (50, 10)).T).argmin()] = 15  # a fluke
    xy[:5] = np.nan
    where = Locations(xy * scale, floor, None, None)
    areas = weak_areas(where, coordinates, badness, 5, explain, above=3)
    assert [area.floor for area in areas] == [0, 1]
    found = np.array([(area.x, area.y) for area in areas]) / scale
    np.testing.assert_allclose(found, [(45, 45), (15, 15)], atol=2)
    assert areas[0].badness == badness[areas[0].scans].mean()
    assert json.loads(json.dumps(areas[0].to_dict()))["cause"] == "poor"
    assert weak_areas(where, coordinates, np.ones(4000), 5, explain, above=3) == []


def test_without_positions_an_area_is_a_room():
    where = Locations(None, None, None, np.repeat(["hall", "lab", "loft"], 10))
    areas = weak_areas(where, "planar", np.repeat([0, 0.6, 1], 10), 0, explain, above=0.3)
    assert list(map(str, areas)) == [
        "loft (10 scans): 10 fare badly",
        "lab (10 scans): 10 fare badly",
    ]
