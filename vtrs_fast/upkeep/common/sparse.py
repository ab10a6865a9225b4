"""The few operations on SciPy's sparse tables that upkeep repeats."""

import copy
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from vtrs_fast.arrays import Array, Floats, Ints

Sparse = Any  # a `csr_array`; SciPy has no type annotations

_DENSE_BLOCK = 1 << 18  # entries


def sparse_table(columns: Array, values: Array, n_columns: int) -> Sparse:
    """Build a table from the columns and the values of each row. Repeated columns add up."""
    kept = values > 0
    entries = values[kept].astype(np.float64), (np.nonzero(kept)[0], columns[kept])
    return csr_array(entries, shape=(len(values), n_columns))


def membership(group: Array, n_groups: int) -> Sparse:
    """Build a table with a 1 in the column of each row's group. A negative group gives none."""
    is_member = group >= 0
    offsets = np.append(0, np.cumsum(is_member)).astype(np.int32)
    entries = np.ones(offsets[-1]), group[is_member].astype(np.int32), offsets
    return csr_array(entries, shape=(len(group), n_groups))


def entry_rows(table: Sparse) -> Ints:
    """The row of each stored entry."""
    return np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))


def with_values(table: Sparse, values: Array) -> Sparse:
    """Copy a table with other values. SciPy's constructor would check every entry again."""
    result = copy.copy(table)
    result.data = values
    result.indices = table.indices.copy()  # some of SciPy's operations sort them in place
    result.indptr = table.indptr.copy()
    return result


def column_sums(table: Sparse) -> Floats:
    return np.bincount(table.indices, table.data, table.shape[1]).astype(np.float64)


def scale_rows(table: Sparse, factors: Array) -> Sparse:
    return with_values(table, table.data * np.repeat(factors, np.diff(table.indptr)))


def normalise_rows(table: Sparse) -> Sparse:
    """Scale each row that is not empty to a sum of 1."""
    return scale_rows(table, ratio(1.0, table.sum(axis=1)))


def sorted_table(table: Sparse) -> Sparse:
    """Sort the columns of each row. Two transpositions are faster than sorting row by row."""
    return table if table.has_sorted_indices else table.tocsc().tocsr()


def values_at(table: Sparse, rows: Array, columns: Array) -> Array:
    """The values of a sorted table at these pairs of row and column; 0 where none is stored."""
    if not len(rows):
        return np.zeros(0, table.dtype)
    return np.asarray(table[rows, columns]).ravel()


def values_in_blocks(table: Sparse, rows: Array, columns: Array) -> Array:
    """As `values_at`, for ascending rows. Making a few thousand rows dense beats sorting them."""
    values = np.zeros(len(rows), table.dtype)
    step = max(1, _DENSE_BLOCK // table.shape[1])
    for start in range(0, table.shape[0], step):
        block = table[start : start + step].toarray()
        inside = slice(*np.searchsorted(rows, [start, start + step]))
        values[inside] = block[rows[inside] - start, columns[inside]]
    return values


def ratio(numerator: Array | float, denominator: Array) -> Floats:
    """Divide, and give 0 where the denominator is not positive."""
    return np.divide(numerator, denominator, np.zeros(denominator.shape), where=denominator > 0)
