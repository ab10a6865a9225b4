"""Algorithm 1 behind one interface, in C++ and in plain Python. Classes are known by number.

Both classes have the same methods, which `Native` documents.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vtrs_fast._util.build import core
from vtrs_fast._util.lazy import lazy
from vtrs_fast._util.memory import require_memory
from vtrs_fast._util.parallel import budget
from vtrs_fast.arrays import Floats, Indices, Ints, distinct_values
from vtrs_fast.errors import LimitError
from vtrs_fast.roughset import reference
from vtrs_fast.roughset.table import Table, reserve

_MAX_NARROW_OFFSET = 2**31 - 1
_CELLS_WORTH_THREADS = 1 << 18  # fewer are indexed in a few milliseconds
_MOST_BYTES_A_PAIR = 16  # a degree and a wide column number


def granules_of(table: Table, k: Floats, threads: int | None) -> core.Granules:
    reserve(12 * len(table.values) + table.rows * (100 + 8 * min(table.width, core.MAX_KEYS)))
    threads, sees_signals = budget(threads)
    # An index takes several short parallel steps. On busy cores, each can wait for a time slice.
    if len(table.values) < _CELLS_WORTH_THREADS:
        threads = 1
    return core.Granules(table, k, (threads, sees_signals))


def _csr(degrees: Floats, columns: Any, offsets: Any) -> Any:
    from scipy.sparse import csr_array

    relation = csr_array((degrees, columns, offsets), shape=(len(offsets) - 1,) * 2)
    relation.has_canonical_format = True
    return relation


def _reserve_pairs(pairs: float, about: str = "") -> Any:
    """Refuse a relation that will not fit, and give the type of its offsets."""
    kind = np.dtype(np.int64 if pairs > _MAX_NARROW_OFFSET else np.int32)
    require_memory(
        int(pairs) * (8 + kind.itemsize),
        f"the relation has {about}{int(pairs):,} pairs, so it",
        "use a smaller k or fewer rows, or build_rules, which stores no pairs",
    )
    return kind


def _fits(size: float) -> bool:
    try:
        reserve(int(size))
    except LimitError:
        return False
    return True


class Native:
    def __init__(self, table: Table, k: Floats, labels: Indices, threads: int | None) -> None:
        self.granules = granules_of(table, k, threads)
        self._table, self._k, self._labels, self._threads = table, k, labels, threads

    def relation(self) -> Any:
        threads = budget(self._threads)
        relation = core.Relation(self._table, self.granules, threads)
        # Counting a relation far too large could take hours. Half the estimate is a safe bound.
        _reserve_pairs(relation.expected_pairs / 2, "more than ")
        # A faster method must not take memory that the relation itself may need.
        most_pairs = min(2 * relation.expected_pairs, self._table.rows**2)
        if not _fits(relation.extra_bytes + _MOST_BYTES_A_PAIR * most_pairs):
            relation.use_index()
        offsets = relation.count_pairs(threads)
        pairs = offsets[-1]
        columns = np.empty(pairs, _reserve_pairs(pairs))
        degrees = np.empty(pairs)
        relation.list_pairs(offsets, columns, degrees, threads)
        return _csr(degrees, columns, offsets.astype(columns.dtype))

    def around(self, scan: Floats) -> tuple[Ints, Floats]:
        """The rows related to a scan, ascending, and their degrees."""
        table = self._table
        columns = np.flatnonzero(scan != table.background) if table.sparse else table.columns
        rows, degrees = self.granules.around(scan[columns], columns.astype(np.int32))
        return rows.astype(np.int64), degrees

    @lazy
    def judged(self) -> tuple[Floats, Floats, Ints]:
        """Each row's lower membership in its own class, and its rule's credibility and support."""
        membership, credibility, support = self.granules.judge(self._labels, budget(self._threads))
        rows = self.granules.pattern_of.astype(np.intp)  # or each `take` would convert it
        return membership.take(rows), credibility.take(rows), support.take(rows)

    def approximation(self, side: str, wanted: int) -> Ints:
        """The rows of a class's "lower" or "upper" approximation."""
        # A positive R is at least 2**-53, so 1 - R never rounds to 1.
        membership = self.membership(side, wanted)
        return np.flatnonzero(membership == 1 if side == "lower" else membership)

    def membership(self, side: str, wanted: int) -> Floats:
        if side == "lower":
            return np.where(self._labels == wanted, self.judged[0], 0.0)
        pattern_of = self.granules.pattern_of
        inside = distinct_values(pattern_of[self._labels == wanted])
        return self.granules.upper_membership(inside, budget(self._threads)).take(pattern_of)

    def dependencies(self, chosen: list[int]) -> Iterator[Floats]:
        """The dependency on `chosen` and each other column. Append one between steps."""
        reserve(20 * len(self.granules.first_rows) * len(self._k))
        reduction = core.Reduction(self.granules, self._labels, terms := budget(self._threads))
        while True:
            yield reduction.dependencies(terms)
            table = Table.read(reduction.cells.reshape(len(self._k), -1)[chosen].T, chosen)
            reduction.choose(chosen[-1], granules_of(table, self._k[chosen], self._threads), terms)


class Reference:
    def __init__(self, table: Table, k: Floats, labels: Indices, threads: int | None) -> None:
        self.granules = granules_of(table, k, threads)  # only for the Numba backend of `classify`
        self._table, self._k = table.cells().tolist(), k.tolist()
        self._classes = reference.classes(labels.tolist())
        self._R = [reference.granule(row, self._table, self._k) for row in self._table]

    def relation(self) -> Any:
        return _csr(
            np.array([degree for granule in self._R for degree in granule.values()]),
            np.array([row for granule in self._R for row in granule], np.int32),
            np.cumsum([0, *map(len, self._R)], dtype=np.int32),
        )

    def around(self, scan: Floats) -> tuple[Ints, Floats]:
        granule = reference.granule(scan.tolist(), self._table, self._k)
        return np.array(list(granule), np.int64), np.array(list(granule.values()))

    @lazy
    def judged(self) -> tuple[Floats, Floats, Ints]:
        return (
            np.array(reference.own_membership(self._R, self._classes)),
            np.array(reference.credibility(self._R, self._classes)),
            np.array([len(granule) for granule in self._R], np.int64),
        )

    def approximation(self, side: str, wanted: int) -> Ints:
        return np.array(getattr(reference, side)(self._R, self._classes[wanted]), np.int64)

    def membership(self, side: str, wanted: int) -> Floats:
        return np.array(getattr(reference, f"{side}_membership")(self._R, self._classes[wanted]))

    def dependencies(self, chosen: list[int]) -> Iterator[Floats]:
        given, columns = (self._table, self._k, self._classes), range(len(self._k))
        while True:
            yield np.array([reference.dependency(*given, [*chosen, j]) for j in columns])
