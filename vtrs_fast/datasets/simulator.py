"""A simulated survey, for trying the library and for measuring it at any size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast._util.memory import require_memory
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.datasets import simulated_phone as phone
from vtrs_fast.errors import LimitError
from vtrs_fast.scalars import real_number, whole_number
from vtrs_fast.survey.names import MAX_APS
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted

# The site, in metres.
_AREA_AN_AP, _SMALLEST_FLOOR = 100.0, 400.0
_ROOM, _STOREY, _ABOVE_PHONE, _STREET = 6.0, 3.5, 1.5, 60.0
_REACH, _REACH_FLOORS = 48.0, 3  # an AP further off than this is too weak to be heard

# The radio, in dB.
_AT_ONE_METRE, _POWER_SPREAD, _DEVICE_SPREAD = -36.0, 2.0, 3.0
_LOSS_A_DECADE, _WALL_LOSS, _FLOOR_LOSS = 26.0, 2.5, 12.0
_WAVES, _WAVELENGTHS = 4, (5.0, 30.0)  # shadowing is a sum of plane waves of these lengths

_FIRST_VISIT, _DAY = 1_700_000_000.0, 86_400.0
_BETWEEN_STOPS, _BETWEEN_WALKS = 20.0, 120.0  # seconds
_MOST_SIBLINGS = 16  # they differ in their last digit
_BLOCK = 1 << 18  # pairs of an AP and a place or scan, worked on at a time
_BYTES_A_SCAN, _BYTES_A_READING, _BYTES_A_WALKED_READING = 200, 16, 160


def simulate(
    *,
    buildings: int = 1,
    floors: int = 2,
    aps_per_floor: int = 10,
    places_per_floor: int = 100,
    scans_per_place: int = 5,
    walks_per_floor: int = 0,
    scans_per_walk: int = 30,
    stale: float = 0.5,
    siblings: int = 1,
    size: tuple[float, float] | None = None,
    devices: int = 1,
    labels: bool = False,
    fractional: bool = False,
    noise: float = 3.0,
    shadowing: float = 4.0,
    dropout: float = 0.05,
    seed: int = 0,
    visit: int = 0,
) -> Survey:
    """Survey an invented site, with path loss, walls, floors, shadowing, noise and dropouts.

    `seed` fixes the site, and `visit` the places and scans: another visit gives independent test
    scans at new points of the same site. `size` is a floor's width and depth in metres, by default
    100 m² an AP. `labels` names each scan's 6 m room. `noise` (from scan to scan) and `shadowing`
    (from place to place) are standard deviations in dB; `dropout` is the chance of missing an AP
    in range. Each device after the first reads a few dB high or low.

    With `walks_per_floor`, the site is walked instead: `device` is the walk, each scan has its own
    place, and every fifth walk changes floor. Readings have ages, and `stale` is the chance that a
    scan repeats an AP's last reading. `siblings` is the number of BSSIDs on each radio.

    A campus of a million scans and 2,000 APs is `buildings=20, floors=5, aps_per_floor=20,
    places_per_floor=1000, scans_per_place=10`; `buildings=2` gives its first tenth.
    """
    whole_number("seed", seed, 0)
    whole_number("visit", visit, 0)
    whole_number("buildings", buildings, 1)
    whole_number("floors", floors, 1)
    whole_number("devices", devices, 1)
    whole_number("aps_per_floor", aps_per_floor, 1)
    whole_number("places_per_floor", places_per_floor, 1)
    whole_number("scans_per_place", scans_per_place, 1)
    real_number("noise", noise, 0, 30)
    real_number("shadowing", shadowing, 0, 30)
    real_number("dropout", dropout, 0, 1)
    whole_number("walks_per_floor", walks_per_floor, 0)
    whole_number("scans_per_walk", scans_per_walk, 1)
    whole_number("siblings", siblings, 1, _MOST_SIBLINGS)
    real_number("stale", stale, 0, 1)
    radios = buildings * floors * aps_per_floor
    n_aps = radios * siblings
    if n_aps > MAX_APS:
        raise LimitError(f"the site has {n_aps:,} APs; a survey holds at most {MAX_APS:,}")
    extent = _extent(size, aps_per_floor)
    # An outing is one device's unbroken run of scans: a stop, or a walk.
    an_outing, pause, a_reading = scans_per_place, _BETWEEN_STOPS, _BYTES_A_READING
    if walks_per_floor:
        places_per_floor, scans_per_place = walks_per_floor * scans_per_walk, 1
        an_outing, pause = scans_per_walk, _BETWEEN_WALKS
    if walks_per_floor or siblings > 1:
        a_reading = _BYTES_A_WALKED_READING * siblings
    n_places = buildings * floors * places_per_floor
    _require_room(n_places * scans_per_place, _BYTES_A_SCAN)

    in_building = floors * places_per_floor
    device = np.arange(n_places) * scans_per_place // an_outing % devices
    offsets = np.random.default_rng([seed, 0]).normal(0, _DEVICE_SPREAD, min(devices, n_places))
    offsets[0] = 0
    receiver = _Receiver(scans_per_place, noise, dropout, fractional)
    points: list[Floats] = []
    levels: list[Ints] = []
    blocks: list[_Block] = []
    for number in range(buildings):
        site = np.random.default_rng([seed, 1, number])
        rng = np.random.default_rng([seed, 2, number, visit])
        building = _Building.draw(site, extent, floors, aps_per_floor, shadowing)
        if walks_per_floor:
            xy, floor = phone.routes(rng, extent, floors, walks_per_floor, scans_per_walk)
        else:
            xy = _Grid.over(extent, places_per_floor).scatter(rng, floors)
            floor = np.repeat(np.arange(floors), places_per_floor)
        xy = xy.round(2)
        gain = offsets[device[number * in_building : (number + 1) * in_building]]
        for block in receiver.walk(building, xy, floor, gain, rng):
            if not blocks:
                a_scan = _BYTES_A_SCAN + a_reading * block.counts.mean()
                _require_room(n_places * scans_per_place, a_scan)
            blocks.append(block._replace(aps=block.aps + number * floors * aps_per_floor))
        points.append(xy)
        levels.append(floor)

    readings, rng = _joined(blocks, radios), np.random.default_rng([seed, 3, visit])
    if walks_per_floor:
        readings = phone.with_body_loss(readings, scans_per_walk, fractional, rng)
    if siblings > 1:
        readings = phone.with_siblings(readings, siblings, fractional, rng)
    if walks_per_floor:
        readings = phone.with_cache(readings, scans_per_walk, stale, siblings, rng)

    place = np.arange(len(readings)) // scans_per_place
    outing, turn = np.divmod(np.arange(len(readings)), an_outing)
    xy, floor = np.concatenate(points), np.concatenate(levels)
    building_of = np.arange(n_places) // in_building
    label = _room_names(xy, floor, building_of)[place] if labels else None
    xy[:, 0] = (xy[:, 0] + building_of * (extent[0] + _STREET)).round(2)
    stay = an_outing * phone.SCAN_SECONDS + pause
    days_a_visit = math.ceil((outing[-1] + 1) * stay / _DAY)
    return Survey(
        readings,
        _macs(radios, siblings, seed),
        xy=xy[place],
        floor=floor[place],
        building=building_of[place],
        label=label,
        device=outing if walks_per_floor else device[place],
        time=_FIRST_VISIT + visit * days_a_visit * _DAY + outing * stay + turn * phone.SCAN_SECONDS,
    )


class _Grid(NamedTuple):
    """Near-square cells over a floor, some of which hold one point each."""

    shape: Ints
    cell: Floats  # width and depth
    taken: Ints  # ascending

    @classmethod
    def over(cls, extent: Floats, points: int) -> "_Grid":
        deep = min(points, max(1, round(math.sqrt(points * extent[1] / extent[0]))))
        shape = np.array([-(-points // deep), deep])
        taken = np.arange(points) * shape.prod() // points
        return cls(shape, extent / shape, taken)

    def scatter(self, rng: np.random.Generator, floors: int) -> Floats:
        """A random point in each taken cell of each floor."""
        corners = np.tile(np.column_stack(np.divmod(self.taken, self.shape[1])), (floors, 1))
        points: Floats = (corners + rng.uniform(0.02, 0.98, corners.shape)) * self.cell
        return points


@dataclass(frozen=True)
class _Building:
    grid: _Grid
    ap_in_cell: Indices  # by floor, column and row; -1 where there is none
    aps: Array  # rows of x, y, floor and power
    waves: Array  # for each wave, rows of its wave vector's x and y, and its phase
    amplitude: float

    @classmethod
    def draw(
        cls, rng: np.random.Generator, extent: Floats, floors: int, a_floor: int, shadowing: float
    ) -> "_Building":
        grid, count = _Grid.over(extent, a_floor), floors * a_floor
        ap_in_cell = np.full((floors, grid.shape.prod()), -1, np.int32)
        ap_in_cell[:, grid.taken] = np.arange(count).reshape(floors, a_floor)
        x, y = grid.scatter(rng, floors).T
        power = rng.normal(_AT_ONE_METRE, _POWER_SPREAD, count)
        heading, phase = rng.uniform(0, 2 * np.pi, (2, _WAVES, count))
        pace = 2 * np.pi / rng.uniform(*_WAVELENGTHS, (_WAVES, count))
        waves = np.stack([pace * np.cos(heading), pace * np.sin(heading), phase], axis=1)
        return cls(
            grid,
            ap_in_cell.reshape(floors, *grid.shape),
            np.array([x, y, np.arange(count) // a_floor, power], np.float32),
            waves.astype(np.float32),
            shadowing * math.sqrt(2 / _WAVES),
        )

    @property
    def window(self) -> Ints:
        """The floors, columns and rows of cells that hold every AP in reach of a place."""
        reach = np.array([_REACH_FLOORS, *np.ceil(_REACH / self.grid.cell)], np.int64)
        return np.minimum(2 * reach + 1, self.ap_in_cell.shape)

    def levels(self, xy: Floats, floor: Ints) -> tuple[Ints, Indices, Array]:
        """The mean reading of each AP in reach of each place: the place, the AP and the dBm."""
        window = self.window
        cell = np.column_stack([floor, xy // self.grid.cell]).astype(np.int64)
        corner = np.clip(cell - window // 2, 0, self.ap_in_cell.shape - window)
        windows = np.lib.stride_tricks.sliding_window_view(self.ap_in_cell, tuple(window))
        near = windows[tuple(corner.T)].reshape(len(xy), -1)
        place, ap = np.repeat(np.arange(len(xy)), (near >= 0).sum(axis=1)), near[near >= 0]

        x, y, z = np.array([*xy.T, floor], np.float32).take(place, axis=1)
        ap_x, ap_y, ap_z, level = self.aps.take(ap, axis=1)
        height = (ap_z - z) * _STOREY + _ABOVE_PHONE
        level -= _LOSS_A_DECADE / 2 * np.log10((x - ap_x) ** 2 + (y - ap_y) ** 2 + height**2)
        level -= _FLOOR_LOSS * np.abs(ap_z - z)
        for here, there in ((x, ap_x), (y, ap_y)):
            level -= _WALL_LOSS * np.abs(np.floor(here / _ROOM) - np.floor(there / _ROOM))
        for wave in self.waves:
            along_x, along_y, phase = wave.take(ap, axis=1)
            level += self.amplitude * np.sin(along_x * x + along_y * y + phase * (z + 1))
        return place, ap, level


class _Block(NamedTuple):
    counts: Ints  # of the APs that each scan heard
    aps: Indices
    rss: Array


class _Receiver(NamedTuple):
    scans_per_place: int
    noise: float
    dropout: float
    fractional: bool

    def walk(
        self, building: _Building, xy: Floats, floor: Ints, gain: Floats, rng: np.random.Generator
    ) -> Iterator[_Block]:
        """The scans of each place in turn, whose device reads `gain` dB high."""
        step = max(1, _BLOCK // int(building.window.prod()))
        for start in range(0, len(xy), step):
            part = slice(start, start + step)
            place, ap, level = building.levels(xy[part], floor[part])
            level += gain[part].astype(np.float32)[place]
            audible = level > phone.WEAKEST_HEARD - 3 * self.noise
            counts = np.bincount(place[audible], minlength=len(xy[part]))
            yield from self._scans(counts, ap[audible], level[audible], rng)

    def _scans(
        self, audible: Ints, ap: Indices, level: Array, rng: np.random.Generator
    ) -> Iterator[_Block]:
        first, scans = np.cumsum(audible) - audible, len(audible) * self.scans_per_place
        step = max(1, _BLOCK // max(1, int(audible.max())))
        for start in range(0, scans, step):
            place = np.arange(start, min(start + step, scans)) // self.scans_per_place
            counts = audible[place]
            ends = np.cumsum(counts)
            pair = np.arange(ends[-1]) + np.repeat(first[place] - (ends - counts), counts)
            rss = level.take(pair) + float(self.noise) * rng.standard_normal(len(pair), np.float32)
            kept = rng.random(len(pair), np.float32) >= self.dropout
            heard = np.flatnonzero(kept & (rss >= phone.WEAKEST_HEARD))
            rss = np.minimum(rss.take(heard), phone.LOUDEST)
            yield _Block(
                np.diff(np.searchsorted(heard, ends), prepend=0),
                ap.take(pair.take(heard)),
                rss if self.fractional else rss.round().astype(np.int8),
            )


def _joined(blocks: list[_Block], n_aps: int) -> Readings:
    """Empties `blocks` as it goes, so that the readings are never held twice."""
    offsets = np.cumsum(np.concatenate([[0], *(block.counts for block in blocks)]), dtype=np.int64)
    end = int(offsets[-1])
    aps, rss = np.empty(end, np.int32), np.empty(end)
    while blocks:
        block = blocks.pop()
        part = slice(end - len(block.aps), end)
        aps[part], rss[part], end = block.aps, block.rss, part.start
    return Readings(offsets, aps, rss, n_aps)


def _macs(radios: int, siblings: int, seed: int) -> list[str]:
    """Locally administered, so no real device has one, and different from site to site."""
    site = (0x02 << 40) | ((int(seed) % 2**16) << 24)
    step = _MOST_SIBLINGS if siblings > 1 else 1
    aps = (radio * step + sibling for radio in range(1, radios + 1) for sibling in range(siblings))
    return [(site | ap).to_bytes(6, "big").hex(":") for ap in aps]


def _room_names(xy: Floats, floor: Ints, building: Ints) -> Array:
    column, row = (xy // _ROOM).astype(np.int64).T
    rooms, room = np.unique([building, floor, column, row], axis=1, return_inverse=True)
    return np.array(["B{}-F{}-R{}.{}".format(*each) for each in rooms.T.tolist()])[room.ravel()]


def _extent(size: Any, aps_per_floor: int) -> Floats:
    if size is None:
        depth = round(math.sqrt(max(_AREA_AN_AP * aps_per_floor, _SMALLEST_FLOOR) / 2))
        return np.array([2.0 * depth, depth])
    if np.shape(size) != (2,):
        raise TypeError(f"size must be a width and a depth in metres, not {quoted(size)}")
    return np.array([real_number(f"size[{axis}]", size[axis], 1, 100_000) for axis in (0, 1)])


def _require_room(scans: int, bytes_a_scan: float) -> None:
    require_memory(int(scans * bytes_a_scan), f"a survey of {scans:,} scans", "simulate fewer")
