"""Running a method's Numba kernel, and a matcher whose kernel both answers and explains."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vtrs_fast._util.kernels import as_inputs, compiled
from vtrs_fast._util.lazy import lazy
from vtrs_fast._util.packing import pack
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.protocol import (
    MATCH_COLUMNS,
    NO_AGES,
    NO_CANDIDATES,
    Evidence,
    Runner,
    Singles,
)
from vtrs_fast.methods.ranking.layout import common_parts
from vtrs_fast.methods.targets import Means, Targets

MAX_NEIGHBORS = 1000


class MatchingKernel:
    """The kernel "module:function" with its model. It is compiled when it is first called.

    The kernel's arguments are:

    - `buffer, mean_aps, powers`, for `unpack_fitted`. The buffer has the method's own `parts` too.
    - The method's `large` array, or a tuple of them. Like `mean_aps` and `powers`, they stay out
      of the buffer because a copy would take much memory.
    - `offsets, aps, rss, matches, places, probabilities`, as a `Runner` takes them.
    """

    def __init__(
        self,
        name: str,
        targets: Targets,
        means: Means,
        unheard_dbm: float,
        parts: Mapping[int, Array],
        large: Array | tuple[Array, ...],
    ) -> None:
        buffer = pack({**common_parts(targets, means, unheard_dbm), **parts})
        self._name = name
        self._state = buffer, means.aps.view(np.uint32), means.powers, large

    def _compiled(self, release_gil: bool) -> Callable[..., None]:
        inputs = as_inputs(*self._state, np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0))
        outputs = np.zeros((0, MATCH_COLUMNS)), *NO_CANDIDATES
        return compiled(self._name, (*inputs, *outputs), release_gil=release_gil)

    @lazy
    def _keeping_gil(self) -> Callable[..., None]:
        return self._compiled(release_gil=False)

    @lazy
    def _releasing_gil(self) -> Callable[..., None]:
        return self._compiled(release_gil=True)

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
        """Match scans. This method is a `Runner`."""
        kernel = self._releasing_gil if release_gil else self._keeping_gil
        buffer, mean_aps, powers, large = self._state  # quicker than a call with a star
        kernel(buffer, mean_aps, powers, large, offsets, aps, rss, matches, places, probabilities)

    def trace(self, aps: Indices, rss: Floats) -> tuple[Ints, Floats]:
        """The places behind one scan's answer, and their weights."""
        offsets = np.array([0, len(aps)], np.int64)
        # `set_match` writes a place and a weight into each pair of spare columns.
        matches = np.zeros((1, MATCH_COLUMNS + 2 * MAX_NEIGHBORS))
        self.run(offsets, aps, rss, NO_AGES, matches, *NO_CANDIDATES)
        trace = matches[0, MATCH_COLUMNS:].reshape(-1, 2)
        places, weights = trace[trace[:, 1] > 0].T
        return places.astype(np.int64), weights


class RankingMatcher(ABC):
    """The base of a `Matcher` that runs a `MatchingKernel`. A subclass also defines `arrays`."""

    weighs_ages = False

    @abstractmethod
    def _prepare(self) -> MatchingKernel:
        """Build the indexes and the kernel. No index is saved, so no file can hold a wrong one."""

    @abstractmethod
    def _note(self, places: int) -> str:
        """The sentence that explains an answer which is based on this many places."""

    @lazy
    def _kernel(self) -> MatchingKernel:
        return self._prepare()

    def __getstate__(self) -> dict[str, Any]:
        """Leave the kernel out of a pickle. It is built again on first use."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def runner(self) -> Runner:
        return self._kernel.run

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        places, weights = self._kernel.trace(aps, rss)
        return Evidence(self._note(len(places)), places, weights)
