"""What `graded` stores, and the constants that its kernels and its reference share.

Places lie in *slots*, ordered so that neighbours are close, and sixteen slots make a *tile*. All
tables are cut into tiles, so that one vector instruction compares a reading with sixteen places.
"""

from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, StoredArrays, frozen
from vtrs_fast.runtime.kernels import Scratch

TILE = 16
CURVE_BITS = 20
TOP_LEVEL = 200  # a reading is stored as a level: 1 at the survey's noise floor, this at 0 dBm
ALWAYS = 255  # the stored detection rate of an AP that every scan hears

SEARCH_CELLS = 4096  # a scan whose APs have more cells than this searches the overview,
SEARCH_TILES = 128  # unless the survey has no more tiles than this
TILES_GLIMPSED = 24  # the overview names these, and the map chooses among them
TILES_SCORED = 8
FARTHEST_TILE = 2.0  # a tile is scored if it has a place within this many times the least distance,
TILE_SLACK = 0.05  # plus this
CANDIDATES = 32
HOPELESS = 10.0  # a place that scores this far below the best is no candidate
ROWS = CANDIDATES // TILE  # of sixteen candidates each

# The rows of a tile's traits.
EXPECTED = 0  # the sum of a place's levels, each times its detection rate
CONTRAST = 1  # the log of how much its neighbours' scans differ from its own
LOG_PRIOR = 2
TRAITS = 3
VACANT = -1e4  # the log prior of padding, and of a place that hears none of a scan's APs

# The clues that score a candidate place; docs/graded.md explains them.
MAP, MAP_BY_APS, WEAKER, LOUDER, FOREIGN, MISSED, DISTINCT, PRIOR = range(8)
RULE, RULE_BY_APS, NOVEL = range(8, 11)
CLUES = 11


def _by_clue(*values: float) -> Array:
    return frozen(np.array(values, np.float32))


# Each clue's weight in a place's score before tuning, in the vote for a storey, and in the log
# of the scan's mismatch.
DEFAULT_WEIGHTS = _by_clue(0.15, 1.4, -0.18, -0.0105, -5.1, -8.5, 1.4, 1, -4.7, -1.7, 1.2)
STOREY_WEIGHTS = _by_clue(0, 0, -0.105, -0.01, -3.5, -6, 1, 1, -4.2, 0, 0.85)
MISMATCH_WEIGHTS = _by_clue(0.56, 0, 0.026, 0.0008, 0, 0.24, 0, 0, 0.24, 0, 0)
DRAFT = 0.78  # scales the defaults for the first, rougher shares that NOVEL needs

# Levels below are half decibels, on a survey whose noise floor is -100 dBm.
NEAREST = 0.0005  # added to a distance before its logarithm
NOVEL_NEAREST = 0.05
SELDOM = 0.05  # an AP with this detection rate counts half at a place
GAIN_REACH = 40.0  # a reading this far off counts half toward the phone's gain
GAIN_DOUBT = 3.0  # this many imaginary readings vote for no gain
RETAKES = 2  # times that a scan is matched again, less the phone's gain,
RETAKE_FROM, RETAKE_BY = 7.0, 1.5  # if that exceeds this; the estimate falls short by this factor
MOST_GAIN = 28.0  # no phone is farther off, so the rest must count against the match
WEAKER_FROM, WEAKER_TO, LOUDER_TO = 4.0, 50.0, 30.0
APS_POWER = 0.6  # readings are correlated, so their sums are divided by their count to this power
FEW_APS, USUAL_APS, MANY_APS = 3, 20, 60
MEDIAN_STEPS = 3
MEDIAN_SOFTNESS = 1.5  # in spacings: within this, the geometric median acts like a mean


class Rules(NamedTuple):
    """Rule r is the scan `rows[r]` of the readings. Slot s has those from `first[s]` on."""

    offsets: Ints
    aps: Indices
    levels: Array  # uint8
    rows: Ints
    first: Ints


class SignalMap(NamedTuple):
    """For each AP, a cell for each tile that hears it, in ascending order.

    An AP's *strength* in a slot is its level squared, times its detection rate.
    """

    offsets: Ints
    tiles: Indices
    cells: Array  # uint8 [cell, (level, detection rate), TILE]
    mass: Array  # float32 [tile, TILE]: the sum of each slot's strengths

    @classmethod
    def restore(cls, stored: StoredArrays, n_aps: int, n_tiles: int) -> "SignalMap":
        tiles = stored.indices("tiles", None, n_tiles)
        return cls(
            stored.offsets("offsets", n_aps, len(tiles)),
            tiles,
            stored.get("cells", np.uint8, (len(tiles), 2, TILE)),
            stored.get("mass", np.float32, (n_tiles, TILE), 0, 1e12),
        )


class Tiles(NamedTuple):
    """The smoothed radio map and the rules of some or all of a survey's places."""

    noise_floor: float  # dBm
    leeway: float  # a factor on TILE_SLACK and HOPELESS
    places: Indices  # each slot's row of `survey.places`
    traits: Array  # float32 [tile, TRAITS, TILE]
    map: SignalMap
    overview: SignalMap  # its slots are the map's tiles, each averaged
    # Rules are distinct training scans, in the order of their slots. Sixteen make a page.
    first_rule: Ints  # of each slot, and then the total
    rule_mass: Array  # float32 [page, TILE]
    page_offsets: Ints  # for each page, a cell for each AP that its rules hear
    page_aps: Indices
    page_cells: Array  # uint8 [cell, TILE]

    @classmethod
    def restore(cls, stored: StoredArrays, n_aps: int, n_places: int) -> "Tiles":
        traits = stored.get("traits", np.float32, (None, TRAITS, TILE), -1e12, 1e12)
        rule_mass = stored.get("rule_mass", np.float32, (None, TILE), 0, 1e12)
        slots, pages = TILE * len(traits), len(rule_mass)
        stored.require(slots, "traits", "is empty")
        first_rule = stored.get("first_rule", np.int64, (slots + 1,), 0, TILE * pages)
        stored.require((np.diff(first_rule) >= 0).all(), "first_rule", "is out of order")
        page_aps = stored.indices("page_aps", None, n_aps)
        return cls(
            stored.number("noise_floor", np.float64, -300, -1),
            stored.number("leeway", np.float64, 1, 1e3),
            stored.indices("places", slots, n_places),
            traits,
            SignalMap.restore(stored.group("map"), n_aps, len(traits)),
            SignalMap.restore(stored.group("overview"), n_aps, -(-len(traits) // TILE)),
            first_rule,
            rule_mass,
            stored.offsets("page_offsets", pages, len(page_aps)),
            page_aps,
            stored.get("page_cells", np.uint8, (len(page_aps), TILE)),
        )


class Plan(NamedTuple):
    """Where each row of `survey.places` is."""

    xy: Floats  # zeros if the survey has labels only
    buildings: Indices  # a number for each set of places that a position may lie among
    storeys: Indices  # a number for each floor of each building
    rooms: Indices  # a number for each label of each storey
    spacing: float  # the usual distance to a place's nearest neighbours

    def take(self, rows: Indices) -> "Plan":
        return Plan(
            frozen(self.xy[rows]),
            frozen(self.buildings[rows]),
            frozen(self.storeys[rows]),
            frozen(self.rooms[rows]),
            self.spacing,
        )

    @classmethod
    def restore(cls, stored: StoredArrays, n_places: int) -> "Plan":
        return cls(
            stored.get("xy", np.float64, (n_places, 2), -1e18, 1e18),
            stored.indices("buildings", n_places, n_places),
            stored.indices("storeys", n_places, n_places),
            stored.indices("rooms", n_places, n_places),
            stored.number("spacing", np.float64, 1e-100, 1e19),
        )


class Work(NamedTuple):
    strengths: Any  # of the scan, by AP; zero between scans
    levels: Any  # of the scan's readings
    seen: Any  # by tile; zero between scans
    overlap: Any  # by slot
    touched: Any  # tiles
    promise: Any  # of the touched tiles
    chosen: Any  # tiles
    cells: Any  # [reading, chosen tile]: the cell of the map, or -1
    clues: Any  # [clue, slot of a chosen tile]
    scores: Any  # by slot of a chosen tile
    gains: Any  # likewise
    shares: Any  # likewise
    picks: Any  # the candidates, as ascending slots of the chosen tiles
    in_use: Any  # the chosen tiles that hold any
    blend: Any  # strengths, by reading

    @classmethod
    def of(cls, tiles: Tiles) -> "Work":
        n_tiles, n_aps, scored = len(tiles.traits), len(tiles.map.offsets), TILES_SCORED * TILE
        return cls(
            strengths=Scratch(n_aps, np.float32, zeroed=True),
            levels=Scratch(n_aps, np.float32),
            seen=Scratch(n_tiles, np.bool_, zeroed=True),
            overlap=Scratch(n_tiles * TILE, np.float32),
            touched=Scratch(n_tiles, np.int32),
            promise=Scratch(TILES_GLIMPSED + 1, np.float32, zeroed=True),
            chosen=Scratch(TILES_GLIMPSED + 1, np.int32),
            cells=Scratch((n_aps, TILES_GLIMPSED), np.int64),
            clues=Scratch((CLUES, scored), np.float32),
            scores=Scratch(scored, np.float32),
            gains=Scratch(scored, np.float32),
            shares=Scratch(scored, np.float32),
            picks=Scratch(scored, np.int32),
            in_use=Scratch(TILES_SCORED, np.int32),
            blend=Scratch(n_aps, np.float32),
        )
