"""Checks on the single numbers that users pass as arguments and settings."""

from numbers import Integral, Real

from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """Check that the argument `name` is an integer from `low` to `high`, and return it."""
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {quoted(value)}")
    number = int(value)
    if number < low or (high is not None and number > high):
        allowed = f"at least {low}" if high is None else f"from {low} to {high:,}"
        raise InputError(f"{name} must be {allowed}, not {quoted(number)}")
    return number


def real_number(name: str, value: object, low: float, high: float) -> float:
    """Check that the argument `name` is a number from `low` to `high`, and return it."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {quoted(value)}")
    if not low <= float(value) <= high:
        raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)
