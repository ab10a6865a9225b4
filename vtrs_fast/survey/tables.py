"""Users' arrays, DataFrames and sparse matrices, turned into `Readings`."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError
from vtrs_fast.survey import _tables
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.unheard import dominant_fill_value, drop_fill_values
from vtrs_fast.text import quoted

_NATIVE_TYPES = frozenset(np.dtype(code) for code in ("f8", "f4", "i8", "i4", "i2", "i1"))
_SAMPLED_CELLS = 100_000


def unheard_marker(unheard: object) -> float:
    """The marker as a float; NaN if there is none."""
    if unheard is None:
        return np.nan
    if isinstance(unheard, bool) or not isinstance(unheard, Real):
        raise TypeError(f"unheard must be a number or None, not {quoted(unheard)}")
    if np.isinf(float(unheard)):
        raise InputError("unheard must be finite: replace infinite readings with NaN")
    return float(unheard)


def is_sparse(table: Any) -> bool:
    return hasattr(table, "tocsr")


def axis_names(axis: Any) -> list[Any] | None:
    """The labels of a pandas axis, unless they only count from 0."""
    names: list[Any] = axis.tolist() if hasattr(axis, "tolist") else list(axis)
    return None if names == list(range(len(names))) else names


def is_series(values: Any) -> bool:
    return hasattr(values, "to_frame") and hasattr(values, "index")


def is_named_series(values: Any) -> bool:
    return is_series(values) and axis_names(values.index) is not None


def column_names(table: Any) -> list[Any] | None:
    """The names of a DataFrame's or Arrow table's columns; None if it has no such thing."""
    if hasattr(table, "columns"):
        return axis_names(table.column_names if _is_arrow(table) else table.columns)
    if isinstance(table, np.ndarray) and table.dtype.names:
        raise TypeError("a structured array is not a table of readings: pass a DataFrame")
    return None


def _is_arrow(table: Any) -> bool:
    return hasattr(type(table), "column_names")


def pick_columns(table: Any, names: list[Any]) -> Any:
    """Some columns of a DataFrame or Arrow table."""
    return table.select(names) if _is_arrow(table) else table[names]


def as_array(values: Any) -> Array:
    """`np.asarray`, with None for what pandas counts as missing among objects."""
    if not hasattr(values, "isna"):
        return np.asarray(values)
    dtypes = set(values.dtypes) if values.ndim == 2 else {values.dtype}
    kinds = {dtype.kind for dtype in dtypes}
    nullable = not all(isinstance(dtype, np.dtype) for dtype in dtypes)
    if nullable and kinds <= set("iuf") and values.ndim == 2:
        return np.asarray(values.to_numpy(np.float64, na_value=np.nan))
    array = np.asarray(values)
    if array.dtype.kind == "O":
        array = array.copy()
        array[np.asarray(values.isna())] = None
    return array


def numbers(values: Any, what: str) -> Array:
    """An aligned array of a type that the encoder reads, with NaN for what is missing."""
    if isinstance(values, list | tuple) and np.ma.MaskedArray in set(map(type, values)):
        values = [numbers(row, what) for row in values]  # or NumPy would drop their masks
    try:
        array = as_array(values)
    except ValueError:
        raise InputError(f"the rows of {what} differ in length") from None
    if array.dtype.kind == "O" and array.ndim:
        for kind, value in dict(zip(map(type, array.flat), array.flat, strict=True)).items():
            if value is not None and (kind is bool or not issubclass(kind, Real)):
                raise TypeError(f"{what} must hold numbers, not {quoted(value)}")
    elif array.dtype.kind not in "iuf":
        found = f"{array.dtype} values" if array.ndim else type(values).__name__
        raise TypeError(f"{what} must be an array of numbers, not {found}")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, array.astype(np.float64))
    if array.dtype in _NATIVE_TYPES and array.flags.aligned:
        return array
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise InputError(f"{what} holds a number that is far too large") from None


def as_table(values: Any, what: str) -> Any:
    """A 2-D array of numbers, or the sparse matrix as it is."""
    table = values if is_sparse(values) else numbers(values, what)
    if table.ndim != 2:
        raise InputError(
            f"{what} must have a row per scan and a column per AP, not shape {table.shape}"
        )
    return table


def encode_filled_table(table: Any, names: Sequence[str]) -> tuple[Readings, float]:
    """As `encode_table`, for a table whose fill value is not known. It is returned, or NaN."""
    dominant = np.nan
    if isinstance(table, np.ndarray) and table.size > _SAMPLED_CELLS:
        sample = table[:: table.size // _SAMPLED_CELLS]
        _, _, values = _tables.encode_dense(sample, np.nan, None)
        dominant = dominant_fill_value(values)
    readings = encode_table(table, names, dominant)
    if np.isnan(dominant):
        return drop_fill_values(readings)
    readings, _ = drop_fill_values(readings, has_marker=True)
    return readings, dominant


def encode_table(table: Any, names: Sequence[str], unheard: float) -> Readings:
    """The heard readings of what `as_table` returned."""
    if table.shape[1] != len(names):
        raise InputError(f"the scans have {table.shape[1]} columns, for {len(names)} APs")
    if table.dtype == np.float32:
        unheard = float(np.float32(unheard))
    if isinstance(table, np.ndarray):
        return Readings(*_tables.encode_dense(table, unheard, names), len(names))
    matrix = table.tocsr()
    if table.format == "coo" and matrix.nnz != table.nnz:
        raise InputError("the sparse matrix stores an AP twice in one scan; keep one reading")
    if table.format == "bsr" and table.blocksize != (1, 1) and not matrix.data.all():
        raise InputError(
            "a BSR matrix fills its blocks with zeros, which would count as heard at 0 dBm: "
            "pass the readings as CSR or COO"
        )
    matrix.check_format(full_check=True)
    arrays = _tables.encode_sparse(
        np.ascontiguousarray(matrix.indptr, np.int64),
        np.ascontiguousarray(matrix.indices, np.int32),
        np.ascontiguousarray(numbers(matrix.data, "the sparse matrix")),
        unheard,
        names,
    )
    return Readings(*arrays, len(names))
