"""JSON: a record on each line, an array of records, or a document with records anywhere inside."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from vtrs_fast.errors import Advice
from vtrs_fast.readers import limits
from vtrs_fast.readers.chunk import Chunks
from vtrs_fast.readers.columns.contents import ANY_MAC
from vtrs_fast.readers.columns.vocabulary import role_of
from vtrs_fast.readers.files.source import Lines, Source
from vtrs_fast.readers.json.frames import are_bare_rows, as_records
from vtrs_fast.readers.json.keys import with_roles_of_keys
from vtrs_fast.readers.json.scans import (
    SCANS_AT_ONCE,
    Scan,
    ScanReader,
    are_android_results,
    keys_in,
)
from vtrs_fast.readers.json.search import ScanSearch
from vtrs_fast.readers.json.values import (
    SAMPLED_RECORDS,
    Record,
    an_object,
    decode_embedded_json,
    is_json,
    keys_of_embedded_json,
    records_in,
    table_rows,
)
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.text import some_of

if TYPE_CHECKING:
    from vtrs_fast.readers.tables.table import Table

_JUDGED_RECORDS = 50


def recognises(source: Source) -> bool:
    return is_json(source.lines.opening)


def read(source: Source, options: ReadOptions, layout: Layout) -> "Table | Chunks":
    return read_lines(source.lines, options, layout)


def read_lines(lines: Lines, options: ReadOptions, layout: Layout) -> "Table | Chunks":
    """Records that are a table's rows are read as that table, so that all formats read alike."""
    layout.format = "json"
    search = ScanSearch(options)
    records = records_in(lines)
    head = list(islice(records, SAMPLED_RECORDS))
    values = [value for _, value in head]
    records = chain(head, records)
    if len(values) == 1:
        document = as_records(values[0])
        if are_bare_rows(document):
            return _table(document, options, layout, first_line=1)
        if type(document) is list and not search.are_entries(document):
            values, records = document[:SAMPLED_RECORDS], enumerate(document or [[]], 1)
        else:
            values, records = [document], iter([(head[0][0], document)])
    if embedded := keys_of_embedded_json(values[:_JUDGED_RECORDS]):
        values = [decode_embedded_json(value, embedded) for value in values]
        records = ((line, decode_embedded_json(value, embedded)) for line, value in records)
    if layout.purpose.positions_only or search.are_entries(values[:1]) or _are_rows(values):
        return _table(table_rows(records), options, layout)
    if len(values) > 1 and (key := ScanSearch(options).key_of_lone_entry(values[:_JUDGED_RECORDS])):
        return _table(table_rows(_with_entry_lifted(records, key)), options, layout)

    scans = _scans(records, search)
    first_scans = list(islice(scans, SCANS_AT_ONCE))
    scans = chain(first_scans, scans)
    if search.left_out_keys and options.sensors != "wifi" and not layout.purpose.is_log:
        instead = Advice("To read it instead", {"sensors": "bluetooth"})
        layout.warn(f"{some_of(sorted(search.left_out_keys))} is left out. {instead}")
    if search.keys_of_level:
        keys = {level: list(found) for level, found in search.keys_of_level.items()}
        options = with_roles_of_keys(keys, [each[1] for each in first_scans], options, layout)
    if first_scans and _is_long_table(first_scans[0], search):
        return _table(table_rows(_entries_with_fields(scans)), options, layout)
    return ScanReader(search, options, layout).chunks(scans)


def _table(
    rows: Iterable[list[Any]], options: ReadOptions, layout: Layout, first_line: int = 0
) -> "Table":
    from vtrs_fast.readers.tables.text_table import table_of_rows

    return table_of_rows(rows, options, layout, first_line)


def _scans(records: Iterator[Record], search: ScanSearch) -> Iterator[Scan]:
    for line, record in records:
        for fields, scan in search.scans(line, record):
            yield line, fields, scan


def _entries_with_fields(scans: Iterator[Scan]) -> Iterator[Record]:
    for line, fields, entries in scans:
        for entry in entries:
            yield line, fields | an_object(line, entry)


def _with_entry_lifted(records: Iterator[Record], key: str) -> Iterator[Record]:
    """Each message as a row of a long table. One without an object, such as "online", is none."""
    for line, record in records:
        fields = dict(an_object(line, record))
        entry = fields.pop(key, None)
        if type(entry) is dict or is_json(str(entry)):  # text that is cut short is an error
            yield line, fields | an_object(line, entry)


def _are_rows(records: list[Any]) -> bool:
    """Whether a file's first records are all of a table's rows, or rows of a long table."""
    if len(records) < 2 or not all(type(each) is dict for each in records):
        return False
    keys = records[0].keys()
    if any(each.keys() != keys for each in records):
        return False
    if len(keys) > limits.RECORD_KEYS or any(map(str.isdecimal, keys)):  # a header cannot be so
        return False
    text = str([list(each.values()) for each in records[:3]])
    if "{" in text or not re.search(r"[ \[']-\d\d", text):
        return False
    is_long = any(role_of(key) == "rssi" for key in keys) or len(ANY_MAC.findall(text)) > 2
    return is_long or len(records) < SAMPLED_RECORDS


def _is_long_table(scan: Scan, search: ScanSearch) -> bool:
    """Whether a list of entries holds the rows of many scans."""
    line, _, entries = scan
    if type(entries) is not list:
        return False
    keys = keys_in(line, entries)
    key_of = search.entry_keys(keys)
    if not key_of.keys().isdisjoint(("scan", "x", "label", "device")):
        return True
    aps = len({str(entry.get(key_of["bssid"])) for entry in entries})
    if len(entries) - aps >= max(2, len(entries) / 6):
        return aps > 1 or len(entries) > 3
    times = len({str(entry.get(key_of.get("time"))) for entry in entries})
    return 1 < times <= len(entries) / 2 and not are_android_results(keys)
