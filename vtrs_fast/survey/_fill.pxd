cimport cython

from vtrs_fast.survey._cpp cimport NativeFillFilter


@cython.final
cdef class FillFilter:
    cdef NativeFillFilter native
