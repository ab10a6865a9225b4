"""Groups of rows, written as an array with the number of each row's group.

Groups are numbered from 0, in the order in which they first appear: `[0, 0, 1, 0, 2]`.
"""

import os

import numpy as np

from vtrs_fast.arrays import Array, Indices
from vtrs_fast.survey import _native

# The seed is random, so that nobody can write a file whose rows collide in the hash table.
_HASH_SEED = int.from_bytes(os.urandom(8))


def split_by(groups: Indices, values: Array) -> Indices:
    """Split the groups, so that two rows stay together only if they have the same value."""
    if _is_increasing(groups) or _is_increasing(values):  # then each row is a group of its own
        return np.arange(len(groups), dtype=np.int32)
    return number_pairs(groups, values.astype(np.int32, copy=False))[0]


def renumbered(values: Array) -> Indices:
    """Return the groups of rows that have the same integer value."""
    return split_by(np.zeros(len(values), np.int32), values)


def count_groups(groups: Indices) -> int:
    return int(groups.max(initial=-1)) + 1


def number_pairs(left: Indices, right: Indices) -> tuple[Indices, Indices]:
    """Group the rows by a pair of integers. Return each row's group, and each group's first row."""
    return _native.number_pairs(left, right, _HASH_SEED)


def _is_increasing(values: Array) -> bool:
    return bool((values[1:] > values[:-1]).all())
