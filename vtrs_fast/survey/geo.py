"""Distances between positions, and the projection of degrees onto a plane in metres."""

from bisect import bisect_left
from typing import Any, TypeVar

import numpy as np

from vtrs_fast.arrays import Floats

COORDINATES = ("planar", "lonlat")
AXIS_NAMES = {"planar": ("x", "y"), "lonlat": ("longitude", "latitude")}

_EARTH_RADIUS_M = 6_371_008.8  # the mean radius
_NORTH_SCALE = _EARTH_RADIUS_M * np.pi / 180  # metres in a degree of latitude
_MIN_EAST_SCALE = 1e-3  # metres in a degree of longitude, which would be 0 at a pole
_SITE_GAP_DEGREES = 0.02  # About 2 km of latitude without a scan separates two sites.
_SCALE_TOLERANCE = 1e-3  # the relative error that distances on the plane may have

_Value = TypeVar("_Value", float, Floats)


def distances(a: Floats, b: Floats, coordinates: str) -> Floats:
    """The distances between the rows of two arrays of positions. For degrees, they are metres."""
    if coordinates == "planar":
        return lengths(a - b)
    lon_a, lat_a = np.radians(a).T
    lon_b, lat_b = np.radians(b).T
    east_term = np.cos(lat_a) * np.cos(lat_b) * np.sin((lon_a - lon_b) / 2) ** 2
    haversine = np.sin((lat_a - lat_b) / 2) ** 2 + east_term
    metres: Floats = 2 * _EARTH_RADIUS_M * np.arcsin(np.sqrt(np.minimum(haversine, 1)))
    return metres


def lengths(vectors: Floats) -> Floats:
    """The length of each row of (x, y)."""
    result: Floats = np.hypot(*vectors.T)
    return result


def on_plane(xy: Floats, coordinates: str) -> Floats:
    """Positions on which plane geometry works. Degrees become metres, and others stay."""
    return xy if coordinates == "planar" else LocalPlane.around(xy).to_metres(xy)


def metres_per_degree(latitude: float) -> tuple[float, float]:
    """The metres in a degree of longitude and in a degree of latitude, at this latitude."""
    return float(_east_scale(latitude)), float(_NORTH_SCALE)


def in_one_piece(lonlat: Floats) -> Floats:
    """Let the longitudes of a site on the 180th meridian run past 180, so they can be averaged."""
    if not len(lonlat) or np.ptp(lonlat[:, 0]) <= 180:
        return lonlat
    return np.column_stack([lonlat[:, 0] % 360, lonlat[:, 1]])


def within_180(lonlat: Floats) -> Floats:
    """The reverse of `in_one_piece`."""
    return np.where(lonlat > 180, lonlat - 360, lonlat)


class LocalPlane(tuple[float, ...]):
    """An equirectangular projection to metres east and north of an origin.

    Over a campus, distances on it are right to 0.1%. A survey may cover several sites at very
    different latitudes, so the plane has bands from south to north, each with its own east scale:
    the metres in a degree of longitude.

    It is a flat tuple, as the model file stores it: the origin's longitude and latitude, and the
    first band's scale. Each further band adds the y at which it starts, and its scale.
    """

    __slots__ = ()

    def __new__(cls, *numbers: float) -> "LocalPlane":
        return super().__new__(cls, numbers)

    def __getnewargs__(self) -> tuple[float, ...]:
        return tuple(self)

    @property
    def _scales(self) -> tuple[float, ...]:
        return self[2::2]

    @property
    def _band_starts(self) -> tuple[float, ...]:
        return self[3::2]

    @classmethod
    def around(cls, lonlat: Floats) -> "LocalPlane":
        """The plane whose origin is the median of these positions."""
        # Longitudes are taken relative to one point, in case the site is on the 180th meridian.
        reference = lonlat[0, 0]
        longitude = float(reference + np.median(_wrapped(lonlat[:, 0] - reference)))
        latitudes = np.sort(lonlat[:, 1])
        latitude = float(np.median(latitudes))

        site_starts = np.append(0, np.flatnonzero(np.diff(latitudes) > _SITE_GAP_DEGREES) + 1)
        site_ends = np.append(site_starts[1:], len(latitudes))
        site_scales = _east_scale(latitudes[(site_starts + site_ends) // 2])
        # Sites whose scales are within the tolerance of each other are in the same band.
        band = np.round(np.log(site_scales / _east_scale(latitude)) / (2 * _SCALE_TOLERANCE))
        if not band.any():
            return cls(longitude, latitude, float(_east_scale(latitude)))

        numbers = [longitude, latitude, float(site_scales[0])]
        for site in np.flatnonzero(np.diff(band)) + 1:
            start = site_starts[site]
            boundary = (latitudes[start - 1] + latitudes[start]) / 2
            numbers.append(float((boundary - latitude) * _NORTH_SCALE))
            numbers.append(float(site_scales[site]))
        return cls(*numbers)

    def is_on_earth(self) -> bool:
        """Whether the numbers, which may come from a damaged file, describe a possible plane."""
        if len(self) < 3 or len(self) % 2 == 0:
            return False
        has_valid_origin = abs(self[0]) <= 360 and abs(self[1]) <= 90
        has_ordered_bands = self._band_starts == tuple(sorted(self._band_starts))
        has_valid_scales = all(_MIN_EAST_SCALE <= scale <= _NORTH_SCALE for scale in self._scales)
        return has_valid_origin and has_ordered_bands and has_valid_scales

    def to_metres(self, lonlat: Floats) -> Floats:
        y = (lonlat[:, 1] - self[1]) * _NORTH_SCALE
        x = _wrapped(lonlat[:, 0] - self[0]) * self._scale_at(y)
        return np.column_stack([x, y])

    def to_degrees(self, x: _Value, y: _Value) -> tuple[_Value, _Value]:
        has_one_band = len(self) == 3
        scale = self[2] if has_one_band else self._scale_at(y)
        return _wrapped(self[0] + x / scale), self[1] + y / _NORTH_SCALE

    def _scale_at(self, y: float | Floats) -> Any:
        if isinstance(y, float):
            return self._scales[bisect_left(self._band_starts, y)]
        return np.take(self._scales, np.searchsorted(self._band_starts, y))


def _wrapped(longitude: _Value) -> _Value:
    """The same longitude, from -180 up to 180."""
    return longitude - 360 * ((longitude + 180) // 360)


def _east_scale(latitude: Any) -> Any:
    """The metres in a degree of longitude."""
    return np.maximum(_NORTH_SCALE * np.cos(np.radians(latitude)), _MIN_EAST_SCALE)
