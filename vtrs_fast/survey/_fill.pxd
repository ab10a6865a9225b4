cimport cython

cdef enum:
    LEVEL_COUNT = 201  # whole dB from 0 to -200 dBm


@cython.final
cdef class FillFilter:
    cdef double[LEVEL_COUNT] least_repeats
    cdef double[LEVEL_COUNT] repeats_per_reading

    cdef inline double needed(self, int level, Py_ssize_t readings) noexcept nogil
    cdef bint blank(self, double* rss, Py_ssize_t count) noexcept nogil
