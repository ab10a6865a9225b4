"""A CSV file that `Survey.save` wrote.

It is tried before the other text formats, because its labels may look like any of them.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

from vtrs_fast.readers.files.source import Source
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.values.saved import is_saved

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table

_LONGEST_HEADER = 1000  # characters


def recognises(source: Source) -> bool:
    first_line = source.lines.opening[:_LONGEST_HEADER].partition("\n")[0]
    return is_saved(first_line.split(","))


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table":
    from vtrs_fast.readers.tables.text_table import text_table

    layout.format = "text"
    return text_table(source.lines, replace(options, separator=",", header_line=1), layout)
