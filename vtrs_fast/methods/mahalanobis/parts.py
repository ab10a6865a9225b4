"""The parts of the kernel's buffer. Those of classes are by tile."""

from enum import IntEnum, auto

from vtrs_fast.methods.ranking.known import FIRST_OWN_PART


class Part(IntEnum):
    MEMBERS = FIRST_OWN_PART  # the class in each column of each tile
    SPANS = auto()  # of the `Tiles`
    APS = auto()
    CELLS = auto()
    NORMS = auto()  # each class's, squared
    INVERSE_FLOORS = auto()
    INVERSE_PEAKS = auto()  # 1 / each class's largest variance
    # Tile t has the rows of `directions` from its start up to that of tile t + 1. Each direction
    # has a row for each AP of the tile, and then one that takes off the means.
    DIRECTION_STARTS = auto()
