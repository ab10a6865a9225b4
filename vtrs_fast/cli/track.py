"""`vtrs track`."""

import time
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import ProgressBar, tell
from vtrs_fast.cli.locate import checked_output, form_of
from vtrs_fast.errors import InputError
from vtrs_fast.text import counted

if TYPE_CHECKING:
    from vtrs_fast.locator.fixes import Fixes
    from vtrs_fast.survey.survey import Survey


@click.command(cls=options.Command)
@options.fixes_options
@click.option("--smooth", is_flag=True, help="Use each device's later scans too.")
@click.option("--sort", is_flag=True, help="Read the whole log first, as it is not in time order.")
@click.option("--live", is_flag=True, help="Answer each line of JSON as soon as it arrives.")
@options.threads_option
@options.with_flags(options.READING)
def track(model: str, scans: str, output: str | None, **flags: Any) -> None:
    """Follow each device through a log: a CSV row for each scan, in order.

    SCANS is as for `vtrs locate`, with times, and with devices if there are several. It may be of
    any size, unless --smooth or --sort holds it in memory. With --live, a scan that has no time is
    taken to be from now.
    """
    import vtrs_fast as vf
    from vtrs_fast.cli import streaming
    from vtrs_fast.readers import read_logs

    form, whole = form_of(flags), flags["smooth"] or flags["sort"]
    if flags["live"] and (whole or output is not None):
        raise click.UsageError("--live does not go with --smooth, --sort or --output")
    output = checked_output(model, scans, output, flags)
    locator, reading = vf.load(model), options.given(flags, options.READING)
    trackers = vf.Trackers(locator)
    follow = partial(trackers.update, threads=flags["threads"])
    if whole:
        follow = partial(locator.track, smooth=flags["smooth"], threads=flags["threads"])

    def answer(batch: "Survey") -> "Fixes":
        if batch.time is None and not flags["live"]:
            raise InputError("tracking needs each scan's time: name its column with --time")
        return follow(batch.replace(time=time.time()) if batch.time is None else batch)

    with (
        files.written(output) as out,
        ProgressBar(out.seekable() and not out.isatty()) as bar,
        files.opened(scans, bar, "tracking") as sources,
    ):
        if flags["live"]:
            locator.warmup(tracking=True)
            streaming.write_live(answer, sources[0], reading, out, form)
            return
        if whole:
            logs = read_logs(sources, **reading)
            batches = iter([streaming.whole_log(logs)] if logs else [])
        else:
            batches = vf.iter_scans(sources, **reading)
        streaming.write_fixes(locator, batches, out, form, answer)
    if trackers.late:
        late = counted(trackers.late, "scan")
        tell(
            f"Warning: {late} came after later ones, and got single fixes. --sort tracks them too."
        )
