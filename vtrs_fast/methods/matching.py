"""Running a method's matching step over a batch."""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.parallel import budget, run_blocks
from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.methods.protocol import MATCH_COLUMNS, NO_AGES, Runner, Singles
from vtrs_fast.survey.readings import Readings

FEW_SCANS = 16  # these take less time than winning the GIL back would


class Matched(NamedTuple):
    """What a runner fills, a row for each scan."""

    matches: Floats
    places: Indices
    shares: Singles


def match_all(run: Runner, scans: Readings, threads: int | None) -> Floats:
    """A row of matches for each scan."""
    return match_with_candidates(run, scans, 0, threads).matches


def match_with_candidates(run: Runner, scans: Readings, count: int, threads: int | None) -> Matched:
    """Each scan's match, and its best `count` candidates."""
    offsets, rows = scans.offsets, len(scans)
    heard = scans.aps, scans.rss, NO_AGES if scans.ages is None else scans.ages
    matched = Matched(
        np.zeros((rows, MATCH_COLUMNS)),
        np.zeros((rows, count), np.int32),
        np.zeros((rows, count), np.float32),
    )

    def work(start: int, stop: int) -> None:
        own = matched.matches[start:stop], matched.places[start:stop], matched.shares[start:stop]
        run(offsets[start : stop + 1], *heard, *own, release_gil=True)

    if rows <= FEW_SCANS:
        run(offsets, *heard, *matched)
    elif on_threads := getattr(run, "on_threads", None):
        on_threads(scans, *matched, budget(threads))
    elif block := getattr(run, "block_scans", 0):
        for start in range(0, rows, block):
            work(start, start + block)
    else:
        run_blocks(rows, work, threads, first=FEW_SCANS)
    return matched
