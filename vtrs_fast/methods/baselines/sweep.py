"""What the baselines' kernel is given.

Each distance is a term of the scan's, a term of the target's, and a sum over the APs that both
hear. So a sweep reads only those rows of each tile. For the Euclidean distance it also skips
the tiles whose balls are too far, and scores in single precision before it measures in double.
"""

from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, distinct_values, is_among
from vtrs_fast.methods.protocol import MOST_CANDIDATES
from vtrs_fast.methods.ranking.layout import (
    TiledRows,
    alike_together,
    in_lanes,
    of_rows,
    squared_norms,
    tile,
)
from vtrs_fast.methods.settings import WEAKEST_DBM, unheard_level
from vtrs_fast.methods.targets import KernelArrays, Means, Targets, kernel_arrays
from vtrs_fast.runtime.kernels import Scratch
from vtrs_fast.survey.readings import Readings

REPRESENTATIONS = ("positive", "exponential", "powed")
POSITIVE, EXPONENTIAL, POWED = range(3)
DISTANCES = ("euclidean", "manhattan", "sorensen", "cosine")
EUCLIDEAN, MANHATTAN, SORENSEN, COSINE, GAUSSIAN = range(5)
EXPONENTIAL_DB = 24.0  # the alpha of Torres-Sospedra et al. (2015), whose beta is e


class Rule(NamedTuple):
    representation: int
    distance: int
    neighbors: int
    weighted: bool
    unheard_dbm: float
    unheard: float = 0.0  # what an unheard AP is represented by; the tiles hold what lies above
    temperature: float = 1.0  # Gaussian: a weight falls by e for this much more cost
    of_classes: bool = False  # no two targets share a place, and a strength may be negative


class SearchIndex(NamedTuple):
    known: KernelArrays
    members: Indices
    values: Floats  # for each entry of `known`
    tiles: TiledRows
    constants: Floats  # Gaussian: a heard AP costs constant + cell * reading
    curvatures: Floats  # + curvature * reading²
    terms: Floats  # each target's own, in lanes
    totals: Floats  # of each target's cells, in lanes
    centres: TiledRows  # Euclidean: of a ball around each tile,
    centre_norms: Array  # their squared norms in lanes,
    radii: Array  # and the radii


class Work(NamedTuple):
    strengths: Any  # the scan in dB above the unheard level, for each AP
    values: Any  # and as it is represented
    rows: Any
    to_centres: Any  # the squared distances
    best: Any
    scores: Any
    weights: Any


def chosen_level(unheard_dbm: Any, readings: Readings) -> float:
    """The setting or, as the literature has it, 1 dB under the weakest training reading."""
    if unheard_dbm is None:
        return max(float(readings.rss.min()) - 1, WEAKEST_DBM)
    return unheard_level(unheard_dbm)


def sweep(
    rule: Rule,
    targets: Targets,
    means: Means,
    cells: Floats,
    terms: Floats,
    gaussian: tuple[Floats, Floats] | None = None,
) -> tuple[str, tuple[Any, ...]]:
    """The kernel and its state. `cells` has a value for each entry of `means`, as do the two
    of `gaussian`: its constants and its curvatures.
    """
    ranked, rows = max(rule.neighbors, MOST_CANDIDATES), np.arange(len(means))
    rows = rows if gaussian else _first_copies(means, ranked)
    members = alike_together(means, rows, targets.xy, targets.storey)
    precision = np.float32 if rule.distance == EUCLIDEAN else np.float64

    def tiled(values: Floats) -> TiledRows:
        return tile(Readings(means.offsets, means.aps, values, means.n_aps), members, precision)

    tiles = tiled(cells)
    constants, curvatures = [tiled(each).cells for each in gaussian or ()] or [tiles.cells] * 2
    layout = SearchIndex(
        kernel_arrays(targets, means),
        members,
        cells,
        tiles,
        constants,
        curvatures,
        in_lanes(terms[members], 1, precision),
        in_lanes(row_sums(means, cells)[members], 1, precision),
        *_balls(tiles, means.n_aps),
    )
    work = Work(
        Scratch(means.n_aps, zeroed=True),
        Scratch(means.n_aps, zeroed=True),
        Scratch(means.n_aps + 1, np.uint64),
        Scratch(layout.radii.size, precision),
        Scratch(ranked, np.int64),
        Scratch(ranked),
        Scratch(ranked),
    )
    return "vtrs_fast.methods.baselines.kernels:match_scans", (rule, layout, work)


def row_sums(means: Means, values: Floats) -> Floats:
    return np.add.reduceat(values, means.offsets[:-1])


def _first_copies(means: Readings, most: int) -> Ints:
    """The rows, less copies that can win no tie. No bound would spare a search from those."""
    sums = of_rows(means, lambda _, values: values, np.add)  # the hashes leave out the signs
    hashes = means.hashes() ^ sums.view(np.uint64)
    order = np.argsort(hashes)
    copied = distinct_values(hashes[order[most:]][hashes[order[most:]] == hashes[order[:-most]]])
    kept = np.ones(len(means), np.bool_)
    rows = np.flatnonzero(is_among(hashes, copied))
    rows = rows[np.argsort(hashes[rows], kind="stable")]
    kept[rows[most:]] = hashes[rows[most:]] != hashes[rows[:-most]]
    return np.flatnonzero(kept)


def _balls(tiles: TiledRows, n_aps: int) -> tuple[TiledRows, Array, Array]:
    """The tiles' centres, themselves tiled, with their squared norms and the radii."""
    groups, precision = len(tiles.spans) - 1, tiles.cells.dtype
    middles, radii = np.empty(len(tiles.cells)), np.empty(groups)
    for first in range(0, groups, step := 256):  # in blocks, for Ctrl-C and for memory
        ends = tiles.spans[first : first + step + 1]
        cells = tiles.cells[ends[0] : ends[-1]]
        middles[ends[0] : ends[-1]] = middle = cells.mean(axis=1)
        squares = np.add.reduceat((cells - middle[:, None]) ** 2, ends[:-1] - ends[0])
        radii[first : first + step] = np.sqrt(squares.max(axis=1))
    centres = Readings(tiles.spans, tiles.aps.view(np.int32), middles, n_aps)
    norms = squared_norms(centres)
    radii = 1.01 * radii + 1e-6 * np.sqrt(norms)  # room for rounding
    tiled = tile(centres, np.arange(groups, dtype=np.int32), precision)
    return tiled, in_lanes(norms, np.inf, precision), in_lanes(radii, 0, precision)
