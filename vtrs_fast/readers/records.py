"""Scans from JSON, wherever they lie in its records."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np
import orjson

from vtrs_fast.arrays import Floats, Ints
from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import Column, NumberStyle
from vtrs_fast.readers.chunk import Chunk, Packets
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import LONG_ROLES, ReadOptions, option
from vtrs_fast.readers.roles import assign_roles
from vtrs_fast.readers.signal import are_readings, find_macs, kind_of
from vtrs_fast.readers.text import Lines
from vtrs_fast.readers.vocabulary import GUESS, meaning, subject_of, ticks_a_second
from vtrs_fast.survey.cuts import Rows
from vtrs_fast.survey.fields import in_seconds
from vtrs_fast.survey.names import ap_key
from vtrs_fast.text import printable, quoted, some_of

Record = tuple[int, Any]  # its line, or its position in an array, and its value
Found = tuple[dict[str, Any], Any]  # what stands beside a scan, and its mapping or list of entries
_Scan = tuple[int, dict[str, Any], Any]  # the same, after its line

is_json = re.compile(r"\s*(//.*\n|```.*\n)?(\{|\[\s*[{\]\[])").match
_SCAN_KEYS = ("wifiAccessPoints", "scan", "wifi", "aps", "rss", "rssi", "readings", "fingerprint")
_NOT_SCANS = {"considerIp", "cellTowers", "bluetoothBeacons", "radioType", "carrier", "ages"}
_POSITION_KEYS = ("pos", "position", "location", "coords", "coordinates", "xy")
_NAME_KEYS = ("ssid", "id", "name", "minor")  # for an AP without a MAC
_NOT_WIFI = re.compile(r"(?i)(ble|bt|bluetooth|i?beacons?)(_?scans?|_.*)?").fullmatch
_STRENGTH = re.compile("(?i)rss|signal|^(level|power|pwr)$").search
_PYTHONS_NAN = re.compile(r'(?:(?<=": )|(?<=\d, ))NaN(?=[,}\]\n])').sub
_SCANS_AT_ONCE = 1000
_SAMPLED_ROWS = 4000
_ANDROID_KEYS = {"frequency_mhz", "capabilities"}  # whose `timestamp` is microseconds since boot


def json_records(lines: Lines) -> Iterator[Record]:
    """Each line's value; or one value; or those that a tool appended, run again and again."""
    first, _, others = lines.opening.lstrip().partition("\n")
    is_whole = first[:1] + first.rstrip()[-1:] in ("{}", "[]") or first[:1] == others[:1] == "{"
    if is_whole and others.lstrip()[:1] in ("{", "["):
        texts = lines.each()
    else:
        texts = iter(re.split(r"(?<=[\]}])\n(?=\n*[\[{])", lines.whole("write a value a line")))
    line = 1
    for text in texts:
        try:
            yield line, orjson.loads(_PYTHONS_NAN("null", text) if "NaN" in text else text)
        except orjson.JSONDecodeError as error:
            if text.encode().strip():  # which refuses a code page
                place = f"line {line + error.lineno - 1}, character {error.colno}"
                raise InputError(f"{place} is not valid JSON: {error.msg}") from None
        line += 1 + text.count("\n")


def an_object(line: int, value: Any) -> dict[str, Any]:
    if type(value) is not dict:
        raise InputError(f"line {line}: {quoted(value)} stands where a JSON object should")
    return value


def flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested fields under names such as `pose.x`. A position may be a list."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if type(value) is list and key in _POSITION_KEYS:
            axes = ("lon", "lat") if prefix == "geometry." else "xyz"  # the first is GeoJSON's
            value = dict(zip(axes, value, strict=False))
        is_nested = type(value) is dict and prefix.count(".") < 4
        fields |= flat(value, f"{prefix}{key}.") if is_nested else {prefix + key: value}
    return fields


def _are_rows(records: list[Any]) -> bool:
    """Whether a file's first records are all of a table's rows, or rows of a long table."""
    if not records[1:] or not all(type(r) is dict and r.keys() == {*records[0]} for r in records):
        return False
    text, keys = str([*records[0].values()]), records[0]
    is_long = any(meaning(key)[0] == "rssi" for key in keys) or len(find_macs(text)) > 2
    is_named = len(keys) <= limits.RECORD_KEYS and not any(map(str.isdecimal, keys))
    is_plain = is_named and "{" not in text and bool(re.search(r"[ \[']-\d\d", text))
    return is_plain and (is_long or len(records) < _SAMPLED_ROWS)


def _by_sample(scan: dict[str, Any]) -> list[Any]:
    """An AP's key may hold its entry, or its readings in several scans."""
    if (kinds := set(map(type, scan.values()))) == {dict}:
        return [[entry | {"bssid": ap} for ap, entry in scan.items()]]
    if kinds == {list}:
        return [dict(zip(scan, row, strict=True)) for row in zip_longest(*scan.values())]
    return [scan]


class Unfolder:
    """Finds the scans in records, whatever their keys are called and however they nest."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self.is_find3, self.has_scans = options, False, False
        self._kind = lru_cache(limits.COLUMNS)(self._kind_of_key)
        self._heard: set[str] = set()  # free names that have had a reading
        self._shown: dict[str, str] = {}  # the keys of roles that only their values show
        self.entry_keys = lru_cache(256)(self._entry_keys)

    def _kind_of_key(self, key: str) -> str:
        role, rank = meaning(key)
        if (role, rank) == ("ap", 0) and not (self._options.aps or self._options.ignore):
            return "ap"
        roles = assign_roles([key], self._options, layout := Layout(streamed=True))
        is_free = roles.rest or (rank == 2 * GUESS and layout.guessed)  # as "Tea Time" is
        if not is_free or self._options.aps is not None or role == "other" or key in _NOT_SCANS:
            return "ap" if roles.aps else "field"
        return "ap" if role == "ap" and (not rank or subject_of(key)[1] < 2) else "free"

    def _entry_keys(self, keys: tuple[str, ...]) -> dict[str, str]:
        """The key of each role, in an entry such as `{"bssid": ..., "rssi": ...}`."""
        key_of = {meaning(key)[0]: key for key in sorted(keys, key=lambda key: -meaning(key)[1])}
        key_of = {role: key for role, key in self._shown.items() if key in keys} | key_of
        key_of |= {r: key for r in LONG_ROLES if (key := getattr(self._options, r)) in keys}
        names = [key for word in _NAME_KEYS for key in keys if key.lower() == word]
        worded = [key for key in keys if (names or "bssid" in key_of) and _STRENGTH(key)]
        return {"bssid": [*names, ""][0], "rssi": [*worded, ""][0]} | key_of

    def are_entries(self, values: list[Any], nested: bool = False) -> bool:
        small = [value for value in values[:4] if type(value) is dict and len(value) < 40]
        if small and not (self.has_scans or self._shown):
            self._show(
                {key: [each.get(key) for each in small] for key in small[0]},
                nested and len(small) > 1,
            )
        keyed = ((value, self.entry_keys(tuple(value))) for value in small)
        return any(k["bssid"] and type(v.get(k["rssi"], [])) not in (dict, list) for v, k in keyed)

    def _show(self, cells: dict[str, list[Any]], is_list: bool) -> None:
        """Whatever its keys, an entry has a strength, and a MAC or else a name of its own."""
        free = [key for key in cells if self._kind(key) == "free" or meaning(key)[0] in LONG_ROLES]
        kinds = {key: kind_of(cells[key], NumberStyle(), self._options) for key in free}
        own = [k for k in free if type(cells[k][0]) is str and cells[k][0] not in cells[k][1:]]
        names = [key for key in own if kinds[key] == "bssid"]
        dbm = [key for key in free if kinds[key] == "rssi"]
        if is_list and names and dbm[1:] and not self.entry_keys(tuple(cells))["rssi"]:
            doubt = f"the keys {some_of(dbm)} could each be the rssi"
            raise InputError(f"{doubt}; choose with {option('rssi', dbm[0])}")
        names = names or [key for key in own if kinds[key] == "text" and is_list]
        if names and (len(dbm) == 1 or self._options.rssi in cells):
            self._shown = {"bssid": names[0], "rssi": self._options.rssi or dbm[0]}
            self.entry_keys.cache_clear()

    def scans(self, line: int, record: Any) -> list[Found]:
        if found := self._within(record, 0):
            self.has_scans = True
            return found
        is_list = type(record) is list and {*map(type, record)} <= {dict}
        record = {} if is_list else an_object(line, record)
        if failure := record.get("API_ERROR") or record.get("error"):
            raise InputError(f"line {line}: the scanner failed, with {printable(failure)[:200]!r}")
        self.has_scans |= not record or not _NOT_SCANS.isdisjoint(record)
        # With nothing else to go by, the free names are APs, and their values deserve an error.
        free = [key for key in record if self._kind(key) == "free" and not self.has_scans]
        return [(record, {k: record.pop(k) for k in free if record[k] in range(101)})]

    def _within(self, value: Any, depth: int) -> list[Found]:
        if depth > 8 or type(value) not in (dict, list):
            return []
        if type(value) is list:
            if self.are_entries(value, nested=True):
                return [({}, value)]
            are_pairs = value and all(type(each) is list and len(each) == 2 for each in value)
            if are_pairs and meaning(str(value[0][0]))[0] == "ap":
                return [({}, [{"bssid": ap, "rssi": dbm} for ap, dbm in value])]
            return [found for item in value for found in self._within(item, depth + 1)]
        if type(sensors := value.get("s", 0)) is dict or (sensors is None and "d" in value):
            self.is_find3, wifi = True, (sensors or {}).pop("wifi", None)
            value["s"] = dict.fromkeys(sensors) if sensors else None
            return [(value, wifi or {})]
        if depth and self.are_entries([value]) and not any(self._kind(k) == "ap" for k in value):
            return []  # one AP, such as the one that the phone is connected to
        listed = (self.are_entries([item]) and self._kind(k) != "ap" for k, item in value.items())
        if len(value) > 1 and all(listed):  # under keys of a database's making
            return [({}, list(value.values()))]
        for key in _SCAN_KEYS:
            if type(scan := value.get(key)) in (dict, list):
                del value[key]
                nests = type(scan) is list or type(next(iter(scan.values()), 0)) in (dict, list)
                if nests and {int, float} & {*map(type, scan)} and not find_macs(str(value)):
                    scan, nests = {f"AP{at}": dbm for at, dbm in enumerate(scan, 1)}, False
                found = (nests and self._within(scan, depth + 1)) or [({}, scan)]
                return [(value | fields, each) for fields, each in found]
        if aps := self._aps_of(value):
            return [(value, scan) for scan in _by_sample({key: value.pop(key) for key in aps})]
        parts = {key: self._within(value[key], depth + 1) for key in value if key not in _NOT_SCANS}
        by_column = any(type(value[k]) is dict and "0" in value[k] and not parts[k] for k in parts)
        holders = [key for key, found in parts.items() if found and not by_column]
        beside = {key: item for key, item in value.items() if not parts.get(key)}
        holders = [key for key in holders if not _NOT_WIFI(key)] or holders
        holders = [key for key in holders if re.search("wi-?fi|wlan", key, re.I)] or holders
        # Where several keys each hold scans, they name the places.
        labels = {key: {"key label": key} if len(holders) > 1 else {} for key in holders}
        return [(beside | labels[k] | fields, scan) for k in holders for fields, scan in parts[k]]

    def _aps_of(self, record: dict[str, Any]) -> list[str]:
        aps = [key for key in record if self._kind(key) == "ap"]
        loudest, numbers, options = -20 if aps else -10, NumberStyle().numbers_in, self._options
        new = [key for key in record if key not in self._heard and self._kind(key) == "free"]
        fractional = {k for k in new and aps + new if type(record[k]) is float and record[k] % 1}
        if aps and fractional.isdisjoint(aps):
            new = [key for key in new if key not in fractional]  # those are another sensor's
        self._heard |= {k for k in new if are_readings(numbers([record[k]]), options, loudest)}
        return aps + [key for key in record if key in self._heard]


def table_rows(records: Iterator[Record]) -> Iterator[list[Any]]:
    """The records' keys, and then each one's values."""
    items = ((n, each) for n, got in records for each in (got if type(got) is list else [got]))
    rows = (flat(an_object(line, item)) for line, item in items)
    head = list(islice(rows, _SAMPLED_ROWS))
    yield (names := list(dict.fromkeys(chain.from_iterable(head))))
    limits.require_within(len(names), limits.RECORD_KEYS, "keys")
    yield from (list(map(row.get, names)) for row in chain(head, rows))


class RecordReader:
    """It has `rows` if the records are a long table, and else `chunks`."""

    def __init__(self, records: Iterator[Record], options: ReadOptions, layout: Layout) -> None:
        self._options, self._layout, self._unfolder = options, layout, Unfolder(options)
        self._style = NumberStyle(layout.decimal, options.decimal is not None)
        layout.format, layout.units = "json", options.units or "dbm"
        self._keys: dict[str, None] = {}
        head = list(islice(records, _SAMPLED_ROWS))
        values, records = [value for _, value in head], chain(head, records)
        if len(head) == 1 and type(values[0]) is list and not self._unfolder.are_entries(values[0]):
            values, records = values[0][:_SAMPLED_ROWS], enumerate(values[0] or [[]], 1)
        self.rows: Iterable[Any] = ()
        if self._unfolder.are_entries(values[:1]) or _are_rows(values):
            self.rows = table_rows(records)
            return
        scans = ((n, *found) for n, each in records for found in self._unfolder.scans(n, each))
        self._scans: Iterator[_Scan] = chain(first := list(islice(scans, 1)), scans)
        if any(type(scan) is list and self._is_long(line, scan) for line, _, scan in first):
            merged = ((n, f | an_object(n, e)) for n, f, entries in self._scans for e in entries)
            self.rows = table_rows(merged)

    def _roles(self, line: int, entries: list[Any]) -> tuple[dict[str, str], bool]:
        keys = tuple(dict.fromkeys(key for entry in entries for key in an_object(line, entry)))
        return self._unfolder.entry_keys(keys), not _ANDROID_KEYS.isdisjoint(keys)

    def _is_long(self, line: int, entries: list[Any]) -> bool:
        """Whether a list of entries is a long table, and not one scan."""
        keys, is_android = self._roles(line, entries)
        aps, times = (len({str(e.get(keys.get(r))) for e in entries}) for r in ("bssid", "time"))
        repeats = len(entries) - aps >= max(2, len(entries) / 6) and aps > 1
        shares_times = 1 < times <= len(entries) / 2 and not is_android
        return repeats or shares_times or bool(keys.keys() & {"scan", "x", "label", "device"})

    def chunks(self) -> Iterator[Chunk]:
        packets, heard = Packets(self._options, self._layout), False
        while scans := list(islice(self._scans, _SCANS_AT_ONCE)):
            heard |= bool(len((chunk := self._chunk(scans, packets)).readings.rss))
            if not (heard or self._unfolder.has_scans):
                break
            yield chunk
            if self._layout.streamed:
                packets.forget_aps()
        if not heard and self._keys and not (self._layout.streamed and self._unfolder.has_scans):
            raise NoScansError("no record has a Wi-Fi reading; write a record for each scan")

    def _chunk(self, scans: list[_Scan], packets: Packets) -> Chunk:
        lines = np.array([line for line, _, _ in scans], np.int64)
        names, values, ages = zip(*(self._listed(*scan) for scan in scans), strict=True)
        rows = np.repeat(np.arange(len(scans), dtype=np.int32), list(map(len, names)))
        aps = Column.of("AP", list(chain.from_iterable(names)), lines[rows])
        cells = list(chain.from_iterable(values))

        def place(at: int) -> str:
            return f"AP {quoted(aps.values[aps.codes[at]])}, line {aps.lines[at]}"

        found, seconds = self._numbers(cells, place), None
        if any(each is not None for each in ages):
            given = ([0] * len(n) if a is None else a for n, a in zip(names, ages, strict=True))
            seconds = self._numbers(list(chain.from_iterable(given)), place)
        each = packets.read(aps, found, seconds, place, np.searchsorted(rows, range(len(scans))))
        readings = each.gathered(np.arange(len(scans)), len(scans))
        repeat = len(readings.rss) < len(each.rss) - 2
        if repeat and Rows(each.rows().astype(np.int32), each.aps, each.rss).crowded().any():
            raise InputError(f"from line {lines[0]} on, a list of readings holds several scans")
        columns = self._columns([fields for _, fields, _ in scans], lines)
        return Chunk(readings, list(packets.aps.names), lines, columns)

    def _numbers(self, cells: list[Any], place: Callable[[int], str]) -> Floats:
        is_plain = set(map(type, cells)) <= {int, float}
        if not is_plain and None in (numbers := list(map(self._style.read_or_none, cells))):
            cause = f"is not a number; correct it or, if the key is no AP, use {option('ignore')}"
            raise InputError(f"{place(at := numbers.index(None))}: {quoted(cells[at])} {cause}")
        return np.fromiter(cells if is_plain else numbers, np.float64, len(cells))

    def _listed(self, line: int, fields: dict[str, Any], scan: Any) -> tuple[Any, Any, Any]:
        """A scan's APs, their strengths, and their ages or None."""
        if type(scan) is not list:
            if (given := fields.pop("ages", None)) is not None:
                age_of = {ap_key(ap): age for ap, age in an_object(line, given).items()}
                given = [age_of.get(ap_key(ap)) for ap in an_object(line, scan)]
            return an_object(line, scan), scan.values(), given
        keys, is_android = self._roles(line, scan)
        ap, strength, clock = keys["bssid"], keys["rssi"], keys.get("seen", keys.get("time"))
        entries = [e for e in scan if e.get(ap) not in (None, "") and e.get(strength) is not None]
        if is_request := ap == "macAddress":  # 0 is unknown, and an owner may have opted out
            entries = [e for e in entries if e[strength] and str(e.get("ssid"))[-6:] != "_nomap"]
        if scan and not strength and self._options.unheard == ():
            raise InputError(f"line {line}: no access point has a signal strength")
        ages = None
        if entries and (key := keys.get("age")):
            ages = self._numbers([entry.get(key) for entry in entries], lambda _: f"line {line}")
            # A request's are milliseconds from the time of its position, before or after.
            ages = np.abs(ages) / 1e3 if is_request else ages / (ticks_a_second(key) or 1)
        elif entries and clock:
            times = np.array([self._style.read_or_none(e.get(clock)) or np.nan for e in entries])
            latest = np.fmax.reduce(times := times / 1e6 if is_android else in_seconds(times))
            ages = (latest - times).clip(0, 1e6) if is_android or 1e9 < latest < 4e9 else None
        return [entry[ap] for entry in entries], [entry[strength] for entry in entries], ages

    def _columns(self, records: list[Any], lines: Ints) -> dict[str, Column]:
        if not {dict, list}.isdisjoint(map(type, chain.from_iterable(map(dict.values, records)))):
            records = list(map(flat, records))
        self._keys |= dict.fromkeys(chain.from_iterable(records))
        limits.require_within(len(self._keys), limits.RECORD_KEYS, "keys beside the scans")
        keys, options = [key for key in self._keys if key != "s"], self._options
        if self._unfolder.is_find3:
            # Its clients send the last satellite fix, or zeros, from wherever that was.
            ignored = [*options.names("ignore"), "gps.*", "s.*"]
            own = {"label": options.label or "l", "device": options.device or "d"}
            own = {role: key for role, key in own.items() if key in keys and key not in ignored}
            options = replace(options, ignore=ignored, **own)  # type: ignore[arg-type]
        self._layout.record(keys, roles := assign_roles(keys, options, self._layout).of, "scans")
        cells = {role: [record.get(keys[at]) for record in records] for role, at in roles.items()}
        if self._unfolder.is_find3 and "time" in cells:  # 0 stands for the server's own time
            cells["time"] = [moment or None for moment in cells["time"]]
        return {role: Column.of(keys[at], cells[role], lines) for role, at in roles.items()}
