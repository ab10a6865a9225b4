"""Logs whose lines name their values, as in `BSSID: ..., RSSI: -51` or `mac=... rssi=-51`.

A line with a reading is a row. Any other line is a heading: its values hold for the rows below.
"""

import re
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

from vtrs_fast.readers import limits
from vtrs_fast.readers.columns.contents import ANY_MAC
from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.files.source import Source
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table

_JUDGED_LINES = 40
_LONGEST_LINE = 2000
_STAMP = re.compile(r"\W{0,2}((?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?)(?![:\w])\]?")
# A key is a word, or two that start a field, as in "Signal strength". A MAC's colons make none.
_KEY = re.compile(
    r"(?:(?:^|(?<=[,;|\t]))\s*(?P<words>[^\W\d]\w* [^\W\d]\w*)"
    r"|(?<![^\s,;|(\[])(?P<word>[^\W\d]\w*))"
    r" *(?:=|:(?!\w\w:\w\w:\w\w:\w\w:\w\w(?!:)))"
)
_MAY_BE_A_ROW = re.compile(r"(?i)(rss|signal|level|dbm|strength)\w* *[:=]|[:(] ?-\d\d\D*$")
# An AP's name and its reading alone: `Node A: -51`, or `1: attic (-51)*` as Arduino prints it.
_BARE_ROW = re.compile(
    r"(?:\d+: (.+) \((-\d+)\)[* ]{0,2}|([^:=,;\t]{1,40}): ?(-\d\d\d?) ?(?:dBm)?)\s*"
)
_STRENGTH = re.compile(r"(?i)-?\d+(\.\d+)? ?(dbm?|%)?")
_PROGRESS = re.compile(r"(?i)scan|found|setup")  # a program's own messages
_PUNCTUATION = " \t,;|'\"()[]->"


def recognises(source: Source) -> bool:
    lines = source.lines.opening.split("\n", _JUDGED_LINES)[:_JUDGED_LINES]
    named = [line for line in lines if (":" in line or "=" in line) and _MAY_BE_A_ROW.search(line)]
    rows = [fields for fields in map(_fields, named) if _is_row(fields)]
    # A table may have such text in a cell, but then it lists a whole scan.
    if not rows or any(len(ANY_MAC.findall(line)) > 2 or "{" in line for line in named):
        return False
    return 4 * len(rows) > sum(bool(line.strip()) for line in lines)


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table":
    from vtrs_fast.readers.tables.text_table import table_of_rows

    layout.format = "keys and values"
    records = list(_records(source.lines.whole("split the file")))
    names = list({key: None for record in records for key in record})
    limits.require_within(len(names), limits.RECORD_KEYS, "keys")
    rows = ([record.get(name) for name in names] if record else [] for record in records)
    return table_of_rows(chain([names], rows), options, layout, first_line=0)


def _records(text: str) -> Iterator[dict[str, str]]:
    """The values of each line, with those of the headings above it; none for a heading."""
    above: dict[str, str] = {}
    for line in text.split("\n"):
        fields = _fields(line)
        if _is_row(fields):
            yield above | fields
            continue
        heading = fields.pop("text", "")
        if heading and not _PROGRESS.search(heading):
            fields["section"] = heading
        above |= fields
        yield {}


def _fields(line: str) -> dict[str, str]:
    line = line[:_LONGEST_LINE]
    fields = {}
    if stamp := _STAMP.match(line):
        fields["logged_at"] = stamp[1]
        line = line[stamp.end() :].lstrip(_PUNCTUATION)
    bare = _BARE_ROW.fullmatch(line)
    if bare and role_of(bare[3] or "") not in ("rssi", "level", "x", "y", "z", "floor"):
        return fields | {"ap": bare[1] or bare[3], "rssi": bare[2] or bare[4]}
    keys = list(_KEY.finditer(line))
    ends = [key.start() for key in keys] + [len(line)]
    if text := line[: ends[0]].strip(_PUNCTUATION + "=#*"):
        fields["text"] = text
    for key, end in zip(keys, ends[1:], strict=True):
        value = line[key.end() : end]
        fields[key["words"] or key["word"]] = value.strip(_PUNCTUATION.replace("-", ""))
    return fields


def _is_row(fields: dict[str, str]) -> bool:
    strengths = (value for key, value in fields.items() if role_of(key) in ("rssi", "level"))
    has_name = len(fields.keys() - {"logged_at"}) > 1
    return has_name and any(map(_STRENGTH.fullmatch, strengths))
