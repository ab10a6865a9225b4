"""`site_report`: the results of a site, for the page that a client is given."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any, Unpack

import numpy as np

from vtrs_fast._util.files import StrPath, replacing
from vtrs_fast.diagnostics.weak_areas import WeakArea
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.auditing import audit_with_tracks
from vtrs_fast.evaluation.cross_validation import can_cross_validate
from vtrs_fast.evaluation.page_content import page_content
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.report_tables import one_line_summary
from vtrs_fast.evaluation.scoring import evaluate, require_scans
from vtrs_fast.evaluation.site_findings import SiteFindings
from vtrs_fast.evaluation.targets import read_target
from vtrs_fast.evaluation.units import unit_of
from vtrs_fast.evaluation.weak_areas import distances_to_nearest, find_weak_areas
from vtrs_fast.locator.fitting import fit
from vtrs_fast.locator.locator import Locator
from vtrs_fast.methods.arguments import MethodLike, Settings
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.plotting.client_page import render_page
from vtrs_fast.plotting.figures import require_matplotlib
from vtrs_fast.plotting.plans import Plan, Plans, read_plans, require_some_plan
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.places import rows_by_floor
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted
from vtrs_fast.validation.grouping import whole_groups

_MAX_WEAK_AREAS = 10
_MIN_SCANS_TO_TEST_AN_AREA = 3


class SiteReport(SiteFindings):
    """The result of `site_report`. `save` writes it as a page for a client.

    Attributes
    ----------
    passed : bool
        Whether single fixes meet every target.
    verdicts : list of Verdict
        One for each target.
    report : Report
        The accuracy on the test survey, or else that of the audit.
    tracks : list of Report
        The same for live and smoothed tracks, if the scans are walks with times.
    weak_areas : list of WeakArea
        Where to survey next, worst first.
    audit : Audit or None
    locator : Locator
    survey : Survey or None
        It is None if a fitted locator was given in its place.
    title, sources, plans
        As they were given.
    date : datetime.date
        When the report was made.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> locator = vf.fit(vf.simulate(floors=1, places_per_floor=30))
    >>> test = vf.simulate(floors=1, places_per_floor=10, visit=1)
    >>> site = vf.site_report(locator, test, targets="50% within 20 m", unit="m")
    >>> site.passed
    True
    """

    @property
    def passed(self) -> bool:
        """Whether single fixes meet every target."""
        return all(self.verdicts)

    def html(self) -> str:
        """Give the page. It loads nothing else and runs no script.

        Returns
        -------
        str

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> locator = vf.fit(vf.simulate(floors=1, places_per_floor=30))
        >>> test = vf.simulate(floors=1, places_per_floor=10, visit=1)
        >>> site = vf.site_report(locator, test, targets="50% within 20 m", unit="m")
        >>> "Pass: 50% within 20 m" in site.html()
        True
        """
        return render_page(page_content(self))

    def save(self, path: StrPath) -> None:
        """Write the page. If that fails, a file that is already there stays whole.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> locator = vf.fit(vf.simulate(floors=1, places_per_floor=30))
        >>> test = vf.simulate(floors=1, places_per_floor=10, visit=1)
        >>> site = vf.site_report(locator, test, targets="50% within 20 m", unit="m")
        >>> site.save("report.html")
        """
        with replacing(path) as file:
            file.write(self.html().encode())

    def to_dict(self) -> dict[str, Any]:
        """Give the results that the page shows, in JSON's types.

        Returns
        -------
        dict

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> locator = vf.fit(vf.simulate(floors=1, places_per_floor=30))
        >>> test = vf.simulate(floors=1, places_per_floor=10, visit=1)
        >>> site = vf.site_report(locator, test, targets="50% within 20 m", unit="m")
        >>> list(site.to_dict())
        ['report', 'tracks', 'verdicts', 'weak_areas', 'suspects']
        """
        suspects = None
        if self.audit is not None:
            suspects = [suspect.to_dict() for suspect in self.audit.suspects]
        return {
            "report": self.report.to_dict(),
            "tracks": [track.to_dict() for track in self.tracks],
            "verdicts": [verdict.to_dict() for verdict in self.verdicts],
            "weak_areas": [area.to_dict() for area in self.weak_areas],
            "suspects": suspects,
        }

    def __repr__(self) -> str:
        return f"<SiteReport {quoted(self.title)} on {one_line_summary(self.report)}>"


def site_report(
    survey: Survey | Locator,
    test: Survey | None = None,
    method: MethodLike = DEFAULT_METHOD,
    *,
    targets: str | Iterable[str] = (),
    plans: Plans | None = None,
    unit: str | None = None,
    title: str = "Indoor positioning report",
    sources: Mapping[str, str] | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> SiteReport:
    """Fit, audit and test a survey, for a page that a client can read.

    Parameters
    ----------
    survey : Survey or Locator
        A fitted locator needs `test`, and is not audited.
    test : Survey, optional
        The scans to judge on. Without them, the survey is judged on its own scans, as by `audit`.
    method : str or scikit-learn estimator, default "graded"
    targets : str or list of str, optional
        Such as "90% within 5 m" or "95% right floor".
    plans : Plan, path, or a list of these, optional
        Floor-plan images to draw the maps on.
    unit : str, optional
        The name of the unit of x and y, such as "m" or "ft". It converts nothing.
    title : str, optional
        The title of the page.
    sources : mapping, optional
        The names to show for the data, under the keys "survey" and "test".
    threads : int, optional
        The most threads to use.
    progress : callable, optional
        It is called as `progress(stage, share_done)`.
    **settings
        The method's settings, as for `fit`.

    Returns
    -------
    SiteReport

    Raises
    ------
    MissingExtraError
        Before any work, if the `plot` extra is not installed.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> locator = vf.fit(vf.simulate(floors=1, places_per_floor=30))
    >>> test = vf.simulate(floors=1, places_per_floor=10, visit=1)
    >>> site = vf.site_report(locator, test, targets="50% within 20 m", unit="m")
    >>> site.save("report.html")
    """
    require_matplotlib("the page for a client")
    _check_inputs(survey, test, has_method=bool(settings) or method != DEFAULT_METHOD)
    unit = unit_of(survey.coordinates, unit)
    floor_plans = _checked_plans(plans, survey)
    targets = [targets] if isinstance(targets, str) else list(targets)
    for target in targets:
        read_target(target, unit)  # This refuses a mistake before the long work.

    if isinstance(survey, Locator):
        training = None
        locator = survey
    else:
        training = survey
        locator = fit(survey, method, threads=threads, progress=progress, **settings)

    if test is None:
        assert training is not None
        walks = _as_walks(training)
        audit, tracks = audit_with_tracks(
            training, method, settings, unit, threads, progress, walks
        )
        report = audit.report
        areas = audit.weak_areas
    else:
        report = evaluate(locator, test, threads=threads, unit=unit)
        tracks = _track_reports(locator, test, threads, unit)
        training_distances = distances_to_nearest(locator.places, report.outcomes)
        labels = None if training is None else training.label
        areas = find_weak_areas(report, training_distances, labels)
        audit = None
        if training is not None and can_cross_validate(training):
            audit, _ = audit_with_tracks(training, method, settings, unit, threads, progress)
            areas += _untested_areas(audit.weak_areas, report)
    return SiteReport(
        title=str(title),
        date=date.today(),
        locator=locator,
        survey=training,
        sources=dict(sources or {}),
        report=report,
        tracks=tracks,
        audit=audit,
        weak_areas=areas[:_MAX_WEAK_AREAS],
        verdicts=[report.meets(target) for target in targets],
        plans=floor_plans,
    )


def _check_inputs(survey: Survey | Locator, test: Survey | None, has_method: bool) -> None:
    if not isinstance(survey, Locator):
        require_scans("survey", survey)
    elif test is None:
        raise InputError("a model needs test scans to be judged on: give those, or its survey")
    elif has_method:
        raise InputError("a model is already fitted, so it takes no method or settings")
    if test is not None:
        require_scans("test", test)


def _checked_plans(sources: Plans | None, survey: Survey | Locator) -> tuple[Plan, ...]:
    plans = read_plans(sources)
    if plans:
        if survey.places.xy is None:
            raise InputError("a plan needs positions to draw on it, and the survey has none")
        require_some_plan(plans, rows_by_floor(survey.places))
    return plans


def _track_reports(locator: Locator, test: Survey, threads: int | None, unit: str) -> list[Report]:
    """The reports on live and smoothed tracks, if the test scans can be tracked."""
    walks = _as_walks(test)
    if walks is None:
        return []
    live = evaluate(locator, walks, threads=threads, track=True, unit=unit)
    smoothed = evaluate(locator, walks, threads=threads, smooth=True, unit=unit)
    return [live, smoothed]


def _as_walks(scans: Survey) -> Survey | None:
    """The scans with a device for each walk. It is None unless they are walks with times."""
    groups = whole_groups(scans)
    if groups.kind != "walk" or scans.time is None or np.isnan(scans.time).any():
        return None
    return scans if scans.device is not None else scans.replace(device=groups.of_scan)


def _untested_areas(audit_areas: list[WeakArea], report: Report) -> list[WeakArea]:
    """The audit's weak areas that the test did not visit. Elsewhere the test is better evidence."""
    return [
        replace(area, reason=f"untested; without its own walk or stop, {area.reason}")
        for area in audit_areas
        if _scans_in(area, report) < _MIN_SCANS_TO_TEST_AN_AREA
    ]


def _scans_in(area: WeakArea, report: Report) -> int:
    """How many of the report's scans were taken in a circle or in a room."""
    truth = report.outcomes.truth
    inside = np.ones(report.scans, np.bool_)
    fields = ["floor", "building"]
    if area.radius is None:
        fields.append("label")
    elif truth.xy is not None:
        centre = np.array([[area.x, area.y]])
        inside &= distances(truth.xy, centre, report.outcomes.coordinates) <= area.radius
    for field in fields:
        names = getattr(truth, field)
        area_name = getattr(area, field)
        if names is not None and area_name is not None:
            inside &= as_text(names) == as_text(np.array([area_name]))
    return int(inside.sum())
