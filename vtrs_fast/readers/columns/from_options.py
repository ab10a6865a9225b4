"""Finding the columns that the caller's options name. These are the "stated" columns."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from vtrs_fast.errors import InputError
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import AT_REPEATS, FIELD_ROLES, LONG_ROLES, ReadOptions, option
from vtrs_fast.text import some_of

_NAMES_SHOWN = 20
# These roles may be made of several columns, as in `bssid="major,minor"`.
_COMPOSITE_ROLES = ("floor", "building", "label", "device", "scan", "bssid")


def stated_columns(names: Sequence[str], options: ReadOptions) -> dict[str, list[int]]:
    """Return the columns of each role that an option names."""
    stated = {}
    for role in (*FIELD_ROLES, *LONG_ROLES):
        columns = []
        for name in _stated_names(names, options, role):
            columns += _find(names, name, role)
        if columns:
            stated[role] = columns
    # A column may be a part of the scan's id beside its own role.
    firsts = [columns[0] for role, columns in stated.items() if role != "scan"]
    if len(set(firsts)) < len(firsts):
        raise InputError(f"one column is given two roles, among {some_of(stated)}")
    return stated


def require_stated_columns(
    names: Sequence[str], options: ReadOptions, layout: Layout, has_readings: bool = False
) -> None:
    """Raise an error if an option names a column that is needed, and is not in the table."""
    # One set of options may serve a survey, and scans that lack some of its columns.
    needs_fields = not layout.purpose.is_log and options.positions is None
    for role in (*FIELD_ROLES, *LONG_ROLES):
        is_needed = has_readings if role in LONG_ROLES else needs_fields
        if is_needed:
            for name in _stated_names(names, options, role):
                if not _matching(names, name):
                    raise _no_single_column(names, role, name, 0)


def _stated_names(names: Sequence[str], options: ReadOptions, role: str) -> list[str]:
    """Return the column names in a role's option. A name with a comma may be one or several."""
    wanted = getattr(options, role)
    if wanted is None or (role, wanted) == ("scan", AT_REPEATS):
        return []
    is_composite = role in _COMPOSITE_ROLES and not _matching(names, wanted)
    return options.names(role) if is_composite else [wanted]


def find_columns(
    names: Sequence[str], options: ReadOptions, keyword: str, required: bool
) -> list[int]:
    """Return the columns that an option lists, by their names or by patterns with `*`."""
    wanted = options.names(keyword)
    if not wanted:
        return []
    by_name: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        by_name.setdefault(name, []).append(column)
    found: dict[int, None] = {}
    for name in wanted:
        columns = by_name.get(name) or _matching(names, name)
        if not columns:
            pattern = name.casefold()
            columns = [
                column for column, each in enumerate(names) if fnmatchcase(each.casefold(), pattern)
            ]
        if required and not columns:
            raise _no_single_column(names, keyword, name, 0)
        found |= dict.fromkeys(columns)
    return list(found)


def _find(names: Sequence[str], wanted: str, keyword: str) -> list[int]:
    """Return a list of the one column with this name, which is empty if there is none."""
    columns = _matching(names, wanted)
    if len(columns) > 1:
        raise _no_single_column(names, keyword, wanted, len(columns))
    return columns


def _matching(names: Sequence[str], wanted: str) -> list[int]:
    """Return the columns with exactly this name, or else those that differ only in case."""
    exact = [column for column, name in enumerate(names) if name == wanted]
    folded = wanted.strip().casefold()
    return exact or [column for column, name in enumerate(names) if name.casefold() == folded]


def _no_single_column(names: Sequence[str], keyword: str, wanted: str, found: int) -> InputError:
    cause = f"names {found or 'no'} columns; the file has {some_of(names, _NAMES_SHOWN)}"
    return InputError(f"{option(keyword, wanted)} {cause}")
