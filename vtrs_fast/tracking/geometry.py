"""The site's places, as the filter sees them."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.places import Locations, number_floors


class SiteGeometry(NamedTuple):
    """A row for each place. Places with the same zone, floor, building or label share its number.

    A floor's number also tells its building. The *usual radius*, which is the unit of all lengths
    in the filter, is the median radius of a single fix at the site.
    """

    xy: Floats  # in usual radii; empty if the survey has no positions
    zone: Indices  # the floor, or the room if the survey has no positions
    floor: Indices
    building: Indices
    label: Indices  # empty if the survey has no labels


def site_geometry(places: Locations, count: int, usual_radius: float) -> SiteGeometry:
    """The geometry of `count` places, whose positions, if they have any, are planar."""
    floor = number_floors(places, count)
    building = group_rows((places.building,), count)[0]
    label = np.zeros(0, np.int32) if places.label is None else group_rows((places.label,), count)[0]
    if places.xy is None:
        room = group_rows((floor, label), count)[0]
        return SiteGeometry(np.zeros((0, 2)), room, floor, building, label)
    xy = np.ascontiguousarray(places.xy / usual_radius)
    return SiteGeometry(xy, floor, floor, building, label)
