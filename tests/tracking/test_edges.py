"""Tracks through each interface equal those of `Locator.track`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import vtrs_fast as vf
from vtrs_fast.cli import main


@pytest.fixture
def vtrs(tmp_path, monkeypatch, locator, walks):
    monkeypatch.chdir(tmp_path)
    locator.save("site.vtrs")
    walks.save("walks.csv")

    def run(line, code=0, input=None):
        result = CliRunner().invoke(main, line.split(), input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


def positions(rows):
    return [(row["x"], row["y"]) for row in rows]


@pytest.mark.parametrize("flag", ["", "--sort", "--smooth"])
def test_the_command(vtrs, locator, walks, flag):
    rows = json.loads(vtrs(f"track site.vtrs walks.csv --json {flag}").stdout)
    np.testing.assert_allclose(positions(rows), locator.track(walks, flag == "--smooth").xy)
    assert [row["time"] for row in rows] == walks.time.tolist()


def test_the_command_carries_tracks_from_file_to_file(vtrs, locator, walks, tmp_path):
    (tmp_path / "logs").mkdir()
    walks[:10].save("logs/1.csv")
    walks[10:30].save("logs/2.csv")
    expected = locator.track(walks[:30]).xy
    np.testing.assert_allclose(
        positions(json.loads(vtrs("track site.vtrs logs --json").stdout)), expected
    )
    (tmp_path / "logs/1.csv").rename("logs/3.csv")
    assert "10 scans came after later ones" in vtrs("track site.vtrs logs").stderr
    rows = json.loads(vtrs("track site.vtrs logs --json --sort").stdout)
    np.testing.assert_allclose(positions(rows), np.roll(expected, -10, axis=0))


def test_the_command_sorts_files_with_and_without_ids(vtrs, locator, walks, tmp_path):
    (folder := tmp_path / "logs").mkdir()
    log = walks[:20].fresh().replace(device=None)
    log[10:].save(folder / "a.csv")
    table = np.column_stack([np.nan_to_num(log.rss[:10], nan=100), log.time[:10]])
    np.savetxt(folder / "b.csv", table, "%d", ",", header=",".join([*log.aps, "time"]), comments="")
    rows = json.loads(vtrs("track site.vtrs logs --sort --json").stdout)
    assert [row["x"] for row in rows] == np.roll(locator.track(log).xy[:, 0], 10).tolist()
    assert [row["scan"] is None for row in rows] == [False] * 10 + [True] * 10


def test_the_command_answers_line_by_line(vtrs, locator, walk):
    lines = "".join(json.dumps({"time": time, "scan": scan}) + "\n" for scan, time, _ in walk)
    rows = json.loads(vtrs("track site.vtrs - --live --json", input=lines).stdout)
    tracker = vf.Tracker(locator)
    np.testing.assert_allclose(positions(rows), [tracker.update(*step[:2])[:2] for step in walk])
    untimed = json.dumps(walk[0][0])
    assert ",ok," in vtrs("track site.vtrs - --live", input=untimed).stdout
    assert "--time" in vtrs("track site.vtrs -", code=1, input=untimed).stderr


@pytest.mark.parametrize(("keyword", "kind"), [("track", "live"), ("smooth", "smoothed")])
def test_evaluate_and_compare(vtrs, locator, survey, walks, keyword, kind):
    mean = np.hypot(*(locator.track(walks, kind == "smoothed").xy - walks.xy).T).mean()
    report = vf.evaluate(locator, walks, **{keyword: True})
    assert (report.mean, report.tracking) == (mean, kind)
    assert f"as {kind} tracks" in str(report)
    told = json.loads(vtrs(f"evaluate site.vtrs walks.csv --json --{keyword}").stdout)
    assert told["mean"] == pytest.approx(mean)
    assert vf.compare(survey, walks, "graded", **{keyword: True})["graded"].report.mean == mean
    assert f"as {kind} tracks" in vtrs(f"compare walks.csv -m wknn --{keyword}").stdout


def test_the_plot(vtrs, locator, walks, tmp_path):
    imsave = pytest.importorskip("matplotlib.image").imsave
    from vtrs_fast.evaluation.plots import plot_walk

    climb = walks[120:150]
    imsave(tmp_path / "plan.png", np.ones((4, 4, 3)))
    plans = vf.Plan(tmp_path / "plan.png", (50, 40), floor=0)
    below, above = plot_walk(locator, walks, device=climb.device[0], plans=plans).axes
    assert (len(below.images), len(above.images)) == (1, 0)
    _, true, tracked = (
        np.fmax(a.get_xydata(), b.get_xydata())
        for a, b in zip(below.lines, above.lines, strict=True)
    )
    np.testing.assert_array_equal(true, climb.xy)
    np.testing.assert_array_equal(tracked, locator.track(climb).xy)
    with pytest.raises(vf.InputError, match="no device 'nobody'"):
        plot_walk(locator, walks, device="nobody")
    vtrs("evaluate site.vtrs walks.csv --track --plot-walk walk.png")
    assert (tmp_path / "walk.png").read_bytes().startswith(b"\x89PNG")


def test_the_service(locator, walks, walk):
    server = pytest.importorskip("vtrs_fast.server", exc_type=ImportError)
    from fastapi.testclient import TestClient

    client, state = TestClient(server.create_app(locator)), None
    for (scan, time, ages), fix in zip(walk, locator.track(walks[:30]), strict=True):
        body = {"scan": scan, "time": time, "ages": ages, "state": state}
        answer = client.post("/v1/track", json=body).json()
        state = answer.pop("state")
        assert answer == fix.to_dict()
    for change, cause in (
        ({"state": state[:-8]}, "damaged"),
        ({"state": "A" * 4000}, '"state"'),
        ({"time": None}, '"time"'),
        ({"time": 1e300}, '"time"'),
        ({"scan": {"a": 5}}, "dBm"),
        ({"device": "a"}, "must be an object"),
    ):
        refusal = client.post("/v1/track", json=body | change)
        assert (refusal.status_code, cause in refusal.json()["detail"]) == (422, True)
    assert "/v1/track" in client.get("/openapi.json").json()["paths"]


@pytest.mark.parametrize("smooth", [False, True])
def test_dask(locator, walks, smooth):
    frames = pytest.importorskip("dask.dataframe")
    import pandas as pd

    from vtrs_fast import dask

    mixed = walks[np.random.default_rng(0).permutation(len(walks))]
    log = pd.DataFrame(mixed.rss, columns=mixed.aps)
    log = log.assign(tag=mixed.device.astype(str), time=pd.to_datetime(mixed.time, unit="s"))
    ages = pd.DataFrame(map(mixed.ages, range(len(mixed))))
    log, ages = (frames.from_pandas(each, npartitions=3) for each in (log, ages))
    fixes = dask.track(locator, log, ages=ages, smooth=smooth, device="tag").compute().sort_index()
    np.testing.assert_allclose(fixes[["x", "y"]], locator.track(mixed, smooth).xy)
    assert list(fixes.columns[:3]) == ["tag", "time", "x"]
    with pytest.raises(vf.InputError, match="device="):
        dask.track(locator, log)
