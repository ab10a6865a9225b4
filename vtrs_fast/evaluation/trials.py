"""A trial: fitting, timing and scoring one method on one split."""

import statistics
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from vtrs_fast._util.locks import ForkSafeLock
from vtrs_fast.arrays import Ints, is_among
from vtrs_fast.errors import MissingExtraError
from vtrs_fast.evaluation.answers import locate_or_track
from vtrs_fast.evaluation.method_specs import MethodSpec
from vtrs_fast.evaluation.report import Report, build_report
from vtrs_fast.evaluation.scoring import evaluate, score
from vtrs_fast.evaluation.training_set import align_readings
from vtrs_fast.locator.fitting import fit
from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.tracker import Tracker
from vtrs_fast.methods.registry import is_plain_object
from vtrs_fast.survey.survey import Survey

TIME_HEADINGS = {"fit_seconds": "fit", "batch_seconds": "in batch", "single_seconds": "alone"}
"""The times of a `Trial`, with their headings in a table."""

_SKIPPING_ERRORS = (MissingExtraError, ValueError, MemoryError)  # These skip only one method.
_WARM_UP_PLACES = 40
_WARM_UP_SCANS = 400
_MAX_BATCH_SCANS = 20_000
_MAX_BATCH_REPEATS = 9
_MAX_SINGLE_SCANS = 200
_TIMING_BUDGET_SECONDS = 0.1

# One process runs one trial at a time. Two would slow each other and mix their warnings.
_trial_lock = ForkSafeLock()


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's result in a `Comparison`. If it was skipped, the other fields are empty.

    Attributes
    ----------
    report : Report or None
        Its accuracy, over all the runs.
    fit_seconds : float or None
        The time of one whole `fit`.
    batch_seconds : float or None
        The time for each scan in `locate_many` or `track`.
    single_seconds : float or None
        The time for one scan in `locate` or `Tracker.update`.
    skipped : str or None
        Why the method could not run.
    notes : tuple of str
        The warnings that the method gave.
    runs : tuple of Report
        The report of each run.
    """

    report: Report | None = None
    fit_seconds: float | None = None
    batch_seconds: float | None = None
    single_seconds: float | None = None
    skipped: str | None = None
    notes: tuple[str, ...] = ()
    runs: tuple[Report, ...] = field(default=(), repr=False)


class TrialOptions(NamedTuple):
    """What is the same for every trial of a comparison."""

    threads: int | None
    tracking: str | None
    unit: str | None


def run_trial(spec: MethodSpec, options: TrialOptions, train: Survey, test: Survey) -> Trial:
    """Run one method. The warnings that it gives become the trial's notes."""
    if isinstance(spec.method, Report):
        report = spec.method
        unit = options.unit or report.unit
        return Trial(build_report(report.outcomes, report.method, unit, report.tracking))
    with (
        _trial_lock.held(),
        warnings.catch_warnings(record=True) as caught,
        threadpool_limits(options.threads),
    ):
        warnings.simplefilter("always", UserWarning)
        if is_plain_object(spec.method):
            trial = _run_own_object(spec, options, train, test)
        else:
            trial = _run_locator(spec, options, train, test, clear_warnings=caught.clear)
    if trial.skipped:
        return trial
    notes = dict.fromkeys(str(warning.message) for warning in caught)
    return replace(trial, notes=tuple(notes))


def _skipped(error: Exception) -> Trial:
    return Trial(skipped=str(error) or f"it raised {type(error).__name__}")


def _run_locator(
    spec: MethodSpec,
    options: TrialOptions,
    train: Survey,
    test: Survey,
    clear_warnings: Callable[[], None],
) -> Trial:
    """Run a built-in method, a scikit-learn estimator or a fitted locator."""
    threads, tracking, unit = options
    locator = spec.method
    fit_seconds = None
    try:
        if not spec.is_fitted:
            fit_method = partial(fit, method=spec.method, **spec.settings)
            _warm_up(fit_method, train)
            clear_warnings()  # They were about the sample.
            fit_seconds, locator = _timed(fit_method, train)
        locator.warmup(tracking is not None)
    except _SKIPPING_ERRORS as error:
        return _skipped(error)
    report = evaluate(
        locator,
        test,
        threads=threads,
        track=tracking is not None,
        smooth=tracking == "smoothed",
        unit=unit,
    )

    batch = test[_evenly_spaced(len(test), _MAX_BATCH_SCANS)]
    answer_batch = partial(locate_or_track, locator, threads=threads, tracking=tracking)
    batch_seconds = min(_timings(answer_batch, [batch] * _MAX_BATCH_REPEATS)) / len(batch)

    scans = _as_mappings(locator, test[_evenly_spaced(len(test), _MAX_SINGLE_SCANS)])
    single_seconds = statistics.median(_timings(_single_scan_call(locator, tracking), scans))
    return Trial(report, fit_seconds, batch_seconds, single_seconds)


def _run_own_object(spec: MethodSpec, options: TrialOptions, train: Survey, test: Survey) -> Trial:
    """Run the user's own object. It is not warmed up, since it might remember those scans."""
    method = spec.method
    name = type(method).__name__
    aps = train.aps if train.named else None
    without_truth = Survey(align_readings(train, test), aps, device=test.device, time=test.time)
    try:
        fit_seconds, _ = _timed(partial(method.fit, **spec.settings), train)
    except _SKIPPING_ERRORS as error:
        return _skipped(error)
    # The limit is set again, to reach the libraries that `fit` has just loaded.
    with threadpool_limits(options.threads):
        seconds, answers = _timed(method.predict, without_truth)
        try:
            report = score(test, answers, name=name, train=train, unit=options.unit)
        except (TypeError, ValueError) as error:
            error.args = (f"{name}.predict: {error}",)
            raise
        single_seconds = None
        with suppress(Exception):  # The object need not support a batch of one scan.
            rows = _evenly_spaced(len(test), _MAX_SINGLE_SCANS)
            singles = (without_truth[row] for row in rows)
            single_seconds = statistics.median(_timings(method.predict, singles))
    return Trial(report, fit_seconds, seconds / len(test), single_seconds)


def _warm_up(fit_method: Callable[[Survey], Locator], train: Survey) -> None:
    """Fit a small sample, so that the timed fit finds everything imported and compiled."""
    places = _evenly_spaced(len(train.places), _WARM_UP_PLACES)
    rows = np.flatnonzero(is_among(train.places.of_scan, places))
    try:
        fit_method(train[rows[_evenly_spaced(len(rows), _WARM_UP_SCANS)]])
    except ValueError:  # The settings may suit only the whole survey.
        fit_method(train)


def _single_scan_call(locator: Locator, tracking: str | None) -> Callable[[Any], object]:
    """The call with which a server would answer one scan."""
    if tracking is None:
        return locator.locate
    tracker = Tracker(locator)
    seconds = count()
    return lambda scan: tracker.update(scan, next(seconds))


def _as_mappings(locator: Locator, scans: Survey) -> list[dict[str, float]]:
    """The scans as a phone sends them. Unnamed columns take the model's names."""
    named = Survey(scans.readings, scans.aps if scans.named else locator.aps)
    return [named.scan(row) for row in range(len(named))]


def _evenly_spaced(total: int, limit: int) -> Ints:
    """Up to `limit` of the numbers in `range(total)`."""
    size = min(total, limit)
    return np.arange(size) * total // size


def _timed(call: Callable[[Any], Any], argument: Any) -> tuple[float, Any]:
    """The seconds that a call takes, and its result."""
    start = perf_counter()
    result = call(argument)
    return perf_counter() - start, result


def _timings(call: Callable[[Any], object], arguments: Iterable[Any]) -> list[float]:
    """The seconds that the call takes on each argument, until the time budget is spent."""
    timings = []
    deadline = perf_counter() + _TIMING_BUDGET_SECONDS
    for argument in arguments:
        seconds, _ = _timed(call, argument)
        timings.append(seconds)
        if perf_counter() > deadline:
            break
    return timings
