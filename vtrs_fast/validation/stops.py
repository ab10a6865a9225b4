"""Scans taken at one stop, whose recorded positions wobble, are one place.

A tracker or a robot gives each scan its own position. Taken as places, a stop's scans would be
smoothed only with each other, and each would flatter the rest when held out.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices, Ints
from vtrs_fast.survey.geo import in_one_piece, within_180
from vtrs_fast.survey.memo import once_a_survey
from vtrs_fast.survey.nearby import LOOKED_AT, nearest, place_points, probes, squares
from vtrs_fast.survey.places import group_rows
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey

_RANKS = 2 ** np.arange(9)  # the neighbours to look at
_GAP = 4.0  # twice as many neighbours lie this many times as far, at least
_WIDE_GAP, _FEW_CLUSTERS = 10.0, 8  # the same, where there is less to go on
_FLAT = 1.25  # within a stop, far scans differ at most this many times as much as the nearest
# Rounding leaves many stops with one position, so only the most crowded positions show the gap.
_CROWDED_SHARE, _CROWDED_LEAST = 0.1, 4


class Spots(NamedTuple):
    """Where the surveyor stood: the places but for their labels, with each stop's as one."""

    of_scan: Indices
    total: int
    wobble: bool  # whether some spot has several positions


@once_a_survey
def spots(survey: Survey) -> Spots:
    """The survey's spots. Without positions, they are its places."""
    places = survey.places
    if places.xy is None or not len(survey):
        return Spots(places.of_scan, len(places), False)
    xy, storeys = place_points(survey)
    spot, first = np.arange(len(places), dtype=np.int32), np.arange(len(places))
    if places.label is not None:
        spot, first = group_rows((storeys, xy), len(places))
        xy, storeys = xy[first], storeys[first]
    rows = places.first_scan[first[:LOOKED_AT]]
    repeated = 2 * len(first) <= len(survey)
    reach = _reach(survey.readings, xy[:LOOKED_AT], storeys[:LOOKED_AT], rows, repeated)
    if reach:
        spot = _stops(xy, storeys, reach)[spot]
    total = int(spot.max()) + 1
    return Spots(spot[places.of_scan], total, total < len(first))


def merge_stops(survey: Survey) -> Survey:
    """The survey with each stop's scans at one position; itself if it has no such stops."""
    stop, _, wobble = spots(survey)
    if survey.xy is None or not wobble:
        return survey
    planar = survey.coordinates == "planar"
    axes = (survey.xy if planar else in_one_piece(survey.xy)).T
    means = np.column_stack([np.bincount(stop, axis) / np.bincount(stop) for axis in axes])
    return survey.replace(xy=(means if planar else within_180(means))[stop])


def _stops(xy: Floats, storeys: Indices, reach: float) -> Indices:
    """A stop may straddle the squares of a grid, so each square joins the fullest in reach."""
    square, first = squares(xy, storeys, reach)
    sizes, each = np.bincount(square), np.arange(len(first))
    found, near = nearest(xy[first], storeys[first], each, np.arange(9))
    merit = np.where(found <= reach, (sizes + each / len(sizes))[near], 0)
    stop, one = group_rows((near[each, merit.argmax(1)][square],), len(xy))
    # In the order that exact positions would have, so that a seed holds out the same stops.
    order = np.lexsort((np.bincount(stop, xy[:, 0]) / np.bincount(stop), storeys[one]))
    return np.argsort(order).astype(np.int32)[stop]


def _reach(readings: Readings, xy: Floats, storeys: Indices, rows: Ints, repeated: bool) -> float:
    """A distance that parts the stops: the scans form tight clusters, with no trend inside."""
    tried = probes(np.arange(len(xy)))
    found, near = nearest(xy, storeys, tried, _RANKS)
    gap = _gap(found, _GAP)
    if gap is not None and len(xy) < _FEW_CLUSTERS * _RANKS[gap]:  # these may be buildings
        gap = _gap(found, _WIDE_GAP)
    if gap is not None and gap > 0:  # pairs alone cannot show whether there is a trend
        whole = np.isfinite(found[:, gap])
        closest, farthest = (
            readings.difference(rows[tried[whole]], rows[near[whole, rank]]) for rank in (0, gap)
        )
        return _middle(found, gap) if farthest <= _FLAT * closest else 0.0
    if not repeated:
        return 0.0
    crowded = max(_CROWDED_LEAST, int(_CROWDED_SHARE * len(found)))
    found = found[np.argsort(found[:, 0], kind="stable")[:crowded]]
    gap = _gap(found[:, :4], _WIDE_GAP)
    return 0.0 if gap is None else _middle(found, gap)


def _gap(found: Floats, width: float) -> int | None:
    """The first of the ranks beyond which the usual distance leaps."""
    usual = np.median(found, axis=0)
    gaps = np.flatnonzero(np.isfinite(usual[1:]) & (usual[1:] > width * usual[:-1]))
    return int(gaps[0]) if len(gaps) else None


def _middle(found: Floats, gap: int) -> float:
    return float(np.sqrt(np.median(found[:, gap : gap + 2], axis=0)).prod())
