"""What a column holds, going by its values."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

from vtrs_fast.arrays import Floats
from vtrs_fast.errors import InputError
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.values.cells import Column, NumberStyle, is_blank
from vtrs_fast.readers.values.signal import USUAL_MARKERS
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.survey.names import MAC, find_mac

Kind = Literal[
    "scan",  # MACs with their readings, in each cell
    "list",  # several MACs, or several readings, in each cell
    "bssid",
    "time",
    "rssi",
    "silent",  # nothing but blanks and unheard markers
    "whole",
    "fraction",
    "text",
]

READING = r"(-\d{2,3}(?:\.\d+)?)\b"
# A MAC and the first negative number after it, however a cell that holds a scan writes the two.
MAC_AND_READING = re.compile(rf"(?is)({MAC})(?:(?!{MAC}).){{0,200}}?(?<![\w.-]){READING}")
# The same for a name of any kind, as in `{'attic': -51}` or `attic=-51`.
NAME_AND_READING = re.compile(
    rf"""(?:^|(?<=[\s,;|{{\[('"]))([^\s,;|:={{}}\[\]'"][^\t,;|:={{}}\[\]'"]{{0,40}}?)"""
    rf"""['"]? ?[:=] ?{READING}"""
)
ANY_MAC = re.compile(f"(?i){MAC}")
DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d?[./]\d\d?[./]20\d\d")
CLOCK = re.compile(r"\d\d?:\d\d:\d\d(?!:)")

_LIST = re.compile(rf"(?i)\W*({MAC}\W+{MAC}|((-\d[\d.]*|100|0|none|nan)[],;| ]+){{2}})")
_COORDINATE = r"([-+]?\d+(?:\.\d*)?(?:e[-+]?\d\d?)?)"
_BETWEEN = r"(?:\s*[,;]\s*|\s+)"
_POINT = re.compile(
    rf"(?i)(?:point ?z? ?)?[(\[{{]?\s*{_COORDINATE}{_BETWEEN}{_COORDINATE}"
    rf"(?:{_BETWEEN}{_COORDINATE})?\s*[)\]}}]?"
)
_AXIS_KEY = re.compile(r"""(?<=[{(])['"]?x['"]?[:=] ?|(?<=[, ])['"]?[yz]['"]?[:=] ?""")  # in order
_JUDGED_CELLS = 20
_JUDGED_CHARACTERS = 2000
_LOUDEST_USUAL = -20.0  # dBm


def markers_of(options: ReadOptions) -> set[float]:
    """The numbers that could mean unheard in any file, and those that the caller states."""
    markers = {0.0, *(options.markers() or ())}
    return markers if options.units == "percent" else markers | USUAL_MARKERS


def are_readings(
    numbers: set[float | None], options: ReadOptions, loudest: float = _LOUDEST_USUAL
) -> bool:
    """Whether at least half of the numbers, markers aside, could be readings."""
    ranges = {"percent": (0, 100), "unsigned": (-loudest - 1, 199)}
    low, high = ranges.get(str(options.units), (WEAKEST, loudest))
    heard = numbers - markers_of(options)
    in_range = sum(number is not None and low < number <= high for number in heard)
    return 0 < len(heard) <= 2 * in_range


def has_fraction(numbers: Collection[float | None]) -> bool:
    return any(number and number % 1 for number in numbers)


def kind_of(cells: list[Any], style: NumberStyle, options: ReadOptions) -> Kind:
    numbers = style.numbers_in(cells)
    if numbers <= markers_of(options):
        return "silent"
    texts = []
    if None in numbers:
        filled = (cell for cell in cells[:_JUDGED_CELLS] if cell and not is_blank(cell))
        texts = [str(cell)[:_JUDGED_CHARACTERS] for cell in filled]
    kinds = list(map(_kind_of_text, texts))
    for kind in ("scan", "bssid", "list", "time"):
        if 2 * kinds.count(kind) > len(texts):
            return kind
    if are_readings(numbers, options):
        return "rssi"
    if all(map(_could_be_unix_time, numbers)):
        return "time"
    if texts:
        return "text"
    return "fraction" if has_fraction(numbers) else "whole"


def holds_one_pair_a_cell(cells: Iterable[object]) -> bool:
    """Whether each cell of a "scan" column has only one MAC, so that others have the rest."""
    counts = {len(ANY_MAC.findall(str(cell))) for cell in cells}
    return max(counts, default=0) == 1


def _kind_of_text(text: str) -> Kind:
    if MAC_AND_READING.search(text):
        return "scan"
    if find_mac(text):
        return "bssid"
    if len(NAME_AND_READING.findall(text)) > 1:
        return "scan"
    if _LIST.match(text):
        return "list"
    return "time" if DATE.match(text) or CLOCK.match(text) else "text"


def _could_be_unix_time(number: float | None) -> bool:
    """From 2001 to 2039, which leaves out Wi-Fi's frequencies in hertz."""
    return number is not None and any(1e9 < number / ticks < 2.2e9 for ticks in (1, 1e3, 1e6, 1e9))


def point_in(cell: object) -> tuple[float, ...] | None:
    """The two or three coordinates in a cell such as `[-3.1, 17.6]` or `POINT (2 5)`."""
    found = _POINT.fullmatch(_AXIS_KEY.sub("", str(cell).strip()[:200]))
    return found and tuple(float(number) for number in found.groups() if number)


def are_points(cells: Sequence[Any], style: NumberStyle | None) -> bool:
    """Whether cells hold positions: not a few readings each, nor numbers in this `style`."""
    filled = [cell for cell in cells if not is_blank(cell)]
    points = [point for point in map(point_in, filled) if point]
    if not points or len(points) < len(filled):
        return False
    if style is not None and None not in style.numbers_in(filled):
        return False
    numbers = {number for point in points for number in point} - USUAL_MARKERS - {0}
    in_range = all(WEAKEST < number <= _LOUDEST_USUAL for number in numbers)
    is_precise = any(round(number, 2) != number for number in numbers)  # as degrees are
    return is_precise or not in_range


class Sample(ABC):
    """The first rows of some columns, by which their roles are judged."""

    style: NumberStyle
    options: ReadOptions

    @abstractmethod
    def distinct(self, column: int) -> list[Any]:
        """Some of a column's distinct cells."""

    @abstractmethod
    def first_rows(self, column: int) -> Column:
        """A column's cells, in order."""

    def kind(self, column: int, cells: int | None = None) -> Kind:
        return kind_of(self.distinct(column)[:cells], self.style, self.options)

    def numbers(self, column: int) -> Floats | None:
        return self.first_rows(column).numbers_or_none(self.style)

    def count_distinct(self, column: int) -> int:
        return len(set(self.first_rows(column).numbered().tolist()))

    def holds_names(self, column: int) -> bool:
        """Whether each cell is a number or a piece of text, and no list or object."""
        try:
            self.first_rows(column).numbered()
        except InputError:
            return False
        return self.kind(column) not in ("scan", "list")
