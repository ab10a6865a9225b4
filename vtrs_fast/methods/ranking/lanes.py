"""The vectors of the ranking kernels: `WIDTH` candidates at a time."""

from vtrs_fast.methods.ranking.layout import WIDTH
from vtrs_fast.runtime.lanes import (
    at_most,
    first_lane,
    if_at_most,
    larger,
    least,
    loader,
    smaller,
    store,
    without,
    zeroer,
)

__all__ = [
    "at_most",
    "first_lane",
    "if_at_most",
    "larger",
    "least",
    "load",
    "smaller",
    "store",
    "without",
    "zeros",
]

load, zeros = loader(WIDTH), zeroer(WIDTH)
