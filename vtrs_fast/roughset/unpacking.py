"""In Numba: the parts of the buffers that `roughset/packing.py` lays out."""

from typing import Any

import numba
import numpy as np

from vtrs_fast._util.jit import njit_inline
from vtrs_fast.arrays import Array
from vtrs_fast.roughset.packing import Part, Scratch

_RUNS_AS_PYTHON = bool(numba.config.DISABLE_JIT)


@numba.njit(locals={"pointer": numba.types.voidptr})  # type: ignore[untyped-decorator]
def borrow(packed: Array) -> Any:
    """A view that does not own its memory, for a function whose caller holds `packed`.

    Numba counts no references to it or to its parts, which saves time in each call.
    """
    if _RUNS_AS_PYTHON:
        return packed
    pointer = packed.ctypes.data
    return numba.carray(pointer, len(packed), np.uint64)


@njit_inline
def unpack(packed: Array, part: Part | Scratch, dtype: Any) -> Array:
    """A flat view of one part."""
    start, stop = packed[part.value], packed[part.value + 1]
    return np.frombuffer(packed[start:stop], dtype)


@njit_inline
def new_scratch(packed: Array) -> Array:
    """A buffer with the parts that `Scratch` names, for one thread."""
    bounds = unpack(packed, Part.SCRATCH_BOUNDS, np.int64)
    scratch = np.empty(bounds[-1], np.uint64)
    for index in range(len(bounds)):
        scratch[index] = bounds[index]
    return scratch
