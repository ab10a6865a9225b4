"""What commands read beside one table, and what they may write over."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import vtrs_fast as vf


@pytest.mark.parametrize("output", ["out.csv", "out.csv.gz", "out.parquet"])
def test_convert_joins_files_and_replaces_only_its_own_kind(vtrs, survey, later, output):
    Path(output).write_text("room,AP1\nlab,-50\n")
    assert "--force" in vtrs("convert", "survey.csv", "-o", output, code=2).stderr
    vtrs("convert", "survey.csv", "-o", output, "--force")
    result = vtrs("convert", "survey.csv", "test.csv", "-o", output, "--json")
    assert json.loads(result.stdout)["scans"] == len(survey) + len(later)
    assert vf.read_survey(output).scan(-1) == later.scan(-1)


def test_positions_window_and_folders_are_flags_too(vtrs):
    Path("walks").mkdir()
    Path("walks/a.csv").write_text("time,mac,rssi\n0,a,50\n0.5,b,60\n2,a,70\n2.5,b,80\n")
    Path("marks.csv").write_text("time,x,y\n0,0,0\n4,16,0\n")
    flags = ("--positions", "marks.csv", "--window", 1, "--units", "unsigned")
    vtrs("convert", "walks", "-o", "out.csv", *flags)
    survey = vf.read_survey("out.csv")
    assert (survey.xy[:, 0].tolist(), survey.scan(1)) == ([1, 9], {"a": -70, "b": -80})
    vtrs("convert", "walks", "-o", "marks.csv", "--force", *flags, code=2)
    vtrs("convert", "walks", "-o", "walks/a.csv", "--force", *flags, code=2)


@pytest.mark.parametrize("form", [(), ("--json",), ("--jsonl",)])
def test_locate_replaces_only_fixes(vtrs, form):
    before = Path("survey.csv").read_text()
    assert "--force" in vtrs("locate", "site.vtrs", "test.csv", "-o", "survey.csv", code=2).stderr
    assert Path("survey.csv").read_text() == before
    vtrs("locate", "site.vtrs", "test.csv", "-o", "survey.csv", "--force", *form)
    vtrs("locate", "site.vtrs", "test.csv", "-o", "survey.csv")


def test_a_plot_never_replaces_another_picture(vtrs):
    pytest.importorskip("matplotlib")
    Path("plan.png").write_bytes(b"\x89PNG a floor plan")
    vtrs("inspect", "survey.csv", "--plot", "plan.png", code=2)
    for _ in range(2):
        vtrs("inspect", "survey.csv", "--plot", "map.png")


@pytest.mark.parametrize("live", [(), ("--live",)])
def test_each_row_has_its_device_and_time_and_heeds_ages(vtrs, locator, later, live):
    scan, stale = later.scan(0), dict.fromkeys(list(later.scan(0))[:3], 60)
    record = {"device": "ann", "time": 1_700_000_000_500, "scan": scan, "ages": stale}
    result = vtrs("locate", "site.vtrs", "-", "--jsonl", *live, input=json.dumps(record))
    fix = locator.locate(scan, stale).to_dict()
    assert json.loads(result.stdout) == fix | {"device": "ann", "time": 1_700_000_000.5}
    assert fix != locator.locate(scan).to_dict()


def test_inspect_prints_flags_that_read_the_file_the_same_way(vtrs):
    pinned = next(
        line for line in vtrs("inspect", "survey.csv").stdout.splitlines() if line[:2] == "--"
    )
    assert "--label label" in pinned
    vtrs("convert", "survey.csv", "-o", "inferred.csv")
    vtrs("convert", "survey.csv", "-o", "pinned.csv", *shlex.split(pinned))
    assert Path("pinned.csv").read_bytes() == Path("inferred.csv").read_bytes()


def test_each_survey_of_a_comparison_has_its_own_positions(vtrs, survey, later):
    for name, part in {"train": survey, "test": later}.items():
        np.savetxt(f"{name}_rss.csv", np.nan_to_num(part.rss, nan=100), "%d", ",")
        np.savetxt(f"{name}_crd.csv", part.xy, "%.2f", ",")
    positions = ["--positions", "train_crd.csv", "--positions", "test_crd.csv"]
    result = vtrs("compare", "train_rss.csv", "test_rss.csv", *positions, "-m", "knn")
    assert f"{len(later)} " in result.stdout
