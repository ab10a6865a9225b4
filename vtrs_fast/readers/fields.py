"""From the cells beside the readings to a survey's positions, floors, labels and times."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unicodedata import normalize

import numpy as np

from vtrs_fast._util.memory import require_memory
from vtrs_fast.arrays import Array, Floats
from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.readers.cells import BLANKS, SHEET_ERRORS, Column, NumberStyle, text
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.readers.times import read_times
from vtrs_fast.survey.fields import LOWEST_STOREY, MAX_COORDINATE, floors_of_heights
from vtrs_fast.survey.names import MAX_TEXT
from vtrs_fast.survey.readings import is_dbm
from vtrs_fast.survey.saving import saved_names
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.unheard import find_fill_values
from vtrs_fast.text import quoted, some_of

_PLAIN_INTEGER = re.compile(r"(0|-?[1-9][0-9]{0,17})(\.0)?")
_SUMMARIES = {"total", "totals", "sum", "average", "mean", "median"}
_LACKING = "gives no {}, while other scans have one; fill it in, delete the scan, or use {}"
_FOOTER_ROWS = 8
_DAY = 86_400


def survey_of(chunk: Chunk, options: ReadOptions, layout: Layout) -> Survey:
    """A column that is blank throughout counts as absent."""
    columns, style = chunk.columns, NumberStyle(layout.decimal, options.decimal is not None)
    filled = {role: column for role, column in columns.items() if not column.blanks().all()}
    doubted = ("label", "label2", "device") if "label2" in filled else ("device",)
    varied = {role for role in doubted if role in filled and filled[role].distinct()[0][1:]}
    if "label2" in varied and "label" not in varied:
        filled["label"], filled["label2"] = filled["label2"], columns["label"]
        layout.roles |= {role: filled[role].name for role in ("label", "label2")}
    if "device" in layout.guessed and "device" not in varied:
        filled.pop("device", None)  # a user's name serves only to tell scans apart
    fields, faults = dict[str, Any](), dict[str, str]()

    @contextmanager
    def reading(*roles: str) -> Iterator[None]:
        """A column that the survey can do without does not stop it, unless it was asked for."""
        try:
            yield
        except InputError as error:
            spare = roles[0] in (*layout.guessed, "time", "device")
            asked = getattr(options, roles[0], None) or (roles[0] == "time" and options.time_format)
            if asked or not spare or isinstance(error, LimitError):
                raise
            layout.warn(f"the {roles[0]} is left out: {error}")
            faults[roles[0]] = str(error)
            for role in roles:
                filled.pop(role, None)

    for role in filter(filled.__contains__, ("label", "floor", "building", "device")):
        with reading(role):
            fields[role] = _names(role, filled[role], style, layout)
    if "x" in filled or "y" in filled:
        with reading("x", "y"):
            fields["xy"] = _positions(filled, style)
    if "xy" in fields:
        known = options.coordinates or layout.coordinates
        known = known or _coordinates(fields["xy"], filled, layout)
        fields["coordinates"] = layout.coordinates = known
    if "z" in filled and "floor" not in fields:
        with reading("z"):
            fields["floor"] = _storeys(filled["z"], style, layout)
    if "time" in filled:
        with reading("time", "date"):
            times = read_times(filled["time"], style, options.time_format)
            if "date" in filled and not (times > _DAY).any():
                times = times + read_times(filled["date"], style, options.time_format)
            fields["time"] = times
    for role in sorted((columns.keys() - filled.keys() | {"label2", "z"}) & layout.roles.keys()):
        layout.ignored.append(layout.roles.pop(role))
    readings = chunk.readings
    if layout.infers_unheard:
        # A marker that was learnt late in the file may stand in the rows before.
        for marker in layout.unheard:
            readings = readings.without(marker)
        for value in find_fill_values(readings, has_marker=bool(layout.unheard)):
            readings = readings.without(value)
            layout.unheard = sorted([*layout.unheard, value])
    aps = chunk.aps if layout.named else None
    survey = Survey(readings, aps, unheard=_marker(layout), **fields)
    vars(survey)["unheard_is_stated"] = options.unheard is not None
    vars(survey)["time_fault"] = faults.get("time", "")
    return survey


def _marker(layout: Layout) -> float | None:
    """With the file's marker, a locator also takes rows of the file as they stand."""
    if layout.units != "dbm":
        return None
    # A locator finds a second fill value by itself, but refuses a number that cannot be dBm.
    markers = [marker for marker in layout.unheard if not is_dbm(marker)] or layout.unheard
    return markers[0] if len(markers) == 1 else None


def _storeys(column: Column, style: NumberStyle, layout: Layout) -> Array | None:
    if (floors := floors_of_heights(heights := column.numbers(style))) is not None:
        layout.roles["floor"] = layout.roles.pop("z", column.name)
    elif not np.fmax.reduce(heights) < np.fmin.reduce(heights) + LOWEST_STOREY:
        advice = f"if its values are storeys, keep them apart with {option('floor', column.name)}"
        layout.warn(f"column {quoted(column.name)} is left out; {advice}")
    return floors


def _names(role: str, column: Column, style: NumberStyle, layout: Layout) -> Array:
    """Integers if all the names are plain integers, and else the text as typed."""
    if layout.saved:
        return saved_names(column.values, layout.format)[column.codes]
    names, codes = column.distinct()
    errors, too_long = np.array([(n in SHEET_ERRORS, len(n) > MAX_TEXT) for n in names]).T
    column.refuse(errors[codes], "is a spreadsheet's error; correct it")
    column.refuse(too_long[codes], f"is longer than the limit of {MAX_TEXT} characters")
    if role == "floor":  # a quantity, so 01, 1.0 and 1 are one floor
        names = [name if (n := style.read_or_none(name)) is None else text(n) for name in names]
    elif not "".join(names).isascii():
        names = [normalize("NFKC", name) if name.isdecimal() else name for name in names]
    integers = [int(found[1]) for name in names if (found := _PLAIN_INTEGER.fullmatch(name))]
    gaps = [code for code, name in enumerate(names) if name in BLANKS]
    if len(integers) + len(gaps) < len(names) or not integers:  # among words, "NA" is a word
        gaps = [code for code in gaps if not names[code]]
    if gaps and role != "device":
        column.refuse(np.isin(codes, gaps), _LACKING.format(role, option("ignore", column.name)))
    for code in codes[-_FOOTER_ROWS:] if role == "label" else ():
        if names[code].casefold() in _SUMMARIES and (is_it := codes == code).sum() == 1:
            column.refuse(is_it, "sums up the rows above it, and is no scan; delete it")
    if len(integers) == len(names):
        return np.array(integers, np.int64)[codes]
    if role == "floor" and None not in (numbers := [style.read_or_none(name) for name in names]):
        return np.array(numbers, np.float64)[codes]
    first_of = {normalize("NFKC", name).casefold().rstrip("."): name for name in reversed(names)}
    for twin in sorted({*names} - {*first_of.values()})[:1]:
        first = first_of[normalize("NFKC", twin).casefold().rstrip(".")]
        both = f"column {quoted(column.name)} has both {quoted(first)} and {quoted(twin)}"
        layout.warn(f"{both}, which are read as different names")
    size = 2 * np.dtype("U1").itemsize * max(map(len, names)) * len(codes)  # Survey copies it
    require_memory(size, f"column {quoted(column.name)}", "shorten its longest names")
    return np.array(names, np.str_)[codes]


def _positions(columns: dict[str, Column], style: NumberStyle) -> Floats:
    axes = []
    for axis, other in ("xy", "yx"):
        if axis not in columns:
            name = columns[other].name
            raise InputError(
                f"column {quoted(name)} gives {other}, but none gives {axis}; name it with "
                f"{option(axis)}, or use {option('ignore', name)} or {option('label', name)}"
            )
        axes.append(values := (column := columns[axis]).numbers(style))
        column.refuse(np.isnan(values), _LACKING.format("position", option("ignore", column.name)))
        column.refuse(np.abs(values) > MAX_COORDINATE, f"is past the limit of {MAX_COORDINATE:g}")
    return np.column_stack(axes)


def _coordinates(xy: Floats, columns: dict[str, Column], layout: Layout) -> str:
    """Degrees need both a name and values that say so. One without the other is ambiguous."""
    x, y = columns["x"].name, columns["y"].name
    named = all(re.search("lon|lng|lat|deg|°|[经纬]度", name.lower()) for name in (x, y))
    largest = np.array([np.abs(axis).max() for axis in xy.T])
    if layout.saved or largest.max() > 360:
        return "lonlat" if layout.saved and named else "planar"
    points = np.unique(xy[:: 1 + len(xy) // 2000].copy().view(np.complex128))
    points = points[points != 0] if len(points) > 1 else points  # (0, 0) is a failed fix
    # Neighbouring places are thousandths of a degree apart, but tenths of a metre or more.
    step = np.median(np.abs(np.diff(points))) if len(points) > 1 else np.nan
    on_the_globe = largest[0] <= 180 and largest[1] <= 90
    if named and on_the_globe and not step > 0.05:
        return "lonlat"
    spread = max(np.ptp(points.real), np.ptp(points.imag))
    in_one_town = step < 0.005 and largest.max() > 20 * spread
    in_towns = step < 3e-4 and 3 * len(np.unique(points.round(1))) <= len(points)
    if named and (on_the_globe or step <= 0.05):
        doubt = "are named like degrees, but their values are "
        doubt += "too far apart for a survey" if on_the_globe else "off the globe (or swapped)"
    elif in_one_town or (in_towns and np.median(np.abs(points)) > 5):
        doubt = "look like degrees, but are not named so"
    else:
        return "planar"
    lonlat = option("coordinates", "lonlat")
    advice = [f"For metres, use {option('coordinates', 'planar')}."]
    advice += [f"If {quoted(x)} is the longitude, use {lonlat}."] * bool(on_the_globe)
    if largest[0] <= 90 and largest[1] <= 180 and not (named and on_the_globe):
        swapped = f"{option('x', y)}, {option('y', x)} and {lonlat}"
        advice.append(f"If {quoted(x)} is the latitude, use {swapped}.")
    raise InputError(f"the columns {some_of([x, y])} {doubt}. {' '.join(advice)}")
