"""Named columns, in batches of Arrow arrays."""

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
# A legacy code page is an error only in a column that is needed.
_LENIENT = "surrogateescape"


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. `void` marks those that hold nothing but separators."""

    arrays: list[Any]
    names: list[str]
    lines: Ints
    style: NumberStyle
    void: Bools

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: Ints) -> "Batch":
        taken = pa.record_batch(self.arrays, self.names).take(from_numpy(rows))
        return Batch(taken.columns, self.names, self.lines[rows], self.style, self.void[rows])

    def changes(self, columns: Iterable[int]) -> Bools:
        """The rows in which one of these columns may differ from the row above."""
        differs = np.zeros(len(self) - 1, np.bool_)
        for column in columns:
            array = self.arrays[column]
            if pa.types.is_dictionary(array.type):
                array = array.indices
            if array.null_count:
                differs |= np.diff(to_numpy(array.is_valid()))
            try:
                differs |= to_numpy(pc.not_equal(array[1:], array[:-1]), False)
            except pa.ArrowNotImplementedError:  # such as lists
                differs |= array.null_count < len(array)
        return np.append(True, differs)

    def column(self, index: int, rows: Ints | None = None, role: str = "") -> Column:
        """A column's cells, in all rows or in some."""
        name, array, lines = self.names[index], self.arrays[index], self.lines
        if rows is not None and len(rows) < len(lines):
            array = array.take(from_numpy(rows))
            lines = lines[rows]
        if role in ("x", "y", "z") and array.type == pa.string() and self.style.decimal == ".":
            with suppress(pa.ArrowInvalid):  # only now, as a long table repeats each many times
                array = array.cast(pa.float64())
        if array.type == pa.string() or pa.types.is_dictionary(array.type):
            return Column(
                name, *coded(array, _LENIENT if role == "unassigned" else "strict"), lines
            )
        keeps_its_values = array.type == pa.float64() or not array.null_count
        if array.type in NUMPY_TYPES and keeps_its_values:
            return Column.of(name, to_numpy(array), lines)
        return Column.of(name, array.to_pylist(), lines)

    def unassigned(self, columns: Iterable[int], rows: Ints | None = None) -> dict[str, Column]:
        return {self.names[index]: self.column(index, rows, "unassigned") for index in columns}

    def numbers(self, columns: Sequence[int]) -> Floats:
        """The numbers of one column after another, with NaN for blanks."""
        arrays = [self.arrays[index] for index in columns]
        if len({array.type for array in arrays}) == 1 and arrays[0].type in NUMPY_TYPES:
            return to_numpy(pa.concat_arrays(arrays)).astype(np.float64, copy=False)
        return np.hstack([self.column(index).numbers(self.style) for index in columns])

    def readings(self, columns: Sequence[int]) -> Floats:
        """`numbers`, whose errors say how to read a word among the readings."""
        try:
            return self.numbers(columns)
        except InputError:
            for index in columns:
                refuse_as_readings(self.column(index), self.style, can_ignore=len(columns) > 1)
            raise


class Table(Sample):
    """Its first rows can be looked at before `batches` hands out all, once.

    `options` are the caller's, with whatever the format adds to them.
    """

    def __init__(
        self, names: list[str], style: NumberStyle, options: ReadOptions, batches: Iterator[Batch]
    ) -> None:
        self.names = names
        self.style = style
        self.options = options
        self._rest = batches
        self._read_ahead = list(islice(batches, 2))
        self.head = self._read_ahead[0] if self._read_ahead else None
        self.is_sampled_whole = len(self._read_ahead) < 2 and len(self.head or ()) <= SAMPLED_ROWS
        self._distinct: dict[int, list[Any]] = {}
        self._first_rows: dict[int, Column] = {}

    def batches(self, with_void: bool = False) -> Iterator[Batch]:
        for batch in self._all_batches():
            if with_void or not batch.void.any():
                yield batch
            elif not batch.void.all():
                yield batch.take(np.flatnonzero(~batch.void))

    def _all_batches(self) -> Iterator[Batch]:
        while self._read_ahead:
            yield self._read_ahead.pop(0)
        yield from self._rest

    def distinct(self, column: int) -> list[Any]:
        if self.head is None:
            return []
        if column not in self._distinct:
            array = self.head.arrays[column][:SAMPLED_ROWS]
            with suppress(pa.ArrowNotImplementedError):  # such as lists
                array = array.unique()
            self._distinct[column] = to_list(array[:_SAMPLED_VALUES], _LENIENT)
        return self._distinct[column]

    def first_rows(self, column: int) -> Column:
        if self.head is None:
            return Column.of(self.names[column], [], np.empty(0, np.int64))
        if column not in self._first_rows:
            rows = np.flatnonzero(~self.head.void)[:SAMPLED_ROWS]
            self._first_rows[column] = self.head.column(column, rows, "unassigned")
        return self._first_rows[column]
