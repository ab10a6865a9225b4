from collections.abc import Callable, Sequence
from typing import Any, final

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.survey._fill import FillFilter

WEAKEST: float
FRESH_SECONDS: float
OLDEST: float
UNKNOWN_AP: int
ASK_RESOLVER: int

def mac_number(name: str) -> int: ...
def to_age(value: object, name: object) -> float: ...
def encode_dense(
    table: Array, unheard: float, names: Sequence[str] | None
) -> tuple[Ints, Indices, Floats]: ...
def encode_sparse(
    offsets: Ints, aps: Indices, rss: Array, unheard: float, names: Sequence[str]
) -> tuple[Ints, Indices, Floats]: ...

@final
class Rows: ...

@final
class Encoder:
    def __init__(
        self,
        names: Sequence[str],
        aliases: dict[str, int],
        resolve: Callable[[Any], int],
        finder: Callable[[Any], Any],
        columns: Sequence[int],
        unheard: float,
        fill_filter: FillFilter | None = None,
        growing: bool = False,
    ) -> None: ...
    def find_all(self, names: Sequence[object]) -> Indices: ...
    def mappings(
        self, scans: list[Any], ages: list[Any] | None = None
    ) -> tuple[tuple[Ints, Indices, Floats], Ints, Array | None]: ...
    def one(
        self, scan: object, ages: object = None
    ) -> tuple[Ints, Indices, Floats, int, int, Array | None] | None: ...
