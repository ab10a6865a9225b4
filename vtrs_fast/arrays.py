"""Array types, small array helpers, and the checks on the arrays of a model file."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vtrs_fast.errors import ModelFileError

Array = NDArray[Any]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Indices = NDArray[np.int32]

_A = TypeVar("_A", bound=Array)


def frozen(array: _A) -> _A:
    """Mark an array that the library owns as read-only, and return it."""
    array.flags.writeable = False
    return array


def row_numbers(rows: Any, count: int) -> Ints:
    """The same as `np.arange(count)[rows]`, but quick when few rows of many are picked."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(count), dtype=np.int64)
    rows = np.atleast_1d(rows)
    if rows.dtype.kind in "iu" and rows.size and rows.min() >= 0 and rows.max() < count:
        return np.array(rows, np.int64)
    if not rows.size:
        return np.zeros(0, np.int64)
    return np.asarray(np.arange(count, dtype=np.int64)[rows])


def distinct_values(values: Any, axis: int | None = None) -> Array:
    """The same as `np.unique`, but safe in a daemon thread.

    Without `return_counts`, NumPy takes a path that aborts the process if it exits while a daemon
    thread is inside the call.
    """
    distinct, _ = np.unique(values, return_counts=True, axis=axis)
    return np.asarray(distinct)


def is_among(values: Any, wanted: Any) -> Bools:
    """The same as `np.isin`, but safe in a daemon thread. See `distinct_values`."""
    wanted = distinct_values(wanted)
    if not len(wanted):
        return np.zeros(np.shape(values), np.bool_)
    # The last one is left out of the search, so that every index stays in range.
    indices = np.searchsorted(wanted[:-1], values)
    return np.asarray(wanted[indices] == values)


class StoredArrays:
    """The named arrays of a model file, which may be damaged.

    Native code trusts what it is given. So each method checks its array first, and raises
    `ModelFileError` if it is not as expected.
    """

    def __init__(self, arrays: Mapping[str, Array], prefix: str = "") -> None:
        self._arrays = arrays
        self._prefix = prefix

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._arrays

    def group(self, name: str) -> "StoredArrays":
        """The arrays that `grouped(name, ...)` stored."""
        return StoredArrays(self._arrays, f"{self._prefix}{name}.")

    def require(self, holds: object, name: str, problem: str) -> None:
        """Unless `holds` is true, report that the array `name` has this problem."""
        if not holds:
            raise ModelFileError(f"the model is damaged: {self._prefix}{name} {problem}")

    def get(
        self,
        name: str,
        dtype: DTypeLike | None,
        shape: tuple[int | None, ...],
        low: float = -np.inf,
        high: float = np.inf,
    ) -> Array:
        """An array of finite values in [low, high]. `None` allows any dtype or length."""
        self.require(name in self, name, "is missing")
        array = self._arrays[self._prefix + name]
        self.require(dtype is None or array.dtype == dtype, name, f"has type {array.dtype}")
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        self.require(fits, name, f"has shape {array.shape}")
        if array.size and array.dtype.kind in "iuf":
            least = array.min().item()
            most = array.max().item()
            is_finite = -np.inf < least and most < np.inf
            self.require(
                is_finite and low <= least <= most <= high, name, "holds a value out of range"
            )
        return array

    def number(self, name: str, dtype: DTypeLike, low: float, high: float) -> Any:
        """A scalar in [low, high], as a Python number."""
        return self.get(name, dtype, (), low, high).item()

    def indices(self, name: str, length: int | None, bound: int) -> Indices:
        """Indices into an array of length `bound`."""
        return self.get(name, np.int32, (length,), 0, bound - 1)

    def offsets(self, name: str, rows: int | None, total: int) -> Ints:
        """CSR offsets that cut `total` entries into `rows` rows."""
        length = None if rows is None else rows + 1
        offsets = self.get(name, np.int64, (length,), 0, total)
        covers_all = len(offsets) > 0 and offsets[0] == 0 and offsets[-1] == total
        ascends = (offsets[1:] >= offsets[:-1]).all()
        self.require(covers_all and ascends, name, "is out of order")
        return offsets


def scalars(numbers: Any) -> dict[str, Array]:
    """A named tuple of numbers, as arrays to store."""
    return {name: np.array(number) for name, number in numbers._asdict().items()}


def grouped(name: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Put one part's arrays under a common name, for `StoredArrays.group` to find."""
    return {f"{name}.{key}": array for key, array in arrays.items()}
