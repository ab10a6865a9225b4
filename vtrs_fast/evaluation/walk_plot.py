"""One device's walk on the floor plan. It follows the conventions of `plots`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Bools, Floats, Ints
from vtrs_fast.drawing.layout import (
    add_key,
    finished,
    floor_panels,
    plan_figure,
    prepare_plans,
    short,
)
from vtrs_fast.errors import InputError
from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.tracks import whose_and_when
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.places import Whereabouts
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.text import quoted, some_of
from vtrs_fast.tracking.following import by_device

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_walk(
    locator: Locator,
    scans: Survey,
    path: StrPath | None = None,
    *,
    device: Any = None,
    smooth: bool = False,
    plans: Any = None,
    floor: Any = None,
    building: Any = None,
    ax: Any = None,
) -> "Figure":
    """A device's track, its single fixes and, if the scans have positions, its true path.

    `device` is by default the one with the most scans. There is a panel for each floor that it
    visits, which shows the surveyed places or an image from `plans`.
    """
    require_survey("scans", scans)
    places = locator.places
    if places.xy is None:
        raise InputError("a walk cannot be drawn without positions, and the model has none")
    walk = scans[_rows_of(scans, device)]
    tracked, single = locator.track(walk, smooth), locator.locate_many(walk)
    visited = _on_storeys(places, len(places.xy), tracked) | _on_storeys(
        places, len(places.xy), walk
    )
    panels = floor_panels(places, places.xy, floor, building, plans, visited)
    axes, keys = [ax], {}
    if ax is None:
        title = "A walk" if walk.device is None else f"The walk of {short(walk.device[0])}"
        axes, _ = plan_figure(panels, locator.coordinates, title)
    prepare_plans(axes, panels, locator.coordinates)
    lines: dict[str, Any] = {
        "single fixes": (single, {"color": "tab:orange", "marker": ".", "ms": 4, "ls": ""}),
        "true path": (walk, {"color": "0.15", "marker": ".", "ms": 2, "lw": 1.2, "ls": "--"}),
        "smoothed track" if smooth else "live track": (tracked, {"marker": ".", "ms": 3, "lw": 2}),
    }
    for each, (_, rows, _, plan) in zip(axes, panels, strict=True):
        here = Whereabouts(None, _at(places.floor, rows[:1]), _at(places.building, rows[:1]), None)
        if plan is None:
            keys["surveyed"] = each.scatter(*places.xy[rows].T, s=5, color="0.82", linewidths=0)
        for name, (where, style) in lines.items():
            if where.xy is not None:
                shown: Floats = np.where(
                    _on_storeys(where, len(walk), here)[:, None], where.xy, np.nan
                )
                (keys[name],) = each.plot(*shown.T, **{"color": "tab:blue", **style})
    add_key(axes, keys, own_figure=ax is None)
    return finished(axes[0], path)


def _at(names: Any, rows: Ints) -> Any:
    return None if names is None else names[rows]


def _rows_of(scans: Survey, device: Any) -> Ints:
    """One device's rows, in time order."""
    names, times = whose_and_when(scans, len(scans))
    if not len(scans):
        raise InputError("there are no scans to draw")
    starts, rows = by_device(names, times)
    number = int(np.diff(starts).argmax())
    if device is not None:
        known = [] if names is None else as_text(names[rows[starts[:-1]]]).tolist()
        if str(device) not in known:
            raise InputError(f"there is no device {quoted(device)}; there are {some_of(known)}")
        number = known.index(str(device))
    return rows[starts[number] : starts[number + 1]]


def _on_storeys(these: Any, count: int, those: Any) -> Bools:
    """Which of these rows have a floor and a building of those, as far as both tell."""
    there = np.ones(count, np.bool_)
    for name in ("floor", "building"):
        own, other = getattr(these, name), getattr(those, name)
        if own is not None and other is not None:
            there &= np.isin(as_text(np.ma.getdata(own)), as_text(np.ma.getdata(other)))
    return there
