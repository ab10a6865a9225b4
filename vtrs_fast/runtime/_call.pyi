from collections.abc import Sequence
from typing import Any, final

import numpy as np

from vtrs_fast.arrays import Ints

@final
class Kernel:
    def __init__(
        self,
        name: str,
        address: int,
        frame: Ints,
        owners: object,
        scratch_words: Ints,
        zeroed_bytes: int,
        scratch_bytes: int,
        like: Sequence[tuple[np.dtype[Any], int]],
    ) -> None: ...
    def __call__(self, *arguments: Any, release_gil: bool = False) -> int: ...
