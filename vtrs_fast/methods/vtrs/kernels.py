"""In Numba: from the heard readings of scans to their matches, by Algorithm 2."""

import numpy as np

from vtrs_fast._util.jit import njit
from vtrs_fast._util.unpacking import borrow, unpack
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.protocol import (
    FLOOR_PROBABILITY,
    LABEL_PROBABILITY,
    MISMATCH,
    NO_RULE,
    PLACE,
    SPREAD,
    X,
    Y,
)
from vtrs_fast.methods.ranking.answers import (
    add_candidates,
    mismatch,
    set_probabilities,
    spread,
)
from vtrs_fast.methods.ranking.arguments import borrow_batch, readings_of, unpack_fitted
from vtrs_fast.methods.ranking.best import keep_best
from vtrs_fast.methods.vtrs.matcher import Part
from vtrs_fast.roughset.distances import estimate_squares, nearest_of_all
from vtrs_fast.roughset.matching import apply_rules, nearest_best_supported, new_scratch


@njit
def _rank_means(squares: Floats, best: Ints, best_squares: Floats) -> int:
    """List the classes whose means are nearest, and count them."""
    found = 0
    limit = np.inf
    for label in range(len(squares)):
        if found < len(best) or squares[label] < limit:
            found = keep_best(best, best_squares, found, label, squares[label])
            limit = best_squares[found - 1]
    return found


@njit
def _put_first(winner: int, best: Ints, best_squares: Floats, found: int) -> None:
    """Move the rules' class to the front of `best`, and give it the nearest mean's distance."""
    old_rank = 0
    while old_rank < found - 1 and best[old_rank] != winner:
        old_rank += 1
    for rank in range(old_rank, 0, -1):
        best[rank] = best[rank - 1]
        best_squares[rank] = best_squares[rank - 1]
    best[0] = winner


@njit
def match_scans(
    buffer: Array,
    mean_aps: Array,
    powers: Array,
    classifier: Array,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    matches: Floats,
    places: Indices,
    probabilities: Array,
) -> None:
    """Match scans, as `MatchingKernel` describes. `classifier` is `Classifier.packed`."""
    batch = borrow_batch(offsets, aps, rss, matches, places, probabilities)
    packed, classifier = borrow(buffer), borrow(classifier)
    fitted = unpack_fitted(packed, borrow(mean_aps), borrow(powers))
    nearest = unpack(packed, Part.NEAREST, np.int64)[0] != 0
    targets, ranking = fitted.targets, fitted.ranking
    n_aps, unheard_dbm = fitted.n_aps, fitted.unheard_dbm

    cells = np.full(n_aps, unheard_dbm)
    strengths = np.zeros(n_aps)
    columns = np.empty(n_aps, np.uint32)
    best = np.empty(max(ranking.rivals, batch.places.shape[1]), np.int64)
    best_squares = np.empty(len(best))
    squares = np.empty(len(targets))
    scratch = new_scratch(classifier)

    for scan in range(len(batch.offsets) - 1):
        heard, dbm = readings_of(batch, scan)
        listed = columns[: len(heard)]
        for reading in range(len(heard)):
            listed[reading] = heard[reading]
            cells[heard[reading]] = dbm[reading]
            strengths[heard[reading]] = dbm[reading] - unheard_dbm

        winner = apply_rules(classifier, scratch, cells, None, None)
        matched = winner >= 0
        found = 0
        if batch.places.shape[1] or not matched:
            error = estimate_squares(classifier, cells, listed, squares)
            found = _rank_means(squares, best, best_squares)
            if not matched and nearest:
                winner = nearest_of_all(classifier, cells, listed, squares, error)
            elif not matched:
                winner = nearest_best_supported(classifier, cells, listed)

        match = batch.matches[scan]
        match[X] = targets[winner]["x"]
        match[Y] = targets[winner]["y"]
        match[PLACE] = targets[winner]["place"]
        match[MISMATCH] = mismatch(fitted, winner, strengths, heard)
        if matched:  # A matching rule names one class, and the paper gives no alternatives.
            match[FLOOR_PROBABILITY] = 1.0
            match[LABEL_PROBABILITY] = 1.0
        else:
            rivals = min(found, ranking.rivals)
            match[NO_RULE] = 1.0
            match[SPREAD] = spread(targets, best, rivals, match[X], match[Y])
            set_probabilities(targets, ranking, best, best_squares, rivals, winner, match)
        if batch.places.shape[1]:
            _put_first(winner, best, best_squares, found)
            add_candidates(fitted, best, best_squares, found, 1.0, batch, scan)
        for ap in heard:
            cells[ap] = unheard_dbm
            strengths[ap] = 0
