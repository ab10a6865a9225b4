"""Holding scans out honestly: what belongs together stays on one side."""

from collections.abc import Iterator
from numbers import Integral, Real

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints, is_among
from vtrs_fast.errors import InputError
from vtrs_fast.survey.places import group_rows, in_order
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.text import counted, quoted
from vtrs_fast.validation.grouping import grouping, holds_out_places, place_groups
from vtrs_fast.validation.parts import misplaced_scans
from vtrs_fast.validation.stops import merge_stops

SPLITS = ("auto", "place", "later", "time", "device")

_LEAST_SIDE = 0.2  # of the scans that a side was meant to get
_RUNS_A_ROOM = 5
_STRETCHES = 4


def split(
    survey: Survey, by: str = "auto", test_share: float = 0.2, seed: int = 0
) -> tuple[Survey, Survey]:
    """Split a survey into training and test scans.

    `by` holds out whole places ("place"), each place's later scans ("later"), the survey's latest
    scans ("time") or whole devices ("device"). The default never puts near copies on both sides:
    it holds out whole walks, stops or places or, from a survey of rooms, each room's later scans.
    """
    train, test = split_rows(survey, by, test_share, seed)
    return survey[train], survey[test]


def split_rows(survey: Survey, by: str, test_share: float, seed: int) -> tuple[Ints, Ints]:
    """The rows of `split`'s two sides."""
    require_survey("survey", survey)
    if by not in SPLITS:
        raise InputError(f"by must be one of {', '.join(SPLITS)}, not {quoted(by)}")
    if not isinstance(test_share, Real) or not 0 < float(test_share) < 1:
        raise InputError(f"test_share must lie between 0 and 1, not {quoted(test_share)}")
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number from 0, not {quoted(seed)}")
    share, keeps_copies = float(test_share), by in ("auto", "place")
    for train, test in folds(survey, share, seed, by):
        for rows, meant, use in ((test, share, "test"), (train, 1 - share, "train")):
            if len(rows) < _LEAST_SIDE * meant * len(survey):
                cause = "most are near copies, or belong together"
                raise InputError(
                    f"cannot split by {by}: that leaves {len(rows):,} of "
                    f"{counted(len(survey), 'scan')} to {use} on, as "
                    f"{cause if keeps_copies else 'they divide very unevenly'}. "
                    "Test on a second survey, or try another seed or kind of split"
                )
        return train, test
    lacking = {"later": "scans a place", "time": "times", "device": "devices"}
    raise InputError(
        f"cannot split by {by}: the survey has too few {lacking.get(by, 'places')}"
        + (", or its scans are all near copies" if keeps_copies else "")
    )


def held_out(survey: Survey, by: str = "auto") -> str:
    """What a split holds out: `by`, or for the default a kind of group, or "later" for rooms."""
    if by != "auto":
        return by
    return grouping(survey).kind if holds_out_places(survey) else "later"


def folds(
    survey: Survey, test_share: float = 0.2, seed: int = 0, by: str = "auto"
) -> Iterator[tuple[Ints, Ints]]:
    """Training and test rows, with test rows that never recur. It may yield nothing."""
    if len(survey) < 2:
        return
    fold_of = np.floor(_rank(survey, by, np.random.default_rng(seed)) / test_share)
    bursts = grouping(survey).of_scan if held_out(survey, by) == "later" != by else None
    fold = fold_of.min()
    while np.isfinite(fold):
        held = fold_of == fold
        train = np.flatnonzero(~held)
        if bursts is not None:  # a burst may run on into the next room
            held &= ~is_among(bursts, bursts[train])
        if len(train) and held.any():
            yield train, np.flatnonzero(held)
        fold = fold_of.min(where=fold_of > fold, initial=np.inf)


def sampled_folds(
    survey: Survey, most_scans: int, test_share: float = 0.2, by: str = "auto"
) -> Iterator[tuple[Ints, Ints]]:
    """`folds`, less stray positions. A larger survey is cut down to a few stretches."""
    used = ~misplaced_scans(survey)
    if len(survey) <= most_scans and used.all():
        return folds(survey, test_share, by=by)
    # Places are numbered by building, floor and position, so a stretch keeps the survey's density.
    places = survey.places
    along = (np.cumsum(places.sizes) - places.sizes) / len(survey) * _STRETCHES % 1
    rows = np.flatnonzero(used & (along < most_scans / len(survey))[places.of_scan])
    return ((rows[train], rows[test]) for train, test in folds(survey[rows], test_share, by=by))


def groups(survey: Survey) -> Indices:
    """A number for each scan, shared by those that must stay on one side of a split.

    It is scikit-learn's `groups`, as for `GroupKFold`. A group is a walk or a long stretch of one,
    a stop or a place, with its near copies. A survey of rooms has five runs of scans in each room.
    """
    require_survey("survey", survey)
    of_scan = grouping(survey).of_scan
    if not len(survey) or holds_out_places(survey):
        return of_scan.copy()
    run = np.floor(_share_later(survey, of_scan)[0] * _RUNS_A_ROOM)
    first = group_rows((of_scan,), len(survey))[1][of_scan]
    return group_rows((merge_stops(survey).places.of_scan[first], run[first]), len(survey))[0]


def _rank(survey: Survey, by: str, rng: np.random.Generator) -> Array:
    """Each scan's turn to be held out, from 0 to 1; infinite if it never is."""
    if by == "device":
        if survey.device is None:
            raise InputError("cannot split by device: the survey has no devices")
        return _rank_of_groups(group_rows((survey.device,), len(survey))[0], rng)
    if by == "time":
        moment = group_rows((-survey.timed("split by time"),), len(survey))[0]
        sizes = np.bincount(moment)
        return np.asarray((np.cumsum(sizes) - sizes + 1e-6)[moment] / len(survey))
    if by == "place":
        return _rank_of_groups(place_groups(survey), rng)
    if by == "auto" and holds_out_places(survey):
        return _rank_of_groups(grouping(survey).of_scan, rng)
    # A place's latest scans go first. Its earliest stay, so that the place stays known.
    later, earliest = _share_later(survey, grouping(survey).of_scan if by == "auto" else None)
    return np.where(earliest, np.inf, later)


def _rank_of_groups(group: Indices, rng: np.random.Generator) -> Array:
    """Groups take turns at random, each counting as one, so a huge group cannot fill a fold."""
    count = int(group.max()) + 1
    return (rng.permutation(count)[group] + 1e-6) / count


def _share_later(survey: Survey, bursts: Indices | None) -> tuple[Floats, Array]:
    """The share of its place's scans that come after each scan's burst, and if none come before."""
    places = merge_stops(survey).places
    place, sizes = places.of_scan, places.sizes
    order = in_order(len(survey), place, survey.time)
    turn = np.arange(len(survey))  # of each scan in that order; a burst takes its first scan's
    if bursts is not None:
        burst, first = group_rows((place[order], bursts[order]), len(survey))
        turn = first[burst]
    through = np.cumsum(np.bincount(turn, minlength=len(survey)))[turn]
    size, end = sizes[place[order]], np.cumsum(sizes)[place[order]]
    later, earliest = np.empty(len(survey)), np.empty(len(survey), np.bool_)
    later[order], earliest[order] = (end - through + 1e-6) / size, turn == end - size
    return later, earliest
