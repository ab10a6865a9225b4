"""What the numbers in a column show about it: measures that the roles and the checks share."""

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices
from vtrs_fast.readers.grouping.numbering import count_groups, renumbered, split_by
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.time_units import is_date

_FEWEST_SPARE_SCANS = 6  # beyond one for each group, or there is no telling
_CLEAR_R_SQUARED = 0.25
_FEWEST_READINGS = 1.25  # a scan, on average
_FEWEST_OVERLAPS = 4
_FEWEST_STEPS = 20
_CLEAR_RATIO = 1.3  # of two mean differences in dB
_ROUNDING_DB = 0.5
_MOST_JITTER = 0.05  # how far a clock may go back, for each unit that it goes on
_PATH_RATIO = 1.6  # of two steps to one: 2 on a straight line, 1.4 for a drift, and 1 for noise
_LONGEST_PAUSE = 3600.0  # seconds; with longer steps, nothing is seen to happen at once


def is_scattered(readings: int, hearing_scans: int, aps: int) -> bool:
    """Whether nearly every scan has a single reading, although there are several APs."""
    return aps > 1 and 2 < readings < _FEWEST_READINGS * hearing_scans


def are_scans_of_one_ap(readings: Readings) -> bool:
    hearing = int(np.count_nonzero(readings.counts))
    return is_scattered(len(readings.aps), hearing, readings.n_aps)


def is_counter(numbers: Array) -> bool:
    """Whether the numbers go up by one in each row."""
    return len(numbers) > 3 and bool((np.diff(numbers) == 1).all())


def is_in_blocks(values: Indices) -> bool:
    """Whether the rows of each value mostly stand together."""
    return int(np.count_nonzero(np.diff(values))) < 2 * count_groups(renumbered(values))


def is_clock(numbers: Floats) -> bool:
    """Whether the numbers grow from row to row, a little jitter aside, and do not just count."""
    steps = np.diff(numbers)
    if len(steps) < 5 or np.isnan(steps).any() or set(steps.tolist()) <= {0, 1}:
        return False
    goes_on = np.count_nonzero(steps > 0) >= max(3, len(steps) / 100)
    return bool(goes_on and -steps[steps < 0].sum() < _MOST_JITTER * steps[steps > 0].sum())


def looks_like_position(x: Floats, y: Floats, z: Floats | None = None) -> bool:
    """Whether points stand still, lie on a grid or follow a path, as a sensor's noise does not."""
    is_known = np.isfinite(x) & np.isfinite(y)
    if is_known.sum() < 2:
        return False
    if _is_path(np.column_stack([x, y])[is_known]):
        return True
    if z is not None and is_third_axis(x, y, z):
        return False
    x, y = x[is_known], y[is_known]
    is_on_a_grid = 2 * max(len(np.unique(x)), len(np.unique(y))) <= len(x)
    return is_on_a_grid or stands_still(x, y)


def jumps_about(x: Floats, y: Floats, devices: Indices) -> bool:
    """Whether a device's next point is mostly as far away as any other."""
    order = np.argsort(devices, kind="stable")
    steps = np.hypot(np.diff(x[order]), np.diff(y[order]))[np.diff(devices[order]) == 0]
    steps = steps[np.isfinite(steps)]
    if len(steps) < _FEWEST_STEPS:
        return False
    return bool(np.median(steps) > 0.5 * np.hypot(np.nanstd(x), np.nanstd(y)))


def stands_still(x: Floats, y: Floats) -> bool:
    """Whether a point mostly has several scans."""
    return 2 * _count_points(x, y) <= len(x)


def is_third_axis(x: Floats, y: Floats, z: Floats) -> bool:
    """Whether z has as many values as the points have. A survey's heights are few."""
    heights = len(np.unique(z))
    return heights > 3 and 2 * heights > _count_points(x, y)


def _count_points(x: Floats, y: Floats) -> int:
    return len(np.unique(np.column_stack([x, y]), axis=0))


def _is_path(points: Floats) -> bool:
    """Along a path, a point is farther from the one after next than from the next."""
    has_moved = np.append(True, np.diff(points, axis=0).any(axis=1))
    points = points[has_moved]
    if len(points) < 8:
        return False
    one_step = np.median(np.linalg.norm(points[1:] - points[:-1], axis=1))
    two_steps = np.median(np.linalg.norm(points[2:] - points[:-2], axis=1))
    return bool(two_steps > _PATH_RATIO * one_step)


def explains_readings(readings: Readings, groups: Indices) -> bool:
    """Whether groups of scans clearly hear different things, as places do.

    It is an analysis of variance, of the strengths that were heard and of which APs were. Each
    scan's mean is taken out first, so that phones that only differ in their gain do not count.
    """
    groups = renumbered(groups)
    spare_scans = len(readings) - count_groups(groups)
    if count_groups(groups) < 2 or spare_scans < _FEWEST_SPARE_SCANS or not len(readings.rss):
        return False
    one_group = np.zeros(len(groups), np.int32)
    if explained_variance(readings, groups, one_group) > _CLEAR_R_SQUARED:
        return True
    within = _variance_of_hearing(readings, groups)
    return within < (1 - _CLEAR_R_SQUARED) * _variance_of_hearing(readings, one_group)


def explained_variance(readings: Readings, groups: Indices, coarser: Indices) -> float:
    """The adjusted R² of the heard strengths: how much less they vary in the finer groups."""
    rows = readings.rows()
    means = np.bincount(rows, readings.rss, len(readings)) / np.maximum(readings.counts, 1)
    levels = readings.rss - means[rows]

    def variance(of_scan: Indices) -> float:
        cells = split_by(of_scan[rows], readings.aps)
        freedom = len(cells) - count_groups(cells)
        if freedom < 2 * _FEWEST_SPARE_SCANS:
            return np.nan
        cell_means = np.bincount(cells, levels) / np.bincount(cells)
        return float(((levels - cell_means[cells]) ** 2).sum() / freedom)

    total = variance(coarser)
    return 1 - variance(groups) / total if total > 1e-6 else 0.0


def _variance_of_hearing(readings: Readings, groups: Indices) -> float:
    """The variance, within the groups, of whether an AP is heard."""
    group_of_reading = groups[readings.rows()]
    cells = split_by(group_of_reading, readings.aps)
    detection_rate = np.bincount(cells)[cells] / np.bincount(groups)[group_of_reading]
    return float((1 - detection_rate).sum() / (len(groups) - count_groups(groups)))


def packet_interval(series: Indices, times: Floats) -> float:
    """The usual time between two packets of one series, such as one AP's; NaN if none has two."""
    order = np.lexsort((times, series))
    steps = np.diff(times[order])[np.diff(series[order]) == 0]
    steps = steps[steps > 0]
    return float(np.median(steps)) if len(steps) else np.nan


def take_turns(readings: Readings, devices: Indices, values: Indices, times: Floats) -> bool:
    """Whether, within a device, one value carries on at its usual pace while another appears.

    Two people do that. The rooms of one walk do not, although they may come again.
    """
    moments, ticks = np.unique(times, return_inverse=True)
    streams = split_by(devices, values).astype(np.int64)
    # One event for each stream at each moment, in the order of stream and then time.
    _, rows = np.unique(streams * len(moments) + ticks, return_index=True)
    goes_on = np.diff(streams[rows]) == 0
    if not goes_on.any():
        return False
    steps = np.diff(times[rows])[goes_on]
    usual_step = float(np.median(steps))
    if len(readings.aps) < 2 * len(readings):  # packets come in bursts, so one AP's set the pace
        of_reading = readings.rows()
        series = split_by(streams[of_reading].astype(np.int32), readings.aps)
        usual_step = np.fmax(usual_step, packet_interval(series, times[of_reading]))
    if usual_step >= _LONGEST_PAUSE and is_date(moments[0]):
        return False

    events = devices[rows].astype(np.int64) * len(moments) + ticks[rows]
    starts, ends, timeline = events[:-1][goes_on], events[1:][goes_on], np.sort(events)
    overlaps = steps <= 3 * usual_step
    # Both half-open intervals need another's event: one stay may end just as the next begins.
    for side in ("left", "right"):
        inside = timeline.searchsorted(ends, side) - timeline.searchsorted(starts, side)
        overlaps &= inside > 1
    return int(overlaps.sum()) >= _FEWEST_OVERLAPS


def separates_readings(
    readings: Readings, devices: Indices, values: Indices, times: Floats
) -> bool:
    """Whether an AP's reading is clearly nearer to its value's last than to another value's."""
    rows = readings.rows()
    in_time = np.argsort(times[rows], kind="stable")
    rss = readings.rss[in_time]
    value = values[rows][in_time]
    series = split_by(devices[rows][in_time], readings.aps[in_time])
    last_of_any = _previous(series)
    last_of_own = _previous(split_by(series, value))
    compared = (last_of_own >= 0) & (last_of_any != last_of_own)
    if compared.sum() < 2 * _FEWEST_OVERLAPS:
        return False
    from_own = np.abs(rss - rss[last_of_own])[compared].mean()
    from_other = np.abs(rss - rss[last_of_any])[compared].mean()
    return bool(from_other > _CLEAR_RATIO * from_own + _ROUNDING_DB)


def _previous(groups: Indices) -> Array:
    """For each row, the last row before it of the same group, or -1."""
    order = np.argsort(groups, kind="stable")
    previous = np.full(len(groups), -1)
    goes_on = np.diff(groups[order]) == 0
    previous[order[1:][goes_on]] = order[:-1][goes_on]
    return previous


def is_determined_by(values: Indices, keys: Indices) -> bool:
    """Whether keys come again, and always with the same value."""
    keys = renumbered(keys)
    return count_groups(split_by(keys, values)) == count_groups(keys) < len(keys)
