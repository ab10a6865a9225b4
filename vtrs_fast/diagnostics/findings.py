"""The checks that `diagnose` runs. Each yields a `Finding` for each kind of flaw that it finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints, distinct_values
from vtrs_fast.diagnostics.hotspots import moving_aps
from vtrs_fast.survey.geo import distances
from vtrs_fast.survey.group_by import group_quantiles, group_rows
from vtrs_fast.survey.places import NAME_FIELDS, Groups, median_positions
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted, quoted, some_of
from vtrs_fast.validation.copies import UNIQUE_SCAN_APS
from vtrs_fast.validation.parts import site_parts

# An AP is rare if fewer scans hear it than both of these.
_RARE_AP_SCANS = 3
_RARE_AP_FRACTION = 0.25  # of all the scans
_THIN_PLACE_FRACTION = 0.25  # of the median place's scans

# A position is an outlier if it is this many times as far from its group's centre as the quantile.
_OUTLIER_RATIO = 5.0
_LABEL_QUANTILE = 0.8
_BUILDING_QUANTILE = 0.9
_MIN_BUILDING_POINTS = 10  # Fewer points do not show the outline of a building.

_MAX_EXAMPLES = 3


@dataclass(frozen=True, eq=False, repr=False)
class Finding:
    """One kind of flaw in a survey.

    Attributes
    ----------
    kind : str
        A keyword, such as "empty_scans".
    message : str
        What is wrong, in words.
    scans : ndarray of int
        The row numbers of the scans that have the flaw. `survey.drop(scans)` removes them.
    aps : tuple of str
        The APs that have the flaw. `survey.drop(aps=aps)` removes them.
    """

    kind: str
    message: str
    scans: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    aps: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Every field, in JSON's types."""
        return {
            "kind": self.kind,
            "message": self.message,
            "scans": self.scans.tolist(),
            "aps": list(self.aps),
        }

    def __repr__(self) -> str:
        return f"<Finding {self.kind}: {self.message}>"


def find_flaws(survey: Survey) -> list[Finding]:
    """Run every check that applies to the survey."""
    if not len(survey):
        return []
    findings: list[Finding] = []
    if survey.xy is not None:
        findings += _stray_positions(survey, survey.xy)
        findings += _other_origins(survey)
    if has_places(survey):
        findings += _moving_aps(survey)
        findings += _repeated_scans(survey)
        findings += _thin_places(survey)
    findings += _empty_scans(survey)
    findings += _rare_aps(survey)
    return findings


def has_places(survey: Survey) -> bool:
    return survey.xy is not None or survey.label is not None


def _stray_positions(survey: Survey, xy: Floats) -> Iterator[Finding]:
    """Scans far from the rest of their building, of the site, or of their label."""
    places = survey.places
    parts = site_parts(survey)
    # `centre` has, for each scan, the middle of the scans that it should be near.
    is_stray, centre = _outliers_of_buildings(survey, xy)
    is_stray &= ~parts.own_origin[places.of_scan]  # Those have a finding of their own.

    is_misplaced = parts.misplaced[places.of_scan]
    if is_misplaced.any():
        is_stray |= is_misplaced
        centre[is_misplaced] = _centre_of_part(survey, 0)
    if survey.label is not None:
        is_outlier, label_centre = _outliers(
            xy, survey.classes.of_scan, _LABEL_QUANTILE, survey.coordinates
        )
        is_stray |= is_outlier
        centre[is_outlier] = label_centre[is_outlier]

    rows = np.flatnonzero(is_stray)
    if not len(rows):
        return
    _, first_of_place = np.unique(places.of_scan[rows], return_index=True)
    examples = "; ".join(
        f"{_place_text(places, places.of_scan[row])}, "
        f"with the rest around {_point_text(centre[row])}"
        for row in rows[first_of_place[:_MAX_EXAMPLES]]
    )
    message = f"a stray position in {counted(len(rows), 'scan')}: {examples}"
    yield Finding("stray_positions", message, rows)


def _outliers_of_buildings(survey: Survey, xy: Floats) -> tuple[Bools, Floats]:
    """Like `_outliers`, for each scan in its building. A repeated position counts once."""
    point, first_scan = group_rows((survey.building, xy), len(survey))
    building_names = None if survey.building is None else survey.building[first_scan]
    building, _ = group_rows((building_names,), len(first_scan))
    is_outlier, centre = _outliers(xy[first_scan], building, _BUILDING_QUANTILE, survey.coordinates)
    is_outlier &= np.bincount(building)[building] >= _MIN_BUILDING_POINTS
    return is_outlier[point], centre[point]


def _outliers(xy: Floats, group: Array, quantile: float, coordinates: str) -> tuple[Bools, Floats]:
    """For each point, whether it lies far outside its group, and the centre of that group."""
    sizes = np.bincount(group)
    centre = median_positions(xy, group, sizes, coordinates)[group]
    from_centre = distances(xy, centre, coordinates)
    (radius,) = group_quantiles(from_centre, group, sizes, quantile)
    return from_centre > _OUTLIER_RATIO * radius[group], centre


def _other_origins(survey: Survey) -> Iterator[Finding]:
    """Whole parts of the site that lie far from the rest of it."""
    parts = site_parts(survey)
    rows = np.flatnonzero(parts.own_origin[survey.places.of_scan])
    if not len(rows):
        return
    shown = distinct_values(parts.of_place[parts.own_origin])[:_MAX_EXAMPLES]
    examples = " and ".join(_point_text(_centre_of_part(survey, part)) for part in shown)
    yield Finding(
        "other_origin",
        f"{_scans_text(rows, survey)} lie around {examples}, far from the rest around "
        f"{_point_text(_centre_of_part(survey, 0))}, though they share its building or "
        "its APs; they may have been measured from another origin",
        rows,
    )


def _centre_of_part(survey: Survey, part: int) -> Floats:
    """The median position of the places in one part of the site."""
    assert survey.places.xy is not None
    xy = survey.places.xy[site_parts(survey).of_place == part]
    one_group = np.zeros(len(xy), np.int8)
    centre: Floats = median_positions(xy, one_group, np.array([len(xy)]), survey.coordinates)[0]
    return centre


def _moving_aps(survey: Survey) -> Iterator[Finding]:
    aps = _ap_names(survey, moving_aps(survey))
    if aps:
        message = (
            f"{counted(len(aps), 'AP')} loud in more places than a fixed one can be, "
            f"as a phone's hotspot is: {some_of(aps)}"
        )
        yield Finding("moving_aps", message, aps=aps)


def _repeated_scans(survey: Survey) -> Iterator[Finding]:
    """Scans that are exactly equal to an earlier one, at the same place or at another."""
    counts = survey.readings.counts
    place = survey.places.of_scan
    content, first_anywhere = group_rows((survey.readings.hashes(),), len(survey))
    content_at_place, first_at_place = group_rows((content, place), len(survey))

    is_repeat = first_at_place[content_at_place] != np.arange(len(survey))
    rows = np.flatnonzero(is_repeat & (counts > 0))
    if len(rows):
        message = (
            f"an earlier scan of the same place is repeated exactly by {_scans_text(rows, survey)};"
            " a random split would make any method look better than it is"
        )
        yield Finding("repeated_scans", message, rows)

    is_from_elsewhere = place != place[first_anywhere[content]]
    rows = np.flatnonzero(is_from_elsewhere & (counts >= UNIQUE_SCAN_APS))
    if len(rows):
        message = (
            f"an earlier scan of another place is repeated exactly by {_scans_text(rows, survey)};"
            " the phone may have returned a stale result"
        )
        yield Finding("copied_scans", message, rows)


def _thin_places(survey: Survey) -> Iterator[Finding]:
    """Places with far fewer scans than the others."""
    places = survey.places
    sizes = places.sizes
    usual = float(np.median(sizes))
    is_thin = sizes < _THIN_PLACE_FRACTION * usual
    n_thin = int(is_thin.sum())
    if not n_thin:
        return
    thinnest = np.argsort(sizes, kind="stable")[: min(_MAX_EXAMPLES, n_thin)]
    examples = "; ".join(f"{_place_text(places, place)} has {sizes[place]}" for place in thinnest)
    yield Finding(
        "thin_places",
        f"under a quarter of the usual {usual:g} scans at {counted(n_thin, 'place')}: {examples}",
        np.flatnonzero(is_thin[places.of_scan]),
    )


def _empty_scans(survey: Survey) -> Iterator[Finding]:
    rows = np.flatnonzero(survey.readings.counts == 0)
    if len(rows):
        yield Finding("empty_scans", f"no AP is heard in {_scans_text(rows, survey)}", rows)


def _rare_aps(survey: Survey) -> Iterator[Finding]:
    """APs that hardly any scan hears, and APs that none hears."""
    times_heard = survey.readings.times_heard()
    rare_below = min(_RARE_AP_SCANS, _RARE_AP_FRACTION * len(survey))
    rare = _ap_names(survey, (times_heard > 0) & (times_heard < rare_below))
    if rare:
        how_often = f"heard in fewer than {_RARE_AP_SCANS} scans"
        message = f"{counted(len(rare), 'AP')} {how_often}: {some_of(rare)}"
        yield Finding("rare_aps", message, aps=rare)

    silent = _ap_names(survey, times_heard == 0)
    if silent:
        message = f"{counted(len(silent), 'AP')} never heard: {some_of(silent)}"
        yield Finding("silent_aps", message, aps=silent)


def _ap_names(survey: Survey, is_marked: Bools) -> tuple[str, ...]:
    return tuple(survey.aps[ap] for ap in np.flatnonzero(is_marked))


def _scans_text(rows: Ints, survey: Survey) -> str:
    """How many scans these are, such as "12 scans (3.0%)"."""
    return f"{counted(len(rows), 'scan')} ({len(rows) / len(survey):.1%})"


def _point_text(xy: Floats) -> str:
    return f"({xy[0]:.10g}, {xy[1]:.10g})"


def _place_text(places: Groups, place: int) -> str:
    """A place in words, such as "floor 2 label 'hall' at (3, 4)"."""
    known = places.fields()
    words = [f"{name} {quoted(known[name].item(place))}" for name in NAME_FIELDS if name in known]
    if places.xy is not None:
        words.append(f"at {_point_text(places.xy[place])}")
    return " ".join(words)
