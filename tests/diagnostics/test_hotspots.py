import numpy as np
import pytest

import vtrs_fast as vf
from tests.support.sites import DATA, NO_DATA, site
from vtrs_fast.diagnostics.hotspots import moving_aps

HOTSPOT = "da:a1:19:00:00:01"
WALKED = {"aps_per_floor": 40, "walks_per_floor": 30}


def with_ap(survey, levels):
    """With one more AP, heard at these levels where they are not NaN."""
    levels = (levels + np.random.default_rng(0).normal(0, 3, len(survey))).round()
    fields = ("xy", "floor", "building", "label", "device", "time")
    known = {name: getattr(survey, name) for name in fields}
    return vf.Survey(np.column_stack([survey.rss, levels]), [*survey.aps, HOTSPOT], **known)


def moving(survey):
    return [survey.aps[ap] for ap in np.flatnonzero(moving_aps(survey))]


@pytest.mark.parametrize("level", [-35, -50])
@pytest.mark.parametrize("walks", [[7], [3, 20, 41], range(60)], ids=["one", "three", "all"])
@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_a_hotspot_carried_on_some_walks_moves(level, walks, unit):
    survey = vf.simulate(**WALKED).fresh()
    survey = with_ap(survey, np.where(np.isin(survey.device, walks), level, np.nan))
    assert moving(survey.replace(xy=survey.xy * unit)) == [HOTSPOT]


def test_a_hotspot_on_for_some_places_is_a_finding():
    survey = vf.simulate()
    survey = with_ap(survey, np.where(np.arange(len(survey)) // 150 == 2, -35, np.nan))
    (finding,) = (each for each in vf.diagnose(survey).findings if each.kind == "moving_aps")
    assert finding.aps == (HOTSPOT,)
    assert HOTSPOT in finding.message


def test_an_ap_that_was_carried_to_another_spot_moves():
    survey = vf.simulate(floors=1, aps_per_floor=60, places_per_floor=600, scans_per_place=2)
    spot = np.where((np.arange(len(survey)) % 2 == 0)[:, None], [10, 10], [100, 45])
    level = -25 - 30 * np.log10(np.hypot(*(survey.xy - spot).T) + 1)
    assert moving(with_ap(survey, np.where(level > -90, level, np.nan))) == [HOTSPOT]


def test_a_hotspot_moves_through_rooms():
    survey = vf.simulate(labels=True, devices=3, places_per_floor=300).replace(xy=None)
    assert moving(with_ap(survey, np.where(survey.device == 1, -35, np.nan))) == [HOTSPOT]


def test_an_ap_installed_halfway_is_fixed():
    survey = vf.simulate(**WALKED).fresh()
    level = np.where(survey.device % 2, survey.rss[:, 20], np.nan)
    assert moving(with_ap(survey, level)) == []


@pytest.mark.parametrize(
    "shape",
    [
        WALKED | {"siblings": 2},
        {"size": (10, 8), "floors": 1},
        {"size": (150, 100), "places_per_floor": 40},
        {"size": (200, 6), "devices": 4},
        {"buildings": 3, "dropout": 0.5, "noise": 8},
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_fixed_aps_do_not_move(shape, seed):
    survey = vf.simulate(**shape, labels=True, seed=seed)
    assert moving(survey) == moving(survey.replace(xy=None)) == []


def test_failed_fixes_and_floors_with_their_own_axes_move_no_ap():
    survey = vf.simulate()
    xy = survey.xy + 5e5 + 200 * survey.floor[:, None]
    xy[::4] = 0
    assert moving(survey.replace(xy=xy)) == []


@pytest.mark.skipif(not DATA.is_dir(), reason=NO_DATA)
def test_a_real_surveyor_s_hotspot_moves():
    survey = site("ujiindoorloc")[0]
    for device in (7, 19, 3):
        found = moving(with_ap(survey, np.where(survey.device == device, -35, np.nan)))
        assert HOTSPOT in found
        assert len(found) <= 2
