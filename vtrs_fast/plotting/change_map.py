"""The map of the APs that a log shows to have changed, and of the areas to survey again."""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from vtrs_fast.arrays import Bools, Floats
from vtrs_fast.errors import InputError
from vtrs_fast.plotting.floor_grid import FloorGrid, MapOptions, Panel
from vtrs_fast.plotting.plans import Name
from vtrs_fast.survey.places import Locations

_MARKERS = {"gone": "x", "new": "+", "moved": "D"}
_COLOURS = {"gone": "#d55e00", "new": "#009e73", "moved": "#0072b2"}


class Point(Protocol):
    """Anything with a position, such as a weak area or the spot where an AP is loudest."""

    @property
    def x(self) -> float | None: ...
    @property
    def y(self) -> float | None: ...
    @property
    def floor(self) -> Name | None: ...
    @property
    def building(self) -> Name | None: ...


class ApChange(Protocol):
    """An AP that is "gone", "new" or "moved", with where it was and where it is now."""

    @property
    def kind(self) -> str: ...
    @property
    def was(self) -> Point | None: ...
    @property
    def now(self) -> Point | None: ...


def draw_change_maps(
    title: str,
    places: Locations,
    coordinates: str,
    reached: Bools,
    changes: Sequence[ApChange],
    areas: Sequence[Point],
    options: MapOptions,
) -> FloorGrid:
    """Draw the changes over the surveyed places. `reached` marks those that the log came near."""
    if places.xy is None:
        raise InputError("a map of the changes needs positions, and the model has none")
    grid = FloorGrid(places, coordinates, title, options)
    for panel in grid.panels:
        xy = places.xy[panel.rows]
        is_reached = reached[panel.rows]
        panel.map.draw_markers(xy[is_reached], "reached", color="0.6", s=grid.marker_area)
        panel.map.draw_markers(xy[~is_reached], "not reached", color="0.87", s=grid.marker_area)
        _draw_aps(panel, changes)
        _draw_areas(panel, areas)
    return grid


def _draw_aps(panel: Panel, changes: Sequence[ApChange]) -> None:
    for kind, marker in _MARKERS.items():
        latest = [change.now or change.was for change in changes if change.kind == kind]
        xy = _positions_on(panel, latest)
        style = {"marker": marker, "color": _COLOURS[kind], "s": 45, "linewidths": 1.5, "zorder": 4}
        panel.map.draw_markers(xy, kind, **style)
    arrow = {"arrowstyle": "->", "color": _COLOURS["moved"]}
    for change in changes:
        ends = _positions_on(panel, [change.was, change.now])
        if len(ends) == 2:
            start, end = panel.map.frame.project(ends).tolist()
            panel.map.ax.annotate("", end, start, arrowprops=arrow)


def _draw_areas(panel: Panel, areas: Sequence[Point]) -> None:
    ring = {"s": 330, "facecolor": "#ffffffb0", "edgecolor": "#cc79a7", "linewidths": 1}
    for number, area in enumerate(areas, 1):
        xy = _positions_on(panel, [area])
        if len(xy):
            panel.map.draw_markers(xy, "walk again", zorder=3, **ring)
            ((x, y),) = panel.map.frame.project(xy).tolist()
            panel.map.ax.text(x, y, str(number), ha="center", va="center", zorder=5)


def _positions_on(panel: Panel, points: Iterable[Point | None]) -> Floats:
    """The positions of those points that are on the panel's floor."""
    positions = []
    for point in points:
        if point is not None and (point.floor, point.building) == (panel.floor, panel.building):
            positions.append((point.x, point.y))
    return np.array(positions, np.float64).reshape(-1, 2)
