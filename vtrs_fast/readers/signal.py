"""Which numbers are readings, and which mean unheard."""

from collections.abc import Callable

import numpy as np

from vtrs_fast.arrays import Bools, Floats
from vtrs_fast.errors import InputError
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, option
from vtrs_fast.survey._encode import tally
from vtrs_fast.survey.readings import is_dbm

# Numbers that no reading can be, and that no slip of the hand makes of one.
USUAL_MARKERS = set(map(float, (100, 110, 127, 200, 255, 999, 9999, -200, -255, -999, -1e3, -9999)))
_USUAL_FLOORS = (110, 120, 127, 128, 130, 150)  # dB below zero
_LARGEST_SCALED = 6  # between 0 and 1, or in standard deviations

SCALED = "the readings have been scaled, and only the file from before that has the dBm"
POSITIVE = (
    f"If the readings are dBm without the minus sign, so that 40 is stronger than 80, use "
    f"{option('units', 'unsigned')}; if they are percent, so that 80 is stronger, use "
    f"{option('units', 'percent')}"
)

Locate = Callable[[int], str]


def markers_of(options: ReadOptions) -> set[float]:
    return {0.0, *(options.markers() or ()), *(() if options.units == "percent" else USUAL_MARKERS)}


def are_readings(numbers: set[float | None], options: ReadOptions, loudest: float = -20) -> bool:
    """Whether at least half of the numbers, markers aside, could be readings."""
    ranges = {"percent": (0, 100), "unsigned": (-loudest - 1, 199)}
    low, high = ranges.get(str(options.units), (-200, loudest))
    heard = numbers - markers_of(options)
    return 0 < len(heard) <= 2 * sum(n is not None and low < n <= high for n in heard)


class Signal:
    """Turns a file's numbers into dBm, batch by batch, learning its unheard markers on the way.

    If it `has_blanks`, the format has no need of a marker, so none is expected.
    """

    def __init__(self, options: ReadOptions, layout: Layout, has_blanks: bool) -> None:
        self._layout, self._percent = layout, layout.units == "percent"
        stated = options.markers()
        self._infers = stated is None and not self._percent
        self.markers = {0.0} if stated is None and self._percent else stated or set()
        self.has_blanks = has_blanks
        self.doubts = True  # one record is too little to doubt a reading by
        # Readings so far by dB below zero: those of exactly that value, and all that round to it.
        self._exact, self._rounded = np.zeros((2, 201), np.int64)
        layout.unheard = sorted(self.markers)

    def filler_in(self, cells: Floats) -> float:
        """A number that surely means unheard among a wide table's cells, as most are; else NaN."""
        filler = min(self.markers, default=100.0 if self._infers else np.nan)
        if filler not in self.markers and filler in cells:
            self.markers.add(filler)
        return filler

    def heard(self, found: Floats, locate: Locate) -> tuple[Bools, Floats]:
        """Which of the numbers are readings, and all of them in dBm."""
        if self._layout.units == "unsigned":
            markers = USUAL_MARKERS - {110, 127} if self._infers else self.markers
            found = np.where(np.isin(found, list(markers)), found, 0 - np.abs(found))
        outside = (found < 0) | (found > 100) if self._percent else (found <= -200) | (found > 0)
        if self._infers:
            self._learn(found, outside, locate)
        self._layout.unheard = sorted(self.markers)
        heard: Bools = (found == found) & ~np.isin(found, self._layout.unheard)
        for at in np.flatnonzero(outside & heard)[:1].tolist():
            raise InputError(f"{locate(at)}: {found[at]:g} {self._fault(found[heard])}")
        # Percent follows the scale of Windows, as most tools do.
        return heard, found / 2 - 100 if self._percent else found

    def _learn(self, found: Floats, outside: Bools, locate: Locate) -> None:
        read_before = self._exact > 0
        if tally(found, self._exact, self._rounded):
            strangers = set(np.unique(found[outside]).tolist()) - self.markers
            odd = list(strangers - USUAL_MARKERS)
            # One number that comes again and again among readings is no slip either.
            if len(odd) == 1 and self._rounded[20:].any() and np.isfinite(odd[0]):
                odd = odd * bool((found == odd[0]).sum() < max(5, len(found) / 50))
            self.markers |= strangers - set(odd)
            if odd:  # that error says more than any doubt about a marker
                return
        for judge in (self._judge_weakest, self._judge_strongest):
            marked = [int(-marker) for marker in self.markers if is_dbm(marker)]
            self._exact[marked] = self._rounded[marked] = 0
            level, is_marker = judge()
            if (is_marker is None and self.doubts) or (is_marker and read_before[level]):
                place = locate(int(np.argmax(found == -level)))
                raise InputError(
                    f"{place}: {-level} may be a reading or may mean unheard. List what means "
                    f"unheard with {option('unheard')}: {-level} if it does, and else the file's "
                    "other marker, or nan for blank cells alone"
                )
            self.markers |= {float(-level)} if is_marker else set()

    def _judge_strongest(self) -> tuple[int, bool | None]:
        """Whether 0, or else -1, is a marker; None where that cannot be told."""
        count = self._exact[level := 0 if self._exact[0] else 1]
        share = count / max(self._rounded.sum(), 1)
        stands_apart = count and not self._rounded[level + 1 : 11].any()
        if self.markers:
            return level, None if share == 1 or (count >= 5 and share > 0.1) else False
        if not self.has_blanks and (stands_apart or share > 0.5):
            return level, True
        return level, None if share > (0.01 if stands_apart else 0.1) else False

    def _judge_weakest(self) -> tuple[int, bool | None]:
        """Whether the weakest value is a marker. Real readings thin out toward the weak end."""
        if (level := int(np.flatnonzero(self._rounded).max(initial=0))) < 90:
            return level, False
        count, just_above = self._exact[level], self._rounded[level - 5 : level].sum()
        piles_up = count >= 3 and count > just_above
        abounds = piles_up and count > 0.2 * self._rounded.sum()
        if level < 100:  # a receiver's own floor may lie here
            is_alone = not (self.markers or self.has_blanks)
            return level, None if abounds and is_alone and count >= 5 else False
        if not self.markers and count and level in _USUAL_FLOORS and not just_above:
            return level, True
        if self.markers or self.has_blanks:
            return level, None if abounds else False
        return level, bool(piles_up)

    def _fault(self, found: Floats) -> str:
        remedy = f"correct it or, if it means unheard, list it in {option('unheard')}"
        if self._percent:
            return f"is not a percentage from 0 to 100; {remedy}"
        if np.abs(found).max() <= _LARGEST_SCALED and (found % 1).any():
            return f"is not in dBm; {SCALED}"
        if found.min() >= 0 and found.max() < 200 and not self._rounded[1:].any():
            return f"is not in dBm, which are negative. {POSITIVE}"
        return f"is outside -200 < dBm <= 0; {remedy}"
