"""k-NN among the training scans themselves, as Torres-Sospedra et al. (2015) compare it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, StoredArrays
from vtrs_fast.errors import InputError
from vtrs_fast.methods.baselines.sweep import (
    COSINE,
    DISTANCES,
    EXPONENTIAL,
    EXPONENTIAL_DB,
    POWED,
    REPRESENTATIONS,
    Rule,
    chosen_level,
    row_sums,
    sweep,
)
from vtrs_fast.methods.candidates import (
    Means,
    Ranking,
    Targets,
    mean_strengths,
    means_arrays,
    restore_means,
)
from vtrs_fast.methods.protocol import Fitted, Training
from vtrs_fast.methods.ranking.matcher import MAX_NEIGHBORS, RankingMatcher
from vtrs_fast.methods.settings import WEAKEST_DBM
from vtrs_fast.scalars import whole_number
from vtrs_fast.survey.places import Groups
from vtrs_fast.text import quoted

_RANKING = Ranking(softening=1e-9)  # some of the distances are far below 1


@dataclass(frozen=True, eq=False)
class NearestScans(RankingMatcher):
    targets: Targets
    scans: Means  # in dB above `unheard_dbm`
    representation: int
    distance: int
    neighbors: int
    weighted: bool
    unheard_dbm: float

    def _prepare(self) -> tuple[str, tuple[Any, ...]]:
        cells, unheard = self.scans.rss.clip(min=0), 0.0
        if self.representation == EXPONENTIAL:
            unheard = float(np.exp(self.unheard_dbm / EXPONENTIAL_DB))
            cells = unheard * np.expm1(cells / EXPONENTIAL_DB)
        elif self.representation == POWED:
            cells = (cells / max(-self.unheard_dbm, 1.0)) ** np.e
        terms = row_sums(self.scans, cells**2)
        if self.distance == COSINE:
            background = unheard * self.scans.n_aps
            terms = np.sqrt(terms + (2 * row_sums(self.scans, cells) + background) * unheard)
        settings = self.representation, self.distance, self.neighbors, self.weighted
        rule = Rule(*settings, self.unheard_dbm, unheard)
        return sweep(rule, self.targets, self.scans, cells, terms)

    def _note(self, places: int) -> str:
        if places == 1:
            return "The answer is the nearest training scan."
        weights = "weighted by 1/distance" if self.weighted else "with equal weights"
        return f"The answer averages the {places} nearest training scans, {weights}."

    def arrays(self) -> dict[str, Array]:
        numbers = ("representation", "distance", "neighbors")
        return {
            **self.targets.arrays(),
            **means_arrays(self.scans),
            **{name: np.array(getattr(self, name), np.int64) for name in numbers},
            "unheard_dbm": np.array(self.unheard_dbm),
        }


def _one_of(setting: str, value: Any, choices: tuple[str, ...]) -> int:
    name = str(value).lower().replace("ø", "o")
    if name not in choices:
        raise InputError(f"{setting} must be one of {', '.join(choices)}, not {quoted(value)}")
    return choices.index(name)


class _Method:
    weighted: bool
    weighs_ages = False

    def _fit(
        self, training: Training, neighbors: Any, representation: Any, distance: Any, level: Any
    ) -> Fitted:
        survey, rows = training.survey, np.arange(len(training.survey))
        settings = (
            _one_of("representation", representation, REPRESENTATIONS),
            _one_of("distance", distance, DISTANCES),
            whole_number("neighbors", neighbors, 1, MAX_NEIGHBORS),
        )
        level = chosen_level(level, survey.readings)
        singly = Groups(None, None, None, None, rows.astype(np.int32), rows)
        scans = mean_strengths(survey.readings, singly, level)
        targets = Targets.of(survey, survey.places).take(survey.places.of_scan)
        targets = targets._replace(ranking=_RANKING)
        matcher = NearestScans(targets, scans, *settings, self.weighted, level)
        return Fitted(matcher, {"unheard_dbm": level})

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> NearestScans:
        targets = Targets.restore(stored, n_places)
        return NearestScans(
            targets,
            restore_means(stored, len(targets.place), n_aps),
            stored.number("representation", np.int64, 0, len(REPRESENTATIONS) - 1),
            stored.number("distance", np.int64, 0, len(DISTANCES) - 1),
            stored.number("neighbors", np.int64, 1, MAX_NEIGHBORS),
            self.weighted,
            stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0),
        )


class _Plain(_Method):
    weighted = False

    def fit(
        self,
        training: Training,
        /,
        *,
        neighbors: int = 1,
        representation: str = "positive",
        distance: str = "euclidean",
        unheard_dbm: float | None = None,
    ) -> Fitted:
        return self._fit(training, neighbors, representation, distance, unheard_dbm)


class _Weighted(_Method):
    weighted = True

    def fit(
        self,
        training: Training,
        /,
        *,
        neighbors: int = 5,
        representation: str = "positive",
        distance: str = "euclidean",
        unheard_dbm: float | None = None,
    ) -> Fitted:
        return self._fit(training, neighbors, representation, distance, unheard_dbm)


SCAN_KNN, SCAN_WKNN = _Plain(), _Weighted()
