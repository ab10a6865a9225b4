"""In Numba: the arguments that all kernels take, as `MatchingKernel` describes them.

A kernel borrows its arguments first of all. Numba then counts no references to them, which would
take a tenth of the time of one fix.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.jit import njit_inline
from vtrs_fast._util.unpacking import borrow, unpack
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.ranking.layout import CONSTANTS, TARGET, CommonPart, FittedTargets
from vtrs_fast.methods.targets import Ranking


class Batch(NamedTuple):
    """The scans, and the arrays that their answers go to."""

    offsets: Ints
    aps: Indices
    rss: Floats
    matches: Floats
    places: Indices
    probabilities: Array


@njit_inline
def borrow_batch(
    offsets: Ints, aps: Indices, rss: Floats, matches: Floats, places: Indices, probabilities: Array
) -> Batch:
    return Batch(
        borrow(offsets),
        borrow(aps),
        borrow(rss),
        borrow(matches),
        borrow(places),
        borrow(probabilities),
    )


@njit_inline
def readings_of(batch: Batch, scan: int) -> tuple[Indices, Floats]:
    """The APs that a scan heard, and their dBm."""
    start, stop = batch.offsets[scan], batch.offsets[scan + 1]
    return batch.aps[start:stop], batch.rss[start:stop]


@njit_inline
def unpack_fitted(packed: Array, mean_aps: Array, powers: Array) -> FittedTargets:
    """Read the parts that every kernel's buffer starts with."""
    constants = unpack(packed, CommonPart.CONSTANTS, CONSTANTS)[0]
    ranking = Ranking(
        constants["rivals"], constants["sharpness"], constants["softening"], constants["quiet_dbm"]
    )
    return FittedTargets(
        unpack(packed, CommonPart.TARGETS, TARGET),
        unpack(packed, CommonPart.MEAN_OFFSETS, np.int64),
        mean_aps,
        powers,
        constants["n_aps"],
        constants["unheard_dbm"],
        ranking,
    )
