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
    SearchSettings,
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
    """A fitted k-NN method."""

    targets: Targets
    means: Means  # in dB above `unheard_dbm`
    of_scans: bool  # each target is a scan, and not a class
    neighbors: int
    weighted: bool
    unheard_dbm: float
    representation: int = POSITIVE
    distance: int = EUCLIDEAN

    def _prepare(self) -> MatchingKernel:
        cells = self.means.rss
        if self.of_scans:
            cells = cells.clip(min=0)
        unheard = 0.0
        if self.representation == EXPONENTIAL:
            unheard = float(np.exp(self.unheard_dbm / EXPONENTIAL_DB))
            cells = unheard * np.expm1(cells / EXPONENTIAL_DB)
        elif self.representation == POWED:
            cells = (cells / max(-self.unheard_dbm, 1.0)) ** np.e
        terms = row_sums(self.means, cells**2)
        if self.distance == COSINE:
            # Each target's length, with `unheard` added back to every AP.
            background = unheard * self.means.n_aps
            terms = np.sqrt(terms + (2 * row_sums(self.means, cells) + background) * unheard)
        settings = SearchSettings(
            representation=self.representation,
            distance=self.distance,
            neighbors=self.neighbors,
            weighted=self.weighted,
            unheard_dbm=self.unheard_dbm,
            unheard=unheard,
            of_classes=not self.of_scans,
        )
        return search_kernel(settings, self.targets, self.means, cells, terms)

    def _note(self, places: int) -> str:
        target = "training scan" if self.of_scans else "mean scan"
        if places == 1:
            return f"The answer is the nearest {target}."
        weights = "weighted by 1/distance" if self.weighted else "with equal weights"
        return f"The answer averages the {places} nearest {target}s, {weights}."

    def arrays(self) -> dict[str, Array]:
        arrays = {**self.targets.arrays(), **means_arrays(self.means)}
        if self.of_scans:
            arrays["representation"] = np.array(self.representation, np.int64)
            arrays["distance"] = np.array(self.distance, np.int64)
        arrays["neighbors"] = np.array(self.neighbors, np.int64)
        arrays["unheard_dbm"] = np.array(self.unheard_dbm)
        return arrays


def _one_of(setting: str, value: Any, choices: tuple[str, ...]) -> int:
    """The index of a setting's value among its choices. "Sørensen" is accepted too."""
    name = str(value).lower().replace("ø", "o")
    if name not in choices:
        raise InputError(f"{setting} must be one of {', '.join(choices)}, not {quoted(value)}")
    return choices.index(name)


class _Method:
    """A k-NN `Method`. `neighbors` is the default of that setting: see docs/methods.md."""

    weighs_ages = False

    def __init__(self, of_scans: bool, weighted: bool, neighbors: int) -> None:
        self._of_scans = of_scans
        self._weighted = weighted
        self.fit = partial(self._fit_scans if of_scans else self._fit_means, neighbors=neighbors)

    def _fit_means(
        self, training: Training, /, *, neighbors: int, unheard_dbm: float = UNHEARD_DBM
    ) -> Fitted:
        neighbors = whole_number("neighbors", neighbors, 1, MAX_NEIGHBORS)
        survey = training.survey
        level = unheard_level(unheard_dbm)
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
        representation_number = _one_of("representation", representation, REPRESENTATIONS)
        distance_number = _one_of("distance", distance, DISTANCES)
        neighbors = whole_number("neighbors", neighbors, 1, MAX_NEIGHBORS)
        survey = training.survey
        level = chosen_level(unheard_dbm, survey.readings)
        rows = np.arange(len(survey))
        group_per_scan = Groups(None, None, None, None, rows.astype(np.int32), rows)
        targets = Targets.of(survey, survey.places).take(survey.places.of_scan)
        matcher = Nearest(
            targets=targets._replace(ranking=_RANKING),
            means=mean_strengths(survey.readings, group_per_scan, level),
            of_scans=True,
            neighbors=neighbors,
            weighted=self._weighted,
            unheard_dbm=level,
            representation=representation_number,
            distance=distance_number,
        )
        return Fitted(matcher, {"unheard_dbm": level})

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> Nearest:
        targets = Targets.restore(stored, n_places)
        representation = POSITIVE
        distance = EUCLIDEAN
        if self._of_scans:
            representation = stored.number("representation", np.int64, 0, len(REPRESENTATIONS) - 1)
            distance = stored.number("distance", np.int64, 0, len(DISTANCES) - 1)
        return Nearest(
            targets=targets,
            means=restore_means(stored, len(targets.place), n_aps),
            of_scans=self._of_scans,
            neighbors=stored.number("neighbors", np.int64, 1, MAX_NEIGHBORS),
            weighted=self._weighted,
            unheard_dbm=stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0),
            representation=representation,
            distance=distance,
        )


KNN = _Method(of_scans=False, weighted=False, neighbors=1)
WKNN = _Method(of_scans=False, weighted=True, neighbors=3)
SCAN_KNN = _Method(of_scans=True, weighted=False, neighbors=1)
SCAN_WKNN = _Method(of_scans=True, weighted=True, neighbors=5)
