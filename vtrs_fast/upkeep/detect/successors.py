"""How alike an AP's readings are to a map: its own, or that of an AP which it may have replaced."""

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Ints
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.sparse import scale_rows, with_values

# A successor's similarity, as a share of the usual AP's to its own map. The second is enough if so
# much of the new signal has clear predecessors that an installer has swapped APs in their mounts.
CLEAR_SIMILARITY = 0.85
LIKELY_SIMILARITY = 0.5
SWAPPED_SHARE = 0.5
_PRIOR_DB = 25.0  # every pair disagrees on one imaginary reading this high, so chance pairs none


def own_similarity(comparison: Comparison) -> tuple[Floats, float]:
    """The Dice similarity of each AP's strengths to those expected of it, and the usual value."""
    heard_norm, expected_norm = _squared_norms(comparison)
    expected = comparison.expected_rate * comparison.expected_height**2
    product = comparison.sum_by_ap(comparison.height**2 * expected)
    similarity = 2 * product / (heard_norm + expected_norm + _PRIOR_DB**4)
    weights = np.sqrt(np.minimum(heard_norm, expected_norm))
    usual = np.average(similarity, weights=weights) if weights.any() else 1.0
    return similarity, float(usual)


def find_predecessors(comparison: Comparison, vanished: Bools, appeared: Bools) -> Ints:
    """For each AP that appeared, the vanished one whose map it fits, or -1. None has two."""
    old = np.flatnonzero(vanished & comparison.widely_seen)
    new = np.flatnonzero(appeared)
    if not len(old) or not len(new):
        return np.full(len(vanished), -1)
    heard_norm, expected_norm = _squared_norms(comparison)
    expected = scale_rows(comparison.expected_strengths, comparison.weight)
    products = (expected[:, old].T @ comparison.strengths[:, new]).tocoo()
    old, new = old[products.row], new[products.col]
    similarity = 2 * products.data / (expected_norm[old] + heard_norm[new] + _PRIOR_DB**4)

    similarity /= own_similarity(comparison)[1]

    clear = _best_pairs(old, new, similarity, CLEAR_SIMILARITY, len(vanished))
    signal = np.sqrt(heard_norm)
    if signal[clear >= 0].sum() < SWAPPED_SHARE * signal[appeared].sum():
        # Two APs may sound alike from one floor, and hang on different ones.
        return np.where(comparison.mostly_covered[clear], clear, -1)
    return _best_pairs(old, new, similarity, LIKELY_SIMILARITY, len(vanished))


def _best_pairs(old: Ints, new: Ints, similarity: Floats, least: float, n_aps: int) -> Ints:
    """Each AP's predecessor, taking the most similar pairs first."""
    predecessor = np.full(n_aps, -1)
    taken = set()
    alike = np.flatnonzero((similarity >= least) & (old != new))
    for pair in alike[np.argsort(-similarity[alike], kind="stable")]:
        if old[pair] not in taken and predecessor[new[pair]] < 0:
            predecessor[new[pair]] = old[pair]
            taken.add(old[pair])
    return predecessor


def _squared_norms(comparison: Comparison) -> tuple[Floats, Floats]:
    heard, expected = (
        comparison.weight @ with_values(table, table.data**2)
        for table in (comparison.strengths, comparison.expected_strengths)
    )
    return heard, expected
