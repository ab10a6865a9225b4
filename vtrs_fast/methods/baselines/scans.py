"""In Numba: what the baselines do with a scan before and after they rank the targets."""

import math

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast._util.unpacking import unpack
from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.methods.baselines.search import (
    COSINE,
    EUCLIDEAN,
    EXPONENTIAL,
    EXPONENTIAL_DB,
    GAUSSIAN,
    POWED,
    SETTINGS,
    Part,
    SearchSettings,
)
from vtrs_fast.methods.protocol import MOST_CANDIDATES
from vtrs_fast.methods.targets import Ranking

TINY = 1e-100  # replaces a divisor of 0

_MAX_EXPONENT = 100.0  # a weight is at least exp(-this), so that it stays above 0
_NEGLIGIBLE_WEIGHT = 1e-9  # relative to the best target's weight


@njit_inline
def unpack_settings(packed: Array) -> SearchSettings:
    stored = unpack(packed, Part.SETTINGS, SETTINGS)[0]
    return SearchSettings(
        stored["representation"],
        stored["distance"],
        stored["neighbors"],
        stored["weighted"],
        stored["unheard_dbm"],
        stored["unheard"],
        stored["temperature"],
        stored["of_classes"],
    )


@njit
def count_to_rank(settings: SearchSettings, ranking: Ranking, n_candidates: int) -> int:
    """How many of the best targets a search must keep."""
    if n_candidates and not settings.of_classes:
        n_candidates = MOST_CANDIDATES  # many scans may be at one place
    return max(settings.neighbors, ranking.rivals, n_candidates)


@njit
def represent(
    settings: SearchSettings, aps: Indices, rss: Floats, strengths: Floats, values: Floats
) -> tuple[float, float]:
    """Set a scan's dB above the unheard level, and its represented values, for each heard AP.

    Returns the sum of the values, and the sum of their squares.
    """
    total = 0.0
    norm = 0.0
    for index in range(len(aps)):
        strength = rss[index] - settings.unheard_dbm
        if not settings.of_classes:
            strength = max(strength, 0.0)
        if settings.representation == EXPONENTIAL:
            value = settings.unheard * math.expm1(strength / EXPONENTIAL_DB)
        elif settings.representation == POWED:
            value = (strength / max(-settings.unheard_dbm, 1.0)) ** math.e
        else:
            value = strength
        strengths[np.uint32(aps[index])] = strength
        values[np.uint32(aps[index])] = value
        total += value
        norm += value**2
    return total, norm


@njit
def weigh(
    settings: SearchSettings, ranking: Ranking, scores: Floats, found: int, weights: Floats
) -> tuple[int, int]:
    """Weigh the ranked targets, and turn their scores into squared distances.

    Returns how many of them the position averages, and how many its spread covers.
    """
    least = scores[0]
    for rank in range(found):
        if settings.distance == GAUSSIAN:
            excess = min((scores[rank] - least) / settings.temperature, _MAX_EXPONENT)
            weights[rank] = math.exp(-excess)
            scores[rank] = math.exp(excess / ranking.sharpness)
            continue
        distance = math.sqrt(scores[rank]) if settings.distance == EUCLIDEAN else scores[rank]
        weights[rank] = 1 / max(distance, TINY) if settings.weighted else 1.0
        if settings.distance != EUCLIDEAN and settings.distance != COSINE:
            scores[rank] = distance**2
    used = min(found, settings.neighbors)
    while used > 1 and weights[used - 1] < _NEGLIGIBLE_WEIGHT * weights[0]:
        used -= 1
    return used, min(found, max(used, ranking.rivals))
