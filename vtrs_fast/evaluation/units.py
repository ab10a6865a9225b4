"""The unit of errors and radii, which the user may name."""

from typing import NamedTuple

from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted

UNNAMED = "survey units"
METRES = "metres"
_MAX_NAME_LENGTH = 24
_UNITS_OF_READINGS = ("dbm", "percent", "unsigned")


class _Unit(NamedTuple):
    metres: float
    symbol: str
    other_spellings: tuple[str, ...]


_KNOWN_UNITS = {
    METRES: _Unit(1.0, "m", ("metre", "meter", "meters")),
    "centimetres": _Unit(0.01, "cm", ("centimetre", "centimeter", "centimeters")),
    "millimetres": _Unit(0.001, "mm", ("millimetre", "millimeter", "millimeters")),
    "feet": _Unit(0.3048, "ft", ("foot",)),
    "inches": _Unit(0.0254, "in", ("inch",)),
    "yards": _Unit(0.9144, "yd", ("yard",)),
}


def unit_of(coordinates: str, named: str | None = None) -> str:
    """The name that a report gives to the survey's unit. Naming a unit converts nothing."""
    if named is None or named == UNNAMED:
        return METRES if coordinates == "lonlat" else UNNAMED
    if not isinstance(named, str) or not 0 < len(named.strip()) <= _MAX_NAME_LENGTH:
        raise InputError(f'unit must be a short name, such as "m" or "ft", not {quoted(named)}')
    if named.lower() in _UNITS_OF_READINGS:
        raise InputError(
            f"unit is that of x and y, and {named} is a unit of readings: give it as units instead"
        )
    unit = _standard_name(named.strip())
    if coordinates == "lonlat" and unit != METRES:
        raise InputError(f"errors between positions in degrees are in metres, not {quoted(named)}")
    return unit


def _standard_name(spelling: str) -> str:
    for name, unit in _KNOWN_UNITS.items():
        if spelling.lower() in (name, unit.symbol, *unit.other_spellings):
            return name
    return spelling


def convert_length(length: float, given_unit: str, report_unit: str) -> float:
    """A length that the user gave, in a report's unit. An unnamed unit is taken for metres."""
    source = unit_of("planar", given_unit)
    if source == report_unit or (source == METRES and report_unit == UNNAMED):
        return length
    if source not in _KNOWN_UNITS or report_unit not in _KNOWN_UNITS:
        raise InputError(
            f"{length:g} {given_unit} cannot be measured in {report_unit}: name the unit of the "
            "survey's x and y, or give the distance in that unit"
        )
    return length * _KNOWN_UNITS[source].metres / _KNOWN_UNITS[report_unit].metres


def symbol_of(unit: str) -> str:
    """What follows a number, such as "m". It is empty for an unnamed unit."""
    if unit in _KNOWN_UNITS:
        return _KNOWN_UNITS[unit].symbol
    return "" if unit == UNNAMED else unit


def length_with_unit(length: float, unit: str) -> str:
    """A length for a sentence, such as "4.2 m"."""
    if length < 1:
        decimals = 2
    elif length < 100:
        decimals = 1
    else:
        decimals = 0
    return f"{length:,.{decimals}f} {symbol_of(unit)}".rstrip()


def unit_note(unit: str) -> str:
    """The sentence that says what the errors of a table are measured in."""
    if unit == UNNAMED:
        unit = "the survey's own unit of length (metres, if its x and y are)"
    return f"Errors are horizontal, in {unit}."
