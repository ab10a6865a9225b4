"""Consecutive scans of a file, with the cells that say where and when they were taken."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Bools, Floats, Ints
from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import SHEET_ERRORS, CellError, Column, text
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.signal import Locate, Signal
from vtrs_fast.survey._encode import OLDEST
from vtrs_fast.survey.names import ApNames, bare_name
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.saving import saved_text
from vtrs_fast.text import some_of

_UNNAMED, _INVENTED = -1, -2
_NO_APS = ("00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff")


@dataclass(frozen=True)
class Chunk:
    """Unless a file is streamed, each chunk's APs begin with those of the chunk before."""

    readings: Readings
    aps: Sequence[str]
    lines: Ints  # where each scan starts
    columns: dict[str, Column] = field(default_factory=dict)  # by role

    @classmethod
    def join(cls, parts: Sequence["Chunk"]) -> "Chunk":
        if len(parts) == 1:
            return parts[0]
        lines = np.concatenate([part.lines for part in parts])
        names = {role: column.name for part in parts for role, column in part.columns.items()}
        columns = {}
        for role, name in names.items():  # JSON records may lack a key that later ones have
            found = ((part.columns.get(role), part.lines) for part in parts)
            filled = [column or Column.of(name, [None] * len(at), at) for column, at in found]
            columns[role] = Column.join(filled, lines)
        return cls(Readings.concatenate([p.readings for p in parts]), parts[-1].aps, lines, columns)

    def take(self, kept: Bools) -> "Chunk":
        readings = self.readings.where(np.repeat(kept, self.readings.counts))
        return self.picked(np.flatnonzero(kept), readings.cut(readings.offsets[:-1][kept]))

    def picked(self, rows: Array, readings: Readings) -> "Chunk":
        """Other readings, with what is known of these scans."""
        columns = {role: column.take(rows) for role, column in self.columns.items()}
        return Chunk(readings, self.aps, self.lines[rows], columns)

    def filled_down(self, layout: Layout) -> "Chunk":
        """Merged cells name a place, or a scan, in its first row alone."""
        filled, is_sheet = {}, layout.format in ("text", "excel") and not layout.saved
        for role, column in self.columns.items() if is_sheet else ():
            blank, few = column.blanks(), 1 if role in ("device", "date") else 2  # one may span all
            if not blank[0] and (blank[1:] > blank[:-1]).sum() >= max(few, 0.75 * (~blank).sum()):
                filled[role] = column.take(np.flatnonzero(~blank)[(~blank).cumsum() - 1])
        # On a walk, a position holds only at its own time.
        is_walk = "x" in filled and "time" in self.columns.keys() - filled
        if is_walk or filled.keys() <= {"time", "date", "device"}:
            return self
        layout.warn(f"blank cells of {some_of(c.name for c in filled.values())} repeat those above")
        return replace(self, columns=self.columns | filled)

    def spread(self) -> "Chunk":
        """Each reading as a scan of its own. A scan that heard nothing stays."""
        rows = np.repeat(np.arange(len(self.lines)), np.maximum(counts := self.readings.counts, 1))
        return self.picked(rows, self.readings.cut((heard := counts[rows] > 0).cumsum() - heard))


Chunks = Iterator[Chunk]


class Packets:
    """Reads APs and strengths that stand side by side, each pair as a scan of its own."""

    def __init__(self, options: ReadOptions, layout: Layout) -> None:
        self._layout, self.signal = layout, Signal(options, layout)
        self.forget_aps()

    def forget_aps(self) -> None:
        self.aps = ApNames()
        self._number = lru_cache(limits.COLUMNS)(self._add)

    def read(
        self, names: Column, values: Floats, ages: Floats | None, place: Locate, starts: Any = None
    ) -> Readings:
        """With `starts`, the pairs from one start to the next stay together, as they came."""
        heard, rss = self.signal.heard(values, place)
        number = self._number if set(map(type, names.values)) == {str} else self._add
        aps = np.array(names.convert(number), np.int32).take(names.codes)
        if "bssid" not in self._layout.guessed:  # a hidden network has no name to go by
            names.refuse(heard & (aps == _UNNAMED), "is blank, but the row has a reading")
        heard &= aps >= 0
        if ages is not None and (odd := heard & ((ages < 0) | (ages > OLDEST))).any():
            names.refuse(odd, f"has the age {ages[odd][0]:g}, which cannot be seconds ago")
        seconds = None if ages is None else np.fmax(ages, 0).astype(np.float32)
        offsets = np.arange(len(aps) + 1) if starts is None else np.append(starts, len(aps))
        return Readings(offsets, aps, rss, len(self.aps.names), ages=seconds).where(heard)

    def _add(self, cell: object) -> int:
        try:
            if self._layout.saved and cell not in (None, ""):
                return self.aps.append(saved_text(str(cell), self._layout.format))
            if (name := bare_name(text(cell))) in SHEET_ERRORS:
                raise CellError("is a spreadsheet's error; correct it")
            return _UNNAMED if not name else _INVENTED if name in _NO_APS else self.aps.add(name)
        except InputError as error:
            raise CellError(f"cannot name an AP: {error}") from None
