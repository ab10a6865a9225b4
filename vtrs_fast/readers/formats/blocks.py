"""Tables whose rows come in blocks, each under a heading such as the name of a room.

The headings become a column called `section`, which gets its role like any other column.
"""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

from vtrs_fast.readers.files.source import Lines, Source
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table

# A reading such as `-51` or `-51.5`, but no part of a date, a MAC or a name.
_READING = re.compile(r"(?<![\w.:-])-\d{2,3}(?:\.\d+)?(?![\d:-])")
_JUDGED_LINES = 400
_FEWEST_BLOCKS = 3
_LONGEST_HEADING = 80  # characters
# The characters that may surround a heading, as in `=== Kitchen ===`.
_DECORATION = " \t#-=*[]:,;\"'"
# A heading that names no place, such as `Scan 3` or `new round`.
_COUNTS_SCANS = re.compile(r"(?i)(new |next )?(scan|sample|round|sweep)\w*\W*(\d+|start\w*|done)?")
# A header, as in `x y AP1 AP2`, or a scan that heard nothing, as in `1 2 100 100`.
_HEADER_OR_EMPTY_SCAN = re.compile(r"(?i)rss|\bAP\d|(\b(100|0|nan|NA)\b.*){2}")
# A header that is repeated in a later block, as in `BSSID,RSSI`.
_REPEATED_HEADER = re.compile("(?i)rss|bssid")


def recognises(source: Source) -> bool:
    """Return whether the first row, and at least two later ones, stand under a heading."""
    lines = source.lines.opening.split("\n", _JUDGED_LINES)[:_JUDGED_LINES]
    filled = [line for line in lines if line.strip(_DECORATION)]
    separator = _separator(filled)
    first_row = next((index for index, line in enumerate(filled) if _READING.search(line)), 0)
    if first_row == 0 or not _is_heading(filled[first_row - 1], separator):
        return False
    is_heading = [_is_heading(line, separator) for line in filled]
    blocks = sum(above and not below for above, below in pairwise(is_heading))
    has_several_rows = any(not above and not below for above, below in pairwise(is_heading))
    return blocks >= _FEWEST_BLOCKS and has_several_rows


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table":
    from vtrs_fast.readers.tables.text_table import text_table

    layout.format = "blocks of rows"
    separator = _separator(source.lines.opening.split("\n"))
    lines = source.lines.whole("split the file").split("\n")
    text = "".join(f"{row}\n" for row in _rows(lines, separator))
    return text_table(Lines.of(text), options, layout)


def _separator(lines: list[str]) -> str:
    """Return the separator of the first line that has a reading."""
    row = next(filter(_READING.search, lines), "")
    return next((mark for mark in "\t;,|" if mark in row), " ")


def _is_heading(line: str, separator: str) -> bool:
    """Return whether a line is short, has no reading, and is not split into cells."""
    if len(line) > _LONGEST_HEADING or _READING.search(line):
        return False
    if line.startswith("#"):
        return True
    if separator == " ":  # a heading may have spaces too, so its words must decide
        return not _HEADER_OR_EMPTY_SCAN.search(line)
    return separator not in line


def _rows(lines: list[str], separator: str) -> Iterator[str]:
    """Yield each row with its heading as the first cell.

    The heading's own line becomes blank, which ends a scan and keeps the line numbers right.
    """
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
        is_header = not has_rows or _REPEATED_HEADER.search(line)
        first_cell = "section" if is_header else (heading or "-")
        yield f'"{first_cell}"{separator}{line}'
