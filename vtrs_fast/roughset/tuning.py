"""A classifier's thresholds for any table: a multiple of each column's standard deviation."""

import sys

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, is_among
from vtrs_fast.roughset.columns import Columns
from vtrs_fast.roughset.conditions import Conditions, deviations
from vtrs_fast.roughset.rules import RuleBase

# In gaps between neighbouring rows. At the first few rows match, and the nearest mean answers. The
# second is just over 1, since a gap equal to k relates nothing.
_WIDTHS = (0.25, 1.01, 1.5, 2.25, 3.5, 5.0)
_GAP_SHARE = 0.65  # of the rows have a neighbour within the gap, so half of another sample will
_GAP_ROWS, _GAP_CELLS = 48, 4e6  # measure from this many rows, or from more if that is cheap
_TRIAL_ROWS, _TRIAL_ANSWERS = 4000, 800
_WORTH_MATCHING = 0.05  # the accuracy that a trial may lose, as chance would, to let rules answer
_PAST_THE_BEST = 0.93
_ROUNDING = 1e-9  # the deviations of standardised columns differ in their last bits
_APART = 1e100  # standard deviations between two categories


def best_thresholds(columns: Columns, cells: Array, labels: Indices) -> Floats:
    """Of the widths at which rules answer most held-out rows, the most accurate.

    Where all of those do far worse than the nearest mean, a narrower one.
    """
    deviation = deviations(cells)
    sample = np.random.default_rng(0).permutation(len(cells))[:_TRIAL_ROWS]
    gap = _neighbour_gap(columns, cells[sample], deviation)
    parts = np.array_split(sample, 10 if len(sample) < _TRIAL_ANSWERS else 5)
    parts = parts[: -(-_TRIAL_ANSWERS // len(parts[0]))]
    folds = [
        (np.sort(sample[~is_among(sample, test)]), test)
        for test in parts
        if 0 < len(test) < len(sample)
    ]
    trials = []
    for width in _WIDTHS if folds else ():
        k = _times(deviation, width * gap)
        outcomes = [_outcomes(columns, cells, labels, k, *fold) for fold in folds]
        trials.append(np.concatenate(outcomes, axis=1).mean(axis=1))
        if trials[-1][0] < _PAST_THE_BEST * max(right for right, _ in trials):
            break  # wider ones are worse still, and slower
    right, matched = np.transpose(trials or [(0, 0)])
    width = _WIDTHS[np.argmax(right + _WORTH_MATCHING * (matched >= 0.5))]
    if len(sample) < len(cells):
        gap = _neighbour_gap(columns, cells, deviation)
    return _times(deviation, width * gap)


def follows_deviations(k: Floats, columns: Columns, cells: Array) -> bool:
    """Whether the columns' spreads are far more alike in units of `k` than in their own."""
    deviation = deviations(cells)
    used = (deviation < np.inf) & (k < np.inf) & ~columns.categorical
    own = np.log(deviation[used])
    return bool(used.any() and 2 * np.ptp(own - np.log(k[used])) <= np.ptp(own) + _ROUNDING)


def _times(deviation: Floats, factor: float) -> Floats:
    with np.errstate(over="ignore"):
        k = np.clip(deviation * factor, sys.float_info.min, sys.float_info.max)
    return np.where(deviation < np.inf, k, np.inf)


def _outcomes(
    columns: Columns, cells: Array, labels: Indices, k: Floats, train: Array, test: Array
) -> Array:
    """Two rows: whether each held-out row is named rightly, and whether a rule matched it."""
    # Trials are short, and our OpenMP threads would spin against scikit-learn's.
    conditions = Conditions.of_cells(columns, cells[train], k)
    classes, numbers = np.unique(labels[train], return_inverse=True)
    rules = RuleBase(conditions, classes, numbers.astype(np.int32), True, "native", 1)
    found = rules._classifier.appraise(cells[test], True, 1)
    return np.array([classes[found.classes] == labels[test], found.matched])


def _neighbour_gap(columns: Columns, cells: Array, deviation: Floats) -> float:
    """How far a row usually is from the nearest other of its categories, in the widest column."""
    from scipy.spatial.distance import cdist

    scaled = cells / np.where(columns.categorical, 1 / _APART, deviation)
    rows = scaled[:: 1 + int(len(scaled) / max(_GAP_ROWS, _GAP_CELLS / scaled.size))]
    distances = (cdist([row], scaled, "chebyshev") for row in rows)
    gaps = np.array([each.min(where=each > 0, initial=np.inf) for each in distances])
    gaps = gaps[gaps < _APART / 2]
    return float(np.quantile(gaps, _GAP_SHARE, method="higher")) if len(gaps) else 1.0
