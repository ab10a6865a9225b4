"""One radio often sends under several BSSIDs, whose readings are one piece of evidence."""

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.survey import _native
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.sampling import sample_readings, sampling_strides
from vtrs_fast.survey.survey import Survey
from vtrs_fast.survey.unheard import readings_by_level

# An AP is judged on a sample of its scans, which is smaller in a large survey.
_MIN_SAMPLE_SCANS = 16
_MAX_SAMPLE_SCANS = 96
_COMPARISON_BUDGET = 1 << 25  # pairs of readings, over all APs
_HIGHEST_FLOOR_DB = 80  # below zero
_FLOOR_NOISE_DB = 2.5
_WIDESPREAD_SHARE = 0.25  # of all scans


def find_radios(survey: Survey) -> Indices:
    """A number for each AP, from 0, which those that read alike wherever they are heard share."""
    readings = _above_noise_floor(survey.readings.fresh())
    times_heard = readings.times_heard()
    sample = sample_readings(readings, sampling_strides(times_heard, _sample_size(readings)))
    places = survey.places.of_scan[sample.scans]

    by_ap_and_place = np.argsort(sample.aps.astype(np.int64) << 32 | places)
    offsets = np.searchsorted(sample.aps[by_ap_and_place], np.arange(readings.n_aps + 1))
    most_heard_first = np.argsort(-times_heard, kind="stable")
    leaders = _native.sibling_leaders(
        readings,
        most_heard_first,
        offsets,
        sample.scans[by_ap_and_place],
        sample.rss[by_ap_and_place],
        places[by_ap_and_place],
    )
    return np.asarray(np.unique(leaders, return_inverse=True)[1], np.int32)


def _sample_size(readings: Readings) -> int:
    """How many of each AP's scans to judge it on."""
    readings_per_scan = max(len(readings.aps) / max(len(readings), 1), 1)
    affordable = _COMPARISON_BUDGET / (readings_per_scan * max(readings.n_aps, 1))
    return int(np.clip(affordable, _MIN_SAMPLE_SCANS, _MAX_SAMPLE_SCANS))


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
