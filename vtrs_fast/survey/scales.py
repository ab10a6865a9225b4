"""Tables of readings on some other scale than dBm, such as percent or a scaler's output."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Floats, distinct_values
from vtrs_fast.errors import InputError
from vtrs_fast.survey._encode import WEAKEST

LOUDEST_USUAL = -10.0  # dBm
_SAMPLED_ROWS = 1000
_FEW_VALUES = 10  # fewer distinct values show no scale
_MOST_STRAY_COLUMNS = 4


def range_unless_dbm(X: Any, unheard: float) -> tuple[float, float] | None:
    """The range of the values, or None if the table is in dBm.

    A column's distinct values vote on the column, and the columns on the table. So a forgotten
    marker or a column of times leaves it in dBm, and `Survey` refuses it. On another scale they
    would squash the readings into a corner of the range, and are refused here.
    """

    def heard(values: Any) -> Any:
        return values[(values == values) & (values != unheard)]

    sample = X[:: 1 + X.shape[0] // _SAMPLED_ROWS]
    if issparse(X):
        sample = sample.tocsc()
    columns = np.split(sample.data, sample.indptr[1:-1]) if issparse(X) else sample.T
    columns = [heard(column).astype(np.float64) for column in columns]
    in_dbm = others = 0
    for distinct in map(np.unique, columns):
        usual = np.count_nonzero((distinct > WEAKEST) & (distinct <= LOUDEST_USUAL))
        if usual and 2 * usual >= len(distinct):
            in_dbm += 1
        elif len(distinct) > 1:  # a constant may be the marker of an AP that is never heard
            others += 1
    if in_dbm >= max(others, 1):
        return None
    values = heard(X.data if issparse(X) else X)
    if not len(values):
        return None
    distinct = distinct_values(values).astype(np.float64)
    if len(distinct) > _FEW_VALUES:
        _refuse_stray_columns(columns)
        _refuse_marker(distinct)
    low, high = distinct[[0, -1]].tolist()
    return low, high if high > low else low + max(1.0, abs(low))


def _one_scale(low: float, high: float, usual_high: float) -> bool:
    """Whether all is in shares or in percent, where one AP may well be far louder than the rest."""
    return any(low >= 0 and top / 10 < usual_high <= high <= top for top in (1, 100))


def _refuse_stray_columns(columns: list[Floats]) -> None:
    """Refuse a few columns that lie largely far outside the range of all the others."""
    numbers = np.flatnonzero([len(column) for column in columns])
    if len(numbers) < 3:
        return
    spans = np.array([quantile(columns[at], [0, 0.25, 0.75, 1]) for at in numbers])
    order = np.argsort(-np.abs(spans[:, 1:3] - np.median(spans)).max(axis=1))
    for count in range(1, 1 + min(_MOST_STRAY_COLUMNS, len(numbers) // 3)):
        stray, rest = spans[order[:count]], spans[order[count:]]
        low, high = rest.min(), rest.max()
        room = (high - low) / 2
        outside = (stray[:, 1] < low - room) | (stray[:, 2] > high + room)
        if room and outside.all() and not _one_scale(spans.min(), spans.max(), high):
            raise InputError(
                f"column {numbers[order[0]]} runs from {stray[0, 0]:g} to {stray[0, 3]:g}, and the "
                f"readings from {low:g} to {high:g}: leave out columns of ids, times or positions"
            )


def _refuse_marker(distinct: Floats) -> None:
    """Refuse a whole number, but for 0, that stands further from all the others than they span."""
    for value, rest in ((distinct[-1], distinct[:-1]), (distinct[0], distinct[1:])):
        apart = np.abs(rest[[0, -1]] - value).min() > np.ptp(rest)
        if (
            apart
            and value
            and value.is_integer()
            and not _one_scale(distinct[0], distinct[-1], rest[-1])
        ):
            raise InputError(
                f"the value {value:g} lies far from the readings, which run from {rest[0]:g} to "
                f"{rest[-1]:g}: if it marks an unheard AP, pass unheard={value:g}"
            )
