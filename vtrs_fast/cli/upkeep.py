"""`vtrs changes` and `vtrs update`."""

import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import ProgressBar, show, show_fields, show_json
from vtrs_fast.cli.summaries import model_fields


@contextmanager
def _scans(paths: Sequence[str], flags: Mapping[str, Any], as_log: bool) -> Iterator[Any]:
    """A survey if the files say where their scans were taken, and else a stream of scans."""
    from vtrs_fast import readers

    reading = options.given(flags, options.READING)
    with ExitStack() as stack:
        if files.STANDARD in paths and not as_log:  # it is read twice
            held = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "input")
            with open(held, "wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer, copy)
            paths = [held if path == files.STANDARD else path for path in paths]
        bar = stack.enter_context(ProgressBar())
        sources = stack.enter_context(files.opened(paths, bar, "reading"))
        if not as_log and any(readers.tells_where(path, **reading) for path in paths):
            yield files.read_survey(paths, flags)
        else:
            yield readers.iter_scans(sources, **reading)


def _scans_options(command: Any) -> Any:
    shared = (
        click.argument("model", type=options.INPUT),
        click.argument("scans", metavar="SCANS...", type=options.INPUT, nargs=-1, required=True),
        click.option("--as-log", is_flag=True, help="Leave any positions and labels unread."),
        options.json_option,
        options.threads_option,
    )
    for decorate in reversed(shared):
        command = decorate(command)
    return command


@click.command(cls=options.Command)
@_scans_options
@click.option("--plot", metavar="PICTURE", help="Draw the changes to a PNG, SVG or PDF.")
@options.plan_option
@options.with_flags(options.READING)
def changes(model: str, scans: tuple[str, ...], plot: str | None, **flags: Any) -> None:
    """Say which APs are gone, new or moved, and where to survey again.

    SCANS are recent ones, as for `vtrs update`. The model may be of any method.
    """
    import vtrs_fast as vf

    files.check_picture(plot, inputs=[model, *scans])
    locator = vf.load(model)
    with _scans(scans, flags, flags["as_log"]) as given:
        found = locator.changes(given, flags["threads"])
    if flags["as_json"]:
        show_json(found.to_dict())
    else:
        show(found)
    if plot is not None:
        found.plot(plot, plans=flags["plans"])


@click.command(cls=options.Command)
@_scans_options
@click.option("-o", "--output", metavar="NEW_MODEL", help="The model file to write.")
@click.option("--in-place", is_flag=True, help="Replace MODEL itself.")
@click.option("--force", is_flag=True, help="Replace NEW_MODEL even if it is no model.")
@options.with_flags(options.READING)
def update(model: str, scans: tuple[str, ...], output: str | None, **flags: Any) -> None:
    """Bring a model up to date from recent scans, without its survey.

    SCANS is a log of any size, as for `vtrs locate`. If it has positions or labels, its scans also
    join the survey. It says what was learnt, set aside and refused. The output is replaced once
    the new model is whole, so a running service can pick it up. If the scans contradict the model
    or are another site's, it fails and writes nothing.
    """
    import vtrs_fast as vf
    from vtrs_fast.upkeep.report import RefusalWarning, described

    if flags["in_place"] == (output is not None):
        raise click.UsageError("give either --output or --in-place")
    inputs = [*scans, *flags["positions"], *[model] * (output is not None)]
    files.check_output(output := output or model, inputs)
    files.check_kind(output, "a model", files.is_model, flags["force"])
    before = vf.load(model)
    with _scans(scans, flags, flags["as_log"]) as given, warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=RefusalWarning)  # it becomes the error below
        after = before.update(given, flags["threads"])
    info = after.info()
    if cause := info["update"]["refused"]:
        raise vf.InputError(f"{cause}. Nothing was written")
    after.save(output)
    if flags["as_json"]:
        told = {name: info["update"][name] for name in ("learnt", "forgotten")}
        show_json({"path": output, "checksum": after.checksum, **told, **info})
    else:
        show_fields(model_fields(info))
        show(f"\n{described(info['update'])}")
        show(f"Saved {output} ({os.path.getsize(output):,} bytes).")
