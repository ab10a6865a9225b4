"""Choosing which columns without a role to keep with the scans.

These are the unassigned columns. A name such as `wo` suggests no role, but the checks may still
find from its values that the column gives the place, the device or the AP.
"""

from collections.abc import Sequence
from itertools import islice

from vtrs_fast.readers.columns.contents import Sample
from vtrs_fast.readers.columns.roles import Roles
from vtrs_fast.readers.columns.vocabulary import HEIGHT_WORDS, has_word, is_measurement, role_of
from vtrs_fast.readers.layout import Layout

_MOST_KEPT = 24
# A column with a different value in each of more rows than this is a row id, and not a place.
_MOST_PLACES_AS_IDS = 2000


def unassigned_columns(
    names: Sequence[str], columns: Sequence[int], roles: Roles, sample: Sample, layout: Layout
) -> list[int]:
    """Return those of the `columns` that could still give a place, a device or an AP."""
    if layout.state.is_saved_survey:
        return []
    has_position = {"x", "y"} <= roles.of.keys() or "xy" in roles.of or "yx" in roles.of
    needs_position = not (layout.purpose.is_log or has_position)
    suitably_named = (column for column in columns if _may_have_role(names[column]))
    kept = []
    for column in islice(suitably_named, _MOST_KEPT):
        kind = sample.kind(column)
        # Such numbers name nothing, so they can only be a coordinate.
        is_quantity = kind in ("fraction", "rssi") and not has_word(names[column], HEIGHT_WORDS)
        if kind == "time" or (is_quantity and not needs_position) or not sample.holds_names(column):
            continue
        cells = sample.first_rows(column)
        is_row_id = not is_quantity and len(cells.values) == len(cells.codes) > _MOST_PLACES_AS_IDS
        if not is_row_id or layout.purpose.positions_only:
            kept.append(column)
    return kept


def _may_have_role(name: str) -> bool:
    """Whether a name is neither an AP's nor a measurement's. A height may still give the floor."""
    if is_measurement(name) and not has_word(name, HEIGHT_WORDS):
        return False
    return role_of(name) != "ap"
