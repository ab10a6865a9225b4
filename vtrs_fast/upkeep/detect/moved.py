"""The APs that a log hears unlike their maps. Scans count by `Comparison.weight`."""

import numpy as np

from vtrs_fast.arrays import Bools, Floats
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.sparse import ratio
from vtrs_fast.upkeep.detect.successors import own_similarity

# An AP has moved if enough scans hear it loudly, unlike its map, and mostly at a surprising level.
MOVED_SCANS = 5.0
LOUD_DB = 15.0  # above the faintest readings
MOVED_SIMILARITY = 0.65  # to its own map, as a share of the usual AP's
SURPRISE_DB = 8.0
MOVED_SURPRISE = 0.6  # share of its loud readings


def moved_aps(comparison: Comparison) -> Bools:
    """The APs that are heard loudly, in a pattern unlike their map."""
    similarity, usual = own_similarity(comparison)
    loud = comparison.sum_by_ap(comparison.height >= comparison.faint_height + LOUD_DB)
    unlike = comparison.mapped & (similarity < MOVED_SIMILARITY * usual)
    unlike &= surprise(comparison) >= MOVED_SURPRISE
    return np.asarray(unlike & (loud >= MOVED_SCANS) & comparison.widely_seen)


def surprise(comparison: Comparison) -> Floats:
    """For each AP, the share of its loud readings that are far from the expected level."""
    louder = np.maximum(comparison.height, comparison.expected_height)
    loud = louder >= comparison.faint_height + LOUD_DB
    far_off = np.abs(comparison.height - comparison.expected_height) > SURPRISE_DB
    return ratio(comparison.sum_by_ap(loud & far_off), comparison.sum_by_ap(loud))
