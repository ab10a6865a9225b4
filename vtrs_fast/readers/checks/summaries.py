"""A row of totals or averages below a table is no scan."""

import numpy as np

from vtrs_fast.readers.values.cells import Column

FOOTER_ROWS = 8
_SUMMARIES = {"total", "totals", "sum", "average", "mean", "median"}


def summaries_in(column: Column) -> list[int]:
    """The codes of the words such as "Average" in a column's last rows."""
    codes = column.codes[-FOOTER_ROWS:].tolist()
    return [code for code in codes if str(column.values[code]).strip().casefold() in _SUMMARIES]


def require_no_summary(column: Column) -> None:
    """A word that comes again may be a room's name."""
    for code in summaries_in(column):
        rows = column.codes == code
        if np.count_nonzero(rows) == 1:
            column.refuse(rows, "sums up the rows above it, and is no scan; delete it")
