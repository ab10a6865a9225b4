"""Checks on what a survey knows about each scan: position, floor, building, label, device, time."""

from datetime import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, frozen
from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.survey.names import MAX_TEXT
from vtrs_fast.survey.tables import as_array, numbers
from vtrs_fast.text import quoted

MAX_COORDINATE = 1e12
_EXACT_INTEGERS = 2**53
_DATES = (str, datetime, np.datetime64)


def _per_scan(name: str, values: Any, scans: int) -> Array:
    """One value for each scan; a single value serves all."""
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    # A list stays Python objects, or NumPy would turn a NaN among strings into "nan".
    array = np.array(values, object) if isinstance(values, list | tuple) else as_array(values)
    if array.ndim == 0:
        return np.broadcast_to(array, (scans,))
    if array.shape not in ((scans,), (scans, 1)):
        raise InputError(f"{name} must have one value for each of {scans} scans, not {array.shape}")
    return array.reshape(scans)


def _refuse_missing(name: str, missing: Array) -> None:
    if missing.any():
        raise InputError(
            f"{name} is missing or not finite for {np.count_nonzero(missing)} scan(s), first for "
            f"scan {missing.argmax()}: fill it in, or leave those scans out"
        )


def _from_objects(name: str, values: list[Any]) -> Array:
    """Numbers if all values are, and otherwise text; a missing value becomes NaN or ''."""
    kinds = set(map(type, values)) - {type(None)}
    for kind in kinds:
        if not issubclass(kind, str | Real | np.bool_):
            raise TypeError(f"{name} must hold numbers or strings, not {kind.__name__}")
    if not any(issubclass(kind, str) for kind in kinds):
        array = np.array([np.nan if value is None else value for value in values])
        rounded = array.dtype.kind == "f" and all(issubclass(kind, Integral) for kind in kinds)
        if array.dtype.kind != "O" and not (rounded and (np.abs(array) > _EXACT_INTEGERS).any()):
            return array
    texts = ["" if value is None or value != value else str(value) for value in values]
    _refuse_long_text(name, max(map(len, texts), default=0))
    return np.array(texts, np.str_)


def _refuse_long_text(name: str, longest: int) -> None:
    if longest > MAX_TEXT:
        raise LimitError(f"a {name} has {longest:,} characters; the limit is {MAX_TEXT}")


def categories(name: str, values: Any, scans: int, complete: bool = True) -> Array:
    """Names of floors, buildings, places or devices: int64 if they can be, else floats or text."""
    array = _per_scan(name, values, scans)
    if array.dtype.kind in "OT":
        array = _from_objects(name, array.tolist())
    if array.dtype.kind == "u" and array.max(initial=0) >= 2**63:
        array = array.astype(np.str_)
    if array.dtype.kind in "US":
        longest = int(np.char.str_len(array).max(initial=1))
        _refuse_long_text(name, longest)
        array = array.astype(f"U{longest}")
        missing = array == ""
    elif array.dtype.kind == "f":
        array = array.astype(np.float64)
        missing = ~np.isfinite(array)
        if ((array == np.round(array)) & (np.abs(array) <= _EXACT_INTEGERS)).all():
            array = array.astype(np.int64)
    elif array.dtype.kind in "iub":
        return frozen(array.astype(np.int64))
    else:
        raise TypeError(f"{name} must hold numbers or strings, not {array.dtype} values")
    if complete:
        _refuse_missing(name, missing)
    return frozen(array)


def as_text(values: Array) -> Array:
    """Names as text, so that a floor is "1" whether it came as 1 or as 1.0."""
    if values.dtype.kind != "f":
        return values.astype(np.str_)
    distinct, codes = np.unique(values, return_inverse=True)
    names = ["" if n != n else repr(n).removesuffix(".0") for n in distinct.tolist()]
    return np.array(names, np.str_)[codes]


def times(values: Any, scans: int) -> Floats:
    """Numbers as they are, and dates as seconds since 1970; NaN where missing."""
    array = _per_scan("time", values, scans)
    if array.dtype.kind != "M" and are_datetimes(array):
        array = np.array([_datetime(value) for value in array.tolist()], "datetime64[us]")
    if array.dtype.kind == "M":
        array = (array - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return frozen(numbers(array, "time").astype(np.float64))


def are_datetimes(values: Any) -> bool:
    """Whether times are given as datetimes or as text, and not as numbers."""
    array = np.atleast_1d(as_array(values))
    if array.dtype.kind in "OU":
        return any(isinstance(value, _DATES) for value in array.ravel())
    return array.dtype.kind == "M"


def _datetime(value: Any) -> datetime | np.datetime64 | None:
    """A time without a zone: in UTC, if it came with one."""
    if value is None or isinstance(value, np.datetime64):
        return value
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value)
        except ValueError:
            raise InputError(f"the time {quoted(value)} is not an ISO 8601 date") from None
    if not isinstance(value, datetime):
        raise TypeError(f"time mixes dates with {quoted(value)}")
    offset = value.utcoffset()
    return value if offset is None else value.replace(tzinfo=None) - offset


def positions(values: Any, scans: int, coordinates: str) -> Floats:
    """An (x, y) for each scan; a single pair serves all."""
    xy = numbers(values, "xy").astype(np.float64, order="C")
    if xy.shape == (2,):
        xy = np.tile(xy, (scans, 1))
    if xy.shape != (scans, 2):
        raise InputError(f"xy must have shape ({scans}, 2), not {xy.shape}")
    _refuse_missing("xy", ~(np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])))
    size = np.abs(xy)
    if coordinates == "lonlat" and (outside := (size[:, 0] > 180) | (size[:, 1] > 90)).any():
        raise InputError(
            f"xy {xy[outside.argmax()].tolist()} of scan {outside.argmax()} is not a longitude "
            'and a latitude in degrees: swap the two, or use coordinates="planar"'
        )
    if size.max(initial=0) > MAX_COORDINATE:
        raise InputError(f"xy holds {size.max():g}, past the limit of {MAX_COORDINATE:g}")
    xy += 0.0  # -0 and 0 are one position
    return frozen(xy)
