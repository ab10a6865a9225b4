"""From a method's matches to fixes. In Python, this would cost more than matching a scan does."""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN, isfinite
from libc.stdint cimport int64_t, uint8_t

import numpy as np

from vtrs_fast.errors import ModelFileError
from vtrs_fast.locator import fixes
from vtrs_fast.methods import protocol

cnp.import_array()

cdef enum:  # as in methods.protocol
    X, Y, PLACE, SPREAD, MISMATCH, NO_RULE, FLOOR_SHARE, LABEL_SHARE, MATCH_COLUMNS

cdef enum:  # as in fixes.STATUSES
    OK, POOR_MATCH, NO_KNOWN_AP

cdef struct Calibration:
    double scale, base, doubt_from, doubt_range, poor_above

# Held-out scans say little about a scan that matches worse than they do, so its radius widens.
cdef double WIDENING = 4, MOST_WIDENING = 2.5
# The circle that holds 80% of a Gaussian, in RMS spreads. No radius is smaller.
cdef double LEAST_SPREADS = 1.3

cdef tuple status_names = fixes.STATUSES
cdef object fix_type = fixes.Fix, new_tuple = tuple.__new__
cdef object no_ages = protocol.NO_AGES
cdef object no_places = protocol.NO_CANDIDATES[0], no_shares = protocol.NO_CANDIDATES[1]


cdef Calibration unpacked(calibration) except *:
    cdef Calibration c
    c.scale, c.base, c.doubt_from, c.doubt_range, c.poor_above = calibration
    return c


cdef inline double radius_of(const Calibration* c, double spread, double mismatch) noexcept nogil:
    cdef double doubt = WIDENING * (mismatch - c.doubt_from) / c.doubt_range
    cdef double widened = 1 + min(max(doubt, 0.0), MOST_WIDENING)
    return max(c.scale * (spread + c.base) * widened, LEAST_SPREADS * spread)


cdef inline int status_of(const Calibration* c, const double* match) noexcept nogil:
    cdef bint resembles = match[<int>MISMATCH] <= c.poor_above and not match[<int>NO_RULE]
    return OK if resembles else POOR_MATCH


cdef inline int require_finite(const double* match) except -1:
    """Each of a model's arrays may be in range, and together they may still overflow."""
    if not isfinite(match[<int>X] + match[<int>Y] + match[<int>SPREAD]):
        raise ModelFileError("the model is damaged: it gives a position that is not finite")
    return 0


def radii(calibration, const double[::1] spread, const double[::1] mismatch):
    cdef Calibration c = unpacked(calibration)
    cdef Py_ssize_t row
    return np.array([radius_of(&c, spread[row], mismatch[row]) for row in range(spread.shape[0])])


cdef inline object name_of(cnp.ndarray names, Py_ssize_t place):
    if names is None:
        return None
    if not 0 <= place < cnp.PyArray_DIM(names, 0):
        raise IndexError("the method named a place that the survey lacks")
    return cnp.PyArray_GETITEM(names, <char*>cnp.PyArray_GETPTR1(names, place))


@cython.final
cdef class Answers:
    """Turns matches into fixes for one model's places. `plane` is None unless they are degrees."""

    cdef Calibration calibration
    cdef cnp.ndarray floor, building, label
    cdef object plane
    cdef bint positioned

    def __init__(self, calibration, places, plane):
        self.calibration = unpacked(calibration)
        self.floor, self.building, self.label = places.floor, places.building, places.label
        self.positioned, self.plane = places.xy is not None, plane

    def one(self, run, tuple scan):
        """Match a scan as `Encoder.one` gives it, and return its `Fix`."""
        offsets, aps, rss, heard, unknown, ages = scan
        if not heard:
            return fix_type(None, None, None, None, None, None, status_names[NO_KNOWN_AP], unknown)
        cdef cnp.npy_intp[2] shape = [1, MATCH_COLUMNS]
        cdef cnp.ndarray matches = cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT64, 0)
        cdef const double* match = <const double*>cnp.PyArray_DATA(matches)
        run(offsets, aps, rss, no_ages if ages is None else ages, matches, no_places, no_shares)
        cdef object x = None, y = None, radius = None
        if self.positioned:
            require_finite(match)
            x, y = match[<int>X], match[<int>Y]
            radius = radius_of(&self.calibration, match[<int>SPREAD], match[<int>MISMATCH])
            if self.plane is not None:
                x, y = self.plane.to_degrees(x, y)
        cdef Py_ssize_t place = <Py_ssize_t>match[<int>PLACE]
        fields = (
            x,
            y,
            name_of(self.floor, place),
            name_of(self.building, place),
            name_of(self.label, place),
            radius,
            status_names[status_of(&self.calibration, match)],
            unknown,
        )
        return new_tuple(fix_type, fields)

    def many(self, const double[:, ::1] matches, const int64_t[::1] offsets):
        """Each scan's position, radius, place and index in `STATUSES`."""
        cdef Py_ssize_t row, rows = matches.shape[0]
        arrays = np.empty((rows, 2)), np.empty(rows), np.empty(rows, np.int64), np.empty(rows, "u1")
        cdef double[:, ::1] xy = arrays[0]
        cdef double[::1] radius = arrays[1]
        cdef int64_t[::1] place = arrays[2]
        cdef uint8_t[::1] status = arrays[3]
        cdef const double* match
        for row in range(rows):
            match = &matches[row, 0]
            if offsets[row] == offsets[row + 1]:
                xy[row, 0] = xy[row, 1] = radius[row] = NAN
                place[row], status[row] = 0, NO_KNOWN_AP
            else:
                if self.positioned:
                    require_finite(match)
                xy[row, 0], xy[row, 1] = match[<int>X], match[<int>Y]
                radius[row] = radius_of(&self.calibration, match[<int>SPREAD], match[<int>MISMATCH])
                place[row] = <int64_t>match[<int>PLACE]
                status[row] = status_of(&self.calibration, match)
        if not self.positioned:
            return None, None, arrays[2], arrays[3]
        if self.plane is not None:
            arrays[0].T[:] = self.plane.to_degrees(*arrays[0].T)
        return arrays
