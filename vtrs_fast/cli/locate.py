"""`vtrs locate`."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import ProgressBar, show, show_json
from vtrs_fast.errors import InputError


@click.command(cls=options.Command)
@options.fixes_options
@click.option("--average", is_flag=True, help="Give one fix for scans taken at one spot.")
@click.option("--explain", is_flag=True, help="Show the places and APs behind one scan's fix.")
@click.option("--live", is_flag=True, help="Answer each line of JSON as soon as it arrives.")
@options.threads_option
@options.with_flags(options.READING)
def locate(model: str, scans: str, output: str | None, **flags: Any) -> None:
    """Turn scans into positions: a CSV row for each scan, in order.

    SCANS is a file of any size, a folder, or - for standard input. It may be a table, JSON, a walk
    log, or the output of iw, nmcli, netsh and their like:

    \b
      nmcli -t -f bssid,signal dev wifi list | vtrs locate site.vtrs -
    """
    import vtrs_fast as vf
    from vtrs_fast.cli import streaming
    from vtrs_fast.readers import iter_scans

    form = form_of(flags)
    if flags["explain"] and (flags["average"] or flags["jsonl"] or output is not None):
        raise click.UsageError("--explain does not go with --average, --jsonl or --output")
    if flags["live"] and (flags["explain"] or flags["average"] or output is not None):
        raise click.UsageError("--live does not go with --explain, --average or --output")
    output = checked_output(model, scans, output, flags)
    locator = vf.load(model)
    reading = options.given(flags, options.READING)
    if flags["explain"] or flags["average"]:
        with files.opened(scans, ProgressBar(False), "") as sources:
            spot = streaming.gathered(iter_scans(sources, **reading))
        if flags["explain"]:
            _explain(locator, spot, flags["as_json"])
        else:
            with files.written(output) as out:
                streaming.write_fix(locator.locate_average(spot), out, form)
        return
    with (
        files.written(output) as out,
        # Rows that go to a terminal, or through a pipe to one, would run into the bar.
        ProgressBar(out.seekable() and not out.isatty()) as bar,
        files.opened(scans, bar, "locating") as sources,
    ):
        answer = partial(locator.locate_many, threads=flags["threads"], strict=False)
        if flags["live"]:
            locator.warmup()
            streaming.write_live(answer, sources[0], reading, out, form)
        else:
            batches = iter_scans(sources, **reading)
            streaming.write_fixes(locator, batches, out, form, answer)


def form_of(flags: Mapping[str, Any]) -> str:
    if flags["as_json"] and flags["jsonl"]:
        raise click.UsageError("choose one of --json and --jsonl")
    return "json" if flags["as_json"] else "jsonl" if flags["jsonl"] else "csv"


def checked_output(model: str, scans: str, output: str | None, flags: Mapping[str, Any]) -> str:
    if flags["live"] and os.path.isdir(scans):
        raise click.UsageError("--live takes a file or standard input, not a folder")
    if output is None or output == files.STANDARD:
        return files.STANDARD
    files.check_output(output, inputs=[model, scans])
    if files.is_model(output):
        raise click.UsageError(f"the output {output} is a model: choose another name")
    files.check_kind(output, "a file of fixes", files.holds_fixes, flags["force"])
    return output


def _explain(locator: Any, survey: Any, as_json: bool) -> None:
    if len(survey) != 1:
        raise InputError(f"--explain takes one scan, and there are {len(survey):,}")
    explanation = locator.explain(survey)
    if as_json:
        show_json(explanation.to_dict())
    else:
        show(explanation)
