"""The figures that sum up a test's outcomes, and their intervals."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, distinct_values
from vtrs_fast.evaluation.bootstrap import MIN_GROUPS, Interval, Resamples, independent_groups
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.scalars import real_number
from vtrs_fast.survey.grouping import Grouping

_EXACT = 1e-6  # a smaller error is rounding
_IPIN_SHARE = 0.75
QUANTILES = {"median": 0.5, "p75": 0.75, "p90": 0.9, "p95": 0.95}
RATES = {
    "hit_rate": "label",
    "place_rate": "place",
    "floor_rate": "floor",
    "building_rate": "building",
}


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """A `Report` without its views. A figure that the data cannot give is None.

    Errors are horizontal, over the scans that have both a fix and a true position. Rates and
    `statuses` are shares of all the scans.
    """

    method: str
    scans: int
    places: int
    unlocated: int  # scans that got no fix
    unmeasured: int  # scans with a fix, whose label tells no true position
    leaked: int | None  # scans that equal a training scan of the same place, if those are known
    statuses: dict[str, float]
    unit: str
    warnings: tuple[str, ...]
    outcomes: Outcomes = field(metadata={"private": True})
    split: str = field(default="given", metadata={"private": True})  # or what `compare` held out
    tracking: str | None = None  # "live" or "smoothed", if the scans were followed as tracks
    mean: float | None = None
    median: float | None = None
    rms: float | None = None
    p75: float | None = None
    p90: float | None = None
    p95: float | None = None
    max: float | None = None
    ipin: float | None = None  # P75 of the error plus 15 for each floor off
    median_radius: float | None = None
    coverage: float | None = None  # the share of errors within their fix's radius
    hit_rate: float | None = None  # the right label
    place_rate: float | None = None  # the right label, floor and building
    floor_rate: float | None = None  # the right floor and building
    building_rate: float | None = None
    wrong: int | None = None  # answers off the true position, floor or building
    wrong_mean: float | None = None
    wrong_std: float | None = None
    wrong_min: float | None = None
    wrong_max: float | None = None

    @property
    def errors(self) -> Floats | None:
        """Each scan's error, in the test survey's order; NaN where it has none."""
        return self.outcomes.errors

    @property
    def mostly_leaked(self) -> bool:
        """Whether the figures measure recall of the training set, rather than accuracy."""
        return 2 * (self.leaked or 0) > self.scans

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """95% bootstrap intervals by figure, over `resampled`. Under five there are none."""
        return _intervals(self.outcomes, self.groups.of_scan)

    @property
    def resampled(self) -> str:
        """What the intervals resample, such as "115 walks"."""
        return f"{len(distinct_values(self.groups.of_scan)):,} {self.groups.words}"

    @cached_property
    def groups(self) -> Grouping:
        """Each scan's walk, stop or place."""
        whole = independent_groups(self.outcomes.survey)
        return whole._replace(of_scan=whole.of_scan[self.outcomes.rows])

    def within(self, distance: float, *, any_floor: bool = False) -> float | None:
        """The share of all scans that are on the right floor and within this distance.

        It is None without errors or, unless `any_floor`, if the test has several floors and the
        answers name none.
        """
        near = self.near(real_number("distance", distance, 0, np.inf), any_floor)
        return None if near is None else float(near.mean())

    def near(self, distance: float, any_floor: bool = False) -> Bools | None:
        """The scans that `within` counts."""
        outcomes = self.outcomes
        if outcomes.errors is None or (outcomes.floor_unanswered and not any_floor):
            return None
        near = outcomes.errors <= distance * (1 + 1e-9)  # an error of just that may round up
        return near if any_floor else near & outcomes.on_right_storey

    def to_dict(self) -> dict[str, Any]:
        """Every figure under its field's name, and `intervals`, in JSON's types."""
        named = {each.name: getattr(self, each.name) for each in fields(self) if not each.metadata}
        return named | {
            "statuses": dict(self.statuses),
            "warnings": list(self.warnings),
            "resampled": self.resampled,
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
        }


def error_figures(outcomes: Outcomes) -> dict[str, Any]:
    if outcomes.errors is None:
        return {}
    measured = ~np.isnan(outcomes.errors)
    if not measured.any():
        return {}
    errors = outcomes.errors[measured]
    figures = {
        "mean": errors.mean(),
        "rms": np.sqrt(np.mean(errors**2)),
        "max": errors.max(),
        **dict(zip(QUANTILES, np.quantile(errors, list(QUANTILES.values())), strict=True)),
    }
    if outcomes.fixes.radius is not None:
        radius = outcomes.fixes.radius[measured]
        figures |= {"median_radius": np.median(radius), "coverage": np.mean(errors <= radius)}
    if outcomes.ipin_errors is not None:
        figures["ipin"] = np.quantile(outcomes.ipin_errors[measured], _IPIN_SHARE)
    off = errors > _EXACT
    for kind in outcomes.right.keys() & {"floor", "building"}:
        off |= ~outcomes.right[kind][measured]
    wrong = errors[off]
    if len(wrong):
        # The first paper's deviation divides by n, not n - 1.
        figures |= {"wrong_mean": wrong.mean(), "wrong_std": wrong.std()}
        figures |= {"wrong_min": wrong.min(), "wrong_max": wrong.max()}
    return {"wrong": len(wrong)} | {name: float(value) for name, value in figures.items()}


def _intervals(outcomes: Outcomes, group: Indices) -> dict[str, Interval]:
    found: dict[str, Interval] = {}
    everywhere = Resamples(group)
    if everywhere.groups < MIN_GROUPS:
        return found
    for name, kind in RATES.items():
        if kind in outcomes.right:
            found[name] = everywhere.mean(outcomes.right[kind])
    if outcomes.errors is None:
        return found
    measured = ~np.isnan(outcomes.errors)
    resamples = everywhere if measured.all() else Resamples(group[measured])
    if resamples.groups < MIN_GROUPS:
        return found
    errors: Array = outcomes.errors[measured]
    low, high = resamples.mean(errors**2)
    found |= {"mean": resamples.mean(errors), "rms": (low**0.5, high**0.5)}
    if outcomes.fixes.radius is not None:
        found["coverage"] = resamples.mean(errors <= outcomes.fixes.radius[measured])
    quantile = resamples.quantiles(errors)
    found |= {name: quantile(share) for name, share in QUANTILES.items()}
    if outcomes.ipin_errors is not None:
        found["ipin"] = resamples.quantiles(outcomes.ipin_errors[measured])(_IPIN_SHARE)
    return found
