"""The parts of the kernel's buffer. A part with a value for each class is laid out in tiles."""

from enum import IntEnum, auto

from vtrs_fast.methods.ranking.layout import FIRST_OWN_PART


class Part(IntEnum):
    MEMBERS = FIRST_OWN_PART  # the class in each column of each tile
    SPANS = auto()  # of the `Tiles`
    APS = auto()
    CELLS = auto()
    NORMS = auto()  # the squared norm of each class's mean
    INVERSE_BASES = auto()  # 1 / each class's base variance
    INVERSE_PEAKS = auto()  # 1 / each class's largest variance
    # Tile t has the rows of `directions` from its start up to that of tile t + 1. Each direction
    # has a row for each AP of the tile, and then one that subtracts the means.
    DIRECTION_STARTS = auto()
