"""`compare`: running every method on every split, in this process or on an executor."""

import copy
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Ints
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.answers import tracking_mode
from vtrs_fast.evaluation.comparison import Comparison
from vtrs_fast.evaluation.differences import has_same_scans
from vtrs_fast.evaluation.method_specs import Methods, MethodSpec, parse_methods, settings_for_rows
from vtrs_fast.evaluation.outcomes import pool_outcomes
from vtrs_fast.evaluation.report import Report, build_report
from vtrs_fast.evaluation.scoring import require_scans
from vtrs_fast.evaluation.trials import Trial, TrialOptions, run_trial
from vtrs_fast.evaluation.units import UNNAMED, unit_of
from vtrs_fast.locator.timeline import devices_and_times
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import METHODS, is_plain_object
from vtrs_fast.scalars import whole_number
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted
from vtrs_fast.validation import splits

_MAX_REPEATS = 1000
_MAX_FOLDS = 1000


class Executor(Protocol):
    """A `concurrent.futures.Executor` or a Dask `Client`."""

    @property
    def submit(self) -> Callable[..., Any]: ...


class _Run(NamedTuple):
    """One split. Its rows are None if a separate test survey was given."""

    seed: int
    train_rows: Ints | None = None
    test_rows: Ints | None = None


def compare(
    survey: Survey,
    test: Survey | None = None,
    methods: Methods = METHODS,
    *,
    by: Literal["auto", "place", "later", "time", "device"] = "auto",
    test_share: float = 0.2,
    seed: int = 0,
    repeats: int = 1,
    folds: int | None = None,
    executor: Executor | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    track: bool = False,
    smooth: bool = False,
    unit: str | None = None,
) -> Comparison:
    """Run several methods on the same scans, and measure their accuracy and their speed.

    Parameters
    ----------
    survey : Survey
        The training scans. Without `test`, a part of it is held out for the test. If no method
        needs fitting, all of it is the test.
    test : Survey, optional
        Separate scans to test on.
    methods : list or mapping, default all the built-in methods
        Each is a name, a scikit-learn estimator, an object with `fit(survey)` and
        `predict(scans)`, a `(method, settings)` pair, a fitted `Locator`, or a `Report` on the same
        test scans. The keys of a mapping name the rows.
    by, test_share, seed
        How to split the survey, as for `split`. The seed also goes to methods that take one.
    repeats : int, default 1
        How many times to do it all, each time with the next seed.
    folds : int, optional
        Split the survey into this many parts, and test on each in turn.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to run. Each fit is one task.
    threads : int, optional
        The most threads that each method may use.
    progress : callable, optional
        It is called as `progress(method_name, share_done)`.
    track, smooth : bool, default False
        Score the live tracks, or the smoothed tracks, that `Locator.track` gives.
    unit : str, optional
        The name of the unit of x and y, such as "m" or "ft". It converts nothing.

    Returns
    -------
    Comparison
        A method that cannot run, such as one whose extra is missing, is marked as skipped.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.simulate(floors=1, places_per_floor=30)
    >>> comparison = vf.compare(survey, methods=["graded"])
    >>> comparison.split, comparison["graded"].report.mean < 10
    ('place', True)
    """
    require_scans("survey", survey)
    if survey.xy is None and survey.label is None:
        raise InputError("the survey has neither positions nor labels, so no method can learn it")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be an Executor or a Dask Client, not {quoted(executor)}")
    thread_count(threads)  # This refuses a bad value before any work.
    specs = parse_methods(methods)
    reports = {name: spec.method for name, spec in specs.items() if isinstance(spec.method, Report)}
    is_fitted = [spec.is_fitted for spec in specs.values()]
    reports_cover_survey = all(report.scans == len(survey) for report in reports.values())
    if test is None and all(is_fitted) and reports_cover_survey:
        test = survey

    runs = _plan_runs(survey, test, by, test_share, seed, repeats, folds)
    if len(runs) > 1 and any(is_fitted):
        raise InputError("a report or a fitted locator stands for one run: drop repeats and folds")
    split = splits.held_out(survey, by) if test is None else "given"
    tested = survey if test is None else test
    first_test_rows = runs[0].test_rows
    _require_same_scans(reports, tested if first_test_rows is None else survey[first_test_rows])
    tracking = tracking_mode(track, smooth)
    if tracking is not None:
        devices_and_times(tested, len(tested))  # This refuses scans without times before any fit.
    options = TrialOptions(threads, tracking, _common_unit(survey, unit, reports.values()))

    with closing(_run_trials(executor, specs.values(), runs, survey, test, options)) as results:
        trials_of = _collect_trials(results, list(specs), len(runs), progress)
    test_rows = [np.arange(len(tested)) if run.test_rows is None else run.test_rows for run in runs]
    train_sizes = [len(survey if run.train_rows is None else run.train_rows) for run in runs]
    return Comparison(
        trials={
            name: _pool_trials(trials, tested, test_rows, split)
            for name, trials in trials_of.items()
        },
        split=split,
        train_scans=0 if all(is_fitted) else round(fmean(train_sizes)),
        test_scans=round(fmean(map(len, test_rows))),
        runs=len(runs),
    )


def _plan_runs(
    survey: Survey,
    test: Survey | None,
    by: str,
    test_share: float,
    first_seed: int,
    repeats: int,
    folds: int | None,
) -> list[_Run]:
    repeats = whole_number("repeats", repeats, 1, _MAX_REPEATS)
    seeds = [first_seed, *(first_seed + step for step in range(1, repeats))]
    if test is not None:
        require_scans("test", test)
        if by != "auto" or folds is not None:
            argument = f"by={quoted(by)}" if folds is None else "folds"
            raise InputError(f"{argument} splits one survey, but a test survey is given too")
        return [_Run(seed) for seed in seeds]
    if folds is None:
        return [_Run(seed, *splits.split_rows(survey, by, test_share, seed)) for seed in seeds]
    fold_share = 1 / whole_number("folds", folds, 2, _MAX_FOLDS)
    splits.split_rows(survey, by, fold_share, first_seed)  # This refuses a split that cannot work.
    runs = []
    for seed in seeds:
        for train_rows, test_rows in splits.folds(survey, fold_share, seed, by):
            runs.append(_Run(seed, train_rows, test_rows))
    return runs


def _require_same_scans(reports: dict[str, Report], test: Survey) -> None:
    for name, report in reports.items():
        if not has_same_scans(report.outcomes, test):
            raise InputError(
                f"the report {quoted(name)} is of other scans than this comparison tests: pass the "
                "test survey that it scored"
            )


def _common_unit(survey: Survey, unit: str | None, reports: Iterable[Report]) -> str | None:
    """The unit that the caller or the given reports name, if any of them does."""
    named = {unit_of(survey.coordinates, unit), *(report.unit for report in reports)} - {UNNAMED}
    if len(named) > 1:
        raise InputError(f"one survey has one unit, not {' and '.join(sorted(named))}")
    return named.pop() if named else None


def _run_trials(
    executor: Any,
    specs: Iterable[MethodSpec],
    runs: Sequence[_Run],
    survey: Survey,
    test: Survey | None,
    options: TrialOptions,
) -> Generator[Trial, None, None]:
    """Yield the trials run by run. Closing the generator cancels those that have not started."""
    is_dask = hasattr(executor, "scatter")
    # Dask would otherwise reuse the result of an equal task, and so its times.
    submit_options = {"pure": False} if is_dask else {}
    futures = []
    try:
        for run in runs:
            if test is None:
                assert run.train_rows is not None
                assert run.test_rows is not None
                surveys = [survey[run.train_rows], survey[run.test_rows]]
            else:
                surveys = [survey, test]
            if is_dask:
                surveys = executor.scatter(surveys, hash=False)  # They are sent only once.
            for spec in specs:
                run_spec = _spec_for_run(spec, run, len(survey), options.threads, len(runs) > 1)
                task = partial(run_trial, run_spec, options)
                if executor is None:
                    yield task(*surveys)
                else:
                    futures.append(executor.submit(task, *surveys, **submit_options))
        for future in futures:
            yield future.result()
    finally:
        for future in futures:
            future.cancel()


def _spec_for_run(
    spec: MethodSpec, run: _Run, survey_size: int, threads: int | None, is_one_of_several: bool
) -> MethodSpec:
    """The method with this run's seed and threads, unless its own settings give those."""
    of_run = {"seed": run.seed, "threads": threads}
    settings: dict[str, Any] = {name: of_run[name] for name in spec.run_settings} | spec.settings
    if not is_plain_object(spec.method):
        if run.train_rows is not None:
            settings = settings_for_rows(settings, survey_size, run.train_rows)
        return MethodSpec(spec.method, settings)
    if "threads" in settings:
        settings["threads"] = thread_count(settings["threads"])
    # The user's object might keep its training scans, which could be the next run's test scans.
    method = copy.deepcopy(spec.method) if is_one_of_several else spec.method
    return MethodSpec(method, settings)


def _collect_trials(
    results: Generator[Trial, None, None], names: list[str], runs: int, progress: Progress | None
) -> dict[str, list[Trial]]:
    """Sort the results by method as they arrive, and report the progress."""
    trials_of: dict[str, list[Trial]] = {name: [] for name in names}
    order = names * runs
    for done, name in enumerate(order):
        if progress:
            progress(name, done / len(order))
        trials_of[name].append(next(results))
    if progress:
        progress(order[-1], 1.0)
    return trials_of


def _pool_trials(trials: list[Trial], tested: Survey, test_rows: list[Ints], split: str) -> Trial:
    """Join one method's runs into one trial.

    If any run was skipped, the method is skipped, since it would have other scans than the rest.
    """
    runs = []
    notes: dict[str, None] = {}
    for trial in trials:
        if trial.report is None:
            return trial
        runs.append(replace(trial.report, split=split))
        notes |= dict.fromkeys(trial.notes)
    report = runs[0]
    if len(runs) > 1:
        outcomes = pool_outcomes([run.outcomes for run in runs], tested, test_rows)
        report = build_report(outcomes, report.method, report.unit, report.tracking, split)
    return Trial(
        report,
        fit_seconds=_mean_time([trial.fit_seconds for trial in trials]),
        batch_seconds=_mean_time([trial.batch_seconds for trial in trials]),
        single_seconds=_mean_time([trial.single_seconds for trial in trials]),
        notes=tuple(notes),
        runs=tuple(runs),
    )


def _mean_time(times: list[float | None]) -> float | None:
    """The mean, unless some run was not timed."""
    measured = [seconds for seconds in times if seconds is not None]
    return fmean(measured) if len(measured) == len(times) else None
