from vtrs_fast.arrays import Floats, Indices, Ints

def leaders(
    offsets: Ints,
    aps: Indices,
    rss: Floats,
    turns: Ints,
    starts: Ints,
    scans: Ints,
    levels: Floats,
    places: Indices,
) -> Indices: ...
