"""From scans to tiles. It is compiled ahead, so that neither a fit nor a load waits for Numba."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport rintf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

cdef enum:  # as in tiles.py
    TILE = 16
    BLOCK = 4
    PLANES = 4

cdef enum:
    LEVEL, RATE, AREA_LEVEL, AREA_TRUST


cdef inline uint8_t byte(float value) noexcept nogil:
    """Never 0, which means unheard."""
    return <uint8_t>(255 if value > 255 else rintf(value) if value > 1 else 1)


def hilbert_keys(const int64_t[:, ::1] squares, int bits):
    """Each square's turn on a curve that keeps close squares close."""
    result = np.zeros(squares.shape[0], np.int64)
    cdef int64_t[::1] keys = result
    cdef int64_t x, y, right, up, swap
    cdef Py_ssize_t row
    cdef int bit
    for row in range(keys.shape[0]):
        x, y = squares[row, 0], squares[row, 1]
        for bit in range(bits - 1, -1, -1):
            right, up = x >> bit & 1, y >> bit & 1
            keys[row] = keys[row] << 2 | (3 * right) ^ up
            swap = (x ^ y ^ -right) & (up - 1)
            x, y = x ^ swap, y ^ swap
    return result


def count_copies(
    const int64_t[::1] offsets, const int32_t[::1] aps, Py_ssize_t n_aps,
    const uint64_t[::1] hashes, const int64_t[::1] order, const int64_t[::1] starts, int64_t most,
):
    """For each scan, how many it stands for; 0 if it is left out.

    The last of a spot's equal scans stands for them all. Of more than `most` distinct ones, evenly
    spaced ones stay, and any that hears an AP which those do not.
    """
    result = np.zeros(hashes.shape[0])
    cdef double[::1] copies = result
    cdef vector[pair[uint64_t, int64_t]] own
    cdef vector[int64_t] rows, last_spot = vector[int64_t](n_aps, -1)
    cdef int64_t spot, n, row, at, size, kept, run
    cdef double passed
    cdef bint adds
    for spot in range(starts.shape[0] - 1):
        if spot % 256 == 0:
            PyErr_CheckSignals()
        size = starts[spot + 1] - starts[spot]
        own.resize(size)
        for n in range(size):
            own[n].second = order[starts[spot] + n]
            own[n].first = hashes[own[n].second]
        sort(own.begin(), own.end())
        rows.clear()
        run = 0
        for n in range(size):
            run += 1
            if n + 1 == size or own[n].first != own[n + 1].first:
                copies[own[n].second], run = run, 0
                rows.push_back(own[n].second)
        kept = rows.size()
        if kept <= most:
            continue
        sort(rows.begin(), rows.end())
        passed = 0
        for n in range(kept):
            row = rows[n]
            passed, copies[row] = passed + copies[row], 0
            if (n + 1) * most % kept < most:
                copies[row], passed = passed, 0
                for at in range(offsets[row], offsets[row + 1]):
                    last_spot[aps[at]] = spot
        for row in rows:
            adds = False
            for at in range(offsets[row], offsets[row + 1]):
                adds |= last_spot[aps[at]] != spot
                last_spot[aps[at]] = spot
            copies[row] += adds
    return result


@cython.final
cdef class Packer:
    """Its steps go in their order here, each over all tiles, a range at a time on any thread.

    The cell in slot s has the scans `order[starts[s]:starts[s + 1]]`, and its area blends the slots
    `neighbors[s]` (itself first, and -1 for none) in `shares[s]`.
    """

    cdef const int64_t[::1] offsets, order, starts
    cdef const int32_t[::1] radios
    cdef const uint8_t[::1] levels, weights
    cdef const double[::1] copies
    cdef const int32_t[:, ::1] neighbors
    cdef const float[:, ::1] shares
    cdef Py_ssize_t n_radios
    cdef float per_weight, strength_scale, seldom
    # Each cell's mean readings, as rows that start at `first_mean`.
    cdef public int64_t[::1] first_mean
    cdef public int32_t[::1] mean_radios
    cdef public float[::1] mean_rates, mean_levels

    def __init__(
        self, scans, order, starts, neighbors, shares, n_radios, per_weight, strength_scale, seldom
    ):
        self.offsets, self.radios, self.levels, self.weights = scans[:4]
        self.copies, self.order, self.starts = scans.copies, order, starts
        self.neighbors, self.shares, self.n_radios = neighbors, shares, n_radios
        self.per_weight, self.strength_scale, self.seldom = per_weight, strength_scale, seldom

    cdef inline uint8_t strength(self, float weight, float level) noexcept nogil:
        return byte(weight * level * level * self.strength_scale)

    cdef inline uint8_t trust(self, float rate) noexcept nogil:
        return byte(255 * rate / (rate + self.seldom))

    def count_means(self, int64_t[::1] counts, Py_ssize_t first, Py_ssize_t stop):
        """How many radios each cell hears."""
        cdef vector[int64_t] last_slot = vector[int64_t](self.n_radios, -1)
        cdef int64_t slot, turn, scan, at, count
        with nogil:
            for slot in range(first * TILE, stop * TILE):
                count = 0
                for turn in range(self.starts[slot], self.starts[slot + 1]):
                    scan = self.order[turn]
                    for at in range(self.offsets[scan], self.offsets[scan + 1]):
                        count += last_slot[self.radios[at]] != slot
                        last_slot[self.radios[at]] = slot
                counts[slot] = count

    def average(self, Py_ssize_t first, Py_ssize_t stop):
        """Fill each cell's means."""
        cdef vector[float] rates = vector[float](self.n_radios), sums = rates
        cdef vector[int32_t] heard = vector[int32_t](self.n_radios + 1)
        cdef int64_t slot, turn, scan, at, count
        cdef int32_t radio
        cdef float weight, scans
        with nogil:
            for slot in range(first * TILE, stop * TILE):
                count, scans = 0, 0
                for turn in range(self.starts[slot], self.starts[slot + 1]):
                    scan = self.order[turn]
                    scans += self.copies[scan]
                    for at in range(self.offsets[scan], self.offsets[scan + 1]):
                        radio, weight = self.radios[at], <float>self.copies[scan] * self.weights[at]
                        heard[count] = radio
                        count += rates[radio] == 0
                        rates[radio] += weight
                        sums[radio] += weight * self.levels[at]
                for turn in range(count):
                    radio, at = heard[turn], self.first_mean[slot] + turn
                    self.mean_radios[at], self.mean_levels[at] = radio, sums[radio] / rates[radio]
                    self.mean_rates[at] = rates[radio] * self.per_weight / scans
                    rates[radio] = sums[radio] = 0

    def count_rows(self, int64_t[::1] counts, Py_ssize_t first, Py_ssize_t stop):
        """How many radios the areas of each tile hear."""
        cdef vector[int64_t] last_tile = vector[int64_t](self.n_radios, -1)
        cdef int64_t tile, slot, turn, other, at, count
        with nogil:
            for tile in range(first, stop):
                count = 0
                for slot in range(tile * TILE, (tile + 1) * TILE):
                    for turn in range(self.shares.shape[1]):
                        other = self.neighbors[slot, turn]
                        if self.shares[slot, turn] and (turn == 0 or other // TILE != tile):
                            for at in range(self.first_mean[other], self.first_mean[other + 1]):
                                count += last_tile[self.mean_radios[at]] != tile
                                last_tile[self.mean_radios[at]] = tile
                counts[tile] = count

    def fill(
        self, tiles, int32_t[::1] row_radios, uint8_t[:, ::1] row_strengths, float[:, ::1] totals,
        Py_ssize_t first, Py_ssize_t stop,
    ):
        """Fill zeroed tiles' rows and rules, and each slot's mass, loudness and distinctness."""
        cdef const int64_t[::1] first_row = tiles.first_row, first_layer = tiles.first_layer
        cdef const int64_t[::1] rule_base = tiles.rule_base
        cdef uint8_t[:, :, ::1] rows = tiles.rows
        cdef uint8_t[:, ::1] rules = tiles.rules
        cdef float[:, :, ::1] layers = tiles.layers
        cdef vector[int64_t] row_of = vector[int64_t](self.n_radios, -1)
        cdef vector[float] rates = vector[float](self.n_radios), sums = rates, own = rates
        cdef vector[int32_t] heard = vector[int32_t](self.n_radios + 1)
        cdef int64_t tile, slot, lane, turn, other, at, count, used, row, depth, size, scan, layer
        cdef int32_t radio
        cdef float rate, level, share, mass, shared, other_mass, strength, apart, compared, copies
        with nogil:
            for tile in range(first, stop):
                used, depth = first_row[tile], first_layer[tile + 1] - first_layer[tile]
                for slot in range(tile * TILE, (tile + 1) * TILE):
                    lane, size = slot % TILE, self.starts[slot + 1] - self.starts[slot]
                    if not size:
                        break
                    count, mass, apart, compared = 0, 0, 0, 0
                    for turn in range(self.shares.shape[1]):
                        other, share = self.neighbors[slot, turn], self.shares[slot, turn]
                        if other < 0:
                            continue
                        shared = other_mass = 0
                        for at in range(self.first_mean[other], self.first_mean[other + 1]):
                            radio = self.mean_radios[at]
                            rate, level = self.mean_rates[at], self.mean_levels[at]
                            strength = rate * level * level
                            if turn == 0:
                                own[radio] = strength
                            other_mass += strength
                            shared += min(strength, own[radio])
                            if share:
                                heard[count] = radio
                                count += rates[radio] == 0
                                rates[radio] += share * rate
                                sums[radio] += share * rate * level
                        if turn == 0:
                            mass = other_mass
                        else:
                            apart = apart + 1 - 2 * shared / (mass + other_mass)
                            compared += 1
                    totals[2, slot] = apart / compared if compared else 1

                    for turn in range(count):
                        radio = heard[turn]
                        if row_of[radio] < first_row[tile]:
                            row_of[radio], row_radios[used] = used, radio
                            used += 1
                        row = row_of[radio]
                        rows[row, <int>AREA_LEVEL, lane] = byte(sums[radio] / rates[radio])
                        rows[row, <int>AREA_TRUST, lane] = self.trust(rates[radio])
                        rates[radio] = sums[radio] = own[radio] = 0
                    for at in range(self.first_mean[slot], self.first_mean[slot + 1]):
                        row = row_of[self.mean_radios[at]]
                        rate, level = self.mean_rates[at], self.mean_levels[at]
                        rows[row, <int>LEVEL, lane] = byte(level)
                        rows[row, <int>RATE, lane] = byte(rate / self.per_weight)
                        row_strengths[row, lane] = self.strength(rate, level)
                        totals[0, slot] += row_strengths[row, lane]
                        totals[1, slot] += <float>rows[row, <int>RATE, lane] * byte(level)

                    count, copies = min(size, depth), 0
                    for layer in range(count):
                        scan, mass = self.order[self.starts[slot] + layer * size // count], 0
                        for at in range(self.offsets[scan], self.offsets[scan + 1]):
                            row = rule_base[tile] + row_of[self.radios[at]] * depth + layer
                            rules[row, lane] = self.strength(
                                self.weights[at] * self.per_weight, self.levels[at]
                            )
                            mass += rules[row, lane]
                        layers[first_layer[tile] + layer, 0, lane] = mass
                        layers[first_layer[tile] + layer, 1, lane] = self.copies[scan]
                        copies += self.copies[scan]
                    for layer in range(count):
                        layers[first_layer[tile] + layer, 1, lane] /= copies


def index_by_radio(
    const int64_t[::1] first_row, const int32_t[::1] row_radios,
    const uint8_t[:, ::1] row_strengths, Py_ssize_t n_radios, allocate,
):
    """For each radio, an entry for each block that has a row of it.

    Returns where each radio's entries start, and each entry's block, rows and strengths.
    """
    first_entry = np.zeros(n_radios + 1, np.int64)
    cdef int64_t[::1] counts = first_entry[1:]
    cdef vector[int64_t] last_block = vector[int64_t](n_radios, -1)
    cdef int64_t tile, row, entry, lane
    cdef int32_t radio
    for tile in range(first_row.shape[0] - 1):
        for row in range(first_row[tile], first_row[tile + 1]):
            counts[row_radios[row]] += last_block[row_radios[row]] != tile // BLOCK
            last_block[row_radios[row]] = tile // BLOCK
    np.cumsum(first_entry, out=first_entry)
    total = first_entry[n_radios]
    result = (
        first_entry,
        np.zeros(total + TILE, np.float32),
        np.full((total, BLOCK), -1, np.int32),
        allocate((total, BLOCK, TILE), np.uint8),
    )
    cdef int64_t[::1] last_entry = first_entry[:n_radios] - 1
    cdef float[::1] blocks = result[1]
    cdef int32_t[:, ::1] rows = result[2]
    cdef uint8_t[:, :, ::1] strengths = result[3]
    last_block.assign(n_radios, -1)
    for tile in range(first_row.shape[0] - 1):
        if tile % 256 == 0:
            PyErr_CheckSignals()
        for row in range(first_row[tile], first_row[tile + 1]):
            radio = row_radios[row]
            last_entry[radio] += last_block[radio] != tile // BLOCK
            entry, last_block[radio] = last_entry[radio], tile // BLOCK
            blocks[entry], rows[entry, tile % BLOCK] = tile // BLOCK, row
            for lane in range(TILE):
                strengths[entry, tile % BLOCK, lane] = row_strengths[row, lane]
    return result
