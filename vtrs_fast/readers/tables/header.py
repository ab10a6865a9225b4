"""Which row of a table is its header, and which rows around it belong to it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vtrs_fast.readers.columns.contents import MAC_AND_READING
from vtrs_fast.readers.columns.vocabulary import NAMING_ROLES, role_of
from vtrs_fast.readers.options import FIELD_ROLES
from vtrs_fast.readers.values.cells import NumberStyle

SEARCHED_ROWS = 50
NUMBERS = NumberStyle(stated=True)  # before the file's decimal mark is known
_WEIGHED_CELLS = 200
_MOST_HEADER_ROWS = 4
_UNIT = re.compile(r"[(\[]?(dbm?|[cm]?m|met(er|re)s?|deg(rees)?|°|m?s|%|-|units?)?[)\]]?", re.I)
_RULE = re.compile(r":?[-=_\u2013\u2014]*:?")
_MEGAHERTZ = re.compile(r"[256]\d{3}(\.0)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Header(NamedTuple):
    names: list[str]  # all blank for a table of bare numbers
    line: int | None  # None if the file has no header
    rows_above: int  # the data
    weight: int  # how much it looks like a header, to choose between separators


def find_header(rows: Sequence[Row], stated_line: int | None) -> Header | None:
    if stated_line is not None:
        stated = [position for position, row in enumerate(rows) if row.line == stated_line]
        return _header_at(rows, stated[0], _weight(rows[stated[0]].cells)) if stated else None
    best, weight = _heaviest_row(rows)
    if best is None or not _heads_the_data(rows, best):
        return None
    return _header_at(rows, _row_of_ap_names(rows, best), weight)


def _heaviest_row(rows: Sequence[Row]) -> tuple[int | None, int]:
    """The row above the data that names the most columns, and its weight."""
    best, best_weight, data_rows = None, 0, 0
    for position, (_, cells) in enumerate(rows):
        if not could_be_header(cells):
            if best is not None or _filled(cells) > 2:
                data_rows += 1
            if data_rows > 2 and best_weight > 4:
                break
        elif 2 * len(cells) > best_weight and _weight(cells) > best_weight:
            best, best_weight = position, _weight(cells)
    return best, best_weight


def _weight(cells: list[str]) -> int:
    """Each name counts once, and a known one twice."""
    known = sum(role_of(cell) != "unknown" for cell in set(cells[:_WEIGHED_CELLS]))
    return len(set(cells) - {""}) + known


def could_be_header(cells: list[str]) -> bool:
    """It holds no numbers, unless they count the APs beside a column such as "x"."""
    distinct = set(cells)
    has_numbers = False
    for cell in distinct:
        number = None if cell[:1].isalpha() or ":" in cell else NUMBERS.read_or_none(cell)
        if number is None or number != number:
            continue
        if number < 0 or number % 1 > 0:
            return False
        has_numbers = has_numbers or role_of(cell) != "ap"
    text = " ".join(cells)[:1000]
    if MAC_AND_READING.search(f"{text} {text} "):  # twice, to find them in either order
        return False
    if not has_numbers:
        return True
    # pandas numbers the columns of an array from 0, after a column for its index.
    numbers = cells if cells[0] == "0" else cells[1:]
    if len(cells) > 5 and numbers == list(map(str, range(len(numbers)))):
        return True
    has_role = any(role_of(cell) in ("x", "label", "floor", "time") for cell in distinct)
    return has_role and len(distinct) == len(cells) > 2


def _heads_the_data(rows: Sequence[Row], position: int) -> bool:
    """Whether a row is more than a title over bare data, or a note among them."""
    named = _filled(rows[position].cells)
    for _, cells in rows[:position]:
        is_data = not (could_be_header(cells) or _describes_aps(cells, rows[position].cells))
        if is_data and _filled(cells) >= max(named, 3):
            return False
    below = rows[position + 1 : position + 3]
    return 2 * named > max((_filled(cells) for _, cells in below), default=0)


def _row_of_ap_names(rows: Sequence[Row], position: int) -> int:
    """The APs' own names may stand below those of a group, or of their networks and channels."""
    for below in range(position + 1, min(position + _MOST_HEADER_ROWS, len(rows))):
        cells = rows[below].cells
        named = sum(role_of(cell) == "ap" for cell in cells[:_WEIGHED_CELLS] if cell[:1] != "-")
        if named > 1 and could_be_header(cells):
            return below
        if any(cell.startswith("-") for cell in cells):
            break
    return position


def _header_at(rows: Sequence[Row], position: int, weight: int) -> Header:
    line, names = rows[position].line, list(rows[position].cells)
    below = [row.cells for row in rows[position + 1 :]]
    if re.match("[#%]( |$)", names[0]):  # numpy.savetxt comments its header out
        names[0] = names[0][1:].strip()
        if not names[0] and below and len(below[0]) < len(names):
            del names[0]
    # Under merged cells, "x" and "y" stand above the APs' names.
    for _, cells in reversed(rows[max(position - _MOST_HEADER_ROWS + 1, 0) : position]):
        for column, cell in enumerate(cells[: len(names)]):
            if not names[column] and role_of(cell) not in ("unknown", "ap", "rssi"):
                names[column] = cell
        if _filled(cells) < 2:
            break
    # Or one row below, as pandas writes the index of a pivot table.
    index = below[0][: width_of(below[0])] if below else []
    has_room = all(not name or role_of(name) == "bssid" for name in names[: len(index)])
    if index and has_room and all(role_of(cell) not in ("unknown", "ap") for cell in index):
        return Header(index + names[len(index) :], line, position + 2, weight)
    return Header(names, line, position + 1 + _count_subheadings(names, below), weight)


def _count_subheadings(names: list[str], below: list[list[str]]) -> int:
    """How many rows between the header and the data hold units, a rule, or the APs' details."""
    count = 0
    for cells in below[: _MOST_HEADER_ROWS - 1]:
        following = below[count + 1 : count + 4]
        is_rule = _is_rule(cells, names, following)
        if not (is_rule or _are_units(cells, names) or _describes_aps(cells, names)):
            break
        count += 1
    return count


def _is_rule(cells: list[str], names: list[str], following: list[list[str]]) -> bool:
    if not any(cells) or not all(map(_RULE.fullmatch, set(cells))):
        return False
    if any(len(cell) > 2 for cell in cells) or any(role_of(name) in FIELD_ROLES for name in names):
        return True
    # Under readings alone, a row of dashes is a scan that heard nothing.
    return any(re.match(r"1(\.0)?$|[^\W\d]{3}", cell) for row in following for cell in row)


def _are_units(cells: list[str], names: list[str]) -> bool:
    if set(cells) <= {"", "-"} or not all(map(_UNIT.fullmatch, set(cells))):
        return False
    # A room may be called "S" or "M".
    named = (
        cell for cell, name in zip(cells, names, strict=False) if role_of(name) in NAMING_ROLES
    )
    return all(cell.strip("()[]").lower() in ("", "-", "unit", "units") for cell in named)


def _describes_aps(cells: list[str], names: list[str]) -> bool:
    """Whether a row has the networks' names or frequencies under their APs, and no place."""
    pairs = list(zip(cells, names, strict=False))
    of_aps = [cell for cell, name in pairs if role_of(name) == "ap" and cell]
    others = [(cell, name) for cell, name in pairs if role_of(name) != "ap"]
    if len(of_aps) < 2 or not others:
        return False
    for cell, name in others:
        if cell not in ("", name) and not re.match(r"(?i)e?ssid|network|freq|channel", cell):
            return False
    are_words = all(NUMBERS.read_or_none(cell) is None for cell in of_aps)
    return are_words or all(map(_MEGAHERTZ.fullmatch, of_aps))


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def width_of(cells: list[str]) -> int:
    """The number of cells, up to the last one that is filled."""
    return next((width for width in range(len(cells), 0, -1) if cells[width - 1]), 0)
