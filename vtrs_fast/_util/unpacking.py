"""In Numba: the parts of a buffer that `_util/packing.py` has laid out."""

from enum import IntEnum
from typing import Any

import numba
import numpy as np

from vtrs_fast._util.jit import njit_inline
from vtrs_fast.arrays import Array

_RUNS_AS_PYTHON = bool(numba.config.DISABLE_JIT)
_AS_POINTER = {"pointer": numba.types.voidptr}


@numba.njit(locals=_AS_POINTER, forceinline=True)  # type: ignore[untyped-decorator]
def _view(array: Array, shape: tuple[int, ...]) -> Array:
    if _RUNS_AS_PYTHON:
        return array.reshape(shape)
    pointer = array.ctypes.data
    view: Array = numba.carray(pointer, shape, array.dtype)
    return view


@njit_inline
def borrow(array: Array) -> Array:
    """A view that does not own its memory, for a function whose caller holds the array.

    Numba counts no references to it or to its parts, which saves time in each call.
    """
    view: Array = _view(array, array.shape)
    return view


@njit_inline
def unpack(packed: Array, part: IntEnum, dtype: Any) -> Array:
    """A flat view of one part. If its items are smaller than a word, padding may lengthen it."""
    start, stop = packed[2 * part.value], packed[2 * part.value + 1]
    return np.frombuffer(packed[start:stop], dtype)


@njit_inline
def unpack_rows(packed: Array, part: IntEnum, dtype: Any, width: int) -> Array:
    """A borrowed view of one part, as a table with rows of this width."""
    cells = unpack(packed, part, dtype)
    rows: Array = _view(cells, (len(cells) // width, width))
    return rows


@njit_inline
def new_buffer(header: Array) -> Array:
    """Allocate a buffer with a header from `header_for`. Its parts are not initialised."""
    buffer = np.empty(header[-1], np.uint64)
    for index in range(len(header)):
        buffer[index] = header[index]
    return buffer
