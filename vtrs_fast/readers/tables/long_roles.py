"""Infers from the first rows of a long table what the names of its columns do not say."""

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
from vtrs_fast.readers.tables.thresholds import (
    DISTINCT_AP_FRACTION,
    FEWEST_ROWS_A_SCAN,
    VALUES_OF_A_VARYING_COLUMN,
)

_ROWS_TO_COMPARE_WITH_READINGS = 100  # with fewer, a column may follow the readings by chance
# A name such as `id` or `scan_id`, whose rising numbers are not times.
_ID_NAME = re.compile(r"(?i)(\b|_)id$")
_JUDGED_COLUMNS = 40
_FEW_ROWS = 12
_SCAN_KEYS = ("scan", "time", "x", "y", "label")


class FirstRows:
    """Corrects a long table's roles where its first rows are clear, and else gives advice."""

    def __init__(self, table: Table, roles: Roles, layout: Layout) -> None:
        self._table = table
        self._roles = roles
        self._layout = layout

    def correct_roles(self) -> None:
        """Change the roles in place, where the values contradict or add to the names."""
        if self._table.options.bssid is None:
            self._find_receivers()
        if self._roles.of.keys().isdisjoint(("scan", "time")):
            self._find_scan_id()
        self._drop_roles_of_aps()

    def unassigned_columns(self) -> list[int]:
        """Return the columns without a role that may describe scans, and not APs or rows."""
        table = self._table
        unassigned = unassigned_columns(
            table.names, self._roles.rest, self._roles, table, self._layout
        )
        return [column for column in unassigned if not self._is_about_the_row(column)]

    def advice_on_ids(self) -> list[Advice]:
        """Suggest columns as the scan id or the device, if they would stop APs from repeating."""
        aps = self._codes(self._roles.of["bssid"])
        places = self._columns_of(("x", "y", "label", "floor", "device"))
        ids = []
        devices = []
        for column in self._varied_columns():
            name = self._table.names[column]
            if _could_be_scans(self._runs([*places, column]), aps):
                ids.append(Advice(f"If {name!r} numbers the scans", {"scan": name}))
            elif not self._is_about_the_row(column):
                scans = self._codes([*self._columns_of(("scan", "time")), *places, column])
                if _could_be_scans(scans, aps):
                    devices.append(Advice(f"If {name!r} says whose they are", {"device": name}))
        return [*ids[:2], *devices[:2]]

    def advice_on_clocks(self) -> list[Advice]:
        """Suggest columns as the time, if their values look like times."""
        names = [self._table.names[c] for c in self._varied_columns() if self._is_clock(c)]
        return [Advice(f"If {name!r} is the time", {"time": name}) for name in names[:2]]

    def _is_clock(self, column: int) -> bool:
        numbers = self._table.numbers(column)
        is_counting = numbers is not None and patterns.is_clock(numbers)
        is_counting = is_counting and not _ID_NAME.search(self._table.names[column])
        return is_counting or self._table.kind(column) == "time"

    def _varied_columns(self) -> list[int]:
        """Return the columns without a role that have several values, and could be ids."""
        table = self._table
        named = (
            c for c in self._roles.rest[:_JUDGED_COLUMNS] if not is_measurement(table.names[c])
        )
        return [c for c in named if table.holds_names(c) and len(table.distinct(c)) > 1]

    def _codes(self, columns: Iterable[int]) -> Indices:
        """Number the rows, so that those which agree in all these columns are equal."""
        codes = np.zeros(len(self._table.first_rows(0).lines), np.int32)
        for column in columns:
            codes = split_by(codes, self._table.first_rows(column).numbered())
        return codes

    def _runs(self, columns: Iterable[int]) -> Indices:
        """Number the rows, going up wherever one of these columns changes."""
        codes = self._codes(columns)
        return np.asarray((np.diff(codes, prepend=0) != 0).cumsum(), np.int32)

    def _columns_of(self, roles: Iterable[str]) -> list[int]:
        columns = (column for role in roles for column in self._roles.of.get(role, ()))
        return list(filter(self._table.holds_names, columns))

    def _find_receivers(self) -> None:
        """If fixed receivers hear one tag, make them the APs, and make the tag the device."""
        table, roles = self._table, self._roles
        tag = roles.first("bssid")
        if len(table.distinct(tag)) > 1:
            return
        device = roles.of.get("device", []) if table.options.device is None else []
        receivers = list(filter(self._could_name_receivers, self._varied_columns() + device))
        if not receivers:
            return
        # Receivers may have both a name and a MAC, but then the two columns must agree.
        if count_groups(self._codes(receivers)) > count_groups(self._codes(receivers[:1])):
            return
        if receivers[0] in device:
            roles.take_away("device")
        roles.give("bssid", receivers[0])
        self._layout.state.guessed_roles.discard("bssid")
        if "device" not in roles.of:
            roles.give("device", tag)

    def _could_name_receivers(self, column: int) -> bool:
        table = self._table
        fits = names_only(table.names[column], RECEIVER_WORDS) or table.kind(column) == "bssid"
        return fits and len(table.distinct(column)) > 1

    def _find_scan_id(self) -> None:
        """Make a column the scan id if it changes just where APs start to repeat."""
        roles = self._roles
        keys = self._columns_of(roles.of.keys() - set(READING_ROLES))
        strengths = self._codes(roles.of["rssi"]).astype(np.float64)
        rows = GroupedReadings(self._runs(keys), self._codes(roles.of["bssid"]), strengths)
        if not rows.crowded().any():
            return
        for column in self._varied_columns():
            scans = self._runs([*keys, column])
            # The column must remove over nine tenths of the repeats.
            if rows.is_settled_by(scans) and rows.regrouped(scans).repeats() < rows.repeats() / 10:
                roles.of["scan"] = [column]  # it stays unassigned too, as it may name the place
                return

    def _drop_roles_of_aps(self) -> None:
        """Take the role from a column such as `model`, `level` or `x` if it describes the AP."""
        roles, table = self._roles, self._table
        aps = self._codes(roles.of["bssid"])
        groups = (("x", "y"), ("z",), ("floor",), ("building",), ("device",), ("label_fallback",))
        for group in groups:
            columns = self._columns_of(group)
            is_stated = any(getattr(table.options, role, None) for role in group)
            if not columns or is_stated:
                continue
            keys = self._columns_of(set(_SCAN_KEYS) - set(group))
            scans = count_groups(self._runs(keys))
            values = count_groups(self._runs(keys + columns))
            if not keys or values <= VALUES_OF_A_VARYING_COLUMN * scans:
                continue
            # A `level` that varies within a scan is the number of signal bars, and not a floor.
            has_ids = not roles.of.keys().isdisjoint(("scan", "time"))
            are_signal_bars = has_ids and table.names[columns[0]].lower() == "level"
            if are_signal_bars or patterns.is_determined_by(self._codes(columns), aps):
                for role in group:
                    roles.take_away(role)
                roles.rest = [column for column in roles.rest if column not in columns]

    def _is_about_the_row(self, column: int) -> bool:
        """Return whether a column counts the rows, or only follows their AP or reading."""
        table = self._table
        values = renumbered(table.first_rows(column).numbered())
        changes_seldom = np.count_nonzero(np.diff(values)) < len(values) / 3
        if changes_seldom:
            return False
        has_many_values = count_groups(values) > len(values) / 3
        if has_many_values and len(values) > _FEW_ROWS:
            return table.kind(column) != "fraction"  # fractions may be a position
        aps = self._codes(self._roles.of["bssid"])
        if count_groups(aps) < 2:
            return False
        strengths = self._codes(self._roles.of["rssi"])
        has_many_rows = len(values) > _ROWS_TO_COMPARE_WITH_READINGS
        restates = has_many_rows and patterns.is_determined_by(values, strengths)
        return restates or patterns.is_determined_by(values, aps)


def _could_be_scans(groups: Indices, aps: Indices) -> bool:
    """Return whether the groups have several rows each, and APs hardly repeat within them."""
    if len(aps) <= FEWEST_ROWS_A_SCAN * count_groups(groups):
        return False
    return count_groups(split_by(groups, aps)) > DISTINCT_AP_FRACTION * len(aps)
