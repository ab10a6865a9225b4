"""Every device's tracker, last fix and trail. Only the event loop's thread touches them."""

import time
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.json import encode

from vtrs_fast.collect.survey_file import checked_name
from vtrs_fast.errors import InputError
from vtrs_fast.locator.fixes import Fix
from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.tracker import Tracker
from vtrs_fast.server import schema
from vtrs_fast.server.endpoint import BusyError
from vtrs_fast.tracking.clock import moment_in_seconds

MAX_DEVICES, MAX_NAME, TRAIL = 10_000, 128, 20
IDLE_SECONDS = 600
_CLOCK_SET_BACK = 30  # seconds of nothing but late scans, after which they are the present
_TRAIL_GAP = 120  # seconds between two scans that no line should join


class DeviceFix(schema.Fix, gc=False):
    device: str
    time: float  # the scan's, in seconds


class Device:
    __slots__ = ("event", "fix", "seen", "text", "tracker", "trail")
    fix: DeviceFix
    seen: float  # by our clock
    text: bytes  # the fix in JSON, made once for all viewers and left open at its end
    event: bytes  # what a viewer that keeps up is sent

    def __init__(self) -> None:
        self.tracker: Tracker | None = None
        self.trail: deque[bytes] = deque(maxlen=TRAIL)

    def json(self, now: float, with_trail: bool = False) -> bytes:
        age = max(now - self.seen, 0)
        if with_trail:
            return b'%b,"age":%.1f,"trail":[%b]}' % (self.text, age, b",".join(self.trail))
        return b'%b,"age":%.1f,"trail_length":%d}' % (self.text, age, len(self.trail))


class Devices:
    """`locator()` gives the model in use, or None if there is none."""

    def __init__(
        self,
        locator: Callable[[], Locator | None],
        max_devices: int = MAX_DEVICES,
        idle_seconds: float = IDLE_SECONDS,
    ) -> None:
        self.max_devices, self.idle_seconds = max_devices, idle_seconds
        self.clock = time.time  # a monotonic one stands still while a laptop sleeps
        self.by_name: OrderedDict[str, Device] = OrderedDict()  # the longest silent first
        self._source, self._locator = locator, locator()
        self._watchers: dict[int, set[str]] = {}

    @property
    def locator(self) -> Locator | None:
        if (locator := self._source()) is not self._locator:
            self._locator = locator
            for device in self.by_name.values():  # or a silent one would keep the old model alive
                device.tracker = None
        return locator

    def update(self, name: str, scan: Any, ages: Any = None, moment: float | None = None) -> Fix:
        """Track a device's next scan. One that is refused changes nothing."""
        if (locator := self.locator) is None:
            raise InputError("there is no model yet: fit one, and start `vtrs live` with it")
        if name not in self.by_name:
            name = checked_name("device's name", name, MAX_NAME)
        known, now = self.by_name.get(name), self.clock()
        if known is None and len(self.by_name) >= self.max_devices:
            raise BusyError(f"there are {self.max_devices:,} devices already, which is the limit")
        device = known or Device()
        moment = now if moment is None else moment_in_seconds(moment)
        tracker = device.tracker or Tracker(locator)
        fix = tracker.update(scan, moment, ages)
        if known:
            last = known.fix
            if moment < last.time and now - known.seen < _CLOCK_SET_BACK:
                return fix
            has_left = fix.floor != last.floor or fix.building != last.building
            if has_left or device.tracker is None or abs(moment - last.time) > _TRAIL_GAP:
                device.trail.clear()
            self.by_name.move_to_end(name)
        else:
            self.by_name[name] = device
        fields: Any = (*schema.values_of(fix), name, moment)
        device.tracker, device.seen, device.fix = tracker, now, DeviceFix(*fields)
        device.text = encode(device.fix)[:-1]
        if fix.x is not None:
            device.trail.append(encode((fix.x, fix.y)))
        device.event = b"data: %b\n\n" % device.json(now)
        self._changed(name)
        return fix

    def forget(self, name: str) -> None:
        del self.by_name[name]
        self._changed(name)

    def expire(self) -> None:
        oldest = self.clock() - self.idle_seconds
        while self.by_name and self.by_name[name := next(iter(self.by_name))].seen < oldest:
            self.forget(name)

    @contextmanager
    def watched(self) -> Iterator[set[str]]:
        """A set that gains the name of each device that moves or goes, for its reader to empty.

        A slow reader thus misses fixes that newer ones have replaced, and holds up nobody.
        """
        changed: set[str] = set()
        self._watchers[id(changed)] = changed
        try:
            yield changed
        finally:
            del self._watchers[id(changed)]

    def _changed(self, name: str) -> None:
        for changed in self._watchers.values():
            changed.add(name)
