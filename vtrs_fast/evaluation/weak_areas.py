"""A report's weak areas, and whether each is a gap in the survey or has poor radio."""

from functools import partial

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.diagnostics.weak_areas import WeakArea, most_common, weak_areas
from vtrs_fast.evaluation.outcomes import Outcomes
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.units import length_with_unit
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.geo import on_plane
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.nearby import FloorTree, distance_bound
from vtrs_fast.survey.places import Locations
from vtrs_fast.text import counted

GAP = "gap"
POOR_RADIO = "poor_radio"

# These three are multiples of the typical error.
_WEAK_ERROR = 2.0  # An area is weak if its mean error is larger.
_ERROR_CAP = 6.0  # No scan counts for more. A wrong floor, or no fix, counts for this much.
_AREA_RADIUS = 3.0

_GAP_DISTANCE_RATIO = 1.5  # times the typical distance to the nearest training place
_MIN_GAP_TO_ERROR = 0.25  # A gap that is smaller, relative to the error, cannot be its cause.
_FEW_APS_RATIO = 0.7  # times the number of APs that a typical scan hears
_FAINT_DB = 8.0  # below the loudest reading of a typical scan

_MIN_PLACES_FOR_CIRCLES = 10  # With fewer places, each position stands for a room.
# A room is weak if its share of wrong answers is this many times the site's, within these limits.
_WEAK_ROOM_RATIO = 1.5
_WEAK_ROOM_MIN_SHARE = 0.15
_WEAK_ROOM_MAX_SHARE = 0.5
_FEW_SCANS_RATIO = 0.5  # times the number of scans that a typical room has


def distances_to_nearest(places: Locations, outcomes: Outcomes) -> Floats:
    """The distance from each test scan to the nearest of these places on its floor.

    It is infinite if that floor has none, and NaN if the scan has no true position.
    """
    truth = outcomes.truth
    if places.xy is None or truth.xy is None:
        return np.zeros(len(outcomes))
    has_position = ~np.isnan(truth.xy[:, 0])
    xy = on_plane(np.concatenate([places.xy, truth.xy[has_position]]), outcomes.coordinates)
    names = []
    for of_places, of_scans in ((places.floor, truth.floor), (places.building, truth.building)):
        if of_places is not None and of_scans is not None:
            both = [as_text(np.ma.getdata(of_places)), as_text(of_scans[has_position])]
            names.append(np.concatenate(both))
    floor, _ = group_rows(names, len(xy))
    place_xy, scan_xy = np.split(xy - xy[0], [len(places.xy)])
    place_floor, scan_floor = np.split(floor, [len(places.xy)])
    tree = FloorTree(place_xy, place_floor, distance_bound(xy))
    nearest, _ = tree.query(scan_xy, scan_floor, ranks=np.array([0]))
    distances = np.full(len(outcomes), np.nan)
    distances[has_position] = nearest[:, 0]
    return distances


def find_weak_areas(
    report: Report, training_distances: Floats, training_labels: Array | None
) -> list[WeakArea]:
    """Find the circles with large errors or, in a survey of rooms, the rooms that are confused.

    `training_distances` is from `distances_to_nearest`. A scan with NaN there is left out.
    """
    ignored = np.isnan(training_distances)
    if ignored.all():
        return []
    has_positions = report.mean is not None and report.places >= _MIN_PLACES_FOR_CIRCLES
    if "place" in report.outcomes.right and not has_positions:
        return _weak_rooms(report, ignored, training_labels)

    outcomes = report.outcomes
    if outcomes.errors is None:
        return []
    errors = outcomes.errors[~ignored]
    if not (errors > 0).any():
        return []
    typical_error = float(np.nanmedian(errors))
    if typical_error == 0:
        # Most fixes are exact. This scale makes an area weak if half of its fixes are not.
        typical_error = float(np.median(errors[errors > 0]) / _WEAK_ERROR**2)
    relative_errors = np.fmin(outcomes.errors / typical_error, _ERROR_CAP)
    badness = np.where(outcomes.on_right_floor, relative_errors, _ERROR_CAP)
    badness[ignored] = np.nan
    explain = _AreaExplainer(report, training_distances).explain
    radius = _AREA_RADIUS * typical_error
    return weak_areas(
        outcomes.truth, outcomes.coordinates, badness, radius, explain, above=_WEAK_ERROR
    )


class _AreaExplainer:
    """Finds the cause of an area's errors, by comparing its scans with those of the whole site."""

    def __init__(self, report: Report, training_distances: Floats) -> None:
        self._report = report
        self._training_distances = training_distances
        readings = report.outcomes.survey.readings.fresh(or_freshest=True)
        loudest = np.full(len(readings), -np.inf)
        np.maximum.at(loudest, readings.rows(), readings.rss)
        self._ap_counts = readings.counts[report.outcomes.rows]
        self._loudest_dbm = loudest[report.outcomes.rows]

    def explain(self, rows: Ints) -> tuple[str, str]:
        """The cause of the area with these scans, and the reason in words."""
        area = self._report.part(rows)
        symptoms = _symptoms(area)
        if not _low_median(self._ap_counts[rows]):
            return POOR_RADIO, f"{symptoms}. {_poor_radio_advice('most scans hear no AP')}"
        gap_advice = self._gap_advice(rows, area)
        if gap_advice is not None:
            return GAP, f"{symptoms}. A gap in the survey: {gap_advice}"
        return POOR_RADIO, f"{symptoms}. {_poor_radio_advice(self._radio_problem(rows))}"

    def _gap_advice(self, rows: Ints, area: Report) -> str | None:
        """None unless the area lies unusually far from the training scans."""
        distance = _low_median(self._training_distances[rows])
        typical = _low_median(self._training_distances)
        if distance == np.inf:
            return "nothing else is on this floor. Survey it"
        is_unusual = distance > _GAP_DISTANCE_RATIO * typical
        explains_error = distance > _MIN_GAP_TO_ERROR * (area.median or 0)
        if not (is_unusual and explains_error):
            return None
        return (
            f"the nearest other scans are {length_with_unit(distance, area.unit)} away "
            f"(usually {length_with_unit(typical, area.unit)}). Survey more here"
        )

    def _radio_problem(self, rows: Ints) -> str:
        aps = int(_low_median(self._ap_counts[rows]))
        typical_aps = int(_low_median(self._ap_counts))
        if aps < _FEW_APS_RATIO * typical_aps:
            return f"a scan hears {counted(aps, 'AP')}, and usually {typical_aps}"
        loudest = _low_median(self._loudest_dbm[rows])
        typical_loudest = _low_median(self._loudest_dbm)
        if loudest < typical_loudest - _FAINT_DB:
            return f"the loudest AP is at {loudest:.0f} dBm, and usually {typical_loudest:.0f}"
        return "it is surveyed closely enough, but is unsteady or sounds like other places"


def _low_median(values: Array) -> float:
    """The median without NaN. It never averages two values, since one may be infinite."""
    return float(np.quantile(values[~np.isnan(values)], 0.5, method="lower"))


def _symptoms(area: Report) -> str:
    symptoms = []
    if area.mean is not None:
        symptoms.append(f"mean error {length_with_unit(area.mean, area.unit)}")
    wrong_floor_share = np.mean(area.outcomes.located & ~area.outcomes.on_right_floor)
    if wrong_floor_share:
        symptoms.append(f"{wrong_floor_share:.0%} on a wrong floor")
    if area.unlocated:
        symptoms.append(f"{area.unlocated / area.scans:.0%} not located")
    return ", ".join(symptoms)


def _poor_radio_advice(problem: str) -> str:
    return f"Poor radio: {problem}. More scans will help little; another AP would"


def _weak_rooms(report: Report, ignored: Array, training_labels: Array | None) -> list[WeakArea]:
    outcomes = report.outcomes
    is_wrong = np.where(ignored, np.nan, ~outcomes.right["place"])
    threshold = np.clip(
        _WEAK_ROOM_RATIO * np.nanmean(is_wrong), _WEAK_ROOM_MIN_SHARE, _WEAK_ROOM_MAX_SHARE
    )
    rooms = Locations(None, outcomes.truth.floor, outcomes.truth.building, outcomes.truth.label)
    explain = partial(_explain_room, outcomes, training_labels)
    return weak_areas(rooms, outcomes.coordinates, is_wrong, 0, explain, above=float(threshold))


def _explain_room(outcomes: Outcomes, training_labels: Array | None, rows: Ints) -> tuple[str, str]:
    """The cause of the wrong answers in the room with these scans, and the reason in words."""
    wrong = rows[~outcomes.right["place"][rows]]
    symptom = f"{len(wrong) / len(rows):.0%} of the answers are wrong"
    answered = wrong[outcomes.located[wrong]]
    if len(answered):
        symptom += f", mostly {most_common(outcomes.fixes.label, answered)}"
    if training_labels is not None:
        room = str(most_common(outcomes.truth.label, rows))
        scans = int(np.count_nonzero(as_text(training_labels) == room))
        _, scans_of_rooms = np.unique(training_labels, return_counts=True)
        typical = np.median(scans_of_rooms)
        if scans < _FEW_SCANS_RATIO * typical:
            problem = f"it has {counted(scans, 'scan')}, and a usual room {typical:.0f}"
            return GAP, f"{symptom}. A gap in the survey: {problem}. Survey more here"
    return POOR_RADIO, f"{symptom}. Poor radio: it sounds like other rooms. Another AP would help"
