"""A scikit-learn classifier or regressor as a method."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vtrs_fast._util.threads import on_new_thread
from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, StoredArrays, distinct_values
from vtrs_fast.errors import InputError, ModelFileError, import_extra
from vtrs_fast.methods.baselines import WKNN
from vtrs_fast.methods.estimator_learners import ClassLearner, PositionLearner
from vtrs_fast.methods.matching import match_all
from vtrs_fast.methods.protocol import (
    FLOOR_PROBABILITY,
    LABEL_PROBABILITY,
    MATCH_COLUMNS,
    MISMATCH,
    NO_AGES,
    NO_CANDIDATES,
    PLACE,
    SPREAD,
    Evidence,
    Fitted,
    Matcher,
    Runner,
    Singles,
    Training,
    X,
    Y,
)
from vtrs_fast.methods.settings import UNHEARD_DBM, require_within, unheard_level
from vtrs_fast.methods.targets import Targets
from vtrs_fast.survey.readings import Readings
from vtrs_fast.text import quoted

MAX_SCANS = 500_000
MAX_CELLS = 200_000_000  # scans times APs, and for a classifier scans times classes

# Each call of `predict` has a high fixed cost, so scans are passed in blocks this large.
_BLOCK_SCANS = 4096
_BLOCK_CELLS = 1 << 22
_FIRST_PROCESS = os.getpid()


def _fork_safely(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function. A forked child uses a new thread, as its inherited OpenMP pool hangs."""
    if os.getpid() == _FIRST_PROCESS:
        return function(*arguments)
    with on_new_thread(lambda: function(*arguments)) as outcome:
        return outcome.result()


def _limit_jobs(estimator: Any, threads: int) -> Any:
    """Lower each `n_jobs` of an estimator, or of its parts, that asks for more than `threads`."""
    limits = {}
    for name, value in estimator.get_params().items():
        is_n_jobs = name.rpartition("__")[2] == "n_jobs"
        if is_n_jobs and value and not 0 < value <= threads:
            limits[name] = threads
    return estimator.set_params(**limits)


@dataclass(frozen=True, eq=False)
class EstimatorMatcher:
    """A fitted estimator, with `wknn` beside it to give a spread, a mismatch and probabilities."""

    learner: ClassLearner | PositionLearner
    nearest_means: Matcher
    places: Targets
    n_aps: int
    unheard_dbm: float

    weighs_ages = False

    @property
    def classifies(self) -> bool:
        """Whether the floor, building and label are the estimator's own."""
        return isinstance(self.learner, ClassLearner)

    def declines(self, scans: Readings) -> Bools:
        """Which scans the estimator has no answer for."""
        return np.asarray(np.isinf(match_all(self.runner(), scans, 1)[:, MISMATCH]))

    def runner(self) -> Runner:
        return _EstimatorRunner(self)

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        match = np.zeros((1, MATCH_COLUMNS))
        self.runner()(np.array([0, len(aps)], np.int64), aps, rss, NO_AGES, match, *NO_CANDIDATES)
        note = "The estimator gives no reasons. This is the place of its answer."
        return Evidence(note, match[:, PLACE].astype(np.int64), np.ones(1))

    def arrays(self) -> dict[str, Array]:
        raise InputError("a scikit-learn estimator cannot be stored as plain arrays")


class _EstimatorRunner:
    """The `Runner` of an `EstimatorMatcher`."""

    def __init__(self, matcher: EstimatorMatcher) -> None:
        self._matcher = matcher
        self._run_wknn = matcher.nearest_means.runner()
        self.block_scans = max(1, min(_BLOCK_SCANS, _BLOCK_CELLS // matcher.n_aps))

    def __call__(
        self,
        offsets: Ints,
        aps: Indices,
        rss: Floats,
        ages: Singles,
        matches: Floats,
        places: Indices,
        probabilities: Singles,
        *,
        release_gil: bool = False,
    ) -> None:
        matcher = self._matcher
        rows = np.flatnonzero(np.diff(offsets))  # the scans that are not empty
        if not len(rows):
            return
        self._run_wknn(offsets, aps, rss, ages, matches, *NO_CANDIDATES, release_gil=release_gil)

        entries = slice(offsets[0], offsets[-1])
        offsets_of_rows = distinct_values(offsets) - offsets[0]
        scans = Readings(offsets_of_rows, aps[entries], rss[entries], matcher.n_aps)
        table = scans.dense(matcher.unheard_dbm)
        answers = matches[rows]
        self._replace_answers(table, answers)
        matches[rows] = answers

        count = places.shape[1]
        if count:
            found, weights = _fork_safely(matcher.learner.candidates, table, answers, count)
            places[rows, : found.shape[1]] = found
            probabilities[rows, : found.shape[1]] = weights

    def _replace_answers(self, table: Floats, matches: Floats) -> None:
        """Turn `wknn`'s matches into the estimator's, with more confidence where the two agree."""
        xy, place = _fork_safely(self._matcher.learner.predict, table, matches)
        disagreement = np.hypot(*(xy - matches[:, [X, Y]]).T)
        matches[:, SPREAD] = np.hypot(matches[:, SPREAD], disagreement)
        wknn_place = matches[:, PLACE].astype(np.intp)
        places = self._matcher.places
        for column, numbers in (FLOOR_PROBABILITY, places.floor), (LABEL_PROBABILITY, places.label):
            agrees = numbers[place] == numbers[wknn_place]
            matches[:, column] = (1 + np.where(agrees, matches[:, column], 0)) / 2
        matches[:, [X, Y]] = xy
        matches[:, PLACE] = place


class EstimatorMethod:
    """The `Method` that fits a clone of the user's estimator."""

    weighs_ages = False

    def __init__(self, estimator: Any) -> None:
        base = import_extra("sklearn.base", "sklearn", "an estimator as the method")
        tagged = hasattr(estimator, "__sklearn_tags__")
        if not (tagged and (base.is_classifier(estimator) or base.is_regressor(estimator))):
            raise TypeError(
                f"method must be a scikit-learn classifier or regressor, not {quoted(estimator)}"
            )
        self._estimator = estimator
        self._clone = base.clone
        self._classifies = base.is_classifier(estimator)

    def fit(self, training: Training, /, *, unheard_dbm: float = UNHEARD_DBM) -> Fitted:
        level = unheard_level(unheard_dbm)
        survey = training.survey
        name = type(self._estimator).__name__
        if not self._classifies and survey.xy is None:
            raise InputError(
                f"{name} is a regressor, and the survey has no positions: use a classifier"
            )
        require_within(name, len(survey), MAX_SCANS, "scans")
        require_within(name, len(survey) * len(survey.aps), MAX_CELLS, "scans times APs")
        if self._classifies:
            cells = len(survey) * len(survey.classes)
            require_within(name, cells, MAX_CELLS, "scans times classes")
        training.progress("training", 0.0)
        fit = ClassLearner.fit if self._classifies else PositionLearner.fit
        table = survey.readings.dense(level)
        estimator = _limit_jobs(self._clone(self._estimator), training.threads)
        learner = _fork_safely(fit, estimator, survey, table)
        # Some estimators, such as k-NN with too few scans, raise only when they predict.
        _fork_safely(learner.predict, table[:1], np.zeros((1, MATCH_COLUMNS)))
        training.progress("training", 1.0)
        nearest_means = WKNN.fit(training, unheard_dbm=level).matcher
        places = Targets.of(survey, survey.places)
        return Fitted(EstimatorMatcher(learner, nearest_means, places, len(survey.aps), level))

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> Matcher:
        raise ModelFileError("a model file cannot hold a scikit-learn estimator")
