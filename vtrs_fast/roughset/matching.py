"""Algorithm 2 in Numba. Classes are known by number, and `buffer` is `Classifier.packed`.

A scan comes as all its `cells`. For a sparse table it also comes as `listed`: the columns,
ascending, in which it may depart from the table's background.
"""

import math

import numpy as np

from vtrs_fast._util.jit import njit, njit_inline
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.roughset.degrees import dense_degrees, sparse_degrees
from vtrs_fast.roughset.distances import (
    estimate_squares,
    mean_distances,
    nearest_among,
    nearest_of_all,
)
from vtrs_fast.roughset.packing import COLUMN, OUTCOME, SIZES, Part
from vtrs_fast.roughset.reference import TOLERANCE
from vtrs_fast.roughset.rule_index import BITS, BLOCK_GROUPS, BLOCK_KEY, BLOCK_SECTIONS
from vtrs_fast.roughset.search import (
    QUERY_KEY,
    enter_block,
    find_members,
    list_members,
    set_dense_keys,
    set_radius,
    set_sparse_keys,
)
from vtrs_fast.roughset.unpacking import borrow, unpack

_LARGEST_WIDENING = 0.2  # of the radius, in units of k; a wider box holds far more rules

_LOOKUP = np.dtype(
    [
        ("sections", np.int64, (BLOCK_SECTIONS,)),
        ("groups", np.int64, (BLOCK_GROUPS,)),
        ("words", np.int64, (BLOCK_GROUPS,)),
    ]
)
"""Scratch for the look-up in one block. As one record, it takes one allocation."""

# In place of a class.
INVALID = -1
NO_RULE = -2
_TIED = -3


@njit
def classify_one(buffer: Array, cells: Floats, nearest: bool) -> int:
    """A scan's class, or `INVALID` if it is not finite or has the wrong length."""
    packed = borrow(buffer)
    label = apply_rules(packed, cells, None, None)
    return _class_without_rule(packed, cells, nearest) if label == NO_RULE else label


@njit
def classify(
    buffer: Array,
    scans: Floats,
    nearest: bool,
    every_distance: bool,
    classes: Ints,
    matched: Array,
    degrees: Floats,
    distances: Floats,
) -> None:
    """Fill the arrays of an `Appraisal`, which start as 0, for scans that lie end to end.

    Unless `every_distance`, only the winner and the classes that a rule names get a distance.
    """
    packed = borrow(buffer)
    apply_rules(packed, scans, classes, degrees)
    width = len(scans) // max(len(classes), 1)
    for row in range(len(classes)):
        matched[row] = classes[row] >= 0
        if classes[row] == NO_RULE:
            cells = scans[row * width : (row + 1) * width]
            classes[row] = _class_without_rule(packed, cells, nearest)
    if not distances.shape[1]:
        return
    labels = np.empty(distances.shape[1], np.int64)
    for row in range(len(classes)):
        count = 0
        for label in range(len(labels)):
            if every_distance or degrees[row, label] > 0 or label == classes[row]:
                labels[count] = label
                count += 1
        cells = scans[row * width : (row + 1) * width]
        found = mean_distances(packed, cells, _listed_columns(packed, cells), labels[:count])
        for index in range(count):
            distances[row, labels[index]] = found[index]


@njit
def apply_rules(
    packed: Array, scans: Floats, classes: Ints | None, class_degrees: Floats | None
) -> int:
    """Give each scan the class that the rules name, or `NO_RULE`. The scans lie end to end.

    Without `classes` there is one scan, and its class is returned. If `class_degrees` has columns,
    a scan's row is raised to its degree in each class.
    """
    # The loop over the scans is here, and not in the caller, because Numba counts references to
    # all these arrays in each call. That takes longer than a search.
    sizes = unpack(packed, Part.SIZES, SIZES)[0]
    n_keys, n_bins, sparse = sizes["n_keys"], sizes["n_bins"], sizes["sparse"]
    first_radius = sizes["first_radius"]
    columns = unpack(packed, Part.COLUMNS, COLUMN)
    values = unpack(packed, Part.RULE_VALUES, np.float64)
    outcomes = unpack(packed, Part.OUTCOMES, OUTCOME)
    blocks = unpack(packed, Part.BLOCKS, BLOCK_KEY)
    groups_begun = unpack(packed, Part.GROUPS_BEGUN, np.int64)
    groups_ended = unpack(packed, Part.GROUPS_ENDED, np.int64)
    rules_before = unpack(packed, Part.RULES_BEFORE, np.int64)
    width = len(columns)
    n_sections = -(-len(outcomes) // (BITS * BITS))
    n_scans = 1 if classes is None else len(classes)
    if len(scans) != n_scans * width:
        return INVALID
    every_rule = False if class_degrees is None else class_degrees.shape[1] > 0

    query = np.empty(n_keys, QUERY_KEY)
    lookups = np.empty(1, _LOOKUP)
    rules = np.empty(len(outcomes), np.int64)
    degrees = np.empty(len(outcomes))
    listed = unpack(packed, Part.RULE_COLUMNS, np.uint32)[:0]

    winner = INVALID
    for row in range(n_scans):
        cells = scans[row * width : (row + 1) * width]
        if not _is_finite(cells):
            if classes is not None:
                classes[row] = INVALID
            continue
        if sparse:
            listed = _listed_columns(packed, cells)
            set_sparse_keys(query, columns, cells, listed)
        else:
            set_dense_keys(query, columns, cells)

        # Step 1. Few rules lie close, so look there first, and further only if none is good enough.
        wanted = 0.0 if every_rule else 1 - first_radius
        while True:
            set_radius(query, 1 - wanted)
            found = 0
            for block in range(-(-n_sections // BLOCK_SECTIONS)):
                if not enter_block(query, blocks, block, n_bins):
                    continue
                lookup = lookups[0]
                sections, groups, words = lookup["sections"], lookup["groups"], lookup["words"]
                count = min(BLOCK_SECTIONS, n_sections - block * BLOCK_SECTIONS)
                for index in range(count):
                    sections[index] = block * BLOCK_SECTIONS + index
                count = find_members(
                    query, n_bins, groups_begun, groups_ended, sections, count, words
                )
                count = list_members(sections, words, count, groups, 0)
                count = find_members(
                    query, n_bins, rules_before, rules_before, groups, count, words
                )
                found = list_members(groups, words, count, rules, found)
            if sparse:
                best = sparse_degrees(packed, cells, listed, rules, found, degrees)
            else:
                best = dense_degrees(columns, values, outcomes, cells, rules, found, degrees)
            if best >= wanted:
                break
            wanted = max(best, wanted - min(1 - wanted, _LARGEST_WIDENING))
        if class_degrees is not None and every_rule:
            for index in range(found):
                label = outcomes[rules[index]]["label"]
                class_degrees[row, label] = max(class_degrees[row, label], degrees[index])

        # Steps 2 and 3.
        winner, support = _best_supported(outcomes, rules, degrees, found, best)
        if best <= TOLERANCE:
            winner = NO_RULE
        elif winner == _TIED:
            labels = _tied_labels(outcomes, rules[:found], degrees, best, support)
            winner = nearest_among(packed, cells, listed, labels)
        if classes is not None:
            classes[row] = winner
    return winner


@njit_inline
def _is_finite(cells: Floats) -> bool:
    finite = True
    for j in range(len(cells)):
        finite &= math.isfinite(cells[j])
    return finite


@njit
def _listed_columns(packed: Array, cells: Floats) -> Array:
    """The columns in which a scan departs from the background."""
    columns = unpack(packed, Part.COLUMNS, COLUMN)
    listed = np.empty(len(cells), np.uint32)
    count = 0
    for j in range(len(cells)):
        listed[np.uint64(count)] = j
        count += int(cells[j] != columns[j]["background"])
    return listed[:count]


@njit_inline
def _best_supported(
    outcomes: Array, rules: Ints, degrees: Floats, count: int, best: float
) -> tuple[int, float]:
    """Of the classes with the best degree: the best supported one or `_TIED`, and its support."""
    winner = _TIED
    most = -1.0
    for index in range(count):
        outcome = outcomes[np.uint64(rules[index])]
        if degrees[index] >= best - TOLERANCE:
            if outcome["support"] > most:
                winner = outcome["label"]
                most = outcome["support"]
            elif outcome["support"] == most and outcome["label"] != winner:
                winner = _TIED
    return winner, most


@njit
def _tied_labels(
    outcomes: Array, rules: Ints, degrees: Floats, best: float, support: float
) -> Ints:
    """The classes with the best degree and this support. One may be listed several times."""
    labels = np.empty(len(rules), np.int64)
    count = 0
    for index in range(len(rules)):
        outcome = outcomes[rules[index]]
        tied = degrees[index] >= best - TOLERANCE and outcome["support"] == support
        if tied and (count == 0 or outcome["label"] != labels[count - 1]):
            labels[count] = outcome["label"]
            count += 1
    return labels[:count]


@njit
def nearest_best_supported(packed: Array, cells: Floats, listed: Array) -> int:
    """The paper's class for a scan that no rule matches: all classes tie in step 1."""
    labels = unpack(packed, Part.BEST_SUPPORTED, np.int64)
    return nearest_among(packed, cells, listed, labels)


@njit
def _class_without_rule(packed: Array, cells: Floats, nearest: bool) -> int:
    listed = _listed_columns(packed, cells)
    if not nearest:
        return nearest_best_supported(packed, cells, listed)
    squares, error = estimate_squares(packed, cells, listed)
    return nearest_of_all(packed, cells, listed, squares, error)
