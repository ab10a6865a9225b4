"""The places' means, tiled zone by zone, and the parts of the kernel's buffer."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Indices, Ints
from vtrs_fast.methods.ranking.layout import FIRST_OWN_PART
from vtrs_fast.methods.ranking.tiles import WIDTH, Tiles, tile_rows
from vtrs_fast.survey.readings import Readings

LIFT = 256.0  # added to the strengths in the tiles, so that only an unheard AP is 0

SETTINGS = np.dtype(
    [("neighbors", np.int64), ("min_overlap", np.float64), ("most_tiles", np.int64)]
)


class Part(IntEnum):
    SETTINGS = FIRST_OWN_PART
    FIRST_LAYER = auto()  # its weights, and its bias as a last row
    SECOND_LAYER = auto()
    LAST_LAYER = auto()
    ZONE_TILES = auto()  # the `ZoneIndex`
    MEMBERS = auto()
    SPANS = auto()
    APS = auto()


class ZoneIndex(NamedTuple):
    """The targets' means in tiles, with each zone in tiles of its own."""

    zone_tiles: Ints  # zone z has the tiles from zone_tiles[z] up to zone_tiles[z + 1]
    most_tiles: int  # of one zone
    members: Indices  # the target in each column of each tile, or -1
    tiles: Tiles


def index_zones(means: Readings, zone: Indices, n_zones: int) -> ZoneIndex:
    """Index the targets, from each one's mean scan and zone."""
    sizes = np.bincount(zone, minlength=n_zones)
    tile_counts = -(-sizes // WIDTH)
    zone_tiles = np.concatenate([[0], np.cumsum(tile_counts)], dtype=np.int64)
    # Each zone starts a new tile, so the zones before it leave some columns empty.
    empty_before = zone_tiles[:-1] * WIDTH - (np.cumsum(sizes) - sizes)
    slots = np.arange(len(zone)) + np.repeat(empty_before, sizes)
    members = np.full(zone_tiles[-1] * WIDTH, -1, np.int32)
    members[slots] = np.argsort(zone, kind="stable")
    lifted = Readings(means.offsets, means.aps, means.rss + LIFT, means.n_aps)
    tiles = tile_rows(lifted, members, np.float64)
    return ZoneIndex(zone_tiles, int(tile_counts.max()), members, tiles)
