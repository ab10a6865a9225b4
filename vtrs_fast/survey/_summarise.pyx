"""Single passes over CSR readings. They need no compile at run time, unlike Numba's."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

ctypedef fused item:  # of APs, readings and ages
    int32_t
    double
    float


cdef inline int heed_signals(Py_ssize_t step) except -1:
    return PyErr_CheckSignals() if step % 1024 == 0 else 0


cdef inline uint64_t mix(uint64_t bits) noexcept:
    bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93ULL
    bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93ULL
    return bits ^ (bits >> 32)


def scan_hashes(const int64_t[::1] offsets, const int32_t[::1] aps, const double[::1] rss):
    """64 bits that tell scans apart. Model files store them, so the recipe is fixed."""
    result = np.zeros(offsets.shape[0] - 1, np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef Py_ssize_t scan, at
    cdef uint64_t bits
    cdef double value
    for scan in range(hashes.shape[0]):
        heed_signals(scan)
        for at in range(offsets[scan], offsets[scan + 1]):
            value = fabs(rss[at])  # 0 and -0 are one reading
            memcpy(&bits, &value, sizeof(bits))
            hashes[scan] += mix(bits ^ mix(<uint64_t>aps[at] + 1))
    return result


def times_heard(const int32_t[::1] aps, Py_ssize_t n_aps):
    """How often each AP stands in `aps`."""
    result = np.zeros(n_aps, np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t at
    for at in range(aps.shape[0]):
        counts[aps[at]] += 1
    return result


def kept_offsets(const int64_t[::1] offsets, const uint8_t[::1] kept):
    """Where each scan starts among the marked readings."""
    result = np.zeros(offsets.shape[0], np.int64)
    cdef int64_t[::1] ends = result
    cdef Py_ssize_t scan, at, size = 0
    for scan in range(offsets.shape[0] - 1):
        for at in range(offsets[scan], offsets[scan + 1]):
            size += kept[at] != 0
        ends[scan + 1] = size
    return result


def compressed(const item[::1] values, const uint8_t[::1] kept, Py_ssize_t count):
    """`values[kept]`, without the branch that makes that slow. `count` of them are marked."""
    result = np.empty(count, np.asarray(values).dtype)
    cdef item[::1] out = result
    cdef Py_ssize_t at = 0, size = 0
    while size < count:
        out[size] = values[at]
        size += kept[at] != 0
        at += 1
    return result


def spans(const item[::1] values, const int64_t[::1] starts, const int64_t[::1] offsets):
    """The values of scans that begin at `starts`, laid out by new `offsets`."""
    result = np.empty(offsets[starts.shape[0]], np.asarray(values).dtype)
    cdef item[::1] out = result
    cdef Py_ssize_t scan, count
    for scan in range(starts.shape[0]):
        count = offsets[scan + 1] - offsets[scan]
        if count:
            memcpy(&out[offsets[scan]], &values[starts[scan]], count * sizeof(item))
    return result


def likeness(
    const int64_t[::1] offsets, const int32_t[::1] aps, const double[::1] rss,
    const int64_t[::1] these, const int64_t[::1] those, double within,
):
    """For pairs of scans, the share of the APs heard by either on which they agree `within` dB."""
    result = np.zeros(min(these.shape[0], those.shape[0]))
    cdef double[::1] shares = result
    cdef Py_ssize_t pair, a, b, a_end, b_end, either, close
    cdef int32_t ap_a, ap_b
    for pair in range(shares.shape[0]):
        heed_signals(pair)
        a, a_end = offsets[these[pair]], offsets[these[pair] + 1]
        b, b_end = offsets[those[pair]], offsets[those[pair] + 1]
        either, close = a_end - a + b_end - b, 0
        while a < a_end and b < b_end:  # without branches, which would go wrong half of the time
            ap_a, ap_b = aps[a], aps[b]
            close += (ap_a == ap_b) & (fabs(rss[a] - rss[b]) <= within)
            either -= ap_a == ap_b
            a += ap_a <= ap_b
            b += ap_b <= ap_a
        if close:
            shares[pair] = <double>close / either
    return result


def group_means(
    const int64_t[::1] offsets, const int32_t[::1] aps, const double[::1] rss, Py_ssize_t n_aps,
    const int64_t[::1] order, const int64_t[::1] starts,
):
    """For the scans `order[starts[g]:starts[g + 1]]` of each group: each AP's mean and count."""
    # Room for the worst case costs nothing: pages that stay untouched are never backed.
    cdef Py_ssize_t room = min(aps.shape[0], (starts.shape[0] - 1) * n_aps)
    result = (
        np.zeros(starts.shape[0], np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float64),
        np.empty(room, np.int32),
    )
    cdef int64_t[::1] mean_offsets = result[0]
    cdef int32_t[::1] mean_aps = result[1], mean_counts = result[3]
    cdef double[::1] means = result[2]
    cdef vector[double] sums = vector[double](n_aps)
    cdef vector[int32_t] counts = vector[int32_t](n_aps)
    cdef Py_ssize_t group, step, at, size = 0
    cdef int32_t ap
    for group in range(starts.shape[0] - 1):
        for step in range(starts[group], starts[group + 1]):
            heed_signals(step)
            for at in range(offsets[order[step]], offsets[order[step] + 1]):
                ap = aps[at]
                if not counts[ap]:
                    mean_aps[size] = ap
                    size += 1
                counts[ap] += 1
                sums[ap] += rss[at]
        if starts[group + 1] - starts[group] > 1:
            sort(&mean_aps[0] + mean_offsets[group], &mean_aps[0] + size)
        for at in range(mean_offsets[group], size):
            ap = mean_aps[at]
            means[at], mean_counts[at] = sums[ap] / counts[ap], counts[ap]
            sums[ap], counts[ap] = 0, 0
        mean_offsets[group + 1] = size
    mean_aps = mean_counts = None
    means = None
    for array in result[1:]:
        array.resize(size, refcheck=False)
    return result


def spaced_readings(const int32_t[::1] aps, const int64_t[::1] strides):
    """Where in `aps` each AP stands for the first time, and about every `strides[ap]`-th after."""
    cdef vector[int64_t] waits = vector[int64_t](strides.shape[0])
    cdef vector[int64_t] found
    cdef Py_ssize_t at
    for at in range(aps.shape[0]):
        if not waits[aps[at]]:
            found.push_back(at)
            # Uneven, so as not to fall in step with devices that take turns.
            waits[aps[at]] = 1 + mix(at + 1) % <uint64_t>(2 * strides[aps[at]] - 1)
        waits[aps[at]] -= 1
    result = np.empty(found.size(), np.int64)
    cdef int64_t[::1] picked = result
    for at in range(picked.shape[0]):
        picked[at] = found[at]
    return result
