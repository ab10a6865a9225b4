"""Times in seconds. Finer units since 1970 are recognised by their size."""

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.survey.time_units import TICKS_PER_SECOND

# The least size of a time since 1970 in each unit, and how many of the unit make a second.
_MILLISECONDS = 1e11, TICKS_PER_SECOND["ms"]
_MICROSECONDS = 1e14, TICKS_PER_SECOND["us"]
_NANOSECONDS = 1e17, TICKS_PER_SECOND["ns"]
_UNITS = _MILLISECONDS, _MICROSECONDS, _NANOSECONDS


def in_seconds(times: Floats) -> Floats:
    """Convert each time on its own, so that a later one cannot change how an earlier is read."""
    sizes = np.abs(times)
    per_second = np.ones(np.shape(times))
    for least_size, ticks in _UNITS:
        per_second[sizes >= least_size] = ticks
    return times / per_second


def moment_in_seconds(moment: float) -> float:
    """The same for one time, without NumPy's overhead."""
    seconds = moment
    for least_size, ticks in _UNITS:
        if -least_size < moment < least_size:
            break
        seconds = moment / ticks
    return seconds
