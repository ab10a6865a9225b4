"""One trial: fit, time and score one method on one split."""

import os
import statistics
import threading
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from vtrs_fast.arrays import Ints, is_among
from vtrs_fast.errors import MissingExtraError
from vtrs_fast.evaluation.answers import answers_of
from vtrs_fast.evaluation.comparison import Trial
from vtrs_fast.evaluation.method_specs import Entrant
from vtrs_fast.evaluation.report import Report, summed_up
from vtrs_fast.evaluation.scoring import evaluate, score
from vtrs_fast.evaluation.truth import in_columns_of
from vtrs_fast.locator.locator import Locator, fit
from vtrs_fast.locator.tracker import Tracker
from vtrs_fast.methods.registry import is_plain_object
from vtrs_fast.survey.survey import Survey

_REFUSALS = (MissingExtraError, ValueError, MemoryError)
_REHEARSAL_PLACES, _REHEARSAL_SCANS = 40, 400
_BATCH_SCANS, _SINGLE_SCANS = 20_000, 200  # the most to time
_TIMING_SECONDS = 0.1

# Trials in one process take turns: they would slow each other's clocks and mix their warnings.
_turn = threading.Lock()


def _free_turn() -> None:
    global _turn
    _turn = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_turn)


class Terms(NamedTuple):
    """What holds for every trial of a comparison."""

    threads: int | None
    tracking: str | None
    unit: str | None


def run_trial(entrant: Entrant, terms: Terms, train: Survey, test: Survey) -> Trial:
    if isinstance(report := entrant.method, Report):
        unit = terms.unit or report.unit
        return Trial(summed_up(report.outcomes, report.method, unit, report.tracking))
    run = _of_object if is_plain_object(entrant.method) else _of_locator
    with _turn, warnings.catch_warnings(record=True) as caught, threadpool_limits(terms.threads):
        warnings.simplefilter("always", UserWarning)
        trial = run(entrant, terms, train, test, caught.clear)
    if trial.skipped:
        return trial
    return replace(trial, notes=tuple(dict.fromkeys(str(each.message) for each in caught)))


def _skipped(refusal: Exception) -> Trial:
    return Trial(skipped=str(refusal) or f"it raised {type(refusal).__name__}")


def _of_locator(
    entrant: Entrant, terms: Terms, train: Survey, test: Survey, forget: Callable[[], None]
) -> Trial:
    threads, tracking, unit = terms
    locator, fit_seconds = entrant.method, None
    fitted = partial(fit, method=entrant.method, **entrant.settings)
    try:
        if not entrant.is_fitted:
            _rehearse(fitted, train)
            forget()
            fit_seconds, locator = _timed(fitted, train)
        locator.warmup(tracking is not None)
    except _REFUSALS as refusal:
        return _skipped(refusal)
    report = evaluate(
        locator,
        test,
        threads=threads,
        track=bool(tracking),
        smooth=tracking == "smoothed",
        unit=unit,
    )
    batch = test[_spread(len(test), _BATCH_SCANS)]
    scans = _as_mappings(locator, test[_spread(len(test), _SINGLE_SCANS)])
    many = partial(answers_of, locator, threads=threads, tracking=tracking)
    batch_seconds, one = min(_timings(many, [batch] * 9)), _one_by_one(locator, tracking)
    single_seconds = statistics.median(_timings(one, scans))
    return Trial(report, fit_seconds, batch_seconds / len(batch), single_seconds)


def _of_object(
    entrant: Entrant, terms: Terms, train: Survey, test: Survey, forget: Callable[[], None]
) -> Trial:
    """It is never rehearsed, since it might keep what it saw."""
    method, name = entrant.method, type(entrant.method).__name__
    aps = train.aps if train.named else None
    scans = Survey(in_columns_of(train, test), aps, device=test.device, time=test.time)
    try:
        fit_seconds, _ = _timed(partial(method.fit, **entrant.settings), train)
    except _REFUSALS as refusal:
        return _skipped(refusal)
    single_seconds = None
    with threadpool_limits(terms.threads):  # again, for the libraries that `fit` loaded
        batch_seconds, answers = _timed(method.predict, scans)
        try:
            report = score(test, answers, name=name, train=train, unit=terms.unit)
        except (TypeError, ValueError) as error:
            error.args = (f"{name}.predict: {error}",)
            raise
        with suppress(Exception):  # it need not cope with a batch of one
            singles = (scans[row] for row in _spread(len(scans), _SINGLE_SCANS))
            single_seconds = statistics.median(_timings(method.predict, singles))
    return Trial(report, fit_seconds, batch_seconds / len(scans), single_seconds)


def _timed(call: Callable[[Any], Any], argument: Any) -> tuple[float, Any]:
    began = perf_counter()
    result = call(argument)
    return perf_counter() - began, result


def _one_by_one(locator: Locator, tracking: str | None) -> Callable[[Any], object]:
    if tracking is None:
        return locator.locate
    tracker, seconds = Tracker(locator), count()
    return lambda scan: tracker.update(scan, next(seconds))


def _rehearse(fitted: Callable[[Survey], Locator], train: Survey) -> None:
    """Fit a small part first, so that the timed fit finds everything imported and compiled."""
    places = train.places
    rows = np.flatnonzero(is_among(places.of_scan, _spread(len(places), _REHEARSAL_PLACES)))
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
        seconds.append(_timed(call, argument)[0])
        if perf_counter() > deadline:
            break
    return seconds
