"""A fitted `graded`."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, StoredArrays, grouped
from vtrs_fast.methods.graded.model import CANDIDATES, CLUES, Plan, SignalMap, Tiles, Work
from vtrs_fast.methods.protocol import (
    MATCH_COLUMNS,
    NO_AGES,
    NO_CANDIDATES,
    RUNNER_ARGUMENTS,
    Evidence,
    Runner,
)
from vtrs_fast.runtime.kernels import Scratch, bind
from vtrs_fast.runtime.parallel import run_blocks


class Candidates(NamedTuple):
    """The candidate places of some scans, with their clues."""

    clues: Array  # float32 [scan, clue, candidate]
    places: Indices  # [scan, candidate]

    @classmethod
    def blank(cls, scans: int) -> "Candidates":
        return cls(
            np.zeros((scans, CLUES, CANDIDATES), np.float32),
            np.zeros((scans, CANDIDATES), np.int32),
        )

    def decide(self, plan: Plan, weights: Array) -> tuple[Floats, Array]:
        """The matches under these weights, and the last scan's candidates' shares."""
        work = np.zeros((4, CANDIDATES), np.float32)
        matches = np.zeros((len(self.clues), MATCH_COLUMNS))
        bind("vtrs_fast.methods.graded.matching:decide", plan, weights, *self, work, matches)()
        return matches, work[0]


@dataclass(frozen=True, eq=False)
class GradedMatcher:
    tiles: Tiles
    plan: Plan
    weights: Array  # float32, one for each clue

    weighs_ages = False

    def runner(self) -> Runner:
        clues = Scratch((1, CLUES, CANDIDATES), np.float32)
        return self._bind(clues, Scratch((1, CANDIDATES), np.int32), recording=False)

    def _bind(self, clues: Array | Scratch, places: Array | Scratch, recording: bool) -> Runner:
        state = (self.tiles, self.plan, self.weights, clues, places, recording)
        work = Work.of(self.tiles), Scratch((4, CANDIDATES), np.float32)
        name = "vtrs_fast.methods.graded.matching:match_scans"
        return bind(name, *state, *work, like=RUNNER_ARGUMENTS)

    def candidates(self, offsets: Ints, aps: Indices, rss: Floats) -> tuple[Candidates, Floats]:
        """Match a few scans, and keep their candidates too."""
        found = Candidates.blank(len(offsets) - 1)
        matches = np.zeros((len(offsets) - 1, MATCH_COLUMNS))

        def work(start: int, stop: int) -> None:
            run = self._bind(found.clues[start:stop], found.places[start:stop], recording=True)
            run(offsets[start : stop + 1], aps, rss, NO_AGES, matches[start:stop], *NO_CANDIDATES)

        run_blocks(len(matches), work, threads=1)
        return found, matches

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        return Evidence(
            "A place's share grows with its likeness to the scan. The position is their weighted "
            "median, and the room is the one with most shares on the best-supported floor."
        )

    def arrays(self) -> dict[str, Array]:
        return {**_flat("tiles", self.tiles), **_flat("plan", self.plan), "weights": self.weights}


def _flat(name: str, value: Any) -> dict[str, Array]:
    """The arrays and numbers of nested named tuples, under dotted names."""
    if not isinstance(value, Tiles | SignalMap | Plan):
        return {name: np.asarray(value)}
    parts = (_flat(field, part) for field, part in value._asdict().items())
    return grouped(name, {key: array for part in parts for key, array in part.items()})


def restore(stored: StoredArrays, n_aps: int, n_places: int, /) -> GradedMatcher:
    return GradedMatcher(
        Tiles.restore(stored.group("tiles"), n_aps, n_places),
        Plan.restore(stored.group("plan"), n_places),
        stored.get("weights", np.float32, (CLUES,), -1e6, 1e6),
    )
