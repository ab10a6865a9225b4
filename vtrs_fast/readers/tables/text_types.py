"""Chooses how the cells of a text table are parsed: its decimal mark, and its columns' types."""

import re
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import pyarrow as pa

from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.tables.text_cells import NUMBER, TEXT

# A number such as `1,5` or `0,125`, whose mark cannot be grouping thousands as in `1,250`.
# `{0}` stands for the mark.
_SURE_DECIMAL = r"(?<![\w.,])(\d+{0}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}){0}\d+)(?![\w.,])"
_JUDGED_ROWS = 8
_FEWEST_APS_OF_A_WIDE_TABLE = 3


class _Rule(NamedTuple):
    """A column with one of these roles, whose first cells all have this form, gets this type."""

    roles: tuple[str, ...]
    form: re.Pattern[str]
    arrow_type: Any


_ANYTHING = re.compile(".*", re.DOTALL)
_RULES = [
    _Rule(("ap", "rssi", "age"), _ANYTHING, NUMBER),
    # A reading such as `-51`, an unheard marker, or a blank.
    _Rule(("unknown", "level"), re.compile(r"(-[\d.,]+|100|0|NA|nan)?"), NUMBER),
    # `7`, but not `007`, whose zeros would be lost.
    _Rule(("scan",), re.compile(r"0|[1-9]\d*"), pa.int64()),
    # `1706702400.5`
    _Rule(("time", "seen"), re.compile(r"\d+[.,]?\d*"), NUMBER),
    # `2024-01-31 12:00:00`
    _Rule(("time",), re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+"), pa.timestamp("us")),
    # `2024-01-31T12:00:00+01:00`
    _Rule(("time",), re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+[Z+-].*"), pa.timestamp("us", "UTC")),
    _Rule(("bssid",), _ANYTHING, pa.dictionary(pa.int32(), TEXT)),
]


def decimal_mark(text: str, separator: str) -> str:
    """Return the mark that some number clearly shows, or else the usual one for the separator."""
    if separator == "," or "," not in text:
        return "."
    for mark in ",.":
        if re.search(_SURE_DECIMAL.format(f"[{mark}]"), text):
            return mark
    return "," if separator == ";" else "."


def column_types(
    names: list[str], rows: list[list[str]], options: ReadOptions, layout: Layout
) -> dict[int, Any]:
    """Return Arrow's type for each column whose name and first cells suggest one.

    The other columns stay text. Arrow parses numbers and times much faster than Python does.
    """
    # A column that the caller uses as a name must keep its exact text.
    text_names: set[str] = set()
    for stated_role in ("label", "device", "scan", "bssid"):
        text_names.update(options.names(stated_role))
    text_roles: set[str] = set()
    is_wide = sum(role_of(name) == "ap" for name in names) >= _FEWEST_APS_OF_A_WIDE_TABLE
    if layout.purpose.is_log and not is_wide:
        text_roles |= {"scan", "time"}  # a stream names each scan by its id or time, as written
    if options.time_format:
        text_roles.add("time")

    types = {}
    columns = islice(zip_longest(names, *rows[:_JUDGED_ROWS], fillvalue=""), len(names))
    for column, (name, *cells) in enumerate(columns):
        role = role_of(name)
        if name in text_names or role in text_roles:
            continue
        for roles, form, arrow_type in _RULES:
            if role in roles and all(map(form.fullmatch, cells)):
                types[column] = arrow_type
                break
    return types
