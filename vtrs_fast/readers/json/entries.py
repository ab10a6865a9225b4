"""Tells what the keys of a JSON object stand for: an AP, a field, or a part of an entry."""

import re
from functools import lru_cache
from typing import Any, Literal

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.columns.contents import kind_of
from vtrs_fast.readers.columns.roles import assign_roles
from vtrs_fast.readers.columns.vocabulary import (
    OTHER_MEASURE,
    PLAIN_AP,
    WEAK_GUESS,
    meaning,
    role_of,
    subject_of,
)
from vtrs_fast.readers.json.values import is_nested
from vtrs_fast.readers.layout import Layout, Purpose
from vtrs_fast.readers.options import LONG_ROLES, ReadOptions
from vtrs_fast.readers.values.cells import NumberStyle
from vtrs_fast.text import some_of

# Keys of a geolocation request, and our own `ages`, that never hold a Wi-Fi scan.
NOT_SCAN_KEYS = {"considerIp", "cellTowers", "bluetoothBeacons", "radioType", "carrier", "ages"}
MOST_ENTRY_KEYS = 40  # an object with this many keys is not an entry
# The keys that may hold an entry's strength, best first: `rssi_dbm` or `level`, and then `mean`.
STRENGTH_KEYS = (
    re.compile("(?i)rss|signal|^(level|power|pwr)$"),
    re.compile("(?i)^(mean|avg|average|median)$"),
)
_NAME_KEYS = ("ssid", "id", "name", "minor")  # that may name an AP without a MAC, best first
_JUDGED_ENTRIES = 4
_CACHED_KEY_SETS = 256


class KeyRoles:
    """Judges keys by their names and the caller's options, and by the values of the first entries.

    `kind` and `entry_keys` are the cached forms of `_kind` and `_entry_keys`, since they are
    called for every record.
    """

    def __init__(self, options: ReadOptions) -> None:
        self.kind = lru_cache(limits.COLUMNS)(self._kind)
        self.entry_keys = lru_cache(_CACHED_KEY_SETS)(self._entry_keys)
        self._options = options
        self._learned_keys: dict[str, str] = {}  # by role, as the entries' values showed them

    def are_entries(self, values: list[Any], may_learn: bool, is_whole_list: bool) -> bool:
        """Return whether any of the first values is an entry, with an AP's name and strength.

        With `may_learn`, their values may show which keys hold these two, once for the whole file.
        """
        objects = (value for value in values[:_JUDGED_ENTRIES] if type(value) is dict)
        entries = [value for value in objects if len(value) < MOST_ENTRY_KEYS]
        if entries and may_learn and not self._learned_keys:
            self._learn_keys(entries, is_list=is_whole_list and len(entries) > 1)
        return any(map(self._is_entry, entries))

    def _is_entry(self, value: dict[str, Any]) -> bool:
        keys = self.entry_keys(tuple(value))
        return bool(keys["bssid"]) and keys["rssi"] in value and not is_nested(value[keys["rssi"]])

    def _kind(self, key: str) -> Literal["ap", "field", "free"]:
        """Return whether a key names an AP or a field, or is free: an AP if it holds a reading."""
        options = self._options
        if meaning(key) == PLAIN_AP and not (options.aps or options.ignore):
            return "ap"
        layout = Layout(purpose=Purpose(is_log=True))
        roles = assign_roles([key], options, layout)
        if roles.aps:
            return "ap"
        role, rank = meaning(key)
        # A name such as "Tea Time" only weakly suggests a role, and may be a network's.
        is_free = roles.rest or (rank == WEAK_GUESS and layout.state.guessed_roles)
        if not is_free or options.aps is not None or role == "other" or key in NOT_SCAN_KEYS:
            return "field"
        is_direct = rank == PLAIN_AP.rank or subject_of(key).directness < OTHER_MEASURE
        return "ap" if role == "ap" and is_direct else "free"

    def _entry_keys(self, keys: tuple[str, ...]) -> dict[str, str]:
        """Return the key for each role in an entry. `bssid` and `rssi` are "" if there is none."""
        # Each step overrides the one before: the values, then the names, then the options.
        key_of = {role: key for role, key in self._learned_keys.items() if key in keys}
        weakest_first = sorted(keys, key=lambda key: -meaning(key).rank)
        key_of |= {role_of(key): key for key in weakest_first}
        stated = {role: getattr(self._options, role) for role in LONG_ROLES}
        key_of |= {role: key for role, key in stated.items() if key in keys}

        names = (key for word in _NAME_KEYS for key in keys if key.lower() == word)
        key_of.setdefault("bssid", next(names, ""))
        strengths = (key for pattern in STRENGTH_KEYS for key in keys if pattern.search(key))
        key_of.setdefault("rssi", next(strengths, "") if key_of["bssid"] else "")
        return key_of

    def _learn_keys(self, entries: list[dict[str, Any]], is_list: bool) -> None:
        """Find the keys of the AP and the strength from their values, whatever they are called.

        The AP's key holds a MAC. In a list of several entries, any text that differs will do.
        """
        cells = {key: [entry.get(key) for entry in entries] for key in entries[0]}
        free = [key for key in cells if self.kind(key) == "free" or role_of(key) in LONG_ROLES]
        kinds = {key: kind_of(cells[key], NumberStyle(), self._options) for key in free}
        texts = [key for key in free if type(cells[key][0]) is str]
        unique = [key for key in texts if cells[key][0] not in cells[key][1:]]
        names = [key for key in unique if kinds[key] == "bssid"]
        strengths = [key for key in free if kinds[key] == "rssi"]
        if is_list and names and len(strengths) > 1 and not self.entry_keys(tuple(cells))["rssi"]:
            advice = [Advice(f"For {key!r}", {"rssi": key}) for key in strengths[:4]]
            raise InputError(f"the keys {some_of(strengths)} could each be the rssi", advice)
        if is_list and not names:
            names = [key for key in unique if kinds[key] == "text"]
        if is_list and not names:
            names = [key for key in free if role_of(key) == "bssid"]
        if self._options.rssi in cells:
            strengths = [str(self._options.rssi)]
        if names and len(strengths) == 1:
            self._learned_keys = {"bssid": names[0], "rssi": strengths[0]}
            self.entry_keys.cache_clear()
