"""All that Algorithm 2 needs of a rule base. Classes are known by number."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, StoredArrays, frozen, grouped
from vtrs_fast.roughset.explanation import ClassMatch
from vtrs_fast.roughset.native import budget, dense, restore_table, table_arrays
from vtrs_fast.roughset.reference import TOLERANCE
from vtrs_fast.runtime.build import core
from vtrs_fast.runtime.kernels import Kernel, Scratch, bind
from vtrs_fast.runtime.lazy import lazy
from vtrs_fast.runtime.parallel import run_blocks

_MAX_EXPONENT = 450  # up to 2**450, a million squared gaps add up without overflow
_STEPS_A_BLOCK = 1 << 28
_FEW = 4  # these keep the GIL, which can take milliseconds to win back
_NO_CLASSES = np.zeros(0, np.int64)


class State(NamedTuple):
    """A classifier as its kernels see it. csrc/index.hpp and csrc/table.hpp give the layouts."""

    k: Floats
    keys: int
    key_map: Array
    whole_keys: Array
    nodes: Array
    first_leaf: int
    grids: Floats
    masks: Array
    sparse: bool
    offsets: Array
    columns: Array
    values: Floats
    background: Floats
    labels: Array
    credibility: Floats
    class_support: Floats
    favourites: Array  # the classes with the largest class support
    per_unit: float  # from the table's scale to that of the means
    mean_offsets: Array
    mean_columns: Array
    means: Floats
    column_offsets: Array  # the means again, by column
    column_classes: Array  # if dense, the one order of the classes in every column
    column_means: Floats
    block_starts: Ints  # if dense, that order in compact blocks, and their boxes by column
    block_lows: Floats
    block_highs: Floats
    norms: Floats  # if sparse, each mean's squared distance from the background
    largest_norm: float


class Classifier:
    """The rules that can match, in an index, and each class's support and mean."""

    def __init__(
        self,
        table: core.Table,
        rows: Indices,
        k: Floats,
        labels: Indices,
        credibility: Floats,
        class_support: Floats,
        means: core.Table,
        unit: float,
        threads: int | None,
    ) -> None:
        # With the most credible first, a search leaves a leaf at the first rule that cannot win.
        rows = rows[credibility[rows] > 0]
        self._index = core.Index(table, rows[np.argsort(-credibility[rows])], k, budget(threads))
        self._labels = frozen(labels[self._index.rows])
        self._credibility = frozen(credibility[self._index.rows])
        self._class_support, self._means, self._unit = frozen(class_support), means, unit
        self._threads = threads

    @classmethod
    def of(
        cls,
        table: core.Table,
        distinct_rows: Indices,
        k: Floats,
        labels: Indices,
        credibility: Floats,
        support: Ints,
        threads: int | None,
    ) -> "Classifier":
        sizes = np.bincount(labels)
        largest = np.zeros(len(sizes), np.int64)
        np.maximum.at(largest, labels, support)
        parts = (table.values, table.background)
        extent = max(max(-part.min(initial=0), part.max(initial=0)) for part in parts)
        unit = 2.0 ** max(0, math.frexp(extent)[1] - _MAX_EXPONENT)
        means = table.means(labels, len(sizes), unit, budget(threads))
        return cls(
            table, distinct_rows, k, labels, credibility, largest / sizes, means, unit, threads
        )

    def arrays(self) -> dict[str, Array]:
        """The rules without their index, which is quicker to build again than to check."""
        return {
            "k": self._index.k,
            "labels": self._labels,
            "credibility": self._credibility,
            "class_support": self._class_support,
            **grouped("conditions", table_arrays(self._index.table)),
            **grouped("means", table_arrays(self._means)),
        }

    @classmethod
    def restore(cls, stored: StoredArrays, width: int, classes: int, extent: float) -> "Classifier":
        """From `arrays()`, for a table whose values lie within a modest `extent` of 0."""
        k = stored.get("k", np.float64, (width,), math.ulp(0))
        table, means = (
            restore_table(stored.group(name), width, -extent, extent)
            for name in ("conditions", "means")
        )
        alike = means.rows == classes and np.array_equal(means.background, table.background)
        stored.require(alike, "means", "do not fit the rules")
        return cls(
            table,
            np.arange(table.rows, dtype=np.int32),
            k,
            stored.indices("labels", table.rows, classes),
            stored.get("credibility", np.float64, (table.rows,), 0, 1),
            stored.get("class_support", np.float64, (classes,), 0),
            means,
            1.0,
            None,
        )

    @cached_property
    def state(self) -> State:
        index, table, means = self._index, self._index.table, self._means
        favourites = np.flatnonzero(self._class_support == self._class_support.max())
        return State(
            index.k,
            index.key_count,
            _unsigned(index.key_map),
            index.whole_keys,
            _unsigned(index.nodes),
            index.first_leaf,
            index.grids,
            index.masks,
            table.sparse,
            *_parts(table),
            table.background,
            _unsigned(self._labels),
            self._credibility,
            self._class_support,
            _unsigned(frozen(favourites.astype(np.int32))),
            1 / self._unit,
            *_parts(means),
            *(_sparse_columns if means.sparse else _dense_columns)(means, budget(self._threads)),
        )

    def scratch(self) -> tuple[Scratch, Scratch]:
        """Room for `matching.decide`. It is large, but a search touches only the start of it."""
        state = self.state
        listed = max(len(state.labels) + 1, 2 * len(state.class_support))
        return Scratch(len(state.k) + len(state.nodes) // 3 + listed, np.uint32), Scratch(listed)

    @lazy
    def _kernel(self) -> Kernel:
        name, like = "vtrs_fast.roughset.matching:classify", (_NO_CLASSES, np.zeros(0), True)
        return bind(name, self.state, *self.scratch(), like=like)

    def one(self) -> Callable[[Floats, bool], int]:
        """`one()(scan, nearest)` is a contiguous scan's class; negative if it is no fit scan."""
        return partial(self._kernel, _NO_CLASSES)

    def many(self, scans: Array, nearest: bool, threads: int | None) -> Ints:
        """Each scan's class; negative if it is not finite."""
        classes, run = np.empty(len(scans), np.int64), self._kernel

        def work(start: int, stop: int) -> None:
            cells = np.ascontiguousarray(scans[start:stop], np.float64).ravel()
            run(classes[start:stop], cells, nearest, release_gil=len(scans) > _FEW)

        if len(scans) <= _FEW:
            work(0, _FEW)
            return classes
        # A scan that matches no rule is compared with every mean, and may follow many cheap ones.
        most = 1 + _STEPS_A_BLOCK // (len(self._means.values) + 64 * self._means.width)
        run_blocks(len(scans), work, threads, first=128, most=most)
        return classes

    def verdict(self, scan: Floats, nearest: bool) -> tuple[str, list[ClassMatch]]:
        """The step that decided a finite scan's class, and the classes in reach, winner first."""
        winner = self.one()(scan, nearest)
        rules, relation = self._index.around(scan)
        degree_of = {winner: 0.0}
        degrees = np.minimum(relation, self._credibility[rules])
        for label, degree in zip(self._labels[rules].tolist(), degrees.tolist(), strict=True):
            degree_of[label] = max(degree, degree_of.get(label, 0.0))
        distance_to = _distances(scan / self._unit, self._means)
        best, *others = (
            ClassMatch(
                label, degree, float(self._class_support[label]), distance_to(label) * self._unit
            )
            for label, degree in degree_of.items()
        )
        others.sort(key=lambda each: (-each.degree, -each.support, each.distance, each.label))
        top = max(degree_of.values())
        rivals = [each for each in others if each.degree >= top - TOLERANCE]
        distances = [each.distance for each in rivals if each.support == best.support]
        if top <= TOLERANCE:
            step = "nearest" if nearest else "paper"
        elif not distances:
            step = "support" if rivals else "degree"
        else:
            step = "distance" if min(distances) > best.distance + TOLERANCE else "label"
        return step, [best, *others]


def _distances(scan: Floats, means: core.Table) -> Callable[[int], float]:
    """From a scan to any class's mean, at the cost of the entries that the two have."""
    cells = scan.tolist()
    if not means.sparse:
        return lambda label: math.dist(cells, means.row(label).tolist())
    offsets, columns, values = means.offsets, means.columns, means.values
    departures = {j: gap for j, gap in enumerate((scan - means.background).tolist()) if gap}

    def distance_to(label: int) -> float:
        own = slice(offsets[label], offsets[label + 1])
        entries = zip(columns[own].tolist(), values[own].tolist(), strict=True)
        return math.hypot(*(departures | {j: cells[j] - mean for j, mean in entries}).values())

    return distance_to


def _unsigned(array: Array) -> Array:
    """Unsigned indices spare a kernel the check for a negative one."""
    return array.view(f"u{array.itemsize}")


def _parts(table: core.Table) -> tuple[Array, Array, Floats]:
    return _unsigned(table.offsets), _unsigned(table.columns), table.values


def _sparse_columns(means: core.Table, terms: core.Budget) -> tuple[Any, ...]:
    by_column, norms = means.by_column(terms), np.zeros(means.rows)
    np.add.at(norms, by_column.columns, by_column.values**2)
    no_blocks = map(frozen, (np.zeros(0, np.int64), np.zeros(0), np.zeros(0)))
    return *_parts(by_column), *no_blocks, frozen(norms), float(norms.max())


def _dense_columns(means: core.Table, terms: core.Budget) -> tuple[Any, ...]:
    """The leaves of an index serve as the blocks."""
    index = core.Index(means, np.arange(means.rows, dtype=np.int32), np.ones(means.width), terms)
    by_column, starts = index.table.by_column(terms), index.nodes[3 * index.first_leaf :: 3]
    boxes = (
        pick.reduceat(dense(by_column), starts, 1).ravel() for pick in (np.minimum, np.maximum)
    )
    own = map(frozen, (np.append(starts, means.rows), *boxes, np.zeros(0)))
    return (
        _unsigned(by_column.offsets),
        _unsigned(frozen(index.rows.copy())),
        by_column.values,
        *own,
        0.0,
    )
