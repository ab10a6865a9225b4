cimport cython
from libc.stdint cimport int32_t, uint8_t

cdef enum:
    LEVEL_COUNT = 201  # whole dB from 0 to -200 dBm


@cython.final
cdef class FillFilter:
    cdef double[LEVEL_COUNT] least_repeats
    cdef double[LEVEL_COUNT] repeats_per_reading
    cdef int near_db

    cdef inline double needed(self, int level, Py_ssize_t readings) noexcept nogil
    cdef inline bint is_fill(
        self, int level, const int32_t* repeats, Py_ssize_t readings
    ) noexcept nogil
    cdef bint count_repeats(
        self, const double* rss, Py_ssize_t count, int32_t* repeats
    ) noexcept nogil
    cdef bint finds_any(self, const double* rss, Py_ssize_t count) noexcept nogil
    cdef void mark_real(self, const double* rss, Py_ssize_t count, uint8_t* is_real) noexcept nogil
