"""Cells as people type them, and columns of cells that know their lines."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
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
_PLAIN = re.compile(r"-?\d+\.?\d*").fullmatch
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,. ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")


class CellError(Exception):
    """A cell that cannot be read. The message follows the cell's value in a sentence."""


def text(cell: object) -> str:
    """A cell as a name: 7 and a spreadsheet's 7.0 are both "7"."""
    if isinstance(cell, str | int):
        return unicodedata.normalize("NFC", str(cell).strip())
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
                return self._spelt(str(cell)[:400].replace("_", "?"))  # float() reads 1_2 as 12
            return math.nan if cell is None else float(cell)
        except (TypeError, ValueError, OverflowError):
            raise CellError("is not a number") from None

    def _spelt(self, cell: str) -> float:
        if self.decimal == "." and _PLAIN(cell):
            return float(cell)
        cell = unicodedata.normalize("NFKC", cell).translate(_DASHES).strip().casefold()
        if cell in _FOLDED_BLANKS:
            return math.nan
        cell = cell.removesuffix("dbm").removesuffix("db").removesuffix("%").rstrip()
        if grouped := _GROUPED.fullmatch(cell):
            is_sure = grouped[1] == " " or cell.count(",") + cell.count(".") > 1
            if not (is_sure or self.stated or grouped[1] == self.decimal):
                raise CellError(
                    "may have decimals or thousands; give the file's decimal mark with "
                    f"{option('decimal', ',')} or {option('decimal', '.')}"
                )
            cell = cell.replace(grouped[1], "") if is_sure or grouped[1] != self.decimal else cell
        return float(cell.replace(",", "."))

    def read_or_none(self, cell: object) -> float | None:
        with suppress(CellError):
            return self.read(cell)
        return None

    def numbers_in(self, cells: Iterable[Any]) -> set[float | None]:
        """The distinct numbers, without blanks, and with None if there are other things."""
        return {number for number in map(self.read_or_none, cells) if number == number}


@dataclass(frozen=True)
class Column:
    """Row i holds `values[codes[i]]`, so each distinct cell is interpreted once."""

    name: str
    values: Array  # numbers where all cells plainly are, and else objects
    codes: Indices
    lines: Ints

    @classmethod
    def of(cls, name: str, cells: list[Any] | Array, lines: Ints) -> "Column":
        codes = np.arange(len(cells), dtype=np.int32)
        if isinstance(cells, list):
            code_of: dict[Any, int] = defaultdict(count().__next__)
            with suppress(TypeError):  # JSON's lists and objects
                codes, cells = np.fromiter(map(code_of.__getitem__, cells), np.int32), [*code_of]
            cells = np.fromiter(cells, object)
        return cls(name, cells, codes, lines)

    @classmethod
    def join(cls, parts: Sequence["Column"], lines: Ints) -> "Column":
        is_mixed = len({part.values.dtype.kind for part in parts}) > 1  # which would round ids
        values = np.concatenate([part.values for part in parts], dtype=object if is_mixed else None)
        starts = np.cumsum([0] + [len(part.values) for part in parts[:-1]]).tolist()
        codes = [part.codes + start for part, start in zip(parts, starts, strict=True)]
        return cls(parts[0].name, values, np.concatenate(codes), lines)

    def take(self, rows: Array) -> "Column":
        used = np.bincount(codes := self.codes[rows], minlength=len(self.values)) > 0
        codes = (used.cumsum(dtype=np.int32) - 1)[codes]
        return Column(self.name, self.values[used], codes, self.lines[rows])

    def blanks(self) -> Bools:
        if self.values.dtype != object:
            return np.take(self.values != self.values, self.codes)
        return np.take([c is None or c != c or not str(c).strip() for c in self.values], self.codes)

    def convert(self, read: Callable[[Any], Any], remedy: str = "") -> list[Any]:
        """`read` of each of the values, not of each row."""
        converted: list[Any] = []
        try:
            converted.extend(map(read, self.values.tolist()))
        except CellError as error:
            self.refuse(self.codes == len(converted), f"{error}{remedy}")
        return converted

    def numbers(self, style: NumberStyle, remedy: str = "") -> Floats:
        """Each row's number, NaN where it is blank."""
        are_plain = self.values.dtype != object or set(map(type, self.values)) <= {int, float}
        numbers = self.values if are_plain else self.convert(style.read, remedy)
        return np.asarray(numbers, np.float64).take(self.codes)

    def distinct(self) -> tuple[list[str], Indices]:
        """The cells as names, each once, and each row's position among them."""
        merged = Column.of(self.name, self.convert(text), self.lines)
        return merged.values.tolist(), merged.codes.take(self.codes)

    def numbered(self) -> Indices:
        """A number for each row that is equal for equal names, and -1 where it is blank."""
        if self.values.dtype != object:
            numbers = np.unique(self.values, return_inverse=True)[1].astype(np.int32)
            return np.where(self.values == self.values, numbers, -1).take(self.codes)
        names, codes = self.distinct()
        return np.where(codes == names.index(""), -1, codes) if "" in names else codes

    def place(self, row: int) -> str:
        return f"column {quoted(self.name)}, line {self.lines[row]}"

    def refuse(self, rows: Bools, cause: str) -> None:
        """An error about the first of the rows that a mask marks, if it marks any."""
        if rows.any():
            cell = self.values.item(self.codes[row := int(np.argmax(rows))])
            shown = "the cell" if cell in (None, "") or cell != cell else quoted(cell)
            raise InputError(f"{self.place(row)}: {shown} {cause}") from None
