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

_common_options = options.combine(
    click.argument("model", type=options.INPUT),
    click.argument("scans", metavar="SCANS...", type=options.INPUT, nargs=-1, required=True),
    click.option("--as-log", is_flag=True, help="Ignore any positions and labels in SCANS."),
    options.json_option,
    options.threads_option,
)


@contextmanager
def _open_scans(paths: Sequence[str], flags: Mapping[str, Any]) -> Iterator[Any]:
    """Give a survey if the files have positions or labels, and otherwise a stream of scans."""
    from vtrs_fast import readers

    reading = options.given(flags, options.READING)
    may_be_survey = not flags["as_log"]
    with ExitStack() as stack:
        if may_be_survey and files.STANDARD in paths:
            # Looking for positions reads the input once more, which a pipe does not allow.
            copy = stack.enter_context(_copy_of_stdin())
            paths = [copy if path == files.STANDARD else path for path in paths]
        bar = stack.enter_context(ProgressBar())
        sources = stack.enter_context(files.opened(paths, bar, "reading"))
        if may_be_survey and any(readers.tells_where(path, **reading) for path in paths):
            yield files.read_survey(paths, flags)
        else:
            yield readers.iter_scans(sources, **reading)


@contextmanager
def _copy_of_stdin() -> Iterator[str]:
    """Give the path of a temporary file that holds all of standard input."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "input")
        with open(path, "wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        yield path


@click.command(cls=options.Command)
@_common_options
@options.plot_option("the changes")
@options.plan_option
@options.with_flags(options.READING)
def changes(model: str, scans: tuple[str, ...], plot: str | None, **flags: Any) -> None:
    """Say which APs are gone, new or moved, and where to survey again.

    SCANS holds recent scans, as for `vtrs update`. MODEL may use any method, and is not changed.
    """
    import vtrs_fast as vf

    files.check_picture(plot, inputs=[model, *scans])
    locator = vf.load(model)
    with _open_scans(scans, flags) as recent:
        found = locator.changes(recent, flags["threads"])
    if flags["as_json"]:
        show_json(found.to_dict())
    else:
        show(found)
    if plot is not None:
        found.plot(plot, plans=flags["plans"])


@click.command(cls=options.Command)
@_common_options
@click.option("-o", "--output", metavar="NEW_MODEL", help="The model file to write.")
@click.option("--in-place", is_flag=True, help="Replace MODEL itself.")
@options.force_option("NEW_MODEL")
@options.with_flags(options.READING)
def update(model: str, scans: tuple[str, ...], output: str | None, **flags: Any) -> None:
    """Bring a model up to date from recent scans, without its survey.

    SCANS is a log of any size, as for `vtrs locate`. If it has positions or labels, its scans are
    also added to the model as survey scans. The command prints what it changed and what it did not.

    The output is replaced only when the new model is complete, so a running service can load it
    safely. If the scans contradict the model or are from another site, nothing is written, and the
    command fails.
    """
    import vtrs_fast as vf
    from vtrs_fast.upkeep.report import RefusalWarning, described

    if flags["in_place"] == (output is not None):
        raise click.UsageError("give either --output or --in-place")
    inputs = [*scans, *flags["positions"]]
    if output is None:
        output = model
    else:
        inputs.append(model)  # Only --in-place may overwrite it.
    files.check_output(output, inputs)
    files.check_kind(output, "a model", files.is_model, flags["force"])
    before = vf.load(model)
    with _open_scans(scans, flags) as recent, warnings.catch_warnings():
        # A refusal is reported as an error below, and not as a warning.
        warnings.filterwarnings("ignore", category=RefusalWarning)
        after = before.update(recent, flags["threads"])
    info = after.info()
    refusal = info["update"]["refused"]
    if refusal:
        raise vf.InputError(f"{refusal}. Nothing was written")
    after.save(output)
    if flags["as_json"]:
        summary = {name: info["update"][name] for name in ("learnt", "forgotten")}
        show_json({"path": output, "checksum": after.checksum, **summary, **info})
    else:
        show_fields(model_fields(info))
        show(f"\n{described(info['update'])}")
        show(f"Saved {output} ({os.path.getsize(output):,} bytes).")
