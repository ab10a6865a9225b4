"""A locator as a scikit-learn regressor."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse, sparray, spmatrix
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from vtrs_fast.arrays import Array, Floats
from vtrs_fast.locator.fitting import fit
from vtrs_fast.locator.locator import Locator
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.sklearn.checks import masked_as_nan, table_to_predict
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.geo import in_one_piece, within_180
from vtrs_fast.survey.readings import LOUDEST_USUAL_DBM
from vtrs_fast.survey.scales import range_unless_dbm
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.tables import unheard_marker

# A table that is not in dBm is mapped onto this range.
_WEAK_DBM = -100.0
_STRONG_DBM = -30.0
_VALIDATION_OPTIONS = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


class FingerprintRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A regressor from Wi-Fi scans, with a column for each AP, to positions.

    It wraps `vtrs_fast.fit`. A table that is clearly not in dBm, such as a scaler's output, is
    mapped linearly onto -100 to -30 dBm. A scan with no known AP gets the mean training position.

    Random folds put nearly equal scans on both sides, which makes the error look too small. Use
    `GroupKFold`, with `groups=vf.groups(vf.Survey(X, xy=y))`.

    Parameters
    ----------
    method : str or scikit-learn estimator, default "graded"
        The positioning method, as for `vtrs_fast.fit`.
    settings : dict, optional
        The method's settings, as keywords for `vtrs_fast.fit`.
    unheard : float, optional
        The value that marks an AP as not heard. NaN and the gaps of a sparse matrix always do. A
        fill value such as -100 or 0 is recognised without this.
    coordinates : {"planar", "lonlat"}, default "planar"
        Whether `y` has x and y on a plane, or longitude and latitude in degrees.
    threads : int, optional
        The number of threads. By default, it uses all cores that the process may use.

    Attributes
    ----------
    locator_ : Locator
        The locator of the first two columns of `y`. Its fixes also have a radius and a status.
    locators_ : list of Locator
        A locator for each pair of columns of `y`.
    input_range_ : tuple of two floats, or None
        The input values that are mapped to -100 and -30 dBm. It is None for a table in dBm.
    mean_ : ndarray
        The mean training position.
    n_features_in_ : int
        The number of APs.
    feature_names_in_ : ndarray of shape (n_features,)
        The APs' names. It exists only if `X` had names that were all text.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> from vtrs_fast.sklearn import FingerprintRegressor
    >>> train = vf.simulate(floors=1, scans_per_place=2)
    >>> test = vf.simulate(floors=1, scans_per_place=1, visit=1)
    >>> model = FingerprintRegressor().fit(train.rss, train.xy)
    >>> bool(model.score(test.rss, test.xy) > 0.8)
    True
    """

    def __init__(
        self,
        method: str | BaseEstimator = DEFAULT_METHOD,
        settings: Mapping[str, object] | None = None,
        unheard: float | None = None,
        coordinates: Literal["planar", "lonlat"] = "planar",
        threads: int | None = None,
    ) -> None:
        self.method = method
        self.settings = settings
        self.unheard = unheard
        self.coordinates = coordinates
        self.threads = threads

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: ArrayLike | sparray | spmatrix, y: ArrayLike) -> Self:
        """Learn a site from scans at known positions.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_scans, n_aps)
            The readings.
        y : array-like of shape (n_scans,) or (n_scans, n_targets)
            The positions, usually as two columns.

        Returns
        -------
        FingerprintRegressor
            This estimator.

        Examples
        --------
        >>> from vtrs_fast.sklearn import FingerprintRegressor
        >>> model = FingerprintRegressor().fit([[-40, -80], [-80, -40]], [[0, 0], [10, 0]])
        >>> model.locator_.method
        'graded'
        """
        scans, targets = validate_data(
            self, masked_as_nan(X), y, **_VALIDATION_OPTIONS, multi_output=True, y_numeric=True
        )
        self.input_range_ = range_unless_dbm(scans, unheard_marker(self.unheard))
        self.mean_ = self._mean_position(targets)
        survey = Survey(
            self._in_dbm(scans),
            getattr(self, "feature_names_in_", None),
            # Mapping onto dBm turns the marker into NaN.
            unheard=self.unheard if self.input_range_ is None else None,
            coordinates=self.coordinates,
        )
        settings: Mapping[str, Any] = self.settings or {}
        self.locators_ = [
            fit(survey.replace(xy=xy), self.method, threads=self.threads, **settings)
            for xy in _column_pairs(targets)
        ]
        return self

    @property
    def locator_(self) -> Locator:
        """The locator of the first two columns of `y`."""
        return self.locators_[0]

    def predict(self, X: ArrayLike | sparray | spmatrix) -> Floats:
        """Locate scans.

        Parameters
        ----------
        X : array-like, DataFrame or sparse matrix of shape (n_scans, n_aps)
            Readings with the same columns and units as in `fit`.

        Returns
        -------
        ndarray of shape (n_scans,) or (n_scans, n_targets)
            The positions, with the same columns as `y` had.

        Examples
        --------
        >>> from vtrs_fast.sklearn import FingerprintRegressor
        >>> model = FingerprintRegressor().fit([[-40, -80], [-80, -40]], [[0, 0], [10, 0]])
        >>> model.predict([[float("nan"), float("nan")]]).tolist()  # No AP was heard.
        [[5.0, 0.0]]
        """
        scans = self._in_dbm(table_to_predict(self, X, "locators_", **_VALIDATION_OPTIONS))
        pairs: list[Any] = [each.locate_many(scans, self.threads).xy for each in self.locators_]
        target_count = self.mean_.size
        positions = np.hstack(pairs)[:, :target_count]
        positions = positions.reshape(-1, *self.mean_.shape)  # It is 1-D if `y` was.
        return np.where(np.isnan(positions), self.mean_, positions)

    def _mean_position(self, targets: Array) -> Any:
        if self.coordinates == "lonlat" and targets.shape[1:] == (2,):
            # A plain mean would be wrong for a site that crosses longitude 180.
            return within_180(in_one_piece(targets).mean(axis=0, dtype=np.float64))
        return targets.mean(axis=0, dtype=np.float64)

    def _in_dbm(self, scans: Any) -> Any:
        """The table itself if it is in dBm, and otherwise a copy that is mapped onto dBm."""
        if self.input_range_ is None:
            return scans
        low, high = self.input_range_
        scans = scans.astype(np.float64)
        values = scans.data if issparse(scans) else scans
        values[values == unheard_marker(self.unheard)] = np.nan
        dbm = _WEAK_DBM + (values - low) / (high - low) * (_STRONG_DBM - _WEAK_DBM)
        # The upper limit is below 0, because a reading of 0 would be taken for a fill value.
        values[...] = np.clip(dbm, WEAKEST + 1, LOUDEST_USUAL_DBM)
        return scans


def _column_pairs(targets: Array) -> list[Floats]:
    """Split the targets into pairs of columns, since a locator learns exactly two.

    An odd last column is paired with zeros.
    """
    columns = targets.reshape(len(targets), -1).astype(np.float64)
    if columns.shape[1] % 2:
        columns = np.column_stack([columns, np.zeros(len(columns))])
    return np.hsplit(columns, columns.shape[1] // 2)
