"""A survey's eras: the stretches of time between which its APs may have changed."""

import numpy as np

from vtrs_fast.arrays import Ints, distinct_values
from vtrs_fast.locator.model import Model
from vtrs_fast.methods.protocol import Revisable
from vtrs_fast.survey.survey import Survey
from vtrs_fast.tracking.pace import in_seconds

_PAUSE, _BREAK = 14 * 86_400.0, 3600.0  # seconds
_MOST_ERAS = 8  # each costs a fit


def eras(survey: Survey, earlier: Model | None) -> Ints:
    """Each scan's era, from 0. One starts after a long pause, or a break after a model's scans.

    A scan with no time is among the earliest.
    """
    if survey.time is None or np.isnan(survey.time).all():
        return np.zeros(len(survey), np.int64)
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
