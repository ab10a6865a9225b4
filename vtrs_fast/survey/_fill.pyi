from typing import final

from vtrs_fast.arrays import Bools, Floats, Ints

LEVELS: int

def histogram(rss: Floats) -> Ints: ...

@final
class FillFilter:
    def __init__(
        self, least_repeats: Floats, repeats_per_reading: Floats, near_db: int
    ) -> None: ...
    def real_readings(self, offsets: Ints, rss: Floats) -> Bools | None: ...
