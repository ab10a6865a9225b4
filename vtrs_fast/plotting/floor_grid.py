"""A figure with a panel for each floor, which all the plots of a site are built on."""

import math
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Bools, Ints
from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.plotting.figures import LITERAL_TEXT, finish_figure, new_figure, shorten
from vtrs_fast.plotting.floor_map import FloorMap, MapFrame
from vtrs_fast.plotting.plans import (
    Name,
    Plans,
    describe_floor,
    plan_of,
    read_plans,
    require_some_plan,
)
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.places import Locations, rows_by_floor
from vtrs_fast.text import quoted, some_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure, SubFigure

_MAX_PANELS = 36
_MAX_MARKERS = 3000  # More markers in one panel would hide each other.
_MAX_NAME_LENGTH = 20
_GRID_ASPECT = 1.8  # The grid should be about this many times as wide as it is high.


class MapOptions(NamedTuple):
    """The arguments that every plot of a site takes from its caller."""

    floor: Name | None = None
    building: Name | None = None
    plans: Plans | None = None
    ax: "Axes | None" = None


class Panel(NamedTuple):
    """One floor's map, and the rows of the places to draw on it."""

    map: FloorMap
    rows: Ints
    floor: Name | None
    building: Name | None


class FloorGrid:
    """A map for each floor of some places, in a new figure or on the caller's axes.

    Parameters
    ----------
    of_interest
        A mask of the places. If it marks any, the floors where it marks none are left out.
    banner_inches
        The height of empty axes to add above the maps, as `banner`.
    """

    def __init__(
        self,
        places: Locations,
        coordinates: str,
        title: str,
        options: MapOptions,
        *,
        of_interest: Bools | None = None,
        banner_inches: float = 0.0,
    ) -> None:
        assert places.xy is not None
        selected = _select_places(places, options)
        floors = _floors_to_show(places, selected, of_interest)
        plans = read_plans(options.plans)
        require_some_plan(plans, rows_by_floor(places))

        # Each frame holds its whole building, so that the floors line up.
        building_of = group_rows((places.building,), len(selected))[0]
        frames = []
        for (floor, building), rows in floors.items():
            in_building = selected & (building_of == building_of[rows[0]])
            plan = plan_of(plans, floor, building)
            frames.append(MapFrame(places.xy[in_building], coordinates, plan))

        self.banner: Axes | None = None
        self._owns_figure = options.ax is None
        if options.ax is None:
            self._axes, self.banner = _new_axes(frames, title, banner_inches)
        elif len(frames) == 1:
            self._axes = [options.ax]
        else:
            raise InputError(
                f"one ax cannot hold {len(frames)} floors: choose a floor and building"
            )

        self.panels: list[Panel] = []
        for ax, frame, (names, rows) in zip(self._axes, frames, floors.items(), strict=True):
            floor_map = FloorMap(ax, frame)
            floor_map.draw_plan()
            _label_axes(ax, _panel_title(*names, len(rows)), coordinates)
            # The order is random, so that no kind of value always lies on top of the others.
            shuffled = np.random.default_rng(0).permutation(rows)
            self.panels.append(Panel(floor_map, shuffled[:_MAX_MARKERS], *names))

    @property
    def marker_area(self) -> float:
        """The size of a place's marker, in square points. It shrinks as the panels fill up."""
        most_places = max(len(panel.rows) for panel in self.panels)
        total_area = 9000 if len(self.panels) < 3 else 3500
        return float(np.clip(total_area / most_places, 4, 55))

    def add_colour_bar(
        self, markers: "ScalarMappable", label: str, extend: Literal["neither", "max"] = "neither"
    ) -> None:
        figure = self._axes[0].figure
        colour_bar = figure.colorbar(markers, ax=self._axes, extend=extend, aspect=30)
        colour_bar.set_label(label, **LITERAL_TEXT)

    def finish(self, path: StrPath | None) -> "Figure":
        """Add one legend for all the panels, and save the figure if there is a path."""
        legend: dict[str, Artist] = {}
        for panel in self.panels:
            legend |= panel.map.legend
        ax = self._axes[0]
        if legend and self._owns_figure:
            ax.figure.legend(
                legend.values(),
                legend.keys(),
                loc="outside lower center",
                ncols=len(legend),
                frameon=False,
            )
        elif legend:
            ax.legend(legend.values(), legend.keys(), fontsize="small")
        return finish_figure(ax, path)


def _select_places(places: Locations, options: MapOptions) -> Bools:
    """The places that have a position, and are in the building and on the floor asked for."""
    assert places.xy is not None
    selected: Bools = ~np.isnan(places.xy[:, 0])
    for field, wanted in (("building", options.building), ("floor", options.floor)):
        if wanted is None:
            continue
        names = getattr(places, field)
        if names is None:
            raise InputError(f"the survey has no {field}s")
        matching = selected & (names.astype(str) == str(wanted))
        if not matching.any():
            known = some_of(np.unique(names[selected]).tolist())
            raise InputError(f"there is no {field} {quoted(wanted)} to draw; there are {known}")
        selected = matching
    return selected


def _floors_to_show(
    places: Locations, selected: Bools, of_interest: Bools | None
) -> dict[tuple[Name | None, Name | None], Ints]:
    """The selected rows of each `(floor, building)` that gets a panel."""
    needs_panel = selected
    if of_interest is not None and (selected & of_interest).any():
        needs_panel = selected & of_interest
    floors = {}
    for names, rows in rows_by_floor(places).items():
        if needs_panel[rows].any():
            floors[names] = rows[selected[rows]]
    if len(floors) > _MAX_PANELS:
        raise LimitError(
            f"{len(floors):,} floors are too many for one picture, which holds {_MAX_PANELS}: "
            "choose a building or a floor"
        )
    return floors


def _new_axes(
    frames: list[MapFrame], title: str, banner_inches: float
) -> "tuple[list[Axes], Axes | None]":
    """Make a figure that suits the shape of the floors. Return their axes, and the banner's."""
    width, height = np.median([frame.size for frame in frames], axis=0)
    height_ratio = float(np.clip(height / width, 0.35, 1.3)) if width else 1.0
    ideal_columns = round(math.sqrt(_GRID_ASPECT * height_ratio * len(frames)))
    columns = int(np.clip(ideal_columns, 1, len(frames)))
    rows = math.ceil(len(frames) / columns)

    # These sizes are in inches. The added ones are for titles, ticks, the colour bar and legend.
    panel_width = {1: 5.6, 2: 4.2}.get(columns, 3.3)
    panel_height = 0.85 * panel_width * height_ratio + 0.8
    grid_height = rows * panel_height + 0.7
    figure = new_figure(columns * panel_width + 1.2, grid_height + banner_inches)

    below: Figure | SubFigure = figure
    banner = None
    if banner_inches:
        parts = figure.add_gridspec(2, height_ratios=[banner_inches, grid_height])
        banner = figure.add_subfigure(parts[0]).subplots()
        below = figure.add_subfigure(parts[1])
    below.suptitle(title, **LITERAL_TEXT)
    grid = below.add_gridspec(rows, columns)
    # Without a fixed shape, the view would zoom out a little in each pass of the layout engine.
    axes = [below.add_subplot(grid[index], box_aspect=height_ratio) for index in range(len(frames))]
    return axes, banner


def _panel_title(floor: Name | None, building: Name | None, places: int) -> str:
    if floor is not None:
        floor = shorten(floor, _MAX_NAME_LENGTH)
    if building is not None:
        building = shorten(building, _MAX_NAME_LENGTH)
    title = describe_floor(floor, building)
    if places > _MAX_MARKERS:
        title = f"{title}\n{_MAX_MARKERS:,} of {places:,} places".strip()
    return title


def _label_axes(ax: "Axes", title: str, coordinates: str) -> None:
    if coordinates == "lonlat":
        ax.set(xlabel="longitude", ylabel="latitude")
    else:
        ax.set(xlabel="x", ylabel="y")
    ax.set_title(title, fontsize="medium", **LITERAL_TEXT)
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.locator_params(nbins=4)
    ax.tick_params(labelsize="small")
