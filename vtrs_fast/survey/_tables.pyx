"""Dense tables and sparse rows, turned into checked CSR rows of heard readings."""

cimport numpy as cnp
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t

from vtrs_fast.survey._cpp cimport (
    ScanBuilder, find_invalid, is_dbm, is_heard, kUnknownAp, list_heard,
)
from vtrs_fast.survey._encode cimport Rows, next_aps, next_rss, refuse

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


def encode_dense(const number[:, :] table, double unheard, names):
    """The heard readings of a table with a column per name. Without names, they go unchecked."""
    cdef Py_ssize_t scan, width = table.shape[1]
    cdef size_t count, invalid
    cdef Rows rows = Rows.create(table.shape[0], table.shape[0] * min(width, 32), False)
    cdef int32_t* aps
    cdef double* rss
    for scan in range(table.shape[0]):
        rows.reserve(width)
        aps = next_aps(rows)
        rss = next_rss(rows)
        count = list_heard(&table[scan, 0], table.strides[1], width, unheard, aps, rss)
        if names is not None and (invalid := find_invalid(rss, count)) < count:
            refuse(rss[invalid], names[aps[invalid]], scan)
        rows.close_row(count)
    return rows.finish()


def encode_sparse(
    const int64_t[::1] offsets, const int32_t[::1] aps, const number[::1] rss, double unheard, names
):
    """The heard readings of a well-formed CSR matrix, whose rows need not be sorted."""
    cdef Rows rows = Rows.create(offsets.shape[0] - 1, aps.shape[0], False)
    cdef ScanBuilder builder
    cdef Py_ssize_t scan, index
    cdef int32_t repeated
    for scan in range(offsets.shape[0] - 1):
        builder.start(offsets[scan + 1] - offsets[scan])
        for index in range(offsets[scan], offsets[scan + 1]):
            if is_heard(rss[index], unheard):
                if not is_dbm(rss[index]):
                    refuse(rss[index], names[aps[index]], scan)
                builder.add(aps[index], rss[index], 0)
        repeated = builder.sort_known()
        if repeated != kUnknownAp:
            raise InputError(f"scan {scan} stores AP {quoted(names[repeated])} twice")
        rows.append(&builder)
    return rows.finish()
