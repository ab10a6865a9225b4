from vtrs_fast.arrays import Array, Floats, Indices, Ints

def renumber(
    offsets: Ints, aps: Indices, rss: Floats, ages: Array | None, columns: Indices
) -> tuple[Ints, Indices, Floats, Array | None, Ints]: ...
def best_rows(
    scans: Indices, aps: Indices, rss: Floats, ages: Array | None, n_scans: int, n_aps: int
) -> tuple[Ints, Ints]: ...
