"""Tables with a row for each reading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers._gather import gather, number_pairs
from vtrs_fast.readers.cells import Column, NumberStyle, codes_of, numbering
from vtrs_fast.readers.chunk import ApNumbers, Chunk
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.messages import option, where
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.roles import Roles, says_percent
from vtrs_fast.readers.signal import Signal
from vtrs_fast.readers.table import Batch, Table, Wanted
from vtrs_fast.survey.readings import Readings
from vtrs_fast.text import quoted

# While streaming, the rows of one scan may lie a quarter of this apart.
WINDOW_ROWS = 1_000_000


@dataclass(frozen=True)
class _Runs:
    """Runs of consecutive rows that belong to one scan, and the readings in them."""

    lines: Ints
    columns: dict[str, Column]
    counts: Ints
    aps: Indices
    rss: Floats
    ages: Array | None

    def take(self, kept: Array) -> "_Runs":
        columns = {role: column.take(kept) for role, column in self.columns.items()}
        heard = np.repeat(kept, self.counts)
        ages = None if self.ages is None else self.ages[heard]
        return _Runs(
            self.lines[kept], columns, self.counts[kept], self.aps[heard], self.rss[heard], ages
        )


class LongReader:
    """Rows are one scan if they agree in scan id (or else time), device and place."""

    def __init__(
        self, table: Table, roles: Roles, options: ReadOptions, layout: Layout, streamed: bool
    ) -> None:
        self._streamed = streamed
        self._table, self._roles = table, roles.of
        self._fields = [role for role in roles.of if role not in ("bssid", "rssi", "age")]
        self._id = next((role for role in ("scan", "time") if role in roles.of), None)
        self._key = [role for role in self._fields if (role, self._id) != ("time", "scan")]
        self._key_is_stated = options.scan is not None
        self._ap_is_stated = options.bssid is not None
        self._aps = ApNumbers()
        used = set(roles.of.values())
        layout.shape = "long"
        layout.ignored = [name for column, name in enumerate(table.names) if column not in used]
        layout.units = options.units or ("percent" if says_percent(layout.roles["rssi"]) else "dbm")
        self._signal = Signal(options, layout, omits_unheard=True)

    def chunks(self) -> Iterator[Chunk]:
        roles = self._roles
        others = [roles[role] for role in ("bssid", "age", *self._fields) if role in roles]
        wanted = Wanted([roles["rssi"]], others, filler=self._signal.filler())
        held: list[_Runs] = []
        size = 0
        finished: Ints = np.empty(0, np.int64)  # sorted hashes of the scans handed out
        for batch in self._table.batches(wanted):
            if not len(batch.lines):
                continue
            held.append(self._runs(batch, wanted))
            size += len(batch.lines)
            if self._streamed and size > WINDOW_ROWS:
                done, held = self._split(held)
                size = 0
                if done:
                    chunk = self._chunk(done)
                    finished = self._require_new(chunk, finished)
                    yield chunk
                rows = sum(len(runs.rss) for runs in held)
                limits.require_within(rows, limits.LONG_ROWS, "rows of a long table at once")
            limits.require_within(size, limits.LONG_ROWS, "rows of a long table at once")
        if held:
            chunk = self._chunk(held)
            while held:  # freeing all at once would keep Ctrl-C waiting
                held.pop()
            if len(finished):
                self._require_new(chunk, finished)
            yield chunk

    def _split(self, parts: list[_Runs]) -> tuple[list[_Runs], list[_Runs]]:
        """The runs of the scans before the first one that has a recent row, and the others."""
        scans, _ = self._group(parts)
        ends = np.concatenate([part.lines + part.counts for part in parts])
        is_done = scans < scans[ends >= parts[-1].lines[-1] - WINDOW_ROWS // 4].min()
        marked = list(zip(parts, np.split(is_done, _starts(parts)[1:]), strict=True))
        return (
            [part.take(done) for part, done in marked if done.any()],
            [part.take(~done) for part, done in marked if not done.all()],
        )

    def _runs(self, batch: Batch, wanted: Wanted) -> _Runs:
        columns = {role: batch.columns[self._roles[role]] for role in self._fields}
        name = self._table.names[self._roles["rssi"]]
        kept, rss = self._signal.heard_in(
            batch, wanted, lambda at: where(name, batch.lines[batch.row_of(at)])
        )
        rows = np.flatnonzero(batch.offsets[1:] != batch.offsets[:-1])
        rows = rows if kept is None else rows[kept]
        bssids = batch.columns[self._roles["bssid"]]
        aps = self._aps.of(bssids).take(rows)
        if (aps < 0).any():
            raise bssids.take(rows).fault(aps < 0, "is blank, but the row has a reading")

        ages = None
        if "age" in self._roles:
            column = batch.columns[self._roles["age"]].take(rows)
            ages = np.nan_to_num(column.numbers(NumberStyle(".", stated=False))).astype(np.float32)
            if (ages < 0).any():
                raise column.fault(ages < 0, "is no age in seconds")

        starts_run = np.arange(len(batch.lines)) == 0
        for role in self._key:
            column = columns[role]
            cells = column.codes if isinstance(column.values, list) else column.values[column.codes]
            starts_run[1:] |= cells[1:] != cells[:-1]
        starts = np.flatnonzero(starts_run)
        counts = np.diff(np.searchsorted(rows, starts), append=len(rows))
        columns = {role: column.take(starts) for role, column in columns.items()}
        return _Runs(batch.lines[starts], columns, counts, aps, rss, ages)

    def _group(self, parts: list[_Runs]) -> tuple[Indices, Indices]:
        """Each run's scan, numbered in file order, and each scan's first run."""
        codes, blank = {}, {}
        for role in self._key:
            codes[role], blank[role] = _numbered([part.columns[role] for part in parts])
        if self._id and blank[self._id].any():
            raise _fault(parts, self._id, blank[self._id], "is blank, so the row is in no scan")
        identity = [role for role in self._key if role in (self._id, "device", "date")]
        places = [role for role in self._key if role not in identity]
        ids = np.zeros(sum(len(part.lines) for part in parts), np.int32)
        id_firsts = np.zeros(1, np.int32)
        for role in identity:
            ids, id_firsts = number_pairs(ids, codes[role])
        scans, firsts = ids, id_firsts
        for role in places:
            scans, firsts = number_pairs(scans, codes[role])

        # Ids may restart at each place. But if few do, or the place goes blank, a scan is torn.
        restarts = self._key_is_stated or len(firsts) >= 1.5 * len(id_firsts)
        for role in places if self._id and len(firsts) > len(id_firsts) else ():
            torn = (ids[1:] == ids[:-1]) & (codes[role][1:] != codes[role][:-1])
            if restarts:
                torn &= blank[role][1:] | blank[role][:-1]
            if torn.any():
                if self._streamed:
                    return ids, id_firsts
                raise _fault(
                    parts,
                    role,
                    np.append(False, torn),
                    "differs from the row above, in the same scan; make them agree or, if "
                    f"they are two scans, confirm the id's column with {option('scan')}",
                )
        return scans, firsts

    def _chunk(self, parts: list[_Runs]) -> Chunk:
        scans, firsts = self._group(parts)
        aps, starts = list(self._aps.names.names), _starts(parts)
        pieces = [
            (numbers, part.counts, part.aps, part.rss)
            for part, numbers in zip(parts, np.split(scans, starts[1:]), strict=True)
        ]
        if parts[0].ages is None:
            readings = Readings(*gather(pieces, len(firsts), len(aps)), len(aps))
        else:
            rows_of = np.concatenate([np.repeat(piece[0], piece[1]) for piece in pieces])
            ap, rss, age = (
                np.concatenate([getattr(p, n) for p in parts]) for n in ("aps", "rss", "ages")
            )
            key = rows_of.astype(np.int64) * len(aps) + ap
            order = np.lexsort((-rss, age, key))
            order = order[np.diff(key[order], prepend=-1) != 0]
            offsets = np.searchsorted(rows_of[order], np.arange(len(firsts) + 1))
            readings = Readings(offsets, ap[order], rss[order], len(aps), ages=age[order])
        rows = sum(len(part.rss) for part in parts)
        remedy = f"name a column that is the same for all rows of one scan with {option('scan')}"
        if self._id is None and len(readings.rss) < rows:
            raise InputError(f"APs repeat, and no scan id or time tells the scans apart; {remedy}")
        if readings.counts.max() == 1 and rows >= 2 * len(readings.rss) and not self._ap_is_stated:
            raise InputError(
                f"column {quoted(self._table.names[self._roles['bssid']])} is the same in all rows "
                f"of a scan; name the column that tells the APs apart with {option('bssid')}"
            )
        scattered = len(aps) > 1 and 3 < rows < 1.25 * np.count_nonzero(readings.counts)
        if scattered and not self._key_is_stated:
            names = ", ".join(repr(parts[0].columns[role].name) for role in self._key)
            raise InputError(f"grouped by {names}, nearly each row is a scan of its own; {remedy}")

        split = np.split(firsts, np.searchsorted(firsts, starts[1:]))
        heads = [(part, runs - at) for part, runs, at in zip(parts, split, starts, strict=True)]
        lines = np.concatenate([part.lines[runs] for part, runs in heads])
        columns = {
            role: Column.join([part.columns[role].take(runs) for part, runs in heads], lines)
            for role in self._fields
        }
        if self._id:
            columns["scan"] = columns[self._id]
        return Chunk(readings, aps, lines, columns)

    def _require_new(self, chunk: Chunk, finished: Ints) -> Ints:
        """Refuse a scan that was handed out before, and return the hashes with the chunk's."""
        parts = (chunk.columns[role].distinct() for role in self._key)
        keys = zip(*(map(names.__getitem__, codes.tolist()) for names, codes in parts), strict=True)
        hashes = np.fromiter(map(hash, keys), np.int64)
        if len(finished):
            again = finished.take(np.searchsorted(finished, hashes), mode="clip") == hashes
            if again.any():
                raise InputError(
                    f"line {chunk.lines[again.argmax()]} belongs to a scan that ended long "
                    "before; sort the file so that each scan's rows are together"
                )
        return np.sort(np.concatenate([finished, hashes]), kind="stable")


def _starts(parts: Sequence[_Runs]) -> Ints:
    """The number of each part's first run."""
    return np.cumsum([0] + [len(part.lines) for part in parts[:-1]])


def _numbered(parts: Sequence[Column]) -> tuple[Indices, Array]:
    """A number for each row that is equal for equal names, and which rows are blank."""
    code_of = numbering()
    numbers = np.empty(sum(len(part.codes) for part in parts), np.int32)
    start = 0
    for names, codes in map(Column.distinct, parts):
        numbers[start : start + len(codes)] = codes_of(names, code_of).take(codes)
        start += len(codes)
    return numbers, numbers == code_of.get("", -1)


def _fault(parts: Sequence[_Runs], role: str, runs: Array, cause: str) -> InputError:
    marked = zip(parts, np.split(runs, _starts(parts)[1:]), strict=True)
    return next(part.columns[role].fault(rows, cause) for part, rows in marked if rows.any())
