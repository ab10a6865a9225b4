"""`vtrs score`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import files, options, verdicts

if TYPE_CHECKING:
    from vtrs_fast.evaluation.report import Report
    from vtrs_fast.survey.survey import Survey

ANSWERS = click.Path(exists=True, dir_okay=False, allow_dash=True)


def scored(path: str, test: "Survey", train: "Survey | None", flags: Mapping[str, Any]) -> "Report":
    """The report on a file of answers, which is named after the file unless --name is given."""
    import vtrs_fast as vf
    from vtrs_fast.evaluation.answer_files import read_answers

    piped = path == files.STANDARD
    data = sys.stdin.buffer.read() if piped else Path(path).read_bytes()
    answers = read_answers(path, data, test, flags["decimal"])
    name = flags.get("name") or ("answers" if piped else Path(path).stem)
    given = {role: column for role, column in answers.items() if column is not None}
    return vf.score(test, given, name=name, train=train, unit=flags["unit"])


@click.command(cls=options.Command)
@click.argument("test", type=options.INPUT)
@click.argument("answers", type=ANSWERS)
@click.option("--name", metavar="NAME", help="The method's name.  [default: the file's]")
@click.option(
    "--train", type=options.INPUT, metavar="SURVEY", help="What it learnt from, to count leaks."
)
@click.option("--plot", metavar="PICTURE", help="Draw the errors to a PNG, SVG or PDF file.")
@options.plan_option
@verdicts.judging_options
@options.json_option
@options.with_flags(options.READING)
def score(test: str, answers: str, train: str | None, plot: str | None, **flags: Any) -> None:
    """Measure answers that were computed anywhere.

    ANSWERS is CSV, JSON or Parquet, with a row for each scan of TEST, in order, and any of the
    columns x, y, floor, building, label and radius. `vtrs locate` writes such files.
    """
    files.check_picture(plot, inputs=[test, answers])
    if flags["plans"] and plot is None:
        raise click.UsageError("--plan goes with --plot")
    survey, *learnt = files.read_surveys([test, train] if train else [test], flags)
    report = scored(answers, survey, learnt[0] if learnt else None, flags)
    judged = verdicts.show_judged(report, report, flags)
    if plot is not None:
        report.plot(plot, plans=flags["plans"])
    verdicts.exit_if_missed(judged)
