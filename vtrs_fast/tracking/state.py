"""A track as a short string, which anyone may have changed when it comes back."""

import zlib
from base64 import b64decode, urlsafe_b64encode

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.tracking._filter import TRACK_SIZE, Filter

MAX_STATE = 2048  # characters
MARK_BYTES = 8
_CHECKSUM_BYTES = 4
_DAMAGED = "the state is damaged: pass it on as it was given, or none to start afresh"


def encode_state(mark: bytes, track: Floats) -> str:
    """The model's mark, the track's numbers and a checksum, in the base 64 of URLs."""
    body = mark + track.astype("<f8", copy=False).tobytes()
    return urlsafe_b64encode(body + _checksum(body)).decode()


def decode_state(state: object, mark: bytes, site_filter: Filter) -> Floats | None:
    """The track, or None if another model or release wrote it."""
    if not isinstance(state, str):
        raise TypeError(f"state must be a string or None, not {type(state).__name__}")
    body = _checked_body(state)
    if not body.startswith(mark):
        return None
    if len(body) != MARK_BYTES + 8 * TRACK_SIZE:
        raise InputError(_DAMAGED)
    track = np.frombuffer(body, "<f8", offset=MARK_BYTES).astype(np.float64)
    if not site_filter.accepts(track):
        raise InputError(_DAMAGED)
    return track


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")


def _checked_body(state: str) -> bytes:
    if len(state) > MAX_STATE:
        raise InputError(_DAMAGED)
    try:
        decoded = b64decode(state, b"-_", validate=True)
    except ValueError:
        raise InputError(_DAMAGED) from None
    body, checksum = decoded[:-_CHECKSUM_BYTES], decoded[-_CHECKSUM_BYTES:]
    if len(body) <= MARK_BYTES or checksum != _checksum(body):
        raise InputError(_DAMAGED)
    return body
