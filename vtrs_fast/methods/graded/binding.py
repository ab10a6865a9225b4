"""What the matching kernel is bound to, beside the tiles: its scratch space and its trace."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Indices
from vtrs_fast.methods.graded.model import (
    FEATURES,
    FIRST_FEATURES,
    SIGNS,
    Constants,
    Knowledge,
    Measures,
)
from vtrs_fast.methods.graded.tiles import BLOCK, TABLE, TILE, VISITS, Tiles
from vtrs_fast.methods.protocol import NO_AGES, RUNNER_ARGUMENTS, Runner
from vtrs_fast.runtime.kernels import Scratch, bind
from vtrs_fast.survey.readings import Readings


class Ear(NamedTuple):
    """What turns a scan's readings into radios, and room for the result."""

    radio_of_ap: Indices
    noise_floor: float
    fresh_seconds: float
    age_reach: float
    by_radio: Scratch  # the last is the blank radio, which is never listed
    fresh: Scratch  # readings
    radios: Scratch
    levels: Scratch
    weights: Scratch
    sums: Scratch

    @classmethod
    def of(
        cls,
        radio_of_ap: Indices,
        noise_floor: float,
        constants: Constants,
        unheard: Array | None = None,
    ) -> "Ear":
        """It passes over the radios that are marked `unheard`."""
        blank = int(radio_of_ap.max()) + 1
        if unheard is not None:
            radio_of_ap = np.where(unheard[radio_of_ap], np.int32(blank), radio_of_ap)
        numbers = map(float, (noise_floor, constants.fresh_seconds, constants.age_reach))
        by_radio = Scratch((blank + 1, 4), np.float32)
        lists = Scratch(len(radio_of_ap) + 1, np.uint64), Scratch(len(radio_of_ap) + 1, np.int32)
        floats = Scratch(blank + TILE, np.float32)
        return cls._make((radio_of_ap, *numbers, by_radio, *lists, *[floats] * 3))


class Work(NamedTuple):
    """Room for matching one scan at a time.

    A *visit* numbers the blocks compared, a *source* their tiles, and a *rank* the chosen ones.
    """

    strengths: Scratch  # by reading, as are the next eight
    weights: Scratch
    levels: Scratch
    heard_levels: Scratch
    entries: Scratch
    usual: Scratch  # its level in the blend
    surprise: Scratch  # how far above that it is
    blend_rates: Scratch  # [reading, TILE]
    blend_levels: Scratch
    listed: Scratch  # by region; False between scans
    peaks: Scratch  # by region: the most that the scan could share with a cell of each tile
    regions: Scratch  # those that hear the scan
    bounds: Scratch  # [that many, block of the region]
    least_bounds: Scratch
    blocks: Scratch  # by visit
    links: Scratch  # [visit, reading]
    shared: Scratch  # [source, TILE]: the strength that the scan shares with each mean
    distances: Scratch  # by rank, as are the next three
    supports: Scratch  # the sum of its naming shares
    sources: Scratch
    chosen: Scratch  # tiles
    rows: Scratch  # [rank, reading]
    tables: Scratch  # [rank, TABLE, TILE]
    shares: Scratch  # the naming ones, as pairs of ranks
    votes: Scratch  # [rank, TILE]
    means: Scratch  # [feature, TILE]
    signs: Scratch

    @classmethod
    def of(cls, tiles: Tiles, ranks: int) -> "Work":
        regions, readings = len(tiles.mass_ranges), len(tiles.first_entry) + TILE
        small, blends = Scratch(readings, np.int16), Scratch((readings, TILE), np.float32)
        return cls(
            strengths=Scratch(readings, np.uint8),
            weights=small,
            levels=small,
            heard_levels=Scratch(readings, np.float32),
            entries=Scratch(readings, np.uint32),
            usual=small,
            surprise=small,
            blend_rates=blends,
            blend_levels=blends,
            listed=Scratch(regions, np.bool_, zeroed=True),
            peaks=Scratch((regions, BLOCK * TILE), np.int16),
            regions=Scratch(regions, np.uint32),
            bounds=Scratch((regions, TILE), np.float32),
            least_bounds=Scratch(regions, np.float32),
            blocks=Scratch(VISITS, np.uint32),
            links=Scratch((VISITS, readings), np.uint32),
            shared=Scratch((VISITS * BLOCK, TILE), np.float32),
            distances=Scratch(TILE, np.float32),
            supports=Scratch(ranks, np.float32),
            sources=Scratch(TILE, np.float32),
            chosen=Scratch(ranks, np.uint32),
            rows=Scratch((ranks, readings), np.uint32),
            tables=Scratch((ranks, TABLE, TILE), np.float32),
            shares=Scratch((ranks, 2 * TILE), np.int16),
            votes=Scratch((ranks, TILE), np.float32),
            means=Scratch((len(FEATURES), TILE), np.float32),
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
    site, constants = Measures(*map(float, known.site)), Constants(*map(float, known.constants))
    unheard = np.diff(tiles.first_entry) == 0
    ear = Ear.of(known.radio_of_ap, site.noise_floor, constants, unheard)
    naming = np.pad(known.weights.naming, ((0, 0), (0, len(FEATURES) - FIRST_FEATURES)))
    model = tiles, site, constants, known.weights._replace(naming=naming)
    work = ear, Work.of(tiles, int(constants.tiles)), trace or Trace.blank()
    name = "vtrs_fast.methods.graded.matching:match_scans"
    return bind(name, *model, *work, like=RUNNER_ARGUMENTS)
