"""The map of one floor. Every picture of a site, and the client's page, draws on one of these."""

from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.plotting.plans import Plan
from vtrs_fast.survey.geo import in_one_piece, metres_per_degree

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.lines import Line2D

PLAN_OPACITY = 0.5
_MAX_Y_STRETCH = 100.0  # Near a pole, a degree of longitude has almost no length.


class MapFrame:
    """The rectangle that a map must show: some positions, and the plan if there is one.

    Attributes
    ----------
    corners
        The lowest and the highest x and y, on the map.
    unit_lengths
        The length of a unit of x and of a unit of y. They are 1, or metres for degrees.
    y_stretch
        How many times as long a unit of y is drawn as a unit of x.
    """

    def __init__(self, positions: Floats, coordinates: str, plan: Plan | None = None) -> None:
        self.plan = plan
        if plan is not None:
            positions = np.concatenate([positions, _corners_of(plan)])
        self._crosses_180 = coordinates == "lonlat" and in_one_piece(positions) is not positions
        positions = self.project(positions)
        self.corners = np.array([positions.min(axis=0), positions.max(axis=0)])
        self.unit_lengths = (1.0, 1.0)
        if coordinates == "lonlat":
            self.unit_lengths = metres_per_degree(self.corners[0, 1])
        x_length, y_length = self.unit_lengths
        self.y_stretch = min(y_length / x_length, _MAX_Y_STRETCH)

    @property
    def size(self) -> tuple[float, float]:
        """The width and the height as they are drawn, both in units of x."""
        width, height = np.ptp(self.corners, axis=0).tolist()
        return width, height * self.y_stretch

    def project(self, xy: Floats) -> Floats:
        """Positions on the map. If the site crosses the 180th meridian, x runs on past 180."""
        if not self._crosses_180:
            return xy
        return np.column_stack([xy[:, 0] % 360, xy[:, 1]])

    def plan_corners(self) -> Floats:
        """The lower left and the upper right corner of the plan's image, on the map."""
        assert self.plan is not None
        return self.project(_corners_of(self.plan))


def _corners_of(plan: Plan) -> Floats:
    left, right, bottom, top = plan.extent
    return np.array([[left, bottom], [right, top]])


class FloorMap:
    """Axes that are true to scale, and that take positions in the survey's coordinates.

    Attributes
    ----------
    legend
        An example of each kind of mark that was drawn with a name, by that name.
    """

    def __init__(self, ax: "Axes", frame: MapFrame) -> None:
        self.ax = ax
        self.frame = frame
        self.legend: dict[str, Artist] = {}
        ax.update_datalim(frame.corners)
        ax.set_aspect(frame.y_stretch, adjustable="datalim")
        if frame.plan is not None:
            # The plan stays as its maker drew it, even if the survey's y grows downwards.
            (left, bottom), (right, top) = frame.plan_corners().tolist()
            ax.xaxis.set_inverted(left > right)
            ax.yaxis.set_inverted(bottom > top)

    def draw_plan(self) -> None:
        """Lay the plan's image under the marks, if there is a plan."""
        if self.frame.plan is None:
            return
        from PIL import Image, ImageOps  # Matplotlib depends on Pillow.

        try:
            image = Image.open(BytesIO(self.frame.plan.data))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
        except (OSError, Image.DecompressionBombError) as error:
            raise InputError(f"a plan's image cannot be read: {error}") from None
        (left, bottom), (right, top) = self.frame.plan_corners().tolist()
        self.ax.imshow(
            np.asarray(upright),
            extent=(left, right, bottom, top),
            aspect=self.frame.y_stretch,
            alpha=PLAN_OPACITY,
            zorder=0,
        )
        self.ax.set_autoscale_on(True)

    def draw_markers(self, xy: Floats, name: str | None = None, **style: Any) -> "PathCollection":
        """Draw a marker at each position. The style is that of `Axes.scatter`."""
        x, y = self.frame.project(xy).T
        markers = self.ax.scatter(x, y, **{"linewidths": 0, "zorder": 2, **style})
        if name is not None and len(xy):
            self.legend[name] = markers
        return markers

    def draw_line(self, xy: Floats, name: str, **style: Any) -> "Line2D":
        """Join the positions, with a break at each NaN. The style is that of `Axes.plot`."""
        x, y = self.frame.project(xy).T
        (line,) = self.ax.plot(x, y, **style)
        self.legend[name] = line
        return line
