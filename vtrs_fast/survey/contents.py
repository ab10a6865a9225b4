"""What a survey holds, and the checks on what goes in."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, frozen
from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.survey import fields, tables
from vtrs_fast.survey.geo import COORDINATES
from vtrs_fast.survey.names import MAX_APS, ApNames
from vtrs_fast.survey.readings import Readings
from vtrs_fast.text import quoted, some_of

SCAN_FIELDS = ("xy", "floor", "building", "label", "device", "time")


class Contents:
    """A `Survey` without its methods."""

    readings: Readings
    aps: tuple[str, ...]
    named: bool  # False if the columns came without names, and so count by position
    xy: Floats | None
    floor: Array | None
    building: Array | None
    label: Array | None
    device: Array | None
    time: Floats | None
    unheard: float | None
    unheard_is_stated: bool = False  # the user said what marks unheard APs, so none is inferred
    coordinates: str
    time_is_seconds: bool = False  # it is known that `time` counts no other unit
    time_fault: str = ""  # why a file's times were left unread, and how to read them
    label_is_id: bool = False  # as `iter_scans` gives it for a long table: it names no room

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"a survey never changes: use survey.replace({name}=...)")

    __delattr__ = __setattr__

    def __len__(self) -> int:
        return len(self.readings)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Contents.__annotations__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name in SCAN_FIELDS:
            if state[name] is not None:
                frozen(state[name])


def named_table(rss: Any, aps: Any) -> tuple[Any, tuple[str, ...], bool]:
    """The table of readings, its APs' names, and whether the user gave those."""
    if isinstance(rss, Readings):
        names = _numbered(rss.n_aps) if aps is None else tuple(ApNames(aps).names)
        return rss, names, aps is not None
    if (columns := tables.column_names(rss)) is not None:
        if aps is None:
            aps = columns
        else:
            aps = list(aps)
            found = ApNames(columns).match(aps)
            if absent := [name for name, at in zip(aps, found, strict=True) if at < 0]:
                raise InputError(f"rss has no column {some_of(absent)}; it has {some_of(columns)}")
            rss = tables.pick_columns(rss, [columns[at] for at in found])
    if isinstance(rss, list | tuple) and rss and isinstance(rss[0], Mapping):
        raise TypeError("rss is a table: Survey.from_scans takes {bssid: dBm} mappings")
    if isinstance(rss, list | tuple) and any(map(tables.is_named_series, rss)):
        raise TypeError("rss is a list of pandas rows: make them one DataFrame, to match by name")
    table = tables.as_table(rss, "rss")
    if table.shape[1] > MAX_APS:
        raise LimitError(f"rss has {table.shape[1]:,} APs; a survey holds at most {MAX_APS:,}")
    names = _numbered(table.shape[1]) if aps is None else tuple(ApNames(aps).names)
    return table, names, aps is not None


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"AP{number}" for number in range(1, count + 1))


def checked(values: Mapping[str, Any], scans: int, coordinates: str) -> dict[str, Array | None]:
    if coordinates not in COORDINATES:
        raise InputError(f'coordinates must be "planar" or "lonlat", not {quoted(coordinates)}')

    def check(name: str, value: Any) -> Array:
        if name == "xy":
            return fields.positions(value, scans, coordinates)
        if name == "time":
            return fields.times(value, scans)
        return fields.categories(name, value, scans, complete=name != "device")

    return {name: None if value is None else check(name, value) for name, value in values.items()}


def joined_field(name: str, parts: Sequence[Contents]) -> Array | None:
    columns = [column for part in parts if (column := getattr(part, name)) is not None]
    if not columns:
        return None
    if len(columns) < len(parts):
        raise InputError(
            f"only some of the surveys have {name}: add it with replace({name}=...), "
            f"or remove it with replace({name}=None)"
        )
    if any(column.dtype.kind == "U" for column in columns):
        columns = list(map(fields.as_text, columns))
    return np.concatenate(columns)
