"""Which rows of a long table make a scan."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.assembly.missing_places import fill_merged_cells
from vtrs_fast.readers.assembly.windows import advice_on_windows
from vtrs_fast.readers.checks.devices import separate_packets
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.columns.vocabulary import (
    BEACON_WORDS,
    DEVICE_WORDS,
    ID_WORDS,
    has_word,
    role_of,
)
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.grouping.numbering import count_groups, split_by
from vtrs_fast.readers.grouping.splitting import GroupedReadings
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import AT_REPEATS, PLACE_ROLES, ReadOptions, option
from vtrs_fast.readers.tables.long_roles import FirstRows
from vtrs_fast.readers.values.cells import NumberStyle
from vtrs_fast.readers.values.times import are_dates, times_or_nan
from vtrs_fast.text import quoted, some_of

PARAGRAPH = "paragraph"  # a role that numbers the stretches between blank lines
LONGEST_SCAN = 3600  # seconds; an id that comes again after this is another visit's
_LONGEST_PAUSE = 60  # seconds, within a scan in which each AP has its own time
_MOST_LISTINGS = 3  # of one AP in one scan
_NOISE_DB = 4
_SMALL_SCAN = 5  # readings; with more under each time, the times are not each AP's own
_UNORDERED_SHARE = 0.2  # of the steps in time that go against the others
_NAME_THE_SCAN = f"name a column that is the same for all rows of one scan with {option('scan')}"


class RowGrouping:
    """Rows are one scan if they agree in scan id (or else time), device and place.

    Where that would merge scans or tear them, the readings' order and times must settle it.
    `runs` has the table's runs of alike rows, and `scans` the number of each run's scan.
    """

    def __init__(
        self, runs: Chunk, first_rows: FirstRows, options: ReadOptions, layout: Layout
    ) -> None:
        self._first_rows = first_rows
        self._options = options
        self._layout = layout
        self._is_id_stated = options.scan not in (None, AT_REPEATS)
        self._id = next((role for role in ("scan", "time") if role in runs.columns), None)
        self.is_by_key = True  # and not cut by what the readings show
        self._start_from(fill_merged_cells(runs, options, layout))
        self._separate_devices()
        if "time" in runs.columns and not self._is_id_stated:
            self._use_times()
        self._require_whole_scans()
        if self._id == "scan" and "time" in runs.columns:
            self._separate_visits()
        self._readings = self.runs.readings.gathered(self.scans, count_groups(self.scans))
        if len(self._readings.aps) < len(runs.readings.aps) and self._separate_repeats():
            self._readings = self.runs.readings.gathered(self.scans, count_groups(self.scans))

    def chunk(self) -> Chunk:
        first_runs = np.flatnonzero(np.diff(np.maximum.accumulate(self.scans), prepend=-1))
        chunk = self.runs.picked(first_runs, self._readings).without_role(PARAGRAPH)
        of_scans = {
            name: each for name, each in chunk.unassigned.items() if self._is_of_scans(name)
        }
        chunk = replace(chunk, unassigned=of_scans)
        return chunk.with_columns({"scan": chunk.columns[self._id]}) if self._id else chunk

    def _is_of_scans(self, name: str) -> bool:
        """Whether an unassigned column describes whole scans, and is no flag of each reading."""
        column = self.runs.unassigned[name]
        values = column.numbered()
        if count_groups(split_by(self.scans, values)) < 1.5 * count_groups(self.scans):
            return True
        # A position may move during a scan, but then it has more values than there are scans.
        is_numeric = column.numbers_or_none(NumberStyle(self._layout.decimal)) is not None
        return is_numeric and count_groups(values) > count_groups(self.scans) > 1

    def _start_from(self, runs: Chunk) -> None:
        self.runs = runs
        self._codes = {role: column.numbered() for role, column in runs.columns.items()}
        self._places = [role for role in runs.columns if role in PLACE_ROLES]
        self._owners = [role for role in runs.columns if role in ("device", "date")]
        self.scans = self._by_key()

    def _keys(self, roles: Iterable[str], keys: Indices | None = None) -> Indices:
        if keys is None:
            keys = np.zeros(len(self.runs), np.int32)
        for role in roles:
            keys = split_by(keys, self._codes[role])
        return keys

    def _has_places(self) -> bool:
        return bool(self._places) or self._layout.state.place_is_in_name

    def _key_names(self) -> str:
        roles = (*self._owners, self._id, *self._places)
        return some_of((self.runs.columns[role].name for role in roles if role), 8)

    def _per_reading(self, values: Array) -> Array:
        """For each reading, its run's value."""
        return np.repeat(values, self.runs.readings.counts)

    def _grouped(self, keys: Indices) -> GroupedReadings:
        readings = self.runs.readings
        return GroupedReadings(self._per_reading(keys), readings.aps, readings.rss)

    def _is_scattered(self, scans: Indices) -> bool:
        hearing = int(np.count_nonzero(np.bincount(scans, self.runs.readings.counts)))
        return patterns.is_scattered(len(self.runs.readings.aps), hearing, len(self.runs.aps))

    @cached_property
    def _times(self) -> Floats | None:
        """Each reading's time, if all can be read."""
        if "time" not in self.runs.columns:
            return None
        style = NumberStyle(self._layout.decimal, stated=True)
        times = times_or_nan(self.runs.columns["time"], style, self._options)
        return None if np.isnan(times).any() else self._per_reading(times)

    def _split(self, keys: Indices, pieces: Indices) -> None:
        """Cut each key's readings into pieces. Its rows without a reading join the first."""
        first_piece = np.full(count_groups(keys), len(pieces), np.int32)
        np.minimum.at(first_piece, self._per_reading(keys), pieces)
        sizes = np.maximum(self.runs.readings.counts, 1)
        self.runs = self.runs.split_into_readings()
        self._codes = {role: codes.repeat(sizes) for role, codes in self._codes.items()}
        keys = keys.repeat(sizes)
        piece_of_row = first_piece[keys]
        piece_of_row[self.runs.readings.counts > 0] = pieces
        self.scans = split_by(keys, piece_of_row)
        self.is_by_key = False

    def _by_key(self) -> Indices:
        if self._id is None:
            return self._keys(self._owners + self._places)
        id_column = self.runs.columns[self._id]
        id_column.refuse(self._codes[self._id] < 0, "is blank, so the row is in no scan")
        ids = self._keys([*self._owners, self._id])
        keys = self._keys(self._places, ids)
        if count_groups(keys) == count_groups(ids):
            return keys
        if self._is_scattered(keys):  # a position of its own in each row, if it moved as it scanned
            are_scans = not (self._is_scattered(ids) or self._grouped(ids).repeats())
            return ids if are_scans and self._moves_little(ids) else keys

        # Ids may restart at each place. But if few do, or the place goes blank, a scan is torn.
        may_restart = self._may_restart(ids, keys)
        for role in self._places:
            codes = self._codes[role]
            changes = (ids[1:] == ids[:-1]) & (codes[1:] != codes[:-1])
            goes_blank = changes & ((codes[1:] < 0) | (codes[:-1] < 0))
            torn = goes_blank if may_restart else changes
            if not torn.any():
                continue
            if self._layout.purpose.is_log:
                return ids
            advice = []
            if goes_blank.any():
                advice = [Advice("If a blank cell repeats the one above", {"unplaced": "repeat"})]
            elif self._grouped(ids).repeats():
                advice = [Advice("If they are two scans", {"scan": id_column.name})]
            cause = "differs from the row above, in the same scan; make them agree"
            self.runs.columns[role].refuse(np.append(False, torn), cause, advice)
        return keys

    def _moves_little(self, scans: Indices) -> bool:
        """Whether the rows of each scan are in one room, and close together for the site's size."""
        columns = self.runs.columns
        if "label" in columns and count_groups(self._keys(["label"], scans)) > 1.5 * count_groups(
            scans
        ):
            return False
        first_runs = np.unique(scans, return_index=True)[1]
        style = NumberStyle(self._layout.decimal, stated=True)
        axes = [columns[axis].numbers_or_none(style) for axis in "xy" if axis in columns]
        return not any(
            np.mean(np.abs(axis - axis[first_runs][scans])) > 0.15 * np.ptp(axis) > 0
            for axis in axes
            if axis is not None and len(first_runs) > 1
        )

    def _may_restart(self, ids: Indices, keys: Indices) -> bool:
        if self._is_id_stated and not self._layout.state.is_saved_survey:
            return True
        rows = self._grouped(ids)
        restarts = count_groups(keys) - count_groups(ids)
        is_usual = 2 * restarts >= count_groups(ids) and restarts + rows.repeats() > 1
        return is_usual or bool(rows.crowded().any())

    def _separate_devices(self) -> None:
        """Look for a column that tells devices, or receivers, apart within what would be a scan."""
        if self._layout.state.is_saved_survey:
            return
        suspects = list(self.runs.unassigned)
        if not self._is_scattered(self.scans):
            suspects = [name for name in suspects if self._varies_within_scans(name)]
            # Two devices in one scan would list some AP twice, unless they are far apart.
            if suspects and not self._grouped(self.scans).repeats():
                suspects = [name for name in suspects if has_word(name, DEVICE_WORDS | ID_WORDS)]
        runs = separate_packets(self.runs, suspects, self._options, self._layout)
        if runs is not self.runs:
            self._start_from(runs)

    def _varies_within_scans(self, name: str) -> bool:
        return count_groups(
            split_by(self.scans, self.runs.unassigned[name].numbered())
        ) > count_groups(self.scans)

    def _use_times(self) -> None:
        if self._id == "scan" and self._is_scattered(self.scans):  # the id counts the rows
            self._id = "time"
            self._layout.drop_role("scan")
            self.scans = self._by_key()
        if self._id == "time" and not self._is_time_in_doubt():
            self._rejoin_own_times()
            if self.is_by_key and not self._is_scattered(self.scans):
                self._rejoin_across_seconds()

    def _is_time_in_doubt(self) -> bool:
        """Whether only a column's values made it the time, so that no more is inferred from it."""
        return (
            role_of(self.runs.columns["time"].name) != "time"
            and "time" in self._layout.state.guessed_roles
        )

    def _rejoin_own_times(self) -> None:
        """Rejoin scans in which each AP has the time when it was heard, or written down."""
        readings = len(self.runs.readings.aps)
        are_small = 2 < readings < _SMALL_SCAN * count_groups(self.scans)
        if not are_small or self._times is None:
            return
        times = self._times
        keys = self._keys(self._owners + self._places)
        rows = self._grouped(keys)
        is_torn = self._is_scattered(self.scans)
        if not rows.repeats():
            has_pause = count_groups(rows.at_gaps(times, _LONGEST_PAUSE)) > count_groups(keys)
            is_brief = not (has_pause and are_dates(times))
            if is_torn and is_brief and 2 * count_groups(keys) <= len(times):
                self._split(keys, rows.groups)
            return
        if not is_torn and count_groups(self.scans) <= 3 * count_groups(rows.at_repeats()):
            return
        scans = rows.in_bursts(times)
        # Packets are logged as they come, but a scan lists its APs in an order of its own.
        steps_back = np.mean(np.diff(times) < 0)
        if scans is None and min(steps_back, 1 - steps_back) > _UNORDERED_SHARE:
            scans = self._in_rounds(rows, is_at_one_place=True)
        elif scans is not None and (np.diff(scans) < 0).any():
            # A scan's cached readings have an earlier burst's times, but its order still shows.
            listed = rows.by_order(self.runs.aps)
            scans = (
                listed
                if listed is not None and count_groups(listed) < count_groups(scans)
                else scans
            )
        if scans is not None:
            self._split(keys, scans)

    def _rejoin_across_seconds(self) -> None:
        """Rejoin the scans whose rows were being written just as the clock's second changed."""
        times = self._times
        if times is None or not are_dates(times):
            return
        keys = self._keys(self._owners + self._places)
        scans = self._grouped(self.scans).rejoined(self._per_reading(keys), times)
        if scans is not None:
            self._split(keys, scans)

    def _require_whole_scans(self) -> None:
        if len(self.runs.readings.aps) <= 3 or not self._is_scattered(self.scans):
            return
        cause = f"by {self._key_names()}, each row is a scan of its own"
        if self._is_id_stated:
            if not self._layout.state.is_saved_survey and self._layout.format != "WiGLE":
                self._layout.warn(cause)
            return
        advice = self._first_rows.advice_on_ids() + self._advice_on_windows()
        if "device" in self.runs.columns and self.runs.columns["device"].varies():
            device, aps = self._layout.roles["device"], self._layout.roles["bssid"]
            condition = f"If {quoted(device)} names receivers, which hear the tags in {quoted(aps)}"
            advice.append(Advice(condition, {"bssid": device, "device": aps}))
        raise InputError(f"{cause}; {_NAME_THE_SCAN}", advice + self._first_rows.advice_on_clocks())

    def _advice_on_windows(self) -> list[Advice]:
        if "time" not in self.runs.columns:
            return []
        series = split_by(self._per_reading(self._keys(self._owners)), self.runs.readings.aps)
        advice = advice_on_windows(series, self._times)
        if not self._is_time_in_doubt():
            return advice
        time = {"time": self.runs.columns["time"].name}
        return [Advice(each.condition, {**time, **each.options}) for each in advice]

    def _separate_visits(self) -> None:
        """Separate the scans that share an id and a place, but lie far apart in time."""
        if count_groups(self._keys(["time"], self.scans)) == count_groups(self.scans):
            return
        times = self._times
        if times is None or not len(times) or not 1e9 < times.min() < 2.5e9:
            return
        visits = self._grouped(self.scans).at_gaps(times, LONGEST_SCAN)
        if count_groups(self.scans) < count_groups(visits) <= len(times) / 1.25:
            self._split(self.scans, visits)

    def _separate_repeats(self) -> bool:
        """Separate scans that repeats of their APs show to be several. Return whether any were."""
        rows = self._grouped(self.scans)
        self._require_distinct_aps(rows)
        if not self._holds_several_scans(rows):
            return False
        if self._id == "scan":
            scans = self._scans_within_ids(rows)
        else:
            scans = self._in_rounds(rows, is_at_one_place=self._has_places())
            if scans is None and not self._lists_aps_again(rows):
                raise self._mixed_scans(rows)
        if scans is not None:
            self._split(self.scans, scans)
        return scans is not None

    def _scans_within_ids(self, rows: GroupedReadings) -> Indices | None:
        """An id is the file's own word, unless most APs repeat under it, as under a point's id."""
        scans = next(filter(rows.is_settled_by, self._cuts_within_an_id(rows)), None)
        if (
            scans is not None
            or 2 * rows.repeats() < len(rows.aps)
            or self._layout.state.is_saved_survey
        ):
            return scans
        scans = self._in_rounds(rows, is_at_one_place=True)
        if scans is None and not self._is_id_stated:
            raise self._mixed_scans(rows)
        return scans

    def _require_distinct_aps(self, rows: GroupedReadings) -> None:
        if self._id is None or self._options.bssid is not None:
            return
        name = self._layout.roles["bssid"]
        cause = f"column {quoted(name)} is the same in several rows of a scan"
        cause += f"; name the column that tells the APs apart with {option('bssid')}"
        if self._readings.counts.max() == 1 and 2 * rows.repeats() >= len(rows.aps):
            raise InputError(cause, self._advice_on_windows())
        if "bssid" in self._layout.state.guessed_roles:
            strongest = Advice("To keep the strongest of each name", {"bssid": name})
            windows = self._advice_on_windows() if self._id == "time" else []
            are_packets = 4 * rows.repeats() > len(rows.aps)
            advice = [*windows, strongest] if are_packets else [strongest, *windows]
            raise InputError(cause, self._advice_on_beacons(name) + advice)

    def _advice_on_beacons(self, name: str) -> list[Advice]:
        """A beacon is named by its UUID, major and minor together."""
        parts = [each for each in self.runs.unassigned if has_word(each, BEACON_WORDS)]
        parts = list(filter(self._varies_within_scans, parts))
        if not (parts and has_word(name, BEACON_WORDS)):
            return []
        return [Advice("If it is a part of the AP's name", {"bssid": ",".join([*parts, name])})]

    def _holds_several_scans(self, rows: GroupedReadings) -> bool:
        """A stale twin is no sign of a second scan, and neither are one or two repeats."""
        fresh = self.runs.readings.fresh()
        doubted = GroupedReadings(np.repeat(self.scans, fresh.counts), fresh.aps, fresh.rss)
        excused = 2 if "age" in self._layout.roles else 0
        if doubted.crowded().any() and doubted.repeats() > excused:
            return True
        return self._id is None and 10 * doubted.repeats() > len(rows.aps)

    def _lists_aps_again(self, rows: GroupedReadings) -> bool:
        """Whether scans only list an AP a few times, under times that tell the scans apart."""
        if self._id != "time" or self._times is None or rows.spread_of_repeats() > _NOISE_DB:
            return False
        moments = np.unique(self._times)
        if len(moments) < 3 or rows.fewest_scans() > _MOST_LISTINGS * count_groups(rows.groups):
            return False
        ticks = (tick for tick in (86_400, 3600, 60, 1) if not (moments % tick).any())
        return bool(np.median(np.diff(moments)) > next(ticks, 1))

    def _mixed_scans(self, rows: GroupedReadings) -> InputError:
        cause = "APs repeat with no scan id or time"
        if self._id:
            cause = f"APs repeat within what {self._key_names()} would make one scan"
            cause += ", so scans are mixed"
        cause += f"; {_NAME_THE_SCAN}, or one that says whose each is with {option('device')}"
        at_repeats = [Advice("To end each scan where an AP repeats", {"scan": AT_REPEATS})]
        windows = self._advice_on_windows()
        in_rounds = rows.are_rounds(rows.at_repeats())
        last_resorts = at_repeats + windows if in_rounds else windows + at_repeats
        first_rows = self._first_rows
        by_columns = first_rows.advice_on_ids() + first_rows.advice_on_clocks()
        if self._id == "scan":
            id_name = self.runs.columns["scan"].name
            last_resorts.append(Advice("To keep each AP's strongest reading", {"scan": id_name}))
        return InputError(cause, by_columns + last_resorts)

    def _in_rounds(self, rows: GroupedReadings, is_at_one_place: bool) -> Indices | None:
        """The scans that the order of the rows shows, if it leaves no doubt."""
        at_repeats = rows.at_repeats(only_crowded=self._id == "time")
        if self._options.scan == AT_REPEATS:
            return at_repeats
        if self._id is None:
            paragraphs = split_by(rows.groups, self._per_reading(self._codes[PARAGRAPH]))
            few_are_left = 2 * rows.regrouped(paragraphs).repeats() < rows.repeats()
            if few_are_left and rows.is_settled_by(paragraphs):
                return paragraphs
            if self._first_rows.advice_on_clocks():
                return None
        scans = rows.by_order(self.runs.aps)
        if scans is not None or not is_at_one_place:
            return scans
        if self._id != "time" and (scans := rows.by_turn()) is not None:
            return scans
        return at_repeats if rows.are_rounds(at_repeats) and rows.are_complete(at_repeats) else None

    def _cuts_within_an_id(self, rows: GroupedReadings) -> Iterator[Indices]:
        if "time" in self._codes:
            yield split_by(rows.groups, self._per_reading(self._codes["time"]))
        if self._times is not None and (bursts := rows.in_bursts(self._times)) is not None:
            yield bursts
        stretches = (np.diff(rows.groups, prepend=0) != 0).cumsum()
        yield split_by(rows.groups, stretches)
        for column in self.runs.unassigned.values():  # such as the point at which the id restarts
            yield split_by(rows.groups, self._per_reading(column.numbered()))
