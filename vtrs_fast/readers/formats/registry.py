"""The file formats, in the order in which they are tried. Content tells a format, not the name.

To add a format, write a module with the two functions of `Format`, and list it in `FORMATS`.
`arff.py` is a short one that gives a table, and `competition.py` one that gives scans.

Arrow and calamine take long to import, so a format imports what needs them inside `read`.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Protocol

from vtrs_fast.readers.chunk import Chunks
from vtrs_fast.readers.files.source import Source
from vtrs_fast.readers.formats import (
    anyplace,
    arff,
    blocks,
    competition,
    delimited,
    excel,
    json_records,
    key_values,
    mannheim,
    named_cells,
    parquet,
    saved_survey,
    scanners,
    sensor_log,
    unsupported,
    wigle,
)
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table


class Format(Protocol):
    def recognises(self, source: Source) -> bool:
        """Whether the file is of this format, going by `source.magic` or `source.lines.opening`."""

    def read(self, source: Source, options: ReadOptions, layout: Layout) -> "Table | Chunks":
        """The file's table, or else its scans. It sets `layout.format`."""


# Binary formats come first, because a look at `source.lines` starts to read the file as text.
FORMATS: tuple[Format, ...] = (
    unsupported,
    excel,
    parquet,
    saved_survey,
    json_records,
    competition,
    sensor_log,
    scanners,
    wigle,
    arff,
    anyplace,
    mannheim,
    named_cells,
    key_values,
    blocks,
    delimited,
)


def content_of(source: Source, options: ReadOptions, layout: Layout) -> "Table | Chunks":
    layout.decimal = options.decimal or "."
    found = next(each for each in FORMATS if each.recognises(source))
    return found.read(source, options, layout)


def scans_in(content: "Table | Chunks", layout: Layout) -> Chunks:
    if isinstance(content, Iterator):
        return content
    from vtrs_fast.readers.tables.shapes import table_chunks

    return table_chunks(content, layout)
