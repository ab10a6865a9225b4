"""A simulated receiver, which turns a building's mean signals into noisy scans.

It works in blocks, so that time and memory grow only with the readings that are heard.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.datasets.building import Building
from vtrs_fast.datasets.phone import LOUDEST_DBM, WEAKEST_HEARD_DBM
from vtrs_fast.survey.group_by import group_starts
from vtrs_fast.survey.readings import Readings

_BLOCK_PAIRS = 1 << 18  # of an AP and a place, or of an AP and a scan
_AUDIBLE_STDS = 3  # Noise hardly ever lifts a signal by more than this many standard deviations.


class ScanBlock(NamedTuple):
    """The readings of some consecutive scans."""

    counts: Ints  # how many APs each scan heard
    aps: Indices
    rss: Array


class Receiver(NamedTuple):
    """How scans are taken. The fields are the keywords of `simulate`."""

    scans_per_place: int
    noise: float
    dropout: float
    fractional: bool

    def scan_places(
        self,
        building: Building,
        xy: Floats,
        floor: Ints,
        offsets_db: Floats,
        rng: np.random.Generator,
    ) -> Iterator[ScanBlock]:
        """The scans of each place in turn. The device at each reads `offsets_db` too loud."""
        places_per_block = max(1, _BLOCK_PAIRS // int(building.window.prod()))
        for start in range(0, len(xy), places_per_block):
            block = slice(start, start + places_per_block)
            place, ap, mean_rss = building.mean_rss(xy[block], floor[block])
            mean_rss += offsets_db[block].astype(np.float32)[place]
            is_audible = mean_rss > WEAKEST_HEARD_DBM - _AUDIBLE_STDS * self.noise
            n_audible = np.bincount(place[is_audible], minlength=len(xy[block]))
            yield from self._noisy_scans(n_audible, ap[is_audible], mean_rss[is_audible], rng)

    def _noisy_scans(
        self, n_audible: Ints, ap: Indices, mean_rss: Array, rng: np.random.Generator
    ) -> Iterator[ScanBlock]:
        """Scan places that have `n_audible` APs each, which `ap` and `mean_rss` list in turn."""
        place_starts = group_starts(n_audible)
        n_scans = len(n_audible) * self.scans_per_place
        scans_per_block = max(1, _BLOCK_PAIRS // max(1, int(n_audible.max())))
        for start in range(0, n_scans, scans_per_block):
            stop = min(start + scans_per_block, n_scans)
            place = np.arange(start, stop) // self.scans_per_place

            # Each scan has a possible reading for each audible AP. `source` indexes `ap` with them.
            counts = n_audible[place]
            scan_ends = np.cumsum(counts)
            shifts = place_starts[place] - (scan_ends - counts)
            source = np.arange(scan_ends[-1]) + np.repeat(shifts, counts)

            noise = float(self.noise) * rng.standard_normal(len(source), np.float32)
            rss = mean_rss.take(source) + noise
            is_received = rng.random(len(source), np.float32) >= self.dropout
            heard = np.flatnonzero(is_received & (rss >= WEAKEST_HEARD_DBM))
            rss = np.minimum(rss.take(heard), LOUDEST_DBM)
            yield ScanBlock(
                counts=np.diff(np.searchsorted(heard, scan_ends), prepend=0),
                aps=ap.take(source.take(heard)),
                rss=rss if self.fractional else rss.round().astype(np.int8),
            )


def join_blocks(blocks: list[ScanBlock], n_aps: int) -> Readings:
    """All the blocks' scans. It empties the list as it goes, so no reading is held twice."""
    counts = np.concatenate([[0], *(block.counts for block in blocks)])
    offsets = np.cumsum(counts, dtype=np.int64)
    end = int(offsets[-1])
    aps = np.empty(end, np.int32)
    rss = np.empty(end)
    while blocks:
        block = blocks.pop()
        start = end - len(block.aps)
        aps[start:end] = block.aps
        rss[start:end] = block.rss
        end = start
    return Readings(offsets, aps, rss, n_aps)
