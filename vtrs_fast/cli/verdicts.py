"""What the commands that judge share: the unit, targets, breakdowns, and the exit code."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from vtrs_fast.cli.console import show, show_json, tell
from vtrs_fast.cli.failures import Exit

if TYPE_CHECKING:
    from vtrs_fast.evaluation.report import Report
    from vtrs_fast.evaluation.targets import Verdict

_F = TypeVar("_F", bound=Callable[..., Any])

unit_option = click.option("--unit", metavar="NAME", help="The unit of x and y, such as m or ft.")
target_option = click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="TEXT",
    help=f'Such as "90% within 5 m" or "95% right floor". A miss exits with {Exit.MISSED:d}.',
)


def judging_options(command: _F) -> _F:
    by = click.option(
        "--by",
        "breakdowns",
        multiple=True,
        type=click.Choice(["floor", "building", "label", "device"], case_sensitive=False),
        help="Add a table with a row for each.",
    )
    within = click.option(
        "--within",
        multiple=True,
        type=click.FloatRange(0, 1e12),
        metavar="DISTANCE",
        help="Give the share of scans on the right floor and this near.",
    )
    return by(within(target_option(unit_option(command))))


def check_targets(flags: Mapping[str, Any], coordinates: str) -> None:
    """Refuse a slip before the long work."""
    from vtrs_fast.evaluation.targets import read_target
    from vtrs_fast.evaluation.units import unit_of

    for target in flags["targets"]:
        read_target(target, unit_of(coordinates, flags["unit"]))


def show_judged(result: Any, report: "Report", flags: Mapping[str, Any]) -> list["Verdict"]:
    """Print a report, or an audit around one, with what the judging options ask for."""
    from vtrs_fast.evaluation.display import Printout, percent
    from vtrs_fast.evaluation.report_tables import figures_table

    verdicts = [report.meets(target) for target in flags["targets"]]
    parts = {field: report.by(field) for field in flags["breakdowns"]}

    def shares(of: "Report") -> dict[str, float | None]:
        return {f"{distance:g}": of.within(distance) for distance in flags["within"]}

    if flags["as_json"]:
        for warning in report.warnings:
            tell(f"Warning: {warning}")
        by = {
            field: [{field: name, **r.to_dict(), "within": shares(r)} for name, r in each.items()]
            for field, each in parts.items()
        }
        asked = {"within": shares(report), "by": by, "verdicts": [v.to_dict() for v in verdicts]}
        show_json(result.to_dict() | {name: value for name, value in asked.items() if value})
        return verdicts
    show(result)
    tables = [figures_table(field, each, flags["within"]) for field, each in parts.items()]
    notes = [f"Within {distance}: {percent(share)}" for distance, share in shares(report).items()]
    if None in shares(report).values():
        lacking = "position" if report.errors is None else "floor"
        notes.append(f"--within needs the {lacking} in both the answers and the test survey.")
    if more := Printout((), "", tables, [*notes, *map(str, verdicts)]).text():
        show(f"\n{more}")
    return verdicts


def exit_if_missed(verdicts: Sequence["Verdict"]) -> None:
    if not all(verdicts):
        click.get_current_context().exit(Exit.MISSED)
