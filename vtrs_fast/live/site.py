"""What the page draws under the devices: each storey's places, rooms and plan."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey.geo import metres_a_degree
from vtrs_fast.survey.places import Whereabouts, group_rows
from vtrs_fast.survey.plans import Plan, plan_of

_MOST_PLACES, _MOST_ROOMS = 3000, 1000  # of a storey


def storeys_of(places: Whereabouts) -> dict[tuple[Any, Any], Whereabouts]:
    """The rows of each `(floor, building)`, by building and then by floor."""
    rows = len(next(iter(places.fields().values())))
    storey, firsts = group_rows((places.building, places.floor), rows)
    parts = np.split(np.argsort(storey, kind="stable"), np.cumsum(np.bincount(storey))[:-1])
    storeys = {}
    for first, part in zip(firsts, parts, strict=True):
        floor, building = (
            None if names is None else names[first].item()
            for names in (places.floor, places.building)
        )
        xy, label = (None if each is None else each[part] for each in (places.xy, places.label))
        storeys[floor, building] = Whereabouts(xy, None, None, label)
    return storeys


def describe(locator: Locator | None, plans: Sequence[Plan]) -> dict[str, Any]:
    if locator is None:
        return {"coordinates": None, "storeys": []}
    rooms = {} if locator.places.label is None else storeys_of(locator.model.classes)
    storeys = []
    for (floor, building), places in storeys_of(locator.places).items():
        storey = {
            "floor": floor,
            "building": building,
            "rooms": _rooms(rooms.get((floor, building))),
        }
        if places.xy is not None:
            origin, plan = places.xy[0].tolist(), plan_of(plans, floor, building)
            storey |= {
                "places": places.xy[:: 1 + (len(places.xy) - 1) // _MOST_PLACES].tolist(),
                "origin": origin,
                "scale": (1, 1) if locator.coordinates == "planar" else metres_a_degree(origin[1]),
                "plan": plan and {"number": plans.index(plan), "extent": plan.extent},
            }
        storeys.append(storey)
    coordinates = None if locator.places.xy is None else locator.coordinates
    return {"coordinates": coordinates, "storeys": storeys}


def _rooms(classes: Whereabouts | None) -> list[dict[str, Any]]:
    if classes is None or classes.label is None:
        return []
    labels = classes.label[:_MOST_ROOMS].tolist()
    points = [None] * len(labels) if classes.xy is None else classes.xy[:_MOST_ROOMS].tolist()
    return [{"label": label, "at": at} for label, at in zip(labels, points, strict=True)]
