"""What the baselines' kernel is given.

Each distance is a term of the scan's, a term of the target's, and a sum over the APs that both
hear. So a sweep reads only those rows of each tile.
"""

from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.candidates import KernelArrays, Means, Targets, kernel_arrays
from vtrs_fast.methods.protocol import MOST_CANDIDATES
from vtrs_fast.methods.ranking.layout import alike_together, in_lanes, tile
from vtrs_fast.methods.settings import WEAKEST_DBM, unheard_level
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


class Table(NamedTuple):
    known: KernelArrays
    members: Indices
    spans: Ints
    aps: Array
    cells: Floats
    constants: Floats  # Gaussian: a heard AP costs constant + cell * reading
    curvatures: Floats  # + curvature * reading²
    terms: Floats  # each target's own, in lanes
    totals: Floats  # of each target's cells, in lanes


class Work(NamedTuple):
    strengths: Any  # the scan in dB above the unheard level, for each AP
    values: Any  # and as it is represented
    rows: Any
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
    members = alike_together(means, np.arange(len(means)), targets.xy, targets.storey)

    def tiled(values: Floats) -> Any:
        return tile(Readings(means.offsets, means.aps, values, means.n_aps), members, np.float64)

    spans, aps, laid_out = tiled(cells)
    constants, curvatures = [tiled(each).cells for each in gaussian or ()] or [laid_out] * 2
    table = Table(
        kernel_arrays(targets, means),
        members,
        spans,
        aps,
        laid_out,
        constants,
        curvatures,
        in_lanes(terms[members], 1, np.float64),
        in_lanes(row_sums(means, cells)[members], 1, np.float64),
    )
    ranked = max(rule.neighbors, MOST_CANDIDATES)
    work = Work(
        Scratch(means.n_aps, zeroed=True),
        Scratch(means.n_aps, zeroed=True),
        Scratch(means.n_aps + 1, np.uint64),
        Scratch(ranked, np.int64),
        Scratch(ranked),
        Scratch(ranked),
    )
    return "vtrs_fast.methods.baselines.kernels:match_scans", (rule, table, work)


def row_sums(means: Means, values: Floats) -> Floats:
    return np.add.reduceat(values, means.offsets[:-1])
