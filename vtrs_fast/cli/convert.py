"""`vtrs convert`."""

from typing import Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import show, show_json
from vtrs_fast.text import counted


@click.command(cls=options.Command)
@click.argument("surveys", metavar="SURVEY...", type=options.INPUT, nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="FILE", help="The file to write.")
@options.force_option("FILE")
@options.json_option
@options.with_flags(options.READING)
def convert(
    surveys: tuple[str, ...], output: str, force: bool, as_json: bool, **flags: Any
) -> None:
    """Save survey files as one table that can be read without flags.

    FILE must end in .csv, .csv.gz or .parquet. It gets a row for each reading.
    """
    from vtrs_fast.readers.values.saved import is_saved_file
    from vtrs_fast.survey.saving import SUFFIXES

    if not output.lower().endswith(SUFFIXES):
        raise click.UsageError(f"the output's name must end in one of {', '.join(SUFFIXES)}")
    files.check_output(output, inputs=[*surveys, *flags["positions"]])
    files.check_kind(output, "a converted survey", is_saved_file, force)
    survey = files.read_survey(surveys, flags)
    survey.save(output)
    if as_json:
        show_json({"path": output, "scans": len(survey), "aps": len(survey.aps)})
    else:
        show(f"Saved {output}: {counted(len(survey), 'scan')} of {counted(len(survey.aps), 'AP')}.")
