"""The declarations of the headers in csrc/survey that the Cython modules use."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

cdef extern from "survey/dbm.hpp" namespace "vtrs::survey" nogil:
    const double kWeakestDbm, kOldestAge
    const float kFreshSeconds
    bint is_dbm(double value)

cdef extern from "survey/dense.hpp" namespace "vtrs::survey" nogil:
    bint is_heard(double value, double unheard)
    size_t list_heard[T](const T*, ptrdiff_t stride, size_t width, double, int32_t*, double*)
    size_t find_invalid(const double* rss, size_t count)

cdef extern from "survey/fill.hpp" namespace "vtrs::survey" nogil:
    const int kLevels
    void count_levels(const double* rss, size_t size, int64_t* counts)

    cdef cppclass NativeFillFilter "vtrs::survey::FillFilter":
        NativeFillFilter()
        NativeFillFilter(const double* least_repeats, const double* per_reading, int near_db)
        vector[int64_t] find_all(const int64_t* offsets, size_t scans, const double* rss) except +

cdef extern from "survey/macs.hpp" namespace "vtrs::survey" nogil:
    const int64_t kNoMac
    int64_t parse_mac(const unsigned char* text, size_t length)

    cdef cppclass MacColumns:
        int32_t get(int64_t mac, int32_t otherwise)
        void put(int64_t mac, int32_t column) except +

cdef extern from "survey/scan_builder.hpp" namespace "vtrs::survey" nogil:
    const int32_t kUnknownAp

    cdef cppclass ScanBuilder:
        void start(size_t capacity) except +
        void add(int32_t ap, double rss, float age) except +
        void assign_row(const double* cells, ptrdiff_t stride, size_t width, double) except +
        void drop_fill_values(const NativeFillFilter&)
        int32_t sort_known() except +
        void renumber(const int32_t* columns)
        size_t size()
        const int32_t* aps()
        const double* rss()
        const float* ages()
        size_t unknown()
