"""The decorators of our Numba functions. Only modules of kernels import this, as it needs Numba.

With `NUMBA_DISABLE_JIT=1` the decorated functions stay Python.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])

# With NumPy's error model a division by zero raises nothing, so loops that divide can vectorise.
OPTIONS: dict[str, Any] = {"error_model": "numpy"}


def njit(function: _Function) -> _Function:
    """`numba.njit` with our options."""
    return cast(_Function, numba.njit(function, **OPTIONS))


def njit_inline(function: _Function) -> _Function:
    """`njit` for a function so quick that passing its arrays would take as long as running it."""
    return cast(_Function, numba.njit(function, forceinline=True, **OPTIONS))
