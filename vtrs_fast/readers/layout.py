"""The account of how a file was understood."""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import some_of

_INTERNAL = ("guessed", "streamed", "saved", "infers_unheard", "named", "waypoints")


@dataclass
class Layout:
    """How a file was understood. The readers fill it in as they go."""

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

    # What the readers pass on to each other.
    guessed: set[str] = field(default_factory=set)  # roles that are left out if they do not serve
    streamed: bool = False  # and so read without places
    saved: bool = False  # by `Survey.save`, so that nothing is inferred
    infers_unheard: bool = False  # neither an option nor the format says what means unheard
    named: bool = True
    waypoints: Survey | None = None

    def to_dict(self) -> dict[str, Any]:
        return {name: copy(value) for name, value in vars(self).items() if name not in _INTERNAL}

    def warn(self, warning: str) -> None:
        self.warnings += [warning] * (warning not in self.warnings)

    def record(self, names: list[str], roles: dict[str, int], shape: str, aps: Any = ()) -> None:
        self.roles, used = {role: names[at] for role, at in roles.items()}, {*roles.values(), *aps}
        self.shape, self.aps = shape, [names[at] for at in aps]
        self.ignored = [name for at, name in enumerate(names) if at not in used]

    def __str__(self) -> str:
        source = (
            self.format,
            self.sheet is not None and f"sheet {self.sheet!r}",
            self.separator and f"separator {self.separator!r}, decimal mark {self.decimal!r}",
            self.header_line and f"header on line {self.header_line}",
        )
        shapes = {"wide": "wide, a row for each scan", "long": "long, a row for each reading"}
        rows = [
            ("format", ", ".join(map(str, filter(None, source)))),
            ("table", shapes.get(self.shape)),
            ("AP columns", self.aps and some_of(self.aps)),
            *((role, repr(column)) for role, column in self.roles.items()),
            ("ignored", some_of(self.ignored, 20)),
            ("unheard", ", ".join(f"{marker:g}" for marker in self.unheard) or "blank or absent"),
            ("units", "dBm" if self.units == "dbm" else f"{self.units}, converted to dBm"),
            ("coordinates", self.coordinates),
            *(("warning", warning) for warning in self.warnings),
        ]
        return "\n".join(f"{title:<12} {text}" for title, text in rows if text)
