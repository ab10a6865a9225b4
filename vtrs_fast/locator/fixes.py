"""A locator's answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.errors import import_extra

NO_KNOWN_AP = "no_known_ap"
STATUSES = ("ok", "poor_match", NO_KNOWN_AP)


class Fix(NamedTuple):
    """Where one scan was taken. A field that the survey or the answer lacks is None."""

    x: float | None
    y: float | None
    floor: Any
    building: Any
    label: Any
    radius: float | None  # meant to hold the true position 90% of the time
    status: str
    unknown_aps: int  # heard in the scan, but not used by the model

    def to_dict(self) -> dict[str, Any]:
        return self._asdict()


@dataclass(frozen=True, eq=False)
class Fixes:
    """The fixes of many scans, as arrays. A field that the survey lacks is None.

    Where a scan has no answer, `xy` and `radius` are NaN, and the named fields are masked.
    """

    xy: Floats | None
    floor: "np.ma.MaskedArray[Any, Any] | None"
    building: "np.ma.MaskedArray[Any, Any] | None"
    label: "np.ma.MaskedArray[Any, Any] | None"
    radius: Floats | None
    status: Array
    unknown_aps: Ints

    def __len__(self) -> int:
        return len(self.status)

    def __iter__(self) -> Iterator[Fix]:
        return map(Fix._make, zip(*self.to_dict().values(), strict=True))

    def __getitem__(self, rows: Any) -> Any:
        """The `Fix` of one row, or the `Fixes` of a slice, a mask or row numbers."""
        if isinstance(rows, int | np.integer):
            return next(iter(self[[rows]]))
        picked: Any = (None if field is None else field[rows] for field in vars(self).values())
        return Fixes(*picked)

    def columns(self) -> dict[str, Array | None]:
        """An array, or None, for each field of a `Fix`."""
        x, y = (None, None) if self.xy is None else self.xy.T
        values = (x, y, self.floor, self.building, self.label, self.radius)
        return dict(zip(Fix._fields, (*values, self.status, self.unknown_aps), strict=True))

    def to_dict(self) -> dict[str, list[Any]]:
        """A list for each field of a `Fix`, with None where there is no answer."""
        unlocated = self.status == NO_KNOWN_AP

        def listed(name: str, column: Array | None) -> list[Any]:
            if column is None:
                return [None] * len(self)
            if name in ("x", "y", "radius"):
                column = np.ma.array(column, mask=unlocated)
            return list(column.tolist())

        return {name: listed(name, column) for name, column in self.columns().items()}

    def to_frame(self) -> Any:
        """A pandas DataFrame of the fields that the survey has. Integers stay integers."""
        pandas = import_extra("pandas", "pandas", "to_frame")

        def nullable(column: Array) -> Any:
            if not isinstance(column, np.ma.MaskedArray):
                return column
            values = pandas.array(column.data)
            values[np.ma.getmaskarray(column)] = pandas.NA
            return values

        present = {name: column for name, column in self.columns().items() if column is not None}
        return pandas.DataFrame({name: nullable(column) for name, column in present.items()})


class Candidates(NamedTuple):
    """Where each of many scans may have been taken, best first. A share of 0 is padding."""

    fixes: Fixes
    places: Indices  # [scan, rank]: rows of `Locator.places`
    shares: Array  # float32 [scan, rank]; a scan's sum to at most 1
