"""The MQTT topics and messages that show each device in Home Assistant."""

import math
import re
from hashlib import sha256
from typing import Any

from msgspec.json import encode
from msgspec.structs import asdict

from vtrs_fast import __version__
from vtrs_fast.errors import InputError
from vtrs_fast.live.devices import DeviceFix

Message = tuple[str, str | bytes]  # a topic and a payload

_VALID_TOPIC = re.compile(r"[\w-]+(?:/[\w-]+)*", re.ASCII)
# A name like this can be used as it is. It has no "--", so it never equals an encoded name.
_PLAIN_NAME = re.compile(r"[a-z0-9_]+(?:-[a-z0-9_]+)*")
_MAX_READABLE_CHARACTERS = 32
_HASH_CHARACTERS = 12

# Home Assistant defines these two states, and the longest that any state may be.
_HOME = "home"
_AWAY = "not_home"
_MAX_STATE_LENGTH = 255
# Home Assistant drops a room this long after we should have reported the device as away.
_EXPIRY_MARGIN_SECONDS = 60


def topic_name(name: str) -> str:
    """A name as one level of a topic, and as an entity's id. Different names stay different."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    words = re.findall("[a-z0-9]+", name.lower())
    readable = "_".join(words)[:_MAX_READABLE_CHARACTERS] or "device"
    digest = sha256(name.encode()).hexdigest()[:_HASH_CHARACTERS]
    return f"{readable}--{digest}"


def room_of(fix: DeviceFix) -> str:
    """The state of a device's room sensor: its label, or else its building and floor."""
    if fix.status == "no_known_ap":
        return _AWAY
    if fix.label is not None:
        return str(fix.label)[:_MAX_STATE_LENGTH]
    parts = []
    if fix.building is not None:
        parts.append(f"building {fix.building}")
    if fix.floor is not None:
        parts.append(f"floor {fix.floor}")
    return ", ".join(parts)[:_MAX_STATE_LENGTH] or _HOME


class Topics:
    """Builds the messages. Ours go under `root`, and Home Assistant's under `discovery`."""

    def __init__(self, root: str, discovery: str) -> None:
        if not (_VALID_TOPIC.fullmatch(root) and _VALID_TOPIC.fullmatch(discovery)):
            raise InputError("an MQTT topic may have only letters, digits, _ and -, with / between")
        self._root = root
        self._discovery = discovery
        self.status = f"{root}/status"
        self.home_assistant_status = f"{discovery}/status"

    def state_messages(self, fix: DeviceFix, is_lonlat: bool) -> list[Message]:
        """The messages that say where a device is."""
        position = asdict(fix)
        if is_lonlat and fix.x is not None:
            position |= {"longitude": fix.x, "latitude": fix.y, "gps_accuracy": fix.radius}
        return self._room_and_position(fix.device, room_of(fix), position)

    def away_messages(self, name: str) -> list[Message]:
        """The messages that say that a device has been forgotten."""
        return self._room_and_position(name, _AWAY, {"device": name})

    def discovery_messages(self, name: str, is_lonlat: bool, idle_seconds: float) -> list[Message]:
        """The messages that make Home Assistant create a device's entities."""
        node_id = topic_name(self._root)
        object_id = topic_name(name)
        topic = f"{self._root}/{object_id}"
        identifier = f"{node_id}.{object_id}"
        common = {
            "json_attributes_topic": f"{topic}/position",
            "availability_topic": self.status,
            "device": {"identifiers": [identifier], "name": name},
            "origin": {"name": "vtrs_fast", "sw_version": __version__},
        }
        entities = {
            "sensor": {
                "name": "Room",
                "unique_id": f"{identifier}.room",
                "state_topic": f"{topic}/room",
                "icon": "mdi:floor-plan",
                # After a restart we no longer know the device, so its room must expire by itself.
                "expire_after": math.ceil(idle_seconds) + _EXPIRY_MARGIN_SECONDS,
            }
        }
        if is_lonlat:
            entities["device_tracker"] = {"name": "Position", "unique_id": f"{identifier}.position"}
        return [
            (f"{self._discovery}/{kind}/{node_id}/{object_id}/config", encode(config | common))
            for kind, config in entities.items()
        ]

    def _room_and_position(self, name: str, room: str, position: dict[str, Any]) -> list[Message]:
        topic = f"{self._root}/{topic_name(name)}"
        return [(f"{topic}/room", room), (f"{topic}/position", encode(position))]
