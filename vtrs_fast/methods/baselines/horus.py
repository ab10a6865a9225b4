"""Horus (Youssef and Agrawala, 2005), with a Gaussian for each AP at each place.

The position is the mean of the places, weighted by the scan's likelihood at each.
"""

from dataclasses import dataclass, replace

import numpy as np

from vtrs_fast.arrays import Array, Floats, StoredArrays, frozen
from vtrs_fast.methods.baselines.search import (
    GAUSSIAN,
    POSITIVE,
    SearchSettings,
    chosen_level,
    row_sums,
    search_kernel,
)
from vtrs_fast.methods.protocol import Fitted, Training
from vtrs_fast.methods.ranking.matcher import MAX_NEIGHBORS, MatchingKernel, RankingMatcher
from vtrs_fast.methods.settings import WEAKEST_DBM
from vtrs_fast.methods.targets import (
    Means,
    Ranking,
    Targets,
    mean_strengths,
    means_arrays,
    restore_means,
)
from vtrs_fast.scalars import real_number, whole_number
from vtrs_fast.survey.radio_map import radio_map

_NOISE_RANGE_DB = (0.1, 100.0)
# A place's weight is exp(-cost / this). The likelihood itself has 2, which is too confident because
# the errors of APs are not independent.
_TEMPERATURE = 4.0


@dataclass(frozen=True, eq=False)
class Gaussians(RankingMatcher):
    """The fitted Horus method."""

    targets: Targets
    means: Means  # in dB above `unheard_dbm`
    variances: Floats  # of the place's own scans, for each entry of `means`
    neighbors: int
    noise_db: float
    count_unheard: bool
    unheard_dbm: float

    def _prepare(self) -> MatchingKernel:
        # A reading s costs (s - mean)² / variance + log(variance), minus its cost at a place that
        # hears nothing. That is a parabola in s, with a constant, a slope and a curvature.
        mean = self.means.rss
        noise = self.noise_db**2
        variance = self.variances + noise
        constants = mean**2 / variance + np.log(variance / noise)
        slopes = -2 * mean / variance
        curvatures = 1 / variance - 1 / noise
        if self.count_unheard:
            place_costs = row_sums(self.means, constants)
            heard_costs = np.zeros_like(constants)
        else:
            place_costs = np.zeros(len(self.means))
            heard_costs = constants
        settings = SearchSettings(
            representation=POSITIVE,
            distance=GAUSSIAN,
            neighbors=self.neighbors,
            weighted=True,
            unheard_dbm=self.unheard_dbm,
            temperature=_TEMPERATURE,
        )
        gaussian = heard_costs, curvatures
        return search_kernel(settings, self.targets, self.means, slopes, place_costs, gaussian)

    def _note(self, places: int) -> str:
        if places == 1:
            return "The answer is the likeliest place."
        return f"The answer averages the {places} likeliest places, by their likelihoods."

    def arrays(self) -> dict[str, Array]:
        return {
            **self.targets.arrays(),
            **means_arrays(self.means),
            "variances": self.variances,
            "neighbors": np.array(self.neighbors, np.int64),
            "noise_db": np.array(self.noise_db),
            "count_unheard": np.array(self.count_unheard, np.int64),
            "unheard_dbm": np.array(self.unheard_dbm),
        }


class _Horus:
    """The `Method`. docs/methods.md describes its settings."""

    weighs_ages = False

    def fit(
        self,
        training: Training,
        /,
        *,
        neighbors: int = 64,
        noise_db: float = 5.0,
        count_unheard: bool = False,
        unheard_dbm: float | None = None,
    ) -> Fitted:
        neighbors = whole_number("neighbors", neighbors, 1, MAX_NEIGHBORS)
        noise_db = real_number("noise_db", noise_db, *_NOISE_RANGE_DB)
        survey = training.survey
        places = training.survey.places
        level = chosen_level(unheard_dbm, survey.readings)
        readings = replace(survey.readings, rss=survey.readings.rss.clip(min=level))
        means = mean_strengths(readings, places, level)
        squared = replace(readings, rss=(readings.rss - level) ** 2)
        squares = radio_map(squared, places.of_scan, len(places))
        variances = (squares.means.rss * squares.detection() - means.rss**2).clip(min=0)
        targets = Targets.of(survey, places)._replace(ranking=Ranking(softening=1e-9))
        matcher = Gaussians(
            targets, means, frozen(variances), neighbors, noise_db, bool(count_unheard), level
        )
        return Fitted(matcher, {"unheard_dbm": level})

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> Gaussians:
        targets = Targets.restore(stored, n_places)
        means = restore_means(stored, len(targets.place), n_aps)
        return Gaussians(
            targets,
            means,
            stored.get("variances", np.float64, means.aps.shape, 0, WEAKEST_DBM**2),
            stored.number("neighbors", np.int64, 1, MAX_NEIGHBORS),
            stored.number("noise_db", np.float64, *_NOISE_RANGE_DB),
            bool(stored.number("count_unheard", np.int64, 0, 1)),
            stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0),
        )


HORUS = _Horus()
