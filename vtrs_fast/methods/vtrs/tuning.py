"""The paper's trial and error for k, judged on held-out scans."""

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
UNTESTED = 12.0  # where nothing can be held out: a reading seldom strays further

_TRIAL_STEPS, _TRIAL_STEPS_A_SCAN = 1e9, 1e4  # a k that needs more than both is not tried
_MOST_SCANS, _ENOUGH_SCANS, _ENOUGH_GROUPS = 2000, 500, 40
_WRONG_STOREY = 15.0  # added to the error, as in the IPIN score
_AS_GOOD = 1.03
_WORTH_MATCHING = 1.25  # times the least error, for a k at which most scans match a rule


class _Fold(NamedTuple):
    learner: Learner
    train: Survey
    test: Survey


def best_threshold(training: Training, nearest: bool, unheard_dbm: float) -> float:
    """Of the thresholds that err about least, the smallest that matches about as often as any."""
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
    if (useful := (matched >= 0.5) & (error <= _WORTH_MATCHING * error.min())).any():
        error[~useful] = np.inf
    matched[error > _AS_GOOD * error.min()] = -1
    return THRESHOLDS[int(np.argmax(_AS_GOOD * matched >= matched.max()))]


def _splits(survey: Survey) -> Iterator[tuple[Survey, Survey]]:
    rng = np.random.default_rng(0)
    if (misplaced := misplaced_scans(survey)).any():
        survey = survey[~misplaced]
    scans = seen = 0
    group = whole_groups(survey).of_scan
    for train, test in folds(survey):
        sample = np.sort(rng.permutation(test)[:_MOST_SCANS])
        yield survey[train], survey[sample]
        scans += len(sample)
        seen += len(distinct_values(group[sample]))
        if scans >= _ENOUGH_SCANS and seen >= min(_ENOUGH_GROUPS, group.max() + 1):
            return


def _outcomes(fold: _Fold, k: float, threads: int) -> Floats:
    """Two rows: each held-out scan's error, and whether a rule matched it."""
    learner, train, test = fold
    steps = max(_TRIAL_STEPS, _TRIAL_STEPS_A_SCAN * len(train))
    run = learner.learn(np.full(len(train.aps), k), steps).runner()
    matches = match_all(run, test.readings, threads)
    place = matches[:, PLACE].astype(np.int64)
    wrong = np.zeros(len(test), np.bool_)
    for name in ("building", "floor") if test.xy is not None else ("building", "floor", "label"):
        if (truth := getattr(test, name)) is not None:
            wrong |= getattr(train.places, name)[place] != truth
    error = _WRONG_STOREY * wrong
    if test.xy is not None:
        error += np.linalg.norm(matches[:, [X, Y]] - test.xy, axis=1)
    return np.array([error, 1 - matches[:, NO_RULE]])
