"""In Numba: the baselines' search by the other distances, which scores every target."""

import math
from typing import Any

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.baselines.scans import TINY, count_to_rank, represent, weigh
from vtrs_fast.methods.baselines.search import COSINE, GAUSSIAN, SORENSEN, Settings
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
_ROUNDING = 1e-13  # relative to two terms; a smaller difference between them is none


@njit_inline
def _difference(whole: float, part: float) -> float:
    """Exactly 0 for a target that equals the scan, which then takes all the weight."""
    return whole - part if whole - part > whole * _ROUNDING else 0.0


@njit
def _sum_of_minima(cells: Floats, rows: Array, values: Floats, count: int, sums: Floats) -> None:
    for column in range(len(sums)):
        sums[column] = 0
    for index in range(count):
        row, value = rows[index], values[index]
        for column in range(len(sums)):
            cell = cells[row, column]
            sums[column] += cell if cell < value else value


@njit
def _sum_of_parabolas(
    constants: Floats,
    slopes: Floats,
    curvatures: Floats,
    rows: Array,
    values: Floats,
    count: int,
    sums: Floats,
) -> None:
    for column in range(len(sums)):
        sums[column] = 0
    for index in range(count):
        row, value = rows[index], values[index]
        for column in range(len(sums)):
            slope = curvatures[row, column] * value + slopes[row, column]
            sums[column] += slope * value + constants[row, column]


@njit
def _finish_scores(
    settings: Settings,
    terms: Floats,
    totals: Floats,
    tile: int,
    n_aps: int,
    total: float,
    norm: float,
    sums: Floats,
) -> None:
    """Turn a tile's sums over the shared APs into distances, or into Horus's costs."""
    unheard = settings.unheard
    background = unheard * n_aps
    if settings.distance == GAUSSIAN:
        for column in range(len(sums)):
            sums[column] += terms[tile, column]
    elif settings.distance == COSINE:
        scan_length = math.sqrt(norm + (2 * total + background) * unheard)
        for column in range(len(sums)):
            product = sums[column] + (totals[tile, column] + (total + background)) * unheard
            lengths = terms[tile, column] * scan_length + TINY
            sums[column] = _difference(lengths, product) / lengths
    else:
        for column in range(len(sums)):
            both = totals[tile, column] + total
            sums[column] = _difference(both, 2 * sums[column])
            if settings.distance == SORENSEN:
                sums[column] /= both + (2 * background + TINY)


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
    """The state is a `KnownTargets`, `Settings` and a `SumIndex`, as plain tuples."""
    targets, mean_offsets, mean_aps, powers, n_aps, constants = known
    ranking = Ranking(*constants)
    settings = Settings(*options)
    members, (spans, tile_aps, cells), heard_costs, curvatures, terms, totals = index
    quiet = ranking.quiet_dbm - settings.unheard_dbm

    strengths = np.zeros(n_aps)
    values = np.zeros(n_aps)
    rows = np.empty(n_aps + 1, np.uint64)
    row_values = np.empty(n_aps + 1)
    sums = np.empty(WIDTH)
    tile_scores = np.empty(terms.shape)
    best = np.empty(count_to_rank(settings, ranking, places.shape[1]), np.int64)
    scores = np.empty(len(best))
    weights = np.empty(len(best))

    for scan in range(len(offsets) - 1):
        start, stop = offsets[scan], offsets[scan + 1]
        if start == stop:
            continue
        heard = aps[start:stop]
        total, norm = represent(settings, heard, rss[start:stop], strengths, values)

        best_tile = 0
        lowest = _ANY_SCORE
        for tile in range(len(terms)):
            count = shared_rows(spans, tile_aps, tile, values, rows, row_values)
            if settings.distance == GAUSSIAN:
                _sum_of_parabolas(heard_costs, cells, curvatures, rows, row_values, count, sums)
            elif settings.distance == COSINE:
                sum_rows(cells, rows, row_values, count, sums)
            else:
                _sum_of_minima(cells, rows, row_values, count, sums)
            _finish_scores(settings, terms, totals, tile, n_aps, total, norm, sums)
            for column in range(len(sums)):
                tile_scores[tile, column] = sums[column]
            column, score = pop_lowest(sums, lowest)
            if column >= 0:
                best_tile = tile
                lowest = score

        found = 0
        limit = _ANY_SCORE
        for turn in range(len(terms)):
            # The best tile goes first, as it sets a limit that few others are within.
            tile = best_tile if turn == 0 else turn - int(turn <= best_tile)
            own_scores = tile_scores[tile, : len(members) - tile * WIDTH]
            while True:
                column, score = pop_lowest(own_scores, limit)
                if column < 0:
                    break
                found = keep_best(best, scores, found, members[tile * WIDTH + column], score)
                if found == len(best):
                    limit = scores[-1]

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
