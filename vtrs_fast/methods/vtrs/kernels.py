"""From the heard readings of scans to their matches, by Algorithm 2."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.candidates import KernelArrays
from vtrs_fast.methods.protocol import MISMATCH, NO_RULE, PLACE, SPREAD, X, Y
from vtrs_fast.methods.ranking.steps import mismatch, offer
from vtrs_fast.roughset.classifier import State
from vtrs_fast.roughset.matching import decide
from vtrs_fast.roughset.means import score_means
from vtrs_fast.runtime.jit import inline_step, on_stack, step

_NEIGHBORS = 5


@inline_step
def _spread(xy: Floats, winner: int, labels: Array, squares: Floats) -> float:
    """How far from the answer the classes with the nearest means lie."""
    best, least = on_stack(_NEIGHBORS, np.int64), on_stack(_NEIGHBORS, np.float64)
    found = 0
    for n in range(len(squares)):
        if found < _NEIGHBORS or squares[n] < least[_NEIGHBORS - 1]:
            found = offer(best, least, found, int(np.int64(labels[n])), squares[n])
    total = 0.0
    for label in best[:found]:
        total += (xy[label, 0] - xy[winner, 0]) ** 2 + (xy[label, 1] - xy[winner, 1]) ** 2
    return float(np.sqrt(total / found))


@step
def match_scans(
    rules: State,
    known: KernelArrays,
    nearest: bool,
    unheard_dbm: float,
    ids: Array,
    numbers: Floats,
    cells: Floats,
    strengths: Floats,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    matches: Floats,
) -> None:
    xy, place, width = known.xy, known.place, len(cells)
    for ap in range(width):
        cells[ap] = unheard_dbm
    for scan in range(len(offsets) - 1):
        first, stop = offsets[scan], offsets[scan + 1]
        heard, levels, match = aps[first:stop], rss[first:stop], matches[scan]
        for n in range(len(heard)):
            ids[n] = heard[n]
            cells[ids[n]], strengths[ids[n]] = levels[n], levels[n] - unheard_dbm
        winner, matched, scored = decide(rules, cells, len(heard), nearest, ids, numbers)
        match[X], match[Y], match[PLACE] = xy[winner, 0], xy[winner, 1], place[winner]
        match[MISMATCH] = mismatch(known, winner, strengths, heard, unheard_dbm)
        match[NO_RULE], match[SPREAD] = not matched, 0.0
        if not matched:
            if not nearest:
                scored, _ = score_means(rules, cells, ids[: len(heard)], ids[width:], numbers)
            match[SPREAD] = _spread(xy, winner, ids[width:], numbers[:scored])
        for n in range(len(heard)):
            cells[ids[n]], strengths[ids[n]] = unheard_dbm, 0.0
