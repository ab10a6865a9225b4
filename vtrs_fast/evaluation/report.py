"""The `Report` that sums up a test's outcomes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, distinct_values
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.evaluation import plots
from vtrs_fast.evaluation.bootstrap import MIN_GROUPS, Interval, Resamples, independent_groups
from vtrs_fast.evaluation.display import HELD_OUT, Page, Table, length, percent
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.evaluation.targets import Verdict, read_target
from vtrs_fast.evaluation.units import METRES, UNNAMED, symbol_of, unit_note
from vtrs_fast.locator.fixes import NO_KNOWN_AP, STATUSES
from vtrs_fast.runtime.files import StrPath
from vtrs_fast.scalars import real_number
from vtrs_fast.survey.grouping import Grouping
from vtrs_fast.survey.places import ranked
from vtrs_fast.text import counted, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BREAKDOWNS = ("building", "floor", "label", "device")
_EXACT = 1e-6  # a smaller error is rounding
_IPIN_SHARE = 0.75
QUANTILES = {"median": 0.5, "p75": 0.75, "p90": 0.9, "p95": 0.95}
RATES = {
    "hit_rate": "label",
    "place_rate": "place",
    "floor_rate": "floor",
    "building_rate": "building",
}
MAIN_FIGURES = {
    "mean": ("mean", length),
    "median": ("median", length),
    "p75": ("P75", length),
    "p90": ("P90", length),
    "hit_rate": ("label", percent),
    "floor_rate": ("floor", percent),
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
    """How a method did on a test survey. A figure that the data cannot give is None.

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
        return _most(self.leaked or 0, self.scans)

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
        near = self._near(real_number("distance", distance, 0, np.inf), any_floor)
        return None if near is None else float(near.mean())

    def _near(self, distance: float, any_floor: bool = False) -> Bools | None:
        outcomes = self.outcomes
        if outcomes.errors is None or (outcomes.floor_unanswered and not any_floor):
            return None
        near = outcomes.errors <= distance * (1 + 1e-9)  # an error of just that may round up
        return near if any_floor else near & outcomes.on_right_storey

    def meets(self, target: str) -> Verdict:
        """Pass or fail on "90% within 5 m", "95% right floor", "80% right label" and the like.

        A test whose scans mostly stand in the training set never passes.
        """
        text, least, distance, named = read_target(target, self.unit)
        met = self.outcomes.right.get(named or "") if distance is None else self._near(distance)
        if met is None:
            lacking = named or ("position" if self.errors is None else "floor")
            raise InputError(
                f"{quoted(text)} cannot be judged: it needs the {lacking} in both the answers "
                "and the test survey"
            )
        share, resamples = float(met.mean()), Resamples(self.groups.of_scan)
        ends = resamples.mean(met) if resamples.groups >= MIN_GROUPS else None
        enough, close = share >= least - 1e-12, ends is not None and ends[0] < least <= ends[1]
        caveat = ", but most of them are training scans" * (enough and self.mostly_leaked)
        return Verdict(text, enough and not caveat, share, ends, close, caveat)

    def by(self, field: str) -> dict[Any, "Report"]:
        """A report for each true "floor", "building", "label" or "device", in their order."""
        if field not in BREAKDOWNS:
            raise InputError(
                f"a report breaks down by {', '.join(BREAKDOWNS)}, not {quoted(field)}"
            )
        if (values := self.column(field)) is None:
            raise InputError(f"the test survey has no {field}s")
        distinct, codes = ranked(values)
        parts = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        names = [name if name == name and name != "" else None for name in distinct.tolist()]
        return {name: self.part(rows) for name, rows in zip(names, parts, strict=True)}

    def part(self, rows: Array) -> "Report":
        """The report on the scans that row numbers or a mask picks."""
        outcomes = self.outcomes.take(rows)
        if not len(outcomes):
            raise InputError("rows picks no scan")
        return summed_up(outcomes, self.method, self.unit, self.tracking, self.split)

    def column(self, field: str) -> Array | None:
        """Each scan's true floor, building or label, or its device or time."""
        outcomes = self.outcomes
        if field not in ("device", "time"):
            return outcomes.truth.fields().get(field)
        values: Array | None = getattr(outcomes.survey, field)
        return None if values is None else values[outcomes.rows]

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
        """A pandas DataFrame with each test scan's fix, truth, error, leak, device and time."""
        outcomes = self.outcomes
        truth = outcomes.truth.fields()
        if "xy" in truth:
            x, y = truth.pop("xy").T
            truth = {"x": x, "y": y, **truth}
        columns = {f"true_{name}": column for name, column in truth.items()} | {
            "error": outcomes.errors,
            "leaked": outcomes.leaked,
            **{name: self.column(name) for name in ("device", "time")},
        }
        present = {name: column for name, column in columns.items() if column is not None}
        return outcomes.fixes.to_frame().assign(**present).set_axis(outcomes.rows)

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
        return page_of(self).text()

    def _repr_html_(self) -> str:
        return page_of(self).html()


def summed_up(
    outcomes: Outcomes, method: str, unit: str, tracking: str | None = None, split: str = "given"
) -> Report:
    if unit not in (METRES, UNNAMED):  # the penalty for a floor is in metres
        outcomes = replace(outcomes, ipin_errors=None)
    scans, errors = len(outcomes), outcomes.errors
    counts = {status: int(np.sum(outcomes.fixes.status == status)) for status in STATUSES}
    unlocated = counts[NO_KNOWN_AP]
    leaked = None if outcomes.leaked is None else int(outcomes.leaked.sum())
    figures = _error_figures(outcomes)
    for name, kind in RATES.items():
        if kind in outcomes.right:
            figures[name] = float(outcomes.right[kind].mean())
    warnings = []
    if _most(leaked or 0, scans):
        warnings.append(
            f"{leaked:,} of {counted(scans, 'test scan')} also stand in the training set, so these "
            "figures measure recall of the training set, not accuracy. Test on other scans."
        )
    if unlocated:
        warnings.append(
            f"{unlocated:,} of {counted(scans, 'test scan')} heard no known AP, or got no "
            "answer for another reason. The rates count them as wrong; the errors cannot "
            "include them."
        )
    return Report(
        method=method,
        scans=scans,
        places=len(distinct_values(outcomes.place)),
        unlocated=unlocated,
        unmeasured=0 if errors is None else int(np.isnan(errors).sum()) - unlocated,
        leaked=leaked,
        statuses={status: count / scans for status, count in counts.items()},
        unit=unit,
        warnings=(*warnings, *outcomes.warnings),
        outcomes=outcomes,
        split=split,
        tracking=tracking,
        **figures,
    )


def _most(count: int, scans: int) -> bool:
    return 2 * count > scans


def _error_figures(outcomes: Outcomes) -> dict[str, Any]:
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


def flat_figures(report: Report) -> dict[str, Any]:
    """`to_dict` with a single value under each name, and NaN for None."""
    figures = report.to_dict()
    figures["warnings"] = " ".join(figures["warnings"])
    figures |= {f"{status}_share": share for status, share in figures.pop("statuses").items()}
    for name, (low, high) in figures.pop("intervals").items():
        figures |= {f"{name}_low": low, f"{name}_high": high}
    return {name: np.nan if value is None else value for name, value in figures.items()}


def figures_table(title: str, reports: Mapping[Any, Report], distances: Sequence[float]) -> Table:
    """A row for each report, with the main figures that any of them has."""
    columns: dict[str, list[str]] = {"scans": [f"{each.scans:,}" for each in reports.values()]}
    for name, (heading, shown) in MAIN_FIGURES.items():
        heading = f"right {heading}" if name in RATES else heading
        columns[heading] = [shown(getattr(each, name)) for each in reports.values()]
    symbol = symbol_of(next(iter(reports.values())).unit)
    for distance in distances:
        shares = (each.within(distance) for each in reports.values())
        columns[f"within {distance:.4g} {symbol}".rstrip()] = list(map(percent, shares))
    columns = {heading: cells for heading, cells in columns.items() if set(cells) != {"-"}}
    names = ["(none)" if name is None else str(name) for name in reports]
    return [[title, *columns], *zip(names, *columns.values(), strict=True)]


def page_of(report: Report) -> Page:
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
    if report.leaked is not None:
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
        if report.outcomes.survey.xy is None:
            notes.append("A scan's true position is its label's median position in the model.")
        if report.ipin is None:
            notes.append(
                "There is no IPIN score: it needs metres, and numbered floors on both sides."
            )
    if report.intervals:
        notes.append(f"Intervals resample the {report.resampled}.")
    else:
        notes.append(f"Intervals need scans from {MIN_GROUPS} {report.groups.words} or more.")
    title = (
        f"{report.method} on {counted(report.scans, 'scan')} at {counted(report.places, 'place')}"
    )
    if report.tracking:
        title += f", as {report.tracking} tracks"
    if report.split != "given":
        title += f", {HELD_OUT[report.split]}"
    return Page(report.warnings, title, [table for table in tables if len(table) > 1], notes)
