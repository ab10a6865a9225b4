"""A site divided into cells, for which maps are kept, and into areas, which a log covers or not.

Both are squares on one floor. In a model without positions, both are its rooms.
"""

from typing import Any

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.geo import LocalPlane
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.nearby import FloorTree, grid_squares
from vtrs_fast.survey.places import NAME_FIELDS, Locations, number_floors
from vtrs_fast.survey.types import Coordinates
from vtrs_fast.upkeep.common.sparse import Sparse, sparse_table

# Lengths count in the model's usual error, so that the survey's unit does not matter.
CELL_SIDE = 0.5
AREA_SIDE = 2.0
_NEIGHBOURS = 8  # cells


class Cells:
    """The cell of each place, and the area of each cell."""

    def __init__(self, places: Locations, plane: LocalPlane | None, usual_error: float) -> None:
        self.places = places
        self.plane = plane
        self.usual_error = usual_error
        self.n_places = _count(places)
        self.of_place, self.first_place = self._squares(CELL_SIDE)
        self.area = self._squares(AREA_SIDE)[0][self.first_place]  # of each cell

    def __len__(self) -> int:
        return len(self.first_place)

    @property
    def coordinates(self) -> Coordinates:
        return "planar" if self.plane is None else "lonlat"

    @lazy
    def locations(self) -> Locations:
        """The position, floor, building and label of each cell."""
        return rows_of(self.places, self.first_place)

    def on_plane(self, xy: Floats) -> Floats:
        return xy if self.plane is None else self.plane.to_metres(xy)

    def _squares(self, side: float) -> tuple[Indices, Ints]:
        if self.places.xy is None:
            return np.arange(self.n_places, dtype=np.int32), np.arange(self.n_places)
        floor = number_floors(self.places, self.n_places)
        return grid_squares(self.on_plane(self.places.xy), floor, side * self.usual_error)

    def around(self, where: Locations) -> Sparse:
        """Weight the cells near each row of `where`. The weights fall with distance."""
        distances, cells = self.nearest(self.locations, where, _NEIGHBOURS)
        weights = (1 + (distances / CELL_SIDE) ** 2) ** -2.0
        return sparse_table(cells, weights, len(self))

    @lazy
    def neighbours(self) -> Sparse:
        return self.around(self.locations)

    def nearest(
        self, ours: Locations, theirs: Locations, count: int = 1, reach: float = AREA_SIDE
    ) -> tuple[Floats, Ints]:
        """Find the `count` nearest rows of `ours` on the same floor, for each row of `theirs`.

        Returns the distances in usual errors, and the row numbers. Without positions, the nearest
        row is the same room. Where none is within `reach`, the distance is infinite.
        """
        if ours.xy is None or theirs.xy is None:
            rows = matching_rows(ours, theirs, "building", "floor", "label")[:, None]
            return np.where(rows < 0, np.inf, 0), rows.clip(0)

        our_floor, their_floor = numbered_alike(ours, theirs, "building", "floor")
        our_xy = self.on_plane(ours.xy) / self.usual_error
        # A scan without a fix has NaN for its position.
        their_xy = self.on_plane(np.nan_to_num(theirs.xy)) / self.usual_error
        tree = FloorTree(our_xy, our_floor, max_distance=reach)
        distances, rows = tree.query(their_xy, their_floor, np.arange(count))
        return distances, np.where(np.isfinite(distances), rows, 0)


def locations_of(rows: Any) -> Locations:
    """Return the locations of a survey's scans, or of fixes."""
    return Locations(rows.xy, rows.floor, rows.building, rows.label)


def rows_of(where: Locations, rows: Array) -> Locations:
    fields = (where.xy, where.floor, where.building, where.label)
    return Locations(*(None if values is None else values[rows] for values in fields))


def joined_rows(first: Locations, second: Locations) -> Locations:
    """Concatenate two tables that have the same fields."""
    fields = dict.fromkeys(("xy", *NAME_FIELDS))
    for name, values in first.fields().items():
        fields[name] = _joined_values(values, getattr(second, name))
    return Locations(**fields)


def numbered_alike(ours: Locations, theirs: Locations, *fields: str) -> tuple[Indices, Indices]:
    """Number the rows of both tables. Rows that are equal in these fields get the same number."""
    keys = []
    for field in fields:
        pair = getattr(ours, field), getattr(theirs, field)
        if pair[0] is not None and pair[1] is not None:
            keys.append(_joined_values(*pair))
    numbers = group_rows(keys, _count(ours) + _count(theirs))[0]
    return numbers[: _count(ours)], numbers[_count(ours) :]


def matching_rows(ours: Locations, theirs: Locations, *fields: str) -> Ints:
    """Find, for each row of `theirs`, a row of `ours` that is equal in these fields, or -1."""
    our_numbers, their_numbers = numbered_alike(ours, theirs, *fields)
    row_of_number = np.full(len(our_numbers) + len(their_numbers), -1)
    row_of_number[our_numbers] = np.arange(len(our_numbers))
    return row_of_number[their_numbers]


def _joined_values(ours: Array, theirs: Array) -> Array:
    ours, theirs = np.ma.getdata(ours), np.ma.getdata(theirs)
    if (ours.dtype.kind == "U") != (theirs.dtype.kind == "U"):
        return np.concatenate([as_text(ours), as_text(theirs)])
    return np.concatenate([ours, theirs])


def _count(where: Locations) -> int:
    return len(next(iter(where.fields().values())))
