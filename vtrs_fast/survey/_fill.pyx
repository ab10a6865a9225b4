"""The loops behind `unheard.py`, which sets their limits and gives the reasons."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

import numpy as np

LEVELS = LEVEL_COUNT


cdef inline int level_of(double value) noexcept nogil:
    """The whole dB below zero to which a value rounds; -1 if it cannot be dBm."""
    return <int>(0.5 - value) if -LEVEL_COUNT + 1 <= value <= 0 else -1


def histogram(const double[::1] rss):
    """How many values round to 0, to -1 and so on. Those that cannot be dBm are not counted."""
    result = np.zeros(LEVEL_COUNT, np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t index
    cdef int level
    with nogil:
        for index in range(rss.shape[0]):
            level = level_of(rss[index])
            if level >= 0:
                counts[level] += 1
    return result


@cython.final
cdef class FillFilter:
    """Finds the fill values of one scan at a time.

    A whole number is one if a scan of n readings has it at least
    `least_repeats[level] + n * repeats_per_reading[level]` times, and no less often than all the
    other numbers within `near_db` of it together.
    """

    def __init__(self, least_repeats, repeats_per_reading, int near_db):
        self.least_repeats = least_repeats.tolist()
        self.repeats_per_reading = repeats_per_reading.tolist()
        self.near_db = near_db

    cdef inline double needed(self, int level, Py_ssize_t readings) noexcept nogil:
        return self.least_repeats[level] + readings * self.repeats_per_reading[level]

    cdef inline bint is_fill(
        self, int level, const int32_t* repeats, Py_ssize_t readings
    ) noexcept nogil:
        if repeats[level] < self.needed(level, readings):
            return False
        cdef int first = max(level - self.near_db, 0)
        cdef int last = min(level + self.near_db, LEVEL_COUNT - 1)
        cdef int other
        cdef int64_t near = 0
        for other in range(first, last + 1):
            if other != level:
                near += repeats[other]
        return repeats[level] >= near

    cdef bint finds_any(self, const double* rss, Py_ssize_t count) noexcept nogil:
        """Whether a scan may have a fill value. Only `mark_real` can confirm it."""
        cdef int32_t[LEVEL_COUNT] repeats
        return self.count_repeats(rss, count, repeats)

    cdef bint count_repeats(
        self, const double* rss, Py_ssize_t count, int32_t* repeats
    ) noexcept nogil:
        """Count a scan's whole numbers by level. Return whether any is repeated often enough."""
        cdef Py_ssize_t index
        cdef int level
        cdef bint found = False
        memset(repeats, 0, LEVEL_COUNT * sizeof(int32_t))
        for index in range(count):
            level = level_of(rss[index])
            if level >= 0:
                repeats[level] += level == -rss[index]
                found |= repeats[level] >= self.needed(level, count)
        return found

    cdef void mark_real(self, const double* rss, Py_ssize_t count, uint8_t* is_real) noexcept nogil:
        """Say of each of a scan's readings whether it is no fill value."""
        cdef int32_t[LEVEL_COUNT] repeats
        cdef Py_ssize_t index
        cdef int level
        cdef bint is_whole
        self.count_repeats(rss, count, repeats)
        for index in range(count):
            level = level_of(rss[index])
            is_whole = level >= 0 and level == -rss[index]
            is_real[index] = not (is_whole and self.is_fill(level, repeats, count))

    def real_readings(self, const int64_t[::1] offsets, const double[::1] rss):
        """A mask of the readings of CSR rows that are no fill values; None if none may be."""
        cdef uint8_t[::1] is_real = None
        cdef Py_ssize_t row, start, count
        for row in range(offsets.shape[0] - 1):
            start = offsets[row]
            count = offsets[row + 1] - start
            if count and self.finds_any(&rss[start], count):
                if is_real is None:
                    is_real = np.ones(rss.shape[0], np.uint8)
                self.mark_real(&rss[start], count, &is_real[start])
        return None if is_real is None else np.asarray(is_real).view(np.bool_)
