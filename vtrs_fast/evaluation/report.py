"""`evaluate`, and the `Report` that sums up its outcomes."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.evaluation import plots
from vtrs_fast.evaluation.bootstrap import MIN_GROUPS, Interval, Resamples, independent_groups
from vtrs_fast.evaluation.display import HELD_OUT, Page, length, percent, unit_note, unit_of
from vtrs_fast.evaluation.outcomes import Outcomes, judge, tracking_of
from vtrs_fast.locator.fixes import NO_KNOWN_AP, STATUSES
from vtrs_fast.locator.locator import Locator
from vtrs_fast.runtime.files import StrPath
from vtrs_fast.survey.grouping import Grouping
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EXACT = 1e-6  # a smaller error is rounding
_IPIN_SHARE = 0.75
_QUANTILES = {"median": 0.5, "p75": 0.75, "p90": 0.9, "p95": 0.95}
_RATES = {
    "hit_rate": "label",
    "place_rate": "place",
    "floor_rate": "floor",
    "building_rate": "building",
}
_LENGTH_TITLES = {
    "mean": "mean error",
    "median": "median",
    "rms": "RMS",
    "p75": "P75",
    "p90": "P90",
    "p95": "P95",
    "max": "maximum",
    "ipin": "IPIN score",
    "median_radius": "median radius",
}
_SHARE_TITLES = {
    "coverage": "truth within radius",
    "hit_rate": "right label",
    "place_rate": "right label, floor, building",
    "floor_rate": "right floor",
    "building_rate": "right building",
}


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """How a locator did on a test survey. A figure that the data cannot give is None.

    Errors are horizontal, over the scans that have both a fix and a true position. Rates and
    `statuses` are shares of all the scans.
    """

    method: str
    scans: int
    places: int
    unlocated: int  # scans that got no fix
    unmeasured: int  # scans with a fix, whose label tells no true position
    leaked: int  # scans that equal a training scan of the same place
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
        return _most(self.leaked, self.scans)

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """95% bootstrap intervals by figure, over `resampled`. Under five there are none."""
        return _intervals(self.outcomes, self._groups.of_scan)

    @property
    def resampled(self) -> str:
        """What the intervals resample, such as "115 walks"."""
        return f"{self._groups.of_scan.max() + 1:,} {self._groups.words}"

    @cached_property
    def _groups(self) -> Grouping:
        return independent_groups(self.outcomes.test)

    def to_dict(self) -> dict[str, Any]:
        """Every figure under its field's name, and `intervals`, in JSON's types."""
        named = {each.name: getattr(self, each.name) for each in fields(self) if not each.metadata}
        return named | {
            "statuses": dict(self.statuses),
            "warnings": list(self.warnings),
            "resampled": self.resampled,
            "intervals": {name: list(ends) for name, ends in self.intervals.items()},
        }

    def to_frame(self) -> Any:
        """A pandas DataFrame of one row, with a column for each figure and interval end."""
        return import_extra("pandas", "pandas", "to_frame").DataFrame([flat_figures(self)])

    def per_scan(self) -> Any:
        """A pandas DataFrame with each test scan's fix, truth, error and whether it leaked."""
        outcomes = self.outcomes
        columns = {name: each[outcomes.place] for name, each in outcomes.truth.fields().items()}
        if "xy" in columns:
            x, y = columns.pop("xy").T
            columns = {"x": x, "y": y, **columns}
        return outcomes.fixes.to_frame().assign(
            **{f"true_{name}": column for name, column in columns.items()},
            **({} if outcomes.errors is None else {"error": outcomes.errors}),
            leaked=outcomes.leaked,
        )

    def plot(self, path: StrPath | None = None, **options: Any) -> "Figure":
        """Draw `plot_cdf` above `plot_errors`, and save the picture if `path` is given."""
        return plots.plot_report(self, path, **options)

    def plot_cdf(self, path: StrPath | None = None, *, ax: Any = None) -> "Figure":
        """Draw the share of scans within each error, and save it if `path` is given."""
        return plots.plot_cdf(self, path, ax=ax)

    def plot_errors(self, path: StrPath | None = None, **options: Any) -> "Figure":
        """Draw the errors on the floor plan. The options are those of `plots.plot_errors`."""
        return plots.plot_errors(self, path, **options)

    def __repr__(self) -> str:
        return _page(self).text()

    def _repr_html_(self) -> str:
        return _page(self).html()


def evaluate(
    locator: Locator,
    test_survey: Survey,
    *,
    threads: int | None = None,
    track: bool = False,
    smooth: bool = False,
) -> Report:
    """Locate a survey's scans and score the answers against its positions, floors and labels.

    If the survey has labels but no positions, each label's position comes from the model.
    With `track` or `smooth`, the answers are those of `Locator.track`.
    """
    if not isinstance(locator, Locator):
        raise TypeError(f"locator must be a Locator, not {type(locator).__name__}: see fit, load")
    require_scans("test_survey", test_survey)
    tracking = tracking_of(track, smooth)
    outcomes = judge(locator, test_survey, threads, tracking)
    scans, errors = len(test_survey), outcomes.errors
    counts = {status: int(np.sum(outcomes.fixes.status == status)) for status in STATUSES}
    unlocated, leaked = counts[NO_KNOWN_AP], int(outcomes.leaked.sum())
    figures = _error_figures(outcomes)
    for name, kind in _RATES.items():
        if kind in outcomes.right:
            figures[name] = float(outcomes.right[kind].mean())
    warnings = []
    if _most(leaked, scans):
        warnings.append(
            f"{leaked:,} of {counted(scans, 'test scan')} also stand in the training set, so these "
            "figures measure recall of the training set, not accuracy. Test on other scans."
        )
    if unlocated:
        warnings.append(
            f"{unlocated:,} of {counted(scans, 'test scan')} heard no known AP and got no "
            "position. The rates count them as wrong; the errors cannot include them."
        )
    return Report(
        method=locator.method,
        scans=scans,
        places=len(test_survey.places),
        unlocated=unlocated,
        unmeasured=0 if errors is None else int(np.isnan(errors).sum()) - unlocated,
        leaked=leaked,
        statuses={status: count / scans for status, count in counts.items()},
        unit=unit_of(locator.coordinates),
        warnings=(*warnings, *outcomes.warnings),
        outcomes=outcomes,
        tracking=tracking,
        **figures,
    )


def _most(count: int, scans: int) -> bool:
    return 2 * count > scans


def require_scans(name: str, survey: Survey) -> None:
    require_survey(name, survey)
    if not len(survey):
        raise InputError(f"{name} has no scans")


def _error_figures(outcomes: Outcomes) -> dict[str, Any]:
    if outcomes.errors is None or outcomes.fixes.radius is None:
        return {}
    measured = ~np.isnan(outcomes.errors)
    if not measured.any():
        return {}
    errors, radius = outcomes.errors[measured], outcomes.fixes.radius[measured]
    figures = {
        "mean": errors.mean(),
        "rms": np.sqrt(np.mean(errors**2)),
        "max": errors.max(),
        **dict(zip(_QUANTILES, np.quantile(errors, list(_QUANTILES.values())), strict=True)),
        "median_radius": np.median(radius),
        "coverage": np.mean(errors <= radius),
    }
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
    for name, kind in _RATES.items():
        if kind in outcomes.right:
            found[name] = everywhere.mean(outcomes.right[kind])
    if outcomes.errors is None or outcomes.fixes.radius is None:
        return found
    measured = ~np.isnan(outcomes.errors)
    resamples = everywhere if measured.all() else Resamples(group[measured])
    if resamples.groups < MIN_GROUPS:
        return found
    errors: Array = outcomes.errors[measured]
    low, high = resamples.mean(errors**2)
    found |= {"mean": resamples.mean(errors), "rms": (low**0.5, high**0.5)}
    found["coverage"] = resamples.mean(errors <= outcomes.fixes.radius[measured])
    quantile = resamples.quantiles(errors)
    found |= {name: quantile(share) for name, share in _QUANTILES.items()}
    if outcomes.ipin_errors is not None:
        found["ipin"] = resamples.quantiles(outcomes.ipin_errors[measured])(_IPIN_SHARE)
    return found


def flat_figures(report: Report) -> dict[str, Any]:
    """`to_dict` with a single value under each name, and NaN for None."""
    figures = report.to_dict()
    figures["warnings"] = " ".join(figures["warnings"])
    figures |= {f"{status}_share": share for status, share in figures.pop("statuses").items()}
    for name, (low, high) in figures.pop("intervals").items():
        figures |= {f"{name}_low": low, f"{name}_high": high}
    return {name: np.nan if value is None else value for name, value in figures.items()}


def _page(report: Report) -> Page:
    def rows(titles: dict[str, str], shown: Callable[[float], str]) -> list[list[str]]:
        return [
            [title, shown(value), " to ".join(map(shown, report.intervals.get(name, ())))]
            for name, title in titles.items()
            if (value := getattr(report, name)) is not None
            and (name != "place_rate" or value != report.hit_rate)
        ]

    figures = [
        ["", "value", "95% interval" if report.intervals else ""],
        *rows(_LENGTH_TITLES, length),
        *rows(_SHARE_TITLES, percent),
    ]
    counts = {
        f"status {name}": round(share * report.scans) for name, share in report.statuses.items()
    }
    counts["also in the training set"] = report.leaked
    if report.unmeasured:
        counts["true position unknown"] = report.unmeasured
    shares = [[title, f"{n:,}", percent(n / report.scans)] for title, n in counts.items()]
    tables = [figures, [["", "scans", "share"], *shares]]
    if report.wrong:
        spread = (report.wrong_mean, report.wrong_std, report.wrong_min, report.wrong_max)
        header = ["", "scans", "mean", "std", "min", "max"]
        tables.append([header, ["wrong answers only", f"{report.wrong:,}", *map(length, spread)]])
    notes = []
    if report.mean is not None:
        notes.append(unit_note(report.unit))
        if report.outcomes.positions_from_labels:
            notes.append("A scan's true position is its label's median position in the model.")
        if report.ipin is None:
            notes.append("There is no IPIN score: it needs numbered floors on both sides.")
    if report.intervals:
        notes.append(f"Intervals resample the {report.resampled}.")
    else:
        notes.append(f"Intervals need scans from {MIN_GROUPS} {report._groups.words} or more.")
    title = (
        f"{report.method} on {counted(report.scans, 'scan')} at {counted(report.places, 'place')}"
    )
    if report.tracking:
        title += f", as {report.tracking} tracks"
    if report.split != "given":
        title += f", {HELD_OUT[report.split]}"
    return Page(report.warnings, title, [table for table in tables if len(table) > 1], notes)
