"""Quantiles that are safe on a daemon thread."""

from typing import Any

import numpy as np

from vtrs_fast._util.exiting import delaying_exit


def quantile(values: Any, fractions: Any, **options: Any) -> Any:
    """`np.quantile`, which aborts a process that exits while a daemon thread is in it.

    It interpolates with the help of `np.unique`: see `arrays.distinct_values`.
    """
    with delaying_exit():
        return np.quantile(values, fractions, **options)
