"""The search for the nearest class means.

It scores in single precision, with room for the rounding, and measures what survives in double.
So walking the tree and sweeping all the classes give the same bits, and a batch takes the quicker.
"""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.candidates import KernelArrays
from vtrs_fast.methods.neighbors.index import MOST_RUNS, Search, Work
from vtrs_fast.methods.neighbors.scoring import (
    child_bounds,
    reached_by,
    score_all,
    score_leaf,
    within,
)
from vtrs_fast.methods.protocol import MISMATCH
from vtrs_fast.methods.ranking import lanes
from vtrs_fast.methods.ranking.layout import WIDTH
from vtrs_fast.methods.ranking.steps import answer, mismatch, offer, propose, shared_rows
from vtrs_fast.runtime.jit import inline_step, on_stack, step, unpack

_DEPTH = 8  # 32**7 classes outnumber int32
_PATH_LANES, _LEAF_LANES = _DEPTH * WIDTH, MOST_RUNS * WIDTH
# Each term of a score adds a float32 rounding of its running sum. That stays within 5 times the
# scan's squared norm plus the squared distance for a box, and within 3 times for a class.
_TREE_ROUNDING, _SWEEP_ROUNDING = 6 * 2.0**-24, 3 * 2.0**-24
_ANY_SCORE = 1e30  # above any real score, and below an empty lane's

_Outputs = tuple[Floats, Indices, Array]  # a runner's matches, places and shares

_PROBES = 4  # scans of a batch that walk the tree, to show how well it prunes
_NODE_COST, _TREE_ROW_COST = 200, 5  # roughly, in cycles


@inline_step
def _begin(scan: Floats, aps: Indices, rss: Floats, unheard_dbm: float) -> float:
    """Fill the dense scan, and return its squared norm."""
    norm = 0.0
    for at in range(len(aps)):
        scan[np.uint32(aps[at])] = strength = rss[at] - unheard_dbm
        norm += strength**2
    return norm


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
def _finish(
    trace: Floats, search: Search, work: Work, found: int, aps: Indices, out: _Outputs, row: int
) -> None:
    matches, places, shares = out
    known, scan = search.known, work.scan
    best, distances, weights = work.best, work.distances, work.weights
    used = min(found, search.neighbors)
    for at in range(used if search.weighted else 0):
        weights[at] = 1 / np.sqrt(distances[at]) if distances[0] else distances[at] == 0
    answer(known, best, distances, weights, used, min(found, search.rivals), matches[row], trace)
    if places.shape[1]:
        propose(known, best, distances, found, 1.0, places[row], shares[row])
    matches[row, MISMATCH] = mismatch(known, best[0], scan, aps, search.unheard_dbm)
    for ap in aps:
        scan[np.uint32(ap)] = 0


@step
def _walk(
    trace: Floats,
    search: Search,
    work: Work,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    out: _Outputs,
    ranked: int,
    row: int,
) -> int:
    """Match one scan, nearest box first, and return what that cost."""
    known, means, rough, rows = search.known, search.means, work.rough, work.rows
    members, first_child, spans, node_aps, cells, boxes, norms = unpack(search.tree)
    path, waiting = on_stack(_DEPTH, np.int64), on_stack(_PATH_LANES, np.float32)
    scores, close = on_stack(_LEAF_LANES, np.float32), on_stack(_LEAF_LANES, np.int64)
    words = on_stack(MOST_RUNS, np.int64)
    leaves, runs = len(members), members.shape[1] // WIDTH
    own = slice(offsets[row], offsets[row + 1])
    aps, norm = aps[own], _begin(work.scan, aps[own], rss[own], search.unheard_dbm)
    for ap in aps:
        rough[np.uint32(ap)] = work.scan[np.uint32(ap)]
    rounding = _TREE_ROUNDING * (len(aps) + 8)
    found = depth = cost = 0
    limit, node = _ANY_SCORE, len(first_child) - 1
    while True:
        count = shared_rows(spans, node_aps, node, rough, rows)
        cost += _NODE_COST + _TREE_ROW_COST * count * runs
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
                for at in range(within(scores, runs, limit, words, close)):
                    if found < ranked or scores[close[at]] <= limit:
                        member = members[node, close[at]]
                        found = _measure(known, means, member, norm, work, found, ranked)
                        if found == ranked:
                            worst = work.distances[ranked - 1]
                            limit = min(limit, worst - norm + rounding * (worst + norm))
        while depth and not lanes.at_most(lanes.load(waiting, depth - 1), limit):
            depth -= 1
        if not depth:
            break
        bounds = lanes.load(waiting, depth - 1)
        lane = lanes.first_lane(lanes.at_most(bounds, lanes.least(bounds)))
        lanes.store(waiting, depth - 1, lanes.without(bounds, lane))
        node = path[depth - 1] + lane
    _finish(trace, search, work, found, aps, out, row)
    for ap in aps:
        rough[np.uint32(ap)] = 0
    return int(cost)


@step
def _sweep(
    trace: Floats,
    search: Search,
    work: Work,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    out: _Outputs,
    ranked: int,
    start: int,
) -> None:
    """Match 32 scans at a time against every class, which is then read once for them all."""
    known, means, sweep = search.known, search.means, search.sweep
    table, links, words = work.table, work.links, work.words
    n_aps, classes = len(work.scan), sweep.norms.size
    scans, scores, lowest = table[:n_aps], table[n_aps:], table[n_aps + classes :][:ranked]
    close, earlier = links[0], links[1]
    limits, latest = on_stack(WIDTH, np.float32), on_stack(WIDTH, np.int32)
    norms = on_stack(WIDTH, np.float64)
    for first in range(start, len(offsets) - 1, WIDTH):
        ends = offsets[first : first + WIDTH + 1]
        for ap in range(n_aps):
            lanes.store(scans, ap, lanes.zeros(scans))
        for lane in range(len(ends) - 1):
            norm = 0.0
            for at in range(np.uint64(ends[lane]), np.uint64(ends[lane + 1])):
                scans[np.uint32(aps[at]), lane] = strength = rss[at] - search.unheard_dbm
                norm += strength**2
            norms[lane] = norm
        score_all(sweep, scans, scores, lowest)
        limits[:], latest[:] = -np.inf, -1
        for lane in range(len(ends) - 1):
            heard = ends[lane + 1] - ends[lane]
            if heard:
                score, rounding = lowest[-1, lane], _SWEEP_ROUNDING * (heard + 8)
                limits[lane] = min(score + 2 * rounding * (score + 2 * norms[lane]), _ANY_SCORE)
        for hit in range(within(scores, classes, lanes.load(limits, 0), words, close)):
            lane = close[hit] % WIDTH  # chain each scan's survivors
            earlier[hit], latest[lane] = latest[lane], hit
        for lane in range(len(ends) - 1):
            found, hit, own = 0, latest[lane], slice(ends[lane], ends[lane + 1])
            norm = _begin(work.scan, aps[own], rss[own], search.unheard_dbm)
            while hit >= 0:
                member = sweep.members[close[hit] // WIDTH]
                found = _measure(known, means, member, norm, work, found, ranked)
                hit = earlier[hit]
            if found:
                _finish(trace, search, work, found, aps[own], out, first + lane)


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
    out, classes = (matches, places, shares), search.sweep.norms.size
    ranked = min(max(search.rivals, places.shape[1]), len(work.best))
    for at in range(search.neighbors):
        work.weights[at] = 1
    swept_rows = (search.sweep.cells.size + classes * (ranked + 3)) // WIDTH
    sweep_cost = search.sweep_row_cost * swept_rows + len(work.scan)
    saving = 0
    for row in range(len(matches)):
        if saving > 0 and classes and _PROBES <= row <= len(matches) - WIDTH // 2:
            _sweep(trace, search, work, offsets, aps, rss, out, ranked, row)
            return
        if offsets[row] < offsets[row + 1]:
            saving += _walk(trace, search, work, offsets, aps, rss, out, ranked, row) - sweep_cost
