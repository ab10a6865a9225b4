"""`compare`: every method on every split, here or on an executor."""

import copy
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Ints
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.answers import tracking_of
from vtrs_fast.evaluation.comparison import TIMES, Comparison, Trial
from vtrs_fast.evaluation.differences import is_report_on
from vtrs_fast.evaluation.method_specs import Entrant, parse_methods
from vtrs_fast.evaluation.outcomes import pooled
from vtrs_fast.evaluation.report import Report, summed_up
from vtrs_fast.evaluation.scoring import require_scans
from vtrs_fast.evaluation.trials import Terms, run_trial
from vtrs_fast.evaluation.units import UNNAMED, unit_of
from vtrs_fast.locator.tracks import whose_and_when
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import METHODS, is_plain_object
from vtrs_fast.scalars import whole_number
from vtrs_fast.survey import splits
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted

_MOST_RUNS = 1000


class _Run(NamedTuple):
    seed: int
    train: Ints | None = None  # rows of the survey; None if a test survey is given
    test: Ints | None = None


def compare(
    survey: Survey,
    test: Survey | None = None,
    methods: Iterable[Any] | Mapping[str, Any] = METHODS,
    *,
    by: str = "auto",
    test_share: float = 0.2,
    seed: int = 0,
    repeats: int = 1,
    folds: int | None = None,
    executor: Any = None,
    threads: int | None = None,
    progress: Progress | None = None,
    track: bool = False,
    smooth: bool = False,
    unit: str | None = None,
) -> Comparison:
    """Run several methods on the same scans, for their accuracy, fit time and time a scan.

    Without `test`, the survey is split as `split(survey, by, test_share, seed)` does, or into
    `folds`. `repeats` does it all again with the next seeds. A method is a name, a scikit-learn
    estimator, an object with `fit` and `predict`, a `(method, settings)` pair, a fitted locator or
    a report; a mapping also names the rows. If none needs fitting, `survey` may be the test.
    `executor` is a `concurrent.futures.Executor` or a Dask `Client`, and gets a task a fit.
    With `track` or `smooth`, the test scans are followed as by `Locator.track`.
    """
    require_scans("survey", survey)
    if survey.xy is None and survey.label is None:
        raise InputError("the survey has neither positions nor labels, so no method can learn it")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be an Executor or a Dask Client, not {quoted(executor)}")
    thread_count(threads)
    entrants = parse_methods(methods)
    reports = {name: e.method for name, e in entrants.items() if isinstance(e.method, Report)}
    trains = not all(entrant.is_fitted for entrant in entrants.values())
    if test is None and not trains and all(r.scans == len(survey) for r in reports.values()):
        test = survey
    runs = _runs(survey, test, by, test_share, seed, repeats, folds)
    if len(runs) > 1 and any(entrant.is_fitted for entrant in entrants.values()):
        raise InputError("a report or a fitted locator stands for one run: drop repeats and folds")
    kind = splits.held_out(survey, by) if test is None else "given"
    tested = survey if test is None else test
    first_test = survey[runs[0].test] if test is None else test
    for name, report in reports.items():
        if not is_report_on(report.outcomes, first_test):
            raise InputError(
                f"the report {quoted(name)} is of other scans than this comparison tests: pass the "
                "test survey that it scored"
            )
    if tracking := tracking_of(track, smooth):
        whose_and_when(tested, len(tested))  # to refuse scans without times before any fit
    terms = Terms(threads, tracking, _common_unit(survey, unit, reports.values()))

    done: dict[str, list[Trial]] = {name: [] for name in entrants}
    order = [name for _ in runs for name in entrants]
    with closing(_results(executor, entrants.values(), runs, survey, test, terms)) as results:
        for step, name in enumerate(order):
            if progress:
                progress(name, step / len(order))
            done[name].append(next(results))
    if progress:
        progress(name, 1.0)
    rows = [np.arange(len(tested)) if run.test is None else run.test for run in runs]
    trials = {name: _together(each, tested, rows, kind) for name, each in done.items()}
    learnt = fmean(len(survey if run.train is None else run.train) for run in runs) * trains
    return Comparison(trials, kind, round(learnt), round(fmean(map(len, rows))), len(runs))


def _runs(
    survey: Survey, test: Survey | None, by: str, share: float, seed: int, repeats: int, folds: Any
) -> list[_Run]:
    later = range(1, whole_number("repeats", repeats, 1, _MOST_RUNS))
    seeds = [seed, *(seed + step for step in later)]
    if test is not None:
        require_scans("test", test)
        if by != "auto" or folds is not None:
            splitting = f"by={quoted(by)}" if folds is None else "folds"
            raise InputError(f"{splitting} splits one survey, but a test survey is given too")
        return [_Run(each) for each in seeds]
    if folds is None:
        return [_Run(each, *splits.split_rows(survey, by, share, each)) for each in seeds]
    share = 1 / whole_number("folds", folds, 2, _MOST_RUNS)
    splits.split_rows(survey, by, share, seed)  # for its refusals
    return [_Run(each, *rows) for each in seeds for rows in splits.folds(survey, share, each, by)]


def _common_unit(survey: Survey, unit: str | None, reports: Iterable[Report]) -> str | None:
    named = {unit_of(survey.coordinates, unit), *(report.unit for report in reports)} - {UNNAMED}
    if len(named) > 1:
        raise InputError(f"one survey has one unit, not {' and '.join(sorted(named))}")
    return named.pop() if named else None


def _for_run(entrant: Entrant, run: _Run, survey: Survey, threads: Any, alone: bool) -> Entrant:
    offers = {"seed": run.seed, "threads": threads}
    settings = {name: offers[name] for name in entrant.offered} | entrant.settings
    if is_plain_object(entrant.method):
        if "threads" in settings:
            settings["threads"] = thread_count(settings["threads"])
        # What it kept from one run could be the next one's test scans.
        return Entrant(entrant.method if alone else copy.deepcopy(entrant.method), settings)
    zones = np.asarray(settings.get("zones"))
    if run.train is not None and zones.shape == (len(survey),):
        settings["zones"] = zones[run.train]
    return Entrant(entrant.method, settings)


def _results(
    executor: Any,
    entrants: Iterable[Entrant],
    runs: Sequence[_Run],
    survey: Survey,
    test: Survey | None,
    terms: Terms,
) -> Generator[Trial, None, None]:
    """Each run's trial of each entrant."""
    futures = []
    try:
        for run in runs:
            sides = (survey[run.train], survey[run.test]) if test is None else (survey, test)
            submit = getattr(executor, "submit", None)
            if hasattr(executor, "scatter"):  # Dask: send the surveys once, never reuse a timing
                sides = executor.scatter(list(sides), hash=False)
                submit = partial(executor.submit, pure=False)
            for entrant in entrants:
                own = _for_run(entrant, run, survey, terms.threads, len(runs) == 1)
                if submit is None:
                    yield run_trial(own, terms, *sides)
                else:
                    futures.append(submit(partial(run_trial, own, terms), *sides))
        yield from (future.result() for future in futures)
    finally:
        for future in futures:
            future.cancel()


def _together(trials: list[Trial], tested: Survey, rows: list[Ints], kind: str) -> Trial:
    """One method's runs as one trial. Without all of them, it would not compare with the others."""
    if skipped := next((trial for trial in trials if trial.report is None), None):
        return skipped
    runs = tuple(replace(trial.report, split=kind) for trial in trials if trial.report)
    report = runs[0]
    if len(runs) > 1:
        outcomes = pooled([run.outcomes for run in runs], tested, rows)
        report = summed_up(outcomes, report.method, report.unit, report.tracking, kind)
    times = {name: [getattr(trial, name) for trial in trials] for name in TIMES}
    means: Any = {name: None if None in each else fmean(each) for name, each in times.items()}
    notes = tuple(dict.fromkeys(note for trial in trials for note in trial.notes))
    return Trial(report, **means, notes=notes, runs=runs)
