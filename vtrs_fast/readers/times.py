"""A column of times, as seconds. Dates count from 1970, and a time of day alone from midnight."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.readers.cells import BLANKS, Column, NumberStyle, text
from vtrs_fast.readers.options import option
from vtrs_fast.readers.vocabulary import ticks_a_second
from vtrs_fast.survey.fields import in_seconds

_UNKNOWN = f"is no time of a known form; give its strptime codes with {option('time_format')}"
_ISO = ("%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y-%m-%d")  # as a workbook's dates come
_DAYS = (  # a column has few days, and all must fit one of these
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%Y"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d %B %Y"),
    *("%b %d, %Y", "%B %d, %Y", "%a %b %d %Y", "%a, %d %b %Y"),
)
_CLOCK = (
    r"(?i)[ T_,-]*(?P<H>[01]?\d|2[0-3]):(?P<M>[0-5]\d)(?::(?P<S>[0-6]\d)(?:[.,:](?P<f>\d+))?)?"
    r"(?: ?(?P<p>[AP])M)?(?: ?(?:Z|UTC|GMT))?(?: ?(?P<zH>[+-]\d\d):?(?P<zM>\d\d)?)?"
)


def read_times(column: Column, style: NumberStyle, time_format: str | None) -> Floats:
    """Each row's time, NaN where it is blank."""
    first = next((c for c in column.values if c is not None and c not in BLANKS), None)
    is_stated = time_format and (type(first) is str or re.fullmatch("(%.)+", time_format))
    if not is_stated and style.read_or_none(first) is not None:
        column.refuse(np.isinf(numbers := column.numbers(style)), "is no time")
        return in_seconds(numbers, ticks_a_second(column.name))
    texts = np.array(column.convert(text), object)
    seconds, filled = np.full(len(texts), np.nan), np.array([t not in BLANKS for t in texts])
    if time_format and re.search("%[HIMcX]", time_format):
        seconds[filled] = [_moment(each, time_format, *_ISO) for each in texts[filled]]
    else:
        seconds[filled], advice = _dates(texts[filled].tolist(), time_format)
    advice = f"does not fit {option('time_format', time_format)}" if time_format else advice
    column.refuse((np.isnan(seconds) & filled)[column.codes], advice)
    return seconds[column.codes]


def times_or_nan(column: Column, style: NumberStyle, time_format: str | None) -> Floats:
    with suppress(InputError):
        return read_times(column, style, time_format)
    return np.full(len(column.codes), np.nan)


def _moment(typed: str, *forms: str) -> float:
    for form in forms:
        with suppress(ValueError, re.error):
            moment = datetime.strptime(typed, form)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return np.nan


def _dates(texts: list[str], stated: str | None) -> tuple[Floats, str]:
    """Seconds, with NaN for what is unclear, and the advice for any that is."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from vtrs_fast.readers.table import coded

    ends = np.cumsum([0, *map(len, texts)], dtype="i4")
    data = "".join(texts).encode("ascii", "replace")
    array = pa.StringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(data))
    array = pc.replace_substring_regex(array, r"[ _T](\d\d)[-.]?(\d\d)[-.]?(\d\d)$", r" \1:\2:\3")
    parts = pc.extract_regex(array, _CLOCK)
    days, codes = coded(pc.replace_substring_regex(array, _CLOCK, "", max_replacements=1))

    def part(name: str, read: Any = int) -> Floats:
        cells, of_row = coded(pc.struct_field(parts, name))
        return np.array([read(cell) if cell else 0 for cell in cells], np.float64)[of_row]

    half, zone = part("p", lambda p: 1 + (p in "Pp")), part("zH", float)
    hours = np.where(half, part("H") % 12 + 12 * (half - 1), part("H")) - zone
    clock = 3600 * hours + 60 * (part("M") - np.copysign(part("zM"), zone)) + part("S")
    clock += part("f", lambda digits: float(f"0.{digits}"))
    forms = [stated] if stated else [f for f in _DAYS if _moment(days[0].strip(), f) > -1e9]
    if "%y" in str(forms) and len(days) > 1 and days[0][:-2] == days[-1][:-2]:
        forms = forms * bool(stated)  # the year may be first, as in 24/03/05
    tried = [[_moment(day.strip(), f, _ISO[2]) for day in days] for f in forms or [""]]
    tried = tried if any(days) else [[0.0]]
    whole = [each for each in tried if not np.isnan(each).any()] or tried[:1]
    seconds = np.where(np.ptp(whole, axis=0) == 0, whole[0], np.nan)[codes] + clock
    if zoned := re.fullmatch(r"\w{3} \w{3} \d+ ([A-Z]{3,5}) \d{4}", days[0]):
        form = option("time_format", f"%a %b %d %H:%M:%S {zoned[1]} %Y")
        return seconds, f"has a zone whose name is not unique; to read it as UTC, use {form}"
    either = " or ".join(option("time_format", form) for form in forms)
    return seconds, f"may have the day or the month first; use {either}" if whole[1:] else _UNKNOWN
