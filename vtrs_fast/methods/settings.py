"""Checks on the settings, and the limits, that several methods share."""

from typing import Any

from vtrs_fast.errors import LimitError
from vtrs_fast.scalars import real_number
from vtrs_fast.survey._encode import WEAKEST

# The reading that stands for an unheard AP, in a method that needs a number for every AP.
UNHEARD_DBM = -105.0
WEAKEST_DBM = WEAKEST


def unheard_level(value: Any) -> float:
    """Check the setting `unheard_dbm`, and return it as a float."""
    return real_number("unheard_dbm", value, WEAKEST_DBM, 0)


def require_within(method: str, count: int, limit: int, what: str) -> None:
    """Refuse a survey that is past one of a method's stated limits."""
    if count > limit:
        raise LimitError(
            f"{method} takes at most {limit:,} {what}, and this survey has {count:,}: "
            'select part of it, or use "graded", "knn" or "wknn"'
        )
