"""Putting one scan's APs in order, which is much of the work of encoding it."""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

cdef enum:
    SHORT_SCAN = 512  # up to here, comparing each AP with all others beats mispredicted branches


cdef inline bint ascends(const int32_t* aps, Py_ssize_t count) noexcept:
    cdef Py_ssize_t at
    cdef int32_t falls = 0
    for at in range(1, count):
        falls |= aps[at - 1] >= aps[at]
    return not falls


cdef inline int fill_order(const int32_t* aps, Py_ssize_t count, vector[int64_t]& order) except -1:
    """Make `aps[order[0]]`, `aps[order[1]]` and so on ascend."""
    cdef Py_ssize_t at, other, ranks = 0
    cdef int32_t rank
    order.resize(count)
    if count <= SHORT_SCAN:
        for at in range(count):
            rank = 0
            for other in range(count):
                rank += aps[other] < aps[at]
            order[rank] = at
            ranks += rank
        if ranks == count * (count - 1) // 2:  # so no AP stands twice
            return 0
    for at in range(count):
        order[at] = <int64_t>aps[at] << 32 | at
    sort(order.begin(), order.end())
    for at in range(count):
        order[at] = <int32_t>order[at]
    return 0
