"""Numbering and cutting groups of rows, in one pass each."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.vector cimport vector

import numpy as np

# Python's hashes differ in each process, so no file can be made to collide.
cdef uint64_t MULTIPLIER = <uint64_t><int64_t>hash("multiplier") | 1
cdef uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15ULL


def number_pairs(const int32_t[::1] left, const int32_t[::1] right):
    """Number the distinct pairs as they first appear. Also gives the row at which each does."""
    cdef Py_ssize_t row, size = left.shape[0]
    capacity = 1 << int(size + size // 2).bit_length()
    numbers_array, firsts_array = np.empty(size, np.int32), np.empty(size, np.int32)
    cdef int32_t[::1] numbers = numbers_array, firsts = firsts_array
    cdef int32_t[::1] table = np.zeros(capacity, np.int32)  # one more than a row, or 0
    cdef int32_t count = 0, seen
    cdef uint64_t at, mask = table.shape[0] - 1
    for row in range(size):
        if row and left[row] == left[row - 1] and right[row] == right[row - 1]:
            numbers[row] = numbers[row - 1]
            continue
        if not count % 8:  # each of the first pairs may touch a fresh huge page
            PyErr_CheckSignals()
        at = (<uint64_t>left[row] << 32 | <uint64_t>right[row]) * MULTIPLIER
        at = ((at ^ at >> 32) * GOLDEN_RATIO) >> 32 & mask
        while True:
            seen = table[at] - 1
            if seen < 0:
                table[at], numbers[row], firsts[count] = <int32_t>row + 1, count, <int32_t>row
                count += 1
                break
            if left[seen] == left[row] and right[seen] == right[row]:
                numbers[row] = numbers[seen]
                break
            at = (at + 1) & mask
    return numbers_array, firsts_array[:count].copy()


def repeat_cuts(const int32_t[::1] groups, const int32_t[::1] aps, Py_ssize_t n_aps):
    """The rows that begin a group, or whose AP has come already since the last such row."""
    cuts_array = np.zeros(groups.shape[0], np.bool_)
    cdef uint8_t[::1] cuts = cuts_array.view(np.uint8)
    cdef vector[int64_t] last = vector[int64_t](n_aps, -1)
    cdef Py_ssize_t row, start = 0
    for row in range(groups.shape[0]):
        if not row or groups[row] != groups[row - 1] or last[aps[row]] >= start:
            cuts[row], start = True, row
        last[aps[row]] = row
    return cuts_array
