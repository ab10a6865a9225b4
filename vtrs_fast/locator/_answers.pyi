from typing import Any, final

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints
from vtrs_fast.locator.fixes import Fix
from vtrs_fast.locator.model import Model
from vtrs_fast.methods.protocol import Runner
from vtrs_fast.survey._mappings import Encoder
from vtrs_fast.survey.readings import Readings

def radii(calibration: tuple[float, ...], spread: Floats, mismatch: Floats) -> Floats: ...
def are_out_of_site(test: tuple[float, ...], known: Floats, unknown: Floats) -> Bools: ...

@final
class Answers:
    def __init__(self, model: Model, run: Runner, encoder: Encoder) -> None: ...
    def quick(self, given: object, ages: object) -> Fix | None: ...
    def one(self, scan: tuple[Ints, Indices, Floats, int, int, Array | None]) -> Fix: ...
    def tracked(
        self,
        scan: tuple[Any, ...],
        update: Any,
        arrays: tuple[Any, ...],
        heard: tuple[Any, ...],
        seconds: float,
    ) -> Fix: ...
    def many(
        self, matches: Floats, scans: Readings, unknown: Ints
    ) -> tuple[Floats | None, Floats | None, Ints, Array, Floats | None, Floats | None]: ...
