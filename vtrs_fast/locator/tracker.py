"""`Tracker`, which follows one device, and `Trackers`, which follows a stream of many."""

from threading import Lock
from typing import Any

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.locator.fixes import Fix, Fixes
from vtrs_fast.locator.inputs import fresh_scan
from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.tracks import timeline_of
from vtrs_fast.survey import fields
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.text import quoted
from vtrs_fast.tracking.clock import in_seconds, moment_in_seconds
from vtrs_fast.tracking.following import ANSWER_COLUMNS, CANDIDATES, TRACK_SIZE
from vtrs_fast.tracking.state import decode_state, encode_state

_LATEST = 1e20  # nanoseconds since 1970 stay far below
_PLAIN_TIMES = float, int, np.float64, np.int64


def _require_locator(locator: Locator) -> None:
    if not isinstance(locator, Locator):
        raise TypeError(f"locator must be a Locator, not {type(locator).__name__}: see fit, load")


class Tracker:
    """Follows one device, from its first scan or from where another tracker's `state` left off.

    A state of another model starts a new track. Threads may share a tracker, and take turns.
    """

    def __init__(self, locator: Locator, state: str | None = None) -> None:
        _require_locator(locator)
        self._locator = locator
        self._lock = Lock()
        tracking = locator._engine.tracking
        track = None
        if state is not None and state != "":
            track = decode_state(state, tracking.mark, tracking.filter)
        self._track = np.zeros(TRACK_SIZE) if track is None else track
        self._update_track = tracking.filter.update
        candidates = np.zeros((1, CANDIDATES), np.int32)
        probabilities = np.zeros((1, CANDIDATES), np.float32)
        self._arrays = self._track, candidates, probabilities, np.zeros(ANSWER_COLUMNS)
        self._weighs_ages = locator.model.matcher.weighs_ages

    def __reduce__(self) -> tuple[Any, ...]:
        return Tracker, (self._locator, self.state)

    @property
    def locator(self) -> Locator:
        return self._locator

    @property
    def state(self) -> str:
        """All that the tracker remembers, in about 700 characters that are safe in a URL."""
        return encode_state(self._locator._engine.tracking.mark, self._track)

    def update(self, scan: Any, time: Any, ages: Any = None) -> Fix:
        """The fix for the device's next scan, which is as for `Locator.locate`.

        `time` is in seconds from any start, in milliseconds since 1970, or a datetime. A scan that
        is no later than the last gets the fix that `locate` gives, and leaves the track alone.
        """
        if type(time) not in _PLAIN_TIMES or not -_LATEST < time < _LATEST:
            time = _moment(time)
        engine = self._locator._engine
        heard = (ages is None and engine.inputs.quick(scan)) or engine.inputs.one(scan, ages)
        matched = heard if self._weighs_ages else fresh_scan(heard)
        seconds = moment_in_seconds(time)
        with self._lock:
            return engine.answers.tracked(matched, self._update_track, self._arrays, heard, seconds)


def _moment(time: Any) -> float:
    if isinstance(time, bool) or time is None or np.ndim(time):
        raise TypeError(f"time must be a number of seconds or a datetime, not {quoted(time)}")
    seconds = np.inf if isinstance(time, int) else float(fields.times([time], 1)[0])
    if not -_LATEST < seconds < _LATEST:
        raise InputError(f"time must be a finite number of seconds, not {quoted(time)}")
    return seconds


class Trackers:
    """Follows the devices of a log that comes in parts, as from `iter_scans`.

    It holds under a kilobyte for each device. `late` counts the scans that were earlier than
    their device's last one of an earlier part, and so got single fixes. `time_unit` is as for
    `Locator.track`.
    """

    def __init__(self, locator: Locator, time_unit: str | None = None) -> None:
        _require_locator(locator)
        self._locator = locator
        self._time_unit = time_unit
        self._tracks: dict[str, Floats] = {}
        self.late = 0

    def update(self, scans: Survey, threads: int | None = None) -> Fixes:
        """As `Locator.track`, carrying on from the parts before."""
        require_survey("scans", scans)
        timeline = timeline_of(scans, len(scans), time_unit=self._time_unit)
        device, time, (starts, rows) = timeline
        names = [""] * (len(starts) - 1)
        if device is not None:
            names = fields.as_text(device[rows[starts[:-1]]]).tolist()
        tracks = np.zeros((len(names), TRACK_SIZE))
        for track, name in zip(tracks, names, strict=True):
            track[:] = self._tracks.get(name, 0)
        last_time = self._locator._engine.tracking.filter.last_time
        last = np.repeat([last_time(track) for track in tracks], np.diff(starts))
        encoded = self._locator._engine.inputs.many(scans, strict=False)
        fixes = self._locator._engine.followed(encoded, timeline, tracks, False, threads).fixes
        self._tracks.update(zip(names, map(np.copy, tracks), strict=True))
        self.late += int(np.count_nonzero(in_seconds(time[rows]) < last))
        return fixes
