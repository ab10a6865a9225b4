"""Giving scans the places that were recorded separately: by name, by row, or by time.

A waypoint is a place with the time at which the surveyor waypoint_times it.
"""

from collections.abc import Callable

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, distinct_values
from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers.options import option
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import counted, some_of

_PLACE_FIELDS = ("xy", "floor", "building", "label")


def are_unique(names: Array) -> bool:
    return len(distinct_values(names)) == len(names)


def comparable(names: Array) -> list[str]:
    """Return names in the form in which two files are matched, where "01" and 1 are equal."""
    return [str(int(name)) if name.isdecimal() else name for name in as_text(names).tolist()]


def placed_by_name(scans: Survey, places: Survey, kind: str, wanted: Array, names: Array) -> Survey:
    """Put each scan at the place with the same name.

    `wanted` has a name for each scan, and `names` one for each place. `kind` is for the message.
    """
    # If the places have both "01" and "1", the names must match exactly.
    spell = comparable if len(set(comparable(names))) == len(names) else as_text
    row_of = {name: row for row, name in enumerate(spell(names))}
    texts = list(spell(wanted))
    absent = [str(name) for name in dict.fromkeys(texts) if name not in row_of]
    if absent:
        raise InputError(f"the positions have no {kind} {some_of(absent)}")
    return placed_at_rows(scans, places, np.array([row_of[name] for name in texts]))


def placed_at_rows(scans: Survey, places: Survey, rows: Array, xy: Floats | None = None) -> Survey:
    """Give each scan the fields of its row of `places`. If given, `xy` replaces the positions."""
    lacking = [name for name in ("device", "time") if getattr(scans, name) is None]
    known = {name: getattr(places, name) for name in (*_PLACE_FIELDS, *lacking)}
    fields = {name: values[rows] for name, values in known.items() if values is not None}
    if places.xy is not None:
        fields["coordinates"] = places.coordinates
        if xy is not None:
            fields["xy"] = xy
    return scans.replace(**fields)


def placed_by_time(scans: Survey, waypoints: Survey, warn: Callable[[str], None]) -> Survey:
    """Interpolate each scan's position between the waypoints before and after it.

    Its floor, building and label are those of the last waypoint passed. Scans outside the
    waypoints' times are left out, with a warning.
    """
    times = scans.required_times("match scans and positions by time")
    waypoint_times = waypoints.required_times("match scans and positions by time")
    if len(scans) == len(waypoints) and (times == waypoint_times).all():
        return placed_at_rows(scans, waypoints, np.arange(len(scans)))

    rows = np.full(len(scans), -1)
    xy = np.zeros((len(scans), 2))
    for its_scans, its_waypoints in _each_device(scans, waypoints):
        route = np.flatnonzero(its_waypoints)[
            np.argsort(waypoint_times[its_waypoints], kind="stable")
        ]
        moments = waypoint_times[route]
        # Where waypoints only name places, the last one holds until the end.
        end = np.inf if waypoints.xy is None else moments[-1]
        inside = np.flatnonzero(its_scans & (times >= moments[0]) & (times <= end))
        rows[inside] = route[np.searchsorted(moments, times[inside], side="right") - 1]
        if waypoints.xy is not None:
            for axis in range(2):
                xy[inside, axis] = np.interp(times[inside], moments, waypoints.xy[route, axis])

    kept = rows >= 0
    if not kept.any():
        raise NoScansError(
            f"no scan lies between the waypoints: the scans' times run from {_span(times)}, "
            f"the waypoints' from {_span(waypoint_times)}"
        )
    if not kept.all():
        warn(
            f"left out {counted(int((~kept).sum()), 'scan')} from before the first waypoint or "
            "after the last; iter_scans and `vtrs locate` take all"
        )
    return placed_at_rows(scans[kept], waypoints, rows[kept], xy[kept])


def _span(times: Floats) -> str:
    return f"{times.min():.15g} to {times.max():.15g}"


def _each_device(scans: Survey, waypoints: Survey) -> list[tuple[Bools, Bools]]:
    """Return, for each device, a mask of its scans and a mask of its waypoints."""
    everything = [(np.ones(len(scans), np.bool_), np.ones(len(waypoints), np.bool_))]
    if waypoints.device is None:
        return everything
    of_waypoints = as_text(waypoints.device)
    devices = distinct_values(of_waypoints)
    if scans.device is not None:
        of_scans = as_text(scans.device)
        return [(of_scans == device, of_waypoints == device) for device in devices]
    if len(devices) > 1:
        cause = "the positions are of several devices"
        raise InputError(f"{cause}; name the scans' with {option('device')}")
    return everything
