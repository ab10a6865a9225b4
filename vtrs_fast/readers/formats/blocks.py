"""Tables whose rows stand in blocks, each under a heading such as its room's name.

The heading becomes a column, which is then judged like any other.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import TYPE_CHECKING

from vtrs_fast.readers.files.source import Lines, Source
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table

_READING = re.compile(r"(?<![\w.:-])-\d{2,3}(?:\.\d+)?(?![\d:-])")
_JUDGED_LINES = 400
_LONGEST_HEADING = 80
_DECORATION = " \t#-=*[]:,;\"'"
_COUNTS_SCANS = re.compile(r"(?i)(new |next )?(scan|sample|round|sweep)\w*\W*(\d+|start\w*|done)?")


def recognises(source: Source) -> bool:
    """Short lines without a reading stand before the first row, and twice more among the rows."""
    lines = source.lines.opening.split("\n", _JUDGED_LINES)[:_JUDGED_LINES]
    filled = [line for line in lines if line.strip(_DECORATION)]
    separator = _separator(filled)
    first_row = next((index for index, line in enumerate(filled) if _READING.search(line)), 0)
    if first_row == 0 or not _is_heading(filled[first_row - 1], separator):
        return False
    is_heading = [_is_heading(line, separator) for line in filled]
    blocks = sum(above and not below for above, below in pairwise(is_heading))
    has_several_rows = any(not above and not below for above, below in pairwise(is_heading))
    return blocks > 2 and has_several_rows


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table":
    from vtrs_fast.readers.tables.text_table import text_table

    layout.format = "blocks of rows"
    separator = _separator(source.lines.opening.split("\n"))
    lines = source.lines.whole("split the file").split("\n")
    return text_table(Lines.of("\n".join(chain(_rows(lines, separator), [""]))), options, layout)


def _separator(lines: list[str]) -> str:
    row = next(filter(_READING.search, lines), "")
    return next((mark for mark in "\t;,|" if mark in row), " ")


def _is_heading(line: str, separator: str) -> bool:
    if len(line) > _LONGEST_HEADING or _READING.search(line):
        return False
    if line.startswith("#"):
        return True
    if separator == " ":  # a scan that heard nothing has markers, and a header names the readings
        return not re.search(r"(?i)rss|\bAP\d|(\b(100|0|nan|NA)\b.*){2}", line)
    return separator not in line


def _rows(lines: list[str], separator: str) -> Iterator[str]:
    """Each row with its heading in front. A heading leaves a blank line, which ends a scan."""
    heading = ""
    has_rows = False
    for line in lines:
        text = line.strip(_DECORATION).replace('"', "")
        if not text or _is_heading(line, separator):
            if text and not _COUNTS_SCANS.fullmatch(text):
                heading = text
            yield ""
            continue
        has_rows = has_rows or bool(_READING.search(line))
        is_header = not has_rows or re.search("(?i)rss|bssid", line)
        yield f'"{"section" if is_header else heading or "-"}"{separator}{line}'
