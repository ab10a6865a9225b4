"""The account of how a file was understood."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import Any

from vtrs_fast.errors import InputError
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import some_of

_PUBLIC = (
    *("format", "sheet", "separator", "decimal", "header_line", "shape", "roles", "aps"),
    *("ignored", "unheard", "units", "coordinates", "warnings", "skipped", "options"),
)
_SHAPES = {"wide": "wide, a row for each scan", "long": "long, a row for each reading"}


@dataclass
class Layout:
    """How a file was understood. The readers fill it in as they go.

    `options` has the keywords of `read_survey` that read the file the same way, with nothing left
    to infer. `skipped` names each file of a folder that was not read.
    """

    format: str = ""  # text, excel, parquet, json, a kind of walk log, or a scanner's name
    sheet: str | None = None
    separator: str | None = None
    decimal: str = "."
    header_line: int | None = None
    shape: str = "scans"  # wide, long, or scans where the file is no table
    roles: dict[str, str] = field(default_factory=dict)  # role -> column
    aps: list[str] = field(default_factory=list)  # the AP columns of a wide table
    ignored: list[str] = field(default_factory=list)
    unheard: list[float] = field(default_factory=list)  # blank cells are always unheard
    units: str = "dbm"
    coordinates: str | None = None
    warnings: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    options: dict[str, Any] = field(default_factory=dict)

    # What the file is read for.
    streamed: bool = False  # as a log, whose places do not matter
    at_once: bool = False  # as a log, but checked whole before any scan is given out
    positions_only: bool = False  # as the file that `positions=` names
    one_scan: bool = False  # by `parse_scan`
    one_of_several: bool = False  # so a column that is constant here may vary between files
    has_one_place: bool = False  # which the name of the file, its folder or its sheet gives

    # What the steps of reading pass on to each other.
    guessed: set[str] = field(default_factory=set)  # roles that are left out if they do not serve
    saved: bool = False  # by `Survey.save`, so that nothing is inferred
    infers_unheard: bool = False  # neither an option nor the format says what means unheard
    named: bool = True  # False if the APs count by their position
    waypoints: Survey | None = None
    device_columns: list[str] = field(default_factory=list)  # chosen by their values
    label_doubt: InputError | None = None  # raised unless the readings confirm the label
    time_error: InputError | None = None  # raised if the times turn out to be needed
    has_plain_clock: bool = False  # whose unit nothing shows, so it is taken for seconds

    def to_dict(self) -> dict[str, Any]:
        return {name: copy(getattr(self, name)) for name in _PUBLIC}

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def record(
        self,
        names: Sequence[str],
        roles: Mapping[str, Sequence[int]],
        shape: str,
        aps: Collection[int] = (),
    ) -> None:
        """Note which of a table's columns have a role, which are APs, and which are left."""
        self.shape = shape
        self.roles = {
            role: ",".join(names[column] for column in columns) for role, columns in roles.items()
        }
        self.aps = [names[column] for column in aps]
        used = set(aps).union(*roles.values())
        self.ignored = [name for column, name in enumerate(names) if column not in used]

    def give_role(self, role: str, names: Sequence[str]) -> None:
        """Note that these columns have a role, in place of any column that had it."""
        if self.roles.get(role) == ",".join(names):
            return
        self.drop_role(role)
        self.roles[role] = ",".join(names)
        self.ignored = [name for name in self.ignored if name not in names]

    def drop_role(self, role: str) -> None:
        self.guessed.discard(role)
        if role in self.roles:
            self.ignored.append(self.roles.pop(role))

    def __str__(self) -> str:
        units = "dBm" if self.units == "dbm" else f"{self.units}, converted to dBm"
        markers = ", ".join(f"{marker:g}" for marker in self.unheard)
        rows = [
            ("format", self._described_format()),
            ("table", _SHAPES.get(self.shape)),
            ("AP columns", some_of(self.aps) if self.aps else None),
            *((role, repr(column)) for role, column in self.roles.items()),
            ("ignored", some_of(self.ignored, 20)),
            ("unheard", markers or "blank or absent"),
            ("units", units),
            ("coordinates", self.coordinates),
            *(("not read", name) for name in self.skipped),
            *(("warning", warning) for warning in self.warnings),
        ]
        return "\n".join(f"{title:<12} {text}" for title, text in rows if text)

    def _described_format(self) -> str:
        parts = [self.format]
        if self.sheet is not None:
            parts.append(f"sheet {self.sheet!r}")
        if self.separator:
            parts.append(f"separator {self.separator!r}, decimal mark {self.decimal!r}")
        if self.header_line:
            parts.append(f"header on line {self.header_line}")
        return ", ".join(parts)
