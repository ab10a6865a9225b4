"""Distances, and the plane on which methods see a survey in degrees."""

from bisect import bisect_left
from typing import Any, TypeVar

import numpy as np

from vtrs_fast.arrays import Floats

COORDINATES = ("planar", "lonlat")
_EARTH_RADIUS = 6_371_008.8  # metres, the mean
_METRES_A_DEGREE = _EARTH_RADIUS * np.pi / 180
_LEAST_METRES_EAST = 1e-3  # at a pole
_BETWEEN_SITES = 0.02  # degrees of latitude with no scan, about 2 km
_TRUE_TO = 1e-3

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


class LocalPlane(tuple[float, ...]):
    """Metres east and north of a point. Over a campus, distances on it are true to 0.1%.

    Its numbers are that point's longitude and latitude, and the metres in a degree of longitude.
    Each further site to the north adds two: the y from which it takes over, and its own metres.
    """

    __slots__ = ()

    def __new__(cls, *numbers: float) -> "LocalPlane":
        return super().__new__(cls, numbers)

    def __getnewargs__(self) -> tuple[float, ...]:
        return tuple(self)

    @classmethod
    def around(cls, lonlat: Floats) -> "LocalPlane":
        # Offsets from one point, so that a site across the 180th meridian stays in one piece.
        longitude = lonlat[0, 0] + np.median(_wrapped(lonlat[:, 0] - lonlat[0, 0]))
        latitudes = np.sort(lonlat[:, 1])
        latitude = np.median(latitudes)
        starts = np.append(0, np.flatnonzero(np.diff(latitudes) > _BETWEEN_SITES) + 1)
        ends = np.append(starts[1:], len(latitudes))
        east = _metres_east(latitudes[(starts + ends) // 2])
        differs = np.round(np.log(east / _metres_east(latitude)) / (2 * _TRUE_TO))
        if not differs.any():
            return cls(float(longitude), float(latitude), float(_metres_east(latitude)))
        new = np.flatnonzero(np.diff(differs)) + 1
        edges = (latitudes[starts[new] - 1] + latitudes[starts[new]]) / 2
        further = np.column_stack([(edges - latitude) * _METRES_A_DEGREE, east[new]])
        return cls(*np.concatenate([[longitude, latitude, east[0]], further.ravel()]).tolist())

    def is_on_earth(self) -> bool:
        if len(self) < 3 or len(self) % 2 == 0:
            return False
        in_range = abs(self[0]) <= 360 and abs(self[1]) <= 90
        in_order = self[3::2] == tuple(sorted(self[3::2]))
        wide = all(_LEAST_METRES_EAST <= east <= _METRES_A_DEGREE for east in self[2::2])
        return in_range and in_order and wide

    def to_metres(self, lonlat: Floats) -> Floats:
        y = (lonlat[:, 1] - self[1]) * _METRES_A_DEGREE
        return np.column_stack([_wrapped(lonlat[:, 0] - self[0]) * self._east(y), y])

    def to_degrees(self, x: _V, y: _V) -> tuple[_V, _V]:
        east = self[2] if len(self) == 3 else self._east(y)
        return _wrapped(self[0] + x / east), self[1] + y / _METRES_A_DEGREE

    def _east(self, y: float | Floats) -> Any:
        if isinstance(y, float):
            return self[2 + 2 * bisect_left(self[3::2], y)]
        return np.take(self[2::2], np.searchsorted(self[3::2], y))


def _metres_east(latitude: Any) -> Any:
    return np.maximum(_METRES_A_DEGREE * np.cos(np.radians(latitude)), _LEAST_METRES_EAST)


def metres_a_degree(latitude: float) -> tuple[float, float]:
    """East and north."""
    return float(_metres_east(latitude)), float(_METRES_A_DEGREE)


def on_plane(xy: Floats, coordinates: str) -> Floats:
    """Positions between which straight lines give the distances."""
    return xy if coordinates == "planar" else LocalPlane.around(xy).to_metres(xy)
