"""Mappings, dense tables and sparse rows, turned into checked CSR rows of heard readings."""

cimport cython
cimport numpy as cnp
from cpython.dict cimport PyDict_Next
from cpython.exc cimport PyErr_CheckSignals
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from libc.math cimport NAN, isnan
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from vtrs_fast.survey._fill cimport FillFilter
from vtrs_fast.survey._ordering cimport ascends, fill_order

from collections.abc import Mapping
from decimal import Decimal
from numbers import Real

from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted

cnp.import_array()

ctypedef fused number:
    double
    float
    int64_t
    int32_t
    int16_t
    int8_t

cdef enum:
    WEAKEST_DBM = -200  # excluded
    FRESH = 10  # seconds
    OLDEST_AGE = 100_000_000  # seconds; a larger number is a clock's time, and no age
    CELL_BLOCK = 8
    UNKNOWN = -1
    ASK = -2

WEAKEST = float(WEAKEST_DBM)
FRESH_SECONDS = float(FRESH)
OLDEST = float(OLDEST_AGE)
UNKNOWN_AP = UNKNOWN
ASK_RESOLVER = ASK


cdef inline bint is_reading(double value) noexcept nogil:
    return WEAKEST_DBM < value <= 0


cdef int refuse(double value, object name, Py_ssize_t scan) except -1:
    where = f"AP {quoted(name)}" + (f" in scan {scan}" if scan >= 0 else "")
    advice = f"If it marks an unheard AP, use NaN or give the survey unheard={value:g}"
    if 0 < value <= 100:
        advice += "; if it is a percentage, convert it to dBm"
    raise InputError(
        f"the reading {value:g} of {where} is not dBm in {WEAKEST:g} < rss <= 0. {advice}"
    )


cdef int8_t[256] HEX_DIGITS
cdef int code
for code in range(256):
    HEX_DIGITS[code] = "0123456789abcdef".find(chr(code).lower()) if code < 128 else -1


cdef inline int64_t parse_mac(const unsigned char* text, int group) noexcept:
    """Twelve hex digits, with a separator between each `group` of them and the next; else -1."""
    cdef int64_t mac = 0
    cdef int digit, invalid = 0
    cdef unsigned char separator
    for digit in range(group, 12):
        separator = text[digit + digit // group - 1]
        if digit % group == 0 and not (separator == c":" or separator == c"-" or separator == c"."):
            return -1
    cdef int8_t value
    for digit in range(12):
        value = HEX_DIGITS[text[digit + digit // group]]
        invalid |= value
        mac |= <int64_t>(value & 15) << 4 * (11 - digit)
    return -1 if invalid < 0 else mac


cpdef inline int64_t mac_number(str name) noexcept:
    """The 48 bits of a MAC in any case, with any usual separator or none; -1 for other text."""
    cdef Py_ssize_t length = PyUnicode_GET_LENGTH(name)
    if PyUnicode_KIND(name) != 1:
        return -1
    cdef const unsigned char* text = <const unsigned char*>PyUnicode_DATA(name)
    if length == 17:
        return parse_mac(text, 2)
    if length == 14:
        return parse_mac(text, 4)
    if length == 13:
        return parse_mac(text, 6)
    if length == 12:
        return parse_mac(text, 12)
    return -1


cdef inline cnp.ndarray new_array(cnp.npy_intp length, int kind):
    return cnp.PyArray_EMPTY(1, &length, kind, 0)


@cython.final
@cython.freelist(4)
cdef class Rows:
    """CSR rows under construction. The readings of the open row lie in [start, size)."""

    cdef cnp.ndarray offset_array, ap_array, rss_array
    cdef int64_t* offsets
    cdef int32_t* aps
    cdef double* rss
    cdef Py_ssize_t row, start, size, capacity
    cdef vector[int64_t] order
    cdef vector[pair[int32_t, double]] unsorted

    @staticmethod
    cdef Rows create(Py_ssize_t rows, Py_ssize_t capacity):
        cdef Rows self = Rows.__new__(Rows)
        self.offset_array = new_array(rows + 1, cnp.NPY_INT64)
        self.ap_array = new_array(capacity, cnp.NPY_INT32)
        self.rss_array = new_array(capacity, cnp.NPY_FLOAT64)
        self.offsets = <int64_t*>cnp.PyArray_DATA(self.offset_array)
        self.offsets[0] = 0
        self.point_at_arrays(capacity)
        return self

    cdef void point_at_arrays(self, Py_ssize_t capacity) noexcept:
        self.aps = <int32_t*>cnp.PyArray_DATA(self.ap_array)
        self.rss = <double*>cnp.PyArray_DATA(self.rss_array)
        self.capacity = capacity

    cdef int resize(self, Py_ssize_t capacity) except -1:
        self.ap_array.resize(capacity, refcheck=False)
        self.rss_array.resize(capacity, refcheck=False)
        self.point_at_arrays(capacity)
        return 0

    cdef inline int reserve(self, Py_ssize_t more) except -1:
        if self.size + more > self.capacity:
            self.resize(self.size + more + self.size // 2)
        return 0

    cdef inline void add(self, int32_t ap, double rss) noexcept:
        self.aps[self.size] = ap
        self.rss[self.size] = rss
        self.size += 1

    cdef int drop_fill_values(self, FillFilter fill_filter) except -1:
        """Take the fill values out of the open row."""
        cdef Py_ssize_t at, count = self.size - self.start
        if not fill_filter.finds_any(self.rss + self.start, count):
            return 0
        cdef vector[uint8_t] is_real = vector[uint8_t](count)
        fill_filter.mark_real(self.rss + self.start, count, is_real.data())
        self.size = self.start
        for at in range(count):
            if is_real[at]:
                self.add(self.aps[self.start + at], self.rss[self.start + at])
        return 0

    cdef Py_ssize_t renumber(self, const int32_t* columns) noexcept:
        """Renumber the open row's APs, dropping those sent below 0. Return how many were."""
        cdef Py_ssize_t at, end = self.size
        self.size = self.start
        for at in range(self.start, end):
            if columns[self.aps[at]] >= 0:
                self.add(columns[self.aps[at]], self.rss[at])
        return end - self.size

    cdef int32_t sort(self) except -2:
        """Sort the open row by AP. Return an AP that stands twice in it, or -1."""
        cdef int32_t* aps = self.aps + self.start
        cdef double* rss = self.rss + self.start
        cdef Py_ssize_t count = self.size - self.start, at
        if ascends(aps, count):
            return -1
        fill_order(aps, count, self.order)
        self.unsorted.resize(count)
        for at in range(count):
            self.unsorted[at] = pair[int32_t, double](aps[self.order[at]], rss[self.order[at]])
        for at in range(count):
            aps[at], rss[at] = self.unsorted[at].first, self.unsorted[at].second
        for at in range(1, count):
            if aps[at - 1] == aps[at]:
                return aps[at]
        return -1

    cdef inline int close_row(self) except -1:
        self.row += 1
        self.offsets[self.row] = self.start = self.size
        return PyErr_CheckSignals() if self.row % 1024 == 0 else 0

    cdef tuple finish(self):
        self.resize(self.size)
        return self.offset_array, self.ap_array, self.rss_array


cdef inline bint any_heard(const number* cell, double unheard) noexcept:
    """False if a block holds one unheard value throughout, as most of a wide table's do."""
    cdef double value = <double>cell[0]
    cdef uint64_t[CELL_BLOCK] words
    cdef uint64_t differences = 0
    cdef Py_ssize_t at
    for at in range(CELL_BLOCK):
        words[at] = 0
        memcpy(&words[at], cell + at, sizeof(number))
        differences |= words[at] ^ words[0]
    return differences != 0 or (value == value and value != unheard)


cdef int add_dense_row(
    Rows rows, const number* cell, Py_ssize_t stride, Py_ssize_t width, double unheard,
    object names, Py_ssize_t scan,
) except -1:
    rows.reserve(width)
    cdef int32_t* aps = rows.aps + rows.size
    cdef double* rss = rows.rss + rows.size
    cdef Py_ssize_t column, at, first = 0, last, count = 0
    cdef double value
    while first < width:
        last = min(first + CELL_BLOCK, width)
        if (
            last - first < CELL_BLOCK
            or stride != sizeof(number)
            or any_heard(cell + first, unheard)
        ):
            # Which APs are heard is unpredictable, so this loop does without a branch.
            for column in range(first, last):
                value = <double>(<const number*>(<const char*>cell + column * stride))[0]
                aps[count] = <int32_t>column
                rss[count] = value
                count += (value == value) & (value != unheard)
        first = last
    for at in range(0 if names is None else count):
        if not is_reading(rss[at]):
            refuse(rss[at], names[aps[at]], scan)
    rows.size += count
    return 0


def encode_dense(const number[:, :] table, double unheard, names):
    """The heard readings of a table with a column per name. Without names, they go unchecked."""
    cdef Py_ssize_t scan, width = table.shape[1]
    cdef Rows rows = Rows.create(table.shape[0], table.shape[0] * min(width, 32))
    for scan in range(table.shape[0]):
        if width:
            add_dense_row(rows, &table[scan, 0], table.strides[1], width, unheard, names, scan)
        rows.close_row()
    return rows.finish()


def encode_sparse(
    const int64_t[::1] offsets, const int32_t[::1] aps, const number[::1] rss, double unheard, names
):
    """The heard readings of a well-formed CSR matrix, whose rows need not be sorted."""
    cdef Rows rows = Rows.create(offsets.shape[0] - 1, aps.shape[0])
    cdef Py_ssize_t scan, at
    cdef double value
    for scan in range(offsets.shape[0] - 1):
        for at in range(offsets[scan], offsets[scan + 1]):
            value = <double>rss[at]
            if not isnan(value) and value != unheard:
                if not is_reading(value):
                    refuse(value, names[aps[at]], scan)
                rows.add(aps[at], value)
        repeated = rows.sort()
        if repeated >= 0:
            raise InputError(f"scan {scan} stores AP {quoted(names[repeated])} twice")
        rows.close_row()
    return rows.finish()


cdef inline double to_dbm(object value, object name) except? 1:
    return PyFloat_AS_DOUBLE(value) if type(value) is float else other_to_dbm(value, name)


cdef double other_to_dbm(object value, object name) except? 1:
    if value is None:
        return NAN
    if type(value) is not int and (type(value) is bool or not isinstance(value, (Real, Decimal))):
        raise TypeError(
            f"the reading of AP {quoted(name)} must be a number in dBm, not {quoted(value)}"
        )
    try:
        return <double>value
    except OverflowError:
        raise InputError(f"the reading of AP {quoted(name)} is far too large for dBm") from None


cpdef double to_age(object value, object name) except -1:
    """An age in seconds. One that is missing counts as 0."""
    if type(value) is not float and type(value) is not int:
        if value is None:
            return 0
        if type(value) is bool or not isinstance(value, (Real, Decimal)):
            raise TypeError(
                f"the age of AP {quoted(name)} must be a number of seconds, not {quoted(value)}"
            )
    cdef double age = -1
    try:
        age = <double>value
    except OverflowError:
        pass
    if age < 0 or age > OLDEST_AGE:
        raise InputError(
            f"the age {quoted(value)} of AP {quoted(name)} is not the seconds since it was heard, "
            f"from 0 to {OLDEST:,.0f}"
        )
    return 0 if isnan(age) else age


cdef inline object value_in_step(dict values, Py_ssize_t* position, object key):
    """`values.get(key)`. It needs no look-up if the keys are asked for in their own order."""
    cdef PyObject* next_key
    cdef PyObject* value
    if PyDict_Next(values, position, &next_key, &value) and next_key == <PyObject*>key:
        return <object>value
    return values.get(key)


cdef cnp.ndarray as_array(const vector[float]& ages):
    cdef cnp.ndarray array = new_array(ages.size(), cnp.NPY_FLOAT32)
    if ages.size():
        memcpy(cnp.PyArray_DATA(array), ages.data(), ages.size() * sizeof(float))
    return array


cdef packed struct Slot:
    int64_t mac  # -1 in a free one
    int32_t column


@cython.final
@cython.internal
cdef class MacColumns:
    """An open hash table. std::unordered_map misses the cache three times for each look-up."""

    cdef vector[Slot] slots
    cdef size_t used

    def __cinit__(self):
        self.slots.assign(16, Slot(-1, UNKNOWN))

    cdef inline Slot* slot(self, int64_t mac) noexcept:
        """The MAC's own, or the free one that it would take."""
        cdef size_t last = self.slots.size() - 1
        cdef size_t at = (<uint64_t>mac * 0x9E3779B97F4A7C15ULL) >> 32 & last
        while self.slots[at].mac != mac and self.slots[at].mac >= 0:
            at = (at + 1) & last
        return &self.slots[at]

    cdef int put(self, int64_t mac, int32_t column) except -1:
        cdef vector[Slot] others
        cdef Slot each
        if 2 * self.used >= self.slots.size():
            others.assign(2 * self.slots.size(), Slot(-1, UNKNOWN))
            others.swap(self.slots)
            for each in others:
                if each.mac >= 0:
                    self.slot(each.mac)[0] = each
        self.used += self.slot(mac).mac < 0
        self.slot(mac)[0] = Slot(mac, column)
        return 0


@cython.final
@cython.internal
cdef class ExactNames:
    """Finds a name that is spelt just as one of these, as nearly all are, faster than a dict does.

    Of the few names that share a slot, it finds only the last.
    """

    cdef tuple names
    cdef vector[int32_t] slots

    def __init__(self, names):
        self.names = tuple(names)
        self.slots.assign(8 << len(self.names).bit_length(), UNKNOWN)
        for position, name in enumerate(self.names):
            self.slots[<size_t>hash(name) & (self.slots.size() - 1)] = position

    cdef inline int32_t find(self, str name) except -2:
        cdef int32_t position = self.slots[<size_t>hash(name) & (self.slots.size() - 1)]
        if position >= 0 and <str>self.names[position] == name:
            return position
        return UNKNOWN


@cython.final
cdef class Encoder:
    """Encodes scans whose APs come by name, or in the order of `names`.

    `aliases` gives the column of each known spelling, and `resolve(name)` that of any other name
    (or -1); a bare MAC with no alias is unknown. A `growing` encoder asks about new MACs too, and
    remembers each answer. Otherwise it never changes, and `columns` renumbers what it finds.
    `finder(names).find` matches a scan's names with those of its ages, if they are spelt otherwise.
    A reading is left out if it equals `unheard`, or if `fill_filter`, where given, finds it.
    """

    cdef dict aliases
    cdef MacColumns macs
    cdef ExactNames exact
    cdef object names, resolve, finder
    cdef vector[int32_t] columns
    cdef double unheard
    cdef FillFilter fill_filter
    cdef bint growing

    def __init__(
        self, names, dict aliases, resolve, finder, columns, double unheard,
        FillFilter fill_filter=None, bint growing=False,
    ):
        self.names, self.resolve, self.finder, self.columns = names, resolve, finder, columns
        self.unheard, self.fill_filter, self.growing = unheard, fill_filter, growing
        self.aliases, self.macs = {}, MacColumns()
        self.exact = ExactNames(() if growing else names)
        for name, column in aliases.items():
            self.remember(name, column)

    cdef int remember(self, str name, int32_t column) except -1:
        cdef int64_t mac = mac_number(name)
        if mac >= 0:
            self.macs.put(mac, column)
        else:
            self.aliases[name] = column
        return 0

    cdef inline int32_t column_of(self, object name) except -3:
        cdef int32_t position, column = ASK
        cdef int64_t mac
        cdef Slot* found
        if type(name) is not str:
            return self.resolve(name)
        if (position := self.exact.find(<str>name)) >= 0:
            return position
        mac = mac_number(<str>name)
        if mac < 0:
            column = self.aliases.get(name, ASK_RESOLVER)
        else:
            found = self.macs.slot(mac)
            if found.mac >= 0 or not self.growing:
                column = found.column
        if column == ASK:
            column = self.resolve(name)
            if self.growing:
                self.remember(name, column)
        return column

    cdef dict spelt_as(self, dict scan, object ages):
        """The ages under the scan's own spelling of each AP. Those of other APs do not count."""
        if ages is None:
            return {}
        if type(ages) is not dict:
            if not isinstance(ages, Mapping):
                raise TypeError(
                    f"a scan's ages must be a {{bssid: seconds}} mapping, not {type(ages).__name__}"
                )
            ages = dict(ages)
        cdef Py_ssize_t position = 0
        for name in <dict>ages:
            if value_in_step(scan, &position, name) is None and name not in scan:
                break
        else:
            return ages
        ages = {name: age for name, age in (<dict>ages).items() if str(name).strip()}
        names = self.finder(ages)
        seconds = [to_age(age, name) for name, age in (<dict>ages).items()] + [0]
        return {name: seconds[names.find(name)] for name in scan}

    cdef dict without_fill_values(self, dict scan):
        """The heard APs of a checked scan, less those that the filter finds to be filled in."""
        cdef vector[double] values
        cdef double rss
        names = []
        for name, value in scan.items():
            rss = to_dbm(value, name)
            if is_reading(rss) and rss != self.unheard:
                names.append(name)
                values.push_back(rss)
        cdef vector[uint8_t] is_real = vector[uint8_t](values.size())
        self.fill_filter.mark_real(values.data(), values.size(), is_real.data())
        return {names[at]: values[at] for at in range(values.size()) if is_real[at]}

    cdef Py_ssize_t add_mapping(
        self, Rows rows, object scan, Py_ssize_t position, object ages, vector[float]* all_ages,
        bint may_be_filled=True,
    ) except -1:
        """Add a row, and return how many of its fresh APs were left out.

        Its ages go to `all_ages`, unless that is NULL.
        """
        cdef Py_ssize_t at, unknown = 0, age_position = 0
        cdef double age = 0
        cdef vector[pair[double, double]] aged
        cdef int32_t column
        cdef double rss
        cdef vector[double] values
        cdef object marked = None
        if type(scan) is not dict:
            if not isinstance(scan, Mapping):
                raise TypeError(f"scan {position} must be a mapping, not {type(scan).__name__}")
            scan = dict(scan)
        if all_ages:
            ages = self.spelt_as(scan, ages)
            aged.reserve(len(<dict>scan))
        values.reserve(len(<dict>scan))
        for name, value in (<dict>scan).items():
            given_age = value_in_step(<dict>ages, &age_position, name) if all_ages else None
            rss = to_dbm(value, name)
            if isnan(rss):
                continue
            if rss == self.unheard:
                marked = name
                continue
            if not is_reading(rss):
                refuse(rss, name, position)
            values.push_back(rss)
            column = self.column_of(name)
            if all_ages:
                age = <float>to_age(given_age, name)
            if column < 0:
                unknown += age <= FRESH
            else:
                if all_ages:  # the row holds an index, so that sorting moves both values
                    aged.push_back(pair[double, double](rss, age))
                    rss = aged.size() - 1
                    if age > FRESH and not self.growing and self.columns[column] < 0:
                        continue
                rows.reserve(1)
                rows.add(column, rss)
        if may_be_filled and self.fill_filter is not None:
            if self.fill_filter.finds_any(values.data(), values.size()):
                # Starting again is slow, but it spares all other scans a second pass.
                rows.size = rows.start
                real = self.without_fill_values(scan)
                return self.add_mapping(rows, real, position, ages, all_ages, False)
        if marked is not None and self.unheard > 0 and not unknown and rows.size == rows.start:
            # A phone lists only what it heard, so a few 100s and no dBm are percentages.
            if len(<dict>scan) < <Py_ssize_t>self.columns.size():
                refuse(self.unheard, marked, position)
        column = rows.sort()
        if column >= 0:
            spellings = [quoted(name) for name in scan if self.column_of(name) == column]
            raise InputError(f"{' and '.join(spellings)} name the same AP in one scan")
        if not self.growing:
            unknown += rows.renumber(self.columns.data())
        if all_ages:
            for at in range(rows.start, rows.size):
                all_ages.push_back(<float>aged[<size_t>rows.rss[at]].second)
                rows.rss[at] = aged[<size_t>rows.rss[at]].first
        rows.close_row()
        return unknown

    def find_all(self, names):
        """The column of each name, before `columns` renumbers it, or -1."""
        cdef tuple steady = tuple(names)
        cdef cnp.ndarray found = new_array(len(steady), cnp.NPY_INT32)
        cdef Py_ssize_t at
        for at in range(len(steady)):
            (<int32_t*>cnp.PyArray_DATA(found))[at] = self.column_of(steady[at])
        return found

    def mappings(self, list scans, list ages=None):
        """`(offsets, aps, rss), unknown, ages` for a list of mappings, and one of their ages."""
        cdef vector[float] all_ages
        cdef vector[float]* wanted = <vector[float]*>NULL if ages is None else &all_ages
        cdef tuple given = (None,) * len(scans) if ages is None else tuple(ages)
        if len(given) != len(scans):
            raise InputError(f"there are ages for {len(given):,} scans, but {len(scans):,} scans")
        cdef tuple steady = tuple(scans)
        cdef Rows rows = Rows.create(len(steady), 16 * len(steady))
        cdef cnp.ndarray unknown = new_array(len(steady), cnp.NPY_INT64)
        cdef int64_t* counts = <int64_t*>cnp.PyArray_DATA(unknown)
        cdef Py_ssize_t position
        for position in range(len(steady)):
            counts[position] = self.add_mapping(
                rows, steady[position], position, given[position], wanted
            )
        return rows.finish(), unknown, as_array(all_ages) if wanted else None

    def one(self, scan, ages=None):
        """`offsets, aps, rss, heard, unknown, ages` for a dict, or a float64 row without ages.

        Anything else gives None. Only the first `heard` entries of `aps` and `rss` are set.
        """
        cdef vector[float] all_ages
        cdef vector[float]* wanted = <vector[float]*>NULL if ages is None else &all_ages
        cdef Rows rows
        cdef Py_ssize_t unknown, width = self.columns.size()
        cdef cnp.ndarray row
        if type(scan) is dict:
            rows = Rows.create(1, len(<dict>scan))
            unknown = self.add_mapping(rows, scan, -1, ages, wanted)
            if ages is not None:
                ages = as_array(all_ages)
        elif ages is None and cnp.PyArray_CheckExact(scan):
            row = <cnp.ndarray>scan
            if not (
                cnp.PyArray_NDIM(row) == 1
                and cnp.PyArray_DIM(row, 0) == width
                and cnp.PyArray_TYPE(row) == cnp.NPY_FLOAT64
                and cnp.PyArray_ISBEHAVED_RO(row)
            ):
                return None
            rows = Rows.create(1, width)
            add_dense_row(
                rows, <const double*>cnp.PyArray_DATA(row), cnp.PyArray_STRIDE(row, 0), width,
                self.unheard, self.names, -1,
            )
            if self.fill_filter is not None:
                rows.drop_fill_values(self.fill_filter)
            unknown = rows.renumber(self.columns.data())
            rows.close_row()
        else:
            return None
        return rows.offset_array, rows.ap_array, rows.rss_array, rows.size, unknown, ages
