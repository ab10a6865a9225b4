"""A track as a short string. A client holds it between requests, so it is checked on return."""

import zlib
from base64 import b64decode, urlsafe_b64encode

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.tracking._filter import TRACK_SIZE, Filter

MAX_STATE = 2048  # characters
MODEL_ID_BYTES = 8
_TRACK_BYTES = TRACK_SIZE * np.dtype("<f8").itemsize
_CHECKSUM_BYTES = 4
_DAMAGED = "the state is damaged: pass it on as it was given, or pass none to start a new track"


def encode_state(model_id: bytes, track: Floats) -> str:
    """Encode the model's id, the track's numbers and a checksum in URL-safe Base64."""
    body = model_id + track.astype("<f8", copy=False).tobytes()
    return urlsafe_b64encode(body + _checksum(body)).decode()


def decode_state(state: object, model_id: bytes, site_filter: Filter) -> Floats | None:
    """The track, or None if another model or release wrote it."""
    if not isinstance(state, str):
        raise TypeError(f"state must be a string or None, not {type(state).__name__}")
    body = _checked_body(state)
    if not body.startswith(model_id):
        return None
    if len(body) != MODEL_ID_BYTES + _TRACK_BYTES:
        raise InputError(_DAMAGED)
    track = np.frombuffer(body, "<f8", offset=MODEL_ID_BYTES).astype(np.float64)
    if not site_filter.accepts(track):
        raise InputError(_DAMAGED)
    return track


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES, "little")


def _checked_body(state: str) -> bytes:
    """The bytes of a state without their checksum, which must be right."""
    if len(state) > MAX_STATE:
        raise InputError(_DAMAGED)
    try:
        decoded = b64decode(state, b"-_", validate=True)
    except ValueError:
        raise InputError(_DAMAGED) from None
    body = decoded[:-_CHECKSUM_BYTES]
    checksum = decoded[-_CHECKSUM_BYTES:]
    if len(body) <= MODEL_ID_BYTES or checksum != _checksum(body):
        raise InputError(_DAMAGED)
    return body
