"""What a caller can say about a file, and the advice that tells them what to say."""

import math
import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import BinaryIO

from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.scalars import real_number
from vtrs_fast.survey.geo import COORDINATES
from vtrs_fast.text import flag

File = str | os.PathLike[str] | BinaryIO
Names = str | Sequence[str] | None

FIELD_ROLES = ("x", "y", "floor", "building", "label", "device", "time")
STREAMED_ROLES = ("device", "time", "date")
LONG_ROLES = ("scan", "bssid", "rssi")

_UNITS = ("dbm", "unsigned", "percent")
_CHOICES = {"units": _UNITS, "coordinates": COORDINATES, "decimal": (".", ",")}
_NUMBERED_RANGE = re.compile(r"(\D{0,100})(\d{1,9})\.\.\1(\d{1,9})")


def option(keyword: str, value: object = ...) -> str:
    """An option as a message shows it, for Python and for the command line."""
    if value is ...:
        return f"{keyword}= ({flag(keyword)})"
    typed = f'"{value}"' if re.search(r"[^\w.,-]", str(value)) else value
    typed = shlex.quote(str(value)) if re.search(r'["$`!\\]', str(value)) else typed
    return f"{keyword}={value!r} ({flag(keyword)} {typed})"


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_survey`. Lists of names may be one string with commas."""

    aps: Names = None
    x: str | None = None
    y: str | None = None
    floor: str | None = None
    building: str | None = None
    label: str | None = None
    device: str | None = None
    time: str | None = None
    scan: str | None = None
    bssid: str | None = None
    rssi: str | None = None
    ignore: Names = None
    columns: Names = None
    unheard: float | Sequence[float] | None = None
    units: str | None = None
    coordinates: str | None = None
    decimal: str | None = None
    time_format: str | None = None
    sheet: str | int | None = None
    encoding: str | None = None
    positions: File | Sequence[File] | None = None
    window: float | None = None

    def __post_init__(self) -> None:
        for keyword in (*FIELD_ROLES, *LONG_ROLES, *_CHOICES, "time_format", "encoding"):
            if not isinstance(value := getattr(self, keyword), str | None):
                raise TypeError(f"{keyword} must be a string, not {type(value).__name__}")
            if value is not None and (choices := _CHOICES.get(keyword)):
                if value.lower() not in choices:
                    raise InputError(f"{keyword} must be one of {choices}, not {value!r}")
                object.__setattr__(self, keyword, value.lower())
        if self.window is not None:
            object.__setattr__(self, "window", real_number("window", self.window, 1e-6, 1e9))

    def names(self, keyword: str) -> list[str]:
        """The names under `aps`, `ignore` or `columns`, with `AP1..AP7` spelled out."""
        given, names = getattr(self, keyword), list[str]()
        for name in given.split(",") if isinstance(given, str) else () if given is None else given:
            if not isinstance(name, str):
                raise TypeError(f"{keyword} must hold column names, not {type(name).__name__}")
            if numbered := _NUMBERED_RANGE.fullmatch(name.strip()):
                stem, first, last = numbered.groups()
                numbers = range(int(first), int(last) + 1)
                limits.require_within(len(names) + len(numbers), limits.COLUMNS, "columns")
                names += [f"{stem}{number:0{len(first)}}" for number in numbers]
            else:
                names.append(name.strip())
        return names

    def markers(self) -> set[float] | None:
        """The numbers that the caller says mean unheard. NaN stands for blank cells alone."""
        if self.unheard is None:
            return None
        given = list(self.unheard) if isinstance(self.unheard, Iterable) else [self.unheard]
        if not all(isinstance(marker, Real) for marker in given):
            raise TypeError(f"unheard must be a number or several, not {self.unheard!r}")
        return {float(marker) for marker in given if not math.isnan(marker)}
