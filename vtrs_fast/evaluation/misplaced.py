"""Finding the walks and stops that seem to be recorded in the wrong place.

A large error alone is not enough, because a walk through an unsurveyed area has one too. The scans
of a misplaced walk are also much more similar to scans elsewhere than to any near their recorded
positions.
"""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints, frozen
from vtrs_fast.diagnostics.weak_areas import central_position, describe_location, most_common
from vtrs_fast.evaluation.name_matching import none_if_blank
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.units import length_with_unit
from vtrs_fast.locator.fixes import Fixes
from vtrs_fast.methods.targets import QUIET_DBM
from vtrs_fast.plotting.plans import Name
from vtrs_fast.survey.geo import on_plane
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.nearby import subsample
from vtrs_fast.survey.places import NAME_FIELDS, Locations
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted, printable
from vtrs_fast.validation.grouping import Grouping, holds_out_places

# A similar scan within the support radius fully supports a recorded position, and one at twice
# that radius does not support it at all. The radius is the smaller of these two:
_RADIUS_IN_SMALL_ERRORS = 10.0  # times the lower quartile of the errors
_RADIUS_IN_HALVING_DISTANCES = 1.25  # times the distance at which the similarity halves

_CLOSE_FRACTION = 0.35  # Scans that are recorded within this part of the radius should be similar.
_SIMILARITY_NOISE = 0.02
_LARGE_SURVEY_SCANS = 30_000  # Above this, the typical similarity comes from a smaller sample.

_MIN_OUTLIER_SHARE = 0.6  # A group is examined only if this share of its fixes are far off.
_MAX_EXAMINED_GROUPS = 256
_MAX_EXAMINED_SCANS = 24  # of each group
_MAX_COUNTED_SCANS = 40  # More scans in a group add no certainty.
_CONFUSION_PENALTY = 8.0  # Where wrong floors or rooms are common, one more is weak evidence.
_MIN_SCORE = 2.1

_GROUP_NOUNS = {"stretch": "stretch of a walk", "place": "stop", "burst": "run of scans"}


@dataclass(frozen=True, eq=False)
class Suspect:
    """A walk or a stop that seems to be recorded in the wrong place. It prints as a sentence.

    Attributes
    ----------
    kind : str
        What it is, such as "walk" or "stop".
    device : str, number or None
    x, y, floor, building, label
        Where it was recorded. A field that the survey lacks is None.
    located : dict
        The same five fields, for where its scans are located.
    score : float
        The strength of the evidence.
    reason : str
    scans : ndarray of int
        Its row numbers in the survey.
    """

    kind: str
    device: Name | None
    x: float | None
    y: float | None
    floor: Name | None
    building: Name | None
    label: Name | None
    located: dict[str, Name | None]
    score: float
    reason: str
    scans: Ints = field(repr=False)

    @property
    def where(self) -> str:
        """Where it was recorded, in words."""
        return describe_location(self.x, self.y, self.floor, self.building, self.label)

    @property
    def which(self) -> str:
        """Which scans it has, in words."""
        device = "" if self.device is None else f" of device {self.device}"
        return f"{self.kind}{device} ({counted(len(self.scans), 'scan')} from scan {self.scans[0]})"

    def to_dict(self) -> dict[str, Any]:
        """Every attribute, in JSON's types."""
        return asdict(self) | {"scans": self.scans.tolist()}

    def __str__(self) -> str:
        return printable(f"{self.which}, recorded at {self.where}: {self.reason}")


def find_suspects(report: Report, groups: Grouping, training_distances: Floats) -> list[Suspect]:
    """The suspects, worst first. The arguments are those that `cross_validate` returns."""
    outcomes = report.outcomes
    group = groups.of_scan
    errors = np.asarray(outcomes.errors)
    small_error = None
    if holds_out_places(outcomes.survey) and report.max:
        small_error = float(np.quantile(errors[errors > 0], 0.25))
    similarity = _ScanSimilarity(outcomes.survey, group, small_error)

    located = outcomes.located
    if small_error is None and "place" in outcomes.right:
        has_wrong_name = located & ~outcomes.right["place"]
        is_outlier = has_wrong_name
    else:
        has_wrong_name = located & ~outcomes.on_right_floor
        tolerance = 0 if small_error is None else similarity.support_radius
        is_outlier = has_wrong_name | (errors > tolerance)

    suspects = []
    for number in _groups_to_examine(group, is_outlier, located):
        in_group = group == number
        rows = np.flatnonzero(in_group & located)
        evidence = similarity.evidence_against(rows, training_distances)
        confusion = has_wrong_name[rows].mean() * has_wrong_name[~in_group].mean()
        weight = min(len(rows), _MAX_COUNTED_SCANS) ** 0.5
        score = float(evidence * weight / (1 + _CONFUSION_PENALTY * confusion))
        if score >= _MIN_SCORE:
            kind = _GROUP_NOUNS.get(groups.kind, groups.kind)
            outliers = rows[is_outlier[rows]]
            suspects.append(_make_suspect(report, kind, np.flatnonzero(in_group), outliers, score))
    return sorted(suspects, key=lambda suspect: -suspect.score)


def _groups_to_examine(group: Array, is_outlier: Array, located: Array) -> Array:
    """The groups whose fixes are mostly outliers, the most likely suspects first."""
    outliers = np.bincount(group, is_outlier)
    shares = outliers / np.maximum(np.bincount(group, located), 1)
    order = np.argsort(-shares * np.sqrt(outliers), kind="stable")
    candidates: Array = order[shares[order] >= _MIN_OUTLIER_SHARE]
    return candidates[:_MAX_EXAMINED_GROUPS]


class _ScanSimilarity:
    """The cosine similarity between the scans of different groups.

    `small_error` is the lower quartile of the errors. It is None in a survey of rooms, where two
    scans are either in the same room or infinitely far apart.
    """

    def __init__(self, survey: Survey, group: Array, small_error: float | None) -> None:
        self._group = group
        self._vectors = _unit_vectors(survey)
        self._vectors_by_ap = self._vectors.T.tocsr()
        room = survey.places.of_scan if small_error is None else None
        self._floor_or_room, _ = group_rows((survey.building, survey.floor, room), len(survey))
        self._xy = np.zeros((len(survey), 2))
        if small_error is not None and survey.xy is not None:
            self._xy = on_plane(survey.xy, survey.coordinates)

        sample = subsample(np.arange(len(survey)))
        small_sample = sample[::4]
        best_matches = []
        for row in sample if len(survey) < _LARGE_SURVEY_SCANS else small_sample:
            similarities, _ = self._compare(row)
            best_matches.append(similarities.max(initial=0))
        self._good_match, typical_match = np.quantile(best_matches, [0.25, 0.5])

        self.support_radius = np.inf
        if small_error is not None:
            self.support_radius = _RADIUS_IN_SMALL_ERRORS * small_error
            halving = np.median([self._range_of(row, typical_match / 2) for row in small_sample])
            if halving > 0:
                radius = _RADIUS_IN_HALVING_DISTANCES * float(halving)
                self.support_radius = min(self.support_radius, radius)

    def _compare(self, row: int) -> tuple[Array, Floats]:
        """A scan's similarity to the other groups' scans that share an AP, and their distances."""
        products = self._vectors[row : row + 1] @ self._vectors_by_ap
        in_other_group = self._group[products.indices] != self._group[row]
        others = products.indices[in_other_group]
        distances = np.hypot(*(self._xy[others] - self._xy[row]).T)
        distances[self._floor_or_room[others] != self._floor_or_room[row]] = np.inf
        return products.data[in_other_group], distances

    def _range_of(self, row: int, min_similarity: float) -> float:
        """The radius around a scan that holds as many scans as are this similar on its floor."""
        similarities, distances = self._compare(row)
        count = np.count_nonzero((similarities > min_similarity) & (distances < np.inf))
        if count == len(distances):
            return np.inf
        return float(np.partition(distances, count)[count])

    def evidence_against(self, rows: Ints, training_distances: Floats) -> float:
        """How much better these scans match elsewhere than at their recorded positions.

        It is the mean log ratio of a scan's dissimilarity to its best match nearby, and to its best
        match anywhere.
        """
        step = math.ceil(len(rows) / _MAX_EXAMINED_SCANS)
        log_ratios = []
        for row in rows[::step].tolist():
            similarities, distances = self._compare(row)
            if self.support_radius == np.inf:
                support = distances == 0
            else:
                support = np.clip(2 - distances / self.support_radius, 0, 1)
            best_nearby = (similarities * support).max(initial=0)
            best_anywhere = similarities.max(initial=0)
            ceiling = 1 + _SIMILARITY_NOISE
            log_ratio = np.log((ceiling - best_nearby) / (ceiling - best_anywhere))
            has_good_match = best_anywhere >= self._good_match
            has_neighbour = training_distances[row] < _CLOSE_FRACTION * self.support_radius
            if not (has_good_match or has_neighbour):
                log_ratio /= 2  # The scan may simply come from an unsurveyed area.
            log_ratios.append(log_ratio)
        return float(np.mean(log_ratios))


def _unit_vectors(survey: Survey) -> Any:
    """A sparse row of length 1 for each scan, from the squares of its readings above the noise."""
    table = survey.readings.fresh(or_freshest=True).sparse().copy()
    table.data = np.maximum(table.data - QUIET_DBM, 0) ** 2
    norms = np.sqrt(table.power(2).sum(axis=1))
    table.data /= np.repeat(np.maximum(norms, 1), np.diff(table.indptr))
    return table.astype(np.float32)


def _make_suspect(report: Report, kind: str, rows: Ints, outliers: Ints, score: float) -> Suspect:
    outcomes = report.outcomes
    recorded = _typical_location(outcomes.truth, outliers, outcomes.coordinates)
    located = _typical_location(outcomes.fixes, outliers, outcomes.coordinates)
    reason = f"it sounds like {describe_location(**located)}"
    is_same_floor = all(located[name] in (None, recorded[name]) for name in ("floor", "building"))
    if is_same_floor and outcomes.errors is not None:
        distance = float(np.median(outcomes.errors[outliers]))
        reason += f", {length_with_unit(distance, report.unit)} away"
    device = none_if_blank(most_common(outcomes.survey.device, rows))
    return Suspect(
        kind, device, **recorded, located=located, score=score, reason=reason, scans=frozen(rows)
    )


def _typical_location(table: Locations | Fixes, rows: Ints, coordinates: str) -> dict[str, Any]:
    """The central position of these rows, and their most common floor, building and label."""
    x, y = central_position(table.xy, rows, coordinates)
    names = {field: most_common(getattr(table, field), rows) for field in NAME_FIELDS}
    return {"x": x, "y": y, **names}
