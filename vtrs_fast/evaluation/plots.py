"""The error CDF, errors on the floor plan, a signal map and a walk. They need the `plot` extra.

Each function returns a Matplotlib figure, and saves it if given a path, whose ending chooses the
format. None touches pyplot; to draw in a figure of your own, pass one of its axes as `ax`.
`plans` are images to draw on: a `Plan`, an image's path or a folder, or a list of those.
"""

from collections.abc import Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Floats
from vtrs_fast.drawing.layout import (
    PLAIN,
    add_key,
    colour_bar,
    finished,
    floor_panels,
    markers,
    new_figure,
    plan_figure,
    prepare_plans,
    short,
)
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.curves import axis_end, error_curve, errors_at_places
from vtrs_fast.evaluation.summary import Summary
from vtrs_fast.evaluation.walk_plot import plot_walk as plot_walk
from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.places import Whereabouts
from vtrs_fast.survey.radio_map import radio_map
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted, some_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINES = 300  # from truth to fix, in a panel; more would hide the places
_GREY = "0.55"


def plot_cdf(
    reports: Summary | Mapping[str, Summary], path: StrPath | None = None, *, ax: Any = None
) -> "Figure":
    """The share of scans within each error, for a report or for `{name: report}`.

    Scans that got no position keep a curve below 100%.
    """
    named = reports if isinstance(reports, Mapping) else {reports.method: reports}
    curves = {name: error_curve(report) for name, report in named.items()}
    if not curves:
        raise InputError("there is no report to draw")
    if len(units := {report.unit for report in named.values()}) > 1:
        raise InputError(f"the reports are in {' and '.join(sorted(units))}: draw them apart")
    if ax is None:
        ax = new_figure(6.4, 4.2).subplots()
    right = axis_end(named.values())
    caveats = {name: _caveat(report) for name, report in named.items()}
    common = next(iter(caveats.values())) if len(set(caveats.values())) == 1 else ""
    lines, titles = [], []
    for (name, (x, y)), style in zip(curves.items(), cycle(("-", "--", "-.")), strict=False):
        report = named[name]
        x, y = np.r_[x, max(right, x[-1])], 100 * np.r_[y, y[-1]]
        lines += ax.step(x, y, where="post", linestyle=style, linewidth=1.7)
        lost = f", {report.unlocated:,} unlocated" if report.unlocated else ""
        caveat = "" if common else caveats[name]
        titles.append(f"{short(name)} (mean {report.mean:,.2f}{lost}){caveat}")
    ax.set(xlim=(-0.01 * right, right), ylim=(0, 101), xlabel=f"horizontal error ({units.pop()})")
    ax.set_ylabel("scans within that error (percent)")
    ax.grid(color="0.9")
    ax.spines[["top", "right"]].set_visible(False)
    # The titles go in afterwards, since a legend hides any that starts with an underscore.
    legend = ax.legend(lines, ["."] * len(lines), loc="lower right", title=common.strip())
    for text, title in zip(legend.get_texts(), titles, strict=True):
        text.set(text=title, **PLAIN)
    return finished(ax, path)


def plot_errors(
    report: Summary,
    path: StrPath | None = None,
    *,
    floor: Any = None,
    building: Any = None,
    plans: Any = None,
    ax: Any = None,
) -> "Figure":
    """Each test place coloured by its mean error, with lines from the truth to some of the fixes.

    There is a panel for each building and floor, or for those asked for.
    """
    return finished(_draw_errors(report, floor, building, plans, ax, banner=0)[0], path)


def plot_report(
    report: Summary,
    path: StrPath | None = None,
    *,
    floor: Any = None,
    building: Any = None,
    plans: Any = None,
) -> "Figure":
    """The error CDF above the errors on the floor plan, in one picture."""
    return plot_cdf(
        report, path, ax=_draw_errors(report, floor, building, plans, None, banner=3.2)[1]
    )


def _draw_errors(
    report: Summary, floor: Any, building: Any, plans: Any, ax: Any, banner: float
) -> tuple[Any, Any]:
    """The first panel's axes, and the empty banner's."""
    errors, fixed, p75 = report.errors, report.outcomes.fixes.xy, report.p75
    at_places = errors_at_places(report)
    places, place, means, astray = at_places
    outcomes, xy, measured = report.outcomes, places.xy, ~np.isnan(means)
    assert xy is not None
    assert errors is not None
    assert fixed is not None
    assert p75 is not None
    panels, top = floor_panels(places, xy, floor, building, plans), at_places.usual_top
    keys, style = {}, markers(panels)
    axes, above = [ax], None
    if ax is None:
        title = f"Errors of {short(report.method)} at the test places{_caveat(report)}"
        axes, above = plan_figure(panels, outcomes.coordinates, title, banner)
    from matplotlib.lines import Line2D  # only now, so that a missing extra has had its say

    prepare_plans(axes, panels, outcomes.coordinates)
    for each, (_, rows, *_) in zip(axes, panels, strict=True):
        scans = np.flatnonzero(np.isin(place, rows) & (errors > 0))
        scans = scans[:: max(1, -(-len(scans) // _LINES))]
        ends = np.stack([xy[place[scans]], fixed[scans], np.full((len(scans), 2), np.nan)], axis=1)
        line = Line2D(*ends.reshape(-1, 2).T, color="0.7", lw=0.6, zorder=1)
        keys["truth to fix"] = each.add_artist(line)  # so that a stray fix does not shrink the plan
        each.update_datalim(fixed[scans[errors[scans] <= p75]])
        shown = rows[measured[rows]]
        dots = each.scatter(*xy[shown].T, c=means[shown], cmap="viridis", vmin=0, vmax=top, **style)
        if len(off := rows[astray[rows]]):
            ring = {**style, "s": 2.2 * style["s"], "facecolors": "none", "linewidths": 1}
            keys["mostly a wrong floor"] = each.scatter(*xy[off].T, edgecolors="crimson", **ring)
        if len(lost := rows[~measured[rows]]):
            cross = {**style, "marker": "x", "linewidths": 1.2}
            keys["no position"] = each.scatter(*xy[lost].T, color="crimson", **cross)
    extend = "max" if np.nanmax(means) > top else "neither"
    colour_bar(dots, axes, f"mean error ({report.unit})", extend)
    add_key(axes, keys, own_figure=ax is None)
    return axes[0], above


def plot_signal(
    source: Survey | Locator,
    ap: str,
    path: StrPath | None = None,
    *,
    floor: Any = None,
    building: Any = None,
    plans: Any = None,
    ax: Any = None,
) -> "Figure":
    """One AP's mean reading at each place of a survey, or of the survey behind a locator.

    There is a panel for each building and floor that hears it, or for those asked for.
    """
    name, places, levels = _levels(source, ap)
    if places.xy is None:
        raise InputError("a signal map needs positions, and the survey has none")
    heard = ~np.isnan(levels)
    panels = floor_panels(places, places.xy, floor, building, plans, heard)
    scale = {"cmap": "plasma", "vmin": np.nanmin(levels), "vmax": np.nanmax(levels)}
    keys, style = {}, markers(panels)
    axes = [ax]
    if ax is None:
        axes, _ = plan_figure(panels, source.coordinates, f"Signal of {short(name)}")
    prepare_plans(axes, panels, source.coordinates)
    for each, (_, rows, *_) in zip(axes, panels, strict=True):
        if len(deaf := rows[~heard[rows]]):
            small = {**style, "s": style["s"] / 5}
            keys["not heard"] = each.scatter(*places.xy[deaf].T, color=_GREY, **small)
        shown = rows[heard[rows]]
        dots = each.scatter(*places.xy[shown].T, c=levels[shown], **scale, **style)
    colour_bar(dots, axes, "mean reading (dBm)", "neither")
    add_key(axes, keys, own_figure=ax is None)
    return finished(axes[0], path)


def _levels(source: Survey | Locator, ap: str) -> tuple[str, Whereabouts, Floats]:
    """The AP's full name, the places, and its mean at each; NaN where it is never heard."""
    if not isinstance(source, Survey | Locator):
        raise TypeError(f"source must be a Survey or a Locator, not {type(source).__name__}")
    column = ApNames(source.aps).find(ap)
    if column < 0:
        raise InputError(f"there is no AP {quoted(ap)}; there are {some_of(source.aps)}")
    name = source.aps[column]
    places: Whereabouts
    if isinstance(source, Survey):
        places = groups = source.places
        means = radio_map(source.select(aps=name).readings, groups.of_scan, len(groups)).means
    else:
        model = source.model
        places = model.places
        only = np.where(np.flatnonzero(model.kept) == column, 0, -1).astype(np.int32)
        means = model.radio_map.means.renumber(only, 1)
    if not len(means.rss):
        raise InputError(f"{quoted(name)} is never heard, or the model does not use it")
    return name, places, means.dense()[:, 0]


def _caveat(report: Summary) -> str:
    """A picture travels without its report, so it carries the gravest warning itself."""
    if not report.mostly_leaked:
        return ""
    return f"\n{report.leaked:,} of {report.scans:,} scans are training scans"
