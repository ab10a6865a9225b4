"""The rows of an explanation. In NumPy, these would cost many times what the fix does."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

cdef object new_tuple = tuple.__new__
cdef double USUALLY = 0.5  # an AP that the places hear this often is missed if the scan lacks it


@cython.boundscheck(True)
def ap_rows(
    kind, names, radio_map, const int64_t[:] places, const double[:] weights,
    const int32_t[::1] scan_aps, const double[::1] scan_rss,
):
    """A `kind(name, rss, expected, detection)` for each AP heard or missed, loudest first."""
    cdef const int64_t[::1] offsets = radio_map.means.offsets, scans = radio_map.scans
    cdef const int32_t[::1] aps = radio_map.means.aps, heard_by = radio_map.heard
    cdef const double[::1] means = radio_map.means.rss
    cdef Py_ssize_t rank, place, at, ap, n_aps = radio_map.means.n_aps
    cdef vector[double] detection = vector[double](n_aps), expected = vector[double](n_aps)
    cdef vector[double] heard = vector[double](n_aps, -INFINITY)
    cdef vector[pair[double, Py_ssize_t]] order
    cdef double total = 0, a_scan
    for rank in range(weights.shape[0]):
        total += weights[rank]
    for rank in range(places.shape[0]):
        place = places[rank]
        a_scan = weights[rank] / (total or 1) / scans[place]
        for at in range(offsets[place], offsets[place + 1]):
            detection[aps[at]] += a_scan * heard_by[at]
            expected[aps[at]] += a_scan * heard_by[at] * means[at]
    for at in range(scan_aps.shape[0]):
        heard[scan_aps[at]] = scan_rss[at]
    for ap in range(n_aps):
        if heard[ap] > -INFINITY or detection[ap] >= USUALLY:
            expected[ap] = expected[ap] / detection[ap] if detection[ap] > 0 else -INFINITY
            order.push_back(pair[double, Py_ssize_t](-max(heard[ap], expected[ap]), ap))
    sort(order.begin(), order.end())
    rows = []
    for at in range(<Py_ssize_t>order.size()):
        ap = order[at].second
        row = names[ap], or_none(heard[ap]), or_none(expected[ap]), detection[ap]
        rows.append(new_tuple(kind, row))
    return rows


cdef inline object or_none(double dbm):
    return <object>dbm if dbm > -INFINITY else None
