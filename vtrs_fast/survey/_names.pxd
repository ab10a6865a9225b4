cimport cython
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from vtrs_fast.survey._cpp cimport MacColumns

cpdef int64_t mac_number(str name) noexcept


@cython.final
cdef class NameIndex:
    cdef tuple names
    cdef vector[int32_t] slots
    cdef MacColumns macs
    cdef dict aliases
    cdef object resolve
    cdef bint growing

    cdef int remember(self, str name, int32_t column) except -1
    cdef int32_t find(self, object name) except -3
    cdef int32_t find_spelling(self, str name) except -3
