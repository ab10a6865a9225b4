"""Weak areas: where the scans that fare badly gather. Audits and a log's changes rank them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, frozen, is_among
from vtrs_fast.survey.geo import on_plane
from vtrs_fast.survey.nearby import squares
from vtrs_fast.survey.places import NAME_FIELDS, Whereabouts, group_rows
from vtrs_fast.text import counted, printable

_DOUBT = 3  # an area counts as if it had this many usual scans too, so that one fluke cannot lead
_SQUARES_A_RADIUS = 3


@dataclass(frozen=True, eq=False)
class WeakArea:
    """A circle on one floor, or a room where there are no positions, and what is wrong there."""

    x: float | None
    y: float | None
    radius: float | None  # in the survey's unit, or in metres if x and y are degrees
    floor: Any
    building: Any
    label: Any  # the commonest there
    badness: float  # the mean of its scans'
    cause: str  # a word for programs
    reason: str  # the same for people
    scans: Ints = field(repr=False)  # row numbers

    @property
    def where(self) -> str:
        return described(self.x, self.y, self.floor, self.building, self.label)

    def to_dict(self) -> dict[str, Any]:
        """Every field, in JSON's types."""
        return vars(self) | {"scans": self.scans.tolist()}

    def __str__(self) -> str:
        return printable(f"{self.where} ({counted(len(self.scans), 'scan')}): {self.reason}")


def described(x: float | None, y: float | None, floor: Any, building: Any, label: Any) -> str:
    """A spot in words, as "floor 2, around (31.5, 8)"."""
    names = (("building ", building), ("floor ", floor), ("", label))
    parts = [f"{noun}{name}" for noun, name in names if name is not None]
    return ", ".join(parts if x is None else [*parts, f"around ({x:.10g}, {y:.10g})"])


def weak_areas(
    where: Whereabouts,
    coordinates: str,
    badness: Array,
    radius: float,
    explain: Callable[[Ints], tuple[str, str]],
    *,
    above: float,
    least_scans: int = 3,
    most: int = 10,
) -> list[WeakArea]:
    """The areas whose scans' mean badness is clearly over `above`, worst first, sharing none.

    `where` has a row for each scan, true or located. A scan whose position or badness is NaN is
    left out. `explain` gives the cause and the reason of the area that has these rows.
    """
    badness = np.asarray(badness, np.float64)
    known = np.isfinite(badness)
    if where.xy is not None:
        known &= np.isfinite(where.xy).all(axis=1)
    rows = np.flatnonzero(known)
    if not len(rows):
        return []
    told = {name: np.ma.getdata(each)[rows] for name, each in where.fields().items()}
    xy, values = told.get("xy"), badness[rows]
    if xy is None:
        cell = group_rows(told.values(), len(rows))[0]
        around = [[at] for at in range(cell.max() + 1)]
    else:
        storey = group_rows((told.get("building"), told.get("floor")), len(rows))[0]
        cell, around = _neighbourhoods(on_plane(xy, coordinates), storey, radius)
    usual = min(float(values.mean()), above)
    areas = []
    for members in _worst_first(cell, around, values, usual, above, least_scans):
        x, y = central(xy, members, coordinates)
        floor, building, label = (commonest(told.get(name), members) for name in NAME_FIELDS)
        scans, size = frozen(rows[members]), None if xy is None else float(radius)
        mean = float(values[members].mean())
        areas.append(WeakArea(x, y, size, floor, building, label, mean, *explain(scans), scans))
        if len(areas) == most:
            break
    return areas


def central(xy: Floats | None, rows: Ints, coordinates: str) -> tuple[float | None, float | None]:
    """The middle one of these positions, rounded for people. Their mean may lie inside a wall."""
    if xy is None:
        return None, None
    plane = on_plane(xy[rows], coordinates)
    middle = rows[np.hypot(*(plane - plane.mean(axis=0)).T).argmin()]
    x, y = xy[middle].round(1 if coordinates == "planar" else 6).tolist()
    return x, y


def commonest(names: Array | None, rows: Ints) -> Any:
    if names is None:
        return None
    distinct, counts = np.unique(np.ma.getdata(names)[rows], return_counts=True)
    return distinct[counts.argmax()].item()


def _neighbourhoods(xy: Floats, storey: Indices, radius: float) -> tuple[Indices, Any]:
    """Each scan's square of a fine grid, and the squares within the radius of each square."""
    from scipy.spatial import cKDTree

    cell, first = squares(xy, storey, radius / _SQUARES_A_RADIUS)
    points = np.column_stack([(xy[first] - xy[0]) / radius, 2.0 * storey[first]])
    return cell, cKDTree(points).query_ball_point(points, 1.0)


def _worst_first(
    cell: Indices, around: Any, values: Floats, usual: float, above: float, least_scans: int
) -> Iterator[Ints]:
    """Take the worst neighbourhood's scans, then the worst that shares none with those taken."""
    centre = np.repeat(np.arange(len(around)), [len(cells) for cells in around])
    member = np.concatenate(list(around))
    counts = np.bincount(centre, np.bincount(cell)[member])
    totals = np.bincount(centre, np.bincount(cell, values)[member])
    merit = (totals + _DOUBT * usual) / (counts + _DOUBT)
    weak = np.flatnonzero((merit > above) & (counts >= least_scans))
    taken = np.zeros(len(around), np.bool_)
    for at in weak[np.argsort(-merit[weak], kind="stable")]:
        if not taken[around[at]].any():
            taken[around[at]] = True
            yield np.flatnonzero(is_among(cell, around[at]))
