"""What the estimators add to scikit-learn's checks of a table."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from vtrs_fast.survey.tables import numbers


def unmasked(X: Any) -> Any:
    """NaN for what is masked. scikit-learn would read the values under the mask."""
    return numbers(X, "X") if isinstance(X, np.ma.MaskedArray) else X


def checked(estimator: Any, X: Any, fitted: str, **options: Any) -> Any:
    """A table for `predict`. A plain array skips scikit-learn's checks, which cost more."""
    state = vars(estimator)
    plain = type(X) is np.ndarray and X.dtype == np.float64 and X.size
    if plain and fitted in state and "feature_names_in_" not in state:
        allowed = ~np.isinf(X) if options.get("ensure_all_finite") else np.isfinite(X)
        if X.shape[1:] == (estimator.n_features_in_,) and allowed.all():
            return X
    check_is_fitted(estimator, fitted)
    return validate_data(estimator, unmasked(X), reset=False, **options)
