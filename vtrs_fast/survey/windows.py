"""Packets gathered into scans, by device and window of time."""

from collections.abc import Iterable, Iterator

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.survey.cuts import refined
from vtrs_fast.survey.places import ranked
from vtrs_fast.survey.radio_map import radio_map
from vtrs_fast.survey.survey import Survey

_HELD_PACKETS = 20_000  # while streaming, a window's packets may lie this far apart
_STOP_WINDOWS = 3  # a position held this long is a stop, whose packets stay apart from others


class Windows:
    """Each device's windows begin with its first packet. An AP's packets give their mean."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._origins: dict[object, float] = {}

    def scans(self, packets: Survey) -> Survey:
        return _gathered(packets, self._windows(packets))

    def stream(self, parts: Iterable[Survey]) -> Iterator[Survey]:
        held = None
        for part in parts:
            held = part if held is None else held.join(part)
            if len(held) > 2 * _HELD_PACKETS:
                windows = self._windows(held)
                if (done := windows < windows[-_HELD_PACKETS:].min()).any():
                    yield _gathered(held[done], windows[done])
                    held = held[~done]
        if held is not None:
            yield self.scans(held)

    def _windows(self, packets: Survey) -> Indices:
        times = packets.timed("gather packets by window")
        windows = np.zeros(len(packets), np.int32)
        devices, of_packet = ranked(windows if packets.device is None else packets.device)
        earliest = _least(times, of_packet).tolist()
        origins = list(map(self._origins.setdefault, devices.tolist(), earliest))
        # A microsecond keeps a packet on a boundary from falling short of it by rounding.
        steps = (times - np.array(origins)[of_packet] + 1e-6) // self._seconds
        for values in (of_packet, packets.floor, packets.building, packets.label):
            windows = windows if values is None else refined(windows, ranked(values)[1])
        if packets.xy is not None:
            spots = refined(
                refined(windows, ranked(packets.xy[:, 0])[1]), ranked(packets.xy[:, 1])[1]
            )
            stays = -_least(-times, spots) - _least(times, spots)
            windows = spots if np.median(stays) >= _STOP_WINDOWS * self._seconds else windows
        return refined(windows, ranked(steps)[1])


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
    return Survey(
        radio_map(packets.readings.fresh(), windows, len(firsts)).means,
        packets.aps if packets.named else None,
        None if packets.xy is None else np.column_stack(list(map(mean, packets.xy.T))),
        **{name: values[firsts] for name, values in names.items() if values is not None},
        time=mean(packets.timed("gather packets by window")),
        unheard=packets.unheard,
        coordinates=packets.coordinates,
    )
