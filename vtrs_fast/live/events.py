"""`GET /v1/events`: each device's fixes as server-sent events."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.json import encode
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from vtrs_fast.live.devices import Devices

MAX_VIEWERS = 64
STALL_SECONDS = 30  # a viewer that takes nothing for this long loses its place
_TICK_SECONDS, _TICKS_A_BEAT = 0.1, 100
_FRESH_SECONDS = 0.25  # an age that may be given as 0
_DEVICES_AT_ONCE = 250  # between which scans get their turn
_HEADERS = [(b"content-type", b"text/event-stream"), (b"x-accel-buffering", b"no")]


def in_parts(names: Iterable[str]) -> Iterator[list[str]]:
    listed = list(names)
    return (listed[at : at + _DEVICES_AT_ONCE] for at in range(0, len(listed), _DEVICES_AT_ONCE))


class Events:
    def __init__(self, devices: Devices) -> None:
        self._devices, self.viewers, self._is_closing = devices, 0, False

    def close(self) -> None:
        """End the streams, which a server that stops would otherwise wait for."""
        self._is_closing = True

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self.viewers >= MAX_VIEWERS:
            cause = f"there are {MAX_VIEWERS} viewers already, which is the limit"
            return await JSONResponse({"detail": cause}, 429)(scope, receive, send)
        self.viewers += 1
        leaving = asyncio.create_task(_departure(receive))
        try:
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            with suppress(TimeoutError, OSError):
                if scope["method"] == "GET":
                    await self._stream(send, leaving)
                await _write(send, b"", more=False)
        finally:
            self.viewers -= 1
            leaving.cancel()

    async def _stream(self, send: Send, leaving: "asyncio.Task[None]") -> None:
        devices, ticks = self._devices, 0
        model = devices.locator
        with devices.watched() as changed:
            await self._tell(send, devices.by_name, with_trails=True)
            while not (leaving.done() or self._is_closing):
                if model is not (model := devices.locator):
                    await _write(send, b"event: model\ndata: {}\n\n")
                names = list(changed)
                changed.clear()
                await self._tell(send, names, with_trails=False)
                if ticks % _TICKS_A_BEAT == 0:  # shows a dead connection to both ends
                    await _write(send, b": alive\n\n")
                ticks += 1
                await asyncio.sleep(_TICK_SECONDS)

    async def _tell(self, send: Send, names: Iterable[str], with_trails: bool) -> None:
        find = self._devices.by_name.get
        for part in in_parts(names):
            now = self._devices.clock()
            events = []
            for name in part:
                if (device := find(name)) is None:
                    events.append(b"event: gone\ndata: %b\n\n" % encode({"device": name}))
                elif with_trails or now - device.seen > _FRESH_SECONDS:
                    events.append(b"data: %b\n\n" % device.json(now, with_trails))
                else:
                    events.append(device.event)
            await _write(send, b"".join(events))
            await asyncio.sleep(0)


async def _write(send: Send, data: bytes, more: bool = True) -> None:
    async with asyncio.timeout(STALL_SECONDS):
        await send({"type": "http.response.body", "body": data, "more_body": more})


async def _departure(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
