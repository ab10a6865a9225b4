"""`vtrs locate`."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import files, fix_output, options
from vtrs_fast.cli.console import ProgressBar, show, show_json
from vtrs_fast.errors import InputError

if TYPE_CHECKING:
    from vtrs_fast.locator.locator import Locator
    from vtrs_fast.survey.survey import Survey


@click.command(cls=options.Command)
@fix_output.common_options
@click.option("--average", is_flag=True, help="Give one fix for several scans of one spot.")
@click.option("--explain", is_flag=True, help="Show the places and APs behind one scan's fix.")
@fix_output.live_option
@options.threads_option
@options.with_flags(options.READING)
def locate(model: str, scans: str, output: str | None, **flags: Any) -> None:
    """Turn scans into positions: a CSV row for each scan, in order.

    SCANS is a file of any size, a folder, or - for standard input. It may be a table, JSON, a walk
    log, or the output of a tool such as iw, nmcli or netsh:

    \b
      nmcli -t -f bssid,signal dev wifi list | vtrs locate site.vtrs -
    """
    import vtrs_fast as vf
    from vtrs_fast.cli import streaming

    output_format = fix_output.chosen_format(flags)
    if flags["explain"] and (flags["average"] or flags["jsonl"] or output is not None):
        raise click.UsageError("--explain cannot be used with --average, --jsonl or --output")
    if flags["live"] and (flags["explain"] or flags["average"] or output is not None):
        raise click.UsageError("--live cannot be used with --explain, --average or --output")
    if output is None:
        output = files.STANDARD
    fix_output.check_paths(model, scans, output, flags)
    locator = vf.load(model)
    reading = options.given(flags, options.READING)

    if flags["explain"]:
        _explain(locator, _read_all(scans, reading), flags["as_json"])
        return
    if flags["average"]:
        fix = locator.locate_average(_read_all(scans, reading))
        with files.open_output(output) as out:
            streaming.write_fix(fix, out, output_format)
        return
    locate_batch = partial(locator.locate_many, threads=flags["threads"], strict=False)
    with fix_output.open_both(scans, output, "locating") as (sources, out):
        if flags["live"]:
            locator.warmup()
            streaming.write_live(locate_batch, sources[0], reading, out, output_format)
        else:
            batches = vf.iter_scans(sources, **reading)
            streaming.write_fixes(locator, batches, out, output_format, locate_batch)


def _read_all(path: str, reading: Mapping[str, Any]) -> "Survey":
    import vtrs_fast as vf
    from vtrs_fast.cli.streaming import join_readings

    with files.opened(path, ProgressBar(enabled=False), "") as sources:
        return join_readings(vf.iter_scans(sources, **reading))


def _explain(locator: "Locator", scans: "Survey", as_json: bool) -> None:
    if len(scans) != 1:
        raise InputError(f"--explain takes one scan, and there are {len(scans):,}")
    explanation = locator.explain(scans)
    if as_json:
        show_json(explanation.to_dict())
    else:
        show(explanation)
