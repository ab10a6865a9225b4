"""The difference between two methods on the same scans, with a paired bootstrap interval."""

from typing import Literal, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.bootstrap import MIN_GROUPS, Resamples, percentile_interval
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.summary import QUANTILES, RATES
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted

FigureName = Literal[
    "mean", "median", "p75", "p90", "p95", "hit_rate", "place_rate", "floor_rate", "building_rate"
]
_FIGURES = ("mean", *QUANTILES, *RATES)


class Difference(NamedTuple):
    """One method's figure minus another's.

    Attributes
    ----------
    value : float
    low, high : float or None
        The ends of its 95% interval. They are None with under five walks, stops or places.
    """

    value: float
    low: float | None
    high: float | None

    @property
    def clear(self) -> bool:
        """Whether the interval excludes 0."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def paired_difference(report: Report, other: Report, figure: str) -> Difference | None:
    """None if either report lacks the figure. Errors count only on scans that both located."""
    if figure not in _FIGURES:
        raise InputError(f"figure must be one of {', '.join(_FIGURES)}, not {quoted(figure)}")
    if getattr(report, figure) is None or getattr(other, figure) is None:
        return None
    first = _values_behind(report, figure)
    second = _values_behind(other, figure)
    in_both = ~np.isnan(first) & ~np.isnan(second)
    if not in_both.any():
        return None
    first = first[in_both]
    second = second[in_both]

    resamples = Resamples(report.groups.of_scan[in_both])
    if figure in QUANTILES:
        level = QUANTILES[figure]
        value = float(np.quantile(first, level) - np.quantile(second, level))
        estimates = resamples.each_quantile(first, level) - resamples.each_quantile(second, level)
        low, high = percentile_interval(estimates)
    else:
        value = float(np.mean(first - second))
        low, high = resamples.mean(first - second)
    if resamples.group_count < MIN_GROUPS:
        return Difference(value, None, None)
    return Difference(value, low, high)


def _values_behind(report: Report, figure: str) -> Array:
    """For each scan, the value that the figure sums up: its error, or 1 if it is right."""
    if figure in RATES:
        return report.outcomes.right[RATES[figure]].astype(np.float64)
    return np.asarray(report.errors)


def has_same_scans(outcomes: Outcomes, test: Survey) -> bool:
    """Whether these are the outcomes of that survey's scans, in order and with the same truth."""
    if len(outcomes) != len(test):
        return False
    scored = outcomes.survey[outcomes.rows]
    for field in ("xy", "floor", "building", "label"):
        scored_values = getattr(scored, field)
        test_values = getattr(test, field)
        if (scored_values is None) != (test_values is None):
            return False
        if scored_values is not None and field != "xy":
            scored_values = as_text(scored_values)
            test_values = as_text(test_values)
        if not np.array_equal(scored_values, test_values):
            return False
    # Sums are compared, because the same scans may list their APs in another order.
    return bool(np.allclose(_reading_sums(scored), _reading_sums(test), rtol=1e-12))


def _reading_sums(scans: Survey) -> Array:
    return np.bincount(scans.readings.rows(), scans.readings.rss, len(scans))
