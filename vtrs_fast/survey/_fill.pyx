"""Arrays in and out of csrc/survey/fill.hpp, which finds a scan's fill values."""

cimport cython
from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector

from vtrs_fast.survey._cpp cimport count_levels, kLevels

import numpy as np

LEVELS = kLevels


def histogram(const double[::1] rss):
    """How many values round to 0, to -1 and so on. Those that cannot be dBm are not counted."""
    result = np.zeros(kLevels, np.int64)
    cdef int64_t[::1] counts = result
    with nogil:
        count_levels(&rss[0], rss.shape[0], &counts[0])
    return result


@cython.final
cdef class FillFilter:
    """The class of that name in fill.hpp. Both arrays have a number for each level."""

    def __init__(
        self, const double[::1] least_repeats, const double[::1] repeats_per_reading, int near_db
    ):
        if least_repeats.shape[0] != kLevels or repeats_per_reading.shape[0] != kLevels:
            raise ValueError(f"a fill filter needs limits for {kLevels} levels")
        self.native = NativeFillFilter(&least_repeats[0], &repeats_per_reading[0], near_db)

    def real_readings(self, const int64_t[::1] offsets, const double[::1] rss):
        """A mask of the readings of CSR rows that are no fill values; None if that is all."""
        cdef vector[int64_t] found = self.native.find_all(&offsets[0], len(offsets) - 1, &rss[0])
        if found.empty():
            return None
        result = np.ones(rss.shape[0], np.bool_)
        cdef uint8_t[::1] is_real = result.view(np.uint8)
        for position in found:
            is_real[position] = False
        return result
