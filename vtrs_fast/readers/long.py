"""Tables with a row for each reading, and which of their rows make a scan."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, reduce

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import NumberStyle, text
from vtrs_fast.readers.chunk import Chunk, Chunks, Packets
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.readers.roles import READING_ROLES, Roles
from vtrs_fast.readers.table import SAMPLED_ROWS, Batch, Table
from vtrs_fast.readers.times import times_or_nan
from vtrs_fast.readers.vocabulary import says_percent, ticks_a_second
from vtrs_fast.survey.cuts import Rows, count, refined
from vtrs_fast.text import quoted, some_of

WINDOW_ROWS = 1_000_000  # while streaming, the rows of one scan may lie a quarter of this apart
_TOWERS = {"gsm", "cdma", "wcdma", "umts", "lte", "nr", "cell", "cellular"}
LONGEST_SCAN = 3600  # seconds; an id that comes again after this is another visit's
_PLACES = ("x", "y", "z", "floor", "building", "label", "label2")
_NAME_THE_SCAN = f"name a column that is the same for all rows of one scan with {option('scan')}"


def chunks(table: Table, roles: Roles, options: ReadOptions, layout: Layout) -> Chunks:
    for head in () if layout.saved else table.head[:1]:
        _settle_roles(head.take(np.arange(min(len(head.lines), SAMPLED_ROWS))), roles, options)
    layout.record(table.names, roles.of, "long")
    shown = map(str, [layout.roles["rssi"], *table.sample(roles.of["rssi"])[:3]])
    layout.units = options.units or ("percent" if any(map(says_percent, shown)) else "dbm")
    parts = _runs(table, roles.of, options, layout)
    if options.window is not None:
        yield from map(Chunk.spread, parts)
        return
    held, size, last = [], 0, 0
    finished: Ints = np.empty(0, np.int64)  # sorted hashes of the scans handed out
    for part in parts:
        held.append(part)
        size += max(len(part.lines), len(part.readings.aps))
        limits.require_within(size, limits.LONG_ROWS, "rows of a long table at once")
        if layout.streamed and part.lines[-1] + part.readings.counts[-1] > last + WINDOW_ROWS:
            grouping = RowGrouping(held, options, layout)
            runs, scans = grouping.runs, grouping.scans
            last = (ends := runs.lines + runs.readings.counts)[-1]
            done = scans[ends >= last - WINDOW_ROWS // 4].min()
            held, chunk = [runs.take(scans >= done)], grouping.chunk()
            size, chunk = len(held[0].readings.aps), chunk.take(np.arange(len(chunk.lines)) < done)
            finished = _require_new(chunk, finished) if grouping.by_key else finished
            yield chunk
    if held:
        chunk = (grouping := RowGrouping(held, options, layout)).chunk()
        if len(finished) and grouping.by_key:
            _require_new(chunk, finished)
        yield chunk


def _settle_roles(head: Batch, roles: Roles, options: ReadOptions) -> None:
    """Let the first rows show which column counts the scans, and which only describe an AP."""
    of = roles.of

    def runs(columns: Iterable[int]) -> Indices:
        return np.asarray(head.changes(columns).cumsum() - 1, np.int32)

    def codes(role: str) -> Indices:
        return refined(np.zeros(len(head.lines), np.int32), head.column(of[role]).numbered())

    if not of.keys() & {"scan", "time"}:
        keys = [at for role, at in of.items() if role not in READING_ROLES]
        rows = Rows(runs(keys), codes("bssid"), codes("rssi").astype(np.float64))
        for at in roles.rest[:40] if rows.crowded().any() else ():
            cut = replace(rows, groups=runs([*keys, at]))
            if rows.is_settled_by(cut.groups) and 10 * cut.repeats() < rows.repeats():
                of.setdefault("scan", at)
        return
    for role in sorted(of.keys() - {*READING_ROLES, "scan", "time", "date", "x", "y"}):
        keys = [of[key] for key in of.keys() & {"scan", "time", "x", "y", "label"} - {role}]
        is_stated = getattr(options, role, None) is not None
        if not is_stated and count(runs([*keys, of[role]])) > 1.5 * count(runs(keys)):
            aps, is_bars = codes("bssid"), head.names[of[role]].lower() == "level"
            if is_bars or count(refined(aps, codes(role))) == count(aps) < len(aps):
                del of[role]


def _runs(table: Table, roles: dict[str, int], options: ReadOptions, layout: Layout) -> Chunks:
    """Each run of rows that agree in all but their readings, as a scan of its own."""
    packets, rssi_name = Packets(options, layout), layout.roles["rssi"]
    fields = {role: at for role, at in roles.items() if role not in READING_ROLES}
    for batch in table.batches():
        if "radio" in roles:
            radios = batch.column(roles["radio"])
            is_wifi = np.array([str(cell).strip().lower() not in _TOWERS for cell in radios.values])
            if not len((batch := batch.take(np.flatnonzero(is_wifi[radios.codes]))).lines):
                continue
        names, values = batch.column(roles["bssid"]), batch.numbers([roles["rssi"]], False)
        cuts, place = batch.changes(fields.values()), replace(names, name=rssi_name).place
        if not fields.keys() & {"scan", "time"}:  # blank lines may stand between the scans
            cuts[1:] |= np.diff(batch.lines) > 1
        ages, starts = _ages(batch, roles, options), np.flatnonzero(cuts)
        readings = packets.read(names, values, ages, place, starts)
        columns = {role: batch.column(at, role, starts) for role, at in fields.items()}
        yield Chunk(readings, list(packets.aps.names), batch.lines[starts], columns)


def _ages(batch: Batch, roles: dict[str, int], options: ReadOptions) -> Floats | None:
    if "age" in roles:
        return batch.numbers([roles["age"]]) / (ticks_a_second(batch.names[roles["age"]]) or 1)
    if not {"seen", "time"} <= roles.keys():
        return None
    columns = map(batch.column, (roles["time"], roles["seen"]))
    ages = np.subtract(*(times_or_nan(each, batch.style, options.time_format) for each in columns))
    return np.where((ages > 0) & (ages < LONGEST_SCAN), ages, 0)  # or else it is another clock's


def _require_new(chunk: Chunk, finished: Ints) -> Ints:
    """Refuse a scan that was handed out before, and return the hashes with the chunk's."""
    texts = (np.array(c.convert(text), object)[c.codes] for c in chunk.columns.values())
    hashes = np.fromiter(map(hash, zip(*texts, strict=True)), np.int64)
    at = np.searchsorted(finished, hashes)
    if len(finished) and (again := finished.take(at, mode="clip") == hashes).any():
        cause = "belongs to a scan that ended long before; sort the file by scan"
        raise InputError(f"line {chunk.lines[again.argmax()]} {cause}")
    return np.sort(np.concatenate([finished, hashes]), kind="stable")


class RowGrouping:
    """Rows are one scan if they agree in scan id (or else time), device and place.

    Where that would merge scans or tear them, the readings' order and times must settle it.
    """

    def __init__(self, held: list[Chunk], options: ReadOptions, layout: Layout) -> None:
        held[:] = [rows := Chunk.join(held).filled_down(layout)]  # which frees the parts
        self.runs, self._options, self._layout = rows, options, layout
        self._codes = {role: column.numbered() for role, column in rows.columns.items()}
        self._id = next((role for role in ("scan", "time") if role in rows.columns), None)
        self._places = [role for role in rows.columns if role in _PLACES]
        self._owners = [role for role in rows.columns if role not in (*_PLACES, "scan", "time")]
        self.by_key = True  # and not cut by what the readings show
        self.scans = self._by_key()
        if "time" in rows.columns and not options.scan and self._is_scattered(self.scans):
            self._id = "time"  # if there is an id, it counts the rows
            self.scans = self._by_key()
        if self._id == "time" and not options.scan:
            self._mend_own_times()
        if self._is_scattered(self.scans) and len(rows.readings.aps) > 3 and not options.scan:
            packets = f"if they are packets, gather them with {option('window', 1)}, or "
            advice = packets * ("time" in rows.columns) + _NAME_THE_SCAN
            raise InputError(f"by {self._key_names()}, each row is a scan of its own; {advice}")
        if self._id == "scan" and "time" in rows.columns:
            self._part_visits()
        self._readings = self.runs.readings.gathered(self.scans, count(self.scans))
        if len(self._readings.aps) < len(rows.readings.aps) and self._part_repeats():
            self._readings = self.runs.readings.gathered(self.scans, count(self.scans))

    def chunk(self) -> Chunk:
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(self.scans), prepend=-1))
        chunk = self.runs.picked(firsts, self._readings)
        chunk.columns.update({"scan": chunk.columns[self._id]} if self._id else {})
        return chunk

    def _keys(self, roles: Iterable[str], keys: Indices | None = None) -> Indices:
        keys = np.zeros(len(self.runs.lines), np.int32) if keys is None else keys
        return reduce(refined, map(self._codes.__getitem__, roles), keys)

    def _key_names(self) -> str:
        roles = (*self._owners, self._id, *self._places)
        return some_of((self.runs.columns[role].name for role in roles if role), 8)

    def _grouped(self, keys: Indices) -> Rows:
        return Rows(self._each(keys), self.runs.readings.aps, self.runs.readings.rss)

    def _each(self, values: Array) -> Array:
        """For each reading, its run's value."""
        return np.repeat(values, self.runs.readings.counts)

    def _split(self, keys: Indices, pieces: Indices) -> None:
        """Cut each key's readings into pieces. Its rows without a reading join the first."""
        first = np.full(count(keys), len(pieces), np.int32)
        np.minimum.at(first, self._each(keys), pieces)
        sizes, self.runs = np.maximum(self.runs.readings.counts, 1), self.runs.spread()
        self._codes = {role: codes.repeat(sizes) for role, codes in self._codes.items()}
        every = first[keys := keys.repeat(sizes)]
        every[self.runs.readings.counts > 0] = pieces
        self.scans, self.by_key = refined(keys, every), False

    def _is_scattered(self, scans: Indices) -> bool:
        hearing = int(np.count_nonzero(np.bincount(scans, self.runs.readings.counts)))
        return len(self.runs.aps) > 1 and 2 < len(self.runs.readings.aps) < 1.25 * hearing

    @cached_property
    def _times(self) -> Floats | None:
        """Each reading's time, if all can be read."""
        column, style = self.runs.columns.get("time"), NumberStyle(self._layout.decimal, True)
        times = times_or_nan(column, style, self._options.time_format) if column else None
        return None if times is None or np.isnan(times).any() else self._each(times)

    def _by_key(self) -> Indices:
        columns = self.runs.columns
        if not self._id:
            return self._keys(self._owners + self._places)
        columns[self._id].refuse(self._codes[self._id] < 0, "is blank, so the row is in no scan")
        keys = self._keys(self._places, ids := self._keys([*self._owners, self._id]))
        if count(keys) == count(ids):
            return keys
        if self._is_scattered(keys):  # a position of its own in each row, if it moved as it scanned
            return keys if self._is_scattered(ids) or self._grouped(ids).repeats() else ids
        # Ids may restart at each place. But if few do, or the place goes blank, a scan is torn.
        rows, more = self._grouped(ids), count(keys) - count(ids)
        is_stated = self._options.scan is not None and not self._layout.saved
        restarts = is_stated or (2 * more >= count(ids) and more + rows.repeats() > 1)
        restarts = restarts or bool(rows.crowded().any())
        for role in self._places:
            codes = self._codes[role]
            torn = (ids[1:] == ids[:-1]) & (codes[1:] != codes[:-1])
            torn &= (codes[1:] < 0) | (codes[:-1] < 0) | (not restarts)
            if torn.any() and self._layout.streamed:
                return ids
            columns[role].refuse(
                np.append(False, torn),
                "differs from the row above, in the same scan; make them agree or, if they are "
                f"two scans, confirm it with {option('scan', columns[self._id].name)}",
            )
        return keys

    def _mend_own_times(self) -> None:
        """Rejoin scans in which each AP has the time when it was heard, or written down."""
        if not 2 < len(self.runs.readings.aps) < 5 * count(self.scans) or self._times is None:
            return
        rows, times = self._grouped(keys := self._keys(self._owners + self._places)), self._times
        is_torn = self._is_scattered(self.scans)
        if not (is_torn or (rows.repeats() and count(self.scans) > 3 * count(rows.at_repeats()))):
            return
        if not rows.repeats():
            is_brief = count(rows.at_gaps(times, 60)) <= count(keys) or not 1e9 < times[0] < 4e9
            scans = rows.groups if is_brief and 2 * count(keys) <= len(times) else None
        # Packets are logged as they come, but a scan lists its APs in an order of its own.
        elif (scans := rows.in_bursts(times)) is None and (np.diff(times) < 0).mean() > 0.2:
            scans = self._in_rounds(rows, harmless=True)
        if scans is not None:
            self._split(keys, scans)

    def _part_visits(self) -> None:
        """Part the scans that share an id and a place, but lie far apart in time."""
        times = self._times if count(self._keys(["time"], self.scans)) > count(self.scans) else None
        if times is not None and len(times) and 1e9 < times.min() < 2.5e9:
            visits = self._grouped(self.scans).at_gaps(times, LONGEST_SCAN)
            if count(self.scans) < count(visits) <= len(times) / 1.25:
                self._split(self.scans, visits)

    def _part_repeats(self) -> bool:
        """Part the scans that repeats of their APs show to be several. Return whether any were."""
        rows, roles = self._grouped(self.scans), self._layout.roles
        is_one_tag = self._readings.counts.max() == 1 and 2 * rows.repeats() >= len(rows.aps)
        if self._id and not self._options.bssid and (is_one_tag or "bssid" in self._layout.guessed):
            raise InputError(
                f"column {quoted(roles['bssid'])} is the same in several rows of a scan; name the "
                f"column that tells the APs apart with {option('bssid')}"
            )
        # A stale twin is no sign of a second scan, and neither are one or two repeats.
        fresh = self.runs.readings.fresh()
        doubted = Rows(np.repeat(self.scans, fresh.counts), fresh.aps, fresh.rss)
        is_mixed = doubted.crowded().any() and doubted.repeats() > 2 * ("age" in roles)
        if not (is_mixed or (not self._id and 10 * doubted.repeats() > len(rows.aps))):
            return False
        if self._id == "scan":  # where nothing says otherwise, an id is the file's own word
            scans = next(filter(rows.is_settled_by, self._within_an_id(rows)), None)
        elif (scans := self._in_rounds(rows, harmless=bool(self._places))) is None:
            mixed = f"within what {self._key_names()} would make one scan, so scans are mixed"
            raise InputError(
                f"APs repeat {mixed if self._id else 'with no scan id or time'}; {_NAME_THE_SCAN}, "
                f"or one that says whose each is with {option('device')}"
            )
        if scans is not None:
            self._split(self.scans, scans)
        return scans is not None

    def _in_rounds(self, rows: Rows, harmless: bool) -> Indices | None:
        """At one place or moment, a reading that joins the scan before its own is `harmless`."""
        gaps = np.diff(self.runs.lines, prepend=0) > np.append(0, self.runs.readings.counts[:-1])
        spaced = refined(rows.groups, self._each(gaps.cumsum()))
        if not (self._id or replace(rows, groups=spaced).repeats()) and rows.is_settled_by(spaced):
            return spaced
        if (scans := rows.by_order(self.runs.aps)) is not None or not harmless:
            return scans
        if not self._id and (scans := rows.by_turn()) is not None:
            return scans
        if not rows.are_rounds(scans := rows.at_repeats(self._id == "time")):
            return None
        self._layout.warn("no column tells all scans apart, so each ends where an AP repeats")
        return scans

    def _within_an_id(self, rows: Rows) -> Iterator[Indices]:
        if "time" in self._codes:
            yield refined(rows.groups, self._each(self._codes["time"]))
        if self._times is not None and (bursts := rows.in_bursts(self._times)) is not None:
            yield bursts
        yield refined(rows.groups, (np.diff(rows.groups, prepend=0) != 0).cumsum())
