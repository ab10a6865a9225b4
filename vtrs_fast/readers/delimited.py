"""CSV and its kin. Arrow splits the cells; this finds the table among titles, notes and blanks."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from vtrs_fast.arrays import Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import NumberStyle
from vtrs_fast.readers.header import SEARCHED_ROWS, as_columns, find_header, no_header
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.roles import PAIR
from vtrs_fast.readers.table import Batch, Table, is_valid
from vtrs_fast.readers.text import Lines, utf8
from vtrs_fast.survey.names import MAC

BLOCK_CHARACTERS = 1 << 20  # while streaming; a whole read is faster with eight times as many
_SURE_DECIMAL = r"(?<![\w.,])(\d+{0}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}){0}\d+)(?![\w.,])"
_QUOTED = r'"(?:[^"]|"")*+"'
_BEFORE_A_SCAN = re.compile(rf'(?i)(?:(?!{MAC})[^"]){{0,200}}?([\t;,| ]) ?(?={MAC})')
_NOTE = r'(?:"[^"\n]*|[^{0}\n]*)[^\W\d]{{2}}[:,.]? +[^\s{0}](?:[^"\n]*"|[^{0}\n]*)'


def delimited_table(lines: Lines, options: ReadOptions, layout: Layout, line: int = 1) -> Table:
    """The table in text whose first line has this number."""
    opening = lines.block(1 << 14)
    while opening.count("\n") < 8 and len(opening) < 1 << 20 and not lines.ended:
        opening += lines.block(1 << 14)
    if not layout.format and (fold := _folding(opening)):
        opening, rest = fold(opening), lines
        lines = Lines(iter(lambda: fold(rest.block(BLOCK_CHARACTERS)), ""))
    top = opening.split("\n", 4 * SEARCHED_ROWS)[: 4 * SEARCHED_ROWS]
    head = [(number, text) for number, text in enumerate(top, 1) if text][:SEARCHED_ROWS]

    # The separator is the one that gives the best header. Spaces are far more often inside cells,
    # so they separate only where nothing else can.
    marks = ["\t"] if layout.format else [mark for mark in "\t;,|" if mark in opening] or [" "]
    heads = {mark: [(number, _cells(text, mark)) for number, text in head] for mark in marks}
    headers = {mark: each for mark in marks if (each := find_header(heads[mark], options))}
    if not (usable := [mark for mark in headers if len(headers[mark].names) > (len(marks) > 1)]):
        utf8(opening)
        raise no_header(max(heads.values(), key=lambda rows: sum(len(c) for _, c in rows)), options)
    header = headers[mark := max(usable, key=lambda mark: headers[mark].weight)]
    heading, below = top[header.line - 1] if header.line else "", heads[mark][header.rows_above :]
    if not below and len(head) == SEARCHED_ROWS:
        raise no_header(heads[mark], options)
    if below and heading.startswith("# ") and len(below[0][1]) == 1 < len(header.names):
        mark, below = " ", []  # as in Anyplace's logs, whose header alone has commas
    skipped = below[0][0] - 1 if below else head[header.rows_above - 1][0]
    lines.put_back(body := "".join(opening.split("\n", skipped)[skipped:]))
    if not layout.format:
        layout.format, layout.separator = "text", mark
        layout.decimal = options.decimal or _decimal_mark(body, mark)
    layout.header_line = header.line if line else None
    if not (header.line or options.columns) and {"x", "label"} & set(header.names):
        layout.warn(f"there is no header, so the values imply {as_columns(header.names)}")
    # A separator at the end of the header, or of every row, makes them differ in width.
    least = max(at + 1 for at, name in enumerate(header.names) if name or not at)
    widths = Counter(len(cells) for _, cells in below if len(cells) >= least)
    width = widths.most_common(1)[0][0] if widths else len(header.names)
    utf8(heading)
    style = NumberStyle(layout.decimal, bool(options.decimal))
    reader = _Body(lines, header.names, _tidy(heading, mark), mark, least, width, style)
    return Table(header.names, style, reader.batches(skipped + line, 1 if layout.streamed else 8))


def rows_as_lines(rows: Iterable[Sequence[Any]], decimal: str) -> Lines:
    """Rows of Python values as the text that they would be saved as, one line each."""

    def cell(value: Any) -> str:
        if type(value) is float:
            return repr(value).removesuffix(".0").replace(".", decimal)
        text = "" if value is None else str(getattr(value, "value", value))  # of an error cell
        is_plain = text.isprintable() and '"' not in text
        return text if is_plain else '"{}"'.format(" ".join(text.splitlines()).replace('"', '""'))

    texts = ("\t".join(map(cell, row)) + "\n" for row in rows)
    return Lines(iter(lambda: "".join(islice(texts, 64)), ""))


def _folding(opening: str) -> Callable[[str], str] | None:
    """Where rows go on for as long as their scans, a way to make each scan one cell."""
    top = opening[:20_000].split("\n")[:20]
    if not (found := [each for each in map(_BEFORE_A_SCAN.match, top) if each]):
        return None
    start, mark, rows = found[0][0], found[0][1], [each.string for each in found]
    is_ragged = len({row.count(mark) for row in rows}) > 1 and mark in top[0]
    is_listing = is_ragged and any(len(PAIR.findall(row)) > 2 for row in rows)
    if not is_listing or set(start) & set("\t;,|") - {mark}:
        return None
    fixed = min(start.count(mark), top[0].count(mark))
    row = re.compile(f"(?m)^((?:[^{mark}\n]*[{mark}]){{{fixed}}})(.*)")
    return lambda text: row.sub(lambda m: '{}"{}"'.format(m[1], m[2].replace('"', "")), text)


def _decimal_mark(text: str, separator: str) -> str:
    if separator == "," or "," not in text:
        return "."
    sure = (mark for mark in ",." if re.search(_SURE_DECIMAL.format(re.escape(mark)), text))
    return next(sure, "," if separator == ";" else ".")


def _tidy(text: str, mark: str) -> str:
    """Take out the spaces that align cells, which Arrow would keep."""
    if mark == " " and any(odd in f"\n{text}\n" for odd in ("  ", "\n ", " \n")):
        return re.sub(rf"(?m)({_QUOTED})|^ +| +$|(?<= ) +", r"\1", text)
    if '"' in text and f"{mark} " in text and ' "' in text:
        return re.sub(rf'({_QUOTED})|(?<=[{mark}]) +(?=")', r"\1", text)
    return text


def _split(text: str, mark: str, width: int) -> list[Any]:
    """The columns of whole lines, as text."""
    data, names = text.encode(errors="surrogateescape"), list(map(str, range(width)))
    # In Arrow's own memory, since its threads may free it while Python exits.
    pa.FixedSizeBufferWriter(buffer := pa.allocate_buffer(len(data))).write(data)
    table = csv.read_csv(
        pa.BufferReader(buffer),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter=mark, newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=False,
            null_values=["", " ", "  "],
            strings_can_be_null=True,
        ),
    )
    return list(table.combine_chunks().to_batches()[0].columns)


def _width(row: str, mark: str) -> int:
    return 1 + (re.sub(f"(?<![^{mark}]){_QUOTED}", "", row) if '"' in row else row).count(mark)


def _cells(line: str, mark: str) -> list[str]:
    width = _width(line := _tidy(line, mark), mark)
    limits.require_within(width, limits.COLUMNS, "columns")
    cells = line.split(mark)
    if len(cells) > width:  # a quoted cell holds the separator
        with suppress(pa.ArrowInvalid, UnicodeError):
            cells = pa.concat_arrays(_split(f"{line}\n", mark, width)).to_pylist()
    if '"' in line:
        cells = [(cell or "").strip().strip('"') for cell in cells]
    return list(map(str.strip, cells))


@dataclass
class _Body:
    """The rows below the header, which have from `least` cells to `width`."""

    lines: Lines
    names: list[str]
    heading: str
    mark: str
    least: int
    width: int
    style: NumberStyle

    def batches(self, line: int, scale: int) -> Iterator[Batch]:
        size = usual = scale * BLOCK_CHARACTERS
        while text := self.lines.block(size):
            text = _tidy(self._above_footer(text) if self.lines.ended else text, self.mark)
            count, batch = self._plain(text, line) or self._untidy(text, line)
            if not self.lines.ended and count and (batch is None or np.all(batch.void)):
                limits.require_within(len(text), limits.BLANK_CHARACTERS, "blanks in a row")
            yield from [batch] if batch else []
            # A quoted cell that outlasts a block gets a larger one.
            size, line = usual if count else 2 * size, line + count

    def _above_footer(self, text: str) -> str:
        """The text less a footer: phrases alone in the first column, below a blank row."""
        rows, blank = text[-4000:].removesuffix("\n").split("\n"), f' "{self.mark}'
        note, end = re.compile(_NOTE.format(self.mark.strip() or "\t")), len(rows)
        for at in range(len(rows) - 1, 0, -1):
            row = rows[at].rstrip(f" {self.mark}")
            if row and (len(row) > 300 or not note.fullmatch(row)):
                break
            end = at - 1 if row and not rows[at - 1].strip(blank) else end
        if end < len(rows):
            return text[:-4000] + "\n".join([*rows[:end], ""])
        return text if text.endswith("\n") else f"{text}\n"

    def _plain(self, text: str, line: int) -> tuple[int, Batch] | None:
        """A block in which each line is a row of the table, and how many lines it has."""
        if self.heading and self.heading in text:
            return None
        try:  # an empty line at the end becomes a row, unless a quote is still open
            arrays = _split(text + "\n" * (has_quotes := '"' in text), self.mark, self.width)
        except pa.ArrowInvalid:
            return None
        if (count := len(arrays[0]) - has_quotes) != (text.count("\n") if has_quotes else count):
            return None
        arrays = [array.slice(0, count) for array in arrays] if has_quotes else arrays
        batch = self._batch(arrays, np.arange(line, line + count))
        return (count, batch) if batch.void is None else None

    def _untidy(self, text: str, line: int) -> tuple[int, Batch | None]:
        """The same for a block with blank lines, comments, uneven rows or line breaks in cells."""
        # Two stray quotes must not make one cell of all the rows between them.
        cell = f'(?:(?:"(?:[^"\n]|"")*+"|(?!"))[^{self.mark}\n]*+|{_QUOTED} *)'
        pattern = re.compile(f'[^"\n]*+\n|# .*\n|{cell}(?:[{self.mark}]{cell})*+\n')
        rows, numbers, at, number = [], [], 0, line
        while found := pattern.match(text, at):
            if (row := self._fitted(found[0][:-1], number)) is not None:
                rows.append(row)
                numbers.append(number)
            at, number = found.end(), number + found[0].count("\n")
        if at < len(text) and (self.lines.ended or len(text) - at > limits.LINE_CHARACTERS):
            raise InputError(f"line {number} has an unclosed quote or a bad cell")
        self.lines.put_back(text[at:])
        if not rows:
            return number - line, None
        arrays = _split("\n".join([*rows, ""]), self.mark, self.width)
        return number - line, self._batch(arrays, np.array(numbers, np.int64))

    def _fitted(self, row: str, line: int) -> str | None:
        """A row may differ from the header by blank cells at the end of either, and no more."""
        # Files joined end to end repeat their header.
        if not row.strip(" ") or row.lstrip("\ufeff") == self.heading:
            return None
        if (cells := _width(row, self.mark)) == self.width:
            return row
        if row.startswith("# ") or not row.strip(f' "\t{self.mark}'):
            return None
        if self.least <= cells < self.width:
            return row + self.mark * (self.width - cells)
        if cells > self.width and (ssid := re.match(r"(?i)(.*,|)e?ssid(,|$)", self.heading)):
            # Loggers seldom quote a network's name, such as `Smith, John`.
            name = f'^((?:[^,"]*,){{{ssid[1].count(",")}}})([^,"]*(?:, [^,"]*)+)'
            if _width(mended := re.sub(name, r'\1"\2"', row), self.mark) == self.width:
                return mended
        kept, *extra = row.rsplit(self.mark, max(cells - self.width, 0))
        if not extra or not {cell.strip() for cell in extra} <= {"", '""'}:
            raise self._misfit(line, cells)
        return kept

    def _misfit(self, line: int, cells: int) -> InputError:
        cause = "it is cut short, or is no row of the table"
        if cells > len(self.names):
            cause = "a cell that holds the separator, such as a decimal comma, needs quotes"
        return InputError(f"line {line} has {cells} cells for {len(self.names)} columns: {cause}")

    def _batch(self, arrays: list[Any], lines: Ints) -> Batch:
        for filled in map(is_valid, arrays[len(self.names) :]):
            if filled.any():
                raise self._misfit(lines[filled.argmax()], self.width)
        arrays += [pa.nulls(len(lines), pa.string())] * (len(self.names) - len(arrays))
        void = np.ones(len(lines), np.bool_)
        for array in sorted(arrays, key=lambda array: array.null_count):
            if not (void := void & ~is_valid(array)).any():
                break
        arrays = arrays[: len(self.names)]
        return Batch(arrays, self.names, lines, self.style, void if void.any() else None)
