"""Which new AP is heard just as a vanished one was, and so took its place."""

from dataclasses import replace

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Ints
from vtrs_fast.locator.upkeep.evidence import Evidence
from vtrs_fast.survey.radio_map import strengths

# Shares of the likeness between the usual AP and its own map. The second is enough once most of
# the new signal has a clear predecessor, since an installer has then swapped APs in their mounts.
_CLEAR, _LIKELY = 0.8, 0.4
_USUAL_MISFITS = 2.0  # where maps fit well, a clear one is off by at most this many times as much
_REACHED = 0.7  # else, the log must cover this much of the old AP's map
_DOUBT = 25.0**4  # every pair disagrees on one reading of 25 dB, so that chance makes none


def predecessors(evidence: Evidence, vanished: Bools, appeared: Bools, doubtful: Bools) -> Ints:
    """For each AP that appeared, the vanished one whose map it fits; else -1. None has two.

    For a `doubtful` one the fit must be clear.
    """
    found = np.full(len(vanished), -1)
    if not (vanished.any() and appeared.any()):
        return found
    e = evidence
    due, heard = strengths(e.due.rss), strengths(e.rss)
    due_size, heard_size = e.due_by_ap(e.due_rate * due**2), e.by_ap(heard**2)

    def likeness(shared: Floats, old: Ints, new: Ints) -> Floats:
        return np.asarray(2 * shared / (due_size[old] + heard_size[new] + _DOUBT))

    usual, clear, stayed = (
        1.0,
        _CLEAR,
        np.flatnonzero(~vanished & (due_size > 0) & (heard_size > 0)),
    )
    if len(stayed):
        own = likeness(e.by_ap(heard * e.rate * strengths(e.expected))[stayed], stayed, stayed)
        usual = np.average(own, weights=np.sqrt(due_size[stayed]))
        clear = max(_CLEAR, (1 - _USUAL_MISFITS * (1 - usual)) / max(usual, 1e-9))
    was = replace(e.due, rss=due * e.due_weight).where(vanished[e.due.aps]).sparse()
    pairs = (was.T @ replace(e.log, rss=heard).where(appeared[e.log.aps]).sparse()).tocoo()
    old, new = pairs.row, pairs.col
    alike = likeness(pairs.data, old, new) / max(usual, 1e-9) * (old != new)
    alike *= ~doubtful[new] | (alike >= clear)
    order = np.flatnonzero(alike >= _LIKELY)
    order = order[np.lexsort((new[order], old[order], -alike[order]))]
    taken, signal = set(), np.sqrt(heard_size)
    for bar in (clear, _LIKELY):
        alike_enough = order[alike[order] >= bar]
        for before, after in zip(
            old[alike_enough].tolist(), new[alike_enough].tolist(), strict=True
        ):
            if before not in taken and found[after] < 0:
                found[after] = before
                taken.add(before)
        if 2 * signal[found >= 0].sum() < signal[appeared].sum():
            # Two APs may sound alike from one floor, and hang on different ones.
            return np.where(evidence.reached[found] >= _REACHED, found, -1)
    return found
