import json
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.evaluation import trials
from vtrs_fast.methods.registry import METHODS

QUICK = ["knn", "wknn"]


def accuracy(comparison):
    return {name: report.to_dict() for name, report in comparison.reports.items()}


def fit_after(monkeypatch, action):
    """Make `compare` call `action(survey, method)` at the start of each fit."""

    def fit(survey, method, **settings):
        action(survey, method)
        return vf.fit(survey, method, **settings)

    monkeypatch.setattr(trials, "fit", fit)


@pytest.mark.parametrize(("by", "named"), [("auto", "place"), ("later", "later"), ("time", "time")])
def test_every_method_gets_the_split_that_split_gives(building, by, named):
    train, test = vf.split(building[0], by, 0.3, seed=4)
    comparison = vf.compare(building[0], methods=QUICK, by=by, test_share=0.3, seed=4)
    expected = {name: vf.evaluate(vf.fit(train, name), test).to_dict() for name in QUICK}
    assert accuracy(comparison) == expected
    assert (comparison.split, comparison.test_scans) == (named, len(test))


def test_all_the_methods_run_by_default(building):
    comparison = vf.compare(*building)
    assert tuple(comparison) == METHODS
    for name, trial in comparison.items():
        if name == "dnn-knn" and "'dnn' extra" in (trial.skipped or ""):
            continue
        assert min(trial.fit_seconds, trial.batch_seconds, trial.single_seconds) > 0
        row = next(line for line in str(comparison).splitlines() if line.startswith(f"{name}  "))
        assert row.split()[1] == f"{trial.report.mean:.3f}"


def test_names_and_settings(building):
    wide = ("knn", {"neighbors": 7})
    listed = vf.compare(*building, ["knn", wide, "knn"])
    assert list(listed) == ["knn", "knn neighbors=7", "knn (2)"]
    named = vf.compare(*building, {"<b>wide": wide})
    expected = vf.evaluate(vf.fit(building[0], "knn", neighbors=7), building[1]).mean
    assert named["<b>wide"].report.mean == listed["knn neighbors=7"].report.mean == expected
    assert "&lt;b&gt;wide" in named._repr_html_()
    assert list(vf.compare(*building, "knn")) == ["knn"]


def test_an_estimator(building):
    tree = pytest.importorskip("sklearn.tree").DecisionTreeRegressor(random_state=0)
    trial = vf.compare(*building, [tree])["DecisionTreeRegressor"]
    assert trial.report.mean == vf.evaluate(vf.fit(building[0], tree), building[1]).mean


def test_a_missing_extra_is_shown(building, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    comparison = vf.compare(*building, ["dnn-knn", "knn"])
    assert list(comparison.reports) == ["knn"]
    assert "'dnn' extra" in comparison["dnn-knn"].skipped
    assert "dnn-knn was skipped" in str(comparison)


def test_a_refusal_is_shown(building, monkeypatch):
    def refuse(survey, method):
        if method == "knn" and len(survey) == len(building[0]):
            raise vf.LimitError("too many scans")

    fit_after(monkeypatch, refuse)
    comparison = vf.compare(*building, QUICK)
    assert "knn was skipped: too many scans" in str(comparison)
    first, second = json.loads(json.dumps(comparison.to_dict(), allow_nan=False))["methods"]
    assert (first["name"], first["report"], first["skipped"]) == ("knn", None, "too many scans")
    assert second["report"]["mean"] == comparison["wknn"].report.mean
    pytest.importorskip("pandas")
    np.testing.assert_array_equal(comparison.to_frame()["mean"], [np.nan, second["report"]["mean"]])


def test_a_fits_warning_becomes_a_note(building):
    comparison = vf.compare(*building, [("vtrs", {"k": 0.5})])
    (note,) = comparison["vtrs k=0.5"].notes
    assert "match no rule" in note
    assert "vtrs k=0.5: " in str(comparison)


def test_the_first_fits_compiling_is_off_the_clock(building, monkeypatch):
    delays = [1000.0]
    lost = []
    fit_after(monkeypatch, lambda survey, method: lost.append(delays.pop() if delays else 0))
    monkeypatch.setattr(trials, "perf_counter", lambda: time.perf_counter() + sum(lost))
    assert vf.compare(*building, "knn")["knn"].fit_seconds < 1000
    assert sum(lost) == 1000


def test_a_leak_warning_leads_once(building):
    text = str(vf.compare(building[0], building[0], QUICK))
    assert text.startswith("Warning: 400 of 400 test scans also stand")
    assert text.count("Warning") == 1


def test_labels_only_and_unnamed_columns(building):
    train = building[0]
    survey = vf.Survey(train.rss, label=train.floor)
    comparison = vf.compare(survey, methods=QUICK)
    assert comparison.split == "later"
    assert comparison["knn"].report.hit_rate > 0.5
    assert "mean" not in str(comparison)


def test_progress(building):
    calls = []
    vf.compare(*building, QUICK, progress=lambda *call: calls.append(call))
    assert calls == [("knn", 0), ("wknn", 0.5), ("wknn", 1)]


@pytest.mark.parametrize("kind", ["threads", "processes", "dask"])
@pytest.mark.slow
def test_an_executor_gives_the_local_answers(building, kind):
    if kind == "dask":
        distributed = pytest.importorskip("distributed")
        executor = distributed.Client(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        )
    elif kind == "processes":
        executor = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    else:
        executor = ThreadPoolExecutor(2)
    methods = ["knn", ("wknn", {"neighbors": 0}), "wknn"]
    with executor:
        remote = vf.compare(building[0], methods=methods, executor=executor)
    assert list(remote.reports) == QUICK
    assert accuracy(remote) == accuracy(vf.compare(building[0], methods=methods))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"methods": ["knn", "kmm"]}, vf.InputError, "no method 'kmm'"),
        ({"methods": ["knn", ("knn", {"neighbours": 2})]}, TypeError, "no setting 'neighbours'"),
        ({"methods": []}, vf.InputError, "methods is empty"),
        ({"by": "device"}, vf.InputError, "a test survey is given too"),
        ({"executor": 2}, TypeError, "executor must be"),
        ({"threads": 0}, vf.InputError, "threads must be"),
    ],
)
def test_a_mistake_is_refused_before_any_fit(building, monkeypatch, arguments, error, message):
    fit_after(monkeypatch, lambda survey, method: pytest.fail("a fit was started"))
    with pytest.raises(error, match=message):
        vf.compare(*building, **arguments)
