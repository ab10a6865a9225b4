"""Names for the columns of a table that has no header, as far as its values show them."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from statistics import median_low

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.errors import Advice, InputError, NoScansError
from vtrs_fast.readers.columns.contents import (
    CLOCK,
    MAC_AND_READING,
    holds_one_pair_a_cell,
    kind_of,
)
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.grouping.numbering import count_groups, split_by
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, listed_names
from vtrs_fast.readers.tables.header import NUMBERS, Row, could_be_header, width_of
from vtrs_fast.text import some_of

_OF_A_NETWORK = re.compile(r"24\d\d|5\d{3}|\[.*\]")  # its MHz, or its capabilities
# The usual columns after x and y, as in public data, by their number.
AFTER_POSITION: tuple[list[str], ...] = (
    [],
    ["z"],
    ["floor", "building"],
    ["z", "floor", "building"],
)
_LONGEST_CORRIDOR = 30  # points
_FEW_ROWS = 5  # too few to show how a column changes


class ImpliedNames:
    """The likeliest name of each column. `is_clear` says whether the values leave no doubt.

    A column without a role is called `other` and its number.
    """

    def __init__(self, rows: Sequence[Row], options: ReadOptions, layout: Layout) -> None:
        self._rows = rows
        self._options = options
        self._is_log = layout.purpose.is_log
        width = max((width_of(row.cells) for row in rows), default=0)
        full_rows = [row.cells[:width] for row in rows if len(row.cells) >= width]
        usual_width = width
        if 2 * len(full_rows) < len(rows):  # as where a network's name holds the separator
            usual_width = median_low(width_of(row.cells) for row in rows)
            long_enough = (row.cells for row in rows if len(row.cells) >= usual_width)
            full_rows = [(cells + [""] * width)[:width] for cells in long_enough]
        self._columns = list(zip(*full_rows, strict=True))
        self._kinds = [kind_of(sorted(set(cells)), NUMBERS, options) for cells in self._columns]
        self._roles: dict[int, str] = {}
        self._is_sure = True
        self._may_be_x = False  # the first column, which counts the rows

        self._name_readings()
        self._name_times()
        if self._is_long():
            self._roles = dict.fromkeys(range(usual_width, width), "other") | self._roles
            self._name_scan_id()
        self._has_label = False
        if not layout.purpose.is_log or self._is_long():
            self._name_places()
        self.names = self._names(self._roles)
        self.is_clear = self._is_sure and self._has_readings() and not self._starts_with_words()
        if self.is_clear and list(self._roles.values()) == ["AP"] * width:
            self.names = [""] * width  # the APs count by their position

    def refusal(self) -> InputError:
        if not self.names:
            return NoScansError("the file is empty")
        line, cells = max(self._rows, key=lambda row: width_of(row.cells))
        cause = f"no header names the columns; line {line} holds {some_of(cells)}"
        if not self._has_readings():
            return NoScansError(cause)
        cause += ". Add a header, or name all the columns in order; `other` has no role"
        return InputError(cause, self._advice())

    def label_doubt(self) -> InputError | None:
        """The refusal, if the readings turn out not to confirm the label."""
        return self.refusal() if self._has_label else None

    def _advice(self) -> list[Advice]:
        namings = [self._roles]
        for column, role in self._roles.items():
            if role == "label":
                namings += [self._roles | {column: other} for other in ("device", "other")]
                if self._is_counter(column):
                    namings.reverse()
        if self._may_be_x and self._roles[0] == "other":
            namings.insert(1, self._roles | {0: "x", 1: "y"})
        conditions = ["If this fits"] + ["Or else"] * (len(namings) - 1)
        window = {"window": 1} if self._are_packets() and self._options.window is None else {}
        return [
            Advice(condition, {"columns": listed_names(self._names(roles)), **window})
            for condition, roles in zip(conditions, namings, strict=True)
        ]

    def _are_packets(self) -> bool:
        """Whether APs come again under one time, as they do not within a scan."""
        column_of = {role: column for column, role in self._roles.items()}
        if not {"bssid", "time"} <= column_of.keys():
            return False
        times, aps = self._codes(column_of["time"]), self._codes(column_of["bssid"])
        return count_groups(times) > 2 and count_groups(split_by(times, aps)) < 0.9 * len(aps)

    def _names(self, roles: dict[int, str]) -> list[str]:
        names = []
        aps = 0
        for column in range(len(self._columns)):
            role = roles.get(column, "other")
            if role == "AP":
                aps += 1
                names.append(f"AP{aps}")
            else:
                names.append(f"other{column + 1}" if role == "other" else role)
        return names

    def _unnamed(self) -> list[int]:
        return [column for column in range(len(self._columns)) if column not in self._roles]

    def _of_kind(self, *kinds: str) -> list[int]:
        return [column for column in self._unnamed() if self._kinds[column] in kinds]

    def _is_long(self) -> bool:
        return "bssid" in self._roles.values()

    def _has_readings(self) -> bool:
        roles = self._roles.values()
        # A title, or a row of any length, may list several APs.
        lists_aps = len(MAC_AND_READING.findall(str(self._rows[0].cells))) > 1 if roles else False
        return "scan" in self._kinds or (("AP" in roles or "rssi" in roles) and not lists_aps)

    def _starts_with_words(self) -> bool:
        return could_be_header(self._rows[0].cells)

    def _numbers(self, column: int) -> Floats:
        numbers = np.array(list(map(NUMBERS.read_or_none, self._columns[column])), np.float64)
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def _codes(self, column: int) -> Indices:
        return np.unique(self._columns[column], return_inverse=True)[1].astype(np.int32)

    def _is_counter(self, column: int) -> bool:
        return patterns.is_counter(self._numbers(column))

    def _is_mostly_fractions(self, column: int) -> bool:
        return bool((self._numbers(column) % 1 > 0).mean() > 0.25)

    def _changes(self, *columns: int) -> int:
        """How many rows differ from the row above in these columns."""
        rows = zip(*(self._columns[column] for column in columns), strict=True)
        return sum(above != below for above, below in pairwise(rows))

    def _changes_often(self, column: int) -> bool:
        return 3 * self._changes(column) > len(self._columns[column]) > _FEW_ROWS

    def _name_readings(self) -> None:
        listings = self._of_kind("scan")
        if len(listings) > 1 and holds_one_pair_a_cell(self._columns[listings[0]]):
            self._roles |= dict.fromkeys(listings, "AP")
            return
        for column in listings[:1]:
            self._roles[column] = "scan"
        self._set_aside_stated_strength()
        readings = self._of_kind("rssi")
        whole = [column for column in readings if not self._is_mostly_fractions(column)]
        if len(self._rows) > _FEW_ROWS and whole and len(readings) - len(whole) <= 3:
            # Beside whole readings, a few fractions at either end are coordinates.
            for column in readings:
                if not whole[0] <= column <= whole[-1]:
                    self._kinds[column] = "fraction"
                    self._is_sure = False
            readings = self._of_kind("rssi")
        if readings and self._name_ap_column(readings):
            self._roles[readings[0]] = "rssi"
            return
        if not readings:
            if self._options.positions is not None and not self._of_kind("text", "bssid"):
                self._roles |= dict.fromkeys(self._unnamed(), "AP")  # perhaps in other units
            return
        zero_is_marker = any("0" in self._columns[column] for column in readings)
        for column in self._of_kind("silent"):
            is_zeros = NUMBERS.numbers_in(self._columns[column]) == {0}
            if not is_zeros or zero_is_marker or readings[0] < column < readings[-1]:
                readings.append(column)
        self._roles |= dict.fromkeys(readings, "AP")

    def _set_aside_stated_strength(self) -> None:
        """Beside a packet's reading, a number that never changes is its beacon's stated power."""
        readings = self._of_kind("rssi")
        constant = [column for column in readings if self._changes(column) == 0]
        has_names = any(map(self._could_name_aps, self._of_kind("whole", "text", "bssid")))
        if len(readings) == 2 and len(constant) == 1 and has_names:
            self._roles[constant[0]] = "other"

    def _name_ap_column(self, readings: list[int]) -> bool:
        """Find the column that names each row's AP, if the table has a row for each reading."""
        macs = self._of_kind("bssid")
        varied = [column for column in macs if len(set(self._columns[column])) > 1]
        if len(macs) == 2 and len(varied) == 1:  # receivers that hear one tag
            self._roles |= dict.fromkeys(macs, "tag")
        if not macs and len(readings) == 1:
            varied = list(filter(self._could_name_aps, self._of_kind("whole", "text")))
            self._is_sure = self._is_sure and not varied
        for column in (varied or macs)[:1]:
            self._roles[column] = "bssid"
        return self._is_long()

    def _could_name_aps(self, column: int) -> bool:
        cells = self._columns[column]
        return self._changes_often(column) and 2 * len(set(cells)) <= len(cells)

    def _name_times(self) -> None:
        times = self._of_kind("time")
        has_clock = [column for column in times if CLOCK.search(self._columns[column][0])]
        if len(times) == 2 and len(has_clock) == 1:
            self._roles |= dict.fromkeys(times, "date")
        for column in (has_clock or times)[:1]:
            self._roles[column] = "time"
        numeric = self._of_kind("whole", "fraction")
        if times or not numeric or not patterns.is_clock(self._numbers(numeric[0])):
            return
        if self._starts_a_grid(numeric[0]):
            return
        # A clock that counts from boot. But x may grow too, and then y stands beside it.
        if len(self._numeric_run(numeric[0])) != 2 and (self._is_long() or not self._is_log):
            self._roles[numeric[0]] = "time"
            self._is_sure = self._is_sure and self._is_long()

    def _starts_a_grid(self, column: int) -> bool:
        """Whether this is an x that only grows, as the next column goes through each y again."""
        if self._is_long() or column + 1 not in self._numeric_run(column):
            return False
        x, y = self._codes(column), self._codes(column + 1)
        points = count_groups(split_by(x, y))
        return 2 * points <= len(x) and points > max(count_groups(x), count_groups(y))

    def _name_scan_id(self) -> None:
        """Also sets aside the columns that describe each row's AP."""
        aps = self._codes(next(c for c, role in self._roles.items() if role == "bssid"))
        for column in self._unnamed():
            is_name = self._kinds[column] in ("text", "whole")
            values = self._codes(column)
            is_of_ap = _OF_A_NETWORK.fullmatch(self._columns[column][0])
            repeats_no_ap = (
                count_groups(split_by(values, aps)) == len(aps) > 1.5 * count_groups(values)
            )
            is_id = self._kinds[column] == "whole" and repeats_no_ap and count_groups(values) > 1
            is_new = {"scan", "time"}.isdisjoint(self._roles.values())
            if is_id and is_new and len(self._numeric_run(column)) != 2 and not is_of_ap:
                self._roles[column] = "scan"
                self._is_sure = False
            elif is_of_ap or (is_name and self._changes_often(column)):
                self._roles[column] = "other"

    def _numeric_runs(self) -> list[list[int]]:
        """The stretches of neighbouring columns that hold numbers, and have no role yet."""
        numeric = set(self._of_kind("whole", "fraction", "silent"))
        stretches = groupby(range(len(self._columns)), numeric.__contains__)
        return [list(columns) for is_numeric, columns in stretches if is_numeric]

    def _numeric_run(self, column: int) -> list[int]:
        return next((run for run in self._numeric_runs() if column in run), [])

    def _name_places(self) -> None:
        for column in self._of_kind("text"):
            if set(self._columns[column]) in ({"="}, {":"}, {"->"}, {"dBm"}):
                self._roles[column] = "other"
        counts_rows = 0 in self._of_kind("whole") and self._is_counter(0)
        if counts_rows and len(self._unnamed()) > 1:
            # Two numbers may be x and y along a corridor, but x seldom counts for so long.
            self._may_be_x = len(self._numeric_run(0)) == 2
            if not self._may_be_x or len(self._rows) > _LONGEST_CORRIDOR:
                self._roles[0] = "other"
                self._is_sure = self._is_sure and not self._may_be_x
        self._name_position()
        left = self._unnamed()
        labels = self._of_kind("text") or self._of_kind("whole", "silent")
        if labels and "scan" in self._roles.values() and self._kinds[labels[0]] == "silent":
            labels = []
        if labels:
            self._roles[labels[0]] = "label"
            self._has_label = True
        has_position = "x" in self._roles.values()
        if len(left) > len(labels[:1]) or (
            left and has_position and self._kinds[left[0]] != "text"
        ):
            self._is_sure = False

    def _name_position(self) -> None:
        def fractions(columns: Sequence[int]) -> int:
            return sum(self._kinds[column] == "fraction" for column in columns)

        runs = [run for run in self._numeric_runs() if len(run) > 1]
        if not runs:
            return
        run = max(runs, key=fractions)
        axes = max(pairwise(run), key=fractions)
        after = run[run.index(axes[1]) + 1 :][: len(AFTER_POSITION) - 1]
        # What changes while the surveyor stands still, such as a heading, is no part of the place.
        while len(after) > 1 and self._changes(after[-1]) > 2 * self._changes(*axes):
            self._roles[after.pop()] = "other"
            self._is_sure = False
        self._roles |= zip([*axes, *after], ["x", "y", *AFTER_POSITION[len(after)]], strict=True)

        x, y = map(self._numbers, axes)
        z = self._numbers(after[0]) if after else None
        if z is not None and patterns.is_third_axis(x, y, z):
            is_position = patterns.looks_like_position(x, y, z)
        else:
            is_position = fractions(axes) > 0 or (z is None and patterns.looks_like_position(x, y))
        self._is_sure = self._is_sure and is_position and len(after) < 2
