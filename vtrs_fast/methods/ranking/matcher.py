"""Running a method's Numba kernel, and a matcher whose kernel both answers and explains."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from vtrs_fast._util.kernels import as_inputs, bind
from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Floats, Indices, Ints
from vtrs_fast.methods.protocol import MATCH_COLUMNS, NO_CANDIDATES, Evidence, Runner, Singles

MAX_NEIGHBORS = 1000

_NO_TRACE = np.zeros((0, 2))
_EXAMPLES = (
    *as_inputs((np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0))),
    np.zeros((0, MATCH_COLUMNS)),
    *NO_CANDIDATES,
    _NO_TRACE,
)


class MatchingKernel:
    """The kernel "module:function" with its state. It is compiled when it is first called.

    After its state it takes `offsets, aps, rss, matches, places, probabilities`, as a `Runner`
    does, and then `trace`. If that has rows, they get the place and the weight of each target
    behind the last answer.
    """

    def __init__(self, name: str, *state: Any) -> None:
        self._name = name
        self._state = state

    @lazy
    def _keeping_gil(self) -> Callable[..., None]:
        return bind(self._name, self._state, _EXAMPLES, release_gil=False)

    @lazy
    def _releasing_gil(self) -> Callable[..., None]:
        return bind(self._name, self._state, _EXAMPLES, release_gil=True)

    def run(
        self,
        offsets: Ints,
        aps: Indices,
        rss: Floats,
        ages: Singles,
        matches: Floats,
        places: Indices,
        probabilities: Singles,
        /,
        *,
        release_gil: bool = False,
    ) -> None:
        kernel = self._releasing_gil if release_gil else self._keeping_gil
        kernel(offsets, aps, rss, matches, places, probabilities, _NO_TRACE)

    def trace(self, aps: Indices, rss: Floats) -> tuple[Ints, Floats]:
        """The places behind one scan's answer, and their weights."""
        offsets = np.array([0, len(aps)], np.int64)
        trace = np.zeros((MAX_NEIGHBORS, 2))
        self._keeping_gil(offsets, aps, rss, np.zeros((1, MATCH_COLUMNS)), *NO_CANDIDATES, trace)
        places, weights = trace[trace[:, 1] > 0].T
        return places.astype(np.int64), weights


class RankingMatcher(ABC):
    weighs_ages = False

    @abstractmethod
    def _prepare(self) -> MatchingKernel:
        """Indexes are built here, and never stored, so no file holds a false one."""

    @abstractmethod
    def _note(self, places: int) -> str:
        """A sentence on an answer that rests on this many places."""

    @lazy
    def _kernel(self) -> MatchingKernel:
        return self._prepare()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def runner(self) -> Runner:
        return self._kernel.run

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        places, weights = self._kernel.trace(aps, rss)
        return Evidence(self._note(len(places)), places, weights)
