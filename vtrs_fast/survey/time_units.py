"""The units that clocks count in."""

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted, some_of

TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_EARLIEST_DATE = 1e9  # seconds since 1970: the year 2001
_LATEST_DATE = 4e9  # 2096


def is_date(seconds: float) -> bool:
    """Whether a time is likely to count from 1970."""
    return bool(_EARLIEST_DATE <= seconds <= _LATEST_DATE)


def converted_to_seconds(times: Floats, time_unit: str | None, are_seconds: bool) -> Floats:
    """Times in the unit that the user states. `are_seconds` if they are known to need none."""
    if time_unit is None:
        return times
    if not isinstance(time_unit, str) or time_unit not in TICKS_PER_SECOND:
        units = some_of(TICKS_PER_SECOND)
        raise InputError(f"time_unit is one of {units}, not {quoted(time_unit)}")
    if are_seconds and time_unit != "s":
        raise InputError(f"the times are dates or seconds, so time_unit cannot be {time_unit!r}")
    return times / TICKS_PER_SECOND[time_unit]
