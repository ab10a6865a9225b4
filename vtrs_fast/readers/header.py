"""Which row of a table is its header."""

import re
from collections.abc import Sequence
from operator import ne
from typing import NamedTuple

from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import NumberStyle
from vtrs_fast.readers.options import FIELD_ROLES, ReadOptions, option
from vtrs_fast.readers.signal import PAIR, kind_of
from vtrs_fast.readers.vocabulary import NAMING_ROLES, meaning
from vtrs_fast.text import some_of

SEARCHED_ROWS = 50
_WEIGHED_CELLS = 200
NUMBERS = NumberStyle(stated=True)
_OF_A_NETWORK = r"24\d\d|5\d{3}|\[.*\]"  # its MHz, or its capabilities
_UNIT = re.compile(r"[(\[]?(dbm?|[cm]?m|met(er|re)s?|deg(rees)?|°|m?s|%|-|units?)?[)\]]?", re.I)

Row = tuple[int, list[str]]  # a line number and its cells


class Header(NamedTuple):
    names: list[str]  # all blank for a table of bare numbers
    line: int | None  # None if the file has no header
    rows_above: int  # the data
    weight: int  # how much it looks like a header, to choose between separators


def find_header(rows: Sequence[Row], options: ReadOptions) -> Header | None:
    """The row above the data that names the most columns; known names count twice."""
    best, weight, data_rows = None, 0, 0
    for position, (_, cells) in enumerate(rows):
        if not _could_be_header(cells):
            data_rows += _filled(cells) > 2 or best is not None
            if data_rows > 2 and weight > 4:
                break
        elif 2 * len(cells) > weight:
            known = sum(meaning(cell)[0] != "unknown" for cell in set(cells[:_WEIGHED_CELLS]))
            if (found := len(set(cells) - {""}) + known) > weight:
                best, weight = position, found
    best = best if best is not None and _heads(rows, best) else None

    if stated := options.names("columns"):
        limits.require_within(len(stated), limits.COLUMNS, "columns")
        fitting = sum(_width(cells) == len(stated) for _, cells in rows)
        line, above = (None, 0) if best is None else (rows[best][0], best + 1)
        return Header(stated, line, above, fitting) if fitting else None
    if best is None:
        names, are_clear = _implied(rows, options)
        return Header(names, None, 0, 1 if any(names) else len(names)) if are_clear else None

    for _, cells in rows[best + 1 : best + 2]:  # the APs' names may stand under a group's
        named = sum(meaning(cell)[0] == "ap" for cell in cells[:_WEIGHED_CELLS] if cell[:1] != "-")
        best += named > 1 and _could_be_header(cells)
    line, names = rows[best][0], list(rows[best][1])
    below = [cells for _, cells in rows[best + 1 : best + 2]]
    if re.match("[#%]( |$)", names[0]):  # numpy.savetxt comments its header out
        names[0] = names[0][1:].strip()
        names = names[not names[0] and any(len(cells) < len(names) for cells in below) :]
    # Under merged cells, "x" and "y" stand one row above the APs' names.
    for column, cell in enumerate(rows[best - 1][1][: len(names)] if best else ()):
        if not names[column] and meaning(cell)[0] not in ("unknown", "ap", "rssi"):
            names[column] = cell
    # Or one row below, as pandas writes the index of a pivot table.
    index = [cell for cells in below for cell in cells[: _width(cells)]]
    is_free = all(not name or meaning(name)[0] == "bssid" for name in names[: len(index)])
    if index and is_free and all(meaning(cell)[0] not in ("unknown", "ap") for cell in index):
        return Header(index + names[len(index) :], line, best + 2, weight)
    return Header(names, line, best + 1 + any(_are_units(cells, names) for cells in below), weight)


def _are_units(cells: list[str], names: list[str]) -> bool:
    roles = [meaning(name)[0] for name in names]
    if not any(cells) or not all(map(_UNIT.fullmatch, set(cells))):
        return False
    if set(cells) <= {"", "-"}:  # under APs alone, that is a scan that heard nothing
        return any(role in FIELD_ROLES for role in roles)
    named = (cell for cell, role in zip(cells, roles, strict=False) if role in NAMING_ROLES)
    return all(cell.strip("()[]").lower() in ("", "-", "unit", "units") for cell in named)


def _implied(rows: Sequence[Row], options: ReadOptions) -> tuple[list[str], bool]:
    """Names for a table that has none, as far as its values show them, and whether they do."""
    width = max((_width(cells) for _, cells in rows), default=0)
    columns = list(zip(*(cells[:width] for _, cells in rows if len(cells) >= width), strict=True))
    kinds = [kind_of(list(set(cells)), NUMBERS, options) for cells in columns]
    is_paired = options.positions is not None and not {"bssid", "scan", "text"} & set(kinds)
    if kinds and (is_paired or set(kinds) - {"silent"} == {"rssi"}):
        return [""] * width, True
    names, unclear, steady, aps = [f"other{at + 1}" for at in range(width)], [], [], 0
    for at, (kind, cells) in enumerate(zip(kinds, columns, strict=True)):
        # A network's name changes from row to row.
        is_own = kind in ("text", "whole") and 3 * sum(map(ne, cells, cells[1:])) > len(cells) > 5
        if kind in ("rssi", "silent") and "bssid" not in kinds and "rssi" in kinds:
            names[at] = f"AP{(aps := aps + 1)}"
        elif kind == "bssid" and len({*cells}) < 2 == kinds.count(kind) and "tag" not in names:
            names[at] = "tag"  # which the other column's receivers hear
        elif kind in ("bssid", "rssi", "time", "scan") and kind not in names:
            names[at] = kind
        elif "bssid" not in kinds or not (is_own or re.fullmatch(_OF_A_NETWORK, cells[0])):
            unclear.append(at)
            steady += [at] * (kind in ("fraction", "whole") and not is_own and len(cells) > 5)
    axes = [at for at in unclear if kinds[at] == "fraction"]
    axes = steady if len(steady) == 2 else axes  # whole numbers too, on a grid of places
    if len(axes) in (2, 3) and axes[-1] - axes[0] < len(axes):
        names[axes[0] : axes[-1] + 1] = "xyz"[: len(axes)]
        is_index = len(set(columns[0])) == len(columns[0]) > 5 and kinds[0] == "whole"
        unclear = [at for at in unclear if at not in axes and (at or not is_index)]
    left = [kinds[at] for at in unclear]
    if left == ["text"] or (left == ["whole"] and aps and not axes):
        names[unclear[0]] = "label"
        left = left if left == ["whole"] and 2 * len(set(columns[unclear[0]])) > len(rows) else []
    first = rows[0][1] if rows else []  # which may be a title, or list several APs
    has_readings = "scan" in kinds or ("rssi" in kinds and len(PAIR.findall(str(first))) < 2)
    return names, has_readings and not left and not _could_be_header(first)


def as_columns(names: list[str]) -> str:
    return option("columns", re.sub(r"(AP\d+),(?:AP\d+,)*(AP\d+)", r"\1..\2", ",".join(names)))


def no_header(rows: Sequence[Row], options: ReadOptions) -> InputError:
    if not (names := _implied(rows, options)[0]):
        return NoScansError("the file is empty")
    line, cells = max(rows, key=lambda row: _width(row[1]))
    if options.columns is not None:
        given = f"{option('columns')} has {len(options.names('columns'))} names"
        return InputError(f"{given}, but line {line} has {len(names)} cells")
    hint = ", with a role such as x or y for each `other` that has one" * ("other" in str(names))
    return (InputError if {"rssi", "AP1", "scan"} & set(names) else NoScansError)(
        f"no header names the columns; line {line} holds {some_of(cells)}. Add a header, or name "
        f"all {len(names)} columns in order, as in {as_columns(names)}{hint}"
    )


def _could_be_header(cells: list[str]) -> bool:
    """It holds no numbers, unless they count the APs beside a column such as "x"."""
    distinct, numbered = set(cells), False
    for cell in distinct:
        number = None if cell[:1].isalpha() or ":" in cell else NUMBERS.read_or_none(cell)
        if number is not None and (number < 0 or number % 1 > 0):
            return False
        numbered |= number is not None and number == number and meaning(cell)[0] != "ap"
    if PAIR.search(2 * f"{' '.join(cells)[:1000]} "):  # a MAC and its reading, in either order
        return False
    named = numbered and any(meaning(c)[0] in ("x", "label", "floor", "time") for c in distinct)
    unindexed = cells[cells[:1] != ["0"] :]  # as pandas numbers the columns of an array
    counts = len(cells) > 5 and unindexed == list(map(str, range(len(unindexed))))
    return not numbered or counts or (named and len(distinct) == len(cells) > 2)


def _heads(rows: Sequence[Row], position: int) -> bool:
    """Whether a row is more than a title over bare data, or a note among them."""
    named = _filled(rows[position][1])
    if any(_filled(c) >= max(named, 3) and not _could_be_header(c) for _, c in rows[:position]):
        return False
    return 2 * named > max((_filled(cells) for _, cells in rows[position + 1 :][:2]), default=0)


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _width(cells: list[str]) -> int:
    return next((at for at in range(len(cells), 0, -1) if cells[at - 1]), 0)
