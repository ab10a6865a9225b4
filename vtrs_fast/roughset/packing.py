"""A classifier's arrays, side by side in one buffer for its kernels.

Numba takes 40 to 90 ns to pass each array into a call. With all of them passed singly, that would
be most of the time of classifying one scan. `roughset/unpacking.py` takes them out again.
"""

from collections.abc import Mapping
from enum import IntEnum, auto

import numpy as np

from vtrs_fast.arrays import Array, frozen


class Part(IntEnum):
    SIZES = 0  # one `SIZES` record
    COLUMNS = auto()  # a `COLUMN` record for each column
    BLOCKS = auto()  # the `RuleIndex`
    GROUPS_BEGUN = auto()
    GROUPS_ENDED = auto()
    RULES_BEFORE = auto()
    OUTCOMES = auto()  # an `OUTCOME` record for each rule
    RULE_VALUES = auto()  # the rules' conditions, as in a `Table`
    RULE_OFFSETS = auto()
    RULE_COLUMNS = auto()
    BEST_SUPPORTED = auto()  # the classes with the largest class support
    MEAN_VALUES = auto()  # the classes' means, as in a `Table`
    MEAN_OFFSETS = auto()
    MEAN_COLUMNS = auto()
    TRANSPOSED_VALUES = auto()  # the means again, column by column
    TRANSPOSED_OFFSETS = auto()
    TRANSPOSED_CLASSES = auto()
    MEAN_NORMS = auto()


SIZES = np.dtype(
    [
        ("n_keys", np.int64),
        ("n_bins", np.int64),
        ("first_radius", np.float64),
        ("largest_norm", np.float64),
        ("sparse", np.int64),
    ]
)
COLUMN = np.dtype(
    [
        ("k", np.float64),
        ("background", np.float64),
        ("key", np.uint64),
        ("origin", np.float64),  # of its key
        ("weight", np.float64),
        ("widest_gap", np.float64),
    ]
)
OUTCOME = np.dtype([("label", np.int64), ("credibility", np.float64), ("support", np.float64)])
"""A rule's class, its credibility, and that class's support."""

_WORD_BYTES = 8


def pack(parts: Mapping[Part, Array]) -> Array:
    """The parts' bytes as 64-bit words. Part i lies between the bounds in words i and i + 1.

    A part of an odd number of 32-bit values gains one that is 0.
    """
    sizes = [-(-parts[part].nbytes // _WORD_BYTES) for part in Part]
    bounds = np.cumsum([len(Part) + 1, *sizes])
    packed = np.zeros(bounds[-1], np.uint64)
    packed[: len(bounds)] = bounds
    for part in Part:
        content = np.ravel(parts[part]).view(np.uint8)
        packed[bounds[part] :].view(np.uint8)[: len(content)] = content
    return frozen(packed)
