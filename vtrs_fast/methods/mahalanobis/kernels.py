"""In Numba: the search for the least Mahalanobis distance."""

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast._util.unpacking import borrow, unpack, unpack_rows
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.mahalanobis.parts import Part
from vtrs_fast.methods.ranking.answers import add_candidates, set_match
from vtrs_fast.methods.ranking.arguments import borrow_batch, readings_of, unpack_fitted
from vtrs_fast.methods.ranking.best import keep_best, pop_lowest
from vtrs_fast.methods.ranking.products import shared_rows, sum_rows
from vtrs_fast.methods.ranking.tiles import WIDTH

_ANY_DISTANCE = 1e300
_MARGIN = 1e-6  # relative and absolute, so that rounding in a bound drops no tie


@njit_inline
def _bound_tile(
    packed: Array, tile: int, norm: float, outside: float, products: Floats, squares: Floats
) -> float:
    """Set a tile's squared Euclidean distances, and return a lower bound on its Mahalanobis ones.

    The bound gives every direction the class's largest variance, except for the APs that the tile
    never hears. Those have the base variance, and `outside` is the scan's squared norm in them.
    """
    norms = unpack_rows(packed, Part.NORMS, np.float64, WIDTH)
    inverse_bases = unpack_rows(packed, Part.INVERSE_BASES, np.float64, WIDTH)
    inverse_peaks = unpack_rows(packed, Part.INVERSE_PEAKS, np.float64, WIDTH)
    for column in range(len(products)):
        square = norms[tile, column] + norm - 2 * products[column]
        squares[tile, column] = square
        inside = (square - outside) * inverse_peaks[tile, column]
        products[column] = inside + outside * inverse_bases[tile, column]
    return pop_lowest(products, _ANY_DISTANCE)[1]


@njit_inline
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
    """Subtract from a tile's scores the squared projection of the scan on each direction."""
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
    buffer: Array,
    mean_aps: Array,
    powers: Array,
    directions: Floats,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    matches: Floats,
    places: Indices,
    probabilities: Array,
) -> None:
    """Match scans, as `MatchingKernel` describes. See `Part.DIRECTION_STARTS` for `directions`."""
    batch = borrow_batch(offsets, aps, rss, matches, places, probabilities)
    packed, directions = borrow(buffer), borrow(directions)
    fitted = unpack_fitted(packed, borrow(mean_aps), borrow(powers))
    members = unpack(packed, Part.MEMBERS, np.int32)
    spans = unpack(packed, Part.SPANS, np.int64)
    tile_aps = unpack(packed, Part.APS, np.uint32)
    cells = unpack_rows(packed, Part.CELLS, np.float64, WIDTH)
    inverse_bases = unpack_rows(packed, Part.INVERSE_BASES, np.float64, WIDTH)
    direction_starts = unpack(packed, Part.DIRECTION_STARTS, np.int64)
    n_aps, ranking, n_tiles = fitted.n_aps, fitted.ranking, len(spans) - 1

    strengths = np.zeros(n_aps)
    rows = np.empty(n_aps + 1, np.uint64)
    row_values = np.empty(n_aps + 1)
    products = np.empty(WIDTH)
    tile_scores = np.empty(WIDTH)
    squares = np.empty((n_tiles, WIDTH))
    bounds = np.empty(n_tiles)
    best = np.empty(max(ranking.rivals, batch.places.shape[1]), np.int64)
    scores = np.empty(len(best))
    weights = np.ones(1)

    for scan in range(len(batch.offsets) - 1):
        heard, dbm = readings_of(batch, scan)
        if not len(heard):
            continue
        norm = 0.0
        for reading in range(len(heard)):
            strengths[heard[reading]] = dbm[reading] - fitted.unheard_dbm
            norm += strengths[heard[reading]] ** 2

        best_tile = 0
        for tile in range(n_tiles):
            count = shared_rows(spans, tile_aps, tile, strengths, rows, row_values)
            sum_rows(cells, rows, row_values, count, products)
            outside = norm
            for shared in range(count):
                outside -= row_values[shared] ** 2
            bounds[tile] = _bound_tile(packed, tile, norm, outside, products, squares)
            if bounds[tile] < bounds[best_tile]:
                best_tile = tile

        found = 0
        limit = _ANY_DISTANCE
        for visit in range(n_tiles):
            # The best tile goes first, as it mostly sets a limit that rules the others out.
            tile = best_tile if visit == 0 else visit - int(visit <= best_tile)
            if found and bounds[tile] > limit * (1 + _MARGIN) + _MARGIN:
                continue
            for column in range(WIDTH):
                tile_scores[column] = squares[tile, column] * inverse_bases[tile, column]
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

        rivals = min(found, ranking.rivals)
        set_match(fitted, best, scores, weights, 1, rivals, strengths, heard, batch.matches[scan])
        if batch.places.shape[1]:
            add_candidates(fitted, best, scores, found, 1.0, batch, scan)
        for ap in heard:
            strengths[ap] = 0
