"""The units that clocks count in."""

TICKS_PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_EARLIEST_DATE = 1e9  # seconds since 1970: the year 2001
_LATEST_DATE = 4e9  # 2096


def is_date(seconds: float) -> bool:
    """Whether a time is likely to count from 1970."""
    return bool(_EARLIEST_DATE <= seconds <= _LATEST_DATE)
