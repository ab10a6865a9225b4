"""Named columns in batches of Arrow arrays, and Parquet files, which hold just that."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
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
from vtrs_fast.readers.text import NOT_TEXT

_DTYPES = {pa.from_numpy_dtype(np.dtype(code)): np.dtype(code) for code in "bhiqBHIQfd"}
_TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_SAMPLED_ROWS, _SAMPLED_VALUES = 5000, 100


# Arrays cross to and from NumPy by their buffers: Arrow's own conversions would import pandas.
def from_numpy(values: Array) -> Any:
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_texts(texts: Sequence[str]) -> Any:
    """Texts as Arrow's, with a question mark for each letter that is not ASCII."""
    ends = np.cumsum([0, *map(len, texts)], dtype=np.int64)
    data = "".join(texts).encode("ascii", "replace")
    return pa.LargeStringArray.from_buffers(len(texts), pa.py_buffer(ends), pa.py_buffer(data))


def to_numpy(array: Any, null: float = np.nan) -> Array:
    values = np.frombuffer(array.buffers()[1], _DTYPES[array.type], array.offset + len(array))
    values = values[array.offset :]
    return np.where(is_valid(array), values, null) if array.null_count else values


def is_valid(array: Any) -> Bools:
    return to_numpy(array.is_valid().cast(pa.uint8())).view(np.bool_)


@dataclass(frozen=True)
class Batch:
    """Consecutive rows. `void` marks those that hold nothing but separators."""

    arrays: list[Any]
    names: list[str]
    lines: Ints
    style: NumberStyle
    void: Bools | None = None

    def take(self, kept: Bools) -> "Batch":
        rows = pa.record_batch(self.arrays, self.names).take(from_numpy(np.flatnonzero(kept)))
        return Batch(rows.columns, self.names, self.lines[kept], self.style)

    def run_starts(self, columns: Iterable[int]) -> Ints:
        """The rows in which one of these columns may differ from the row above."""
        starts = np.zeros(len(self.lines) + 1, np.bool_)
        for array in (getattr(self.arrays[at], "indices", self.arrays[at]) for at in columns):
            try:
                starts[to_numpy(pc.run_end_encode(array).run_ends)] = True
            except pa.ArrowNotImplementedError:
                starts[:] = True
        return np.append(0, 1 + np.flatnonzero(starts[1:-1]))

    def columns(self, roles: Mapping[str, int], rows: Ints | None = None) -> dict[str, Column]:
        """What is known of each row's scan. For some `rows`, times stay as typed, being ids too."""
        numeric = ("x", "y", "z", "time") if rows is None else ("x", "y", "z")
        return {role: self.column(at, role in numeric, rows) for role, at in roles.items()}

    def column(self, at: int, numeric: bool = False, rows: Ints | None = None) -> Column:
        """A column's cells. With `numeric`, as numbers if all of them plainly are."""
        array = self.arrays[at] if rows is None else self.arrays[at].take(from_numpy(rows))
        name, lines = self.names[at], self.lines if rows is None else self.lines[rows]
        numbers = self._plain(array) if numeric else None
        if numbers is not None or (array.type in _DTYPES and not array.null_count):
            return Column.of(name, to_numpy(array) if numbers is None else numbers, lines)
        return _column(name, array, lines)

    def numbers(self, columns: Sequence[int], are_spare: bool = True) -> Floats:
        """The numbers of one column after another, with NaN for blanks."""
        arrays = [self.arrays[at] for at in columns]
        if len({array.type for array in arrays}) == 1:
            if (plain := self._plain(whole := pa.concat_arrays(arrays))) is not None:
                return plain
            spelt = _column("", whole, self.lines)
            if None not in (numbers := list(map(self.style.read_or_none, spelt.values))):
                return np.array(numbers, np.float64).take(spelt.codes)
        remedy = "; correct it or, if the column is of no use, leave it out with "
        each = (self.column(at, numeric=True) for at in columns)
        told = ((c, (remedy + option("ignore", c.name)) * are_spare) for c in each)
        return np.hstack([column.numbers(self.style, advice) for column, advice in told])

    def _plain(self, array: Any) -> Floats | None:
        if array.type == pa.string() and self.style.decimal == ",":  # a point may group thousands
            array = pc.replace_substring(pc.replace_substring(array, ".", "?"), ",", ".")
        if array.type == pa.string() or array.type in _DTYPES:
            with suppress(pa.ArrowInvalid):
                array[:256].cast(pa.float64())  # Arrow goes on after a failure, which is slow
                return to_numpy(array.cast(pa.float64()))
        return None


def as_list(array: Any) -> list[Any]:
    """Bytes of a code page are an error only here, in a column that is needed."""
    try:
        return list(array.to_pylist())
    except UnicodeError:
        raise InputError(NOT_TEXT) from None


def _column(name: str, array: Any, lines: Ints) -> Column:
    if not (is_coded := pa.types.is_dictionary(array.type)) and array.type != pa.string():
        return Column.of(name, array.to_pylist(), lines)
    coded = getattr(array, "indices", array).dictionary_encode()  # only what these rows use
    cells = array.dictionary.take(coded.dictionary) if is_coded else coded.dictionary
    values = as_list(cells) + [None] * bool(array.null_count)
    return Column(name, values, to_numpy(coded.indices, len(values) - 1), lines)


class Table:
    def __init__(self, names: list[str], style: NumberStyle, batches: Iterator[Batch]) -> None:
        self.names, self.style = names, style
        self._rest = (batch for batch in batches if len(batch.lines))
        self._head = list(islice(self._rest, 1))
        self._samples: dict[int, list[Any]] = {}

    def batches(self, with_void: bool = False) -> Iterator[Batch]:
        """All the rows. Call it once."""
        for batch in chain((self._head.pop(0) for _ in range(len(self._head))), self._rest):
            if with_void or batch.void is None:
                yield batch
            elif not batch.void.all():
                yield batch.take(~batch.void)

    @cached_property
    def is_sampled_whole(self) -> bool:
        self._head += islice(self._rest, 1)
        return len(self._head) < 2 and all(len(b.lines) <= _SAMPLED_ROWS for b in self._head)

    def first_rows(self) -> Iterator[Batch]:
        for head in self._head[:1]:
            arrays = [array[:_SAMPLED_ROWS] for array in head.arrays]
            yield Batch(arrays, self.names, head.lines[:_SAMPLED_ROWS], self.style)

    def sample(self, at: int) -> list[Any]:
        """Some distinct cells of a column's first rows."""
        if at not in self._samples and self._head:
            array = self._head[0].arrays[at].slice(0, _SAMPLED_ROWS)
            with suppress(pa.ArrowNotImplementedError):
                array = array.unique()
            self._samples[at] = ["\ufffd"]
            with suppress(UnicodeError):
                self._samples[at] = array.slice(0, _SAMPLED_VALUES).to_pylist()
        return self._samples.get(at, [])


def parquet_table(file: BinaryIO, options: ReadOptions, streamed: bool) -> Table:
    import pyarrow.parquet as pq

    names, style = options.names("columns"), NumberStyle(options.decimal or ".", True)

    def batches() -> Iterator[Batch]:
        metadata = pq.read_metadata(file)
        limits.require_within(metadata.num_columns, limits.COLUMNS, "columns")
        limits.require_within(0 if streamed else metadata.num_rows, limits.LONG_ROWS, "rows")
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            limits.require_within(group.total_byte_size, limits.UNPACKED_BYTES, "bytes a row group")
        schema = metadata.schema.to_arrow_schema()
        # Text that repeats is then never spelled out for each row.
        texts = [each.name for each in schema if each.type in (pa.string(), pa.large_string())]
        source, done = pq.ParquetFile(file, metadata=metadata, read_dictionary=texts), 0
        names.extend([] if names else [name for each in schema for name in _flat_names(each)])
        for rows in source.iter_batches(max(256, (1 << 22) // max(len(schema), 16))):
            rows.validate(full=True)
            arrays = [array for column in rows.columns for array in _flat(column)]
            if len(arrays) != len(names):
                raise InputError(f"{option('columns')} must name all {len(arrays)} columns")
            yield Batch(arrays, names, 1 + np.arange(done, done := done + rows.num_rows), style)

    def checked() -> Iterator[Batch]:
        try:
            yield from batches()
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            raise InputError(f"the Parquet data cannot be read: {error}") from None

    return Table(names, style, checked())


def _flat_names(field: Any) -> list[str]:
    parts = field.flatten() if pa.types.is_struct(field.type) else ()
    return [name for part in parts for name in _flat_names(part)] or [field.name.strip()]


def _flat(array: Any) -> list[Any]:
    """A struct's fields as columns, and times as seconds."""
    kind = array.type
    if pa.types.is_struct(kind):
        return [each for part in array.flatten() for each in _flat(part)]
    if pa.types.is_date(kind):
        return _flat(array.cast(pa.timestamp("ms")))
    if hasattr(kind, "unit"):
        ticks = to_numpy(array.view(pa.int64() if kind.bit_width == 64 else pa.int32()))
        return [from_numpy(ticks / _TICKS_A_SECOND[kind.unit])]
    return [array]
