"""The heard readings of many scans, stored as compressed sparse rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from vtrs_fast._util.memory import require_memory
from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, frozen, row_numbers
from vtrs_fast.survey import _encode, _native

FRESH_SECONDS = _encode.FRESH_SECONDS
"""An older reading is stale: the phone cached it, probably somewhere else."""

LOUDEST_USUAL_DBM = -10.0
"""A receiver must almost touch the AP to read more than this."""

_UNHEARD_DBM = -100  # what an unheard AP counts as in `difference`
_DENSE_BLOCK_CELLS = 1 << 21


@dataclass(frozen=True, eq=False)
class Readings:
    """The readings of many scans. Native code trusts the arrays, so only the library builds them.

    Attributes
    ----------
    offsets
        The readings of scan i have the indices from `offsets[i]` up to `offsets[i + 1]`.
    aps
        The AP of each reading. Within a scan, they ascend.
    rss
        Each reading, in dBm.
    n_aps
        The number of APs, heard or not.
    ages
        The seconds since each reading was heard, or None if that is not known.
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
        """Unpickle through the constructor, which makes the arrays read-only."""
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

    def span(self, row: int) -> slice:
        """The indices of one scan's readings."""
        return slice(self.offsets[row], self.offsets[row + 1])

    def scan(self, row: int) -> tuple[Indices, Floats]:
        """The APs and the readings of one scan."""
        span = self.span(row)
        return self.aps[span], self.rss[span]

    def take(self, rows: Array | slice) -> "Readings":
        """The scans that a mask, row numbers or a slice picks."""
        arrays = _native.take_scans(self, row_numbers(rows, len(self)))
        return self._from_native(arrays, self.n_aps)

    def where(self, is_kept: Bools) -> "Readings":
        """The same scans, with only the marked readings."""
        if is_kept.all():
            return self
        arrays = _native.filter_readings(self, np.ascontiguousarray(is_kept, np.bool_))
        return self._from_native(arrays, self.n_aps)

    def holds(self, value: float) -> bool:
        """Whether any reading has this value."""
        return is_dbm(value) and value in self.rss

    def without(self, marker: float) -> "Readings":
        """The same scans, without the readings that equal `marker`."""
        return self.where(self.rss != marker) if self.holds(marker) else self

    def fresh(self, or_freshest: bool = False) -> "Readings":
        """The readings that are no older than `FRESH_SECONDS`, without their ages.

        With `or_freshest`, a scan that has none counts its ages from its freshest reading.
        """
        if self.ages is None:
            return self
        if or_freshest:
            is_kept = fresh_or_freshest(self.offsets, self.ages)
        else:
            is_kept = self.ages <= FRESH_SECONDS
        return replace(self, ages=None).where(is_kept)

    def renumber(self, columns: Indices, n_aps: int) -> "Readings":
        """The same scans, where AP j becomes AP `columns[j]`, or is dropped if that is negative."""
        readings, _ = self.renumber_and_count(columns, n_aps)
        return readings

    def renumber_and_count(self, columns: Indices, n_aps: int) -> tuple["Readings", Ints]:
        """The result of `renumber`, and how many fresh readings it dropped from each scan."""
        if np.array_equal(columns, np.arange(self.n_aps)):
            return Readings(*self.arrays, n_aps, ages=self.ages), np.zeros(len(self), np.int64)
        arrays, dropped = _native.renumber_aps(self, columns, n_aps, FRESH_SECONDS)
        return self._from_native(arrays, n_aps), dropped

    def merge_aps(self, columns: Indices, n_aps: int) -> "Readings":
        """Like `renumber`, but several APs may become one, and none may be dropped."""
        if n_aps == self.n_aps:
            return self.renumber(columns, n_aps)
        with_repeats = Readings(self.offsets, columns[self.aps], self.rss, n_aps, ages=self.ages)
        return with_repeats.merge_scans(np.arange(len(self)), len(self))

    def merge_scans(self, new_scans: Array, n_scans: int) -> "Readings":
        """Merge scans: scan i becomes a part of scan `new_scans[i]`.

        If an AP then repeats in a scan, its freshest reading stays, and of those the loudest.
        The APs of the given scans may be in any order.
        """
        arrays = _native.merge_scans(self, np.ascontiguousarray(new_scans, np.int32), n_scans)
        return self._from_native(arrays, self.n_aps)

    def merge_with(self, other: "Readings") -> "Readings":
        """Merge each scan with the scan in the same row of `other`."""
        new_scans = np.tile(np.arange(len(self)), 2)
        return Readings.concatenate([self, other]).merge_scans(new_scans, len(self))

    def cut(self, starts: Array) -> "Readings":
        """The same readings, divided into scans that start at these indices."""
        return replace(self, offsets=np.append(starts, len(self.aps)).astype(np.int64))

    @staticmethod
    def concatenate(parts: Sequence["Readings"]) -> "Readings":
        """The scans of all the parts, which must number their APs alike."""
        counts = np.concatenate([[0], *(part.counts for part in parts)], dtype=np.int64)
        has_ages = any(part.ages is not None for part in parts)
        return Readings(
            np.cumsum(counts),
            np.concatenate([part.aps for part in parts]),
            np.concatenate([part.rss for part in parts]),
            max(part.n_aps for part in parts),
            ages=np.concatenate([part._ages_or_zeros() for part in parts]) if has_ages else None,
        )

    def _ages_or_zeros(self) -> NDArray[np.float32]:
        return np.zeros(len(self.aps), np.float32) if self.ages is None else self.ages

    def difference(self, these: Ints, those: Ints) -> float:
        """The sum of the L1 distances between pairs of scans, in dB. Unheard counts as -100 dBm."""
        first = self.take(these).sparse().copy()
        second = self.take(those).sparse().copy()
        for table in (first, second):
            table.data = np.maximum(table.data - _UNHEARD_DBM, 0)
        return float(abs(first - second).sum())

    def hashes(self) -> NDArray[np.uint64]:
        """A hash of each scan. Equal scans have equal hashes."""
        return _native.scan_hashes(self)

    def dense(self, unheard: float = np.nan, dtype: DTypeLike = np.float64) -> Array:
        """A new table with a row for each scan and a column for each AP."""
        require_memory(
            len(self) * self.n_aps * np.dtype(dtype).itemsize,
            f"a dense table of {len(self):,} scans and {self.n_aps:,} APs",
            "select fewer scans or APs",
        )
        table = np.empty((len(self), self.n_aps), dtype)
        # Working in blocks keeps the temporary arrays small.
        block_rows = max(1, _DENSE_BLOCK_CELLS // max(self.n_aps, 1))
        for start in range(0, len(self), block_rows):
            block = table[start : start + block_rows]
            offsets = self.offsets[start : start + block_rows + 1]
            span = slice(offsets[0], offsets[-1])
            row_starts = np.repeat(np.arange(len(block)) * self.n_aps, np.diff(offsets))
            block.fill(unheard)
            block.reshape(-1)[row_starts + self.aps[span]] = self.rss[span]
        return table

    def sparse(self, values: Array | None = None) -> Any:
        """A SciPy `csr_array` of the readings, or of a value for each. It shares their memory."""
        from scipy.sparse import csr_array

        # With 64-bit offsets, SciPy would make a 64-bit copy of the APs.
        fits_int32 = len(self.aps) < 2**31
        offsets = self.offsets.astype(np.int32) if fits_int32 else self.offsets
        data = self.rss if values is None else values
        return csr_array((data, self.aps, offsets), shape=(len(self), self.n_aps))

    def _from_native(self, arrays: tuple[Array, Array, Array, Array], n_aps: int) -> "Readings":
        """Wrap the result of a native pass over these readings. It has ages only if these do."""
        offsets, aps, rss, ages = arrays
        return Readings(offsets, aps, rss, n_aps, ages=None if self.ages is None else ages)


def fresh_or_freshest(offsets: Ints, ages: NDArray[np.float32]) -> Bools:
    """Mark each scan's fresh readings or, if it has none, those nearly as fresh as its freshest."""
    return _native.fresh_or_freshest(offsets, ages, FRESH_SECONDS)


def is_dbm(value: float) -> bool:
    """Whether a value could be a reading."""
    return _encode.WEAKEST < value <= 0


def columns_of(is_kept: Array) -> Indices:
    """The argument for `Readings.renumber` that keeps the marked APs, in their order."""
    return np.where(is_kept, np.cumsum(is_kept) - 1, -1).astype(np.int32)
