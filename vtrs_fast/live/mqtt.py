"""Publishing each device's room and position to an MQTT broker."""

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from vtrs_fast.collect.checks import checked_host
from vtrs_fast.errors import InputError, import_extra
from vtrs_fast.live.devices import Devices
from vtrs_fast.live.home_assistant import Message, Topics

if TYPE_CHECKING:
    from paho.mqtt.client import Client, MQTTMessage
    from paho.mqtt.reasoncodes import ReasonCode

_DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883}
_DEFAULT_ROOT_TOPIC = "vtrs"
_KEEP_ALIVE_SECONDS = 30
_MAX_RETRY_SECONDS = 10
_TICK_SECONDS = 0.1  # Changes are published this often.
_DEVICES_PER_SLICE = 50
_QUEUE_POLL_SECONDS = 0.002
# Home Assistant subscribes to a device's topics a little after it has discovered the device, and
# may miss the first state. So that state is published again after this many ticks.
_REPEAT_TICKS = 20

_log = logging.getLogger(__name__)


class Publisher:
    """The job that publishes the devices.

    No message about a device is retained, so the broker stores no name and no position. `password`
    is used if the URL has a user but no password.
    """

    def __init__(
        self, url: str, discovery: str = "homeassistant", password: str | None = None
    ) -> None:
        paho = import_extra("paho.mqtt.client", "mqtt", "MQTT")
        parts, self._address = _parse_url(url)
        self._topics = Topics(parts.path.strip("/") or _DEFAULT_ROOT_TOPIC, discovery.strip("/"))
        self._is_connected = False
        # This counts our connections and Home Assistant's starts. After either, all devices must
        # be announced again.
        self._restarts = 0
        self._logged_state = ""
        self._announced: set[str] = set()
        self._repeat_ticks: dict[str, int] = {}  # when to publish a new device's state again

        client: Client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        if parts.username:
            if parts.password:
                password = unquote(parts.password)
            client.username_pw_set(unquote(parts.username), password)
        if parts.scheme == "mqtts":
            client.tls_set()
        client.will_set(self._topics.status, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, _MAX_RETRY_SECONDS)
        client.on_connect = self._on_connect
        client.on_connect_fail = self._on_connect_fail
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        self._client = client

    # paho calls the next four methods on its own thread.

    def _on_connect(
        self, client: "Client", data: object, flags: object, reason: "ReasonCode", extra: object
    ) -> None:
        if reason.is_failure:
            self._log_state(f"refuses the connection: {reason}")
            return
        self._log_state("is connected", logging.INFO)
        client.subscribe(self._topics.home_assistant_status)
        client.publish(self._topics.status, "online", retain=True)
        # The order matters. If the event loop saw the restart while we still seemed disconnected,
        # it would drop the announcements.
        self._is_connected = True
        self._restarts += 1

    def _on_connect_fail(self, client: "Client", data: object) -> None:
        self._log_state("cannot be reached")

    def _on_disconnect(
        self, client: "Client", data: object, flags: object, reason: "ReasonCode", extra: object
    ) -> None:
        if reason.is_failure and not self._logged_state.startswith("refuses"):
            self._log_state("has closed the connection")
        self._is_connected = False

    def _on_message(self, client: "Client", data: object, message: "MQTTMessage") -> None:
        if message.payload == b"online":  # Home Assistant has started.
            self._restarts += 1

    def _log_state(self, state: str, level: int = logging.WARNING) -> None:
        """Log the state of the connection, if it has changed."""
        if state != self._logged_state:
            _log.log(level, "The MQTT broker at %s:%d %s", *self._address, state)
            self._logged_state = state

    async def __call__(self, devices: Devices) -> None:
        self._client.connect_async(*self._address, _KEEP_ALIVE_SECONDS)
        self._client.loop_start()
        try:
            with devices.watch() as changed:
                await self._publish_changes(devices, changed)
        finally:
            # A dead broker may block paho's thread, so we do not wait for that thread to end. If
            # this message is lost, the broker publishes our last will, which says the same.
            with suppress(RuntimeError, ValueError):
                message = self._client.publish(self._topics.status, "offline", retain=True)
                message.wait_for_publish(timeout=1)
            self._client.disconnect()

    async def _publish_changes(self, devices: Devices, changed: set[str]) -> None:
        handled_restarts = 0
        tick = 0
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            tick += 1
            if self._restarts != handled_restarts:
                handled_restarts = self._restarts
                # A device that left meanwhile stays announced, so that it is reported as away.
                departed = changed - devices.by_name.keys()
                self._announced &= departed
                changed.update(devices.by_name)
            changed.update(self._take_due_repeats(tick))
            if not self._is_connected:
                # The next connection announces all others anyway, so the set need not grow.
                changed &= self._announced
                continue
            names = list(changed)
            changed.clear()
            for index, name in enumerate(names):
                if index % _DEVICES_PER_SLICE == 0:
                    await self._wait_until_sent()
                self._publish_device(devices, name, tick)

    def _take_due_repeats(self, tick: int) -> list[str]:
        names = [name for name, due in self._repeat_ticks.items() if due <= tick]
        for name in names:
            del self._repeat_ticks[name]
        return names

    async def _wait_until_sent(self) -> None:
        """Wait until paho's queue is empty. With a slow broker, it would grow without limit."""
        await asyncio.sleep(0)
        while self._is_connected and self._client.want_write():
            await asyncio.sleep(_QUEUE_POLL_SECONDS)

    def _publish_device(self, devices: Devices, name: str, tick: int) -> None:
        device = devices.by_name.get(name)
        if device is None:
            if name in self._announced:
                self._announced.remove(name)
                self._publish(self._topics.away_messages(name))
            return
        locator = devices.locator()
        is_lonlat = locator is not None and locator.coordinates == "lonlat"
        if name not in self._announced:
            self._publish(self._topics.discovery_messages(name, is_lonlat, devices.idle_seconds))
            self._announced.add(name)
            self._repeat_ticks[name] = tick + _REPEAT_TICKS
        self._publish(self._topics.state_messages(device.fix, is_lonlat))

    def _publish(self, messages: list[Message]) -> None:
        for topic, payload in messages:
            self._client.publish(topic, payload)


def _parse_url(url: str) -> tuple[SplitResult, tuple[str, int]]:
    """The URL's parts, and the broker's host and port."""
    with suppress(ValueError):
        parts = urlsplit(url if "//" in url else f"mqtt://{url}")
        if parts.scheme in _DEFAULT_PORTS and not (parts.query or parts.fragment):
            return parts, (checked_host(parts), parts.port or _DEFAULT_PORTS[parts.scheme])
    # The message does not quote the URL, which may hold a password.
    raise InputError("an MQTT address must be mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC]")
