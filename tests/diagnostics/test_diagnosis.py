import json

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.diagnostics.diagnosis import diagnose


def findings(survey):
    return {finding.kind: finding for finding in diagnose(survey).findings}


def with_readings(survey, rss, aps=None):
    return vf.Survey(rss, aps or survey.aps, xy=survey.xy, floor=survey.floor)


@pytest.mark.parametrize(
    "settings", [{}, {"labels": True}, {"buildings": 3, "scans_per_place": 1}, {"size": (90, 3)}]
)
def test_a_sound_survey_has_no_findings(settings):
    assert findings(vf.simulate(**settings)) == {}


def test_the_summary_counts_what_the_survey_holds():
    survey = vf.Survey(
        [[-40, np.nan], [-42, -80], [-70, -50]], xy=[[0, 1], [0, 1], [4, 3]], floor=[-1, -1, 2]
    )
    assert diagnose(survey).summary == {
        "scans": 3,
        "aps": 2,
        "places": 2,
        "labels": None,
        "floors": [-1, 2],
        "buildings": None,
        "devices": None,
        "coordinates": "planar",
        "x": {"min": 0, "max": 4},
        "y": {"min": 1, "max": 3},
        "rss": {"min": -80, "max": -40},
        "aps_per_scan": {"min": 1, "median": 2, "max": 2},
        "scans_per_place": {"min": 1, "median": 1.5, "max": 2},
    }


def test_empty_repeated_and_copied_scans_are_told_apart():
    survey = vf.simulate()
    rss = survey.rss.copy()
    rss[[10, 11]] = np.nan
    rss[3], rss[500] = rss[1], rss[20]
    found = findings(with_readings(survey, rss))
    assert {kind: finding.scans.tolist() for kind, finding in found.items()} == {
        "empty_scans": [10, 11],
        "repeated_scans": [3],
        "copied_scans": [500],
    }


def test_thin_places_are_named():
    survey = vf.simulate(scans_per_place=10).drop(range(12, 20))
    (finding,) = diagnose(survey).findings
    assert (finding.kind, finding.scans.tolist()) == ("thin_places", [10, 11])
    assert "has 2" in finding.message


def test_rare_and_silent_aps_can_be_dropped():
    survey = vf.simulate()
    more = np.full((len(survey), 2), np.nan)
    more[:2, 0] = -80
    flawed = with_readings(survey, np.hstack([survey.rss, more]), [*survey.aps, "hotspot", "off"])
    found = findings(flawed)
    assert (found["rare_aps"].aps, found["silent_aps"].aps) == (("hotspot",), ("off",))
    assert findings(flawed.drop(aps=found["rare_aps"].aps + found["silent_aps"].aps)) == {}


@pytest.mark.parametrize("coordinates", ["planar", "lonlat"])
def test_a_position_far_from_the_building_is_stray(coordinates):
    survey = vf.simulate(scans_per_place=1)
    xy = survey.xy + 5000 if coordinates == "planar" else survey.xy * 1e-5 + (24, 61)
    xy[7] = 0
    (finding,) = diagnose(survey.replace(xy=xy, coordinates=coordinates)).findings
    assert (finding.kind, finding.scans.tolist()) == ("stray_positions", [7])


def test_a_position_far_from_its_label_is_stray():
    survey = vf.simulate(scans_per_place=20, floors=1)
    xy = survey.xy.copy()
    xy[[44, 45]] = xy[0]
    found = findings(survey.replace(xy=xy, label=survey.places.of_scan))
    assert found["stray_positions"].scans.tolist() == [44, 45]
    assert f"label {survey.places.of_scan[44]} " in found["stray_positions"].message


@pytest.mark.parametrize(
    "survey",
    [
        vf.Survey(np.zeros((0, 2)), xy=np.zeros((0, 2))),
        vf.Survey([[np.nan]], label="hall"),
        vf.Survey([[-50], [-50]]),
        vf.Survey(np.full((5000, 3), -50), xy=(1, 2), label="hall", building="A", device="a"),
    ],
    ids=repr,
)
def test_degenerate_surveys_give_strict_json(survey):
    text = json.dumps(diagnose(survey).to_dict(), allow_nan=False)
    assert json.loads(text)["scans"] == len(survey)


def test_hunan_has_two_stray_rows(data_dir):
    survey = vf.read_survey(data_dir / "hunan/Training_Data.xlsx")
    assert survey.label[findings(survey)["stray_positions"].scans].tolist() == [154, 154]


def test_a_diagnosis_prints_its_findings():
    survey = vf.Survey([[-40], [np.nan]], label=["a", "b"])
    assert str(vf.diagnose(survey)) == "empty_scans: no AP is heard in 1 scan (50.0%)"
    assert str(vf.diagnose(survey[:1])) == "No flaw was found."


def test_a_diagnosis_has_a_short_repr_and_escapes_names_in_html():
    diagnosis = vf.diagnose(vf.Survey([[-50, None]], aps=["a", "<b>x</b>"]))
    assert repr(diagnosis) == "<Diagnosis of 1 scan: silent_aps>"
    assert "&lt;b&gt;x" in diagnosis._repr_html_()
    assert "<b>" not in diagnosis._repr_html_()
