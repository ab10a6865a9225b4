"""Finding stops: scans taken at one spot, whose recorded positions have a little jitter.

A positioning system or a robot gives each scan its own position, even while it stands still. If
those counted as different places, a stop's scans would be smoothed only with each other, and
holding out one of them while training on the rest would be leakage.

Stops show as tight clusters. The distance to the k-th nearest position stays small until k passes
the size of a cluster, and then it jumps.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices, Ints
from vtrs_fast.survey.cache import cached_per_survey
from vtrs_fast.survey.geo import in_one_piece, within_180
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.nearby import (
    MAX_EXAMINED_POINTS,
    grid_squares,
    nearest,
    place_points,
    subsample,
)
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

_NEIGHBOUR_RANKS = 2 ** np.arange(9)  # the 1st, 2nd, 4th ... 256th nearest position
_JUMP_RATIO = 4.0  # of the distances at two consecutive ranks
_CLEAR_JUMP_RATIO = 10.0  # what is required where there is less evidence
_MIN_CLUSTERS = 8  # Fewer clusters may be buildings, so they need a clear jump.
# Within a stop, distant scans differ at most this many times as much as the nearest ones.
_MAX_TREND_RATIO = 1.25
# Rounding leaves many stops with a single position. Then only crowded positions show the jump.
_CROWDED_FRACTION = 0.1
_MIN_CROWDED_POSITIONS = 4
_CROWDED_RANKS = 4
_ADJACENT_SQUARES = 9  # a square of a grid, and the eight around it


class Spots(NamedTuple):
    """Where the surveyor stood. These are the places without labels, with each stop as one."""

    of_scan: Indices
    n_spots: int
    has_jitter: bool  # whether some spot has several positions


@cached_per_survey
def find_spots(survey: Survey) -> Spots:
    """The survey's spots. Without positions, they are its places."""
    places = survey.places
    if places.xy is None or not len(survey):
        return Spots(places.of_scan, len(places), has_jitter=False)

    # Places that differ only in their labels are one point.
    xy, floor = place_points(survey)
    point_of_place = np.arange(len(places), dtype=np.int32)
    first_place = np.arange(len(places))
    if places.label is not None:
        point_of_place, first_place = group_rows((floor, xy), len(places))
        xy = xy[first_place]
        floor = floor[first_place]
    n_points = len(first_place)

    radius = _stop_radius(
        survey.readings,
        xy[:MAX_EXAMINED_POINTS],
        floor[:MAX_EXAMINED_POINTS],
        scans=places.first_scan[first_place[:MAX_EXAMINED_POINTS]],
        positions_repeat=2 * n_points <= len(survey),
    )
    spot_of_place = _cluster(xy, floor, radius)[point_of_place] if radius else point_of_place
    n_spots = int(spot_of_place.max()) + 1
    return Spots(spot_of_place[places.of_scan], n_spots, has_jitter=n_spots < n_points)


def merge_stops(survey: Survey) -> Survey:
    """The survey with each stop's scans at their mean position. Without stops, it is unchanged."""
    spots = find_spots(survey)
    if survey.xy is None or not spots.has_jitter:
        return survey
    is_planar = survey.coordinates == "planar"
    xy = survey.xy if is_planar else in_one_piece(survey.xy)
    sizes = np.bincount(spots.of_scan)
    means = np.column_stack([np.bincount(spots.of_scan, axis) / sizes for axis in xy.T])
    if not is_planar:
        means = within_180(means)
    return survey.replace(xy=means[spots.of_scan])


def _cluster(xy: Floats, floor: Indices, radius: float) -> Indices:
    """The stop of each point, found on a grid whose squares are `radius` wide."""
    square, first_point = grid_squares(xy, floor, radius)
    sizes = np.bincount(square)
    all_squares = np.arange(len(first_point))

    # A stop may lie across several squares, so each square joins the fullest one within the radius.
    distances, neighbours = nearest(
        xy[first_point], floor[first_point], all_squares, np.arange(_ADJACENT_SQUARES)
    )
    fullness = sizes + all_squares / len(sizes)  # The fraction breaks ties.
    fullest = np.where(distances <= radius, fullness[neighbours], 0).argmax(axis=1)
    joined_square = neighbours[all_squares, fullest]
    stop, first_of_stop = group_rows((joined_square[square],), len(xy))

    # Number the stops as exact positions would be, so that a seed holds out the same ones.
    mean_x = np.bincount(stop, xy[:, 0]) / np.bincount(stop)
    order = np.lexsort((mean_x, floor[first_of_stop]))
    return np.argsort(order).astype(np.int32)[stop]


def _stop_radius(
    readings: Readings, xy: Floats, floor: Indices, scans: Ints, positions_repeat: bool
) -> float:
    """A distance that separates the stops, or 0 if there are none. `scans` has one of each point.

    Clusters are stops only if the readings show no trend across them.
    """
    sample = subsample(np.arange(len(xy)))
    distances, neighbours = nearest(xy, floor, sample, _NEIGHBOUR_RANKS)
    jump = _first_jump(distances, _JUMP_RATIO)
    if jump is not None and len(xy) < _MIN_CLUSTERS * _NEIGHBOUR_RANKS[jump]:
        jump = _first_jump(distances, _CLEAR_JUMP_RATIO)

    # Clusters of two points cannot show whether there is a trend.
    if jump is not None and jump > 0:
        has_cluster = np.isfinite(distances[:, jump])
        own_scans = scans[sample[has_cluster]]
        to_nearest = readings.difference(own_scans, scans[neighbours[has_cluster, 0]])
        to_farthest = readings.difference(own_scans, scans[neighbours[has_cluster, jump]])
        has_trend = to_farthest > _MAX_TREND_RATIO * to_nearest
        return 0.0 if has_trend else _middle_of_jump(distances, jump)

    if not positions_repeat:
        return 0.0
    n_crowded = max(_MIN_CROWDED_POSITIONS, int(_CROWDED_FRACTION * len(distances)))
    crowded = distances[np.argsort(distances[:, 0], kind="stable")[:n_crowded]]
    jump = _first_jump(crowded[:, :_CROWDED_RANKS], _CLEAR_JUMP_RATIO)
    return 0.0 if jump is None else _middle_of_jump(crowded, jump)


def _first_jump(distances: Floats, ratio: float) -> int | None:
    """The first column after which the median distance grows by more than `ratio`."""
    medians = np.median(distances, axis=0)
    jumps = np.flatnonzero(np.isfinite(medians[1:]) & (medians[1:] > ratio * medians[:-1]))
    return int(jumps[0]) if len(jumps) else None


def _middle_of_jump(distances: Floats, jump: int) -> float:
    """The geometric mean of the median distances before and after the jump."""
    return float(np.sqrt(np.median(distances[:, jump : jump + 2], axis=0)).prod())
