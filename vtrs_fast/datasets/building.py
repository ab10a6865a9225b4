"""A simulated building: where its APs are, and the mean signal of each at any point.

The signal follows the log-distance path loss model, with losses for walls and floors. Shadowing,
the slow variation from place to place, is a sum of random plane waves.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints

ROOM_WIDTH_M = 6.0
_FLOOR_HEIGHT_M = 3.5
_AP_ABOVE_PHONE_M = 1.5
# An AP that is further away than either of these is too weak to be heard.
_RANGE_M = 48.0
_RANGE_FLOORS = 3

_POWER_AT_ONE_METRE_DBM = -36.0
_POWER_STD_DB = 2.0
_LOSS_PER_DECADE_DB = 26.0
_WALL_LOSS_DB = 2.5
_FLOOR_LOSS_DB = 12.0
_SHADOWING_WAVES = 4
_MIN_WAVELENGTH_M = 5.0
_MAX_WAVELENGTH_M = 30.0

_CELL_MARGIN = 0.02  # A point keeps this fraction of a cell away from its edges.


class Grid(NamedTuple):
    """Nearly square cells over a floor, to spread random points evenly, one to a cell."""

    shape: Ints  # the numbers of columns and rows
    cell_size: Floats  # width and depth
    used_cells: Ints  # in ascending order

    @classmethod
    def over(cls, extent: Floats, n_points: int) -> "Grid":
        width, depth = extent
        n_rows = min(n_points, max(1, round(math.sqrt(n_points * depth / width))))
        n_columns = math.ceil(n_points / n_rows)
        shape = np.array([n_columns, n_rows])
        used_cells = np.arange(n_points) * shape.prod() // n_points
        return cls(shape, extent / shape, used_cells)

    def scatter(self, rng: np.random.Generator, floors: int) -> Floats:
        """A random point in each used cell of each floor."""
        column, row = np.divmod(self.used_cells, self.shape[1])
        corners = np.tile(np.column_stack([column, row]), (floors, 1))
        within_cell = rng.uniform(_CELL_MARGIN, 1 - _CELL_MARGIN, corners.shape)
        points: Floats = (corners + within_cell) * self.cell_size
        return points


@dataclass(frozen=True)
class Building:
    """The APs of one building.

    Attributes
    ----------
    grid
        The grid on which the APs of each floor are spread.
    ap_in_cell
        The AP in each cell, by floor, column and row. It is -1 where there is none.
    aps
        Four rows, with each AP's x, y, floor and power at one metre.
    waves
        For each shadowing wave three rows, with each AP's wave vector in x and y, and its phase.
    amplitude
        The amplitude of each wave, in dB.
    """

    grid: Grid
    ap_in_cell: Indices
    aps: Array
    waves: Array
    amplitude: float

    @classmethod
    def random(
        cls,
        rng: np.random.Generator,
        extent: Floats,
        floors: int,
        aps_per_floor: int,
        shadowing: float,
    ) -> "Building":
        """A building whose shadowing has the standard deviation `shadowing`, in dB."""
        n_aps = floors * aps_per_floor
        grid = Grid.over(extent, aps_per_floor)
        ap_in_cell = np.full((floors, grid.shape.prod()), -1, np.int32)
        ap_in_cell[:, grid.used_cells] = np.arange(n_aps).reshape(floors, aps_per_floor)
        x, y = grid.scatter(rng, floors).T
        floor = np.arange(n_aps) // aps_per_floor
        power = rng.normal(_POWER_AT_ONE_METRE_DBM, _POWER_STD_DB, n_aps)

        heading, phase = rng.uniform(0, 2 * np.pi, (2, _SHADOWING_WAVES, n_aps))
        wavelength = rng.uniform(_MIN_WAVELENGTH_M, _MAX_WAVELENGTH_M, (_SHADOWING_WAVES, n_aps))
        wavenumber = 2 * np.pi / wavelength
        waves = [wavenumber * np.cos(heading), wavenumber * np.sin(heading), phase]
        return cls(
            grid,
            ap_in_cell=ap_in_cell.reshape(floors, *grid.shape),
            aps=np.array([x, y, floor, power], np.float32),
            waves=np.stack(waves, axis=1).astype(np.float32),
            amplitude=shadowing * math.sqrt(2 / _SHADOWING_WAVES),
        )

    @property
    def window(self) -> Ints:
        """How many floors, columns and rows of cells hold all the APs in range of a place."""
        reach = np.array([_RANGE_FLOORS, *np.ceil(_RANGE_M / self.grid.cell_size)], np.int64)
        return np.minimum(2 * reach + 1, self.ap_in_cell.shape)

    def mean_rss(self, xy: Floats, floor: Ints) -> tuple[Ints, Indices, Array]:
        """For each pair of a place and an AP in its range: the place, the AP and the mean dBm."""
        place, ap = self._pairs_in_range(xy, floor)
        x, y, z = np.array([*xy.T, floor], np.float32).take(place, axis=1)
        ap_x, ap_y, ap_z, rss = self.aps.take(ap, axis=1)

        height = (ap_z - z) * _FLOOR_HEIGHT_M + _AP_ABOVE_PHONE_M
        squared_distance = (x - ap_x) ** 2 + (y - ap_y) ** 2 + height**2
        rss -= _LOSS_PER_DECADE_DB / 2 * np.log10(squared_distance)
        rss -= _FLOOR_LOSS_DB * np.abs(ap_z - z)
        for of_place, of_ap in ((x, ap_x), (y, ap_y)):
            n_walls = np.abs(np.floor(of_place / ROOM_WIDTH_M) - np.floor(of_ap / ROOM_WIDTH_M))
            rss -= _WALL_LOSS_DB * n_walls
        for wave in self.waves:
            along_x, along_y, phase = wave.take(ap, axis=1)
            # The phase depends on the floor, so that each floor has its own pattern.
            rss += self.amplitude * np.sin(along_x * x + along_y * y + phase * (z + 1))
        return place, ap, rss

    def _pairs_in_range(self, xy: Floats, floor: Ints) -> tuple[Ints, Indices]:
        """Pair each place with the APs in the window of cells around it."""
        window = self.window
        cell = np.column_stack([floor, xy // self.grid.cell_size]).astype(np.int64)
        corner = np.clip(cell - window // 2, 0, self.ap_in_cell.shape - window)
        windows = np.lib.stride_tricks.sliding_window_view(self.ap_in_cell, tuple(window))
        nearby = windows[tuple(corner.T)].reshape(len(xy), -1)
        is_ap = nearby >= 0
        return np.repeat(np.arange(len(xy)), is_ap.sum(axis=1)), nearby[is_ap]
