from collections.abc import Sequence
from typing import TypeVar

from vtrs_fast.arrays import Floats, Indices, Ints
from vtrs_fast.survey.radio_map import RadioMap

_Row = TypeVar("_Row")

def ap_rows(
    kind: type[_Row],
    names: Sequence[str],
    radio_map: RadioMap,
    places: Ints,
    weights: Floats,
    aps: Indices,
    rss: Floats,
) -> list[_Row]: ...
