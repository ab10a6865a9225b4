"""In Numba: a scan's degree in a rule, which is the smaller of R and the rule's credibility.

Measuring a rule stops early once it cannot win: its degree is 0 or less, or it trails the best so
far by `slack`. Its stored degree is then only some number that is as low, and may be negative.
"""

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast._util.unpacking import unpack
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.roughset.buffers import COLUMN, OUTCOME, Part

_COLUMNS_PER_STEP = 32  # the columns that are compared before a rule may be dropped


@njit_inline
def dense_degrees(
    packed: Array, cells: Floats, rules: Ints, best: float, slack: float, degrees: Floats
) -> float:
    """Fill in the degrees of these rules. Returns the largest, or `best` if that is larger."""
    k = unpack(packed, Part.THRESHOLDS, np.float64)
    outcomes = unpack(packed, Part.OUTCOMES, OUTCOME)
    values = unpack(packed, Part.RULE_VALUES, np.float64)
    width = len(k)
    for index in range(len(rules)):
        rule = np.uint64(rules[index])
        first_value = rule * np.uint64(width)
        degree = outcomes[rule]["credibility"]
        if width < _COLUMNS_PER_STEP:
            for j in range(width):
                relation = _relation(cells[j], values[first_value + np.uint64(j)], k[j])
                degree = relation if relation < degree else degree
        else:
            too_low = max(best - slack, 0.0)
            start = 0
            while start < width and degree > too_low:
                # The last step overlaps the one before, so that all have the same length.
                first = np.uint64(min(start, width - _COLUMNS_PER_STEP))
                degree = _least_in_step(cells, k, first, values, first_value, degree)
                start += _COLUMNS_PER_STEP
        degrees[index] = degree
        best = degree if degree > best else best
    return best


@njit_inline
def _relation(cell: float, condition: float, k: float) -> float:
    return (k - abs(cell - condition)) / k


@njit_inline
def _least_in_step(
    cells: Floats, k: Floats, first: np.uint64, values: Floats, row: np.uint64, degree: float
) -> float:
    """The minimum of `degree` and R over one step's columns. If that is negative, it is inexact."""
    # Positive floats order as their bits do, and only a minimum of integers becomes vector code.
    least = np.float64(degree).view(np.int64)
    for offset in range(_COLUMNS_PER_STEP):
        j = first + np.uint64(offset)
        relation = _relation(cells[j], values[row + j], k[j])
        least = min(least, np.float64(relation).view(np.int64))
    return float(np.int64(least).view(np.float64))


@njit
def sparse_degrees(
    packed: Array,
    cells: Floats,
    listed: Array,
    rules: Ints,
    best: float,
    slack: float,
    degrees: Floats,
) -> float:
    """As `dense_degrees`. Only the columns that a rule or the scan lists can differ."""
    k = unpack(packed, Part.THRESHOLDS, np.float64)
    columns = unpack(packed, Part.COLUMNS, COLUMN)
    outcomes = unpack(packed, Part.OUTCOMES, OUTCOME)
    values = unpack(packed, Part.RULE_VALUES, np.float64)
    offsets = unpack(packed, Part.RULE_OFFSETS, np.int64)
    entry_columns = unpack(packed, Part.RULE_COLUMNS, np.uint32)
    for index in range(len(rules)):
        rule = rules[index]
        degree = outcomes[rule]["credibility"]
        too_low = max(best - slack, 0.0)
        entry, stop = offsets[rule], offsets[rule + 1]
        position = 0
        while degree > too_low and (entry < stop or position < len(listed)):
            # Take the next column that either lists.
            in_rule = np.int64(entry_columns[entry]) if entry < stop else len(columns)
            in_scan = np.int64(listed[position]) if position < len(listed) else len(columns)
            j = min(in_rule, in_scan)
            condition = values[entry] if in_rule == j else columns[j]["background"]
            degree = min(degree, _relation(cells[j], condition, k[j]))
            entry += int(in_rule == j)
            position += int(in_scan == j)
        degrees[index] = degree
        best = max(best, degree)
    return best
