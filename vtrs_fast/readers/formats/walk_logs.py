"""What the formats of walk logs share: a log's readings and waypoints become placed scans."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats
from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers import limits
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.values.cells import Column
from vtrs_fast.readers.values.pairs import PairReader
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.types import Coordinates
from vtrs_fast.text import printable, quoted

_UNHEARD = (0, 100, 127)
_OLDEST = 1e6  # seconds


class Reading(NamedTuple):
    line: int
    time: float
    ap: str
    dbm: float
    heard_at: float


@dataclass
class Walk:
    wifi: list[Reading] = field(default_factory=list)
    beacons: list[Reading] = field(default_factory=list)
    # Each has a time, x and y, and in some formats a floor and a building.
    waypoints: list[tuple[float, ...]] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)  # of its floor and building, by role

    @contextmanager
    def reading_line(self, line: int, text: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, IndexError, OverflowError):
            raise InputError(f"line {line}: {quoted(text)} is cut short or odd") from None
        longest = max(len(self.wifi), len(self.beacons), len(self.waypoints))
        limits.require_within(longest, limits.WALK_LINES, "lines of a walk")

    def chunk(
        self, file_name: str, layout: Layout, coordinates: Coordinates, from_boot: bool
    ) -> Chunk:
        """The Wi-Fi scans or, if there are none, the beacons' packets by the second.

        With `from_boot`, the times at which APs were heard count from the phone's start.
        """
        if not (self.wifi or self.beacons):
            raise NoScansError("the walk has no Wi-Fi readings")
        if self.wifi and self.beacons:
            layout.ignored.append("beacons")
        if self.waypoints:
            layout.coordinates = coordinates
            layout.state.waypoints = self._waypoints(coordinates)

        numbers, moments, aps, dbm, heard_at = zip(*(self.wifi or self.beacons), strict=True)
        lines, times = np.array(numbers), np.array(moments)
        scan_keys = times if self.wifi else times // 1
        _, firsts, scans = np.unique(scan_keys, return_index=True, return_inverse=True)
        ages = _ages(times - np.array(heard_at), scans, from_boot)
        reader = PairReader(ReadOptions(unheard=_UNHEARD), layout)
        readings = reader.read(Column.of("MAC", list(aps), lines), np.array(dbm), ages)

        device = Path(file_name.removesuffix(".gz")).stem.replace("<stdin>", "")
        columns = {
            role: Column.constant(role, printable(name), lines[firsts])
            for role, name in {"device": device, **self.names}.items()
            if name
        }
        columns["time"] = Column.of("time_s", times[firsts], lines[firsts])
        return Chunk(
            readings.gathered(scans, len(firsts)), reader.aps.names, lines[firsts], columns
        )

    def _waypoints(self, coordinates: Coordinates) -> Survey:
        time, x, y, *levels = np.array(self.waypoints).T
        floor, building = levels or (None, None)
        no_readings = np.empty((len(time), 0))
        xy = np.column_stack([x, y])
        return Survey(no_readings, None, xy, floor, building, time=time, coordinates=coordinates)


def finite(cell: str) -> float:
    number = float(cell)
    if not math.isfinite(number):
        raise ValueError(cell)
    return number


def _ages(delays: Floats, scans: Array, from_boot: bool) -> Floats:
    if from_boot:  # the freshest AP so far shows how the two clocks differ
        offsets = np.full(scans.max() + 1, np.inf)
        np.minimum.at(offsets, scans, delays)
        delays = delays - np.minimum.accumulate(offsets)[scans]
    return np.clip(delays, 0, _OLDEST).round(3)
