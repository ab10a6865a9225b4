"""A classifier's arrays, side by side in one buffer for its kernels.

Numba takes 40 to 90 ns to pass each array into a call. With all of them passed singly, that would
be most of the time of classifying one scan. An allocation takes as long, so a call's scratch
arrays share one buffer too. `roughset/unpacking.py` takes the parts out again.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum, auto

import numpy as np

from vtrs_fast.arrays import Array, Ints, frozen
from vtrs_fast.roughset.rule_index import BLOCK_GROUPS, BLOCK_SECTIONS, QUERY_KEY


class Part(IntEnum):
    SIZES = 0  # one `SIZES` record
    COLUMNS = auto()  # a `COLUMN` record for each column
    KEY_COLUMNS = auto()  # in a dense table, the column that each key is
    THRESHOLDS = auto()  # k, in an array of its own so that a loop over it becomes vector code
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
    SCRATCH_BOUNDS = auto()  # from `scratch_bounds`


class Scratch(IntEnum):
    QUERY = 0  # a `QUERY_KEY` record for each key
    SECTIONS = auto()  # those of a block that are in reach,
    GROUPS = auto()  # their groups in reach,
    WORDS = auto()  # and the members in reach of either, as bits
    RULES = auto()  # those that were found,
    DEGREES = auto()  # and the scan's degree in each
    LISTED = auto()  # the columns in which the scan departs from the background
    SQUARES = auto()  # its squared distance to each class's mean


SIZES = np.dtype(
    [
        ("n_bins", np.int64),
        ("first_radius", np.float64),
        ("largest_norm", np.float64),
        ("sparse", np.int64),
    ]
)
COLUMN = np.dtype(
    [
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
    bounds = _bounds([parts[part].nbytes for part in Part])
    packed = np.zeros(bounds[-1], np.uint64)
    packed[: len(bounds)] = bounds
    for part in Part:
        content = np.ravel(parts[part]).view(np.uint8)
        packed[bounds[part] :].view(np.uint8)[: len(content)] = content
    return frozen(packed)


def scratch_bounds(n_keys: int, n_rules: int, width: int, n_classes: int) -> Ints:
    """The first words of a scratch buffer, which is laid out as `pack` would."""
    sizes = {
        Scratch.QUERY: n_keys * QUERY_KEY.itemsize,
        Scratch.SECTIONS: BLOCK_SECTIONS * _WORD_BYTES,
        Scratch.GROUPS: BLOCK_GROUPS * _WORD_BYTES,
        Scratch.WORDS: BLOCK_GROUPS * _WORD_BYTES,
        Scratch.RULES: n_rules * _WORD_BYTES,
        Scratch.DEGREES: n_rules * _WORD_BYTES,
        Scratch.LISTED: width * np.dtype(np.uint32).itemsize,
        Scratch.SQUARES: n_classes * _WORD_BYTES,
    }
    return _bounds([sizes[part] for part in Scratch])


def _bounds(byte_sizes: Sequence[int]) -> Ints:
    words = [-(-size // _WORD_BYTES) for size in byte_sizes]
    return np.cumsum([len(words) + 1, *words], dtype=np.int64)
