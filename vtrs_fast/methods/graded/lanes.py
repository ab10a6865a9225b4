"""Arithmetic on a tile's sixteen places at once."""

from typing import Any

from vtrs_fast.methods.graded.model import TILE
from vtrs_fast.runtime.jit import step
from vtrs_fast.runtime.lanes import filler, larger, loader, sqrt

load, lanes = loader(TILE), filler(TILE)


@step
def log(x: Any) -> Any:
    """The logarithm of lanes from 0.0001 to 2, as the series of their 16th roots."""
    root = sqrt(sqrt(sqrt(sqrt(x))))
    t = (root - 1) / (root + 1)
    return t * (32 + t * t * (32 / 3 + t * t * (32 / 5 + t * t * (32 / 7))))


@step
def exp(x: Any) -> Any:
    """The exponential of lanes up to 0. Below 1e-13 it is 0."""
    y = larger(x, -30) * (1 / 64)
    y = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24))))
    for _ in range(6):
        y = y * y
    return larger(y - 1e-13, 0)
