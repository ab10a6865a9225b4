"""What a survey holds, and what is wrong with it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints, distinct_values
from vtrs_fast.diagnostics.hotspots import moving_aps
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.places import (
    NAME_FIELDS,
    Groups,
    group_quantiles,
    group_rows,
    median_positions,
)
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.text import counted, quoted, some_of
from vtrs_fast.validation.copies import APS_PAST_CHANCE
from vtrs_fast.validation.parts import site_parts

_RARE_BELOW = 3  # scans
_THIN_SHARE = 0.25  # of the median place's scans
_STRAY_FACTOR = 5.0  # times the distance within which most of a group lies
_MOST_OF_A_LABEL, _MOST_OF_A_BUILDING = 0.8, 0.9
_POINTS_TO_JUDGE = 10  # fewer do not outline a building
_EXAMPLES = 3


@dataclass(frozen=True, eq=False)
class Finding:
    """One kind of flaw. `survey.drop(scans)` or `survey.drop(aps=aps)` removes what has it."""

    kind: str
    message: str
    scans: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # row numbers, from 0
    aps: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "scans": self.scans.tolist(), "aps": list(self.aps)}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    summary: dict[str, Any]  # made of JSON's types
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        return {**self.summary, "findings": [finding.to_dict() for finding in self.findings]}

    def __str__(self) -> str:
        lines = [f"{finding.kind}: {finding.message}" for finding in self.findings]
        return "\n".join(lines) or "No flaw was found."


def diagnose(survey: Survey) -> Diagnosis:
    """Summarise a survey, and find the flaws in its positions, scans, places and APs."""
    require_survey("survey", survey)
    checks = [_empty_scans, _rare_aps]
    if _has_places(survey):
        checks = [
            _stray_positions,
            _other_origins,
            _moving_aps,
            _repeated_scans,
            _thin_places,
            *checks,
        ]
    findings = [finding for check in checks for finding in check(survey)] if len(survey) else []
    return Diagnosis(_summary(survey), findings)


def _has_places(survey: Survey) -> bool:
    return survey.xy is not None or survey.label is not None


def _summary(survey: Survey) -> dict[str, Any]:
    def distinct(values: Array | None) -> Any:
        return None if values is None else distinct_values(values).tolist()

    def how_many(values: Array | None) -> int | None:
        return None if values is None else len(distinct_values(values))

    def span(values: Array | None, with_median: bool = False) -> dict[str, Any] | None:
        if values is None or not len(values):
            return None
        middle = {"median": float(np.median(values))} if with_median else {}
        return {"min": values.min().item(), **middle, "max": values.max().item()}

    places = survey.places
    x, y = (None, None) if places.xy is None else places.xy.T
    return {
        "scans": len(survey),
        "aps": len(survey.aps),
        "places": len(places) if _has_places(survey) else None,
        "labels": how_many(places.label),
        "floors": distinct(places.floor),
        "buildings": distinct(places.building),
        "devices": how_many(survey.device),
        "coordinates": None if survey.xy is None else survey.coordinates,
        "x": span(x),
        "y": span(y),
        "rss": span(survey.readings.rss),
        "aps_per_scan": span(survey.readings.counts, True),
        "scans_per_place": span(places.sizes, True) if _has_places(survey) else None,
    }


def _share(count: int, survey: Survey) -> str:
    return f"{counted(count, 'scan')} ({count / len(survey):.1%})"


def _empty_scans(survey: Survey) -> Iterator[Finding]:
    if len(rows := np.flatnonzero(survey.readings.counts == 0)):
        yield Finding("empty_scans", f"no AP is heard in {_share(len(rows), survey)}", rows)


def _repeated_scans(survey: Survey) -> Iterator[Finding]:
    counts, place = survey.readings.counts, survey.places.of_scan
    content, first_anywhere = group_rows((survey.readings.hashes(),), len(survey))
    copy, first_here = group_rows((content, place), len(survey))
    repeats = (first_here[copy] != np.arange(len(survey))) & (counts > 0)
    if len(rows := np.flatnonzero(repeats)):
        yield Finding(
            "repeated_scans",
            f"an earlier scan of the same place is repeated exactly by {_share(len(rows), survey)};"
            " a random split would flatter any method",
            rows,
        )
    moved = (place != place[first_anywhere[content]]) & (counts >= APS_PAST_CHANCE)
    if len(rows := np.flatnonzero(moved)):
        yield Finding(
            "copied_scans",
            f"an earlier scan of another place is repeated exactly by {_share(len(rows), survey)};"
            " the phone may have returned a stale result",
            rows,
        )


def _thin_places(survey: Survey) -> Iterator[Finding]:
    places = survey.places
    sizes = places.sizes
    usual = float(np.median(sizes))
    thin = sizes < _THIN_SHARE * usual
    if thin.any():
        thinnest = np.argsort(sizes, kind="stable")[: min(_EXAMPLES, int(thin.sum()))]
        examples = "; ".join(f"{_place(places, row)} has {sizes[row]}" for row in thinnest)
        yield Finding(
            "thin_places",
            f"under a quarter of the usual {usual:g} scans at "
            f"{counted(int(thin.sum()), 'place')}: {examples}",
            np.flatnonzero(thin[places.of_scan]),
        )


def _rare_aps(survey: Survey) -> Iterator[Finding]:
    heard = survey.readings.times_heard()
    rare = (heard > 0) & (heard < min(_RARE_BELOW, _THIN_SHARE * len(survey)))
    for kind, marked, how_often in (
        ("rare_aps", rare, f"heard in fewer than {_RARE_BELOW} scans"),
        ("silent_aps", heard == 0, "never heard"),
    ):
        if aps := tuple(survey.aps[ap] for ap in np.flatnonzero(marked)):
            yield Finding(kind, f"{counted(len(aps), 'AP')} {how_often}: {some_of(aps)}", aps=aps)


def _stray_positions(survey: Survey) -> Iterator[Finding]:
    """Scans far from the rest of their label, or from the rest of their building."""
    if survey.xy is None:
        return
    places = survey.places
    point, first = group_rows((survey.building, survey.xy), len(survey))
    building = group_rows(
        (None if survey.building is None else survey.building[first],), len(first)
    )
    outlying, centre = _far_out(survey.xy[first], building[0], _MOST_OF_A_BUILDING, survey)
    outlying &= np.bincount(building[0])[building[0]] >= _POINTS_TO_JUDGE
    stray, centre = outlying[point], centre[point]
    parts = site_parts(survey)
    stray &= ~parts.own_origin[places.of_scan]  # those have a finding of their own
    if (misplaced := parts.misplaced[places.of_scan]).any():
        stray |= misplaced
        centre[misplaced] = _middle(survey, parts.of_place == 0)
    if survey.label is not None:
        off_label, of_label = _far_out(survey.xy, survey.classes.of_scan, _MOST_OF_A_LABEL, survey)
        stray |= off_label
        centre[off_label] = of_label[off_label]
    if len(rows := np.flatnonzero(stray)):
        shown = rows[np.unique(places.of_scan[rows], return_index=True)[1][:_EXAMPLES]]
        examples = "; ".join(
            f"{_place(places, places.of_scan[row])}, with the rest around {_point(centre[row])}"
            for row in shown
        )
        message = f"a stray position in {counted(len(rows), 'scan')}: {examples}"
        yield Finding("stray_positions", message, rows)


def _other_origins(survey: Survey) -> Iterator[Finding]:
    """Whole parts of the site that lie far from the rest of it."""
    places, parts = survey.places, site_parts(survey)
    if len(rows := np.flatnonzero(parts.own_origin[places.of_scan])):
        shown = distinct_values(parts.of_place[parts.own_origin])[:_EXAMPLES]
        examples = " and ".join(_point(_middle(survey, parts.of_place == part)) for part in shown)
        yield Finding(
            "other_origin",
            f"{_share(len(rows), survey)} lie around {examples}, far from the rest around "
            f"{_point(_middle(survey, parts.of_place == 0))}, though they share its building or "
            "its APs; they may have been measured from another origin",
            rows,
        )


def _middle(survey: Survey, places: Array) -> Floats:
    assert survey.places.xy is not None
    xy = survey.places.xy[places]
    middle: Floats = median_positions(
        xy, np.zeros(len(xy), np.int8), np.array([len(xy)]), survey.coordinates
    )[0]
    return middle


def _moving_aps(survey: Survey) -> Iterator[Finding]:
    if aps := tuple(survey.aps[ap] for ap in np.flatnonzero(moving_aps(survey))):
        message = (
            f"{counted(len(aps), 'AP')} loud in more places than a fixed one can be, "
            f"as a phone's hotspot is: {some_of(aps)}"
        )
        yield Finding("moving_aps", message, aps=aps)


def _far_out(xy: Floats, group: Array, most: float, survey: Survey) -> tuple[Array, Floats]:
    """Which points lie far beyond `most` of their group, and the middle of each one's group."""
    sizes = np.bincount(group)
    centre = median_positions(xy, group, sizes, survey.coordinates)[group]
    away = distances(xy, centre, survey.coordinates)
    (usual,) = group_quantiles(away, group, sizes, most)
    return away > _STRAY_FACTOR * usual[group], centre


def _point(xy: Floats) -> str:
    return f"({xy[0]:.10g}, {xy[1]:.10g})"


def _place(places: Groups, row: int) -> str:
    known = places.fields()
    names = [f"{name} {quoted(known[name].item(row))}" for name in NAME_FIELDS if name in known]
    return " ".join(names + ([] if places.xy is None else [f"at {_point(places.xy[row])}"]))
