"""`vtrs fit`."""

import os
from typing import Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import ProgressBar, show, show_fields, show_json
from vtrs_fast.cli.summaries import model_fields


@click.command(cls=options.Command)
@click.argument("surveys", metavar="SURVEY...", type=options.INPUT, nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@options.method_option
@options.force_option("MODEL")
@options.json_option
@options.threads_option
@options.with_flags(options.SETTINGS)
@options.with_flags(options.READING)
def fit(
    surveys: tuple[str, ...],
    output: str,
    method: str,
    force: bool,
    as_json: bool,
    threads: int | None,
    **flags: Any,
) -> None:
    """Learn a site from its survey, and save the model.

    SURVEY holds scans with positions, labels or both, as a table, JSON or a walk log. Several
    files, or the files in a folder, are joined. An existing MODEL is replaced only when the new one
    is complete.
    """
    import vtrs_fast as vf

    settings = options.settings_of(method, flags)
    files.check_output(output, inputs=[*surveys, *flags["positions"]])
    files.check_kind(output, "a model", files.is_model, force)
    survey = files.read_survey(surveys, flags)
    with ProgressBar() as bar:
        bar("fitting", 0)
        locator = vf.fit(survey, method, threads=threads, progress=bar, **settings)
    locator.save(output)
    size = os.path.getsize(output)
    if as_json:
        show_json({"path": output, "bytes": size, **locator.info()})
    else:
        show_fields(model_fields(locator.info()))
        show(f"\nSaved {output} ({size:,} bytes).")
