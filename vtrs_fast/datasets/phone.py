"""What a phone adds to a simulated survey: routes, body loss, sibling BSSIDs and a cache."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.survey.geo import lengths
from vtrs_fast.survey.group_by import group_starts
from vtrs_fast.survey.readings import Readings

SCAN_SECONDS = 2.0
WEAKEST_HEARD_DBM = -92.0
LOUDEST_DBM = -10.0

_STEP_M = 2.0  # from one scan to the next
_STAIRS_FRACTION = 0.5  # The stairs are at this fraction of a floor's width and depth.
_WALKS_PER_CLIMB = 5
_BODY_LOSS_STD_DB = 2.0
_SIBLING_NOISE_STD_DB = 0.7
_MAX_CACHED_SCANS = 15  # A reading is reported at most this many times.


def routes(
    rng: np.random.Generator, extent: Floats, floors: int, walks_per_floor: int, scans_per_walk: int
) -> tuple[Floats, Ints]:
    """The position and the floor of each scan of one building's walks.

    A walk goes from one random waypoint to the next. Every fifth takes the stairs halfway.
    """
    n_walks = floors * walks_per_floor
    half = scans_per_walk // 2
    can_climb = floors > 1 and half > 0
    climbs = (np.arange(n_walks) % _WALKS_PER_CLIMB == _WALKS_PER_CLIMB - 1) & can_climb

    # A walk is built forwards and then backwards from its middle, which may be the stairs.
    middle = np.where(climbs[:, None], _STAIRS_FRACTION, rng.random((n_walks, 2))) * extent
    xy = np.empty((n_walks, scans_per_walk, 2))
    xy[:, half] = middle
    for scans in (range(half + 1, scans_per_walk), range(half - 1, -1, -1)):
        here = middle
        waypoint = rng.random((n_walks, 2)) * extent
        for scan in scans:
            remaining = lengths(waypoint - here)[:, None]
            here = here + (waypoint - here) * _STEP_M / np.maximum(remaining, _STEP_M)
            next_waypoint = rng.random((n_walks, 2)) * extent
            waypoint = np.where(remaining <= _STEP_M, next_waypoint, waypoint)
            xy[:, scan] = here

    scans_per_floor = walks_per_floor * scans_per_walk
    floor = np.repeat(np.arange(floors), scans_per_floor).reshape(n_walks, scans_per_walk)
    is_on_top_floor = floor[climbs, half:] == floors - 1
    floor[climbs, half:] += np.where(is_on_top_floor, -1, 1)
    return xy.reshape(-1, 2), floor.ravel()


def with_body_loss(
    readings: Readings, scans_per_walk: int, fractional: bool, rng: np.random.Generator
) -> Readings:
    """Let each walk hear each AP a little too loud or too weak, from its start to its end."""
    walk = readings.rows() // scans_per_walk
    walks_and_aps, pair = np.unique(walk * readings.n_aps + readings.aps, return_inverse=True)
    losses = rng.normal(0, _BODY_LOSS_STD_DB, len(walks_and_aps))
    return _shifted(readings, losses[pair], fractional)


def with_siblings(
    readings: Readings, siblings: int, fractional: bool, rng: np.random.Generator
) -> Readings:
    """Replace each AP with several consecutive ones, whose readings differ only a little."""
    aps = (readings.aps[:, None] * siblings + np.arange(siblings)).ravel().astype(np.int32)
    rss = np.repeat(readings.rss, siblings)
    repeated = Readings(readings.offsets * siblings, aps, rss, readings.n_aps * siblings)
    return _shifted(repeated, rng.normal(0, _SIBLING_NOISE_STD_DB, len(rss)), fractional)


def with_cache(
    readings: Readings, scans_per_walk: int, stale: float, siblings: int, rng: np.random.Generator
) -> Readings:
    """Let each scan skip a radio with probability `stale`, and report its last reading instead.

    The result has ages. The cache is empty at the start of each walk.
    """
    scan = readings.rows()
    # The siblings of a radio are heard or skipped together, so they get the same random numbers.
    scan_and_radio = scan * readings.n_aps + readings.aps // siblings
    draw = np.cumsum(np.diff(scan_and_radio, prepend=-1) > 0) - 1
    n_draws = draw.max(initial=-1) + 1
    skip_draw, delay = rng.random((2, n_draws)).take(draw, axis=1)
    is_heard = (skip_draw >= stale) | (scan % scans_per_walk == 0)

    # A heard reading is reported until its AP is heard again, the walk ends, or it expires.
    heard = np.flatnonzero(is_heard)
    heard = heard[np.argsort(readings.aps[heard], kind="stable")]
    ap = readings.aps[heard]
    heard_in = scan[heard]
    scans_left_in_walk = scans_per_walk - heard_in % scans_per_walk
    n_reports = np.minimum(scans_left_in_walk, _MAX_CACHED_SCANS if stale else 1)
    replaced = np.flatnonzero(ap[1:] == ap[:-1])
    scans_until_replaced = heard_in[replaced + 1] - heard_in[replaced]
    n_reports[replaced] = np.minimum(n_reports[replaced], scans_until_replaced)

    # List every report, and put them in the order of their scans.
    source = np.repeat(heard, n_reports)
    scans_waited = np.arange(len(source)) - np.repeat(group_starts(n_reports), n_reports)
    reported_in = scan[source] + scans_waited
    order = np.argsort(reported_in, kind="stable")
    source = source[order]
    ages = (scans_waited[order] + delay[source]) * SCAN_SECONDS
    offsets = np.searchsorted(reported_in[order], np.arange(len(readings) + 1))
    return Readings(
        offsets.astype(np.int64),
        readings.aps[source],
        readings.rss[source],
        readings.n_aps,
        ages=ages.astype(np.float32),
    )


def _shifted(readings: Readings, shifts_db: Array, fractional: bool) -> Readings:
    """Add to each reading, and drop those that become too weak to hear."""
    if not fractional:
        shifts_db = shifts_db.round()
    rss = np.minimum(readings.rss + shifts_db, LOUDEST_DBM)
    shifted = Readings(readings.offsets, readings.aps, rss, readings.n_aps)
    return shifted.where(rss >= WEAKEST_HEARD_DBM)
