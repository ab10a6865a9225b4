"""What the plots share: figures, a panel for each floor, keys and saving."""

from collections.abc import Iterator, Mapping
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.errors import InputError, LimitError, import_extra
from vtrs_fast.plotting.plans import Plan, plan_of, read_plans, require_some_plan
from vtrs_fast.survey.places import Whereabouts, group_rows, storey_rows
from vtrs_fast.text import printable, quoted, some_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_PANELS = 36
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}  # users' text stays text
MARKERS = 3000  # in a panel; more would hide each other
_DPI = 130


class Panel(NamedTuple):
    title: str
    places: Ints
    corners: Floats  # of its building, so that the floors line up
    plan: Plan | None


def short(text: object, most: int = 48) -> str:
    shown = printable(text)
    return shown if len(shown) <= most else f"{shown[: most - 3]}..."


def new_figure(width: float, height: float) -> "Figure":
    import_extra("matplotlib", "plot", "plotting")
    from vtrs_fast.drawing.canvas import Picture

    return Picture(figsize=(width, height), dpi=_DPI, layout="constrained")


def floor_panels(
    places: Whereabouts,
    xy: Floats,
    floor: Any,
    building: Any,
    plans: Any,
    of_interest: Array | None = None,
) -> list[Panel]:
    """The places of each building and floor: those asked for, or else those of interest."""
    drawn = ~np.isnan(xy[:, 0])
    for field, wanted in (("building", building), ("floor", floor)):
        if wanted is not None:
            names = getattr(places, field)
            if names is None:
                raise InputError(f"the survey has no {field}s")
            matching = names.astype(str) == str(wanted)
            if not (drawn & matching).any():
                there = some_of(np.unique(names[drawn]).tolist())
                raise InputError(f"there is no {field} {quoted(wanted)} to draw; there are {there}")
            drawn = drawn & matching
    storeys = storey_rows(places)
    shown = drawn
    if of_interest is not None and (drawn & of_interest).any():
        shown = drawn & of_interest
    levels = {storey: rows[drawn[rows]] for storey, rows in storeys.items() if shown[rows].any()}
    if len(levels) > MAX_PANELS:
        raise LimitError(
            f"{len(levels):,} floors are too many for one picture, which holds {MAX_PANELS}: "
            "choose a building or a floor"
        )
    require_some_plan(plans := read_plans(plans), storeys)
    of_building = group_rows((places.building,), len(drawn))[0]

    def panel(storey: tuple[Any, Any], rows: Ints) -> Panel:
        outline = xy[drawn & (of_building == of_building[rows[0]])]
        corners = np.array([outline.min(axis=0), outline.max(axis=0)])
        title = ", ".join(_level_names(places, rows[0]))
        # In random order, so that no kind of value lies on top of the others.
        rows = np.random.default_rng(0).permutation(rows)
        if len(rows) > MARKERS:
            title = f"{title}\n{MARKERS:,} of {len(rows):,} places".strip()
        return Panel(title, rows[:MARKERS], corners, plan_of(plans, *storey))

    return [panel(*each) for each in levels.items()]


def storeys_at(places: Whereabouts, rows: Ints) -> list[tuple[Any, Any]]:
    """The floor and building of each of these rows."""
    floors, buildings = (
        [None] * len(rows) if names is None else names[rows].tolist()
        for names in (places.floor, places.building)
    )
    return list(zip(floors, buildings, strict=True))


def _level_names(places: Whereabouts, row: int) -> Iterator[str]:
    for field in ("building", "floor"):
        if (names := getattr(places, field)) is not None:
            yield f"{field} {short(names[row], 20)}"


def stretch_at(y: float, coordinates: str) -> float:
    """How much longer a unit of y is than a unit of x."""
    if coordinates == "planar":
        return 1.0
    return float(1 / max(np.cos(np.radians(y)), 0.01))


def plan_figure(
    panels: list[Panel], coordinates: str, title: str, banner: float = 0.0
) -> tuple[list[Any], Any]:
    """A new figure's axes for each panel, and one across the top if `banner` gives its inches."""
    width, height = np.median([np.ptp(panel.corners, axis=0) for panel in panels], axis=0)
    height *= stretch_at(panels[0].corners[0, 1], coordinates)
    shape = float(np.clip(height / width if width else 1, 0.35, 1.3))
    columns = int(np.clip(round(np.sqrt(1.8 * shape * len(panels))), 1, len(panels)))
    rows = -(-len(panels) // columns)
    side = 5.6 if columns == 1 else 4.2 if columns == 2 else 3.3
    plans_height = rows * (0.85 * side * shape + 0.8) + 0.7
    plans: Any = new_figure(columns * side + 1.2, plans_height + banner)
    top = None
    if banner:
        above, plans = plans.subfigures(2, height_ratios=[banner, plans_height])
        top = above.subplots()
    plans.suptitle(title, **PLAIN)
    grid = plans.add_gridspec(rows, columns)
    return [plans.add_subplot(grid[at]) for at in range(len(panels))], top


def prepare_plans(axes: list[Any], panels: list[Panel], coordinates: str) -> None:
    """Name each panel's axes, make them true to scale, and lay its image under it."""
    if len(axes) < len(panels):
        raise InputError(f"one ax cannot hold {len(panels)} floors: choose a floor and building")
    lonlat, stretch = coordinates == "lonlat", stretch_at(panels[0].corners[0, 1], coordinates)
    x, y = ("longitude", "latitude") if lonlat else ("x", "y")
    for each, panel in zip(axes, panels, strict=True):
        if panel.plan is not None:
            _draw_plan(each, panel.plan)
        each.set(xlabel=x, ylabel=y)
        each.update_datalim(panel.corners)
        each.set_aspect(stretch, adjustable="datalim")
        each.set_title(panel.title, fontsize="medium", **PLAIN)
        each.ticklabel_format(useOffset=False, style="plain")
        each.locator_params(nbins=4)
        each.tick_params(labelsize="small")


def _draw_plan(ax: Any, plan: Plan) -> None:
    from PIL import Image, ImageOps  # Matplotlib brings it

    try:
        upright = ImageOps.exif_transpose(Image.open(BytesIO(plan.data))).convert("RGBA")
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"a plan's image cannot be read: {error}") from None
    ax.imshow(np.asarray(upright), extent=plan.extent, alpha=0.5, zorder=0)
    ax.set_autoscale_on(True)


def markers(panels: list[Panel]) -> dict[str, Any]:
    count = max(len(panel.places) for panel in panels)
    size = float(np.clip((9000 if len(panels) < 3 else 3500) / count, 4, 55))
    return {"s": size, "linewidths": 0, "zorder": 2}


def colour_bar(dots: Any, axes: list[Any], title: str, extend: str) -> None:
    axes[0].figure.colorbar(dots, ax=axes, label=title, extend=extend, aspect=30)


def add_key(axes: list[Any], keys: Mapping[str, Any], own_figure: bool) -> None:
    if keys and own_figure:
        where = "outside lower center"
        axes[0].figure.legend(keys.values(), keys, loc=where, ncols=len(keys), frameon=False)
    elif keys:
        axes[0].legend(keys.values(), keys, fontsize="small")


def finished(ax: Any, path: StrPath | None) -> "Figure":
    figure: Figure = ax.figure.figure  # the whole figure, if the axes lie in a subfigure
    if path is not None:
        figure.savefig(path)
    return figure
