"""A radio map by cell, in a form that can be averaged over cells and over time."""

from dataclasses import dataclass

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Floats
from vtrs_fast.survey.radio_map import NOISE_DBM, RadioMap
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.common.cells import Cells
from vtrs_fast.upkeep.common.sparse import (
    Sparse,
    membership,
    ratio,
    scale_rows,
    sorted_table,
    values_at,
    values_in_blocks,
    with_values,
)

FAINTEST_QUANTILE = 0.01  # this quantile of the readings is the least that a device can hear


def heights(rss: Floats) -> Floats:
    """Convert readings to dB above the noise."""
    return np.maximum(rss - NOISE_DBM, 1)


@dataclass(frozen=True, eq=False)
class CellMap:
    """Two numbers for each cell, or other row, and each AP. Both are linear in the scans.

    The rate is the fraction of scans that hear the AP. The weighted height is the rate times their
    mean height. Sparse products take most of an update's time, so the two are kept as the real and
    the imaginary part of one table, and each product is made once. No other code relies on that.
    """

    _packed: Sparse

    @classmethod
    def of_scans(cls, scans: Readings) -> "CellMap":
        """Make a map with a row for each scan."""
        return cls(scans.sparse(1 + 1j * heights(scans.rss)))

    @classmethod
    def of_places(cls, places: RadioMap, cells: Cells) -> "CellMap":
        """Average the map of the places over each cell."""
        means = places.means
        totals = cls(means.sparse(places.heard * (1 + 1j * heights(means.rss))))
        scans = np.bincount(cells.of_place, places.scans * (means.counts > 0))
        in_cell = membership(cells.of_place, len(cells)).T.tocsr()
        return totals.mixed(scale_rows(in_cell, ratio(1.0, scans)))

    @classmethod
    def of_entries(cls, pattern: Sparse, rate: Array, height: Array) -> "CellMap":
        """Make a map from a rate and a height for each stored entry of a table."""
        return cls(with_values(pattern, rate * (1 + 1j * height)))

    # These three tables have the same entries as each other.

    @lazy
    def rate(self) -> Sparse:
        return with_values(self._packed, self._packed.data.real.copy())

    @lazy
    def weighted_height(self) -> Sparse:
        return with_values(self._packed, self._packed.data.imag.copy())

    @lazy
    def height(self) -> Sparse:
        """The mean height of the readings that are heard."""
        return with_values(self._packed, ratio(self._packed.data.imag, self._packed.data.real))

    @lazy
    def strength(self) -> Sparse:
        """The strength that a scan can expect: the rate times the square of the height."""
        return with_values(self._packed, self.height.data * self._packed.data.imag)

    @property
    def is_empty(self) -> bool:
        return not self._packed.nnz

    @lazy
    def _sorted(self) -> Sparse:
        return sorted_table(self._packed)

    def at(self, rows: Array, aps: Array) -> tuple[Floats, Floats]:
        """Look up the rate and the height at these pairs of row and AP."""
        values = values_at(self._sorted, rows, aps)
        return values.real, ratio(values.imag, values.real)

    def at_readings(self, scans: Readings) -> tuple[Floats, Floats]:
        """Look up the rate and the height at each reading, in a map with a row for each scan."""
        values = values_in_blocks(self._packed, scans.rows(), scans.aps)
        return values.real, ratio(values.imag, values.real)

    def mixed(self, weights: Sparse) -> "CellMap":
        """Make a map in which each row is a weighted sum of this map's rows."""
        return CellMap(weights @ self._packed)

    def scaled(self, factors: Array) -> "CellMap":
        """Multiply each row by its factor."""
        return CellMap(scale_rows(self._packed, factors))

    def columns(self, sources: Array) -> "CellMap":
        """Make a map whose column j is this map's `sources[j]`, or empty if that is negative."""
        return CellMap(self._packed @ membership(sources, self._packed.shape[1]).T.tocsr())

    def widened(self, n_aps: int) -> "CellMap":
        """Append empty columns, up to `n_aps` in all."""
        packed = self._packed.copy()
        packed.resize(packed.shape[0], n_aps)
        return CellMap(packed)

    def only(self, aps: Array) -> "CellMap":
        """Keep the columns that the mask `aps` marks, and empty the others."""
        packed = with_values(self._packed, self._packed.data * aps[self._packed.indices])
        packed.eliminate_zeros()
        return CellMap(packed)

    def __add__(self, other: "CellMap") -> "CellMap":
        return CellMap(self._packed + other._packed)

    def __sub__(self, other: "CellMap") -> "CellMap":
        return CellMap(self._packed - other._packed)
