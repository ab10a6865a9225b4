"""The options that read a file the same way again, with nothing left to infer."""

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import (
    COLUMN_NAME,
    EVERY_SHEET,
    FIELD_ROLES,
    FILE_NAME,
    FOLDER_NAME,
    LONG_ROLES,
    ReadOptions,
    listed_names,
)
from vtrs_fast.readers.values.signal import plain_number

_KEYWORDS = [field.name for field in fields(ReadOptions)]
_MOST_LISTED = 200  # characters of AP names; with more, a pattern stands for them


def pinned_options(layouts: Sequence[Layout], options: ReadOptions) -> dict[str, Any]:
    """For several files, only what was inferred alike for all can be pinned."""
    first, *others = (_inferred(layout, options) for layout in layouts)
    pinned = {
        key: value for key, value in first.items() if all(each.get(key) == value for each in others)
    }
    stated = {key: value for key, value in vars(options).items() if value is not None}
    if "positions" in stated:
        stated["positions"] = _paths(stated["positions"])
    pinned |= stated

    used = {name for layout in layouts for name in (*layout.roles.values(), *layout.aps)}
    ignored = [name for layout in layouts if _has_columns(layout) for name in layout.ignored]
    ignored = [name for name in dict.fromkeys(ignored) if name not in used]
    if options.positions is not None:  # one of them may be what matches the two files
        ignored = options.names("ignore")
    ignored += [name for name in options.names("ignore") if name in (FILE_NAME, FOLDER_NAME)]
    if ignored:
        pinned["ignore"] = listed_names(ignored)
    return {key: pinned[key] for key in _KEYWORDS if key in pinned}


def _has_columns(layout: Layout) -> bool:
    """Saved surveys, walk logs and scanners' output have fixed fields, and nothing to infer."""
    return not layout.state.is_saved_survey and (layout.shape != "scans" or layout.format == "json")


def _inferred(layout: Layout, options: ReadOptions) -> dict[str, Any]:
    if not _has_columns(layout):
        return {}
    pinned = dict(layout.options)
    if "aps" in pinned:
        pinned["aps"] = _ap_columns(pinned["aps"], layout)
    if options.sheet != EVERY_SHEET:
        roles = {
            role: name for role, name in layout.roles.items() if role in (*FIELD_ROLES, *LONG_ROLES)
        }
        # A table with several readings in a row makes its own scan ids.
        pinned = {
            role: name for role, name in roles.items() if role != "scan" or COLUMN_NAME not in name
        } | pinned
    markers = [*sorted(options.unheard_words()), *map(plain_number, layout.unheard)]
    if markers:  # without one, a later file's fill value must still be recognised
        pinned["unheard"] = markers[0] if len(markers) == 1 else markers
    pinned["units"] = layout.units
    if layout.separator is not None and options.positions is None:
        pinned["decimal"] = layout.decimal
    if layout.coordinates is not None:
        pinned["coordinates"] = layout.coordinates
    return pinned


def _ap_columns(names: list[str], layout: Layout) -> str:
    """`*` is every column that has no role and is not ignored."""
    listed = listed_names(names)
    is_unwieldy = len(listed) > _MOST_LISTED and not layout.purpose.one_of_several
    return "*" if is_unwieldy or len(set(names)) < len(names) else listed


def _paths(positions: Any) -> Any:
    if isinstance(positions, list | tuple):
        return list(map(_paths, positions))
    return os.fspath(positions) if isinstance(positions, os.PathLike) else positions
