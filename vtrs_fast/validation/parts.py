"""The separate parts of a site: buildings far apart, a wing with its own origin, failed fixes."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, Ints, frozen
from vtrs_fast.survey.memo import once_a_survey
from vtrs_fast.survey.nearby import LOOKED_AT, nearest, place_points, probes
from vtrs_fast.survey.places import group_rows
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.copies import scan_similarity
from vtrs_fast.validation.stops import spots

_GAP = 10.0  # between parts, in radii of the largest
_RADIUS_SHARE = 0.9  # of a part's spots lie within its radius
_FEW_SPOTS, _CORE_SHARE = 8, 0.02  # fewer spots, or a smaller share of all, outline no building
_MOST_JUDGED = 64  # parts, against all that are larger; the others are judged against these
_AS_LOUD_DB = 5.0
_STRAY_OF_FEW, _STRAY_OF_MANY = 0.5, 0.8  # of a part's scans have their loudest AP elsewhere too
_IN_EARSHOT = 0.2  # of a part's readings are of APs heard elsewhere
_ALIKE_DB, _UNRELATED = 6.0, 0.3  # of the way from unrelated scans' similarity to neighbours'


class Parts(NamedTuple):
    """A row for each of `survey.places`."""

    of_place: Indices  # from 0, the part with the most positions first
    misplaced: Bools  # strays, which sound like another part: their positions are wrong
    own_origin: Bools  # sound in themselves, but far from others of their building or in earshot


@once_a_survey
def site_parts(survey: Survey) -> Parts:
    """Number the parts that wide gaps divide. No answer should blend positions of two parts."""
    places = survey.places
    nowhere = frozen(np.zeros(len(places), np.bool_))
    whole = Parts(frozen(np.zeros(len(places), np.int32)), nowhere, nowhere)
    if places.xy is None or len(places) < 2:
        return whole
    xy, storeys = place_points(survey)
    spot = spots(survey).of_scan[places.first_scan]
    example = np.empty(spot.max() + 1, np.int64)
    example[spot] = np.arange(len(places))
    part = _clusters(xy[example])[spot]
    misplaced = own_origin = nowhere
    if part.any():
        misplaced, own_origin = (each[part] for each in _judge(survey, part, part[example]))
        if 2 * places.sizes[misplaced].sum() > len(survey):  # tight groups of points in one site
            part, misplaced, own_origin = whole
    zero = (places.xy[:, 0] == 0) & (places.xy[:, 1] == 0) & ~misplaced
    if zero.any() and _from_all_over(survey, xy, storeys, zero):
        part = np.where(zero, part.max() + 1, part)
        misplaced, own_origin = misplaced | zero, own_origin & ~zero
    return Parts(frozen(part), frozen(misplaced), frozen(own_origin))


def misplaced_scans(survey: Survey) -> Bools:
    """The scans whose recorded positions are strays."""
    return site_parts(survey).misplaced[survey.places.of_scan]


def _clusters(xy: Floats) -> Indices:
    """Number the clusters of points, from the largest."""
    part = np.zeros(len(xy), np.int32)
    for _ in range(2):  # the cluster in the middle gives a first scale, and the largest the last
        members = np.flatnonzero(part == 0)
        gap = _GAP * _radius(xy[members[:: 1 + len(members) // LOOKED_AT]], not part.any())
        runs = []
        for axis in xy.T:
            ordered = np.sort(axis) if 0 < gap < np.ptp(axis) else axis[:1]
            runs.append(np.searchsorted(ordered[:-1][np.diff(ordered) > gap], axis))
        part = group_rows(runs, len(xy))[0]
        if not part.any():
            break
        part = np.argsort(np.argsort(-np.bincount(part), kind="stable")).astype(np.int32)[part]
    return part


def _radius(xy: Floats, up_to_a_gap: bool) -> float:
    """The radius of the points or, if asked, of the cluster of them that lies in the middle."""
    middle = xy[np.hypot(*(xy - np.quantile(xy, 0.5, axis=0, method="lower")).T).argmin()]
    away = np.sort(np.hypot(*(xy - middle).T))
    least = max(3, min(_FEW_SPOTS, len(xy) // 2), int(_CORE_SHARE * len(xy)))
    ends = np.flatnonzero((away[1:] > _GAP * away[:-1]) & (away[:-1] > 0)) + 1
    if up_to_a_gap and (ends >= least).any():
        away = away[: ends[ends >= least][0]]
    return float(np.quantile(away, _RADIUS_SHARE, method="higher"))


def _judge(survey: Survey, of_place: Indices, of_spot: Indices) -> tuple[Bools, Bools]:
    """Which parts are strays of larger ones, and which seem to have an origin of their own."""
    places, outlined = survey.places, np.bincount(of_spot) >= _FEW_SPOTS
    part = of_place[places.of_scan]
    building = group_rows((places.building,), len(places))[0][places.of_scan]
    loudest, known = np.full(len(survey.aps), -np.inf), np.zeros(building.max() + 1, np.bool_)
    stray, own_origin = np.zeros((2, len(outlined)), np.bool_)
    last = max(1, min(_MOST_JUDGED, int(outlined.sum())))
    for turn in range(last + 1):
        rows = np.flatnonzero(np.minimum(part, last) == turn)
        blocks = np.array_split(rows, 1 + len(rows) // LOOKED_AT)
        if turn and len(rows):
            heard = [_heard_before(survey.readings.take(block), loudest) for block in blocks]
            scans = np.maximum(np.bincount(part[rows], minlength=len(outlined)), 1)
            echo, earshot, named = (
                np.bincount(part[rows], each, len(outlined)) / scans
                for each in (*np.concatenate(heard, axis=1), known[building[rows]])
            )
            stray |= (named > 0.5) & (echo >= np.where(outlined, _STRAY_OF_MANY, _STRAY_OF_FEW))
            related = (earshot >= _IN_EARSHOT) if places.building is None else (named > 0.5)
            own_origin |= outlined & related & ~stray
        if turn < last and not stray[turn]:
            for readings in map(survey.readings.take, blocks):
                np.maximum.at(loudest, readings.aps, readings.rss)
            known[building[rows]] = True
    return stray, own_origin


def _heard_before(readings: Readings, loudest: Floats) -> Floats:
    """Two rows: if each scan's loudest AP was about as loud before, and its share heard before."""
    scan = np.repeat(np.arange(len(readings)), readings.counts)
    top = np.full(len(readings), -np.inf)
    np.maximum.at(top, scan, readings.rss)
    before = loudest[readings.aps]
    echoes = (readings.rss == top[scan]) & (before >= readings.rss - _AS_LOUD_DB)
    heard = np.bincount(scan, np.isfinite(before), len(top)) / np.maximum(readings.counts, 1)
    return np.array([np.bincount(scan, echoes, len(top)) > 0, heard])


def _from_all_over(survey: Survey, xy: Floats, storeys: Indices, zero: Bools) -> bool:
    """Whether the scans at (0, 0) are hardly more alike than any two of a storey.

    In a site's own coordinates that point is no outlier, and it may really have been surveyed.
    """
    places, rng = survey.places, np.random.default_rng(0)
    others = np.flatnonzero(~zero)[:LOOKED_AT]

    def alike(these: Ints, those: Ints) -> Floats:
        differ = these != those
        return scan_similarity(survey.readings, these[differ], those[differ], _ALIKE_DB)

    def at_random(rows: Ints) -> Floats:
        rows = rng.permutation(probes(rows))
        storey = storeys[places.of_scan[rows]]
        rows, storey = rows[np.argsort(storey, kind="stable")], np.sort(storey)
        together = storey[1:] == storey[:-1]
        return alike(rows[1:][together], rows[:-1][together])

    own = at_random(np.flatnonzero(zero[places.of_scan]))
    if len(own) < 2 or len(others) < _FEW_SPOTS:
        return False
    tried, rows = probes(np.arange(len(others))), places.first_scan[others]
    near = nearest(xy[others], storeys[others], tried, np.array([1]))[1][:, 0]
    neighbors, unrelated = alike(rows[tried], rows[near]), at_random(rows)
    if not len(neighbors) or not len(unrelated) or neighbors.mean() < 1.5 * unrelated.mean():
        return False
    return bool(own.mean() < unrelated.mean() + _UNRELATED * (neighbors.mean() - unrelated.mean()))
