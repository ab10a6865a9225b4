"""Packets gathered into scans, by device and window of time."""

from collections.abc import Iterable, Iterator

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.cuts import split_by
from vtrs_fast.readers.evidence import are_scans_of_one_ap, packet_interval
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.times import DAY, MINUTE
from vtrs_fast.survey.places import ranked
from vtrs_fast.survey.radio_map import radio_map
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.time_units import TICKS_PER_SECOND

_HELD_PACKETS = 20_000  # while streaming, a window's packets may lie this far apart
_STOP_WINDOWS = 3  # a position held this long is a stop, whose packets stay apart from others
_USUAL_WINDOWS = (1, 2, 5, 10, 30, 60)  # seconds
_MOST_EMPTY_WINDOWS = 5  # between two packets of an AP
_SHORTEST_INTERVAL = 0.019  # seconds; Bluetooth allows a packet every 20 ms
_PURPOSE = "gather packets by window"


def advice_on_windows(series: Indices, times: Floats | None) -> list[Advice]:
    """A window in which most APs send a packet."""
    interval = np.nan if times is None else packet_interval(series, times)
    seconds = next((each for each in _USUAL_WINDOWS if each >= 0.75 * interval), 1)
    if times is not None and interval > _USUAL_WINDOWS[3] and times.max() < 1e9:
        seconds = 1  # the clock may count milliseconds, which the window's own check asks about
    return [Advice("If the rows are packets", {"window": seconds})]


class Windows:
    """Each device's windows begin with its first packet. An AP's packets give their mean."""

    def __init__(self, seconds: float, layout: Layout, is_unit_stated: bool) -> None:
        self._is_unit_stated = is_unit_stated
        self._seconds = seconds
        self._layout = layout
        self._origins: dict[object, float] = {}

    def scans(self, packets: Survey) -> Survey:
        return _gathered(packets, self._windows(packets))

    def stream(self, parts: Iterable[Survey]) -> Iterator[Survey]:
        held = None
        for part in parts:
            if held is not None and held.device is None and part.device is not None:
                yield self.scans(held)  # a second device has appeared, and with it their names
                held = None
            held = part if held is None else held.join(part)
            if len(held) <= 2 * _HELD_PACKETS:
                continue
            windows = self._windows(held)
            are_over = windows < windows[-_HELD_PACKETS:].min()
            if are_over.any():
                yield _gathered(held[are_over], windows[are_over])
                held = held[~are_over]
        if held is not None:
            yield self.scans(held)

    def _windows(self, packets: Survey) -> Indices:
        if self._layout.time_error is not None:
            error = self._layout.time_error
            raise error.reworded(f"cannot {_PURPOSE}: {error.cause}")
        times = packets.timed(_PURPOSE)
        windows = np.zeros(len(packets), np.int32)
        devices, device_of_packet = ranked(windows if packets.device is None else packets.device)
        windows = split_by(windows, device_of_packet)
        if not self._origins and not self._is_unit_stated:
            self._require_seconds(packets, windows, times)
        for names in (packets.floor, packets.building, packets.label):
            if names is not None:
                windows = split_by(windows, ranked(names)[1])
        if packets.xy is not None:
            windows = self._split_at_stops(windows, packets.xy, times)

        earliest = _least(times, device_of_packet).tolist()
        origins = np.array(list(map(self._origins.setdefault, devices.tolist(), earliest)))
        # A microsecond keeps a packet on a boundary from falling short of it by rounding.
        steps = (times - origins[device_of_packet] + 1e-6) // self._seconds
        return split_by(windows, ranked(steps)[1])

    def _require_seconds(self, packets: Survey, devices: Indices, times: Floats) -> None:
        """Refuse a clock by which an AP's packets are many windows apart, or come too fast."""
        rows = packets.readings.rows()
        interval = packet_interval(split_by(devices[rows], packets.readings.aps), times[rows])
        is_plain = self._layout.has_plain_clock
        # A clock that counts from boot can be as large as a date.
        unit = "s" if is_plain else self._layout.options.get("time_unit")
        if unit not in TICKS_PER_SECOND:
            return
        too_slow = interval >= _MOST_EMPTY_WINDOWS * self._seconds
        if not is_plain:
            too_slow = too_slow and are_scans_of_one_ap(packets.readings)
        if not (too_slow or (is_plain and interval < _SHORTEST_INTERVAL)):
            return
        ticks = interval * TICKS_PER_SECOND[unit]
        in_seconds = {each: ticks / rate for each, rate in TICKS_PER_SECOND.items()}
        in_seconds |= {"min": ticks * MINUTE, "days": ticks * DAY}
        # The likeliest unit is the one by which about one packet comes in each window.
        units = sorted(in_seconds, key=lambda each: abs(np.log(in_seconds[each] / self._seconds)))
        advice = [
            Advice(f"If they count {each}", {"time_unit": each})
            for each in dict.fromkeys([units[0], unit])
        ]
        cause = f"an AP's packets are {interval:,g} apart, so the times may not be seconds"
        raise InputError(f"cannot {_PURPOSE}: {cause}", advice)

    def _split_at_stops(self, windows: Indices, xy: Floats, times: Floats) -> Indices:
        spots = windows
        for axis in xy.T:
            spots = split_by(spots, ranked(axis)[1])
        stays = -_least(-times, spots) - _least(times, spots)
        return spots if np.median(stays) >= _STOP_WINDOWS * self._seconds else windows


def _least(values: Floats, groups: Array) -> Floats:
    least = np.full(groups.max() + 1, np.inf)
    np.minimum.at(least, groups, values)
    return least


def _gathered(packets: Survey, windows: Indices) -> Survey:
    _, firsts, sizes = np.unique(windows, return_index=True, return_counts=True)

    def mean(values: Floats) -> Floats:
        """Counted from each window's first, so that equal values stay exactly as they are."""
        shifts: Floats = np.bincount(windows, values - values[firsts][windows]) / sizes
        return shifts + values[firsts]

    names = {name: getattr(packets, name) for name in ("floor", "building", "label", "device")}
    scans = Survey(
        radio_map(packets.readings.fresh(), windows, len(firsts)).means,
        packets.aps if packets.named else None,
        None if packets.xy is None else np.column_stack(list(map(mean, packets.xy.T))),
        **{name: values[firsts] for name, values in names.items() if values is not None},
        time=mean(packets.timed(_PURPOSE)),
        unheard=packets.unheard,
        coordinates=packets.coordinates,
    )
    vars(scans)["unheard_is_stated"] = packets.unheard_is_stated
    vars(scans)["time_is_seconds"] = packets.time_is_seconds
    return scans
