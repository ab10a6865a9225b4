"""Horus: a Gaussian for each AP at each place, and the places' mean under their likelihoods."""

from dataclasses import dataclass, replace

import numpy as np

from vtrs_fast.arrays import Array, Floats, StoredArrays, frozen
from vtrs_fast.methods.baselines.search import (
    GAUSSIAN,
    POSITIVE,
    Settings,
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

_NOISE_DB = (0.1, 100.0)
_TEMPERATURE = 4.0  # twice that of the likelihood itself, since APs do not err independently


@dataclass(frozen=True, eq=False)
class Gaussians(RankingMatcher):
    targets: Targets
    means: Means  # in dB above `unheard_dbm`
    variances: Floats  # of the place's own scans, for each entry of `means`
    neighbors: int
    noise_db: float
    count_unheard: bool
    unheard_dbm: float

    def _prepare(self) -> MatchingKernel:
        # The cost is the sum of (s - m)² / v + log v, less that of a place that hears nothing.
        mean, noise = self.means.rss, self.noise_db**2
        variance = self.variances + noise
        own = mean**2 / variance + np.log(variance / noise)
        always, if_heard = (own, 0 * own) if self.count_unheard else (0 * own, own)
        settings = Settings(
            POSITIVE, GAUSSIAN, self.neighbors, True, self.unheard_dbm, 0.0, _TEMPERATURE
        )
        slopes, curvatures = -2 * mean / variance, 1 / variance - 1 / noise
        terms = row_sums(self.means, always)
        return search_kernel(
            settings, self.targets, self.means, slopes, terms, (if_heard, curvatures)
        )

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
        noise_db = real_number("noise_db", noise_db, *_NOISE_DB)
        survey, places = training.survey, training.survey.places
        level = chosen_level(unheard_dbm, survey.readings)
        readings = replace(survey.readings, rss=survey.readings.rss.clip(min=level))
        means = mean_strengths(readings, places, level)
        squared = replace(readings, rss=(readings.rss - level) ** 2)
        squares = radio_map(squared, places.of_scan, len(places))
        variances = (squares.means.rss * squares.detection() - means.rss**2).clip(min=0)
        targets = Targets.of(survey, places)._replace(ranking=Ranking(softening=1e-9))
        settings = neighbors, noise_db, bool(count_unheard), level
        matcher = Gaussians(targets, means, frozen(variances), *settings)
        return Fitted(matcher, {"unheard_dbm": level})

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> Gaussians:
        targets = Targets.restore(stored, n_places)
        means = restore_means(stored, len(targets.place), n_aps)
        return Gaussians(
            targets,
            means,
            stored.get("variances", np.float64, means.aps.shape, 0, WEAKEST_DBM**2),
            stored.number("neighbors", np.int64, 1, MAX_NEIGHBORS),
            stored.number("noise_db", np.float64, *_NOISE_DB),
            bool(stored.number("count_unheard", np.int64, 0, 1)),
            stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0),
        )


HORUS = _Horus()
