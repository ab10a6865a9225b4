from collections.abc import Sequence

from vtrs_fast.arrays import Array, Floats, Indices, Ints

def encode_dense(
    table: Array, unheard: float, names: Sequence[str] | None
) -> tuple[Ints, Indices, Floats]: ...
def encode_sparse(
    offsets: Ints, aps: Indices, rss: Array, unheard: float, names: Sequence[str]
) -> tuple[Ints, Indices, Floats]: ...
