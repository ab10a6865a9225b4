"""Each device's room and position over MQTT, as Home Assistant discovers them."""

import asyncio
import logging
import math
import re
from contextlib import suppress
from hashlib import sha256
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec.json import encode
from msgspec.structs import asdict

from vtrs_fast import __version__
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.live.devices import DeviceFix, Devices

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_PLAIN = re.compile(r"[a-z0-9_]+(?:-[a-z0-9_]+)*").fullmatch
_TOPIC = re.compile(r"[\w-]+(?:/[\w-]+)*", re.ASCII).fullmatch
_AWAY = "not_home"
_LONGEST_STATE = 255
_TICK_SECONDS, _DEVICES_AT_ONCE = 0.1, 50
_TICKS_TO_SUBSCRIBE = 20  # which Home Assistant needs, after it hears of a device
_KEEP_ALIVE_SECONDS, _LONGEST_RETRY_SECONDS, _AWAY_SECONDS = 30, 10, 60

_log = logging.getLogger(__name__)


def topic_name(name: str) -> str:
    """A name as one level of a topic, and as an entity's id. No two names share one."""
    if _PLAIN(name):
        return name
    letters = "_".join(re.findall("[a-z0-9]+", name.lower()))[:32]
    return f"{letters or 'device'}--{sha256(name.encode()).hexdigest()[:12]}"


def room_of(fix: DeviceFix) -> str:
    if fix.status == "no_known_ap":
        return _AWAY
    if fix.label is not None:
        return str(fix.label)[:_LONGEST_STATE]
    storey = (("building", fix.building), ("floor", fix.floor))
    named = ", ".join(f"{noun} {name}" for noun, name in storey if name is not None)
    return named[:_LONGEST_STATE] or "home"


class Publisher:
    """Nothing about a device is retained, so the broker stores no name and no position."""

    def __init__(self, url: str, discovery: str = "homeassistant", password: str | None = None):
        paho = import_extra("paho.mqtt.client", "mqtt", "MQTT")
        try:
            parts = urlsplit(url if "//" in url else f"mqtt://{url}")
            self._address = parts.hostname, parts.port or _PORTS[parts.scheme]
            host = (parts.hostname or "").encode("idna")  # which fails as a look-up would
            if not (host and parts.scheme in _PORTS) or parts.query or parts.fragment:
                raise ValueError
        except (ValueError, KeyError):  # the address is not shown, as it may hold a password
            raise InputError(
                "an MQTT address is mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC]"
            ) from None
        self._root, self._discovery = parts.path.strip("/") or "vtrs", discovery.strip("/")
        if not (_TOPIC(self._root) and _TOPIC(self._discovery)):
            raise InputError("an MQTT topic is made of letters, digits, _ and -, with / between")
        self._node, self._status = topic_name(self._root), f"{self._root}/status"
        self._client = client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        if parts.username:
            secret = unquote(parts.password) if parts.password else password
            client.username_pw_set(unquote(parts.username), secret)
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._status, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, _LONGEST_RETRY_SECONDS)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = lambda *_: self._say("cannot be reached")
        client.on_disconnect = self._on_disconnect
        self._fresh_starts = 0  # of the broker or of Home Assistant, after which nothing is known
        self._is_up, self._said = False, ""

    # These four run on paho's thread.

    def _on_connect(self, client: Any, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure:
            return self._say(f"refuses the connection: {reason}")
        self._say("is connected", logging.INFO)
        client.subscribe(f"{self._discovery}/status")
        client.publish(self._status, "online", retain=True)
        self._is_up = (
            True  # first, or what the fresh start calls for could be dropped as unsendable
        )
        self._fresh_starts += 1

    def _on_disconnect(self, client: Any, _: Any, __: Any, reason: Any, ___: Any) -> None:
        if reason.is_failure and not self._said.startswith("refuses"):
            self._say("has closed the connection")
        self._is_up = False

    def _on_message(self, client: Any, _: Any, message: Any) -> None:
        self._fresh_starts += message.payload == b"online"

    def _say(self, state: str, level: int = logging.WARNING) -> None:
        if self._said != state:
            _log.log(level, "The MQTT broker at %s:%d %s", *self._address, state)
        self._said = state

    async def __call__(self, devices: Devices) -> None:
        self._client.connect_async(*self._address, _KEEP_ALIVE_SECONDS)
        self._client.loop_start()
        try:
            with devices.watched() as changed:
                await self._publish_changes(devices, changed)
        finally:
            # No waiting for paho's thread, which a dead broker may hold. The will covers that.
            with suppress(RuntimeError, ValueError):
                self._client.publish(self._status, "offline", retain=True).wait_for_publish(1)
            self._client.disconnect()

    async def _publish_changes(self, devices: Devices, changed: set[str]) -> None:
        announced: set[str] = set()
        again: dict[str, int] = {}  # the tick at which to repeat a state that may have been early
        fresh_starts = tick = 0
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            tick += 1
            if fresh_starts != (fresh_starts := self._fresh_starts):
                announced &= changed - devices.by_name.keys()  # who left meanwhile is still told
                changed.update(devices.by_name)
            for name in [name for name, due in again.items() if due <= tick]:
                changed.add(name)
                del again[name]
            if not self._is_up:
                changed &= announced
                continue
            names = list(changed)
            changed.clear()
            for number, name in enumerate(names):
                if number % _DEVICES_AT_ONCE == 0:
                    await self._drained()
                if device := devices.by_name.get(name):
                    locator = devices.locator
                    is_on_earth = locator is not None and locator.coordinates == "lonlat"
                    if name not in announced:
                        self._announce(name, is_on_earth, devices.idle_seconds)
                        announced.add(name)
                        again[name] = tick + _TICKS_TO_SUBSCRIBE
                    self._tell(name, room_of(device.fix), _position(device.fix, is_on_earth))
                elif name in announced:
                    announced.remove(name)
                    self._tell(name, _AWAY, {"device": name})

    async def _drained(self) -> None:
        """paho would queue without limit for a slow broker."""
        await asyncio.sleep(0)
        while self._is_up and self._client.want_write():
            await asyncio.sleep(0.002)

    def _tell(self, name: str, room: str, position: dict[str, Any]) -> None:
        topic = f"{self._root}/{topic_name(name)}"
        self._client.publish(f"{topic}/room", room)
        self._client.publish(f"{topic}/position", encode(position))

    def _announce(self, name: str, is_on_earth: bool, idle_seconds: float) -> None:
        level = topic_name(name)
        topic, identity = f"{self._root}/{level}", f"{self._node}.{level}"
        shared = {
            "json_attributes_topic": f"{topic}/position",
            "availability_topic": self._status,
            "device": {"identifiers": [identity], "name": name},
            "origin": {"name": "vtrs_fast", "sw_version": __version__},
        }
        entities = {
            "sensor": {
                "name": "Room",
                "unique_id": f"{identity}.room",
                "state_topic": f"{topic}/room",
                "icon": "mdi:floor-plan",
                # After a restart we do not know who was here, so an old room must lapse by itself.
                "expire_after": math.ceil(idle_seconds) + _AWAY_SECONDS,
            }
        }
        if is_on_earth:
            entities["device_tracker"] = {"name": "Position", "unique_id": f"{identity}.position"}
        for kind, config in entities.items():
            where = f"{self._discovery}/{kind}/{self._node}/{level}/config"
            self._client.publish(where, encode(config | shared))


def _position(fix: DeviceFix, is_on_earth: bool) -> dict[str, Any]:
    fields = asdict(fix)
    if is_on_earth and fix.x is not None:
        fields |= {"longitude": fix.x, "latitude": fix.y, "gps_accuracy": fix.radius}
    return fields
