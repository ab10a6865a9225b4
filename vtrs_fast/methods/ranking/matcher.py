"""A matcher whose kernel both answers and explains."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.methods.protocol import (
    MATCH_COLUMNS,
    NO_AGES,
    NO_CANDIDATES,
    RUNNER_ARGUMENTS,
    Evidence,
    Runner,
)
from vtrs_fast.runtime.kernels import Kernel, bind

MAX_NEIGHBORS = 1000

_NO_TRACE = np.zeros((0, 2))


class RankingMatcher(ABC):
    """Its kernel takes its state, then `trace`, and then a runner's arguments.

    A `trace` that has rows gets the place and weight of each candidate behind the last answer.
    """

    weighs_ages = False

    @abstractmethod
    def _prepare(self) -> tuple[str, tuple[Any, ...]]:
        """The kernel's name and state. Indexes are built here, so no file holds a false one."""

    @abstractmethod
    def _note(self, places: int) -> str:
        """A sentence on an answer that rests on this many places."""

    @lazy
    def _prepared(self) -> tuple[str, tuple[Any, ...]]:
        return self._prepare()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def runner(self) -> Runner:
        name, state = self._prepared
        return bind(name, *state, _NO_TRACE, like=RUNNER_ARGUMENTS)

    @lazy
    def _tracer(self) -> Kernel:
        name, state = self._prepared
        return bind(name, *state, like=(_NO_TRACE, *RUNNER_ARGUMENTS))

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        trace, offsets = np.zeros((MAX_NEIGHBORS, 2)), np.array([0, len(aps)], np.int64)
        self._tracer(
            trace, offsets, aps, rss, NO_AGES, np.zeros((1, MATCH_COLUMNS)), *NO_CANDIDATES
        )
        places, weights = trace[trace[:, 1] > 0].T
        return Evidence(self._note(len(places)), places.astype(np.int64), weights)
