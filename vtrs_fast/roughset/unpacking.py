"""In Numba: the parts of the buffer that `roughset/packing.py` makes."""

from typing import Any

import numba
import numpy as np

from vtrs_fast._util.jit import njit_inline
from vtrs_fast.arrays import Array


@numba.njit(forceinline=True, locals={"pointer": numba.types.voidptr})  # type: ignore[untyped-decorator]
def _borrowed(words: Array) -> Any:
    """A view that does not own its memory, so that Numba need not count references to it."""
    pointer = words.ctypes
    return numba.carray(pointer, len(words), np.uint64)


@njit_inline
def unpack(packed: Array, part: int, dtype: Any) -> Array:
    """A flat view of one part, for use while the caller holds `packed`."""
    words = _borrowed(packed)
    return np.frombuffer(words[words[part] : words[part + 1]], dtype)
