"""`vtrs collect`."""

import math
import os
import socket
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any

import click

from vtrs_fast.cli import files, options
from vtrs_fast.cli.console import show, tell
from vtrs_fast.errors import InputError
from vtrs_fast.text import counted, printable

if TYPE_CHECKING:
    from vtrs_fast.collect.scanners import Scan, Scanner
    from vtrs_fast.collect.sender import Sender
    from vtrs_fast.collect.streams import RepeatFilter

ENOUGH = 10  # scans of one place
TOOLS = ("nmcli", "iw", "wpa_cli", "netsh", "termux")  # importing their module brings NumPy

SCANNER: dict[str, dict[str, Any]] = {
    "scanner": {"type": click.Choice(TOOLS), "help": "The tool.  [default: the first that works]"},
    "interface": {"metavar": "NAME", "help": "The Wi-Fi interface, if there are several."},
    "command": {"metavar": "LINE", "help": "A shell command that prints one scan each time."},
}


def scanners_of(flags: Mapping[str, Any]) -> "list[Scanner]":
    from vtrs_fast.collect import scanners

    if flags["command"] is None:
        return scanners.installed_scanners(flags["scanner"], flags["interface"])
    if flags["scanner"] or flags["interface"]:
        raise click.UsageError("--command does not go with --scanner or --interface")
    return [scanners.ShellCommand(flags["command"])]


def own_name() -> str:
    return socket.gethostname().partition(".")[0] or "this computer"


@click.command()
@click.argument("survey", required=False)
@click.option("--label", metavar="NAME", help="The room, or the point's name.")
@click.option("--at", type=options.numbers, metavar="X,Y", help="The position, as in metres.")
@click.option("--floor", metavar="F", help="The floor.")
@click.option("--building", metavar="B", help="The building.")
@click.option("--lonlat", is_flag=True, help="--at is a longitude and a latitude.")
@click.option(
    "-n",
    "--scans",
    type=click.IntRange(0),
    metavar="N",
    help=f"Stop after N; 0 never stops.  [default: {ENOUGH} from a scanner into SURVEY]",
)
@click.option("--send", metavar="URL", help="Send the scans to this `vtrs live`, with VTRS_TOKEN.")
@click.option("--device", metavar="NAME", help="This device's name.  [with --send: the host name]")
@options.with_flags(SCANNER)
@click.option("--stdin", is_flag=True, help="Read scans from standard input.")
@click.option(
    "--interval",
    type=click.FloatRange(0, 86_400),
    metavar="SECONDS",
    help="The pause between scans.  [default: 1 to 4, by tool]",
)
@click.option(
    "--patience",
    type=click.FloatRange(0),
    default=150,
    show_default=True,
    metavar="SECONDS",
    help="Give up a survey after this long without a new scan.",
)
def collect(survey: str | None, **flags: Any) -> None:
    """Scan Wi-Fi here, and add the scans to a survey.

    Run it in each room with --label, or at each point with --at, and then `vtrs fit SURVEY`.
    SURVEY is a .csv or .jsonl file. Each scan is saved at once, so Ctrl-C loses nothing.

    \b
      vtrs collect home.csv --label kitchen
      vtrs collect office.csv --at 12.5,3 --floor 2
      vtrs collect --send http://127.0.0.1:8000
    """
    from vtrs_fast.collect.checks import checked_name
    from vtrs_fast.collect.sender import TOKEN_VARIABLE, Sender
    from vtrs_fast.collect.streams import RepeatFilter
    from vtrs_fast.collect.survey_file import SurveyFile

    place = _place(flags)
    device = None if flags["device"] is None else checked_name("device", flags["device"])
    file = sender = None
    if survey is not None:
        if not place.keys() & {"label", "x", "longitude"}:
            raise click.UsageError("say where you are, with --label NAME or --at X,Y")
        files.check_output(survey, inputs=[files.STANDARD] * flags["stdin"])
        file = SurveyFile(survey, place)
    elif place or not flags["send"]:
        raise click.UsageError("name a survey file, as in: vtrs collect home.csv --label kitchen")
    if flags["send"]:
        sender = Sender(flags["send"], device or own_name(), os.environ.get(TOKEN_VARIABLE))
    wanted = flags["scans"]
    if wanted is None and file and not flags["stdin"]:
        wanted = ENOUGH
    repeats, taken = RepeatFilter(file.last_scan if file else None), 0
    try:
        for scan in islice(_scans(flags, repeats, file is not None), wanted or None):
            if file:
                file.append(scan, place, device, time.time())
            taken += 1
            progress = f"Scan {taken}{f' of {wanted}' * bool(wanted)}: {counted(len(scan), 'AP')}"
            tell(progress + (_sent(sender, scan, must=not (taken > 1 or file)) if sender else ""))
            if file and taken == ENOUGH != wanted:
                tell("That is enough for one place.")
    finally:
        if file and taken:
            skipped = f", and skipped {counted(repeats.skipped, 'repeat')}" * bool(repeats.skipped)
            show(f"Added {counted(taken, 'scan')} to {file.path}{skipped}.")
    if not taken:
        cause = "only repeats the survey's last scan" if repeats.skipped else "holds no readings"
        raise InputError(f"standard input {cause}")
    if file and taken >= ENOUGH:
        show(f"This place has enough. Go on to the next, or: vtrs fit {file.path} -o site.vtrs")


def _place(flags: Mapping[str, Any]) -> dict[str, Any]:
    from vtrs_fast.collect.checks import checked_name
    from vtrs_fast.survey.fields import positions

    place: dict[str, Any] = {}
    if (at := flags["at"]) is not None:
        if not isinstance(at, list) or len(at) != 2 or not all(map(math.isfinite, at)):
            raise click.UsageError("--at takes two numbers with decimal points, as in 12.5,3")
        positions(at, 1, "lonlat" if flags["lonlat"] else "planar")
        place |= zip(("longitude", "latitude") if flags["lonlat"] else "xy", at, strict=True)
    for name in ("floor", "building", "label"):
        if flags[name] is not None:
            place[name] = checked_name(name, flags[name])
    with suppress(KeyError, ValueError, OverflowError):  # 1, 01 and 1.0 are one floor
        number = float(place["floor"])
        place["floor"] = int(number) if number == int(number) else number
    return place


def _scans(flags: Mapping[str, Any], repeats: "RepeatFilter", gives_up: bool) -> "Iterator[Scan]":
    from vtrs_fast.collect import streams

    if not flags["stdin"]:
        patience = flags["patience"] if gives_up else math.inf
        return streams.scans_from_scanner(
            scanners_of(flags), repeats, tell, flags["interval"], patience
        )
    if options.given(flags, SCANNER):
        raise click.UsageError("--stdin does not go with --scanner, --interface or --command")
    return streams.scans_from_pipe(sys.stdin.buffer, repeats)


def _sent(sender: "Sender", scan: "Scan", must: bool) -> str:
    """Where the server puts the scan. Once it has answered, it may be away for a while."""
    try:
        fix = sender.send(scan)
    except ConnectionError as error:
        if must:
            raise
        return f"; not sent, as {error}"
    parts = [] if fix.get("label") is None else [printable(fix["label"])]
    if fix.get("x") is not None:
        parts.append(f"({fix['x']:.7g}, {fix['y']:.7g})")
    if fix.get("floor") is not None:
        parts.append(f"floor {fix['floor']}")
    return "; " + ", ".join([*parts, fix["status"]])
