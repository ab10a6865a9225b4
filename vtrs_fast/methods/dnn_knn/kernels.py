"""The network's forward pass, and the improved KNN (steps 5 and 6)."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.dnn_knn.layout import LIFT, Work
from vtrs_fast.methods.dnn_knn.network import HIDDEN
from vtrs_fast.methods.protocol import FLOOR_SHARE, LABEL_SHARE, MISMATCH
from vtrs_fast.methods.ranking import lanes
from vtrs_fast.methods.ranking.layout import WIDTH
from vtrs_fast.methods.ranking.steps import answer, mismatch, offer, propose, shared_rows
from vtrs_fast.methods.targets import KernelArrays
from vtrs_fast.runtime.jit import inline_step, on_stack, step

_FIRST, _SECOND = HIDDEN
_ANY_DISTANCE = 1e30
_FAR_BEHIND = 7.0  # a zone whose logit trails by this has no chance
_WORTH_SEARCHING = 0.01  # for candidates, in the network's chance of a zone
_ROUNDING = 1e-9  # so that 0.28 of 25 APs is 7


@inline_step
def _layer(layer: Array, inputs: Array, active: Array, count: int, outputs: Array) -> None:
    """The bias, which is the layer's last row, plus the rows of the inputs that are not 0."""
    runs = layer.shape[1] // WIDTH
    bias = (len(layer) - 1) * runs
    for run in range(0, runs - 3, 4):  # four sums at once keep the multipliers busy
        a, b = lanes.load(layer, bias + run), lanes.load(layer, bias + run + 1)
        c, d = lanes.load(layer, bias + run + 2), lanes.load(layer, bias + run + 3)
        for at in range(count):
            value, row = inputs[active[at]], np.int64(active[at]) * runs + run
            a += lanes.load(layer, row) * value
            b += lanes.load(layer, row + 1) * value
            c += lanes.load(layer, row + 2) * value
            d += lanes.load(layer, row + 3) * value
        lanes.store(outputs, run, a)
        lanes.store(outputs, run + 1, b)
        lanes.store(outputs, run + 2, c)
        lanes.store(outputs, run + 3, d)
    for run in range(runs - runs % 4, runs):
        a = lanes.load(layer, bias + run)
        for at in range(count):
            a += lanes.load(layer, np.int64(active[at]) * runs + run) * inputs[active[at]]
        lanes.store(outputs, run, a)


@inline_step
def _positive(values: Array, active: Array) -> int:
    """ReLU: list the values above 0, and count them."""
    count = np.uint64(0)
    for at in range(len(values)):
        active[count] = at
        count += np.uint64(values[at] > 0)
    return int(count)


@inline_step
def _compare(
    first: int,
    stop: int,
    spans: Ints,
    aps: Array,
    cells: Floats,
    lifted: Floats,
    rows: Array,
    squares: Floats,
    matched: Floats,
) -> float:
    """For a zone's places, sum and count over the APs that both heard. Return the largest count."""
    most = lanes.zeros(cells)
    for group in range(first, stop):
        total = count = lanes.zeros(cells)
        for at in range(shared_rows(spans, aps, group, lifted, rows)):
            mean = lanes.load(cells, rows[at])
            gap = mean - lifted[aps[rows[at]]]
            total = lanes.if_at_most(mean, 0, total, total + gap * gap)
            count = lanes.if_at_most(mean, 0, count, count + 1)
        lanes.store(squares, group - first, total)
        lanes.store(matched, group - first, count)
        most = lanes.larger(most, count)
    return float(-lanes.least(0 - most))


@inline_step
def _softmax(logits: Array, top: float, chances: Floats, likely: Ints) -> int:
    """Fill the zones' chances. List those that have any, which are few, and count them."""
    count, total = 0, 0.0
    for zone in range(len(chances)):
        chances[zone], likely[count] = 0.0, zone
        count += logits[zone] >= top - _FAR_BEHIND
    for zone in likely[:count]:
        chances[zone] = np.exp(logits[zone] - top)
        total += chances[zone]
    for zone in likely[:count]:
        chances[zone] /= total
    return count


@inline_step
def _rank(work: Work, groups: int, too_few: float, members: Indices, ranked: int) -> int:
    """List the nearest of a compared zone's places that share enough APs, and count them."""
    best, distances, found, limit = work.best[:ranked], work.distances, 0, _ANY_DISTANCE
    for group in range(groups):
        count = lanes.load(work.matched, group)
        scores = lanes.if_at_most(count, too_few, np.inf, lanes.load(work.squares, group) / count)
        while lanes.at_most(scores, limit):
            distance = lanes.least(scores)
            lane = lanes.first_lane(lanes.at_most(scores, distance))
            scores = lanes.without(scores, lane)
            found = offer(best, distances, found, group * WIDTH + lane, distance)
            limit = distances[ranked - 1] if found == ranked else limit
    for at in range(found):
        work.weights[at], best[at] = work.matched[best[at]], members[best[at]]
    return found


@inline_step
def _doubt_zone(
    known: KernelArrays,
    chances: Floats,
    likely: Ints,
    groups: Ints,
    members: Indices,
    best: int,
    match: Floats,
) -> None:
    """Take from the shares the chance of each zone left that lies on another storey or label."""
    storey = label = 1.0
    for zone in likely:
        if groups[zone] < groups[zone + 1]:
            first = members[groups[zone] * WIDTH]
            storey -= chances[zone] * (known.storey[first] != known.storey[best])
            label -= chances[zone] * (known.label[first] != known.label[best])
    match[FLOOR_SHARE] *= max(storey, 0.0)
    match[LABEL_SHARE] *= max(label, 0.0)


@step
def match_scans(
    known: KernelArrays,
    layer1: Array,
    layer2: Array,
    layer3: Array,
    groups: Ints,
    members: Indices,
    spans: Ints,
    tile_aps: Array,
    cells: Floats,
    neighbors: int,
    min_overlap: float,
    unheard_dbm: float,
    work: Work,
    trace: Floats,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    matches: Floats,
    places: Indices,
    shares: Array,
) -> None:
    scan, lifted, inputs, rows = work.scan, work.lifted, work.inputs, work.rows
    logits, chances, squares, matched = work.logits, work.chances, work.squares, work.matched
    best, distances = work.best, work.distances
    first, second = on_stack(_FIRST, np.float32), on_stack(_SECOND, np.float32)
    n_zones, asked = len(groups) - 1, places.shape[1]
    rivals = max(neighbors, known.ranking.rivals)
    ranked = min(max(rivals, asked), len(best))
    for row in range(len(offsets) - 1):
        heard = range(offsets[row], offsets[row + 1])
        if not len(heard):
            continue
        for at in heard:
            scan[aps[at]] = inputs[aps[at]] = strength = rss[at] - unheard_dbm
            lifted[aps[at]], rows[at - offsets[row]] = strength + LIFT, aps[at]
        _layer(layer1, inputs, rows, len(heard), first)
        _layer(layer2, first, rows, _positive(first, rows), second)
        _layer(layer3, second, rows, _positive(second, rows), logits)

        match, answered, chance, likely = matches[row], False, 0.0, work.likely[:0]
        match[MISMATCH] = np.inf
        for turn in range(n_zones):  # a zone that shares no AP with the scan yields to the next
            zone = 0
            for other in range(n_zones):
                zone = other if logits[other] > logits[zone] else zone
            if not turn:
                likely = work.likely[: _softmax(logits, logits[zone], chances, work.likely)]
            if answered and chances[zone] < _WORTH_SEARCHING:
                break
            start, stop, logits[zone] = groups[zone], groups[zone + 1], -np.inf
            chance, chances[zone] = chance + chances[zone], 0.0
            most = _compare(start, stop, spans, tile_aps, cells, lifted, rows, squares, matched)
            too_few = max(min_overlap * most - _ROUNDING, 0.0)
            found = _rank(work, stop - start, too_few, members[start * WIDTH :], ranked)
            if not found:
                continue
            if not answered:
                used, own = min(found, neighbors), aps[offsets[row] : offsets[row + 1]]
                answer(known, best, distances, work.weights, used, min(found, rivals), match, trace)
                match[MISMATCH] = mismatch(known, best[0], scan, own, unheard_dbm)
                _doubt_zone(known, chances, likely, groups, members, best[0], match)
            if not asked:
                break
            propose(known, best, distances, found, chance, places[row], shares[row])
            answered, chance = True, 0.0
        for at in heard:
            scan[aps[at]] = lifted[aps[at]] = inputs[aps[at]] = 0
