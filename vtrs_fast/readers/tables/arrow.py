"""Between Arrow's arrays and NumPy's, by their buffers: Arrow's own conversions import pandas."""

from typing import Any

import numpy as np
import pyarrow as pa

from vtrs_fast.arrays import Array
from vtrs_fast.survey.time_units import TICKS_PER_SECOND

NUMPY_TYPES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in "bhiqBHIQfd"}


def from_numpy(values: Array) -> Any:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(array: Any, null: float = np.nan) -> Array:
    data = array.buffers()[1]
    end = array.offset + len(array)
    if array.type == pa.bool_():
        values = np.unpackbits(np.frombuffer(data, np.uint8), None, end, "little").view(np.bool_)
    else:
        values = np.frombuffer(data, NUMPY_TYPES[array.type], end)
    values = values[array.offset :]
    return np.where(to_numpy(array.is_valid()), values, null) if array.null_count else values


def ascii_array(texts: list[str]) -> Any:
    """The texts, with a question mark for any other character."""
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int32)
    data = "".join(texts).encode("ascii", "replace")
    return pa.StringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(data))


def coded(array: Any, errors: str = "strict") -> tuple[Array, Array]:
    """The distinct cells that these rows use, and each row's position among them."""
    is_text = array.type == pa.string()
    used = (array if is_text else array.indices).dictionary_encode()
    cells = to_list(used.dictionary if is_text else array.dictionary.take(used.dictionary), errors)
    if array.null_count:
        cells.append(None)
    return np.fromiter(cells, object), to_numpy(used.indices, len(cells) - 1)


def to_list(array: Any, errors: str = "strict") -> list[Any]:
    """The cells as Python's objects. `errors` says what to do with text that is not UTF-8."""
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if errors == "strict" or array.type != pa.string():
        return list(array.to_pylist())
    cells = array.view(pa.binary()).to_pylist()
    return [None if cell is None else cell.decode(errors=errors) for cell in cells]


def times_in_seconds(array: Any) -> Any:
    """Arrow's dates and times as numbers, and any other array as it is."""
    if pa.types.is_date(array.type):
        array = array.cast(pa.timestamp("ms"))
    if not hasattr(array.type, "unit"):
        return array
    ticks = to_numpy(array.view(pa.int64() if array.type.bit_width == 64 else pa.int32()))
    return from_numpy(ticks / TICKS_PER_SECOND[array.type.unit])
