"""Plots of reports, signals and walks. They need the `plot` extra.

Each function works out what to show, has `plotting` draw it, and returns the Matplotlib figure.
None of them uses pyplot or changes Matplotlib's settings.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Floats, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.plot_data import error_curve, mapped_errors
from vtrs_fast.evaluation.summary import Summary
from vtrs_fast.locator.fixes import Fixes
from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.timeline import devices_and_times
from vtrs_fast.plotting.cdf import draw_cdf
from vtrs_fast.plotting.error_map import draw_error_maps
from vtrs_fast.plotting.figures import finish_figure, new_figure, shorten
from vtrs_fast.plotting.floor_grid import FloorGrid, MapOptions
from vtrs_fast.plotting.plans import Name, Plans
from vtrs_fast.plotting.signal_map import draw_signal_maps
from vtrs_fast.plotting.walk_map import Walk, draw_walk_maps
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.places import Locations
from vtrs_fast.survey.radio_map import radio_map
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.text import quoted, some_of
from vtrs_fast.tracking.following import by_device

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

__all__ = ["plot_cdf", "plot_errors", "plot_report", "plot_signal", "plot_walk"]

_CDF_BANNER_INCHES = 3.2


def plot_cdf(
    reports: Summary | Mapping[str, Summary],
    path: StrPath | None = None,
    *,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw the share of scans within each error. Scans without a fix keep a curve below 100%.

    Parameters
    ----------
    reports : Report, or mapping of str to Report
        A mapping gives a named curve for each report. All must have the same unit.
    path : str or path, optional
        Where to save the picture. Its suffix chooses the format.
    ax : matplotlib.axes.Axes, optional
        Axes to draw on, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> from vtrs_fast.evaluation.plots import plot_cdf
    >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
    >>> figure = plot_cdf({"near": vf.score(test, test.xy + 1), "far": vf.score(test, test.xy + 5)})
    """
    named = reports if isinstance(reports, Mapping) else {reports.method: reports}
    if not named:
        raise InputError("there is no report to draw")
    # If every curve has the same warning, the legend says it once, as its title.
    leak_warnings = {_leak_warning(report) for report in named.values()}
    common_warning = leak_warnings.pop() if len(leak_warnings) == 1 else ""
    curves = []
    for name, report in named.items():
        curve = error_curve(shorten(name), report)
        unlocated = f", {report.unlocated:,} unlocated" if report.unlocated else ""
        title = f"{curve.title} (mean {report.mean:,.2f}{unlocated})"
        if not common_warning:
            title = _with_leak_warning(title, report)
        curves.append(curve._replace(title=title))
    units = sorted({report.unit for report in named.values()})
    if len(units) > 1:
        raise InputError(f"the reports are in {' and '.join(units)}: draw them apart")
    if ax is None:
        ax = new_figure(6.4, 4.2).subplots()
    draw_cdf(ax, curves, units[0], legend_title=common_warning)
    return finish_figure(ax, path)


def plot_errors(
    report: Summary,
    path: StrPath | None = None,
    *,
    floor: Name | None = None,
    building: Name | None = None,
    plans: Plans | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Colour each test place by its mean error, with lines from the truth to some of the fixes.

    Parameters
    ----------
    report : Report
    path : str or path, optional
        Where to save the picture. Its suffix chooses the format.
    floor, building : str or number, optional
        The only floor or building to draw. By default each floor has a panel.
    plans : Plan, path, or a list of these, optional
        Floor-plan images to draw on. A path is that of an image or of a folder of images.
    ax : matplotlib.axes.Axes, optional
        Axes to draw one floor on, in place of a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> from vtrs_fast.evaluation.plots import plot_errors
    >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
    >>> plot_errors(vf.score(test, test.xy + 1, name="mine")).get_suptitle()
    'Errors of mine at the test places'
    """
    return _error_maps(report, MapOptions(floor, building, plans, ax)).finish(path)


def plot_report(
    report: Summary,
    path: StrPath | None = None,
    *,
    floor: Name | None = None,
    building: Name | None = None,
    plans: Plans | None = None,
) -> "Figure":
    """Draw `plot_cdf` above `plot_errors`, in one picture.

    Parameters
    ----------
    report, path, floor, building, plans
        As for `plot_errors`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> from vtrs_fast.evaluation.plots import plot_report
    >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
    >>> figure = plot_report(vf.score(test, test.xy + 1))
    """
    grid = _error_maps(report, MapOptions(floor, building, plans), _CDF_BANNER_INCHES)
    plot_cdf(report, ax=grid.banner)
    return grid.finish(path)


def plot_signal(
    source: Survey | Locator,
    ap: str,
    path: StrPath | None = None,
    *,
    floor: Name | None = None,
    building: Name | None = None,
    plans: Plans | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Colour each surveyed place by one AP's mean reading there.

    Parameters
    ----------
    source : Survey or Locator
        A locator stands for the survey that it was fitted on.
    ap : str
        The AP's name or BSSID.
    path, floor, building, plans, ax
        As for `plot_errors`. By default each floor that hears the AP has a panel.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> from vtrs_fast.evaluation.plots import plot_signal
    >>> survey = vf.Survey([[-50], [-60]], aps=["hall"], xy=[(0, 0), (10, 0)])
    >>> plot_signal(survey, "hall").get_suptitle()
    'Signal of hall'
    """
    if not isinstance(source, Survey | Locator):
        raise TypeError(f"source must be a Survey or a Locator, not {type(source).__name__}")
    column = ApNames(source.aps).find(ap)
    if column < 0:
        raise InputError(f"there is no AP {quoted(ap)}; there are {some_of(source.aps)}")
    mean_dbm = _mean_readings(source, column)
    if source.places.xy is None:
        raise InputError("a signal map needs positions, and the survey has none")
    options = MapOptions(floor, building, plans, ax)
    name = source.aps[column]
    return draw_signal_maps(name, source.places, source.coordinates, mean_dbm, options).finish(path)


def plot_walk(
    locator: Locator,
    scans: Survey,
    path: StrPath | None = None,
    *,
    device: Name | None = None,
    smooth: bool = False,
    plans: Plans | None = None,
    floor: Name | None = None,
    building: Name | None = None,
    ax: "Axes | None" = None,
) -> "Figure":
    """Draw a device's track, its single fixes and, if the scans have positions, its true path.

    Parameters
    ----------
    locator : Locator
    scans : Survey
        A log with times, of one device or of several.
    device : str or number, optional
        By default, the device with the most scans.
    smooth : bool, default False
        Whether to draw the smoothed track, in place of the live one.
    path, plans, floor, building, ax
        As for `plot_errors`. By default each floor that the device visits has a panel. A floor
        without a plan shows its surveyed places.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> from vtrs_fast.evaluation.plots import plot_walk
    >>> locator = vf.fit(vf.simulate(floors=1, places_per_floor=30))
    >>> log = vf.simulate(floors=1, walks_per_floor=1, visit=1)
    >>> figure = plot_walk(locator, log, smooth=True)
    """
    require_survey("scans", scans)
    if locator.places.xy is None:
        raise InputError("a walk cannot be drawn without positions, and the model has none")
    own_scans = scans[_rows_of_device(scans, device)]
    walk = Walk(
        device=None if own_scans.device is None else own_scans.device[0],
        truth=_locations(own_scans),
        track=_locations(locator.track(own_scans, smooth)),
        single_fixes=_locations(locator.locate_many(own_scans)),
        is_smoothed=smooth,
    )
    options = MapOptions(floor, building, plans, ax)
    return draw_walk_maps(walk, locator.places, locator.coordinates, options).finish(path)


def _error_maps(report: Summary, options: MapOptions, banner_inches: float = 0.0) -> FloorGrid:
    by_place, by_scan = mapped_errors(report)
    title = _with_leak_warning(f"Errors of {shorten(report.method)} at the test places", report)
    return draw_error_maps(by_place, by_scan, title, report.unit, options, banner_inches)


def _leak_warning(report: Summary) -> str:
    """A picture is often shown without its report, so it repeats the most serious warning."""
    if not report.mostly_leaked:
        return ""
    return f"{report.leaked:,} of {report.scans:,} scans are training scans"


def _with_leak_warning(title: str, report: Summary) -> str:
    return f"{title}\n{_leak_warning(report)}" if report.mostly_leaked else title


def _mean_readings(source: Survey | Locator, column: int) -> Floats:
    """One AP's mean reading at each place. It is NaN where the AP is never heard."""
    name = source.aps[column]
    if isinstance(source, Survey):
        readings = source.select(aps=name).readings
        means = radio_map(readings, source.places.of_scan, len(source.places)).means
    else:
        model = source.model
        # The radio map has only the APs that the model kept. A new number of -1 drops an AP.
        new_numbers = np.where(np.flatnonzero(model.kept) == column, 0, -1).astype(np.int32)
        means = model.radio_map.means.renumber(new_numbers, 1)
    if not len(means.rss):
        raise InputError(f"{quoted(name)} is never heard, or the model does not use it")
    return means.dense()[:, 0]


def _rows_of_device(scans: Survey, device: Name | None) -> Ints:
    """One device's rows, in time order."""
    devices, times = devices_and_times(scans, len(scans))
    if not len(scans):
        raise InputError("there are no scans to draw")
    starts, rows = by_device(devices, times)
    if device is None:
        index = int(np.diff(starts).argmax())
    else:
        first_rows = rows[starts[:-1]]
        known = [] if devices is None else as_text(devices[first_rows]).tolist()
        if str(device) not in known:
            raise InputError(f"there is no device {quoted(device)}; there are {some_of(known)}")
        index = known.index(str(device))
    return rows[starts[index] : starts[index + 1]]


def _locations(table: Survey | Fixes) -> Locations:
    return Locations(table.xy, table.floor, table.building, None)
