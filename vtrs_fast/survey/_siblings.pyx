"""Which APs are BSSIDs of one radio, by their readings alone: names are often anonymous."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

import numpy as np

cdef double CLOSE_DB = 2, FAR_DB = 10
cdef int LEAST_CLOSE = 6
# Shares of the leader's scans that hear a sibling, and of those in which the two are close or far.
cdef double TOGETHER = 0.5, CLOSE = 0.6, FAR = 0.1
# At a few places two radios may agree by chance, so the first two rise by these over their count.
cdef double TOGETHER_OF_FEW = 1.5, CLOSE_OF_FEW = 3, NEARLY_ALL = 0.9


cdef struct Tally:
    int32_t both, close, far, places, last_place


def leaders(
    const int64_t[::1] offsets, const int32_t[::1] aps, const double[::1] rss,
    const int64_t[::1] turns, const int64_t[::1] starts, const int64_t[::1] scans,
    const double[::1] levels, const int32_t[::1] places,
):
    """For each AP, the first in `turns` that reads as it does, which may be itself.

    AP a is judged on the entries from `starts[a]` on of `scans`, which hear it at `levels` and come
    in the order of their `places`.
    """
    result = np.full(turns.shape[0], -1, np.int32)
    cdef int32_t[::1] leader = result
    cdef vector[Tally] tallies = vector[Tally](turns.shape[0])
    cdef vector[int32_t] met = vector[int32_t](turns.shape[0] + 1)
    cdef Tally* tally
    cdef int64_t turn, ap, n, at, count
    cdef double gap, tried
    for turn in range(turns.shape[0]):
        ap = turns[turn]
        if leader[ap] >= 0:
            continue
        leader[ap], count, tried = ap, 0, starts[ap + 1] - starts[ap]
        if tried < LEAST_CLOSE:
            continue
        PyErr_CheckSignals()
        for n in range(starts[ap], starts[ap + 1]):
            for at in range(offsets[scans[n]], offsets[scans[n] + 1]):
                tally, gap = &tallies[aps[at]], fabs(rss[at] - levels[n])
                met[count] = aps[at]
                count += tally.both == 0
                tally.both += 1
                tally.close += gap <= CLOSE_DB
                tally.far += gap > FAR_DB
                tally.places += tally.last_place != places[n] + 1
                tally.last_place = places[n] + 1
        for n in range(count):
            tally = &tallies[met[n]]
            if (
                leader[met[n]] < 0
                and tally.both >= tried * min(TOGETHER + TOGETHER_OF_FEW / tally.places, NEARLY_ALL)
                and tally.close >= tally.both * min(CLOSE + CLOSE_OF_FEW / tally.places, NEARLY_ALL)
                and tally.close >= LEAST_CLOSE
                and tally.far <= FAR * tally.both
            ):
                leader[met[n]] = ap
            tally[0] = Tally(0, 0, 0, 0, 0)
    return result
