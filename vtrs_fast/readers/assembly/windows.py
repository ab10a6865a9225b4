"""Packets gathered into scans, by device and window of time."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.grouping.numbering import split_by
from vtrs_fast.readers.grouping.patterns import are_scans_of_one_ap, packet_interval
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.values.times import DAY, MINUTE
from vtrs_fast.survey.places import ranked
from vtrs_fast.survey.radio_map import radio_map
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.time_units import TICKS_PER_SECOND

_HELD_PACKETS = 20_000  # while streaming, a window's packets may lie this far apart
_STOP_WINDOWS = 3  # a position held this long is a stop, whose packets stay apart from others
_USUAL_WINDOWS = (1, 2, 5, 10, 30, 60)  # seconds
_MOST_EMPTY_WINDOWS = 5  # between two packets of an AP
# In seconds. Wi-Fi's beacons and iBeacons come ten times a second, and few senders are faster.
_BEACON_INTERVAL = 0.09
_SHORTEST_INTERVAL = 0.001
_SHORT_LOG = 60
_SHORTEST_LOG = 10
_SECONDS_IN = {"s": 1, "min": MINUTE, "days": DAY}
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
        return gathered(packets, self._windows(packets))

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
                yield gathered(held[are_over], windows[are_over])
                held = held[~are_over]
        if held is not None:
            yield self.scans(held)

    def _windows(self, packets: Survey) -> Indices:
        if self._layout.state.time_error is not None:
            error = self._layout.state.time_error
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
        """Refuse a clock by which an AP's packets are many windows apart, or come very fast."""
        is_plain = self._layout.state.time_unit_is_assumed
        # A clock that counts from boot can be as large as a date.
        unit = "s" if is_plain else self._layout.options.get("time_unit")
        if unit not in TICKS_PER_SECOND:
            return
        rows = packets.readings.rows()
        interval = packet_interval(split_by(devices[rows], packets.readings.aps), times[rows])
        duration = float(np.ptp(times))
        is_too_slow = interval >= _MOST_EMPTY_WINDOWS * self._seconds
        if is_too_slow and (is_plain or are_scans_of_one_ap(packets.readings)):
            likeliest = self._finer_unit(interval * TICKS_PER_SECOND[unit])
            units = [likeliest, unit]
        elif is_plain and self._may_count_larger_units(interval, duration):
            units = _larger_units(interval, duration)
        else:
            return
        advice = [
            Advice(f"If they count {each}", {"time_unit": each}) for each in dict.fromkeys(units)
        ]
        cause = f"an AP's packets are {interval:,g} apart, so the times may not be seconds"
        raise InputError(f"cannot {_PURPOSE}: {cause}", advice)

    def _finer_unit(self, ticks_apart: float) -> str:
        """The unit by which about one packet of an AP comes in each window."""

        def misfit(unit: str) -> float:
            seconds_apart = ticks_apart / TICKS_PER_SECOND[unit]
            return abs(math.log(seconds_apart / self._seconds))

        return min(TICKS_PER_SECOND, key=misfit)

    def _may_count_larger_units(self, interval: float, duration: float) -> bool:
        """Whether packets come faster than beacons do, or a very short log suits minutes."""
        window_suits_minutes = interval * MINUTE < _MOST_EMPTY_WINDOWS * self._seconds
        return interval < _BEACON_INTERVAL or (window_suits_minutes and duration < _SHORT_LOG)

    def _split_at_stops(self, windows: Indices, xy: Floats, times: Floats) -> Indices:
        spots = windows
        for axis in xy.T:
            spots = split_by(spots, ranked(axis)[1])
        stays = -_least(-times, spots) - _least(times, spots)
        return spots if np.median(stays) >= _STOP_WINDOWS * self._seconds else windows


def _larger_units(interval: float, duration: float) -> list[str]:
    """Seconds, minutes and days. Those by which the log could not be real come last."""

    def is_impossible(unit: str) -> bool:
        seconds = _SECONDS_IN[unit]
        return interval * seconds < _SHORTEST_INTERVAL or duration * seconds < _SHORTEST_LOG

    return sorted(_SECONDS_IN, key=is_impossible)[:2]


def _least(values: Floats, groups: Array) -> Floats:
    least = np.full(groups.max() + 1, np.inf)
    np.minimum.at(least, groups, values)
    return least


def gathered(packets: Survey, windows: Indices) -> Survey:
    """A scan for each group of packets, with their mean readings, position and time."""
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
        time=None if packets.time is None else mean(packets.time),
        unheard=packets.unheard,
        coordinates=packets.coordinates,
    )
    return scans.with_provenance(
        unheard_is_stated=packets.unheard_is_stated, time_is_seconds=packets.time_is_seconds
    )
