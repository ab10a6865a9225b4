"""One radio often sends under several BSSIDs, whose readings are one piece of evidence."""

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.survey import _siblings, _summarise
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.unheard import readings_by_level

_MOST_SCANS = 96  # of one AP
_MOST_COMPARISONS = 1 << 25
_HIGHEST_FLOOR_DB = 80  # below zero
_FLOOR_NOISE_DB = 2.5
_WIDESPREAD_SHARE = 0.25  # of all scans


def find_radios(survey: Survey) -> Indices:
    """A number for each AP, from 0, which those that read alike wherever they are heard share."""
    readings = _above_noise_floor(survey.readings.fresh())
    heard = readings.times_heard()
    a_scan = max(len(readings.aps) / max(len(readings), 1), 1)
    most = int(np.clip(_MOST_COMPARISONS / (a_scan * max(len(heard), 1)), 16, _MOST_SCANS))
    at = _summarise.spaced_readings(readings.aps, np.maximum(-(-heard // most), 1))
    scans = np.searchsorted(readings.offsets, at, "right") - 1
    aps, places = readings.aps[at], survey.places.of_scan[scans]
    order = np.argsort(aps.astype(np.int64) << 32 | places)
    starts = np.searchsorted(aps[order], np.arange(len(heard) + 1))
    turns = np.argsort(-heard, kind="stable")
    sample = scans[order], readings.rss[at[order]], places[order]
    leaders = _siblings.leaders(*readings.arrays, turns, starts, *sample)
    return np.asarray(np.unique(leaders, return_inverse=True)[1], np.int32)


def _above_noise_floor(readings: Readings) -> Readings:
    """The readings, less those of APs that sit at the noise floor over much of the site.

    Any two such APs read alike, whatever their radios. The floor is the commonest weak level.
    """
    widespread = _WIDESPREAD_SHARE * len(readings)
    if readings.times_heard().max(initial=0) <= widespread:
        return readings
    weak_levels = readings_by_level(readings)[_HIGHEST_FLOOR_DB:]
    floor_dbm = -(_HIGHEST_FLOOR_DB + weak_levels.argmax())
    is_at_floor = readings.rss <= floor_dbm + _FLOOR_NOISE_DB
    times_at_floor = np.bincount(readings.aps[is_at_floor], minlength=readings.n_aps)
    sits_at_floor = times_at_floor > widespread
    return readings.where(~(is_at_floor & sits_at_floor[readings.aps]))
