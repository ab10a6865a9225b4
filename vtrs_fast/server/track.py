"""`POST /v1/track`. The client keeps the state of its track, so the service keeps none."""

from typing import Any

from msgspec.json import encode
from starlette.types import Scope

from vtrs_fast.locator.tracker import Tracker
from vtrs_fast.server.endpoint import ModelEndpoint
from vtrs_fast.server.parsing import parse_step
from vtrs_fast.server.runners import runner_for
from vtrs_fast.server.schema import Step, TrackedFix, fix_values


class TrackEndpoint(ModelEndpoint[Step]):
    """Continues a track by one scan, and returns the fix with the track's new state."""

    async def _parse(self, body: bytes, scope: Scope) -> tuple[str, Step]:
        run = runner_for(body)
        return "track", await run(parse_step, body)

    async def _answer(self, request: Step) -> bytes:
        tracker = Tracker(self._source.current().locator, request.state)
        fix = tracker.update(request.scan, request.time, request.ages)
        self._metrics.fixes[fix.status].inc()
        values: tuple[Any, ...] = (*fix_values(fix), tracker.state)
        return encode(TrackedFix(*values))
