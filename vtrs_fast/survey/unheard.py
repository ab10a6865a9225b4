"""Fill values: numbers such as -100 or 0 that stand for an unheard AP, though they could be dBm.

This module alone decides which numbers those are, for every kind of input. A survey shows its fill
value by its own readings. A single scan is too short for that, so it is compared with the readings
that its model learnt from. A scan's answer therefore never depends on the rest of its batch.

A histogram here counts readings by whole dB. Its entries stand for the values in `_DBM`.
"""

import numpy as np

from vtrs_fast.arrays import Floats, Ints
from vtrs_fast.survey._fill import LEVELS, FillFilter, histogram
from vtrs_fast.survey.readings import LOUDEST_USUAL_DBM, Readings

_DBM = -np.arange(LEVELS)

_LOUD_FILL_VALUES = (0.0, -1.0)
_LOUD_DBM = -20
_WEAK_DBM = -80  # No stronger value is taken for a weak fill value.
_INAUDIBLE_DBM = -99  # Wi-Fi receivers hardly ever report this or less.
_USUAL_FILL_DBM = -100  # This can be a real reading, unlike the values below.
_UNMISTAKABLE_FILL_VALUES = (-110, -120, -127, -128, -130, -150)

# Evidence in a survey.
_NEAR_DB = 5
_JUMP_DB = 15  # more than an AP's readings vary at one spot
_FEW_REPEATS = 3
_MANY_REPEATS = 30
_COMMON_SHARE = 0.05  # of all readings
_ENOUGH_READINGS = 12  # to show the range of a site's readings
_LOUD_REPEATS_RATIO = 10

# Evidence in one scan.
_RANGE_MARGIN_DB = 3
_NEAR_IN_SCAN_DB = 3
_CHANCE_REPEATS = 12  # The BSSIDs of one radio can all read the same.
_FEW_APS = 40  # With fewer APs, a filled scan may not have that many repeats.
_EXPECTED_REPEATS_RATIO = 3


def find_fill_values(readings: Readings, has_marker: bool = False) -> list[float]:
    """The numbers among a survey's readings that stand for unheard APs, the commonest first.

    `has_marker` says that another number, already left out, marked its unheard APs.
    """
    counts = histogram(readings.rss)
    repeats_of = {}
    while True:
        value = _weak_spike(readings.rss, counts)
        if value is None:
            break
        repeats = int(np.count_nonzero(readings.rss == value))
        if not _is_weak_fill(value, repeats, counts, readings):
            break
        repeats_of[value] = repeats
        counts[_entry(value)] = 0  # This lets a second fill value stand out.

    has_marker = has_marker or bool(repeats_of)
    for value in _LOUD_FILL_VALUES:
        repeats = int(np.count_nonzero(readings.rss == value)) if counts[_entry(value)] else 0
        if _is_loud_fill(repeats, counts, readings, has_marker):
            repeats_of[value] = repeats
    return sorted(repeats_of, key=lambda value: -repeats_of[value])


def drop_fill_values(readings: Readings, has_marker: bool = False) -> tuple[Readings, float]:
    """A survey's readings without its fill values, and the commonest of those, or NaN."""
    values = find_fill_values(readings, has_marker)
    for value in values:
        readings = readings.without(value)
    return readings, values[0] if values else np.nan


def dominant_fill_value(sample: Floats) -> float:
    """The fill value that makes up most of a sample of a table's numbers; else NaN.

    This is a shortcut for the plainest case of `find_fill_values`. The value can be left out while
    the table is read, so that a large one need not be held in memory with its fill.
    """
    counts = histogram(sample)
    value = float(_DBM[counts.argmax()])
    if value not in _LOUD_FILL_VALUES and value > _INAUDIBLE_DBM:
        return np.nan
    repeats = np.count_nonzero(sample == value)
    return value if repeats >= _MANY_REPEATS and 2 * repeats > counts.sum() else np.nan


def _entry(dbm: float) -> int:
    """The index of a value in a histogram."""
    return int(0.5 - dbm)


def _is_complete(readings: Readings) -> bool:
    """Whether the table has no gaps, like a filled one. Blank rows and columns do not count."""
    scans = np.count_nonzero(readings.counts)
    aps = np.count_nonzero(readings.times_heard())
    return bool(len(readings.rss) == scans * aps)


def _weak_spike(rss: Floats, counts: Ints) -> float | None:
    """The commonest weak value that occurs more often than all the values near it together.

    Real readings thin out toward the weak end, while a fill value piles up there.
    """
    window = np.ones(2 * _NEAR_DB + 1, np.int64)
    near = np.convolve(counts, window, "same") - counts
    spikes = np.flatnonzero((_DBM <= _WEAK_DBM) & (counts > near))
    if not len(spikes):
        return None
    level = _DBM[spikes[counts[spikes].argmax()]]
    return float(np.median(rss[(rss > level - 0.5) & (rss <= level + 0.5)]))


def _is_weak_fill(value: float, repeats: int, counts: Ints, readings: Readings) -> bool:
    """Whether a spike at the weak end of the histogram is a fill value."""
    is_complete = _is_complete(readings)
    if value > _INAUDIBLE_DBM:
        others = counts.copy()
        others[_entry(value)] -= repeats
        # Real readings are common here, and a receiver that reads in coarse steps piles them up.
        stands_out = repeats >= max(_MANY_REPEATS, 2 * others.max())
        looks_filled = is_complete or repeats > 2 * others.sum()
        # A real AP can stay at one weak level, but then it is not loud elsewhere in the table.
        return bool(stands_out and looks_filled and _aps_that_jump(readings, value) > 1)
    if is_complete and value in _UNMISTAKABLE_FILL_VALUES:
        return True
    if is_complete or repeats > _COMMON_SHARE * counts.sum():
        return repeats >= _FEW_REPEATS
    return repeats >= _MANY_REPEATS


def _aps_that_jump(readings: Readings, value: float) -> int:
    """How many APs have both this value and a far stronger reading."""
    with_value = readings.aps[readings.rss == value]
    with_stronger = readings.aps[readings.rss > value + _JUMP_DB]
    has_value = np.bincount(with_value, minlength=readings.n_aps) > 0
    has_stronger = np.bincount(with_stronger, minlength=readings.n_aps) > 0
    return int(np.count_nonzero(has_value & has_stronger))


def _is_loud_fill(repeats: int, counts: Ints, readings: Readings, has_marker: bool) -> bool:
    """Whether 0 or -1, which occurs `repeats` times, is a fill value.

    At a site that really reaches 0 dBm, other readings come close to it.
    """
    is_lower = min(_LOUD_FILL_VALUES) > _DBM
    very_loud = counts[is_lower & (_DBM > LOUDEST_USUAL_DBM)].sum()
    if repeats <= _LOUD_REPEATS_RATIO * very_loud:
        return False
    if repeats > max(1, _COMMON_SHARE * counts.sum()):
        return True
    if has_marker:  # Another number marks the unheard APs, so a few zeros are readings.
        return False
    loud = counts[is_lower & (_DBM > _LOUD_DBM)].sum()
    return bool(repeats > loud and (counts.sum() >= _ENOUGH_READINGS or _is_complete(readings)))


def readings_by_level(readings: Readings) -> Ints:
    """The histogram of a survey's readings. A model keeps it for `fill_filter`."""
    return histogram(readings.rss)


def fill_filter(surveyed: Ints, n_aps: int) -> FillFilter:
    """The filter for the scans of a model with `n_aps` APs, given its `readings_by_level`.

    A very loud or very weak whole number is a fill value if a scan repeats it far more often than
    the survey makes likely. Where the survey hardly has such a reading, once is enough. It
    must also stand out in its scan, since a device that reads low repeats every weak number.
    """
    is_loud = np.isin(_DBM, _LOUD_FILL_VALUES)
    is_inaudible = _DBM <= _INAUDIBLE_DBM
    share = surveyed / surveyed.sum()

    once_is_enough = np.zeros(LEVELS, np.bool_)
    shows_loud_site = _DBM > LOUDEST_USUAL_DBM
    if n_aps < _FEW_APS:
        shows_loud_site &= ~is_loud  # A stray 0 in the survey must not hide the fill value.
    if not surveyed[shows_loud_site].any():
        once_is_enough |= is_loud
    if surveyed.sum() >= _ENOUGH_READINGS:
        db_below_survey = _DBM[surveyed > 0].min() - _DBM
        once_is_enough |= is_inaudible & (db_below_survey >= _RANGE_MARGIN_DB)
        if n_aps < _FEW_APS:
            once_is_enough |= is_inaudible & (_DBM >= _USUAL_FILL_DBM)

    least_repeats = np.where(is_loud | (_DBM <= _WEAK_DBM), _CHANCE_REPEATS, np.inf)
    # Under 1, so that one repeat is still enough after a tiny expected number is added.
    least_repeats[once_is_enough] = 0.5
    # A model that was told to learn a fill value as a reading must be given it as one.
    least_repeats[(is_loud | is_inaudible) & (share > _COMMON_SHARE)] = np.inf

    share_as_loud = share.cumsum()
    share_as_weak = share[::-1].cumsum()[::-1]
    expected_share = np.where(is_loud, share_as_loud, share_as_weak)
    return FillFilter(least_repeats, _EXPECTED_REPEATS_RATIO * expected_share, _NEAR_IN_SCAN_DB)
