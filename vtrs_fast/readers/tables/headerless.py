"""Names the columns of a table that has no header or, if that is a guess, suggests names."""

from collections.abc import Sequence

from vtrs_fast.errors import Advice, InputError, NoScansError
from vtrs_fast.readers.columns.contents import MAC_AND_READING
from vtrs_fast.readers.grouping.numbering import count_groups, split_by
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, listed_names
from vtrs_fast.readers.tables.header import Row, could_be_header, width_of
from vtrs_fast.readers.tables.headerless_columns import UnnamedColumns
from vtrs_fast.readers.tables.headerless_roles import infer_roles
from vtrs_fast.readers.tables.thresholds import DISTINCT_AP_FRACTION
from vtrs_fast.text import some_of

_FEWEST_TIMES = 3  # to show that rows are single packets


class ImpliedNames:
    """The names that a table's first rows imply for its columns.

    `names` has the likeliest ones, in which a column without a role is called `other` plus its
    number. They may be used only if `is_clear`. Otherwise, raise `refusal()`.
    """

    def __init__(self, rows: Sequence[Row], options: ReadOptions, layout: Layout) -> None:
        self._rows = rows
        self._options = options
        table = UnnamedColumns(rows, options)
        infer_roles(table, options, layout.purpose.is_log)
        self._table = table
        self.names = self._names(table.roles)
        self.is_clear = table.is_sure and self._has_readings() and not self._starts_with_words()
        if self.is_clear and list(table.roles.values()) == ["AP"] * table.width:
            self.names = [""] * table.width  # the APs are known only by their order

    def refusal(self) -> InputError:
        """Return the error for a missing header, with the plausible names as advice."""
        if not self.names:
            return NoScansError("the file is empty")
        line, cells = max(self._rows, key=lambda row: width_of(row.cells))
        cause = f"no header names the columns; line {line} holds {some_of(cells)}"
        if not self._has_readings():
            return NoScansError(cause)
        cause += ". Add a header, or name all the columns in order; `other` has no role"
        return InputError(cause, self._advice())

    def unconfirmed_label_error(self) -> InputError | None:
        """Return the error to raise if a label was inferred, and the readings do not confirm it."""
        return self.refusal() if self._table.has("label") else None

    def _advice(self) -> list[Advice]:
        roles = self._table.roles
        namings = [roles]
        for column, role in roles.items():
            if role == "label":
                namings += [roles | {column: other} for other in ("device", "other")]
                if self._table.is_counter(column):  # it more likely numbers the rows
                    namings.reverse()
        if self._table.first_may_be_x and roles[0] == "other":
            namings.insert(1, roles | {0: "x", 1: "y"})
        conditions = ["If this fits"] + ["Or else"] * (len(namings) - 1)
        window = {"window": 1} if self._are_packets() and self._options.window is None else {}
        return [
            Advice(condition, {"columns": listed_names(self._names(naming)), **window})
            for condition, naming in zip(conditions, namings, strict=True)
        ]

    def _are_packets(self) -> bool:
        """Return whether the rows are single packets, because APs repeat under one time."""
        column_of = {role: column for column, role in self._table.roles.items()}
        if not {"bssid", "time"} <= column_of.keys():
            return False
        times = self._table.codes(column_of["time"])
        aps = self._table.codes(column_of["bssid"])
        aps_repeat = count_groups(split_by(times, aps)) < DISTINCT_AP_FRACTION * len(aps)
        return aps_repeat and count_groups(times) >= _FEWEST_TIMES

    def _names(self, roles: dict[int, str]) -> list[str]:
        names = []
        aps = 0
        for column in range(len(self._table.cells)):
            role = roles.get(column, "other")
            if role == "AP":
                aps += 1
                names.append(f"AP{aps}")
            else:
                names.append(f"other{column + 1}" if role == "other" else role)
        return names

    def _has_readings(self) -> bool:
        """Return whether the readings were found in columns that can be named."""
        table = self._table
        if "scan" in table.kinds:
            return True
        if not (table.has("AP") or table.has("rssi")):
            return False
        # A first row that lists several MACs with readings does not have a column for each AP.
        return len(MAC_AND_READING.findall(str(self._rows[0].cells))) <= 1

    def _starts_with_words(self) -> bool:
        return could_be_header(self._rows[0].cells)
