"""In Numba: the search for the least Mahalanobis distance."""

from typing import Any

import numpy as np

from vtrs_fast._util.jit import njit
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.protocol import MISMATCH
from vtrs_fast.methods.ranking.answers import (
    add_candidates,
    mismatch,
    set_position,
    set_probabilities,
)
from vtrs_fast.methods.ranking.best import keep_best, pop_lowest
from vtrs_fast.methods.ranking.products import shared_rows, sum_rows
from vtrs_fast.methods.ranking.tiles import WIDTH
from vtrs_fast.methods.targets import Ranking

_NORM, _INVERSE_FLOOR, _INVERSE_PEAK = range(3)  # the first axis of `class_terms`
_ANY_DISTANCE = 1e300
_MARGIN = 1e-6  # relative and absolute, so that rounding in a bound drops no tie


@njit
def _bound_tile(
    class_terms: Floats, tile: int, norm: float, outside: float, products: Floats, squares: Floats
) -> float:
    """Set a tile's squared Euclidean distances, and return a lower bound on its Mahalanobis ones.

    No direction varies more than a class's widest. An AP that the tile never hears varies by the
    floor, and `outside` is the scan's squared norm in those.
    """
    for column in range(len(products)):
        square = class_terms[_NORM, tile, column] + norm - 2 * products[column]
        squares[tile, column] = square
        inside = (square - outside) * class_terms[_INVERSE_PEAK, tile, column]
        products[column] = inside + outside * class_terms[_INVERSE_FLOOR, tile, column]
    return pop_lowest(products, _ANY_DISTANCE)[1]


@njit
def _subtract_directions(
    directions: Floats,
    direction_starts: Ints,
    spans: Ints,
    tile: int,
    rows: Array,
    values: Floats,
    count: int,
    along: Floats,
    scores: Floats,
) -> None:
    """Take from a tile's scores the square of how far the scan lies along each direction."""
    height = spans[tile + 1] - spans[tile]
    for shared in range(count):
        rows[shared] = np.int64(rows[shared]) - spans[tile] + direction_starts[tile]
    first = direction_starts[tile]
    while first < direction_starts[tile + 1]:
        sum_rows(directions, rows, values, count, along)
        last = np.uint64(first + height)
        for column in range(len(scores)):
            scores[column] -= (along[column] + directions[last, column]) ** 2
        for shared in range(count):
            rows[shared] += np.uint64(height + 1)
        first += height + 1


@njit
def match_scans(
    known: Any,
    unheard_dbm: float,
    index: Any,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    matches: Floats,
    places: Indices,
    probabilities: Array,
    trace: Floats,
) -> None:
    """The state is a `KnownTargets`, the unheard level and a `ClassIndex`, as plain tuples."""
    targets, mean_offsets, mean_aps, powers, n_aps, constants = known
    ranking = Ranking(*constants)
    members, (spans, tile_aps, cells), class_terms, direction_starts, directions = index
    n_tiles = len(spans) - 1
    quiet = ranking.quiet_dbm - unheard_dbm

    strengths = np.zeros(n_aps)
    rows = np.empty(n_aps + 1, np.uint64)
    row_values = np.empty(n_aps + 1)
    products = np.empty(WIDTH)
    tile_scores = np.empty(WIDTH)
    squares = np.empty((n_tiles, WIDTH))
    bounds = np.empty(n_tiles)
    best = np.empty(max(ranking.rivals, places.shape[1]), np.int64)
    scores = np.empty(len(best))
    weights = np.ones(1)

    for scan in range(len(offsets) - 1):
        start, stop = offsets[scan], offsets[scan + 1]
        if start == stop:
            continue
        norm = 0.0
        for entry in range(start, stop):
            strengths[aps[entry]] = rss[entry] - unheard_dbm
            norm += strengths[aps[entry]] ** 2

        best_tile = 0
        for tile in range(n_tiles):
            count = shared_rows(spans, tile_aps, tile, strengths, rows, row_values)
            sum_rows(cells, rows, row_values, count, products)
            outside = norm
            for shared in range(count):
                outside -= row_values[shared] ** 2
            bounds[tile] = _bound_tile(class_terms, tile, norm, outside, products, squares)
            if bounds[tile] < bounds[best_tile]:
                best_tile = tile

        found = 0
        limit = _ANY_DISTANCE
        for turn in range(n_tiles):
            # The best tile goes first, as it mostly sets a limit that rules the others out.
            tile = best_tile if turn == 0 else turn - int(turn <= best_tile)
            if found and bounds[tile] > limit * (1 + _MARGIN) + _MARGIN:
                continue
            for column in range(WIDTH):
                inverse_floor = class_terms[_INVERSE_FLOOR, tile, column]
                tile_scores[column] = squares[tile, column] * inverse_floor
            count = shared_rows(spans, tile_aps, tile, strengths, rows, row_values)
            _subtract_directions(
                directions,
                direction_starts,
                spans,
                tile,
                rows,
                row_values,
                count,
                products,
                tile_scores,
            )
            while True:
                column, score = pop_lowest(tile_scores, limit)
                if column < 0:
                    break
                found = keep_best(best, scores, found, members[tile * WIDTH + column], score)
                if found == len(best):
                    limit = scores[-1]

        match = matches[scan]
        heard = aps[start:stop]
        rivals = min(found, ranking.rivals)
        winner = set_position(targets, best, weights, 1, rivals, match, trace)
        set_probabilities(targets, ranking, best, scores, rivals, winner, match)
        match[MISMATCH] = mismatch(mean_offsets, mean_aps, powers, best[0], strengths, heard, quiet)
        if places.shape[1]:
            own_places, own_probabilities = places[scan], probabilities[scan]
            add_candidates(
                targets, ranking, best, scores, found, 1.0, own_places, own_probabilities
            )
        for ap in heard:
            strengths[ap] = 0
