from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.survey.readings import Readings

def blend(
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    heard: Indices,
    n_aps: int,
    rows: Ints,
    shares: Floats,
    least: float,
) -> tuple[Ints, Indices, Floats, Floats]: ...
def meet(
    offsets: Ints, aps: Indices, other_offsets: Ints, other_aps: Indices, n_aps: int
) -> Ints: ...
def mend(
    old: Readings, source: Ints, shift: Floats, gifts: Readings, gift_of: Ints
) -> tuple[Ints, Indices, Floats, Array | None]: ...
def outline(
    offsets: Ints, aps: Indices, rss: Floats, n_aps: int, marked: Array, quiet: float
) -> Floats: ...
def loudest(offsets: Ints, aps: Indices, rss: Floats, columns: Indices, band: float) -> Ints: ...
