"""What the first rows of a long table show about its columns, beyond their names."""

import re
from collections.abc import Iterable

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.errors import Advice
from vtrs_fast.readers.columns.roles import READING_ROLES, Roles
from vtrs_fast.readers.columns.unassigned import unassigned_columns
from vtrs_fast.readers.columns.vocabulary import RECEIVER_WORDS, is_measurement, names_only
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.grouping.numbering import count_groups, renumbered, split_by
from vtrs_fast.readers.grouping.splitting import GroupedReadings
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.tables.table import Table

_MOST_JUDGED = 40  # columns
_FEW_ROWS = 12
_SCAN_KEYS = ("scan", "time", "x", "y", "label")


class FirstRows:
    """Corrects a long table's roles where its first rows leave no doubt."""

    def __init__(self, table: Table, roles: Roles, layout: Layout) -> None:
        self._table = table
        self._roles = roles
        self._layout = layout

    def correct_roles(self) -> None:
        if self._table.options.bssid is None:
            self._find_receivers()
        if self._roles.of.keys().isdisjoint(("scan", "time")):
            self._find_scan_id()
        self._drop_roles_of_aps()

    def unassigned_columns(self) -> list[int]:
        """Those that say something of a scan, and not only of an AP or of one row."""
        table = self._table
        unassigned = unassigned_columns(
            table.names, self._roles.rest, self._roles, table, self._layout
        )
        return [column for column in unassigned if not self._is_about_the_row(column)]

    def advice_on_ids(self) -> list[Advice]:
        """Columns in step with which no AP repeats, so that they may tell the scans apart."""
        roles = self._roles
        aps = self._codes(roles.of["bssid"])
        places = self._columns_of(("x", "y", "label", "floor", "device"))
        ids, devices = [], []
        for column in self._varied_columns():
            name = self._table.names[column]
            scans = self._runs([*places, column])
            if 1.5 * count_groups(scans) < len(aps) and _hardly_repeat(aps, scans):
                ids.append(Advice(f"If {name!r} numbers the scans", {"scan": name}))
            elif not self._is_about_the_row(column):
                moments = self._codes([*self._columns_of(("scan", "time")), *places, column])
                if _hardly_repeat(aps, moments) and 1.5 * count_groups(moments) < len(aps):
                    devices.append(Advice(f"If {name!r} says whose they are", {"device": name}))
        return [*ids[:2], *devices[:2]]

    def advice_on_clocks(self) -> list[Advice]:
        names = [self._table.names[c] for c in self._varied_columns() if self._is_clock(c)]
        return [Advice(f"If {name!r} is the time", {"time": name}) for name in names[:2]]

    def _is_clock(self, column: int) -> bool:
        numbers = self._table.numbers(column)
        is_counting = numbers is not None and patterns.is_clock(numbers)
        is_counting = is_counting and not re.search(r"(?i)(\b|_)id$", self._table.names[column])
        return is_counting or self._table.kind(column) == "time"

    def _varied_columns(self) -> list[int]:
        table = self._table
        named = (c for c in self._roles.rest[:_MOST_JUDGED] if not is_measurement(table.names[c]))
        return [c for c in named if table.holds_names(c) and len(table.distinct(c)) > 1]

    def _codes(self, columns: Iterable[int]) -> Indices:
        """A number for each row, equal where all these columns are."""
        codes = np.zeros(len(self._table.first_rows(0).lines), np.int32)
        for column in columns:
            codes = split_by(codes, self._table.first_rows(column).numbered())
        return codes

    def _runs(self, columns: Iterable[int]) -> Indices:
        """A number for each row, which goes up wherever one of these columns changes."""
        codes = self._codes(columns)
        return np.asarray((np.diff(codes, prepend=0) != 0).cumsum(), np.int32)

    def _columns_of(self, roles: Iterable[str]) -> list[int]:
        columns = (column for role in roles for column in self._roles.of.get(role, ()))
        return list(filter(self._table.holds_names, columns))

    def _find_receivers(self) -> None:
        """Where fixed receivers hear one tag, they are the APs, and the tag is the device."""
        table, roles = self._table, self._roles
        tag = roles.first("bssid")
        if len(table.distinct(tag)) > 1:
            return
        device = roles.of.get("device", []) if table.options.device is None else []
        receivers = [
            column
            for column in self._varied_columns() + device
            if names_only(table.names[column], RECEIVER_WORDS) or table.kind(column) == "bssid"
            if len(table.distinct(column)) > 1
        ]
        # Receivers may have both a name and a MAC.
        if not receivers or count_groups(self._codes(receivers)) > count_groups(
            self._codes(receivers[:1])
        ):
            return
        if receivers[0] in device:
            roles.take_away("device")
        roles.give("bssid", receivers[0])
        self._layout.state.guessed_roles.discard("bssid")
        if "device" not in roles.of:
            roles.give("device", tag)

    def _find_scan_id(self) -> None:
        """A column that changes just where APs start to repeat numbers the scans."""
        roles = self._roles
        keys = self._columns_of(roles.of.keys() - set(READING_ROLES))
        strengths = self._codes(roles.of["rssi"]).astype(np.float64)
        rows = GroupedReadings(self._runs(keys), self._codes(roles.of["bssid"]), strengths)
        if not rows.crowded().any():
            return
        for column in self._varied_columns():
            scans = self._runs([*keys, column])
            if rows.is_settled_by(scans) and 10 * rows.regrouped(scans).repeats() < rows.repeats():
                roles.of["scan"] = [column]  # it stays unassigned too, as it may name the place
                return

    def _drop_roles_of_aps(self) -> None:
        """A column such as `model`, `level` or `x` may describe the AP, and not the scan."""
        roles, table = self._roles, self._table
        aps = self._codes(roles.of["bssid"])
        for group in (
            ("x", "y"),
            ("z",),
            ("floor",),
            ("building",),
            ("device",),
            ("label_fallback",),
        ):
            columns = self._columns_of(group)
            if not columns or any(getattr(table.options, role, None) for role in group):
                continue
            keys = self._columns_of(set(_SCAN_KEYS) - set(group))
            changes_within_scans = count_groups(self._runs(keys + columns)) > 1.5 * count_groups(
                self._runs(keys)
            )
            if not (keys and changes_within_scans):
                continue
            has_ids = not roles.of.keys().isdisjoint(("scan", "time"))
            are_bars = has_ids and table.names[columns[0]].lower() == "level"
            if are_bars or patterns.is_determined_by(self._codes(columns), aps):
                for role in group:
                    roles.take_away(role)
                roles.rest = [column for column in roles.rest if column not in columns]

    def _is_about_the_row(self, column: int) -> bool:
        """Whether a column counts the rows, describes their AP, or restates their reading."""
        table = self._table
        values = renumbered(table.first_rows(column).numbered())
        if 3 * np.count_nonzero(np.diff(values)) < len(values):
            return False
        is_mostly_distinct = 3 * count_groups(values) > len(values)
        if is_mostly_distinct and len(values) > _FEW_ROWS:
            return table.kind(column) != "fraction"  # which may be a position
        aps = self._codes(self._roles.of["bssid"])
        if count_groups(aps) < 2:
            return False
        strengths = self._codes(self._roles.of["rssi"])
        restates = len(values) > 100 and patterns.is_determined_by(values, strengths)
        return restates or patterns.is_determined_by(values, aps)


def _hardly_repeat(aps: Indices, groups: Indices) -> bool:
    return count_groups(split_by(groups, aps)) > 0.9 * len(aps)
