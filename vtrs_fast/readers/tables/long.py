"""Reads long tables, which have a row for each reading."""

from dataclasses import replace

import numpy as np

from vtrs_fast.arrays import Floats, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.chunk import Chunk, Chunks
from vtrs_fast.readers.columns.roles import READING_ROLES, Roles
from vtrs_fast.readers.columns.vocabulary import says_percent, time_unit_of
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.tables.long_grouping import group_into_scans
from vtrs_fast.readers.tables.long_keys import PARAGRAPH
from vtrs_fast.readers.tables.long_roles import FirstRows
from vtrs_fast.readers.tables.long_times import LONGEST_SCAN_SECONDS
from vtrs_fast.readers.tables.table import Batch, Table
from vtrs_fast.readers.values.cells import Column, text
from vtrs_fast.readers.values.pairs import PairReader
from vtrs_fast.readers.values.times import in_seconds, times_or_nan

# A stream groups this many rows at a time. The rows of one scan may be a quarter of it apart.
WINDOW_ROWS = 1_000_000
_CELL_TOWERS = {"gsm", "cdma", "wcdma", "umts", "lte", "nr", "cell", "cellular"}


def long_chunks(table: Table, roles: Roles, layout: Layout) -> Chunks:
    """Return the scans of a long table or, if time windows will group them, its single rows."""
    options = table.options
    first_rows = FirstRows(table, roles, layout)
    unassigned = []
    if table.head is not None and not layout.state.is_saved_survey:
        first_rows.correct_roles()
        unassigned = first_rows.unassigned_columns()
    layout.record(table.names, roles.of, "long")
    name_and_first_cells = [layout.roles["rssi"], *table.distinct(roles.first("rssi"))[:3]]
    is_percent = any(says_percent(str(each)) for each in name_and_first_cells)
    layout.units = options.units or ("percent" if is_percent else "dbm")

    runs = _runs(table, roles, unassigned, layout)
    if options.window is not None:
        return map(Chunk.split_into_readings, runs)
    return _scans(runs, first_rows, options, layout)


def _runs(table: Table, roles: Roles, unassigned: list[int], layout: Layout) -> Chunks:
    """Yield the runs: stretches of consecutive rows that differ only in their readings.

    A run is stored like a scan. Grouping runs is much faster than grouping single rows.
    """
    reader = PairReader(table.options, layout)
    fields = {role: columns for role, columns in roles.of.items() if role not in READING_ROLES}
    keys = unassigned + [column for columns in fields.values() for column in columns]
    has_ids = not fields.keys().isdisjoint(("scan", "time"))
    rows_before = 0
    for batch in table.batches():
        # The line number minus the row number goes up at each blank line.
        paragraphs = batch.lines - np.arange(rows_before, rows_before + len(batch))
        rows_before += len(batch)
        if "radio" in roles.of:
            wifi_rows = _wifi_rows(batch.column(roles.first("radio")))
            batch = batch.take(wifi_rows)
            paragraphs = paragraphs[wifi_rows]
            if not len(batch):
                continue

        changes = batch.changes(keys)
        if not has_ids:
            changes[1:] |= np.diff(paragraphs) > 0
        starts = np.flatnonzero(changes)
        columns = {
            role: Column.combine([batch.column(each, starts, role) for each in parts])
            for role, parts in fields.items()
        }
        if not has_ids:
            columns[PARAGRAPH] = Column.of(PARAGRAPH, paragraphs[starts], batch.lines[starts])

        names = roles.column("bssid", batch.column)
        locate = replace(names, name=layout.roles["rssi"]).place
        ages = _ages(batch, roles, table.options)
        readings = reader.read(names, batch.readings(roles.of["rssi"]), ages, locate, starts)
        aps = list(reader.aps.names)
        yield Chunk(
            readings, aps, batch.lines[starts], columns, batch.unassigned(unassigned, starts)
        )


def _wifi_rows(radios: Column) -> Ints:
    """Return the rows that are not of cell towers, given the column of each row's radio."""
    is_wifi = np.array([str(cell).strip().lower() not in _CELL_TOWERS for cell in radios.values])
    return np.flatnonzero(is_wifi[radios.codes])


def _ages(batch: Batch, roles: Roles, options: ReadOptions) -> Floats | None:
    """Return each reading's age in seconds, from a column of ages or of last-seen times."""
    if "age" in roles.of:
        unit = time_unit_of(batch.names[roles.first("age")])
        return in_seconds(batch.numbers(roles.of["age"]), unit)
    if not {"seen", "time"} <= roles.of.keys():
        return None
    times = times_or_nan(batch.column(roles.first("time")), batch.style, options)
    own_unit = replace(options, time_unit=None)
    last_seen = times_or_nan(batch.column(roles.first("seen")), batch.style, own_unit)
    ages = times - last_seen
    # An age outside this range means that the two columns come from different clocks.
    return np.where((ages > 0) & (ages < LONGEST_SCAN_SECONDS), ages, 0)


def _scans(runs: Chunks, first_rows: FirstRows, options: ReadOptions, layout: Layout) -> Chunks:
    """Yield the runs grouped into scans.

    A stream yields the scans that ended long enough ago after each window of rows, and holds back
    the others, since they may get more rows. Otherwise all scans come at the end.
    """
    held: list[Chunk] = []
    held_rows = 0
    last_line = 0  # when scans were last handed out
    finished = _FinishedScans()
    for part in runs:
        held.append(part)
        held_rows += max(len(part), len(part.readings.aps))
        limits.require_within(held_rows, limits.LONG_ROWS, "rows of a long table at once")
        is_piecewise = layout.purpose.is_log and not layout.purpose.whole_file
        if not is_piecewise or _end_lines(part)[-1] <= last_line + WINDOW_ROWS:
            continue
        scans, grouping = group_into_scans(_join_and_clear(held), first_rows, options, layout)
        ends = _end_lines(grouping.runs)
        last_line = ends[-1]
        first_open = grouping.scans[ends >= last_line - WINDOW_ROWS // 4].min()
        held.append(grouping.runs.take(grouping.scans >= first_open))
        held_rows = len(held[0].readings.aps)
        scans = scans.take(np.arange(len(scans)) < first_open)
        if grouping.is_by_key:
            finished.add(scans)
        yield scans
    if held:
        scans, grouping = group_into_scans(_join_and_clear(held), first_rows, options, layout)
        if last_line and grouping.is_by_key:
            finished.add(scans)
        yield scans


def _join_and_clear(parts: list[Chunk]) -> Chunk:
    """Join the parts and empty their list, so that their memory is freed at once."""
    whole = Chunk.join(parts)
    parts.clear()
    return whole


def _end_lines(runs: Chunk) -> Ints:
    return runs.lines + runs.readings.counts


class _FinishedScans:
    """Remembers the keys of the scans that a stream has yielded, as sorted hashes."""

    def __init__(self) -> None:
        self._hashes: Ints = np.empty(0, np.int64)

    def add(self, scans: Chunk) -> None:
        """Remember these scans, and refuse any that was yielded before."""
        keys = (np.array(each.convert(text), object)[each.codes] for each in scans.columns.values())
        hashes = np.fromiter(map(hash, zip(*keys, strict=True)), np.int64)
        if len(self._hashes):
            nearest = self._hashes.take(np.searchsorted(self._hashes, hashes), mode="clip")
            again = nearest == hashes
            if again.any():
                cause = "belongs to a scan that ended long before; sort the file by scan"
                raise InputError(f"line {scans.lines[again.argmax()]} {cause}")
        self._hashes = np.sort(np.concatenate([self._hashes, hashes]), kind="stable")
