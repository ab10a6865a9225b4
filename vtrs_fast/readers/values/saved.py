"""Recognising a file that `Survey.save` wrote, and reading its names back exactly."""

import zlib
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Array
from vtrs_fast.survey.saving import AP_COLUMN, AP_NAME, RSSI, SCAN

_OPENING_BYTES = 1000
_GZIP_WINDOW = 31  # zlib's code for the gzip format


def is_saved(names: Sequence[str]) -> bool:
    """Whether this is the header of a saved survey, in which nothing is left to infer."""
    return SCAN in names and RSSI in names and (AP_NAME in names or AP_COLUMN in names)


def is_saved_file(path: StrPath) -> bool:
    """Whether a file is a saved survey, going by its header. An unreadable file is not."""
    with suppress(OSError, EOFError, ValueError, zlib.error), open(path, "rb") as file:
        opening = file.read(_OPENING_BYTES)
        if opening.startswith(b"PAR1"):
            from pyarrow import parquet

            return is_saved(parquet.read_schema(file).names)
        if opening.startswith(b"\x1f\x8b"):
            opening = zlib.decompressobj(_GZIP_WINDOW).decompress(opening, _OPENING_BYTES)
        header = opening.partition(b"\n")[0].decode("utf-8-sig")
        return is_saved(header.strip().split(","))
    return False


def saved_text(cell: str, file_format: str) -> str:
    """Return a name as `save` was given it, without the apostrophe that marks text in a CSV."""
    return cell if file_format == "parquet" else cell.lstrip(" ").removeprefix("'")


def saved_names(cells: Array, file_format: str) -> Array:
    """Return a column's names as `save` was given them: numbers, unless one is marked as text."""
    if cells.dtype != object:
        return cells
    texts = ["" if cell is None else str(cell) for cell in cells]
    is_typed_as_text = file_format == "parquet" and any(isinstance(cell, str) for cell in cells)
    if not is_typed_as_text:
        with suppress(ValueError):
            return np.array(list(map(_number, texts)))
    return np.array([saved_text(text, file_format) for text in texts])


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdecimal() else float(text or "nan")
