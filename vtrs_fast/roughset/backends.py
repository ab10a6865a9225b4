"""Algorithm 1 behind one interface, in C++ and in plain Python. Classes are known by number.

Both classes have the same methods, which `Native` documents.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats, Indices, Ints
from vtrs_fast.roughset import checks, reference
from vtrs_fast.roughset.native import budget, dense
from vtrs_fast.runtime.build import core
from vtrs_fast.runtime.memory import require_memory

_MAX_NARROW_OFFSET = 2**31 - 1
_SURELY_SMALL = 2000  # rows whose relation fits anywhere


def _csr(degrees: Floats, columns: Any, offsets: Any) -> Any:
    from scipy.sparse import csr_array

    rows = len(offsets) - 1
    relation = csr_array((degrees, columns, offsets), shape=(rows, rows))
    relation.has_canonical_format = True
    return relation


def _reserve_pairs(pairs: float, about: str = "") -> bool:
    """Refuse a relation that will not fit, and say whether it needs 64-bit offsets."""
    wide = pairs > _MAX_NARROW_OFFSET
    require_memory(
        int(pairs) * (16 if wide else 12),
        f"the relation has {about}{int(pairs):,} pairs, so it",
        "use a smaller k or fewer rows, or build_rules, which stores no pairs",
    )
    return wide


class Native:
    def __init__(self, table: core.Table, k: Floats, threads: int | None) -> None:
        self.granules = core.Granules(table, k, budget(threads))
        self._threads = threads
        self._own_membership: Floats | None = None  # of each row in its class, from `judge`

    def relation(self) -> Any:
        terms = budget(self._threads)
        if len(self.granules.pattern_of) > _SURELY_SMALL:
            # Counting a relation far too large could take hours. Half the estimate is a safe bound.
            _reserve_pairs(self.granules.estimate_pairs(False, terms) / 2, "more than ")
        return _csr(*self.granules.relation(_reserve_pairs, terms))

    def around(self, scan: Floats) -> tuple[Ints, Floats]:
        """The rows related to a scan, ascending, and their degrees."""
        return self.granules.around(scan)

    def judge(self, class_of_row: Indices) -> tuple[Floats, Ints]:
        """Each rule's credibility and support."""
        judged = self.granules.judge(class_of_row, budget(self._threads))
        self._own_membership = judged[0]
        return judged[1:]

    def lower(self, class_of_row: Indices, wanted: int) -> Ints:
        # A positive R is at least 2**-53, so 1 - R never rounds to 1.
        return np.flatnonzero(self.lower_membership(class_of_row, wanted) == 1)

    def upper(self, class_of_row: Indices, wanted: int) -> Ints:
        return np.flatnonzero(self.upper_membership(class_of_row, wanted))

    def own_membership(self, class_of_row: Indices) -> Floats:
        if self._own_membership is None:
            self.judge(class_of_row)
        assert self._own_membership is not None
        return self._own_membership

    def lower_membership(self, class_of_row: Indices, wanted: int) -> Floats:
        return np.where(class_of_row == wanted, self.own_membership(class_of_row), 0.0)

    def upper_membership(self, class_of_row: Indices, wanted: int) -> Floats:
        return self.granules.upper_membership(class_of_row, wanted, budget(self._threads))

    def distinct_rows(self) -> Indices:
        """Rows among which every row has an equal."""
        return self.granules.index.rows

    @staticmethod
    def dependencies(
        table: core.Table, k: Floats, class_of_row: Indices, chosen: list[int], threads: int | None
    ) -> Iterator[Floats]:
        """The dependency on `chosen` and each other column. Append one between steps."""
        reduction = core.Reduction(table, class_of_row, k, budget(threads))
        while True:
            yield reduction.dependencies(budget(threads))
            reduction.choose(chosen[-1], budget(threads))


def class_members(class_of_row: Indices) -> list[set[int]]:
    members: list[set[int]] = [set() for _ in range(class_of_row.max() + 1)]
    for row, number in enumerate(class_of_row.tolist()):
        members[number].add(row)
    return members


class Reference:
    def __init__(self, table: core.Table, k: Floats, threads: int | None) -> None:
        self._table, self._k = dense(table).tolist(), k.tolist()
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

    def judge(self, class_of_row: Indices) -> tuple[Floats, Ints]:
        credibility = reference.credibility(self._R, class_members(class_of_row))
        return np.array(credibility), np.array([len(granule) for granule in self._R], np.int64)

    def own_membership(self, class_of_row: Indices) -> Floats:
        return np.array(reference.own_membership(self._R, class_members(class_of_row)))

    def lower(self, class_of_row: Indices, wanted: int) -> Ints:
        return np.array(reference.lower(self._R, class_members(class_of_row)[wanted]), np.int64)

    def upper(self, class_of_row: Indices, wanted: int) -> Ints:
        return np.array(reference.upper(self._R, class_members(class_of_row)[wanted]), np.int64)

    def lower_membership(self, class_of_row: Indices, wanted: int) -> Floats:
        return np.array(reference.lower_membership(self._R, class_members(class_of_row)[wanted]))

    def upper_membership(self, class_of_row: Indices, wanted: int) -> Floats:
        return np.array(reference.upper_membership(self._R, class_members(class_of_row)[wanted]))

    def distinct_rows(self) -> Indices:
        return np.arange(len(self._table), dtype=np.int32)

    @staticmethod
    def dependencies(
        table: core.Table, k: Floats, class_of_row: Indices, chosen: list[int], threads: int | None
    ) -> Iterator[Floats]:
        given = dense(table).tolist(), k.tolist(), class_members(class_of_row)
        while True:
            yield np.array([reference.dependency(*given, [*chosen, j]) for j in range(len(k))])


def backend_named(name: str) -> type[Native] | type[Reference]:
    return (
        Native if checks.choice("backend", name, ("native", "reference")) == "native" else Reference
    )
