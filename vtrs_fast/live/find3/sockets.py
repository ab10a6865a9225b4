"""`GET /ws?family=&device=`: the websocket from which FIND3's app reads a device's fixes."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from msgspec.json import encode
from starlette.types import Receive, Scope, Send

from vtrs_fast.live.find3.uploads import Upload
from vtrs_fast.live.guard import PRIVATE_QUERY, Token
from vtrs_fast.locator.fixes import Fix

MAX_SOCKETS = 1000  # Each phone that has the app open holds one.
# A slow client may have this many messages waiting. Beyond that, it loses the oldest.
_MAX_WAITING_MESSAGES = 16
# A client that asks for this device gets the fixes of all devices.
_ALL_DEVICES = "all"


class _Subscriber:
    """One open websocket, and the messages that it has not yet been sent."""

    def __init__(self, family: str) -> None:
        self.family = family
        self._waiting: deque[dict[str, Any]] = deque(maxlen=_MAX_WAITING_MESSAGES)
        self._has_messages = asyncio.Event()

    def enqueue(self, message: dict[str, Any]) -> None:
        self._waiting.append(message)
        self._has_messages.set()

    async def send_messages(self, send: Send) -> None:
        """Accept the connection, and send messages until it closes or this task is cancelled."""
        with suppress(OSError, RuntimeError):  # Servers raise these for a socket that has closed.
            await send({"type": "websocket.accept"})
            while True:
                await self._has_messages.wait()
                self._has_messages.clear()
                while self._waiting:
                    text = encode(self._waiting.popleft()).decode()
                    await send({"type": "websocket.send", "text": text})


class Sockets:
    """The ASGI app of the websocket, which keeps track of the open connections."""

    def __init__(self, token: Token) -> None:
        self.count = 0
        self._token = token
        self._subscribers: dict[str, set[_Subscriber]] = {}  # by the name of the device

    def publish(self, upload: Upload, fix: Fix | None) -> None:
        """Send an upload and its fix to each client that follows its device."""
        subscribers = list(self._subscribers.get(upload.device, ()))
        if upload.device != _ALL_DEVICES:
            subscribers += self._subscribers.get(_ALL_DEVICES, ())
        for subscriber in subscribers:
            subscriber.enqueue(_message(upload, fix, subscriber.family))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await receive()  # This is the client's request to connect.
        family, device = _parse_query(scope[PRIVATE_QUERY])
        if not self._token.matches_family(family) or not device or self.count >= MAX_SOCKETS:
            await send({"type": "websocket.close"})
            return
        subscriber = _Subscriber(family)
        self._subscribers.setdefault(device, set()).add(subscriber)
        self.count += 1
        sending = asyncio.create_task(subscriber.send_messages(send))
        try:
            while (await receive())["type"] != "websocket.disconnect":
                pass  # The app sends a greeting, which needs no answer.
        finally:
            sending.cancel()
            self.count -= 1
            self._subscribers[device].remove(subscriber)
            if not self._subscribers[device]:
                del self._subscribers[device]


def _parse_query(query: bytes) -> tuple[str, str]:
    """The family and the device, in lower case."""
    # The app does not escape its query, so a plus sign does not stand for a space.
    values = parse_qs(query.decode(errors="replace").replace("+", "%2B"))
    family = values.get("family", [""])[0]
    device = values.get("device", [""])[0]
    return family.strip().lower(), device.strip().lower()


def _message(upload: Upload, fix: Fix | None, family: str) -> dict[str, Any]:
    """What FIND3's own server would send for this upload."""
    # The app shows a message only if it has the time of the app's own upload.
    milliseconds = round(upload.time * 1000)
    # The app fails unless both of these sensors are present.
    readings = {sensor: upload.sensors.get(sensor) or {} for sensor in ("wifi", "bluetooth")}
    record = {"t": milliseconds, "d": upload.device, "l": upload.label, "s": readings, "f": family}
    location = ""
    guesses = []
    if fix is not None and fix.label is not None:
        location = str(fix.label)
        guesses.append({"location": location, "probability": fix.label_probability})
    return {"sensors": record, "guesses": guesses, "location": location, "time": milliseconds}
