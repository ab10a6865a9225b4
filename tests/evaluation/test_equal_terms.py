"""Plain objects, reports and locators in a comparison; its runs, differences and exports."""

import csv
import json

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import vtrs_fast as vf


class Nearest:
    def __init__(self):
        self.fits, self.asked, self.threads = [], [], set()

    def fit(self, survey, seed, shift=0):
        assert not self.fits, "it still knows another run's scans"
        self.fits.append((survey, seed, shift))

    def predict(self, scans):
        self.asked.append(scans)
        self.threads |= {pool["num_threads"] for pool in threadpool_info()}
        survey, _, shift = self.fits[0]
        ours, theirs = (np.nan_to_num(each.rss, nan=-105) for each in (survey, scans))
        rows = ((theirs[:, None] - ours) ** 2).sum(axis=2).argmin(axis=1)
        return {"xy": survey.xy[rows] + shift, "floor": survey.floor[rows]}


def test_a_plain_object_sees_all_of_the_training_and_none_of_the_truth(building):
    train, test = building
    shuffled = vf.Survey(test.rss[:, ::-1], test.aps[::-1], test.xy, test.floor, time=test.time)
    method, built_in = Nearest(), ("scan-knn", {"unheard_dbm": -105})
    with threadpool_limits(2):
        own, ours = vf.compare(train, shuffled, [method, built_in], seed=3, threads=1).values()
    assert method.fits == [(train, 3, 0)]
    assert method.threads == {1}
    for scans in method.asked:
        assert scans.xy is scans.floor is scans.building is scans.label is None
    np.testing.assert_array_equal(method.asked[0].time, test.time)
    assert own.report.mean == pytest.approx(ours.report.mean, rel=0.01)
    assert (own.report.leaked, own.report.coverage) == (0, None)
    assert min(own.fit_seconds, own.batch_seconds, own.single_seconds) > 0


def test_a_plain_objects_mistakes_name_it(building):
    class Short(Nearest):
        def predict(self, scans):
            return np.zeros((3, 2))

    class Tabular(Nearest):
        def fit(self, X, y): ...

    with pytest.raises(vf.InputError, match=r"Short\.predict: xy must have a row for each"):
        vf.compare(*building, Short())
    with pytest.raises(TypeError, match=r"Tabular\.fit is called with the training survey"):
        vf.compare(*building, Tabular())
    with pytest.raises(TypeError, match="pass it to compare"):
        vf.fit(building[0], Nearest())


def test_reports_and_locators_join(building, report):
    train, test = building
    mine = vf.score(test, test.xy + np.array([3, 4]), name="mine", unit="m")
    comparison = vf.compare(train, test, ["wknn", vf.fit(train, "wknn"), mine])
    assert list(comparison) == ["wknn", "wknn (2)", "mine"]
    assert comparison.difference("wknn (2)", "wknn") == (0, 0, 0)
    assert comparison.difference("mine", "wknn").value == pytest.approx(5 - report.mean)
    assert {each.unit for each in comparison.reports.values()} == {"metres"}
    assert vf.compare(test, methods=[report, mine]).difference("mine", "wknn").clear
    with pytest.raises(vf.InputError, match="do not both have a floor_rate"):
        comparison.difference("mine", "wknn", "floor_rate")
    for arguments in ((train, test[::-1]), (train, None)):
        with pytest.raises(vf.InputError, match="other scans"):
            vf.compare(*arguments, ["knn", mine])


@pytest.mark.parametrize("figure", ["mean", "median", "p90", "floor_rate"])
def test_a_paired_interval_agrees_with_a_plain_bootstrap(building, figure):
    test, rng = building[1], np.random.default_rng(0)
    place = test.places.of_scan
    shared = rng.exponential(3, 80)[place]
    errors = [
        shared + rng.uniform(0, width, 80)[place] + rng.uniform(0, 0.1, 400) for width in (2, 1)
    ]
    reports = [
        vf.score(test, test.xy + each[:, None] * [1, 0], floor=test.floor + (each > 3), name=name)
        for name, each in zip("ab", errors, strict=True)
    ]
    of = {
        "mean": np.mean,
        "median": np.median,
        "p90": lambda each: np.quantile(each, 0.9),
        "floor_rate": lambda each: np.mean(each <= 3),
    }[figure]
    draws = (np.bincount(rng.integers(80, size=80), minlength=80)[place] for _ in range(1000))
    plain = [of(errors[0].repeat(n)) - of(errors[1].repeat(n)) for n in draws]
    low, high = np.quantile(plain, [0.025, 0.975])
    value, *ends = vf.compare(test, methods=reports).difference("a", "b", figure)
    assert value == pytest.approx(of(errors[0]) - of(errors[1]))
    assert ends == pytest.approx([low, high], abs=0.2 * (high - low))


def test_folds_test_every_scan_once(building):
    survey = building[0]
    comparison = vf.compare(survey, methods=["knn", Nearest()], folds=4)
    for trial in comparison.values():
        assert sorted(trial.report.outcomes.rows) == list(range(len(survey)))
        assert trial.report.mean == pytest.approx(np.mean([run.mean for run in trial.runs]))
    assert (comparison.runs, comparison.train_scans, comparison.test_scans) == (4, 300, 100)
    assert "SD of runs" in str(comparison)
    json.dumps(comparison.to_dict(), allow_nan=False)


def test_repeats_take_the_next_seeds_and_do_not_narrow_the_intervals(building, report):
    runs = vf.compare(building[0], methods="knn", seed=5, repeats=2)["knn"].runs
    assert (
        runs[1].mean
        == vf.compare(building[0], methods="knn", seed=6)["knn"].report.mean
        != runs[0].mean
    )
    again = vf.compare(*building, "wknn", repeats=3)["wknn"].report
    assert again.intervals["mean"] == pytest.approx(report.intervals["mean"])


def test_exports_keep_a_name_as_text(building, report):
    comparison = vf.compare(building[1], methods={"first": report, "=a|b_c & 5%": report})
    low, high = report.intervals["mean"]
    figures = f"{report.mean:.3f} | {low:.3f} to {high:.3f} | +0.000 | +0.000 to +0.000 |"
    assert comparison.to_markdown().splitlines()[3].startswith(rf"| =a\|b\_c \& 5% | {figures}")
    assert rf"=a\textbar{{}}b\_c \& 5\% & {report.mean:.3f} &" in comparison.to_latex()
    _, row = csv.DictReader(comparison.to_csv().splitlines())
    assert (row["name"], float(row["mean"]), row["hit_rate"]) == ("'=a|b_c & 5%", report.mean, "")
    assert (float(row["mean_low"]), float(row["difference_high"])) == (low, 0)
