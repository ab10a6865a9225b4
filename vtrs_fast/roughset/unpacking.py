"""In Numba: the parts of the buffer that `roughset/packing.py` makes."""

from typing import Any

import numpy as np

from vtrs_fast._util.jit import njit_inline
from vtrs_fast.arrays import Array


@njit_inline
def unpack(packed: Array, part: int, dtype: Any) -> Array:
    """A flat view of one part."""
    return np.frombuffer(packed[packed[part] : packed[part + 1]], dtype)
