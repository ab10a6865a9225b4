"""From a method's matches to fixes. In Python, this would cost more than matching a scan does."""

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject_GenericSetAttr
from libc.math cimport INFINITY, NAN, exp, fmin, isfinite, log
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

import numpy as np

from vtrs_fast.errors import ModelFileError
from vtrs_fast.locator import fixes
from vtrs_fast.methods import protocol
from vtrs_fast.survey import readings

cnp.import_array()

cdef enum:  # as in methods.protocol
    X, Y, PLACE, SPREAD, MISMATCH, NO_RULE, FLOOR_SHARE, LABEL_SHARE, MATCH_COLUMNS

cdef enum:  # as in fixes.STATUSES
    OK, POOR_MATCH, NO_KNOWN_AP

cdef struct Answer:  # a row of tracking.following.Log.answers
    double x, y, radius, place, floor, label

cdef struct Calibration:
    double scale, base, doubt_from, doubt_range, poor_above, widening, most_widening, least_spreads
    double excuse, most_excused

cdef struct Strangers:
    double few_known, per_known, spare

cdef struct Confidence:
    double bias, by_share, by_mismatch, least_share, worst_mismatch, fading, least_doubt

cdef struct Verdict:
    int status
    double floor, label  # probabilities

cdef float fresh_seconds = readings.FRESH_SECONDS
cdef tuple status_names = fixes.STATUSES
cdef object fix_type = fixes.Fix, new_tuple = tuple.__new__
cdef object no_ages = protocol.NO_AGES
cdef object no_places = protocol.NO_CANDIDATES[0], no_shares = protocol.NO_CANDIDATES[1]


cdef inline double radius_of(const Calibration* c, double spread, double mismatch) noexcept nogil:
    cdef double doubt = c.widening * (mismatch - c.doubt_from) / c.doubt_range
    cdef double widened = 1 + fmin(0.0 if doubt < 0 else doubt, c.most_widening)
    return max(c.scale * (spread + c.base) * widened, c.least_spreads * spread)


cdef inline double probability_of(const Confidence* c, double share, double mismatch) noexcept:
    if not c.least_doubt:
        return 1
    share = min(share, 1 - c.least_share) if share > c.least_share else c.least_share
    cdef double log_odds = c.bias + c.by_share * log(share / (1 - share))
    log_odds += c.by_mismatch * fmin(mismatch, c.worst_mismatch)
    cdef double doubt = max(fmin((mismatch - c.worst_mismatch) / c.fading, 1) / 2, c.least_doubt)
    return min(max(1 / (1 + exp(-log_odds)), c.least_doubt), 1 - doubt)


cdef inline bint is_foreign(const Strangers* s, double known, double unknown) noexcept:
    return known < s.few_known and unknown > s.per_known * known + s.spare


cdef inline int64_t count_fresh(const float* ages, int64_t heard) noexcept nogil:
    """How many readings `Readings.fresh(or_freshest=True)` keeps."""
    cdef float least = INFINITY
    cdef int64_t at, count = 0
    for at in range(heard):
        least = min(least, ages[at])
    least = least if least > fresh_seconds else 0
    for at in range(heard):
        count += ages[at] - least <= fresh_seconds
    return count


cdef inline void* data_of(cnp.ndarray array):
    if array is None:
        return NULL
    return cnp.PyArray_DATA(array)


cdef inline int require_finite(const double* match) except -1:
    """Each of a model's arrays may be in range, and together they may still overflow."""
    if not isfinite(match[<int>X] + match[<int>Y] + match[<int>SPREAD]):
        raise ModelFileError("the model is damaged: it gives a position that is not finite")
    return 0


def radii(calibration, const double[::1] spread, const double[::1] mismatch):
    cdef Calibration c = calibration._asdict()
    cdef Py_ssize_t row
    return np.array([radius_of(&c, spread[row], mismatch[row]) for row in range(spread.shape[0])])


def foreign(strangers, const double[::1] known, const double[::1] unknown):
    cdef Strangers s = strangers._asdict()
    cdef Py_ssize_t row
    return np.array([is_foreign(&s, known[row], unknown[row]) for row in range(len(known))], bool)


cdef inline object name_of(cnp.ndarray names, Py_ssize_t place):
    if names is None:
        return None
    if not 0 <= place < cnp.PyArray_DIM(names, 0):
        raise IndexError("the method named a place that the survey lacks")
    return cnp.PyArray_GETITEM(names, <char*>cnp.PyArray_GETPTR1(names, place))


@cython.final
cdef class Answers:
    """Turns matches into fixes for one model."""

    cdef Calibration calibration
    cdef Strangers strangers
    cdef Confidence floor_confidence, label_confidence
    cdef cnp.ndarray floor, building, label
    cdef object plane
    cdef bint positioned

    def __init__(self, model):
        self.calibration, self.strangers = model.calibration._asdict(), model.strangers._asdict()
        self.floor_confidence = model.floor_confidence._asdict()
        self.label_confidence = model.label_confidence._asdict()
        places = model.places
        self.floor, self.building, self.label = places.floor, places.building, places.label
        self.positioned, self.plane = places.xy is not None, model.plane

    cdef inline Verdict judge(
        self, const double* match, const float* ages, int64_t known, int64_t unknown
    ) noexcept:
        cdef Verdict verdict
        cdef const Calibration* c = &self.calibration
        cdef double mismatch = match[<int>MISMATCH], poor_above = c.poor_above
        if unknown:
            if ages:  # stale strangers were not counted either
                known = count_fresh(ages, known)
            if is_foreign(&self.strangers, known, unknown):
                mismatch = INFINITY
            poor_above *= 1 + c.excuse * fmin(<double>unknown / (known + unknown), c.most_excused)
        cdef bint resembles = mismatch <= poor_above and not match[<int>NO_RULE]
        verdict.status = OK if resembles else POOR_MATCH
        verdict.floor = probability_of(&self.floor_confidence, match[<int>FLOOR_SHARE], mismatch)
        verdict.label = probability_of(&self.label_confidence, match[<int>LABEL_SHARE], mismatch)
        return verdict

    cdef int match(self, run, tuple scan, places, shares, Answer* answer) except -1:
        """Fill in the answer of a scan that heard something, and return its status."""
        offsets, aps, rss, heard, unknown, ages = scan
        cdef cnp.npy_intp[2] shape = [1, MATCH_COLUMNS]
        cdef cnp.ndarray matches = cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT64, 0)
        cdef const double* match = <const double*>cnp.PyArray_DATA(matches)
        run(offsets, aps, rss, no_ages if ages is None else ages, matches, places, shares)
        if self.positioned:
            require_finite(match)
            answer.x, answer.y = match[<int>X], match[<int>Y]
            answer.radius = radius_of(&self.calibration, match[<int>SPREAD], match[<int>MISMATCH])
        cdef Verdict verdict = self.judge(match, <float*>data_of(ages), heard, unknown)
        answer.place, answer.floor, answer.label = match[<int>PLACE], verdict.floor, verdict.label
        return verdict.status

    cdef object fix_of(self, const Answer* answer, int status, unknown):
        if status == NO_KNOWN_AP:
            return fix_type(None, None, None, None, None, None, status_names[status], unknown)
        cdef object x = None, y = None, radius = None
        if self.positioned:
            x, y, radius = answer.x, answer.y, answer.radius
            if self.plane is not None:
                x, y = self.plane.to_degrees(x, y)
        cdef Py_ssize_t place = <Py_ssize_t>answer.place
        fields = (
            x,
            y,
            name_of(self.floor, place),
            name_of(self.building, place),
            name_of(self.label, place),
            radius,
            status_names[status],
            unknown,
        )
        fix = new_tuple(fix_type, fields)
        if self.floor is not None:
            PyObject_GenericSetAttr(fix, "floor_probability", answer.floor)
        if self.label is not None:
            PyObject_GenericSetAttr(fix, "label_probability", answer.label)
        return fix

    def one(self, run, tuple scan):
        """Match a scan as `Encoder.one` gives it, and return its `Fix`."""
        cdef Answer answer
        cdef int status = NO_KNOWN_AP
        if scan[3]:
            status = self.match(run, scan, no_places, no_shares, &answer)
        return self.fix_of(&answer, status, scan[4])

    def tracked(self, run, tuple scan, update, tuple arrays, tuple heard, seconds):
        """The same, revised by `Filter.update`, which is given all the readings that were `heard`.

        `arrays` has the track, and arrays to fill with the scan's candidates and its answer.
        """
        if not scan[3]:
            return self.fix_of(NULL, NO_KNOWN_AP, scan[4])
        track, places, probabilities, answer_row = arrays
        _, aps, rss, count, unknown, ages = heard
        cdef Answer* answer = <Answer*>data_of(answer_row)
        memset(data_of(places), 0, cnp.PyArray_NBYTES(places))
        memset(data_of(probabilities), 0, cnp.PyArray_NBYTES(probabilities))
        cdef int status = self.match(run, scan, places, probabilities, answer)
        ages = no_ages if ages is None else ages
        update(track, seconds, count, aps, rss, ages, places, probabilities, answer_row)
        return self.fix_of(answer, status, unknown)

    def many(self, const double[:, ::1] matches, scans, const int64_t[::1] unknown):
        """Each scan's planar position, radius, place, index in `STATUSES` and two probabilities."""
        cdef const int64_t[::1] offsets = scans.offsets
        cdef const float* ages = <float*>data_of(scans.ages)
        cdef Py_ssize_t row, rows = matches.shape[0]
        arrays = np.empty((rows, 2)), np.empty(rows), np.empty(rows, np.int64), np.empty(rows, "u1")
        of_floor = None if self.floor is None else np.empty(rows)
        of_label = None if self.label is None else np.empty(rows)
        cdef double* floors = <double*>data_of(of_floor)
        cdef double* labels = <double*>data_of(of_label)
        cdef const float* own = NULL
        cdef int64_t heard
        cdef Verdict verdict
        cdef double[:, ::1] xy = arrays[0]
        cdef double[::1] radius = arrays[1]
        cdef int64_t[::1] place = arrays[2]
        cdef uint8_t[::1] status = arrays[3]
        cdef const double* match
        for row in range(rows):
            match = &matches[row, 0]
            heard = offsets[row + 1] - offsets[row]
            if not heard:
                xy[row, 0] = xy[row, 1] = radius[row] = NAN
                place[row], verdict = 0, Verdict(NO_KNOWN_AP, NAN, NAN)
            else:
                if self.positioned:
                    require_finite(match)
                xy[row, 0], xy[row, 1] = match[<int>X], match[<int>Y]
                radius[row] = radius_of(&self.calibration, match[<int>SPREAD], match[<int>MISMATCH])
                place[row] = <int64_t>match[<int>PLACE]
                if ages:
                    own = ages + offsets[row]
                verdict = self.judge(match, own, heard, unknown[row])
            status[row] = verdict.status
            if floors:
                floors[row] = verdict.floor
            if labels:
                labels[row] = verdict.label
        if not self.positioned:
            return None, None, arrays[2], arrays[3], of_floor, of_label
        return *arrays, of_floor, of_label
