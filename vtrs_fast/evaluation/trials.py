"""`compare`: fit, time and evaluate each method, here or on an executor."""

import os
import statistics
import threading
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Ints
from vtrs_fast.errors import InputError, MissingExtraError
from vtrs_fast.evaluation.comparison import Comparison, Trial
from vtrs_fast.evaluation.outcomes import answers_of, tracking_of
from vtrs_fast.evaluation.report import evaluate, require_scans
from vtrs_fast.locator.locator import Locator, fit
from vtrs_fast.locator.tracker import Tracker
from vtrs_fast.locator.tracks import whose_and_when
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import METHODS, with_defaults
from vtrs_fast.runtime.parallel import thread_count
from vtrs_fast.survey.splits import held_out, split_rows
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted

_REHEARSAL_PLACES, _REHEARSAL_SCANS = 40, 400
_BATCH_SCANS, _SINGLE_SCANS = 20_000, 200  # the most to time
_TIMING_SECONDS = 0.1
_SHOWN_VALUES = 8  # of one setting, in the name of a row

# Trials in one process take turns: they would slow each other's clocks and mix their warnings.
_turn = threading.Lock()


def _free_turn() -> None:
    global _turn
    _turn = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_turn)


class _Entrant(NamedTuple):
    method: Any
    settings: dict[str, Any]


def compare(
    survey: Survey,
    test: Survey | None = None,
    methods: Iterable[Any] | Mapping[str, Any] = METHODS,
    *,
    by: str = "auto",
    test_share: float = 0.2,
    seed: int = 0,
    executor: Any = None,
    threads: int | None = None,
    progress: Progress | None = None,
    track: bool = False,
    smooth: bool = False,
) -> Comparison:
    """Run several methods on one split, for their accuracy, fit time and time a scan.

    Without `test`, the survey is split as `split(survey, by, test_share, seed)` does. A method is
    a name, a scikit-learn estimator or a `(method, settings)` pair; a mapping also names the rows.
    `executor` is a `concurrent.futures.Executor` or a Dask `Client`, and gets a task a method.
    With `track` or `smooth`, the test scans are followed as by `Locator.track`.
    """
    require_scans("survey", survey)
    if survey.xy is None and survey.label is None:
        raise InputError("the survey has neither positions nor labels, so no method can learn it")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be an Executor or a Dask Client, not {quoted(executor)}")
    thread_count(threads)
    entrants = _entrants(methods, seed)
    if test is None:
        train_rows, test_rows = split_rows(survey, by, test_share, seed)
        train, test, kind = survey[train_rows], survey[test_rows], held_out(survey, by)
        for entrant in entrants.values():
            if np.shape(zones := np.asarray(entrant.settings.get("zones"))) == (len(survey),):
                entrant.settings["zones"] = zones[train_rows]
    else:
        require_scans("test", test)
        if by != "auto":
            raise InputError(f"by={quoted(by)} splits one survey, but a test survey is given too")
        train, kind = survey, "given"

    if tracking := tracking_of(track, smooth):
        whose_and_when(test, len(test))  # to refuse scans without times before any fit
    trials: dict[str, Trial] = {}
    results = _results(executor, entrants.values(), train, test, threads, tracking)
    with closing(results):
        for name in entrants:
            if progress:
                progress(name, len(trials) / len(entrants))
            trial = next(results)
            trials[name] = replace(trial, report=trial.report and replace(trial.report, split=kind))
    if progress:
        progress(name, 1.0)
    return Comparison(trials, kind, len(train), len(test))


def _entrants(methods: Any, seed: int) -> dict[str, _Entrant]:
    """The methods by the names of their rows. A slip in any is refused before work starts."""
    if isinstance(methods, str) or hasattr(methods, "fit"):
        methods = [methods]
    named = methods.items() if isinstance(methods, Mapping) else ((None, each) for each in methods)
    entrants: dict[str, _Entrant] = {}
    for given, entry in named:
        paired = isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], Mapping)
        method, settings = entry if paired else (entry, {})
        full = with_defaults(method, settings)
        title = method if isinstance(method, str) else type(method).__name__
        title += "".join(f" {name}={_brief(value)}" for name, value in settings.items())
        name = title = title if given is None else str(given)
        repeat = 1
        while name in entrants:
            repeat += 1
            name = f"{title} ({repeat})"
        seeded = {"seed": seed} if "seed" in full else {}
        entrants[name] = _Entrant(method, seeded | dict(settings))
    if not entrants:
        raise InputError(f"methods is empty: choose from {', '.join(METHODS)}")
    return entrants


def _brief(value: Any) -> str:
    size = np.asarray(value, object).size
    return f"({size:,} values)" if size > _SHOWN_VALUES else quoted(value)


def _results(
    executor: Any,
    entrants: Iterable[_Entrant],
    train: Survey,
    test: Survey,
    threads: int | None,
    tracking: str | None,
) -> Generator[Trial, None, None]:
    jobs = [partial(_trial, entrant, threads, tracking) for entrant in entrants]
    if executor is None:
        yield from (job(train, test) for job in jobs)
        return
    submit = executor.submit
    if hasattr(executor, "scatter"):  # Dask: send the surveys once, and never reuse a timing
        train, test = executor.scatter([train, test], hash=False)
        submit = partial(submit, pure=False)
    futures = [submit(job, train, test) for job in jobs]
    try:
        yield from (future.result() for future in futures)
    finally:
        for future in futures:
            future.cancel()


def _trial(
    entrant: _Entrant, threads: int | None, tracking: str | None, train: Survey, test: Survey
) -> Trial:
    def fitted(survey: Survey) -> Locator:
        return fit(survey, entrant.method, threads=threads, **entrant.settings)

    with _turn, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            _rehearse(fitted, train)
            caught.clear()
            began = perf_counter()
            locator = fitted(train)
            fit_seconds = perf_counter() - began
            locator.warmup(tracking is not None)
        except (MissingExtraError, ValueError, MemoryError) as refusal:
            return Trial(skipped=str(refusal) or "it ran out of memory")
        report = evaluate(
            locator, test, threads=threads, track=bool(tracking), smooth=tracking == "smoothed"
        )
        batch = test[_spread(len(test), _BATCH_SCANS)]
        scans = _as_mappings(locator, test[_spread(len(test), _SINGLE_SCANS)])
        many = partial(answers_of, locator, threads=threads, tracking=tracking)
        batch_seconds, one = min(_timings(many, [batch] * 9)), _one_by_one(locator, tracking)
        return Trial(
            report=report,
            fit_seconds=fit_seconds,
            batch_seconds=batch_seconds / len(batch),
            single_seconds=statistics.median(_timings(one, scans)),
            notes=tuple(dict.fromkeys(str(each.message) for each in caught)),
        )


def _one_by_one(locator: Locator, tracking: str | None) -> Callable[[Any], object]:
    if tracking is None:
        return locator.locate
    tracker, seconds = Tracker(locator), count()
    return lambda scan: tracker.update(scan, next(seconds))


def _rehearse(fitted: Callable[[Survey], Locator], train: Survey) -> None:
    """Fit a small part first, so that the timed fit finds everything imported and compiled."""
    places = train.places
    rows = np.flatnonzero(np.isin(places.of_scan, _spread(len(places), _REHEARSAL_PLACES)))
    try:
        fitted(train[rows[_spread(len(rows), _REHEARSAL_SCANS)]])
    except ValueError:  # the settings may suit only the whole survey
        fitted(train)


def _as_mappings(locator: Locator, scans: Survey) -> list[dict[str, float]]:
    """The scans as a phone sends them. Unnamed columns take the model's names."""
    named = Survey(scans.readings, scans.aps if scans.named else locator.aps)
    return [named.scan(row) for row in range(len(named))]


def _spread(total: int, most: int) -> Ints:
    """Up to `most` of `range(total)`, evenly spaced."""
    taken = min(total, most)
    return np.arange(taken) * total // taken


def _timings(call: Callable[[Any], object], arguments: Iterable[Any]) -> list[float]:
    """The seconds that each call takes, for as many as fit in a short while."""
    seconds: list[float] = []
    deadline = perf_counter() + _TIMING_SECONDS
    for argument in arguments:
        began = perf_counter()
        call(argument)
        seconds.append(perf_counter() - began)
        if perf_counter() > deadline:
            break
    return seconds
