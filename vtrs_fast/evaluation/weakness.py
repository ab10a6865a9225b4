"""A report's weak areas, and whether each is a gap in the survey or has poor radio."""

from functools import partial

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.units import shown_length
from vtrs_fast.survey.areas import WeakArea, commonest, weak_areas
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.geo import on_plane
from vtrs_fast.survey.places import Whereabouts, group_rows
from vtrs_fast.text import counted

GAP, POOR_RADIO = "gap", "poor_radio"

# In usual errors: what makes an area weak, the most that one scan counts for, and an area's radius.
_WEAK, _WORST, _RADIUS = 2.0, 6.0, 3.0
_WIDE_GAP = 1.5  # times the usual distance to the nearest training scan
_GAP_EXPLAINS = 0.25  # a gap under this share of the error is not its cause
_FEW_APS, _FAINT_DB = 0.7, 8.0  # against the usual scan's
_FEW_PLACES = 10  # with fewer, positions stand for rooms
_WEAK_ROOM, _THIN_ROOM = 0.15, 0.5  # its share of wrong answers; of the usual room's scans


def gaps_to(surveyed: Whereabouts, outcomes: Outcomes) -> Floats:
    """Each test scan's distance to the nearest surveyed place of its floor; infinite if none."""
    from scipy.spatial import cKDTree

    truth = outcomes.truth
    if surveyed.xy is None or truth.xy is None:
        return np.zeros(len(outcomes))
    placed, count = ~np.isnan(truth.xy[:, 0]), len(surveyed.xy)
    xy = on_plane(np.concatenate([surveyed.xy, truth.xy[placed]]), outcomes.coordinates)
    pairs = ((surveyed.floor, truth.floor), (surveyed.building, truth.building))
    names = [
        np.concatenate([as_text(np.ma.getdata(ours)), as_text(theirs[placed])])
        for ours, theirs in pairs
        if ours is not None and theirs is not None
    ]
    extent = 2 * float(np.ptp(xy, axis=0).sum()) or 1.0
    points = np.column_stack([xy - xy[0], 2 * extent * group_rows(names, len(xy))[0]])
    gaps = np.full(len(outcomes), np.nan)
    gaps[placed] = cKDTree(points[:count]).query(points[count:], distance_upper_bound=extent)[0]
    return gaps


def find_weak_areas(report: Report, gaps: Floats, labels: Array | None) -> list[WeakArea]:
    """`gaps` is NaN for a scan to leave out. `labels` are those of the training scans."""
    outcomes, skipped = report.outcomes, np.isnan(gaps)
    truth, coordinates = outcomes.truth, outcomes.coordinates
    if skipped.all():
        return []
    has_points = report.mean is not None and report.places >= _FEW_PLACES
    if "place" in outcomes.right and not has_points:
        wrong = np.where(skipped, np.nan, ~outcomes.right["place"])
        rooms = Whereabouts(None, truth.floor, truth.building, truth.label)
        above = max(_WEAK_ROOM, min(1.5 * np.nanmean(wrong), 0.5))
        return weak_areas(
            rooms, coordinates, wrong, 0, partial(_of_room, report, labels), above=above
        )
    if outcomes.errors is None or not (outcomes.errors[~skipped] > 0).any():
        return []
    errors = outcomes.errors[~skipped]
    usual = float(np.nanmedian(errors) or np.median(errors[errors > 0]) / _WEAK**2)
    badness = np.where(outcomes.on_right_storey, np.fmin(outcomes.errors / usual, _WORST), _WORST)
    badness[skipped] = np.nan
    explain = _Explainer(report, gaps)
    return weak_areas(truth, coordinates, badness, _RADIUS * usual, explain, above=_WEAK)


class _Explainer:
    def __init__(self, report: Report, gaps: Floats) -> None:
        self._report, self._gaps = report, gaps
        readings = report.outcomes.survey.readings.fresh(or_freshest=True)
        loudest = np.full(len(readings), -np.inf)
        np.maximum.at(loudest, readings.rows(), readings.rss)
        self._heard = readings.counts[report.outcomes.rows]
        self._loudest = loudest[report.outcomes.rows]

    def __call__(self, rows: Ints) -> tuple[str, str]:
        part, length = self._report.part(rows), partial(shown_length, unit=self._report.unit)
        faults = [] if part.mean is None else [f"mean error {length(part.mean)}"]
        if astray := np.mean(~part.outcomes.on_right_storey & part.outcomes.located):
            faults.append(f"{astray:.0%} on a wrong floor")
        if part.unlocated:
            faults.append(f"{part.unlocated / part.scans:.0%} not located")
        (gap, usual_gap), (heard, usual_heard), (loudest, usual_loudest) = (
            [
                np.quantile(each[~np.isnan(each)], 0.5, method="lower")
                for each in (values[rows], values)
            ]
            for values in (self._gaps, self._heard, self._loudest)
        )
        cause, remedy = POOR_RADIO, "Poor radio: {}. More scans will help little; another AP would"
        if not heard:
            why = "most scans hear no AP"
        elif gap == np.inf:
            cause, remedy, why = (
                GAP,
                "A gap in the survey: {}. Survey it",
                "nothing else is on this floor",
            )
        elif gap > _WIDE_GAP * usual_gap and gap > _GAP_EXPLAINS * (part.median or 0):
            cause, remedy = GAP, "A gap in the survey: {}. Survey more here"
            why = f"the nearest other scans are {length(gap)} away (usually {length(usual_gap)})"
        elif heard < _FEW_APS * usual_heard:
            why = f"a scan hears {counted(int(heard), 'AP')}, and usually {usual_heard}"
        elif loudest < usual_loudest - _FAINT_DB:
            why = f"the loudest AP is at {loudest:.0f} dBm, and usually {usual_loudest:.0f}"
        else:
            why = "it is surveyed closely enough, but is unsteady or sounds like other places"
        return cause, f"{', '.join(faults)}. {remedy.format(why)}"


def _of_room(report: Report, labels: Array | None, rows: Ints) -> tuple[str, str]:
    outcomes = report.outcomes
    wrong = rows[~outcomes.right["place"][rows]]
    fault = f"{len(wrong) / len(rows):.0%} of the answers are wrong"
    if len(named := wrong[outcomes.located[wrong]]):
        fault += f", mostly {commonest(outcomes.fixes.label, named)}"
    if labels is not None:
        own = np.count_nonzero(as_text(labels) == str(commonest(outcomes.truth.label, rows)))
        usual = np.median(np.unique(labels, return_counts=True)[1])
        if own < _THIN_ROOM * usual:
            why = f"it has {counted(int(own), 'scan')}, and a usual room {usual:.0f}"
            return GAP, f"{fault}. A gap in the survey: {why}. Survey more here"
    return POOR_RADIO, f"{fault}. Poor radio: it sounds like other rooms. Another AP would help"
