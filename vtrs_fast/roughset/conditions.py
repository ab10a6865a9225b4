"""The left-hand side of the rules: a user's table and thresholds, as the backends take them."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, frozen
from vtrs_fast.roughset import checks
from vtrs_fast.roughset.backends import Native, Reference
from vtrs_fast.roughset.columns import Columns, names_of, read
from vtrs_fast.roughset.table import Table


class Conditions(NamedTuple):
    table: Table
    columns: Columns
    k: Floats  # 1 for a categorical column, whose codes are whole; infinite for an ignored one

    @classmethod
    def of(cls, X: Any, k: Any, categorical: Any) -> "Conditions":
        return cls.of_cells(*read(X, categorical), k)

    @classmethod
    def of_cells(cls, columns: Columns, cells: Array, k: Any) -> "Conditions":
        # A sparse table's nearest mean is found by products, which categories do not have.
        table = Table.read(cells, columns.names, may_be_sparse=not columns.codes)
        return cls(table, columns, thresholds(deviations(cells) if is_auto(k) else k, columns))

    def engine(self, backend: str, labels: Indices, threads: int | None) -> Native | Reference:
        native = checks.choice("backend", backend, ("native", "reference")) == "native"
        return (Native if native else Reference)(self.table, self.finite_k, labels, threads)

    @property
    def finite_k(self) -> Floats:
        """The largest number leaves a degree of 1 whatever the gap, as infinity should."""
        return np.minimum(self.k, sys.float_info.max)


def is_auto(k: Any) -> bool:
    return isinstance(k, str) and k == "auto"


def thresholds(k: Any, columns: Columns) -> Floats:
    """A threshold for each column, from one number, a list, or a mapping or Series by name."""
    width = len(columns.names)
    if hasattr(k, "columns"):
        raise TypeError("k must be a number, a list, a dict or a Series, not a table")
    if (names := names_of(k)) is not None:
        values = list(k.values()) if isinstance(k, Mapping) else k.to_numpy().tolist()
        if by_name := isinstance(k, Mapping) or names != list(range(len(names))):
            unnamed = [each for j in columns.codes if (each := columns.names[j]) not in names]
            names, values = names + unnamed, values + [1] * len(unnamed)
        order = columns.order("k", names, strict=by_name)
        k = values if order is None else [values[at] for at in order]
    each = checks.per_column(k, width)
    each[list(columns.codes)] = 1
    ignored = (each == np.inf) & (np.ndim(k) == 1)
    checks.require_positive(np.where(ignored, 1, each), columns.names if np.size(k) > 1 else None)
    return frozen(each)


def deviations(cells: Array) -> Floats:
    """Each column's standard deviation, to the same bits in any table; infinite if it is 0."""
    found = []
    for block in checks.blocks(cells.T):
        columns = np.array(cells.T[block], np.float64, order="C")
        low, high = columns.min(axis=1), columns.max(axis=1)
        size = np.maximum(np.maximum(-low, high), sys.float_info.min)
        size = np.ldexp(0.5, np.frexp(size)[1])  # a power of 2, so that no square overflows
        columns /= size[:, None]
        deviation = columns.std(axis=1) * size
        found.append(np.where((low < high) & (deviation > 0), deviation, np.inf))
    return np.concatenate(found)
