"""Where scans were taken, and their grouping into places, classes and floors."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, frozen
from vtrs_fast.survey.geo import in_one_piece, within_180
from vtrs_fast.survey.group_by import group_medians, group_rows, rows_of_groups

NAME_FIELDS = ("floor", "building", "label")


@dataclass(frozen=True, eq=False)
class Locations:
    """A table of locations, with a row for each scan or place. A field that it lacks is None."""

    xy: Floats | None
    floor: Array | None
    building: Array | None
    label: Array | None

    def fields(self) -> dict[str, Array]:
        """The fields that are not None, by name."""
        values = {name: getattr(self, name) for name in ("xy", *NAME_FIELDS)}
        return {name: value for name, value in values.items() if value is not None}


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Locations):
    """The places or the classes of a survey, with a row for each.

    Attributes
    ----------
    xy, floor, building, label : ndarray or None
        The location of each group. A field that the survey lacks is None.
    of_scan : ndarray of int
        The group of each scan.
    first_scan : ndarray of int
        The first scan of each group.
    sizes : ndarray of int
        The number of scans in each group.
    """

    of_scan: Indices
    first_scan: Ints

    def __len__(self) -> int:
        return len(self.first_scan)

    def __repr__(self) -> str:
        return f"<{len(self):,} groups of {len(self.of_scan):,} scans>"

    @property
    def sizes(self) -> Ints:
        return np.bincount(self.of_scan, minlength=len(self))


def number_floors(locations: Locations, n_rows: int) -> Indices:
    """A number for each row's floor. Floors of different buildings have different numbers."""
    numbers, _ = group_rows((locations.building, locations.floor), n_rows)
    return numbers


def rows_by_floor(locations: Locations) -> dict[tuple[Any, Any], Ints]:
    """The rows of each `(floor, building)`, ordered by building and then by floor."""
    any_field = next(iter(locations.fields().values()))
    rows_by_name = {}
    for rows in rows_of_groups(number_floors(locations, len(any_field))):
        floor = None if locations.floor is None else locations.floor[rows[0]].item()
        building = None if locations.building is None else locations.building[rows[0]].item()
        rows_by_name[floor, building] = rows
    return rows_by_name


def find_places(scans: Locations, n_scans: int) -> Groups:
    """Group the scans by building, floor, label and position, in that order."""
    keys = (scans.building, scans.floor, scans.label, scans.xy)
    return _groups(scans, *group_rows(keys, n_scans))


def find_classes(scans: Locations, n_scans: int, coordinates: str) -> Groups:
    """Group the scans by label, building and floor. Each group has its median position."""
    keys = (scans.label, scans.building, scans.floor)
    classes = _groups(scans, *group_rows(keys, n_scans))
    if scans.xy is None:
        return classes
    xy = median_positions(scans.xy, classes.of_scan, classes.sizes, coordinates)
    return replace(classes, xy=frozen(xy))


def _groups(scans: Locations, of_scan: Indices, first_scan: Ints) -> Groups:
    """Groups that have the locations of their first scans."""

    def of_first_scans(values: Array | None) -> Array | None:
        return None if values is None else frozen(values[first_scan])

    return Groups(
        xy=of_first_scans(scans.xy),
        floor=of_first_scans(scans.floor),
        building=of_first_scans(scans.building),
        label=of_first_scans(scans.label),
        of_scan=frozen(of_scan),
        first_scan=frozen(first_scan),
    )


def median_positions(xy: Floats, group: Array, sizes: Ints, coordinates: str) -> Floats:
    """The median position of each group. No group may be empty."""
    if coordinates == "lonlat":
        return within_180(median_positions(in_one_piece(xy), group, sizes, "planar"))
    return np.column_stack([group_medians(axis, group, sizes) for axis in xy.T])
