"""A rough-set reduct as a scikit-learn feature selector."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from vtrs_fast.arrays import Bools
from vtrs_fast.errors import InputError
from vtrs_fast.roughset.columns import Columns, names_of
from vtrs_fast.roughset.conditions import Conditions
from vtrs_fast.roughset.reducts import reduction
from vtrs_fast.roughset.types import ColumnSelection, Thresholds
from vtrs_fast.sklearn.checks import decision_table


class ReductSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A feature selector that keeps a reduct: a few columns that separate the classes as all do.

    It adds one column at a time, each time the one that raises the rough-set dependency most. See
    `vtrs_fast.reduct`.

    Parameters
    ----------
    k : "auto", float, sequence or mapping, default "auto"
        The tolerance threshold: one for all columns, or one for each, in their order or by name.
        "auto" is each column's standard deviation.
    size : int, optional
        The number of columns to keep. By default, it stops at the dependency of the whole table.
    categorical : list of column names or numbers, optional
        Columns in which only equal values match. A DataFrame's columns of text or categories are
        treated so without being listed.
    threads : int, optional
        The number of threads. By default, it uses all cores that the process may use.

    Attributes
    ----------
    order_ : ndarray of int
        The numbers of the columns that are kept, in the order in which they were chosen.
    dependencies_ : ndarray of float
        The dependency after each choice, from 0 to 1.
    k_ : ndarray of shape (n_features,)
        The threshold of each column.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names. It exists only if they were all text.

    Examples
    --------
    >>> from vtrs_fast.sklearn import ReductSelector
    >>> X = [[5, 0], [7, 1], [5, 8], [7, 9]]
    >>> ReductSelector(k=2).fit(X, ["low", "low", "high", "high"]).get_support().tolist()
    [False, True]
    """

    def __init__(
        self,
        k: Thresholds = "auto",
        size: int | None = None,
        categorical: ColumnSelection | None = None,
        threads: int | None = None,
    ) -> None:
        self.k = k
        self.size = size
        self.categorical = categorical
        self.threads = threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Finite numbers and categories. Missing values are refused.
        y : array-like of shape (n_samples,)
            The class of each row.

        Returns
        -------
        ReductSelector
            This estimator.

        Examples
        --------
        >>> from vtrs_fast.sklearn import ReductSelector
        >>> ReductSelector(k=2).fit([[5, 0], [5, 9]], ["low", "high"]).order_.tolist()
        [1]
        """
        table = decision_table(self, X, y)
        conditions = Conditions.of_cells(table.columns, table.cells, self.k)
        steps = reduction(conditions, table.class_of_row, self.size, "native", self.threads)
        self.order_ = np.array([column for column, _ in steps], np.int64)
        self.dependencies_ = np.array([dependency for _, dependency in steps])
        self.k_ = conditions.k.copy()
        self._columns = Columns(table.columns.names, {})
        return self

    def transform(self, X: ArrayLike) -> Any:
        """Keep only the chosen columns, in their original order.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the same columns as in `fit`.

        Returns
        -------
        ndarray or DataFrame
            An array, unless scikit-learn's `set_output` asks for a DataFrame.

        Examples
        --------
        >>> from vtrs_fast.sklearn import ReductSelector
        >>> selector = ReductSelector(k=2).fit([[5, 0], [5, 9]], ["low", "high"])
        >>> selector.transform([[6, 3]]).tolist()
        [[3]]
        """
        check_is_fitted(self, "order_")
        # scikit-learn checks only names that are text. It would take any others by position.
        if not hasattr(self, "feature_names_in_"):
            self._require_order_of_fit(names_of(X))
        return super().transform(X)

    def _require_order_of_fit(self, names: list[Any] | None) -> None:
        if names is None:
            return
        reordering = self._columns.order("X", names, strict=False)
        if reordering is not None:
            raise InputError("X must have its columns in the order that they had in fit")

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self, "order_")
        return np.isin(np.arange(self.n_features_in_), self.order_)
