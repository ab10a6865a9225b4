"""Rough sets as a classifier and as a feature selector."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d, validate_data

from vtrs_fast.arrays import Array, Bools, Floats, Indices, frozen
from vtrs_fast.errors import InputError
from vtrs_fast.roughset import checks
from vtrs_fast.roughset.columns import Columns, names_of, read
from vtrs_fast.roughset.conditions import Conditions, is_auto
from vtrs_fast.roughset.explanation import RuleExplanation
from vtrs_fast.roughset.reducts import reduction
from vtrs_fast.roughset.rules import DISTANCES, RuleBase
from vtrs_fast.roughset.tuning import best_thresholds, follows_deviations
from vtrs_fast.sklearn.checks import checked, unmasked
from vtrs_fast.text import quoted


def _training(estimator: Any, X: Any, y: Any) -> tuple[Columns, Array, Array, Indices]:
    """A table's columns and cells, its classes, and each row's place among them."""
    if hasattr(X, "iloc") or estimator.categorical is not None:
        # scikit-learn's own checks would refuse categories, and drop names that are not text.
        columns, cells = read(X, estimator.categorical)
        validate_data(estimator, X, y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        if y.dtype != object:
            assert_all_finite(y, input_name="y")
    else:
        cells, y = validate_data(estimator, unmasked(X), y, dtype=np.float64)
        names = getattr(estimator, "feature_names_in_", None)
        columns = Columns(range(cells.shape[1]) if names is None else tuple(names), {})
    checks.require_finite("X", cells, columns.names)
    if y.dtype != object:
        check_classification_targets(y)
    if isinstance(estimator.k, str) and not is_auto(estimator.k):
        raise InputError(f'k must be "auto" or thresholds, not {quoted(estimator.k)}')
    classes, labels = checks.labels(y, len(cells))
    return columns, cells, classes.astype(y.dtype), labels


class VTRSClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Valued tolerance rough-set rules, for any table of finite numbers and categories.

    Parameters
    ----------
    k : "auto", a number, or one number per column, in their order or by their names
        The tolerance thresholds. "auto" picks a multiple of each column's standard deviation on
        held-out training rows, and ignores constant columns.
    no_match : "nearest" or "paper"
        The answer for a row that no rule reaches, as in `RuleBase.classify`.
    threads : int or None
        By default, what OpenMP's limits and the CPU affinity allow.
    categorical : names or numbers of columns, or None
        Those that relate equal values only, beside a DataFrame's text and categories.
    distance : "auto", "euclidean" or "scaled"
        To a class's mean, as in `build_rules`. "auto" is "scaled" if the thresholds follow the
        columns' standard deviations, as automatic ones do.

    Attributes
    ----------
    k_ : the threshold of each column, in its units; infinite for one that is ignored.
    rules_ : the `RuleBase`, in the table's own names, units and classes.
    matched_share_ : about what share of new rows a rule will match.
    """

    def __init__(
        self,
        k: Any = "auto",
        no_match: str = "nearest",
        threads: int | None = None,
        categorical: Any = None,
        distance: str = "auto",
    ):
        self.k = k
        self.no_match = no_match
        self.threads = threads
        self.categorical = categorical
        self.distance = distance

    def fit(self, X: Any, y: Any) -> "VTRSClassifier":
        checks.choice("no_match", self.no_match, checks.NO_MATCH)
        distance = checks.choice("distance", self.distance, ("auto", *DISTANCES))
        columns, cells, self.classes_, labels = _training(self, X, y)
        k = best_thresholds(columns, cells, labels) if is_auto(self.k) else self.k
        conditions = Conditions.of_cells(columns, cells, k)
        scaled = distance == "scaled" or (
            distance == "auto" and follows_deviations(conditions.k, columns, cells)
        )
        classes = frozen(self.classes_.copy())
        self.rules_ = RuleBase(conditions, classes, labels, scaled, "native", self.threads)
        self.k_, self.matched_share_ = conditions.k.copy(), self.rules_.matched_share
        # The manual of 0.1.0 gives the rules' rows as (X - center_) / scale_.
        self.center_, self.scale_ = np.zeros(len(self.k_)), np.ones(len(self.k_))
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "distance" not in state:  # its rules are in other units and classes
            raise InputError("this VTRSClassifier was pickled by vtrs_fast 0.1.0: fit a new one")
        super().__setstate__(state)

    def predict(self, X: Any) -> Any:
        X = self._rows(X)
        return self.rules_.classify(X, no_match=self.no_match, threads=self.threads)

    def predict_proba(self, X: Any) -> Floats:
        """`RuleBase.scores`: they rank the classes and the rows, and are not calibrated."""
        X = self._rows(X)
        return self.rules_.scores(X, self.no_match, self.threads)

    def matched(self, X: Any) -> Bools:
        """Whether a rule matches each row. For the others, `no_match` decides."""
        X = self._rows(X)
        return self.rules_.matched(X, self.threads)

    def explain(self, row: Any) -> RuleExplanation:
        """Why one row gets its class, in the table's own names, units and classes."""
        check_is_fitted(self, "rules_")
        return self.rules_.explain(row, self.no_match)

    def _rows(self, X: Any) -> Any:
        if "rules_" in vars(self) and (hasattr(X, "iloc") or self.rules_._columns.codes):
            if np.ndim(X) != 2:
                raise InputError("X must be 2-D: for a single row, pass a table of one row")
            return validate_data(self, X, reset=False, skip_check_array=True)
        return checked(self, X, "rules_", dtype=np.float64)


class ReductSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the columns of a rough-set reduct: see `reduct`.

    Parameters
    ----------
    k : "auto", a number, or one number per column, in their order or by their names
        The tolerance thresholds. "auto" is each column's standard deviation.
    size : int or None
        How many columns to keep. By default, as many as reach the dependency of them all.
    categorical, threads : as for `VTRSClassifier`

    Attributes
    ----------
    order_ : the numbers of the columns kept, in the order chosen.
    dependencies_ : the dependency after each choice.
    k_ : the threshold of each column.
    """

    def __init__(
        self,
        k: Any = "auto",
        size: int | None = None,
        categorical: Any = None,
        threads: int | None = None,
    ):
        self.k = k
        self.size = size
        self.categorical = categorical
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: Any) -> "ReductSelector":
        columns, cells, _, labels = _training(self, X, y)
        conditions = Conditions.of_cells(columns, cells, self.k)
        steps = reduction(conditions, labels, self.size, "native", self.threads)
        self.order_ = np.array([column for column, _ in steps], np.int64)
        self.dependencies_ = np.array([reached for _, reached in steps])
        self.k_, self._columns = conditions.k.copy(), Columns(columns.names, {})
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self, "order_")
        # scikit-learn checks only names that are text, and takes any others by position.
        names = None if hasattr(self, "feature_names_in_") else names_of(X)
        if names is not None and self._columns.order("X", names, strict=False) is not None:
            raise InputError("X must have its columns in the order that they had in fit")
        return super().transform(X)

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "order_")
        return np.isin(np.arange(self.n_features_in_), self.order_)
