import json

import pytest

import vtrs_fast as vf
from vtrs_fast.plotting.plans import plan_of, read_plans, require_some_plan

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("floor-1.png", "floor2.png", "hall, east.png", "floorplan.png"):
        (tmp_path / name).write_bytes(PNG)
    (tmp_path / "floor-1.json").write_text(json.dumps({"map_info": {"width": 8, "height": 6}}))
    (tmp_path / "floor2.json").write_text(json.dumps({"extent": [1, 2, 3, 4], "building": "A"}))
    (tmp_path / "drawing.svg").write_text("<svg/>")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (".", [((0, 8, 0, 6), "-1", None), ((1, 2, 3, 4), "2", "A")]),
        ("floor2.png,floor=G", [((1, 2, 3, 4), "G", "A")]),
        ("hall, east.png,80,45", [((0, 80, 0, 45), None, None)]),
        ("floorplan.png, -5, 5, 9, 0, building=B 1", [((-5, 5, 9, 0), None, "B 1")]),
    ],
)
def test_every_way_to_give_a_plan(typed, expected):
    assert [(plan.extent, plan.floor, plan.building) for plan in read_plans(typed)] == expected


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("floorplan.png", "needs its extent"),
        ("floorplan.png,1,2,3", "left, right, bottom, top"),
        ("floorplan.png,0,nan", "with an area above 0"),
        ("floorplan.png,1,1,level=2", "has no 'level'"),
        ("drawing.svg,1,1", "not a PNG"),
        (["floorplan.png,1,1", "hall, east.png,1,1"], "two plans are for every floor"),
    ],
)
def test_mistakes_are_named(typed, message):
    with pytest.raises(vf.InputError, match=message):
        read_plans(typed)


def test_a_floor_gets_the_plan_that_suits_it_best():
    anywhere, first, annex = (vf.Plan(PNG, (1, 1), *names) for names in ((), ("1",), (1, "annex")))
    plans = [anywhere, first, annex]
    assert plan_of(plans, 1.0, "main") is first
    assert plan_of(plans, "1", "annex") is annex
    assert plan_of(plans, 2, "annex") is anywhere
    assert plan_of([first], None, None) is first
    assert plan_of([first], 2) is None
    with pytest.raises(vf.InputError, match=r"for 'floor 1'.* floors are 2, 3"):
        require_some_plan([first], [(2, None), (3, None)])
