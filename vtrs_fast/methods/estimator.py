"""A scikit-learn classifier or regressor as a method."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vtrs_fast._util.threads import on_new_thread
from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, StoredArrays, distinct_values
from vtrs_fast.errors import InputError, ModelFileError, import_extra
from vtrs_fast.methods.baselines import WKNN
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
from vtrs_fast.survey.nearby import FloorTree, distance_bound
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted

MAX_SCANS = 500_000
MAX_CELLS = 200_000_000  # scans times APs, and for a classifier scans times classes

_BLOCK_SCANS, _BLOCK_CELLS = 4096, 1 << 22  # `predict` has a high cost a call
# Of a classifier's candidates. The places around have the rest, as a tree is sure of every answer.
_OWN_SHARE = 0.75
_FIRST_PROCESS = os.getpid()


def _fork_safely(function: Callable[..., Any], *arguments: Any) -> Any:
    """In a forked child, use a new thread: the OpenMP pool that the old one inherited hangs."""
    if os.getpid() == _FIRST_PROCESS:
        return function(*arguments)
    with on_new_thread(lambda: function(*arguments)) as outcome:
        return outcome.result()


def _within(estimator: Any, threads: int) -> Any:
    """The estimator, with no `n_jobs` that asks for more threads."""
    settings = estimator.get_params().items()
    jobs = {name: n for name, n in settings if name.rpartition("__")[2] == "n_jobs" and n}
    return estimator.set_params(
        **{name: threads for name, n in jobs.items() if not 0 < n <= threads}
    )


def _fall_back(lost: Bools, xy: Floats, nearby: Floats) -> None:
    """A radius estimator may have no answer. Give `wknn`'s then, as a poor match."""
    xy[lost], nearby[lost, MISMATCH] = nearby[lost][:, [X, Y]], np.inf


def _best_of(places: Array, shares: Array, count: int) -> tuple[Array, Array]:
    """Each row's best distinct places, where one may stand twice."""
    order = np.argsort(places, axis=1, kind="stable")
    places, shares = (np.take_along_axis(table, order, 1).ravel() for table in (places, shares))
    repeats = np.append(False, places[1:] == places[:-1])
    repeats[:: order.shape[1]] = False
    firsts, sums = np.flatnonzero(~repeats), np.zeros(order.shape)
    sums.flat[firsts] = np.add.reduceat(shares, firsts)
    best = np.argsort(-sums, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(places.reshape(order.shape), best, 1), np.take_along_axis(
        sums, best, 1
    )


class _Site:
    """The surveyed places, indexed to find those near a position on the same floor."""

    def __init__(self, survey: Survey) -> None:
        xy, _, self._floor, *_ = Targets.of(survey, survey.places)
        self._extent = xy.min(axis=0), xy.max(axis=0)
        self._tree = FloorTree(xy, self._floor, distance_bound(xy), balanced=True)

    def nearest(self, xy: Floats, matches: Floats, count: int) -> tuple[Floats, Ints]:
        """The distances and places nearest to these positions, on their matches' floors.

        If a floor has too few places, its nearest one is repeated with an infinite distance.
        """
        floor = self._floor[matches[:, PLACE].astype(np.intp)]
        ranks = np.arange(min(count, len(self._floor)))
        distances, places = self._tree.query(xy.clip(*self._extent), floor, ranks)
        return distances, np.where(np.isfinite(distances), places, places[:, :1])

    def around(self, matches: Floats, count: int) -> tuple[Array, Floats]:
        """The places around each answer, in a bell as wide as its spread."""
        apart, places = self.nearest(matches[:, [X, Y]], matches, count)
        width = np.hypot(matches[:, [SPREAD]], apart[:, :1]) + 1e-9
        bell = np.exp(-((apart / width) ** 2))
        return places, bell / bell.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class _Classifier:
    """Names a class, and answers with its position."""

    estimator: Any  # None if there is one class only, which many classifiers refuse
    classes: Targets
    site: _Site | None  # None without positions

    @classmethod
    def fit(cls, estimator: Any, survey: Survey, table: Floats) -> "_Classifier":
        classes = Targets.of(survey, survey.classes)
        site = None if survey.xy is None else _Site(survey)
        if len(survey.classes) == 1:
            return cls(None, classes, site)
        with warnings.catch_warnings():  # one scan a place is usual, and no sign of a regression
            warnings.filterwarnings("ignore", "The number of unique classes is greater")
            estimator.fit(table, survey.classes.of_scan.astype(np.int64))
        return cls(estimator, classes, site)

    def predict(self, table: Floats, nearby: Floats) -> tuple[Floats, Indices]:
        named = np.zeros(len(table)) if self.estimator is None else self.estimator.predict(table)
        rows = np.ravel(named).astype(np.intp)
        lost = (rows < 0) | (rows >= len(self.classes.place))  # an outlier's label
        rows[lost] = 0
        xy, places = self.classes.xy[rows], self.classes.place[rows]
        _fall_back(lost, xy, nearby)
        places[lost] = nearby[lost, PLACE]
        return xy, places

    def candidates(self, table: Floats, matches: Floats, count: int) -> tuple[Array, Array]:
        named, chances = self._likeliest(table, matches, count)
        near, bell = (named, chances) if self.site is None else self.site.around(matches, count)
        both = np.hstack([_OWN_SHARE * chances, (1 - _OWN_SHARE) * bell])
        return _best_of(np.hstack([named, near]), both, count)

    def _likeliest(self, table: Floats, matches: Floats, count: int) -> tuple[Array, Floats]:
        if not hasattr(self.estimator, "predict_proba"):
            return matches[:, [PLACE]].astype(np.int32), np.ones((len(table), 1))
        chances = np.nan_to_num(self.estimator.predict_proba(table))
        best = np.argpartition(-chances, min(count, chances.shape[1]) - 1, axis=1)[:, :count]
        return self.classes.place[best], np.take_along_axis(chances, best, 1)


@dataclass(frozen=True, eq=False)
class _Regressor:
    """Gives a position. The nearest place to it, on the storey that `wknn` names, names it."""

    estimator: Any
    centre: Floats  # learners that start from 0 would never reach projected coordinates
    site: _Site

    @classmethod
    def fit(cls, estimator: Any, survey: Survey, table: Floats) -> "_Regressor":
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags

        assert survey.xy is not None
        if not get_tags(estimator).target_tags.multi_output:
            estimator = MultiOutputRegressor(estimator)
        centre = survey.xy.mean(axis=0)
        estimator.fit(table, survey.xy - centre)
        return cls(estimator, centre, _Site(survey))

    def predict(self, table: Floats, nearby: Floats) -> tuple[Floats, Array]:
        xy = self.estimator.predict(table) + self.centre
        _fall_back(~np.isfinite(xy).all(axis=1), xy, nearby)
        return xy, self.site.nearest(xy, nearby, 1)[1][:, 0]

    def candidates(self, table: Floats, matches: Floats, count: int) -> tuple[Array, Array]:
        return self.site.around(matches, count)


@dataclass(frozen=True, eq=False)
class EstimatorMatcher:
    learner: _Classifier | _Regressor
    nearest_means: Matcher  # a second opinion, which tells how sure the answer is
    places: Targets
    n_aps: int
    unheard_dbm: float

    weighs_ages = False

    @property
    def classifies(self) -> bool:
        """Whether the floor, building and label are the estimator's own."""
        return isinstance(self.learner, _Classifier)

    def declines(self, scans: Readings) -> Bools:
        """Which scans the estimator has no answer for."""
        return np.asarray(np.isinf(match_all(self.runner(), scans, 1)[:, MISMATCH]))

    def runner(self) -> Runner:
        find_nearest = self.nearest_means.runner()

        def run(
            offsets: Ints,
            aps: Indices,
            rss: Floats,
            ages: Singles,
            matches: Floats,
            places: Indices,
            shares: Singles,
            *,
            release_gil: bool = False,
        ) -> None:
            rows = np.flatnonzero(np.diff(offsets))
            if not len(rows):
                return
            find_nearest(offsets, aps, rss, ages, matches, *NO_CANDIDATES, release_gil=release_gil)
            heard = slice(offsets[0], offsets[-1])
            scans = Readings(
                distinct_values(offsets) - offsets[0], aps[heard], rss[heard], self.n_aps
            )
            table = scans.dense(self.unheard_dbm)
            matches[rows] = own = self._overrule(table, matches[rows])
            if count := places.shape[1]:
                named, chances = _fork_safely(self.learner.candidates, table, own, count)
                places[rows, : named.shape[1]], shares[rows, : named.shape[1]] = named, chances

        vars(run)["block_scans"] = max(1, min(_BLOCK_SCANS, _BLOCK_CELLS // self.n_aps))
        return run

    def _overrule(self, table: Floats, nearby: Floats) -> Floats:
        """Turn `wknn`'s matches into the estimator's, which are surer where the two agree."""
        xy, place = _fork_safely(self.learner.predict, table, nearby)
        disagreement = np.hypot(*(xy - nearby[:, [X, Y]]).T)
        nearby[:, SPREAD] = np.hypot(nearby[:, SPREAD], disagreement)
        other = nearby[:, PLACE].astype(np.intp)
        for column, names in (
            (FLOOR_PROBABILITY, self.places.storey),
            (LABEL_PROBABILITY, self.places.label),
        ):
            nearby[:, column] = (1 + nearby[:, column] * (names[place] == names[other])) / 2
        nearby[:, [X, Y]], nearby[:, PLACE] = xy, place
        return nearby

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        match = np.zeros((1, MATCH_COLUMNS))
        self.runner()(np.array([0, len(aps)], np.int64), aps, rss, NO_AGES, match, *NO_CANDIDATES)
        note = "The estimator gives no reasons; this is the place that names its answer."
        return Evidence(note, match[:, PLACE].astype(np.int64), np.ones(1))

    def arrays(self) -> dict[str, Array]:
        raise InputError("a scikit-learn estimator cannot be stored as plain arrays")


class EstimatorMethod:
    weighs_ages = False

    def __init__(self, estimator: Any) -> None:
        base = import_extra("sklearn.base", "sklearn", "an estimator as the method")
        tagged = hasattr(estimator, "__sklearn_tags__")
        if not (tagged and (base.is_classifier(estimator) or base.is_regressor(estimator))):
            raise TypeError(
                f"method must be a scikit-learn classifier or regressor, not {quoted(estimator)}"
            )
        self._estimator, self._clone = estimator, base.clone
        self._classifies = base.is_classifier(estimator)

    def fit(self, training: Training, /, *, unheard_dbm: float = UNHEARD_DBM) -> Fitted:
        level, survey = unheard_level(unheard_dbm), training.survey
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
        fit = _Classifier.fit if self._classifies else _Regressor.fit
        table = survey.readings.dense(level)
        learner = _fork_safely(
            fit, _within(self._clone(self._estimator), training.threads), survey, table
        )
        # Some estimators, such as k-NN with too few scans, object only when they predict.
        _fork_safely(learner.predict, table[:1], np.zeros((1, MATCH_COLUMNS)))
        training.progress("training", 1.0)
        nearest_means = WKNN.fit(training, unheard_dbm=level).matcher
        places = Targets.of(survey, survey.places)
        return Fitted(EstimatorMatcher(learner, nearest_means, places, len(survey.aps), level))

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> Matcher:
        raise ModelFileError("a model file cannot hold a scikit-learn estimator")
