"""What a log says has changed, on the floor plan."""

from typing import TYPE_CHECKING, Any

from vtrs_fast._util.files import StrPath
from vtrs_fast.drawing.layout import (
    PLAIN,
    add_key,
    finished,
    floor_panels,
    markers,
    plan_figure,
    prepare_plans,
    storeys_at,
)
from vtrs_fast.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARKS = {"gone": ("x", "#d55e00"), "new": ("+", "#009e73"), "moved": ("D", "#0072b2")}


def plot_changes(
    changes: Any,
    path: StrPath | None = None,
    *,
    floor: Any = None,
    building: Any = None,
    plans: Any = None,
    ax: Any = None,
) -> "Figure":
    places = changes.places
    if places.xy is None:
        raise InputError("a map of the changes needs positions, and the model has none")
    panels, axes = floor_panels(places, places.xy, floor, building, plans), [ax]
    if ax is None:
        axes, _ = plan_figure(panels, changes.coordinates, f"APs: {changes.summary}")
    prepare_plans(axes, panels, changes.coordinates)
    keys, style = {}, markers(panels)
    for each, (_, rows, *_) in zip(axes, panels, strict=True):
        (storey,), reached = storeys_at(places, rows[:1]), changes.covered[rows]
        for title, shown, grey in (("reached", reached, "0.6"), ("not reached", ~reached, "0.87")):
            if shown.any():
                keys[title] = each.scatter(*places.xy[rows[shown]].T, color=grey, **style)

        def is_here(spot: Any, storey: tuple[Any, Any] = storey) -> bool:
            return spot is not None and (spot.floor, spot.building) == storey

        for kind, (marker, colour) in _MARKS.items():
            spots = [change.now or change.was for change in changes.aps if change.kind == kind]
            if xy := [(spot.x, spot.y) for spot in spots if spot and is_here(spot)]:
                points = zip(*xy, strict=True)
                keys[kind] = each.scatter(*points, s=45, marker=marker, color=colour, zorder=4)
        for was, now in ((change.was, change.now) for change in changes.aps):
            if was and now and is_here(was) and is_here(now):
                arrow = {"arrowstyle": "->", "color": _MARKS["moved"][1]}
                each.annotate("", (now.x, now.y), (was.x, was.y), arrowprops=arrow)
        for number, area in enumerate(changes.areas, 1):
            if is_here(area):
                ring = {"s": 330, "facecolor": "#ffffffb0", "edgecolor": "#cc79a7", "zorder": 3}
                keys["walk again"] = each.scatter(area.x, area.y, **ring)
                each.text(area.x, area.y, str(number), ha="center", va="center", zorder=5, **PLAIN)
    add_key(axes, keys, own_figure=ax is None)
    return finished(axes[0], path)
