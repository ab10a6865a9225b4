"""Algorithm 2 in Numba."""

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints
from vtrs_fast.roughset.classifier import State, Work
from vtrs_fast.roughset.means import distance, nearest_of, score_means
from vtrs_fast.roughset.search import at, best_rules
from vtrs_fast.runtime.jit import inline_step, step


@step
def decide(
    state: State, work: Work, cells: Floats, columns: Array, nearest: bool, degrees: Floats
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


@inline_step
def _is_finite(cells: Floats) -> bool:
    finite = True
    for j in range(len(cells)):
        finite &= abs(cells[j]) < np.inf
    return finite


@inline_step
def _departures(state: State, work: Work, cells: Floats) -> int:
    """List the columns in which a scan departs from a sparse background, and count them."""
    count = 0
    for j in range(len(state.background)):
        work.columns[at(count)] = j
        count += cells[j] != state.background[j]
    return count


@step
def classify(state: State, work: Work, classes: Ints, scans: Floats, nearest: bool) -> int:
    """Fill `classes` for scans that lie end to end. With none, return the class of one scan."""
    width, count, found = len(state.k), max(len(classes), 1), -1
    for n in range(count if len(scans) == count * width else 0):
        cells, found = scans[n * width : (n + 1) * width], -1
        if _is_finite(cells):
            columns = work.columns[: _departures(state, work, cells)]
            found = decide(state, work, cells, columns, nearest, work.numbers[:0])[0]
        if len(classes):
            classes[n] = found
    return found


@step
def appraise(
    state: State,
    work: Work,
    scans: Floats,
    classes: Ints,
    matched: Bools,
    degrees: Floats,
    distances: Floats,
    nearest: bool,
    every_distance: bool,
) -> None:
    """Fill an `Appraisal`. Unless `every_distance`, the classes out of the running get none."""
    for n in range(len(scans)):
        cells, classes[n] = scans[n], -1
        if not _is_finite(cells):
            continue
        columns = work.columns[: _departures(state, work, cells)]
        classes[n], matched[n] = decide(state, work, cells, columns, nearest, degrees[n])
        for label in range(distances.shape[1]):
            if every_distance or degrees[n, label] > 0 or label == classes[n]:
                distances[n, label] = distance(state, label, cells, columns)
