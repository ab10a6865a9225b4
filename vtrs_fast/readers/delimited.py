"""CSV and its kin. Arrow splits the cells; this finds the table among titles, notes and blanks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, pairwise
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
from vtrs_fast.readers.table import Batch, Table, to_numpy
from vtrs_fast.readers.text import Lines
from vtrs_fast.readers.vocabulary import meaning
from vtrs_fast.runtime.parallel import map_ahead, thread_count
from vtrs_fast.survey.names import MAC

BLOCK_CHARACTERS = 1 << 20  # while streaming; a whole read is faster with a few times as many
_SURE_DECIMAL = r"(?<![\w.,])(\d+{0}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}){0}\d+)(?![\w.,])"
_NUMERIC = ("ap", "rssi", "age")
_AS_TYPED = {"check_utf8": False, "strings_can_be_null": True}
_QUOTED = r'"(?:[^"]|"")*+"'
_BEFORE_A_SCAN = re.compile(rf'(?i)(?:(?!{MAC})[^"]){{0,200}}?([\t;,| ]) ?(?={MAC})')
_NOTE = r'(?:"[^"\n]*|[^{0}\n]*)[^\W\d]{{2}}[:,.]? +[^\s{0}](?:[^"\n]*"|[^{0}\n]*)'


def delimited_table(source: Lines | Iterable[Any], options: ReadOptions, layout: Layout) -> Table:
    """Rows of values are read as the CSV that they would be saved as, so that all read alike."""
    lines = _folded(source) if isinstance(source, Lines) else _saved(source, layout.decimal)
    opening, line = lines.opening, int(layout.format != "json")  # whose names are on no line
    top = opening.split("\n", 4 * SEARCHED_ROWS)[: 4 * SEARCHED_ROWS]
    head = [(number, text) for number, text in enumerate(top, 1) if text][:SEARCHED_ROWS]

    # The separator is the one that gives the best header. Spaces are far more often inside cells,
    # so they separate only where nothing else can.
    marks = ["\t"] if layout.format else [mark for mark in "\t;,|" if mark in opening] or [" "]
    heads = {mark: [(number, _cells(text, mark)) for number, text in head] for mark in marks}
    headers = {mark: each for mark in marks if (each := find_header(heads[mark], options))}
    if not (usable := [mark for mark in headers if len(headers[mark].names) > (len(marks) > 1)]):
        opening.encode()  # or else it is in a code page, or is no text
        raise no_header(max(heads.values(), key=lambda rows: sum(len(c) for _, c in rows)), options)
    header = headers[mark := max(usable, key=lambda mark: headers[mark].weight)]
    heading, below = top[header.line - 1] if header.line else "", heads[mark][header.rows_above :]
    if not below and len(head) == SEARCHED_ROWS:
        raise no_header(heads[mark], options)
    if below and heading.startswith("# ") and len(below[0][1]) == 1 < len(header.names):
        mark, below = " ", []  # as in Anyplace's logs, whose header alone has commas
    skipped = below[0][0] - 1 if below else head[header.rows_above - 1][0]
    lines.opening = "".join(opening.split("\n", skipped)[skipped:])
    if not layout.format:
        layout.format, layout.separator, body = "text", mark, lines.opening
        if mark != "," and "," in body and not options.decimal:
            sure = (each for each in ",." if re.search(_SURE_DECIMAL.format(f"[{each}]"), body))
            layout.decimal = next(sure, "," if mark == ";" else ".")
    layout.header_line = header.line if line else None
    if not (header.line or options.columns) and {"x", "label"} & set(header.names):
        layout.warn(f"there is no header, so the values imply {as_columns(header.names)}")
    shapes = [(cells[0], len(cells) - 1) for _, cells in below[:3]]
    if any(cells[-1] for _, cells in below) and shapes == [(n, len(header.names)) for n in "123"]:
        header.names.insert(0, "")  # R numbers the rows, in a column that has no name
    # A separator at the end of the header, or of every row, makes them differ in width.
    least = max(at + 1 for at, name in enumerate(header.names) if name or not at)
    widths = Counter(len(cells) for _, cells in below if len(cells) >= least)
    width = widths.most_common(1)[0][0] if widths else len(header.names)
    heading.encode()
    style = NumberStyle(layout.decimal, bool(options.decimal))
    named = enumerate(header.names if style.decimal == "." else ())
    readings = [at for at, n in named if n != options.label and meaning(n)[0] in _NUMERIC]
    reader = _Body(lines, header.names, _tidy(heading, mark), mark, least, width, style, readings)
    return Table(header.names, style, options, reader.batches(skipped + line, layout.streamed))


def _saved(rows: Iterable[Any], decimal: str) -> Lines:
    def cell(value: Any) -> str:
        if type(value) is float:
            return repr(value).removesuffix(".0").replace(".", decimal)
        text = "" if value is None else str(getattr(value, "value", value))  # of an error cell
        is_plain = text.isprintable() and '"' not in text
        return text if is_plain else '"{}"'.format(" ".join(text.splitlines()).replace('"', '""'))

    texts = ("\t".join(map(cell, row)) + "\n" for row in rows)
    return Lines(lambda size: "".join(islice(texts, 1 + size // 64)))


def _folded(lines: Lines) -> Lines:
    """Where rows go on for as long as their scans, each scan becomes one cell."""
    top = lines.opening[:20_000].split("\n")[:20]
    if not (found := [each for each in map(_BEFORE_A_SCAN.match, top) if each]):
        return lines
    start, mark, rows = found[0][0], found[0][1], [each.string for each in found]
    is_ragged = len({row.count(mark) for row in rows}) > 1 and mark in top[0]
    is_listing = is_ragged and any(len(PAIR.findall(row)) > 2 for row in rows)
    if not is_listing or set(start) & set("\t;,|") - {mark}:
        return lines
    fixed = min(start.count(mark), top[0].count(mark))
    row = re.compile(f"(?m)^((?:[^{mark}\n]*[{mark}]){{{fixed}}})(.*)")
    return lines.replaced(row, lambda m: '{}"{}"'.format(m[1], m[2].replace('"', "")))


def _tidy(text: str, mark: str) -> str:
    """Take out the spaces that align cells, which Arrow would keep."""
    if mark == " " and any(odd in f"\n{text}\n" for odd in ("  ", "\n ", " \n")):
        return re.sub(rf"(?m)({_QUOTED})|^ +| +$|(?<= ) +", r"\1", text)
    if '"' in text and f"{mark} " in text and ' "' in text:
        return re.sub(rf'({_QUOTED})|(?<=[{mark}]) +(?=")', r"\1", text)
    return text


def _split(text: str, mark: str, width: int, numbers: Iterable[int] = ()) -> list[Any]:
    """The columns of whole lines, as text but for the `numbers`."""
    data, names = text.encode(errors="surrogateescape"), list(map(str, range(width)))
    # In Arrow's own memory, since its threads may free it while Python exits.
    pa.FixedSizeBufferWriter(buffer := pa.allocate_buffer(len(data))).write(data)
    types = dict.fromkeys(names, pa.string()) | dict.fromkeys(map(str, numbers), pa.float64())
    table = csv.read_csv(
        pa.BufferReader(buffer),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter=mark, newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=types, null_values=["", " ", "  "], **_AS_TYPED),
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
    readings: list[int]  # the columns that Arrow parses as numbers, until one holds another thing

    def batches(self, line: int, streamed: bool) -> Iterator[Batch]:
        size = BLOCK_CHARACTERS * (1 if streamed else min(2 + self.width // 32, 8))
        pairs = pairwise(chain(self.lines.blocks(size), [""]))
        blocks = ((text if more else self._above_footer(text), not more) for text, more in pairs)
        threads, left = 1 if streamed else min(thread_count(None), 4), ""
        for text, ends, arrays in map_ahead(lambda b: (*b, self._plain(b[0])), blocks, threads):
            count = len(arrays[0]) if arrays and not left else 0
            batch = self._batch(arrays, np.arange(line, line + count)) if count else None
            if batch is None or batch.void is not None:
                count, batch, left = self._untidy(left + text, line)
            if left and (ends or len(left) > limits.LINE_CHARACTERS):
                raise InputError(f"line {line + count} has an unclosed quote or a bad cell")
            if count and not ends and (batch is None or np.all(batch.void)):
                limits.require_within(len(text), limits.BLANK_CHARACTERS, "blanks in a row")
            yield from [batch] if batch else []
            line += count

    def _above_footer(self, text: str) -> str:
        """The text less a footer: phrases alone in the first column, below a blank row."""
        rows, blank = text[-4000:].rstrip("\n").split("\n"), f' "{self.mark}'
        note, end = re.compile(_NOTE.format(self.mark.strip() or "\t")), len(rows)
        for at in range(len(rows) - 1, 0, -1):
            row = rows[at].rstrip(f" {self.mark}")
            if row and (len(row) > 300 or not note.fullmatch(row)):
                break
            end = at - 1 if row and not rows[at - 1].strip(blank) else end
        return text[:-4000] + "\n".join([*rows[:end], ""])

    def _plain(self, text: str) -> list[Any]:
        """The columns of a block in which each line is a row of the table; else none."""
        # A search for one letter is far quicker than one for the header, and mostly settles it.
        if self.heading and all(map(text.__contains__, [*set(self.heading), self.heading])):
            return []
        # An empty line at the end becomes a row, unless a quote is still open.
        text = _tidy(text, self.mark) + "\n" * (has_quotes := '"' in text)
        for numbers in (self.readings, [])[: 1 + bool(self.readings)]:
            with suppress(pa.ArrowInvalid):
                arrays, self.readings = _split(text, self.mark, self.width, numbers), numbers
                if not has_quotes or len(arrays[0]) == text.count("\n"):
                    return [array[:-1] for array in arrays] if has_quotes else arrays
        return []

    def _untidy(self, text: str, line: int) -> tuple[int, Batch | None, str]:
        """Any other block: its count of lines, its rows, and the start of one that goes on."""
        # Two stray quotes must not make one cell of all the rows between them.
        cell = f'(?:(?:"(?:[^"\n]|"")*+"|(?!"))[^{self.mark}\n]*+|{_QUOTED} *)'
        pattern = re.compile(f'[^"\n]*+\n|# .*\n|{cell}(?:[{self.mark}]{cell})*+\n')
        text, rows, numbers, at, number = _tidy(text, self.mark), [], [], 0, line
        while found := pattern.match(text, at):
            if (row := self._fitted(found[0][:-1], number)) is not None:
                rows.append(row)
                numbers.append(number)
            at, number = found.end(), number + found[0].count("\n")
        arrays = rows and _split("\n".join([*rows, ""]), self.mark, self.width)
        return number - line, self._batch(arrays, np.array(numbers)) if rows else None, text[at:]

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
        for extra in arrays[len(self.names) :]:
            if extra.null_count < len(extra):
                raise self._misfit(lines[to_numpy(extra.is_valid()).argmax()], self.width)
        arrays = (arrays + [pa.nulls(len(lines), pa.string())] * len(self.names))[: len(self.names)]
        void = np.full(len(lines), all(array.null_count for array in arrays))
        for array in (array for array in arrays if void.any()):
            void &= to_numpy(array.is_null())
        return Batch(arrays, self.names, lines, self.style, void if void.any() else None)
