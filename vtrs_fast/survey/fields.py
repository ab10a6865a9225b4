"""Checks on the fields of a survey's scans: position, floor, building, label, device and time."""

import math
from collections.abc import Mapping
from datetime import datetime
from numbers import Integral, Real
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, frozen
from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.survey.geo import COORDINATES
from vtrs_fast.survey.names import MAX_TEXT
from vtrs_fast.survey.tables import as_array, numbers
from vtrs_fast.text import quoted

SCAN_FIELDS = ("xy", "floor", "building", "label", "device", "time")
MAX_COORDINATE = 1e12

_MAX_EXACT_INTEGER = 2**53  # in a float64
_DATE_TYPES = (str, datetime, np.datetime64)


def checked_fields(
    values: Mapping[str, Any], n_scans: int, coordinates: str, label_is_id: bool = False
) -> dict[str, Array | None]:
    """Turn the user's values for some of `SCAN_FIELDS` into read-only arrays. None stays None."""
    if coordinates not in COORDINATES:
        raise InputError(f'coordinates must be "planar" or "lonlat", not {quoted(coordinates)}')
    checked: dict[str, Array | None] = {}
    for name, value in values.items():
        if value is None:
            checked[name] = None
        elif name == "xy":
            checked[name] = positions(value, n_scans, coordinates)
        elif name == "time":
            checked[name] = times(value, n_scans)
        else:
            may_be_blank = name == "device" or (name == "label" and label_is_id)
            checked[name] = categories(name, value, n_scans, complete=not may_be_blank)
    return checked


def positions(values: Any, n_scans: int, coordinates: str) -> Floats:
    """An (x, y) for each scan. A single pair applies to all scans."""
    xy = numbers(values, "xy").astype(np.float64, order="C")
    if xy.shape == (2,):
        xy = np.tile(xy, (n_scans, 1))
    if xy.shape != (n_scans, 2):
        raise InputError(f"xy must have shape ({n_scans}, 2), not {xy.shape}")
    _refuse_missing("xy", ~(np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])))

    magnitudes = np.abs(xy)
    if coordinates == "lonlat":
        is_off_earth = (magnitudes[:, 0] > 180) | (magnitudes[:, 1] > 90)
        if is_off_earth.any():
            row = is_off_earth.argmax()
            raise InputError(
                f"xy {xy[row].tolist()} of scan {row} is not a longitude "
                'and a latitude in degrees: swap the two, or use coordinates="planar"'
            )
    if magnitudes.max(initial=0) > MAX_COORDINATE:
        raise InputError(f"xy holds {magnitudes.max():g}, past the limit of {MAX_COORDINATE:g}")
    xy += 0.0  # This turns -0.0 into 0.0, so that the two are one position.
    return frozen(xy)


def categories(name: str, values: Any, n_scans: int, complete: bool = True) -> Array:
    """A floor, building, label or device for each scan: int64 if possible, else floats or text.

    With `complete`, a missing value is an error. Otherwise it is NaN or the empty string.
    """
    array = _per_scan(name, values, n_scans)
    if array.dtype.kind in "OT":
        array = _from_objects(name, array.tolist())
    if array.dtype.kind == "u" and array.max(initial=0) >= 2**63:
        array = array.astype(np.str_)  # These do not fit in int64.

    if array.dtype.kind in "iub":
        return frozen(array.astype(np.int64))
    if array.dtype.kind in "US":
        longest = int(np.char.str_len(array).max(initial=1))
        _refuse_long_text(name, longest)
        array = array.astype(f"U{longest}")
        is_missing = array == ""
    elif array.dtype.kind == "f":
        array = array.astype(np.float64)
        is_missing = ~np.isfinite(array)
        is_whole = (array == np.round(array)) & (np.abs(array) <= _MAX_EXACT_INTEGER)
        if is_whole.all():
            array = array.astype(np.int64)
    else:
        raise TypeError(f"{name} must hold numbers or strings, not {array.dtype} values")
    if complete:
        _refuse_missing(name, is_missing)
    return frozen(array)


def as_text(values: Array) -> Array:
    """Categories as text, so that a floor is "1" whether it came as 1 or as 1.0."""
    if values.dtype.kind != "f":
        return values.astype(np.str_)
    distinct, codes = np.unique(values, return_inverse=True)
    texts = ["" if math.isnan(n) else repr(n).removesuffix(".0") for n in distinct.tolist()]
    return np.array(texts, np.str_)[codes]


def times(values: Any, n_scans: int) -> Floats:
    """A time for each scan, or NaN. Numbers stay as they are. Dates become seconds since 1970."""
    array = _per_scan("time", values, n_scans)
    if array.dtype.kind != "M" and are_datetimes(array):
        array = np.array([_naive_datetime(value) for value in array.tolist()], "datetime64[us]")
    if array.dtype.kind == "M":
        array = (array - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return frozen(numbers(array, "time").astype(np.float64))


def are_datetimes(values: Any) -> bool:
    """Whether times are given as datetimes or as text, and not as numbers."""
    if values is None:
        return False
    array = np.atleast_1d(as_array(values))
    if array.dtype.kind in "OU":
        return any(isinstance(value, _DATE_TYPES) for value in array.ravel())
    return array.dtype.kind == "M"


def _naive_datetime(value: Any) -> datetime | np.datetime64 | None:
    """A time without a zone, as NumPy needs. A time that has a zone is converted to UTC."""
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


def _per_scan(name: str, values: Any, n_scans: int) -> Array:
    """An array with a value for each scan. A single value applies to all scans."""
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    # A list stays Python objects. Otherwise NumPy would turn a NaN among strings into "nan".
    array = np.array(values, object) if isinstance(values, list | tuple) else as_array(values)
    if array.ndim == 0:
        return np.broadcast_to(array, (n_scans,))
    if array.shape not in ((n_scans,), (n_scans, 1)):
        raise InputError(
            f"{name} must have one value for each of {n_scans} scans, not {array.shape}"
        )
    return array.reshape(n_scans)


def _from_objects(name: str, values: list[Any]) -> Array:
    """An array of numbers if that keeps every value exactly, and otherwise of text."""
    kinds = set(map(type, values)) - {type(None)}
    for kind in kinds:
        if not issubclass(kind, str | Real | np.bool_):
            raise TypeError(f"{name} must hold numbers or strings, not {kind.__name__}")

    if not any(issubclass(kind, str) for kind in kinds):
        array = np.array([np.nan if value is None else value for value in values])
        are_integers = all(issubclass(kind, Integral) for kind in kinds)
        became_floats = are_integers and array.dtype.kind == "f"
        lost_digits = became_floats and (np.abs(array) > _MAX_EXACT_INTEGER).any()
        if array.dtype.kind != "O" and not lost_digits:
            return array

    # Only NaN differs from itself.
    texts = ["" if value is None or value != value else str(value) for value in values]
    _refuse_long_text(name, max(map(len, texts), default=0))
    return np.array(texts, np.str_)


def _refuse_missing(name: str, is_missing: Array) -> None:
    if is_missing.any():
        raise InputError(
            f"{name} is missing or not finite for {np.count_nonzero(is_missing)} scan(s), first "
            f"for scan {is_missing.argmax()}: fill it in, or leave those scans out"
        )


def _refuse_long_text(name: str, longest: int) -> None:
    if longest > MAX_TEXT:
        raise LimitError(f"a {name} has {longest:,} characters; the limit is {MAX_TEXT}")
