"""A column of times, as seconds. Dates count from 1970, and a time of day alone from midnight."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import compress, product
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.readers.cells import BLANKS, CellError, Column, NumberStyle, text
from vtrs_fast.readers.options import option
from vtrs_fast.readers.vocabulary import ticks_a_second
from vtrs_fast.survey.fields import in_seconds

_DAYS = "%d/%m/%y|%m/%d/%y|%d/%m/%Y|%m/%d/%Y|%d-%m-%y|%m-%d-%y|%d-%m-%Y|%m-%d-%Y|%d.%m.%y|%d.%m.%Y"
_DAYS += "|%Y-%m-%d|%Y/%m/%d|%Y.%m.%d|%d-%b-%y|%d-%b-%Y|%d %b %Y|%b %d, %Y|%b %d %Y|%a %b %d"
_CLOCKS = ["%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S %z", "%H:%M %z", "%H-%M-%S"]
_CLOCKS += ["%H:%M:%S %Y", "%H:%M:%S %z %Y"]  # as C and Java print them
_TIMES = [*map("".join, product((" ", "T", "_", ", "), _CLOCKS)), ""]
_FRACTION = r"(:\d\d:\d\d)[.,:](\d+)"


def read_times(column: Column, style: NumberStyle, time_format: str | None) -> Floats:
    """Each row's time, NaN where it is blank."""
    cells = column.values if isinstance(column.values, list) else [0]
    first = next((cell for cell in cells if cell is not None and cell not in BLANKS), None)
    # A stated format may be meant for the date beside a time of day, or for text beside numbers.
    is_other = ":" in str(first)[:3] and ":" not in (time_format or "")
    if time_format and not is_other and (type(first) is str or re.fullmatch("(%.)+", time_format)):
        return np.array(column.convert(lambda cell: _as_stated(cell, time_format)))[column.codes]
    if style.read_or_none(first) is not None:
        if np.isinf(numbers := column.numbers(style)).any():
            raise column.fault(np.isinf(numbers), "is no time")
        return in_seconds(numbers, ticks_a_second(column.name))
    names, codes = column.texts(), column.codes
    is_filled = ~np.fromiter(map(set(BLANKS).__contains__, names), np.bool_, len(names))
    seconds = np.full(len(names), np.nan)
    seconds[is_filled], advice = _dates(list(compress(names, is_filled.tolist())))
    if advice:
        raise column.fault((np.isnan(seconds) & is_filled)[codes], advice)
    return seconds[codes]


def times_or_none(column: Column, style: NumberStyle, time_format: str | None) -> Floats | None:
    with suppress(InputError):
        return read_times(column, style, time_format)
    return None


def _as_stated(cell: Any, time_format: str) -> float:
    typed = text(cell)
    # A workbook's own dates need no format.
    for form in (time_format, "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d"):
        with suppress(ValueError, re.error):
            moment = datetime.strptime(typed, form)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if typed not in BLANKS:
        raise CellError(f"does not fit {option('time_format', time_format)}")
    return np.nan


def _dates(texts: list[str]) -> tuple[Floats, str]:
    """Seconds, or NaN for what is unclear together with the advice for it."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from vtrs_fast.readers.table import from_numpy, from_texts, to_numpy

    def parsed(cells: Any, form: str) -> Floats:
        found = to_numpy(pc.strptime(cells, form, "s", error_is_null=True).view(pa.int64()))
        return np.where(found > -1e9, found, np.nan)  # or `24` would pass for a whole year

    array = from_texts([f"1970-01-01 {each}" for each in texts] if ":" in texts[0][:3] else texts)
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            array.slice(0, 1).cast(kind)  # to fail early
            return to_numpy(array.cast(kind).view(pa.int64())) / 1e6, ""
    fractions = np.zeros(1)
    if re.search(r":\d\d[.,]|:\d\d:\d\d:|UTC|GMT", texts[0] + texts[len(texts) // 2] + texts[-1]):
        parts = pc.replace_substring_regex(array, f"^.*{_FRACTION}.*$|^.+$", r"0.\2")
        fractions = to_numpy(parts.cast(pa.float64()))
        array = pc.replace_substring_regex(array, rf"{_FRACTION}| *(UTC|GMT)", r"\1")
    marks, clock = {" ", *array[0].as_py()}, "%S.%f" if re.search(_FRACTION, texts[0]) else "%S"
    tried = {}
    for forms in ([day + time for time in _TIMES] for day in _DAYS.split("|")):
        fitting = (form for form in forms if marks.issuperset(re.sub("%.", "", form)))
        if first := next((form for form in fitting if parsed(array[:1], form)[0] > -1e9), None):
            seconds = tried[first] = parsed(array, first)
            for form in forms:  # a spreadsheet drops the seconds that are 0
                if (left := np.flatnonzero(np.isnan(seconds))).size:
                    seconds[left] = parsed(array.take(from_numpy(left)), form)
    forms = [form for form, seconds in tried.items() if not np.isnan(seconds).any()]
    if len(forms) > 1 and "%m" in forms[1][:2] and (tried[forms[0]] != tried[forms[1]]).any():
        either = " or ".join(option("time_format", form.replace("%S", clock)) for form in forms[:2])
        unclear = np.where(tried[forms[0]] == tried[forms[1]], 0, np.nan)
        return unclear, f"may have the day or the month first; use {either}"
    if forms:
        return tried[forms[0]] + fractions, ""
    advice = f"is no time of a known form; give its strptime codes with {option('time_format')}"
    if zone := re.fullmatch(r"\w{3} \w{3} +\d+ [\d:]{8} (\w+) \d{4}", texts[0]):
        form = option("time_format", f"%a %b %d %H:%M:%S {zone[1]} %Y")
        advice = f"has a zone whose name is not unique; to read it as UTC, use {form}"
    return next(iter(tried.values()), np.full(len(texts), np.nan)), advice
