"""Recognising a table of readings on another scale than dBm, such as percent or z-scores."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Array, Floats, distinct_values
from vtrs_fast.errors import InputError
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.readings import LOUDEST_USUAL_DBM

_SAMPLED_ROWS = 1000
_FEW_VALUES = 10  # So few distinct values show no scale that others could be checked against.
_MAX_STRAY_COLUMNS = 4
_COLUMNS_PER_STRAY = 3  # At most one column in so many can be an outlier.


def range_unless_dbm(table: Any, unheard: float) -> tuple[float, float] | None:
    """The least and the greatest value of a table, or None if it is in dBm.

    A table is in dBm if most of its columns are. So a forgotten marker or a column of times does
    not change that, and `Survey` refuses those later. On another scale they would squeeze the
    real readings into a small part of the range, so they are refused here.
    """
    columns = _sampled_columns(table, unheard)
    if _is_in_dbm(columns):
        return None
    values = _heard(table.data if issparse(table) else table, unheard)
    if not len(values):
        return None
    distinct = distinct_values(values).astype(np.float64)
    if len(distinct) > _FEW_VALUES:
        _refuse_stray_columns(columns)
        _refuse_marker(distinct)

    low, high = distinct[[0, -1]].tolist()
    if high == low:
        high = low + max(1.0, abs(low))  # Callers divide by the width of the range.
    return low, high


def _heard(values: Array, unheard: float) -> Array:
    heard: Array = values[~np.isnan(values) & (values != unheard)]
    return heard


def _sampled_columns(table: Any, unheard: float) -> list[Floats]:
    """The heard values of each column, in an evenly spaced sample of the rows."""
    sample = table[:: 1 + table.shape[0] // _SAMPLED_ROWS]
    if issparse(table):
        sample = sample.tocsc()
        columns = np.split(sample.data, sample.indptr[1:-1])
    else:
        columns = sample.T
    return [_heard(column, unheard).astype(np.float64) for column in columns]


def _is_in_dbm(columns: list[Floats]) -> bool:
    """Whether most columns are in dBm. A column is if most of its distinct values are."""
    in_dbm = 0
    on_other_scales = 0
    for distinct in map(np.unique, columns):
        usual = np.count_nonzero((distinct > WEAKEST) & (distinct <= LOUDEST_USUAL_DBM))
        if usual and 2 * usual >= len(distinct):
            in_dbm += 1
        elif len(distinct) > 1:  # A constant may be the marker of an AP that is never heard.
            on_other_scales += 1
    return in_dbm >= max(on_other_scales, 1)


def _is_fraction_or_percent(low: float, high: float, usual_high: float) -> bool:
    """Whether all values fit from 0 to 1, or from 0 to 100, and the usual ones use that range.

    On such a scale, one AP may really be far louder than the rest.
    """
    return any(low >= 0 and top / 10 < usual_high <= high <= top for top in (1, 100))


def _refuse_stray_columns(columns: list[Floats]) -> None:
    """Refuse a few columns that have many values far outside the range of all the others."""
    nonempty = np.flatnonzero([len(column) for column in columns])
    if len(nonempty) < _COLUMNS_PER_STRAY:
        return
    # A row for each column: its minimum, lower quartile, upper quartile and maximum.
    summaries = np.array([quantile(columns[index], [0, 0.25, 0.75, 1]) for index in nonempty])
    remoteness = np.abs(summaries[:, 1:3] - np.median(summaries)).max(axis=1)
    most_remote_first = np.argsort(-remoteness)

    max_strays = min(_MAX_STRAY_COLUMNS, len(nonempty) // _COLUMNS_PER_STRAY)
    for n_strays in range(1, max_strays + 1):
        strays = summaries[most_remote_first[:n_strays]]
        rest = summaries[most_remote_first[n_strays:]]
        low = rest.min()
        high = rest.max()
        margin = (high - low) / 2
        is_outside = (strays[:, 1] < low - margin) | (strays[:, 2] > high + margin)
        if not margin or not is_outside.all():
            continue
        if not _is_fraction_or_percent(summaries.min(), summaries.max(), high):
            raise InputError(
                f"column {nonempty[most_remote_first[0]]} runs from {strays[0, 0]:g} to "
                f"{strays[0, 3]:g}, and the readings from {low:g} to {high:g}: "
                "leave out columns of ids, times or positions"
            )


def _refuse_marker(distinct: Floats) -> None:
    """Refuse an extreme whole number, other than 0, further from the rest than they span."""
    for value, rest in ((distinct[-1], distinct[:-1]), (distinct[0], distinct[1:])):
        gap = np.abs(rest[[0, -1]] - value).min()
        looks_like_marker = gap > np.ptp(rest) and value != 0 and value.is_integer()
        if looks_like_marker and not _is_fraction_or_percent(distinct[0], distinct[-1], rest[-1]):
            raise InputError(
                f"the value {value:g} lies far from the readings, which run from {rest[0]:g} to "
                f"{rest[-1]:g}: if it marks an unheard AP, pass unheard={value:g}"
            )
