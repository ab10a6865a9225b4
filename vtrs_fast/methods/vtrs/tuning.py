"""Choosing the threshold k by trying several on held-out scans, as the paper does by hand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, distinct_values
from vtrs_fast.errors import LimitError
from vtrs_fast.methods.matching import match_all
from vtrs_fast.methods.protocol import NO_RULE, PLACE, Training, X, Y
from vtrs_fast.methods.vtrs.matcher import Learner
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.grouping import whole_groups
from vtrs_fast.validation.parts import misplaced_scans
from vtrs_fast.validation.splits import folds

THRESHOLDS = (2.0, 3.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0, 48.0)  # dB
UNTESTED = 12.0  # dB, for a survey too small to hold scans out; readings seldom vary more

# A k is not tried if it needs more work than both of these allow. See `MAX_STEPS`.
_TRIAL_STEPS = 1e9
_TRIAL_STEPS_PER_SCAN = 1e4
_MAX_SCANS_PER_FOLD = 2000
# No more folds are used once this many scans, from this many groups, have been held out.
_ENOUGH_SCANS = 500
_ENOUGH_GROUPS = 40
_WRONG_FLOOR_PENALTY = 15.0  # added to the error, as in the IPIN competition's score
_TIE_RATIO = 1.03  # figures within this ratio count as equal
# A k at which most scans match a rule is preferred, up to this multiple of the lowest error.
_MATCHING_ERROR_RATIO = 1.25


class _Fold(NamedTuple):
    learner: Learner
    train: Survey
    test: Survey


def best_threshold(training: Training, nearest: bool, unheard_dbm: float) -> float:
    """Pick the threshold with the lowest error on held-out scans."""
    training.progress("choosing k", 0.0)
    trials = [
        _Fold(Learner(train, nearest, unheard_dbm, training.threads), train, test)
        for train, test in _splits(training.survey)
    ]
    if not trials:
        return UNTESTED
    scores = []
    for done, k in enumerate(THRESHOLDS, 1):
        try:
            outcomes = [_outcomes(fold, k, training.threads) for fold in trials]
        except LimitError:
            break
        scores.append(np.concatenate(outcomes, axis=1).mean(axis=1))
        training.progress("choosing k", done / len(THRESHOLDS))
    training.progress("choosing k", 1.0)
    if not scores:
        return THRESHOLDS[0]
    error, matched = np.transpose(scores)
    return THRESHOLDS[_best_trial(error, matched)]


def _best_trial(error: Floats, matched: Floats) -> int:
    """Choose a trial by its mean error, and by the fraction of scans that matched a rule."""
    mostly_matching = (matched >= 0.5) & (error <= _MATCHING_ERROR_RATIO * error.min())
    if mostly_matching.any():
        error = np.where(mostly_matching, error, np.inf)
    # Among the most accurate, take the smallest k that matches about as many scans as any.
    matched = np.where(error > _TIE_RATIO * error.min(), -1, matched)
    return int(np.argmax(_TIE_RATIO * matched >= matched.max()))


def _splits(survey: Survey) -> Iterator[tuple[Survey, Survey]]:
    """Yield training and held-out surveys, until enough scans have been held out."""
    rng = np.random.default_rng(0)
    misplaced = misplaced_scans(survey)
    if misplaced.any():
        survey = survey[~misplaced]
    n_scans = 0
    n_groups = 0
    group = whole_groups(survey).of_scan
    for train, test in folds(survey):
        sample = np.sort(rng.permutation(test)[:_MAX_SCANS_PER_FOLD])
        yield survey[train], survey[sample]
        n_scans += len(sample)
        n_groups += len(distinct_values(group[sample]))
        if n_scans >= _ENOUGH_SCANS and n_groups >= min(_ENOUGH_GROUPS, group.max() + 1):
            return


def _outcomes(fold: _Fold, k: float, threads: int) -> Floats:
    """Two rows: each held-out scan's error, and whether a rule matched it."""
    learner, train, test = fold
    steps = max(_TRIAL_STEPS, _TRIAL_STEPS_PER_SCAN * len(train))
    run = learner.learn(np.full(len(train.aps), k), steps).runner()
    matches = match_all(run, test.readings, threads)
    place = matches[:, PLACE].astype(np.int64)
    wrong = np.zeros(len(test), np.bool_)
    fields = ["building", "floor"]
    if test.xy is None:
        fields.append("label")
    for name in fields:
        truth = getattr(test, name)
        if truth is not None:
            wrong |= getattr(train.places, name)[place] != truth
    error = np.where(wrong, _WRONG_FLOOR_PENALTY, 0.0)
    if test.xy is not None:
        error += np.linalg.norm(matches[:, [X, Y]] - test.xy, axis=1)
    return np.array([error, 1 - matches[:, NO_RULE]])
