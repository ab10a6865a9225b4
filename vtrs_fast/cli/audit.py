"""`vtrs audit`."""

from typing import Any

import click

from vtrs_fast.cli import accuracy, files, options
from vtrs_fast.cli.console import ProgressBar


@click.command(cls=options.Command)
@click.argument("surveys", metavar="SURVEY...", type=options.INPUT, nargs=-1, required=True)
@options.method_option
@accuracy.report_options
@options.json_option
@options.threads_option
@options.with_flags(options.SETTINGS)
@options.with_flags(options.READING)
def audit(surveys: tuple[str, ...], method: str, threads: int | None, **flags: Any) -> None:
    """Find where a survey is weak, and which scans seem misplaced.

    Each scan is located by a model that was fitted without that scan's walk or stop. This takes
    about ten times as long as `vtrs fit`.
    """
    import vtrs_fast as vf

    settings = options.settings_of(method, flags)
    survey = files.read_survey(surveys, flags)
    accuracy.check_targets(flags, survey.coordinates)
    with ProgressBar() as bar:
        result = vf.audit(
            survey, method, unit=flags["unit"], threads=threads, progress=bar, **settings
        )
    verdicts = accuracy.show_result(result, result.report, flags)
    accuracy.exit_if_missed(verdicts)
