"""A locator's answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.errors import import_extra

NO_KNOWN_AP = "no_known_ap"
STATUSES = ("ok", "poor_match", NO_KNOWN_AP)


class _Tuple(NamedTuple):
    x: float | None
    y: float | None
    floor: Any
    building: Any
    label: Any
    radius: float | None  # meant to hold the true position 90% of the time
    status: str
    unknown_aps: int  # heard in the scan, but not used by the model


PROBABILITIES = ("floor_probability", "label_probability")
FIELDS = (*_Tuple._fields, *PROBABILITIES)
_NUMBERS = ("x", "y", "radius", *PROBABILITIES)  # NaN in `Fixes` where there is no answer


class Fix(_Tuple):
    """Where one scan was taken. A field that the survey or the answer lacks is None.

    As with `os.stat_result`, the last fields have names only: it unpacks and compares without them.
    """

    floor_probability: float | None = None  # that the floor and the building are both right
    label_probability: float | None = None

    def __new__(
        cls,
        x: float | None,
        y: float | None,
        floor: Any,
        building: Any,
        label: Any,
        radius: float | None,
        status: str,
        unknown_aps: int,
        floor_probability: float | None = None,
        label_probability: float | None = None,
    ) -> "Fix":
        fix = tuple.__new__(cls, (x, y, floor, building, label, radius, status, unknown_aps))
        named = fix.__dict__
        named["floor_probability"], named["label_probability"] = (
            floor_probability,
            label_probability,
        )
        return fix

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError("a fix never changes: use _replace to get another")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        return f"Fix({', '.join(f'{name}={value!r}' for name, value in self.to_dict().items())})"

    def _replace(self, /, **changes: Any) -> "Fix":
        named = {name: changes.pop(name, getattr(self, name)) for name in PROBABILITIES}
        return Fix(*super()._replace(**changes), **named)

    __replace__ = _replace

    def to_dict(self) -> dict[str, Any]:
        return dict(
            zip(FIELDS, (*self, self.floor_probability, self.label_probability), strict=True)
        )


@dataclass(frozen=True, eq=False)
class Fixes:
    """The fixes of many scans, as arrays. A field that the survey lacks is None.

    Where a scan has no answer, `xy`, `radius` and the probabilities are NaN, and
    the named fields are masked.
    """

    xy: Floats | None
    floor: "np.ma.MaskedArray[Any, Any] | None"
    building: "np.ma.MaskedArray[Any, Any] | None"
    label: "np.ma.MaskedArray[Any, Any] | None"
    radius: Floats | None
    status: Array
    unknown_aps: Ints
    floor_probability: Floats | None = None
    label_probability: Floats | None = None

    def __len__(self) -> int:
        return len(self.status)

    def __iter__(self) -> Iterator[Fix]:
        return map(Fix, *self.to_dict().values())

    def __getitem__(self, rows: Any) -> Any:
        """The `Fix` of one row, or the `Fixes` of a slice, a mask or row numbers."""
        if isinstance(rows, int | np.integer):
            fix = {name: _item(column, rows) for name, column in self.columns().items()}
            if fix["status"] == NO_KNOWN_AP:
                fix |= dict.fromkeys(_NUMBERS)
            return Fix(**fix)
        picked: Any = (None if field is None else field[rows] for field in vars(self).values())
        return Fixes(*picked)

    def columns(self) -> dict[str, Array | None]:
        """An array, or None, for each field of a `Fix`."""
        x, y = (None, None) if self.xy is None else self.xy.T
        return {"x": x, "y": y, **{name: getattr(self, name) for name in FIELDS[2:]}}

    def to_dict(self) -> dict[str, list[Any]]:
        """A list for each field of a `Fix`, with None where there is no answer."""
        unlocated = self.status == NO_KNOWN_AP
        some_unlocated = unlocated.any()

        def listed(name: str, column: Array | None) -> list[Any]:
            if column is None:
                return [None] * len(self)
            if name in _NUMBERS and some_unlocated:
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


def _item(column: Array | None, row: Any) -> Any:
    return None if column is None or (value := column[row]) is np.ma.masked else value.item()


class Candidates(NamedTuple):
    """Where each of many scans may have been taken, best first. A share of 0 is padding."""

    fixes: Fixes
    places: Indices  # [scan, rank]: rows of `Locator.places`
    shares: Array  # float32 [scan, rank]; a scan's sum to at most 1
