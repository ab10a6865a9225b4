"""Running a method's matching step over a batch."""

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.methods.protocol import MATCH_COLUMNS, Runner
from vtrs_fast.runtime.parallel import run_blocks
from vtrs_fast.survey.readings import Readings


def match_all(run: Runner, scans: Readings, threads: int | None) -> Floats:
    """A row of matches for each scan."""
    offsets, aps, rss = scans.arrays
    matches = np.zeros((len(scans), MATCH_COLUMNS))

    def work(start: int, stop: int) -> None:
        run(offsets[start : stop + 1], aps, rss, matches[start:stop], release_gil=True)

    if block := getattr(run, "block_scans", 0):
        for start in range(0, len(scans), block):
            work(start, start + block)
    else:
        run_blocks(len(scans), work, threads)
    return matches
