"""The `Table` that formats return: named columns, in batches of Arrow arrays."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vtrs_fast.arrays import Bools, Floats, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers.columns.contents import Sample
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.tables.arrow import NUMPY_TYPES, coded, from_numpy, to_list, to_numpy
from vtrs_fast.readers.values.cells import Column, NumberStyle, refuse_as_readings

SAMPLED_ROWS = 5000
_SAMPLED_VALUES = 100
# This lets bytes that are not UTF-8 pass. They are an error only in a column that is used.
_LENIENT = "surrogateescape"


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table, with an Arrow array for each column.

    `lines` has each row's line in the file. `is_blank` marks the rows whose cells are all empty.
    """

    arrays: list[Any]
    names: list[str]
    lines: Ints
    style: NumberStyle
    is_blank: Bools

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Ints) -> "Batch":
        """Return a batch of only these rows."""
        taken = pa.record_batch(self.arrays, self.names).take(from_numpy(rows))
        return Batch(taken.columns, self.names, self.lines[rows], self.style, self.is_blank[rows])

    def changes(self, columns: Iterable[int]) -> Bools:
        """Mark the first row, and those in which one of these columns may differ from above."""
        differs = np.zeros(len(self) - 1, np.bool_)
        for column in columns:
            array = self.arrays[column]
            if pa.types.is_dictionary(array.type):
                array = array.indices
            if array.null_count:
                differs |= np.diff(to_numpy(array.is_valid()))
            try:
                differs |= to_numpy(pc.not_equal(array[1:], array[:-1]), False)
            except pa.ArrowNotImplementedError:  # lists cannot be compared, so all may differ
                differs |= array.null_count < len(array)
        return np.append(True, differs)

    def column(self, index: int, rows: Ints | None = None, role: str = "") -> Column:
        """Return a column's cells, in all rows or in some.

        The role only chooses the conversion. Coordinates become numbers here if they can, and an
        "unassigned" column may hold bytes that are not UTF-8.
        """
        name = self.names[index]
        array = self.arrays[index]
        lines = self.lines
        if rows is not None and len(rows) < len(lines):
            array = array.take(from_numpy(rows))
            lines = lines[rows]
        if role in ("x", "y", "z") and array.type == pa.string() and self.style.decimal == ".":
            # This is done after the rows are chosen, since a long table repeats each position.
            with suppress(pa.ArrowInvalid):
                array = array.cast(pa.float64())
        if array.type == pa.string() or pa.types.is_dictionary(array.type):
            values, codes = coded(array, _LENIENT if role == "unassigned" else "strict")
            return Column(name, values, codes, lines)
        # NumPy has no null, so integers with blanks would turn into floats.
        keeps_its_values = array.type == pa.float64() or not array.null_count
        if array.type in NUMPY_TYPES and keeps_its_values:
            return Column.of(name, to_numpy(array), lines)
        return Column.of(name, array.to_pylist(), lines)

    def unassigned(self, columns: Iterable[int], rows: Ints | None = None) -> dict[str, Column]:
        """Return these columns, which have no role, by their names."""
        return {self.names[index]: self.column(index, rows, "unassigned") for index in columns}

    def numbers(self, columns: Sequence[int]) -> Floats:
        """Return the numbers of one column after another, with NaN for blanks."""
        arrays = [self.arrays[index] for index in columns]
        if len({array.type for array in arrays}) == 1 and arrays[0].type in NUMPY_TYPES:
            return to_numpy(pa.concat_arrays(arrays)).astype(np.float64, copy=False)
        return np.hstack([self.column(index).numbers(self.style) for index in columns])

    def readings(self, columns: Sequence[int]) -> Floats:
        """Return the same as `numbers`, but give advice if there is a word among the readings."""
        try:
            return self.numbers(columns)
        except InputError:
            for index in columns:
                refuse_as_readings(self.column(index), self.style, can_ignore=len(columns) > 1)
            raise


class Table(Sample):
    """A table that is read once, in batches. Its first rows can be looked at beforehand.

    `head` is the first batch, or None if there are no rows. `options` has the caller's options, and
    any that the format adds.
    """

    def __init__(
        self, names: list[str], style: NumberStyle, options: ReadOptions, batches: Iterator[Batch]
    ) -> None:
        self.names = names
        self.style = style
        self.options = options
        self._rest = batches
        # Reading a second batch shows whether the first is the whole table.
        self._read_ahead = list(islice(batches, 2))
        self.head = self._read_ahead[0] if self._read_ahead else None
        self.is_sampled_whole = len(self._read_ahead) < 2 and len(self.head or ()) <= SAMPLED_ROWS
        self._distinct: dict[int, list[Any]] = {}
        self._first_rows: dict[int, Column] = {}

    def batches(self, with_blank_rows: bool = False) -> Iterator[Batch]:
        """Yield all the rows, starting with the first. This can be done only once."""
        for batch in self._all_batches():
            if with_blank_rows or not batch.is_blank.any():
                yield batch
            elif not batch.is_blank.all():
                yield batch.take(np.flatnonzero(~batch.is_blank))

    def _all_batches(self) -> Iterator[Batch]:
        while self._read_ahead:
            yield self._read_ahead.pop(0)
        yield from self._rest

    def distinct(self, column: int) -> list[Any]:
        """Return some of the distinct values in a column's first rows."""
        if self.head is None:
            return []
        if column not in self._distinct:
            array = self.head.arrays[column][:SAMPLED_ROWS]
            with suppress(pa.ArrowNotImplementedError):  # lists have no `unique`
                array = array.unique()
            self._distinct[column] = to_list(array[:_SAMPLED_VALUES], _LENIENT)
        return self._distinct[column]

    def first_rows(self, column: int) -> Column:
        """Return a column's cells in the first rows that are not blank."""
        if self.head is None:
            return Column.of(self.names[column], [], np.empty(0, np.int64))
        if column not in self._first_rows:
            rows = np.flatnonzero(~self.head.is_blank)[:SAMPLED_ROWS]
            self._first_rows[column] = self.head.column(column, rows, "unassigned")
        return self._first_rows[column]
