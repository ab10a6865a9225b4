"""In Numba: dot products of a scan with a tile's members, in loops that become vector code."""

import numpy as np

from vtrs_fast._util.jit import njit_inline
from vtrs_fast.arrays import Array, Floats, Ints


@njit_inline
def shared_rows(
    spans: Ints, aps: Array, tile: int, scan: Floats, rows: Array, values: Array
) -> int:
    """List a tile's rows whose AP is not 0 in a dense scan, with the scan's values. Count them."""
    count = 0
    for row in range(np.uint64(spans[tile]), np.uint64(spans[tile + 1])):
        value = scan[aps[row]]
        rows[np.uint64(count)] = row
        values[np.uint64(count)] = value
        count += int(value != 0)  # a branch here would often be mispredicted
    return count


@njit_inline
def sum_rows(table: Array, rows: Array, weights: Array, count: int, totals: Array) -> None:
    """Set `totals` to the weighted sum of the first `count` of these rows of the table."""
    # Several rows at a time, so that the totals go to and from memory less often.
    for step in range(count // 4):
        index = 4 * step
        a, b, c, d = rows[index], rows[index + 1], rows[index + 2], rows[index + 3]
        weight_a, weight_b = weights[index], weights[index + 1]
        weight_c, weight_d = weights[index + 2], weights[index + 3]
        for column in range(len(totals)):
            first_two = weight_a * table[a, column] + weight_b * table[b, column]
            last_two = weight_c * table[c, column] + weight_d * table[d, column]
            if step:
                totals[column] += first_two + last_two
            else:
                totals[column] = first_two + last_two
    if count < 4:
        for column in range(len(totals)):
            totals[column] = 0
    for index in range(count - count % 4, count):
        row, weight = rows[index], weights[index]
        for column in range(len(totals)):
            totals[column] += weight * table[row, column]
