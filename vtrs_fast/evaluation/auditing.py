"""`audit`: is this survey good enough, judged by itself?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.answers import answers_of, own_answers
from vtrs_fast.evaluation.display import Printout, listed_html, listed_text
from vtrs_fast.evaluation.outcomes import Outcomes, judge, pooled
from vtrs_fast.evaluation.report import Report, summed_up
from vtrs_fast.evaluation.report_tables import page_of
from vtrs_fast.evaluation.scoring import require_scans
from vtrs_fast.evaluation.suspects import Suspect, find_suspects
from vtrs_fast.evaluation.truth import Taught
from vtrs_fast.evaluation.units import unit_of
from vtrs_fast.evaluation.weakness import find_weak_areas, gaps_to
from vtrs_fast.locator.locator import fit
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.survey.areas import WeakArea
from vtrs_fast.survey.grouping import Grouping, grouping, holds_out_places, whole_groups
from vtrs_fast.survey.places import Whereabouts, group_rows, storeys
from vtrs_fast.survey.splits import groups
from vtrs_fast.survey.survey import Survey

# A large survey loses little by a thicker fold, and locating all of it costs several fits.
_MOST_FOLDS, _LEAST_FOLDS, _SCANS_TIMES_FOLDS = 8, 4, 240_000
_SHOWN = 10
_PULL = 3.0  # median errors


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    report: Report  # every scan, in the survey's order, located without its own walk or stop
    suspects: list[Suspect]  # worst first, as are the areas
    weak_areas: list[WeakArea]

    def to_dict(self) -> dict[str, Any]:
        """All three, in JSON's types."""
        return {
            "report": self.report.to_dict(),
            "suspects": [each.to_dict() for each in self.suspects],
            "weak_areas": [each.to_dict() for each in self.weak_areas],
        }

    def _parts(self) -> tuple[Printout, dict[str, list[object]]]:
        suspects: list[object] = [*self.suspects[:_SHOWN]]
        if len(self.suspects) > _SHOWN:
            suspects.append(f"and {len(self.suspects) - _SHOWN:,} more")
        areas: list[object] = [*self.weak_areas]
        lists = {"Recorded in the wrong place?": suspects, "Weak areas": areas}
        return page_of(self.report), lists

    def __repr__(self) -> str:
        page, lists = self._parts()
        return "\n\n".join([page.text(), *(listed_text(*each) for each in lists.items())])

    def _repr_html_(self) -> str:
        page, lists = self._parts()
        return page.html("".join(listed_html(*each) for each in lists.items()))


def audit(
    survey: Survey,
    method: Any = DEFAULT_METHOD,
    *,
    unit: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Audit:
    """Locate every scan without its own walk or stop, and say where the survey is weak or wrong.

    It takes up to eight fits of the method, with these settings. `unit` names the survey's.
    """
    return audit_with_tracks(survey, method, settings, unit, threads, progress)[0]


def audit_with_tracks(
    survey: Survey,
    method: Any,
    settings: Mapping[str, Any],
    unit: str | None,
    threads: int | None,
    progress: Progress | None,
    walks: Survey | None = None,
) -> tuple[Audit, list[Report]]:
    """The audit, and from the same fits the live and smoothed tracks of `walks`, the same scans."""
    require_scans("survey", survey)
    if survey.xy is None and survey.label is None:
        raise InputError("the survey has neither positions nor labels, so it cannot be audited")
    if not can_be_audited(survey):
        raise InputError(
            "cannot audit the survey: its scans are all of one walk or stop, or near copies"
        )
    unit, held = unit_of(survey.coordinates, unit), _held_together(survey)
    fold = _folds(survey, held.of_scan)
    tests = [np.flatnonzero(fold == each) for each in range(fold.max() + 1)]
    trackings = () if walks is None else ("live", "smoothed")
    parts: dict[str | None, list[Outcomes]] = {kind: [] for kind in (None, *trackings)}
    gaps: Floats = np.zeros(len(survey))
    for number, rows in enumerate(tests):
        if progress:
            progress("auditing", number / len(tests))
        own = dict(settings)
        if np.shape(own.get("zones", 0)) == (len(survey),):
            own["zones"] = np.asarray(own["zones"])[fold != number]
        locator, test = fit(survey[fold != number], method, threads=threads, **own), survey[rows]
        for kind, outcomes in parts.items():
            scans = walks[rows] if kind and walks else test
            fixes = own_answers(locator, test, answers_of(locator, scans, threads, kind))
            outcomes.append(judge(fixes, test, Taught.of_locator(locator)))
        gaps[rows] = gaps_to(locator.places, parts[None][-1])
    in_order = np.argsort(np.concatenate(tests))
    report, *tracks = (
        summed_up(
            _fair(pooled(outcomes, survey, tests).take(in_order), held.of_scan),
            locator.method,
            unit,
            kind,
            held.kind,
        )
        for kind, outcomes in parts.items()
    )
    suspects = find_suspects(report, held, gaps)
    gaps[_spoilt_by(suspects, report)] = np.nan
    areas = find_weak_areas(report, gaps, survey.label)
    if progress:
        progress("auditing", 1.0)
    return Audit(report, suspects, areas), tracks


def _spoilt_by(suspects: list[Suspect], report: Report) -> Bools:
    """The suspects' scans, and those taken where they really were, whose fixes they pull away."""
    spoilt = np.zeros(report.scans, np.bool_)
    for suspect in suspects:
        spoilt[suspect.scans] = True
    fixes = report.outcomes.fixes[spoilt & report.outcomes.located]
    if not suspects or not report.median:
        return spoilt
    really = Whereabouts(fixes.xy, fixes.floor, fixes.building, None)
    return spoilt | (gaps_to(really, report.outcomes) < _PULL * report.median)


def can_be_audited(survey: Survey) -> bool:
    return bool(groups(survey).any())


def _held_together(survey: Survey) -> Grouping:
    """Whole walks, since a misplaced one's stretches would vouch for each other.

    Only a walk that is most of a usual floor is cut, as a split cuts it.
    """
    group, kind, whole = groups(survey), grouping(survey).kind, whole_groups(survey)
    if whole.kind != "walk" or not holds_out_places(survey):
        return Grouping(kind, group)
    walk, storey = whole.of_scan, storeys(survey.places, len(survey.places))[survey.places.of_scan]
    cut = 2 * np.bincount(walk)[walk] > np.bincount(storey)[storey].mean()
    first = group_rows((walk,), len(survey))[1][walk]
    together = group_rows((np.where(cut, group, group[first]),), len(survey))[0]
    return Grouping("stretch" if 2 * cut.sum() > len(cut) else "walk", together)


def _folds(survey: Survey, group: Indices) -> Indices:
    """Deal the groups out in the order of their places, so that neighbours are seldom both away."""
    first = group_rows((group,), len(survey))[1]
    turn = np.argsort(np.argsort(survey.places.of_scan[first], kind="stable"))
    folds = np.clip(_SCANS_TIMES_FOLDS // len(survey), _LEAST_FOLDS, _MOST_FOLDS)
    return (turn % int(folds)).astype(np.int32)[group]


def _fair(outcomes: Outcomes, group: Indices) -> Outcomes:
    """Without the rates of labels, if those name single stops and so leave with them."""
    if outcomes.errors is None or outcomes.truth.label is None:
        return outcomes
    label = group_rows((outcomes.truth.label,), len(outcomes))[0]
    first = group_rows((label, group), len(outcomes))[1]
    if np.mean(np.bincount(label[first])[label] > 1) >= 0.5:
        return outcomes
    right = {kind: each for kind, each in outcomes.right.items() if kind not in ("label", "place")}
    return replace(outcomes, right=right)
