"""In Numba: looking a scan up in the index of `roughset/rule_index.py`.

Indices are unsigned where Numba's check for a negative index would cost much of the time. Some
loops count where they could branch, because the processor could not predict those branches.
"""

import sys
from typing import Any

import numpy as np

from vtrs_fast._util.build import core
from vtrs_fast._util.jit import njit_inline
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.roughset.rule_index import BITS, FURTHEST_KEY

QUERY_KEY = np.dtype(
    [
        ("value", np.float64),
        ("low", np.float64),  # the range that is searched,
        ("high", np.float64),
        ("start", np.uint64),  # and where its ends stand among a section's or a group's bitmaps
        ("stop", np.uint64),
    ]
)
"""One key of the scan that is being looked up."""

_KEY_ROUNDING = core.KEY_ROUNDING  # it is far above the tolerance of ties
_LARGEST_FLOAT = sys.float_info.max


@njit_inline
def _key(column: Any, cell: float) -> float:
    """A cell's distance from its column's origin in units of k, as in csrc/roughset/keys.hpp."""
    moved = min(max(cell - column["origin"], -_LARGEST_FLOAT), _LARGEST_FLOAT)
    key: float = min(max(moved / column["k"], -FURTHEST_KEY), FURTHEST_KEY)
    return key


@njit_inline
def set_dense_keys(query: Array, columns: Array, cells: Floats) -> None:
    """A scan's keys for a dense table, each of which is one column."""
    for j in range(len(columns)):
        query[columns[j]["key"]]["value"] = _key(columns[j], cells[j])
    query[-1]["value"] = 0.0  # that of credibility, to which the columns without a key wrote


@njit_inline
def set_sparse_keys(query: Array, columns: Array, cells: Floats, listed: Array) -> None:
    """A scan's keys for a sparse table, each the largest departure in a group of columns."""
    for key in range(len(query)):
        query[key]["value"] = 0.0
    for index in range(len(listed)):
        j = listed[index]
        own = query[columns[j]["key"]]
        own["value"] = max(own["value"], abs(_key(columns[j], cells[j])))


@njit_inline
def set_radius(query: Array, radius: float) -> None:
    """Set the box to search, with a margin for the rounding of the core's keys."""
    for key in range(len(query)):
        value = query[key]["value"]
        reach = radius + _KEY_ROUNDING * (abs(value) + 2)
        query[key]["low"] = value - reach
        query[key]["high"] = value + reach


@njit_inline
def _bin(block_key: Any, n_bins: int, value: float) -> int:
    position = int((value - block_key["origin"]) * block_key["scale"])
    return min(max(position, 0), n_bins - 1)


@njit_inline
def enter_block(query: Array, blocks: Array, block: int, n_bins: int) -> bool:
    """Find the query's bins in a block. Returns False if its box misses the block's."""
    for key in range(len(query)):
        own, block_key = query[key], blocks[np.uint64(block * len(query) + key)]
        if block_key["low"] > own["high"] or block_key["high"] < own["low"]:
            return False
        own["start"] = key * (n_bins + 1) + _bin(block_key, n_bins, own["low"])
        own["stop"] = key * (n_bins + 1) + _bin(block_key, n_bins, own["high"]) + 1
    return True


@njit_inline
def _lowest_bit(word: int) -> int:
    """The place of the lowest bit that is set, read from the exponent of that bit as a float."""
    power_of_two = np.float64(word & -word)
    return (int(power_of_two.view(np.int64)) >> 52 & 2047) - 1023


@njit_inline
def find_members(
    query: Array, n_bins: int, begun: Ints, ended: Ints, parents: Ints, count: int, words: Ints
) -> int:
    """For the first `count` sections or groups, put the members in the query's box in `words`.

    Parents with no such member are dropped from the list. Returns how many are left.
    """
    left = 0
    for index in range(count):
        parent = parents[index]
        bitmaps = np.uint64(parent * len(query) * (n_bins + 1))
        members = -1
        for key in range(len(query)):
            members &= begun[bitmaps + query[key]["stop"]] & ~ended[bitmaps + query[key]["start"]]
        parents[np.uint64(left)] = parent
        words[np.uint64(left)] = members
        left += int(members != 0)
    return left


@njit_inline
def list_members(parents: Ints, words: Ints, count: int, members: Ints, listed: int) -> int:
    """Append the numbers of what `find_members` found to the `listed` members, and count all."""
    index = 0
    while index < count:
        word = int(words[index])
        members[np.uint64(listed)] = parents[index] * BITS + _lowest_bit(word)
        listed += 1
        word &= word - 1
        words[index] = word
        index += int(word == 0)
    return listed
