"""Several methods' results on one split, side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from vtrs_fast.errors import import_extra
from vtrs_fast.evaluation import plots
from vtrs_fast.evaluation.display import HELD_OUT, Page, duration, length, percent, unit_note
from vtrs_fast.evaluation.report import Report, flat_figures
from vtrs_fast.runtime.files import StrPath
from vtrs_fast.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ACCURACY = {
    "mean": ("mean", length),
    "median": ("median", length),
    "p75": ("P75", length),
    "p90": ("P90", length),
    "hit_rate": ("label", percent),
    "floor_rate": ("floor", percent),
}
_TIMES = {"fit_seconds": "fit", "batch_seconds": "in batch", "single_seconds": "alone"}


@dataclass(frozen=True, eq=False)
class Trial:
    """One method's result. If it could not run, `skipped` says why and the rest is empty."""

    report: Report | None = None
    fit_seconds: float | None = None
    batch_seconds: float | None = None  # a scan, in `locate_many` or `track`
    single_seconds: float | None = None  # a scan, in `locate` or `Tracker.update`
    skipped: str | None = None
    notes: tuple[str, ...] = ()  # the warnings that the method gave


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Mapping[str, Trial]):
    """Each method's `Trial` by name, in the order that they were asked for."""

    trials: dict[str, Trial]
    split: str  # "given", or what was held out: a key of HELD_OUT
    train_scans: int
    test_scans: int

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

    def to_dict(self) -> dict[str, Any]:
        """The split, and under `methods` each one's times and report, in JSON's types."""
        methods = [
            {"name": name, **vars(trial)}
            | {"notes": list(trial.notes), "report": trial.report and trial.report.to_dict()}
            for name, trial in self.items()
        ]
        sizes = {"train_scans": self.train_scans, "test_scans": self.test_scans}
        return {"split": self.split, **sizes, "methods": methods}

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each method: its report's figures and its times."""
        pandas = import_extra("pandas", "pandas", "to_frame")
        rows = [
            (flat_figures(trial.report) if trial.report else {})
            | {name: getattr(trial, name) for name in (*_TIMES, "skipped")}
            for trial in self.values()
        ]
        return pandas.DataFrame(rows, index=pandas.Index(list(self), name="name"))

    def plot_cdf(self, path: StrPath | None = None, *, ax: Any = None) -> "Figure":
        """Draw each method's share of scans within each error, and save it if `path` is given."""
        return plots.plot_cdf(self.reports, path, ax=ax)

    def __repr__(self) -> str:
        return self._page().text()

    def _repr_html_(self) -> str:
        return self._page().html()

    def _page(self) -> Page:
        reports = self.reports
        columns = {
            field: column
            for field, column in _ACCURACY.items()
            if any(getattr(report, field) is not None for report in reports.values())
        }
        if any(report.unlocated for report in reports.values()):
            columns["unlocated"] = (
                "unlocated",
                lambda count: "-" if count is None else f"{count:,}",
            )
        table = [["method", *(title for title, _ in columns.values()), *_TIMES.values()]]
        notes = []
        for name, trial in self.items():
            table.append(
                [
                    name,
                    *(shown(getattr(trial.report, at, None)) for at, (_, shown) in columns.items()),
                    *(duration(getattr(trial, at)) for at in _TIMES),
                ]
            )
            notes += [f"{name} was skipped: {trial.skipped}"] if trial.skipped else []
            notes += [f"{name}: {note}" for note in trial.notes]
        if "mean" in columns:
            notes.append(unit_note(next(iter(reports.values())).unit))
        notes.append('"in batch" and "alone" are times for one scan. No time includes compiling.')
        title = (
            f"{counted(self.train_scans, 'training scan')}; "
            f"{counted(self.test_scans, 'test scan')} {HELD_OUT[self.split]}"
        )
        if tracking := next((report.tracking for report in reports.values()), None):
            title += f", as {tracking} tracks"
        return Page(_warnings(reports), title, [table], notes)


def _warnings(reports: Mapping[str, Report]) -> list[str]:
    """Each warning once, with its methods' names unless it holds for all."""
    methods: dict[str, list[str]] = {}
    for name, report in reports.items():
        for warning in report.warnings:
            methods.setdefault(warning, []).append(name)
    return [
        warning if len(names) == len(reports) else f"{', '.join(names)}: {warning}"
        for warning, names in methods.items()
    ]
