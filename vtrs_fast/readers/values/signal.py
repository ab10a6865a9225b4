"""Which numbers are readings, and which mean unheard."""

from collections.abc import Callable

import numpy as np

from vtrs_fast.arrays import Bools, Floats
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.readings import Readings, is_dbm
from vtrs_fast.survey.unheard import dominant_fill_value, find_fill_values

# Numbers that no reading can be, and that no slip of the hand makes of one.
USUAL_MARKERS = set(map(float, (100, 110, 127, 200, 255, 999, 9999, -200, -255, -999, -1e3, -9999)))
SCALED = "the readings have been scaled, and only the file from before that has the dBm"

_LARGEST_SCALED = 6  # between 0 and 1, or in standard deviations
_LOUDEST_UNSIGNED = 20  # a smaller number is more likely a weak percentage
_MOST_MARKERS = 3

Locate = Callable[[int], str]  # from a number's index to its column and line


def advice_on_units(numbers: Floats, name: str = "") -> list[Advice]:
    """The two meanings of positive readings, the likelier first."""
    unsigned = "If they are dBm without the minus sign, so that 40 is stronger than 80"
    advice = [
        Advice(unsigned, {"units": "unsigned"}),
        Advice("If they are percent, so that 80 is stronger than 40", {"units": "percent"}),
    ]
    numbers = numbers[np.isfinite(numbers)]
    has_small = ((numbers > 1) & (numbers < _LOUDEST_UNSIGNED)).any()
    # Most tools give twice the dB above -100, so their percentages are even.
    are_even = len(np.unique(numbers)) > 4 and not (numbers % 2 == 1).any()
    if has_small or are_even or any(word in name.lower() for word in ("signal", "quality")):
        advice.reverse()
    return advice


class Signal:
    """Turns a file's numbers into dBm, batch by batch, learning its unheard markers on the way.

    A marker here is a number that cannot be dBm, or a fill value that makes up most of a batch.
    Rarer fill values show only in the whole survey, and `without_fill_values` takes them out.
    """

    def __init__(self, options: ReadOptions, layout: Layout) -> None:
        self._layout = layout
        self._words = sorted(options.unheard_words())
        self._percent = layout.units == "percent"
        stated = options.markers()
        self._infers = stated is None and not self._percent
        self._markers = {0.0} if stated is None and self._percent else stated or set()
        self._has_readings = False
        layout.unheard = sorted(self._markers)
        layout.state.infers_unheard = self._infers

    def filler_in(self, cells: Floats) -> float:
        """A number that surely means unheard in a wide table's cells, as most do; else NaN."""
        if self._infers and not self._markers and 100 in cells:
            self._markers.add(100.0)
        return max(self._markers, default=np.nan)

    def heard(self, found: Floats, locate: Locate) -> tuple[Bools, Floats]:
        """Which of the numbers are readings, and all of them in dBm."""
        if self._layout.units == "unsigned":
            markers = USUAL_MARKERS - {110, 127} if self._infers else self._markers
            found = np.where(np.isin(found, list(markers)), found, 0 - np.abs(found))
        outside = (found < 0) | (found > 100) if self._percent else (found <= WEAKEST) | (found > 0)
        self._has_readings = self._has_readings or bool(((found < 0) & ~outside).any())
        if self._infers:
            self._learn_markers(found, outside)
        self._layout.unheard = sorted(self._markers)
        heard: Bools = ~np.isnan(found) & ~np.isin(found, self._layout.unheard)
        if (outside & heard).any():
            first = int(np.argmax(outside & heard))
            place = locate(first)
            cause, advice = self._fault(found[heard], found[outside & heard], place)
            raise InputError(f"{place}: {found[first]:g} {cause}", advice)
        # Percent follows the scale of Windows, as most tools do.
        return heard, found / 2 - 100 if self._percent else found

    def _learn_markers(self, found: Floats, outside: Bools) -> None:
        impossible = set(np.unique(found[outside]).tolist()) - self._markers
        self._markers |= impossible & USUAL_MARKERS
        unusual = list(impossible - USUAL_MARKERS)
        if len(unusual) == 1 and self._has_readings and np.isfinite(unusual[0]):
            # One number that comes again and again among readings is no slip of the hand.
            repeats = np.count_nonzero(found == unusual[0])
            if repeats >= max(5, len(found) / 50):
                self._markers.add(unusual[0])
        fill_value = dominant_fill_value(np.ascontiguousarray(found))
        if not np.isnan(fill_value):
            self._markers.add(fill_value)

    def _fault(self, found: Floats, outside: Floats, place: str) -> tuple[str, list[Advice]]:
        """What is wrong with the numbers `outside` the range, and how to read them."""
        numbers, repeats = np.unique(outside, return_counts=True)
        strangers = numbers.tolist()
        # A very low number that comes once is more likely a row of sums, or a slip of the hand.
        could_be_markers = (repeats > 1) | (numbers > 0) | np.isinf(numbers)
        advice = []
        if len(strangers) <= _MOST_MARKERS and could_be_markers.all():
            markers = [*self._words, *map(plain_number, sorted({*self._markers, *strangers}))]
            unheard = markers if len(markers) > 1 else markers[0]
            advice.append(Advice("If it means unheard", {"unheard": unheard}))
        if self._percent:
            return "is not a percentage from 0 to 100; correct it", advice
        if np.abs(found).max() <= _LARGEST_SCALED and (found[np.isfinite(found)] % 1).any():
            return f"is not in dBm; {SCALED}", []
        are_positive = (found > 0) & (found < 200)
        if np.count_nonzero(are_positive) > np.count_nonzero((found < -1) & (found > -100)):
            return "is not in dBm, which are negative", advice_on_units(found, place)
        remedy = "correct it" if advice else f"correct it, or list it in {option('unheard')}"
        return f"is outside {WEAKEST:g} < dBm <= 0; {remedy}", advice


def plain_number(number: float) -> float:
    """100 for 100.0, as a user would type it."""
    return int(number) if number.is_integer() else number


def without_fill_values(readings: Readings, layout: Layout) -> Readings:
    """A file's readings, less the fill values that only show in all of them together."""
    if not layout.state.infers_unheard:
        return readings
    # A marker that was learnt late in the file may stand in the rows before.
    for marker in layout.unheard:
        readings = readings.without(marker)
    for value in find_fill_values(readings, has_marker=bool(layout.unheard)):
        readings = readings.without(value)
        layout.unheard = sorted([*layout.unheard, value])
    return readings


def marker_of(layout: Layout) -> float | None:
    """With the file's marker, a locator also takes rows of the file as they stand."""
    if layout.units != "dbm":
        return None
    # A locator finds a second fill value by itself, but refuses a number that cannot be dBm.
    markers = [marker for marker in layout.unheard if not is_dbm(marker)] or layout.unheard
    return markers[0] if len(markers) == 1 and np.isfinite(markers[0]) else None
