"""The CSV that the WiGLE app exports."""

from dataclasses import replace
from typing import TYPE_CHECKING

from vtrs_fast.readers.files.source import Source
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table


def recognises(source: Source) -> bool:
    return source.lines.opening.startswith("WigleWifi")


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table":
    from vtrs_fast.readers.tables.text_table import text_table

    layout.format = "WiGLE"
    if options.scan is None and options.columns is None:
        # The app may log only the APs that are new, so a scan of one AP is no mistake.
        options = replace(options, scan="FirstSeen")
    return text_table(source.lines, options, layout)
