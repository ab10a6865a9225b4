"""A scikit-learn classifier or regressor, adapted to give positions, places and candidates.

`table` has a row of dBm for each scan. `backup` has `wknn`'s matches for the same scans, which fill
in what an estimator does not give.
"""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices
from vtrs_fast.methods.protocol import MISMATCH, PLACE, SPREAD, X, Y
from vtrs_fast.methods.targets import Targets
from vtrs_fast.survey.nearby import FloorTree, distance_bound
from vtrs_fast.survey.survey import Survey

# The weight of a classifier's own probabilities among the candidates. The places around its answer
# get the rest, because a classifier such as a tree gives every answer a probability of 1.
_CLASSIFIER_WEIGHT = 0.75


class _PlaceSearch:
    """Finds the surveyed places near a position, on one floor."""

    def __init__(self, survey: Survey) -> None:
        places = Targets.of(survey, survey.places)
        self._floor = places.floor
        self._low = places.xy.min(axis=0)
        self._high = places.xy.max(axis=0)
        self._tree = FloorTree(places.xy, places.floor, distance_bound(places.xy), balanced=True)

    def nearest(self, xy: Floats, matches: Floats, count: int) -> tuple[Floats, Array]:
        """The distances and rows of the places nearest to `xy`, on the floors of the matches.

        If a floor has too few places, the remaining distances are infinite.
        """
        floor = self._floor[matches[:, PLACE].astype(np.intp)]
        ranks = np.arange(min(count, len(self._floor)))
        distances, places = self._tree.query(xy.clip(self._low, self._high), floor, ranks)
        return distances, np.where(np.isfinite(distances), places, 0)

    def around(self, matches: Floats, count: int) -> tuple[Array, Floats]:
        """The places around each answer, with Gaussian probabilities as wide as its spread."""
        distances, places = self.nearest(matches[:, [X, Y]], matches, count)
        width = np.hypot(matches[:, [SPREAD]], distances[:, :1]) + 1e-9
        weights = np.exp(-((distances / width) ** 2))
        return places, weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class ClassLearner:
    """A classifier. The answer is the position of the class that it predicts."""

    estimator: Any  # None if there is only one class, which many classifiers refuse
    classes: Targets
    search: _PlaceSearch | None  # None if the survey has no positions

    @classmethod
    def fit(cls, estimator: Any, survey: Survey, table: Floats) -> Self:
        classes = Targets.of(survey, survey.classes)
        search = None if survey.xy is None else _PlaceSearch(survey)
        if len(survey.classes) == 1:
            return cls(None, classes, search)
        with warnings.catch_warnings():
            # scikit-learn suspects a regression problem, but one scan for each place is normal.
            warnings.filterwarnings("ignore", "The number of unique classes is greater")
            estimator.fit(table, survey.classes.of_scan.astype(np.int64))
        return cls(estimator, classes, search)

    def predict(self, table: Floats, backup: Floats) -> tuple[Floats, Array]:
        """Each scan's position and place."""
        if self.estimator is None:
            rows = np.zeros(len(table), np.intp)
        else:
            rows = np.ravel(self.estimator.predict(table)).astype(np.intp)
        # A label that is no class marks an outlier.
        unanswered = (rows < 0) | (rows >= len(self.classes.place))
        rows[unanswered] = 0
        xy = self.classes.xy[rows]
        places = self.classes.place[rows]
        _use_backup(unanswered, xy, backup)
        places[unanswered] = backup[unanswered, PLACE]
        return xy, places

    def candidates(self, table: Floats, matches: Floats, count: int) -> tuple[Array, Array]:
        """Each scan's most probable places, and their probabilities."""
        places, probabilities = self._most_probable(table, matches, count)
        if self.search is None:
            nearby = places
            nearby_probabilities = probabilities
        else:
            nearby, nearby_probabilities = self.search.around(matches, count)
        mixed = np.hstack(
            [_CLASSIFIER_WEIGHT * probabilities, (1 - _CLASSIFIER_WEIGHT) * nearby_probabilities]
        )
        return _merge_candidates(np.hstack([places, nearby]), mixed, count)

    def _most_probable(self, table: Floats, matches: Floats, count: int) -> tuple[Array, Floats]:
        if not hasattr(self.estimator, "predict_proba"):
            return matches[:, [PLACE]].astype(np.int32), np.ones((len(table), 1))
        probabilities = np.nan_to_num(self.estimator.predict_proba(table))
        last_rank = min(count, probabilities.shape[1]) - 1
        best = np.argpartition(-probabilities, last_rank, axis=1)[:, :count]
        return self.classes.place[best], np.take_along_axis(probabilities, best, 1)


@dataclass(frozen=True, eq=False)
class PositionLearner:
    """A regressor. The place is the nearest to its position, on the floor that `wknn` gives."""

    estimator: Any
    # Positions are learnt relative to this, as some regressors cannot reach large coordinates.
    centre: Floats
    search: _PlaceSearch

    @classmethod
    def fit(cls, estimator: Any, survey: Survey, table: Floats) -> Self:
        from sklearn.multioutput import MultiOutputRegressor
        from sklearn.utils import get_tags

        assert survey.xy is not None
        if not get_tags(estimator).target_tags.multi_output:
            estimator = MultiOutputRegressor(estimator)
        centre = survey.xy.mean(axis=0)
        estimator.fit(table, survey.xy - centre)
        return cls(estimator, centre, _PlaceSearch(survey))

    def predict(self, table: Floats, backup: Floats) -> tuple[Floats, Array]:
        """Each scan's position and place."""
        xy = self.estimator.predict(table) + self.centre
        _use_backup(~np.isfinite(xy).all(axis=1), xy, backup)
        _, places = self.search.nearest(xy, backup, 1)
        return xy, places[:, 0]

    def candidates(self, table: Floats, matches: Floats, count: int) -> tuple[Array, Array]:
        """Each scan's most probable places, and their probabilities."""
        return self.search.around(matches, count)


def _use_backup(unanswered: Bools, xy: Floats, backup: Floats) -> None:
    """Where an estimator has no answer, as a radius-based one may, use `wknn`'s as a poor match."""
    xy[unanswered] = backup[unanswered][:, [X, Y]]
    backup[unanswered, MISMATCH] = np.inf


def _merge_candidates(places: Indices, probabilities: Array, count: int) -> tuple[Array, Array]:
    """In each row, add up the probabilities of equal places, and keep the best `count`."""
    order = np.argsort(places, axis=1, kind="stable")
    places = np.take_along_axis(places, order, 1)
    probabilities = np.take_along_axis(probabilities, order, 1)
    is_first = np.ones(places.shape, bool)
    is_first[:, 1:] = places[:, 1:] != places[:, :-1]
    sums = np.zeros(places.shape)
    sums[is_first] = np.add.reduceat(probabilities.ravel(), np.flatnonzero(is_first))
    best = np.argsort(-sums, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(places, best, 1), np.take_along_axis(sums, best, 1)
