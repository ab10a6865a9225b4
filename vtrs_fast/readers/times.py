"""A column of times, as seconds. Dates count from 1970, and a time of day alone from midnight."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from itertools import compress
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.readers.cells import BLANKS, CellError, Column, NumberStyle, text
from vtrs_fast.readers.options import option
from vtrs_fast.readers.vocabulary import ticks_a_second
from vtrs_fast.survey.fields import in_seconds

# Each part of a date, and its strptime code. Only the order of the day and the month is left open.
_PARTS = {
    r"\d\d?:\d\d:\d\d": "%H:%M:%S",
    r"\d\d?:\d\d": "%H:%M",
    r"(?<=\d[ _T])\d\d([-.]?)\d\d\1\d\d$": r"%H\1%M\1%S",
    r"%H(:%M(?::%S)? ?)[AP]M": r"%I\1%p",
    r"(%[MSp] ?)[+-](\d{4}|%H:%M)": r"\1%z",
    r"\b(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*": "%a",
    r"\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*": "%b",
    r"^\d{4}(\D?)\d\d?\1\d\d?(?!\d)": r"%Y\1%m\1%d",
    r"\d{4}": "%Y",
}
_UNKNOWN = f"is no time of a known form; give its strptime codes with {option('time_format')}"
_FRACTION = r"(:\d\d:\d\d)[.,:](\d+)"


def read_times(column: Column, style: NumberStyle, time_format: str | None) -> Floats:
    """Each row's time, NaN where it is blank."""
    if getattr(column.values, "dtype", None) == "M8[us]":
        return column.numbers(style) / 1e6
    cells = column.values if isinstance(column.values, list) else [0]
    first = next((cell for cell in cells if cell is not None and cell not in BLANKS), None)
    # A stated format may be meant for the date beside a time of day, or for text beside numbers.
    is_other = ":" in str(first)[:3] and ":" not in (time_format or "")
    if time_format and not is_other and (type(first) is str or re.fullmatch("(%.)+", time_format)):
        return np.array(column.convert(lambda cell: _as_stated(cell, time_format)))[column.codes]
    if style.read_or_none(first) is not None:
        column.refuse(np.isinf(numbers := column.numbers(style)), "is no time")
        return in_seconds(numbers, ticks_a_second(column.name))
    names = column.texts()
    is_filled = ~np.fromiter(map(set(BLANKS).__contains__, names), np.bool_)
    seconds = np.full(len(names), np.nan)
    seconds[is_filled], advice = _dates(list(compress(names, is_filled.tolist())))
    column.refuse((np.isnan(seconds) & is_filled)[column.codes], advice)
    return seconds[column.codes]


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
    """Seconds, with NaN for what is unclear, and the advice for any that is."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from vtrs_fast.readers.table import from_numpy, iso_times, to_numpy

    def parsed(cells: Any, form: str) -> Floats:
        found = to_numpy(pc.strptime(cells, form, "s", error_is_null=True).view(pa.int64()))
        return np.where(found > -1e9, found, np.nan)  # or `24` would pass for a whole year

    is_clock = ":" in texts[0][:3] and not re.search(r" \d+[/.-]\d", texts[0])
    dated = [f"1970-01-01 {each}" for each in texts] if is_clock else texts
    ends = np.cumsum([0, *map(len, dated)], dtype="i8")
    data = "".join(dated).encode("ascii", "replace")
    array = pa.LargeStringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(data))
    if (moments := iso_times(array)) is not None:
        return moments.astype(np.float64) / 1e6, ""
    fractions = np.zeros(1)
    if re.search(r":\d\d[.,]|:\d\d:\d\d:|UTC|GMT", texts[0] + texts[len(texts) // 2] + texts[-1]):
        parts = pc.replace_substring_regex(array, f"^.*{_FRACTION}.*$|^.+$", r"0.\2")
        fractions = to_numpy(parts.cast(pa.float64()))
        array = pc.replace_substring_regex(array, rf"{_FRACTION}| *(UTC|GMT)", r"\1")
    tried = {}
    is_open = _form(texts[0], "dm") != _form(texts[0], "md") and not re.match(r"\d+\.", texts[0])
    for order in ("dm", "md")[: 1 + is_open]:  # 1.2.2024 is European
        seconds, forms = np.full(len(texts), np.nan), list[str]()
        # A spreadsheet drops the seconds that are 0, so a column may have a few forms.
        while len(forms) < 4 and (left := np.flatnonzero(np.isnan(seconds))).size:
            forms.append(form := _form(array[int(left[0])].as_py(), order))
            is_known = "%d" in form and not re.search(r"(?<!%)(?![TZ]\W|Z$)[A-Za-z\d]", form)
            if not (is_known and parsed(array.slice(left[0], 1), form)[0] > -1e9):
                break
            seconds[left] = parsed(array.take(from_numpy(left)) if forms[1:] else array, form)
        tried[forms[0].replace("%S", "%S.%f" if re.search(_FRACTION, texts[0]) else "%S")] = seconds
    whole = [seconds for seconds in tried.values() if not np.isnan(seconds).any()]
    if "%y" in forms[0] and texts[0][:6] == texts[-1][:6] and texts[0][:8] != texts[-1][:8]:
        return np.full(len(texts), np.nan), _UNKNOWN  # the year may be first, as in 24-03-05
    either = " or ".join(option("time_format", form) for form in tried)
    if whole:
        seconds = np.where(whole[0] == whole[-1], whole[0] + fractions, np.nan)
        return seconds, f"may have the day or the month first; use {either}"
    advice = f"has a zone whose name is not unique; to read it as UTC, use {either}"
    advice = advice if re.search(" [A-Z]{3,5}( |$)", forms[0]) else _UNKNOWN
    return min(tried.values(), key=lambda seconds: np.isnan(seconds).sum()), advice


def _form(cell: str, order: str) -> str:
    for pattern, code in _PARTS.items():
        cell = re.sub(pattern, code, cell[:80], count=1, flags=re.IGNORECASE)
    for code in ("d" if "%b" in cell else order) + "y":
        cell = re.sub(r"\d\d?", f"%{code}", cell, count=1)
    return cell
