"""Finding sibling APs: the several BSSIDs under which one radio often sends.

Their readings rise and fall together, so they should count as one piece of evidence.
"""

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
_LOUDEST_NOISE_FLOOR_DBM = -80
_NOISE_FLOOR_MARGIN_DB = 2.5
_WIDESPREAD_SHARE = 0.25  # of all scans


def find_radios(survey: Survey) -> Indices:
    """Number the radios from 0, and return each AP's. Siblings read alike wherever heard."""
    readings = _above_noise_floor(survey.readings.fresh())
    times_heard = readings.times_heard()
    sample = sample_readings(readings, sampling_strides(times_heard, _sample_size(readings)))
    places = survey.places.of_scan[sample.scans]

    ap_and_place_keys = sample.aps.astype(np.int64) << 32 | places
    by_ap_and_place = np.argsort(ap_and_place_keys)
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
    _, radio_of_ap = np.unique(leaders, return_inverse=True)
    return np.asarray(radio_of_ap, np.int32)


def _sample_size(readings: Readings) -> int:
    """How many of each AP's scans to judge it on."""
    readings_per_scan = max(len(readings.aps) / max(len(readings), 1), 1)
    affordable = _COMPARISON_BUDGET / (readings_per_scan * max(readings.n_aps, 1))
    return int(np.clip(affordable, _MIN_SAMPLE_SCANS, _MAX_SAMPLE_SCANS))


def _above_noise_floor(readings: Readings) -> Readings:
    """Drop the weakest readings of APs that stay at the noise floor over much of the site.

    Any two such APs read alike, whatever their radios. The noise floor is taken to be the
    commonest weak level.
    """
    widespread = _WIDESPREAD_SHARE * len(readings)
    if readings.times_heard().max(initial=0) <= widespread:
        return readings
    # Entry i of the histogram counts the readings of -i dBm.
    weak_levels = readings_by_level(readings)[-_LOUDEST_NOISE_FLOOR_DBM:]
    noise_floor_dbm = _LOUDEST_NOISE_FLOOR_DBM - weak_levels.argmax()
    is_at_floor = readings.rss <= noise_floor_dbm + _NOISE_FLOOR_MARGIN_DB
    times_at_floor = np.bincount(readings.aps[is_at_floor], minlength=readings.n_aps)
    sits_at_floor = times_at_floor > widespread
    return readings.where(~(is_at_floor & sits_at_floor[readings.aps]))
