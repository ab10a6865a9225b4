"""Scans that come from inside the process: a recorded log, or this computer's radio."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from threading import Thread
from time import monotonic, sleep

import numpy as np

from vtrs_fast.collect.scanners import Scan, ScannerError
from vtrs_fast.collect.survey_file import checked_name
from vtrs_fast.errors import InputError
from vtrs_fast.live.devices import MAX_NAME, Devices
from vtrs_fast.locator.inputs import no_shared_ap
from vtrs_fast.locator.locator import Locator
from vtrs_fast.server.endpoint import BusyError
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.survey import Survey
from vtrs_fast.tracking.clock import in_seconds

_LONGEST_LULL = 10.0  # seconds of a log in which nobody scans
_BETWEEN_ROUNDS = 3600.0  # long enough for each track to start again
_RETRY_SECONDS = 10

_log = logging.getLogger(__name__)


class Replay:
    """Plays a log at `speed` times its pace. Trackers get its own times, as in `Locator.track`."""

    def __init__(
        self, log: Survey, speed: float = 1, together: bool = False, repeat: bool = False
    ) -> None:
        self._log, self._repeat = log, repeat
        self._times = due = in_seconds(log.timed("replay the log"))
        given = np.full(len(log), "") if log.device is None else as_text(log.device)
        names, self._whose = np.unique(given, return_inverse=True)
        self._names = [
            checked_name("device's name", n or "replay", MAX_NAME) for n in names.tolist()
        ]
        if together:
            starts = np.full(len(names), np.inf)
            np.minimum.at(starts, self._whose, due)
            due = due - starts[self._whose]
        self._order = np.argsort(due, kind="stable")
        waits = np.diff(due[self._order], prepend=due.min()).clip(max=_LONGEST_LULL)
        self._due = waits.cumsum() / speed
        self._rest = max(waits.max(), 1) / speed

    def check(self, locator: Locator) -> None:
        if not (locator.model.aps.match(self._log.aps) >= 0).any():
            raise no_shared_ap(self._log.aps, locator.aps)

    async def __call__(self, devices: Devices) -> None:
        log, refused = self._log, 0
        for turn in count() if self._repeat else [0]:
            began, shift = monotonic(), turn * (np.ptp(self._times) + _BETWEEN_ROUNDS)
            for row, due in zip(self._order, self._due, strict=True):
                await asyncio.sleep(max(began + due - monotonic(), 0))
                name, moment = self._names[self._whose[row]], float(self._times[row] + shift)
                try:
                    devices.update(name, log.scan(row), log.ages(row), moment)
                except InputError as error:
                    if (refused := refused + 1) == 1:
                        cause = error if isinstance(error, BusyError) else "the model refuses them"
                        _log.warning("The replay leaves scans out: %s", cause)
            await asyncio.sleep(self._rest * self._repeat)
        _log.info("The replay has ended.")


class OwnScans:
    """Follows this computer. `scans()` blocks, and is called again after a failure."""

    def __init__(self, name: str, scans: Callable[[], Iterator[Scan]]) -> None:
        self._name, self._scans = checked_name("device's name", name, MAX_NAME), scans

    async def __call__(self, devices: Devices) -> None:
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def take(scan: Scan) -> None:
            with suppress(BusyError):
                devices.update(self._name, scan)

        def scan_on() -> None:
            cause = ""
            while not ended.is_set():
                try:
                    for scan in self._scans():
                        if ended.is_set():
                            return
                        loop.call_soon_threadsafe(take, scan)
                except ScannerError as error:  # the radio may be off for a while, as after sleep
                    if cause != (cause := str(error)) and not ended.is_set():
                        _log.warning("Cannot scan: %s", cause)
                    sleep(_RETRY_SECONDS)

        Thread(target=scan_on, name="vtrs-scan", daemon=True).start()
        try:
            await ended.wait()
        finally:
            ended.set()
