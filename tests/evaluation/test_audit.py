import json

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.evaluation import cross_validation

WALKED = vf.simulate(walks_per_floor=14, size=(60, 40), aps_per_floor=20)
STANDING = vf.simulate(
    floors=1, places_per_floor=400, scans_per_place=2, size=(80, 60), aps_per_floor=30
)


def test_no_fit_sees_the_walk_that_it_locates(monkeypatch):
    seen = []

    def fit(survey, *arguments, **settings):
        seen.append(set(survey.device))
        return vf.fit(survey, *arguments, **settings)

    monkeypatch.setattr(cross_validation, "fit", fit)
    audit = vf.audit(WALKED, "wknn")
    assert len(seen) == 8
    assert all(sum(walk not in each for each in seen) == 1 for walk in set(WALKED.device))
    known = np.isin(WALKED.device, list(seen[3]))
    expected = vf.evaluate(vf.fit(WALKED[known], "wknn"), WALKED[~known]).errors
    np.testing.assert_array_equal(audit.report.errors[~known], expected)
    assert (audit.report.scans, audit.report.leaked, audit.suspects) == (len(WALKED), 0, [])


@pytest.mark.parametrize("coordinates", ["planar", "lonlat"])
@pytest.mark.parametrize(("shift", "floors"), [(0, 1), (60, 0), (0, 7)])
@pytest.mark.slow
def test_a_misplaced_walk_is_the_only_suspect(shift, floors, coordinates):
    rows = np.arange(30, 60)
    xy, floor = WALKED.xy.copy(), WALKED.floor.copy()
    xy[rows, 0] += shift
    floor[rows] += floors
    xy = xy if coordinates == "planar" else xy / [55_597, 111_195] + [10, 60]
    audit = vf.audit(WALKED.replace(xy=xy, floor=floor, coordinates=coordinates))
    (suspect,) = audit.suspects
    np.testing.assert_array_equal(suspect.scans, rows)
    assert (suspect.device, suspect.floor, suspect.located["floor"]) == (
        WALKED.device[30],
        floors,
        0,
    )
    assert not any(np.isin(area.scans, rows).any() for area in audit.weak_areas)
    assert "it sounds like building 0, floor 0" in " ".join(str(audit).split())
    assert {area.cause for area in audit.weak_areas} == {"gap"}  # as without the mistake
    json.dumps(audit.to_dict(), allow_nan=False)


def test_a_misplaced_stop():
    xy = STANDING.xy.copy()
    xy[:2] = (xy[0] + (40, 30)) % (80, 60)
    assert [each.scans.tolist() for each in vf.audit(STANDING.replace(xy=xy)).suspects] == [[0, 1]]


def test_a_gap_is_told_from_poor_radio():
    def near(spot):
        return np.hypot(*(STANDING.xy - spot).T) < 14

    rng, rss = np.random.default_rng(0), STANDING.rss.copy()
    drowned = near((60, 30))
    rss[drowned] = np.minimum(rss[drowned] + rng.normal(0, 14, rss[drowned].shape), 0)
    kept = ~near((18, 30)) | (STANDING.places.of_scan % 12 == 0)
    areas = vf.audit(vf.Survey(rss, xy=STANDING.xy)[kept]).weak_areas
    assert {area.cause for area in areas if np.hypot(area.x - 18, area.y - 30) < 12} == {"gap"}
    assert {area.cause for area in areas if np.hypot(area.x - 60, area.y - 30) < 14} == {
        "poor_radio"
    }
    assert np.hypot(areas[0].x - 60, areas[0].y - 30) < 14 or areas[0].cause == "gap"


def test_rooms_that_sound_alike_are_weak():
    rng = np.random.default_rng(0)
    rooms = np.repeat(rng.uniform(-85, -40, (5, 8))[[0, 0, 1, 2, 3, 4]], 40, axis=0)
    survey = vf.Survey(rooms + rng.normal(0, 3, rooms.shape), label=np.repeat(list("abcdef"), 40))
    audit = vf.audit(survey)
    assert {(area.label, area.cause) for area in audit.weak_areas} == {
        ("a", "poor_radio"),
        ("b", "poor_radio"),
    }
    assert audit.suspects == []


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_a_corner_that_sounds_like_the_next_room_is_no_suspect(seed):
    survey = vf.simulate(places_per_floor=60, seed=seed)
    room = 100 * survey.floor + (survey.xy // 20).astype(int) @ (10, 1)
    audit = vf.audit(survey.replace(xy=None, label=room))
    assert audit.report.hit_rate < 0.95
    assert audit.suspects == []


def test_a_run_under_another_rooms_name_is_a_suspect():
    rng = np.random.default_rng(0)
    rooms = np.repeat(rng.uniform(-85, -40, (6, 8)), 100, axis=0)
    label = np.repeat(list("abcdef"), 100)
    label[100:125] = "a"
    (suspect,) = vf.audit(vf.Survey(rooms + rng.normal(0, 3, rooms.shape), label=label)).suspects
    assert (suspect.label, suspect.located["label"]) == ("a", "b")
    assert suspect.scans.tolist() == list(range(100, 125))


@pytest.mark.parametrize(("scans", "folds"), [(30_000, 8), (45_000, 5), (90_000, 4)])
def test_a_large_survey_takes_fewer_fits(scans, folds):
    stop = np.arange(scans) // 100
    survey = vf.Survey(np.full((scans, 1), -50), xy=np.column_stack([stop, stop]))
    assert len(set(cross_validation._assign_folds(survey, stop))) == folds


def test_labels_that_name_single_stops_get_no_rate(building):
    survey = building[0].replace(label=building[0].places.of_scan)
    report = vf.audit(survey, "knn").report
    assert (report.hit_rate, report.warnings) == (None, ())


def test_one_stop_cannot_be_audited(building):
    with pytest.raises(vf.InputError, match="all of one walk or stop"):
        vf.audit(building[0][:1])
