"""`GET /v1/site`: the places, rooms and plan of each floor, which the page draws."""

import math
from collections.abc import Sequence
from typing import Any

from vtrs_fast.arrays import Floats, Ints
from vtrs_fast.locator.locator import Locator
from vtrs_fast.plotting.plans import Plan, plan_of
from vtrs_fast.survey.geo import metres_per_degree
from vtrs_fast.survey.places import rows_by_floor

# The page gets no more than these for each floor.
_MAX_PLACES = 3000
_MAX_ROOMS = 1000


def describe_site(locator: Locator | None, plans: Sequence[Plan]) -> dict[str, Any]:
    """The response, as plain values. Its "storeys" has an entry for each floor of each building."""
    if locator is None:
        return {"coordinates": None, "storeys": []}
    places = locator.places
    room_rows = {} if places.label is None else rows_by_floor(locator.model.classes)
    floors = []
    for (floor, building), rows in rows_by_floor(places).items():
        rooms = _rooms(locator, room_rows.get((floor, building)))
        entry = {"floor": floor, "building": building, "rooms": rooms}
        if places.xy is not None:
            entry |= _geometry(places.xy[rows], locator.coordinates)
            entry["plan"] = _plan_reference(plan_of(plans, floor, building), plans)
        floors.append(entry)
    coordinates = None if places.xy is None else locator.coordinates
    return {"coordinates": coordinates, "storeys": floors}


def _geometry(xy: Floats, coordinates: str | None) -> dict[str, Any]:
    """A floor's places, and the origin and scale that turn its coordinates into true lengths."""
    step = math.ceil(len(xy) / _MAX_PLACES)
    origin = xy[0].tolist()
    scale = (1, 1) if coordinates == "planar" else metres_per_degree(origin[1])
    return {"places": xy[::step].tolist(), "origin": origin, "scale": scale}


def _plan_reference(plan: Plan | None, plans: Sequence[Plan]) -> dict[str, Any] | None:
    """The number under which `/v1/plans/` serves the image, and the area that it covers."""
    if plan is None:
        return None
    return {"number": plans.index(plan), "extent": plan.extent}


def _rooms(locator: Locator, rows: Ints | None) -> list[dict[str, Any]]:
    """The label and position of the model's classes in these rows."""
    classes = locator.model.classes
    if rows is None or classes.label is None:
        return []
    rows = rows[:_MAX_ROOMS]
    labels = classes.label[rows].tolist()
    points = [None] * len(rows) if classes.xy is None else classes.xy[rows].tolist()
    return [{"label": label, "at": point} for label, point in zip(labels, points, strict=True)]
