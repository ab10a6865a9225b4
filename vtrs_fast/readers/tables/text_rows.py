"""The rows below a text table's header, parsed by Arrow a block at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from vtrs_fast._util.parallel import map_ahead, thread_count
from vtrs_fast.arrays import Bools, Ints
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.files.source import Lines
from vtrs_fast.readers.tables.arrow import times_in_seconds, to_numpy
from vtrs_fast.readers.tables.table import Batch
from vtrs_fast.readers.values.cells import BLANKS, NumberStyle

BLOCK_CHARACTERS = 1 << 20  # while streaming; a whole read is faster with a few times as many
TEXT = pa.string()
NUMBER = pa.float64()
_MOST_THREADS = 4
_FOOTER_CHARACTERS = 4000
_LONGEST_NOTE = 300
_QUOTED = r'"(?:[^"]|"")*+"'
# Two words or more, in one cell. `{0}` is the separator.
_PHRASE = r'(?:"[^"\n]*|[^{0}\n]*)[^\W\d]{{2}}[:,.]? +[^\s{0}](?:[^"\n]*"|[^{0}\n]*)'


def without_padding(text: str, separator: str) -> str:
    """Take out the spaces that align cells, which Arrow would keep."""
    if separator == " " and any(padding in f"\n{text}\n" for padding in ("  ", "\n ", " \n")):
        return re.sub(rf"(?m)({_QUOTED})|^ +| +$|(?<= ) +", r"\1", text)
    if '"' in text and f"{separator} " in text and ' "' in text:
        return re.sub(rf'({_QUOTED})|(?<=[{separator}]) +(?=")', r"\1", text)
    return text


def cells_of(line: str, separator: str) -> list[str]:
    line = without_padding(line, separator)
    width = _count_cells(line, separator)
    limits.require_within(width, limits.COLUMNS, "columns")
    cells = line.split(separator)
    if len(cells) > width:  # a quoted cell holds the separator
        with suppress(pa.ArrowInvalid, UnicodeError):
            cells = pa.concat_arrays(_parse(f"{line}\n", separator, width, {}, ".")).to_pylist()
    if '"' in line:
        cells = [cell.strip().strip('"') for cell in cells]
    return list(map(str.strip, cells))


def _count_cells(row: str, separator: str) -> int:
    if '"' in row:
        row = re.sub(f"(?<![^{separator}]){_QUOTED}", "", row)
    return 1 + row.count(separator)


def _parse(text: str, separator: str, width: int, types: dict[int, Any], decimal: str) -> list[Any]:
    """The columns of whole lines, as text but for those that have `types`."""
    data = text.encode(errors="surrogateescape")
    # In Arrow's own memory, since its threads may free it while Python exits.
    buffer = pa.allocate_buffer(len(data))
    pa.FixedSizeBufferWriter(buffer).write(data)
    type_of = {str(column): types.get(column, TEXT) for column in range(width)}
    table = csv.read_csv(
        pa.BufferReader(buffer),
        csv.ReadOptions(column_names=list(type_of), use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=type_of,
            decimal_point=decimal,
            null_values=[" ", *BLANKS],
            check_utf8=False,
        ),
    )
    return list(table.to_batches()[0].columns)


class _Block(NamedTuple):
    text: str
    is_last: bool
    arrays: list[Any]  # none unless each line is a row or is empty


@dataclass
class TextRows:
    """Rows have from `least_width` cells to `width`.

    Arrow's rows are not lines, so a block with a comment, a short row or a quoted line break is
    first repaired, to have one row on each line.
    """

    names: list[str]
    heading: str  # the header's line, which files that were joined end to end repeat
    separator: str
    least_width: int
    width: int
    style: NumberStyle
    types: dict[int, Any]  # until a column holds something else
    odd_rows: str | None  # the option
    are_ragged: bool  # many of the first rows are short
    skipped_lines: list[int] = field(default_factory=list)

    def batches(self, lines: Lines, line: int, streamed: bool) -> Iterator[Batch]:
        """`line` is the number of the first one."""
        unfinished = ""  # the start of a row whose quotes go on into the next block
        for text, is_last, arrays in self._blocks(lines, streamed):
            rows = None
            if unfinished or not arrays:
                rows, unfinished = self._repaired(unfinished + text, line)
                arrays = self._parsed("\n".join([*rows, ""]))
            count = len(arrays[0]) if arrays else 0
            never_closes = unfinished and (is_last or len(unfinished) > limits.LINE_CHARACTERS)
            if never_closes or (rows and not count):
                raise InputError(f"line {line + count} has an unclosed quote or a bad cell")
            batch = self._batch(arrays, np.arange(line, line + count), rows or text)
            line += count
            if count and not is_last and (batch is None or batch.void.all()):
                limits.require_within(len(text), limits.BLANK_CHARACTERS, "blanks in a row")
            if batch is not None:
                yield batch

    def _blocks(self, lines: Lines, streamed: bool) -> Iterator[_Block]:
        """A whole read parses a few blocks ahead, on threads."""

        def parsed(texts: tuple[str, str]) -> _Block:
            text, following = texts
            if not following:
                text = self._without_footer(text)
            return _Block(text, not following, self._parsed_if_plain(text))

        size = BLOCK_CHARACTERS if streamed else BLOCK_CHARACTERS * min(2 + self.width // 128, 8)
        threads = 1 if streamed else min(thread_count(None), _MOST_THREADS)
        return map_ahead(parsed, pairwise(chain(lines.blocks(size), [""])), threads)

    def _without_footer(self, text: str) -> str:
        """A footer is phrases alone in the first column, below a blank row."""
        rows = text[-_FOOTER_CHARACTERS:].rstrip("\n").split("\n")
        phrase = re.compile(_PHRASE.format(self.separator.strip() or "\t"))
        end = len(rows)
        for index in range(len(rows) - 1, 0, -1):
            row = rows[index].rstrip(f" {self.separator}")
            if not row:
                continue
            if len(row) > _LONGEST_NOTE or not phrase.fullmatch(row):
                break
            if self._is_void(rows[index - 1]):
                end = index - 1
        return text[:-_FOOTER_CHARACTERS] + "\n".join([*rows[:end], ""])

    def _is_void(self, row: str) -> bool:
        return not row.strip(f' "\t{self.separator}')

    def _parsed_if_plain(self, text: str) -> list[Any]:
        # A search for one letter is far quicker than one for the header, and mostly settles it.
        has_its_letters = all(letter in text for letter in set(self.heading))
        if self.heading and has_its_letters and self.heading in text:
            return []
        text = without_padding(text, self.separator)
        if '"' not in text:
            return self._parsed(text)
        # An empty line at the end becomes a row, unless a quote is still open.
        line_count = text.count("\n")
        return [array[:-1] for array in self._parsed(f"{text}\n") if len(array) > line_count]

    def _parsed(self, text: str) -> list[Any]:
        """The columns, or none if the rows differ in width."""
        for attempt in range(3):
            try:
                return _parse(text, self.separator, self.width, self.types, self.style.decimal)
            except pa.ArrowInvalid as error:
                failed = re.match(r"In CSV column #(\d+)", str(error))
            if failed is None:
                break
            # That column is text from now on, and if another fails too, all are.
            others = {
                column: kind for column, kind in self.types.items() if column != int(failed[1])
            }
            self.types = {} if attempt else others
        return []

    def _repaired(self, text: str, line: int) -> tuple[list[str], str]:
        """A row or "" for each line, and the start of a row that goes on."""
        separator = self.separator
        # Two stray quotes must not make one cell of all the rows between them.
        cell = f'(?:(?:"(?:[^"\n]|"")*+"|(?!"))[^{separator}\n]*+|{_QUOTED} *)'
        whole_row = re.compile(f'[^"\n]*+\n|# .*\n|{cell}(?:[{separator}]{cell})*+\n')
        text = without_padding(text, separator)
        rows: list[str] = []
        start = 0
        while found := whole_row.match(text, start):
            row = found[0].removesuffix("\n")
            rows.append(self._fitted(row, line + len(rows)))
            rows += [""] * row.count("\n")
            start = found.end()
        return rows, text[start:]

    def _fitted(self, row: str, line: int) -> str:
        """A row may differ from the header by blank cells at the end of either, and no more."""
        if not row.strip(" ") or row.lstrip("\ufeff") == self.heading:
            return ""
        cells = _count_cells(row, self.separator)
        if cells == self.width:
            return row
        if row.startswith("# ") or self._is_void(row) or re.fullmatch(r"[-=*_ ]{3,}", row):
            return ""
        if cells < self.width and (cells >= self.least_width or self.odd_rows == "pad"):
            return row + self.separator * (self.width - cells)
        if cells < self.width:
            return self._skipped(line, cells)
        with_quotes = self._with_quoted_ssid(row)
        if _count_cells(with_quotes, self.separator) == self.width:
            return with_quotes
        kept, *extra = row.rsplit(self.separator, cells - self.width)
        if any(cell.strip() not in ("", '""') for cell in extra):
            return self._skipped(line, cells)
        return kept

    def _skipped(self, line: int, cells: int) -> str:
        if self.odd_rows != "skip":
            error = self._misfit(line, cells)
            advice = [Advice("To leave out such rows", {"odd_rows": "skip"})]
            if 1 < cells < self.width:
                advice.append(Advice("If only blank cells are missing", {"odd_rows": "pad"}))
            raise InputError(error.cause, advice[::-1] if self.are_ragged else advice)
        self.skipped_lines.append(line)
        return ""

    def _with_quoted_ssid(self, row: str) -> str:
        """Loggers seldom quote a network's name, such as `Smith, John`."""
        ssid = re.match(r"(?i)(.*,|)e?ssid(,|$)", self.heading)
        if ssid is None:
            return row
        cells_before = ssid[1].count(",")
        return re.sub(f'^((?:[^,"]*,){{{cells_before}}})([^,"]*(?:, [^,"]*)+)', r'\1"\2"', row)

    def _misfit(self, line: int, cells: int) -> InputError:
        cause = "it is cut short, or is no row of the table"
        if cells > len(self.names):
            cause = "a cell that holds the separator, such as a decimal comma, needs quotes"
        return InputError(f"line {line} has {cells} cells for {len(self.names)} columns: {cause}")

    def _batch(self, arrays: list[Any], lines: Ints, text: str | list[str]) -> Batch | None:
        """The rows less the empty lines."""
        for extra in arrays[len(self.names) :]:
            filled = to_numpy(pc.match_substring_regex(extra, "[^ ]"))
            if filled.any():
                raise self._misfit(lines[filled.argmax()], self.width)
        # Only the rows without a number need a look at the text.
        void = _lack_numbers(arrays, len(lines))
        kept = np.ones(len(lines), np.bool_)
        if void.any():
            every_row = text.split("\n") if isinstance(text, str) else text
            doubted = np.flatnonzero(void)
            rows = [every_row[index].strip(" ") for index in doubted.tolist()]
            kept[doubted] = list(map(bool, rows))
            void[doubted] = list(map(self._is_void, rows))
        if not kept.any():
            return None
        arrays = arrays[: len(self.names)]
        arrays = [array if array.type == NUMBER else times_in_seconds(array) for array in arrays]
        arrays += [pa.nulls(len(lines), TEXT)] * (len(self.names) - len(arrays))
        batch = Batch(arrays, self.names, lines, self.style, void)
        return batch if kept.all() else batch.take(np.flatnonzero(kept))


def _lack_numbers(arrays: list[Any], rows: int) -> Bools:
    lacking = np.ones(rows, np.bool_)
    for array in arrays:
        if array.type == NUMBER:
            lacking &= to_numpy(array.is_null()) if array.null_count else False
            if not lacking.any():
                break
    return lacking
