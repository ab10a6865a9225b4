"""From scans to tiles. It is compiled ahead, so that neither a fit nor a load waits for Numba."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

cdef enum:  # as in tiles.py
    TILE = 16
    BLOCK = 4
    STACK = 4

cdef enum:  # where a cell's bytes lie in a row, from `place_of` it on
    LEVEL = 0
    RATE = 1
    AREA_LEVEL = 8
    AREA_TRUST = 9

cdef float ROUNDER = 2.0**23  # adding this drops a fraction, without the call that `rintf` can be


cdef inline uint8_t byte(float value) noexcept nogil:
    """Never 0, which means unheard."""
    cdef float inside = min(value if value > 1 else <float>1, <float>255)
    return <uint8_t>((inside + ROUNDER) - ROUNDER)


cdef inline int64_t place_of(int64_t lane) noexcept nogil:
    """Four cells share 16 bytes, so that one instruction pairs the halves of two rows."""
    return lane // 4 * 16 + lane % 4 * 2


cdef inline uint8_t strength_of(float weight, float level, float scale) noexcept nogil:
    return byte(weight * level * level * scale)


cdef packed struct Mean:
    int32_t radio
    float rate, level


MEAN = np.dtype([("radio", np.int32), ("rate", np.float32), ("level", np.float32)])


cdef struct Sum:
    float rate, levels, own  # the last is a cell's own strength


cdef inline bint add(Sum* sum, float rate, float level) noexcept nogil:
    """Returns whether this is the first that the sum takes."""
    cdef bint is_first = sum.rate == 0
    sum.rate += rate
    sum.levels += rate * level
    return is_first


@cython.final
@cython.internal
cdef class Sums:
    """A sum for each radio, which is 0 between cells, and room to list those in use."""

    cdef vector[Sum] of_radio
    cdef vector[int32_t] heard

    def __init__(self, Py_ssize_t n_radios):
        self.of_radio.resize(n_radios)
        self.heard.resize(n_radios + 1)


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
    cdef public Mean[::1] means

    def __init__(
        self, scans, order, starts, neighbors, shares, n_radios, per_weight, strength_scale, seldom
    ):
        self.offsets, self.radios, self.levels, self.weights = scans[:4]
        self.copies, self.order, self.starts = scans.copies, order, starts
        self.neighbors, self.shares, self.n_radios = neighbors, shares, n_radios
        self.per_weight, self.strength_scale, self.seldom = per_weight, strength_scale, seldom

    def count_means(self, int64_t[::1] counts, Py_ssize_t first, Py_ssize_t stop):
        """How many radios each cell hears."""
        cdef vector[int64_t] last_slot = vector[int64_t](self.n_radios, -1)
        cdef const int32_t* radios = &self.radios[0]
        cdef int64_t slot, turn, scan, at, count
        with nogil:
            for slot in range(first * TILE, stop * TILE):
                count = 0
                for turn in range(self.starts[slot], self.starts[slot + 1]):
                    scan = self.order[turn]
                    for at in range(self.offsets[scan], self.offsets[scan + 1]):
                        count += last_slot[radios[at]] != slot
                        last_slot[radios[at]] = slot
                counts[slot] = count

    def average(self, Py_ssize_t first, Py_ssize_t stop):
        """Fill each cell's means."""
        cdef Sums sums = Sums(self.n_radios)
        cdef Sum* of_radio = sums.of_radio.data()
        cdef int32_t* heard = sums.heard.data()
        cdef const int32_t* radios = &self.radios[0]
        cdef const uint8_t* levels = &self.levels[0]
        cdef const uint8_t* weights = &self.weights[0]
        cdef int64_t slot, turn, scan, at, count
        cdef float copies, scans
        cdef Sum* sum
        with nogil:
            for slot in range(first * TILE, stop * TILE):
                count, scans = 0, 0
                for turn in range(self.starts[slot], self.starts[slot + 1]):
                    scan = self.order[turn]
                    scans += self.copies[scan]
                    copies = <float>self.copies[scan]
                    for at in range(self.offsets[scan], self.offsets[scan + 1]):
                        heard[count] = radios[at]
                        count += add(&of_radio[radios[at]], copies * weights[at], levels[at])
                for turn in range(count):
                    sum = &of_radio[heard[turn]]
                    self.means[self.first_mean[slot] + turn] = Mean(
                        heard[turn], sum.rate * self.per_weight / scans, sum.levels / sum.rate
                    )
                    sum.rate = sum.levels = 0

    def count_rows(self, int64_t[::1] counts, Py_ssize_t first, Py_ssize_t stop):
        """How many radios the areas of each tile hear, and one more for its blank row."""
        cdef vector[int64_t] last_tile = vector[int64_t](self.n_radios, -1)
        cdef const Mean* means = &self.means[0]
        cdef int64_t tile, slot, turn, other, at, count
        with nogil:
            for tile in range(first, stop):
                count = 1
                for slot in range(tile * TILE, (tile + 1) * TILE):
                    for turn in range(self.shares.shape[1]):
                        other = self.neighbors[slot, turn]
                        if self.shares[slot, turn] and (turn == 0 or other // TILE != tile):
                            for at in range(self.first_mean[other], self.first_mean[other + 1]):
                                count += last_tile[means[at].radio] != tile
                                last_tile[means[at].radio] = tile
                counts[tile] = count

    cdef int64_t blend(self, int64_t slot, Sums sums, float* distinct) noexcept nogil:
        """Sum a cell's area, and count its radios. Also say how unlike its neighbours it is."""
        cdef Sum* of_radio = sums.of_radio.data()
        cdef int32_t* heard = sums.heard.data()
        cdef const Mean* means = &self.means[0]
        cdef int64_t turn, other, at, count = 0
        cdef float share, strength, shared, other_mass, mass = 0, apart = 0, compared = 0
        cdef Mean mean
        for at in range(self.first_mean[slot], self.first_mean[slot + 1]):
            of_radio[means[at].radio].own = means[at].rate * means[at].level * means[at].level
        for turn in range(self.shares.shape[1]):
            other, share = self.neighbors[slot, turn], self.shares[slot, turn]
            if other < 0:
                continue
            shared = other_mass = 0
            for at in range(self.first_mean[other], self.first_mean[other + 1]):
                mean = means[at]
                strength = mean.rate * mean.level * mean.level
                other_mass += strength
                shared += min(strength, of_radio[mean.radio].own)
                if share:
                    heard[count] = mean.radio
                    count += add(&of_radio[mean.radio], share * mean.rate, mean.level)
            if turn == 0:
                mass = other_mass
            else:
                apart, compared = apart + 1 - 2 * shared / (mass + other_mass), compared + 1
        distinct[0] = apart / compared if compared else 1
        return count

    cdef void lay_rules(
        self, int64_t slot, int64_t stacks, const int64_t* row_of, uint8_t* rules, float* layers
    ) noexcept nogil:
        """Write evenly spaced scans of a cell, from its lane of its tile's first layer on."""
        cdef int64_t size = self.starts[slot + 1] - self.starts[slot], layer, scan, at
        cdef int64_t count = min(size, STACK * stacks)
        cdef float mass, copies = 0, per_weight = self.per_weight, scale = self.strength_scale
        cdef const int32_t* radios = &self.radios[0]
        cdef const uint8_t* levels = &self.levels[0]
        cdef const uint8_t* weights = &self.weights[0]
        cdef uint8_t own
        for layer in range(count):
            scan, mass = self.order[self.starts[slot] + layer * size // count], 0
            for at in range(self.offsets[scan], self.offsets[scan + 1]):
                own = strength_of(weights[at] * per_weight, levels[at], scale)
                rules[(row_of[radios[at]] * stacks + layer // STACK) * TILE * STACK + layer % STACK] = own
                mass += own
            layers[2 * layer * TILE], layers[(2 * layer + 1) * TILE] = mass, self.copies[scan]
            copies += self.copies[scan]
        for layer in range(count):
            layers[(2 * layer + 1) * TILE] /= copies

    def fill(
        self, tiles, int32_t[::1] row_radios, uint8_t[:, ::1] row_strengths, float[:, ::1] totals,
        Py_ssize_t first, Py_ssize_t stop,
    ):
        """Fill zeroed tiles' rows and rules, and each slot's mass, loudness and distinctness."""
        cdef const int64_t[::1] first_row = tiles.first_row, first_stack = tiles.first_stack
        cdef const int64_t[::1] rule_base = tiles.rule_base
        cdef uint8_t[:, ::1] rows = tiles.rows
        cdef uint8_t[:, :, ::1] rules = tiles.rules
        cdef float[:, :, ::1] layers = tiles.layers
        cdef vector[int64_t] rows_of = vector[int64_t](self.n_radios, -1)
        cdef int64_t* row_of = rows_of.data()
        cdef Sums sums = Sums(self.n_radios)
        cdef Sum* of_radio = sums.of_radio.data()
        cdef const int32_t* heard = sums.heard.data()
        cdef int64_t tile, slot, lane, own, turn, at, used, start, row
        cdef float seldom = self.seldom, per_weight = self.per_weight, scale = self.strength_scale
        cdef float mass, loudness
        cdef uint8_t level, rate, strength
        cdef Sum sum
        cdef Mean mean
        with nogil:
            for tile in range(first, stop):
                used = start = first_row[tile] + 1
                for slot in range(tile * TILE, (tile + 1) * TILE):
                    if self.starts[slot] == self.starts[slot + 1]:
                        break
                    lane, own, mass, loudness = slot % TILE, place_of(slot % TILE), 0, 0
                    for turn in range(self.blend(slot, sums, &totals[2, slot])):
                        sum, row = of_radio[heard[turn]], row_of[heard[turn]]
                        of_radio[heard[turn]] = Sum(0, 0, 0)
                        if row < start:
                            row = row_of[heard[turn]] = used
                            row_radios[used] = heard[turn]
                            used += 1
                        rows[row, own + AREA_LEVEL] = byte(sum.levels / sum.rate)
                        rows[row, own + AREA_TRUST] = byte(256 * sum.rate / (sum.rate + seldom))
                    for at in range(self.first_mean[slot], self.first_mean[slot + 1]):
                        mean = self.means[at]
                        row = row_of[mean.radio]
                        strength = strength_of(mean.rate, mean.level, scale)
                        level, rate = byte(mean.level), byte(mean.rate / per_weight)
                        rows[row, own + LEVEL], rows[row, own + RATE] = level, rate
                        row_strengths[row, lane] = strength
                        mass, loudness = mass + strength, loudness + <float>rate * level
                    totals[0, slot], totals[1, slot] = mass, loudness
                    self.lay_rules(
                        slot,
                        first_stack[tile + 1] - first_stack[tile],
                        row_of,
                        &rules[0, lane, 0] + rule_base[tile] * TILE * STACK,
                        &layers[STACK * first_stack[tile], 0, lane],
                    )


def index_by_radio(
    const int64_t[::1] first_row, const int32_t[::1] row_radios,
    const uint8_t[:, ::1] row_strengths, Py_ssize_t n_radios, allocate,
):
    """The entries and links of `Tiles`."""
    first_entry = np.zeros(n_radios + 2, np.int64)
    cdef int64_t[::1] counts = first_entry[1:]
    cdef vector[int64_t] last_tile = vector[int64_t](n_radios, -TILE * BLOCK)
    cdef int64_t tile, row, entry, link, lane, links = 1
    cdef int32_t radio
    for tile in range(first_row.shape[0] - 1):
        for row in range(first_row[tile] + 1, first_row[tile + 1]):
            radio = row_radios[row]
            counts[radio] += last_tile[radio] // (TILE * BLOCK) != tile // (TILE * BLOCK)
            links += last_tile[radio] // BLOCK != tile // BLOCK
            last_tile[radio] = tile
    first_entry[0] = 1
    np.cumsum(first_entry, out=first_entry)
    entries = first_entry[n_radios]
    result = (
        first_entry,
        np.zeros(entries + 1 + TILE, np.float32),
        allocate((entries, TILE, BLOCK), np.uint8),
        allocate((entries, TILE), np.uint32),
        allocate((links, TILE, BLOCK), np.uint8),
        allocate((links, BLOCK), np.uint32),
    )
    cdef int64_t[::1] last_entry = first_entry[:n_radios] - 1
    cdef float[::1] regions = result[1]
    cdef uint8_t[:, :, ::1] peaks = result[2], strengths = result[4]
    cdef uint32_t[:, ::1] entry_links = result[3], rows = result[5]
    cdef uint8_t peak
    last_tile.assign(n_radios, -TILE * BLOCK)
    links = 1
    for tile in range(first_row.shape[0] - 1):
        if tile % 256 == 0:
            PyErr_CheckSignals()
        for row in range(first_row[tile] + 1, first_row[tile + 1]):
            radio = row_radios[row]
            last_entry[radio] += last_tile[radio] // (TILE * BLOCK) != tile // (TILE * BLOCK)
            entry, last_tile[radio], peak = last_entry[radio], tile, 0
            regions[entry], link = tile // (TILE * BLOCK), entry_links[entry, tile // BLOCK % TILE]
            if not link:
                link = entry_links[entry, tile // BLOCK % TILE] = links
                links += 1
            rows[link, tile % BLOCK] = row - first_row[tile]
            for lane in range(TILE):
                strengths[link, lane, tile % BLOCK] = row_strengths[row, lane]
                peak = max(peak, row_strengths[row, lane])
            peaks[entry, tile // BLOCK % TILE, tile % BLOCK] = peak
    return result
