"""`POST /v1/track`. The client holds the track's state, so the service holds none."""

from typing import Any

from msgspec.json import encode
from starlette.types import Scope

from vtrs_fast.locator.tracker import Tracker
from vtrs_fast.server.endpoint import runner_for
from vtrs_fast.server.locate import ModelEndpoint
from vtrs_fast.server.parsing import TRACK, parse_step
from vtrs_fast.server.schema import TrackedFix, values_of


class TrackEndpoint(ModelEndpoint):
    async def _understood(self, body: bytes, scope: Scope) -> tuple[str, Any]:
        return TRACK, await runner_for(body)(parse_step, body)

    async def _answer(self, form: str, request: Any) -> bytes:
        scan, ages, time, state = request
        tracker = Tracker(self._source.current().locator, state)
        fix = tracker.update(scan, time, ages)
        self._metrics.fixes[fix.status].inc()
        fields: Any = (*values_of(fix), tracker.state)
        return encode(TrackedFix(*fields))
