"""Finding the walks of a survey, from its devices, times, order of rows and readings.

The scans of a walk have cached readings, a phone and the way it was held in common. So testing on
one while training on the next would be leakage.

Each order in which the scans may have been taken is tried. In the right one, the positions form
paths of short steps. A grid surveyed row by row does that too, so there must also be evidence
that the scans were taken on the move. If no order fits, shared cached readings may still link
the scans of each walk.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Bools, Floats, Indices, Ints, distinct_values
from vtrs_fast.survey.cache import cached_per_survey
from vtrs_fast.survey.group_by import components, in_order
from vtrs_fast.survey.nearby import MAX_EXAMINED_POINTS, nearest, subsample
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.copies import Pairs, scan_similarity
from vtrs_fast.validation.scan_layout import ScanLayout, number_runs
from vtrs_fast.validation.stops import find_spots
from vtrs_fast.validation.stretches import cut_into_stretches

# The shape of a walk. A step is the move from one scan to the next.
_MIN_STEPS = 16
_MIN_WALKED_FRACTION = 0.1  # of all the scans
_MAX_PASSING_SCANS = 2  # in a row at one spot. With more, the surveyor stood there.
_MAX_STEP_SPREADS = 0.5  # the usual step, as a fraction of `ScanLayout.spread`
_JUMP_STEPS = 4.0  # A move of more than this many usual steps ends a walk.
_MAX_STEP_SECONDS = 10.0
# A pause ends a walk if it is longer than both of these.
_PAUSE_SECONDS = 5.0
_PAUSE_STEPS = 3.0

# Evidence from the devices.
_MANY_DEVICES = 8
_MAX_PATHS_PER_WALK = 4

# Evidence from cached readings.
_SIMILARITY_DB = 2.0
_MIN_CACHED_FRACTION = 0.15  # of the readings equal the last scan's, beyond what noise explains
_LONG_AGO_SCANS = 16
_EMPTY_CACHE_RATIO = 0.4  # A scan that repeats less than this part of the usual had no cache.
_MAX_EMPTY_CACHE_FRACTION = 0.1  # If more scans are like that, it does not mark pauses.
_BASELINE_QUANTILE = 0.25  # of a scan's neighbours, which are mostly of other walks
_BLOCK_SCANS = 1 << 16

# Evidence from leakage: the next scan is more similar than another that is equally near.
_NEIGHBOURS = 32
_MIN_COMPARISONS = 32
_SAME_PASS_SCANS = 4  # Scans that are this close in the order belong to one pass.
_DISTANCE_TOLERANCE_STEPS = 0.25
_MIN_RELATIVE_GAIN = 0.1
_MIN_GAIN_STANDARD_ERRORS = 4.0


class Walks(NamedTuple):
    """The scans that were taken on the move, walk by walk and in order."""

    rows: Ints
    walk: Indices  # the walk of each of the rows, from 0
    stretch: Indices  # the same, but with very long walks cut


class _Order(NamedTuple):
    """An order in which the scans may have been taken. Step i goes from `rows[i]` to the next."""

    rows: Ints
    follows_time: bool
    changes_spot: Bools  # for each step
    is_passing: Bools  # for each of the rows: whether the surveyor did not stay at its spot


@cached_per_survey
def find_walks(survey: Survey) -> Walks | None:
    """The survey's walks, or None if it was taken standing still."""
    if survey.xy is None or len(survey) <= _MIN_STEPS:
        return None
    layout = None  # It is computed late, because most surveys are ruled out without it.
    for order in _possible_orders(survey):
        if order.is_passing.mean() < _MIN_WALKED_FRACTION:
            return None
        if layout is None:
            layout = ScanLayout.of(survey)
        walks = _walks_in_order(survey, layout, order)
        if walks is not None:
            return walks
    if layout is not None and _spots_seldom_repeat(survey):
        return _walks_from_cached_readings(survey, layout)
    return None


def _spots_seldom_repeat(survey: Survey) -> bool:
    return 2 * find_spots(survey).n_spots > len(survey)


def _possible_orders(survey: Survey) -> Iterator[_Order]:
    if survey.time is not None:
        yield _order(survey, in_order(len(survey), survey.device, survey.time), follows_time=True)
    # If several unnamed phones walked at once, only the order of the rows keeps them apart.
    yield _order(survey, in_order(len(survey), survey.device), follows_time=False)


def _order(survey: Survey, rows: Ints, follows_time: bool) -> _Order:
    spot = find_spots(survey).of_scan[rows]
    changes_spot = spot[1:] != spot[:-1]
    visit = number_runs(~changes_spot)
    is_passing = (np.bincount(visit) <= _MAX_PASSING_SCANS)[visit]
    return _Order(rows, follows_time, changes_spot, is_passing)


def _walks_in_order(survey: Survey, layout: ScanLayout, order: _Order) -> Walks | None:
    """The walks, if the scans follow paths in this order and were taken on the move."""
    before = order.rows[:-1]
    after = order.rows[1:]
    # For each step, whether its two scans can be of one walk. Each test below breaks more links.
    is_linked = np.ones(len(before), np.bool_)
    if survey.device is not None:
        is_linked = survey.device[before] == survey.device[after]
    is_move = is_linked & order.is_passing[1:] & order.changes_spot
    if is_move.sum() < _MIN_STEPS:
        return None

    sample = subsample(np.flatnonzero(is_move))
    step_lengths = layout.distances(before, after)
    usual_step = float(np.median(step_lengths[sample]))
    if not 0 < usual_step <= _MAX_STEP_SPREADS * layout.spread:
        return None
    is_linked &= step_lengths <= max(_JUMP_STEPS * usual_step, layout.short_distance)

    has_walking_pace = False
    if order.follows_time and survey.time is not None:
        seconds = survey.time[after] - survey.time[before]
        usual_seconds = float(np.median(np.nan_to_num(seconds[sample], nan=np.inf)))
        is_pause = seconds > max(_PAUSE_SECONDS, _PAUSE_STEPS * usual_seconds)
        is_linked &= ~is_pause
        has_walking_pace = 0 < usual_seconds <= _MAX_STEP_SECONDS and _spots_seldom_repeat(survey)

    # Any one kind of evidence is enough. The cheapest is tried first.
    sample = sample[is_linked[sample]]
    if not (has_walking_pace or _devices_are_walks(survey, order.rows, is_linked)):
        if _has_cached_readings(survey.readings, order.rows, sample):
            if not order.follows_time:
                is_linked &= ~_untimed_pauses(survey.readings, order.rows, is_linked, sample)
        elif not _has_leakage(survey, layout, order.rows, is_move & is_linked):
            return None

    # A path is a walk if the surveyor passes most of its spots, and stays at few.
    path = number_runs(is_linked)
    arrives = np.append(True, order.changes_spot | ~is_linked)
    n_passed = np.bincount(path, arrives & order.is_passing)
    is_walked = (2 * n_passed > np.bincount(path, arrives))[path]
    if is_walked.mean() < _MIN_WALKED_FRACTION:
        return None
    return _walks_of_paths(survey, layout, order.rows[is_walked], path[is_walked], usual_step)


def _devices_are_walks(survey: Survey, rows: Ints, is_linked: Bools) -> bool:
    """Whether there are many devices with about one path each, so that each names a walk."""
    if survey.device is None or not _spots_seldom_repeat(survey):
        return False
    n_devices = 1 + np.count_nonzero(survey.device[rows[1:]] != survey.device[rows[:-1]])
    n_breaks = np.count_nonzero(~is_linked)
    return bool(n_devices >= _MANY_DEVICES and n_breaks < _MAX_PATHS_PER_WALK * n_devices)


def _cached_fraction(readings: Readings, these: Ints, those: Ints) -> Floats:
    """The fraction of readings that are equal in two scans, less those that noise makes equal."""
    equal = scan_similarity(readings, these, those, 0)
    close = scan_similarity(readings, these, those, _SIMILARITY_DB)
    return equal - (close - equal) / 2


def _has_cached_readings(readings: Readings, rows: Ints, steps: Ints) -> bool:
    """Whether scans repeat more readings of the previous scan than of one long before."""
    of_previous = _cached_fraction(readings, rows[steps + 1], rows[steps])
    of_long_ago = _cached_fraction(readings, rows[steps + 1], rows[steps - _LONG_AGO_SCANS])
    return bool(of_previous.mean() - max(of_long_ago.mean(), 0) >= _MIN_CACHED_FRACTION)


def _untimed_pauses(readings: Readings, rows: Ints, is_linked: Bools, sample: Ints) -> Bools:
    """Mark the steps that were pauses. Without times, only an emptied cache shows them."""
    equal = scan_similarity(readings, rows[:-1], rows[1:], 0)
    is_pause: Bools = is_linked & (equal < _EMPTY_CACHE_RATIO * np.median(equal[sample]))
    if is_pause.mean() >= _MAX_EMPTY_CACHE_FRACTION:
        return np.zeros_like(is_pause)
    return is_pause


def _has_leakage(survey: Survey, layout: ScanLayout, rows: Ints, is_move: Bools) -> bool:
    """Whether a scan is more like the next one than like an equally near scan of another pass."""
    rows = rows[:MAX_EXAMINED_POINTS]
    steps = subsample(np.flatnonzero(is_move[: MAX_EXAMINED_POINTS - 1]))
    if len(steps) < _MIN_COMPARISONS or not _spots_seldom_repeat(survey):
        return False

    # For each step, find the scan of another pass whose distance is closest to the step's length.
    ranks = np.arange(1, _NEIGHBOURS)
    distances, neighbours = nearest(layout.xy[rows], layout.floor[rows], steps, ranks)
    step_lengths = layout.distances(rows[steps], rows[steps + 1])
    is_other_pass = np.abs(neighbours - steps[:, None]) > _SAME_PASS_SCANS
    mismatch = np.where(is_other_pass, np.abs(distances - step_lengths[:, None]), np.inf)
    controls = neighbours[np.arange(len(steps)), mismatch.argmin(axis=1)]
    has_control = mismatch.min(axis=1) < _DISTANCE_TOLERANCE_STEPS * step_lengths
    steps = steps[has_control]
    controls = controls[has_control]
    if len(steps) < _MIN_COMPARISONS:
        return False

    to_next = scan_similarity(survey.readings, rows[steps], rows[steps + 1], _SIMILARITY_DB)
    to_control = scan_similarity(survey.readings, rows[steps], rows[controls], _SIMILARITY_DB)
    gains = to_next - to_control
    standard_error = gains.std() / len(gains) ** 0.5
    is_large = gains.mean() > _MIN_RELATIVE_GAIN * to_control.mean()
    is_significant = gains.mean() > _MIN_GAIN_STANDARD_ERRORS * standard_error
    return bool(is_large and is_significant)


def _walks_from_cached_readings(survey: Survey, layout: ScanLayout) -> Walks | None:
    """The walks of shuffled rows, found by linking nearby scans with the same cached readings."""
    n_scans = len(survey)
    place = survey.places.of_scan
    region = np.argsort(place, kind="stable")[:MAX_EXAMINED_POINTS]
    sample = subsample(np.arange(len(region)))
    linked_scans = distinct_values(_cache_links(survey, layout, region, sample).these)
    if 2 * len(linked_scans) < len(sample):
        return None
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    blocks = np.array_split(np.argsort(place), 1 + n_scans // _BLOCK_SCANS)
    links = Pairs.concatenate(
        [_cache_links(survey, layout, block, np.arange(len(block))) for block in blocks]
    )
    path = components(n_scans, links.these, links.those)
    edges = np.ones(len(links.these), np.bool_)
    graph = csr_array((edges, (links.these, links.those)), shape=(n_scans, n_scans))
    # The Cuthill-McKee order runs along each chain of links from one end to the other.
    position_in_chain = np.argsort(reverse_cuthill_mckee(graph))
    rows = in_order(n_scans, survey.device, path, position_in_chain)
    usual_step = float(np.median(layout.distances(links.these, links.those)))
    return _walks_of_paths(survey, layout, rows, path[rows], usual_step)


def _cache_links(survey: Survey, layout: ScanLayout, rows: Ints, sample: Ints) -> Pairs:
    """Link each of `rows[sample]` to its neighbours in `rows` that have its cached readings."""
    _, neighbours = nearest(layout.xy[rows], layout.floor[rows], sample, np.arange(_NEIGHBOURS))
    pairs = Pairs(np.repeat(rows[sample], _NEIGHBOURS), rows[neighbours.ravel()])
    cached = _cached_fraction(survey.readings, pairs.these, pairs.those).reshape(neighbours.shape)
    baseline = quantile(cached, _BASELINE_QUANTILE, axis=1, keepdims=True).clip(min=0)
    is_linked = (cached - baseline >= 2 * _MIN_CACHED_FRACTION).ravel()
    is_linked &= pairs.these != pairs.those
    if survey.device is not None:
        is_linked &= survey.device[pairs.these] == survey.device[pairs.those]
    return pairs.where(is_linked)


def _walks_of_paths(
    survey: Survey, layout: ScanLayout, rows: Ints, path: Indices, usual_step: float
) -> Walks:
    """Number the walks, given the walked scans in order and the path of each."""
    walk = number_runs(path[1:] == path[:-1])
    if survey.device is not None:
        device = number_runs(survey.device[rows[1:]] == survey.device[rows[:-1]])
        n_paths = walk[-1] + 1
        n_devices = device[-1] + 1
        if n_paths <= _MAX_PATHS_PER_WALK * n_devices:
            walk = device  # The devices name walks rather than phones.
    return Walks(rows, walk, cut_into_stretches(layout, rows, walk, usual_step))
