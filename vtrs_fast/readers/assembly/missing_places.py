"""Handling blank cells in the columns of places: filling merged cells, and finding real gaps."""

import numpy as np

from vtrs_fast.arrays import Bools
from vtrs_fast.errors import Advice
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import PLACE_ROLES, POSITION_ROLES, ReadOptions, listed_names
from vtrs_fast.readers.values.cells import BLANKS, Column, NumberStyle
from vtrs_fast.text import some_of

_NEEDED_ROLES = (*POSITION_ROLES, "label", "floor", "building")
# A column looks merged if at least this fraction of its filled cells have a blank one below.
_MERGED_FRACTION = 0.75


def fill_merged_cells(chunk: Chunk, options: ReadOptions, layout: Layout) -> Chunk:
    """Fill blank cells from above, in the columns that look merged.

    A spreadsheet stores a merged cell's value in its first row alone. With `unplaced="repeat"`,
    every column of places is filled.
    """
    is_sheet = layout.format in ("text", "excel", "parquet") and not layout.state.is_saved_survey
    if not (is_sheet or options.unplaced == "repeat"):
        return chunk
    blanks = {role: column.blanks() for role, column in chunk.columns.items()}
    merged = {role for role, blank in blanks.items() if _look_merged(role, blank)}
    if options.unplaced is not None:
        merged -= set(PLACE_ROLES)
    # Sparse positions may be the waypoints of a walk, which hold only at their own times. They
    # are not filled if each row has a time, or if nothing else in a wide table looks merged.
    has_own_times = "time" in blanks.keys() - merged
    is_alone = layout.shape == "wide" and merged.isdisjoint(("label", "scan", "time"))
    if not merged.isdisjoint(POSITION_ROLES) and (has_own_times or is_alone):
        return chunk
    # Without a merged place or scan id, blanks in these columns are simply missing values.
    time_marks_scans = layout.shape == "long" and "time" in merged
    if merged <= {"time", "date", "device"} and not time_marks_scans:
        merged = set()
    if merged:
        names = (column.name for role, column in chunk.columns.items() if role in merged)
        layout.warn(f"blank cells of {some_of(names)} repeat those above")
    if options.unplaced == "repeat":
        merged |= blanks.keys() & set(PLACE_ROLES)
    return chunk.with_columns(
        {role: chunk.columns[role].filled_down(blanks[role]) for role in merged}
    )


def _look_merged(role: str, blank: Bools) -> bool:
    """Whether a column begins with a filled cell, and most filled cells have blanks below."""
    if not len(blank) or blank[0]:
        return False
    fewest = 1 if role in ("device", "date") else 2  # one cell of these may span all rows
    blank_runs = np.count_nonzero(blank[1:] & ~blank[:-1])
    return bool(blank_runs >= max(fewest, _MERGED_FRACTION * np.count_nonzero(~blank)))


def unplaced_scans(chunk: Chunk, options: ReadOptions, layout: Layout) -> Bools:
    """Mark the scans that lack a part of their place.

    They are refused, unless the option `unplaced` says to skip or to interpolate them.
    """
    style = NumberStyle.of(options, layout.decimal)
    roles = [
        role for role in _NEEDED_ROLES if role in chunk.columns and not layout.state.is_saved_survey
    ]
    gaps = {role: _missing(role, chunk.columns[role], style) for role in roles}
    # A column that is blank throughout counts as absent.
    gaps = {role: missing for role, missing in gaps.items() if not missing.all()}
    unplaced = np.zeros(len(chunk), np.bool_)
    for role, missing in gaps.items():
        if missing.any() and options.unplaced not in ("skip", "interpolate"):
            noun = "position" if role in POSITION_ROLES else role
            cause = f"gives no {noun}, while other scans have one"
            chunk.columns[role].refuse(missing, cause, _advice(chunk, role, gaps, options))
        unplaced |= missing
    return unplaced


def _missing(role: str, column: Column, style: NumberStyle) -> Bools:
    """Mark the rows that have no value in a column of places."""
    if role in ("x", "y"):
        return np.isnan(column.numbers(style.for_coordinates()))
    if column.values.dtype != object or role in POSITION_ROLES:
        return column.blanks()
    names, codes = column.distinct()
    filled = [name for name in names if name not in BLANKS]
    are_numbers = bool(filled) and None not in map(style.read_or_none, filled)
    blanks = BLANKS if are_numbers else ("",)  # among words, "NA" is a word
    return np.array([name in blanks for name in names])[codes]


def _advice(chunk: Chunk, role: str, gaps: dict[str, Bools], options: ReadOptions) -> list[Advice]:
    """List the ways to read scans whose `role` is blank, the likeliest first."""
    missing = gaps[role]
    is_position = role in POSITION_ROLES
    roles = [each for each in gaps if each in POSITION_ROLES] if is_position else [role]
    names = listed_names([chunk.columns[each].name for each in roles])
    skip = Advice("To leave those scans out", {"unplaced": "skip"})
    repeat = Advice("If a blank cell repeats the one above", {"unplaced": "repeat"})
    interpolate = Advice("If the others are waypoints of a walk", {"unplaced": "interpolate"})
    ignore = Advice("To do without it", {"ignore": names})

    is_sparse = _look_merged(role, missing)
    advice = [repeat, skip] if is_sparse else [skip, repeat]
    if options.unplaced == "repeat":
        advice.remove(repeat)
    if is_position and "time" in chunk.columns:
        are_most_missing = missing.mean() > 0.5
        advice.insert(0 if is_sparse or are_most_missing else 1, interpolate)
    has_positions = any(each in POSITION_ROLES and not gaps[each].any() for each in gaps)
    if role == "label" and has_positions and not is_sparse:
        return [ignore, *advice]
    return [*advice, ignore]
