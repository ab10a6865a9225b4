"""CSV and other delimited text. This reads any text that no other format recognises."""

from typing import TYPE_CHECKING

from vtrs_fast.readers.files.source import Source
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table


def recognises(source: Source) -> bool:
    return True


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table":
    from vtrs_fast.readers.tables.text_table import text_table

    layout.format = "text"
    return text_table(source.lines, options, layout)
