"""Checked readings, renumbered or put into other scans."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

from vtrs_fast.survey._ordering cimport ascends, fill_order

import numpy as np

from vtrs_fast.survey import _encode

cnp.import_array()

cdef enum:
    FEW_APS = 16  # up to so many for each one heard, walking them all beats sorting

cdef float fresh_seconds = _encode.FRESH_SECONDS


def renumber(
    const int64_t[::1] offsets, const int32_t[::1] aps, const double[::1] rss,
    const float[::1] ages, const int32_t[::1] columns,
):
    """The scans with AP j as `columns[j]`, or without it if that is negative.

    Returns their offsets, APs, readings and ages, and how many fresh readings each lost.
    """
    cdef Py_ssize_t scan, at, start, count, size = 0, scans = offsets.shape[0] - 1
    cdef bint aged = ages is not None
    offset_array, lost_array = np.zeros(scans + 1, np.int64), np.zeros(scans, np.int64)
    kinds = np.int32, np.float64, np.float32
    arrays = [np.empty(offsets[scans] - offsets[0], kind) for kind in kinds[: 2 + aged]]
    cdef int64_t[::1] new_offsets = offset_array, lost = lost_array
    cdef int32_t* new_aps = <int32_t*>cnp.PyArray_DATA(arrays[0])
    cdef double* new_rss = <double*>cnp.PyArray_DATA(arrays[1])
    cdef float* new_ages = <float*>cnp.PyArray_DATA(arrays[2]) if aged else NULL
    cdef vector[int64_t] sources, order
    cdef int64_t stale, source
    cdef int32_t column
    for scan in range(scans):
        if not scan & 0x3FF:
            PyErr_CheckSignals()
        start, stale = size, 0
        sources.resize(max(<int64_t>sources.size(), offsets[scan + 1] - offsets[scan]))
        # Which APs stay is unpredictable, so this loop does without a branch on that.
        for at in range(offsets[scan], offsets[scan + 1]):
            column = columns[aps[at]]
            new_aps[size], new_rss[size], sources[size - start] = column, rss[at], at
            if aged:
                new_ages[size] = ages[at]
                stale += (column < 0) & (ages[at] > fresh_seconds)
            size += column >= 0
        count, new_offsets[scan + 1] = size - start, size
        lost[scan] = offsets[scan + 1] - offsets[scan] - count - stale
        if not ascends(new_aps + start, count):
            fill_order(new_aps + start, count, order)
            for at in range(count):
                source = sources[order[at]]
                new_aps[start + at], new_rss[start + at] = columns[aps[source]], rss[source]
                if aged:
                    new_ages[start + at] = ages[source]
    for array in arrays:
        if 4 * size < 3 * len(array):  # giving less back would cost the next call more than it saves
            array.resize(size, refcheck=False)
    used = [array[:size] for array in arrays]
    return offset_array, used[0], used[1], used[2] if aged else None, lost_array


def best_rows(
    const int32_t[::1] scans, const int32_t[::1] aps, const double[::1] rss, const float[::1] ages,
    Py_ssize_t n_scans, Py_ssize_t n_aps,
):
    """CSR offsets for readings in any order, and the row that counts for each scan and AP."""
    cdef Py_ssize_t scan, at, row, rival, count, start = 0, size = 0
    cdef cnp.ndarray offset_array = np.zeros(n_scans + 2, np.int64)
    cdef cnp.ndarray row_array = np.empty(scans.shape[0], np.int64)
    cdef int64_t[::1] offsets = offset_array, rows = row_array
    for row in range(scans.shape[0]):
        offsets[scans[row] + 2] += 1
    offset_array.cumsum(out=offset_array)
    for row in range(scans.shape[0]):
        if not row & 0xFFFF:
            PyErr_CheckSignals()
        rows[offsets[scans[row] + 1]] = row
        offsets[scans[row] + 1] += 1

    cdef vector[int64_t] best = vector[int64_t](n_aps, -1)
    cdef vector[int32_t] heard = vector[int32_t](n_aps + 1)
    cdef bint aged = ages is not None
    cdef int32_t ap
    for scan in range(1, n_scans + 1):
        if not scan & 0x3FF:
            PyErr_CheckSignals()
        count = 0
        for at in range(start, offsets[scan]):
            row = rows[at]
            ap = heard[count] = aps[row]
            rival = best[ap]
            if rival < 0:
                best[ap] = row
                count += 1
            elif aged and ages[row] != ages[rival]:
                if ages[row] < ages[rival]:
                    best[ap] = row
            elif rss[row] > rss[rival]:
                best[ap] = row
        if n_aps <= FEW_APS * count:
            count = 0
            for ap in range(n_aps):
                heard[count] = ap
                count += best[ap] >= 0
        else:
            sort(heard.begin(), heard.begin() + count)
        for at in range(count):
            rows[size + at] = best[heard[at]]
            best[heard[at]] = -1
        size += count
        start, offsets[scan] = offsets[scan], size
    return offset_array[: n_scans + 1], row_array[:size]
