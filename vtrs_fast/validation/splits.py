"""Splitting a survey into training and test scans without leakage.

Every kind of split gives each scan a rank from 0 to 1. The first fold tests the scans whose rank
is below the test share, the second fold the next such share, and so on.
"""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Literal, TypeAlias, get_args

import numpy as np

from vtrs_fast.arrays import Bools, Floats, Indices, Ints, is_among
from vtrs_fast.errors import InputError
from vtrs_fast.survey.group_by import group_rows, group_starts, in_order
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.text import counted, quoted
from vtrs_fast.validation.grouping import grouping, holds_out_places, place_groups
from vtrs_fast.validation.parts import misplaced_scans
from vtrs_fast.validation.stops import merge_stops

SplitKind: TypeAlias = Literal["auto", "place", "later", "time", "device"]
SPLITS: tuple[str, ...] = get_args(SplitKind)

_MIN_SIDE_FRACTION = 0.2  # of the scans that a side of the split was meant to get
_RUNS_PER_ROOM = 5
_SAMPLED_REGIONS = 4
_RANK_MARGIN = 1e-6  # This keeps rounding from moving a rank on a fold's edge to the fold before.

_KEEPS_COPIES_TOGETHER = ("auto", "place")
_NEEDED_FOR_SPLIT = {"later": "scans a place", "time": "times", "device": "devices"}


def split(
    survey: Survey, by: SplitKind = "auto", test_share: float = 0.2, seed: int = 0
) -> tuple[Survey, Survey]:
    """Split a survey into training and test scans.

    Parameters
    ----------
    survey : Survey
        The scans to split.
    by : {"auto", "place", "later", "time", "device"}, default "auto"
        What to hold out: whole places, each place's later scans, the survey's latest scans, or
        whole devices. "auto" holds out whole walks, stops or places or, in a survey of rooms,
        each room's later scans. It never puts near copies on both sides.
    test_share : float, default 0.2
        The fraction to hold out, between 0 and 1. Where whole groups are held out, it is the
        fraction of the groups.
    seed : int, default 0
        Decides which groups are held out.

    Returns
    -------
    train, test : Survey
        The two sides, each in the survey's order.

    Raises
    ------
    InputError
        If either side would get far fewer scans than `test_share` asks for.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> train, test = vf.split(vf.simulate())
    >>> len(train), len(test)
    (800, 200)
    """
    train, test = split_rows(survey, by, test_share, seed)
    return survey[train], survey[test]


def split_rows(survey: Survey, by: str, test_share: float, seed: int) -> tuple[Ints, Ints]:
    """The rows of the two sides that `split` gives."""
    require_survey("survey", survey)
    if by not in SPLITS:
        raise InputError(f"by must be one of {', '.join(SPLITS)}, not {quoted(by)}")
    if not isinstance(test_share, Real) or not 0 < float(test_share) < 1:
        raise InputError(f"test_share must lie between 0 and 1, not {quoted(test_share)}")
    if isinstance(seed, bool) or not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number from 0, not {quoted(seed)}")

    test_share = float(test_share)
    first_fold = next(folds(survey, test_share, seed, by), None)
    if first_fold is None:
        cause = f"the survey has too few {_NEEDED_FOR_SPLIT.get(by, 'places')}"
        if by in _KEEPS_COPIES_TOGETHER:
            cause += ", or its scans are all near copies"
        raise InputError(f"cannot split by {by}: {cause}")
    train, test = first_fold
    _require_enough_scans(survey, by, "test", len(test), test_share)
    _require_enough_scans(survey, by, "train", len(train), 1 - test_share)
    return train, test


def _require_enough_scans(survey: Survey, by: str, side: str, n_scans: int, share: float) -> None:
    if n_scans >= _MIN_SIDE_FRACTION * share * len(survey):
        return
    if by in _KEEPS_COPIES_TOGETHER:
        cause = "most are near copies, or belong together"
    else:
        cause = "they divide very unevenly"
    raise InputError(
        f"cannot split by {by}: that leaves {n_scans:,} of {counted(len(survey), 'scan')} to "
        f"{side} on, as {cause}. Test on a second survey, or try another seed or kind of split"
    )


def held_out(survey: Survey, by: str = "auto") -> str:
    """What a split holds out. For "auto", that is a kind of group, or "later" for rooms."""
    if by != "auto":
        return by
    return grouping(survey).kind if holds_out_places(survey) else "later"


def folds(
    survey: Survey, test_share: float = 0.2, seed: int = 0, by: str = "auto"
) -> Iterator[tuple[Ints, Ints]]:
    """The training and test rows of each fold. No row is tested twice. There may be no folds."""
    if len(survey) < 2:
        return
    fold_of_scan = np.floor(_ranks(survey, by, np.random.default_rng(seed)) / test_share)
    splits_rooms = by == "auto" and not holds_out_places(survey)
    bursts = grouping(survey).of_scan if splits_rooms else None

    fold = fold_of_scan.min()
    while np.isfinite(fold):
        is_test = fold_of_scan == fold
        train = np.flatnonzero(~is_test)
        if bursts is not None:
            # A burst may continue into the next room, where it is among the training scans.
            is_test &= ~is_among(bursts, bursts[train])
        if len(train) and is_test.any():
            yield train, np.flatnonzero(is_test)
        fold = fold_of_scan.min(where=fold_of_scan > fold, initial=np.inf)


def sampled_folds(
    survey: Survey, most_scans: int, test_share: float = 0.2, by: str = "auto"
) -> Iterator[tuple[Ints, Ints]]:
    """Like `folds`, but on about `most_scans` scans at most, and without misplaced scans."""
    is_usable = ~misplaced_scans(survey)
    if len(survey) <= most_scans and is_usable.all():
        return folds(survey, test_share, by=by)

    # Places are numbered by building, floor and position. So a few runs of consecutive places
    # are a few regions of the site, which are as densely surveyed as the whole.
    places = survey.places
    position_in_region = group_starts(places.sizes) / len(survey) * _SAMPLED_REGIONS % 1
    is_sampled_place = position_in_region < most_scans / len(survey)
    rows = np.flatnonzero(is_usable & is_sampled_place[places.of_scan])
    return ((rows[train], rows[test]) for train, test in folds(survey[rows], test_share, by=by))


def groups(survey: Survey) -> Indices:
    """Number the groups of scans that must stay on one side of a split.

    A group is a walk or a long stretch of one, a stop or a place, with its near copies. A survey
    of rooms has five runs of consecutive scans in each room.

    Parameters
    ----------
    survey : Survey
        The scans to group.

    Returns
    -------
    ndarray of int
        The group of each scan, from 0. Pass it as `groups` to scikit-learn's `GroupKFold`.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.simulate(floors=1, places_per_floor=20, scans_per_place=5)
    >>> len(survey), len(set(vf.groups(survey)))
    (100, 20)
    """
    require_survey("survey", survey)
    group = grouping(survey).of_scan
    if not len(survey) or holds_out_places(survey):
        return group.copy()

    fraction_later, _ = _fractions_later(survey, bursts=group)
    run = np.floor(fraction_later * _RUNS_PER_ROOM)
    room = merge_stops(survey).places.of_scan
    # A whole burst goes to the room and the run of its first scan.
    _, first_of_burst = group_rows((group,), len(survey))
    first = first_of_burst[group]
    runs, _ = group_rows((room[first], run[first]), len(survey))
    return runs


def _ranks(survey: Survey, by: str, rng: np.random.Generator) -> Floats:
    """Each scan's rank from 0 to 1. It is infinite for a scan that is never held out."""
    if by == "device":
        if survey.device is None:
            raise InputError("cannot split by device: the survey has no devices")
        device, _ = group_rows((survey.device,), len(survey))
        return _random_ranks(device, rng)
    if by == "time":
        latest_first, _ = group_rows((-survey.required_times("split by time"),), len(survey))
        n_later = group_starts(np.bincount(latest_first))
        return (n_later + _RANK_MARGIN)[latest_first] / len(survey)
    if by == "place":
        return _random_ranks(place_groups(survey), rng)
    if by == "auto" and holds_out_places(survey):
        return _random_ranks(grouping(survey).of_scan, rng)

    # A place's latest scans are held out first. Its earliest never are, so that it stays known.
    bursts = grouping(survey).of_scan if by == "auto" else None
    fraction_later, is_earliest = _fractions_later(survey, bursts)
    return np.where(is_earliest, np.inf, fraction_later)


def _random_ranks(group: Indices, rng: np.random.Generator) -> Floats:
    """Rank whole groups at random. Each counts as one, so a huge group cannot fill a fold."""
    n_groups = int(group.max()) + 1
    return (rng.permutation(n_groups)[group] + _RANK_MARGIN) / n_groups


def _fractions_later(survey: Survey, bursts: Indices | None) -> tuple[Floats, Bools]:
    """For each scan, the fraction of its place's scans that are later, and whether it is first.

    The scans of a burst all count as taken together, at the time of the burst's first scan.
    """
    n_scans = len(survey)
    places = merge_stops(survey).places
    order = in_order(n_scans, places.of_scan, survey.time)

    # The arrays below follow `order`, which lists the scans place by place.
    place = places.of_scan[order]
    position = np.arange(n_scans)
    if bursts is not None:
        burst, first_of_burst = group_rows((place, bursts[order]), n_scans)
        position = first_of_burst[burst]
    n_up_to_here = np.cumsum(np.bincount(position, minlength=n_scans))[position]
    sizes = places.sizes
    place_size = sizes[place]
    place_end = np.cumsum(sizes)[place]

    fraction_later = np.empty(n_scans)
    fraction_later[order] = (place_end - n_up_to_here + _RANK_MARGIN) / place_size
    is_earliest = np.empty(n_scans, np.bool_)
    is_earliest[order] = position == place_end - place_size
    return fraction_later, is_earliest
