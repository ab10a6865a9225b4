"""One device cannot be in several places at once.

If it seems to be, a column without a role tells several devices apart, or several receivers.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.columns.vocabulary import (
    BEACON_WORDS,
    DEVICE_WORDS,
    ID_WORDS,
    RECEIVER_WORDS,
    has_word,
    names_only,
    role_of,
    words_of,
)
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.grouping.numbering import count_groups, renumbered, split_by
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.readers.values.cells import Column, NumberStyle
from vtrs_fast.readers.values.times import times_or_nan
from vtrs_fast.survey.names import find_mac
from vtrs_fast.text import quoted

_SHORTEST_STAY = 1.0  # seconds in a room
# Names for what was heard that would suit a tag as well as an AP.
_MAY_BE_TAG = re.compile(r"(?i)mac|addr|device|tag|name|uuid")


def separate_scans(chunk: Chunk, options: ReadOptions, layout: Layout) -> Chunk:
    """The scans, with devices that keep apart those from different places at the same time."""
    chunk = _with_chosen_device(chunk, layout)
    if layout.format == "json" and layout.shape == "scans" and options.aps is None:
        _require_several_aps(chunk)
    if options.device is not None or "time" not in chunk.columns:
        return chunk
    log = _Timeline(chunk, options, layout)
    # In a survey, a column such as PHONEID says with what it was measured, and users group by it.
    has_phone_ids = layout.roles.get("device", "").lower() in ("phoneid", "phone_id")
    if has_phone_ids and log.has_places and not layout.purpose.is_log:
        return chunk
    for name in _likeliest_first(chunk.unassigned):
        if not log.takes_turns(name):
            continue
        if not names_only(name, DEVICE_WORDS):
            if log.stays_in_one_place(name) or log.only_names_places(name):
                continue
            if not log.separates_scans(name):
                continue
            is_id = has_word(name, ID_WORDS) and not patterns.is_in_blocks(log.values(name))
            if not (layout.purpose.is_log or log.has_places or is_id):
                raise _device_or_label(name, log)
            if not (is_id or layout.purpose.is_log):
                layout.warn(
                    f"{name!r} is taken for the device; if not, use {option('ignore', name)}"
                )
        log = _Timeline(_choose_device(log, name, layout), options, layout)
    return _with_tags_mac(log, layout)


def _with_tags_mac(log: "_Timeline", layout: Layout) -> Chunk:
    """Beside a whole scan, a MAC under a name such as `id` is the device's."""
    if "device" in log.chunk.columns or layout.shape == "long":
        return log.chunk
    for name, column in log.chunk.unassigned.items():
        is_mac = names_only(name, ID_WORDS) and find_mac(str(column.values[0])) is not None
        if is_mac and column.varies() and 3 * count_groups(log.values(name)) <= len(log.chunk):
            return _choose_device(log, name, layout)
    return log.chunk


def separate_packets(
    chunk: Chunk, suspects: Iterable[str], options: ReadOptions, layout: Layout
) -> Chunk:
    """The same for readings that are not yet scans, where a column may also tell receivers apart.

    The chunk itself comes back if nothing changes.
    """
    log = _Timeline(_with_chosen_device(chunk, layout), options, layout)
    if options.bssid is None and len(chunk.aps) == 1:
        _require_one_receiver(log, layout)
    if options.bssid is None and options.label is None:
        _require_one_room(log, layout)
    for name in _likeliest_first(suspects):
        if not log.takes_turns(name):
            continue
        is_named = names_only(name, DEVICE_WORDS | RECEIVER_WORDS)
        if not is_named and (log.only_names_places(name) or not log.separates_readings(name)):
            continue
        if options.device is not None and (options.bssid is not None or _is_device(name, layout)):
            continue
        if not _is_device(name, layout):
            raise _device_or_receiver(name, log, options, layout)
        log = _Timeline(_choose_device(log, name, layout), options, layout)
    return log.chunk


class _Timeline:
    """A chunk's devices and times, beside which its unassigned columns are judged."""

    def __init__(self, chunk: Chunk, options: ReadOptions, layout: Layout) -> None:
        self.chunk = chunk
        self._options = options
        self._layout = layout
        self._places = [
            chunk.columns[role] for role in ("x", "y", "label") if role in chunk.columns
        ]
        self.has_places = (
            bool(self._places) or "xy" in chunk.columns or layout.state.place_is_in_name
        )
        self._known_times: Floats | None = None

    def devices(self) -> Indices:
        device = self.chunk.columns.get("device")
        return renumbered(device.numbered()) if device else np.zeros(len(self.chunk), np.int32)

    def values(self, name: str) -> Indices:
        return renumbered(self.chunk.unassigned[name].numbered())

    def times(self) -> Floats:
        """Without readable times, the order of the rows stands for them."""
        if self._known_times is None:
            self._known_times = np.arange(len(self.chunk), dtype=np.float64)
            if "time" in self.chunk.columns:
                style = NumberStyle(self._layout.decimal, stated=True)
                times = times_or_nan(self.chunk.columns["time"], style, self._options)
                self._known_times = self._known_times if np.isnan(times).any() else times
        return self._known_times

    def takes_turns(self, name: str) -> bool:
        if len(self.chunk.unassigned[name].values) < 2:
            return False
        devices, values = self.devices(), self.values(name)
        streams = count_groups(split_by(devices, values))
        if not count_groups(devices) < streams <= len(values) / 2:
            return False
        return patterns.take_turns(self.chunk.readings, devices, values, self.times())

    def separates_readings(self, name: str) -> bool:
        readings = self.chunk.readings
        return patterns.separates_readings(
            readings, self.devices(), self.values(name), self.times()
        )

    def separates_scans(self, name: str) -> bool:
        """Devices far apart have no readings to compare, but then their APs differ."""
        hear_other_aps = patterns.explains_readings(self.chunk.readings, self.values(name))
        return hear_other_aps or self.separates_readings(name)

    def stays_in_one_place(self, name: str) -> bool:
        """Whether the values change while the place does not, as the way one faces does."""
        if not self._places:
            return False
        order = np.argsort(self.times(), kind="stable")
        moves = sum(np.diff(each.numbered()[order]) != 0 for each in self._places)
        return bool(
            2 * np.count_nonzero(moves) < np.count_nonzero(np.diff(self.values(name)[order]))
        )

    def only_names_places(self, name: str) -> bool:
        """Whether each value has one place, as a point's id has where the clock restarts."""
        if (
            not self._places
            or self._layout.purpose.is_log
            or has_word(name, ID_WORDS - {"id", "name", "no", "nr", "number"})
        ):
            return False
        values = self.values(name)
        is_fixed = all(patterns.is_determined_by(each.numbered(), values) for each in self._places)
        return is_fixed and patterns.is_in_blocks(values)


def _likeliest_first(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: not names_only(name, DEVICE_WORDS))


def _is_device(name: str, layout: Layout) -> bool:
    """Whether the names leave no doubt that a column is the device, and not the AP."""
    if has_word(name, RECEIVER_WORDS):
        return False
    if names_only(name, DEVICE_WORDS - {"device"}):
        return True
    ap_column = layout.roles.get("bssid", "")
    are_aps = has_word(ap_column, RECEIVER_WORDS) or not _MAY_BE_TAG.search(ap_column)
    is_id = names_only(name, DEVICE_WORDS) or words_of(name) in (["id"], ["mac"], ["name"])
    return are_aps and is_id


def _choose_device(log: _Timeline, name: str, layout: Layout) -> Chunk:
    """Make a column the device: alone if it can tell all apart, and else with the present one."""
    chunk = log.chunk
    present = chunk.columns.get("device")
    if present is None or patterns.is_determined_by(log.devices(), log.values(name)):
        layout.state.device_columns = [name]
    else:
        layout.state.device_columns = [*(layout.state.device_columns or [present.name]), name]
    return _with_chosen_device(chunk, layout)


def _with_chosen_device(chunk: Chunk, layout: Layout) -> Chunk:
    """A choice holds for all later chunks of a stream."""
    present = chunk.columns.get("device")
    names = layout.state.device_columns
    if not names or (present and present.name == ",".join(names)):
        return chunk
    unassigned = {**chunk.unassigned, present.name: present} if present else chunk.unassigned
    if not all(name in unassigned for name in names):
        return chunk
    layout.give_role("device", names)
    device = Column.combine([unassigned[name] for name in names])
    return replace(chunk.with_columns({"device": device}), unassigned=unassigned)


def _require_one_receiver(log: _Timeline, layout: Layout) -> None:
    """Refuse readings of a single AP, if a column that changes all the time may name receivers."""
    columns = [
        *log.chunk.unassigned.values(),
        *filter(None, map(log.chunk.columns.get, ("device", "label"))),
    ]
    tag = layout.roles["bssid"]
    advice = []
    for column in columns:
        if _goes_round(column, log.chunk):
            swapped = {"bssid": column.name, "device": tag}
            advice.append(Advice(f"If {quoted(column.name)} names receivers that hear it", swapped))
    if advice:
        advice.append(Advice("If there is only one AP", {"bssid": tag}))
        raise InputError(f"column {quoted(tag)} names only one AP", advice)


def _require_one_room(log: _Timeline, layout: Layout) -> None:
    """Refuse a label that changes faster than anyone walks, as the rooms of receivers do."""
    label = log.chunk.columns.get("label")
    tags = layout.roles["bssid"]
    if label is None or "time" not in log.chunk.columns or not _MAY_BE_TAG.search(tags):
        return
    if not _goes_round(label, log.chunk):
        return
    rooms, devices, times = renumbered(label.numbered()), log.devices(), log.times()
    if not patterns.take_turns(log.chunk.readings, devices, rooms, times):
        return
    order = np.lexsort((times, devices))
    stays = np.diff(times[order][np.diff(rooms[order], prepend=-1) != 0])
    if np.median(np.abs(stays)) < _SHORTEST_STAY:
        advice = [
            Advice("If it names receivers", {"bssid": label.name, "device": tags}),
            Advice("If it is the label", {"label": label.name}),
        ]
        raise InputError(f"column {quoted(label.name)} has several places at once", advice)


def _require_several_aps(chunk: Chunk) -> None:
    """Refuse records whose one reading stands under a key such as `value`, beside an AP's name."""
    if len(chunk.aps) != 1 or role_of(chunk.aps[0]) == "ap":
        return
    (key,) = chunk.aps
    names = [name for name, column in chunk.unassigned.items() if _goes_round(column, chunk)]
    if names:
        advice = [Advice(f"If {quoted(n)} names the APs", {"bssid": n, "rssi": key}) for n in names]
        advice.append(Advice("If there is only one AP", {"aps": key}))
        raise InputError(f"each record has one reading, under {quoted(key)}", advice)


def _goes_round(column: Column, chunk: Chunk) -> bool:
    """Whether a few values follow each other again and again, as the names of APs do."""
    values = renumbered(column.numbered())
    changes = int(np.count_nonzero(np.diff(values)))
    return not patterns.is_in_blocks(values) and 4 * changes > len(chunk.readings.aps)


def _device_or_label(name: str, log: _Timeline) -> InputError:
    advice = [
        Advice("If it tells devices apart", {"device": name}),
        Advice("If it names places", {"label": name}),
    ]
    cause = f"scans of the same time differ in step with column {quoted(name)}"
    return InputError(cause, advice[::-1] if patterns.is_in_blocks(log.values(name)) else advice)


def _device_or_receiver(
    name: str, log: _Timeline, options: ReadOptions, layout: Layout
) -> InputError:
    ap_column = layout.roles["bssid"]
    device = Advice("If it tells devices apart", {"device": name})
    receivers = Advice(
        f"If it names fixed receivers, which hear the tags in {quoted(ap_column)}",
        {"bssid": name, "device": ap_column},
    )
    part = Advice("If it is a part of the AP's name", {"bssid": f"{name},{ap_column}"})
    if options.bssid is not None:
        advice = [device]
    elif has_word(name, BEACON_WORDS) and has_word(ap_column, BEACON_WORDS):
        advice = [part, device]
    elif has_word(name, RECEIVER_WORDS) and not has_word(ap_column, RECEIVER_WORDS):
        are_wifi = "ssid" in ap_column.lower()  # which a carried scanner hears
        advice = [device, receivers] if are_wifi else [receivers, device]
    elif _MAY_BE_TAG.search(ap_column) and count_groups(log.values(name)) > len(log.chunk.aps):
        advice = [receivers, device, part]  # there are mostly more APs than devices
    else:
        advice = [device, receivers, part]
    if patterns.is_in_blocks(log.values(name)) and not (
        log.has_places or has_word(name, RECEIVER_WORDS)
    ):
        advice.insert(0, Advice("If it names places", {"label": name}))
    advice.append(Advice("To merge them", {"ignore": name}))
    cause = f"an AP's readings of the same time differ in step with column {quoted(name)}"
    return InputError(cause, advice)
