"""The relation, and the rule base: the public face of the rough-set core."""

import os
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from vtrs_fast._util.files import replacing
from vtrs_fast._util.lazy import lazy
from vtrs_fast._util.parallel import thread_count
from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, StoredArrays, frozen
from vtrs_fast.errors import InputError
from vtrs_fast.roughset import checks, reference
from vtrs_fast.roughset.classifier import Appraisal, Classifier, Metric, Rules
from vtrs_fast.roughset.columns import Columns
from vtrs_fast.roughset.conditions import Conditions, is_auto
from vtrs_fast.roughset.explanation import RuleExplanation, RuleMatch, compared, sentence
from vtrs_fast.roughset.export import RuleTable
from vtrs_fast.roughset.table import Table
from vtrs_fast.text import quoted, some_of

DISTANCES = ("euclidean", "scaled")

# For `classify` of one scan, where looking a name up in NumPy takes a twentieth of the time.
_NDARRAY = np.ndarray
_FLOAT64 = np.dtype(np.float64)
_CONTIGUOUS_ROW = (_FLOAT64.itemsize,)  # its strides


def relation(
    X: Any, k: Any, backend: str = "native", threads: int | None = None, *, categorical: Any = None
) -> Any:
    """The valued tolerance relation between the rows of `X`, as a `scipy.sparse.csr_array`.

    R(u, v) is the least, over the columns j, of max(0, k_j - |u_j - v_j|) / k_j. Only pairs with
    R > 0 are stored, the diagonal among them. `k` and `categorical` are as in `build_rules`.
    """
    return (
        Conditions.of(X, k, categorical).engine(backend, np.zeros(0, np.int32), threads).relation()
    )


def build_rules(
    X: Any,
    y: Any,
    k: Any,
    backend: str = "native",
    threads: int | None = None,
    *,
    categorical: Any = None,
    distance: str | None = None,
) -> "RuleBase":
    """Algorithm 1: a rule for each row of `X`, which names its label in `y`.

    `k` is one number, one per column in order or by name, or "auto" for each column's standard
    deviation. The `categorical` columns, and a DataFrame's text and categories, relate equal values
    only. `distance`, to a class's mean, is the paper's "euclidean" or, as with "auto", "scaled":
    in units of k.
    """
    if distance is None:
        distance = DISTANCES[is_auto(k)]
    scaled = checks.choice("distance", distance, DISTANCES) == "scaled"
    conditions = Conditions.of(X, k, categorical)
    classes, labels = checks.labels(y, conditions.table.rows)
    return RuleBase(conditions, classes, labels, scaled, backend, threads)


def _unpickle(
    cells: dict[str, Array],
    k: Floats,
    classes: Array,
    labels: Indices,
    backend: str,
    threads: int | None,
    judged: tuple[Floats, Ints],
    columns: Columns | None = None,
    scaled: bool = False,
) -> "RuleBase":
    table = Table.restore(StoredArrays(cells), len(k))
    conditions = Conditions(table, columns or Columns(range(len(k)), {}), frozen(k))
    return RuleBase(conditions, frozen(classes), frozen(labels), scaled, backend, threads, judged)


class RuleBase:
    """Decision rules, from `build_rules`. It is immutable, and threads may share it."""

    def __init__(
        self,
        conditions: Conditions,
        classes: Array,
        labels: Indices,
        scaled: bool,
        backend: str,
        threads: int | None,
        judged: tuple[Floats, Ints] | None = None,
    ) -> None:
        self._conditions, self._classes, self._labels = conditions, classes, labels
        self._table, self._columns, self._k = conditions
        self._scaled, self._backend, self._threads = scaled, backend, threads
        self._engine = conditions.engine(backend, labels, threads)
        credibility, support = judged or self._engine.judged[1:]
        self._credibility, self._support = frozen(credibility), frozen(support)
        self._one: Callable[[Floats, bool], int] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        parts = (self._table.arrays(), self._k, self._classes, self._labels, self._backend)
        judged = self._credibility, self._support
        return _unpickle, (*parts, self._threads, judged, self._columns, self._scaled)

    def __len__(self) -> int:
        return self._table.rows

    def __repr__(self) -> str:
        sizes = f"rules={len(self)} columns={len(self._k)} classes={len(self._classes)}"
        return f"<RuleBase {sizes} matched_share={self.matched_share:.0%}>"

    @property
    def columns(self) -> list[Any]:
        """The columns' names, or their numbers if the table had no names."""
        return list(self._columns.names)

    @property
    def categories(self) -> dict[Any, list[Any]]:
        """The values of each categorical column."""
        return {self._columns.names[j]: list(codes) for j, codes in self._columns.codes.items()}

    @property
    def distance(self) -> str:
        return DISTANCES[self._scaled]

    @property
    def matched_share(self) -> float:
        """The share of the rules that are credible and reach another row.

        About that share of new rows will match a rule, and the rest go by `no_match`.
        """
        return float(np.mean((self._support > 1) & (self._credibility > 0)))

    @property
    def classes(self) -> Array:
        """The distinct labels, sorted."""
        return self._classes

    @property
    def k(self) -> Floats:
        """Each column's threshold."""
        return self._k

    @property
    def credibility(self) -> Floats:
        """Eq. 9, for each row's rule."""
        return self._credibility

    @property
    def support(self) -> Ints:
        """Eq. 10: the size of each row's granule."""
        return self._support

    @property
    def relation(self) -> Any:
        """What `relation(X, k)` gives. The rules hold no pairs, so each use computes it anew."""
        return self._engine.relation()

    def granule(self, i: int) -> Ints:
        """Eq. 3: the rows related to row i, ascending."""
        return self._engine.around(self._table.row(self._row(i)))[0]

    def lower(self, label: Any) -> Ints:
        """Eq. 4: the rows whose granules lie inside a class."""
        return self._engine.approximation("lower", self._number(label))

    def upper(self, label: Any) -> Ints:
        """Eq. 5: the rows whose granules meet a class."""
        return self._engine.approximation("upper", self._number(label))

    def lower_membership(self, label: Any) -> Floats:
        """Eq. 6, for each row."""
        return self._engine.membership("lower", self._number(label))

    def upper_membership(self, label: Any) -> Floats:
        """Eq. 7, for each row."""
        return self._engine.membership("upper", self._number(label))

    def classify(
        self,
        scans: Any,
        backend: str = "numba",
        no_match: str = "nearest",
        threads: int | None = None,
    ) -> Any:
        """Algorithm 2: a label for each row of a 2-D input, or one label for a 1-D input.

        A scan that no rule matches gets the class with the nearest mean or, with
        `no_match="paper"`, the one with the largest class support.
        """
        one = self._one
        if (
            one is not None
            and type(scans) is _NDARRAY
            and backend == "numba"
            and ((nearest := no_match == "nearest") or no_match == "paper")
            and (threads is None or (type(threads) is int and threads > 0))
        ):
            if scans.dtype == _FLOAT64 and scans.strides == _CONTIGUOUS_ROW:
                number = one(scans, nearest)
            elif scans.ndim == 1 and scans.dtype.kind in "iuf":
                number = one(scans.astype(_FLOAT64), nearest)
            else:
                number = -1
            if number >= 0:  # otherwise the checks below say what is wrong
                return self._classes[number]

        if checks.choice("backend", backend, ("numba", "reference")) == "reference":
            numbers = self._by_reference(scans, no_match, threads)
            return self._classes.take(numbers)
        given, nearest = self._scans(scans, no_match, threads)
        if given.ndim == 2:
            return self._classes.take(self._appraise(given, nearest, threads, False).classes)
        cells = np.array(given, _FLOAT64)
        checks.require_finite("scans", cells, self._columns.names)
        if not self._columns.codes:
            self._one = self._classifier.one
        return self._classes[self._classifier.one(cells, nearest)]

    def matched(self, scans: Any, threads: int | None = None) -> Bools:
        """Whether a rule matches each scan. For the others, `no_match` decides."""
        return self._appraised(scans, "paper", threads, False, lambda found: found.matched)

    def degrees(self, scans: Any, threads: int | None = None) -> Floats:
        """Step 1 of Algorithm 2: each scan's degree in each of `classes`."""
        return self._appraised(scans, "paper", threads, True, lambda found: found.degrees)

    def scores(self, scans: Any, no_match: str = "nearest", threads: int | None = None) -> Floats:
        """For each scan, a score for each of `classes`. They sum to 1, and are not calibrated.

        A class scores its degree and, far less, the nearness of its mean, which ranks those that no
        rule names. The class that `classify` gives always has the largest.
        """
        return self._appraised(scans, no_match, threads, True, Appraisal.scores)

    def explain(self, scan: Any, no_match: str = "nearest") -> RuleExplanation:
        """The rules in reach of one scan, their degrees, and the step that decided its class."""
        given, nearest = self._scans(scan, no_match, None, "scan")
        cells = np.array(given, _FLOAT64, order="C")
        if hasattr(scan, "columns") and len(cells) == 1:
            cells = cells[0]
        if cells.ndim != 1:
            raise InputError(f"scan must be one scan, in 1-D, not of shape {cells.shape}")
        checks.require_finite("scan", cells, self._columns.names)
        step, ranked = self._classifier.verdict(cells, nearest)
        classes = [each._replace(label=self._classes.item(each.label)) for each in ranked]
        rows, related = self._engine.around(cells)
        credibility = self._credibility[rows]
        degrees = np.minimum(related, credibility)
        order = np.argsort(-degrees, kind="stable")
        figures = (rows, self._classes[self._labels[rows]], related, credibility, degrees)
        rules = list(map(RuleMatch, *(each[order].tolist() for each in figures)))
        if step in checks.NO_MATCH:
            other = self._classifier.means.row(ranked[0].label)
        else:
            other = self._table.row(next(r.row for r in rules if r.label == classes[0].label))
        columns = compared(self._columns, self._k, cells, other)
        return RuleExplanation(classes[0].label, step, classes, rules, columns)

    def warmup(self) -> "RuleBase":
        """Take the class means and compile the matching now, so that no later call has to."""
        scan = self._columns.shown(self._table.row(0))
        self.classify(scan)
        self.explain(scan)
        return self

    def rule(self, i: int) -> str:
        """Row i's rule as a sentence."""
        row = self._row(i)
        return (
            f"if {sentence(self._columns, self._k, self._table.row(row))} "
            f"then {quoted(self._classes.item(self._labels[row]))} "
            f"(credibility {self._credibility[row]:.3g}, support {self._support[row]})"
        )

    def table(self, names: Sequence[str] | None = None) -> dict[str, Array]:
        """The paper's Table 3, as columns by name: `pandas.DataFrame` takes it as it is.

        `names` are for the conditions, and default to the table's own, or x0, x1 and so on.
        """
        return self._rule_table().to_dict(names)

    def to_csv(self, path: str | os.PathLike[str], names: Sequence[str] | None = None) -> None:
        """Write `table(names)`. Text that a spreadsheet would run gets an apostrophe before it."""
        with replacing(path) as draft:
            self._rule_table().write(draft, names)

    def _rule_table(self) -> RuleTable:
        outcomes = {"credibility": self._credibility, "support": self._support}
        return RuleTable(
            self._table, self._columns, {"class": self._classes[self._labels], **outcomes}
        )

    def _row(self, i: int) -> int:
        if isinstance(i, bool) or not isinstance(i, Integral):
            raise TypeError(f"i must be a row number, not {quoted(i)}")
        if not -len(self) <= i < len(self):
            raise InputError(f"i must be a row from 0 to {len(self) - 1:,}, not {i}")
        return int(i) % len(self)

    def _number(self, label: Any) -> int:
        is_text = isinstance(self._classes[0], str | bytes)
        if np.isscalar(label) and isinstance(label, str | bytes) == is_text:
            for number in np.flatnonzero(self._classes == label):
                return int(number)
        raise InputError(
            f"label {quoted(label)} is no class: they are {some_of(self._classes[:5].tolist())}"
        )

    @lazy
    def _metric(self) -> Metric:
        return Metric.of(self._k, self._columns.categorical, self._scaled)

    @lazy
    def _classifier(self) -> Classifier:
        rules, k = Rules(self._labels, self._credibility, self._support), self._conditions.finite_k
        return Classifier.of(self._table, self._engine.granules, rules, k, self._metric)

    def _scans(
        self, scans: Any, no_match: str, threads: int | None, name: str = "scans"
    ) -> tuple[Array, bool]:
        """Their cells, and whether `no_match` is "nearest", once the options have been checked."""
        if threads is not None:
            thread_count(threads)
        nearest = checks.choice("no_match", no_match, checks.NO_MATCH) == "nearest"
        return self._columns.cells(name, scans), nearest

    def _appraised(
        self,
        scans: Any,
        no_match: str,
        threads: int | None,
        by_class: bool,
        part: Callable[[Appraisal], Array],
    ) -> Array:
        given, nearest = self._scans(scans, no_match, threads)
        result = part(self._appraise(given, nearest, threads, by_class))
        return result if given.ndim == 2 else result[0]

    def _appraise(
        self, given: Array, nearest: bool, threads: int | None, by_class: bool
    ) -> Appraisal:
        found = self._classifier.appraise(np.atleast_2d(given), nearest, threads, by_class)
        if found.classes.min(initial=0) < 0:
            checks.require_finite("scans", given, self._columns.names)
            raise InputError("scans changed while they were being read")
        return found

    def _by_reference(self, scans: Any, no_match: str, threads: int | None) -> Ints:
        given = self._scans(scans, no_match, threads)[0]
        checks.require_finite("scans", given, self._columns.names)
        numbers = reference.classify(
            np.atleast_2d(given).astype(np.float64).tolist(),
            self._table.cells().tolist(),
            self._conditions.finite_k.tolist(),
            reference.classes(self._labels.tolist()),
            self._credibility.tolist(),
            self._support.tolist(),
            no_match,
            *(each.tolist() for each in self._metric),
        )
        return np.array(numbers, np.int64).reshape(given.shape[:-1])
