"""Grouping a chunk's scans by place, for the checks on labels, floors and positions."""

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.grouping.numbering import renumbered, split_by
from vtrs_fast.readers.options import PLACE_ROLES
from vtrs_fast.readers.values.cells import Column

SAMPLED_SCANS = 5000  # the slower checks look at about so many scans


def places_of(chunk: Chunk) -> Indices:
    """Number the scans by place, using every column that has a part of it."""
    places = np.zeros(len(chunk), np.int32)
    for role in chunk.columns.keys() & set(PLACE_ROLES):
        places = split_by(places, chunk.columns[role].numbered())
    return places


def is_confirmed_label(chunk: Chunk, label: Column) -> bool:
    """Whether the readings confirm a label: scans with different labels clearly differ."""
    return patterns.explains_readings(chunk.readings, _numbered(label))


def variance_explained_by(chunk: Chunk, label: Column) -> float:
    """Return the fraction of the variance of the readings that a label explains."""
    groups = renumbered(_numbered(label))
    explained = patterns.explained_variance(chunk.readings, groups, np.zeros_like(groups))
    return float(np.nan_to_num(explained))


def _numbered(label: Column) -> Indices:
    """Number the labels. A blank cell may be a merged one, so it counts as the cell above."""
    return label.filled_down(label.blanks()).numbered()
