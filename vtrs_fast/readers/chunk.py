"""`Chunk`: the scans that every format gives, before they are checked and made into a survey."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vtrs_fast.arrays import Array, Bools, Ints
from vtrs_fast.readers.values.cells import Column
from vtrs_fast.survey.readings import Readings


@dataclass(frozen=True)
class Chunk:
    """Consecutive scans of a file, with the cells that say where and when they were taken.

    Each chunk's APs begin with those of the chunk before, unless the file is streamed as a log.
    """

    readings: Readings
    aps: Sequence[str]
    lines: Ints  # the line of the file on which each scan starts
    columns: dict[str, Column] = field(default_factory=dict)  # by role
    # The columns without a role, by name. The checks look for one that should have had a role.
    unassigned: dict[str, Column] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.lines)

    @classmethod
    def join(cls, parts: Sequence["Chunk"]) -> "Chunk":
        if len(parts) == 1:
            return parts[0]
        return cls(
            Readings.concatenate([part.readings for part in parts]),
            parts[-1].aps,
            np.concatenate([part.lines for part in parts]),
            _joined_columns(parts, [part.columns for part in parts]),
            _joined_columns(parts, [part.unassigned for part in parts]),
        )

    def take(self, kept: Bools) -> "Chunk":
        """Select the scans that a mask marks."""
        readings = self.readings.where(np.repeat(kept, self.readings.counts))
        return self.picked(np.flatnonzero(kept), readings.cut(readings.offsets[:-1][kept]))

    def picked(self, rows: Array, readings: Readings) -> "Chunk":
        """Return a chunk with new readings, and the lines and columns of the given rows."""
        columns = {role: column.take(rows) for role, column in self.columns.items()}
        unassigned = {name: column.take(rows) for name, column in self.unassigned.items()}
        return Chunk(readings, self.aps, self.lines[rows], columns, unassigned)

    def with_columns(self, columns: Mapping[str, Column]) -> "Chunk":
        return replace(self, columns={**self.columns, **columns})

    def without_role(self, role: str) -> "Chunk":
        kept = {other: column for other, column in self.columns.items() if other != role}
        return replace(self, columns=kept)

    def split_into_readings(self) -> "Chunk":
        """Make each reading a scan of its own. A scan that heard nothing stays as it is."""
        counts = self.readings.counts
        rows = np.repeat(np.arange(len(self)), np.maximum(counts, 1))
        has_reading = counts[rows] > 0
        starts = has_reading.cumsum() - has_reading
        return self.picked(rows, self.readings.cut(starts))


Chunks = Iterator[Chunk]


def _joined_columns(parts: Sequence[Chunk], columns: list[dict[str, Column]]) -> dict[str, Column]:
    """Join the parts' columns. One that a part lacks, as JSON records may, is blank there."""
    names = {}
    for own in columns:
        names.update({key: column.name for key, column in own.items()})
    lines = np.concatenate([part.lines for part in parts])
    joined = {}
    for key, name in names.items():
        pieces = [
            own.get(key) or Column.constant(name, None, part.lines)
            for part, own in zip(parts, columns, strict=True)
        ]
        joined[key] = Column.join(pieces, lines)
    return joined
