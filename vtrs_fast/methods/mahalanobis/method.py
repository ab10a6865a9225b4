"""Fitting and restoring `mahalanobis`."""

from dataclasses import dataclass

import numpy as np

from vtrs_fast._util.memory import aligned
from vtrs_fast.arrays import Array, Floats, Indices, Ints, StoredArrays
from vtrs_fast.methods.mahalanobis.covariance import Precisions, estimate
from vtrs_fast.methods.mahalanobis.parts import Part
from vtrs_fast.methods.protocol import Fitted, Training
from vtrs_fast.methods.ranking.matcher import MatchingKernel, RankingMatcher
from vtrs_fast.methods.ranking.tiles import (
    WIDTH,
    Tiles,
    alike_together,
    by_tile,
    squared_norms,
    tile_rows,
)
from vtrs_fast.methods.settings import UNHEARD_DBM, WEAKEST_DBM, require_within, unheard_level
from vtrs_fast.methods.targets import (
    Means,
    Targets,
    mean_strengths,
    means_arrays,
    restore_means,
)

MAX_SCANS, MAX_CLASSES = 500_000, 50_000
MAX_CLASS_ENTRIES, MAX_ENTRIES = 1_100_000, 50_000_000  # of covariances, as they are stored


@dataclass(frozen=True, eq=False)
class OwnCovariances(RankingMatcher):
    targets: Targets
    means: Means  # in dB above `unheard_dbm`
    precisions: Precisions
    unheard_dbm: float

    def _prepare(self) -> MatchingKernel:
        means = self.means
        members = alike_together(means, np.arange(len(means)), self.targets.xy, self.targets.storey)
        tiles = tile_rows(means, members, np.float64)
        direction_starts, directions, steepest = self._tiled_directions(members, tiles)
        inverse_floors = 1 / self.precisions.floors[members]
        parts: dict[int, Array] = {
            Part.MEMBERS: members,
            Part.SPANS: tiles.spans,
            Part.APS: tiles.aps,
            Part.CELLS: tiles.cells,
            Part.NORMS: by_tile(squared_norms(means)[members], np.inf, np.float64),
            Part.INVERSE_FLOORS: by_tile(inverse_floors, 1, np.float64),
            Part.INVERSE_PEAKS: by_tile(inverse_floors - steepest, 1, np.float64),
            Part.DIRECTION_STARTS: direction_starts,
        }
        name = "vtrs_fast.methods.mahalanobis.kernels:match_scans"
        return MatchingKernel(name, self.targets, means, self.unheard_dbm, parts, directions)

    def _tiled_directions(self, members: Indices, tiles: Tiles) -> tuple[Ints, Floats, Floats]:
        """Their starts, their rows, and the largest squared length among each member's."""
        _, ranks, directions = self.precisions
        heights = np.diff(tiles.spans) + 1
        largest_ranks = by_tile(ranks[members], 0, np.int64).max(axis=1)
        starts = np.concatenate([[0], np.cumsum(largest_ranks * heights)], dtype=np.int64)
        tiled = aligned((int(starts[-1]), WIDTH), np.float64)
        steepest = np.zeros(len(members))
        ends = np.cumsum(ranks * self.means.counts)
        row_of_ap = np.zeros(self.means.n_aps, np.intp)
        for tile in np.flatnonzero(largest_ranks).tolist():
            heard = tiles.aps[tiles.spans[tile] : tiles.spans[tile + 1]]
            row_of_ap[heard] = np.arange(len(heard))
            table = tiled[starts[tile] : starts[tile + 1]].reshape(-1, heights[tile], WIDTH)
            for column, member in enumerate(members[tile * WIDTH :][:WIDTH].tolist()):
                aps, mean = self.means.scan(member)
                rank, end = int(ranks[member]), ends[member]
                own = directions[end - rank * len(aps) : end].reshape(rank, len(aps))
                table[:rank, row_of_ap[aps], column] = own
                table[:rank, -1, column] = -own @ mean
                steepest[tile * WIDTH + column] = (own**2).sum(axis=1).max(initial=0)
        return starts, tiled, steepest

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
