"""A report's figures as tables."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from vtrs_fast.evaluation.bootstrap import MIN_GROUPS
from vtrs_fast.evaluation.display import HELD_OUT, Printout, TextTable, length, percent
from vtrs_fast.evaluation.summary import RATES, Summary
from vtrs_fast.evaluation.units import symbol_of, unit_note
from vtrs_fast.text import counted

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


def flat_figures(report: Summary) -> dict[str, Any]:
    """`to_dict` with a single value under each name, and NaN for None."""
    figures = report.to_dict()
    figures["warnings"] = " ".join(figures["warnings"])
    figures |= {f"{status}_share": share for status, share in figures.pop("statuses").items()}
    for name, (low, high) in figures.pop("intervals").items():
        figures |= {f"{name}_low": low, f"{name}_high": high}
    return {name: np.nan if value is None else value for name, value in figures.items()}


def figures_table(
    title: str, reports: Mapping[Any, Summary], distances: Sequence[float]
) -> TextTable:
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


def page_of(report: Summary) -> Printout:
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
    return Printout(report.warnings, title, [table for table in tables if len(table) > 1], notes)
