"""Converts between Arrow's arrays and NumPy's.

Arrow's own conversions import pandas, which is slow, so these work on the arrays' buffers.
"""

from typing import Any

import numpy as np
import pyarrow as pa

from vtrs_fast.arrays import Array
from vtrs_fast.survey.time_units import TICKS_PER_SECOND

# The NumPy type for each of Arrow's integer types, and for its 32-bit and 64-bit floats.
NUMPY_TYPES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in "bhiqBHIQfd"}


def from_numpy(values: Array) -> Any:
    """Return an Arrow array of these numbers, without a copy if they are contiguous."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(array: Any, null: float = np.nan) -> Array:
    """Return an Arrow array of numbers or Booleans as NumPy's, with `null` in place of nulls."""
    data = array.buffers()[1]
    end = array.offset + len(array)
    if array.type == pa.bool_():
        bits = np.frombuffer(data, np.uint8)
        values = np.unpackbits(bits, count=end, bitorder="little").view(np.bool_)
    else:
        values = np.frombuffer(data, NUMPY_TYPES[array.type], end)
    values = values[array.offset :]
    return np.where(to_numpy(array.is_valid()), values, null) if array.null_count else values


def ascii_array(texts: list[str]) -> Any:
    """Return an Arrow array of these texts, with `?` for each character that is not ASCII."""
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    data = "".join(texts).encode("ascii", "replace")
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(data))


def coded(array: Any, errors: str = "strict") -> tuple[Array, Array]:
    """Return the distinct cells of a text or dictionary array, and each row's index among them."""
    if array.type == pa.string():
        encoded = array.dictionary_encode()
        distinct = encoded.dictionary
    else:  # its dictionary may have values that these rows do not use
        encoded = array.indices.dictionary_encode()
        distinct = array.dictionary.take(encoded.dictionary)
    cells = to_list(distinct, errors)
    if array.null_count:
        cells.append(None)
    return np.fromiter(cells, object), to_numpy(encoded.indices, null=len(cells) - 1)


def to_list(array: Any, errors: str = "strict") -> list[Any]:
    """Return the cells as Python objects. `errors` is as in `bytes.decode`."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if errors == "strict" or array.type != pa.string():
        return list(array.to_pylist())
    cells = array.view(pa.binary()).to_pylist()
    return [None if cell is None else cell.decode(errors=errors) for cell in cells]


def times_in_seconds(array: Any) -> Any:
    """Convert an array of dates, times or durations to seconds. Return any other as it is."""
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if not hasattr(array.type, "unit"):
        return array
    ticks = to_numpy(array.view(pa.int64() if array.type.bit_width == 64 else pa.int32()))
    return from_numpy(ticks / TICKS_PER_SECOND[array.type.unit])
