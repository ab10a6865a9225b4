"""Mappings and single rows, turned into checked readings by csrc/survey/scan_builder.hpp."""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_Next
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from vtrs_fast.survey._cpp cimport find_invalid, is_dbm, is_heard, kUnknownAp
from vtrs_fast.survey._encode cimport Rows, new_array, refuse, to_age, to_dbm

from collections.abc import Mapping

from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted

cnp.import_array()

cdef enum:
    SINGLE_SCAN = -1  # in place of a scan's number

cdef object missing = object()


cdef inline object value_in_step(dict values, Py_ssize_t* position, object key):
    """`values.get(key, missing)`. It needs no look-up if the keys are asked for in their order."""
    cdef PyObject* next_key
    cdef PyObject* value
    if PyDict_Next(values, position, &next_key, &value) and next_key == <PyObject*>key:
        return <object>value
    return values.get(key, missing)


cdef inline bint is_plain_row(object row, Py_ssize_t width) noexcept:
    return (
        cnp.PyArray_CheckExact(row)
        and cnp.PyArray_NDIM(<cnp.ndarray>row) == 1
        and cnp.PyArray_DIM(<cnp.ndarray>row, 0) == width
        and cnp.PyArray_TYPE(<cnp.ndarray>row) == cnp.NPY_FLOAT64
        and cnp.PyArray_ISBEHAVED_RO(<cnp.ndarray>row)
    )


@cython.final
cdef class Encoder:
    """Encodes scans whose APs come by name, or in the order of the names of `index`.

    `finder(names).find` matches a scan's names with those of its ages, if they are spelt otherwise.
    A reading is left out if it equals `unheard`. For a model's scans, `columns` renumbers the APs
    that `index` finds, and `fill_filter` finds more readings to leave out.
    """

    def __init__(
        self, NameIndex index not None, finder, double unheard, columns=(),
        FillFilter fill_filter=None,
    ):
        self.index = index
        self.finder = finder
        self.unheard = unheard
        self.columns = columns
        self.fill_filter = fill_filter

    cdef Py_ssize_t read(
        self, ScanBuilder* builder, dict scan, dict ages, Py_ssize_t number
    ) except -1:
        """Start the builder with a scan's heard readings. Return how many ages were found."""
        cdef Py_ssize_t found_ages = 0, age_position = 0
        cdef double rss, age
        cdef object given_age = missing, marked = None
        builder.start(len(scan))
        for name, value in scan.items():
            if ages is not None:
                given_age = value_in_step(ages, &age_position, name)
                found_ages += given_age is not missing
            rss = PyFloat_AS_DOUBLE(value) if type(value) is float else to_dbm(value, name)
            if is_heard(rss, self.unheard):
                if not is_dbm(rss):
                    refuse(rss, name, number)
                age = 0 if given_age is missing else to_age(given_age, name)
                builder.add(self.index.find(name), rss, <float>age)
            elif rss == self.unheard:
                marked = name
        # A phone lists only what it heard, so a few 100s and no dBm are percentages.
        if marked is not None and self.unheard > 0 and not builder.size():
            if <size_t>len(scan) < self.columns.size():
                refuse(self.unheard, marked, number)
        return found_ages

    cdef dict spelt_as(self, dict scan, dict ages):
        """The ages under the scan's own spelling of each AP. Those of other APs do not count."""
        ages = {name: age for name, age in ages.items() if str(name).strip()}
        names = self.finder(ages)
        seconds = [to_age(age, name) for name, age in ages.items()] + [0]
        return {name: seconds[names.find(name)] for name in scan}

    cdef int32_t finish(self, ScanBuilder* builder) except -2:
        """Take the builder's last steps. Return an AP that stands twice, or `kUnknownAp`."""
        if self.fill_filter is not None:
            builder.drop_fill_values(self.fill_filter.native)
        cdef int32_t repeated = builder.sort_known()
        if not self.columns.empty():
            builder.renumber(self.columns.data())
        return repeated

    cdef int build_mapping(self, ScanBuilder* builder, scan, ages, Py_ssize_t number) except -1:
        if type(scan) is not dict:
            if not isinstance(scan, Mapping):
                raise TypeError(f"scan {number} must be a mapping, not {type(scan).__name__}")
            scan = dict(scan)
        if ages is not None and type(ages) is not dict:
            if not isinstance(ages, Mapping):
                raise TypeError(
                    f"a scan's ages must be a {{bssid: seconds}} mapping, not {type(ages).__name__}"
                )
            ages = dict(ages)
        cdef Py_ssize_t found_ages = self.read(builder, <dict>scan, <dict>ages, number)
        if ages is not None and found_ages < len(<dict>ages):
            self.read(builder, <dict>scan, self.spelt_as(scan, ages), number)
        cdef int32_t repeated = self.finish(builder)
        if repeated != kUnknownAp:
            spellings = [quoted(name) for name in scan if self.index.find(name) == repeated]
            raise InputError(f"{' and '.join(spellings)} name the same AP in one scan")
        return 0

    cdef int build_row(self, ScanBuilder* builder, row) except -1:
        cdef const double* cells = <const double*>cnp.PyArray_DATA(<cnp.ndarray>row)
        cdef Py_ssize_t stride = cnp.PyArray_STRIDE(<cnp.ndarray>row, 0)
        builder.assign_row(cells, stride, self.columns.size(), self.unheard)
        cdef size_t invalid = find_invalid(builder.rss(), builder.size())
        if invalid < builder.size():
            refuse(builder.rss()[invalid], self.index.names[builder.aps()[invalid]], SINGLE_SCAN)
        self.finish(builder)
        return 0

    cdef bint build_one(self, ScanBuilder* builder, scan, ages) except -1:
        """Build a dict, or a float64 row without ages. Return False for anything else."""
        if type(scan) is dict:
            self.build_mapping(builder, scan, ages, SINGLE_SCAN)
            return True
        if ages is None and is_plain_row(scan, self.columns.size()):
            self.build_row(builder, scan)
            return True
        return False

    def one(self, scan, ages=None):
        """`offsets, aps, rss, heard, unknown, ages` for what `build_one` takes; else None."""
        cdef ScanBuilder builder
        if not self.build_one(&builder, scan, ages):
            return None
        cdef Rows rows = Rows.create(1, builder.size(), ages is not None)
        rows.append(&builder)
        return rows.offsets, rows.aps, rows.rss, rows.size, builder.unknown(), rows.ages

    def mappings(self, list scans, list ages=None):
        """`(offsets, aps, rss), unknown, ages` for a list of mappings, and one of their ages."""
        cdef tuple steady = tuple(scans)
        cdef tuple given = (None,) * len(steady) if ages is None else tuple(ages)
        if len(given) != len(steady):
            raise InputError(f"there are ages for {len(given):,} scans, but {len(steady):,} scans")
        cdef Rows rows = Rows.create(len(steady), 16 * len(steady), ages is not None)
        cdef cnp.ndarray unknown = new_array(len(steady), cnp.NPY_INT64)
        cdef ScanBuilder builder
        cdef Py_ssize_t number
        for number in range(len(steady)):
            self.build_mapping(&builder, steady[number], given[number], number)
            rows.append(&builder)
            (<int64_t*>cnp.PyArray_DATA(unknown))[number] = builder.unknown()
        return rows.finish(), unknown, rows.ages
