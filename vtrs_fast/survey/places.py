"""Grouping scans into places and classes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, distinct_values, frozen
from vtrs_fast.survey.geo import in_one_piece, within_180

NAME_FIELDS = ("floor", "building", "label")
_TEXT_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class Whereabouts:
    """Rows of position, floor, building and label. A field that the survey lacks is None."""

    xy: Floats | None
    floor: Array | None
    building: Array | None
    label: Array | None

    def fields(self) -> dict[str, Array]:
        """The fields that are there, by name."""
        values = {name: getattr(self, name) for name in ("xy", *NAME_FIELDS)}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True, eq=False)
class Groups(Whereabouts):
    """A survey's places or classes, a row for each."""

    of_scan: Indices  # each scan's group
    first_scan: Ints  # each group's first scan

    def __len__(self) -> int:
        return len(self.first_scan)

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.of_scan, minlength=len(self))


def ranked(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and where each value stands among them."""
    if values.dtype.kind != "U" or len(values) <= _TEXT_BLOCK:
        return np.unique(values, return_inverse=True)
    # Sorting text is slow enough to keep Ctrl-C waiting, unless it goes in blocks.
    blocks = np.array_split(values, len(values) // _TEXT_BLOCK)
    distinct = distinct_values(np.concatenate([distinct_values(block) for block in blocks]))
    return distinct, np.concatenate([np.searchsorted(distinct, block) for block in blocks])


def group_rows(keys: Iterable[Array | None], rows: int) -> tuple[Indices, Ints]:
    """Number the distinct combinations of keys in sorted order: each row's, and their first rows.

    A key is None, a column, or a table of columns.
    """
    columns = [column for key in keys if key is not None for column in np.atleast_2d(key.T)]
    # Surveys repeat a place many times in a row, so only the first row of each run is sorted.
    starts_run = np.arange(rows) == 0
    for column in columns:
        starts_run[1:] |= column[1:] != column[:-1]
    runs = np.flatnonzero(starts_run)
    codes = np.zeros(len(runs), np.int64)
    for column in columns:
        distinct, ranks = ranked(column[runs])
        if len(distinct) > 1:
            codes = ranked(codes * len(distinct) + ranks)[1] if codes.any() else ranks
    first = np.empty(codes.max(initial=-1) + 1, np.int64)
    first[codes[::-1]] = runs[::-1]
    return codes.astype(np.int32)[np.cumsum(starts_run) - 1], first


def storeys(table: Whereabouts, rows: int) -> Indices:
    """A number for each row's building and floor."""
    return group_rows((table.building, table.floor), rows)[0]


def rows_of_groups(group: Array) -> list[Ints]:
    """The rows of each number, from 0."""
    return np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])


def storey_rows(table: Whereabouts) -> dict[tuple[Any, Any], Ints]:
    """The rows of each `(floor, building)`, by building and then by floor."""

    def name(names: Array | None, rows: Ints) -> Any:
        return None if names is None else names[rows[0]].item()

    parts = rows_of_groups(storeys(table, len(next(iter(table.fields().values())))))
    return {(name(table.floor, rows), name(table.building, rows)): rows for rows in parts}


def components(nodes: int, a: Array, b: Array) -> Indices:
    """Number the connected parts of the graph with edges a-b."""
    distinct = a != b
    if not distinct.any():
        return np.arange(nodes, dtype=np.int32)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = (a[distinct].astype(np.int32), b[distinct].astype(np.int32))
    edges = coo_array((np.ones(len(ends[0]), np.bool_), ends), shape=(nodes, nodes))
    return np.asarray(connected_components(edges, directed=False)[1], np.int32)


def in_order(rows: int, *keys: Array | None) -> Ints:
    """The rows by the first key, then by the next, and in their own order where no key tells."""
    order = np.arange(rows, dtype=np.int64)
    for key in reversed(keys):
        if key is not None and not (key[order[1:]] >= key[order[:-1]]).all():
            order = order[np.argsort(key[order], kind="stable")]
    return order


def _groups(scans: Whereabouts, of_scan: Indices, first: Ints) -> Groups:
    values = (scans.xy, scans.floor, scans.building, scans.label)
    xy, floor, building, label = (None if each is None else frozen(each[first]) for each in values)
    return Groups(xy, floor, building, label, frozen(of_scan), frozen(first))


def find_places(scans: Whereabouts, rows: int) -> Groups:
    """The distinct combinations of building, floor, label and position, in that order."""
    return _groups(scans, *group_rows((scans.building, scans.floor, scans.label, scans.xy), rows))


def find_classes(scans: Whereabouts, rows: int, coordinates: str) -> Groups:
    """The distinct combinations of label, building and floor, each at its median position."""
    of_scan, first = group_rows((scans.label, scans.building, scans.floor), rows)
    named = _groups(scans, of_scan, first)
    if scans.xy is None:
        return named
    xy = median_positions(scans.xy, of_scan, named.sizes, coordinates)
    return Groups(frozen(xy), named.floor, named.building, named.label, of_scan, first)


def median_positions(xy: Floats, group: Array, sizes: Ints, coordinates: str) -> Floats:
    """Each group's median position. No group is empty."""
    axes = (xy if coordinates == "planar" else in_one_piece(xy)).T
    medians = np.column_stack([group_medians(axis, group, sizes) for axis in axes])
    return medians if coordinates == "planar" else within_180(medians)


def group_medians(values: Floats, group: Array, sizes: Ints) -> Floats:
    """The median of each group's values. No group is empty."""
    lower, upper = _group_ranks(values, group, sizes, (sizes - 1) // 2, sizes // 2)
    return (lower + upper) / 2


def group_quantiles(
    values: Floats, group: Array, sizes: Ints, *shares: float | Floats
) -> list[Floats]:
    """For each share, the least value that so much of each group reaches. No group is empty."""
    ranks = (np.ceil(share * sizes - 1e-9).astype(np.int64) - 1 for share in shares)
    return _group_ranks(values, group, sizes, *ranks)


def _group_ranks(values: Floats, group: Array, sizes: Ints, *ranks: Ints) -> list[Floats]:
    by_value = np.argsort(values)
    ordered = values[by_value[np.argsort(group[by_value], kind="stable")]]
    return [ordered[np.cumsum(sizes) - sizes + rank] for rank in ranks]
