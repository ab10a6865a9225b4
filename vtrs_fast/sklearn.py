"""scikit-learn estimators over `build_rules` and `fit`. See docs/integrations.md."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats, Ints
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.locator.locator import Locator, fit
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.roughset import build_rules
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.geo import in_one_piece, within_180
from vtrs_fast.survey.scales import range_unless_dbm
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.tables import is_named_series, numbers, unheard_marker
from vtrs_fast.text import quoted, some_of

import_extra("sklearn", "sklearn", "vtrs_fast.sklearn")

from scipy.sparse import issparse  # noqa: E402
from scipy.spatial.distance import cdist  # noqa: E402
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

__all__ = ["FingerprintRegressor", "VTRSClassifier"]

_WIDTHS = (0.25, 1.0, 1.5, 2.25, 3.5, 5.0)  # thresholds to try, in gaps between neighbouring rows
_TRIAL_ROWS, _TRIAL_ANSWERS, _TRIAL_FOLDS = 4000, 800, 5
_PAST_THE_BEST = 0.93
_GAP_ROWS = 48
_FAR = 1e100  # standard deviations; its square is still finite
_USUAL_DBM = (-100.0, -30.0)
_SCAN_CHECKS = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


def _unmasked(X: Any) -> Any:
    """NaN for what is masked. scikit-learn would read the values under the mask."""
    return numbers(X, "X") if isinstance(X, np.ma.MaskedArray) else X


def _checked(estimator: Any, X: Any, fitted: str, **checks: Any) -> Any:
    """A table for `predict`. A plain array skips scikit-learn's checks, which cost more."""
    state = vars(estimator)
    plain = type(X) is np.ndarray and X.dtype == np.float64 and X.size
    if plain and fitted in state and "feature_names_in_" not in state:
        allowed = ~np.isinf(X) if checks.get("ensure_all_finite") else np.isfinite(X)
        if X.shape[1:] == (estimator.n_features_in_,) and allowed.all():
            return X
    check_is_fitted(estimator, fitted)
    return validate_data(estimator, _unmasked(X), reset=False, **checks)


class VTRSClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Valued tolerance rough-set rules, for any finite numeric table.

    Parameters
    ----------
    k : "auto", a number, or one number per column, in their order or by their names
        The tolerance thresholds. With numbers, this is `build_rules(X, y, k)`. "auto" standardises
        the columns, ignores constant ones, and picks a threshold on held-out training rows.
    no_match : "nearest" or "paper"
        The answer for a row that no rule reaches, as in `RuleBase.classify`.
    threads : int or None
        By default, what OpenMP's limits and the CPU affinity allow.

    Attributes
    ----------
    k_ : the threshold of each column, in its units; infinite for one that is ignored.
    rules_ : the `RuleBase`, over class numbers, and over `(X - center_) / scale_` if k is "auto".
    """

    def __init__(self, k: Any = "auto", no_match: str = "nearest", threads: int | None = None):
        self.k = k
        self.no_match = no_match
        self.threads = threads

    def fit(self, X: Any, y: Any) -> "VTRSClassifier":
        X, y = validate_data(self, _unmasked(X), y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        k = self.k
        self.center_: Floats | None = None
        self.scale_: Floats | None = None
        if isinstance(k, str):
            if k != "auto":
                raise InputError(f'k must be "auto" or thresholds, not {quoted(k)}')
            self.center_, self.scale_ = _center_and_scale(X)
            X = self._standardised(X)
            k = _best_threshold(X, codes)
        elif isinstance(k, Mapping) or is_named_series(k):
            k = _in_column_order(dict(k), list(getattr(self, "feature_names_in_", ())))
        self.rules_ = build_rules(X, codes, k, threads=self.threads)
        self.rules_.classify(X[:1], no_match=self.no_match)  # refuses a bad no_match now
        with np.errstate(over="ignore"):
            self.k_ = np.ravel(k) * (np.ones(X.shape[1]) if self.scale_ is None else self.scale_)
        return self

    def predict(self, X: Any) -> Any:
        X = self._standardised(_checked(self, X, "rules_", dtype=np.float64))
        return self.classes_[self.rules_.classify(X, no_match=self.no_match, threads=self.threads)]

    def _standardised(self, X: Floats) -> Floats:
        if self.center_ is None or self.scale_ is None:
            return X
        with np.errstate(over="ignore"):
            scaled: Floats = X / self.scale_
        scaled -= self.center_ / self.scale_
        return scaled.clip(-_FAR, _FAR, out=scaled)


def _in_column_order(k: dict[Any, Any], names: list[str]) -> list[Any]:
    if k.keys() != set(names):
        raise InputError(f"k names {some_of(k)}; the columns' names are {some_of(names)}")
    return [k[name] for name in names]


def _center_and_scale(X: Floats) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation, which is made infinite for a constant one."""
    size = np.maximum(np.abs(X).max(axis=0), np.finfo(np.float64).tiny)
    bounded = X / size  # so that squares neither overflow nor vanish
    deviation = bounded.std(axis=0) * size
    return bounded.mean(axis=0) * size, np.where(deviation > 0, deviation, np.inf)


def _best_threshold(X: Floats, codes: Ints) -> float:
    """The width that names most held-out rows of a sample, applied to the whole table's gap."""
    sample = np.random.default_rng(0).permutation(len(X))[:_TRIAL_ROWS]
    gap = _neighbour_gap(X[sample])
    parts = np.array_split(sample, _TRIAL_FOLDS)
    tests = [test for test in parts[: -(-_TRIAL_ANSWERS // len(parts[0]))] if len(test) < len(X)]
    folds = [(np.setdiff1d(sample, test), test) for test in tests if len(test)]
    right: list[int] = []
    for width in _WIDTHS:
        right.append(0)
        for train, test in folds:
            # Trials are short, and our OpenMP threads would spin against scikit-learn's.
            rules = build_rules(X[train], codes[train], width * gap, threads=1)
            right[-1] += np.sum(rules.classify(X[test], threads=1) == codes[test])
        if right[-1] < _PAST_THE_BEST * max(right):  # wider ones are worse still, and slower
            break
    return _WIDTHS[np.argmax(right)] * (gap if len(sample) == len(X) else _neighbour_gap(X))


def _neighbour_gap(X: Floats) -> float:
    """The usual distance from a row to the nearest different one, in the widest column."""
    distances = (cdist([row], X, "chebyshev") for row in X[:: -(-len(X) // _GAP_ROWS)])
    gap = np.median([each.min(where=each > 0, initial=np.inf) for each in distances])
    return float(gap) if np.isfinite(gap) else 1.0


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
        What marks an unheard AP, beside NaN and the gaps of a sparse matrix.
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
            self, _unmasked(X), y, **_SCAN_CHECKS, multi_output=True, y_numeric=True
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
        scans = self._dbm(_checked(self, X, "locators_", **_SCAN_CHECKS))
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
        values[...] = np.clip(
            weak + (values - low) / (high - low) * (strong - weak), WEAKEST + 1, 0
        )
        return X
