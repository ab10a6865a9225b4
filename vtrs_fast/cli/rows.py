"""Fixes as CSV or JSON text, formatted a column at a time."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import orjson

from vtrs_fast.arrays import Array
from vtrs_fast.text import printable, spreadsheet_safe

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")  # floor -1 is text if another floor is "G"
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
_REMEMBERED_NAMES = 1 << 17


class RowWriter:
    """Turns batches of named columns into one document: `opening`, each `text`, `closing`."""

    def __init__(self, form: str, names: Sequence[str], at_terminal: bool) -> None:
        self._names = names
        self._first = True
        if form == "csv":
            self._null = b""
            self._row = ",".join(["%b"] * len(names)).encode()
            self.opening = ",".join(names).encode() + b"\n"
            cell: Callable[[str], str] = partial(_csv_cell, keep="" if at_terminal else "\t\r\n")
        else:
            self._null = b"null"
            self._row = ("{" + ", ".join(f'"{name}": %b' for name in names) + "}").encode()
            self.opening = b"[" if form == "json" else b""
            cell = json.dumps
        self._in_array = form == "json"
        self.closing = b"\n]\n" if self._in_array else b""
        self._cell = lru_cache(_REMEMBERED_NAMES)(
            lambda text: cell(text).encode() if text else self._null
        )

    def text(self, columns: Mapping[str, Array | None], rows: int) -> bytes:
        if not rows:
            return b""
        cells = (self._cells(columns.get(name), rows) for name in self._names)
        lines = map(self._row.__mod__, zip(*cells, strict=True))
        if not self._in_array:
            return b"\n".join(lines) + b"\n"
        lead, self._first = b"\n" if self._first else b",\n", False
        return lead + b",\n".join(lines)

    def _cells(self, column: Array | None, rows: int) -> list[bytes]:
        if column is None:
            return [self._null] * rows
        if column.dtype.kind == "U":
            return list(map(self._cell, np.ma.filled(column, "").tolist()))
        values: Any = column.tolist() if np.ma.is_masked(column) else np.ascontiguousarray(column)
        # The shortest digits that read back as the same number, and null for NaN.
        numbers = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
        return numbers[1:-1].replace(b"null", self._null).split(b",")


def _csv_cell(text: str, keep: str) -> str:
    if text.isalnum():
        return text
    text = printable(text if _NEGATIVE_NUMBER.fullmatch(text) else spreadsheet_safe(text), keep)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
