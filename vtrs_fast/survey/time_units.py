"""The units that clocks count in, and converting times to seconds.

A time that counts from 1970 shows its unit by its size. For any other, the user states the unit.
"""

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted, some_of

TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

# A time of at least this size is taken to be in this unit. Each is a date in 1973.
_LEAST_SIZES = (("ms", 1e11), ("us", 1e14), ("ns", 1e17))
_EARLIEST_DATE_SECONDS = 1e9  # in 2001
_LATEST_DATE_SECONDS = 4e9  # in 2096


def is_date(seconds: float) -> bool:
    """Whether a time in seconds is likely to count from 1970."""
    return bool(_EARLIEST_DATE_SECONDS <= seconds <= _LATEST_DATE_SECONDS)


def unit_of_time(time: float) -> str:
    """The unit that the size of a time suggests. A small time is taken to be in seconds."""
    unit = "s"
    for finer_unit, least_size in _LEAST_SIZES:
        if -least_size < time < least_size:
            break
        unit = finer_unit
    return unit


def moment_in_seconds(time: float) -> float:
    """One time in seconds, converted by its size."""
    return time / TICKS_PER_SECOND[unit_of_time(time)]


def in_seconds(times: Floats) -> Floats:
    """Times in seconds. Each is converted by its own size, so none can affect another."""
    sizes = np.abs(times)
    ticks_per_second = np.ones(np.shape(times))
    for unit, least_size in _LEAST_SIZES:
        ticks_per_second[sizes >= least_size] = TICKS_PER_SECOND[unit]
    return times / ticks_per_second


def converted_to_seconds(times: Floats, time_unit: str | None, are_seconds: bool) -> Floats:
    """Convert times from the unit that the user states, if any.

    `are_seconds` says that they are already known to be seconds, so another unit is an error.
    """
    if time_unit is None:
        return times
    if not isinstance(time_unit, str) or time_unit not in TICKS_PER_SECOND:
        units = some_of(TICKS_PER_SECOND)
        raise InputError(f"time_unit is one of {units}, not {quoted(time_unit)}")
    if are_seconds and time_unit != "s":
        raise InputError(f"the times are dates or seconds, so time_unit cannot be {time_unit!r}")
    return times / TICKS_PER_SECOND[time_unit]
