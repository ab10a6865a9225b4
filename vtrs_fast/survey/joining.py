"""Joining the scans of several surveys, for `Survey.join`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError
from vtrs_fast.survey.contents import Contents
from vtrs_fast.survey.fields import SCAN_FIELDS, as_text, checked_fields
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.readings import Readings, is_dbm


def joined_attributes(parts: Sequence[Contents]) -> dict[str, Any]:
    """The attributes of the joined survey, where they differ from those of the first part."""
    coordinates = parts[0].coordinates
    if any(part.coordinates != coordinates for part in parts):
        raise InputError("cannot join a planar survey and one in degrees")
    readings, aps = _joined_readings(parts)
    fields = {name: _joined_field(name, parts) for name in SCAN_FIELDS}
    return {
        "readings": readings,
        "aps": aps,
        "unheard": _unused_marker(parts, readings),
        "unheard_is_stated": all(part.unheard_is_stated for part in parts),
        "time_is_seconds": all(part.time_is_seconds for part in parts),
        "label_is_id": False,
        **checked_fields(fields, len(readings), coordinates),
    }


def _joined_readings(parts: Sequence[Contents]) -> tuple[Readings, tuple[str, ...]]:
    """All the readings, and their APs: the first part's, followed by those that others add."""
    first = parts[0]
    if all(part.aps == first.aps for part in parts):
        return Readings.concatenate([part.readings for part in parts]), first.aps

    aps = ApNames(first.aps)
    readings = []
    for part in parts:
        if part.aps == first.aps:
            readings.append(part.readings)
            continue
        if not (first.named and part.named):
            raise InputError("cannot join surveys whose APs differ, unless all are named")
        columns = aps.match(part.aps)
        for new in np.flatnonzero(columns < 0):
            columns[new] = aps.append(part.aps[new])
        readings.append(part.readings.renumber(columns, len(aps.names)))
    return Readings.concatenate(readings), tuple(aps.names)


def _unused_marker(parts: Sequence[Contents], readings: Readings) -> float | None:
    """One of the parts' markers for unheard APs that none of the joined readings equals."""
    markers = [part.unheard for part in parts if part.unheard is not None]
    # Prefer a marker such as -100. If it were forgotten, later scans would pass it as a reading.
    markers.sort(key=lambda marker: not is_dbm(marker))
    for marker in markers:
        if not readings.holds(marker):
            return marker
    return None


def _joined_field(name: str, parts: Sequence[Contents]) -> Array | None:
    """One field of all the parts. It is text if any part has it as text."""
    columns = [getattr(part, name) for part in parts]
    if all(column is None for column in columns):
        return None
    if any(column is None for column in columns):
        raise InputError(
            f"only some of the surveys have {name}: add it with replace({name}=...), "
            f"or remove it with replace({name}=None)"
        )
    if any(column.dtype.kind == "U" for column in columns):
        columns = [as_text(column) for column in columns]
    return np.concatenate(columns)
