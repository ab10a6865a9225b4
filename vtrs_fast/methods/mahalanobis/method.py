"""Fitting and restoring `mahalanobis`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vtrs_fast._util.memory import aligned
from vtrs_fast.arrays import Array, Floats, Indices, Ints, StoredArrays
from vtrs_fast.methods.mahalanobis.covariance import Precisions, estimate
from vtrs_fast.methods.protocol import Fitted, Training
from vtrs_fast.methods.ranking.layout import (
    WIDTH,
    TiledRows,
    alike_together,
    in_lanes,
    squared_norms,
    tile,
)
from vtrs_fast.methods.ranking.matcher import RankingMatcher
from vtrs_fast.methods.settings import UNHEARD_DBM, WEAKEST_DBM, require_within, unheard_level
from vtrs_fast.methods.targets import (
    Means,
    Targets,
    kernel_arrays,
    mean_strengths,
    means_arrays,
    restore_means,
)
from vtrs_fast.runtime.kernels import Scratch

MAX_SCANS, MAX_CLASSES = 500_000, 50_000
MAX_CLASS_ENTRIES, MAX_ENTRIES = 1_100_000, 50_000_000  # of covariances, as they are stored


@dataclass(frozen=True, eq=False)
class OwnCovariances(RankingMatcher):
    targets: Targets
    means: Means  # in dB above `unheard_dbm`
    precisions: Precisions
    unheard_dbm: float

    def _prepare(self) -> tuple[str, tuple[Any, ...]]:
        means, xy, storey = self.means, self.targets.xy, self.targets.storey
        members = alike_together(means, np.arange(len(means)), xy, storey)
        tiles = tile(means, members, np.float64)
        form_starts, forms, steepest = self._forms(members, tiles)
        norms = squared_norms(means)[members]
        inverse_floors = 1 / self.precisions.floors[members]
        constants = aligned((len(form_starts) - 1, 3, WIDTH), np.float64)
        constants[:, 0] = in_lanes(norms, np.inf, np.float64)
        constants[:, 1] = in_lanes(inverse_floors, 1, np.float64)
        constants[:, 2] = in_lanes(inverse_floors - steepest, 1, np.float64)
        return "vtrs_fast.methods.mahalanobis.kernels:match_scans", (
            kernel_arrays(self.targets, means),
            *(members, *tiles, constants, form_starts, forms, self.unheard_dbm),
            Scratch(means.n_aps, zeroed=True),
            Scratch(means.n_aps + 1, np.uint64),
            *[Scratch(len(constants) * WIDTH)] * 2,
        )

    def _forms(self, members: Indices, tiles: TiledRows) -> tuple[Ints, Floats, Floats]:
        """The directions in lanes, and the largest squared length among each member's.

        Each direction of a group has a row for each AP of its tile, and then one that takes off
        the means.
        """
        _, ranks, directions = self.precisions
        heights = np.diff(tiles.spans) + 1
        most = in_lanes(ranks[members], 0, np.int64).max(axis=1)
        starts = np.concatenate([[0], np.cumsum(most * heights)], dtype=np.int64)
        forms, steepest = aligned((int(starts[-1]), WIDTH), np.float64), np.zeros(len(members))
        ends, row_of_ap = np.cumsum(ranks * self.means.counts), np.zeros(self.means.n_aps, np.intp)
        for group in np.flatnonzero(most).tolist():
            heard = tiles.aps[tiles.spans[group] : tiles.spans[group + 1]]
            row_of_ap[heard] = np.arange(len(heard))
            table = forms[starts[group] : starts[group + 1]].reshape(-1, heights[group], WIDTH)
            for lane, member in enumerate(members[group * WIDTH :][:WIDTH].tolist()):
                aps, mean = self.means.scan(member)
                rank, end = int(ranks[member]), ends[member]
                own = directions[end - rank * len(aps) : end].reshape(rank, len(aps))
                table[:rank, row_of_ap[aps], lane], table[:rank, -1, lane] = own, -own @ mean
                steepest[group * WIDTH + lane] = (own**2).sum(axis=1).max(initial=0)
        return starts, forms, steepest

    def _note(self, places: int) -> str:
        return "The answer is the class with the least Mahalanobis distance."

    def arrays(self) -> dict[str, Array]:
        return {
            **self.targets.arrays(),
            **means_arrays(self.means),
            **self.precisions._asdict(),
            "unheard_dbm": np.array(self.unheard_dbm),
        }


def fit(training: Training, /, *, unheard_dbm: float = UNHEARD_DBM) -> Fitted:
    level, survey = unheard_level(unheard_dbm), training.survey
    require_within("mahalanobis", len(survey), MAX_SCANS, "scans")
    require_within("mahalanobis", len(survey.classes), MAX_CLASSES, "classes")
    means = mean_strengths(survey.readings, survey.classes, level)
    entries = np.minimum(survey.classes.sizes - 1, means.counts) * means.counts
    require_within("mahalanobis", entries.max(), MAX_CLASS_ENTRIES, "covariance entries a class")
    require_within("mahalanobis", entries.sum(), MAX_ENTRIES, "covariance entries")
    targets = Targets.of(survey, survey.classes)
    return Fitted(OwnCovariances(targets, means, estimate(training, means, level), level))


def restore(stored: StoredArrays, n_aps: int, n_places: int, /) -> OwnCovariances:
    targets = Targets.restore(stored, n_places)
    means = restore_means(stored, len(targets.place), n_aps)
    level = stored.number("unheard_dbm", np.float64, WEAKEST_DBM, 0)
    return OwnCovariances(targets, means, Precisions.restore(stored, means), level)
