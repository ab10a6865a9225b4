"""Which positions lie near each other on one storey."""

import numpy as np

from vtrs_fast._util.parallel import run_blocks
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.survey.geo import on_plane
from vtrs_fast.survey.places import group_rows, storeys
from vtrs_fast.survey.survey import Survey

LOOKED_AT = 1 << 14  # the most points on which to judge what kind of survey this is
_PROBES = 256


def place_points(survey: Survey) -> tuple[Floats, Indices]:
    """Each place's position on a plane, and the number of its storey."""
    places = survey.places
    assert places.xy is not None
    return on_plane(places.xy, survey.coordinates), storeys(places, len(places))


def probes(rows: Array) -> Array:
    """A few of the rows, the same each time, and in step with no pattern in them."""
    if len(rows) <= _PROBES:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), _PROBES, replace=False))]


def nearest(xy: Floats, storey: Array, rows: Ints, ranks: Ints) -> tuple[Floats, Ints]:
    """The distances and rows of these rows' neighbours, where rank 0 is the point itself.

    If its storey has too few points, the distance is infinite and the row is the point's own.
    """
    from scipy.spatial import cKDTree

    reach = 2 * float(np.ptp(xy[:, 0]) + np.ptp(xy[:, 1])) or 1.0
    points = np.column_stack([(xy - xy[0]) / reach, 2.0 * storey])
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False)
    found, near = np.empty((len(rows), len(ranks))), np.empty((len(rows), len(ranks)), np.int64)

    def work(start: int, stop: int) -> None:
        part = slice(start, stop)
        found[part], near[part] = tree.query(points[rows[part]], ranks + 1, distance_upper_bound=1)

    run_blocks(len(rows), work, threads=1, first=_PROBES)
    return found * reach, np.where(np.isfinite(found), near, rows[:, None])


def squares(xy: Floats, storey: Array, side: float) -> tuple[Indices, Ints]:
    """Number the squares of a grid on each storey: each point's, and each square's first point."""
    column, row = np.floor((xy - xy[0]) / side).T
    # One key sorts faster than three, as long as a float can count the squares.
    key = (storey * (np.ptp(column) + 1) + column) * (np.ptp(row) + 1) + row
    return group_rows((key,) if np.abs(key).max() < 2**52 else (storey, column, row), len(xy))
