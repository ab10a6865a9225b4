"""Distances, and the plane on which methods see a survey in degrees."""

from typing import NamedTuple, TypeVar

import numpy as np

from vtrs_fast.arrays import Floats

COORDINATES = ("planar", "lonlat")
_EARTH_RADIUS = 6_371_008.8  # metres, the mean
_METRES_A_DEGREE = _EARTH_RADIUS * np.pi / 180
_LEAST_METRES_EAST = 1e-3  # at a pole

_V = TypeVar("_V", float, Floats)


def distances(a: Floats, b: Floats, coordinates: str) -> Floats:
    """Between the rows of two position arrays: in their units, or in metres for `lonlat`."""
    if coordinates == "planar":
        planar: Floats = np.hypot(*(a - b).T)
        return planar
    (lon_a, lat_a), (lon_b, lat_b) = np.radians(a).T, np.radians(b).T
    across = np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_a - lon_b) / 2) ** 2
    haversine = np.sin((lat_a - lat_b) / 2) ** 2 + across
    metres: Floats = 2 * _EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
    return metres


def _wrapped(longitude: _V) -> _V:
    return longitude - 360 * ((longitude + 180) // 360)


def in_one_piece(lonlat: Floats) -> Floats:
    """Positions whose longitudes run on past 180, if the site lies across that meridian."""
    if not len(lonlat) or np.ptp(lonlat[:, 0]) <= 180:
        return lonlat
    return np.column_stack([lonlat[:, 0] % 360, lonlat[:, 1]])


def within_180(lonlat: Floats) -> Floats:
    """The reverse of `in_one_piece`."""
    return np.where(lonlat > 180, lonlat - 360, lonlat)


class LocalPlane(NamedTuple):
    """Metres east and north of a point. Over a campus, distances on it are true to 0.1%."""

    longitude: float
    latitude: float
    metres_east: float  # in a degree of longitude

    @classmethod
    def around(cls, lonlat: Floats) -> "LocalPlane":
        # Offsets from one point, so that a site across the 180th meridian stays in one piece.
        longitude = lonlat[0, 0] + np.median(_wrapped(lonlat[:, 0] - lonlat[0, 0]))
        latitude = np.median(lonlat[:, 1])
        east = max(_METRES_A_DEGREE * np.cos(np.radians(latitude)), _LEAST_METRES_EAST)
        return cls(float(longitude), float(latitude), float(east))

    def is_on_earth(self) -> bool:
        in_range = abs(self.longitude) <= 360 and abs(self.latitude) <= 90
        return in_range and _LEAST_METRES_EAST <= self.metres_east <= _METRES_A_DEGREE

    def to_metres(self, lonlat: Floats) -> Floats:
        east = _wrapped(lonlat[:, 0] - self.longitude) * self.metres_east
        return np.column_stack([east, (lonlat[:, 1] - self.latitude) * _METRES_A_DEGREE])

    def to_degrees(self, x: _V, y: _V) -> tuple[_V, _V]:
        return _wrapped(self.longitude + x / self.metres_east), self.latitude + y / _METRES_A_DEGREE


def on_plane(xy: Floats, coordinates: str) -> Floats:
    """Positions between which straight lines give the distances."""
    return xy if coordinates == "planar" else LocalPlane.around(xy).to_metres(xy)
