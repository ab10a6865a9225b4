"""What the kernel and the matcher that binds it agree on."""

from typing import Any, NamedTuple

LIFT = 256.0  # added to the strengths in tiles, so that only an unheard AP is 0


class Work(NamedTuple):
    """The kernel's scratch. The first three are by AP, and all 0 between scans."""

    scan: Any
    lifted: Any
    inputs: Any
    logits: Any
    chances: Any
    likely: Any
    rows: Any
    squares: Any
    matched: Any
    best: Any
    distances: Any
    weights: Any
