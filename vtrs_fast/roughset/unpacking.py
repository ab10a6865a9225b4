"""In Numba: the parts of the buffer that `roughset/packing.py` makes."""

from typing import Any

import numba
import numpy as np

from vtrs_fast._util.jit import njit_inline
from vtrs_fast.arrays import Array
from vtrs_fast.roughset.packing import Part

_RUNS_AS_PYTHON = bool(numba.config.DISABLE_JIT)


@numba.njit(locals={"pointer": numba.types.voidptr})  # type: ignore[untyped-decorator]
def borrow(packed: Array) -> Any:
    """A view that does not own its memory, for a kernel whose caller holds `packed`.

    Numba counts no references to it or to its parts, which saves time in each call.
    """
    if _RUNS_AS_PYTHON:
        return packed
    pointer = packed.ctypes.data
    return numba.carray(pointer, len(packed), np.uint64)


@njit_inline
def unpack(packed: Array, part: Part, dtype: Any) -> Array:
    """A flat view of one part."""
    start, stop = packed[part.value], packed[part.value + 1]
    return np.frombuffer(packed[start:stop], dtype)
