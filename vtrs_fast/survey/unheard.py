"""Fill values: numbers such as -100 or 0 that stand for an unheard AP, though they could be dBm.

This module alone decides which numbers those are, for every kind of input. A survey shows its fill
value by its own readings. A single scan is too short for that, so it is compared with the readings
that its model learnt from. A scan's answer therefore never depends on the rest of its batch.
"""

import numpy as np

from vtrs_fast.arrays import Floats, Ints
from vtrs_fast.survey._fill import LEVELS, FillFilter, count_levels
from vtrs_fast.survey.readings import Readings

# A level is a whole number of dB below zero: level 100 is -100 dBm.
_LOUD_FILL_LEVELS = (0, 1)
_VERY_LOUD_LEVEL = 10  # a receiver must touch the AP to read more
_LOUD_LEVEL = 20
_WEAK_LEVEL = 80  # no stronger value is taken for a weak fill value
_INAUDIBLE_LEVEL = 99  # Wi-Fi receivers hardly ever report this or less
_USUAL_FILL_LEVELS = (110, 120, 127, 128, 130, 150)

# Evidence in a survey.
_NEAR_DB = 5
_JUMP_DB = 15  # more than an AP's readings vary at one spot
_FEW_REPEATS = 3
_MANY_REPEATS = 30
_COMMON_SHARE = 0.05  # of all readings
_ENOUGH_READINGS = 12  # to show a site's range
_LOUD_REPEATS_RATIO = 10

# Evidence in one scan.
_RANGE_MARGIN_DB = 3
_CHANCE_REPEATS = 12  # the BSSIDs of one radio can all read the same
_EXPECTED_REPEATS_RATIO = 3


def find_fill_values(readings: Readings, has_marker: bool = False) -> list[float]:
    """The numbers among a survey's readings that stand for unheard APs, the commonest first.

    `has_marker` says that another number, already left out, marked its unheard APs.
    """
    exact, rounded = count_levels(readings.rss)
    levels = []
    weak = _weak_pile(exact, rounded)
    if weak is not None and _is_weak_fill(weak, exact[weak], rounded, readings):
        levels.append(weak)
    loud = _commonest_loud_level(exact)
    is_loud_fill = _is_common_loud_fill(exact[loud], rounded)
    # Where another number marks the unheard APs, a few zeros are readings.
    if not (is_loud_fill or has_marker or levels):
        is_loud_fill = _is_rare_loud_fill(exact[loud], rounded, readings)
    if is_loud_fill:
        levels.append(loud)
    levels.sort(key=lambda level: -exact[level])
    return [float(-level) for level in levels]


def drop_fill_values(readings: Readings, has_marker: bool = False) -> tuple[Readings, float]:
    """A survey's readings without its fill values, and the commonest of those, or NaN."""
    values = find_fill_values(readings, has_marker)
    for value in values:
        readings = readings.without(value)
    return readings, values[0] if values else np.nan


def dominant_fill_value(sample: Floats) -> float:
    """The fill value that makes up most of a sample of a table's numbers; else NaN.

    It can be left out while the table is read, so that a large one need not be held with its fill.
    """
    exact, rounded = count_levels(sample)
    level = int(exact.argmax())
    if exact[level] < _MANY_REPEATS or 2 * exact[level] <= rounded.sum():
        return np.nan
    if level in _LOUD_FILL_LEVELS and _is_common_loud_fill(exact[level], rounded):
        return float(-level)
    return float(-level) if level >= _INAUDIBLE_LEVEL else np.nan


def _weak_pile(exact: Ints, rounded: Ints) -> int | None:
    """The commonest weak level that holds more readings than all near it or below it.

    Real readings thin out toward the weak end, while a fill value piles up there.
    """
    levels = np.arange(_WEAK_LEVEL, LEVELS)
    at_least_as_weak = rounded[::-1].cumsum()[::-1]
    others = at_least_as_weak[levels - _NEAR_DB] - exact[levels]
    piles = levels[exact[levels] > others]
    return int(piles[exact[piles].argmax()]) if len(piles) else None


def _is_weak_fill(level: int, repeats: int, rounded: Ints, readings: Readings) -> bool:
    is_complete = _is_complete(readings)
    if level < _INAUDIBLE_LEVEL:
        # Real readings are common here, and a receiver that reads in coarse steps piles them up.
        stands_out = repeats >= max(_MANY_REPEATS, 2 * np.delete(rounded, level).max())
        # A real AP can stay at one weak level, but then it is not loud elsewhere in the table.
        return bool(is_complete and stands_out and _aps_that_jump(readings, level) > 1)
    if is_complete and level in _USUAL_FILL_LEVELS:
        return True
    if is_complete or repeats > _COMMON_SHARE * rounded.sum():
        return bool(repeats >= _FEW_REPEATS)
    return bool(repeats >= _MANY_REPEATS)


def _commonest_loud_level(exact: Ints) -> int:
    return max(_LOUD_FILL_LEVELS, key=lambda level: exact[level])


def _is_common_loud_fill(repeats: int, rounded: Ints) -> bool:
    """At a site that really reaches 0 dBm, many other readings come close to it."""
    is_common = repeats > max(1, _COMMON_SHARE * rounded.sum())
    others = rounded[:_VERY_LOUD_LEVEL].sum() - repeats
    return bool(is_common and repeats > _LOUD_REPEATS_RATIO * others)


def _is_rare_loud_fill(repeats: int, rounded: Ints, readings: Readings) -> bool:
    """Whether a few zeros stand far above all the other readings."""
    others = rounded[:_LOUD_LEVEL].sum() - repeats
    if repeats <= _LOUD_REPEATS_RATIO * others:
        return False
    return bool(rounded.sum() >= _ENOUGH_READINGS or _is_complete(readings))


def _is_complete(readings: Readings) -> bool:
    """Whether the table has no gaps, as after filling, but for wholly blank rows and columns."""
    scans = np.count_nonzero(readings.counts)
    aps = np.count_nonzero(readings.times_heard())
    return bool(len(readings.rss) == scans * aps)


def _aps_that_jump(readings: Readings, level: int) -> int:
    """How many APs have both this level and a far stronger reading."""
    has_level = np.bincount(readings.aps[readings.rss == -level], minlength=readings.n_aps)
    is_stronger = readings.rss > _JUMP_DB - level
    has_stronger = np.bincount(readings.aps[is_stronger], minlength=readings.n_aps)
    return int(np.count_nonzero((has_level > 0) & (has_stronger > 0)))


def readings_by_level(readings: Readings) -> Ints:
    """How many readings round to each level. A model keeps this for `fill_filter`."""
    _, rounded = count_levels(readings.rss)
    return rounded


def fill_filter(surveyed: Ints) -> FillFilter:
    """The filter for a model's scans, given the `readings_by_level` of its survey.

    A very loud or very weak whole number in a scan is a fill value if it lies clearly outside the
    survey's range, or if the scan repeats it far more often than the survey makes likely.
    """
    levels = np.arange(LEVELS)
    is_loud = np.isin(levels, _LOUD_FILL_LEVELS)
    is_weak = levels >= _WEAK_LEVEL
    least_repeats = np.where(is_loud | is_weak, _CHANCE_REPEATS, np.inf)

    loudest, weakest = np.flatnonzero(surveyed)[[0, -1]]
    least_repeats[is_loud & (levels <= loudest - _RANGE_MARGIN_DB)] = 1
    if surveyed.sum() >= _ENOUGH_READINGS:
        least_repeats[levels >= max(weakest + _RANGE_MARGIN_DB, _INAUDIBLE_LEVEL)] = 1

    share = surveyed / surveyed.sum()
    share_as_loud = share.cumsum()
    share_as_weak = share[::-1].cumsum()[::-1]
    expected_share = np.where(is_loud, share_as_loud, share_as_weak)
    return FillFilter(least_repeats, _EXPECTED_REPEATS_RATIO * expected_share)
