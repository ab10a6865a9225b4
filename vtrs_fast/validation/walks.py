"""Finding the walks of a survey, whatever its devices, times and order of rows tell.

A walk's scans share cached readings, a phone and the way it was held, so each flatters the next.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vtrs_fast._util.quantiles import quantile
from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, distinct_values
from vtrs_fast.survey.memo import once_a_survey
from vtrs_fast.survey.nearby import LOOKED_AT, nearest, place_points, probes, squares
from vtrs_fast.survey.places import components, group_rows, in_order
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.copies import scan_similarity
from vtrs_fast.validation.stops import spots

# Lengths are in usual steps, or in spreads: the usual distance between two scans of a storey.
_FEW_STEPS, _WALKED_SHARE = 16, 0.1  # fewer steps, or a smaller share of the scans, are no walk
_PASSING = 2  # scans in a row at one spot; more are a stay
_LONGEST_STEP = 0.5  # spreads
_JUMP_STEPS, _NEAR_STEPS, _NEAR_SPREADS = 4.0, 2.0, 0.1
_PACE = 10.0  # seconds for a step, at most
_PAUSE, _PAUSE_STEPS = 5.0, 3.0  # a gap of more than these seconds, and these steps, ends a walk

_ALIKE_DB, _NEIGHBORS = 2.0, 32
_CACHED = 0.15  # of the readings equal the last scan's, beyond what noise explains
_FLATTERED, _SURE = 0.1, 4.0  # the next scan is more alike by this share, and these standard errors
_SAME_PASS = 4  # scans
_MANY_DEVICES, _PATHS_A_WALK = 8, 4
_AFRESH, _SELDOM = 0.4, 0.1  # a scan seldom repeats under this share of the usual readings

_LONG, _MOST_OF_A_STOREY = 64, 0.25  # a walk with more scans than either may have to be cut
_STRETCHES_A_STOREY, _SHORTEST_STRETCH = 10, 8


class Walks(NamedTuple):
    """The scans that were taken on the move, walk by walk and in order."""

    rows: Ints
    walk: Indices  # each one's, from 0
    stretch: Indices  # the same, but with very long walks cut


class _Site(NamedTuple):
    survey: Survey
    xy: Floats
    storey: Indices
    spread: float

    def apart(self, these: Ints, those: Ints) -> Floats:
        return np.asarray(np.hypot(*(self.xy.take(these, 0) - self.xy.take(those, 0)).T))


@once_a_survey
def find_walks(survey: Survey) -> Walks | None:
    """The survey's walks, or None if it was taken standing."""
    if survey.xy is None or len(survey) <= _FEW_STEPS:
        return None
    spot, site = spots(survey).of_scan, None
    for order, timed in _orders(survey):
        stay = _runs(spot[order[1:]] == spot[order[:-1]])
        passing = (np.bincount(stay) <= _PASSING)[stay]
        if passing.mean() < _WALKED_SHARE:
            return None
        site = site or _site(survey)
        if walks := _along(site, order, timed, stay, passing):
            return walks
    return _from_readings(site) if site and _seldom_repeats(survey) else None


def _seldom_repeats(survey: Survey) -> bool:
    return 2 * spots(survey).total > len(survey)


def _orders(survey: Survey) -> Iterator[tuple[Ints, bool]]:
    """Orders in which the scans may have been taken, and whether each follows their times."""
    if survey.time is not None:
        yield in_order(len(survey), survey.device, survey.time), True
    yield in_order(len(survey), survey.device), False  # several phones may have walked at once


def _runs(linked: Bools) -> Indices:
    """Number the runs of a sequence, from whether each item is linked to the next."""
    return np.concatenate([[0], np.cumsum(~linked)]).astype(np.int32)


def _site(survey: Survey) -> _Site:
    xy, storey = place_points(survey)
    xy, storey = xy.take(survey.places.of_scan, 0), storey[survey.places.of_scan]
    rows = np.random.default_rng(0).integers(len(survey), size=LOOKED_AT // 4)
    rows = rows[np.argsort(storey[rows], kind="stable")]
    site = _Site(survey, xy, storey, 0.0)
    return site._replace(spread=float(np.median(site.apart(rows[1:], rows[:-1]))))


def _along(site: _Site, order: Ints, timed: bool, stay: Indices, passing: Bools) -> Walks | None:
    """The walks, if the scans follow paths in this order."""
    survey, before, after = site.survey, order[:-1], order[1:]
    linked = np.ones(len(before), np.bool_)
    if survey.device is not None:
        linked = survey.device[before] == survey.device[after]
    moves = linked & passing[1:] & (stay[1:] != stay[:-1])
    if moves.sum() < _FEW_STEPS:
        return None
    steps, tried = site.apart(before, after), probes(np.flatnonzero(moves))
    step = float(np.median(steps[tried]))
    if not 0 < step <= _LONGEST_STEP * site.spread:
        return None
    linked &= steps <= max(_JUMP_STEPS * step, _NEAR_SPREADS * site.spread)
    brisk = False
    if timed and survey.time is not None:
        seconds = survey.time[after] - survey.time[before]
        pace = float(np.median(np.nan_to_num(seconds[tried], nan=np.inf)))
        linked &= ~(seconds > max(_PAUSE, _PAUSE_STEPS * pace))
        brisk = 0 < pace <= _PACE and _seldom_repeats(survey)
    tried = tried[linked[tried]]
    plain = brisk or _named(survey, order, linked)
    cached = not plain and _cached(site, order, tried)
    if not (plain or cached or _flattered(site, order, moves & linked)):
        return None
    if cached and not timed:  # a pause shows only in that it emptied the phone's cache
        equal = scan_similarity(survey.readings, before, after, 0)
        afresh = linked & (equal < _AFRESH * np.median(equal[tried]))
        if afresh.mean() < _SELDOM:
            linked &= ~afresh
    # A path is a walk if it passes most of its spots, and stays at few.
    path = _runs(linked)
    arrives = np.append(True, (stay[1:] != stay[:-1]) | ~linked)
    walked = (2 * np.bincount(path, arrives & passing) > np.bincount(path, arrives))[path]
    if walked.mean() < _WALKED_SHARE:
        return None
    return _walks(site, order[walked], path[walked], step)


def _named(survey: Survey, order: Ints, linked: Bools) -> bool:
    """Whether there are many devices, with about one path each."""
    if survey.device is None or not _seldom_repeats(survey):
        return False
    devices = 1 + np.count_nonzero(survey.device[order[1:]] != survey.device[order[:-1]])
    return bool(devices >= _MANY_DEVICES and np.count_nonzero(~linked) < _PATHS_A_WALK * devices)


def _repeated(site: _Site, these: Ints, those: Ints) -> Floats:
    """The share of readings that two scans repeat exactly, less as many as noise would."""
    equal = scan_similarity(site.survey.readings, these, those, 0)
    close = scan_similarity(site.survey.readings, these, those, _ALIKE_DB)
    return equal - (close - equal) / 2


def _cached(site: _Site, order: Ints, tried: Ints) -> bool:
    """Whether scans repeat readings of the one before, as they do not of one long before."""
    last = _repeated(site, order[tried + 1], order[tried])
    earlier = _repeated(site, order[tried + 1], order[tried - _FEW_STEPS])
    return bool(last.mean() - max(earlier.mean(), 0) >= _CACHED)


def _flattered(site: _Site, order: Ints, moves: Bools) -> bool:
    """Whether a scan is more like the next than like one of another pass that is as near."""
    order = order[:LOOKED_AT]
    tried = probes(np.flatnonzero(moves[: LOOKED_AT - 1]))
    if len(tried) < _NEIGHBORS or not _seldom_repeats(site.survey):
        return False
    found, near = nearest(site.xy[order], site.storey[order], tried, np.arange(1, _NEIGHBORS))
    step = site.apart(order[tried], order[tried + 1])[:, None]
    off = np.where(np.abs(near - tried[:, None]) > _SAME_PASS, np.abs(found - step), np.inf)
    matched = off.min(axis=1) < step[:, 0] / 4
    others = near[np.arange(len(tried)), off.argmin(axis=1)]
    following, other = (
        scan_similarity(
            site.survey.readings, order[tried[matched]], order[rows[matched]], _ALIKE_DB
        )
        for rows in (tried + 1, others)
    )
    if len(gain := following - other) < _NEIGHBORS:
        return False
    return bool(gain.mean() > max(_FLATTERED * other.mean(), _SURE * gain.std() / len(gain) ** 0.5))


def _from_readings(site: _Site) -> Walks | None:
    """The walks of rows in no order, from the cached readings that nearby scans share."""
    everyone = np.arange(len(site.xy))
    some = np.argsort(site.survey.places.of_scan, kind="stable")[:LOOKED_AT]
    tried = probes(np.arange(len(some)))
    if 2 * len(distinct_values(_sharing(site, some, tried)[0])) < len(tried):
        return None
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    blocks = np.array_split(np.argsort(site.survey.places.of_scan), 1 + len(everyone) // (1 << 16))
    links = (_sharing(site, rows, np.arange(len(rows))) for rows in blocks)
    these, those = map(np.concatenate, zip(*links, strict=True))
    graph = csr_array((np.ones(len(these), np.bool_), (these, those)), shape=(len(everyone),) * 2)
    path = components(len(everyone), these, those)
    # This order runs along each chain of links from one end.
    turn = np.argsort(reverse_cuthill_mckee(graph))
    order = in_order(len(everyone), site.survey.device, path, turn)
    return _walks(site, order, path[order], float(np.median(site.apart(these, those))))


def _sharing(site: _Site, rows: Ints, tried: Ints) -> tuple[Ints, Ints]:
    """Links from some of these rows to the neighbours with which they share cached readings."""
    near = nearest(site.xy[rows], site.storey[rows], tried, np.arange(_NEIGHBORS))[1]
    these, those = np.repeat(rows[tried], _NEIGHBORS), rows[near.ravel()]
    repeated = _repeated(site, these, those).reshape(near.shape)
    usual = quantile(repeated, 0.25, axis=1, keepdims=True).clip(min=0)
    linked = (repeated - usual >= 2 * _CACHED).ravel() & (these != those)
    if (device := site.survey.device) is not None:
        linked &= device[these] == device[those]
    return these[linked], those[linked]


def _walks(site: _Site, rows: Ints, path: Indices, step: float) -> Walks:
    walk = _runs(path[1:] == path[:-1])
    if (device := site.survey.device) is not None:
        named = _runs(device[rows[1:]] == device[rows[:-1]])
        if walk[-1] + 1 <= _PATHS_A_WALK * (named[-1] + 1):  # a device is a walk, and not a phone
            walk = named
    return Walks(rows, walk, _stretches(site, rows, walk, step))


def _stretches(site: _Site, rows: Ints, walk: Indices, step: float) -> Indices:
    """Cut the walks whose loss would leave a hole in the survey, or take much of a storey.

    Stretches are as long as they can be while other scans still lie near most of theirs.
    """
    storey = site.storey[rows]
    on_storey, sizes = np.bincount(site.storey)[storey], np.bincount(walk)
    part = group_rows((walk, storey), len(rows))[0]
    most = np.bincount(part)[part] > np.maximum(_MOST_OF_A_STOREY * on_storey, _SHORTEST_STRETCH)
    cut = np.bincount(walk, most) > 0
    if not cut.any() and sizes.max() <= _LONG:
        return walk
    side = max(_NEAR_STEPS * step, _NEAR_SPREADS * site.spread)
    square, first = squares(site.xy, site.storey, side)

    def alone(group: Array) -> Bools:
        """Which walked scans have no scan of another group in their square."""
        of_scan = np.full(len(square), -1)
        of_scan[rows] = group
        return np.asarray(np.bincount(square, of_scan != of_scan[first][square]) == 0)[square[rows]]

    cut |= (sizes > _LONG) & (2 * np.bincount(walk, alone(walk)) > sizes)
    if not cut.any():
        return walk
    turn = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[walk]
    length = np.minimum(sizes, np.bincount(walk, on_storey) / sizes / _STRETCHES_A_STOREY)
    while True:
        pieces = np.where(cut, np.round(sizes / np.maximum(length, _SHORTEST_STRETCH)), 1)
        piece = turn * np.maximum(pieces, 1).astype(np.int64)[walk] // sizes[walk]
        stretch = _runs((walk[1:] == walk[:-1]) & (piece[1:] == piece[:-1]))
        holed = 2 * np.bincount(walk, alone(stretch)) > sizes
        if not (shorter := cut & holed & (length > _SHORTEST_STRETCH)).any():
            return stretch
        length[shorter] /= 2
