"""What every kernel needs to turn ranked targets into an answer, and where it finds that."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from vtrs_fast._util.kernels import records
from vtrs_fast.arrays import Array, Ints
from vtrs_fast.methods.targets import Means, Ranking, Targets

TARGET = np.dtype(
    [
        ("x", np.float64),
        ("y", np.float64),
        ("place", np.int32),
        ("storey", np.int32),
        ("label", np.int32),
    ],
    align=True,
)
CONSTANTS = np.dtype(
    [
        ("n_aps", np.int64),
        ("unheard_dbm", np.float64),
        ("rivals", np.int64),  # from here on, a `Ranking`
        ("sharpness", np.int64),
        ("softening", np.float64),
        ("quiet_dbm", np.float64),
    ]
)


class KnownPart(IntEnum):
    """The first parts of a kernel's buffer."""

    CONSTANTS = 0
    TARGETS = auto()
    MEAN_OFFSETS = auto()


FIRST_OWN_PART = len(KnownPart)  # a method numbers its own parts from here


class KnownTargets(NamedTuple):
    """As a kernel holds it."""

    targets: Array  # a `TARGET` record for each
    mean_offsets: Ints
    mean_aps: Array  # unsigned, which spares Numba the check for a negative index
    powers: Array
    n_aps: int
    unheard_dbm: float
    ranking: Ranking


def known_parts(targets: Targets, means: Means, unheard_dbm: float) -> dict[int, Array]:
    x, y = targets.xy.T
    ranking = targets.ranking._asdict()
    return {
        KnownPart.CONSTANTS: records(
            CONSTANTS, n_aps=means.n_aps, unheard_dbm=unheard_dbm, **ranking
        ),
        KnownPart.TARGETS: records(
            TARGET, x=x, y=y, place=targets.place, storey=targets.storey, label=targets.label
        ),
        KnownPart.MEAN_OFFSETS: means.offsets,
    }
