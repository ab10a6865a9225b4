"""From the heard readings of scans to their matches, by Algorithm 2."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.protocol import (
    FLOOR_SHARE,
    LABEL_SHARE,
    MISMATCH,
    MOST_CANDIDATES,
    NO_RULE,
    PLACE,
    SPREAD,
    X,
    Y,
)
from vtrs_fast.methods.ranking.steps import mismatch, offer, propose, share_out
from vtrs_fast.methods.targets import KernelArrays
from vtrs_fast.roughset.classifier import RuleState, Work
from vtrs_fast.roughset.distances import score_means
from vtrs_fast.roughset.matching import decide
from vtrs_fast.runtime.jit import inline_step, on_stack, step


@inline_step
def _nearest(squares: Floats, best: Ints, least: Floats) -> int:
    """List the classes whose means are nearest, with distances in dB^2, and count them."""
    found = 0
    for label in range(len(squares)):
        if found < len(best) or squares[label] < least[len(best) - 1]:
            found = offer(best, least, found, label, squares[label])
    return found


@inline_step
def _spread(xy: Floats, winner: int, best: Ints) -> float:
    total = 0.0
    for label in best:
        total += (xy[label, 0] - xy[winner, 0]) ** 2 + (xy[label, 1] - xy[winner, 1]) ** 2
    return float(np.sqrt(total / len(best)))


@inline_step
def _promote(winner: int, best: Ints, least: Floats, found: int) -> None:
    """Put the rules' class first, as near as the nearest mean."""
    at = 0
    while at < found - 1 and best[at] != winner:
        at += 1
    for n in range(at, 0, -1):
        best[n], least[n] = best[n - 1], least[n - 1]
    best[0] = winner


@step
def match_scans(
    rules: RuleState,
    work: Work,
    known: KernelArrays,
    nearest: bool,
    unheard_dbm: float,
    cells: Floats,
    strengths: Floats,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    matches: Floats,
    places: Indices,
    shares: Array,
) -> None:
    xy, place, width = known.xy, known.place, len(cells)
    best, least = on_stack(MOST_CANDIDATES, np.int64), on_stack(MOST_CANDIDATES, np.float64)
    rivals, asked = known.ranking.rivals, min(places.shape[1], MOST_CANDIDATES)
    for ap in range(width):
        cells[ap] = unheard_dbm
    for scan in range(len(offsets) - 1):
        first, stop = offsets[scan], offsets[scan + 1]
        heard, levels, match = aps[first:stop], rss[first:stop], matches[scan]
        ids = work.columns[: len(heard)]
        for n in range(len(heard)):
            ids[n] = heard[n]
            cells[ids[n]], strengths[ids[n]] = levels[n], levels[n] - unheard_dbm
        winner, matched = decide(rules, work, cells, ids, nearest, work.numbers[:0])
        match[X], match[Y], match[PLACE] = xy[winner, 0], xy[winner, 1], place[winner]
        match[MISMATCH] = mismatch(known, winner, strengths, heard, unheard_dbm)
        match[NO_RULE], match[SPREAD] = not matched, 0.0
        match[FLOOR_SHARE] = match[LABEL_SHARE] = 1.0  # a rule admits no rival
        if asked or not matched:
            if matched or not nearest:
                score_means(rules, cells, ids, work.squares)
            found = _nearest(work.squares, best[: max(asked, rivals)], least)
            if not matched:
                match[SPREAD] = _spread(xy, winner, best[: min(found, rivals)])
                share_out(known, best, least, min(found, rivals), winner, match)
            if asked:
                _promote(winner, best, least, found)
                propose(known, best, least, found, 1.0, places[scan], shares[scan])
        for n in range(len(heard)):
            cells[ids[n]], strengths[ids[n]] = unheard_dbm, 0.0
