"""The arguments and checks that `vtrs locate` and `vtrs track` have in common."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import ProgressBar

common_options = options.combine(
    click.argument("model", type=options.MODEL),
    click.argument("scans", type=options.INPUT),
    click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output."),
    options.force_option("FILE"),
    click.option("--json", "as_json", is_flag=True, help="Write a JSON array, not CSV."),
    click.option("--jsonl", is_flag=True, help="Write a JSON object on each line, not CSV."),
)
live_option = click.option(
    "--live", is_flag=True, help="Answer each line of JSON as soon as it arrives."
)


def chosen_format(flags: Mapping[str, Any]) -> str:
    """The format of the output: "csv", "json" or "jsonl"."""
    if flags["as_json"] and flags["jsonl"]:
        raise click.UsageError("choose one of --json and --jsonl")
    if flags["as_json"]:
        return "json"
    return "jsonl" if flags["jsonl"] else "csv"


def check_paths(model: str, scans: str, output: str, flags: Mapping[str, Any]) -> None:
    if flags["live"] and os.path.isdir(scans):
        raise click.UsageError("--live takes a file or standard input, not a folder")
    if output == files.STANDARD:
        return
    files.check_output(output, inputs=[model, scans])
    if files.is_model(output):
        raise click.UsageError(f"the output {output} is a model: choose another name")
    files.check_kind(output, "a file of fixes", files.holds_fixes, flags["force"])


@contextmanager
def open_both(scans: str, output: str, stage: str) -> Iterator[tuple[list[Any], BinaryIO]]:
    """Open the scans and the output, with a progress bar that is labelled `stage`."""
    with files.open_output(output) as out:
        # Rows that go to a terminal, perhaps through a pipe, would be mixed with the bar.
        is_file = out.seekable() and not out.isatty()
        with ProgressBar(enabled=is_file) as bar, files.opened(scans, bar, stage) as sources:
            yield sources, out
