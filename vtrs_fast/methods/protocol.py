"""What a positioning method must provide. docs/architecture.md shows how to add one.

A method is a module with the members of `Method`. The library uses it in this order:

1. `Method.fit` gets a `Training`, and returns a `Fitted` that holds a `Matcher`.
2. `Matcher.runner` gives the function that matches scans. For each scan, that function fills one
   row of a table of matches.
3. `Matcher.arrays` gives what is saved in a model file, and `Method.restore` reads it back.

The locator does the rest: it encodes scans, turns each match into a fix with a radius and a status,
and writes the file.

A method knows an AP by its number in `training.survey.aps`, and a place by its row in
`training.survey.places`. Readings are in dBm. Positions and distances are in the unit of
`training.survey.xy`, which is metres if the user gave longitudes and latitudes.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, StoredArrays
from vtrs_fast.survey.survey import Survey

# The columns of a table of matches, which has a row for each scan.

# The estimated position. It is ignored if the survey has no positions.
X = 0
Y = 1
# The row of the place whose building, floor and label are the answer. If the position is an
# average, give the most probable of the places that were averaged.
PLACE = 2
# How far the candidate places lie from the position, as a distance, or 0 if that is unknown. The
# locator learns from held-out scans how to turn it into a radius.
SPREAD = 3
# How unlike the survey the scan is, without a unit: 0 for a perfect match, about 1 for an unrelated
# scan, and infinite if it cannot be measured. Above a learnt threshold, the fix is a poor match.
# Every method must fill it: while it stays 0, even a scan from elsewhere is `ok`.
MISMATCH = 4
# 1 if the method found no match and gave a fallback answer, or else 0. A 1 makes the fix a poor
# match, whatever its mismatch.
NO_RULE = 5
# The method's probability, from 0 to 1, that the building and floor are right. The locator
# calibrates it.
FLOOR_PROBABILITY = 6
# The same for the label.
LABEL_PROBABILITY = 7
MATCH_COLUMNS = 8

# The most candidate places that a runner is asked to list for one scan.
MOST_CANDIDATES = 64

Singles = NDArray[np.float32]
"""An array of single-precision floats."""


class Runner(Protocol):
    """A function that matches a batch of scans, and writes the results into the arrays it is given.

    Several threads may call it at once. Its return value is ignored.

    Parameters
    ----------
    offsets : ndarray of int64, of shape (n_scans + 1,)
        Scan i has the entries `offsets[i]:offsets[i + 1]` of the next three arrays. `offsets[0]`
        need not be 0. A scan may be empty. The runner must not fail on it, and its match is
        ignored.
    aps : ndarray of int32
        The number of each reading's AP. They ascend within a scan.
    rss : ndarray of float64
        Each reading, in dBm.
    ages : ndarray of float32
        The seconds since each reading was heard. It is empty if there are no ages.
    matches : ndarray of float64, of shape (n_scans, MATCH_COLUMNS)
        Output, which starts as zeros. Its columns are listed at the top of this module.
    places : ndarray of int32, of shape (n_scans, n_candidates)
        Output, which starts as zeros: each scan's distinct candidate places, the most probable
        first. The tracker needs them. If none are wanted, it has no columns and may have no rows,
        so test `places.shape[1]` first. Asking for candidates must not change a match.
    probabilities : ndarray of float32, of the shape of `places`
        Output, which starts as zeros: each candidate's probability. A scan's probabilities sum to
        at most 1, and 0 marks an unused column.
    release_gil : bool
        Whether the batch is large enough to repay releasing the GIL. A runner may ignore it.

    Notes
    -----
    A runner may have these attributes, which only make it faster:

    block_scans : int
        For a runner with a high cost for each call. It then gets blocks of this many scans, one
        after another, on the calling thread.
    scan_matcher : capsule
        For a runner in C++: an object of the class in csrc/fix/match.hpp, which matches one scan
        without Python. It is given stale readings too.
    on_threads : callable
        `on_threads(readings, matches, places, probabilities, budget)` matches a whole batch on the
        runner's own threads. `budget` comes from `_util.parallel.budget`.
    """

    def __call__(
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
    ) -> object: ...


# A runner's arguments for scans without ages, and for a call that wants no candidates.
NO_AGES = np.zeros(0, np.float32)
NO_CANDIDATES = np.zeros((0, 0), np.int32), np.zeros((0, 0), np.float32)

Progress = Callable[[str, float], object]
"""Reports progress. It takes the name of a stage, and the fraction of it that is done."""


@dataclass(frozen=True)
class Training:
    """What a method learns from.

    Attributes
    ----------
    survey : Survey
        The training scans. It has planar positions, or labels, or both. It holds only the APs in
        use, and no empty scan. If the method `weighs_ages`, it has all readings and any ages.
        Otherwise it has only the fresh readings, and no ages.
    kept : ndarray of bool
        For each AP of the user's survey, whether `survey` has it. A setting with a value for each
        AP is in the user's order, and this selects the values that apply.
    kept_scans : ndarray of bool
        The same for each scan of the user's survey.
    threads : int
        The most threads that the method may use.
    progress : Progress
        A slow method should call it now and then.
    """

    survey: Survey
    kept: Bools
    kept_scans: Bools
    threads: int
    progress: Progress


class Evidence(NamedTuple):
    """How a method came to one answer, for `Locator.explain`.

    Attributes
    ----------
    note : str
        A sentence for the user.
    places : ndarray of int64, optional
        The places that the answer rests on, the best first. By default, the scan's candidates
        are shown.
    weights : ndarray of float64, optional
        The weight of each of `places` in the answer, from 0 to 1.
    """

    note: str
    places: Ints | None = None
    weights: Floats | None = None


class Matcher(Protocol):
    """A fitted method. Threads share it, so it must not change or keep scratch space.

    A locator is pickled with its matcher, so define the class at the top level of its module.
    """

    @property
    def weighs_ages(self) -> bool:
        """The same value as `Method.weighs_ages`."""

    def runner(self) -> Runner:
        """Return the function that matches scans. The locator keeps it, so this may be slow."""

    def evidence(self, aps: Indices, rss: Floats) -> Evidence:
        """Explain the answer for one scan, from its APs (at least one) and its readings in dBm."""

    def arrays(self) -> dict[str, Array]:
        """Return what `Method.restore` needs, as numeric arrays. A number is a 0-d array."""


class HeldOut(NamedTuple):
    """Matches of training scans, each made without that scan or its near copies.

    The locator calibrates the radius, the status and the probabilities on them.

    Attributes
    ----------
    rows : ndarray of int64
        The rows of these scans in the training survey.
    matches : ndarray of shape (len(rows), MATCH_COLUMNS)
        Their matches, with the probabilities filled in. `PLACE` is a row of the places of the
        whole training survey.
    """

    rows: Ints
    matches: Floats


# The mismatch threshold stops growing once this fraction of a scan's APs is unknown.
MAX_UNKNOWN_FRACTION = 0.3


class Margins(NamedTuple):
    """A method's own calibration, in place of the locator's. Most methods have none.

    It suits a method whose `SPREAD` is the error that it expects.

    Attributes
    ----------
    radius_factor : float
        Multiplies the radius that holds 90% of the held-out scans.
    mismatch_threshold : float
        A fix whose `MISMATCH` is above this is a poor match.
    unknown_ap_allowance : float
        Unknown APs may have replaced known ones. So the threshold grows, relative to itself, by
        this number times the fraction of a scan's APs that are unknown.
    """

    radius_factor: float
    mismatch_threshold: float
    unknown_ap_allowance: float


@dataclass(frozen=True)
class Fitted:
    """The result of `Method.fit`. Only `matcher` is required.

    Attributes
    ----------
    matcher : Matcher
        The fitted method.
    chosen : mapping
        The values that the method chose itself, by name, in JSON's types. `Locator.info` shows
        them.
    held_out : HeldOut, optional
        By default, the locator makes these by calling `fit` again on parts of the survey. In those
        calls, `chosen` replaces the settings that it names, and a setting with a value for each AP
        still has the user's length.
    margins : Margins, optional
        By default, the locator calibrates the method itself.
    """

    matcher: Matcher
    chosen: Mapping[str, Any] = field(default_factory=dict)
    held_out: HeldOut | None = None
    margins: Margins | None = None


class Method(Protocol):
    """A positioning method: a module, or an object, that `methods/registry.py` lists.

    Attributes
    ----------
    weighs_ages : bool
        If true, the method gets all readings with their ages, in training and in matching. If
        false, the library first removes the stale readings.
    """

    weighs_ages: bool

    def fit(self, training: Training, /, **settings: Any) -> Fitted:
        """Learn from a survey.

        Declare each setting as a keyword-only parameter with a default, since the registry reads
        the signature. Raise `InputError` for a bad value.
        """

    def restore(self, stored: StoredArrays, n_aps: int, n_places: int, /) -> Matcher:
        """Rebuild a matcher from what `Matcher.arrays` gave, for this many APs and places.

        The file may be damaged, so read each array with a method of `stored` that checks its type,
        shape and range. Do not import Numba here, because that would make loading slow.
        """
