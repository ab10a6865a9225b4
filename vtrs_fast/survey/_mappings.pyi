from collections.abc import Callable, Sequence
from typing import Any, final

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.survey._fill import FillFilter
from vtrs_fast.survey._names import NameIndex

@final
class Encoder:
    def __init__(
        self,
        index: NameIndex,
        finder: Callable[[Any], Any],
        unheard: float,
        columns: Sequence[int] = (),
        fill_filter: FillFilter | None = None,
    ) -> None: ...
    def one(
        self, scan: object, ages: object = None
    ) -> tuple[Ints, Indices, Floats, int, int, Array | None] | None: ...
    def mappings(
        self, scans: list[Any], ages: list[Any] | None = None
    ) -> tuple[tuple[Ints, Indices, Floats], Ints, Array | None]: ...
