"""Errors on the floor plan: each test place is coloured by its mean error."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Ints
from vtrs_fast.plotting.floor_grid import FloorGrid, MapOptions, Panel
from vtrs_fast.plotting.floor_map import FloorMap
from vtrs_fast.survey.places import Locations

if TYPE_CHECKING:
    from matplotlib.collections import PathCollection

_MAX_LINES = 300  # More lines from truth to fix in one panel would hide the places.
_TOP_COLOUR_QUANTILE = 0.97  # A few large errors should not use up the scale of colours.


class PlaceErrors(NamedTuple):
    """The errors of a test, summed up for each of its places."""

    places: Locations
    coordinates: str
    mean_errors: Floats  # NaN where no scan has an error
    mostly_wrong_floor: Bools


class ScanErrors(NamedTuple):
    """The errors of a test, with a row for each scan."""

    place: Ints  # a row of `PlaceErrors`
    fix_xy: Floats
    errors: Floats  # NaN where the scan has none


def draw_place_errors(
    floor_map: FloorMap,
    errors: PlaceErrors,
    rows: Ints,
    marker_area: float,
    alert_colour: str,
    **colour_scale: Any,
) -> "PathCollection":
    """Draw a coloured dot for each of these places, and return the dots.

    A place that is mostly put on a wrong floor gets a ring, and one without a fix gets a cross.
    Both have the `alert_colour`. The colour scale is given as to `Axes.scatter`.
    """
    xy = errors.places.xy
    assert xy is not None
    has_error = ~np.isnan(errors.mean_errors[rows])
    measured = rows[has_error]
    dots = floor_map.draw_markers(
        xy[measured], c=errors.mean_errors[measured], s=marker_area, **colour_scale
    )
    wrong_floor = rows[errors.mostly_wrong_floor[rows]]
    if len(wrong_floor):
        floor_map.draw_markers(
            xy[wrong_floor],
            "mostly a wrong floor",
            s=2.2 * marker_area,
            facecolors="none",
            edgecolors=alert_colour,
            linewidths=1,
        )
    unlocated = rows[~has_error]
    if len(unlocated):
        floor_map.draw_markers(
            xy[unlocated],
            "no position",
            s=marker_area,
            marker="x",
            color=alert_colour,
            linewidths=1.2,
        )
    return dots


def draw_error_maps(
    errors: PlaceErrors,
    scans: ScanErrors,
    title: str,
    unit: str,
    options: MapOptions,
    banner_inches: float = 0.0,
) -> FloorGrid:
    """Draw each floor's errors, with lines from the truth to some of the fixes."""
    grid = FloorGrid(errors.places, errors.coordinates, title, options, banner_inches=banner_inches)
    largest = np.nanmax(errors.mean_errors)
    top = float(np.nanquantile(errors.mean_errors, _TOP_COLOUR_QUANTILE) or largest or 1)
    in_view_limit = float(np.nanquantile(scans.errors, 0.75))
    for panel in grid.panels:
        _draw_lines_to_fixes(panel, errors, scans, in_view_limit)
        dots = draw_place_errors(
            panel.map,
            errors,
            panel.rows,
            grid.marker_area,
            alert_colour="crimson",
            cmap="viridis",
            vmin=0,
            vmax=top,
        )
    grid.add_colour_bar(dots, f"mean error ({unit})", "max" if largest > top else "neither")
    return grid


def _draw_lines_to_fixes(
    panel: Panel, errors: PlaceErrors, scans: ScanErrors, in_view_limit: float
) -> None:
    """The view grows to hold only the fixes whose error is within the limit.

    Otherwise one outlier would shrink the whole floor to a corner of the panel.
    """
    from matplotlib.lines import Line2D

    assert errors.places.xy is not None
    shown = np.flatnonzero(np.isin(scans.place, panel.rows) & (scans.errors > 0))
    step = max(1, math.ceil(len(shown) / _MAX_LINES))
    shown = shown[::step]
    truth = panel.map.frame.project(errors.places.xy[scans.place[shown]])
    fixes = panel.map.frame.project(scans.fix_xy[shown])
    breaks = np.full_like(fixes, np.nan)
    x, y = np.stack([truth, fixes, breaks], axis=1).reshape(-1, 2).T
    # Unlike `plot`, `add_artist` leaves the view as it is.
    line = panel.map.ax.add_artist(Line2D(x, y, color="0.7", linewidth=0.6, zorder=1))
    panel.map.legend["truth to fix"] = line
    panel.map.ax.update_datalim(fixes[scans.errors[shown] <= in_view_limit])
