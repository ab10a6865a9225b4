"""What the estimators add to scikit-learn's checks of a table."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from vtrs_fast.survey.tables import column_names, numbers


def unmasked(X: Any) -> Any:
    """NaN for what is masked. scikit-learn would read the values under the mask."""
    return numbers(X, "X") if isinstance(X, np.ma.MaskedArray) else X


def checked(estimator: Any, X: Any, fitted: str, **options: Any) -> Any:
    """A table for `predict`. A plain one skips scikit-learn's checks, which cost more."""
    state, table = vars(estimator), X
    if (names := state.get("feature_names_in_")) is not None:
        table = X.to_numpy() if hasattr(X, "iloc") and column_names(X) == names.tolist() else None
    if fitted in state and type(table) is np.ndarray and table.dtype == np.float64 and table.size:
        allowed = ~np.isinf(table) if options.get("ensure_all_finite") else np.isfinite(table)
        if table.shape[1:] == (estimator.n_features_in_,) and allowed.all():
            return table
    check_is_fitted(estimator, fitted)
    return validate_data(estimator, unmasked(X), reset=False, **options)
