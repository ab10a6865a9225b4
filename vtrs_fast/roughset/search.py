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

_KEY_ROUNDING = core.KEY_ROUNDING  # a margin on keys, far above the tolerance of ties
_LARGEST_FLOAT = sys.float_info.max


@njit_inline
def _key(column: Any, k: float, cell: float) -> float:
    """A cell's distance from its column's origin in units of k, as in csrc/roughset/keys.hpp."""
    moved = min(max(cell - column["origin"], -_LARGEST_FLOAT), _LARGEST_FLOAT)
    key: float = min(max(moved / k, -FURTHEST_KEY), FURTHEST_KEY)
    return key


@njit_inline
def set_dense_keys(
    query: Array, columns: Array, k: Floats, cells: Floats, key_columns: Array
) -> None:
    """A scan's keys for a dense table, each of which is one column."""
    for key in range(len(key_columns)):
        j = key_columns[key]
        query[key]["value"] = _key(columns[j], k[j], cells[j])
    query[-1]["value"] = 0.0  # The last key is 1 - credibility, and is 0 for a scan.


@njit_inline
def set_sparse_keys(query: Array, columns: Array, k: Floats, cells: Floats, listed: Array) -> None:
    """A scan's keys for a sparse table, each the largest departure in a group of columns."""
    for key in range(len(query)):
        query[key]["value"] = 0.0
    for index in range(len(listed)):
        j = listed[index]
        scan_key = query[columns[j]["key"]]
        scan_key["value"] = max(scan_key["value"], abs(_key(columns[j], k[j], cells[j])))


@njit_inline
def _bin(block_key: Any, n_bins: int, value: float) -> int:
    position = int((value - block_key["origin"]) * block_key["scale"])
    return min(max(position, 0), n_bins - 1)


@njit_inline
def set_box(query: Array, radius: float, blocks: Array, block: int, n_bins: int) -> bool:
    """Find a block's bins within a radius of the scan. Returns False if the block lies further."""
    for key in range(len(query)):
        scan_key, block_key = query[key], blocks[np.uint64(block * len(query) + key)]
        reach = radius + _KEY_ROUNDING * (abs(scan_key["value"]) + 2)
        low, high = scan_key["value"] - reach, scan_key["value"] + reach
        if block_key["low"] > high or block_key["high"] < low:
            return False
        scan_key["start"] = key * (n_bins + 1) + _bin(block_key, n_bins, low)
        scan_key["stop"] = key * (n_bins + 1) + _bin(block_key, n_bins, high) + 1
    return True


@njit_inline
def _bit_index(bit: Any) -> int:
    """The index of a word's only set bit, read from the exponent of that word as a float."""
    power_of_two = np.float64(np.uint64(bit).view(np.int64))
    return (int(power_of_two.view(np.int64)) >> 52 & 2047) - 1023


@njit_inline
def find_members(
    query: Array, n_bins: int, begun: Array, ended: Array, parents: Ints, words: Array
) -> int:
    """For these sections or groups, put the members in the query's box in `words`.

    Parents with no such member are dropped from the list. Returns how many are left.
    """
    left = 0
    for index in range(len(parents)):
        parent = parents[index]
        bitmaps = np.uint64(parent * len(query) * (n_bins + 1))
        members = ~np.uint64(0)
        for key in range(len(query)):
            members &= begun[bitmaps + query[key]["stop"]] & ~ended[bitmaps + query[key]["start"]]
        parents[np.uint64(left)] = parent
        words[np.uint64(left)] = members
        left += int(members != 0)
    return left


@njit_inline
def list_members(parents: Ints, words: Array, count: int, members: Ints) -> int:
    """List the numbers of what `find_members` found, and count them."""
    listed = 0
    index = 0
    while index < count:
        word = words[np.uint64(index)]
        rest = word & (word - np.uint64(1))
        members[np.uint64(listed)] = parents[np.uint64(index)] * BITS + _bit_index(word ^ rest)
        listed += 1
        words[np.uint64(index)] = rest
        index += int(rest == 0)
    return listed
