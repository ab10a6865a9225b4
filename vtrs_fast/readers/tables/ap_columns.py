"""Which columns of a wide table are APs: those named like one, and those that hold readings."""

import re
from collections import Counter

import numpy as np

from vtrs_fast.errors import Advice, InputError, NoScansError
from vtrs_fast.readers.columns.contents import are_readings, has_fraction, markers_of
from vtrs_fast.readers.columns.reading_columns import unclear_aps
from vtrs_fast.readers.columns.roles import Roles
from vtrs_fast.readers.columns.vocabulary import (
    LIKELY_AP,
    OTHER_MEASURE,
    PLAIN_AP,
    READINGS,
    meaning,
    role_of,
    subject_of,
)
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import COLUMN_NAME, PLACE_ROLES, POSITION_ROLES, listed_names, option
from vtrs_fast.readers.tables.table import Table
from vtrs_fast.readers.values.signal import SCALED, advice_on_units
from vtrs_fast.text import some_of

_NO_NETWORKS = ("ap", "other", "owner", "x", "y", "z")


def find_ap_columns(table: Table, roles: Roles, layout: Layout) -> list[int]:
    return _ApColumns(table, roles, layout).columns()


class _ApColumns:
    """Sorts the columns without a role into sets, by their names and their first values."""

    def __init__(self, table: Table, roles: Roles, layout: Layout) -> None:
        self._table = table
        self._roles = roles
        self._layout = layout
        self._names = table.names
        self._markers = markers_of(table.options)
        self._plainly_named = {c for c in roles.rest if meaning(table.names[c]) == PLAIN_AP}
        # The distinct numbers of every other column.
        self._seen = {c: self._numbers(c) for c in roles.rest if c not in self._plainly_named}
        self._fractional = {c for c, numbers in self._seen.items() if has_fraction(numbers)}

    def _numbers(self, column: int) -> set[float | None]:
        return self._table.style.numbers_in(self._table.distinct(column))

    def columns(self) -> list[int]:
        names, seen, options = self._names, self._seen, self._table.options
        direct = self._direct_columns()
        likely = {column for column in direct if meaning(names[column]) == LIKELY_AP}
        loudest = -20 if self._plainly_named or likely else -10
        heard = {column for column in direct if are_readings(seen[column], options, loudest)}
        silent = {column for column in direct if seen[column] <= self._markers and names[column]}

        named = self._plainly_named | likely
        if self._plainly_named or heard:
            named -= {column for column in likely - heard - silent if self._is_no_reading(column)}
        networks = self._possible_networks(named, heard)
        free = heard & networks  # APs by their values alone
        if options.units in ("percent", "unsigned"):  # any count looks like one of these
            free = set() if named else {column for column in free if names[column]}
        if not all(names[column] for column in free):
            raise self._unnamed_readings(free, named | free)
        if named and free:
            named, free = self._without_other_signals(named, free)

        self._require_a_row_for_each_scan(named, free, silent & networks)
        self._require_agreement(named, free)
        if free and not named and (passed_over := sorted(heard - self._fractional - free)):
            self._layout.warn(
                f"{some_of(names[column] for column in passed_over)}: ignored for their names; "
                f"if they are APs, list all APs in {option('aps')}"
            )
        found = named | free | self._rare_aps(named, free, silent & networks)
        if not found:
            raise self._no_aps()
        return sorted(found)

    def _unnamed_readings(self, free: set[int], aps: set[int]) -> InputError:
        first = min(column for column in free if not self._names[column])
        number_of = {column: number for number, column in enumerate(sorted(aps), 1)}
        names = [
            f"AP{number_of[column]}" if column in aps else name or "other"
            for column, name in enumerate(self._names)
        ]
        advice = [Advice("To number the APs", {"columns": listed_names(names)})]
        cause = f"column {first + 1} holds readings, but the header does not name it"
        return InputError(cause, advice)

    def _direct_columns(self) -> set[int]:
        """`AP1 RTT` beside `AP1` is another measure of it, but "Range Extender" may be an AP."""
        subjects = {column: subject_of(self._names[column]) for column in self._seen}
        most_direct = dict(sorted(subjects.values(), reverse=True))
        if any(most_direct.values()):
            most_direct |= {subject_of(self._names[c]).name: READINGS for c in self._plainly_named}
        direct = {c for c, each in subjects.items() if each.directness == most_direct[each.name]}
        return direct - self._vector_parts()

    def _vector_parts(self) -> set[int]:
        """Columns such as `Mx`, `My` and `Mz`."""
        names = self._names
        columns = [c for c in self._seen if c in self._fractional or len(names[c]) == 2]
        stems = {c: re.sub("^[xyz]|[xyz]$", "*", names[c].lower(), count=1) for c in columns}
        counts = Counter(stem for c, stem in stems.items() if role_of(names[c]) != "ap")
        return {column for column, stem in stems.items() if "*" in stem and counts[stem] > 1}

    def _is_no_reading(self, column: int) -> bool:
        is_measure = subject_of(self._names[column]).directness == OTHER_MEASURE
        return is_measure or self._seen[column] == {None}

    def _possible_networks(self, named: set[int], heard: set[int]) -> set[int]:
        """The columns whose names do not rule out that they are APs."""
        networks = {c for c in self._seen if role_of(self._names[c]) not in _NO_NETWORKS}
        if not (named or heard & networks) and len(heard - self._fractional) > 1:
            return {c for c in self._seen if re.search(r"\d", self._names[c])}  # such as Tx1, Tx2
        return networks

    def _without_other_signals(self, named: set[int], free: set[int]) -> tuple[set[int], set[int]]:
        numbers = {column: self._numbers(column) for column in named}
        if {0, 1} in numbers.values():  # columns that only say whether a beacon is near
            named = {column for column in named if not numbers[column] <= {0, 1}}
        readings = set().union(*(numbers[column] for column in named)) - self._markers
        if readings and not has_fraction(readings):  # so fractions are another sensor's
            free = free - self._fractional
        return named, free

    def _require_a_row_for_each_scan(
        self, named: set[int], free: set[int], quiet: set[int]
    ) -> None:
        """A column that names APs means a row for each AP, and not for each scan."""
        names, table = self._names, self._table
        ap_names = [c for c in self._seen if role_of(names[c]) == "bssid"]
        ap_names += [c for c in self._seen if table.kind(c) == "bssid"]
        if named:
            # `rssi1, rssi2` are an AP's several scans, unless the MAC is the one phone's.
            are_samples = all(names[column][0] in "rRsSdD" for column in named)
            ap_names = [c for c in ap_names if are_samples and self._names_an_ap_a_row(c)]
        readings = sorted(named | free | quiet)
        if len(readings) == 1 < len(names) and free and not named:
            raise unclear_aps(names, table, readings[0], sorted(self._seen.keys() - free))
        if ap_names and (named or free):
            raise self._transposed(ap_names[0], readings, has_numbered_scans=bool(named))

    def _names_an_ap_a_row(self, column: int) -> bool:
        codes = self._table.first_rows(column).numbered()
        return self._names[column].lower() == "bssid" or bool((codes[1:] != codes[:-1]).all())

    def _transposed(
        self, ap_column: int, readings: list[int], has_numbered_scans: bool
    ) -> InputError:
        name = self._names[ap_column]
        headings = [self._names[column] for column in readings]
        by_columns = {"bssid": name, "rssi": listed_names(headings)}
        by_rows = {"aps": listed_names(headings), "device": name}
        advice = [Advice("If each column is a scan", by_columns)]
        if self._roles.of.keys().isdisjoint(PLACE_ROLES) and not has_numbered_scans:
            at_places = Advice("If each column is a place", by_columns | {"label": COLUMN_NAME})
            count_scans = all(re.match(r"(?i)(scan|sample|t|)[ _]?\d", each) for each in headings)
            advice.insert(1 if count_scans else 0, at_places)
        advice.append(Advice("If each row is a scan", by_rows))
        codes = self._table.first_rows(ap_column).numbered()
        if 3 * len(set(codes.tolist())) <= len(codes) and len(advice) > 2:
            advice.reverse()  # a few devices, and no list of APs
        cause = f"among the columns {some_of(self._names, 8)}, it is unclear which name APs"
        return InputError(cause, advice)

    def _require_agreement(self, named: set[int], free: set[int]) -> None:
        """Refuse a few columns that look like readings, but differ in kind from the APs'."""
        whole = {column for column in free - self._fractional if len(self._seen[column]) > 2}
        odd = free if named else free & self._fractional
        if self._layout.purpose.is_log or not odd or not (named or len(whole) > len(odd)):
            return
        odd_names = [self._names[column] for column in sorted(odd)]
        everything = listed_names([self._names[column] for column in sorted(named | free)])
        advice = [
            Advice("If they are no APs", {"ignore": listed_names(odd_names)}),
            Advice("If they are", {"aps": everything}),
        ]
        if any(map(self._varies_like_readings, odd)) or len(odd) >= len(named | free) / 2:
            advice = [
                Advice("If they are APs", advice[1].options),
                Advice("If they are not", advice[0].options),
            ]
        axes = [self._table.numbers(column) for column in sorted(odd)]
        if len(axes) == 2 and self._roles.of.keys().isdisjoint(POSITION_ROLES):
            x, y = axes
            is_likely = x is not None and y is not None and patterns.looks_like_position(x, y)
            position = Advice("If they are x and y", {"x": odd_names[0], "y": odd_names[1]})
            advice.insert(0 if is_likely else 2, position)
        cause = (
            f"the columns {some_of(odd_names)} hold what may be readings, but are unlike the APs'"
        )
        raise InputError(cause, advice)

    def _varies_like_readings(self, column: int) -> bool:
        """Whether it goes unheard at times, or else jumps by whole dB from scan to scan."""
        numbers = self._table.numbers(column)
        if numbers is None or np.isnan(numbers).any() or self._markers & self._seen[column]:
            return True
        jumps = np.abs(np.diff(numbers))
        return column not in self._fractional and len(jumps) > 0 and bool(np.median(jumps) >= 2)

    def _rare_aps(self, named: set[int], free: set[int], quiet: set[int]) -> set[int]:
        """A column in which nothing is heard yet may be a rare AP's, unless it is one of zeros."""
        seen = self._seen
        if not free:
            may_be_heard_later = not self._table.is_sampled_whole
            if not (may_be_heard_later if named else any(seen[column] for column in quiet)):
                return set()
        zero_is_marker = 2 * sum(0 in seen[column] for column in free) >= max(len(free), 1)
        return {column for column in quiet if zero_is_marker or 0 not in seen[column]}

    def _no_aps(self) -> InputError:
        cause = "no column is named like an AP or holds readings in dBm"
        cause += f", among {some_of(self._names, 8)}"
        numbers = {c: [n for n in seen if n is not None] for c, seen in self._seen.items()}
        if sum(all(0 <= n <= 1 for n in numbers[column]) for column in self._fractional) > 1:
            return NoScansError(f"{cause}; {SCALED}")
        positive = [n for each in numbers.values() if max(each, default=0) < 200 for n in each]
        advice = advice_on_units(np.array(positive)) if max(positive, default=0) >= 20 else []
        return NoScansError(f"{cause}; name the AP columns with {option('aps')}", advice)
