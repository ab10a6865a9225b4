"""Calling a kernel, which is an `@njit` function that Python calls, without surprise compiles.

A kernel is named as "module:function", so that Numba is not imported before it is needed.
"""

import os
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from threading import RLock
from typing import Any

import numpy as np

from vtrs_fast._util.exiting import delaying_exit
from vtrs_fast.arrays import Array

_compiled: dict[tuple[str, bool], Callable[..., Any]] = {}
_compiling = RLock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of another thread's compile would inherit locks held for ever.
    os.register_at_fork(
        before=_compiling.acquire,
        after_in_parent=_compiling.release,
        after_in_child=_compiling.release,
    )


def bind(
    name: str, state: tuple[Any, ...], examples: tuple[Any, ...], *, release_gil: bool
) -> Callable[..., Any]:
    """The compiled kernel, with `state` as its first arguments.

    Its other arguments must have the types of the `examples`, or it raises `TypeError`. Where an
    example is read-only, it takes a writable array too. A kernel is always bound to the same types.
    """
    state = as_inputs(state)
    if (name, release_gil) not in _compiled:
        with delaying_exit(), _compiling:
            if (name, release_gil) not in _compiled:
                from vtrs_fast._util.numba_cache import load_or_compile

                kernel = load_or_compile(resolve_name(name), (*state, *examples), release_gil)
                _compiled[name, release_gil] = kernel
    return partial(_compiled[name, release_gil], *state)


def as_inputs(value: Any) -> Any:
    """A value with read-only views for its arrays, and plain tuples for its named tuples.

    To Numba, read-only and writable arrays are different types, and a model may hold either. It
    checks the type of each argument in each call, which takes 0.4 µs longer for a named tuple.
    """
    if isinstance(value, tuple):
        return tuple(as_inputs(member) for member in value)
    if isinstance(value, np.ndarray):
        view = value.view()
        view.flags.writeable = False
        return view
    return value


def records(dtype: np.dtype[np.void], **fields: Array | float) -> Array:
    """A 1-D array of records, from the values of each field."""
    shape = np.broadcast_shapes(*(np.shape(values) for values in fields.values()))
    table = np.zeros(shape or 1, dtype)
    for name, values in fields.items():
        table[name] = values
    return table
