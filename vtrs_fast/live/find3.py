"""What FIND3's scanning clients speak: `POST /data`, and the websocket that feeds its app."""

import asyncio
import logging
from codecs import BOM_UTF8
from collections import deque
from contextlib import suppress
from typing import Annotated, Any, NamedTuple
from urllib.parse import parse_qs

from anyio import to_thread
from msgspec import DecodeError, Meta, Struct
from msgspec.json import Decoder, encode
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from vtrs_fast.collect.survey_file import SurveyFile, checked_name
from vtrs_fast.errors import InputError
from vtrs_fast.live.devices import MAX_NAME, Devices
from vtrs_fast.live.guard import Token
from vtrs_fast.live.turns import Turns
from vtrs_fast.locator.fixes import Fix
from vtrs_fast.server.endpoint import Endpoint
from vtrs_fast.server.metrics import Metrics
from vtrs_fast.server.parsing import MalformedError
from vtrs_fast.server.schema import Limits
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.tracking.clock import moment_in_seconds

MAX_SOCKETS = 1000  # each phone that shows the app holds one
_BACKLOG = 16  # pushes that a slow socket may have waiting
_EVERY_DEVICE = "all"
_SHAPE = 'the body must be an object with "f", "d" and "s", as FIND3 has it'
_INSERTED = encode({"success": True, "message": "inserted data"})

_log = logging.getLogger(__name__)


class _Record(Struct):
    f: str | None = None
    d: str | None = None
    t: Annotated[float, Meta(ge=-1e19, le=1e19)] | None = None
    l: str | None = None  # noqa: E741
    s: dict[str, dict[str, Any] | None] | None = None


_record = Decoder(_Record).decode


def _decoded(body: bytes) -> _Record:
    try:
        return _record(body.removeprefix(BOM_UTF8))
    except (ValueError, RecursionError, DecodeError) as error:
        raise MalformedError(f"{_SHAPE}. {error}") from None


def _in_dbm(heard: dict[str, Any]) -> dict[str, float]:
    """A driver that does not know a strength gives 0, or a number out of range."""
    with suppress(TypeError, ValueError):  # a quick look, which does for nearly every scan
        if WEAKEST < min(heard.values()) <= max(heard.values()) < 0:
            return heard
    return {ap: dbm for ap, dbm in heard.items() if type(dbm) in (int, float) and WEAKEST < dbm < 0}


class _Upload(NamedTuple):
    name: str
    label: str  # empty, but for a learning scan
    moment: float
    scan: dict[str, float]
    sensors: dict[str, dict[str, Any] | None]  # as they came


class _Socket:
    def __init__(self, family: str) -> None:
        self.family, self.wake = family, asyncio.Event()
        self.pushes: deque[dict[str, Any]] = deque(maxlen=_BACKLOG)


class Sockets:
    """`GET /ws?family=&device=`."""

    def __init__(self, token: Token) -> None:
        self._token, self.count = token, 0
        self._by_device: dict[str, set[_Socket]] = {}

    def push(self, upload: _Upload, fix: Fix | None) -> None:
        name, label, moment, _, given = upload
        sockets = [*self._by_device.get(name, ())]
        sockets += self._by_device.get(_EVERY_DEVICE, ()) if name != _EVERY_DEVICE else ()
        if not sockets:
            return
        # The app fails without both sensors, and shows nothing unless the time is its own.
        heard = {sensor: given.get(sensor) or {} for sensor in ("wifi", "bluetooth")}
        sensors = {"t": round(moment * 1000), "d": name, "l": label, "s": heard}
        guesses = []
        if fix is not None and fix.label is not None:
            guesses = [{"location": str(fix.label), "probability": fix.label_probability}]
        location = guesses[0]["location"] if guesses else ""
        for socket in sockets:
            own = sensors | {"f": socket.family}
            socket.pushes.append(
                {"sensors": own, "guesses": guesses, "location": location, "time": sensors["t"]}
            )
            socket.wake.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()
        # The app escapes nothing, so a plus is a plus.
        query = parse_qs(scope["private_query"].decode(errors="replace").replace("+", "%2B"))
        family, name = (query.get(key, [""])[0].strip().lower() for key in ("family", "device"))
        if not (self._token.is_family(family) and name) or self.count >= MAX_SOCKETS:
            return await send({"type": "websocket.close"})
        self.count += 1
        self._by_device.setdefault(name, set()).add(socket := _Socket(family))
        pushing = asyncio.create_task(self._serve(socket, send))
        try:
            while (await receive())["type"] != "websocket.disconnect":
                pass  # the app says hello
        finally:
            pushing.cancel()
            self.count -= 1
            self._by_device[name].remove(socket)
            if not self._by_device[name]:
                del self._by_device[name]

    async def _serve(self, socket: _Socket, send: Send) -> None:
        with suppress(OSError, RuntimeError):  # as servers report a socket that has closed
            await send({"type": "websocket.accept"})
            while await socket.wake.wait():
                socket.wake.clear()
                while socket.pushes:
                    text = encode(socket.pushes.popleft()).decode()
                    await send({"type": "websocket.send", "text": text})


class DataEndpoint(Endpoint):
    def __init__(
        self,
        devices: Devices,
        token: Token,
        sockets: Sockets,
        survey: SurveyFile | None,
        limits: Limits,
        metrics: Metrics,
    ) -> None:
        super().__init__(limits, metrics)
        self._devices, self._token, self._sockets, self._survey = devices, token, sockets, survey
        self._turns, self._last_warning = Turns(), ""

    def _refusal(self, code: int, cause: str) -> tuple[int, bytes]:
        return 200 if code in (422, 429) else code, encode({"success": False, "message": cause})

    async def _understood(self, body: bytes, scope: Scope) -> tuple[str, Any]:
        return "find3", (body, b"justsave=1" in scope["query_string"].split(b"&"))

    async def _answer(self, form: str, request: Any) -> bytes:
        body, only_saves = request
        if upload := await self._turns.run(self._tracked_unless_learning, body, only_saves):
            await self._learn(upload)
            fix = None
            with suppress(InputError):  # the scan is saved, and the answer must say so
                fix = None if only_saves else self._track(upload)
            self._sockets.push(upload, fix)
        return _INSERTED

    def _tracked_unless_learning(self, body: bytes, only_saves: bool) -> _Upload | None:
        """Gives back a learning scan, which must wait for the disk."""
        upload = self._checked(_decoded(body))
        if upload.label:
            return upload
        if only_saves:
            raise InputError("only learning scans are saved, and this one has no location")
        if upload.sensors.get("wifi") and not upload.scan:
            raise InputError("no Wi-Fi reading is a number of dBm")
        self._sockets.push(upload, self._track(upload) if upload.scan else None)
        return None

    def _checked(self, record: _Record) -> _Upload:
        if not self._token.is_family(record.f or ""):
            raise InputError("the family must be the token of `vtrs live`")
        name = checked_name("device's name", (record.d or "").lower(), MAX_NAME)
        if label := (record.l or "").strip().lower():
            checked_name("location", label)
        if (record.t or 0) < 0:
            raise InputError("the time is negative")
        if not (record.s and any(record.s.values())):
            raise InputError("there is no reading of any sensor")
        moment = moment_in_seconds(record.t) if record.t else self._devices.clock()
        return _Upload(name, label, moment, _in_dbm(record.s.get("wifi") or {}), record.s)

    def _track(self, upload: _Upload) -> Fix:
        fix = self._devices.update(upload.name, upload.scan, None, upload.moment)
        self._metrics.fixes[fix.status].inc()
        return fix

    async def _learn(self, upload: _Upload) -> None:
        name, label, moment, scan, _ = upload
        if not scan:
            raise InputError("the learning scan was not saved, as it has no Wi-Fi reading")
        try:
            if self._survey is None:
                raise InputError("`vtrs live` was started without --survey FILE")
            await to_thread.run_sync(self._survey.append, scan, {"label": label}, name, moment)
        except (OSError, InputError) as error:
            cause = getattr(error, "strerror", None) or str(error)
            if self._last_warning != cause:  # the app shows no answer
                _log.warning("Learning scans are not saved: %s", cause)
            self._last_warning = cause
            raise InputError(f"the learning scan was not saved: {cause}") from None
        self._last_warning = ""


def refuse_passive(request: object) -> JSONResponse:
    cause = "passive scanning is not supported: let each device scan for itself"
    return JSONResponse({"success": False, "message": cause})
