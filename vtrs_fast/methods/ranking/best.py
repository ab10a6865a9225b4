"""In Numba: keeping the best-scoring targets. A lower score is better."""

import numpy as np

from vtrs_fast._util.jit import njit_inline
from vtrs_fast.arrays import Floats, Ints


@njit_inline
def keep_best(best: Ints, scores: Floats, found: int, target: int, score: float) -> int:
    """Insert a target among the `found` best so far, and return their new count.

    They stay in order, with the lowest number first in a tie. A full list loses its last.
    """
    rank = found
    while rank > 0:
        above = np.uint64(rank - 1)
        if score > scores[above] or (score == scores[above] and target >= best[above]):
            break
        if rank < len(best):
            best[np.uint64(rank)] = best[above]
            scores[np.uint64(rank)] = scores[above]
        rank -= 1
    if rank < len(best):
        best[rank] = target
        scores[rank] = score
    return min(found + 1, len(best))


@njit_inline
def pop_lowest(scores: Floats, limit: float) -> tuple[int, float]:
    """The index and value of about the lowest of up to 64 scores, which becomes infinite.

    The index is -1 if none is within the limit.
    """
    # Only a minimum of integers becomes vector code. So each score's bits become an integer of the
    # same order, whose last six bits give way to the index.
    lowest = np.int64(2**63 - 1)
    for index in range(len(scores)):
        bits = np.float64(scores[index]).view(np.int64)
        ordered = bits ^ ((bits >> 63) & (2**63 - 1))
        lowest = min(lowest, (ordered & -64 | index) if scores[index] <= limit else 2**63 - 1)
    if lowest == 2**63 - 1:
        return -1, np.inf
    index = int(lowest & 63)
    score = scores[index]
    scores[index] = np.inf
    return index, score
