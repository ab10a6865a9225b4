"""Binding a kernel to its state. Numba is imported only if the cache lacks the kernel's code.

A kernel is a `step` that takes the bound values and then each call's arguments. It allocates
nothing, fills its outputs, and returns an integer or nothing. In `package/summing.py`:

    from vtrs_fast.runtime.jit import step

    @step
    def weigh(model, work, rows, sums):
        for row in range(len(rows)):
            work[:] = 0
            ...
            sums[row] = model.bias + work[0] * model.weights[0]

And in a module that does not import that one:

    bound = Model(weights, bias=0.5), Scratch(len(weights), np.float32)
    weigh = bind("package.summing:weigh", *bound, like=(np.zeros((0, 0)), np.zeros(0)))
    weigh(rows, sums)  # keeps the GIL, as winning it back can take milliseconds
    weigh(many_rows, many_sums, release_gil=True)

Bound values are C-contiguous arrays, numbers, `Scratch`, and tuples of these at any depth. A named
tuple reaches the kernel as one pointer, so it is cheap to pass on. Its fields are read by name.
The code is compiled for dtypes and dimensions, never for sizes.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from vtrs_fast._util.memory import CACHE_LINE
from vtrs_fast.runtime._call import Kernel
from vtrs_fast.runtime.frame import Field, Group

__all__ = ["Kernel", "Scratch", "bind"]


@dataclass(frozen=True)
class Scratch:
    """An array that each call has to itself. It starts on a cache line, and holds anything."""

    shape: int | tuple[int, ...]
    dtype: DTypeLike = np.float64
    zeroed: bool = False


class _Frame:
    """The words that a kernel is called with. The first is for its result."""

    def __init__(self) -> None:
        self.words = [0]
        self.scratch: list[tuple[bool, int, int]] = []  # whether zeroed, its word and its bytes

    def add(self, value: Any) -> Field | Group:
        if isinstance(value, tuple):
            return Group(getattr(value, "_fields", ()), tuple(map(self.add, value)))
        if isinstance(value, Scratch):
            dtype, shape = np.dtype(value.dtype), np.atleast_1d(value.shape).tolist()
            if min(shape) < 0:
                raise ValueError(f"scratch cannot have the shape {value.shape}")
            self.scratch.append((value.zeroed, len(self.words), math.prod(shape) * dtype.itemsize))
            self.words += [0, *shape]
            return Field(dtype, len(shape))
        array = np.asarray(value)
        if array.dtype.kind not in "biuf" or not array.dtype.isnative:
            raise TypeError(f"a kernel takes numbers, not {array.dtype}")
        if not array.ndim:
            self.words.append(np.frombuffer(array.tobytes().ljust(8, b"\0"), np.int64).item())
        elif isinstance(value, np.ndarray) and array.flags.c_contiguous:
            # It may be unaligned, as Dask delivers it: x86-64 and Arm64 read it all the same.
            self.words += [array.ctypes.data, *array.shape]
        else:
            raise TypeError("a kernel takes C-contiguous arrays")
        return Field(array.dtype, array.ndim)

    def place_scratch(self) -> tuple[int, int]:
        """Give each its offset, the zeroed ones first. Return their bytes, and the bytes of all."""
        zeroed_end = end = 0
        for zeroed, word, size in sorted(self.scratch, key=lambda each: not each[0]):
            self.words[word] = end
            end += size + -size % CACHE_LINE
            zeroed_end = end if zeroed else zeroed_end
        return zeroed_end, end


def _argument(example: Any) -> Field:
    array = np.asarray(example)
    if array.ndim:
        return Field(array.dtype, array.ndim)
    return Field(np.dtype(np.float64 if array.dtype.kind == "f" else np.int64), 0)


def bind(name: str, *bound: Any, like: tuple[Any, ...] = ()) -> Kernel:
    """The kernel `module:function`, for these values and for arguments typed as those in `like`.

    An argument is an array, a float or an integer; a bool comes as an integer.
    """
    from vtrs_fast.runtime.loading import address_of

    frame, arguments = _Frame(), tuple(map(_argument, like))
    address = address_of(name, Group((), (*map(frame.add, bound), *arguments)))
    sizes = frame.place_scratch()
    scratch_words = np.array([word for _, word, _ in frame.scratch], np.int64)
    words = np.array(frame.words, np.int64)
    return Kernel(name, address, words, bound, scratch_words, *sizes, arguments)
