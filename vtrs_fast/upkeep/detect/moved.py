"""Which APs have moved. Scans count by `Comparison.weight`.

An AP has moved if enough scans hear it loudly, in a pattern unlike its map, and mostly at a level
that is far from the expected one. Either alone may be just noise or a change of power.
"""

import numpy as np

from vtrs_fast.arrays import Bools, Floats
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.sparse import ratio
from vtrs_fast.upkeep.common.thresholds import LARGE_GAP_DB, LOUD_DB, MOST

MOVED_SCANS = 5.0  # at least this many must hear a moved AP loudly
MOVED_SURPRISE = 0.6  # the least `surprise` of a moved AP


def moved_aps(comparison: Comparison, usual: float | None = None) -> Bools:
    """Select the APs that have moved.

    For a map of just a few APs, pass the `usual_similarity` of the whole site as `usual`.
    """
    usual = usual or usual_similarity(comparison)
    loud = comparison.sum_by_ap(comparison.height >= comparison.faint_height + LOUD_DB)
    unlike = comparison.mapped & (_similarity(comparison) < MOST * usual)
    unlike &= surprise(comparison) >= MOVED_SURPRISE
    return np.asarray(unlike & (loud >= MOVED_SCANS) & comparison.widely_seen)


def surprise(comparison: Comparison) -> Floats:
    """For each AP, the fraction of its loud readings that are far from the expected level."""
    louder = np.maximum(comparison.height, comparison.expected_height)
    loud = louder >= comparison.faint_height + LOUD_DB
    far_off = np.abs(comparison.height - comparison.expected_height) > LARGE_GAP_DB
    return ratio(comparison.sum_by_ap(loud & far_off), comparison.sum_by_ap(loud))


def usual_similarity(comparison: Comparison) -> float:
    """Measure the APs' mean similarity to their maps. Noise and position errors keep it below 1."""
    weights = np.sqrt(np.minimum(*comparison.squared_norms))
    weighted = weights @ _similarity(comparison)
    if not weighted:
        return 1.0
    return float(weighted / weights.sum())


def _similarity(comparison: Comparison) -> Floats:
    """The Dice similarity of each AP's strengths to those that are expected of it."""
    heard_norm, expected_norm = comparison.squared_norms
    expected = comparison.expected_rate * comparison.expected_height**2
    product = comparison.sum_by_ap(comparison.height**2 * expected)
    return ratio(2 * product, heard_norm + expected_norm)
