"""APs that move, such as a phone's hotspot. A model that learns one sends its owner astray.

A fixed AP is loudest in one small area, and fades all around it. Each AP is held against the
survey's others, so neither the unit of length nor the kind of radio matters.
"""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Indices, Ints, distinct_values, frozen
from vtrs_fast.survey.memo import once_a_survey
from vtrs_fast.survey.nearby import place_points, probes
from vtrs_fast.survey.places import group_medians, group_quantiles, group_rows
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.sampling import sample_readings, sampling_strides
from vtrs_fast.survey.survey import Survey
from vtrs_fast.validation.parts import site_parts

_FEW_READINGS, _MOST_READINGS = 8, 256  # of one AP
_FEW_APS, _FEW_ROOMS, _FEW_PLACES = 3, 3, 5
_FAINT_SHARE, _PEAK_SHARE, _PEAK_READINGS = 0.1, 0.05, 5
_PEAK_DB = 5.0  # an AP's peak is where it is this close to its loudest
_NEVER_FAINT_DB = 12.0  # below a scan's usual loudest reading
STEADY_DB = 18.0  # from faint to peak, for a phone that goes from hand to pocket
_FADE_DB = 21.0  # where the usual AP fades less, the site is too small to tell
_INDOOR_SHARE = 0.4  # of the APs, the loudest, are taken to be in the site, at least
_SPREAD_SHARE = 0.75
# Spreads of an AP's readings, in usual spreads of a peak.
_MOVED, _STEADY_NEAR, _STEADY_FAR, _PEAKS_APART = 0.3, 1.5, 2.5, 4.0
# And in reaches: the usual spread of all of an AP's readings.
_LEAST_PEAK, _MOST_OF_THE_REACH, _PAST_THE_REACH = 0.25, 0.8, 1.3
_MISSED = 0.18  # of the scans around a loud AP do not hear it


class _Heard(NamedTuple):
    """Readings of the APs that are judged, which are numbered anew."""

    ap: Indices
    place: Indices
    rss: Floats

    def where(self, kept: Bools) -> "_Heard":
        return _Heard(self.ap[kept], self.place[kept], self.rss[kept])


@once_a_survey
def moving_aps(survey: Survey) -> Bools:
    """Which APs move. It errs on the side of calling an AP fixed."""
    moving = np.zeros(len(survey.aps), np.bool_)
    readings = survey.readings.fresh()
    if (survey.xy is None and survey.label is None) or not len(readings.rss):
        return frozen(moving)
    some = readings.take(probes(np.flatnonzero(readings.counts)))
    loud = _usual_loudest(some)
    aps, heard, strides = _sample(survey, readings, loud - _NEVER_FAINT_DB)
    if len(aps) < _FEW_APS:
        return frozen(moving)
    sizes = np.bincount(heard.ap)
    share = 1 - np.maximum(_PEAK_SHARE, (_PEAK_READINGS - 1) / sizes)
    faint, peak = group_quantiles(heard.rss, heard.ap, sizes, _FAINT_SHARE, share)
    steady = faint >= np.maximum(loud - _NEVER_FAINT_DB, np.median(some.rss))
    steady &= peak - faint <= STEADY_DB
    if survey.xy is None:
        moving[aps] = steady & _comes_and_goes(survey, heard, strides)
    else:
        indoors = peak >= min(loud, np.quantile(peak, 1 - _INDOOR_SHARE, method="lower"))
        fade = np.median((peak - faint)[indoors])
        if indoors.sum() >= _FEW_APS and fade >= _FADE_DB:
            steady &= peak - faint <= fade / 2
            moving[aps] = _roams(survey, heard, strides, peak, indoors, steady)
    return frozen(moving)


def _usual_loudest(scans: Readings) -> float:
    """A scan's usual loudest reading, but for APs that are the loudest in most scans."""
    loudest = np.maximum.reduceat(scans.rss, scans.offsets[:-1])
    leading = scans.aps[scans.rss >= np.repeat(loudest, scans.counts) - _PEAK_DB]
    rest = scans.where((2 * np.bincount(leading, minlength=scans.n_aps) <= len(scans))[scans.aps])
    if len(rest.rss):
        loudest = np.maximum.reduceat(rest.rss, rest.offsets[:-1][rest.counts > 0])
    return float(np.median(loudest))


def _sample(survey: Survey, readings: Readings, audible: float) -> tuple[Ints, _Heard, Ints]:
    """The APs worth judging, evenly spaced readings of each, and how many each stands for."""
    strides = sampling_strides(readings.times_heard(), _MOST_READINGS)
    sample = sample_readings(readings, strides)
    place = survey.places.of_scan[sample.scans]
    heard = _Heard(sample.aps, place, sample.rss)
    heard = heard.where(~site_parts(survey).misplaced[place])
    judged = np.bincount(heard.ap, minlength=readings.n_aps) >= _FEW_READINGS
    judged &= np.bincount(heard.ap, heard.rss >= audible, readings.n_aps) >= _PEAK_READINGS
    heard = heard.where(judged[heard.ap])
    number = np.cumsum(judged, dtype=np.int32) - 1
    return np.flatnonzero(judged), heard._replace(ap=number[heard.ap]), strides[judged]


def _firsts(heard: _Heard) -> Ints:
    """Each AP's first reading at each place."""
    keys = heard.ap.astype(np.int64) << 32 | heard.place
    return np.unique(keys, return_index=True)[1]


def _comes_and_goes(survey: Survey, heard: _Heard, strides: Ints) -> Bools:
    """Without positions: the APs that several rooms hear, but in under half of their scans."""
    first = _firsts(heard)
    scans = np.bincount(heard.ap[first], survey.places.sizes[heard.place[first]])
    rooms = np.bincount(heard.ap[first])
    return np.asarray((rooms >= _FEW_ROOMS) & (2 * np.bincount(heard.ap) * strides < scans))


def _roams(
    survey: Survey, heard: _Heard, strides: Ints, peak: Floats, indoors: Bools, steady: Bools
) -> Bools:
    """The APs whose peaks lie far apart, or that stay loud as the scans move."""
    xy, storey = place_points(survey)
    # Each floor and part may have its own axes, so an AP is judged where it peaks most often.
    storey = group_rows((site_parts(survey).of_place, storey), len(xy))[0]
    at_peak = heard.where(heard.rss >= peak[heard.ap] - _PEAK_DB)
    home = _commonest(at_peak.ap, storey[at_peak.place])
    heard, at_peak = (each.where(storey[each.place] == home[each.ap]) for each in (heard, at_peak))
    centre, spread = _spread(xy, heard)
    peak_spread = _spread(xy, at_peak)[1]
    reach = np.median(spread[indoors])
    usual = max(np.median(peak_spread[indoors]), _LEAST_PEAK * reach)
    if not usual:
        return np.zeros(len(peak), np.bool_)
    enough = np.bincount(at_peak.ap) >= _PEAK_READINGS
    steady = steady & (np.bincount(heard.ap[_firsts(heard)]) >= _FEW_PLACES)
    loud = peak >= np.median(peak[indoors]) - _PEAK_DB
    roams = loud & enough & (peak_spread > max(_PEAKS_APART * usual, _PAST_THE_REACH * reach))
    far = np.clip(_MOST_OF_THE_REACH * reach, _STEADY_NEAR * usual, _STEADY_FAR * usual)
    roams |= steady & enough & (spread > far)

    # Over a shorter way, it takes scans nearby that missed it: a fixed AP would reach them.
    hearers, scans = np.bincount(heard.ap) * strides, survey.places.sizes
    doubtful = np.flatnonzero(steady & enough & ~roams & (spread > _MOVED * usual))
    for each in distinct_values(home[doubtful]):
        there = np.flatnonzero(storey == each)
        for ap in doubtful[home[doubtful] == each]:
            around = there[np.hypot(*(xy[there] - centre[ap]).T) <= spread[ap] + reach]
            roams[ap] = hearers[ap] < (1 - _MISSED) * scans[around].sum()
    return np.asarray(roams)


def _commonest(group: Indices, values: Indices) -> Array:
    pair, first = group_rows((group, values), len(group))
    first = first[np.argsort(np.bincount(pair), kind="stable")]
    commonest = np.empty(group.max() + 1, values.dtype)
    commonest[group[first]] = values[first]
    return commonest


def _spread(xy: Floats, heard: _Heard) -> tuple[Floats, Floats]:
    """The middle of each AP's readings, and the distance from it within which most lie."""
    points, sizes = xy.take(heard.place, 0), np.bincount(heard.ap)
    centre = np.column_stack([group_medians(axis, heard.ap, sizes) for axis in points.T])
    away = np.hypot(*(points - centre.take(heard.ap, 0)).T)
    return centre, group_quantiles(away, heard.ap, sizes, _SPREAD_SHARE)[0]
