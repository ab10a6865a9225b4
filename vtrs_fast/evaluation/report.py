"""`Report`, and how the outcomes of a test become one."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Array, Ints, distinct_values
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.evaluation import plots
from vtrs_fast.evaluation.bootstrap import MIN_GROUPS, Resamples
from vtrs_fast.evaluation.name_matching import none_if_blank
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.evaluation.report_tables import flat_figures, one_line_summary, report_printout
from vtrs_fast.evaluation.summary import RATES, Summary, error_figures, is_mostly_leaked
from vtrs_fast.evaluation.targets import Verdict, read_target
from vtrs_fast.evaluation.units import METRES, UNNAMED
from vtrs_fast.locator.fixes import NO_KNOWN_AP, STATUSES
from vtrs_fast.plotting.figures import shorten
from vtrs_fast.plotting.plans import Name, Plans
from vtrs_fast.survey.group_by import ranked, rows_of_groups
from vtrs_fast.text import counted, quoted

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BreakdownField = Literal["building", "floor", "label", "device"]
BREAKDOWNS: tuple[BreakdownField, ...] = ("building", "floor", "label", "device")

_SHARE_TOLERANCE = 1e-12  # Rounding must not make 9 scans out of 10 miss a target of 90%.


class Report(Summary):
    """How a method did on a test survey. `evaluate` and `score` make one.

    Print it to see all its figures. A figure that the data cannot give is None. Errors are
    horizontal, and cover the scans that have both a fix and a true position. Rates are shares of
    all the scans, so a scan without a fix counts as wrong.

    Attributes
    ----------
    mean, median, rms, p75, p90, p95, max : float or None
        The error, in `unit`.
    ipin : float or None
        The IPIN competition's score: the P75 of the error plus 15 m for each floor off.
    hit_rate, building_rate : float or None
        The share of scans with the right label, and with the right building.
    floor_rate : float or None
        The share with the right floor and building.
    place_rate : float or None
        The share with the right label, floor and building.
    coverage, median_radius : float or None
        The share of errors within their fix's radius, and the median of that radius.
    wrong : int or None
        How many answers are off the true position, floor or building.
    wrong_mean, wrong_std, wrong_min, wrong_max : float or None
        The error of those answers alone.
    intervals : dict of str to (float, float)
        The 95% interval of each figure.
    errors : ndarray or None
        Each scan's error.
    statuses : dict of str to float
        The share of scans with each status.
    scans, places : int
        The size of the test survey.
    unlocated, unmeasured : int
        How many scans have no fix, and how many have a fix but no true position.
    leaked : int or None
        How many scans equal a training scan of the same place.
    split : str
        What was held out for the test, or "given" for a separate test survey.
    tracking : {"live", "smoothed"} or None
        How the scans were tracked, if they were.
    method, unit : str
    warnings : tuple of str

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
    >>> report = vf.score(test, [(1, 0), (15, 0)], name="mine", unit="m")
    >>> report
    <Report of mine on 2 scans: mean error 3.0 m>
    >>> report.max
    5.0
    """

    def meets(self, target: str) -> Verdict:
        """Judge the report against a target. A test of mostly training scans never passes.

        Parameters
        ----------
        target : str
            Such as "90% within 5 m", "95% right floor" or "80% right label".

        Returns
        -------
        Verdict
            It is true if the report passed, and has `passed`, `share` and `interval`.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> print(vf.score(test, [(1, 0), (15, 0)]).meets("90% within 3 m"))
        FAIL: 90% within 3 m. 50.00% of the scans meet it.
        """
        goal = read_target(target, self.unit)
        if goal.distance is not None:
            is_met = self.is_within(goal.distance)
            needed = "position" if self.errors is None else "floor"
        else:
            assert goal.field is not None
            is_met = self.outcomes.right.get(goal.field)
            needed = goal.field
        if is_met is None:
            raise InputError(
                f"{quoted(goal.text)} cannot be judged: it needs the {needed} in both the answers "
                "and the test survey"
            )
        share = float(is_met.mean())
        resamples = Resamples(self.groups.of_scan)
        interval = resamples.mean(is_met) if resamples.group_count >= MIN_GROUPS else None
        is_close = interval is not None and interval[0] < goal.share <= interval[1]
        passed = share >= goal.share - _SHARE_TOLERANCE
        caveat = ""
        if passed and self.mostly_leaked:
            passed = False
            caveat = ", but most of them are training scans"
        return Verdict(goal.text, passed, share, interval, is_close, caveat)

    def by(self, field: BreakdownField) -> dict[Name | None, "Report"]:
        """Break the report down by where the scans were really taken, or by device.

        Parameters
        ----------
        field : {"floor", "building", "label", "device"}

        Returns
        -------
        dict
            A report for each value, in sorted order. Scans without a value are under None.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)], floor=[0, 1])
        >>> report = vf.score(test, [(1, 0), (15, 0)], floor=[0, 1])
        >>> {floor: part.mean for floor, part in report.by("floor").items()}
        {0: 1.0, 1: 5.0}
        """
        return {name: self.part(rows) for name, rows in self.rows_by(field).items()}

    def rows_by(self, field: BreakdownField) -> dict[Name | None, Ints]:
        """The row numbers of the scans in each report of `by`."""
        if field not in BREAKDOWNS:
            raise InputError(
                f"a report breaks down by {', '.join(BREAKDOWNS)}, not {quoted(field)}"
            )
        values = self.column(field)
        if values is None:
            raise InputError(f"the test survey has no {field}s")
        distinct, codes = ranked(values)
        names = map(none_if_blank, distinct.tolist())
        return dict(zip(names, rows_of_groups(codes), strict=True))

    def part(self, rows: ArrayLike | slice) -> "Report":
        """Give the report on some of the scans.

        Parameters
        ----------
        rows : array of int or bool, or slice
            Row numbers or a mask.

        Returns
        -------
        Report

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> vf.score(test, [(1, 0), (15, 0)]).part([1]).mean
        5.0
        """
        outcomes = self.outcomes.take(rows)
        if not len(outcomes):
            raise InputError("rows picks no scan, and a report needs at least one")
        return build_report(outcomes, self.method, self.unit, self.tracking, self.split)

    def column(self, field: str) -> Array | None:
        """Each scan's true floor, building or label, or its device or time."""
        if field not in ("device", "time"):
            return self.outcomes.truth.fields().get(field)
        values: Array | None = getattr(self.outcomes.survey, field)
        return None if values is None else values[self.outcomes.rows]

    def to_frame(self) -> "pd.DataFrame":
        """Give the figures as a table. This needs the `pandas` extra.

        Returns
        -------
        pandas.DataFrame
            One row, with a column for each figure and for each end of its interval.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> vf.score(test, [(1, 0), (15, 0)]).to_frame()[["scans", "mean"]]
           scans  mean
        0      2   3.0
        """
        return import_extra("pandas", "pandas", "to_frame").DataFrame([flat_figures(self)])

    def per_scan(self) -> "pd.DataFrame":
        """Give the outcome of each scan as a table. This needs the `pandas` extra.

        Returns
        -------
        pandas.DataFrame
            Each scan's fix, truth, error, device and time, and whether it is a training scan.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> vf.score(test, [(1, 0), (15, 0)]).per_scan()[["x", "true_x", "error"]]
              x  true_x  error
        0   1.0     0.0    1.0
        1  15.0    10.0    5.0
        """
        outcomes = self.outcomes
        columns: dict[str, Array | None] = {}
        for field, values in outcomes.truth.fields().items():
            if field == "xy":
                columns["true_x"], columns["true_y"] = values.T
            else:
                columns[f"true_{field}"] = values
        columns["error"] = outcomes.errors
        columns["leaked"] = outcomes.leaked
        columns["device"] = self.column("device")
        columns["time"] = self.column("time")
        present = {name: column for name, column in columns.items() if column is not None}
        return outcomes.fixes.to_frame().assign(**present).set_axis(outcomes.rows)

    def plot(
        self,
        path: StrPath | None = None,
        *,
        floor: Name | None = None,
        building: Name | None = None,
        plans: Plans | None = None,
    ) -> "Figure":
        """Draw `plot_cdf` above `plot_errors`, in one picture. This needs the `plot` extra.

        Parameters
        ----------
        path, floor, building, plans
            As for `plot_errors`.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> figure = vf.score(test, [(1, 0), (15, 0)]).plot()
        """
        return plots.plot_report(self, path, floor=floor, building=building, plans=plans)

    def plot_cdf(self, path: StrPath | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw the share of scans within each error. This needs the `plot` extra.

        Parameters
        ----------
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
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> figure = vf.score(test, [(1, 0), (15, 0)]).plot_cdf()
        """
        return plots.plot_cdf(self, path, ax=ax)

    def plot_errors(
        self,
        path: StrPath | None = None,
        *,
        floor: Name | None = None,
        building: Name | None = None,
        plans: Plans | None = None,
        ax: "Axes | None" = None,
    ) -> "Figure":
        """Draw each test place's mean error on a map. This needs the `plot` extra.

        Parameters
        ----------
        path : str or path, optional
            Where to save the picture. Its suffix chooses the format.
        floor, building : str or number, optional
            The only floor or building to draw. By default each floor has a panel.
        plans : Plan, path, or a list of these, optional
            Floor-plan images to draw on.
        ax : matplotlib.axes.Axes, optional
            Axes to draw one floor on, in place of a new figure.

        Returns
        -------
        matplotlib.figure.Figure

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)], floor=[0, 1])
        >>> figure = vf.score(test, [(1, 0), (15, 0)], floor=[0, 1]).plot_errors(floor=1)
        """
        return plots.plot_errors(self, path, floor=floor, building=building, plans=plans, ax=ax)

    def __repr__(self) -> str:
        return f"<Report of {shorten(self.method)} on {one_line_summary(self)}>"

    def __str__(self) -> str:
        return report_printout(self).text()

    def _repr_html_(self) -> str:
        return report_printout(self).html()


def build_report(
    outcomes: Outcomes, method: str, unit: str, tracking: str | None = None, split: str = "given"
) -> Report:
    """Compute the figures of these outcomes. The intervals wait until they are asked for."""
    if unit not in (METRES, UNNAMED):
        outcomes = replace(outcomes, ipin_errors=None)  # The penalty for a floor is in metres.
    scans = len(outcomes)
    status_counts = {status: int(np.sum(outcomes.fixes.status == status)) for status in STATUSES}
    unlocated = status_counts[NO_KNOWN_AP]
    leaked = None if outcomes.leaked is None else int(outcomes.leaked.sum())
    unmeasured = 0
    if outcomes.errors is not None:
        unmeasured = int(np.isnan(outcomes.errors).sum()) - unlocated
    figures: dict[str, Any] = error_figures(outcomes)
    for name, field in RATES.items():
        if field in outcomes.right:
            figures[name] = float(outcomes.right[field].mean())
    return Report(
        method=method,
        scans=scans,
        places=len(distinct_values(outcomes.place)),
        unlocated=unlocated,
        unmeasured=unmeasured,
        leaked=leaked,
        statuses={status: count / scans for status, count in status_counts.items()},
        unit=unit,
        warnings=(*_warnings(scans, leaked, unlocated), *outcomes.warnings),
        outcomes=outcomes,
        split=split,
        tracking=tracking,
        **figures,
    )


def _warnings(scans: int, leaked: int | None, unlocated: int) -> list[str]:
    warnings = []
    if is_mostly_leaked(leaked, scans):
        warnings.append(
            f"{leaked:,} of {counted(scans, 'test scan')} also stand in the training set, so these "
            "figures measure recall of the training set, not accuracy. Test on other scans."
        )
    if unlocated:
        warnings.append(
            f"{unlocated:,} of {counted(scans, 'test scan')} heard no known AP, or got no "
            "answer for another reason. The rates count them as wrong; the errors cannot "
            "include them."
        )
    return warnings
