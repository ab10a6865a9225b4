"""The entry points of matching in Numba. `reference.py` does the same in plain NumPy."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.graded.clues import describe
from vtrs_fast.methods.graded.decision import decide_scan
from vtrs_fast.methods.graded.model import Plan, Tiles, Work
from vtrs_fast.methods.protocol import FLOOR_SHARE, LABEL_SHARE, MISMATCH, PLACE, SPREAD, X, Y
from vtrs_fast.runtime.jit import step


@step
def _share_out(plan: Plan, picks: Indices, weights: Array, match: Floats) -> None:
    home, storey, room = int(match[PLACE]), 0.0, 0.0
    for pick in range(len(picks)):
        storey += weights[pick] * (plan.storeys[picks[pick]] == plan.storeys[home])
        room += weights[pick] * (plan.rooms[picks[pick]] == plan.rooms[home])
    match[FLOOR_SHARE], match[LABEL_SHARE] = min(storey, 1.0), min(room, 1.0)


@step
def _propose(picks: Indices, weights: Array, places: Indices, shares: Array) -> None:
    for pick in range(len(picks)):  # a room may recur
        for other in range(pick):
            if picks[other] == picks[pick]:
                weights[other], weights[pick] = weights[other] + weights[pick], 0
    for rank in range(len(places)):
        best = 0
        for pick in range(len(picks)):
            best = pick if weights[pick] > weights[best] else best
        places[rank], shares[rank], weights[best] = picks[best], weights[best], 0


@step
def match_scans(
    tiles: Tiles,
    plan: Plan,
    weights: Array,
    clues: Array,
    picks: Indices,
    recording: bool,
    scratch: Work,
    work: Array,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    matches: Floats,
    places: Indices,
    shares: Array,
) -> None:
    """A runner. If `recording`, `clues` and `picks` keep each scan's candidates."""
    for scan in range(len(offsets) - 1):
        start, stop, row = offsets[scan], offsets[scan + 1], scan * recording
        if describe(tiles, aps[start:stop], rss[start:stop], scratch, clues[row], picks[row]):
            decide_scan(plan, weights, clues[row], picks[row], work, matches[scan])
            _share_out(plan, picks[row], work[0], matches[scan])
            if places.shape[1]:
                _propose(picks[row], work[0], places[scan], shares[scan])
        else:
            matches[scan, X], matches[scan, Y] = plan.xy[0, 0], plan.xy[0, 1]
            matches[scan, PLACE] = matches[scan, SPREAD] = 0
            matches[scan, MISMATCH] = np.inf


@step
def decide(
    plan: Plan, weights: Array, clues: Array, places: Indices, work: Array, matches: Floats
) -> None:
    """Match again from recorded candidates. `work[0]` is left with the last scan's shares."""
    for scan in range(len(clues)):
        decide_scan(plan, weights, clues[scan], places[scan], work, matches[scan])
        _share_out(plan, places[scan], work[0], matches[scan])
