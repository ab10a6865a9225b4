"""`vtrs audit`."""

from typing import Any

import click

from vtrs_fast.cli import files, options, verdicts
from vtrs_fast.cli.console import ProgressBar


@click.command(cls=options.Command)
@click.argument("surveys", metavar="SURVEY...", type=options.INPUT, nargs=-1, required=True)
@options.method_option
@verdicts.judging_options
@options.json_option
@options.threads_option
@options.with_flags(options.SETTINGS)
@options.with_flags(options.READING)
def audit(surveys: tuple[str, ...], method: str, threads: int | None, **flags: Any) -> None:
    """Say where a survey is weak, and what seems misplaced.

    Each scan is located without its own walk or stop, which takes about ten fits.
    """
    import vtrs_fast as vf

    (settings,) = options.settings_for([method], options.given(flags, options.SETTINGS))
    survey = files.read_survey(surveys, flags)
    verdicts.check_targets(flags, survey.coordinates)
    with ProgressBar() as bar:
        found = vf.audit(
            survey, method, unit=flags["unit"], threads=threads, progress=bar, **settings
        )
    verdicts.exit_if_missed(verdicts.show_judged(found, found.report, flags))
