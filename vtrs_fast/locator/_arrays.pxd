"""Pointers to an array's items. A Cython memoryview takes longer to make than a whole fix."""

cimport numpy as cnp


cdef inline bint has_type(cnp.ndarray array, int kind) noexcept:
    cdef int own = cnp.PyArray_TYPE(array)
    return own == kind or cnp.PyArray_EquivTypenums(own, kind)  # the second is far slower


cdef inline void* items(object array, int kind, Py_ssize_t at_least) except NULL:
    """Check that an array is contiguous, of type `kind` and large enough, and give its data."""
    if not (
        cnp.PyArray_Check(array)
        and cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>array)
        and has_type(<cnp.ndarray>array, kind)
        and cnp.PyArray_SIZE(<cnp.ndarray>array) >= at_least
    ):
        raise TypeError("an array has the wrong type, layout or size")
    return cnp.PyArray_DATA(<cnp.ndarray>array)
