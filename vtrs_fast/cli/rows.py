"""Formatting fixes as CSV or JSON. For speed, a whole column is formatted at a time."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import orjson

from vtrs_fast.arrays import Array
from vtrs_fast.text import printable, spreadsheet_safe

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[,;"\t\r\n]')
_MAX_CACHED_NAMES = 1 << 17


class RowWriter:
    """Formats batches of rows as one document, in "csv", "json" or "jsonl".

    The document is `opening`, then `encode(...)` of each batch, and then `closing`.
    """

    def __init__(self, output_format: str, names: Sequence[str], at_terminal: bool) -> None:
        self.names = names
        self._is_json_array = output_format == "json"
        self._has_rows = False
        self.opening = b""
        self.closing = b""
        self._escape: Callable[[str], str]
        if output_format == "csv":
            self._null = b""
            self._row_template = b",".join([b"%b"] * len(names))
            # In a file, a quoted cell may keep its tabs and line breaks.
            self._escape = partial(_csv_cell, keep="" if at_terminal else "\t\r\n")
            self.opening = ",".join(names).encode() + b"\n"
        else:
            self._null = b"null"
            members = ", ".join(f'"{name}": %b' for name in names)
            self._row_template = ("{" + members + "}").encode()
            self._escape = json.dumps
        if self._is_json_array:
            self.opening = b"["
            self.closing = b"\n]\n"
        # The same few labels and devices come again and again.
        self._cached_text_cell = lru_cache(_MAX_CACHED_NAMES)(self._text_cell)

    def encode(self, columns: Mapping[str, Array | None], row_count: int) -> bytes:
        """The text of one batch. A column that is None or missing has no values."""
        if row_count == 0:
            return b""
        cells = [self._cells(columns.get(name), row_count) for name in self.names]
        template = self._row_template
        lines = [template % row for row in zip(*cells, strict=True)]
        if not self._is_json_array:
            return b"\n".join(lines) + b"\n"
        separator = b",\n" if self._has_rows else b"\n"
        self._has_rows = True
        return separator + b",\n".join(lines)

    def _cells(self, column: Array | None, row_count: int) -> list[bytes]:
        if column is None:
            return [self._null] * row_count
        if column.dtype.kind == "U":
            return list(map(self._cached_text_cell, np.ma.filled(column, "").tolist()))
        values: Any = column.tolist() if np.ma.is_masked(column) else np.ascontiguousarray(column)
        # orjson writes the fewest digits that read back as the same number, and null for NaN.
        json_list = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)
        return json_list[1:-1].replace(b"null", self._null).split(b",")

    def _text_cell(self, text: str) -> bytes:
        return self._escape(text).encode() if text else self._null


def _csv_cell(text: str, keep: str) -> str:
    """Text as a CSV cell that a spreadsheet will not run. `keep` is as for `printable`."""
    if text.isalnum():
        return text
    # Floor -1 is text if another floor is "G". It is no formula, so it needs no apostrophe.
    if not _NEGATIVE_NUMBER.fullmatch(text):
        text = spreadsheet_safe(text)
    text = printable(text, keep)
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text
