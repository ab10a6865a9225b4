"""Excel workbooks. A sheet is converted to delimited text, so it reads just as its CSV would."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast.errors import Advice, InputError, NoScansError
from vtrs_fast.readers import limits
from vtrs_fast.readers.chunk import Chunks
from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.files.origins import Origin
from vtrs_fast.readers.files.source import Source, refusing
from vtrs_fast.readers.formats.excel_size import require_safe_size
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import EVERY_SHEET, SHEET_NAME, ReadOptions, option
from vtrs_fast.readers.tables.header import NUMBERS, SEARCHED_ROWS
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.names import ApNames
from vtrs_fast.text import some_of

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table

# The first bytes of an .xlsx file, and of an .xls file.
_ZIP = b"PK\x03\x04"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
# The errors that zipfile may raise for a damaged archive.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
# A sheet's name that describes its data and not a place, such as `Training` or `Sheet1`.
_NO_PLACE = re.compile(r"(?i)train|test|valid|o(ff|n)line|wi-?fi|ble|zigbee|raw|data|sheet|day")
# A sheet's name such as `Floor 2`.
_FLOOR = re.compile("(?i)floor|level")
_STRONGEST_READING_DBM = -20

_Rows = Iterator[list[Any]]


def recognises(source: Source) -> bool:
    return source.magic.startswith((_ZIP, _OLD_WORKBOOK))


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table | Chunks":
    from python_calamine import CalamineError, CalamineWorkbook

    from vtrs_fast.readers.tables.text_table import table_of_rows

    layout.format = "excel"
    with refusing("the workbook cannot be read: {}", CalamineError, *_ZIP_ERRORS):
        file = source.seekable_file()
        if source.magic.startswith(_ZIP):
            require_safe_size(file)
        file.seek(0)
        sheets = _chosen_sheets(CalamineWorkbook.from_filelike(file), options, layout)
    if options.sheet == EVERY_SHEET:
        return _every_sheet(sheets, options, layout)
    [(layout.sheet, rows)] = sheets.items()
    layout.options["sheet"] = layout.sheet
    return table_of_rows(rows, options, layout)


def _chosen_sheets(workbook: Any, options: ReadOptions, layout: Layout) -> dict[str, _Rows]:
    """Return the rows of the sheet that the caller names, or of those that hold readings.

    In a file of positions, the sheets without readings are the wanted ones.
    """
    names = _candidate_sheets(workbook, options)
    found: dict[str, _Rows] = {}
    cells = 0
    for name in names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        cells += sheet.height * sheet.width
        limits.require_within(cells, limits.SHEET_CELLS, "cells in a workbook")
        rows = _rows(sheet)
        head = list(islice(rows, SEARCHED_ROWS))
        wants_readings = not layout.purpose.positions_only
        if len(names) == 1 or _has_readings(head, options) == wants_readings:
            found[name] = chain(head, rows)
        elif options.sheet == EVERY_SHEET and head:
            layout.warn(f"skipped the sheet {name!r}, which has no readings")
    cause = f"of the sheets {some_of(names)} have a header and readings"
    if not found:
        advice = [Advice(f"To read {name!r}", {"sheet": name}) for name in names[:4]]
        raise NoScansError(f"none {cause}", advice)
    if len(found) > 1 and options.sheet != EVERY_SHEET:
        raise InputError(f"several {cause}", _advice_on_sheets(list(found)))
    return found


def _candidate_sheets(workbook: Any, options: ReadOptions) -> list[str]:
    """Return the name of the sheet that the caller asks for, or of every visible sheet."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = workbook.sheet_names
    wanted = options.sheet
    if wanted in (None, EVERY_SHEET):
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        return [each.name for each in workbook.sheets_metadata if (each.typ, each.visible) == shown]
    if wanted in names:
        return [str(wanted)]
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if str(wanted) in by_number:
        return [by_number[str(wanted)]]
    cause = "is neither a sheet's name nor its number, counted from 1; the workbook has"
    raise InputError(f"{option('sheet', wanted)} {cause} {some_of(names)}")


def _advice_on_sheets(names: list[str]) -> list[Advice]:
    """Return the ways to read a workbook with several sheets of readings, the likeliest first."""
    one_sheet = [Advice(f"To read {name!r} alone", {"sheet": name}) for name in names[:2]]
    joined = Advice("To join them", {"sheet": EVERY_SHEET})
    if any(map(_NO_PLACE.search, names)):
        return [*one_sheet, joined]
    role = "floor" if all(map(_FLOOR.search, names)) else "label"
    named = Advice(f"If each sheet's name is its {role}", {"sheet": EVERY_SHEET, role: SHEET_NAME})
    return [named, joined, *one_sheet] if role == "floor" else [joined, named, *one_sheet]


def _every_sheet(sheets: dict[str, _Rows], options: ReadOptions, layout: Layout) -> Chunks:
    """Yield the scans of one sheet after another, with their APs matched by name."""
    from vtrs_fast.readers.tables.shapes import table_chunks
    from vtrs_fast.readers.tables.text_table import table_of_rows

    aps = ApNames()
    markers: set[float] = set()
    for name, rows in sheets.items():
        origin = Origin({SHEET_NAME: name}, options, layout)
        try:
            table = table_of_rows(rows, origin.options, layout)
            for chunk in table_chunks(table, layout):
                numbers = np.array(list(map(aps.add, chunk.aps)), np.int32)
                readings = chunk.readings.renumber(numbers, len(aps.names))
                yield origin.added_to(replace(chunk, readings=readings, aps=list(aps.names)))
        except InputError as error:
            raise error.reworded(f"sheet {name!r}: {error.cause}") from None
        markers.update(layout.unheard)
    layout.unheard = sorted(markers)
    layout.options.clear()  # what was inferred for the last sheet need not hold for the others


def _rows(sheet: Any) -> _Rows:
    """Yield a sheet's rows, with the empty ones at its top, so that row numbers stay right."""
    if sheet.start is not None:
        first_row = sheet.start[0]
        yield from repeat([], first_row)
        yield from islice(sheet.iter_rows(preserve_errors=True), first_row, None)


def _has_readings(head: list[list[Any]], options: ReadOptions) -> bool:
    """Return whether a sheet's first rows hold numbers in the range of readings.

    One is enough if a cell is named like an AP or a reading. Otherwise it takes two.
    """
    cells = set(map(str, chain.from_iterable(head)))
    numbers = [number for number in NUMBERS.numbers_in(cells) if number]
    is_named = any(role_of(cell) in ("ap", "rssi") for cell in cells)
    may_lack_minus = is_named or options.units is not None
    if may_lack_minus:
        numbers = [-abs(number) for number in numbers]
    readings = sum(WEAKEST <= number <= _STRONGEST_READING_DBM for number in numbers)
    return readings >= (1 if is_named else 2)
