"""In Numba: the baselines' search by Euclidean distance.

It skips the tiles whose bounding balls lie too far away. In the others, single precision gives
lower bounds, and only the members that those leave in the running are measured exactly.
"""

import math
from typing import Any

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.baselines.scans import count_to_rank, represent, weigh
from vtrs_fast.methods.baselines.search import Settings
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

_ANY_SCORE = 1e30
_SINGLE_ROUNDING = 3 * 2.0**-24  # relative to the norms, for each AP in a sum of products
_MARGIN = 1.001  # so that rounding drops no tile


@njit_inline
def _lower_bounds(
    products: Array, count: int, norms: Floats, tile: int, norm: float, bounds: Floats
) -> None:
    """What a tile's squared distances are at least, from its products over `count` APs."""
    shrink = 1 - _SINGLE_ROUNDING * (count + 4)
    for column in range(len(products)):
        bounds[column] = (norms[tile, column] + norm) * shrink - 2 * np.float64(products[column])


@njit
def _exact_square(
    offsets: Ints, aps: Array, cells: Floats, target: int, values: Floats, norm: float
) -> float:
    """The squared distance, which is exactly 0 to a target that equals the scan."""
    square = 0.0
    shared_norm = 0.0
    for entry in range(np.uint64(offsets[target]), np.uint64(offsets[target + 1])):
        value = values[aps[entry]]
        square += (cells[entry] - value) ** 2
        shared_norm += value**2
    return square + max(norm - shared_norm, 0.0)


@njit
def match_scans(
    known: Any,
    options: Any,
    index: Any,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    matches: Floats,
    places: Indices,
    probabilities: Array,
    trace: Floats,
) -> None:
    """The state is a `KnownTargets`, `Settings` and a `BallIndex`, as plain tuples."""
    targets, mean_offsets, mean_aps, powers, n_aps, constants = known
    ranking = Ranking(*constants)
    settings = Settings(*options)
    members, entry_cells, tiles, norms, centres, centre_norms, radii = index
    spans, tile_aps, cells = tiles
    centre_spans, centre_aps, centre_cells = centres
    n_tiles = len(radii)
    quiet = ranking.quiet_dbm - settings.unheard_dbm

    strengths = np.zeros(n_aps)
    values = np.zeros(n_aps)
    rows = np.empty(n_aps + 1, np.uint64)
    row_values = np.empty(n_aps + 1, np.float32)
    products = np.empty(WIDTH, np.float32)
    bounds = np.empty(WIDTH)
    to_centres = np.empty(centre_norms.size)
    best = np.empty(count_to_rank(settings, ranking, places.shape[1]), np.int64)
    scores = np.empty(len(best))
    weights = np.empty(len(best))

    for scan in range(len(offsets) - 1):
        start, stop = offsets[scan], offsets[scan + 1]
        if start == stop:
            continue
        heard = aps[start:stop]
        _, norm = represent(settings, heard, rss[start:stop], strengths, values)

        for tile in range(len(centre_norms)):
            count = shared_rows(centre_spans, centre_aps, tile, values, rows, row_values)
            sum_rows(centre_cells, rows, row_values, count, products)
            _lower_bounds(products, count, centre_norms, tile, norm, to_centres[tile * WIDTH :])
        nearest_tile = 0
        for tile in range(n_tiles):
            if to_centres[tile] < to_centres[nearest_tile]:
                nearest_tile = tile

        found = 0
        limit = _ANY_SCORE
        reach = math.sqrt(limit)
        for turn in range(n_tiles):
            # The nearest tile goes first, as it mostly sets a limit that rules the others out.
            tile = nearest_tile if turn == 0 else turn - int(turn <= nearest_tile)
            if to_centres[tile] > (radii[tile] + reach) ** 2:
                continue
            count = shared_rows(spans, tile_aps, tile, values, rows, row_values)
            sum_rows(cells, rows, row_values, count, products)
            _lower_bounds(products, count, norms, tile, norm, bounds)
            while True:
                column, _ = pop_lowest(bounds, limit)
                if column < 0:
                    break
                target = members[tile * WIDTH + column]
                square = _exact_square(mean_offsets, mean_aps, entry_cells, target, values, norm)
                found = keep_best(best, scores, found, target, square)
                if found == len(best):
                    limit = scores[-1]
            reach = math.sqrt(limit) * _MARGIN

        match = matches[scan]
        used, rivals = weigh(settings, ranking, scores, found, weights)
        winner = set_position(targets, best, weights, used, rivals, match, trace)
        set_probabilities(targets, ranking, best, scores, rivals, winner, match)
        match[MISMATCH] = mismatch(mean_offsets, mean_aps, powers, best[0], strengths, heard, quiet)
        if places.shape[1]:
            own_places, own_probabilities = places[scan], probabilities[scan]
            add_candidates(
                targets, ranking, best, scores, found, 1.0, own_places, own_probabilities
            )
        for ap in heard:
            strengths[ap] = 0
            values[ap] = 0
