"""The routes of `vtrs live`, in front of those of `vtrs serve`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from anyio import to_thread
from msgspec.json import encode
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, Router, WebSocketRoute
from starlette.types import Receive, Scope, Send
from xstatic.pkg import leaflet

from vtrs_fast._util.files import StrPath
from vtrs_fast.collect.survey_file import SurveyFile
from vtrs_fast.errors import InputError
from vtrs_fast.live import find3, site
from vtrs_fast.live.devices import IDLE_SECONDS, MAX_DEVICES, Devices
from vtrs_fast.live.events import Events, in_parts
from vtrs_fast.live.guard import Guard, Token
from vtrs_fast.live.turns import Turns
from vtrs_fast.locator.locator import Locator
from vtrs_fast.plotting.plans import Plan, require_some_plan
from vtrs_fast.server import create_app
from vtrs_fast.server.endpoint import Endpoint, log_failure
from vtrs_fast.server.metrics import Metrics
from vtrs_fast.server.parsing import parse_own_step
from vtrs_fast.server.schema import MAX_SCAN_BYTES, Fix, Limits, values_of
from vtrs_fast.survey.places import storey_rows

# It runs beside the routes until the server stops.
Job = Callable[[Devices], Coroutine[Any, Any, None]]

_OWN, _LEAFLET = Path(__file__).with_name("static"), Path(leaflet.BASE_DIR)
_FILES = {
    "/": _OWN / "index.html",
    **{f"/static/{name}": _OWN / name for name in ("live.css", "live.js", "map.js", "icon.svg")},
    **{f"/static/{name}": _LEAFLET / name for name in ("leaflet.css", "leaflet.js")},
}
_MEDIA = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
# FIND3's app appends its paths to an address that may end in a slash.
_DATA, _WS, _PASSIVE = ("/data", "//data"), ("/ws", "//ws"), "/passive"
_DEVICES = "/v1/devices/"
_JSON = "application/json"


class DeviceEndpoint(Endpoint):
    """`POST /v1/devices/{name}`."""

    def __init__(self, devices: Devices, limits: Limits, metrics: Metrics) -> None:
        super().__init__(limits, metrics)
        self._devices, self._turns = devices, Turns()

    async def _understood(self, body: bytes, scope: Scope) -> tuple[str, Any]:
        return "device", (scope["path"].removeprefix(_DEVICES), body)

    async def _answer(self, form: str, request: Any) -> bytes:
        return await self._turns.run(self._tracked, *request)

    def _tracked(self, name: str, body: bytes) -> bytes:
        fix = self._devices.update(name, *parse_own_step(body))
        self._metrics.fixes[fix.status].inc()
        return encode(Fix(*values_of(fix)))


class Live:
    """An ASGI app. With no model, it only saves FIND3's learning scans to `survey`."""

    def __init__(
        self,
        model: Locator | StrPath | None,
        token: str,
        *,
        plans: Sequence[Plan] = (),
        survey: StrPath | None = None,
        max_devices: int = MAX_DEVICES,
        idle_seconds: float = IDLE_SECONDS,
        jobs: Sequence[Job] = (),
    ) -> None:
        key, self._plans, self._jobs = Token(token), plans, [_expire, *jobs]
        file = None if survey is None else SurveyFile(survey, ["label"])
        service: Any = None if model is None else create_app(model)
        self.devices = devices = Devices(
            lambda: service and service.state.source.current().locator, max_devices, idle_seconds
        )
        if plans:
            if devices.locator is None or devices.locator.places.xy is None:
                raise InputError("a plan needs a model with positions, as from `collect --at X,Y`")
            require_some_plan(plans, storey_rows(devices.locator.places))
        self.events, sockets = Events(devices), find3.Sockets(key)
        limits, metrics = Limits(MAX_SCAN_BYTES), service.state.metrics if service else Metrics()
        data = find3.DataEndpoint(devices, key, sockets, file, limits, metrics)
        self._tracking = DeviceEndpoint(devices, limits, metrics)
        routes: list[BaseRoute] = [  # tried in order, so the busy ones go first
            *(Route(path, data, methods=["POST"]) for path in _DATA),
            Route(_DEVICES + "{name:path}", self._one, methods=["GET", "DELETE"]),
            Route("/v1/devices", self._all),
            Route("/v1/events", self.events, methods=["GET"]),
            Route("/v1/site", self._site),
            Route("/v1/plans/{number:int}", self._plan),
            Route(_PASSIVE, find3.refuse_passive, methods=["POST"]),
            *(WebSocketRoute(path, sockets) for path in _WS),
            *(Route(path, _served(file)) for path, file in _FILES.items()),
            *([] if service else [Route("/healthz", JSONResponse({"status": "ok"}))]),
        ]
        self.router = Router(routes, False, service, lifespan=self._running)
        # FIND3's routes look for the token themselves, in the family.
        self._app = Guard(self._route, key, [*_FILES, "/healthz", *_DATA, *_WS, _PASSIVE])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)

    def _route(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        """Nearly every request is a scan, and is spared the router's work."""
        is_scan = scope.get("method") == "POST" and scope["path"].startswith(_DEVICES)
        return (self._tracking if is_scan else self.router)(scope, receive, send)

    @asynccontextmanager
    async def _running(self, app: object) -> AsyncIterator[None]:
        tasks = [asyncio.create_task(job(self.devices)) for job in self._jobs]
        for task in tasks:
            task.add_done_callback(_report)
        yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    async def _one(self, request: Request) -> Response:
        name = request.path_params["name"].strip()
        if not (device := self.devices.by_name.get(name)):
            return JSONResponse({"detail": "there is no such device"}, 404)
        if request.method == "DELETE":
            self.devices.forget(name)
            return Response(status_code=204)
        return Response(device.json(self.devices.clock(), True), media_type=_JSON)

    async def _all(self, request: Request) -> Response:
        texts = []
        for part in in_parts(sorted(self.devices.by_name)):
            now, present = self.devices.clock(), filter(None, map(self.devices.by_name.get, part))
            texts += [device.json(now, True) for device in present]
            await asyncio.sleep(0)
        return Response(b'{"devices":[%b]}' % b",".join(texts), media_type=_JSON)

    async def _site(self, request: Request) -> Response:
        described = await to_thread.run_sync(site.describe, self.devices.locator, self._plans)
        return Response(encode(described), media_type=_JSON)

    async def _plan(self, request: Request) -> Response:
        if (number := request.path_params["number"]) >= len(self._plans):
            return JSONResponse({"detail": "there is no such plan"}, 404)
        return Response(self._plans[number].data, media_type=self._plans[number].media_type)


def _served(file: Path) -> Response:
    return Response(file.read_bytes(), media_type=_MEDIA[file.suffix])


async def _expire(devices: Devices) -> None:
    while True:
        await asyncio.sleep(min(1, devices.idle_seconds / 4))
        devices.expire()
        _ = devices.locator  # lets go of a replaced one


def _report(task: "asyncio.Task[None]") -> None:
    if not task.cancelled() and (error := task.exception()):
        log_failure("A background job", error)
