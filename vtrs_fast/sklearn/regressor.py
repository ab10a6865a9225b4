"""A locator as a regressor."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import validate_data

from vtrs_fast.arrays import Floats
from vtrs_fast.locator.locator import Locator, fit
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.sklearn.checks import checked, unmasked
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.geo import in_one_piece, within_180
from vtrs_fast.survey.scales import LOUDEST_USUAL, range_unless_dbm
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.tables import unheard_marker

_USUAL_DBM = (-100.0, -30.0)
_SCAN_CHECKS = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


class FingerprintRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A locator as a regressor from scans (a column per AP) to positions.

    A table that is plainly not in dBm, such as a scaler's output, is mapped linearly onto the
    usual dBm range. A scan that hears no known AP gets the mean training position.

    Random folds flatter it. Use `GroupKFold`, with `groups=vf.groups(vf.Survey(X, xy=y))`.

    Parameters
    ----------
    method : a name or a scikit-learn estimator
    settings : dict or None
        The method's settings, as keywords for `fit`.
    unheard : number or None
        What marks an unheard AP, beside NaN and the gaps of a sparse matrix. A fill value such
        as -100 or 0 is recognised without it.
    coordinates : "planar" or "lonlat"
    threads : int or None

    Attributes
    ----------
    locator_ : the `Locator` of the first two targets, which also gives a radius and a status.
    locators_ : one for each pair of targets.
    input_range_ : the training values mapped to -100 and -30 dBm; None for a table in dBm.
    """

    def __init__(
        self,
        method: Any = DEFAULT_METHOD,
        settings: Mapping[str, Any] | None = None,
        unheard: float | None = None,
        coordinates: str = "planar",
        threads: int | None = None,
    ):
        self.method = method
        self.settings = settings
        self.unheard = unheard
        self.coordinates = coordinates
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> "FingerprintRegressor":
        X, y = validate_data(
            self, unmasked(X), y, **_SCAN_CHECKS, multi_output=True, y_numeric=True
        )
        self.input_range_ = range_unless_dbm(X, unheard_marker(self.unheard))
        self.mean_ = y.mean(axis=0, dtype=np.float64)
        if self.coordinates == "lonlat" and y.shape[1:] == (2,):
            self.mean_ = within_180(in_one_piece(y).mean(axis=0, dtype=np.float64))
        survey = Survey(
            self._dbm(X),
            getattr(self, "feature_names_in_", None),
            unheard=self.unheard if self.input_range_ is None else None,
            coordinates=self.coordinates,
        )
        targets = np.column_stack([y, np.zeros((len(y), self.mean_.size % 2))])
        self.locators_ = [
            fit(survey.replace(xy=xy), self.method, threads=self.threads, **(self.settings or {}))
            for xy in np.hsplit(targets, targets.shape[1] // 2)
        ]
        return self

    @property
    def locator_(self) -> Locator:
        return self.locators_[0]

    def predict(self, X: Any) -> Floats:
        scans = self._dbm(checked(self, X, "locators_", **_SCAN_CHECKS))
        pairs: list[Any] = [each.locate_many(scans, self.threads).xy for each in self.locators_]
        found = np.hstack(pairs)[:, : self.mean_.size].reshape(-1, *self.mean_.shape)
        return np.where(np.isnan(found), self.mean_, found)

    def _dbm(self, X: Any) -> Any:
        if self.input_range_ is None:
            return X
        (low, high), (weak, strong) = self.input_range_, _USUAL_DBM
        X = X.astype(np.float64)
        values = X.data if issparse(X) else X
        values[values == unheard_marker(self.unheard)] = np.nan
        dbm = weak + (values - low) / (high - low) * (strong - weak)
        values[...] = np.clip(dbm, WEAKEST + 1, LOUDEST_USUAL)  # 0 would pass for a fill value
        return X
