"""`simulate`: a survey of an invented site."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from vtrs_fast._util.memory import require_memory
from vtrs_fast.arrays import Array, Floats, Ints
from vtrs_fast.datasets import phone
from vtrs_fast.datasets.building import ROOM_WIDTH_M, Building, Grid
from vtrs_fast.datasets.receiver import Receiver, ScanBlock, join_blocks
from vtrs_fast.errors import LimitError
from vtrs_fast.scalars import real_number, whole_number
from vtrs_fast.survey.names import MAX_APS
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted

_AREA_PER_AP_M2 = 100.0
_MIN_FLOOR_AREA_M2 = 400.0
_MAX_FLOOR_SIDE_M = 100_000
_STREET_WIDTH_M = 60.0  # between buildings
_DEVICE_OFFSET_STD_DB = 3.0
_MAX_STD_DB = 30
_MAX_SIBLINGS = 16  # They differ in the last hexadecimal digit of their BSSIDs.

_FIRST_VISIT_SECONDS = 1_700_000_000.0  # since 1970
_DAY_SECONDS = 86_400.0
_STOP_PAUSE_SECONDS = 20.0
_WALK_PAUSE_SECONDS = 120.0

# The memory that a simulation needs at its peak.
_BYTES_PER_SCAN = 200
_BYTES_PER_READING = 16
_BYTES_PER_PROCESSED_READING = 160  # with walks or siblings

# Each purpose has its own stream of random numbers, so one setting does not disturb the others.
_DEVICE_STREAM = 0
_BUILDING_STREAM = 1
_SCAN_STREAM = 2
_PHONE_STREAM = 3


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

    The model is kinder than a real site, so errors measured on it predict nothing.

    Parameters
    ----------
    buildings, floors : int, default 1 and 2
        The number of buildings, and of floors in each.
    aps_per_floor, places_per_floor : int, default 10 and 100
        Both are spread evenly over each floor, at random.
    scans_per_place : int, default 5
        The scans taken at each place, two seconds apart.
    walks_per_floor : int, default 0
        If it is not 0, the site is walked instead. Each scan then has its own place, `device`
        is the walk, every fifth walk changes floor, and the readings have ages.
    scans_per_walk : int, default 30
        A walk has a scan every 2 metres and every 2 seconds.
    stale : float, default 0.5
        On a walk, the probability that a scan repeats an AP's last reading.
    siblings : int, default 1
        The number of BSSIDs on each radio, up to 16.
    size : (float, float), optional
        The width and the depth of a floor, in metres. By default, it has 100 m² for each AP.
    devices : int, default 1
        Each device after the first reads a few dB high or low.
    labels : bool, default False
        Whether to name each scan's room. Rooms are 6 metres square.
    fractional : bool, default False
        Whether to leave the readings unrounded.
    noise, shadowing : float, default 3 and 4
        Standard deviations in dB: from scan to scan, and from place to place.
    dropout : float, default 0.05
        The probability that a scan misses an AP in range.
    seed : int, default 0
        Decides the site.
    visit : int, default 0
        Decides the places and the scans. Another visit gives independent test scans.

    Returns
    -------
    Survey
        It has positions in metres, floors, buildings, devices and times.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> vf.simulate()
    <Survey of 1,000 scans and 20 APs: xy, floor, building, device, time>
    >>> test = vf.simulate(visit=1, places_per_floor=10)
    >>> test.aps == vf.simulate().aps
    True
    """
    whole_number("seed", seed, 0)
    whole_number("visit", visit, 0)
    whole_number("buildings", buildings, 1)
    whole_number("floors", floors, 1)
    whole_number("devices", devices, 1)
    whole_number("aps_per_floor", aps_per_floor, 1)
    whole_number("places_per_floor", places_per_floor, 1)
    whole_number("scans_per_place", scans_per_place, 1)
    real_number("noise", noise, 0, _MAX_STD_DB)
    real_number("shadowing", shadowing, 0, _MAX_STD_DB)
    real_number("dropout", dropout, 0, 1)
    whole_number("walks_per_floor", walks_per_floor, 0)
    whole_number("scans_per_walk", scans_per_walk, 1)
    whole_number("siblings", siblings, 1, _MAX_SIBLINGS)
    real_number("stale", stale, 0, 1)
    n_aps = buildings * floors * aps_per_floor * siblings
    if n_aps > MAX_APS:
        raise LimitError(f"the site has {n_aps:,} APs; a survey holds at most {MAX_APS:,}")

    if walks_per_floor:
        places_per_floor = walks_per_floor * scans_per_walk
        scans_per_place = 1
    simulation = _Simulation(
        buildings=buildings,
        floors=floors,
        aps_per_floor=aps_per_floor,
        places_per_floor=places_per_floor,
        walks_per_floor=walks_per_floor,
        scans_per_run=scans_per_walk if walks_per_floor else scans_per_place,
        stale=stale,
        siblings=siblings,
        extent=_floor_extent(size, aps_per_floor),
        devices=devices,
        shadowing=shadowing,
        receiver=Receiver(scans_per_place, noise, dropout, fractional),
        seed=seed,
        visit=visit,
    )
    return simulation.survey(labels)


@dataclass(frozen=True)
class _Simulation:
    """The checked arguments of `simulate`. A run is one stop or one walk, made by one device."""

    buildings: int
    floors: int
    aps_per_floor: int
    places_per_floor: int
    walks_per_floor: int
    scans_per_run: int
    stale: float
    siblings: int
    extent: Floats
    devices: int
    shadowing: float
    receiver: Receiver
    seed: int
    visit: int

    @property
    def places_per_building(self) -> int:
        return self.floors * self.places_per_floor

    @property
    def n_places(self) -> int:
        return self.buildings * self.places_per_building

    @property
    def n_radios(self) -> int:
        return self.buildings * self.floors * self.aps_per_floor

    def survey(self, with_labels: bool) -> Survey:
        self._require_memory(readings_per_scan=0)
        scans_per_place = self.receiver.scans_per_place
        run_of_place = np.arange(self.n_places) * scans_per_place // self.scans_per_run
        device = run_of_place % self.devices
        readings, xy, floor = self._scan_buildings(self._device_offsets()[device])
        readings = self._with_phone_effects(readings)

        place = np.arange(len(readings)) // scans_per_place
        building = np.arange(self.n_places) // self.places_per_building
        label = _room_names(xy, floor, building)[place] if with_labels else None
        # The buildings stand in a row along the x axis.
        xy[:, 0] = (xy[:, 0] + building * (self.extent[0] + _STREET_WIDTH_M)).round(2)
        return Survey(
            readings,
            _bssids(self.n_radios, self.siblings, self.seed),
            xy=xy[place],
            floor=floor[place],
            building=building[place],
            label=label,
            device=run_of_place[place] if self.walks_per_floor else device[place],
            time=self._times(len(readings)),
        )

    def _device_offsets(self) -> Floats:
        """How many dB too loud each device reads."""
        rng = np.random.default_rng([self.seed, _DEVICE_STREAM])
        offsets = rng.normal(0, _DEVICE_OFFSET_STD_DB, min(self.devices, self.n_places))
        offsets[0] = 0
        return offsets

    def _scan_buildings(self, offset_of_place: Floats) -> tuple[Readings, Floats, Ints]:
        """All the readings, and each place's position within its building and its floor."""
        positions = []
        floors = []
        blocks: list[ScanBlock] = []
        for number, offsets in enumerate(np.split(offset_of_place, self.buildings)):
            building_rng = np.random.default_rng([self.seed, _BUILDING_STREAM, number])
            building = Building.random(
                building_rng, self.extent, self.floors, self.aps_per_floor, self.shadowing
            )
            rng = np.random.default_rng([self.seed, _SCAN_STREAM, number, self.visit])
            xy, floor = self._places(rng)
            first_ap = number * self.floors * self.aps_per_floor
            for block in self.receiver.scan_places(building, xy, floor, offsets, rng):
                if not blocks:
                    # The first block shows how many readings a scan has.
                    self._require_memory(block.counts.mean())
                blocks.append(block._replace(aps=block.aps + first_ap))
            positions.append(xy)
            floors.append(floor)
        return join_blocks(blocks, self.n_radios), np.concatenate(positions), np.concatenate(floors)

    def _places(self, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """The position and the floor of each place of one building."""
        if self.walks_per_floor:
            xy, floor = phone.routes(
                rng, self.extent, self.floors, self.walks_per_floor, self.scans_per_run
            )
        else:
            xy = Grid.over(self.extent, self.places_per_floor).scatter(rng, self.floors)
            floor = np.repeat(np.arange(self.floors), self.places_per_floor)
        return xy.round(2), floor

    def _with_phone_effects(self, readings: Readings) -> Readings:
        rng = np.random.default_rng([self.seed, _PHONE_STREAM, self.visit])
        fractional = self.receiver.fractional
        if self.walks_per_floor:
            readings = phone.with_body_loss(readings, self.scans_per_run, fractional, rng)
        if self.siblings > 1:
            readings = phone.with_siblings(readings, self.siblings, fractional, rng)
        if self.walks_per_floor:
            readings = phone.with_cache(
                readings, self.scans_per_run, self.stale, self.siblings, rng
            )
        return readings

    def _times(self, n_scans: int) -> Floats:
        """The time of each scan. A visit starts a whole number of days after the one before."""
        run, scan_in_run = np.divmod(np.arange(n_scans), self.scans_per_run)
        pause = _WALK_PAUSE_SECONDS if self.walks_per_floor else _STOP_PAUSE_SECONDS
        run_seconds = self.scans_per_run * phone.SCAN_SECONDS + pause
        days_per_visit = math.ceil((run[-1] + 1) * run_seconds / _DAY_SECONDS)
        start = _FIRST_VISIT_SECONDS + self.visit * days_per_visit * _DAY_SECONDS
        times: Floats = start + run * run_seconds + scan_in_run * phone.SCAN_SECONDS
        return times

    def _require_memory(self, readings_per_scan: float) -> None:
        bytes_per_reading = _BYTES_PER_READING
        if self.walks_per_floor or self.siblings > 1:
            bytes_per_reading = _BYTES_PER_PROCESSED_READING * self.siblings
        n_scans = self.n_places * self.receiver.scans_per_place
        size = n_scans * (_BYTES_PER_SCAN + bytes_per_reading * readings_per_scan)
        require_memory(int(size), f"a survey of {n_scans:,} scans", "simulate fewer")


def _floor_extent(size: Any, aps_per_floor: int) -> Floats:
    """A floor's width and depth. By default, it is twice as wide as it is deep."""
    if size is None:
        area = max(_AREA_PER_AP_M2 * aps_per_floor, _MIN_FLOOR_AREA_M2)
        depth = round(math.sqrt(area / 2))
        return np.array([2.0 * depth, depth])
    if np.shape(size) != (2,):
        raise TypeError(f"size must be a width and a depth in metres, not {quoted(size)}")
    sides = [real_number(f"size[{axis}]", size[axis], 1, _MAX_FLOOR_SIDE_M) for axis in (0, 1)]
    return np.array(sides)


def _bssids(n_radios: int, siblings: int, seed: int) -> list[str]:
    """MACs that depend on the seed. They are locally administered, so no real device has one."""
    prefix = (0x02 << 40) | ((int(seed) % 2**16) << 24)
    step = _MAX_SIBLINGS if siblings > 1 else 1
    bssids = []
    for radio in range(1, n_radios + 1):
        for sibling in range(siblings):
            number = prefix | (radio * step + sibling)
            bssids.append(number.to_bytes(6, "big").hex(":"))
    return bssids


def _room_names(xy: Floats, floor: Ints, building: Ints) -> Array:
    """The name of each place's room, such as "B0-F1-R3.2"."""
    column, row = (xy // ROOM_WIDTH_M).astype(np.int64).T
    rooms, room_of_place = np.unique([building, floor, column, row], axis=1, return_inverse=True)
    names = np.array(["B{}-F{}-R{}.{}".format(*room) for room in rooms.T.tolist()])
    return names[room_of_place.ravel()]
