"""Working out which scans and APs the arguments of `Survey.select` and `Survey.drop` name."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Ints, is_among, row_numbers
from vtrs_fast.errors import InputError
from vtrs_fast.survey.contents import Contents
from vtrs_fast.survey.group_by import ranked
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.types import ApSelection, Rows
from vtrs_fast.text import quoted, some_of

_FILTERS = ("floor", "building", "label", "device", "place")


def indexed_rows(survey: Contents, rows: Rows) -> Ints:
    """The row numbers that `survey[rows]` picks. One that is out of range raises `IndexError`."""
    if isinstance(rows, slice):
        return row_numbers(rows, len(survey))
    array = np.atleast_1d(np.asarray(rows))
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iub"):
        raise TypeError("scans are picked by row numbers, a slice or a mask")
    return row_numbers(array, len(survey))


def selected_rows(survey: Contents, rows: Rows | None, filters: Mapping[str, Any]) -> Ints:
    """Those of `rows`, or of all the rows, that pass every filter."""
    try:
        numbers = indexed_rows(survey, slice(None) if rows is None else rows)
    except IndexError as error:
        raise InputError(f"rows do not fit a survey of {len(survey):,} scans: {error}") from None

    passes = np.ones(len(survey), np.bool_)
    for name, wanted in filters.items():
        if name not in _FILTERS:
            raise TypeError(f"scans are filtered by {', '.join(_FILTERS)}, not {quoted(name)}")
        passes &= scans_with(survey, name, wanted)
    return numbers[passes[numbers]]


def required_field(survey: Contents, name: str) -> Array:
    """Each scan's value of a field, or its place's number for the name "place"."""
    values: Array | None = survey.places.of_scan if name == "place" else getattr(survey, name)
    if values is None:
        raise InputError(f"the survey has no {name}")
    return values


def scans_with(survey: Contents, name: str, wanted: Any) -> Bools:
    """Mark the scans whose field has the wanted value, or one of a list of values.

    A value that no scan has is refused, because it is probably a typing error.
    """
    distinct, codes = ranked(required_field(survey, name))
    code_of = {value: code for code, value in enumerate(distinct.tolist())}
    wanted = [wanted] if np.isscalar(wanted) else list(wanted)
    absent = [value for value in wanted if value not in code_of]
    if absent:
        raise InputError(f"no scan has {name} {some_of(absent)}; there are {some_of(code_of)}")
    return is_among(codes, [code_of[value] for value in wanted])


def selected_aps(survey: Contents, aps: ApSelection) -> Bools:
    """Mark the APs that a name, several names or a mask picks."""
    wanted: list[Any] = [aps] if isinstance(aps, str) else list(aps)
    is_mask = bool(wanted) and all(isinstance(value, bool | np.bool_) for value in wanted)
    if is_mask:
        if len(wanted) != len(survey.aps):
            raise InputError(f"aps marks {len(wanted)} APs, but there are {len(survey.aps)}")
        return np.array(wanted)

    columns = ApNames(survey.aps).match(wanted)
    absent = [name for name, column in zip(wanted, columns, strict=True) if column < 0]
    if absent:
        raise InputError(f"the survey has no AP {some_of(absent)}; it has {some_of(survey.aps)}")
    return is_among(np.arange(len(survey.aps)), columns)
