"""Algorithm 2 in Numba."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.roughset.classifier import State
from vtrs_fast.roughset.means import nearest_of, score_means
from vtrs_fast.roughset.search import at, best_rules
from vtrs_fast.runtime.jit import inline_step, step


@step
def decide(
    state: State, cells: Floats, heard: int, nearest: bool, ids: Array, numbers: Floats
) -> tuple[int, bool, int]:
    """A finite scan's class, whether a rule matched, and how many means were scored.

    `ids` and `numbers` are `Classifier.scratch`. For a sparse table, `ids[:heard]` are the columns
    in which the scan may depart from the background, ascending. What `score_means` listed is left
    in `ids[len(cells):]` and `numbers`.
    """
    classes, support = len(state.class_support), state.class_support
    columns, queue = ids[:heard], ids[len(cells) :]
    labels = queue[len(state.nodes) // 3 :]
    tied, rivals, scored = best_rules(state, cells, columns, queue, labels, numbers), 0, 0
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
        scored, limit = score_means(state, cells, columns, queue, numbers)
        labels, squares, numbers = queue[classes:], numbers, numbers[classes:]
        for n in range(scored):
            if not squares[n] > limit:  # true of NaN too, which an overflow may leave
                labels[at(rivals)] = queue[n]
                rivals += 1
    else:
        rivals = len(state.favourites)
        for n in range(rivals):
            labels[n] = state.favourites[n]
    if rivals == 1:
        return int(np.int64(labels[0])), tied > 0, scored
    return nearest_of(state, labels[:rivals], cells, columns, numbers), tied > 0, scored


@inline_step
def _classify(state: State, cells: Floats, nearest: bool, ids: Array, numbers: Floats) -> int:
    heard = 0
    finite = True
    for j in range(len(cells)):
        finite &= abs(cells[j]) < np.inf
    if not finite:
        return -1
    for j in range(len(state.background)):
        ids[at(heard)] = j
        heard += cells[j] != state.background[j]
    return decide(state, cells, heard, nearest, ids, numbers)[0]


@step
def classify(
    state: State, ids: Array, numbers: Floats, classes: Ints, cells: Floats, nearest: bool
) -> int:
    """Fill `classes` for scans that lie end to end. With none, return the class of one scan."""
    width, scans, found = len(state.k), max(len(classes), 1), -1
    for n in range(scans if len(cells) == scans * width else 0):
        found = _classify(state, cells[n * width : (n + 1) * width], nearest, ids, numbers)
        if len(classes):
            classes[n] = found
    return found
