"""The search for the nearest class means.

It scores in single precision, with room for the rounding, and measures what survives in double.
"""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.candidates import KernelArrays
from vtrs_fast.methods.neighbors.index import MOST_RUNS, Search, Work
from vtrs_fast.methods.neighbors.scoring import child_bounds, reached_by, score_leaf
from vtrs_fast.methods.protocol import MISMATCH
from vtrs_fast.methods.ranking import lanes
from vtrs_fast.methods.ranking.layout import WIDTH
from vtrs_fast.methods.ranking.steps import answer, mismatch, offer, propose, shared_rows
from vtrs_fast.runtime.jit import inline_step, on_stack, step, unpack

_DEPTH = 8  # 32**7 classes outnumber int32
_PATH_LANES, _LEAF_LANES = _DEPTH * WIDTH, MOST_RUNS * WIDTH
# Each term of a score adds a float32 rounding of its running sum. That stays within 5 times the
# scan's squared norm plus the squared distance.
_ROUNDING = 6 * 2.0**-24
_ANY_SCORE = 1e30  # above any real score, and below an empty lane's


@inline_step
def _measure(
    known: KernelArrays, means: Floats, row: int, norm: float, work: Work, found: int, ranked: int
) -> int:
    """Offer a class at its squared distance, which is exactly 0 if its mean equals the scan."""
    inside = shared = 0.0
    for at in range(np.uint64(known.starts[row]), np.uint64(known.starts[row + 1])):
        strength = work.scan[known.aps[at]]
        inside += (means[at] - strength) ** 2
        shared += strength**2
    return offer(work.best[:ranked], work.distances, found, row, inside + max(norm - shared, 0.0))


@inline_step
def _nearest(search: Search, work: Work, aps: Indices, norm: float, ranked: int) -> int:
    """Rank the means for the scan in `work`, nearest box first, and say how many were found."""
    known, means, rough, rows = search.known, search.means, work.rough, work.rows
    members, first_child, spans, node_aps, cells, boxes, norms = unpack(search.tree)
    path, waiting = on_stack(_DEPTH, np.int64), on_stack(_PATH_LANES, np.float32)
    scores = on_stack(_LEAF_LANES, np.float32)
    leaves, runs = len(members), members.shape[1] // WIDTH
    rounding = _ROUNDING * (len(aps) + 8)
    found = depth = 0
    limit, node = _ANY_SCORE, len(first_child) - 1
    while True:
        count = shared_rows(spans, node_aps, node, rough, rows)
        if node >= leaves:
            least_norms = lanes.load(norms, node + leaves * (runs - 1))
            bounds = child_bounds(boxes, len(cells), least_norms, node_aps, rows, count, rough)
            lanes.store(waiting, depth, bounds)
            path[depth] = first_child[node]
            depth += 1
        else:
            lowest = score_leaf(cells, norms, node, node_aps, rows, count, rough, scores)
            if lanes.at_most(lowest, limit):
                score = reached_by(lowest, ranked)
                limit = min(limit, score + 2 * rounding * (score + 2 * norm))
                for run in range(runs):
                    close = lanes.at_most(lanes.load(scores, run), limit)
                    while close:
                        member = members[node, run * WIDTH + lanes.first_lane(close)]
                        close &= close - 1
                        found = _measure(known, means, member, norm, work, found, ranked)
                        if found == ranked:
                            worst = work.distances[ranked - 1]
                            limit = min(limit, worst - norm + rounding * (worst + norm))
        while depth and not lanes.at_most(lanes.load(waiting, depth - 1), limit):
            depth -= 1
        if not depth:
            return found
        bounds = lanes.load(waiting, depth - 1)
        lane = lanes.first_lane(lanes.at_most(bounds, lanes.least(bounds)))
        lanes.store(waiting, depth - 1, lanes.without(bounds, lane))
        node = path[depth - 1] + lane


@step
def match_scans(
    trace: Floats,
    search: Search,
    work: Work,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    matches: Floats,
    places: Indices,
    shares: Array,
) -> None:
    known, scan, rough = search.known, work.scan, work.rough
    best, distances, weights = work.best, work.distances, work.weights
    ranked = min(max(search.rivals, places.shape[1]), len(best))
    for at in range(search.neighbors):
        weights[at] = 1
    for row in range(len(matches)):
        own, match = slice(offsets[row], offsets[row + 1]), matches[row]
        heard, levels, norm = aps[own], rss[own], 0.0
        if not len(heard):
            continue
        for at in range(len(heard)):
            ap, strength = np.uint32(heard[at]), levels[at] - search.unheard_dbm
            scan[ap] = rough[ap] = strength
            norm += strength**2
        found = _nearest(search, work, heard, norm, ranked)
        used = min(found, search.neighbors)
        for at in range(used if search.weighted else 0):
            weights[at] = 1 / np.sqrt(distances[at]) if distances[0] else distances[at] == 0
        answer(known, best, distances, weights, used, min(found, search.rivals), match, trace)
        if places.shape[1]:
            propose(known, best, distances, found, 1.0, places[row], shares[row])
        match[MISMATCH] = mismatch(known, best[0], scan, heard, search.unheard_dbm)
        for ap in heard:
            scan[np.uint32(ap)] = rough[np.uint32(ap)] = 0
