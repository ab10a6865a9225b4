"""The entry points of matching in Numba. `reference.py` does the same in plain NumPy."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.graded.clues import describe
from vtrs_fast.methods.graded.decision import decide_scan
from vtrs_fast.methods.graded.model import Plan, Tiles, Work
from vtrs_fast.methods.protocol import MISMATCH, PLACE, SPREAD, X, Y
from vtrs_fast.runtime.jit import step


@step
def match_scans(
    tiles: Tiles,
    plan: Plan,
    weights: Array,
    clues: Array,
    places: Indices,
    recording: bool,
    scratch: Work,
    work: Array,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    matches: Floats,
) -> None:
    """A runner. If `recording`, `clues` and `places` keep each scan's candidates."""
    for scan in range(len(offsets) - 1):
        start, stop, row = offsets[scan], offsets[scan + 1], scan * recording
        if describe(tiles, aps[start:stop], rss[start:stop], scratch, clues[row], places[row]):
            decide_scan(plan, weights, clues[row], places[row], work, matches[scan])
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
