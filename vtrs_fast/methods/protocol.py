"""What a positioning method provides. Encoding, fixes, radius and storage are the locator's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, StoredArrays
from vtrs_fast.survey.survey import Survey

# The columns of a table of matches, which has a row per scan.
X, Y = 0, 1  # the position; ignored if the survey has none
PLACE = 2  # the row of `survey.places` whose building, floor and label are the answer
SPREAD = 3  # how far the candidates lie from the position, in its units; 0 if unknown
MISMATCH = 4  # 0 for a perfect match, about 1 for an unrelated scan, infinite if past measuring
NO_RULE = 5  # starts as 0; 1 if the answer is a fallback, and so poor whatever its mismatch
FLOOR_SHARE = 6  # the method's own share, 0 to 1, for the answer's building and floor
LABEL_SHARE = 7  # and for its label; the locator calibrates both
MATCH_COLUMNS = 8

MOST_CANDIDATES = 64  # nobody asks for more

Singles = NDArray[np.float32]


class Runner(Protocol):
    """Fills `matches[i]` for each scan i < len(offsets) - 1. Any thread may call it.

    Scan i heard `aps[offsets[i]:offsets[i + 1]]`, which ascend, at `rss` of the same range, so
    `offsets[0]` need not be 0. A scan may be empty; its match is ignored.
    `ages` has the seconds since each reading was heard, beside `rss`, or is empty.

    `places[i]` and `shares[i]` get the scan's candidates: distinct rows of `survey.places`, best
    first, with shares that sum to at most 1. A share of 0 is padding. Where nobody asks, they have
    no columns and any number of rows. Asking never changes a match. All three outputs start as 0.

    A runner whose every call is costly sets `block_scans`, and gets blocks of that size in turn.
    One that is written in C++ may set `scan_matcher`, a capsule of the class in csrc/fix/match.hpp,
    which is given stale readings too. It may also have `on_threads(readings, matches, places,
    shares, budget)`, to match a whole batch on threads of its own.
    """

    def __call__(
        self,
        offsets: Ints,
        aps: Indices,
        rss: Floats,
        ages: Singles,
        matches: Floats,
        places: Indices,
        shares: Singles,
        /,
        *,
        release_gil: bool = False,
    ) -> object: ...


NO_AGES = np.zeros(0, np.float32)
NO_CANDIDATES = np.zeros((0, 0), np.int32), np.zeros((0, 0), np.float32)

Progress = Callable[[str, float], object]
"""`progress(stage, share_done)`."""


@dataclass(frozen=True)
class Training:
    """What a method learns from.

    `survey` is planar and has positions or labels. It has no empty scan, and holds only the APs in
    use. `kept` marks its APs among the user's, and `kept_scans` its scans. If the method
    `weighs_ages`, it has all readings, with any ages; else it has the fresh ones, and no ages.
    """

    survey: Survey
    kept: Bools
    kept_scans: Bools
    threads: int
    progress: Progress


class Evidence(NamedTuple):
    """How a method came to one answer."""

    note: str
    # Rows of `survey.places`, best first, and their weights in the answer; None for the candidates.
    places: Ints | None = None
    weights: Floats | None = None


class Matcher(Protocol):
    """A fitted method. It is immutable and keeps no scratch space."""

    @property
    def weighs_ages(self) -> bool:
        """Whether its runner gets all readings, with any ages, or else only the fresh ones."""

    def runner(self) -> Runner:
        """Bind the matching kernel. The locator asks once."""

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        """Explain one scan that hears at least one AP."""

    def arrays(self) -> dict[str, Array]:
        """All that `Method.restore` needs, as plain arrays; a scalar is a 0-d array."""


class HeldOut(NamedTuple):
    """Training scans, each matched without itself or its near copies.

    `PLACE` is a row of the whole training survey's places, and the shares are filled in.
    """

    rows: Ints
    matches: Floats


MOST_EXCUSED = 0.3  # a larger share of unknown APs excuses no more


class Margins(NamedTuple):
    """From a method whose SPREAD is the error that it expects, and which knows its MISMATCH."""

    radius: float  # a factor on the radius that holds 90% of its held-out scans
    poor_above: float
    excuse: float  # that grows by this times the share of a scan's APs that are unknown


@dataclass(frozen=True)
class Fitted:
    """The outcome of a fit.

    Without `held_out`, the locator gets such matches by fitting again on part of the survey, with
    `chosen` in place of the settings that it names, and per-AP settings still the user's length.
    """

    matcher: Matcher
    chosen: Mapping[str, Any] = field(default_factory=dict)  # what tuning settled on, as JSON
    held_out: HeldOut | None = None
    margins: Margins | None = None


class Method(Protocol):
    """A module, or an object, that `methods.registry` names."""

    weighs_ages: bool  # as its matchers do

    def fit(self, training: Training, /, **settings: Any) -> Fitted:
        """Learn from a survey. The settings are keyword-only, with defaults, and checked here."""

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> Matcher:
        """Rebuild a matcher, checking all that its kernels trust. It does not import Numba."""
