"""A survey as a long table, in CSV or Parquet, that reads back the same."""

import gzip
import os
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from vtrs_fast._util.files import StrPath, replacing
from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError
from vtrs_fast.survey.contents import Contents
from vtrs_fast.text import quoted, spreadsheet_safe

SUFFIXES = (".csv", ".csv.gz", ".parquet")
SCAN, RSSI, UNHEARD = "scan_number", "rssi_dbm", "unheard_marker"
AP_NAME, AP_COLUMN = "ap_name", "ap_column"  # the second for APs that count by position

_ROWS_AT_ONCE = 1 << 20


def save(survey: Contents, path: StrPath) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    name = os.fspath(path).lower()
    if not name.endswith(SUFFIXES):
        raise InputError(f"the name {quoted(name)} must end in one of {', '.join(SUFFIXES)}")
    if not len(survey):
        raise InputError("the survey has no scans to save")
    is_text = not name.endswith(".parquet")
    tables = _tables(pa, survey, is_text)
    first = next(tables)
    with replacing(path) as file:
        out = gzip.GzipFile("", "wb", 6, file, mtime=0) if name.endswith(".gz") else file
        if is_text:
            # With a byte order mark, a spreadsheet reads the names as UTF-8.
            out.write(("\ufeff" * _has_accents(survey) + ",".join(first.column_names)).encode())
            out.write(b"\n")
            bare = csv.WriteOptions(include_header=False)
            writer = csv.CSVWriter(out, first.schema, write_options=bare)
        else:
            writer = parquet.ParquetWriter(out, first.schema, compression="zstd")
        with writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)
        if out is not file:
            out.close()


def _has_accents(survey: Contents) -> bool:
    fields = (survey.floor, survey.building, survey.label, survey.device)
    texts = (set(each.tolist()) for each in fields if each is not None and each.dtype.kind == "U")
    return not all("".join(names).isascii() for names in (survey.aps, *texts))


def _tables(pa: Any, survey: Contents, is_text: bool) -> Iterator[Any]:
    """A row for each reading. The first scan lists every AP, which keeps their order."""

    def arrow(values: Array) -> Any:
        if values.dtype.kind != "U":
            return pa.array(values, from_pandas=True)
        names, codes = np.unique(values, return_inverse=True)
        cells = [text_cell(name) if is_text else name for name in names.tolist()]
        return pa.array([cell or None for cell in cells], pa.string()).take(codes)

    known: dict[str, Any] = {SCAN: np.arange(len(survey))}
    if survey.xy is not None:
        axes = ("longitude", "latitude") if survey.coordinates == "lonlat" else ("x", "y")
        known |= zip(axes, survey.xy.T, strict=True)
    known |= {name: getattr(survey, name) for name in ("floor", "building", "label", "device")}
    known["time_s"] = survey.time
    of_scans = pa.table({name: arrow(each) for name, each in known.items() if each is not None})
    names = pa.array(list(map(text_cell, survey.aps)) if is_text else survey.aps, pa.string())

    readings = survey.readings
    step = max(1, _ROWS_AT_ONCE * len(survey) // (len(survey) + len(readings.aps)))
    for start, stop in pairwise([0, *range(1, len(survey), step), len(survey)]):
        part = readings.take(slice(start, stop))
        counts = np.maximum(part.counts, 1 if start else max(part.n_aps, 1))
        rows = np.repeat(np.arange(len(part)), counts)
        heard = np.flatnonzero(part.counts[rows] > 0) if start else part.aps
        aps = np.full(len(rows), -1) if start or not part.n_aps else np.arange(len(rows))
        aps[heard] = part.aps
        table = of_scans.take(rows + start)
        table = table.append_column(
            AP_NAME if survey.named else AP_COLUMN, names.take(pa.array(aps, mask=aps < 0))
        )
        for name, values in ((RSSI, part.rss), ("age_s", part.ages)):
            if values is not None:
                cells = np.full(len(rows), np.nan, values.dtype)
                cells[heard] = values
                table = table.append_column(name, arrow(cells))
        if survey.unheard is not None:
            marker = np.where(np.arange(len(rows)) + start, np.nan, survey.unheard)
            table = table.append_column(UNHEARD, arrow(marker))
        yield table


def text_cell(text: str) -> str:
    """An apostrophe marks text that a spreadsheet, or a reader, would take for something else."""
    if "\r" in text:
        raise InputError(f"CSV cannot keep the carriage return in {quoted(text)}: save as .parquet")
    try:
        float(text)
    except ValueError:
        if not text.startswith(("'", " ")):
            return spreadsheet_safe(text)
    return f"'{text}"
