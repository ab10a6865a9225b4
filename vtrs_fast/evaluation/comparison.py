"""`Comparison`: the results of several methods on the same scans."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vtrs_fast._util.files import StrPath
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.evaluation import comparison_tables as tables
from vtrs_fast.evaluation import plots
from vtrs_fast.evaluation.differences import Difference, FigureName, paired_difference
from vtrs_fast.evaluation.display import SPLIT_PHRASES, Printout
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.report_tables import MAIN_FIGURES
from vtrs_fast.evaluation.table_formats import csv_table, latex_table, markdown_table
from vtrs_fast.evaluation.trials import Trial
from vtrs_fast.evaluation.units import unit_note
from vtrs_fast.text import counted, quoted, some_of

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Trial]):
    """The result of `compare`: each method's `Trial` by name, in the order that was asked for.

    Print it to see the accuracy and the times side by side.

    Attributes
    ----------
    trials : dict of str to Trial
        Each has `report`, `fit_seconds`, `batch_seconds`, `single_seconds`, `skipped` and `notes`.
    reports : dict of str to Report
        The reports of the methods that ran.
    split : str
        What was held out, such as "walk" or "place", or "given" for a separate test survey.
    train_scans, test_scans : int
        The number of scans on each side of a run, on average.
    runs : int
        The number of folds times the number of repeats.
    warnings : list of str

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
    >>> near, far = vf.score(test, test.xy + (1, 0)), vf.score(test, test.xy + (4, 0))
    >>> comparison = vf.compare(test, methods={"near": near, "far": far})
    >>> comparison
    <Comparison of 'near', 'far' on 2 test scans>
    >>> comparison["far"].report.mean
    4.0
    """

    trials: dict[str, Trial]
    split: str
    train_scans: int
    test_scans: int
    runs: int = 1

    def __getitem__(self, name: str) -> Trial:
        return self.trials[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.trials)

    def __len__(self) -> int:
        return len(self.trials)

    @property
    def reports(self) -> dict[str, Report]:
        """The reports of the methods that ran."""
        return tables.reports_of(self)

    @property
    def warnings(self) -> list[str]:
        """Each of the reports' warnings once. It names its methods, unless it holds for all."""
        reports = self.reports
        methods_of: dict[str, list[str]] = {}
        for name, report in reports.items():
            for warning in report.warnings:
                methods_of.setdefault(warning, []).append(name)
        return [
            warning if len(names) == len(reports) else f"{', '.join(names)}: {warning}"
            for warning, names in methods_of.items()
        ]

    def difference(self, name: str, other: str, figure: FigureName | None = None) -> Difference:
        """Subtract one method's figure from another's, with a 95% interval that pairs their scans.

        Parameters
        ----------
        name, other : str
            The result is the figure of `name` minus that of `other`.
        figure : str, optional
            "mean", a percentile such as "p75", or a rate such as "floor_rate". The default is the
            mean error or, if there are no positions, the first rate that there is.

        Returns
        -------
        Difference
            It has `value`, `low` and `high`. `clear` says whether the interval excludes 0.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> near, far = vf.score(test, test.xy + (1, 0)), vf.score(test, test.xy + (4, 0))
        >>> comparison = vf.compare(test, methods={"near": near, "far": far})
        >>> comparison.difference("far", "near").value
        3.0
        """
        reports = self.reports
        absent = [each for each in (name, other) if each not in reports]
        if absent:
            raise InputError(f"there is no report of {some_of(absent)}, only of {some_of(reports)}")
        compared = figure or tables.leading_figure(self)
        difference = paired_difference(reports[name], reports[other], compared)
        if difference is None:
            raise InputError(f"{quoted(name)} and {quoted(other)} do not both have a {compared}")
        return difference

    def to_dict(self) -> dict[str, Any]:
        """Give the whole comparison in JSON's types.

        Returns
        -------
        dict
            The split and its sizes. Under "methods" is a list with each one's times and report.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> near, far = vf.score(test, test.xy + (1, 0)), vf.score(test, test.xy + (4, 0))
        >>> comparison = vf.compare(test, methods={"near": near, "far": far})
        >>> [method["name"] for method in comparison.to_dict()["methods"]]
        ['near', 'far']
        """
        differences = tables.differences_from_first(self)
        methods = [_trial_dict(name, trial, differences.get(name)) for name, trial in self.items()]
        return {
            "split": self.split,
            "train_scans": self.train_scans,
            "test_scans": self.test_scans,
            "runs": self.runs,
            "methods": methods,
        }

    def to_frame(self) -> "pd.DataFrame":
        """Give every figure and time as a table. This needs the `pandas` extra.

        Returns
        -------
        pandas.DataFrame
            A row for each method, with its name as the index.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> near, far = vf.score(test, test.xy + (1, 0)), vf.score(test, test.xy + (4, 0))
        >>> comparison = vf.compare(test, methods={"near": near, "far": far})
        >>> comparison.to_frame()["mean"].to_dict()
        {'near': 1.0, 'far': 4.0}
        """
        pandas = import_extra("pandas", "pandas", "to_frame")
        return pandas.DataFrame(tables.flat_records(self)).set_index("name")

    def to_csv(self) -> str:
        """Give the columns of `to_frame` as CSV, with every digit.

        Returns
        -------
        str

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> near, far = vf.score(test, test.xy + (1, 0)), vf.score(test, test.xy + (4, 0))
        >>> comparison = vf.compare(test, methods={"near": near, "far": far})
        >>> comparison.to_csv().split(",")[:3]
        ['name', 'method', 'scans']
        """
        return csv_table(tables.flat_records(self))

    def to_markdown(self) -> str:
        """Give the printed tables as one Markdown table.

        Returns
        -------
        str

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> near, far = vf.score(test, test.xy + (1, 0)), vf.score(test, test.xy + (4, 0))
        >>> comparison = vf.compare(test, methods={"near": near, "far": far})
        >>> comparison.to_markdown().startswith("| method | mean | 95% interval |")
        True
        """
        return markdown_table(tables.combined_table(self, self.runs))

    def to_latex(self) -> str:
        """Give the printed tables as one LaTeX `tabular`, which needs no package.

        Returns
        -------
        str

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> test = vf.Survey([[-50], [-60]], xy=[(0, 0), (10, 0)])
        >>> near, far = vf.score(test, test.xy + (1, 0)), vf.score(test, test.xy + (4, 0))
        >>> comparison = vf.compare(test, methods={"near": near, "far": far})
        >>> "near & 1.000" in comparison.to_latex()
        True
        """
        return latex_table(tables.combined_table(self, self.runs))

    def plot_cdf(self, path: StrPath | None = None, *, ax: "Axes | None" = None) -> "Figure":
        """Draw each method's share of scans within each error. This needs the `plot` extra.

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
        >>> near, far = vf.score(test, test.xy + (1, 0)), vf.score(test, test.xy + (4, 0))
        >>> comparison = vf.compare(test, methods={"near": near, "far": far})
        >>> figure = comparison.plot_cdf()
        """
        return plots.plot_cdf(self.reports, path, ax=ax)

    def __repr__(self) -> str:
        runs = f", in each of {self.runs:,} runs" if self.runs > 1 else ""
        return f"<Comparison of {some_of(self)} on {counted(self.test_scans, 'test scan')}{runs}>"

    def __str__(self) -> str:
        return self._printout().text()

    def _repr_html_(self) -> str:
        return self._printout().html()

    def _printout(self) -> Printout:
        shown = [tables.main_table(self)]
        if self.reports:
            shown.append(tables.uncertainty_table(self, self.runs))
        return Printout(self.warnings, self._title(), shown, self._notes())

    def _common_tracking(self) -> str | None:
        """The kind of track, if every method was scored on the same kind."""
        kinds = {report.tracking for report in self.reports.values()}
        return kinds.pop() if len(kinds) == 1 else None

    def _title(self) -> str:
        title = f"{counted(self.test_scans, 'test scan')} {SPLIT_PHRASES[self.split]}"
        if self.train_scans:
            title = f"{counted(self.train_scans, 'training scan')}; {title}"
        if self.runs > 1:
            title += f", in each of {self.runs:,} runs"
        if tracking := self._common_tracking():
            title += f", as {tracking} tracks"
        return title

    def _notes(self) -> list[str]:
        notes = []
        for name, trial in self.items():
            if trial.skipped:
                notes.append(f"{name} was skipped: {trial.skipped}")
            notes += [f"{name}: {note}" for note in trial.notes]
        if self._common_tracking() is None:
            for name, report in self.reports.items():
                if report.tracking:
                    notes.append(f"{name} is scored as {report.tracking} tracks.")
        if self.reports:
            first = next(iter(self.reports.values()))
            if "mean" in tables.available_figures(self):
                notes.append(unit_note(first.unit))
            notes.append(f"Intervals resample the {first.resampled}.")
        notes.append(
            '"in batch" and "alone" are times for one scan. The built-in methods\' times include '
            "no compiling."
        )
        return notes


def _trial_dict(name: str, trial: Trial, difference: Difference | None) -> dict[str, Any]:
    runs = []
    for run in trial.runs:
        runs.append({figure: getattr(run, figure) for figure in MAIN_FIGURES})
    return {
        "name": name,
        "report": None if trial.report is None else trial.report.to_dict(),
        "fit_seconds": trial.fit_seconds,
        "batch_seconds": trial.batch_seconds,
        "single_seconds": trial.single_seconds,
        "skipped": trial.skipped,
        "notes": list(trial.notes),
        "runs": runs,
        "difference": None if difference is None else difference._asdict(),
    }
