"""A survey's eras: the stretches of time between which its APs may have changed."""

import numpy as np

from vtrs_fast.arrays import Ints, distinct_values, is_among
from vtrs_fast.locator.model import Model
from vtrs_fast.methods.protocol import Revisable
from vtrs_fast.survey.readings import columns_of
from vtrs_fast.survey.survey import Survey
from vtrs_fast.tracking.pace import in_seconds

_PAUSE, _BREAK = 14 * 86_400.0, 3600.0  # seconds
_MOST_ERAS = 8  # each costs a fit


def eras(survey: Survey, earlier: Model | None) -> Ints:
    """Each scan's era, from 0. One starts after a long pause, or a break after a model's scans.

    A scan with no time is among the earliest.
    """
    if survey.time is None or np.isnan(survey.time).all():
        return _added_to(survey, earlier)
    matcher = earlier and earlier.matcher
    surveyed_until = matcher.latest_time() if isinstance(matcher, Revisable) else None
    first, last = in_seconds(np.array([np.nanmin(survey.time), np.nanmax(survey.time)]))
    if last - first < _PAUSE and surveyed_until is None:
        return np.zeros(len(survey), np.int64)
    time = np.nan_to_num(in_seconds(survey.time), nan=first)
    moments = distinct_values(time)
    pauses = np.diff(moments)
    if surveyed_until is not None:
        after = np.searchsorted(moments, in_seconds(np.array(surveyed_until)) + _BREAK)
        if 0 < after < len(moments) and pauses[after - 1] >= _BREAK:
            pauses[after - 1] = np.inf
    longest = np.argsort(-pauses, kind="stable")[: _MOST_ERAS - 1]
    return np.searchsorted(np.sort(moments[longest[pauses[longest] >= _PAUSE]]), time)


def _added_to(survey: Survey, earlier: Model | None) -> Ints:
    """Without times, the scans that a model was made from come before the others."""
    if earlier is None or not isinstance(earlier.matcher, Revisable):
        return np.zeros(len(survey), np.int64)
    column = dict(zip(earlier.aps.names, columns_of(earlier.kept).tolist(), strict=True))
    columns = np.array([column.get(ap, -1) for ap in survey.aps], np.int32)
    if np.count_nonzero(columns >= 0) < (n_aps := int(earlier.kept.sum())):
        return np.zeros(len(survey), np.int64)  # with an AP dropped, its hearers would seem new
    known = survey.readings.renumber(columns, n_aps)
    hears = survey.readings.fresh().counts > 0
    added = hears & ~is_among(known.hashes(), earlier.scan_hashes)
    return (added & (hears & ~added).any()).astype(np.int64)
