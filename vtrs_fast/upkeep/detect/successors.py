"""Which new AP has replaced which old one: it is heard as the old one's map says."""

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Ints
from vtrs_fast.upkeep.common.comparison import Comparison
from vtrs_fast.upkeep.common.sparse import scale_rows
from vtrs_fast.upkeep.common.thresholds import MAJORITY

# A successor's similarity, as a fraction of the usual AP's to its own map. The second is enough if
# most of the new signal has clear predecessors, since an installer has then swapped APs in place.
CLEAR_SIMILARITY = 0.85
LIKELY_SIMILARITY = 0.5


def find_predecessors(
    comparison: Comparison, vanished: Bools, appeared: Bools, usual: float
) -> Ints:
    """Find, for each AP that appeared, the vanished AP whose map it fits, or -1.

    No AP has two successors. `usual` is the `usual_similarity` of the site's APs.
    """
    old = np.flatnonzero(vanished & comparison.widely_seen)
    new = np.flatnonzero(appeared)
    if not len(old) or not len(new):
        return np.full(len(vanished), -1)
    heard_norm, expected_norm = comparison.squared_norms
    expected = scale_rows(comparison.expected_strengths, comparison.weight)
    products = (expected[:, old].T @ comparison.strengths[:, new]).tocoo()
    old, new = old[products.row], new[products.col]
    similarity = 2 * products.data / (expected_norm[old] + heard_norm[new]) / usual

    clear = _best_pairs(old, new, similarity, CLEAR_SIMILARITY, len(vanished))
    signal = np.sqrt(heard_norm)
    if signal[clear >= 0].sum() < MAJORITY * signal[appeared].sum():
        # Two APs may sound alike from one floor, and hang on different ones.
        return np.where(comparison.mostly_covered[clear], clear, -1)
    return _best_pairs(old, new, similarity, LIKELY_SIMILARITY, len(vanished))


def _best_pairs(old: Ints, new: Ints, similarity: Floats, least: float, n_aps: int) -> Ints:
    """Assign predecessors greedily, taking the most similar pairs first."""
    predecessor = np.full(n_aps, -1)
    taken = set()
    alike = np.flatnonzero((similarity >= least) & (old != new))
    for pair in alike[np.argsort(-similarity[alike], kind="stable")]:
        if old[pair] not in taken and predecessor[new[pair]] < 0:
            predecessor[new[pair]] = old[pair]
            taken.add(old[pair])
    return predecessor
