"""Checking that no unassigned column gives the floors of a survey with positions."""

import numpy as np

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.checks.place_groups import SAMPLED_SCANS, places_of
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.columns.vocabulary import HEIGHT_WORDS, has_word, role_of
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.grouping.numbering import count_groups, renumbered, split_by
from vtrs_fast.readers.layout import Layout
from vtrs_fast.text import quoted

_MOST_FLOORS = 30
_FEWEST_FLOORS_A_POSITION = 1.25  # on average, or else the floors hardly overlap
_FLOORS_R_SQUARED = 0.6  # the direction that a surveyor faces explains less than this


def require_no_hidden_floors(chunk: Chunk, layout: Layout) -> None:
    """Refuse the file if a column splits each position's scans into very different groups.

    Ignoring such a column would merge places that lie above each other.
    """
    if "floor" in chunk.columns or "z" in chunk.columns:
        return
    names = [name for name in chunk.unassigned if _may_give_floors(name, chunk, layout)]
    if not names:
        return
    places = places_of(chunk)
    # The sample has all the scans of some places, since scans are compared within a place.
    is_sampled = places % (1 + len(chunk) // SAMPLED_SCANS) == 0
    readings = chunk.readings.take(is_sampled)
    places = renumbered(places[is_sampled])
    for name in names:
        floors = renumbered(chunk.unassigned[name].numbered()[is_sampled])
        split_places = split_by(places, floors)
        if count_groups(floors) > _MOST_FLOORS:
            continue
        if count_groups(split_places) < _FEWEST_FLOORS_A_POSITION * count_groups(places):
            continue
        # A surveyor may turn round at each point, but does not change floors so often.
        if np.count_nonzero(np.diff(floors)) > np.count_nonzero(np.diff(places)):
            continue
        if patterns.explained_variance(readings, split_places, places) > _FLOORS_R_SQUARED:
            advice = [
                Advice("If it gives the floor", {"floor": name}),
                Advice("If it names rooms", {"label": name}),
                Advice("If it is neither", {"ignore": name}),
            ]
            cause = f"scans of one position differ according to column {quoted(name)}"
            raise InputError(cause, advice)


def _may_give_floors(name: str, chunk: Chunk, layout: Layout) -> bool:
    if name in layout.state.device_columns or len(chunk.unassigned[name].values) < 2:
        return False
    return role_of(name) == "unknown" or has_word(name, HEIGHT_WORDS)
