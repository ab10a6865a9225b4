"""Correlation between the levels of APs."""

import numpy as np

from vtrs_fast.arrays import Array


def correlations(first: Array, second: Array) -> Array:
    """Correlate all pairs of columns of two tables in dB. A constant column gives 0."""
    first = first - first.mean(axis=0)
    second = second - second.mean(axis=0)
    norms = np.outer(np.linalg.norm(first, axis=0), np.linalg.norm(second, axis=0))
    return np.asarray(first.T @ second / (norms + 1))
