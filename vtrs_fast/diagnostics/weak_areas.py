"""Finding weak areas: those where scans with bad results are concentrated.

Audits use this for large errors, and upkeep for the scans of a log that fit the model badly.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from itertools import islice
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, frozen, is_among
from vtrs_fast.survey.geo import lengths, on_plane
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.nearby import FloorTree, grid_squares
from vtrs_fast.survey.places import Locations
from vtrs_fast.text import counted, printable

# An area's mean is shrunk as if it also had this many usual scans, so one outlier cannot lead.
_PRIOR_SCANS = 3
_SQUARES_PER_RADIUS = 3
_SHOWN_DECIMALS = {"planar": 1, "lonlat": 6}


@dataclass(frozen=True, eq=False)
class WeakArea:
    """A circle on one floor, or a room if there are no positions, and what is wrong there.

    Attributes
    ----------
    x, y : float or None
        The position of the area's most central scan.
    radius : float or None
        In the survey's unit, or in metres if `x` and `y` are degrees.
    floor, building, label : str, number or None
        The most common value among the area's scans.
    badness : float
        The mean, over its scans, of the measure by which the areas were ranked.
    cause : str
        What is wrong, as a keyword for programs.
    reason : str
        What is wrong, in words.
    scans : ndarray of int
        The row numbers of its scans.
    """

    x: float | None
    y: float | None
    radius: float | None
    floor: Any
    building: Any
    label: Any
    badness: float
    cause: str
    reason: str
    scans: Ints = field(repr=False)

    @property
    def where(self) -> str:
        """The area's location in words."""
        return describe_location(self.x, self.y, self.floor, self.building, self.label)

    def to_dict(self) -> dict[str, Any]:
        """Every field, in JSON's types."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        values["scans"] = self.scans.tolist()
        return values

    def __str__(self) -> str:
        return printable(f"{self.where} ({counted(len(self.scans), 'scan')}): {self.reason}")


def describe_location(
    x: float | None, y: float | None, floor: Any, building: Any, label: Any
) -> str:
    """A location in words, such as "floor 2, around (31.5, 8)"."""
    parts = []
    if building is not None:
        parts.append(f"building {building}")
    if floor is not None:
        parts.append(f"floor {floor}")
    if label is not None:
        parts.append(str(label))
    if x is not None:
        parts.append(f"around ({x:.10g}, {y:.10g})")
    return ", ".join(parts)


def weak_areas(
    locations: Locations,
    coordinates: str,
    badness: Array,
    radius: float,
    explain: Callable[[Ints], tuple[str, str]],
    *,
    above: float,
    least_scans: int = 3,
    most: int = 10,
) -> list[WeakArea]:
    """Find up to `most` areas whose mean badness is clearly over `above`, the worst first.

    `locations` and `badness` have a row for each scan. A scan whose position or badness is NaN is
    left out, and no scan is in two areas. `explain` is given an area's rows, and returns its cause
    and its reason.
    """
    badness = np.asarray(badness, np.float64)
    is_known = np.isfinite(badness)
    if locations.xy is not None:
        is_known &= np.isfinite(locations.xy).all(axis=1)
    rows = np.flatnonzero(is_known)
    if not len(rows):
        return []
    known = {name: np.ma.getdata(values)[rows] for name, values in locations.fields().items()}
    xy = known.get("xy")
    badness = badness[rows]

    # Scans are grouped into cells. Each cell is the centre of a candidate area of nearby cells.
    if xy is None:
        cell, first_in_cell = group_rows(known.values(), len(rows))
        candidates = [[index] for index in range(len(first_in_cell))]
    else:
        floor, _ = group_rows((known.get("building"), known.get("floor")), len(rows))
        cell, candidates = _circles(on_plane(xy, coordinates), floor, radius)

    areas = []
    for members in islice(_worst_first(cell, candidates, badness, above, least_scans), most):
        x, y = central_position(xy, members, coordinates)
        scans = frozen(rows[members])
        cause, reason = explain(scans)
        area = WeakArea(
            x=x,
            y=y,
            radius=None if xy is None else float(radius),
            floor=most_common(known.get("floor"), members),
            building=most_common(known.get("building"), members),
            label=most_common(known.get("label"), members),
            badness=float(badness[members].mean()),
            cause=cause,
            reason=reason,
            scans=scans,
        )
        areas.append(area)
    return areas


def central_position(
    xy: Floats | None, rows: Ints, coordinates: str
) -> tuple[float | None, float | None]:
    """The position nearest to the mean of these rows, rounded. The mean may be inside a wall."""
    if xy is None:
        return None, None
    plane = on_plane(xy[rows], coordinates)
    row = rows[lengths(plane - plane.mean(axis=0)).argmin()]
    x, y = xy[row].round(_SHOWN_DECIMALS[coordinates]).tolist()
    return x, y


def most_common(names: Array | None, rows: Ints) -> Any:
    """The most common name among these rows, or None if there are no names."""
    if names is None:
        return None
    distinct, counts = np.unique(np.ma.getdata(names)[rows], return_counts=True)
    return distinct[counts.argmax()].item()


def _circles(xy: Floats, floor: Indices, radius: float) -> tuple[Indices, list[list[int]]]:
    """Each scan's square of a fine grid, and for each square the squares within the radius."""
    square, first = grid_squares(xy, floor, radius / _SQUARES_PER_RADIUS)
    centres = (xy[first] - xy[0]) / radius
    tree = FloorTree(centres, floor[first], max_distance=1.0)
    return square, tree.within_reach(centres, floor[first])


def _worst_first(
    cell: Indices, candidates: list[list[int]], badness: Floats, above: float, least_scans: int
) -> Iterator[Ints]:
    """The scans of the worst candidate, then of the worst that overlaps none before, and so on."""
    candidate = np.repeat(np.arange(len(candidates)), [len(cells) for cells in candidates])
    member_cell = np.concatenate(candidates)
    n_scans = np.bincount(candidate, np.bincount(cell)[member_cell])
    totals = np.bincount(candidate, np.bincount(cell, badness)[member_cell])
    prior_mean = min(float(badness.mean()), above)
    scores = (totals + _PRIOR_SCANS * prior_mean) / (n_scans + _PRIOR_SCANS)

    weak = np.flatnonzero((scores > above) & (n_scans >= least_scans))
    is_cell_taken = np.zeros(len(candidates), np.bool_)
    for index in weak[np.argsort(-scores[weak], kind="stable")]:
        cells = candidates[index]
        if not is_cell_taken[cells].any():
            is_cell_taken[cells] = True
            yield np.flatnonzero(is_among(cell, cells))
