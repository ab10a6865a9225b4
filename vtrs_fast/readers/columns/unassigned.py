"""Which columns without a role are kept, so that the checks can look at them."""

from collections.abc import Sequence
from itertools import islice

from vtrs_fast.readers.columns.contents import Sample
from vtrs_fast.readers.columns.roles import Roles
from vtrs_fast.readers.columns.vocabulary import HEIGHT_WORDS, has_word, is_measurement, role_of
from vtrs_fast.readers.layout import Layout

_MOST_SPARE = 24
_MOST_PLACES_AS_IDS = 2000  # with more rows, a name of its own in each row is no place's


def unassigned_columns(
    names: Sequence[str], columns: Sequence[int], roles: Roles, sample: Sample, layout: Layout
) -> list[int]:
    """Of the columns without a role, those that could still name a place, a device or an AP."""
    if layout.state.is_saved_survey:
        return []
    has_position = {"x", "y"} <= roles.of.keys() or not roles.of.keys().isdisjoint(("xy", "yx"))
    needs_position = not (layout.purpose.is_log or has_position)
    unassigned = []
    heights = [column for column in columns if has_word(names[column], HEIGHT_WORDS)]
    named = (c for c in columns if c in heights or not is_measurement(names[c]))
    for column in islice((c for c in named if role_of(names[c]) != "ap"), _MOST_SPARE):
        kind = sample.kind(column)
        is_number = kind in ("fraction", "rssi") and column not in heights
        if kind == "time" or (is_number and not needs_position) or not sample.holds_names(column):
            continue
        cells = sample.first_rows(column)
        is_row_id = not is_number and len(cells.values) == len(cells.codes) > _MOST_PLACES_AS_IDS
        if not is_row_id or layout.purpose.positions_only:
            unassigned.append(column)
    return unassigned
