"""Finding the positions that lie near each other on the same floor.

A `floor` array here has a number for each position, as `places.number_floors` gives it.
"""

import numpy as np

from vtrs_fast._util.parallel import run_blocks
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.survey.geo import on_plane
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.places import number_floors
from vtrs_fast.survey.survey import Survey

MAX_EXAMINED_POINTS = 1 << 14
"""The most points that are examined to decide how a survey was taken."""

_SMALL_SAMPLE_ROWS = 256
_FIRST_BLOCK_ROWS = 256
_MAX_EXACT_KEY = 2**52  # A float64 holds every whole number up to this.


class FloorTree:
    """A k-d tree that finds the nearest points on the same floor, up to `max_distance` away.

    A `balanced` tree takes longer to build, and suits one that is kept for many queries.
    """

    def __init__(
        self, xy: Floats, floor: Array, max_distance: float, balanced: bool = False
    ) -> None:
        from scipy.spatial import cKDTree

        self._max_distance = max_distance
        points = self._lifted(xy, floor)
        self._tree = cKDTree(points, balanced_tree=balanced, compact_nodes=balanced)

    def _lifted(self, xy: Floats, floor: Array) -> Floats:
        """Add a third coordinate, which puts the floors further apart than a search reaches."""
        return np.column_stack([xy, 2.0 * self._max_distance * floor])

    def query(self, xy: Floats, floor: Array, ranks: Ints) -> tuple[Floats, Ints]:
        """The distances and rows of each position's neighbours, with a column for each rank.

        Rank 0 is the nearest point. If there is no such neighbour, the distance is infinite and
        the row is the number of points in the tree.
        """
        points = self._lifted(xy, floor)
        distances, rows = self._tree.query(
            points, ranks + 1, distance_upper_bound=self._max_distance
        )
        return distances, rows

    def within_reach(self, xy: Floats, floor: Array) -> list[list[int]]:
        """For each position, the rows of all the points up to `max_distance` away."""
        return list(self._tree.query_ball_point(self._lifted(xy, floor), self._max_distance))


def distance_bound(xy: Floats) -> float:
    """A positive distance that is greater than that between any two of these positions."""
    return 2 * float(np.ptp(xy[:, 0]) + np.ptp(xy[:, 1])) or 1.0


def nearest(xy: Floats, floor: Array, rows: Ints, ranks: Ints) -> tuple[Floats, Ints]:
    """The distances and rows of the neighbours of some of the points. Rank 0 is the point itself.

    If a floor has too few points, the distance is infinite and the row is the point's own.
    """
    scale = distance_bound(xy)
    scaled = (xy - xy[0]) / scale
    tree = FloorTree(scaled, floor, max_distance=1.0)
    distances = np.empty((len(rows), len(ranks)))
    neighbours = np.empty((len(rows), len(ranks)), np.int64)

    def query_block(start: int, stop: int) -> None:
        block = rows[start:stop]
        found = tree.query(scaled[block], floor[block], ranks)
        distances[start:stop], neighbours[start:stop] = found

    # Ctrl-C is noticed between the blocks.
    run_blocks(len(rows), query_block, threads=1, first=_FIRST_BLOCK_ROWS)
    return distances * scale, np.where(np.isfinite(distances), neighbours, rows[:, None])


def place_points(survey: Survey) -> tuple[Floats, Indices]:
    """Each place's position on a plane, and the number of its floor."""
    places = survey.places
    assert places.xy is not None
    return on_plane(places.xy, survey.coordinates), number_floors(places, len(places))


def subsample(rows: Array) -> Array:
    """A few hundred of the rows, in their order. They are random, but the same on every call."""
    if len(rows) <= _SMALL_SAMPLE_ROWS:
        return rows
    chosen = np.random.default_rng(0).choice(len(rows), _SMALL_SAMPLE_ROWS, replace=False)
    return rows[np.sort(chosen)]


def grid_squares(xy: Floats, floor: Array, side: float) -> tuple[Indices, Ints]:
    """Lay a grid over each floor, and return each point's square and each square's first point."""
    column, row = np.floor((xy - xy[0]) / side).T
    # One key sorts faster than three, but it must be small enough to be exact.
    key = (floor * (np.ptp(column) + 1) + column) * (np.ptp(row) + 1) + row
    if np.abs(key).max() < _MAX_EXACT_KEY:
        return group_rows((key,), len(xy))
    return group_rows((floor, column, row), len(xy))
