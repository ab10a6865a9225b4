"""The unit of errors and radii, which the user may name."""

from vtrs_fast.errors import InputError
from vtrs_fast.text import quoted

UNNAMED, METRES = "survey units", "metres"
_LONGEST = 24
_KNOWN = {  # each one's length in metres, and its other spellings
    METRES: (1.0, "m metre meter meters"),
    "centimetres": (0.01, "cm centimetre centimeter centimeters"),
    "millimetres": (0.001, "mm millimetre millimeter millimeters"),
    "feet": (0.3048, "ft foot"),
    "inches": (0.0254, "in inch"),
    "yards": (0.9144, "yd yard"),
}
_SPELT = {each: name for name, (_, others) in _KNOWN.items() for each in (name, *others.split())}


def unit_of(coordinates: str, named: str | None = None) -> str:
    """The unit's name in a report. Naming it converts nothing."""
    if named is None or named == UNNAMED:
        return METRES if coordinates == "lonlat" else UNNAMED
    if not isinstance(named, str) or not 0 < len(named.strip()) <= _LONGEST:
        raise InputError(f'unit must be a short name, such as "m" or "ft", not {quoted(named)}')
    if named.lower() in ("dbm", "percent", "unsigned"):
        raise InputError(f"unit is that of x and y; {named} is for units, that of the readings")
    unit = _SPELT.get(named.strip().lower(), named.strip())
    if coordinates == "lonlat" and unit != METRES:
        raise InputError(f"errors between positions in degrees are in metres, not {quoted(named)}")
    return unit


def converted(length: float, named: str, unit: str) -> float:
    """A length that the user gave in a named unit, in a report's. An unnamed one is metres."""
    own = unit_of("planar", named)
    if own == unit or (own, unit) == (METRES, UNNAMED):
        return length
    if own not in _KNOWN or unit not in _KNOWN:
        raise InputError(
            f"{length:g} {named} cannot be measured in {unit}: name the unit of the survey's x and "
            "y, or give the distance in it"
        )
    return length * _KNOWN[own][0] / _KNOWN[unit][0]


def symbol_of(unit: str) -> str:
    """As "m". An unnamed unit is left unsaid."""
    return _KNOWN[unit][1].split()[0] if unit in _KNOWN else "" if unit == UNNAMED else unit


def shown_length(length: float, unit: str) -> str:
    """A length in a sentence, as "4.2 m"."""
    return f"{length:,.{2 if length < 1 else 1 if length < 100 else 0}f} {symbol_of(unit)}".rstrip()


def unit_note(unit: str) -> str:
    own = "the survey's own unit of length (metres, if its x and y are)"
    return f"Errors are horizontal, in {own if unit == UNNAMED else unit}."
