"""The APs of an explanation, as Python objects. csrc/fix/evidence.hpp computes them."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

from vtrs_fast.locator._arrays cimport items

cnp.import_array()

cdef extern from "fix/evidence.hpp" namespace "vtrs":
    cdef cppclass RadioMap:
        size_t places, n_aps
        const int64_t* offsets
        const int32_t* aps
        const double* mean_rss
        const int32_t* times_heard
        const int64_t* scans

    cdef cppclass ApEvidence:
        size_t ap
        double rss, expected, detection

    vector[ApEvidence] ap_evidence(
        const RadioMap& radio_map,
        const int64_t* places, const double* weights, size_t n_places,
        const int32_t* aps, const double* rss, size_t n_readings,
    ) except +

cdef object new_tuple = tuple.__new__


cdef inline object or_none(double dbm):
    return <object>dbm if dbm > -INFINITY else None


def ap_rows(kind, names, radio_map, places, weights, aps, rss):
    """List the APs that the scan or the places hear, loudest first.

    Each is a `kind(name, rss, expected, detection)`, where `kind` is a named tuple's class.
    """
    means = radio_map.means
    cdef RadioMap borrowed
    borrowed.places = len(radio_map.scans)
    borrowed.n_aps = means.n_aps
    borrowed.offsets = <int64_t*>items(means.offsets, cnp.NPY_INT64, borrowed.places + 1)
    cdef Py_ssize_t entries = borrowed.offsets[borrowed.places]
    borrowed.aps = <int32_t*>items(means.aps, cnp.NPY_INT32, entries)
    borrowed.mean_rss = <double*>items(means.rss, cnp.NPY_FLOAT64, entries)
    borrowed.times_heard = <int32_t*>items(radio_map.heard, cnp.NPY_INT32, entries)
    borrowed.scans = <int64_t*>items(radio_map.scans, cnp.NPY_INT64, borrowed.places)

    places = cnp.PyArray_GETCONTIGUOUS(<cnp.ndarray?>places)
    weights = cnp.PyArray_GETCONTIGUOUS(<cnp.ndarray?>weights)
    cdef vector[ApEvidence] found = ap_evidence(
        borrowed,
        <int64_t*>items(places, cnp.NPY_INT64, len(places)),
        <double*>items(weights, cnp.NPY_FLOAT64, len(places)),
        len(places),
        <int32_t*>items(aps, cnp.NPY_INT32, len(aps)),
        <double*>items(rss, cnp.NPY_FLOAT64, len(aps)),
        len(aps),
    )
    return [
        new_tuple(kind, (names[row.ap], or_none(row.rss), or_none(row.expected), row.detection))
        for row in found
    ]
