"""The pictures of the client's page, as SVG. They need no extra, and their text stays text."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.drawing.layout import MARKERS, stretch_at
from vtrs_fast.evaluation.curves import axis_end, error_curve
from vtrs_fast.evaluation.display import escaped
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.targets import Target
from vtrs_fast.evaluation.units import symbol_of
from vtrs_fast.plotting.plans import Plan
from vtrs_fast.survey.geo import distances, in_one_piece

_SIDE = 1000  # a map's longer side
_CURVE_COLOURS = ("#1f5fa8", "#d9730d", "#2a8a55")
_CURVE_DASHES = ("none", "9 5", "2 5")


def round_down(length: float) -> float:
    """The nearest 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(length))
    return max(step * power for step in (1, 2, 5) if step == 1 or step * power <= length)


def _text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{escaped(words)}</text>'


def _svg(box: Sequence[float], kind: str, title: str, parts: Sequence[str]) -> str:
    view = " ".join(f"{each:.0f}" for each in box)
    start = f'<svg class="{kind}" viewBox="{view}" role="img" aria-label="{escaped(title)}">'
    return "".join([start, *parts, "</svg>"])


def error_cdf(reports: Mapping[str, Report], targets: Sequence[Target]) -> str:
    width, height, unit = 800, 300, next(iter(reports.values())).unit
    marks = [(each.distance, each.share) for each in targets if each.distance is not None]
    end = max([axis_end(reports.values()), *(1.1 * distance for distance, _ in marks)])
    parts = []
    for share in range(0, 101, 20):
        y = height * (1 - share / 100)
        parts += [f'<path class="grid" d="M0 {y}H{width}"/>', _text(-8, y + 5, f"{share}%", "end")]
    for error in np.arange(0, end, round_down(end / 5)).tolist():
        x = width * error / end
        parts += [f'<path class="grid" d="M{x:.0f} 0V{height}"/>']
        parts += [_text(x, height + 20, f"{error:,.6g}")]
    parts.append(_text(width / 2, height + 44, f"horizontal error ({unit})"))
    for at, (name, report) in enumerate(reports.items()):
        errors, shares = error_curve(report)
        shown = errors <= end
        points = np.column_stack([width * errors / end, height * (1 - shares)])[shown].round()
        points = points[np.append(True, np.diff(points, axis=0).any(axis=1))]
        steps = "".join(f"H{x:.0f}V{y:.0f}" for x, y in points.tolist())
        style = (
            f'class="curve" stroke="{_CURVE_COLOURS[at]}" stroke-dasharray="{_CURVE_DASHES[at]}"'
        )
        y = height - 22 * (len(reports) - at)
        parts.append(f'<path {style} d="M0 {height}{steps}H{width}M{width - 190} {y}h36"/>')
        parts.append(_text(width - 146, y + 5, name, "start"))
    for distance, least in marks:
        x, y = width * distance / end, height * (1 - least)
        parts.append(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="6" fill="#1c2430"/>')
        parts.append(_text(x + 6, y + 22, "target", "start"))
    title = "The share of scans within each error"
    return _svg((-55, -14, width + 75, height + 66), "cdf", title, parts)


def plan_images(plans: Sequence[Plan]) -> str:
    """Each image once, as a unit square that the maps stretch."""
    images = "".join(
        f'<image id="plan{number}" width="1" height="1" preserveAspectRatio="none" '
        f'href="{plan.data_uri()}"/>'
        for number, plan in enumerate(plans)
    )
    return f'<svg class="store" aria-hidden="true"><defs>{images}</defs></svg>' if plans else ""


class FloorMap:
    """The frame of one floor's maps, true to scale, around some positions and its plan."""

    def __init__(
        self, xy: Floats, coordinates: str, unit: str, plan: Plan | None, number: int
    ) -> None:
        if plan is not None:
            xy = np.concatenate([xy, np.reshape(plan.extent, (2, 2)).T])
        whole = in_one_piece(xy) if coordinates == "lonlat" else xy
        self._across_180 = whole is not xy
        low, high = whole.min(axis=0), whole.max(axis=0)
        stretch = np.array([1, stretch_at(low[1], coordinates)])
        longest = float(((high - low) * stretch).max()) or 1.0
        # The picture stays as its maker drew it, even if the survey's y grows downwards.
        left, right, bottom, top = plan.extent if plan else (0, 1, 0, 1)
        self._scale = _SIDE / longest * stretch * np.sign([right - left, bottom - top])
        self._middle = (low + high) / 2
        self._size = np.maximum((high - low) * np.abs(self._scale), _SIDE / 5) + 70
        self._size[0] = max(self._size[0], 0.8 * self._size[1])
        step = np.array([[0, 0], [0, 1 / abs(self._scale[1])]]) + self._middle
        self._a_length = 1 / float(distances(step[:1], step[1:], coordinates)[0])
        self._unit, self._under = unit, ""
        if plan is not None:
            (x, y), (x_end, y_end) = self._on_page(np.array([[left, top], [right, bottom]]))
            matrix = f"{x_end - x:.1f} 0 0 {y_end - y:.1f} {x:.1f} {y:.1f}"
            self._under = f'<use href="#plan{number}" opacity=".55" transform="matrix({matrix})"/>'

    def _on_page(self, xy: Floats) -> Floats:
        if self._across_180:
            xy = np.column_stack([xy[:, 0] % 360, xy[:, 1]])
        return np.asarray((xy - self._middle) * self._scale)

    def dots(self, xy: Floats, colour: str, width: float) -> str:
        if len(xy) > MARKERS:
            xy = xy[np.random.default_rng(0).choice(len(xy), MARKERS, replace=False)]
        marks = "".join(f"M{x:.0f} {y:.0f}h.1" for x, y in self._on_page(xy).tolist())
        return f'<path class="dots" stroke="{colour}" stroke-width="{width:.0f}" d="{marks}"/>'

    def ring(self, x: float, y: float, radius: float, kind: str, name: str) -> str:
        ((left, top),) = self._on_page(np.array([[x, y]])).tolist()
        size = max(radius * self._a_length, 16)
        circle = f'<circle class="{kind}" cx="{left:.0f}" cy="{top:.0f}" r="{size:.0f}"/>'
        return circle + _text(left, top + 11, name, more=' class="number"')

    def _scale_bar(self) -> Iterator[str]:
        length = round_down(_SIDE / 5 / self._a_length)
        x, y, long = 20 - self._size[0] / 2, self._size[1] / 2 + 12, length * self._a_length
        yield f'<path class="bar" d="M{x:.0f} {y - 10:.0f}v10h{long:.0f}v-10"/>'
        yield _text(x + long + 12, y + 3, f"{length:,.6g} {symbol_of(self._unit)}", "start")

    def drawn(self, title: str, marks: Sequence[str]) -> str:
        box = (*-self._size / 2, self._size[0], self._size[1] + 34)
        return _svg(box, "map", title, [self._under, *marks, *self._scale_bar()])
