"""Which cells hold readings, and which mean unheard."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from vtrs_fast.arrays import Bools, Floats
from vtrs_fast.errors import InputError
from vtrs_fast.readers.cells import NumberStyle
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.names import MAC, find_mac
from vtrs_fast.survey.unheard import dominant_fill_value

# Numbers that no reading can be, and that no slip of the hand makes of one.
USUAL_MARKERS = set(map(float, (100, 110, 127, 200, 255, 999, 9999, -200, -255, -999, -1e3, -9999)))
_LARGEST_SCALED = 6  # between 0 and 1, or in standard deviations

SCALED = "the readings have been scaled, and only the file from before that has the dBm"
POSITIVE = (
    f"If the readings are dBm without the minus sign, so that 40 is stronger than 80, use "
    f"{option('units', 'unsigned')}; if they are percent, so that 80 is stronger, use "
    f"{option('units', 'percent')}"
)

READING = r"(-\d{2,3}(?:\.\d+)?)\b"
# A MAC and the first negative number after it, however a cell that holds a scan writes the two.
PAIR = re.compile(rf"(?is)({MAC})(?:(?!{MAC}).){{0,200}}?(?<![\w.-]){READING}")
find_macs = re.compile(f"(?i){MAC}").findall
_SIGNS: dict[str, Callable[[str], Any]] = {"scan": PAIR.search, "bssid": find_mac}
_SIGNS["list"] = re.compile(rf"(?i)\W*({MAC}\W+{MAC}|((-\d[\d.]+|100|none)[],;| ]+){{2}})").match
_SIGNS["time"] = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d?:\d\d:\d\d(?!:)").match
_READINGS = re.compile(rf"(?<![\w.-]){READING}").findall
_CELLS = re.compile(r"[^][(){}\s,;|'\"]+").findall
_KEYED = re.compile(r"(?i)(?:rssi?|level|signal|strength)['\"]?[:=][ '\"]*(-?\d+\.?\d*)").findall

Locate = Callable[[int], str]


def markers_of(options: ReadOptions) -> set[float]:
    return {0.0, *(options.markers() or ()), *(() if options.units == "percent" else USUAL_MARKERS)}


def are_readings(numbers: set[float | None], options: ReadOptions, loudest: float = -20) -> bool:
    """Whether at least half of the numbers, markers aside, could be readings."""
    ranges = {"percent": (0, 100), "unsigned": (-loudest - 1, 199)}
    low, high = ranges.get(str(options.units), (WEAKEST, loudest))
    heard = numbers - markers_of(options)
    return 0 < len(heard) <= 2 * sum(n is not None and low < n <= high for n in heard)


def kind_of(cells: list[Any], style: NumberStyle, options: ReadOptions) -> str:
    """What cells hold: one of `_SIGNS`, "rssi", "silent", "whole", "fraction" or "text"."""
    numbers = style.numbers_in(cells)
    if numbers <= markers_of(options):
        return "silent"
    texts = [str(c)[:2000] for c in cells[:20] if c and str(c).strip()] if None in numbers else []
    for kind, shows in _SIGNS.items():
        if 2 * sum(bool(shows(text)) for text in texts) > len(texts):
            return kind
    if are_readings(numbers, options):
        return "rssi"
    if all(n and (1e9 < n < 4e9 or 1e12 < n < 4e12) for n in numbers):
        return "time"
    return "text" if texts else "fraction" if any(n and n % 1 for n in numbers) else "whole"


def pairs_in(cell: str, line: int) -> list[tuple[str, str]]:
    """The nth MAC has the nth reading. Among other numbers, it has the first one after it."""
    if not (macs := find_macs(cell)) and _READINGS(cell):  # a bare list has every AP, in order
        return [(f"AP{at}", dbm) for at, dbm in enumerate(_CELLS(cell), 1)]
    for values in (_KEYED(cell), _READINGS(cell)):
        if len(values) == len(macs):
            return list(zip(macs, values, strict=True))
    if len(pairs := PAIR.findall(cell)) < len(macs):
        raise InputError(f"line {line} lists {len(macs)} MACs and {len(values)} readings")
    return pairs


class Signal:
    """Turns a file's numbers into dBm, batch by batch, learning its unheard markers on the way.

    A marker here is a number that cannot be dBm, or a fill value that makes up most of a batch.
    Rarer fill values show only in the whole survey, and `survey_of` takes them out.
    """

    def __init__(self, options: ReadOptions, layout: Layout) -> None:
        self._layout = layout
        self._percent = layout.units == "percent"
        stated = options.markers()
        self._infers = stated is None and not self._percent
        self._markers = {0.0} if stated is None and self._percent else stated or set()
        self._has_readings = False
        layout.unheard = sorted(self._markers)
        layout.infers_unheard = self._infers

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
            raise InputError(f"{locate(first)}: {found[first]:g} {self._fault(found[heard])}")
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

    def _fault(self, found: Floats) -> str:
        remedy = f"correct it or, if it means unheard, list it in {option('unheard')}"
        if self._percent:
            return f"is not a percentage from 0 to 100; {remedy}"
        if np.abs(found).max() <= _LARGEST_SCALED and (found % 1).any():
            return f"is not in dBm; {SCALED}"
        if found.min() >= 0 and found.max() < 200 and not self._has_readings:
            return f"is not in dBm, which are negative. {POSITIVE}"
        return f"is outside {WEAKEST:g} < dBm <= 0; {remedy}"
