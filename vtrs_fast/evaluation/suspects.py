"""Walks and stops that seem to be recorded in the wrong place.

A large error alone does not show one, since a walk through unsurveyed ground has that too. A
misplaced walk also sounds far more like scans elsewhere than like any near where it was recorded.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints, frozen
from vtrs_fast.evaluation.report import Report
from vtrs_fast.evaluation.units import shown_length
from vtrs_fast.methods.targets import QUIET_DBM
from vtrs_fast.survey.areas import central, commonest, described
from vtrs_fast.survey.geo import on_plane
from vtrs_fast.survey.grouping import Grouping, holds_out_places
from vtrs_fast.survey.nearby import probes
from vtrs_fast.survey.places import NAME_FIELDS, group_rows
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted, printable

# A match within reach speaks fully for a position, and one at twice that not at all. The reach is
# the less of these times the error's lower quartile, and the distance at which likeness halves.
_REACH_ERRORS, _REACH_FADINGS = 10.0, 1.25
_BESIDE = 0.35  # of the reach; a scan recorded this near should sound alike
_ASTRAY = 0.6  # of a group's scans must be located out of reach, for it to be examined
_EXAMINED, _SAMPLED = 256, 24  # groups at most, and scans of each
_MANY = 30_000  # scans, past which fewer are tried to learn what is usual
_NOISE = 0.02  # of a likeness
_COUNTED = 40  # more scans add no certainty
_DOUBT = 8.0  # where the other scans often get a wrong floor or room, one more shows little
_LEAST_SCORE = 2.1
_NOUNS = {"stretch": "stretch of a walk", "place": "stop", "burst": "run of scans"}


@dataclass(frozen=True, eq=False)
class Suspect:
    """A walk or a stop, where it was recorded, and where its scans put it."""

    kind: str
    device: Any
    x: float | None
    y: float | None
    floor: Any
    building: Any
    label: Any
    located: dict[str, Any]  # the same five fields
    score: float  # it grows with the evidence
    reason: str
    scans: Ints = field(repr=False)  # row numbers

    @property
    def where(self) -> str:
        return described(self.x, self.y, self.floor, self.building, self.label)

    @property
    def which(self) -> str:
        whose = "" if self.device is None else f" of device {self.device}"
        return f"{self.kind}{whose} ({counted(len(self.scans), 'scan')} from scan {self.scans[0]})"

    def to_dict(self) -> dict[str, Any]:
        """Every field, in JSON's types."""
        return vars(self) | {"scans": self.scans.tolist()}

    def __str__(self) -> str:
        return printable(f"{self.which}, recorded at {self.where}: {self.reason}")


class _Evidence:
    """How alike scans of different groups are: the cosine between their powers."""

    def __init__(self, survey: Survey, group: Array, error: float | None) -> None:
        """`error` is its lower quartile; None where a scan's place is its room."""
        table = survey.readings.fresh(or_freshest=True).sparse().copy()
        table.data = np.maximum(table.data - QUIET_DBM, 0) ** 2
        lengths = np.sqrt(table.power(2).sum(axis=1))
        table.data /= np.repeat(np.maximum(lengths, 1), np.diff(table.indptr))
        self._table, self._group = table.astype(np.float32), group
        self._by_ap = self._table.T.tocsr()
        room = None if error else survey.places.of_scan
        self._storey = group_rows((survey.building, survey.floor, room), len(survey))[0]
        self._xy = np.zeros((len(survey), 2))
        if error and survey.xy is not None:
            self._xy = on_plane(survey.xy, survey.coordinates)
        tried = probes(np.arange(len(survey)))
        best = [
            self._matches(row)[0].max(initial=0)
            for row in tried[:: 1 if len(survey) < _MANY else 4]
        ]
        self._fair, usual = np.quantile(best, [0.25, 0.5])
        self.reach = np.inf
        if error:
            fading = np.median([self._fading(row, usual / 2) for row in tried[::4]])
            self.reach = min(_REACH_ERRORS * error, _REACH_FADINGS * fading or np.inf)

    def _matches(self, row: int) -> tuple[Array, Floats]:
        """The likeness of other groups' scans that share an AP, and how far off they were taken."""
        alike = self._table[row : row + 1] @ self._by_ap
        others = self._group[alike.indices] != self._group[row]
        other = alike.indices[others]
        apart = np.hypot(*(self._xy[other] - self._xy[row]).T)
        return alike.data[others], np.where(self._storey[other] == self._storey[row], apart, np.inf)

    def _fading(self, row: int, likeness: float) -> float:
        """The distance within which as many scans lie as are this alike on its storey."""
        alike, apart = self._matches(row)
        count = np.count_nonzero((alike > likeness) & (apart < np.inf))
        return float(np.partition(apart, count)[count]) if count < len(apart) else np.inf

    def lead(self, rows: Ints, gaps: Floats) -> float:
        """The mean log of how much more a scan differs from those nearby than from any."""
        leads = []
        for row in rows[:: -(-len(rows) // _SAMPLED)].tolist():
            alike, apart = self._matches(row)
            near = apart == 0 if self.reach == np.inf else np.clip(2 - apart / self.reach, 0, 1)
            here, anywhere = (alike * near).max(initial=0), alike.max(initial=0)
            # A scan that is like none, with none beside it, may just be from unsurveyed ground.
            telling = anywhere >= self._fair or gaps[row] < _BESIDE * self.reach
            lead = np.log((1 + _NOISE - here) / (1 + _NOISE - anywhere))
            leads.append(lead if telling else lead / 2)
        return float(np.mean(leads))


def find_suspects(report: Report, held: Grouping, gaps: Floats) -> list[Suspect]:
    """From a report on a whole survey, in its order, with each scan's group held out."""
    outcomes, group, located = report.outcomes, held.of_scan, report.outcomes.located
    errors, error = np.asarray(outcomes.errors), None
    if holds_out_places(outcomes.survey) and report.max:
        error = float(np.quantile(errors[errors > 0], 0.25))
    evidence = _Evidence(outcomes.survey, group, error)
    if error is None and "place" in outcomes.right:
        astray = misnamed = located & ~outcomes.right["place"]
    else:
        misnamed = located & ~outcomes.on_right_storey
        astray = misnamed | (errors > (evidence.reach if error else 0))
    strays = np.bincount(group, astray)
    shares = strays / np.maximum(np.bincount(group, located), 1)
    order, suspects = np.argsort(-shares * np.sqrt(strays), kind="stable"), []
    for number in order[shares[order] >= _ASTRAY][:_EXAMINED]:
        own = group == number
        heard = np.flatnonzero(own & located)
        doubt = 1 + _DOUBT * misnamed[heard].mean() * misnamed[~own].mean()
        score = float(evidence.lead(heard, gaps) * min(len(heard), _COUNTED) ** 0.5 / doubt)
        if score >= _LEAST_SCORE:
            kind, rows = _NOUNS.get(held.kind, held.kind), np.flatnonzero(own)
            suspects.append(_suspect(report, kind, rows, heard[astray[heard]], score))
    return sorted(suspects, key=lambda each: -each.score)


def _suspect(report: Report, kind: str, rows: Ints, strays: Ints, score: float) -> Suspect:
    outcomes = report.outcomes
    recorded, located = (
        dict(zip("xy", central(each.xy, strays, outcomes.coordinates), strict=True))
        | {name: commonest(getattr(each, name), strays) for name in NAME_FIELDS}
        for each in (outcomes.truth, outcomes.fixes)
    )
    reason = f"it sounds like {described(**located)}"
    same_storey = all(located[name] in (None, recorded[name]) for name in ("floor", "building"))
    if same_storey and outcomes.errors is not None:
        reason += f", {shown_length(float(np.median(outcomes.errors[strays])), report.unit)} away"
    device = commonest(outcomes.survey.device, rows)
    device = device if device == device and device != "" else None
    return Suspect(
        kind, device, **recorded, located=located, score=score, reason=reason, scans=frozen(rows)
    )
