"""Calling a method's runner on a batch of scans, on threads where that is faster."""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.parallel import budget, run_blocks
from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.methods.protocol import MATCH_COLUMNS, NO_AGES, Runner, Singles
from vtrs_fast.survey.readings import Readings

# Matching this many scans takes less time than getting the GIL back after releasing it.
FEW_SCANS = 16


class Matched(NamedTuple):
    """The three arrays that a `Runner` fills, each with a row for each scan."""

    matches: Floats
    places: Indices
    probabilities: Singles


def match_all(run: Runner, scans: Readings, threads: int | None) -> Floats:
    """Return the table of matches for these scans, without candidates."""
    return match_with_candidates(run, scans, 0, threads).matches


def match_with_candidates(run: Runner, scans: Readings, count: int, threads: int | None) -> Matched:
    """Each scan's match, and its best `count` candidates."""
    n_scans = len(scans)
    readings = scans.aps, scans.rss, NO_AGES if scans.ages is None else scans.ages
    matched = Matched(
        np.zeros((n_scans, MATCH_COLUMNS)),
        np.zeros((n_scans, count), np.int32),
        np.zeros((n_scans, count), np.float32),
    )

    def match_block(start: int, stop: int) -> None:
        matches = matched.matches[start:stop]
        places = matched.places[start:stop]
        probabilities = matched.probabilities[start:stop]
        offsets = scans.offsets[start : stop + 1]
        run(offsets, *readings, matches, places, probabilities, release_gil=True)

    if n_scans <= FEW_SCANS:
        run(scans.offsets, *readings, *matched)
    elif hasattr(run, "on_threads"):
        run.on_threads(scans, *matched, budget(threads))
    elif hasattr(run, "block_scans"):
        for start in range(0, n_scans, run.block_scans):
            match_block(start, start + run.block_scans)
    else:
        run_blocks(n_scans, match_block, threads, first=FEW_SCANS)
    return matched
