"""What the filter knows of a site's places."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.survey.places import Whereabouts, group_rows, storeys


class SiteGeometry(NamedTuple):
    """A row for each place. Equal numbers mean the same zone, storey, building or label."""

    xy: Floats  # in usual radii; empty if the survey has no positions
    zone: Indices  # a storey or, with no positions, a room
    storey: Indices
    building: Indices
    label: Indices  # empty if the survey has no labels


def site_geometry(places: Whereabouts, count: int, usual_radius: float) -> SiteGeometry:
    """The geometry of `count` places, whose positions, if they have any, are planar."""
    storey = storeys(places, count)
    building = group_rows((places.building,), count)[0]
    label = np.zeros(0, np.int32) if places.label is None else group_rows((places.label,), count)[0]
    if places.xy is None:
        room = group_rows((storey, label), count)[0]
        return SiteGeometry(np.zeros((0, 2)), room, storey, building, label)
    xy = np.ascontiguousarray(places.xy / usual_radius)
    return SiteGeometry(xy, storey, storey, building, label)
