"""Finding the separate parts of a site, which wide gaps divide.

A part may be a distant building, a wing that was measured from its own origin, or a few scans
whose positions are simply wrong. The readings tell these cases apart.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, frozen
from vtrs_fast.survey.cache import cached_per_survey
from vtrs_fast.survey.geo import lengths
from vtrs_fast.survey.group_by import group_rows
from vtrs_fast.survey.nearby import MAX_EXAMINED_POINTS, nearest, place_points, subsample
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.copies import scan_similarity
from vtrs_fast.validation.stops import find_spots

# Dividing the positions.
_GAP_RADII = 10.0  # between two parts, in radii of the largest part
_RADIUS_QUANTILE = 0.9  # This fraction of a part's spots lies within its radius.
_MIN_BUILDING_SPOTS = 8  # Fewer spots do not show the outline of a building.
_MIN_CORE_SPOTS = 3
_MIN_CORE_FRACTION = 0.02  # of all the spots

# Comparing a part's readings with those of larger parts.
_MAX_REFERENCE_PARTS = 64  # All smaller parts are compared with these, and not with each other.
_AS_LOUD_DB = 5.0
# A part is misplaced if this fraction of its scans has a loudest AP that is as loud elsewhere.
_MISPLACED_FRACTION_IF_SMALL = 0.5
_MISPLACED_FRACTION_IF_LARGE = 0.8
_IN_RANGE_FRACTION = 0.2  # of a part's readings are of APs that are heard elsewhere too

# Judging the scans at (0, 0).
_SIMILARITY_DB = 6.0
_MIN_NEIGHBOUR_RATIO = 1.5  # Neighbours must be this much more similar than unrelated scans.
_UNRELATED_FRACTION = 0.3  # of the way from the similarity of unrelated scans to that of neighbours


class Parts(NamedTuple):
    """The parts of a site, with a row for each of `survey.places`.

    Attributes
    ----------
    of_place
        The part of each place. Part 0 has the most positions.
    misplaced
        Whether the place's position is wrong: its readings belong to another part.
    own_origin
        Whether its part seems to be measured from another origin. Such a part is consistent in
        itself, but lies far from others that are in the same building or hear the same APs.
    """

    of_place: Indices
    misplaced: Bools
    own_origin: Bools


@cached_per_survey
def site_parts(survey: Survey) -> Parts:
    """Find the parts of the site. No answer should blend the positions of two parts."""
    places = survey.places
    no_place = np.zeros(len(places), np.bool_)
    parts = Parts(np.zeros(len(places), np.int32), misplaced=no_place, own_origin=no_place)
    if places.xy is not None and len(places) >= 2:
        xy, floor = place_points(survey)
        parts = _divided_by_gaps(survey, xy) or parts

        # A failed position is often recorded as (0, 0), which may lie within the site.
        is_at_zero = (places.xy[:, 0] == 0) & (places.xy[:, 1] == 0) & ~parts.misplaced
        if is_at_zero.any() and _are_from_all_over(survey, xy, floor, is_at_zero):
            parts = Parts(
                np.where(is_at_zero, parts.of_place.max() + 1, parts.of_place),
                misplaced=parts.misplaced | is_at_zero,
                own_origin=parts.own_origin & ~is_at_zero,
            )
    return Parts(frozen(parts.of_place), frozen(parts.misplaced), frozen(parts.own_origin))


def misplaced_scans(survey: Survey) -> Bools:
    """Mark the scans whose recorded positions are wrong."""
    return site_parts(survey).misplaced[survey.places.of_scan]


def _divided_by_gaps(survey: Survey, xy: Floats) -> Parts | None:
    """The parts of the places at `xy`, or None if the site is in one piece."""
    places = survey.places
    spot_of_place = find_spots(survey).of_scan[places.first_scan]
    place_of_spot = np.empty(spot_of_place.max() + 1, np.int64)
    place_of_spot[spot_of_place] = np.arange(len(places))
    part_of_spot = _clusters(xy[place_of_spot])
    if not part_of_spot.any():
        return None

    part = part_of_spot[spot_of_place]
    is_large = np.bincount(part_of_spot) >= _MIN_BUILDING_SPOTS
    is_misplaced, has_own_origin = _classify_parts(survey, part, is_large)
    misplaced = is_misplaced[part]
    if 2 * places.sizes[misplaced].sum() > len(survey):
        return None  # Most scans cannot be wrong, so these are tight groups within one site.
    return Parts(part, misplaced, has_own_origin[part])


def _clusters(xy: Floats) -> Indices:
    """Number the clusters of points, from the largest. Wide gaps along x or y divide them."""
    cluster = np.zeros(len(xy), np.int32)
    # The first pass takes its scale from the central cluster, and the second from the largest.
    for is_first_pass in (True, False):
        largest = np.flatnonzero(cluster == 0)
        sample = largest[:: 1 + len(largest) // MAX_EXAMINED_POINTS]
        gap = _GAP_RADII * _radius(xy[sample], central_cluster_only=is_first_pass)
        cluster, _ = group_rows([_intervals(axis, gap) for axis in xy.T], len(xy))
        if not cluster.any():
            break
        largest_first = np.argsort(-np.bincount(cluster), kind="stable")
        cluster = np.argsort(largest_first).astype(np.int32)[cluster]
    return cluster


def _intervals(values: Floats, gap: float) -> Ints:
    """Cut an axis wherever it has no value for more than `gap`, and number each value's piece."""
    if not 0 < gap < np.ptp(values):
        return np.zeros(len(values), np.int64)
    ordered = np.sort(values)
    interval_ends = ordered[:-1][np.diff(ordered) > gap]
    return np.searchsorted(interval_ends, values)


def _radius(xy: Floats, central_cluster_only: bool) -> float:
    """The distance from the central point within which most of the points lie."""
    median = np.quantile(xy, 0.5, axis=0, method="lower")
    centre = xy[lengths(xy - median).argmin()]
    distances = np.sort(lengths(xy - centre))
    if central_cluster_only:
        min_size = max(
            _MIN_CORE_SPOTS,
            min(_MIN_BUILDING_SPOTS, len(xy) // 2),
            int(_MIN_CORE_FRACTION * len(xy)),
        )
        is_before_gap = (distances[1:] > _GAP_RADII * distances[:-1]) & (distances[:-1] > 0)
        sizes = np.flatnonzero(is_before_gap) + 1
        sizes = sizes[sizes >= min_size]
        if len(sizes):
            distances = distances[: sizes[0]]
    return float(np.quantile(distances, _RADIUS_QUANTILE, method="higher"))


def _classify_parts(survey: Survey, part_of_place: Indices, is_large: Bools) -> tuple[Bools, Bools]:
    """For each part, whether it is misplaced, and whether it seems to have its own origin.

    The parts are taken from the largest. Each is compared with the correctly placed ones before it.
    """
    places = survey.places
    n_parts = len(is_large)
    part = part_of_place[places.of_scan]
    building_of_place, _ = group_rows((places.building,), len(places))
    building = building_of_place[places.of_scan]

    # What the correctly placed parts so far have: each AP's loudest reading, and their buildings.
    loudest_so_far = np.full(len(survey.aps), -np.inf)
    is_building_seen = np.zeros(building.max() + 1, np.bool_)

    is_misplaced = np.zeros(n_parts, np.bool_)
    has_own_origin = np.zeros(n_parts, np.bool_)
    threshold = np.where(is_large, _MISPLACED_FRACTION_IF_LARGE, _MISPLACED_FRACTION_IF_SMALL)
    n_references = max(1, min(_MAX_REFERENCE_PARTS, int(is_large.sum())))
    # Each reference part has a step of its own, and the last step takes all the other parts.
    for step in range(n_references + 1):
        rows = np.flatnonzero(np.minimum(part, n_references) == step)
        blocks = np.array_split(rows, 1 + len(rows) // MAX_EXAMINED_POINTS)

        if step > 0 and len(rows):
            overlaps = [_overlap(survey.readings.take(block), loudest_so_far) for block in blocks]
            is_as_loud = np.concatenate([overlap.is_as_loud for overlap in overlaps])
            known_fraction = np.concatenate([overlap.known_fraction for overlap in overlaps])

            in_seen_building = _part_means(is_building_seen[building[rows]], part[rows], n_parts)
            is_in_seen_building = in_seen_building > 0.5
            sounds_the_same = _part_means(is_as_loud, part[rows], n_parts) >= threshold
            is_misplaced |= is_in_seen_building & sounds_the_same
            if places.building is None:
                is_related = _part_means(known_fraction, part[rows], n_parts) >= _IN_RANGE_FRACTION
            else:
                is_related = is_in_seen_building
            has_own_origin |= is_large & is_related & ~is_misplaced

        if step < n_references and not is_misplaced[step]:
            for block in blocks:
                readings = survey.readings.take(block)
                np.maximum.at(loudest_so_far, readings.aps, readings.rss)
            is_building_seen[building[rows]] = True
    return is_misplaced, has_own_origin


def _part_means(values: Array, part: Indices, n_parts: int) -> Floats:
    """The mean of each part's values. It is 0 for a part without any."""
    return np.bincount(part, values, n_parts) / np.maximum(np.bincount(part, minlength=n_parts), 1)


class _Overlap(NamedTuple):
    """How each of some scans compares with what was heard in other parts."""

    is_as_loud: Bools  # whether its loudest AP was about as loud there
    known_fraction: Floats  # the fraction of its APs that were heard there


def _overlap(readings: Readings, loudest_elsewhere: Floats) -> _Overlap:
    n_scans = len(readings)
    scan = readings.rows()
    loudest_in_scan = np.full(n_scans, -np.inf)
    np.maximum.at(loudest_in_scan, scan, readings.rss)
    elsewhere = loudest_elsewhere[readings.aps]

    is_loudest = readings.rss == loudest_in_scan[scan]
    is_matched = is_loudest & (elsewhere >= readings.rss - _AS_LOUD_DB)
    n_known = np.bincount(scan, np.isfinite(elsewhere), n_scans)
    return _Overlap(
        is_as_loud=np.bincount(scan, is_matched, n_scans) > 0,
        known_fraction=n_known / np.maximum(readings.counts, 1),
    )


def _are_from_all_over(survey: Survey, xy: Floats, floor: Indices, is_at_zero: Bools) -> bool:
    """Whether the scans at (0, 0) are hardly more similar than any two scans of a floor.

    That point may really have been surveyed. Its scans are then as similar as neighbours are.
    """
    places = survey.places
    rng = np.random.default_rng(0)

    def similarities(these: Ints, those: Ints) -> Floats:
        differ = these != those
        return scan_similarity(survey.readings, these[differ], those[differ], _SIMILARITY_DB)

    def similarities_of_random_pairs(rows: Ints) -> Floats:
        rows = rng.permutation(subsample(rows))
        rows = rows[np.argsort(floor[places.of_scan[rows]], kind="stable")]
        on_same_floor = np.diff(floor[places.of_scan[rows]]) == 0
        return similarities(rows[1:][on_same_floor], rows[:-1][on_same_floor])

    at_zero = similarities_of_random_pairs(np.flatnonzero(is_at_zero[places.of_scan]))
    other_places = np.flatnonzero(~is_at_zero)[:MAX_EXAMINED_POINTS]
    if len(at_zero) < 2 or len(other_places) < _MIN_BUILDING_SPOTS:
        return False

    scans = places.first_scan[other_places]
    sample = subsample(np.arange(len(other_places)))
    _, nearest_place = nearest(xy[other_places], floor[other_places], sample, np.array([1]))
    neighbours = similarities(scans[sample], scans[nearest_place[:, 0]])
    unrelated = similarities_of_random_pairs(scans)
    if not len(neighbours) or not len(unrelated):
        return False
    if neighbours.mean() < _MIN_NEIGHBOUR_RATIO * unrelated.mean():
        return False  # At this site, similarity says too little about distance.
    limit = unrelated.mean() + _UNRELATED_FRACTION * (neighbours.mean() - unrelated.mean())
    return bool(at_zero.mean() < limit)
