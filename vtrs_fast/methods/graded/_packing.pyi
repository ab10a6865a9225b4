from collections.abc import Callable
from typing import Any, final

from vtrs_fast.arrays import Array, Floats, Indices, Ints

MEAN: Any

def hilbert_keys(squares: Ints, bits: int) -> Ints: ...
def count_copies(
    offsets: Ints, aps: Indices, n_aps: int, hashes: Array, order: Ints, starts: Ints, most: int
) -> Floats: ...

@final
class Packer:
    first_mean: Ints
    means: Array
    def __init__(
        self,
        scans: Any,
        order: Ints,
        starts: Ints,
        neighbors: Indices,
        shares: Array,
        n_radios: int,
        per_weight: float,
        strength_scale: float,
        seldom: float,
    ) -> None: ...
    def count_means(self, counts: Ints, first: int, stop: int) -> None: ...
    def average(self, first: int, stop: int) -> None: ...
    def count_rows(self, counts: Ints, first: int, stop: int) -> None: ...
    def fill(
        self,
        tiles: Any,
        row_radios: Indices,
        row_strengths: Array,
        totals: Array,
        first: int,
        stop: int,
    ) -> None: ...

def index_by_radio(
    first_row: Ints,
    row_radios: Indices,
    row_strengths: Array,
    n_radios: int,
    allocate: Callable[..., Array],
) -> tuple[Ints, Array, Array, Array, Array, Array]: ...
