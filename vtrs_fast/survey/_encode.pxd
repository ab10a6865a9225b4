cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from vtrs_fast.survey._cpp cimport ScanBuilder

cdef int refuse(double value, object name, Py_ssize_t scan) except -1
cdef double to_dbm(object value, object name) except? 1
cpdef double to_age(object value, object name) except -1


cdef inline cnp.ndarray new_array(cnp.npy_intp length, int kind):
    return cnp.PyArray_EMPTY(1, &length, kind, 0)


@cython.final
cdef class Rows:
    cdef cnp.ndarray offsets, aps, rss, ages
    cdef Py_ssize_t count, size

    @staticmethod
    cdef Rows create(Py_ssize_t rows, Py_ssize_t capacity, bint has_ages)
    cdef int resize(self, Py_ssize_t capacity) except -1
    cdef int reserve(self, Py_ssize_t more) except -1
    cdef int close_row(self, Py_ssize_t length) except -1
    cdef int append(self, const ScanBuilder* scan) except -1
    cdef tuple finish(self)


cdef inline int32_t* next_aps(Rows rows) noexcept:
    return <int32_t*>cnp.PyArray_DATA(rows.aps) + rows.size


cdef inline double* next_rss(Rows rows) noexcept:
    return <double*>cnp.PyArray_DATA(rows.rss) + rows.size
