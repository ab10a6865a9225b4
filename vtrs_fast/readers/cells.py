"""Cells as people type them, and columns of cells that know their lines."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers.options import option
from vtrs_fast.text import quoted

# What stands for a missing number.
BLANKS = ("", "-", "--", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None")

_FOLDED_BLANKS = {"nil", *map(str.casefold, BLANKS)}
SHEET_ERRORS = {"#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"))
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")


class CellError(Exception):
    """A cell that cannot be read. The message follows the cell's value in a sentence."""


def text(cell: object) -> str:
    """A cell as a name: 7 and a spreadsheet's 7.0 are both "7"."""
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", cell.strip())
    if isinstance(cell, list | dict | bytes):
        raise CellError("is neither text nor a number")
    if cell is None or cell != cell:
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


@dataclass(frozen=True)
class NumberStyle:
    """A file's decimal mark. Only a stated mark makes `1,234` or `1.234` a thousand."""

    decimal: str = "."
    stated: bool = False

    def read(self, cell: Any) -> float:
        """The number in a cell, or NaN if it is blank."""
        try:
            if isinstance(cell, str | bool):
                return _spelt_number(str(cell)[:400], self.decimal, self.stated)
            return math.nan if cell is None else float(cell)
        except (TypeError, ValueError, OverflowError):
            raise CellError("is not a number") from None

    def read_or_none(self, cell: object) -> float | None:
        try:
            return self.read(cell)
        except CellError:
            return None

    def numbers_in(self, cells: Iterable[Any]) -> set[float | None]:
        """The distinct numbers, without blanks, and with None if there are other things."""
        return {number for number in map(self.read_or_none, cells) if number == number}


@lru_cache(maxsize=4096)
def _spelt_number(cell: str, decimal: str, stated: bool) -> float:
    cell = unicodedata.normalize("NFKC", cell).translate(_DASHES).strip().casefold()
    if cell in _FOLDED_BLANKS:
        return math.nan
    cell = cell.removesuffix("dbm").removesuffix("db").removesuffix("%").rstrip()
    if grouped := _GROUPED.fullmatch(cell):
        is_sure = grouped[1] == " " or cell.count(",") + cell.count(".") > 1
        if not (is_sure or stated or grouped[1] == decimal):
            raise CellError(
                "may have decimals or thousands; give the file's decimal mark with "
                f"{option('decimal', ',')} or {option('decimal', '.')}"
            )
        cell = cell.replace(grouped[1], "") if is_sure or grouped[1] != decimal else cell
    return float(cell.replace(",", ".").replace("_", "?"))  # float() would read 1_2 as 12


@dataclass(frozen=True)
class Column:
    """Row i holds `values[codes[i]]`, so each distinct cell is interpreted once.

    `values` is an array of numbers or times where all cells plainly are, and else a list of cells.
    """

    name: str
    values: list[Any] | Array
    codes: Indices
    lines: Ints

    @classmethod
    def of(cls, name: str, cells: list[Any] | Array, lines: Ints) -> "Column":
        if isinstance(cells, list):
            code_of: dict[Any, int] = defaultdict(count().__next__)
            with suppress(TypeError):  # JSON's lists and objects
                codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
                return cls(name, list(code_of), codes, lines)
        return cls(name, cells, np.arange(len(cells), dtype=np.int32), lines)

    @classmethod
    def join(cls, parts: Sequence["Column"], lines: Ints) -> "Column":
        kinds = {getattr(part.values, "dtype", None) for part in parts}
        are_plain = len(kinds) == 1 and not isinstance(parts[0].values, list)
        cells = chain.from_iterable(map(cls.cells, parts))
        values = np.concatenate([part.values for part in parts]) if are_plain else list(cells)
        starts = np.cumsum([0] + [len(part.values) for part in parts[:-1]]).tolist()
        codes = [part.codes + start for part, start in zip(parts, starts, strict=True)]
        return cls(parts[0].name, values, np.concatenate(codes), lines)

    def cells(self) -> list[Any]:
        return self.values if isinstance(self.values, list) else list(self.values.tolist())

    def take(self, rows: Array) -> "Column":
        codes, values = self.codes[rows], self.values
        kept = np.flatnonzero(used := np.bincount(codes, minlength=len(values)) > 0)
        values = [values[i] for i in kept.tolist()] if isinstance(values, list) else values[kept]
        return Column(self.name, values, (used.cumsum(dtype=np.int32) - 1)[codes], self.lines[rows])

    def convert(self, read: Callable[[Any], Any], remedy: str = "") -> list[Any]:
        """`read` of each of the values, not of each row."""
        converted: list[Any] = []
        try:
            converted.extend(map(read, self.cells()))
        except CellError as error:
            self.refuse(self.codes == len(converted), f"{error}{remedy}")
        return converted

    def numbers(self, style: NumberStyle, remedy: str = "") -> Floats:
        """Each row's number, NaN where it is blank."""
        are_plain = type(self.values) is not list or set(map(type, self.values)) <= {int, float}
        numbers = self.values if are_plain else self.convert(style.read, remedy)
        return np.asarray(numbers, np.float64).take(self.codes)

    def texts(self) -> list[str]:
        cells = self.cells()
        is_plain = set(map(type, cells)) == {str} and "".join(cells).isascii()
        return list(map(str.strip, cells)) if is_plain else self.convert(text)

    def distinct(self) -> tuple[list[str], Indices]:
        """The cells as names, each once, and each row's position among them."""
        merged = Column.of(self.name, self.texts(), self.lines)
        return merged.cells(), merged.codes.take(self.codes)

    def numbered(self) -> Indices:
        """A number for each row that is equal for equal names, and -1 where it is blank."""
        if isinstance(self.values, np.ndarray):
            numbers = np.unique(self.values, return_inverse=True)[1].astype(np.int32)
            return np.where(self.values == self.values, numbers, -1).take(self.codes)
        names, codes = self.distinct()
        return np.where(codes == names.index(""), -1, codes) if "" in names else codes

    def place(self, row: int) -> str:
        return f"column {quoted(self.name)}, line {self.lines[row]}"

    def refuse(self, rows: Bools, cause: str) -> None:
        """An error about the first of the rows that a mask marks, if it marks any."""
        if rows.any():
            cell = self.cells()[self.codes[row := int(np.argmax(rows))]]
            shown = "the cell" if cell in (None, "") or cell != cell else quoted(cell)
            raise InputError(f"{self.place(row)}: {shown} {cause}") from None
