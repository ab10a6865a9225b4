"""The difference between two methods on the same scans, with a paired interval."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.bootstrap import MIN_GROUPS, Interval, Resamples, middle
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.summary import QUANTILES, RATES
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted

FIGURES = ("mean", *QUANTILES, *RATES)


class Difference(NamedTuple):
    """One method's figure less another's. The interval is at 95%, and needs five groups."""

    value: float
    low: float | None
    high: float | None

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out 0."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


def is_report_on(outcomes: Outcomes, test: Survey) -> bool:
    """Whether these are the outcomes of that survey's scans, in order, with the same truth."""
    if len(outcomes) != len(test):
        return False
    own = outcomes.survey[outcomes.rows]
    for name in ("xy", "floor", "building", "label"):
        ours, theirs = getattr(own, name), getattr(test, name)
        if (ours is None) != (theirs is None):
            return False
        if ours is not None and name != "xy":
            ours, theirs = as_text(ours), as_text(theirs)
        if not np.array_equal(ours, theirs):
            return False
    # The same scans may number their APs differently.
    totals = (np.bincount(s.readings.rows(), s.readings.rss, len(s)) for s in (own, test))
    return bool(np.allclose(next(totals), next(totals), rtol=1e-12))


def difference(report: Report, other: Report, figure: str) -> Difference | None:
    """None if either lacks the figure. Errors are those of the scans that both located."""
    if figure not in FIGURES:
        raise InputError(f"figure must be one of {', '.join(FIGURES)}, not {quoted(figure)}")
    if getattr(report, figure) is None or getattr(other, figure) is None:
        return None
    both, group = (report.outcomes, other.outcomes), report.groups.of_scan
    if figure in RATES:
        ours, theirs = (each.right[RATES[figure]].astype(np.float64) for each in both)
    else:
        ours, theirs = (np.asarray(each.errors) for each in both)
        measured = ~np.isnan(ours + theirs)
        if not measured.any():
            return None
        ours, theirs, group = ours[measured], theirs[measured], group[measured]
    resamples = Resamples(group)
    ends: Interval
    if share := QUANTILES.get(figure):
        value = float(np.quantile(ours, share) - np.quantile(theirs, share))
        ends = middle(resamples.each_quantile(ours, share) - resamples.each_quantile(theirs, share))
    else:
        value, ends = float(np.mean(ours - theirs)), resamples.mean(ours - theirs)
    if resamples.groups < MIN_GROUPS:
        return Difference(value, None, None)
    return Difference(value, *ends)
