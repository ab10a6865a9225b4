"""Grouping and ordering the rows of plain arrays, and statistics for each group.

Groups are numbered from 0. An array named `group` has each row's number.
"""

from collections.abc import Iterable

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, distinct_values

_TEXT_BLOCK_ROWS = 1 << 16
_ROUNDING_MARGIN = 1e-9


def ranked(values: Array) -> tuple[Array, Array]:
    """The distinct values in ascending order, and the index of each value among them."""
    if values.dtype.kind != "U" or len(values) <= _TEXT_BLOCK_ROWS:
        return np.unique(values, return_inverse=True)
    # Sorting text is slow, and Ctrl-C cannot interrupt it. So it is done in blocks.
    blocks = np.array_split(values, len(values) // _TEXT_BLOCK_ROWS)
    distinct = distinct_values(np.concatenate([distinct_values(block) for block in blocks]))
    return distinct, np.concatenate([np.searchsorted(distinct, block) for block in blocks])


def group_rows(keys: Iterable[Array | None], n_rows: int) -> tuple[Indices, Ints]:
    """Group the rows whose keys are all equal. The groups are numbered in the keys' order.

    A key is a column, a table of columns, or None, which is ignored. The result is each row's
    group, and each group's first row.
    """
    columns: list[Array] = []
    for key in keys:
        if key is not None:
            columns.extend(np.atleast_2d(key.T))

    # Surveys repeat a place many times in a row, so only the first row of each run is sorted.
    starts_run = np.arange(n_rows) == 0
    for column in columns:
        starts_run[1:] |= column[1:] != column[:-1]
    run_starts = np.flatnonzero(starts_run)

    group_of_run = np.zeros(len(run_starts), np.int64)
    for column in columns:
        distinct, ranks = ranked(column[run_starts])
        if len(distinct) <= 1:
            continue
        if group_of_run.any():
            _, group_of_run = ranked(group_of_run * len(distinct) + ranks)
        else:
            group_of_run = ranks

    # Of several assignments to one element the last stays, so the runs go in reverse.
    first_rows = np.empty(group_of_run.max(initial=-1) + 1, np.int64)
    first_rows[group_of_run[::-1]] = run_starts[::-1]
    run_of_row = np.cumsum(starts_run) - 1
    return group_of_run.astype(np.int32)[run_of_row], first_rows


def rows_of_groups(group: Array) -> list[Ints]:
    """The rows of each group, in ascending order."""
    group_ends = np.cumsum(np.bincount(group))
    return np.split(np.argsort(group, kind="stable"), group_ends[:-1])


def group_starts(sizes: Ints) -> Ints:
    """Where each group starts, if groups of these sizes follow one another."""
    return np.cumsum(sizes) - sizes


def in_order(n_rows: int, *keys: Array | None) -> Ints:
    """The rows sorted by the first key, then by the next, and so on. Ties keep their order."""
    order = np.arange(n_rows, dtype=np.int64)
    for key in reversed(keys):
        if key is None:
            continue
        is_sorted = (key[order[1:]] >= key[order[:-1]]).all()
        if not is_sorted:
            order = order[np.argsort(key[order], kind="stable")]
    return order


def components(n_nodes: int, these: Array, those: Array) -> Indices:
    """Number the connected components of the graph with edges from `these[i]` to `those[i]`."""
    is_edge = these != those
    if not is_edge.any():
        return np.arange(n_nodes, dtype=np.int32)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    starts = these[is_edge].astype(np.int32)
    ends = those[is_edge].astype(np.int32)
    graph = coo_array((np.ones(len(starts), np.bool_), (starts, ends)), shape=(n_nodes, n_nodes))
    _, component = connected_components(graph, directed=False)
    return np.asarray(component, np.int32)


def group_medians(values: Floats, group: Array, sizes: Ints) -> Floats:
    """The median of each group's values. No group may be empty."""
    lower, upper = _order_statistics(values, group, sizes, [(sizes - 1) // 2, sizes // 2])
    return (lower + upper) / 2


def group_quantiles(
    values: Floats, group: Array, sizes: Ints, *fractions: float | Floats
) -> list[Floats]:
    """For each fraction, that quantile of each group's values. No group may be empty.

    It is the least value that is no lower than that fraction of the group.
    """
    ranks = [
        np.ceil(fraction * sizes - _ROUNDING_MARGIN).astype(np.int64) - 1 for fraction in fractions
    ]
    return _order_statistics(values, group, sizes, ranks)


def _order_statistics(values: Floats, group: Array, sizes: Ints, ranks: list[Ints]) -> list[Floats]:
    """For each array of ranks, each group's value of that rank. Rank 0 is the least."""
    by_value = np.argsort(values)
    by_group_and_value = by_value[np.argsort(group[by_value], kind="stable")]
    ordered = values[by_group_and_value]
    starts = group_starts(sizes)
    return [ordered[starts + rank] for rank in ranks]


def ranks_in_groups(groups: Array, keys: Array) -> Ints:
    """Rank each member by its key among those of its group, from 0."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
