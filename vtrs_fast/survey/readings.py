"""The heard readings of many scans, as compressed sparse rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vtrs_fast._util.memory import require_memory
from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, frozen, row_numbers
from vtrs_fast.survey import _encode, _native

FRESH_SECONDS = _encode.FRESH_SECONDS  # an older reading is stale: a phone's memory of elsewhere
_DENSE_BLOCK = 1 << 21  # cells


@dataclass(frozen=True, eq=False)
class Readings:
    """Scan i heard `aps[offsets[i]:offsets[i + 1]]`, which ascend, at `rss` of the same range.

    `ages`, unless it is None, has the seconds since each was heard. Native code trusts these
    arrays, so only the library builds them.
    """

    offsets: Ints
    aps: Indices
    rss: Floats
    n_aps: int
    ages: NDArray[np.float32] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for array in self.arrays:
            frozen(array)
        if self.ages is not None:
            frozen(self.ages)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Readings, ages=self.ages), (*self.arrays, self.n_aps)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def arrays(self) -> tuple[Ints, Indices, Floats]:
        return self.offsets, self.aps, self.rss

    @property
    def counts(self) -> Ints:
        """How many APs each scan heard."""
        return np.diff(self.offsets)

    def rows(self) -> Ints:
        """The scan of each reading."""
        return np.repeat(np.arange(len(self)), self.counts)

    def times_heard(self) -> Ints:
        """How many scans heard each AP."""
        return _native.times_heard(self)

    def scan(self, row: int) -> tuple[Indices, Floats]:
        heard = slice(self.offsets[row], self.offsets[row + 1])
        return self.aps[heard], self.rss[heard]

    def take(self, rows: Array | slice) -> "Readings":
        """The scans that a mask, row numbers or a slice picks."""
        arrays = _native.take_scans(self, row_numbers(rows, len(self)))
        return self._from_native(arrays, self.n_aps)

    def renumber(self, columns: Indices, n_aps: int) -> "Readings":
        """The same scans with AP j as `columns[j]`, or without it if that is negative."""
        return self.narrowed(columns, n_aps)[0]

    def narrowed(self, columns: Indices, n_aps: int) -> tuple["Readings", Ints]:
        """`renumber`, and how many fresh readings each scan lost by it."""
        if np.array_equal(columns, np.arange(self.n_aps)):
            return Readings(*self.arrays, n_aps, ages=self.ages), np.zeros(len(self), np.int64)
        arrays, lost = _native.renumber_aps(self, columns, n_aps, FRESH_SECONDS)
        return self._from_native(arrays, n_aps), lost

    def where(self, kept: Bools) -> "Readings":
        """The same scans, with only the marked readings."""
        if kept.all():
            return self
        arrays = _native.filter_readings(self, np.ascontiguousarray(kept, np.bool_))
        return self._from_native(arrays, self.n_aps)

    def _from_native(self, arrays: tuple[Array, Array, Array, Array], n_aps: int) -> "Readings":
        """The result of a native pass over these readings, with ages only if these have them."""
        offsets, aps, rss, ages = arrays
        return Readings(offsets, aps, rss, n_aps, ages=None if self.ages is None else ages)

    def fresh(self, or_freshest: bool = False) -> "Readings":
        """The readings no older than `FRESH_SECONDS`, without ages.

        With `or_freshest`, a scan that has none counts its ages from its freshest reading.
        """
        ages = self.ages
        if ages is None:
            return self
        if or_freshest and len(ages):
            has_readings = self.counts > 0
            youngest = np.minimum.reduceat(ages, self.offsets[:-1][has_readings])
            is_all_stale = youngest > FRESH_SECONDS
            if is_all_stale.any():
                origins = np.where(is_all_stale, youngest, np.float32(0))
                ages = ages - np.repeat(origins, self.counts[has_readings])
        return replace(self, ages=None).where(ages <= FRESH_SECONDS)

    def holds(self, value: float) -> bool:
        """Whether any reading has this value."""
        return is_dbm(value) and value in self.rss

    def without(self, marker: float) -> "Readings":
        """The same scans, with readings equal to `marker` as unheard."""
        return self.where(self.rss != marker) if self.holds(marker) else self

    def difference(self, these: Ints, those: Ints) -> float:
        """How much pairs of scans differ in all, in dB, with -100 dBm for an unheard AP."""
        first = self.take(these).sparse().copy()
        second = self.take(those).sparse().copy()
        for table in (first, second):
            table.data = np.maximum(table.data + 100, 0)
        return float(abs(first - second).sum())

    def hashes(self) -> NDArray[np.uint64]:
        """A number for each scan, equal for equal scans."""
        return _native.scan_hashes(self)

    def dense(self, unheard: float = np.nan, dtype: DTypeLike = np.float64) -> Array:
        """A new table with a column per AP."""
        require_memory(
            len(self) * self.n_aps * np.dtype(dtype).itemsize,
            f"a dense table of {len(self):,} scans and {self.n_aps:,} APs",
            "select fewer scans or APs",
        )
        table = np.empty((len(self), self.n_aps), dtype)
        step = max(1, _DENSE_BLOCK // max(self.n_aps, 1))
        for start in range(0, len(self), step):
            block, offsets = table[start : start + step], self.offsets[start : start + step + 1]
            heard = slice(offsets[0], offsets[-1])
            row_starts = np.repeat(np.arange(len(block)) * self.n_aps, np.diff(offsets))
            block.fill(unheard)
            block.reshape(-1)[row_starts + self.aps[heard]] = self.rss[heard]
        return table

    def sparse(self, values: Array | None = None) -> Any:
        """A SciPy `csr_array` of the heard readings, or of a value for each. It shares memory."""
        from scipy.sparse import csr_array

        narrow = len(self.aps) < 2**31  # with wide offsets, SciPy would copy the indices
        offsets = self.offsets.astype(np.int32) if narrow else self.offsets
        data = self.rss if values is None else values
        return csr_array((data, self.aps, offsets), shape=(len(self), self.n_aps))

    def gathered(self, scans: Array, n_scans: int) -> "Readings":
        """Scan i as a part of scan `scans[i]`. Of repeats, the freshest wins, then the loudest."""
        arrays = _native.merge_scans(self, np.ascontiguousarray(scans, np.int32), n_scans)
        return self._from_native(arrays, self.n_aps)

    def cut(self, starts: Array) -> "Readings":
        """The same readings, with the scans beginning at other positions."""
        return replace(self, offsets=np.append(starts, len(self.aps)).astype(np.int64))

    def merged(self, columns: Indices, n_aps: int) -> "Readings":
        """`renumber` for APs of which several may become one, and none is dropped."""
        if n_aps == self.n_aps:
            return self.renumber(columns, n_aps)
        mixed = Readings(self.offsets, columns[self.aps], self.rss, n_aps, ages=self.ages)
        return mixed.gathered(np.arange(len(self)), len(self))

    def beside(self, other: "Readings") -> "Readings":
        """The same scans, each with the readings of the other's too."""
        scans = np.tile(np.arange(len(self)), 2)
        return Readings.concatenate([self, other]).gathered(scans, len(self))

    @staticmethod
    def concatenate(parts: Sequence["Readings"]) -> "Readings":
        """The scans of parts that number their APs alike."""
        counts = np.concatenate([[0], *(part.counts for part in parts)], dtype=np.int64)
        ages = None
        if any(part.ages is not None for part in parts):
            ages = np.concatenate(
                [np.zeros(len(p.aps), np.float32) if p.ages is None else p.ages for p in parts]
            )
        return Readings(
            np.cumsum(counts),
            np.concatenate([part.aps for part in parts]),
            np.concatenate([part.rss for part in parts]),
            max(part.n_aps for part in parts),
            ages=ages,
        )


def is_dbm(value: float) -> bool:
    """Whether a value could be a reading."""
    return _encode.WEAKEST < value <= 0


def columns_of(kept: Array) -> Indices:
    """The renumbering that keeps the marked APs, in their order."""
    return np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
