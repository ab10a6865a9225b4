"""Several methods' results on the same scans, side by side."""

import statistics
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vtrs_fast._util.files import StrPath
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.evaluation import display, plots
from vtrs_fast.evaluation.differences import Difference, difference
from vtrs_fast.evaluation.display import HELD_OUT, Printout, TextTable, duration, span
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.report_tables import MAIN_FIGURES, flat_figures
from vtrs_fast.evaluation.summary import RATES
from vtrs_fast.evaluation.units import unit_note
from vtrs_fast.text import counted, quoted, some_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TIMES = {"fit_seconds": "fit", "batch_seconds": "in batch", "single_seconds": "alone"}


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's result. If it could not run, `skipped` says why and the rest is empty."""

    report: Report | None = None
    fit_seconds: float | None = None
    batch_seconds: float | None = None  # a scan, in `locate_many` or `track`
    single_seconds: float | None = None  # a scan, in `locate` or `Tracker.update`
    skipped: str | None = None
    notes: tuple[str, ...] = ()  # the warnings that the method gave
    runs: tuple[Report, ...] = ()  # each run's own report; `report` pools them


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Trial]):
    """Each method's `Trial` by name, in the order that they were asked for."""

    trials: dict[str, Trial]
    split: str  # "given", or what was held out: a key of HELD_OUT
    train_scans: int  # in a run, on average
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
        return {name: trial.report for name, trial in self.items() if trial.report is not None}

    def difference(self, name: str, other: str, figure: str | None = None) -> Difference:
        """One method's figure less another's, with a 95% interval that pairs their scans.

        `figure` is "mean", a percentile or a rate; by default the first that any method has.
        """
        reports, figure = self.reports, figure or self._main_figure
        if absent := [each for each in (name, other) if each not in reports]:
            raise InputError(f"there is no report of {some_of(absent)}, only of {some_of(reports)}")
        if (found := difference(reports[name], reports[other], figure)) is None:
            raise InputError(f"{quoted(name)} and {quoted(other)} do not both have a {figure}")
        return found

    @property
    def _figures(self) -> list[str]:
        reports = self.reports.values()
        return [at for at in MAIN_FIGURES if any(getattr(r, at) is not None for r in reports)]

    @property
    def _main_figure(self) -> str:
        return next(iter(self._figures), "mean")

    def _against_first(self) -> dict[str, Difference]:
        reports, figure = self.reports, self._main_figure
        having = [name for name, each in reports.items() if getattr(each, figure) is not None]
        found = {name: difference(reports[name], reports[having[0]], figure) for name in having[1:]}
        return {name: each for name, each in found.items() if each is not None}

    def to_dict(self) -> dict[str, Any]:
        """The split, and under `methods` each one's times and report, in JSON's types."""
        differences = {name: each._asdict() for name, each in self._against_first().items()}
        methods = [
            {"name": name, **vars(trial)}
            | {"notes": list(trial.notes), "report": trial.report and trial.report.to_dict()}
            | {"runs": [{at: getattr(run, at) for at in MAIN_FIGURES} for run in trial.runs]}
            | {"difference": differences.get(name)}
            for name, trial in self.items()
        ]
        sizes = {"train_scans": self.train_scans, "test_scans": self.test_scans, "runs": self.runs}
        return {"split": self.split, **sizes, "methods": methods}

    def _records(self) -> list[dict[str, Any]]:
        differences = self._against_first()
        names = ("difference", "difference_low", "difference_high")
        return [
            {"name": name}
            | (flat_figures(trial.report) if trial.report else {})
            | dict(zip(names, differences.get(name, ()), strict=False))
            | {at: getattr(trial, at) for at in (*TIMES, "skipped")}
            for name, trial in self.items()
        ]

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each method: its report's figures and its times."""
        pandas = import_extra("pandas", "pandas", "to_frame")
        return pandas.DataFrame(self._records()).set_index("name")

    def to_csv(self) -> str:
        """The columns of `to_frame`, with every digit."""
        return display.csv_table(self._records())

    def to_markdown(self) -> str:
        """The printed tables, as one."""
        return display.markdown_table(self._one_table())

    def to_latex(self) -> str:
        """The printed tables, as one `tabular`."""
        return display.latex_table(self._one_table())

    def plot_cdf(self, path: StrPath | None = None, *, ax: Any = None) -> "Figure":
        """Draw each method's share of scans within each error, and save it if `path` is given."""
        return plots.plot_cdf(self.reports, path, ax=ax)

    def __repr__(self) -> str:
        return self._page().text()

    def _repr_html_(self) -> str:
        return self._page().html()

    def _one_table(self) -> TextTable:
        (main, doubts), split = (self._main_table(), self._doubts_table()), 2
        return [[*a[:split], *b[split:], *a[split:]] for a, b in zip(main, doubts, strict=True)]

    def _main_table(self) -> TextTable:
        columns = {at: MAIN_FIGURES[at] for at in self._figures}
        if any(report.unlocated for report in self.reports.values()):
            columns["unlocated"] = "unlocated", lambda count: "-" if count is None else f"{count:,}"
        return [["method", *(title for title, _ in columns.values()), *TIMES.values()]] + [
            [
                name,
                *(shown(getattr(trial.report, at, None)) for at, (_, shown) in columns.items()),
                *(duration(getattr(trial, at)) for at in TIMES),
            ]
            for name, trial in self.items()
        ]

    def _doubts_table(self) -> TextTable:
        """The main figure's interval, its spread over the runs, and its paired differences."""
        figure, differences = self._main_figure, self._against_first()
        title, shown = MAIN_FIGURES[figure]

        def signed(value: float) -> str:
            return format(value, "+.2%" if figure in RATES else "+,.3f")

        def spread(trial: Trial) -> str:
            values = [value for run in trial.runs if (value := getattr(run, figure)) is not None]
            return shown(statistics.stdev(values) if len(values) > 1 else None)

        values = {name: getattr(trial.report, figure, None) for name, trial in self.items()}
        ends = [
            trial.report.intervals.get(figure) if trial.report else None for trial in self.values()
        ]
        columns = {
            "method": list(self),
            title: list(map(shown, values.values())),
            "95% interval": [span(each, shown) for each in ends],
        }
        if self.runs > 1:
            columns["SD of runs"] = list(map(spread, self.values()))
        if differences:
            first = next(name for name, value in values.items() if value is not None)
            found = [differences.get(name) for name in self]
            columns[f"less {first}'s"] = [signed(each.value) if each else "-" for each in found]
            columns["paired interval"] = [span(each and each[1:], signed) for each in found]
        return [list(columns), *zip(*columns.values(), strict=True)]

    def _page(self) -> Printout:
        reports, notes, tables = self.reports, [], [self._main_table()]
        for name, trial in self.items():
            notes += [f"{name} was skipped: {trial.skipped}"] if trial.skipped else []
            notes += [f"{name}: {note}" for note in trial.notes]
        title = f"{counted(self.train_scans, 'training scan')}; " * bool(self.train_scans)
        title += f"{counted(self.test_scans, 'test scan')} {HELD_OUT[self.split]}"
        title += f", in each of {self.runs:,} runs" * (self.runs > 1)
        tracks = {name: report.tracking for name, report in reports.items() if report.tracking}
        if len(tracks) == len(reports) and len(kinds := set(tracks.values())) == 1:
            title += f", as {kinds.pop()} tracks"
        else:
            notes += [f"{name} is scored as {kind} tracks." for name, kind in tracks.items()]
        if report := next(iter(reports.values()), None):
            tables.append(self._doubts_table())
            notes += [unit_note(report.unit)] * ("mean" in self._figures)
            notes.append(f"Intervals resample the {report.resampled}.")
        notes.append(
            '"in batch" and "alone" are times for one scan. The built-in methods\' times include '
            "no compiling."
        )
        return Printout(self.warnings, title, tables, notes)

    @property
    def warnings(self) -> list[str]:
        """Each of the reports' warnings once, with its methods' names unless it holds for all."""
        reports, methods = self.reports, dict[str, list[str]]()
        for name, report in reports.items():
            for warning in report.warnings:
                methods.setdefault(warning, []).append(name)
        return [
            warning if len(names) == len(reports) else f"{', '.join(names)}: {warning}"
            for warning, names in methods.items()
        ]
