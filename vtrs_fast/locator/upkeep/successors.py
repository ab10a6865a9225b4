"""Which new AP is heard just as a vanished one was, and so took its place."""

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Ints
from vtrs_fast.locator.upkeep.evidence import Evidence

# Shares of the likeness between the usual AP and its own map. The second is enough once most of
# the new signal has a clear predecessor, since an installer has then swapped APs in their mounts.
_CLEAR, _LIKELY = 0.8, 0.4
_REACHED = 0.7  # else, the log must cover this much of the old AP's map
_DOUBT = 25.0**4  # every pair disagrees on one reading of 25 dB, so that chance makes none


def predecessors(evidence: Evidence, vanished: Bools, appeared: Bools, doubtful: Bools) -> Ints:
    """For each AP that appeared, the vanished one whose map it fits; else -1. None has two.

    For a `doubtful` one the fit must be clear.
    """
    found = np.full(len(vanished), -1)
    if not (vanished.any() and appeared.any()):
        return found
    due, heard = evidence.fields()
    due_size, heard_size = (each.power(2).sum(1) for each in (due, heard))

    def likeness(shared: Floats, old: Ints, new: Ints) -> Floats:
        return np.asarray(2 * shared / (due_size[old] + heard_size[new] + _DOUBT))

    usual, stayed = 1.0, np.flatnonzero(~vanished & (due_size > 0) & (heard_size > 0))
    if len(stayed):
        own = likeness((due * heard).sum(1)[stayed], stayed, stayed)
        usual = np.average(own, weights=np.sqrt(due_size[stayed]))
    olds, news = np.flatnonzero(vanished), np.flatnonzero(appeared)
    pairs = (due[olds] @ heard[news].T).tocoo()
    old, new = olds[pairs.row], news[pairs.col]
    alike = likeness(pairs.data, old, new) / max(usual, 1e-9) * (old != new)
    alike *= ~doubtful[new] | (alike >= _CLEAR)
    order, taken, signal = np.argsort(-alike, kind="stable"), set(), np.sqrt(heard_size)
    for bar in (_CLEAR, _LIKELY):
        for pair in order[: np.count_nonzero(alike >= bar)]:
            if found[new[pair]] < 0 and old[pair] not in taken:
                found[new[pair]] = old[pair]
                taken.add(old[pair])
        if 2 * signal[found >= 0].sum() < signal[news].sum():
            # Two APs may sound alike from one floor, and hang on different ones.
            return np.where(evidence.reached[found] >= _REACHED, found, -1)
    return found
