"""What a phone adds to a simulated survey: its routes, sibling BSSIDs and cached readings."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.survey.readings import Readings

SCAN_SECONDS = 2.0
WEAKEST_HEARD, LOUDEST = -92.0, -10.0

_STEP = 2.0  # metres from scan to scan
_STAIRS = 0.5  # stand at this share of a floor's width and depth
_WALKS_A_CLIMB = 5
_BODY_LOSS, _SIBLING_NOISE = 2.0, 0.7  # standard deviations in dB
_CACHED_SCANS = 15  # a reading is reported this many times at most


def routes(
    rng: np.random.Generator, extent: Floats, floors: int, walks: int, scans: int
) -> tuple[Floats, Ints]:
    """The position and floor of each scan of these many walks a floor, between random waypoints.

    Every fifth walk takes the stairs to the next floor halfway.
    """
    count, half = floors * walks, scans // 2
    climbs = (np.arange(count) % _WALKS_A_CLIMB == _WALKS_A_CLIMB - 1) & (floors > 1) & (half > 0)
    # A walk grows both ways from its middle.
    middle = np.where(climbs[:, None], _STAIRS, rng.random((count, 2))) * extent
    xy = np.empty((count, scans, 2))
    for turns in (range(half, scans), range(half - 1, -1, -1)):
        here, goal = middle, rng.random((count, 2)) * extent
        for turn in turns:
            if turn != half:
                left = np.hypot(*(goal - here).T)[:, None]
                here = here + (goal - here) * _STEP / np.maximum(left, _STEP)
                goal = np.where(left <= _STEP, rng.random((count, 2)) * extent, goal)
            xy[:, turn] = here
    floor = np.repeat(np.arange(floors), walks * scans).reshape(count, scans)
    floor[climbs, half:] += np.where(floor[climbs, half:] == floors - 1, -1, 1)
    return xy.reshape(-1, 2), floor.ravel()


def with_body_loss(
    readings: Readings, scans_a_walk: int, fractional: bool, rng: np.random.Generator
) -> Readings:
    """Each walk hears each AP a little high or low throughout."""
    pairs, pair = np.unique(
        _scans(readings) // scans_a_walk * readings.n_aps + readings.aps, return_inverse=True
    )
    return _shifted(readings, rng.normal(0, _BODY_LOSS, len(pairs))[pair], fractional)


def with_siblings(
    readings: Readings, siblings: int, fractional: bool, rng: np.random.Generator
) -> Readings:
    """Each radio under several BSSIDs in a row, which fade together."""
    aps = (readings.aps[:, None] * siblings + np.arange(siblings)).ravel().astype(np.int32)
    rss = np.repeat(readings.rss, siblings)
    many = Readings(readings.offsets * siblings, aps, rss, readings.n_aps * siblings)
    return _shifted(many, rng.normal(0, _SIBLING_NOISE, len(rss)), fractional)


def with_cache(
    readings: Readings, scans_a_walk: int, stale: float, siblings: int, rng: np.random.Generator
) -> Readings:
    """Each scan skips a radio by the chance `stale`, and reports what it last heard, with ages."""
    scan = _scans(readings)
    radio = scan * readings.n_aps + readings.aps // siblings
    sweep = np.cumsum(np.diff(radio, prepend=-1) > 0) - 1  # one radio, in one scan
    listened, delay = rng.random((2, sweep.max(initial=-1) + 1)).take(sweep, axis=1)
    heard = np.flatnonzero((listened >= stale) | (scan % scans_a_walk == 0))
    heard = heard[np.argsort(readings.aps[heard], kind="stable")]
    ap, since = readings.aps[heard], scan[heard]

    lasts = np.minimum(scans_a_walk - since % scans_a_walk, _CACHED_SCANS if stale else 1)
    again = np.flatnonzero(ap[1:] == ap[:-1])
    lasts[again] = np.minimum(lasts[again], since[again + 1] - since[again])
    source = np.repeat(heard, lasts)
    waited = np.arange(len(source)) - np.repeat(np.cumsum(lasts) - lasts, lasts)
    reported = scan[source] + waited
    order = np.argsort(reported, kind="stable")
    source, waited = source[order], waited[order]
    return Readings(
        np.searchsorted(reported[order], np.arange(len(readings) + 1)).astype(np.int64),
        readings.aps[source],
        readings.rss[source],
        readings.n_aps,
        ages=((waited + delay[source]) * SCAN_SECONDS).astype(np.float32),
    )


def _scans(readings: Readings) -> Ints:
    return np.repeat(np.arange(len(readings), dtype=np.int64), readings.counts)


def _shifted(readings: Readings, db: Array, fractional: bool) -> Readings:
    rss = np.minimum(readings.rss + (db if fractional else db.round()), LOUDEST)
    return Readings(readings.offsets, readings.aps, rss, readings.n_aps).where(rss >= WEAKEST_HEARD)
