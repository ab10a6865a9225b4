"""Answers from anywhere, breakdowns and targets."""

import numpy as np
import pytest

import vtrs_fast as vf

TEST = vf.Survey(
    np.full((6, 1), -50.0),
    xy=[(10 * index, 0) for index in range(6)],
    floor=[0, 0, 0, 1, 1, 1],
    label=list("aabbcc"),
    device=["p", "q", "p", "q", "p", None],
    time=range(6),
)
XY = TEST.xy + [(0, off) for off in (0, 3, 5, 1, 8, np.nan)]


@pytest.fixture(scope="module")
def mine():
    return vf.score(TEST, XY, floor=[0, 0, 0, 0, 1, None], radius=4, name="mine")


def test_a_report_worked_by_hand(mine):
    assert (mine.method, mine.mean, mine.unlocated, mine.floor_rate) == ("mine", 3.4, 1, 4 / 6)
    assert (mine.coverage, mine.median_radius, mine.ipin) == (3 / 5, 4, 8)
    assert mine.hit_rate is mine.building_rate is mine.leaked is None
    assert [mine.within(d) for d in (0, 4, 5, 100)] == [1 / 6, 2 / 6, 3 / 6, 4 / 6]


def test_a_scan_without_a_fix_earns_no_floor():
    report = vf.score(TEST, XY, floor=TEST.floor, label=TEST.label)
    assert (report.unlocated, report.floor_rate, report.hit_rate) == (1, 5 / 6, 5 / 6)


@pytest.mark.parametrize(
    "names", [("Y", "X", "Floor"), ("lat", "lon", "floor"), ("pred_y", "pred_x", "pred_floor")]
)
def test_a_frames_columns_are_named_as_a_files(names):
    pandas = pytest.importorskip("pandas")
    columns = dict(zip(names, (XY[:, 1], XY[:, 0], TEST.floor), strict=True))
    report = vf.score(TEST, pandas.DataFrame(columns | {"label": None, "time": 0, "note": ""}))
    assert (report.mean, report.floor_rate, report.hit_rate) == (3.4, 5 / 6, None)
    assert vf.score(TEST, pandas.DataFrame(XY)).mean == 3.4
    rooms = pandas.DataFrame({"x": np.nan, "y": np.nan, "Room": TEST.label})
    assert vf.score(TEST, rooms).hit_rate == 1


def test_what_was_not_given_is_none():
    positions, labels = vf.score(TEST, xy=XY), vf.score(TEST, label=list("abbbc") + [""])  # noqa: RUF005
    assert positions.floor_rate is positions.coverage is positions.ipin is None
    assert positions.within(5) is positions.by("floor")[0].within(5) is None
    assert positions.within(5, any_floor=True) == 4 / 6
    assert "a wrong floor goes unnoticed" in positions.warnings[-1]
    assert (labels.hit_rate, labels.unlocated, labels.mean, labels.within(5)) == (
        4 / 6,
        1,
        None,
        None,
    )


@pytest.mark.parametrize(
    "floors", [list("000111"), [0.0, 0, 0, 1, 1, 1], ["00", "00", "00", 1, 1, 1]]
)
def test_floors_match_however_they_are_spelt(floors):
    assert vf.score(TEST, floor=floors).floor_rate == 1


@pytest.mark.parametrize("form", ["fixes", "to_dict", "to_frame"])
def test_a_locators_fixes_score_as_it_evaluates(building, form):
    if form == "to_frame":
        pytest.importorskip("pandas")
    train, test = building
    test = test.join(
        train[:3],
        vf.Survey(np.full((1, 20), np.nan), test.aps, (0, 0), 0, 0, device=test.device[0], time=0),
    )
    locator = vf.fit(train, "wknn")
    fixes = locator.locate_many(test)
    scored = vf.score(
        test, fixes if form == "fixes" else getattr(fixes, form)(), train=train, name="wknn"
    )
    assert scored.to_dict() == vf.evaluate(locator, test).to_dict()
    assert (scored.leaked, scored.unlocated) == (3, 1)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({}, "no answers"),
        ({"xy": XY[:5]}, "a row for each test scan"),
        ({"xy": np.full((6, 2), np.inf)}, "not finite"),
        ({"xy": XY, "radius": -1}, "radius of 0 or more"),
        ({"floor": 0, "radius": 1}, "needs a position"),
        ({"building": 0}, "nothing to compare"),
        ({"xy": {"position": XY}}, "not 'position'"),
        ({"xy": XY, "unit": "dbm"}, "dbm is a unit of readings"),
    ],
)
def test_mistakes_are_named(answers, message):
    with pytest.raises(vf.InputError, match=message):
        vf.score(TEST, **answers)


def test_breakdowns(mine):
    assert {floor: (r.scans, r.floor_rate) for floor, r in mine.by("floor").items()} == {
        0: (3, 1),
        1: (3, 1 / 3),
    }
    assert {name: r.mean for name, r in mine.by("device").items()} == {
        None: None,
        "p": 13 / 3,
        "q": 2,
    }
    assert mine.by("label")["b"].by("floor")[1].mean == 1
    with pytest.raises(vf.InputError, match="no buildings"):
        mine.by("building")
    pytest.importorskip("pandas")
    scans = mine.by("floor")[1].per_scan()
    assert scans[["device", "time"]].to_dict("index")[4] == {"device": "p", "time": 4}


@pytest.mark.parametrize(
    ("target", "unit", "share", "passed"),
    [
        ("50% within 5 m", None, 3 / 6, True),
        ("50% of the scans within 5 m.", None, 3 / 6, True),
        ("50.1 %  within 5", None, 3 / 6, False),
        ("50% within 4,5m", "m", 2 / 6, False),
        ("50% within 1 m", "ft", 2 / 6, False),
        ("50% within 500 cm", "metres", 3 / 6, True),
        ("60% on the right floor", None, 4 / 6, True),
    ],
)
def test_targets(mine, target, unit, share, passed):
    verdict = vf.score(TEST, mine.outcomes.fixes, unit=unit).meets(target)
    assert (verdict.share, verdict.passed, bool(verdict)) == (share, passed, passed)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("90 within 5", "a target reads"),
        ("190% within 5", "a target reads"),
        ("90% within 1,000", "a target reads"),
        ("90% within 5 ft", "name the unit"),
        ("90% right label", "needs the label"),
    ],
)
def test_a_target_that_cannot_be_judged(mine, target, message):
    with pytest.raises(vf.InputError, match=message):
        mine.meets(target)


def test_training_scans_never_pass(building):
    verdict = vf.evaluate(vf.fit(building[0], "wknn"), building[0]).meets("50% within 5 m")
    assert verdict.share > 0.9
    assert str(verdict).startswith("FAIL")
    assert "training scans" in str(verdict)


def test_an_estimator_is_credited_with_its_own_answers_only(building):
    dummy = pytest.importorskip("sklearn.dummy")
    comparison = vf.compare(*building, [dummy.DummyRegressor(), dummy.DummyClassifier()])
    regressor, classifier = comparison.reports.values()
    assert regressor.floor_rate is regressor.ipin is regressor.within(99) is None
    assert regressor.coverage is classifier.coverage is None
    assert classifier.floor_rate == 0.5


def test_tracking_lends_an_estimator_no_position():
    dummy = pytest.importorskip("sklearn.dummy")
    survey, walks = vf.simulate(floors=1), vf.simulate(floors=1, walks_per_floor=4, visit=1)
    locator = vf.fit(survey, dummy.DummyRegressor())
    assert vf.evaluate(locator, walks, smooth=True).mean > 0.95 * vf.evaluate(locator, walks).mean


@pytest.mark.filterwarnings("ignore:Outlier label")
def test_a_scan_that_an_estimator_declines_is_unlocated(building):
    neighbors = pytest.importorskip("sklearn.neighbors")
    locator = vf.fit(building[0], neighbors.RadiusNeighborsClassifier(1e-3, outlier_label=-1))
    report = vf.evaluate(locator, building[1].join(building[0][:2]))
    assert (report.unlocated, report.mean) == (len(building[1]), 0)
