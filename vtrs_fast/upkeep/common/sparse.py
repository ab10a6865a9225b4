"""The few operations on SciPy's sparse tables that upkeep repeats."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from vtrs_fast.arrays import Array, Floats, Ints

Sparse = Any  # a `csr_array`; SciPy has no type annotations


def sparse_table(columns: Array, values: Array, n_columns: int) -> Sparse:
    """From a line of columns and a line of values for each row. Repeated columns add up."""
    kept = values > 0
    entries = values[kept].astype(np.float64), (np.nonzero(kept)[0], columns[kept])
    return csr_array(entries, shape=(len(values), n_columns))


def membership(group: Array, n_groups: int) -> Sparse:
    """A row for each member, with a 1 in the column of its group; empty if that is negative."""
    return sparse_table(group[:, None], group[:, None] >= 0, n_groups)


def entry_rows(table: Sparse) -> Ints:
    """The row of each stored entry."""
    return np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))


def with_values(table: Sparse, values: Array, n_columns: int | None = None) -> Sparse:
    """The same entries, with other values.

    The indices are copied, since some of SciPy's operations sort them in place.
    """
    shape = table.shape[0], n_columns or table.shape[1]
    return csr_array((values, table.indices.copy(), table.indptr.copy()), shape=shape)


def scale_rows(table: Sparse, factors: Array) -> Sparse:
    return with_values(table, table.data * np.repeat(factors, np.diff(table.indptr)))


def normalise_rows(table: Sparse) -> Sparse:
    """Each row sums to 1, unless it is empty."""
    return scale_rows(table, ratio(1.0, table.sum(axis=1)))


def sorted_table(table: Sparse) -> Sparse:
    """With each row's columns in order. Two transpositions are faster than sorting each row."""
    return table if table.has_sorted_indices else table.tocsc().tocsr()


def values_at(table: Sparse, rows: Array, columns: Array) -> Array:
    """The values of a sorted table at these pairs of row and column; 0 where none is stored."""
    if not len(rows):
        return np.zeros(0, table.dtype)
    return np.asarray(table[rows, columns]).ravel()


def ratio(numerator: Array | float, denominator: Array) -> Floats:
    """The quotient, or 0 where the denominator is not positive."""
    return np.divide(numerator, denominator, np.zeros(denominator.shape), where=denominator > 0)
