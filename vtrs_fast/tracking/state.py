"""A track as a short string, which may come back changed by anyone."""

import binascii
import zlib
from base64 import b64decode, urlsafe_b64encode

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.tracking import layout as t

MAX_STATE = 2048  # characters
MARK_BYTES = 8
_LARGEST, _SLACK = 1e60, 1e-6


def written(mark: bytes, track: Floats) -> str:
    """The model's mark, the track's numbers and a checksum, in the base 64 of URLs."""
    body = mark + track.astype("<f8", copy=False).tobytes()
    return urlsafe_b64encode(body + zlib.crc32(body).to_bytes(4, "little")).decode()


def read(state: object, mark: bytes, n_places: int) -> Floats | None:
    """The track, or None if another model or release wrote it."""
    if not isinstance(state, str):
        raise TypeError(f"state must be a string or None, not {type(state).__name__}")
    try:
        whole = b64decode(state, b"-_", validate=True) if len(state) <= MAX_STATE else b""
    except (binascii.Error, ValueError):
        whole = b""
    body = whole[:-4]
    if len(body) > MARK_BYTES and zlib.crc32(body) == int.from_bytes(whole[-4:], "little"):
        if not body.startswith(mark):
            return None
        if len(body) == MARK_BYTES + 8 * t.TRACK_SIZE:
            track = np.frombuffer(body, "<f8", offset=MARK_BYTES).astype(np.float64)
            if _is_sound(track.tolist(), n_places):
                return track
    raise InputError("the state is damaged: pass it on as it was given, or none to start afresh")


def _is_sound(track: list[float], n_places: int) -> bool:
    """Whether the filter, which checks nothing, stays in bounds and finite from here."""
    if not track[t.STARTED]:
        return not any(track)
    if not sum(map(abs, track)) <= _LARGEST or min(track[t.STRAYS : t.CREDIT]) < 0:
        return False
    for at in range(t.FIRST_GAIT, t.FIRST_ZONE, t.GAIT_SIZE):
        variance, covariance, speed_variance, weight = track[at + t.VARIANCE : at + t.GAIT_SIZE]
        if min(variance, speed_variance, weight) < 0 or weight > 1:
            return False
        if covariance**2 > variance * speed_variance * (1 + _SLACK):
            return False
    places, staying, passing = (track[t.FIRST_ZONE + n :: t.ZONE_SIZE] for n in range(t.ZONE_SIZE))
    if not (min(places) >= -1 and 0 <= max(places) < n_places and min(staying + passing) >= 0):
        return False
    return abs(sum(staying + passing) - 1) < _SLACK
