cimport cython
from libc.stdint cimport int32_t
from libcpp.vector cimport vector

from vtrs_fast.survey._cpp cimport ScanBuilder
from vtrs_fast.survey._fill cimport FillFilter
from vtrs_fast.survey._names cimport NameIndex


@cython.final
cdef class Encoder:
    cdef NameIndex index
    cdef object finder
    cdef double unheard
    cdef vector[int32_t] columns
    cdef FillFilter fill_filter

    cdef Py_ssize_t read(self, ScanBuilder*, dict scan, dict ages, Py_ssize_t number) except -1
    cdef dict spelt_as(self, dict scan, dict ages)
    cdef int32_t finish(self, ScanBuilder*) except -2
    cdef int build_mapping(self, ScanBuilder*, scan, ages, Py_ssize_t number) except -1
    cdef int build_row(self, ScanBuilder*, row) except -1
    cdef bint build_one(self, ScanBuilder*, scan, ages) except -1
