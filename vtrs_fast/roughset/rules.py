"""The rule base, which classifies new rows by Algorithm 2 of the paper."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, StoredArrays, frozen
from vtrs_fast.errors import InputError
from vtrs_fast.roughset import checks, reference
from vtrs_fast.roughset.classifier import Classification, Classifier, Metric, Rules
from vtrs_fast.roughset.columns import Columns
from vtrs_fast.roughset.conditions import Conditions
from vtrs_fast.roughset.explanation import RuleExplanation, RuleMatch, compare_columns
from vtrs_fast.roughset.rule_set import RuleSet
from vtrs_fast.roughset.table import Table
from vtrs_fast.roughset.types import Distance, NoMatch, RowsLike

DISTANCES = ("euclidean", "scaled")

# Looking these up in NumPy would take a twentieth of the time of classifying one scan.
_NDARRAY = np.ndarray
_FLOAT64 = np.dtype(np.float64)
_STRIDES_OF_CONTIGUOUS_ROW = (_FLOAT64.itemsize,)


class RuleBase(RuleSet):
    """The decision rules of VTRS-DR, the valued tolerance rough-set method.

    `build_rules` makes one, and cites the paper whose equations are named here. There is a rule for
    each row of the table. A rule base is immutable, can be pickled, and may be shared by threads.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
        The distinct labels, sorted.
    columns : list
        The columns' names, or their numbers.
    categories : dict
        The distinct values of each categorical column.
    k : ndarray of shape (n_columns,)
        Each column's threshold.
    distance : {"euclidean", "scaled"}
        How the distance to a class's mean is measured.
    credibility : ndarray of shape (n_rows,)
        How far each rule can be trusted, from 0 to 1.
    support : ndarray of shape (n_rows,)
        The number of rows that are related to each rule's row.
    matched_share : float
        An estimate of the fraction of new rows that some rule will match.
    relation : scipy.sparse.csr_array
        The relation between the rows. Each use computes it again.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> rules = vf.build_rules([[0], [1], [2], [9]], ["a", "a", "b", "b"], k=2)
    >>> len(rules), rules.classes.tolist()
    (4, ['a', 'b'])
    """

    def __init__(
        self,
        conditions: Conditions,
        classes: Array,
        labels: Indices,
        is_scaled: bool,
        backend: str,
        threads: int | None,
        known_quality: tuple[Floats, Ints] | None = None,
    ) -> None:
        super().__init__(conditions, classes, labels, backend, threads, known_quality)
        self._is_scaled = is_scaled
        self._backend = backend
        self._threads = threads
        # The kernel for one scan. It is set by the first such call, unless there are categories.
        self._classify_one: Callable[[Floats, bool], int] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (
            self._table.arrays(),
            self._k,
            self._classes,
            self._labels,
            self._backend,
            self._threads,
            (self._credibility, self._support),
            self._columns,
            self._is_scaled,
        )

    def __repr__(self) -> str:
        sizes = f"rules={len(self)} columns={len(self._k)} classes={len(self._classes)}"
        return f"<RuleBase {sizes} matched_share={self.matched_share:.0%}>"

    @property
    def distance(self) -> Distance:
        """How the distance to a class's mean is measured: see `build_rules`."""
        return "scaled" if self._is_scaled else "euclidean"

    def classify(
        self,
        scans: RowsLike,
        backend: Literal["numba", "reference"] = "numba",
        no_match: NoMatch = "nearest",
        threads: int | None = None,
    ) -> Any:
        """Classify new rows (Algorithm 2).

        The class with the largest degree wins: see `degrees`. Ties go to the largest class
        support, then to the nearest mean, and then to the smallest label.

        Parameters
        ----------
        scans : array-like, DataFrame or mapping
            One row, or a table of rows, with the columns that the rules were built from.
        backend : {"numba", "reference"}, default "numba"
            Compiled code, or plain Python that suits only small tables.
        no_match : {"nearest", "paper"}, default "nearest"
            The answer if no rule matches: the class with the nearest mean, or the one with the
            largest class support, as in the paper.
        threads : int, optional
            The number of threads. By default, it uses all cores that the process may use.

        Returns
        -------
        ndarray or label
            An array of labels for a table, or one label for one row.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> rules = vf.build_rules([[0], [1], [2], [9]], ["a", "a", "b", "b"], k=2)
        >>> rules.classify([[0.5], [8]]).tolist()
        ['a', 'b']
        """
        # A shortcut for one plain array, since the full checks take longer than the kernel.
        classify_one = self._classify_one
        nearest = no_match == "nearest"
        if (
            classify_one is not None
            and type(scans) is _NDARRAY
            and backend == "numba"
            and (nearest or no_match == "paper")
            and (threads is None or (type(threads) is int and threads > 0))
        ):
            if scans.dtype == _FLOAT64 and scans.strides == _STRIDES_OF_CONTIGUOUS_ROW:
                number = classify_one(scans, nearest)
            elif scans.ndim == 1 and scans.dtype.kind in "iuf":
                number = classify_one(scans.astype(_FLOAT64), nearest)
            else:
                number = -1
            if number >= 0:  # Otherwise the full checks below say what is wrong.
                return self._classes[number]

        checks.choice("backend", backend, ("numba", "reference"))
        given = self._checked_cells(scans, no_match, threads)
        if backend == "reference":
            return self._classes.take(self._classify_by_reference(given, no_match))
        if given.ndim == 2:
            result = self._classify_rows(given, no_match, threads, by_class=False)
            return self._classes.take(result.classes)
        cells = np.array(given, _FLOAT64)
        checks.require_finite("scans", cells, self._columns.names)
        if not self._columns.codes:
            self._classify_one = self._classifier.classify_one
        return self._classes[self._classifier.classify_one(cells, nearest)]

    def matched(self, scans: RowsLike, threads: int | None = None) -> Bools:
        """Find the rows that some rule matches. `no_match` decides the class of the others.

        Parameters
        ----------
        scans : array-like, DataFrame or mapping
            One row, or a table of rows, with the columns that the rules were built from.
        threads : int, optional
            The number of threads. By default, it uses all cores that the process may use.

        Returns
        -------
        ndarray of bool, of shape (n_scans,)
            For one row, it is one bool.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> rules = vf.build_rules([[0], [1], [2], [9]], ["a", "a", "b", "b"], k=2)
        >>> rules.matched([[0.5], [5]]).tolist()
        [True, False]
        """
        given = self._checked_cells(scans, "paper", threads)
        result = self._classify_rows(given, "paper", threads, by_class=False)
        return _shaped_like(given, result.matched)

    def degrees(self, scans: RowsLike, threads: int | None = None) -> Floats:
        """Measure how well rows match each class, from 0 to 1 (step 1 of Algorithm 2).

        A row's degree in a rule is the smaller of its relation to the rule and the rule's
        credibility. Its degree in a class is its largest degree in any rule of that class.

        Parameters
        ----------
        scans : array-like, DataFrame or mapping
            One row, or a table of rows, with the columns that the rules were built from.
        threads : int, optional
            The number of threads. By default, it uses all cores that the process may use.

        Returns
        -------
        ndarray of shape (n_scans, n_classes)
            The degrees, in the order of `classes`. For one row, it is 1-D.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> rules = vf.build_rules([[0], [1], [2], [9]], ["a", "a", "b", "b"], k=2)
        >>> rules.degrees([0.5]).tolist()
        [0.5, 0.25]
        """
        given = self._checked_cells(scans, "paper", threads)
        result = self._classify_rows(given, "paper", threads, by_class=True)
        return _shaped_like(given, result.degrees)

    def scores(
        self, scans: RowsLike, no_match: NoMatch = "nearest", threads: int | None = None
    ) -> Floats:
        """Score each class for each row. The scores suit ranking, but are not calibrated.

        A score is the class's degree, plus a little for a near mean, so that classes without a
        matching rule are ranked too. The class that `classify` gives always has the largest.

        Parameters
        ----------
        scans : array-like, DataFrame or mapping
            One row, or a table of rows, with the columns that the rules were built from.
        no_match : {"nearest", "paper"}, default "nearest"
            The answer if no rule matches: the class with the nearest mean, or the one with the
            largest class support, as in the paper.
        threads : int, optional
            The number of threads. By default, it uses all cores that the process may use.

        Returns
        -------
        ndarray of shape (n_scans, n_classes)
            The scores, in the order of `classes`. Those of a row sum to 1. For one row, it is 1-D.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> rules = vf.build_rules([[0], [1], [2], [9]], ["a", "a", "b", "b"], k=2)
        >>> rules.scores([0.5]).round(2).tolist()
        [0.74, 0.26]
        """
        given = self._checked_cells(scans, no_match, threads)
        result = self._classify_rows(given, no_match, threads, by_class=True)
        return _shaped_like(given, result.scores())

    def explain(self, scan: RowsLike, no_match: NoMatch = "nearest") -> RuleExplanation:
        """Explain why one row gets its class.

        Parameters
        ----------
        scan : array-like of shape (n_columns,), Series or mapping
            The row's values, in the columns' order or by name.
        no_match : {"nearest", "paper"}, default "nearest"
            The answer if no rule matches: the class with the nearest mean, or the one with the
            largest class support, as in the paper.

        Returns
        -------
        RuleExplanation
            The related rules, and the step that decided the class. Print it to read it.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> rules = vf.build_rules([[0], [1], [2], [9]], ["a", "a", "b", "b"], k=2)
        >>> rules.explain([5]).step
        'nearest'
        """
        given = self._checked_cells(scan, no_match, None, "scan")
        cells = np.array(given, _FLOAT64, order="C")
        if hasattr(scan, "columns") and len(cells) == 1:
            cells = cells[0]
        if cells.ndim != 1:
            raise InputError(f"scan must be one scan, in 1-D, not of shape {cells.shape}")
        checks.require_finite("scan", cells, self._columns.names)

        step, numbered = self._classifier.rank_classes(cells, no_match == "nearest")
        classes = [each._replace(label=self._classes.item(each.label)) for each in numbered]
        label = classes[0].label
        rules = self._related_rules(cells)
        if step in checks.NO_MATCH:
            compared_with = self._classifier.means.row(numbered[0].label)
        else:
            best_rule = next(rule for rule in rules if rule.label == label)
            compared_with = self._table.row(best_rule.row)
        columns = compare_columns(self._columns, self._k, cells, compared_with)
        return RuleExplanation(label, step, classes, rules, columns)

    def warmup(self) -> Self:
        """Compute the class means and load the compiled code now, so that no later call waits.

        Returns
        -------
        RuleBase
            This rule base.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> rules = vf.build_rules([[0], [1], [2], [9]], ["a", "a", "b", "b"], k=2)
        >>> rules.warmup() is rules
        True
        """
        scan = self._columns.decode(self._table.row(0))
        self.classify(scan)
        self.explain(scan)
        return self

    @lazy
    def _metric(self) -> Metric:
        return Metric.of(self._k, self._columns.categorical, self._is_scaled)

    @lazy
    def _classifier(self) -> Classifier:
        rules = Rules(self._labels, self._credibility, self._support)
        k = self._conditions.finite_k
        return Classifier.of(self._table, self._engine.granules, rules, k, self._metric)

    def _related_rules(self, cells: Floats) -> list[RuleMatch]:
        """The rules that are related to a scan, the one with the largest degree first."""
        rows, relations = self._engine.related_rows(cells)
        credibility = self._credibility[rows]
        degrees = np.minimum(relations, credibility)
        order = np.argsort(-degrees, kind="stable")
        fields = rows, self._classes[self._labels[rows]], relations, credibility, degrees
        return list(map(RuleMatch, *(field[order].tolist() for field in fields)))

    def _checked_cells(
        self, scans: RowsLike, no_match: str, threads: int | None, name: str = "scans"
    ) -> Array:
        """Check the options, and return the scans as numbers in the order of the columns."""
        if threads is not None:
            thread_count(threads)
        checks.choice("no_match", no_match, checks.NO_MATCH)
        return self._columns.cells(name, scans)

    def _classify_rows(
        self, given: Array, no_match: str, threads: int | None, *, by_class: bool
    ) -> Classification:
        nearest = no_match == "nearest"
        result = self._classifier.classify(np.atleast_2d(given), nearest, threads, by_class)
        if result.classes.min(initial=0) < 0:
            checks.require_finite("scans", given, self._columns.names)
            raise InputError("scans changed while they were being read")
        return result

    def _classify_by_reference(self, given: Array, no_match: str) -> Ints:
        checks.require_finite("scans", given, self._columns.names)
        numbers = reference.classify(
            np.atleast_2d(given).astype(np.float64).tolist(),
            self._table.cells().tolist(),
            self._conditions.finite_k.tolist(),
            reference.classes(self._labels.tolist()),
            self._credibility.tolist(),
            self._support.tolist(),
            no_match,
            self._metric.weights.tolist(),
            self._metric.widest_gaps.tolist(),
        )
        return np.array(numbers, np.int64).reshape(given.shape[:-1])


def _shaped_like(given: Array, results: Array) -> Array:
    """All the results for a table of scans, or the only one for a single scan."""
    return results if given.ndim == 2 else results[0]


def _unpickle(
    table_arrays: dict[str, Array],
    k: Floats,
    classes: Array,
    labels: Indices,
    backend: str,
    threads: int | None,
    quality: tuple[Floats, Ints],
    columns: Columns,
    is_scaled: bool,
) -> RuleBase:
    """Rebuild a rule base, with a new index since the C++ one cannot be pickled."""
    table = Table.restore(StoredArrays(table_arrays), len(k))
    conditions = Conditions(table, columns, frozen(k))
    return RuleBase(
        conditions, frozen(classes), frozen(labels), is_scaled, backend, threads, quality
    )
