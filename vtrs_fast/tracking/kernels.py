"""Compiled: following devices through their scans. `reference.py` says the same more plainly."""

import math
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.runtime.jit import on_stack, step
from vtrs_fast.survey.readings import FRESH_SECONDS
from vtrs_fast.tracking import layout as t
from vtrs_fast.tracking import motion, zones
from vtrs_fast.tracking.layout import CANDIDATES, PLACE, RADIUS, TRACK_SIZE, X, Y
from vtrs_fast.tracking.motion import TINY, mean_of
from vtrs_fast.tracking.pace import moment_in_seconds

_MIX = np.uint64(0x9E3779B97F4A7C15)


@step
def copy(source: Floats, target: Floats) -> None:
    for at in range(TRACK_SIZE):
        target[at] = source[at]


in_seconds = step(moment_in_seconds)


@step
def digest_of(aps: Indices, rss: Floats) -> float:
    digest = np.uint64(0)
    for at in range(len(aps)):
        word = (np.uint64(rss[at] * -1024) + (np.uint64(aps[at]) << np.uint64(20))) * _MIX
        digest += (word ^ word >> np.uint64(29)) * _MIX
    return float(digest >> np.uint64(12))


@step
def lag_of(pace: Any, ages: Array) -> float:
    summed, count = 0.0, TINY
    if pace.lag_by_age:
        for age in ages:
            summed += age * (age <= FRESH_SECONDS)
            count += age <= FRESH_SECONDS
    return float(pace.lag + pace.lag_by_age * summed / count)


@step
def admit(c: Any, track: Floats, time: float, aps: Indices, rss: Floats, ages: Array) -> int:
    """What a scan is to a track, whose clocks it sets."""
    if not len(aps) or not math.isfinite(time):
        return t.IGNORED
    if track[t.STARTED] and time <= track[t.TIME]:
        track[t.BEHIND] += time < track[t.TIME] - c.forgetting
        if track[t.BEHIND] < c.resets:
            return t.IGNORED
        track[t.STARTED] = 0.0
    youngest = ages[0] if len(ages) else np.float32(0)
    for age in ages:
        youngest = min(youngest, age)
    heard_at, digest = time - youngest, digest_of(aps, rss)
    track[t.TIME], track[t.BEHIND] = time, 0.0
    if track[t.STARTED] and time - track[t.MOVED_AT] <= c.forgetting:
        stale = youngest >= c.least_step and heard_at < track[t.HEARD_AT] + c.same_moment
        if stale or digest == track[t.DIGEST]:
            return t.REPEAT
    track[t.HEARD_AT], track[t.DIGEST] = heard_at, digest
    return t.NEWS


@step
def advance(ground: Any, c: Any, track: Floats, time: float, kind: int) -> None:
    """Predict the track at a time, which is earlier than its own if it runs backward."""
    seconds = max(abs(time - track[t.MOVED_AT]), c.least_step)
    if seconds > c.forgetting:
        track[t.STARTED] = 0.0
    if track[t.STARTED]:
        zones.predict(ground, c, track, seconds)
        if len(ground.xy):
            motion.predict(
                ground.pace, c, track, seconds, math.inf if kind == t.NEWS else c.coasting
            )
    track[t.MOVED_AT] = time


@step
def building_of(ground: Any, track: Floats) -> int:
    return int(ground.building[max(int(track[zones.likeliest(track)]), 0)])


@step
def own_fix(pace: Any, answer: Floats) -> tuple[float, float, float, float]:
    """A scan's x, y, radius and noise variance, in usual radii."""
    radius = min(max(answer[RADIUS] / pace.usual_radius, t.RADII[0]), t.RADII[1])
    x, y = answer[X] / pace.usual_radius, answer[Y] / pace.usual_radius
    return x, y, radius, pace.jitter**2 * radius**3


@step
def lies_beyond(ground: Any, track: Floats, answer: Floats, radii: float) -> bool:
    x, y, radius, _ = own_fix(ground.pace, answer)
    apart = (x - mean_of(track, t.EAST)) ** 2 + (y - mean_of(track, t.NORTH)) ** 2
    return bool(apart > radii**2 * (radius**2 + mean_of(track, t.VARIANCE)))


@step
def centre(
    ground: Any, places: Indices, shares: Array, building: int, near: Any, width: float, power: int
) -> tuple[float, float, bool]:
    """The mean of a building's candidates, if it has any. Those near a point count most."""
    x = y = whole = 0.0
    for rank in range(len(places)):
        place = places[rank]
        dx, dy = ground.xy[place, 0] - near[0], ground.xy[place, 1] - near[1]
        weight = shares[rank] * (width / (width + dx * dx + dy * dy)) ** power
        weight *= ground.building[place] == building
        x, y, whole = x + weight * dx, y + weight * dy, whole + weight
    return near[0] + x / (whole + TINY), near[1] + y / (whole + TINY), whole > 0


@step
def absorb(
    ground: Any, c: Any, track: Floats, answer: Floats, places: Indices, shares: Array
) -> None:
    """Correct a predicted track by a scan."""
    was_in = building_of(ground, track) if track[t.STARTED] else -1
    if not track[t.STARTED]:
        zones.start(track)
    track[t.STARTED] = 1.0
    if not len(ground.xy):
        zones.correct(ground, track, answer, places, shares, c.doubt)
        zones.settle(ground, c, track, answer)
        return
    near = was_in == ground.building[int(answer[PLACE])] and not lies_beyond(
        ground, track, answer, 1.0
    )
    zones.correct(ground, track, answer, places, shares, c.stairs_doubt if near else c.doubt)
    x, y, radius, noise = own_fix(ground.pace, answer)
    building = building_of(ground, track)
    if building == was_in:
        if building != ground.building[int(answer[PLACE])]:  # each may have its own origin
            return
        track[t.STRAYS] = (
            track[t.STRAYS] + 1 if lies_beyond(ground, track, answer, c.stray) else 0.0
        )
    # A track with no scatter yet rests on one scan, which is no better than the next.
    if building != was_in or track[t.STRAYS] >= (c.strays if track[t.SCATTER] else 1.0):
        track[t.STRAYS] = track[t.SCATTER] = 0.0
        motion.start(ground.pace, c, track, x, y, noise)
    elif not track[t.STRAYS]:
        expected = mean_of(track, t.EAST), mean_of(track, t.NORTH)
        width = c.gate * (mean_of(track, t.VARIANCE) + noise)
        east, north, found = centre(ground, places, shares, building, expected, width, 2)
        motion.correct(c, track, east if found else x, north if found else y, noise)
        apart = (x - mean_of(track, t.EAST)) ** 2 + (y - mean_of(track, t.NORTH)) ** 2
        scatter = min(apart / radius**2, c.most_scatter) + TINY
        track[t.SCATTER] += (scatter - track[t.SCATTER]) / c.scatter_scans


@step
def choose_label(
    ground: Any,
    c: Any,
    places: Indices,
    shares: Array,
    own: int,
    zone: int,
    near: Any,
    width: float,
) -> tuple[int, float]:
    """The place that names a tracked position in a zone, or -1, and its label's share there."""
    weights, whole = on_stack(CANDIDATES, np.float64), TINY
    for rank in range(len(places)):
        place = places[rank]
        apart = (ground.xy[place, 0] - near[0]) ** 2 + (ground.xy[place, 1] - near[1]) ** 2
        weights[rank] = shares[rank] * (ground.zone[place] == zone) * (width / (width + apart)) ** 2
        weights[rank] *= c.own_label if ground.label[place] == ground.label[own] else 1.0
        whole += weights[rank]
    best, most = -1, 0.0
    for rank in range(len(places)):
        support = 0.0
        for other in range(len(places)):
            support += weights[other] * (ground.label[places[other]] == ground.label[places[rank]])
        if weights[rank] > 0 and support > most:
            best, most = int(places[rank]), support
    return best, most / whole


@step
def revise(
    ground: Any, c: Any, track: Floats, answer: Floats, places: Indices, shares: Array, how: Any
) -> None:
    """Replace a scan's own answer by its track's."""
    if not len(ground.xy) and track[t.CREDIT] <= 0:
        return
    lag, pull = how
    best, own = zones.likeliest(track), int(answer[PLACE])
    place = max(int(track[best]), 0)
    sure = zones.evidence(ground, answer, places, shares, place)
    if sure < 1:  # belief alone is too sure, as scans in a row err alike
        sure = (sure + zones.chance(track, best)) / 2
    if not len(ground.xy):
        answer[PLACE], answer[t.LABEL_PROBABILITY] = place, sure
        agrees = ground.storey[place] == ground.storey[own]
        answer[t.FLOOR_PROBABILITY] = max(answer[t.FLOOR_PROBABILITY] * agrees, sure)
        return
    own_x, own_y, radius, noise = own_fix(ground.pace, answer)
    x, y, variance = mean_of(track, t.EAST), mean_of(track, t.NORTH), mean_of(track, t.VARIANCE)
    width = c.reach * variance + TINY
    east, north, _ = centre(ground, places, shares, ground.building[place], (x, y), width, 3)
    if track[t.STRAYS]:  # either may be right
        radius = max(radius, math.hypot(own_x - x, own_y - y))
    else:
        x, y = x + pull * (east - x), y + pull * (north - y)
        shed = c.by_scatter * track[t.SCATTER] * max(1 - variance / noise, 0.0)
        standing = track[t.GAIT_AT[t.STANDING] + t.WEIGHT]
        radius *= math.sqrt(1 - min(shed, 1 - c.least_radius**2) * (1 - c.unshed * standing))
    x, y = x + lag * mean_of(track, t.EASTWARD), y + lag * mean_of(track, t.NORTHWARD)
    if len(ground.label):
        named, share = choose_label(
            ground, c, places, shares, own, ground.zone[place], (x, y), variance + TINY
        )
        place = place if named < 0 else named
        if ground.label[place] != ground.label[own]:
            answer[t.LABEL_PROBABILITY] = min(share * sure, 0.5)
    unit = ground.pace.usual_radius
    answer[X], answer[Y], answer[RADIUS] = x * unit, y * unit, radius * unit
    answer[PLACE], answer[t.FLOOR_PROBABILITY] = place, sure


@step
def take_over(track: Floats, future: Floats, end: int) -> None:
    track[t.STRAYS] = 0.0
    for at in range(t.FIRST_GAIT, end):
        track[at] = future[at]
    for number in range(t.GAITS):
        track[t.GAIT_AT[number] + t.EASTWARD] *= -1
        track[t.GAIT_AT[number] + t.NORTHWARD] *= -1


@step
def fuse(ground: Any, c: Any, track: Floats, future: Floats, answer: Floats) -> None:
    """Join the past to the future. If the device jumped between them, the scan says which holds."""
    building, later = building_of(ground, track), building_of(ground, future)
    if not len(ground.xy):
        zones.fuse(ground, track, future)
        track[t.CREDIT] = track[t.CREDIT] + future[t.CREDIT] >= 0  # it need not be earned first
    elif building != later:
        if ground.building[int(answer[PLACE])] == later:
            take_over(track, future, TRACK_SIZE)
    else:
        zones.fuse(ground, track, future)
        track[t.SCATTER] = c.smoothed_scatter * (track[t.SCATTER] + future[t.SCATTER]) / 2
        if not lies_beyond(ground, future, answer, c.stray):
            if track[t.STRAYS]:
                take_over(track, future, t.FIRST_ZONE)
            else:
                motion.fuse(ground.pace, c, track, future)
        elif track[t.STRAYS]:
            motion.fuse(ground.pace, c, track, future)


@step
def follow_one(ground: Any, c: Any, track: Floats, rows: Ints, log: Any, trail: Floats) -> None:
    times, offsets, aps, rss, ages, places, shares, answers = log
    now = on_stack(TRACK_SIZE, np.float64)
    for turn in range(len(rows)):
        row = rows[turn]
        time, first, end = in_seconds(times[row]), offsets[row], offsets[row + 1]
        kind = admit(c, track, time, aps[first:end], rss[first:end], ages[first:end])
        if kind != t.IGNORED:
            copy(track, now)
            advance(ground, c, now, time, kind)
        if kind == t.NEWS:
            absorb(ground, c, now, answers[row], places[row], shares[row])
            copy(now, track)
        if len(trail):
            copy(now, trail[turn])
            trail[turn, TRACK_SIZE] = kind
        elif kind != t.IGNORED:
            how = lag_of(ground.pace, ages[first:end]), c.pull
            revise(ground, c, now, answers[row], places[row], shares[row], how)
    future = on_stack(TRACK_SIZE, np.float64)
    for at in range(TRACK_SIZE):
        future[at] = 0.0
    for turn in range(len(trail) - 1, -1, -1):
        row, past, kind = rows[turn], trail[turn], int(trail[turn, TRACK_SIZE])
        if kind == t.IGNORED:
            continue
        copy(future, now)
        advance(ground, c, now, in_seconds(times[row]), kind)
        pull = c.smoothed_pull if now[t.STARTED] else c.pull
        if now[t.STARTED]:
            fuse(ground, c, past, now, answers[row])
        if kind == t.NEWS:
            absorb(ground, c, now, answers[row], places[row], shares[row])
            copy(now, future)
        how = lag_of(ground.pace, ages[offsets[row] : offsets[row + 1]]), pull
        revise(ground, c, past, answers[row], places[row], shares[row], how)


@step
def follow(
    ground: Any,
    c: Any,
    tracks: Floats,
    starts: Ints,
    rows: Ints,
    times: Floats,
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    ages: Array,
    places: Indices,
    shares: Array,
    answers: Floats,
    trail: Floats,
) -> None:
    """Carry each track n through `rows[starts[n]:starts[n + 1]]`, and revise their answers.

    To smooth, `trail` has room for the longest: for each scan a track, and what the scan was to it.
    """
    log = times, offsets, aps, rss, ages, places, shares, answers
    for n in range(len(tracks)):
        own = rows[starts[n] : starts[n + 1]]
        follow_one(ground, c, tracks[n], own, log, trail[: len(own)])
