"""The figures that sum up a test's outcomes, and their intervals."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, distinct_values
from vtrs_fast.evaluation.bootstrap import MIN_GROUPS, Interval, Resamples, independent_groups
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.scalars import real_number
from vtrs_fast.validation.grouping import Grouping

QUANTILES = {"median": 0.5, "p75": 0.75, "p90": 0.9, "p95": 0.95}
"""The figures that are quantiles of the error, with their levels."""

RATES = {
    "hit_rate": "label",
    "place_rate": "place",
    "floor_rate": "floor",
    "building_rate": "building",
}
"""The figures that are shares of right answers, with their keys in `Outcomes.right`."""

_IPIN_QUANTILE = 0.75
_ROUNDING_ERROR = 1e-6  # An answer this near the true position is exactly right.
_DISTANCE_TOLERANCE = 1e-9  # An error that equals a distance may have been rounded up by this much.
_NOT_IN_JSON = ("outcomes", "split")


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """The figures of a `Report`, which documents them.

    Tables and plots take this base class, so that `Report` can import them without a cycle.
    """

    method: str
    scans: int
    places: int
    unlocated: int
    unmeasured: int
    leaked: int | None
    statuses: dict[str, float]
    unit: str
    warnings: tuple[str, ...]
    outcomes: Outcomes
    split: str = "given"
    tracking: str | None = None
    mean: float | None = None
    median: float | None = None
    rms: float | None = None
    p75: float | None = None
    p90: float | None = None
    p95: float | None = None
    max: float | None = None
    ipin: float | None = None
    median_radius: float | None = None
    coverage: float | None = None
    hit_rate: float | None = None
    place_rate: float | None = None
    floor_rate: float | None = None
    building_rate: float | None = None
    wrong: int | None = None
    wrong_mean: float | None = None
    wrong_std: float | None = None
    wrong_min: float | None = None
    wrong_max: float | None = None

    @property
    def errors(self) -> Floats | None:
        """Each scan's error, in the test survey's order. It is NaN where a scan has none."""
        return self.outcomes.errors

    @property
    def mostly_leaked(self) -> bool:
        """Whether most scans are training scans, so that the figures do not measure accuracy."""
        return is_mostly_leaked(self.leaked, self.scans)

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """The 95% bootstrap interval of each figure. With under five groups there are none."""
        return _intervals(self.outcomes, self.groups.of_scan)

    @property
    def resampled(self) -> str:
        """What the intervals resample, such as "115 walks"."""
        return f"{len(distinct_values(self.groups.of_scan)):,} {self.groups.plural}"

    @cached_property
    def groups(self) -> Grouping:
        """Each scan's walk, stop or place."""
        of_survey = independent_groups(self.outcomes.survey)
        return of_survey._replace(of_scan=of_survey.of_scan[self.outcomes.rows])

    def within(self, distance: float, *, any_floor: bool = False) -> float | None:
        """Give the share of all scans that are on the right floor and within a distance.

        Parameters
        ----------
        distance : float
            In the report's unit.
        any_floor : bool, default False
            Whether a scan on a wrong floor counts too.

        Returns
        -------
        float or None
            None if there are no errors. Unless `any_floor` is set, it is also None if the test has
            several floors and the answers name none.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> vf.score(test, [(1, 0), (15, 0)]).within(3)
        0.5
        """
        is_within = self.is_within(real_number("distance", distance, 0, np.inf), any_floor)
        return None if is_within is None else float(is_within.mean())

    def is_within(self, distance: float, any_floor: bool = False) -> Bools | None:
        """A mask of the scans that `within` counts."""
        outcomes = self.outcomes
        if outcomes.errors is None or (outcomes.floor_unanswered and not any_floor):
            return None
        is_near = outcomes.errors <= distance * (1 + _DISTANCE_TOLERANCE)
        return is_near if any_floor else is_near & outcomes.on_right_floor

    def to_dict(self) -> dict[str, Any]:
        """Give every figure, in JSON's types.

        Returns
        -------
        dict
            The attributes under their own names, with `intervals` and `resampled`.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> vf.score(test, [(1, 0), (15, 0)]).to_dict()["mean"]
        3.0
        """
        names = [field.name for field in fields(self) if field.name not in _NOT_IN_JSON]
        return {name: getattr(self, name) for name in names} | {
            "statuses": dict(self.statuses),
            "warnings": list(self.warnings),
            "resampled": self.resampled,
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
        }


def is_mostly_leaked(leaked: int | None, scans: int) -> bool:
    return leaked is not None and leaked > scans / 2


def error_figures(outcomes: Outcomes) -> dict[str, Any]:
    """The fields of a `Summary` that come from the errors. Without errors there are none."""
    if outcomes.errors is None:
        return {}
    measured = ~np.isnan(outcomes.errors)
    if not measured.any():
        return {}
    errors = outcomes.errors[measured]
    figures = {"mean": errors.mean(), "rms": np.sqrt(np.mean(errors**2)), "max": errors.max()}
    quantiles = np.quantile(errors, list(QUANTILES.values()))
    figures.update(zip(QUANTILES, quantiles, strict=True))
    if outcomes.fixes.radius is not None:
        radii = outcomes.fixes.radius[measured]
        figures["median_radius"] = np.median(radii)
        figures["coverage"] = np.mean(errors <= radii)
    if outcomes.ipin_errors is not None:
        figures["ipin"] = np.quantile(outcomes.ipin_errors[measured], _IPIN_QUANTILE)

    is_wrong = errors > _ROUNDING_ERROR
    for field in outcomes.right.keys() & {"floor", "building"}:
        is_wrong |= ~outcomes.right[field][measured]
    wrong_errors = errors[is_wrong]
    if len(wrong_errors):
        figures["wrong_mean"] = wrong_errors.mean()
        figures["wrong_std"] = wrong_errors.std()  # The first paper divides by n, and not n - 1.
        figures["wrong_min"] = wrong_errors.min()
        figures["wrong_max"] = wrong_errors.max()
    return {"wrong": len(wrong_errors)} | {name: float(value) for name, value in figures.items()}


def _intervals(outcomes: Outcomes, group: Indices) -> dict[str, Interval]:
    intervals: dict[str, Interval] = {}
    resamples = Resamples(group)
    if resamples.group_count < MIN_GROUPS:
        return intervals
    for name, field in RATES.items():
        if field in outcomes.right:
            intervals[name] = resamples.mean(outcomes.right[field])
    if outcomes.errors is None:
        return intervals

    # Rates count every scan, but the other figures count only the scans that have an error.
    measured = ~np.isnan(outcomes.errors)
    if not measured.all():
        resamples = Resamples(group[measured])
    if resamples.group_count < MIN_GROUPS:
        return intervals
    errors = outcomes.errors[measured]
    intervals["mean"] = resamples.mean(errors)
    low_square, high_square = resamples.mean(errors**2)
    intervals["rms"] = (low_square**0.5, high_square**0.5)
    if outcomes.fixes.radius is not None:
        intervals["coverage"] = resamples.mean(errors <= outcomes.fixes.radius[measured])
    quantile_interval = resamples.quantiles(errors)
    for name, level in QUANTILES.items():
        intervals[name] = quantile_interval(level)
    if outcomes.ipin_errors is not None:
        intervals["ipin"] = resamples.quantiles(outcomes.ipin_errors[measured])(_IPIN_QUANTILE)
    return intervals
