"""The search for the least Mahalanobis distance, over 32 classes at a time."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.protocol import MISMATCH, MOST_CANDIDATES
from vtrs_fast.methods.ranking import lanes
from vtrs_fast.methods.ranking.layout import WIDTH
from vtrs_fast.methods.ranking.steps import answer, mismatch, offer, propose, shared_rows
from vtrs_fast.methods.targets import KernelArrays
from vtrs_fast.runtime.jit import on_stack, step

_NORM, _INVERSE_FLOOR, _INVERSE_PEAK = range(3)  # a group's rows of `constants`
_ANY_DISTANCE = 1e300
_MARGIN = 1 + 1e-6  # so that rounding in a bound drops no tie


@step
def match_scans(
    known: KernelArrays,
    members: Indices,
    spans: Ints,
    tile_aps: Array,
    cells: Floats,
    constants: Floats,
    form_starts: Ints,
    forms: Floats,
    unheard_dbm: float,
    scan: Floats,
    rows: Array,
    squares: Floats,
    bounds: Floats,
    trace: Floats,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    matches: Floats,
    places: Indices,
    shares: Array,
) -> None:
    groups = len(constants)
    rivals = known.ranking.rivals
    ranked = min(max(rivals, places.shape[1]), MOST_CANDIDATES)
    best = on_stack(MOST_CANDIDATES, np.int64)[:ranked]
    distances = on_stack(MOST_CANDIDATES, np.float64)[:ranked]
    weights = on_stack(1, np.float64)
    weights[0] = 1
    for row in range(len(offsets) - 1):
        heard = range(offsets[row], offsets[row + 1])
        if not len(heard):
            continue
        norm = 0.0
        for at in heard:
            scan[aps[at]] = strength = rss[at] - unheard_dbm
            norm += strength**2

        # Euclidean distances bound the others: no direction varies more than a class's widest,
        # and an AP that its group never hears varies by the floor.
        first, nearest = 0, np.inf
        for group in range(groups):
            product, outside = lanes.zeros(cells), norm
            for at in range(shared_rows(spans, tile_aps, group, scan, rows)):
                strength = scan[tile_aps[rows[at]]]
                product += lanes.load(cells, rows[at]) * strength
                outside -= strength**2
            square = lanes.load(constants, 3 * group + _NORM) + norm - product * 2
            bound = (square - outside) * lanes.load(constants, 3 * group + _INVERSE_PEAK)
            bound += lanes.load(constants, 3 * group + _INVERSE_FLOOR) * outside
            lanes.store(squares, group, square)
            lanes.store(bounds, group, bound)
            least = lanes.least(square)
            first, nearest = (group, least) if least < nearest else (first, nearest)

        found, limit = 0, _ANY_DISTANCE
        for turn in range(groups):
            group = first if turn == 0 else turn - (turn <= first)
            if found and not lanes.at_most(lanes.load(bounds, group), limit * _MARGIN + 1e-6):
                continue
            count, height = (
                shared_rows(spans, tile_aps, group, scan, rows),
                spans[group + 1] - spans[group],
            )
            scores = lanes.load(squares, group) * lanes.load(constants, 3 * group + _INVERSE_FLOOR)
            for form in range(form_starts[group], form_starts[group + 1], height + 1):
                along = lanes.load(forms, form + height)
                for at in range(count):
                    cell = form + np.int64(rows[at]) - spans[group]
                    along += lanes.load(forms, cell) * scan[tile_aps[rows[at]]]
                scores -= along * along
            while lanes.at_most(scores, limit):
                distance = lanes.least(scores)
                lane = lanes.first_lane(lanes.at_most(scores, distance))
                scores = lanes.without(scores, lane)
                found = offer(best, distances, found, members[group * WIDTH + lane], distance)
                limit = distances[-1] if found == ranked else limit
        answer(known, best, distances, weights, 1, min(found, rivals), matches[row], trace)
        if places.shape[1]:
            propose(known, best, distances, found, 1.0, places[row], shares[row])
        own = aps[offsets[row] : offsets[row + 1]]
        matches[row, MISMATCH] = mismatch(known, best[0], scan, own, unheard_dbm)
        for at in heard:
            scan[aps[at]] = 0
