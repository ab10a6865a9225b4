"""Finds the table in a text, among titles, notes and blanks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile, zip_longest
from statistics import mode
from typing import Any, NamedTuple

import pyarrow as pa

from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.columns.contents import ANY_MAC, MAC_AND_READING
from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.files.source import Lines, require_unicode
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, listed_names, option
from vtrs_fast.readers.tables.header import SEARCHED_ROWS, Header, Row, find_header, width_of
from vtrs_fast.readers.tables.headerless import ImpliedNames
from vtrs_fast.readers.tables.table import Batch, Table
from vtrs_fast.readers.tables.text_rows import NUMBER, TEXT, TextRows, cells_of, without_padding
from vtrs_fast.readers.values.cells import NumberStyle
from vtrs_fast.survey.names import MAC
from vtrs_fast.text import counted

_SEPARATOR_NAMES = {"\t": "tab", " ": "space"}
# A number in which the mark `{0}` cannot be one that groups thousands.
_SURE_DECIMAL = r"(?<![\w.,])(\d+{0}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}){0}\d+)(?![\w.,])"
_BEFORE_MACS = re.compile(rf'(?i)(?:(?!{MAC})[^"]){{0,200}}?([\t;,| ]) ?(?=[\w(=]{{0,24}}?{MAC})')
_REMARKS = re.compile(r"\A(?:[#%].*\n(?=[#%]))+")
_TYPED_ROWS = 8
# Roles, what their first cells must look like, and the type that Arrow then parses them as.
_TYPES = [
    (("ap", "rssi", "age"), re.compile(".*", re.DOTALL), NUMBER),
    (("unknown", "level"), re.compile(r"(-[\d.,]+|100|0|NA|nan)?"), NUMBER),
    (("scan",), re.compile(r"0|[1-9]\d*"), pa.int64()),
    (("time", "seen"), re.compile(r"\d+[.,]?\d*"), NUMBER),
    (("time",), re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+"), pa.timestamp("us")),
    (("time",), re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.]+[Z+-].*"), pa.timestamp("us", "UTC")),
    (("bssid",), re.compile(".*", re.DOTALL), pa.dictionary(pa.int32(), TEXT)),
]


class _Reading(NamedTuple):
    """The first rows as one separator splits them."""

    separator: str
    rows: list[Row]
    header: Header | None
    implied: ImpliedNames | None = None


def text_table(lines: Lines, options: ReadOptions, layout: Layout) -> Table:
    """The table in delimited text, such as CSV."""
    lines = _with_a_cell_for_each_scan(lines)
    stated = {name: mark for mark, name in _SEPARATOR_NAMES.items()}.get(str(options.separator))
    if options.separator is not None:
        separators = [stated or options.separator]
    else:  # spaces are far more often inside cells, so they separate only where nothing else can
        # Of the comments at the top, the last may be the header.
        table = _REMARKS.sub("", lines.opening)
        separators = [mark for mark in "\t;,|" if mark in table] or [" "]
    return _table(lines, separators, options, layout, is_typed=True)


def table_of_rows(
    rows: Iterable[Sequence[Any]], options: ReadOptions, layout: Layout, first_line: int = 1
) -> Table:
    """Rows of values are read as the text that they would be saved as, so that all read alike."""
    decimal = layout.decimal

    def cell(value: Any) -> str:
        if type(value) is float:
            return repr(value).removesuffix(".0").replace(".", decimal)
        text = "" if value is None else str(getattr(value, "value", value))  # of an error cell
        if text.isprintable() and '"' not in text:
            return text
        on_one_line = " ".join(text.splitlines())
        return '"' + on_one_line.replace('"', '""') + '"'

    texts = ("\t".join(map(cell, row)) + "\n" for row in rows)
    lines = Lines(lambda size: "".join(islice(texts, 1 + size // 64)))
    return _table(lines, ["\t"], options, layout, is_typed=False, first_line=first_line)


def _table(
    lines: Lines,
    separators: list[str],
    options: ReadOptions,
    layout: Layout,
    is_typed: bool,
    first_line: int = 1,
) -> Table:
    top = lines.opening.split("\n", 4 * SEARCHED_ROWS)[: 4 * SEARCHED_ROWS]
    filled = [(number, text) for number, text in enumerate(top, 1) if text][:SEARCHED_ROWS]
    reading, header = _best_reading(filled, separators, options, layout)
    separator, below = reading.separator, reading.rows[header.rows_above :]
    if not below and len(filled) == SEARCHED_ROWS:
        raise ImpliedNames(reading.rows, options, layout).refusal()
    heading = top[header.line - 1] if header.line else ""
    require_unicode(heading)
    if below and heading.startswith("# ") and len(below[0].cells) == 1 < len(header.names):
        separator, below = " ", []  # as in Anyplace's logs, whose header alone has commas

    skipped = below[0].line - 1 if below else filled[header.rows_above - 1][0]
    lines.opening = "".join(lines.opening.split("\n", skipped)[skipped:])
    if is_typed:
        layout.separator = separator
        layout.options["separator"] = _SEPARATOR_NAMES.get(reading.separator, reading.separator)
        layout.decimal = options.decimal or _decimal_mark(lines.opening, separator)
    if layout.format in ("text", "excel"):
        layout.header_line = header.line
        layout.options["header_line"] = header.line or 0
    if reading.implied is not None and any(header.names):
        _note_implied_names(reading.implied, layout)

    names, rows = header.names, [row.cells for row in below]
    if _has_row_names(names, rows):
        names.insert(0, "")
    # A separator at the end of the header, or of every row, makes them differ in width.
    least_width = max(width_of(names), 1)
    width = mode([len(cells) for cells in rows if len(cells) >= least_width] or [len(names)])
    style = NumberStyle.of(options, layout.decimal)
    types = _column_types(names, rows, options, layout)
    heading = without_padding(heading, separator)
    are_ragged = 4 * sum(1 < len(cells) < least_width for cells in rows) > max(len(rows), 4)
    body = TextRows(
        names, heading, separator, least_width, width, style, types, options.odd_rows, are_ragged
    )

    def batches() -> Iterator[Batch]:
        kept = 0
        for batch in body.batches(lines, skipped + first_line, layout.purpose.is_log):
            kept += len(batch)
            yield batch
        if left_out := body.skipped_lines:
            rows_of = f"{counted(len(left_out), 'row')} of the wrong length"
            if 4 * len(left_out) > max(kept, 4):
                raise InputError(f"{rows_of} are too many to leave out; see line {left_out[0]}")
            layout.warn(f"left out {rows_of}, first on line {left_out[0]}")

    return Table(names, style, options, batches())


def _best_reading(
    lines: list[tuple[int, str]], separators: list[str], options: ReadOptions, layout: Layout
) -> tuple[_Reading, Header]:
    """The separator is the one that gives the best header."""
    readings = []
    for separator in separators:
        rows = [Row(number, cells_of(text, separator)) for number, text in lines]
        if separator == " " and not options.header_line:
            rows = _without_remarks(rows)
        readings.append(_find_names(separator, rows, options, layout))
    fewest_names = 2 if len(separators) > 1 else 1
    headed = [(each, each.header) for each in readings if each.header]
    usable = [(each, header) for each, header in headed if len(header.names) >= fewest_names]
    if usable:
        return max(usable, key=lambda pair: pair[1].weight)

    for _, text in lines:
        require_unicode(text)  # or else it is in a code page, or is no text
    rows = max(readings, key=lambda each: sum(len(row.cells) for row in each.rows)).rows
    if options.columns is not None and rows:
        line, cells = max(rows, key=lambda row: width_of(row.cells))
        given = f"{option('columns')} has {len(options.names('columns'))} names"
        raise InputError(f"{given}, but line {line} has {width_of(cells)} cells")
    if options.header_line:
        raise InputError(f"{option('header_line', options.header_line)} is not a header's line")
    raise ImpliedNames(rows, options, layout).refusal()


def _without_remarks(rows: list[Row]) -> list[Row]:
    """Between spaces, any sentence looks like a header. A comment must fit the rows to be one."""
    comments = list(takewhile(lambda row: "".join(row.cells).startswith(("#", "%")), rows))
    others = rows[len(comments) :]
    if not others:
        return rows
    width = len(others[0].cells)
    fitting = [row for row in comments if len(row.cells) - (row.cells[0] in ("#", "%")) == width]
    return fitting + others


def _find_names(separator: str, rows: list[Row], options: ReadOptions, layout: Layout) -> _Reading:
    header = find_header(rows, options.header_line)
    if stated := options.names("columns"):
        limits.require_within(len(stated), limits.COLUMNS, "columns")
        fitting = sum(width_of(row.cells) == len(stated) for row in rows)
        line, rows_above = (header.line, header.rows_above) if header else (None, 0)
        return _Reading(
            separator, rows, Header(stated, line, rows_above, fitting) if fitting else None
        )
    if header is not None or options.header_line or not rows:
        return _Reading(separator, rows, header)
    if layout.purpose.positions_only:
        width = max(width_of(row.cells) for row in rows)
        return _Reading(separator, rows, Header([""] * width, None, 0, width))
    implied = ImpliedNames(rows, options, layout)
    if not implied.is_clear:
        return _Reading(separator, rows, None)
    weight = 1 if any(implied.names) else len(implied.names)
    return _Reading(separator, rows, Header(implied.names, None, 0, weight), implied)


def _note_implied_names(implied: ImpliedNames, layout: Layout) -> None:
    columns = listed_names(implied.names)
    layout.options["columns"] = columns
    layout.state.unconfirmed_label_error = implied.label_doubt()
    if {"x", "label"} & set(implied.names) and not layout.purpose.is_log:
        layout.warn(f"there is no header, so the values imply {option('columns', columns)}")


def _decimal_mark(text: str, separator: str) -> str:
    if separator == "," or "," not in text:
        return "."
    for mark in ",.":
        if re.search(_SURE_DECIMAL.format(f"[{mark}]"), text):
            return mark
    return "," if separator == ";" else "."


def _has_row_names(names: list[str], rows: list[list[str]]) -> bool:
    """R numbers the rows, in a column that has no name."""
    if len(rows) < 3 or not any(cells[-1] for cells in rows):
        return False
    numbered = enumerate(rows[:3], 1)
    return all(cells[0] == str(n) and len(cells) == len(names) + 1 for n, cells in numbered)


def _column_types(
    names: list[str], rows: list[list[str]], options: ReadOptions, layout: Layout
) -> dict[int, Any]:
    """What Arrow is to parse each column as, going by its name and its first cells."""
    # What may become a name stays as typed, and so does a time in a stated format.
    as_typed = {
        name for role in ("label", "device", "scan", "bssid") for name in options.names(role)
    }
    # A stream gives each scan of a long table its id or its time, as typed.
    is_wide = sum(role_of(name) == "ap" for name in names) > 2
    roles_as_typed = {"scan", "time"} if layout.purpose.is_log and not is_wide else set()
    if options.time_format:
        roles_as_typed.add("time")
    types = {}
    columns = islice(zip_longest(names, *rows[:_TYPED_ROWS], fillvalue=""), len(names))
    for column, (name, *cells) in enumerate(columns):
        role = role_of(name)
        if name in as_typed or role in roles_as_typed:
            continue
        for roles, form, arrow_type in _TYPES:
            if role in roles and all(map(form.fullmatch, cells)):
                types[column] = arrow_type
                break
    return types


def _with_a_cell_for_each_scan(lines: Lines) -> Lines:
    """Where rows go on for as long as their scans, each scan becomes one quoted cell."""
    if not ANY_MAC.search(lines.opening, 0, 20_000):
        return lines
    top = lines.opening[:20_000].split("\n")[:20]
    starts = [found for found in map(_BEFORE_MACS.match, top) if found]
    if not starts:
        return lines
    start, separator = starts[0][0], starts[0][1]
    rows = [found.string for found in starts]
    widths = {row.count(separator) for row in rows}
    are_ragged = len(widths) > 1 and separator in top[0]
    list_scans = any(len(MAC_AND_READING.findall(row)) > 2 for row in rows)
    has_other_separators = bool(set(start) & set("\t;,|") - {separator})
    if not (are_ragged and list_scans) or has_other_separators:
        return lines
    fixed_cells = min(start.count(separator), top[0].count(separator))
    row = re.compile(f"(?m)^((?:[^{separator}\n]*[{separator}]){{{fixed_cells}}})(.*)")

    def quote(found: re.Match[str]) -> str:
        return found[1] + '"' + found[2].replace('"', "") + '"'

    return Lines(lambda size: row.sub(quote, lines.read(size)), row.sub(quote, lines.opening))
