"""A file of answers, with a row for each test scan: CSV, JSON, JSON Lines or Parquet."""

import csv
import io
import json
import re
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.answers import ANSWERING, column_roles
from vtrs_fast.readers.cells import CellError, NumberStyle, text
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted, printable, quoted, some_of, spreadsheet_safe

_NO_NAME = ("", "nan", "NaN", "<NA>", "#N/A")


def read_answers(
    path: str, data: bytes, test: Survey, decimal: str | None = None
) -> dict[str, Any]:
    """The columns that `score` takes. `path` is only for messages."""
    try:
        header, rows, seen_decimal = _table(data)
        roles = column_roles(header)
        if roles.keys().isdisjoint(ANSWERING):
            raise InputError(
                f"no column is x, y, floor, building or label; it has {some_of(header)}"
            )
        while len(rows) > len(test) and not any(rows[-1]):  # a spreadsheet's empty rows
            rows.pop()
        if len(rows) != len(test):
            raise InputError(
                f"it has {counted(len(rows), 'answer')} for {counted(len(test), 'test scan')}: "
                "give a header, and a row for each scan, in order, with empty cells for no answer"
            )
        style = NumberStyle(decimal or seen_decimal, decimal is not None)
        columns = {
            role: _cells(role, header[at], [row[at] for row in rows], style)
            for role, at in roles.items()
        }
        _check_order(columns.pop("device", None), columns.pop("time", None), test)
    except InputError as error:
        raise InputError(f"{printable(Path(path).name)}: {error}") from None
    return columns


def _table(data: bytes) -> tuple[list[str], list[Any], str]:
    """The header, the rows and the decimal mark."""
    try:
        if data.startswith(b"PAR1"):
            import pyarrow.parquet as pq

            records = pq.read_table(io.BytesIO(data)).to_pylist()
        elif (content := data.decode("utf-8-sig").lstrip()).startswith("["):
            records = json.loads(content)
        elif content.startswith("{"):
            records = [json.loads(line) for line in content.split("\n") if line.strip()]
        else:
            return _delimited(data.decode("utf-8-sig"))
        header = list(dict.fromkeys(name for record in records for name in record.keys()))  # noqa: SIM118
    except InputError:
        raise
    except (ValueError, AttributeError, OSError, RecursionError, csv.Error) as error:
        raise InputError(
            f"it is not UTF-8 CSV, JSON with an object a scan, or Parquet: {error}"
        ) from None
    return header, [[record.get(name) for name in header] for record in records], "."


def _delimited(content: str) -> tuple[list[str], list[Any], str]:
    mark = max(",;\t", key=content.lstrip().partition("\n")[0].count)
    lines = csv.reader(io.StringIO(content, newline=""), delimiter=mark, skipinitialspace=True)
    header, *rows = [row for row in lines if row] or [[]]
    rows = [row for row in rows if row != [""] or len(header) == 1]  # a line of spaces is no row
    header[:1] = [name.removeprefix("# ") for name in header[:1]]  # as NumPy writes it
    for number, row in enumerate(rows, 1):
        if any(row[len(header) :]) or any(header[len(row) :]):
            raise InputError(f"answer {number} has {len(row)} cells for {len(header)} columns")
    has_commas = mark != "," and re.search(r"\d,\d", content) and not re.search(r"\d\.\d", content)
    return header, rows, "," if has_commas else "."


def _cells(role: str, column: str, cells: list[Any], style: NumberStyle) -> Any:
    """A column that is blank throughout is None, as `vtrs locate` writes what a survey lacks."""
    if role == "time":  # it only checks the order, so dates may be passed over
        return np.array(list(map(style.read_or_none, cells)), np.float64)
    values: list[Any] = []
    try:
        if role in ("x", "y", "radius"):
            values.extend(map(style.read, cells))
            return None if np.isnan(values).all() else np.array(values)
        name_of = cache(partial(_name, role=role, style=style))
        values.extend(name_of(c) if type(c) is str else _name(c, role, style) for c in cells)
    except CellError as error:
        cell = quoted(cells[len(values)])
        raise InputError(
            f"column {quoted(column)}, answer {len(values) + 1}: {cell} {error}"
        ) from None
    return values if any(values) else None


def _name(cell: Any, role: str, style: NumberStyle) -> str:
    name = text(cell)
    if name in _NO_NAME:
        return ""
    if role == "floor" and (number := style.read_or_none(name)) is not None:
        return text(number)
    return name[1:] if name[:1] == "'" and spreadsheet_safe(name[1:]) == name else name


def _check_order(devices: Any, times: Any, test: Survey) -> None:
    """Rows that were sorted would be scored against the wrong scans."""
    pairs = []
    if devices is not None and test.device is not None:
        pairs.append(("device", np.array(devices), as_text(test.device)))
    if times is not None and test.time is not None:
        pairs.append(("time", times.round(3), test.time.round(3)))
    for role, theirs, ours in pairs:
        if (theirs != ours).any() and np.array_equal(np.sort(theirs), np.sort(ours)):
            raise InputError(
                f"answer {(theirs != ours).argmax() + 1} has another {role} than that test scan: "
                "keep the answers in the test's order"
            )
