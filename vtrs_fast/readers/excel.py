"""Excel workbooks. A sheet becomes the CSV that it would be saved as, so both read alike."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice, repeat
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers import limits
from vtrs_fast.readers.header import NUMBERS, SEARCHED_ROWS
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.readers.text import Source, refusing
from vtrs_fast.readers.vocabulary import meaning
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.text import some_of

# zipfile has no one error for a damaged archive.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_FILLED_CELL = re.compile(rb" r=[\"']([A-Z]{1,7})(\d{1,12})[\"'][^>/]{0,60}>")
_FAR_CELL = re.compile(rb" r=[\"'](?:[A-Z]{2}|[A-Z]\d{7})")


def sheet_rows(source: Source, options: ReadOptions, layout: Layout) -> Iterator[Any]:
    """The sheet that the caller names, or else the one visible sheet that holds readings."""
    with refusing("the workbook cannot be read: {}", CalamineError, *_ZIP_ERRORS):
        file = source.whole()
        if source.magic.startswith(b"PK"):
            _refuse_bombs(file)
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        names, wanted = workbook.sheet_names, options.sheet
        numbered = {str(number): name for number, name in enumerate(names, 1)}
        if wanted is None:
            shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            names = [s.name for s in workbook.sheets_metadata if (s.typ, s.visible) == shown]
        elif wanted in names or str(wanted) in numbered:
            names = [str(wanted) if wanted in names else numbered[str(wanted)]]
        else:
            cause = "is neither a sheet's name nor its number, counted from 1; the workbook has"
            raise InputError(f"{option('sheet', wanted)} {cause} {some_of(names)}")
        found: dict[str, Iterator[Any]] = {}
        for name in names:
            head = list(islice(rows := _rows(workbook, name), SEARCHED_ROWS))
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


def _rows(workbook: CalamineWorkbook, name: str) -> Iterator[Any]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    limits.require_within(sheet.height * sheet.width, limits.SHEET_CELLS, "cells in a sheet")
    if sheet.start is not None:
        yield from repeat([], sheet.start[0])
        yield from islice(sheet.iter_rows(preserve_errors=True), sheet.start[0], None)


def _has_readings(head: list[list[Any]], options: ReadOptions) -> bool:
    numbers = NUMBERS.numbers_in(cells := set(map(str, chain.from_iterable(head))))
    is_named = any(meaning(cell)[0] in ("ap", "rssi") for cell in cells)
    signs = (-1, 1) if is_named or options.units else (-1,)  # the minus may have been dropped
    return sum(20 <= sign * n <= -WEAKEST for n in numbers if n for sign in signs) > 1 - is_named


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
