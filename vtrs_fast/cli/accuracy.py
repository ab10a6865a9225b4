"""The flags and the output that the commands which measure accuracy have in common."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import options
from vtrs_fast.cli.console import show, show_json, warn
from vtrs_fast.cli.failures import Exit

if TYPE_CHECKING:
    from vtrs_fast.evaluation.auditing import Audit
    from vtrs_fast.evaluation.report import Report
    from vtrs_fast.evaluation.targets import Verdict

unit_option = click.option("--unit", metavar="NAME", help="The unit of x and y, such as m or ft.")
target_option = click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="TEXT",
    help='A requirement, such as "90% within 5 m" or "95% right floor". '
    f"If it is missed, the exit code is {Exit.TARGET_MISSED:d}.",
)
report_options = options.combine(
    click.option(
        "--by",
        "breakdowns",
        multiple=True,
        type=click.Choice(["floor", "building", "label", "device"], case_sensitive=False),
        help="Add a table with a row for each value of this field.",
    ),
    click.option(
        "--within",
        multiple=True,
        type=click.FloatRange(0, 1e12),
        metavar="DISTANCE",
        help="Give the fraction of fixes that are on the right floor and within this distance.",
    ),
    target_option,
    unit_option,
)


def check_targets(flags: Mapping[str, Any], coordinates: str) -> None:
    """Refuse a mistyped target before the long work starts."""
    from vtrs_fast.evaluation.targets import read_target
    from vtrs_fast.evaluation.units import unit_of

    for target in flags["targets"]:
        read_target(target, unit_of(coordinates, flags["unit"]))


def show_result(
    result: "Report | Audit", report: "Report", flags: Mapping[str, Any]
) -> list["Verdict"]:
    """Print a result, and what `report_options` ask for. Returns the verdict on each target.

    `report` is the result itself, or the report inside an audit.
    """
    verdicts = [report.meets(target) for target in flags["targets"]]
    breakdowns = {field: report.by(field) for field in flags["breakdowns"]}
    if flags["as_json"]:
        for warning in report.warnings:
            warn(warning)
        show_json(result.to_dict() | _extra_json(report, breakdowns, flags["within"], verdicts))
    else:
        show(result)
        text = _extra_text(report, breakdowns, flags["within"], verdicts)
        if text:
            show(f"\n{text}")
    return verdicts


def exit_if_missed(verdicts: Sequence["Verdict"]) -> None:
    if not all(verdicts):
        click.get_current_context().exit(Exit.TARGET_MISSED)


def _extra_json(
    report: "Report",
    breakdowns: "Mapping[str, Mapping[Any, Report]]",
    distances: Sequence[float],
    verdicts: Sequence["Verdict"],
) -> dict[str, Any]:
    extra: dict[str, Any] = {}
    if distances:
        extra["within"] = _fractions_within(report, distances)
    if breakdowns:
        extra["by"] = {}
    for field, parts in breakdowns.items():
        extra["by"][field] = [
            {field: name, **part.to_dict(), "within": _fractions_within(part, distances)}
            for name, part in parts.items()
        ]
    if verdicts:
        extra["verdicts"] = [verdict.to_dict() for verdict in verdicts]
    return extra


def _extra_text(
    report: "Report",
    breakdowns: "Mapping[str, Mapping[Any, Report]]",
    distances: Sequence[float],
    verdicts: Sequence["Verdict"],
) -> str:
    from vtrs_fast.evaluation.display import Printout, percent
    from vtrs_fast.evaluation.report_tables import figures_table

    tables = [figures_table(field, parts, distances) for field, parts in breakdowns.items()]
    fractions = _fractions_within(report, distances)
    notes = [f"Within {distance}: {percent(fraction)}" for distance, fraction in fractions.items()]
    if None in fractions.values():
        missing = "position" if report.errors is None else "floor"
        notes.append(f"--within needs the {missing} in both the answers and the test survey.")
    notes += [str(verdict) for verdict in verdicts]
    return Printout((), "", tables, notes).text()


def _fractions_within(report: "Report", distances: Sequence[float]) -> dict[str, float | None]:
    return {f"{distance:g}": report.within(distance) for distance in distances}
