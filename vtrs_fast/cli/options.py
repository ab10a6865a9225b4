"""The flags that several commands have in common, and helpers for their values."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click

from vtrs_fast.methods.registry import DEFAULT_METHOD, METHODS, default_settings
from vtrs_fast.text import flag

# The types of arguments. An input is a file, a folder, or "-" for standard input.
INPUT = click.Path(exists=True, allow_dash=True)
MODEL = click.Path(exists=True, dir_okay=False)

_F = TypeVar("_F", bound=Callable[..., Any])


def numbers(text: str) -> float | list[float]:
    """Parse one number, or several that are separated by commas."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        message = f"{text!r} is not a number, or numbers separated by commas"
        raise click.BadParameter(message) from None
    return values if len(values) > 1 else values[0]


def markers(text: str) -> float | str | list[float | str]:
    """Parse the value of --unheard: numbers or words, separated by commas."""
    values: list[float | str] = []
    for part in text.split(","):
        try:
            values.append(float(part))
        except ValueError:
            values.append(part)
    return values if len(values) > 1 else values[0]


def thresholds(text: str) -> str | float | list[float]:
    """Parse the value of --k."""
    return text if text == "auto" else numbers(text)


def _takes(metavar: str | None, help: str, type: Any = str) -> dict[str, Any]:
    """The keywords for `click.option`, for a flag that takes a value."""
    return {"metavar": metavar, "help": help, "type": type}


def _one_of(choices: Sequence[str], help: str) -> dict[str, Any]:
    return _takes(None, help, click.Choice(choices, case_sensitive=False))


# A flag for each option of `read_survey`. A "long" table has a row for each reading.
READING = {
    "aps": _takes("NAMES", "The AP columns, as in AP1,AP2 or WAP001..WAP520."),
    "x": _takes("COLUMN", "The column of x, or of longitude."),
    "y": _takes("COLUMN", "The column of y, or of latitude."),
    "xy": _takes("COLUMN", "The column whose cells each hold x and y."),
    "yx": _takes("COLUMN", "As --xy, but with y or latitude first."),
    "floor": _takes("COLUMN", "The column of floors."),
    "building": _takes("COLUMN", "The column of buildings."),
    "label": _takes("COLUMN", "The column of room or point names."),
    "device": _takes("COLUMN", "The column of devices."),
    "time": _takes("COLUMN", "The column of times."),
    "date": _takes("COLUMN", "The column of dates, if another has the time of day."),
    "scan": _takes("COLUMN", "With a row per reading: the column of scan ids."),
    "bssid": _takes("COLUMN", "With a row per reading: the column of AP names."),
    "rssi": _takes("COLUMN", "With a row per reading: the column of readings."),
    "age": _takes("COLUMN", "With a row per reading: the column of the readings' ages."),
    "ignore": _takes("NAMES", "The columns to leave out."),
    "columns": _takes("NAMES", "Every column's name, for a file without a header."),
    "positions": {
        **_takes("FILE", "A file of positions, or of timed waypoints.", click.Path(exists=True)),
        "multiple": True,
    },
    "position_columns": _takes("NAMES", "As --columns, for the file of positions."),
    "window": _takes(
        "SECONDS", "Group single packets into scans of this length.", click.FloatRange(1e-6, 1e9)
    ),
    "unheard": _takes("VALUES", "The values that mean that an AP was not heard.", markers),
    "units": _one_of(
        ["dbm", "unsigned", "percent"], "The readings' unit. With unsigned, 40 is -40 dBm."
    ),
    "coordinates": _one_of(["planar", "lonlat"], "Whether positions are on a plane or in degrees."),
    "unplaced": _one_of(
        ["skip", "repeat", "interpolate"], "What to do with a scan that has no place."
    ),
    "label_case": _one_of(["merge", "keep"], "Whether lab and Lab are one place."),
    "decimal": _one_of([".", ","], "The decimal mark."),
    "separator": _one_of([",", ";", "|", "tab", "space"], "The character between the cells."),
    "header_line": _takes(
        "N", "The header's line number, or 0 if there is none.", click.IntRange(0)
    ),
    "odd_rows": _one_of(
        ["skip", "pad"], "What to do with a row that has too few or too many cells."
    ),
    "time_format": _takes("FORMAT", "How times are written, as in %d/%m/%Y %H:%M."),
    "time_unit": _one_of(
        ["s", "ms", "us", "ns", "min", "days", "ticks"], "The unit of times that are numbers."
    ),
    "sensors": _takes("NAMES", "The sensors to read from FIND3 data, as in wifi,bluetooth."),
    "sheet": _takes("NAME", "The sheet of a workbook, or * for all."),
    "encoding": _takes("NAME", "The text encoding, if it is not UTF-8."),
}

# A flag for each setting of any method. Its help starts with the methods that take it.
SETTINGS = {
    "k": _takes("auto|DB", "vtrs: the threshold, or a list with one for each AP.", thresholds),
    "no_match": _one_of(["nearest", "paper"], "vtrs: the answer when no rule matches."),
    "neighbors": _takes("N", "k-NN methods, horus: the number of neighbours to average.", int),
    "unheard_dbm": _takes(
        "DBM", "All except graded and dnn-knn: the reading used for an unheard AP.", float
    ),
    "representation": _one_of(
        ["positive", "exponential", "powed"], "scan-knn, scan-wknn: how readings are transformed."
    ),
    "distance": _one_of(
        ["euclidean", "manhattan", "sorensen", "cosine"],
        "scan-knn, scan-wknn: the distance between two scans.",
    ),
    "noise_db": _takes("DB", "horus: noise to add to each place's standard deviation.", float),
    "count_unheard": _takes("yes|no", "horus: also score the APs that a scan missed.", bool),
    "zones": _takes("N", "dnn-knn: the number of zones on each floor.", int),
    "border": _takes(
        "N", "dnn-knn: extend a zone by the N places nearest to each of its places.", int
    ),
    "min_overlap": _takes(
        "SHARE",
        "dnn-knn: skip a place that matches less than this fraction of the APs that the "
        "best place matches.",
        float,
    ),
    "dropout": _takes("SHARE", "dnn-knn: the network's dropout rate.", float),
    "seed": _takes("N", "The seed for random choices.", click.IntRange(0)),
    "min_detection": _takes(
        "SHARE", "Keep an AP only if some place hears it in this fraction of its scans.", float
    ),
}

_HELP_SECTIONS = {"Method settings": SETTINGS, "Reading files (inferred unless given)": READING}

method_option = click.option(
    "-m",
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default=DEFAULT_METHOD,
    metavar="NAME",
    help=f"The method, one of {', '.join(METHODS)}.",
    show_default=True,
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
threads_option = click.option(
    "--threads",
    type=click.IntRange(1),
    metavar="N",
    help="How many threads to use.  [default: all cores]",
)


def _read_plans(context: click.Context, parameter: click.Parameter, typed: Sequence[str]) -> Any:
    if not typed:
        return ()
    from vtrs_fast.plotting.plans import read_plans

    return read_plans(typed)


plan_option = click.option(
    "--plan",
    "plans",
    multiple=True,
    callback=_read_plans,
    metavar="PLAN",
    help="A floor plan, as IMAGE,LEFT,RIGHT,BOTTOM,TOP,floor=F,building=B. If a JSON file gives "
    "each image's size, name just the image or a folder of images. Repeat it for more floors.",
)


def plot_option(subject: str) -> Callable[[_F], _F]:
    """The flag --plot, for a command that can draw `subject`."""
    return click.option(
        "--plot", metavar="PICTURE", help=f"Draw {subject} to a PNG, SVG or PDF file."
    )


def force_option(output: str) -> Callable[[_F], _F]:
    """The flag --force, for a command whose help calls its output `output`."""
    return click.option(
        "--force", is_flag=True, help=f"Replace {output} even if it is some other kind of file."
    )


def combine(*decorators: Callable[[Any], Any]) -> Callable[[_F], _F]:
    """One decorator that adds several arguments and options. The help lists them in this order."""

    def decorate(command: _F) -> _F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def with_flags(flags: Mapping[str, Mapping[str, Any]]) -> Callable[[_F], _F]:
    """A decorator that adds each flag of a table such as `READING`."""
    return combine(*(click.option(flag(name), name, **details) for name, details in flags.items()))


tracking_options = combine(
    click.option("--track", is_flag=True, help="Track each device, using only its earlier scans."),
    click.option("--smooth", is_flag=True, help="Track each device, using its later scans too."),
)


def given(values: Mapping[str, Any], keywords: Iterable[str]) -> dict[str, Any]:
    """The values of these flags, except those that the user left out and that have no default."""
    return {name: values[name] for name in keywords if values.get(name) not in (None, ())}


def settings_for(methods: Sequence[str], settings: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each method, the settings that it takes. A setting that none of them takes is refused."""
    by_method = [given(settings, default_settings(method)) for method in methods]
    for name in settings:
        if not any(name in taken for taken in by_method):
            suitable = [method for method in METHODS if name in default_settings(method)]
            raise click.UsageError(
                f"{flag(name)} is not a setting of {' or '.join(methods)}: "
                f"use it with --method {' or '.join(suitable)}",
                click.get_current_context(),
            )
    return by_method


def settings_of(method: str, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The settings among a command's flags. One that this method does not take is refused."""
    return settings_for([method], given(flags, SETTINGS))[0]


class Command(click.Command):
    """A command whose help has separate sections for the method's settings and reading flags."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for parameter in self.get_params(ctx):
            record = parameter.get_help_record(ctx)
            if isinstance(parameter, click.Option) and record is not None:
                sections.setdefault(_help_section_of(parameter), []).append(record)
        for title, records in sections.items():
            with formatter.section(title):
                formatter.write_dl(records)


def _help_section_of(option: click.Option) -> str:
    for title, flags in _HELP_SECTIONS.items():
        if option.name in flags:
            return title
    return "Options"
