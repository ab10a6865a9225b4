"""Upkeep's passes over CSR readings, for which NumPy would need many, and sorts between them."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

cdef extern from *:
    """
    #ifdef _MSC_VER
    #include <intrin.h>
    static inline int lowest_bit(unsigned long long bits) {
        unsigned long at;
        _BitScanForward64(&at, bits);
        return at;
    }
    #else
    #define lowest_bit __builtin_ctzll
    #endif
    """
    int lowest_bit(uint64_t bits) noexcept


@cython.final
@cython.internal
cdef class Row:
    """The APs of one scan, which come in any order and any number of times, and leave sorted."""

    cdef vector[uint64_t] bits
    cdef vector[int32_t] words  # those of `bits` that are not 0
    cdef Py_ssize_t used

    def __cinit__(self, Py_ssize_t n_aps):
        self.bits.resize(n_aps // 64 + 1)
        self.words.resize(n_aps // 64 + 2)

    cdef inline void add(self, int32_t ap) noexcept:
        self.words[self.used] = ap >> 6
        self.used += not self.bits[ap >> 6]
        self.bits[ap >> 6] |= (<uint64_t>1) << (ap & 63)

    cdef Py_ssize_t drain(self, int32_t* aps) noexcept:
        cdef Py_ssize_t turn, count = 0
        cdef int32_t word
        cdef uint64_t bits
        sort(self.words.begin(), self.words.begin() + self.used)
        for turn in range(self.used):
            word = self.words[turn]
            bits, self.bits[word] = self.bits[word], 0
            while bits:
                aps[count] = word << 6 | lowest_bit(bits)
                bits &= bits - 1
                count += 1
        self.used = 0
        return count


def blend(
    const int64_t[::1] offsets, const int32_t[::1] aps, const double[::1] rss,
    const int32_t[::1] heard, Py_ssize_t n_aps,
    const int64_t[:, ::1] rows, const double[:, ::1] shares, double least,
):
    """For each line of `rows`: each AP's mean level and its rate, unless that is under `least`.

    A reading weighs its row's share, times how often it was `heard`.
    """
    sizes = np.diff(offsets)[rows] * (np.asarray(shares) > 0)
    cdef Py_ssize_t line, turn, at, size = 0, room = sizes.sum(1).clip(0, n_aps).sum() + 1
    result = np.zeros(rows.shape[0] + 1, np.int64), np.empty(room, np.int32), *np.empty((2, room))
    cdef int64_t[::1] new_offsets = result[0]
    cdef int32_t[::1] new_aps = result[1]
    cdef double[::1] levels = result[2], rates = result[3]
    cdef vector[double] sums = vector[double](2 * n_aps)
    cdef Row row = Row(n_aps)
    cdef double share, weight
    cdef int32_t ap
    for line in range(rows.shape[0]):
        PyErr_CheckSignals()
        for turn in range(rows.shape[1]):
            share = shares[line, turn]
            if share > 0:
                for at in range(offsets[rows[line, turn]], offsets[rows[line, turn] + 1]):
                    ap, weight = aps[at], share * heard[at]
                    row.add(ap)
                    sums[2 * ap] += weight
                    sums[2 * ap + 1] += weight * rss[at]
        for at in range(size, size + row.drain(&new_aps[size])):
            ap = new_aps[at]
            new_aps[size], rates[size] = ap, sums[2 * ap]
            levels[size] = sums[2 * ap + 1] / sums[2 * ap]
            size += sums[2 * ap] >= least
            sums[2 * ap] = sums[2 * ap + 1] = 0
        new_offsets[line + 1] = size
    return result[0], *(each[:size] for each in result[1:])


def meet(
    const int64_t[::1] offsets, const int32_t[::1] aps,
    const int64_t[::1] other_offsets, const int32_t[::1] other_aps, Py_ssize_t n_aps,
):
    """For each reading, where the other's same scan has that AP, or -1."""
    result = np.empty(aps.shape[0], np.int64)
    cdef int64_t[::1] found = result
    cdef vector[int64_t] latest = vector[int64_t](n_aps, -1)
    cdef Py_ssize_t scan, at
    for scan in range(offsets.shape[0] - 1):
        for at in range(other_offsets[scan], other_offsets[scan + 1]):
            latest[other_aps[at]] = at
        for at in range(offsets[scan], offsets[scan + 1]):
            found[at] = latest[aps[at]] if latest[aps[at]] >= other_offsets[scan] else -1
    return result


def mend(old, const int64_t[::1] source, const double[::1] shift, gifts, const int64_t[::1] gift_of):
    """Offsets, APs, levels and any ages, where AP j reads as `source[j]` did, plus `shift[j]`.

    Scan i also gets the readings of `gifts[gift_of[i]]`. Of two, the fresher or louder stays.
    """
    cdef const int64_t[::1] offsets = old.offsets, gift_offsets = gifts.offsets
    cdef const int32_t[::1] aps = old.aps, gift_aps = gifts.aps
    cdef const double[::1] rss = old.rss, gift_rss = gifts.rss
    cdef const float[::1] ages = old.ages
    cdef bint aged = old.ages is not None
    order = np.argsort(source, kind="stable")
    starts = np.searchsorted(np.asarray(source)[order], np.arange(old.n_aps + 1))
    cdef const int64_t[::1] heirs = order, first_heir = starts
    cdef Py_ssize_t room = old.times_heard() @ np.diff(starts) + gifts.counts[gift_of].sum() + 1
    result = (
        np.zeros(offsets.shape[0], np.int64),
        np.empty(room, np.int32),
        np.empty(room),
        np.empty(room * aged, np.float32),
    )
    cdef int64_t[::1] new_offsets = result[0]
    cdef int32_t[::1] new_aps = result[1]
    cdef double[::1] new_rss = result[2]
    cdef float[::1] new_ages = result[3]
    cdef vector[double] level = vector[double](source.shape[0], -np.inf)
    cdef vector[float] age = vector[float](source.shape[0])
    cdef Row row = Row(source.shape[0])
    cdef Py_ssize_t scan, at, turn, ap, size = 0
    cdef double unheard = -np.inf
    for scan in range(offsets.shape[0] - 1):
        PyErr_CheckSignals()
        for at in range(offsets[scan], offsets[scan + 1]):
            for turn in range(first_heir[aps[at]], first_heir[aps[at] + 1]):
                ap = heirs[turn]
                row.add(ap)
                level[ap] = min(max(rss[at] + shift[ap], -199.5), 0)
                age[ap] = ages[at] if aged else 0
        for at in range(gift_offsets[gift_of[scan]], gift_offsets[gift_of[scan] + 1]):
            ap = gift_aps[at]
            row.add(ap)
            level[ap] = gift_rss[at] if age[ap] else max(level[ap], gift_rss[at])
            age[ap] = 0
        size += row.drain(&new_aps[size])
        for at in range(new_offsets[scan], size):
            ap = new_aps[at]
            new_rss[at], level[ap] = level[ap], unheard
            if aged:
                new_ages[at] = age[ap]
        new_offsets[scan + 1] = size
    return result[0], result[1][:size], result[2][:size], result[3][:size] if aged else None


def outline(
    const int64_t[::1] offsets, const int32_t[::1] aps, const double[::1] rss, Py_ssize_t n_aps,
    const unsigned char[::1] marked, double quiet,
):
    """Each AP's strength in the rows that are not `marked`, and in those that are."""
    result = np.zeros((2, n_aps))
    cdef double[:, ::1] sums = result
    cdef Py_ssize_t row, at
    cdef double height
    for row in range(marked.shape[0]):
        for at in range(offsets[row], offsets[row + 1]):
            height = max(rss[at] - quiet, 1)
            sums[marked[row], aps[at]] += height * height
    return result


def loudest(
    const int64_t[::1] offsets, const int32_t[::1] aps, const double[::1] rss,
    const int32_t[::1] columns, double band,
):
    """For each scan, a number for its loudest `band` of dB and a column heard there; 0 for none."""
    result = np.zeros(offsets.shape[0] - 1, np.int64)
    cdef int64_t[::1] keys = result
    cdef Py_ssize_t scan, at
    cdef double per_db = 1 / band
    cdef int64_t key
    for scan in range(keys.shape[0]):
        key = 0
        for at in range(offsets[scan], offsets[scan + 1]):
            key = max(key, <int64_t>((rss[at] + 300) * per_db) << 32 | columns[aps[at]])
        keys[scan] = key
    return result
