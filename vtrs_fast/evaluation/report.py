"""`Report`, and how a test's outcomes become one."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from vtrs_fast._util.files import StrPath
from vtrs_fast.arrays import Array, Ints, distinct_values
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.evaluation import plots
from vtrs_fast.evaluation.bootstrap import MIN_GROUPS, Resamples
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.evaluation.report_tables import flat_figures, page_of
from vtrs_fast.evaluation.summary import RATES, Summary, error_figures
from vtrs_fast.evaluation.targets import Verdict, read_target
from vtrs_fast.evaluation.units import METRES, UNNAMED
from vtrs_fast.locator.fixes import NO_KNOWN_AP, STATUSES
from vtrs_fast.survey.places import ranked, rows_of_groups
from vtrs_fast.text import counted, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BREAKDOWNS = ("building", "floor", "label", "device")


class Report(Summary):
    """How a method did on a test survey: its figures, verdicts, breakdowns and pictures."""

    def meets(self, target: str) -> Verdict:
        """Pass or fail on "90% within 5 m", "95% right floor", "80% right label" and the like.

        A test whose scans mostly stand in the training set never passes.
        """
        text, least, distance, named = read_target(target, self.unit)
        met = self.outcomes.right.get(named or "") if distance is None else self.near(distance)
        if met is None:
            lacking = named or ("position" if self.errors is None else "floor")
            raise InputError(
                f"{quoted(text)} cannot be judged: it needs the {lacking} in both the answers "
                "and the test survey"
            )
        share, resamples = float(met.mean()), Resamples(self.groups.of_scan)
        ends = resamples.mean(met) if resamples.groups >= MIN_GROUPS else None
        enough, close = share >= least - 1e-12, ends is not None and ends[0] < least <= ends[1]
        caveat = ", but most of them are training scans" * (enough and self.mostly_leaked)
        return Verdict(text, enough and not caveat, share, ends, close, caveat)

    def by(self, field: str) -> dict[Any, "Report"]:
        """A report for each true "floor", "building", "label" or "device", in their order."""
        return {name: self.part(rows) for name, rows in self.rows_by(field).items()}

    def rows_by(self, field: str) -> dict[Any, Ints]:
        """The row numbers behind each report of `by`."""
        if field not in BREAKDOWNS:
            raise InputError(
                f"a report breaks down by {', '.join(BREAKDOWNS)}, not {quoted(field)}"
            )
        if (values := self.column(field)) is None:
            raise InputError(f"the test survey has no {field}s")
        distinct, codes = ranked(values)
        names = [name if name == name and name != "" else None for name in distinct.tolist()]
        return dict(zip(names, rows_of_groups(codes), strict=True))

    def part(self, rows: Array) -> "Report":
        """The report on the scans that row numbers or a mask picks."""
        outcomes = self.outcomes.take(rows)
        if not len(outcomes):
            raise InputError("rows picks no scan")
        return summed_up(outcomes, self.method, self.unit, self.tracking, self.split)

    def column(self, field: str) -> Array | None:
        """Each scan's true floor, building or label, or its device or time."""
        outcomes = self.outcomes
        if field not in ("device", "time"):
            return outcomes.truth.fields().get(field)
        values: Array | None = getattr(outcomes.survey, field)
        return None if values is None else values[outcomes.rows]

    def to_frame(self) -> Any:
        """A pandas DataFrame of one row, with a column for each figure and interval end."""
        return import_extra("pandas", "pandas", "to_frame").DataFrame([flat_figures(self)])

    def per_scan(self) -> Any:
        """A pandas DataFrame with each test scan's fix, truth, error, leak, device and time."""
        outcomes = self.outcomes
        truth = outcomes.truth.fields()
        if "xy" in truth:
            x, y = truth.pop("xy").T
            truth = {"x": x, "y": y, **truth}
        columns = {f"true_{name}": column for name, column in truth.items()} | {
            "error": outcomes.errors,
            "leaked": outcomes.leaked,
            **{name: self.column(name) for name in ("device", "time")},
        }
        present = {name: column for name, column in columns.items() if column is not None}
        return outcomes.fixes.to_frame().assign(**present).set_axis(outcomes.rows)

    def plot(self, path: StrPath | None = None, **options: Any) -> "Figure":
        """Draw `plot_cdf` above `plot_errors`, and save the picture if `path` is given."""
        return plots.plot_report(self, path, **options)

    def plot_cdf(self, path: StrPath | None = None, *, ax: Any = None) -> "Figure":
        """Draw the share of scans within each error, and save it if `path` is given."""
        return plots.plot_cdf(self, path, ax=ax)

    def plot_errors(self, path: StrPath | None = None, **options: Any) -> "Figure":
        """Draw the errors on the floor plan. The options are those of `plots.plot_errors`."""
        return plots.plot_errors(self, path, **options)

    def __repr__(self) -> str:
        return page_of(self).text()

    def _repr_html_(self) -> str:
        return page_of(self).html()


def summed_up(
    outcomes: Outcomes, method: str, unit: str, tracking: str | None = None, split: str = "given"
) -> Report:
    if unit not in (METRES, UNNAMED):  # the penalty for a floor is in metres
        outcomes = replace(outcomes, ipin_errors=None)
    scans, errors = len(outcomes), outcomes.errors
    counts = {status: int(np.sum(outcomes.fixes.status == status)) for status in STATUSES}
    unlocated = counts[NO_KNOWN_AP]
    leaked = None if outcomes.leaked is None else int(outcomes.leaked.sum())
    figures = error_figures(outcomes)
    for name, kind in RATES.items():
        if kind in outcomes.right:
            figures[name] = float(outcomes.right[kind].mean())
    warnings = []
    if 2 * (leaked or 0) > scans:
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
    return Report(
        method=method,
        scans=scans,
        places=len(distinct_values(outcomes.place)),
        unlocated=unlocated,
        unmeasured=0 if errors is None else int(np.isnan(errors).sum()) - unlocated,
        leaked=leaked,
        statuses={status: count / scans for status, count in counts.items()},
        unit=unit,
        warnings=(*warnings, *outcomes.warnings),
        outcomes=outcomes,
        split=split,
        tracking=tracking,
        **figures,
    )
