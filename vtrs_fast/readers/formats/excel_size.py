"""Refuses a small .xlsx file that would fill the memory when it is read.

calamine unpacks a whole sheet, allocates every cell out to the farthest filled one, and copies
a shared text into each cell that uses it. So these three sizes are checked first.
"""

import io
import re
import zipfile
from typing import BinaryIO

from vtrs_fast.errors import NoScansError
from vtrs_fast.readers import limits

# The part that every workbook has: `xl/workbook.xml`, with either kind of slash.
_WORKBOOK_PART = re.compile(r"xl.workbook\.xml")
# The column and row of a cell that has content, as in `<c r="B12" t="s">`.
_FILLED_CELL = re.compile(rb" r=[\"']([A-Z]{1,7})(\d{1,12})[\"'][^>/]{0,60}>")
# A cell beyond column Z or row 999,999, as in `r="AA1"`. A sheet without one is small enough.
_FAR_CELL = re.compile(rb" r=[\"'](?:[A-Z]{2}|[A-Z]\d{7})")
_LONGEST_COLUMN_NAME = 7  # letters, as in `_FILLED_CELL`
_LONG_TEXT_BYTES = 200
# The estimate of the copied text assumes the longest text in every cell, so it gets a margin.
_TEXT_MARGIN = 4


def require_safe_size(file: BinaryIO) -> None:
    """Raise an error if the archive is not a workbook, or would be too large in memory."""
    packed = file.seek(0, io.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        parts = {part.filename.lower(): part for part in archive.infolist()}
        if not any(map(_WORKBOOK_PART.fullmatch, parts)):
            raise NoScansError("the file is a zip archive but no .xlsx workbook; unpack it")
        unpacked = sum(part.file_size for part in archive.infolist())
        limits.require_within(unpacked, limits.UNPACKED_BYTES, "unpacked bytes", "save it as CSV")
        limits.require_plausible_packing(unpacked, packed)

        # The shared texts come first, because their length is needed to judge the sheets.
        xml_names = [name for name in parts if name.endswith(".xml")]
        xml_names.sort(key=lambda name: "sharedstrings" not in name)
        longest_text = 0
        for name in xml_names:
            xml = archive.read(parts[name])
            if "sharedstrings" in name:
                texts = xml.split(b"si>")  # each stands between <si> and </si>
                longest_text = max(longest_text, *map(len, texts))
            _require_small_sheet(xml, longest_text)


def _require_small_sheet(xml: bytes, longest_text: int) -> None:
    if longest_text > _LONG_TEXT_BYTES:
        text_cells = xml.count(b't="s"') + xml.count(b"t='s'")
        most_bytes = _TEXT_MARGIN * limits.UNPACKED_BYTES
        limits.require_within(longest_text * text_cells, most_bytes, "bytes of text in a sheet")
    if _FAR_CELL.search(xml):
        remedy = "delete stray cells far from the table, or save it as CSV"
        limits.require_within(_count_cells(xml), limits.SHEET_CELLS, "cells in a sheet", remedy)


def _count_cells(xml: bytes) -> int:
    """Return how many cells a sheet has, out to its last filled row and column."""
    last_column = b""
    rows = 0
    for cell in _FILLED_CELL.finditer(xml):
        # The padding makes `Z` sort before `AA`.
        last_column = max(last_column, cell[1].rjust(_LONGEST_COLUMN_NAME))
        rows = max(rows, int(cell[2]))
    columns = 0
    for letter in last_column.strip():
        columns = 26 * columns + letter - ord("A") + 1
    return rows * columns
