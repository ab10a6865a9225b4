"""Algorithm 2 in Numba."""

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints
from vtrs_fast.roughset.classifier import RuleState, Work
from vtrs_fast.roughset.distances import at, distance, nearest_of, score_means
from vtrs_fast.roughset.search import best_rules
from vtrs_fast.runtime.jit import step


@step
def decide(
    state: RuleState, work: Work, cells: Floats, columns: Array, nearest: bool, degrees: Floats
) -> tuple[int, bool]:
    """A finite scan's class, and whether a rule matched.

    Unless they are empty, `degrees` are raised to each class's. If no rule matched and `nearest`,
    `work.squares` is left as `score_means` filled it.
    """
    support, labels = state.class_support, work.labels
    tied, rivals = best_rules(state, work, cells, columns, degrees), 0
    if tied:
        winner, rivals = labels[0], 1
        for n in range(1, tied):
            label = labels[n]
            if support[label] > support[winner]:
                winner = labels[0] = label
                rivals = 1
            labels[at(rivals)] = label
            rivals += (label != winner) & (support[label] == support[winner])
    elif nearest:
        limit = score_means(state, cells, columns, work.squares)
        for label in range(len(support)):
            if not work.squares[label] > limit:  # true of NaN too, which an overflow may leave
                labels[at(rivals)] = label
                rivals += 1
    else:
        rivals = len(state.best_supported)
        for n in range(rivals):
            labels[n] = state.best_supported[n]
    if rivals == 1:
        return int(np.int64(labels[0])), tied > 0
    return nearest_of(state, labels[:rivals], cells, columns, work.numbers), tied > 0


@step
def classify(
    state: RuleState,
    work: Work,
    classes: Ints,
    matched: Bools,
    degrees: Floats,
    distances: Floats,
    every_distance: bool,
    scans: Floats,
    nearest: bool,
) -> int:
    """Fill an `Appraisal` for scans that lie end to end. With none, give the class of one scan.

    Unless `every_distance`, the classes out of the running get none.
    """
    width, count, label = len(state.k), max(len(classes), 1), -1
    for n in range(count if len(scans) == count * width else 0):
        cells, label, match = scans[n * width : (n + 1) * width], -1, False
        finite, departures = True, 0
        for j in range(width):
            finite &= abs(cells[j]) < np.inf
        for j in range(width if len(state.rules.offsets) else 0):
            work.columns[at(departures)] = j
            departures += cells[j] != state.rules.background[j]
        if finite:
            columns, own = work.columns[:departures], degrees[n]
            label, match = decide(state, work, cells, columns, nearest, own)
            for other in range(len(own)):
                if every_distance or own[other] > 0 or other == label:
                    distances[n, other] = distance(state, other, cells, columns)
        if len(classes):
            classes[n], matched[n] = label, match
    return label
