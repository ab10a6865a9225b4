"""`POST /v1/track`. The client holds the track's state, so the service holds none."""

from typing import Any

from msgspec.json import encode

from vtrs_fast.locator.locator import Locator
from vtrs_fast.locator.tracker import Tracker
from vtrs_fast.server.locate import Endpoint, runner_for
from vtrs_fast.server.parsing import TRACK, parse_step
from vtrs_fast.server.schema import TrackedFix


class TrackEndpoint(Endpoint):
    async def _understood(self, body: bytes) -> tuple[str, Any]:
        return TRACK, await runner_for(body)(parse_step, body)

    async def _answer(self, locator: Locator, form: str, request: Any) -> bytes:
        scan, time, ages, state = request
        tracker = Tracker(locator, state)
        fix = tracker.update(scan, time, ages)
        self._metrics.fixes[fix.status].inc()
        fields: Any = (*fix, fix.floor_probability, fix.label_probability, tracker.state)
        return encode(TrackedFix(*fields))
