"""`audit`: judging a survey by its own scans."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from vtrs_fast.arrays import Bools
from vtrs_fast.diagnostics.weak_areas import WeakArea
from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.cross_validation import can_cross_validate, cross_validate
from vtrs_fast.evaluation.display import Printout
from vtrs_fast.evaluation.misplaced import Suspect, find_suspects
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.report_tables import one_line_summary, report_printout
from vtrs_fast.evaluation.scoring import require_scans
from vtrs_fast.evaluation.units import unit_of
from vtrs_fast.evaluation.weak_areas import distances_to_nearest, find_weak_areas
from vtrs_fast.methods.arguments import MethodLike, Settings
from vtrs_fast.methods.protocol import Progress
from vtrs_fast.methods.registry import DEFAULT_METHOD
from vtrs_fast.survey.places import Locations
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted

_PRINTED_SUSPECTS = 10
# A suspect can spoil the fixes of scans this many median errors from where it was really taken.
_AFFECTED_RADIUS = 3.0


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """The result of `audit`. Print it to see the report and both lists.

    Attributes
    ----------
    report : Report
        The accuracy on every scan, in the survey's order. Each scan was located by a model that
        was fitted without its walk or stop.
    suspects : list of Suspect
        The walks or stops that seem to be recorded in the wrong place, worst first.
    weak_areas : list of WeakArea
        Up to ten areas with large errors, worst first. Each has a `cause` and a `reason`.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> audit = vf.audit(vf.simulate(floors=1, places_per_floor=12, scans_per_place=2))
    >>> audit.report.scans, audit.suspects
    (24, [])
    """

    report: Report
    suspects: list[Suspect]
    weak_areas: list[WeakArea]

    def to_dict(self) -> dict[str, Any]:
        """Give the whole audit in JSON's types.

        Returns
        -------
        dict
            The attributes under their own names.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> audit = vf.audit(vf.simulate(floors=1, places_per_floor=12, scans_per_place=2))
        >>> list(audit.to_dict())
        ['report', 'suspects', 'weak_areas']
        """
        return {
            "report": self.report.to_dict(),
            "suspects": [suspect.to_dict() for suspect in self.suspects],
            "weak_areas": [area.to_dict() for area in self.weak_areas],
        }

    def __repr__(self) -> str:
        suspects = counted(len(self.suspects), "suspect")
        areas = counted(len(self.weak_areas), "weak area")
        return f"<Audit of {one_line_summary(self.report)}; {suspects}, {areas}>"

    def __str__(self) -> str:
        return self._printout().text()

    def _repr_html_(self) -> str:
        return self._printout().html()

    def _printout(self) -> Printout:
        suspects = [str(suspect) for suspect in self.suspects[:_PRINTED_SUSPECTS]]
        if len(self.suspects) > _PRINTED_SUSPECTS:
            suspects.append(f"and {len(self.suspects) - _PRINTED_SUSPECTS:,} more")
        lists = {
            "Recorded in the wrong place?": suspects,
            "Weak areas": [str(area) for area in self.weak_areas],
        }
        return replace(report_printout(self.report), lists=lists)


def audit(
    survey: Survey,
    method: MethodLike = DEFAULT_METHOD,
    *,
    unit: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Settings],
) -> Audit:
    """Estimate a survey's accuracy from its own scans, and find where it is weak or wrong.

    The walks or stops are dealt into folds, and each fold is located by a model of the others. So
    an audit takes up to eight fits.

    Parameters
    ----------
    survey : Survey
        It needs positions or labels, and at least two walks or stops.
    method : str or scikit-learn estimator, default "graded"
    unit : str, optional
        The name of the unit of x and y, such as "m" or "ft". It converts nothing.
    threads : int, optional
        The most threads to use.
    progress : callable, optional
        It is called as `progress(stage, share_done)`.
    **settings
        The method's settings, as for `fit`.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> audit = vf.audit(vf.simulate(floors=1, places_per_floor=12, scans_per_place=2), unit="m")
    >>> audit.report.split, audit.report.leaked
    ('place', 0)
    """
    result, _ = audit_with_tracks(survey, method, settings, unit, threads, progress)
    return result


def audit_with_tracks(
    survey: Survey,
    method: MethodLike,
    settings: Mapping[str, Any],
    unit: str | None,
    threads: int | None,
    progress: Progress | None,
    walks: Survey | None = None,
) -> tuple[Audit, list[Report]]:
    """The audit, and reports on live and smoothed tracks that reuse its fits.

    `walks` is the survey's scans with a device for each walk. Without it there are no tracks.
    """
    require_scans("survey", survey)
    if survey.xy is None and survey.label is None:
        raise InputError("the survey has neither positions nor labels, so it cannot be audited")
    if not can_cross_validate(survey):
        raise InputError(
            "cannot audit the survey: its scans are all of one walk or stop, or near copies"
        )
    unit = unit_of(survey.coordinates, unit)
    held_out = cross_validate(survey, method, settings, unit, threads, progress, walks)
    report = held_out.report
    suspects = find_suspects(report, held_out.groups, held_out.training_distances)
    # The errors that a suspect causes say nothing about the area, so those scans are left out.
    distances = np.where(_affected_by(suspects, report), np.nan, held_out.training_distances)
    areas = find_weak_areas(report, distances, survey.label)
    if progress:
        progress("auditing", 1.0)
    return Audit(report, suspects, areas), held_out.tracks


def _affected_by(suspects: list[Suspect], report: Report) -> Bools:
    """The suspects' own scans, and the scans near where the suspects were really taken.

    Those neighbours match a suspect's readings, so their fixes are drawn to its wrong position.
    """
    is_suspect = np.zeros(report.scans, np.bool_)
    for suspect in suspects:
        is_suspect[suspect.scans] = True
    if not suspects or not report.median:
        return is_suspect
    fixes = report.outcomes.fixes[is_suspect & report.outcomes.located]
    real_places = Locations(fixes.xy, fixes.floor, fixes.building, None)
    distances = distances_to_nearest(real_places, report.outcomes)
    return is_suspect | (distances < _AFFECTED_RADIUS * report.median)
