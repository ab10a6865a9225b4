"""Fitting and restoring the nearest-mean methods."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, StoredArrays
from vtrs_fast.methods.candidates import (
    Means,
    Targets,
    kernel_arrays,
    mean_strengths,
    means_arrays,
    restore_means,
)
from vtrs_fast.methods.neighbors import index
from vtrs_fast.methods.protocol import MOST_CANDIDATES, Fitted, Training
from vtrs_fast.methods.ranking.matcher import MAX_NEIGHBORS, RankingMatcher
from vtrs_fast.methods.settings import UNHEARD_DBM, WEAKEST_DBM, unheard_level
from vtrs_fast.scalars import whole_number


@dataclass(frozen=True, eq=False)
class NearestMeans(RankingMatcher):
    targets: Targets
    means: Means  # in dB above `unheard_dbm`
    neighbors: int
    weighted: bool
    unheard_dbm: float

    def _prepare(self) -> tuple[str, tuple[Any, ...]]:
        ranked = max(self.neighbors, self.targets.ranking.rivals)
        tree = index.build(self.means, self.targets, ranked)
        known = kernel_arrays(self.targets, self.means)
        settings = self.neighbors, ranked, self.weighted, self.unheard_dbm
        return "vtrs_fast.methods.neighbors.kernels:match_scans", (
            index.Search(known, self.means.rss, tree, *settings),
            index.Work.of(self.means.n_aps, max(ranked, MOST_CANDIDATES)),
        )

    def _note(self, places: int) -> str:
        if places == 1:
            return "The answer is the nearest mean scan."
        weights = "weighted by 1/distance" if self.weighted else "with equal weights"
        return f"The answer averages the {places} nearest mean scans, {weights}."

    def arrays(self) -> dict[str, Array]:
        return {
            **self.targets.arrays(),
            **means_arrays(self.means),
            "neighbors": np.array(self.neighbors, np.int64),
            "unheard_dbm": np.array(self.unheard_dbm),
        }


class _Method:
    weighted: bool
    weighs_ages = False

    def _fit(self, training: Training, neighbors: Any, unheard_dbm: Any) -> Fitted:
        neighbors = whole_number("neighbors", neighbors, 1, MAX_NEIGHBORS)
        level = unheard_level(unheard_dbm)
        survey = training.survey
        means = mean_strengths(survey.readings, survey.classes, level)
        targets = Targets.of(survey, survey.classes)
        return Fitted(NearestMeans(targets, means, neighbors, self.weighted, level))

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> NearestMeans:
        targets = Targets.restore(stored, n_places)
        return NearestMeans(
            targets,
            restore_means(stored, len(targets.place), n_aps),
            stored.number("neighbors", np.int64, 1, MAX_NEIGHBORS),
            self.weighted,
            stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0),
        )


class _Plain(_Method):
    weighted = False

    def fit(
        self, training: Training, /, *, neighbors: int = 1, unheard_dbm: float = UNHEARD_DBM
    ) -> Fitted:
        return self._fit(training, neighbors, unheard_dbm)


class _Weighted(_Method):
    weighted = True

    def fit(
        self, training: Training, /, *, neighbors: int = 3, unheard_dbm: float = UNHEARD_DBM
    ) -> Fitted:
        return self._fit(training, neighbors, unheard_dbm)


KNN, WKNN = _Plain(), _Weighted()
