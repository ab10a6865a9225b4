"""Finds the scans in a record, whatever its keys are called and however they nest."""

import re
from collections import defaultdict
from copy import deepcopy
from functools import lru_cache
from itertools import zip_longest
from typing import Any, Literal

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.columns.contents import ANY_MAC, are_readings, kind_of
from vtrs_fast.readers.columns.roles import assign_roles
from vtrs_fast.readers.columns.vocabulary import (
    OTHER_MEASURE,
    PLAIN_AP,
    WEAK_GUESS,
    meaning,
    role_of,
    subject_of,
)
from vtrs_fast.readers.json.values import an_object, is_nested
from vtrs_fast.readers.layout import Layout, Purpose
from vtrs_fast.readers.options import LONG_ROLES, ReadOptions
from vtrs_fast.readers.values.cells import NumberStyle
from vtrs_fast.survey.names import find_mac
from vtrs_fast.text import printable, some_of

# The fields beside a scan, and the scan: a mapping, or a list of entries such as
# `{"bssid": ..., "rssi": ...}`.
Found = tuple[dict[str, Any], Any]

_SCAN_KEYS = ("wifiAccessPoints", "scan", "wifi", "aps", "rss", "rssi", "readings", "fingerprint")
_NOT_SCANS = {"considerIp", "cellTowers", "bluetoothBeacons", "radioType", "carrier", "ages"}
_NAME_KEYS = ("ssid", "id", "name", "minor")  # for an AP without a MAC
_BLUETOOTH = re.compile(r"(?i)(ble|bt|bluetooth|i?beacons?)(_?scans?|_.*)?")
# A key that stands over the readings of several APs, and is no AP itself.
_ALL_READINGS = re.compile(r"(?i)rssi?[ _]?(values|map|list|data|readings|vector|dict)")
_WIFI = re.compile("(?i)wi-?fi|wlan")
_STRENGTHS = (
    re.compile("(?i)rss|signal|^(level|power|pwr)$"),
    re.compile("(?i)^(mean|avg|average|median)$"),
)
_DEEPEST = 8
_MOST_ENTRY_KEYS = 40
_JUDGED_ENTRIES = 4
_KEPT_KEYS = 100


class ScanSearch:
    """It takes the scans out of the records that it is given, and learns from each."""

    def __init__(self, options: ReadOptions) -> None:
        self.is_find3 = False
        self.has_scans = False
        self.has_unread_bluetooth = False
        self.left_out_keys: set[str] = set()  # of Bluetooth scans that stand beside Wi-Fi's
        self._sensors = options.names("sensors") or ["wifi"]
        # Keys that lead to scans, such as places' names, become fields: `@key1`, `@key2` within it.
        self.keys_of_level: dict[str, dict[str, None]] = defaultdict(dict)
        self.entry_keys = lru_cache(256)(self._entry_keys)
        self._options = options
        self._kind = lru_cache(limits.COLUMNS)(self._kind_of_key)
        self._order_of_aps: list[str] = []
        self._heard: set[str] = set()  # free names that have had a reading
        self._keys_by_values: dict[str, str] = {}  # of the roles that no entry's key names

    def scans(self, line: int, record: Any) -> list[Found]:
        if found := self._within(record, depth=0, level=1):
            self.has_scans = True
            return found
        if type(record) is list and all(type(item) is dict for item in record):
            record = {}
        record = an_object(line, record)
        if failure := record.get("API_ERROR") or record.get("error"):
            raise InputError(f"line {line}: the scanner failed, with {printable(failure)[:200]!r}")
        if not record or not _NOT_SCANS.isdisjoint(record):
            self.has_scans = True
        if self.has_scans:
            return [(record, {})]
        # With nothing else to go by, the free names are APs, and their values deserve an error.
        free = [key for key in record if self._kind(key) == "free" and record[key] in range(101)]
        return [(record, {key: record.pop(key) for key in free})]

    def key_of_lone_entry(self, records: list[Any]) -> str | None:
        """The key under which records without a scan hold one AP's reading, as messages do."""
        objects = [record for record in records if type(record) is dict]
        keys = {key for each in objects for key in each if self.are_entries([each[key]])}
        if len(keys) != 1 or len(objects) < 2:
            return None
        has_scans = any(self._within(deepcopy(each), depth=0, level=1) for each in objects)
        return None if has_scans else keys.pop()

    def are_entries(self, values: list[Any], is_whole_list: bool = False) -> bool:
        """Whether the first values are entries, each with one AP's name and strength."""
        first = (value for value in values[:_JUDGED_ENTRIES] if type(value) is dict)
        entries = [value for value in first if len(value) < _MOST_ENTRY_KEYS]
        if entries and not (self.has_scans or self._keys_by_values):
            self._learn_keys(entries, is_whole_list and len(entries) > 1)
        return any(map(self._is_entry, entries))

    def _is_entry(self, value: dict[str, Any]) -> bool:
        keys = self.entry_keys(tuple(value))
        return bool(keys["bssid"]) and keys["rssi"] in value and not is_nested(value[keys["rssi"]])

    def _kind_of_key(self, key: str) -> Literal["ap", "field", "free"]:
        """A free key is an AP's if its value is a reading."""
        options = self._options
        role, rank = meaning(key)
        if meaning(key) == PLAIN_AP and not (options.aps or options.ignore):
            return "ap"
        layout = Layout(purpose=Purpose(is_log=True))
        roles = assign_roles([key], options, layout)
        if roles.aps:
            return "ap"
        is_free = roles.rest or (
            rank == WEAK_GUESS and layout.state.guessed_roles
        )  # as "Tea Time" is
        if not is_free or options.aps is not None or role == "other" or key in _NOT_SCANS:
            return "field"
        is_direct = rank == 0 or subject_of(key).directness < OTHER_MEASURE
        return "ap" if role == "ap" and is_direct else "free"

    def _entry_keys(self, keys: tuple[str, ...]) -> dict[str, str]:
        """The key of each role in an entry. Those of `bssid` and `rssi` may be ""."""
        key_of = {role: key for role, key in self._keys_by_values.items() if key in keys}
        weakest_first = sorted(keys, key=lambda key: -meaning(key).rank)
        key_of |= {role_of(key): key for key in weakest_first}
        stated = {role: getattr(self._options, role) for role in LONG_ROLES}
        key_of |= {role: key for role, key in stated.items() if key in keys}
        names = (key for word in _NAME_KEYS for key in keys if key.lower() == word)
        key_of.setdefault("bssid", next(names, ""))
        strengths = (key for word in _STRENGTHS for key in keys if word.search(key))
        key_of.setdefault("rssi", next(strengths, "") if key_of["bssid"] else "")
        return key_of

    def _learn_keys(self, entries: list[dict[str, Any]], is_list: bool) -> None:
        """Whatever its keys, an entry has a strength, and a MAC or else a name of its own."""
        cells = {key: [entry.get(key) for entry in entries] for key in entries[0]}
        free = [key for key in cells if self._kind(key) == "free" or role_of(key) in LONG_ROLES]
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
            self._keys_by_values = {"bssid": names[0], "rssi": strengths[0]}
            self.entry_keys.cache_clear()

    def _within(self, value: Any, depth: int, level: int) -> list[Found]:
        if depth > _DEEPEST:
            return []
        if type(value) is dict:
            return self._within_object(value, depth, level)
        return self._within_list(value, depth, level) if type(value) is list else []

    def _within_list(self, items: list[Any], depth: int, level: int) -> list[Found]:
        if self.are_entries(items, is_whole_list=True):
            return [({}, items)]
        are_pairs = items and all(type(item) is list and len(item) == 2 for item in items)
        if are_pairs and role_of(str(items[0][0])) == "ap":
            return [({}, [{"bssid": ap, "rssi": dbm} for ap, dbm in items])]
        if series := self._series_of_each_ap(items):
            return [({}, scan) for scan in _scans_of_aps(series)]
        return [found for item in items for found in self._within(item, depth + 1, level)]

    def _series_of_each_ap(self, items: list[Any]) -> dict[str, list[Any]]:
        """Entries may each hold their AP's readings in several scans."""
        series = {}
        for item in items:
            if type(item) is not dict or len(item) >= _MOST_ENTRY_KEYS:
                return {}
            keys = self.entry_keys(tuple(item))
            name, strengths = item.get(keys["bssid"]), item.get(keys["rssi"])
            if type(name) is not str or type(strengths) is not list or name in series:
                return {}
            if not find_mac(name) or any(map(is_nested, strengths)):
                return {}
            series[name] = strengths
        return series

    def _within_object(self, value: dict[str, Any], depth: int, level: int) -> list[Found]:
        sensors = value.get("s", 0)
        if type(sensors) is dict or (sensors is None and "d" in value):
            return [self._of_find3(value, sensors or {})]
        if (
            depth
            and self.are_entries([value])
            and not any(self._kind(key) == "ap" for key in value)
        ):
            return []  # one AP, such as the one that the phone is connected to
        if len(value) > 1 and all(map(self._is_keyed_entry, value.items())):
            return [({}, list(value.values()))]
        self._note_order_of_aps(value)
        for key in _SCAN_KEYS:
            if is_nested(value.get(key)):
                found = self._under_a_scan_key(value.pop(key), value, depth, level)
                return [(value | fields, scan) for fields, scan in found]
        aps = self._ap_keys(value)
        if len(aps) == 1 and type(value[aps[0]]) is dict and _ALL_READINGS.fullmatch(aps[0]):
            return [(value, scan) for scan in _scans_of_aps(value.pop(aps[0]))]
        if aps and all(_are_series_by_place(value[key]) for key in aps):
            by_place: dict[str, dict[str, Any]] = defaultdict(dict)
            for ap in aps:
                for place, series in value.pop(ap).items():
                    by_place[place][ap] = series
            return self._under_other_keys(value | by_place, depth, level)
        if aps:
            return [(value, scan) for scan in _scans_of_aps({key: value.pop(key) for key in aps})]
        return self._under_other_keys(value, depth, level)

    def _note_order_of_aps(self, value: dict[str, Any]) -> None:
        """A document may list its MACs once, for all its lists of readings."""
        if self.has_scans or any(map(_are_numbers, value.values())):
            return
        for key, macs in list(value.items()):
            if type(macs) is list and len(macs) > 1 and all(map(_is_mac, macs)):
                self._order_of_aps = value.pop(key)

    def _in_fixed_order(self, strengths: list[Any]) -> dict[str, Any]:
        if not self._order_of_aps:
            return {f"AP{number}": dbm for number, dbm in enumerate(strengths, 1)}
        if len(strengths) != len(self._order_of_aps):
            counts = f"{len(self._order_of_aps)} MACs, but a scan has {len(strengths)} readings"
            raise InputError(f"the document lists {counts}")
        return dict(zip(self._order_of_aps, strengths, strict=True))

    def _of_find3(self, record: dict[str, Any], sensors: dict[str, Any]) -> Found:
        self.is_find3 = True
        wanted = [sensors.pop(name, None) for name in self._sensors]
        self.has_unread_bluetooth = self.has_unread_bluetooth or bool(sensors.get("bluetooth"))
        record["s"] = dict.fromkeys(sensors) if sensors else None  # to show what was left out
        if len(wanted) == 1 or not all(type(each or {}) is dict for each in wanted):
            return record, wanted[0] or {}
        return record, {ap: dbm for each in wanted for ap, dbm in (each or {}).items()}

    def _is_keyed_entry(self, item: tuple[str, Any]) -> bool:
        """Whether a key only numbers its entry, as a database's do, and does not name the AP."""
        key, value = item
        return self.are_entries([value]) and (self._kind(key) != "ap" or self._has_mac(value))

    def _has_mac(self, entry: dict[str, Any]) -> bool:
        return _is_mac(entry.get(self.entry_keys(tuple(entry))["bssid"]))

    def _under_a_scan_key(self, scan: Any, beside: Any, depth: int, level: int) -> list[Found]:
        if type(scan) is dict and not is_nested(next(iter(scan.values()), None)):
            return [({}, scan)]
        if _are_numbers(scan) and not ANY_MAC.search(str(beside)):
            return [({}, self._in_fixed_order(scan))]
        if type(scan) is list and scan and all(map(_are_numbers, scan)):
            return [({}, self._in_fixed_order(row)) for row in scan]
        return self._within(scan, depth + 1, level) or [({}, scan)]

    def _ap_keys(self, record: dict[str, Any]) -> list[str]:
        aps = [key for key in record if self._kind(key) == "ap"]
        new = [key for key in record if key not in self._heard and self._kind(key) == "free"]
        if new and aps and not any(_is_fraction(record[key]) for key in aps):
            new = [key for key in new if not _is_fraction(record[key])]  # those are a sensor's
        loudest = -20 if aps else -10
        for key in new:
            if are_readings(NumberStyle().numbers_in([record[key]]), self._options, loudest):
                self._heard.add(key)
        return aps + [key for key in record if key in self._heard]

    def _under_other_keys(self, value: dict[str, Any], depth: int, level: int) -> list[Found]:
        searched = (key for key in value if key not in _NOT_SCANS)
        found = {key: self._within(value[key], depth + 1, level + 1) for key in searched}
        beside = {key: item for key, item in value.items() if not found.get(key)}
        holders = [key for key in found if found[key]]
        holders = self._of_wanted_radio(holders)
        if not holders:
            return []
        field = f"@key{level}"
        if len(self.keys_of_level[field]) < _KEPT_KEYS:
            self.keys_of_level[field] |= dict.fromkeys(holders[:_KEPT_KEYS])
        return [
            (beside | {field: key} | fields, scan) for key in holders for fields, scan in found[key]
        ]

    def _of_wanted_radio(self, keys: list[str]) -> list[str]:
        """Of the keys that hold scans, those of Wi-Fi, unless the caller asks for Bluetooth."""
        of_bluetooth = list(filter(_BLUETOOTH.fullmatch, keys))
        others = [key for key in keys if key not in of_bluetooth]
        if of_bluetooth and (not others or self._sensors == ["bluetooth"]):
            return of_bluetooth
        self.left_out_keys.update(of_bluetooth)
        return list(filter(_WIFI.search, others)) or others


def _is_fraction(value: Any) -> bool:
    return type(value) is float and value % 1 != 0


def _are_numbers(values: Any) -> bool:
    return type(values) is list and not {int, float}.isdisjoint(map(type, values))


def _is_mac(value: Any) -> bool:
    return type(value) is str and find_mac(value) is not None


def _are_series_by_place(value: Any) -> bool:
    """Whether an AP's key holds `{place: [readings]}`, and no entry."""
    if type(value) is not dict or not all(type(each) is list for each in value.values()):
        return False
    return bool(value) and not any(word.search(key) for word in _STRENGTHS for key in value)


def _scans_of_aps(by_ap: dict[str, Any]) -> list[Any]:
    """An AP's key may hold its reading, its entry, or its readings in several scans."""
    kinds = set(map(type, by_ap.values()))
    if kinds == {dict}:
        return [[_named_entry(ap, entry) for ap, entry in by_ap.items()]]
    if kinds == {list}:
        return [dict(zip(by_ap, row, strict=True)) for row in zip_longest(*by_ap.values())]
    return [by_ap]


def _named_entry(key: str, entry: dict[str, Any]) -> dict[str, Any]:
    """A key such as `ap1` only counts the entries, if each has a MAC of its own."""
    has_mac = any(role_of(name) == "bssid" and find_mac(str(entry[name])) for name in entry)
    return entry if has_mac else entry | {"bssid": key}
