"""`vtrs track`."""

import time
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import files, fix_output, options
from vtrs_fast.cli.console import warn
from vtrs_fast.errors import InputError
from vtrs_fast.text import counted

if TYPE_CHECKING:
    from vtrs_fast.locator.fixes import Fixes
    from vtrs_fast.survey.survey import Survey


@click.command(cls=options.Command)
@fix_output.common_options
@click.option("--smooth", is_flag=True, help="Use each device's later scans too.")
@click.option("--sort", is_flag=True, help="Sort a log that is not in time order before tracking.")
@fix_output.live_option
@options.threads_option
@options.with_flags(options.READING)
def track(model: str, scans: str, output: str | None, **flags: Any) -> None:
    """Follow each device through a log, with a CSV row for each scan.

    SCANS is as for `vtrs locate`, but needs times, and devices if there are several. It may be of
    any size, except with --smooth or --sort, which read it into memory. With --live, a scan without
    a time gets the current time.
    """
    import vtrs_fast as vf
    from vtrs_fast.cli import streaming
    from vtrs_fast.readers import read_logs

    output_format = fix_output.chosen_format(flags)
    needs_whole_log = flags["smooth"] or flags["sort"]
    if flags["live"] and (needs_whole_log or output is not None):
        raise click.UsageError("--live cannot be used with --smooth, --sort or --output")
    if output is None:
        output = files.STANDARD
    fix_output.check_paths(model, scans, output, flags)
    locator = vf.load(model)
    reading = options.given(flags, options.READING)
    trackers = vf.Trackers(locator)

    def track_batch(batch: "Survey") -> "Fixes":
        if batch.time is None:
            if not flags["live"]:
                raise InputError("tracking needs each scan's time: name its column with --time")
            batch = batch.replace(time=time.time())
        if needs_whole_log:
            return locator.track(batch, smooth=flags["smooth"], threads=flags["threads"])
        return trackers.update(batch, threads=flags["threads"])

    with fix_output.open_both(scans, output, "tracking") as (sources, out):
        if flags["live"]:
            locator.warmup(tracking=True)
            streaming.write_live(track_batch, sources[0], reading, out, output_format)
            return
        if needs_whole_log:
            parts = read_logs(sources, **reading)
            batches = iter([streaming.join_log(parts)] if parts else [])
        else:
            batches = vf.iter_scans(sources, **reading)
        streaming.write_fixes(locator, batches, out, output_format, track_batch)
    if trackers.late:
        warn(
            f"{counted(trackers.late, 'scan')} came after later ones, and got a fix without "
            "tracking. Add --sort to track them too."
        )
