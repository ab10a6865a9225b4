"""All that Algorithm 2 needs of a rule base. Classes are known by number."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, StoredArrays, frozen, grouped
from vtrs_fast.roughset.explanation import ClassMatch
from vtrs_fast.roughset.native import budget, dense, restore_table, table_arrays
from vtrs_fast.roughset.reference import TOLERANCE
from vtrs_fast.runtime.build import core
from vtrs_fast.runtime.kernels import Kernel, Scratch, bind
from vtrs_fast.runtime.lazy import lazy
from vtrs_fast.runtime.memory import require_memory
from vtrs_fast.runtime.parallel import run_blocks

_STEPS_A_BLOCK = 1 << 28
_FEW = 4  # these keep the GIL, which can take milliseconds to win back
_MEAN_SHARE, _MEAN_SHARPNESS = 0.2, 4  # in a score, beside a degree of up to 1
_NO_CLASSES = np.zeros(0, np.int64)


class Metric(NamedTuple):
    """The distance to a mean is the Euclidean norm of min(gap, widest gap) * weight."""

    weights: Floats
    widest_gaps: Floats  # 1 for a categorical column, and 0 for an ignored one

    @classmethod
    def of(cls, k: Floats, categorical: Bools, scaled: bool) -> "Metric":
        weights: Array = 1 / np.maximum(k, sys.float_info.min) if scaled else (k < np.inf) * 1.0
        return cls(weights, np.select([categorical, k == np.inf], [1, 0], np.inf))

    @classmethod
    def euclidean(cls, width: int) -> "Metric":
        return cls(np.ones(width), np.full(width, np.inf))


class Rules(NamedTuple):
    """A row for each rule."""

    conditions: core.Table
    labels: Indices
    credibility: Floats
    support: Ints | None  # older model files lack it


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
    best_supported: Array  # the classes with the largest class support
    weights: Floats
    widest_gaps: Floats
    mean_offsets: Array
    mean_columns: Array
    means: Floats
    column_offsets: Array  # the means again, by column; if sparse, as weighted departures
    column_classes: Array
    column_means: Floats
    norms: Floats  # if sparse, each mean's squared distance from the background
    largest_norm: float


class Work(NamedTuple):
    """The kernels' scratch. It is large, but a search touches only the start of each part."""

    columns: Any  # in which a scan may depart from a sparse table's background, ascending
    queue: Any  # of nodes
    labels: Any  # of the rules or classes in the running,
    numbers: Any  # and their degrees or distances
    squares: Any


class Appraisal(NamedTuple):
    """A row for each scan. The last two have a column for each class, or none."""

    classes: Ints  # negative if the scan is not finite
    matched: Bools
    degrees: Floats
    distances: Floats

    @classmethod
    def blank(cls, scans: int, classes: int) -> "Appraisal":
        require_memory(32 * scans * classes, "a score for each class", "pass fewer rows at a time")
        return cls(np.zeros(scans, np.int64), np.zeros(scans, bool), *np.zeros((2, scans, classes)))

    def scores(self) -> Floats:
        distances = self.distances.clip(TOLERANCE, sys.float_info.max)
        nearness = (distances.min(axis=1, keepdims=True) / distances) ** _MEAN_SHARPNESS
        scores: Floats = self.degrees + _MEAN_SHARE * nearness / nearness.sum(axis=1, keepdims=True)
        winners = np.arange(len(scores)), self.classes
        scores[winners] = scores.max(axis=1) * (1 + 1e-6)  # later steps break ties of degree
        scores /= scores.sum(axis=1, keepdims=True)
        return scores


class Classifier:
    """The rules that can match, in an index, and each class's support and mean."""

    def __init__(
        self,
        rules: Rules,
        rows: Indices,
        k: Floats,
        class_support: Floats,
        means: core.Table,
        metric: Metric,
        threads: int | None,
    ) -> None:
        table, labels, credibility, support = rules
        # With the most credible first, a search leaves a leaf at the first rule that cannot win.
        rows = rows[credibility[rows] > 0]
        self._index = core.Index(table, rows[np.argsort(-credibility[rows])], k, budget(threads))
        rows = self._index.rows
        self.rules = Rules(
            self._index.table,
            frozen(labels[rows]),
            frozen(credibility[rows]),
            None if support is None else frozen(support[rows]),
        )
        self.means, self._class_support, self._metric = means, frozen(class_support), metric

    @classmethod
    def of(
        cls, rules: Rules, distinct_rows: Indices, k: Floats, metric: Metric, threads: int | None
    ) -> "Classifier":
        table, labels, _, support = rules
        assert support is not None
        sizes = np.bincount(labels)
        largest = np.zeros(len(sizes), np.int64)
        np.maximum.at(largest, labels, support)
        means = table.means(labels, len(sizes), budget(threads))
        if len(categorical := np.flatnonzero(metric.widest_gaps == 1)):
            cells = dense(means).copy()
            for j in categorical:
                cells[:, j] = _commonest(dense(table)[:, j].astype(np.int64), labels)
            means = core.Table.from_dense(cells, False, budget(threads))
        return cls(rules, distinct_rows, k, largest / sizes, means, metric, threads)

    def arrays(self) -> dict[str, Array]:
        """The rules without their index, which is quicker to build again than to check."""
        table, labels, credibility, support = self.rules
        return {
            "k": self._index.k,
            "labels": labels,
            "credibility": credibility,
            **({} if support is None else {"support": support}),
            "class_support": self._class_support,
            **grouped("conditions", table_arrays(table)),
            **grouped("means", table_arrays(self.means)),
        }

    @classmethod
    def restore(cls, stored: StoredArrays, width: int, classes: int, extent: float) -> "Classifier":
        """From `arrays()`, for the paper's metric and values within a modest `extent` of 0."""
        k = stored.get("k", np.float64, (width,), math.ulp(0))
        table, means = (
            restore_table(stored.group(name), width, -extent, extent)
            for name in ("conditions", "means")
        )
        alike = means.rows == classes and np.array_equal(means.background, table.background)
        stored.require(alike, "means", "do not fit the rules")
        rules = Rules(
            table,
            stored.indices("labels", table.rows, classes),
            stored.get("credibility", np.float64, (table.rows,), 0, 1),
            stored.get("support", np.int64, (table.rows,), 1) if "support" in stored else None,
        )
        class_support = stored.get("class_support", np.float64, (classes,), 0)
        rows = np.arange(table.rows, dtype=np.int32)
        return cls(rules, rows, k, class_support, means, Metric.euclidean(width), None)

    @lazy
    def bound(self) -> tuple[State, Work]:
        """What the kernels are bound to."""
        index, table, classes = self._index, self._index.table, self.means.rows
        best_supported = np.flatnonzero(self._class_support == self._class_support.max())
        state = State(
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
            _unsigned(self.rules.labels),
            self.rules.credibility,
            self._class_support,
            best_supported.astype(np.uint32),
            *self._metric,
            *_parts(self.means),
            *_by_column(self.means, self._metric.weights),
        )
        listed = max(table.rows + 1, classes)
        ids = (Scratch(size, np.uint32) for size in (table.width, len(index.nodes) // 3, listed))
        return state, Work._make((*ids, Scratch(listed), Scratch(classes)))

    @lazy
    def _classify(self) -> Kernel:
        like = _NO_CLASSES, np.zeros(0), True
        return bind("vtrs_fast.roughset.matching:classify", *self.bound, like=like)

    @lazy
    def _appraise(self) -> Kernel:
        like = np.zeros((0, 0)), *Appraisal.blank(0, 0), True, True
        return bind("vtrs_fast.roughset.matching:appraise", *self.bound, like=like)

    def one(self) -> Callable[[Floats, bool], int]:
        """`one()(scan, nearest)` is a contiguous scan's class; negative if it is no fit scan."""
        return partial(self._classify, _NO_CLASSES)

    def many(self, scans: Array, nearest: bool, threads: int | None) -> Ints:
        """Each scan's class; negative if it is not finite."""
        classes, run = np.empty(len(scans), np.int64), self._classify

        def work(cells: Floats, rows: slice, release: bool) -> None:
            run(classes[rows], cells.ravel(), nearest, release_gil=release)

        self._in_blocks(scans, work, threads)
        return classes

    def appraise(
        self, scans: Array, nearest: bool, threads: int | None, by_class: bool = True
    ) -> Appraisal:
        found, run = Appraisal.blank(len(scans), self.means.rows * by_class), self._appraise

        def work(cells: Floats, rows: slice, release: bool) -> None:
            run(cells, *(part[rows] for part in found), nearest, True, release_gil=release)

        self._in_blocks(scans, work, threads)
        return found

    def _in_blocks(
        self, scans: Array, work: Callable[[Floats, slice, bool], None], threads: int | None
    ) -> None:
        def block(start: int, stop: int) -> None:
            cells = np.ascontiguousarray(scans[start:stop], np.float64)
            work(cells, slice(start, stop), len(scans) > _FEW)

        if len(scans) <= _FEW:
            return block(0, _FEW)
        # A scan that matches no rule is compared with every mean, and may follow many cheap ones.
        most = 1 + _STEPS_A_BLOCK // (len(self.means.values) + 64 * self.means.width)
        run_blocks(len(scans), block, threads, first=128, most=most)

    def verdict(self, scan: Floats, nearest: bool) -> tuple[str, list[ClassMatch]]:
        """The step that decided a finite scan's class, and the classes in reach, winner first."""
        found = Appraisal.blank(1, self.means.rows)
        self._appraise(scan[None], *found, nearest, False)
        winner, matched, degrees, distances = (part[0] for part in found)
        reached = np.flatnonzero(degrees)
        labels = np.append(winner, reached[reached != winner])
        figures = labels, degrees[labels], self._class_support[labels], distances[labels]
        best, *others = map(ClassMatch, *(each.tolist() for each in figures))
        others.sort(key=lambda each: (-each.degree, -each.support, each.distance, each.label))
        top = figures[1].max()
        rivals = [each for each in others if each.degree >= top - TOLERANCE]
        tied = [each.distance for each in rivals if each.support == best.support]
        if not matched:
            step = "nearest" if nearest else "paper"
        elif not tied:
            step = "support" if rivals else "degree"
        else:
            step = "distance" if min(tied) > best.distance + TOLERANCE else "label"
        return step, [best, *others]


def _commonest(codes: Ints, labels: Indices) -> Ints:
    """Each class's commonest code, the smallest in a tie. It stands in for a mean."""
    kinds = codes.max() + 1
    pairs, counts = np.unique(labels.astype(np.int64) * kinds + codes, return_counts=True)
    label, code = np.divmod(pairs[np.argsort(-counts, kind="stable")], kinds)
    commonest: Ints = code[np.unique(label, return_index=True)[1]]
    return commonest


def _unsigned(array: Array) -> Array:
    """Unsigned indices spare a kernel the check for a negative one."""
    return array.view(f"u{array.itemsize}")


def _parts(table: core.Table) -> tuple[Array, Array, Floats]:
    return _unsigned(table.offsets), _unsigned(table.columns), table.values


def _by_column(means: core.Table, weights: Floats) -> tuple[Any, ...]:
    if not means.sparse:
        return *_parts(means)[:2], dense(means).T.ravel(), np.zeros(0), 0.0
    columns = means.columns.astype(np.min_scalar_type(means.width))  # 16 bits get a radix sort
    order = np.argsort(columns, kind="stable")
    offsets = np.append(0, np.bincount(columns, minlength=means.width).cumsum())
    classes = np.repeat(np.arange(means.rows, dtype=np.uint32), np.diff(means.offsets))
    with np.errstate(over="ignore", invalid="ignore"):
        departures = (means.values - means.background[columns]) * weights[columns]
        norms = np.bincount(classes, departures**2, means.rows).astype(np.float64)
    return _unsigned(offsets), classes[order], departures[order], norms, float(norms.max())
