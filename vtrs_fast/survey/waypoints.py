"""Scans joined with positions that were recorded apart from them."""

from collections.abc import Callable

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, distinct_values
from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted, some_of

_PLACE_FIELDS = ("xy", "floor", "building", "label")


def placed(
    scans: Survey,
    marks: Survey,
    warn: Callable[[str], None],
    ids: Array | None = None,
    mark_ids: Array | None = None,
) -> Survey:
    """The scans with the marks' places: by scan id, by time, by label, or else row by row."""
    if ids is not None and mark_ids is not None and _are_unique(ids) and _are_unique(mark_ids):
        return _from_rows(scans, marks, _by_name("scan", ids, mark_ids))
    if (marks.time is not None or marks.time_fault) and (
        scans.time is not None or scans.time_fault
    ):
        return _by_time(scans, marks, warn)
    if scans.label is not None and marks.label is not None and _are_unique(marks.label):
        return _from_rows(scans, marks, _by_name("label", scans.label, marks.label))
    if len(marks) != len(scans):
        raise InputError(
            f"there are {counted(len(scans), 'scan')} and {counted(len(marks), 'position')}; they "
            "need a row each, or a time, a scan id or a label in both files"
        )
    return _from_rows(scans, marks, np.arange(len(scans)))


def _are_unique(names: Array) -> bool:
    return len(distinct_values(names)) == len(names)


def _by_name(kind: str, wanted: Array, names: Array) -> Array:
    row_of = {name: row for row, name in enumerate(as_text(names).tolist())}
    texts = as_text(wanted).tolist()
    if absent := [name for name in dict.fromkeys(texts) if name not in row_of]:
        raise InputError(f"the positions have no {kind} {some_of(absent)}")
    return np.array([row_of[name] for name in texts])


def _from_rows(scans: Survey, marks: Survey, rows: Array, xy: Floats | None = None) -> Survey:
    spare = [name for name in ("device", "time") if getattr(scans, name) is None]
    known = {name: getattr(marks, name) for name in (*_PLACE_FIELDS, *spare)}
    fields = {name: values[rows] for name, values in known.items() if values is not None}
    if marks.xy is not None:
        fields |= {"coordinates": marks.coordinates, "xy": fields["xy"] if xy is None else xy}
    return scans.replace(**fields)


def _by_time(scans: Survey, marks: Survey, warn: Callable[[str], None]) -> Survey:
    """Positions on the straight line between waypoints; names from the last one passed."""
    times, passed = (each.timed("match scans and positions by time") for each in (scans, marks))
    if len(scans) == len(marks) and (times == passed).all():
        return _from_rows(scans, marks, np.arange(len(scans)))
    rows, xy = np.full(len(scans), -1), np.zeros((len(scans), 2))
    for mine, theirs in _each_device(scans, marks):
        order = np.flatnonzero(theirs)[np.argsort(passed[theirs], kind="stable")]
        moments = passed[order]
        # Where marks only name places, the last one holds until the end.
        end = moments[-1] if marks.xy is not None else np.inf
        inside = np.flatnonzero(mine & (times >= moments[0]) & (times <= end))
        rows[inside] = order[np.searchsorted(moments, times[inside], side="right") - 1]
        for axis, values in enumerate(() if marks.xy is None else marks.xy[order].T):
            xy[inside, axis] = np.interp(times[inside], moments, values)
    if (outside := rows < 0).all():
        raise NoScansError(
            f"no scan lies between the waypoints: the scans' times run from {times.min():.15g} to "
            f"{times.max():.15g}, the waypoints' from {passed.min():.15g} to {passed.max():.15g}"
        )
    if outside.any():
        warn(
            f"left out {counted(int(outside.sum()), 'scan')} from before the first waypoint or "
            "after the last; iter_scans and `vtrs locate` take all"
        )
    return _from_rows(scans[~outside], marks, rows[~outside], xy[~outside])


def _each_device(scans: Survey, marks: Survey) -> list[tuple[Bools, Bools]]:
    if scans.device is None and marks.device is not None and len(distinct_values(marks.device)) > 1:
        raise InputError(
            "the positions are of several devices; name the scans' with device= (--device)"
        )
    if scans.device is None or marks.device is None:
        return [(np.ones(len(scans), np.bool_), np.ones(len(marks), np.bool_))]
    mine, theirs = as_text(scans.device), as_text(marks.device)
    return [(mine == device, theirs == device) for device in distinct_values(theirs)]
