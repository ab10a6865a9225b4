"""Detecting APs that move, such as a phone's hotspot.

A model that learns such an AP locates its owner wherever the AP was during the survey.

A fixed AP is loudest in one small area, and fades all around it. A moving one peaks in places far
apart, or stays loud wherever it is heard. Each AP is compared with the survey's other APs, so
neither the unit of length nor the kind of radio matters.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, distinct_values, frozen
from vtrs_fast.survey.cache import cached_per_survey
from vtrs_fast.survey.geo import lengths
from vtrs_fast.survey.group_by import group_medians, group_quantiles, group_rows
from vtrs_fast.survey.nearby import place_points, subsample
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.sampling import sample_readings, sampling_strides
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.parts import site_parts

# How much evidence is needed.
_MIN_READINGS_PER_AP = 8
_MAX_READINGS_PER_AP = 256  # An AP with more is sampled.
_MIN_PEAK_READINGS = 5
_MIN_APS = 3
_MIN_ROOMS = 3
_MIN_PLACES = 5

# An AP's faint level and its peak level are these quantiles of its readings.
_FAINT_QUANTILE = 0.1
_PEAK_QUANTILE = 0.95
_NEAR_PEAK_DB = 5.0  # An AP peaks wherever it is this close to its peak level.

# A steady AP is never faint, and varies little.
_NEVER_FAINT_DB = 12.0  # below the usual loudest reading of a scan
_STEADY_DB = 18.0  # from faint to peak, which allows for a phone that goes from hand to pocket
_MIN_USUAL_FADE_DB = 21.0  # Where the usual AP fades less, the site is too small to tell.
_MIN_INDOOR_FRACTION = 0.4  # At least this many of the APs, the loudest, are inside the site.

# A spread is the distance from their centre within which this fraction of some readings lies.
_SPREAD_QUANTILE = 0.75
# Spreads as multiples of the usual spread of an AP's peak readings.
_MOVED_PEAK_SPREADS = 0.3
_MIN_FAR_PEAK_SPREADS = 1.5
_MAX_FAR_PEAK_SPREADS = 2.5
_SCATTERED_PEAK_SPREADS = 4.0
# Spreads as multiples of the usual range, which is the spread of all of an AP's readings.
_MIN_PEAK_RANGES = 0.25
_FAR_RANGES = 0.8
_SCATTERED_RANGES = 1.3

_MAX_MISSED_FRACTION = 0.18  # of the scans around a loud, fixed AP do not hear it


class _Sample(NamedTuple):
    """Sampled readings of the APs that are judged, which are numbered anew from 0."""

    ap: Indices
    place: Indices
    rss: Floats

    def where(self, is_kept: Bools) -> "_Sample":
        return _Sample(self.ap[is_kept], self.place[is_kept], self.rss[is_kept])

    def first_at_each_place(self) -> "_Sample":
        """One reading for each pair of an AP and a place."""
        keys = self.ap.astype(np.int64) << 32 | self.place
        _, first = np.unique(keys, return_index=True)
        return _Sample(self.ap[first], self.place[first], self.rss[first])


@cached_per_survey
def moving_aps(survey: Survey) -> Bools:
    """Mark the APs that move. Where the evidence is weak, an AP counts as fixed."""
    is_moving = np.zeros(len(survey.aps), np.bool_)
    readings = survey.readings.fresh()
    if (survey.xy is None and survey.label is None) or not len(readings.rss):
        return frozen(is_moving)
    some_scans = readings.take(subsample(np.flatnonzero(readings.counts)))
    usual_loudest = _usual_loudest(some_scans)
    never_faint = usual_loudest - _NEVER_FAINT_DB
    aps, sample, strides = _sample_loud_aps(survey, readings, never_faint)
    if len(aps) < _MIN_APS:
        return frozen(is_moving)

    sizes = np.bincount(sample.ap)
    # With few readings, the peak level is lowered so that enough of them reach it.
    peak_quantile = np.minimum(_PEAK_QUANTILE, 1 - (_MIN_PEAK_READINGS - 1) / sizes)
    faint, peak = group_quantiles(sample.rss, sample.ap, sizes, _FAINT_QUANTILE, peak_quantile)
    is_steady = stays_loud(faint, peak, max(never_faint, float(np.median(some_scans.rss))))
    if survey.xy is None:
        is_moving[aps] = is_steady & _comes_and_goes(survey, sample, strides)
        return frozen(is_moving)

    indoor_peak = np.quantile(peak, 1 - _MIN_INDOOR_FRACTION, method="lower")
    is_indoors = peak >= min(usual_loudest, indoor_peak)
    fade = peak - faint
    usual_fade = np.median(fade[is_indoors])
    if is_indoors.sum() >= _MIN_APS and usual_fade >= _MIN_USUAL_FADE_DB:
        is_steady &= fade <= usual_fade / 2
        is_moving[aps] = _covers_too_much(survey, sample, strides, peak, is_indoors, is_steady)
    return frozen(is_moving)


def stays_loud(faint: Floats, peak: Floats, loud_dbm: float) -> Bools:
    """Mark the APs that never fall below `loud_dbm`, and vary no more than a carried phone does."""
    return (faint >= loud_dbm) & (peak - faint <= _STEADY_DB)


def _usual_loudest(scans: Readings) -> float:
    """The median of each scan's loudest reading. No scan may be empty.

    An AP that is among the loudest in most scans may be carried along, so it does not count.
    """
    loudest = np.maximum.reduceat(scans.rss, scans.offsets[:-1])
    is_near_loudest = scans.rss >= np.repeat(loudest, scans.counts) - _NEAR_PEAK_DB
    times_near_loudest = np.bincount(scans.aps[is_near_loudest], minlength=scans.n_aps)
    is_ordinary = 2 * times_near_loudest <= len(scans)
    ordinary = scans.where(is_ordinary[scans.aps])
    if len(ordinary.rss):
        loudest = np.maximum.reduceat(ordinary.rss, ordinary.offsets[:-1][ordinary.counts > 0])
    return float(np.median(loudest))


def _sample_loud_aps(
    survey: Survey, readings: Readings, loud_dbm: float
) -> tuple[Ints, _Sample, Ints]:
    """Sample the readings of the APs that are heard often enough, and sometimes loudly.

    It returns those APs, the sample, and for each AP how many readings a sampled one stands for.
    """
    strides = sampling_strides(readings.times_heard(), _MAX_READINGS_PER_AP)
    sampled = sample_readings(readings, strides)
    sample = _Sample(sampled.aps, survey.places.of_scan[sampled.scans], sampled.rss)
    sample = sample.where(~site_parts(survey).misplaced[sample.place])

    n_readings = np.bincount(sample.ap, minlength=readings.n_aps)
    n_loud_readings = np.bincount(sample.ap, sample.rss >= loud_dbm, readings.n_aps)
    is_judged = (n_readings >= _MIN_READINGS_PER_AP) & (n_loud_readings >= _MIN_PEAK_READINGS)
    sample = sample.where(is_judged[sample.ap])
    new_numbers = np.cumsum(is_judged, dtype=np.int32) - 1
    sample = sample._replace(ap=new_numbers[sample.ap])
    return np.flatnonzero(is_judged), sample, strides[is_judged]


def _comes_and_goes(survey: Survey, sample: _Sample, strides: Ints) -> Bools:
    """Mark the APs that several rooms hear, but in fewer than half of their scans.

    This is the test for a survey without positions.
    """
    rooms = sample.first_at_each_place()
    n_rooms = np.bincount(rooms.ap)
    scans_in_rooms = np.bincount(rooms.ap, survey.places.sizes[rooms.place])
    times_heard = np.bincount(sample.ap) * strides
    return np.asarray((n_rooms >= _MIN_ROOMS) & (2 * times_heard < scans_in_rooms))


def _covers_too_much(
    survey: Survey,
    sample: _Sample,
    strides: Ints,
    peak: Floats,
    is_indoors: Bools,
    is_steady: Bools,
) -> Bools:
    """Mark the APs whose peaks lie far apart, or that stay loud while the scans move."""
    xy, floor = place_points(survey)
    # Each floor of each part may have its own axes, so an AP is judged where it peaks most often.
    region, _ = group_rows((site_parts(survey).of_place, floor), len(xy))
    peaks = sample.where(sample.rss >= peak[sample.ap] - _NEAR_PEAK_DB)
    home = _group_modes(region[peaks.place], peaks.ap)
    sample = sample.where(region[sample.place] == home[sample.ap])
    peaks = peaks.where(region[peaks.place] == home[peaks.ap])

    centre, spread = _centres_and_spreads(xy, sample)
    _, peak_spread = _centres_and_spreads(xy, peaks)
    usual_range = np.median(spread[is_indoors])
    usual_peak_spread = max(np.median(peak_spread[is_indoors]), _MIN_PEAK_RANGES * usual_range)
    if not usual_peak_spread:
        return np.zeros(len(peak), np.bool_)
    has_enough_peaks = np.bincount(peaks.ap) >= _MIN_PEAK_READINGS

    # The first sign: a loud AP whose peaks are scattered.
    is_loud = peak >= np.median(peak[is_indoors]) - _NEAR_PEAK_DB
    scattered = max(_SCATTERED_PEAK_SPREADS * usual_peak_spread, _SCATTERED_RANGES * usual_range)
    is_moving: Bools = is_loud & has_enough_peaks & (peak_spread > scattered)

    # The second sign: a steady AP that is heard over a wide area.
    n_places = np.bincount(sample.first_at_each_place().ap)
    is_steady = is_steady & has_enough_peaks & (n_places >= _MIN_PLACES)
    far = np.clip(
        _FAR_RANGES * usual_range,
        _MIN_FAR_PEAK_SPREADS * usual_peak_spread,
        _MAX_FAR_PEAK_SPREADS * usual_peak_spread,
    )
    is_moving |= is_steady & (spread > far)

    # The third sign: a steady AP in a smaller area that many scans nearby missed. A fixed AP that
    # is so loud would have reached them.
    has_moved = spread > _MOVED_PEAK_SPREADS * usual_peak_spread
    undecided = np.flatnonzero(is_steady & has_moved & ~is_moving)
    times_heard = np.bincount(sample.ap) * strides
    place_sizes = survey.places.sizes
    for home_region in distinct_values(home[undecided]):
        places = np.flatnonzero(region == home_region)
        for ap in undecided[home[undecided] == home_region]:
            is_in_range = lengths(xy[places] - centre[ap]) <= spread[ap] + usual_range
            scans_in_range = place_sizes[places[is_in_range]].sum()
            is_moving[ap] = times_heard[ap] < (1 - _MAX_MISSED_FRACTION) * scans_in_range
    return is_moving


def _group_modes(values: Indices, group: Indices) -> Array:
    """The most common value of each group."""
    pair, first_of_pair = group_rows((group, values), len(group))
    rarest_first = first_of_pair[np.argsort(np.bincount(pair), kind="stable")]
    # Of several assignments to one element, the last stays.
    modes = np.empty(group.max() + 1, values.dtype)
    modes[group[rarest_first]] = values[rarest_first]
    return modes


def _centres_and_spreads(xy: Floats, sample: _Sample) -> tuple[Floats, Floats]:
    """For each AP, the median position of its readings, and their spread around it."""
    points = xy.take(sample.place, axis=0)
    sizes = np.bincount(sample.ap)
    centres = np.column_stack([group_medians(axis, sample.ap, sizes) for axis in points.T])
    distances = lengths(points - centres.take(sample.ap, axis=0))
    (spreads,) = group_quantiles(distances, sample.ap, sizes, _SPREAD_QUANTILE)
    return centres, spreads
