from collections.abc import Callable, Sequence
from typing import Any, final

from vtrs_fast.arrays import Indices

__pyx_capi__: dict[str, object]  # the functions that other Cython modules call
UNKNOWN_AP: int
ASK_RESOLVER: int

def mac_number(name: str) -> int: ...

@final
class NameIndex:
    def __init__(
        self,
        names: Sequence[str],
        aliases: dict[str, int],
        resolve: Callable[[Any], int],
        growing: bool = False,
    ) -> None: ...
    def find_all(self, names: Sequence[object]) -> Indices: ...
