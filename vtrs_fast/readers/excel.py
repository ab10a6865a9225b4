"""Excel workbooks. A sheet becomes the CSV that it would be saved as, so both read alike."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, repeat
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import NumberStyle
from vtrs_fast.readers.header import SEARCHED_ROWS, find_header
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.readers.vocabulary import meaning
from vtrs_fast.text import printable, some_of

# zipfile has no one error for a damaged archive.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_FILLED_CELL = re.compile(rb" r=[\"']([A-Z]{1,7})(\d{1,12})[\"'][^>/]{0,60}>")
_FAR_CELL = re.compile(rb" r=[\"'](?:[A-Z]{2}|[A-Z]\d{7})")

_Rows = Iterator[list[Any]]


def sheet_rows(file: BinaryIO, options: ReadOptions, layout: Layout) -> _Rows:
    """The sheet that the caller names, or else the one visible sheet that holds readings."""
    with _as_input_errors():
        if file.read(2) == b"PK":
            _refuse_bombs(file)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        names = _sheets_to_try(workbook, options.sheet)
        found: dict[str, _Rows] = {}
        for name in names:
            rows = _rows(workbook, name)
            head = list(islice(rows, SEARCHED_ROWS))
            if len(names) == 1 or _has_readings(head, options):
                found[name] = chain(head, rows)
            if len(found) > 1:
                break
    if len(found) != 1:
        raise (InputError if found else NoScansError)(
            f"{'several' if found else 'none'} of the sheets {some_of(names)} have a header and "
            f"readings; choose one with {option('sheet', next(iter(found), 1))}"
        )
    [(layout.sheet, rows)] = found.items()
    layout.format = "excel"
    return rows


def _sheets_to_try(workbook: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    names = workbook.sheet_names
    if wanted is None:
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        return [each.name for each in workbook.sheets_metadata if (each.typ, each.visible) == shown]
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    name = wanted if wanted in names else numbered.get(str(wanted))
    if not isinstance(name, str):
        raise InputError(
            f"{option('sheet', wanted)} is neither a sheet's name nor its number, counted from 1; "
            f"the workbook has {some_of(names)}"
        )
    return [name]


def _rows(workbook: CalamineWorkbook, name: str) -> _Rows:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if sheet.start is None:
        return iter(())
    limits.require_within(sheet.height * sheet.width, limits.SHEET_CELLS, "cells in a sheet")
    rows: _Rows = islice(sheet.iter_rows(preserve_errors=True), sheet.start[0], None)
    return chain(repeat([], sheet.start[0]), rows)


def _has_readings(head: list[list[Any]], options: ReadOptions) -> bool:
    rows = [(line, list(map(str, cells))) for line, cells in enumerate(head, 1) if cells]
    if (header := find_header(rows, options)) is None:
        return False
    cells = (cell for _, cells in rows[header.rows_above :] for cell in cells)
    numbers = NumberStyle(stated=True).numbers_in(cells)
    is_named = any(meaning(name)[0] in ("ap", "rssi") for name in header.names)
    signs = (-1, 1) if is_named or options.units else (-1,)  # the minus may have been dropped
    return sum(20 <= sign * n <= 200 for n in numbers if n for sign in signs) > 1 - is_named


def _refuse_bombs(file: BinaryIO) -> None:
    """calamine unpacks a sheet whole, out to its farthest cell, and copies text into each use."""
    packed = file.seek(0, 2)
    with zipfile.ZipFile(file) as archive:
        parts = {part.filename.lower(): part for part in archive.infolist()}
        if not any(re.fullmatch(r"xl.workbook\.xml", name) for name in parts):
            raise NoScansError("the file is a zip archive but no .xlsx workbook; unpack it")
        unpacked = sum(part.file_size for part in archive.infolist())
        limits.require_within(unpacked, limits.UNPACKED_BYTES, "unpacked bytes", "save it as CSV")
        limits.require_plausible_packing(unpacked, packed)
        longest = 0
        for name in sorted(parts, key=lambda name: "sharedstrings" not in name):
            xml = archive.read(parts[name]) if name.endswith(".xml") else b""
            if "sharedstrings" in name:
                longest = max(longest, *map(len, xml.split(b"si>")))
            copied = longest * (xml.count(b't="s"') + xml.count(b"t='s'")) if longest > 200 else 0
            limits.require_within(copied, 4 * limits.UNPACKED_BYTES, "bytes of text in a sheet")
            letters, height = b"", 0
            for cell in _FILLED_CELL.finditer(xml if _FAR_CELL.search(xml) else b""):
                letters, height = max(letters, cell[1].rjust(7)), max(height, int(cell[2]))
            columns = sum((c - 64) * 26**at for at, c in enumerate(letters.strip()[::-1]))
            remedy = "delete stray cells far from the table, or save it as CSV"
            limits.require_within(height * columns, limits.SHEET_CELLS, "cells in a sheet", remedy)


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported
        if not (is_panic or isinstance(error, (CalamineError, *_ZIP_ERRORS))):
            raise
        raise InputError(f"the workbook cannot be read: {printable(error)}") from None
