"""The indexes that the baselines' kernels search.

Each distance is a term of the scan's, a term of the target's, and a sum over the APs that both
hear. So a search reads only those rows of each tile.
"""

from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, distinct_values, is_among
from vtrs_fast.methods.protocol import MOST_CANDIDATES
from vtrs_fast.methods.ranking.matcher import MatchingKernel
from vtrs_fast.methods.ranking.tiles import (
    Tiles,
    alike_together,
    by_tile,
    reduce_rows,
    squared_norms,
    tile_rows,
)
from vtrs_fast.methods.settings import WEAKEST_DBM, unheard_level
from vtrs_fast.methods.targets import Means, Targets, known_targets
from vtrs_fast.survey.readings import Readings

REPRESENTATIONS = ("positive", "exponential", "powed")
POSITIVE, EXPONENTIAL, POWED = range(3)
DISTANCES = ("euclidean", "manhattan", "sorensen", "cosine")
EUCLIDEAN, MANHATTAN, SORENSEN, COSINE, GAUSSIAN = range(5)
EXPONENTIAL_DB = 24.0  # the alpha of Torres-Sospedra et al. (2015), whose beta is e

_TILES_A_STEP = 128  # between two looks at Ctrl-C


class Settings(NamedTuple):
    representation: int
    distance: int
    neighbors: int
    weighted: bool
    unheard_dbm: float
    unheard: float = 0.0  # what an unheard AP is represented by; the tiles hold what lies above
    temperature: float = 1.0  # Gaussian: a weight falls by e for this much more cost
    of_classes: bool = False  # no two targets share a place, and a strength may be negative


class BallIndex(NamedTuple):
    """For the Euclidean distance: tiles with a bounding ball each."""

    members: Indices  # the target in each column of each tile
    entry_cells: Floats  # the represented value of each entry of the means
    tiles: Tiles  # the same in single precision
    norms: Floats  # squared, by tile
    centres: Tiles  # of the balls, themselves in tiles
    centre_norms: Floats
    radii: Floats


class SumIndex(NamedTuple):
    """For the other distances."""

    members: Indices
    tiles: Tiles
    # Gaussian: a heard AP costs heard_cost + cell * reading + curvature * reading².
    heard_costs: Floats
    curvatures: Floats
    terms: Floats  # each target's own, by tile
    totals: Floats  # of each target's cells, by tile


def chosen_level(unheard_dbm: Any, readings: Readings) -> float:
    """The setting or, as the literature has it, 1 dB under the weakest training reading."""
    if unheard_dbm is None:
        return max(float(readings.rss.min()) - 1, WEAKEST_DBM)
    return unheard_level(unheard_dbm)


def search_kernel(
    settings: Settings,
    targets: Targets,
    means: Means,
    cells: Floats,
    terms: Floats,
    gaussian: tuple[Floats, Floats] | None = None,
) -> MatchingKernel:
    """`cells` has a value for each entry of `means`, and `terms` one for each target.

    `gaussian` has the heard costs and the curvatures, for each entry too.
    """
    if gaussian:
        rows = np.arange(len(means))
    else:
        rows = _first_copies(means, max(settings.neighbors, MOST_CANDIDATES))
    members = alike_together(means, rows, targets.xy, targets.storey)

    def tiled(values: Floats, dtype: type = np.float64) -> Tiles:
        return tile_rows(Readings(means.offsets, means.aps, values, means.n_aps), members, dtype)

    index: BallIndex | SumIndex
    if settings.distance == EUCLIDEAN:
        name = "vtrs_fast.methods.baselines.euclidean:match_scans"
        tiles = tiled(cells, np.float32)
        norms = by_tile(terms[members], np.inf, np.float64)
        index = BallIndex(members, cells, tiles, norms, *_bounding_balls(tiles, means.n_aps))
    else:
        name = "vtrs_fast.methods.baselines.exhaustive:match_scans"
        heard_costs = curvatures = np.zeros((0, 0))
        if gaussian:
            heard_costs, curvatures = (tiled(values).cells for values in gaussian)
        own_terms = by_tile(terms[members], 1, np.float64)
        totals = by_tile(row_sums(means, cells)[members], 1, np.float64)
        index = SumIndex(members, tiled(cells), heard_costs, curvatures, own_terms, totals)
    return MatchingKernel(name, known_targets(targets, means), settings, index)


def row_sums(means: Means, values: Floats) -> Floats:
    return np.add.reduceat(values, means.offsets[:-1])


def _first_copies(means: Readings, most: int) -> Ints:
    """The rows, less copies that can win no tie. No bound would spare a search from those."""
    sums = reduce_rows(means, lambda _, values: values, np.add)  # the hashes leave out the signs
    hashes = means.hashes() ^ sums.view(np.uint64)
    ordered = np.sort(hashes)
    copied = distinct_values(ordered[most:][ordered[most:] == ordered[:-most]])
    kept = np.ones(len(means), np.bool_)
    rows = np.flatnonzero(is_among(hashes, copied))
    rows = rows[np.argsort(hashes[rows], kind="stable")]
    kept[rows[most:]] = hashes[rows[most:]] != hashes[rows[:-most]]
    return np.flatnonzero(kept)


def _bounding_balls(tiles: Tiles, n_aps: int) -> tuple[Tiles, Array, Floats]:
    """The tiles' centres, themselves tiled, with their squared norms and the radii."""
    n_tiles = len(tiles.spans) - 1
    centre_cells = np.empty(len(tiles.cells))
    radii = np.empty(n_tiles)
    for first in range(0, n_tiles, _TILES_A_STEP):
        ends = tiles.spans[first : first + _TILES_A_STEP + 1]
        cells = tiles.cells[ends[0] : ends[-1]]
        middle = cells.mean(axis=1)
        centre_cells[ends[0] : ends[-1]] = middle
        squares = np.add.reduceat((cells - middle[:, None]) ** 2, ends[:-1] - ends[0])
        radii[first : first + _TILES_A_STEP] = np.sqrt(squares.max(axis=1))
    centres = Readings(tiles.spans, tiles.aps.view(np.int32), centre_cells, n_aps)
    norms = squared_norms(centres)
    radii = 1.01 * radii + 1e-6 * np.sqrt(norms)  # a margin for rounding
    tiled = tile_rows(centres, np.arange(n_tiles, dtype=np.int32), np.float32)
    return tiled, by_tile(norms, np.inf, np.float64), radii
