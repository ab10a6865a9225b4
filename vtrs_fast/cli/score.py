"""`vtrs score`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import accuracy, files, options

if TYPE_CHECKING:
    from vtrs_fast.evaluation.report import Report
    from vtrs_fast.survey.survey import Survey

ANSWERS_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


def score_file(
    path: str, test: "Survey", train: "Survey | None", flags: Mapping[str, Any]
) -> "Report":
    """Score a file of answers. The report is named after the file, unless --name is given."""
    import vtrs_fast as vf
    from vtrs_fast.evaluation.answer_files import read_answers

    is_stdin = path == files.STANDARD
    data = sys.stdin.buffer.read() if is_stdin else Path(path).read_bytes()
    answers = read_answers(path, data, test, flags["decimal"])
    name = flags.get("name") or ("answers" if is_stdin else Path(path).stem)
    columns = {role: column for role, column in answers.items() if column is not None}
    return vf.score(test, columns, name=name, train=train, unit=flags["unit"])


@click.command(cls=options.Command)
@click.argument("test", type=options.INPUT)
@click.argument("answers", type=ANSWERS_FILE)
@click.option("--name", metavar="NAME", help="The method's name.  [default: the name of ANSWERS]")
@click.option(
    "--train",
    type=options.INPUT,
    metavar="SURVEY",
    help="The training survey, to check whether test scans leaked into it.",
)
@options.plot_option("the errors")
@options.plan_option
@accuracy.report_options
@options.json_option
@options.with_flags(options.READING)
def score(test: str, answers: str, train: str | None, plot: str | None, **flags: Any) -> None:
    """Measure the errors of answers that any program computed.

    ANSWERS is CSV, JSON or Parquet, with a row for each scan of TEST, in order, and any of the
    columns x, y, floor, building, label and radius. `vtrs locate` writes such files.
    """
    files.check_picture(plot, inputs=[test, answers])
    if flags["plans"] and plot is None:
        raise click.UsageError("--plan needs --plot")
    test_survey, train_survey = files.read_survey_pair(test, train, flags)
    report = score_file(answers, test_survey, train_survey, flags)
    verdicts = accuracy.show_result(report, report, flags)
    if plot is not None:
        report.plot(plot, plans=flags["plans"])
    accuracy.exit_if_missed(verdicts)
