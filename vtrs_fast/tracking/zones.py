"""Compiled: a track's storey or room, as a hidden Markov model over the likeliest few."""

import math
from typing import Any

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.runtime.jit import step
from vtrs_fast.tracking.layout import (
    CREDIT,
    FIRST_ZONE,
    FLOOR_PROBABILITY,
    LABEL_PROBABILITY,
    OTHER_ZONE,
    PASSING,
    PLACE,
    RIVALRY,
    SCAN_ROOM,
    STAYING,
    TRACK_ROOM,
    TRACK_SIZE,
    ZONE_SIZE,
)
from vtrs_fast.tracking.motion import TINY


@step
def start(track: Floats) -> None:
    track[SCAN_ROOM] = track[TRACK_ROOM] = track[CREDIT] = 0.0
    for at in range(FIRST_ZONE, TRACK_SIZE, ZONE_SIZE):
        track[at] = -1.0
        track[at + STAYING] = track[at + PASSING] = 0.5 * (at == OTHER_ZONE)


@step
def entry_of(ground: Any, track: Floats, place: int) -> int:
    for at in range(FIRST_ZONE, OTHER_ZONE, ZONE_SIZE):
        if track[at] >= 0 and ground.zone[int(track[at])] == ground.zone[place]:
            return at
    return OTHER_ZONE


@step
def chance(track: Floats, at: int) -> float:
    return float(track[at + STAYING] + track[at + PASSING])


@step
def likeliest(track: Floats) -> int:
    best = FIRST_ZONE
    for at in range(FIRST_ZONE, OTHER_ZONE, ZONE_SIZE):
        if chance(track, at) > chance(track, best):
            best = at
    return best


@step
def predict(ground: Any, c: Any, track: Floats, seconds: float) -> None:
    lasts = c.in_storey if len(ground.xy) else c.in_room
    change = -math.expm1(-seconds / c.habit_lasts) / 2
    for at in range(FIRST_ZONE, TRACK_SIZE, ZONE_SIZE):
        moved = change * (track[at + STAYING] - track[at + PASSING])
        track[at + STAYING] -= moved
        track[at + PASSING] += moved
    for habit in range(STAYING, PASSING + 1):
        leaves, whole = -math.expm1(-seconds / lasts[habit - STAYING]), 0.0
        for at in range(FIRST_ZONE, TRACK_SIZE, ZONE_SIZE):
            whole += track[at + habit]
        for at in range(FIRST_ZONE, TRACK_SIZE, ZONE_SIZE):
            if track[at] >= 0 or at == OTHER_ZONE:
                track[at + habit] += leaves * (whole / c.neighbors - track[at + habit])


@step
def evidence(ground: Any, answer: Floats, places: Indices, shares: Array, place: int) -> float:
    """A scan's own zone has its calibrated probability, and its candidates share out the rest."""
    own, zone = ground.zone[int(answer[PLACE])], ground.zone[place]
    sure = float(answer[FLOOR_PROBABILITY if len(ground.xy) else LABEL_PROBABILITY])
    if zone == own:
        return sure
    there, elsewhere = 0.0, TINY
    for rank in range(len(places)):
        there += shares[rank] * (ground.zone[places[rank]] == zone)
        elsewhere += shares[rank] * (ground.zone[places[rank]] != own)
    return min(1 - sure, RIVALRY * sure) * there / elsewhere


@step
def correct(
    ground: Any, track: Floats, answer: Floats, places: Indices, shares: Array, doubt: float
) -> None:
    own = int(answer[PLACE])
    for at in range(FIRST_ZONE, TRACK_SIZE, ZONE_SIZE):
        likelihood = doubt
        if track[at] >= 0:
            likelihood += evidence(ground, answer, places, shares, int(track[at]))
        track[at + STAYING] *= likelihood
        track[at + PASSING] *= likelihood
    for rank in range(-1, len(places)):
        place = own if rank < 0 else int(places[rank])
        if (rank < 0 or shares[rank] > 0) and entry_of(ground, track, place) == OTHER_ZONE:
            gain, least = 1 + evidence(ground, answer, places, shares, place) / doubt, FIRST_ZONE
            for at in range(FIRST_ZONE, OTHER_ZONE, ZONE_SIZE):
                if chance(track, at) < chance(track, least):
                    least = at
            if gain * chance(track, OTHER_ZONE) > chance(track, least):
                track[least] = place
                track[least + STAYING] = gain * track[OTHER_ZONE + STAYING]
                track[least + PASSING] = gain * track[OTHER_ZONE + PASSING]
    entry = entry_of(ground, track, own)
    if entry != OTHER_ZONE:
        track[entry] = own
    normalise(track)


@step
def settle(ground: Any, c: Any, track: Floats, answer: Floats) -> None:
    """Steadying gains where scans flicker, and only delays a device that moves on. Learn which."""
    own = ground.zone[int(answer[PLACE])]
    if track[SCAN_ROOM] != track[TRACK_ROOM]:
        gain = (own == track[TRACK_ROOM]) - c.lost_credit * (own == track[SCAN_ROOM])
        track[CREDIT] = min(max(track[CREDIT] + gain, -c.most_credit), c.most_credit)
    track[SCAN_ROOM], track[TRACK_ROOM] = own, ground.zone[max(int(track[likeliest(track)]), 0)]


@step
def normalise(track: Floats) -> None:
    whole = TINY
    for at in range(FIRST_ZONE, TRACK_SIZE, ZONE_SIZE):
        whole += chance(track, at)
    for at in range(FIRST_ZONE, TRACK_SIZE, ZONE_SIZE):
        track[at + STAYING] /= whole
        track[at + PASSING] /= whole


@step
def fuse(ground: Any, track: Floats, future: Floats) -> None:
    for at in range(FIRST_ZONE, TRACK_SIZE, ZONE_SIZE):
        later = entry_of(ground, future, int(track[at])) if track[at] >= 0 else OTHER_ZONE
        track[at + STAYING] *= future[later + STAYING]
        track[at + PASSING] *= future[later + PASSING]
    normalise(track)
