"""Named columns in batches of Arrow arrays, and Parquet files, which hold just that."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vtrs_fast.arrays import Array, Bools, Floats, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import Column, NumberStyle
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.readers.signal import kind_of
from vtrs_fast.readers.text import refusing
from vtrs_fast.readers.vocabulary import TICKS_A_SECOND

_DTYPES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in "bhiqBHIQfd"}
SAMPLED_ROWS, _SAMPLED_VALUES, _CELLS = 5000, 100, 1 << 22


# Arrays cross to and from NumPy by their buffers: Arrow's own conversions would import pandas.
def from_numpy(values: Array) -> Any:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(array: Any, null: float = np.nan) -> Array:
    data, end = array.buffers()[1], array.offset + len(array)
    if array.type == pa.bool_():
        values = np.unpackbits(np.frombuffer(data, np.uint8), None, end, "little").view(np.bool_)
    else:
        values = np.frombuffer(data, _DTYPES[array.type], end)
    values = values[array.offset :]
    return np.where(to_numpy(array.is_valid()), values, null) if array.null_count else values


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. `void` marks those that hold nothing but separators."""

    arrays: list[Any]
    names: list[str]
    lines: Ints
    style: NumberStyle
    void: Bools

    def take(self, rows: Ints) -> "Batch":
        taken = pa.record_batch(self.arrays, self.names).take(from_numpy(rows))
        return Batch(taken.columns, self.names, self.lines[rows], self.style, self.void[rows])

    def changes(self, columns: Iterable[int]) -> Bools:
        """The rows in which one of these columns may differ from the row above."""
        differs = np.zeros(len(self.lines) - 1, np.bool_)
        for array in (getattr(self.arrays[at], "indices", self.arrays[at]) for at in columns):
            differs |= array.null_count > 0 and np.diff(to_numpy(array.is_valid()))
            try:
                differs |= to_numpy(pc.not_equal(array[1:], array[:-1]), False)
            except pa.ArrowNotImplementedError:
                differs |= array.null_count < len(array)
        return np.append(True, differs)

    def column(self, at: int, role: str = "", rows: Ints | None = None) -> Column:
        """A column's cells, in all rows or in some."""
        name, array, lines = self.names[at], self.arrays[at], self.lines
        if rows is not None and len(rows) < len(lines):
            array, lines = array.take(from_numpy(rows)), lines[rows]
        if role in ("x", "y", "z") and array.type == pa.string() and self.style.decimal == ".":
            with suppress(pa.ArrowInvalid):  # only now, as a long table repeats each many times
                array = array.cast(pa.float64())
        if array.type == pa.string() or pa.types.is_dictionary(array.type):
            return Column(name, *coded(array), lines)
        is_plain = array.type in _DTYPES and (array.type == pa.float64() or not array.null_count)
        return Column.of(name, to_numpy(array) if is_plain else array.to_pylist(), lines)

    def numbers(self, columns: Sequence[int], are_spare: bool = True) -> Floats:
        """The numbers of one column after another, with NaN for blanks."""
        arrays = [self.arrays[at] for at in columns]
        if len({array.type for array in arrays}) == 1 and arrays[0].type in _DTYPES:
            return to_numpy(pa.concat_arrays(arrays)).astype(np.float64, copy=False)
        remedy = "; correct it or, if the column is of no use, leave it out with {}" * are_spare
        told = ((c, remedy.format(option("ignore", c.name))) for c in map(self.column, columns))
        return np.hstack([column.numbers(self.style, advice) for column, advice in told])


def coded(array: Any) -> tuple[Array, Array]:
    """The distinct cells that these rows use, and each row's position among them."""
    used = getattr(array, "indices", array).dictionary_encode()
    cells = used.dictionary if array.type == pa.string() else array.dictionary.take(used.dictionary)
    values = np.fromiter(cells.to_pylist() + [None] * bool(array.null_count), object)
    return values, to_numpy(used.indices, len(values) - 1)


def in_seconds(array: Any) -> Any:
    """Arrow's dates and times as numbers, and any other array as it is."""
    array = array.cast(pa.timestamp("ms")) if pa.types.is_date(array.type) else array
    if not hasattr(kind := array.type, "unit"):
        return array
    ticks = to_numpy(array.view(pa.int64() if kind.bit_width == 64 else pa.int32()))
    return from_numpy(ticks / TICKS_A_SECOND[kind.unit])


class Table:
    """Its first rows can be looked at before `batches` hands out all, once."""

    def __init__(
        self, names: list[str], style: NumberStyle, options: ReadOptions, rest: Iterator[Batch]
    ) -> None:
        self.names, self.style, self._options, self._rest = names, style, options, rest
        self.head = list(islice(rest, 2))
        self.is_sampled_whole = [len(b.lines) <= SAMPLED_ROWS for b in self.head] in ([], [True])
        self._samples: dict[int, list[Any]] = {}

    def batches(self, with_void: bool = False) -> Iterator[Batch]:
        for batch in chain((self.head.pop(0) for _ in range(len(self.head))), self._rest):
            if with_void or not batch.void.any():
                yield batch
            elif not batch.void.all():
                yield batch.take(np.flatnonzero(~batch.void))

    def sample(self, at: int) -> list[Any]:
        """Some distinct cells of a column's first rows."""
        if at not in self._samples and self.head:
            array, self._samples[at] = self.head[0].arrays[at][:SAMPLED_ROWS], ["\ufffd"]
            with suppress(pa.ArrowNotImplementedError):
                array = array.unique()
            with suppress(UnicodeError):  # a code page is an error only in a column that is needed
                self._samples[at] = array[:_SAMPLED_VALUES].to_pylist()
        return self._samples.get(at, [])

    def kind(self, at: int, cells: int | None = None) -> str:
        return kind_of(self.sample(at)[:cells], self.style, self._options)


def parquet_table(file: BinaryIO, options: ReadOptions, streamed: bool) -> Table:
    import pyarrow.parquet as pq

    names, style = options.names("columns"), NumberStyle(options.decimal or ".", True)
    errors = (pa.ArrowException, OSError, UnicodeError, OverflowError)

    def batches() -> Iterator[Batch]:
        with refusing("the Parquet data cannot be read: {}", *errors):
            about = pq.read_metadata(file)
            limits.require_within(about.num_columns, limits.COLUMNS, "columns")
            limits.require_within(0 if streamed else about.num_rows, limits.LONG_ROWS, "rows")
            sizes = (about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            limits.require_within(max(sizes, default=0), limits.UNPACKED_BYTES, "bytes a row group")
            schema = about.schema.to_arrow_schema()
            # Text that repeats is then never spelled out for each row.
            texts = [each.name for each in schema if each.type in (pa.string(), pa.large_string())]
            source, done = pq.ParquetFile(file, metadata=about, read_dictionary=texts), 0
            for rows in filter(len, source.iter_batches(max(256, _CELLS // max(len(schema), 16)))):
                rows.validate(full=True)
                flat = pa.Table.from_batches([rows]).flatten().flatten().flatten()  # structs
                names.extend(() if names else map(str.strip, flat.column_names))
                if flat.num_columns != len(names):
                    raise InputError(f"{option('columns')} must name all {flat.shape[1]} columns")
                lines = 1 + np.arange(done, done := done + len(rows))
                arrays = list(map(in_seconds, flat.to_batches()[0].columns))
                yield Batch(arrays, names, lines, style, void=lines < 0)
            names.extend(() if names else schema.names)  # of a file without rows

    return Table(names, style, options, batches())
