"""Positions and heights: in which columns' cells they stand, and whether they are degrees."""

import re
from collections.abc import Mapping

import numpy as np

from vtrs_fast.arrays import Floats, distinct_values
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.columns.contents import point_in
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import option
from vtrs_fast.readers.values.cells import CellError, Column, NumberStyle, is_blank
from vtrs_fast.survey.fields import MAX_COORDINATE
from vtrs_fast.text import quoted, some_of

LOWEST_STOREY = 2.2  # metres
_HIGHEST_STOREY = 15
_MOST_STOREYS = 200
_DEGREE_NAME = re.compile("lon|lng|lat|deg|°|[经纬]度")
_NUMBER_IN_A_NAME = re.compile(r"(?:(?<!\d)-)?\d+(?:\.\d+)?")
_JUDGED_POINTS = 2000
# Neighbouring places are thousandths of a degree apart, but tenths of a metre or more.
_LARGEST_STEP_IN_DEGREES = 0.05


def positions_in(
    columns: Mapping[str, Column], style: NumberStyle, unassigned: Mapping[str, Column]
) -> Floats:
    """If an axis is missing, the refusal suggests one of the `unassigned` columns for it."""
    if column := columns.get("xy") or columns.get("yx"):
        xy = np.array(column.convert(_point), np.float64).reshape(-1, 2)[column.codes]
        axes = [(column, xy[:, 0]), (column, xy[:, 1])]
        if "yx" in columns:
            axes.reverse()
    elif "x" in columns and "y" in columns:
        in_metres = style.for_coordinates()
        axes = [(columns[axis], columns[axis].numbers(in_metres)) for axis in "xy"]
    else:
        numeric = [
            name for name in unassigned if unassigned[name].numbers_or_none(style) is not None
        ]
        raise _half_a_position(columns, numeric)
    for column, values in axes:
        column.refuse(np.isnan(values), "gives no position")
        column.refuse(np.abs(values) > MAX_COORDINATE, f"is past the limit of {MAX_COORDINATE:g}")
    return np.column_stack([values for _, values in axes])


def _point(cell: object) -> tuple[float, ...]:
    """A column that the caller names may also hold names such as `x3_y12`."""
    if is_blank(cell):
        return np.nan, np.nan
    point = point_in(cell) or tuple(map(float, _NUMBER_IN_A_NAME.findall(str(cell)[:200])))
    if len(point) not in (2, 3):
        raise CellError("does not hold two coordinates")
    return point[:2]


def _half_a_position(columns: Mapping[str, Column], unassigned: list[str]) -> InputError:
    given, missing = ("x", "y") if "x" in columns else ("y", "x")
    name = columns[given].name
    advice = [Advice(f"If {quoted(each)} does", {missing: each}) for each in unassigned[:2]]
    advice.append(Advice("If it names places", {"label": name}))
    advice.append(Advice("To do without it", {"ignore": name}))
    return InputError(f"column {quoted(name)} gives {given}, but none gives {missing}", advice)


def kind_of_coordinates(xy: Floats, columns: Mapping[str, Column], layout: Layout) -> str:
    """Degrees need both a name and values that say so. One without the other is ambiguous."""
    names = {role: columns[role].name for role in ("x", "y", "xy", "yx") if role in columns}
    named_so = all(_DEGREE_NAME.search(name.lower()) for name in names.values())
    if layout.state.is_saved_survey:
        return "lonlat" if named_so else "planar"
    largest_x, largest_y = (np.abs(axis).max() for axis in xy.T)
    if max(largest_x, largest_y) > 360:
        return "planar"

    points = np.unique(xy[:: 1 + len(xy) // _JUDGED_POINTS], axis=0)
    if len(points) > 1:
        points = points[points.any(axis=1)]  # (0, 0) is a failed fix
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    step = float(np.median(steps)) if len(steps) else np.nan
    on_the_globe = largest_x <= 180 and largest_y <= 90
    far_apart = step > _LARGEST_STEP_IN_DEGREES
    if named_so and on_the_globe and not far_apart:
        return "lonlat"
    if named_so and on_the_globe:
        doubt = "are named like degrees, but their values are too far apart for a survey"
    elif named_so and step <= _LARGEST_STEP_IN_DEGREES:
        doubt = "are named like degrees, but their values are off the globe (or swapped)"
    elif _look_like_degrees(points, step, max(largest_x, largest_y)):
        doubt = "look like degrees, but are not named so"
    else:
        return "planar"

    degrees = []
    if on_the_globe:
        degrees.append(Advice("If the first is the longitude", {"coordinates": "lonlat"}))
    if largest_x <= 90 and largest_y <= 180 and not (named_so and on_the_globe):
        opposite = {"x": "y", "y": "x", "xy": "yx", "yx": "xy"}
        swapped = dict(sorted((opposite[role], name) for role, name in names.items()))
        degrees.append(Advice("If the first is the latitude", swapped | {"coordinates": "lonlat"}))
    if "xy" in names:
        degrees.reverse()  # in one cell, the latitude mostly comes first
    planar = Advice("For metres", {"coordinates": "planar"})
    advice = [planar, *degrees] if far_apart else [*degrees, planar]
    raise InputError(f"the positions in {some_of(names.values())} {doubt}", advice)


def _look_like_degrees(points: Floats, step: float, largest: float) -> bool:
    spread = np.ptp(points, axis=0).max()
    in_one_town = step < 0.005 and largest > 20 * spread
    in_a_few_towns = step < 3e-4 and 3 * len(np.unique(points.round(1), axis=0)) <= len(points)
    return bool(in_one_town or (in_a_few_towns and np.median(np.linalg.norm(points, axis=1)) > 5))


def floors_of_heights(heights: Floats) -> Floats | None:
    """Each scan's storey as its usual height, if the heights fall into levels a storey apart."""
    if not np.isfinite(heights).all():
        return None
    levels = distinct_values(heights)
    steps = np.diff(levels)
    if not (levels % 1).any() and steps.min(initial=2) == 1:
        return None  # they may count the storeys
    lowest_of_storey = levels[1:][steps >= LOWEST_STOREY]
    if not 0 < len(lowest_of_storey) < _MOST_STOREYS or steps.max() > _HIGHEST_STOREY:
        return None
    storeys = np.searchsorted(lowest_of_storey, heights, side="right")
    count = len(lowest_of_storey) + 1
    middles = np.array([np.median(heights[storeys == storey]) for storey in range(count)])
    return (middles if count == len(levels) else middles.round()).take(storeys)


def require_one_storey(column: Column, heights: Floats, layout: Layout) -> None:
    """Refuse heights that show no storeys, but may still be floors."""
    levels = distinct_values(heights[np.isfinite(heights)])
    if len(levels) < 2:
        return
    may_count_storeys = not (levels % 1).any()
    if levels[-1] - levels[0] < LOWEST_STOREY and not may_count_storeys:
        return
    if len(levels) > 30:  # as on a ramp, or in a flight
        layout.warn(
            f"column {quoted(column.name)} shows no storeys; name floors with {option('floor')}"
        )
        return
    advice = [
        Advice("If its values are floors", {"floor": column.name}),
        Advice("If they are heights on one floor", {"ignore": column.name}),
    ]
    cause = f"column {quoted(column.name)} has {some_of(levels.tolist())}"
    raise InputError(cause, advice if may_count_storeys else advice[::-1])
