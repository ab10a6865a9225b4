"""A site divided into cells, for which maps are kept, and into areas, which a log covers or not.

Both are squares on one floor. In a model without positions, both are its rooms.
"""

from typing import Any

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.geo import LocalPlane
from vtrs_fast.survey.nearby import squares
from vtrs_fast.survey.places import NAME_FIELDS, Whereabouts, group_rows, storeys
from vtrs_fast.survey.types import Coordinates
from vtrs_fast.upkeep.common.sparse import Sparse, sparse_table

# Lengths count in the model's usual error, so that the survey's unit does not matter.
CELL_SIDE = 0.5
AREA_SIDE = 2.0
_NEIGHBOURS = 8  # cells


class Cells:
    def __init__(self, places: Whereabouts, plane: LocalPlane | None, usual_error: float) -> None:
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
    def whereabouts(self) -> Whereabouts:
        """Where each cell is."""
        return rows_of(self.places, self.first_place)

    def on_plane(self, xy: Floats) -> Floats:
        return xy if self.plane is None else self.plane.to_metres(xy)

    def _squares(self, side: float) -> tuple[Indices, Ints]:
        if self.places.xy is None:
            return np.arange(self.n_places, dtype=np.int32), np.arange(self.n_places)
        storey = storeys(self.places, self.n_places)
        return squares(self.on_plane(self.places.xy), storey, side * self.usual_error)

    def around(self, where: Whereabouts) -> Sparse:
        """A weight for each row and each cell near it, which falls with their distance."""
        distances, cells = self.nearest(self.whereabouts, where, _NEIGHBOURS)
        weights = (1 + (distances / CELL_SIDE) ** 2) ** -2.0
        return sparse_table(cells, weights, len(self))

    @lazy
    def neighbours(self) -> Sparse:
        return self.around(self.whereabouts)

    def nearest(
        self, ours: Whereabouts, theirs: Whereabouts, count: int = 1, reach: float = AREA_SIDE
    ) -> tuple[Floats, Ints]:
        """For each of their rows, the distances to and the numbers of our nearest on its floor.

        Without positions, that is its own room. Where none is within `reach`, the distance is
        infinite.
        """
        if ours.xy is None or theirs.xy is None:
            rows = matching_rows(ours, theirs, "building", "floor", "label")[:, None]
            return np.where(rows < 0, np.inf, 0), rows.clip(0)

        from scipy.spatial import cKDTree

        def points(xy: Floats, storey: Indices) -> Floats:
            """With the floors so far apart that none is within reach of another."""
            return np.column_stack([self.on_plane(xy) / self.usual_error, 2 * reach * storey])

        our_storey, their_storey = numbered_alike(ours, theirs, "building", "floor")
        tree = cKDTree(points(ours.xy, our_storey), balanced_tree=False, compact_nodes=False)
        ranks = np.arange(1, count + 1)
        asked = points(np.nan_to_num(theirs.xy), their_storey)  # a scan may have no fix
        distances, rows = tree.query(asked, ranks, distance_upper_bound=reach)
        return distances, np.where(np.isfinite(distances), rows, 0)


def whereabouts_of(rows: Any) -> Whereabouts:
    """Of a survey's scans, or of fixes."""
    return Whereabouts(rows.xy, rows.floor, rows.building, rows.label)


def rows_of(where: Whereabouts, rows: Array) -> Whereabouts:
    fields = (where.xy, where.floor, where.building, where.label)
    return Whereabouts(*(None if values is None else values[rows] for values in fields))


def joined_rows(first: Whereabouts, second: Whereabouts) -> Whereabouts:
    """The rows of two tables that have the same fields."""
    fields = dict.fromkeys(("xy", *NAME_FIELDS))
    for name, values in first.fields().items():
        fields[name] = _joined_values(values, getattr(second, name))
    return Whereabouts(**fields)


def numbered_alike(ours: Whereabouts, theirs: Whereabouts, *fields: str) -> tuple[Indices, Indices]:
    """A number for each row of both tables, which is equal where these fields are."""
    keys = []
    for field in fields:
        pair = getattr(ours, field), getattr(theirs, field)
        if pair[0] is not None and pair[1] is not None:
            keys.append(_joined_values(*pair))
    numbers = group_rows(keys, _count(ours) + _count(theirs))[0]
    return numbers[: _count(ours)], numbers[_count(ours) :]


def matching_rows(ours: Whereabouts, theirs: Whereabouts, *fields: str) -> Ints:
    """For each of their rows, one of ours in which these fields are equal, or -1."""
    our_numbers, their_numbers = numbered_alike(ours, theirs, *fields)
    row_of_number = np.full(len(our_numbers) + len(their_numbers), -1)
    row_of_number[our_numbers] = np.arange(len(our_numbers))
    return row_of_number[their_numbers]


def _joined_values(ours: Array, theirs: Array) -> Array:
    ours, theirs = np.ma.getdata(ours), np.ma.getdata(theirs)
    if (ours.dtype.kind == "U") != (theirs.dtype.kind == "U"):
        return np.concatenate([as_text(ours), as_text(theirs)])
    return np.concatenate([ours, theirs])


def _count(where: Whereabouts) -> int:
    return len(next(iter(where.fields().values())))
