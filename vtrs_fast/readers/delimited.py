"""CSV and its kin. Arrow splits the cells; this finds the table among titles, notes and blanks."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise, zip_longest
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from vtrs_fast._util.parallel import map_ahead, thread_count
from vtrs_fast.arrays import Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import BLANKS, NumberStyle
from vtrs_fast.readers.header import SEARCHED_ROWS, as_columns, find_header, no_header
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.signal import PAIR
from vtrs_fast.readers.table import Batch, Table, in_seconds, to_numpy
from vtrs_fast.readers.text import Lines
from vtrs_fast.readers.vocabulary import meaning
from vtrs_fast.survey.names import MAC

BLOCK_CHARACTERS = 1 << 20  # while streaming; a whole read is faster with a few times as many
_SURE_DECIMAL = r"(?<![\w.,])(\d+{0}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}){0}\d+)(?![\w.,])"
_AS_TYPED = {"null_values": [" ", *BLANKS], "check_utf8": False}
_TEXT, _NUMBER = pa.string(), pa.float64()
_FORMS = [  # roles, what their first cells must look like, and the type that they then have
    ("ap rssi age", None, _NUMBER),
    ("unknown level", r"(-[\d.,]+|100|0|NA|nan)?", _NUMBER),
    ("scan", r"0|[1-9]\d*", pa.int64()),
    ("time seen", r"\d+[.,]?\d*", _NUMBER),
    ("time", r"\d{4}-\d\d-\d\d[T ][\d:.]+", pa.timestamp("us")),
    ("time", r"\d{4}-\d\d-\d\d[T ][\d:.]+[Z+-].*", pa.timestamp("us", "UTC")),
    ("bssid", None, pa.dictionary(pa.int32(), _TEXT)),
]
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
        layout.format, layout.separator, rest = "text", mark, lines.opening
        if mark != "," and "," in rest and not options.decimal:
            sure = (each for each in ",." if re.search(_SURE_DECIMAL.format(f"[{each}]"), rest))
            layout.decimal = next(sure, "," if mark == ";" else ".")
    layout.header_line = header.line if line else None
    if not (header.line or options.columns) and {"x", "label"} & set(header.names):
        layout.warn(f"there is no header, so the values imply {as_columns(header.names)}")
    shapes = [(cells[0], len(cells) - 1) for _, cells in below[:3]]
    if any(cells[-1] for _, cells in below) and shapes == [(n, len(header.names)) for n in "123"]:
        header.names.insert(0, "")  # R numbers the rows, in a column that has no name
    heading.encode()
    rows, style = [cells for _, cells in below], NumberStyle(layout.decimal, bool(options.decimal))
    # What may become a name stays as typed, and so does a time in a stated format.
    kept = [options.label, options.device, options.scan, options.bssid]
    kept += ["scan", "time"] if layout.streamed else ["time"] * bool(options.time_format)
    columns = islice(zip_longest(header.names, *rows[:8], fillvalue=""), len(header.names))
    types = {at: _type(name, cells, kept) for at, (name, *cells) in enumerate(columns)}
    # A separator at the end of the header, or of every row, makes them differ in width.
    least = max(at + 1 for at, name in enumerate(header.names) if name or not at)
    width = mode([len(cells) for cells in rows if len(cells) >= least] or [len(header.names)])
    body = _Body(header.names, _tidy(heading, mark), mark, least, width, style, types)
    return Table(header.names, style, options, body.batches(lines, skipped + line, layout.streamed))


def _type(name: str, cells: list[str], kept: list[str | None]) -> Any:
    """What Arrow is to parse a column as, going by its name and its first cells."""
    role = meaning(name)[0]
    for roles, form, kind in () if name in kept or role in kept else _FORMS:
        if role in roles.split() and not (form and None in map(re.compile(form).fullmatch, cells)):
            return kind
    return _TEXT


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
    fold = partial(row.sub, lambda m: '{}"{}"'.format(m[1], m[2].replace('"', "")))
    return Lines(lambda size: fold(lines.read(size)), fold(lines.opening))


def _tidy(text: str, mark: str) -> str:
    """Take out the spaces that align cells, which Arrow would keep."""
    if mark == " " and any(odd in f"\n{text}\n" for odd in ("  ", "\n ", " \n")):
        return re.sub(rf"(?m)({_QUOTED})|^ +| +$|(?<= ) +", r"\1", text)
    if '"' in text and f"{mark} " in text and ' "' in text:
        return re.sub(rf'({_QUOTED})|(?<=[{mark}]) +(?=")', r"\1", text)
    return text


def _split(text: str, mark: str, width: int, types: dict[int, Any], point: str) -> list[Any]:
    """The columns of whole lines, as text but for those that have `types`."""
    data = text.encode(errors="surrogateescape")
    # In Arrow's own memory, since its threads may free it while Python exits.
    pa.FixedSizeBufferWriter(buffer := pa.allocate_buffer(len(data))).write(data)
    kinds = {str(at): types.get(at, _TEXT) for at in range(width)}
    table = csv.read_csv(
        pa.BufferReader(buffer),
        csv.ReadOptions(column_names=list(kinds), use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter=mark, newlines_in_values=True, ignore_empty_lines=False),
        csv.ConvertOptions(column_types=kinds, decimal_point=point, **_AS_TYPED),
    )
    return list(table.to_batches()[0].columns)


def _width(row: str, mark: str) -> int:
    return 1 + (re.sub(f"(?<![^{mark}]){_QUOTED}", "", row) if '"' in row else row).count(mark)


def _cells(line: str, mark: str) -> list[str]:
    width = _width(line := _tidy(line, mark), mark)
    limits.require_within(width, limits.COLUMNS, "columns")
    cells = line.split(mark)
    if len(cells) > width:  # a quoted cell holds the separator
        with suppress(pa.ArrowInvalid, UnicodeError):
            cells = pa.concat_arrays(_split(f"{line}\n", mark, width, {}, ".")).to_pylist()
    cells = [cell.strip().strip('"') for cell in cells] if '"' in line else cells
    return list(map(str.strip, cells))


@dataclass
class _Body:
    """The rows below the header, which have from `least` cells to `width`."""

    names: list[str]
    heading: str
    mark: str
    least: int
    width: int
    style: NumberStyle
    types: dict[int, Any]  # until a column holds something else

    def batches(self, lines: Lines, line: int, streamed: bool) -> Iterator[Batch]:
        size = BLOCK_CHARACTERS * (1 if streamed else min(2 + self.width // 128, 8))
        pairs = pairwise(chain(lines.blocks(size), [""]))
        blocks = ((text if more else self._above_footer(text), not more) for text, more in pairs)
        threads, left = 1 if streamed else min(thread_count(None), 4), ""
        for text, ends, arrays in map_ahead(lambda b: (*b, self._plain(b[0])), blocks, threads):
            rows, left = self._untidy(left + text, line) if left or not arrays else (None, "")
            arrays = arrays if rows is None else self._parsed("\n".join([*rows, ""]))
            count = len(arrays[0]) if arrays else 0
            if (rows and not count) or (left and (ends or len(left) > limits.LINE_CHARACTERS)):
                raise InputError(f"line {line + count} has an unclosed quote or a bad cell")
            batch = self._batch(arrays, np.arange(line, line := line + count), rows or text)
            if count and not ends and (batch is None or batch.void.all()):
                limits.require_within(len(text), limits.BLANK_CHARACTERS, "blanks in a row")
            yield from [batch] if batch else []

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
        """The columns of a block in which each line is a row or is empty; else none."""
        # A search for one letter is far quicker than one for the header, and mostly settles it.
        if self.heading and all(map(text.__contains__, [*set(self.heading), self.heading])):
            return []
        if '"' not in (text := _tidy(text, self.mark)):
            return self._parsed(text)
        # An empty line at the end becomes a row, unless a quote is still open.
        arrays, count = self._parsed(f"{text}\n"), text.count("\n")
        return [array[:-1] for array in arrays if len(array) > count]

    def _parsed(self, text: str) -> list[Any]:
        for is_first in (True, False, False):
            try:
                return _split(text, self.mark, self.width, self.types, self.style.decimal)
            except pa.ArrowInvalid as error:
                if not (odd := re.match(r"In CSV column #(\d+)", str(error))):
                    break
                # That column is text from now on, and if another fails too, all are.
                self.types = {a: t for a, t in self.types.items() if is_first and a != int(odd[1])}
        return []

    def _untidy(self, text: str, line: int) -> tuple[list[str], str]:
        """Any other block, as a row or "" for each line, and the start of a row that goes on."""
        # Two stray quotes must not make one cell of all the rows between them.
        cell = f'(?:(?:"(?:[^"\n]|"")*+"|(?!"))[^{self.mark}\n]*+|{_QUOTED} *)'
        pattern = re.compile(f'[^"\n]*+\n|# .*\n|{cell}(?:[{self.mark}]{cell})*+\n')
        text, rows, at = _tidy(text, self.mark), list[str](), 0
        while found := pattern.match(text, at):
            row, at = found[0][:-1], found.end()
            rows += [self._fitted(row, line + len(rows)), *[""] * row.count("\n")]
        return rows, text[at:]

    def _fitted(self, row: str, line: int) -> str:
        """A row may differ from the header by blank cells at the end of either, and no more."""
        # Files joined end to end repeat their header.
        if not row.strip(" ") or row.lstrip("\ufeff") == self.heading:
            return ""
        if (cells := _width(row, self.mark)) == self.width:
            return row
        if row.startswith("# ") or not row.strip(f' "\t{self.mark}'):
            return ""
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

    def _batch(self, arrays: list[Any], lines: Ints, text: str | list[str]) -> Batch | None:
        """The rows less the empty lines. Only those without a number need a look at the text."""
        for extra in arrays[len(self.names) :]:
            if (filled := to_numpy(pc.match_substring_regex(extra, "[^ ]"))).any():
                raise self._misfit(lines[filled.argmax()], self.width)
        void, kept = np.ones((2, len(lines)), np.bool_)
        for array in (array for array in arrays if array.type == _NUMBER):
            if not (void := void & (array.null_count > 0 and to_numpy(array.is_null()))).any():
                break
        if len(doubted := np.flatnonzero(void)):
            rows = text.split("\n") if isinstance(text, str) else text
            rows = [rows[at].strip(" ") for at in doubted.tolist()]
            kept[doubted] = list(map(bool, rows))
            void[doubted] = [not row.strip(f' "{self.mark}') for row in rows]
        arrays = [a if a.type == _NUMBER else in_seconds(a) for a in arrays[: len(self.names)]]
        arrays += [pa.nulls(len(lines), _TEXT)] * (len(self.names) - len(arrays))
        batch = Batch(arrays, self.names, lines, self.style, void)
        return (batch if kept.all() else batch.take(np.flatnonzero(kept))) if kept.any() else None
