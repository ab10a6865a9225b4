"""`site_report`: all that a client is told of a site, worked out once."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np

from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.auditing import audit_with_tracks, can_be_audited
from vtrs_fast.evaluation.client_page import SiteReport
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.scoring import evaluate, require_scans
from vtrs_fast.evaluation.targets import read_target
from vtrs_fast.evaluation.units import unit_of
from vtrs_fast.evaluation.weakness import find_weak_areas, gaps_to
from vtrs_fast.locator.locator import Locator, fit
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.plotting.plans import Plan, read_plans, require_some_plan
from vtrs_fast.survey.areas import WeakArea
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.grouping import whole_groups
from vtrs_fast.survey.places import storey_rows
from vtrs_fast.survey.survey import Survey

_MOST_AREAS = 10
_VISIT = 3  # test scans


def site_report(
    survey: Survey | Locator,
    test: Survey | None = None,
    method: Any = DEFAULT_METHOD,
    *,
    targets: str | Iterable[str] = (),
    plans: Any = None,
    unit: str | None = None,
    title: str = "Indoor positioning report",
    sources: Mapping[str, str] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> SiteReport:
    """Fit and audit a survey, and judge it on `test`, or else on its own scans as `audit` does.

    A fitted locator may stand in the survey's place, with a test; it is not audited.
    """
    if not isinstance(survey, Locator):
        require_scans("survey", survey)
    elif test is None:
        raise InputError("a model needs test scans to be judged on: give those, or its survey")
    elif settings or method != DEFAULT_METHOD:
        raise InputError("a model is already fitted, so it takes no method or settings")
    if test is not None:
        require_scans("test", test)
    unit, plans = unit_of(survey.coordinates, unit), read_plans(plans)
    targets = [targets] if isinstance(targets, str) else list(targets)
    for target in targets:  # to refuse a slip before the long work
        read_target(target, unit)
    _check_plans(plans, survey)

    audit, tracks, areas = None, list[Report](), list[WeakArea]()
    if isinstance(survey, Locator):
        locator = survey
    else:
        locator = fit(survey, method, threads=threads, progress=progress, **settings)
    if test is not None:
        report = evaluate(locator, test, threads=threads, unit=unit)
        labels = None if isinstance(survey, Locator) else survey.label
        areas = find_weak_areas(report, gaps_to(locator.places, report.outcomes), labels)
        if (walks := _as_walks(test)) is not None:
            tracks = [
                evaluate(locator, walks, threads=threads, track=True, smooth=smooth, unit=unit)
                for smooth in (False, True)
            ]
    if isinstance(survey, Survey) and (test is None or can_be_audited(survey)):
        walks = _as_walks(survey) if test is None else None
        audit, held_out_tracks = audit_with_tracks(
            survey, method, settings, unit, threads, progress, walks
        )
        tracks += held_out_tracks
        if test is None:
            report, areas = audit.report, audit.weak_areas
        else:  # where the test went, it knows better
            areas += [
                replace(area, reason=f"untested; without its own walk or stop, {area.reason}")
                for area in audit.weak_areas
                if not _is_visited(area, report)
            ]
    return SiteReport(
        title=str(title),
        date=date.today(),
        locator=locator,
        survey=survey if isinstance(survey, Survey) else None,
        sources=dict(sources or {}),
        report=report,
        tracks=tracks,
        audit=audit,
        weak_areas=areas[:_MOST_AREAS],
        verdicts=[report.meets(target) for target in targets],
        plans=plans,
    )


def _check_plans(plans: tuple[Plan, ...], survey: Survey | Locator) -> None:
    places = survey.places
    if not plans:
        return
    if places.xy is None:
        raise InputError("a plan needs positions to draw on it, and the survey has none")
    require_some_plan(plans, storey_rows(places))


def _as_walks(scans: Survey) -> Survey | None:
    """The scans with a device for each walk, if they are walks that can be followed."""
    groups = whole_groups(scans)
    if groups.kind != "walk" or scans.time is None or np.isnan(scans.time).any():
        return None
    return scans if scans.device is not None else scans.replace(device=groups.of_scan)


def _is_visited(area: WeakArea, report: Report) -> bool:
    truth, inside = report.outcomes.truth, np.ones(report.scans, np.bool_)
    for field in ("floor", "building", *["label"] * (area.radius is None)):
        if (names := getattr(truth, field)) is not None and getattr(area, field) is not None:
            inside &= as_text(names) == as_text(np.array([getattr(area, field)]))
    if area.radius is not None and truth.xy is not None:
        middle = np.array([[area.x, area.y]])
        inside &= distances(truth.xy, middle, report.outcomes.coordinates) <= area.radius
    return bool(inside.sum() >= _VISIT)
