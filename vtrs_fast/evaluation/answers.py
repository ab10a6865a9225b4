"""Answers from anywhere, as `Fixes` that hold only what the method itself said."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats
from vtrs_fast.errors import InputError
from vtrs_fast.locator.fixes import FIELDS, NO_KNOWN_AP, STATUSES, Fixes
from vtrs_fast.locator.locator import Locator
from vtrs_fast.survey import fields
from vtrs_fast.survey.places import NAME_FIELDS
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.tables import numbers
from vtrs_fast.text import some_of

_OK, _POOR_MATCH, _ = STATUSES
_KEYWORDS = ("xy", *NAME_FIELDS, "radius", "status")
ANSWERING = ("x", "y", *NAME_FIELDS)
_SAYS_ANSWER = r"[ _]?(?:pred(?:icted)?|est(?:imated?)?)[ _]?"
_COLUMN = re.compile(
    rf"({_SAYS_ANSWER})?(x|y|lon|lng|longitude|lat|latitude|floor|building|label|room|radius|status"
    rf"|device|time)({_SAYS_ANSWER})? ?(?:[(\[]\w+[)\]])?"
)
_ALIASES = {"lon": "x", "lng": "x", "longitude": "x", "lat": "y", "latitude": "y", "room": "label"}


def tracking_of(track: bool, smooth: bool) -> str | None:
    return "smoothed" if smooth else "live" if track else None


def answers_of(locator: Locator, scans: Survey, threads: int | None, tracking: str | None) -> Fixes:
    if tracking is None:
        return locator.locate_many(scans, threads)
    return locator.track(scans, tracking == "smoothed", threads)


def own_answers(locator: Locator, scans: Survey, fixes: Fixes) -> Fixes:
    """A scikit-learn estimator's fixes, less all that `wknn` lent them. Others' are their own."""
    if isinstance(locator.model.method, str):
        return fixes
    matcher: Any = locator.model.matcher
    lost = fixes.status == NO_KNOWN_AP
    if len(doubted := np.flatnonzero(fixes.status == _POOR_MATCH)):
        lost[doubted] = matcher.declines(locator.encode(scans[doubted]))
    names = {field: getattr(fixes, field) if matcher.classifies else None for field in NAME_FIELDS}
    xy = None if fixes.xy is None else np.where(lost[:, None], np.nan, fixes.xy)
    masked = (
        None if each is None else np.ma.array(each.data, mask=lost) for each in names.values()
    )
    return replace(as_fixes(len(scans), "planar", xy, *masked), unknown_aps=fixes.unknown_aps)


def column_roles(header: list[str]) -> dict[str, int]:
    """Each role's column. Beside one such as `pred_x`, a plain name may well hold the truth."""
    named = [
        (at, m) for at, name in enumerate(header) if (m := _COLUMN.fullmatch(name.strip().lower()))
    ]
    if marked := [(at, found) for at, found in named if found[1] or found[3]]:
        spare = ("radius", "status", "device", "time")
        named = marked + [(at, found) for at, found in named if found[0] in spare]
    roles: dict[str, int] = {}
    for at, found in named:
        role = _ALIASES.get(found[2], found[2])
        if roles.setdefault(role, at) != at:
            raise InputError(f"{some_of([header[roles[role]], header[at]])} both give the {role}")
    return roles


def as_keywords(answers: Any) -> dict[str, Any]:
    """`as_fixes`'s keywords, from `Fixes`, a mapping, a DataFrame or a bare table of positions."""
    if isinstance(answers, Fixes):
        return {name: getattr(answers, name) for name in _KEYWORDS}
    roles = column_roles([str(name) for name in getattr(answers, "columns", ())])
    if not roles.keys().isdisjoint(ANSWERING):
        columns = {role: answers[answers.columns[at]] for role, at in roles.items()}
        answers = {
            role: column
            for role, column in columns.items()
            if role in FIELDS and not _is_blank(column)
        }
    if not isinstance(answers, Mapping):
        return {"xy": answers}
    names = list(answers)
    if unknown := set(names) - {*_KEYWORDS, *FIELDS}:
        raise InputError(f"answers have {', '.join(_KEYWORDS)}; not {some_of(unknown)}")
    given = {name: answers[name] for name in _KEYWORDS if name in names}
    if "x" in names or "y" in names:
        if not ("x" in names and "y" in names):
            raise InputError("the answers have only one of x and y")
        given["xy"] = np.column_stack([numbers(answers[axis], axis) for axis in "xy"])
    return given


def _is_blank(column: Any) -> bool:
    """As `vtrs locate` writes what a survey lacks."""
    return hasattr(column, "isna") and bool(column.isna().all())


def as_fixes(
    scans: int,
    coordinates: str,
    xy: Any = None,
    floor: Any = None,
    building: Any = None,
    label: Any = None,
    radius: Any = None,
    status: Any = None,
) -> Fixes:
    """Check answers given as arrays. NaN, None or a mask marks one that is missing."""
    given = zip(NAME_FIELDS, (floor, building, label), strict=True)
    names = [None if values is None else _names(field, values, scans) for field, values in given]
    if xy is not None:
        xy = _positions(xy, scans, coordinates)
        lost = np.isnan(xy[:, 0])
        # Whole numbers cannot be NaN, so the floor of a scan without a fix is often a filler.
        names = [None if each is None else np.ma.masked_where(lost, each) for each in names]
    elif masks := [np.ma.getmaskarray(each) for each in names if each is not None]:
        lost = np.logical_and.reduce(masks)
    else:
        raise InputError("there are no answers: give xy, floor, building or label")
    if radius is not None:
        if xy is None:
            raise InputError("a radius needs a position: give xy too")
        radius = _radii(radius, lost)
    poor = np.zeros(scans, np.bool_)
    if status is not None:
        poor = fields.as_text(fields.categories("status", status, scans, False)) == _POOR_MATCH
    status = np.where(lost, NO_KNOWN_AP, np.where(poor, _POOR_MATCH, _OK))
    return Fixes(xy, names[0], names[1], names[2], radius, status, np.zeros(scans, np.int64))


def _names(field: str, values: Any, scans: int) -> Any:
    if hasattr(values, "isna"):  # pandas has a marker of its own
        values = np.ma.array(values.to_numpy(object), mask=values.isna().to_numpy())
    names: Array = fields.categories(field, values, scans, complete=False)
    missing = names == "" if names.dtype.kind == "U" else ~np.isfinite(names)
    if names.dtype.kind == "f":  # whole numbers again, if only the missing ones made them floats
        names = fields.categories(field, np.where(missing, 0, names), scans)
    return np.ma.MaskedArray(names, mask=missing)


def _positions(values: Any, scans: int, coordinates: str) -> Floats:
    xy = numbers(values, "xy").astype(np.float64)
    if xy.shape != (scans, 2):
        raise InputError(
            f"xy must have a row for each test scan, in its order: ({scans}, 2), not {xy.shape}"
        )
    lost = np.isnan(xy).any(axis=1, keepdims=True)
    return np.where(lost, np.nan, fields.positions(np.where(lost, 0, xy), scans, coordinates))


def _radii(values: Any, lost: Bools) -> Floats:
    radius = numbers(values, "radius").astype(np.float64)
    if radius.shape not in ((), lost.shape):
        raise InputError(f"radius must have one value for each of {len(lost)} scans")
    if (bad := ~lost & ~(np.isfinite(radius) & (radius >= 0))).any():
        raise InputError(f"scan {bad.argmax()} has a position, so it needs a radius of 0 or more")
    return np.where(lost, np.nan, radius)
