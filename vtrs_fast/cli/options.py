"""The flags that several commands share: how to read a file, and a method's settings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click

from vtrs_fast.methods.registry import DEFAULT_METHOD, METHODS, default_settings
from vtrs_fast.text import flag

INPUT = click.Path(exists=True, allow_dash=True)
MODEL = click.Path(exists=True, dir_okay=False)

_F = TypeVar("_F", bound=Callable[..., Any])


def numbers(text: str) -> float | list[float]:
    """One number, or several with commas between."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        message = f"{text!r} is not a number, or numbers with commas between"
        raise click.BadParameter(message) from None
    return values if len(values) > 1 else values[0]


def markers(text: str) -> float | str | list[float | str]:
    """Numbers or words, with commas between."""
    values: list[float | str] = []
    for part in text.split(","):
        try:
            values.append(float(part))
        except ValueError:
            values.append(part)
    return values if len(values) > 1 else values[0]


def thresholds(text: str) -> str | float | list[float]:
    return text if text == "auto" else numbers(text)


def _takes(metavar: str | None, help: str, type: Any = str) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, "type": type}


def _one_of(choices: Sequence[str], help: str) -> dict[str, Any]:
    return _takes(None, help, click.Choice(choices, case_sensitive=False))


READING = {
    "aps": _takes("NAMES", "The AP columns, as in AP1,AP2 or WAP001..WAP520."),
    "x": _takes("COLUMN", "The column of x, or of longitude."),
    "y": _takes("COLUMN", "The column of y, or of latitude."),
    "xy": _takes("COLUMN", "The column whose cells each hold x and y."),
    "yx": _takes("COLUMN", "The same with y first, as in latitude, longitude."),
    "floor": _takes("COLUMN", "The column of floors."),
    "building": _takes("COLUMN", "The column of buildings."),
    "label": _takes("COLUMN", "The column of room or point names."),
    "device": _takes("COLUMN", "The column of devices."),
    "time": _takes("COLUMN", "The column of times."),
    "date": _takes("COLUMN", "The column of dates, beside one of times of day."),
    "scan": _takes("COLUMN", "In a long table, the column that tells scans apart."),
    "bssid": _takes("COLUMN", "In a long table, the column of AP names."),
    "rssi": _takes("COLUMN", "In a long table, the column of readings."),
    "age": _takes("COLUMN", "In a long table, the column of the readings' ages."),
    "ignore": _takes("NAMES", "Columns to leave out."),
    "columns": _takes("NAMES", "Every column's name, for a file without a header."),
    "positions": {
        **_takes("FILE", "The scans' positions, or waypoints with times.", click.Path(exists=True)),
        "multiple": True,
    },
    "position_columns": _takes("NAMES", "As --columns, for the file of positions."),
    "window": _takes(
        "SECONDS", "Gather packets into scans this long.", click.FloatRange(1e-6, 1e9)
    ),
    "unheard": _takes("VALUES", "What stands for an AP that was not heard.", markers),
    "units": _one_of(
        ["dbm", "unsigned", "percent"], "The readings' unit; unsigned is dBm with no minus."
    ),
    "coordinates": _one_of(["planar", "lonlat"], "Whether positions are on a plane or in degrees."),
    "unplaced": _one_of(["skip", "repeat", "interpolate"], "What to do with a blank place."),
    "label_case": _one_of(["merge", "keep"], "Whether lab and Lab are one place."),
    "decimal": _one_of([".", ","], "The decimal mark."),
    "separator": _one_of([",", ";", "|", "tab", "space"], "What stands between the cells."),
    "header_line": _takes("N", "The line of the header, or 0 for none.", click.IntRange(0)),
    "odd_rows": _one_of(["skip", "pad"], "What to do with a row of the wrong length."),
    "time_format": _takes("FORMAT", "How times are written, as in %d/%m/%Y %H:%M."),
    "time_unit": _one_of(
        ["s", "ms", "us", "ns", "min", "days", "ticks"], "What numeric times count."
    ),
    "sensors": _takes("NAMES", "Of FIND3's records, as in wifi,bluetooth."),
    "sheet": _takes("NAME", "The sheet of a workbook, or * for all."),
    "encoding": _takes("NAME", "The text encoding, if it is not UTF-8."),
}

SETTINGS = {
    "k": _takes("auto|DB", "vtrs: the threshold, or one for each AP with commas.", thresholds),
    "no_match": _one_of(["nearest", "paper"], "vtrs: the answer when no rule matches."),
    "neighbors": _takes("N", "The k-NN methods, horus: how many neighbours make an answer.", int),
    "unheard_dbm": _takes("DBM", "All but graded and dnn-knn: an unheard AP's level.", float),
    "representation": _one_of(
        ["positive", "exponential", "powed"], "scan-knn, scan-wknn: the form of the readings."
    ),
    "distance": _one_of(
        ["euclidean", "manhattan", "sorensen", "cosine"], "scan-knn, scan-wknn: between scans."
    ),
    "noise_db": _takes("DB", "horus: added to each place's own spread.", float),
    "count_unheard": _takes("yes|no", "horus: also score the APs that a scan missed.", bool),
    "zones": _takes("N", "dnn-knn: zones on each floor.", int),
    "border": _takes("N", "dnn-knn: also search N places around each of a zone's own.", int),
    "min_overlap": _takes("SHARE", "dnn-knn: skip places that share fewer APs than this.", float),
    "dropout": _takes("SHARE", "dnn-knn: the network's dropout.", float),
    "seed": _takes("N", "The seed of random choices.", click.IntRange(0)),
    "min_detection": _takes("SHARE", "Drop APs that no place hears this often.", float),
}

_SECTIONS = {"Method settings": SETTINGS, "Reading files (inferred unless given)": READING}

method_option = click.option(
    "-m",
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default=DEFAULT_METHOD,
    metavar="NAME",
    help=f"One of {', '.join(METHODS)}.",
    show_default=True,
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
threads_option = click.option(
    "--threads", type=click.IntRange(1), metavar="N", help="Threads to use.  [default: all cores]"
)


def _plans(context: click.Context, parameter: click.Parameter, typed: Sequence[str]) -> Any:
    if not typed:
        return ()
    from vtrs_fast.plotting.plans import read_plans

    return read_plans(typed)


plan_option = click.option(
    "--plan",
    "plans",
    multiple=True,
    callback=_plans,
    metavar="PLAN",
    help="A floor's image, as IMAGE,LEFT,RIGHT,BOTTOM,TOP,floor=F,building=B; or an image, or a "
    "folder of them, each with its size in a JSON file. Repeat it for more floors.",
)


def fixes_options(command: _F) -> _F:
    """The arguments of a command that turns a file of scans into one of fixes."""
    for decorate in (
        click.option("--jsonl", is_flag=True, help="Write a JSON object on each line, not CSV."),
        click.option("--json", "as_json", is_flag=True, help="Write a JSON array, not CSV."),
        click.option(
            "--force", is_flag=True, help="Replace FILE even if it is some other kind of file."
        ),
        click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output."),
        click.argument("scans", type=INPUT),
        click.argument("model", type=MODEL),
    ):
        command = decorate(command)
    return command


def tracking_options(command: _F) -> _F:
    track = click.option("--track", is_flag=True, help="Follow each device, seeing only its past.")
    smooth = click.option(
        "--smooth", is_flag=True, help="Follow each device, seeing its future too."
    )
    return track(smooth(command))


def with_flags(flags: Mapping[str, Mapping[str, Any]]) -> Callable[[_F], _F]:
    def decorate(command: _F) -> _F:
        for keyword, details in reversed(list(flags.items())):
            command = click.option(flag(keyword), keyword, **details)(command)
        return command

    return decorate


def given(values: Mapping[str, Any], keywords: Iterable[str]) -> dict[str, Any]:
    """The values of those flags that the user typed."""
    return {name: values[name] for name in keywords if values.get(name) not in (None, ())}


def settings_for(methods: Sequence[str], settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each method's share of the settings. One that none of them takes is a slip."""
    shares = [given(settings, default_settings(method)) for method in methods]
    for name in settings:
        if not any(name in share for share in shares):
            takers = [method for method in METHODS if name in default_settings(method)]
            raise click.UsageError(
                f"{flag(name)} is no setting of {' or '.join(methods)}: "
                f"it goes with --method {' or '.join(takers)}",
                click.get_current_context(),
            )
    return shares


class Command(click.Command):
    """A command whose help lists its own options apart from the shared ones."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                shared = (title for title, flags in _SECTIONS.items() if parameter.name in flags)
                sections.setdefault(next(shared, "Options"), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)
