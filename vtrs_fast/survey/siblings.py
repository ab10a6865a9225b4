"""One radio often sends under several BSSIDs, whose readings are one piece of evidence."""

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.survey import _siblings, _summarise
from vtrs_fast.survey.survey import Survey

_MOST_SCANS = 96  # of one AP
_MOST_COMPARISONS = 1 << 25


def find_radios(survey: Survey) -> Indices:
    """A number for each AP, from 0, which those that read alike wherever they are heard share."""
    readings = survey.readings.fresh()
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
