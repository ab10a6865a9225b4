"""The map of one device's walk."""

from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Bools
from vtrs_fast.plotting.figures import shorten
from vtrs_fast.plotting.floor_grid import FloorGrid, MapOptions, Panel
from vtrs_fast.plotting.plans import Name
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.places import Locations

_SINGLE_FIXES: dict[str, Any] = {"color": "tab:orange", "markersize": 4, "linestyle": ""}
_TRUE_PATH: dict[str, Any] = {"color": "0.15", "markersize": 2, "linewidth": 1.2, "linestyle": "--"}
_TRACK: dict[str, Any] = {"color": "tab:blue", "markersize": 3, "linewidth": 2}


class Walk(NamedTuple):
    """Three versions of one device's path. Each has a row for each scan, in time order."""

    device: Name | None
    truth: Locations
    single_fixes: Locations
    track: Locations
    is_smoothed: bool


def draw_walk_maps(
    walk: Walk, surveyed: Locations, coordinates: str, options: MapOptions
) -> FloorGrid:
    """Draw the walk on each floor that it visits, over the plan or else the surveyed places."""
    assert surveyed.xy is not None
    visited = _on_floors_of(surveyed, walk.track) | _on_floors_of(surveyed, walk.truth)
    title = "A walk" if walk.device is None else f"The walk of {shorten(walk.device)}"
    grid = FloorGrid(surveyed, coordinates, title, options, of_interest=visited)
    track_name = "smoothed track" if walk.is_smoothed else "live track"
    for panel in grid.panels:
        if panel.map.frame.plan is None:
            panel.map.draw_markers(surveyed.xy[panel.rows], "surveyed", s=5, color="0.82", zorder=1)
        _draw_path(panel, walk.single_fixes, "single fixes", _SINGLE_FIXES)
        _draw_path(panel, walk.truth, "true path", _TRUE_PATH)
        _draw_path(panel, walk.track, track_name, _TRACK)
    return grid


def _draw_path(panel: Panel, path: Locations, name: str, style: dict[str, Any]) -> None:
    """Draw the parts of a path that are on the panel's floor."""
    if path.xy is None:
        return
    floor = None if panel.floor is None else np.array([panel.floor])
    building = None if panel.building is None else np.array([panel.building])
    is_here = _on_floors_of(path, Locations(None, floor, building, None))
    panel.map.draw_line(np.where(is_here[:, None], path.xy, np.nan), name, marker=".", **style)


def _on_floors_of(points: Locations, others: Locations) -> Bools:
    """Which points have a floor and a building that occur among the others.

    A field that either side lacks rules out no point.
    """
    assert points.xy is not None
    found = np.ones(len(points.xy), np.bool_)
    for field in ("floor", "building"):
        names = getattr(points, field)
        wanted = getattr(others, field)
        if names is not None and wanted is not None:
            found &= np.isin(as_text(np.ma.getdata(names)), as_text(np.ma.getdata(wanted)))
    return found
