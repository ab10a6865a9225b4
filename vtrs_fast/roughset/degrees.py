"""In Numba: a scan's degree in a rule, which is the lesser of R and the rule's credibility.

Here R is negative, and not 0, for a rule that is further than k away.
"""

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.roughset.packing import COLUMN, OUTCOME, Part
from vtrs_fast.roughset.unpacking import unpack


@njit_inline
def dense_degrees(
    columns: Array,
    values: Floats,
    outcomes: Array,
    cells: Floats,
    rules: Ints,
    count: int,
    degrees: Floats,
) -> float:
    """Fill in the degrees of the first `count` rules. Returns the largest, or 0."""
    best = 0.0
    for index in range(count):
        rule = np.uint64(rules[index])
        first_value = rule * np.uint64(len(columns))
        degree = outcomes[rule]["credibility"]
        for j in range(len(columns)):
            k = columns[j]["k"]
            relation = (k - abs(cells[j] - values[first_value + np.uint64(j)])) / k
            degree = relation if relation < degree else degree
        degrees[index] = degree
        best = degree if degree > best else best
    return best


@njit
def sparse_degrees(
    packed: Array, cells: Floats, listed: Array, rules: Ints, count: int, degrees: Floats
) -> float:
    """As `dense_degrees`. Only the columns that a rule or the scan lists can differ."""
    columns = unpack(packed, Part.COLUMNS, COLUMN)
    outcomes = unpack(packed, Part.OUTCOMES, OUTCOME)
    values = unpack(packed, Part.RULE_VALUES, np.float64)
    offsets = unpack(packed, Part.RULE_OFFSETS, np.int64)
    entry_columns = unpack(packed, Part.RULE_COLUMNS, np.uint32)
    best = 0.0
    for index in range(count):
        rule = rules[index]
        degree = outcomes[rule]["credibility"]
        entry, stop = offsets[rule], offsets[rule + 1]
        position = 0
        while degree > 0 and (entry < stop or position < len(listed)):
            # Take the next column that either lists.
            in_rule = np.int64(entry_columns[entry]) if entry < stop else len(columns)
            in_scan = np.int64(listed[position]) if position < len(listed) else len(columns)
            j = min(in_rule, in_scan)
            condition = values[entry] if in_rule == j else columns[j]["background"]
            k = columns[j]["k"]
            degree = min(degree, (k - abs(cells[j] - condition)) / k)
            entry += int(in_rule == j)
            position += int(in_scan == j)
        degrees[index] = degree
        best = max(best, degree)
    return best
