"""What the matching kernel is bound to, beside the tiles: its scratch space and its trace."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Indices
from vtrs_fast.methods.graded.model import SIGNS, Constants, Knowledge, Site
from vtrs_fast.methods.graded.tiles import BLOCK, TABLE, TILE, Tiles
from vtrs_fast.methods.protocol import NO_AGES, RUNNER_ARGUMENTS, Runner
from vtrs_fast.runtime.kernels import Scratch, bind
from vtrs_fast.survey.readings import Readings


class Ear(NamedTuple):
    """What turns a scan's readings into radios, and room for the result."""

    radio_of_ap: Indices
    noise_floor: float
    fresh_seconds: float
    age_reach: float
    turn_of_radio: Scratch  # from 1; 0 between scans
    radios: Scratch
    levels: Scratch
    weights: Scratch
    sums: Scratch

    @classmethod
    def of(cls, radio_of_ap: Indices, noise_floor: float, constants: Constants) -> "Ear":
        room = int(radio_of_ap.max()) + 2
        numbers = map(float, (noise_floor, constants.fresh_seconds, constants.age_reach))
        radios = Scratch(room, np.uint32, zeroed=True), Scratch(room, np.int32)
        return cls._make((radio_of_ap, *numbers, *radios, *[Scratch(room, np.float32)] * 3))


class Work(NamedTuple):
    """Room for matching one scan at a time. A *rank* numbers the chosen tiles."""

    seen: Scratch  # by block; 0 between scans
    touched: Scratch  # blocks
    overlaps: Scratch  # by slot
    chosen: Scratch  # tiles, by rank
    likeness: Scratch  # by rank, and later their naming shares
    found: Scratch  # by rank: how many of the scan's readings the tile has a row for
    readings: Scratch  # [rank, that many]
    rows: Scratch  # likewise
    own_levels: Scratch  # by reading, before the phone's gain is taken off
    strengths: Scratch  # by reading
    shared: Scratch  # the strengths that the scan shares with four layers of rules
    blends: Scratch  # [reading, (trust, level), TILE]
    usual: Scratch  # by reading: its level in the blend
    surprise: Scratch  # by reading: how far above that it is
    tables: Scratch  # [rank, TABLE, TILE]
    votes: Scratch  # [rank, TILE]
    signs: Scratch

    @classmethod
    def of(cls, tiles: Tiles, ranks: int) -> "Work":
        slots, readings = len(tiles.masses), len(tiles.first_entry)
        by_reading = Scratch(readings, np.float32)
        return cls(
            seen=Scratch(slots // (BLOCK * TILE), np.uint8, zeroed=True),
            touched=Scratch(slots // (BLOCK * TILE) + 1, np.uint32),
            overlaps=Scratch(slots, np.uint16),
            chosen=Scratch(ranks + 1, np.uint32),
            likeness=Scratch(ranks + 1, np.float32),
            found=Scratch(ranks, np.int64),
            readings=Scratch((ranks, readings), np.uint32),
            rows=Scratch((ranks, readings), np.int32),
            own_levels=by_reading,
            strengths=Scratch(readings, np.uint8),
            shared=Scratch(BLOCK * TILE, np.uint16),
            blends=Scratch((readings, 2, TILE), np.float32),
            usual=by_reading,
            surprise=by_reading,
            tables=Scratch((ranks, TABLE, TILE), np.float32),
            votes=Scratch((ranks, TILE), np.float32),
            signs=Scratch(len(SIGNS), np.float32),
        )


class Trace(NamedTuple):
    """What the kernel saw of the scans of one call, for tuning and for deriving the weights."""

    signs: Array  # [scan, sign]
    tiles: Indices  # [scan, rank]; -1 past the last
    tables: Array  # [scan, rank, TABLE, TILE]

    @classmethod
    def blank(cls, scans: int = 0, ranks: int = 0) -> "Trace":
        """With no ranks, it takes the signs alone."""
        detailed = scans if ranks else 0
        return cls(
            np.zeros((scans, len(SIGNS)), np.float32),
            np.full((detailed, ranks), -1, np.int32),
            np.zeros((detailed, ranks, TABLE, TILE), np.float32),
        )


def ages_of(readings: Readings) -> Array:
    return NO_AGES if readings.ages is None else readings.ages


def runner_of(known: Knowledge, tiles: Tiles, trace: Trace | None = None) -> Runner:
    site, constants = Site(*map(float, known.site)), Constants(*map(float, known.constants))
    ear = Ear.of(known.radio_of_ap, known.site.noise_floor, known.constants)
    work = ear, Work.of(tiles, int(known.constants.tiles)), trace or Trace.blank()
    name = "vtrs_fast.methods.graded.matching:match_scans"
    return bind(name, tiles, site, constants, known.weights, *work, like=RUNNER_ARGUMENTS)
