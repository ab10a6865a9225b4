"""What the page draws under the devices: each storey's places, rooms and plan."""

from collections.abc import Sequence
from typing import Any

from vtrs_fast.arrays import Ints
from vtrs_fast.locator.locator import Locator
from vtrs_fast.plotting.plans import Plan, plan_of
from vtrs_fast.survey.geo import metres_a_degree
from vtrs_fast.survey.places import Whereabouts, storey_rows

_MOST_PLACES, _MOST_ROOMS = 3000, 1000  # of a storey


def describe(locator: Locator | None, plans: Sequence[Plan]) -> dict[str, Any]:
    if locator is None:
        return {"coordinates": None, "storeys": []}
    places, classes = locator.places, locator.model.classes
    rooms = {} if places.label is None else storey_rows(classes)
    storeys = []
    for (floor, building), rows in storey_rows(places).items():
        storey = {
            "floor": floor,
            "building": building,
            "rooms": _rooms(classes, rooms.get((floor, building))),
        }
        if places.xy is not None:
            origin, plan = places.xy[rows[0]].tolist(), plan_of(plans, floor, building)
            storey |= {
                "places": places.xy[rows[:: 1 + (len(rows) - 1) // _MOST_PLACES]].tolist(),
                "origin": origin,
                "scale": (1, 1) if locator.coordinates == "planar" else metres_a_degree(origin[1]),
                "plan": plan and {"number": plans.index(plan), "extent": plan.extent},
            }
        storeys.append(storey)
    coordinates = None if locator.places.xy is None else locator.coordinates
    return {"coordinates": coordinates, "storeys": storeys}


def _rooms(classes: Whereabouts, rows: Ints | None) -> list[dict[str, Any]]:
    if rows is None or classes.label is None:
        return []
    rows = rows[:_MOST_ROOMS]
    labels = classes.label[rows].tolist()
    points = [None] * len(rows) if classes.xy is None else classes.xy[rows].tolist()
    return [{"label": label, "at": at} for label, at in zip(labels, points, strict=True)]
