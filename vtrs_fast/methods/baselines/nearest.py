"""k-NN among the class means, or among the scans as Torres-Sospedra et al. (2015) compare it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, StoredArrays
from vtrs_fast.errors import InputError
from vtrs_fast.methods.baselines.search import (
    COSINE,
    DISTANCES,
    EUCLIDEAN,
    EXPONENTIAL,
    EXPONENTIAL_DB,
    POSITIVE,
    POWED,
    REPRESENTATIONS,
    Settings,
    chosen_level,
    row_sums,
    search_kernel,
)
from vtrs_fast.methods.protocol import Fitted, Training
from vtrs_fast.methods.ranking.matcher import MAX_NEIGHBORS, MatchingKernel, RankingMatcher
from vtrs_fast.methods.settings import UNHEARD_DBM, WEAKEST_DBM, unheard_level
from vtrs_fast.methods.targets import (
    Means,
    Ranking,
    Targets,
    mean_strengths,
    means_arrays,
    restore_means,
)
from vtrs_fast.scalars import whole_number
from vtrs_fast.survey.places import Groups
from vtrs_fast.text import quoted

_RANKING = Ranking(softening=1e-9)  # some of the distances are far below 1


@dataclass(frozen=True, eq=False)
class Nearest(RankingMatcher):
    targets: Targets
    means: Means  # in dB above `unheard_dbm`
    of_scans: bool  # each target is a scan, and not a class
    neighbors: int
    weighted: bool
    unheard_dbm: float
    representation: int = POSITIVE
    distance: int = EUCLIDEAN

    def _prepare(self) -> MatchingKernel:
        cells, unheard = self.means.rss.clip(min=0) if self.of_scans else self.means.rss, 0.0
        if self.representation == EXPONENTIAL:
            unheard = float(np.exp(self.unheard_dbm / EXPONENTIAL_DB))
            cells = unheard * np.expm1(cells / EXPONENTIAL_DB)
        elif self.representation == POWED:
            cells = (cells / max(-self.unheard_dbm, 1.0)) ** np.e
        terms = row_sums(self.means, cells**2)
        if self.distance == COSINE:
            background = unheard * self.means.n_aps
            terms = np.sqrt(terms + (2 * row_sums(self.means, cells) + background) * unheard)
        measure = self.representation, self.distance, self.neighbors, self.weighted
        settings = Settings(*measure, self.unheard_dbm, unheard, of_classes=not self.of_scans)
        return search_kernel(settings, self.targets, self.means, cells, terms)

    def _note(self, places: int) -> str:
        target = "training scan" if self.of_scans else "mean scan"
        if places == 1:
            return f"The answer is the nearest {target}."
        weights = "weighted by 1/distance" if self.weighted else "with equal weights"
        return f"The answer averages the {places} nearest {target}s, {weights}."

    def arrays(self) -> dict[str, Array]:
        numbers = ("representation", "distance") * self.of_scans + ("neighbors",)
        return {
            **self.targets.arrays(),
            **means_arrays(self.means),
            **{name: np.array(getattr(self, name), np.int64) for name in numbers},
            "unheard_dbm": np.array(self.unheard_dbm),
        }


def _one_of(setting: str, value: Any, choices: tuple[str, ...]) -> int:
    name = str(value).lower().replace("ø", "o")
    if name not in choices:
        raise InputError(f"{setting} must be one of {', '.join(choices)}, not {quoted(value)}")
    return choices.index(name)


class _Method:
    weighs_ages = False

    def __init__(self, of_scans: bool, weighted: bool, neighbors: int) -> None:
        self._of_scans, self._weighted = of_scans, weighted
        self.fit = partial(self._fit_scans if of_scans else self._fit_means, neighbors=neighbors)

    def _fit_means(
        self, training: Training, /, *, neighbors: int, unheard_dbm: float = UNHEARD_DBM
    ) -> Fitted:
        neighbors = whole_number("neighbors", neighbors, 1, MAX_NEIGHBORS)
        survey, level = training.survey, unheard_level(unheard_dbm)
        means = mean_strengths(survey.readings, survey.classes, level)
        targets = Targets.of(survey, survey.classes)
        return Fitted(Nearest(targets, means, False, neighbors, self._weighted, level))

    def _fit_scans(
        self,
        training: Training,
        /,
        *,
        neighbors: int,
        representation: str = "positive",
        distance: str = "euclidean",
        unheard_dbm: float | None = None,
    ) -> Fitted:
        survey, rows = training.survey, np.arange(len(training.survey))
        measure = (
            _one_of("representation", representation, REPRESENTATIONS),
            _one_of("distance", distance, DISTANCES),
        )
        neighbors = whole_number("neighbors", neighbors, 1, MAX_NEIGHBORS)
        level = chosen_level(unheard_dbm, survey.readings)
        singly = Groups(None, None, None, None, rows.astype(np.int32), rows)
        scans = mean_strengths(survey.readings, singly, level)
        targets = Targets.of(survey, survey.places).take(survey.places.of_scan)
        targets = targets._replace(ranking=_RANKING)
        matcher = Nearest(targets, scans, True, neighbors, self._weighted, level, *measure)
        return Fitted(matcher, {"unheard_dbm": level})

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> Nearest:
        targets = Targets.restore(stored, n_places)
        choices = (
            {"representation": REPRESENTATIONS, "distance": DISTANCES} if self._of_scans else {}
        )
        return Nearest(
            targets,
            restore_means(stored, len(targets.place), n_aps),
            self._of_scans,
            stored.number("neighbors", np.int64, 1, MAX_NEIGHBORS),
            self._weighted,
            stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0),
            *(stored.number(name, np.int64, 0, len(each) - 1) for name, each in choices.items()),
        )


KNN = _Method(of_scans=False, weighted=False, neighbors=1)
WKNN = _Method(of_scans=False, weighted=True, neighbors=3)
SCAN_KNN = _Method(of_scans=True, weighted=False, neighbors=1)
SCAN_WKNN = _Method(of_scans=True, weighted=True, neighbors=5)
