"""The trials of a comparison as tables."""

import statistics
from collections.abc import Mapping
from functools import partial
from typing import Any

from vtrs_fast.evaluation.differences import Difference, paired_difference
from vtrs_fast.evaluation.display import duration, interval
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.report_tables import MAIN_FIGURES, flat_figures
from vtrs_fast.evaluation.summary import RATES
from vtrs_fast.evaluation.trials import TIME_HEADINGS, Trial
from vtrs_fast.plotting.markup import TextTable

Trials = Mapping[str, Trial]


def reports_of(trials: Trials) -> dict[str, Report]:
    return {name: trial.report for name, trial in trials.items() if trial.report is not None}


def available_figures(trials: Trials) -> list[str]:
    """The main figures that at least one method has."""
    return [figure for figure in MAIN_FIGURES if _reports_with(trials, figure)]


def leading_figure(trials: Trials) -> str:
    """The figure that the methods are compared on: the mean error, or else a rate."""
    return next(iter(available_figures(trials)), "mean")


def _reports_with(trials: Trials, figure: str) -> dict[str, Report]:
    reports = reports_of(trials)
    return {name: each for name, each in reports.items() if getattr(each, figure) is not None}


def differences_from_first(trials: Trials) -> dict[str, Difference]:
    """Each method's leading figure, minus that of the first method that has one."""
    figure = leading_figure(trials)
    reports = list(_reports_with(trials, figure).items())
    differences = {}
    for name, report in reports[1:]:
        _, first = reports[0]
        difference = paired_difference(report, first, figure)
        if difference is not None:
            differences[name] = difference
    return differences


def flat_records(trials: Trials) -> list[dict[str, Any]]:
    """A record for each method, with every figure, for a DataFrame or a CSV file."""
    differences = differences_from_first(trials)
    records = []
    for name, trial in trials.items():
        record: dict[str, Any] = {"name": name}
        if trial.report is not None:
            record |= flat_figures(trial.report)
        if name in differences:
            record["difference"] = differences[name].value
            record["difference_low"] = differences[name].low
            record["difference_high"] = differences[name].high
        for field in (*TIME_HEADINGS, "skipped"):
            record[field] = getattr(trial, field)
        records.append(record)
    return records


def main_table(trials: Trials) -> TextTable:
    """Each method's main figures and times."""
    reports = [trial.report for trial in trials.values()]
    columns = {"method": list(trials)}
    for figure in available_figures(trials):
        column = MAIN_FIGURES[figure]
        columns[column.heading] = [column.format(getattr(each, figure, None)) for each in reports]
    if any(report.unlocated for report in reports_of(trials).values()):
        columns["unlocated"] = ["-" if each is None else f"{each.unlocated:,}" for each in reports]
    for field, heading in TIME_HEADINGS.items():
        columns[heading] = [duration(getattr(trial, field)) for trial in trials.values()]
    return _from_columns(columns)


def uncertainty_table(trials: Trials, runs: int) -> TextTable:
    """The leading figure with its interval, its spread over the runs, and paired differences."""
    figure = leading_figure(trials)
    heading, format_value = MAIN_FIGURES[figure]
    reports = [trial.report for trial in trials.values()]
    columns = {
        "method": list(trials),
        heading: [format_value(getattr(report, figure, None)) for report in reports],
        "95% interval": [_interval_cell(report, figure) for report in reports],
    }
    if runs > 1:
        columns["SD of runs"] = [format_value(_spread(trial, figure)) for trial in trials.values()]
    differences = differences_from_first(trials)
    if differences:
        signed = partial(_signed, figure)
        values = dict.fromkeys(trials, "-")
        intervals = dict.fromkeys(trials, "-")
        for name, difference in differences.items():
            values[name] = signed(difference.value)
            intervals[name] = interval(difference.low, difference.high, signed)
        first = next(iter(_reports_with(trials, figure)))
        columns[f"less {first}'s"] = list(values.values())
        columns["paired interval"] = list(intervals.values())
    return _from_columns(columns)


def combined_table(trials: Trials, runs: int) -> TextTable:
    """Both tables as one, with the uncertainty just after the leading figure."""
    common = 2  # Both start with the method and the leading figure.
    rows = zip(main_table(trials), uncertainty_table(trials, runs), strict=True)
    return [[*main[:common], *uncertainty[common:], *main[common:]] for main, uncertainty in rows]


def _interval_cell(report: Report | None, figure: str) -> str:
    if report is None or figure not in report.intervals:
        return "-"
    return interval(*report.intervals[figure], MAIN_FIGURES[figure].format)


def _spread(trial: Trial, figure: str) -> float | None:
    """The standard deviation of a figure between the runs."""
    values = [getattr(run, figure) for run in trial.runs if getattr(run, figure) is not None]
    return statistics.stdev(values) if len(values) > 1 else None


def _signed(figure: str, value: float) -> str:
    return f"{value:+.2%}" if figure in RATES else f"{value:+,.3f}"


def _from_columns(columns: dict[str, list[str]]) -> TextTable:
    return [list(columns), *zip(*columns.values(), strict=True)]
