"""A locator's answers: `Fix` for one scan, and `Fixes` and `Candidates` for many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, get_args, overload

import numpy as np
from numpy.typing import NDArray

from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.errors import import_extra
from vtrs_fast.survey.types import SeriesLike
from vtrs_fast.text import counted

if TYPE_CHECKING:
    import pandas as pd

Status: TypeAlias = Literal["ok", "poor_match", "no_known_ap"]

PlaceName: TypeAlias = int | float | str
"""A floor, a building or a label, of the type that the survey has."""

STATUSES: tuple[Status, ...] = get_args(Status)  # in the order of `Status` in csrc/fix/fix.hpp
NO_KNOWN_AP: Status = "no_known_ap"


class Fix(NamedTuple):
    """Where one scan was taken. A field that the survey or the answer lacks is None.

    Attributes
    ----------
    x, y : float or None
        The position, in the survey's coordinates.
    floor, building, label : int, float, str or None
        Values that the survey holds.
    radius : float or None
        The true position should be within this distance 90% of the time. It is in the survey's
        units, or in metres for a survey in degrees.
    status : {"ok", "poor_match", "no_known_ap"}
        With "poor_match", the scan does not resemble the survey, and the fields are a best guess.
        With "no_known_ap", it hears no AP that the model uses, and there is no answer.
    unknown_aps : int
        How many of the scan's APs the model does not use.
    floor_probability : float or None
        The probability that the floor and the building are both right.
    label_probability : float or None
        The probability that the label is right.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
    >>> fix = vf.fit(survey).locate({"a": -41, "b": -79, "printer": -70})
    >>> fix.label, fix.x, fix.unknown_aps
    ('hall', None, 1)
    """

    x: float | None
    y: float | None
    floor: PlaceName | None
    building: PlaceName | None
    label: PlaceName | None
    radius: float | None
    status: Status
    unknown_aps: int
    floor_probability: float | None = None
    label_probability: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Give the fields by name.

        Returns
        -------
        dict
            All ten fields, in types that JSON has.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> vf.Fix(1.0, 2.0, 3, None, None, 4.0, "ok", 0).to_dict()
        {'x': 1.0, 'y': 2.0, 'floor': 3, 'building': None, ...}
        """
        return self._asdict()


FIELDS = Fix._fields
PROBABILITIES = ("floor_probability", "label_probability")
_FLOAT_FIELDS = ("x", "y", "radius", *PROBABILITIES)  # NaN in `Fixes` where there is no answer


@dataclass(frozen=True, eq=False, repr=False)
class Fixes:
    """The fixes of many scans, with an array for each field of a `Fix`.

    A field that the survey lacks is None. Iterating gives a `Fix` for each scan, and so does
    indexing with a row number. A slice, a mask or several row numbers give `Fixes`.

    Attributes
    ----------
    xy : ndarray of shape (scans, 2), or None
        The positions, with NaN where a scan has no answer.
    floor, building, label : masked array or None
        They are masked where a scan has no answer.
    radius, floor_probability, label_probability : ndarray or None
        They are NaN where a scan has no answer.
    status : ndarray of str
    unknown_aps : ndarray of int
    device, time : ndarray or None
        The scans' own devices and times, if they had any. As in a `Survey`, dates and times with
        a `time_unit` have become seconds.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
    >>> fixes = vf.fit(survey).locate_many([{"a": -40, "b": -80}, {"printer": -70}])
    >>> fixes
    <Fixes of 2 scans: 1 ok, 1 no_known_ap>
    >>> fixes[0].label
    'hall'
    >>> fixes[fixes.status == "ok"]
    <Fixes of 1 scan: 1 ok>
    """

    xy: Floats | None
    floor: "np.ma.MaskedArray[Any, Any] | None"
    building: "np.ma.MaskedArray[Any, Any] | None"
    label: "np.ma.MaskedArray[Any, Any] | None"
    radius: Floats | None
    status: NDArray[np.str_]
    unknown_aps: Ints
    floor_probability: Floats | None = None
    label_probability: Floats | None = None
    device: Array | None = None
    time: Floats | None = None

    def __len__(self) -> int:
        return len(self.status)

    def __iter__(self) -> Iterator[Fix]:
        return map(Fix, *self.to_dict().values())

    @overload
    def __getitem__(self, rows: int | np.integer[Any]) -> Fix: ...
    @overload
    def __getitem__(self, rows: slice | NDArray[Any] | SeriesLike | Sequence[int]) -> "Fixes": ...
    def __getitem__(self, rows: Any) -> "Fix | Fixes":
        if isinstance(rows, int | np.integer):
            return self._fix(rows)
        picked: dict[str, Any] = {}
        for name in _ARRAY_NAMES:
            values = getattr(self, name)
            picked[name] = None if values is None else values[rows]
        return Fixes(**picked)

    def _fix(self, row: int | np.integer[Any]) -> Fix:
        values = {name: _python_value(column, row) for name, column in self.columns().items()}
        if values["status"] == NO_KNOWN_AP:
            values |= dict.fromkeys(_FLOAT_FIELDS)
        return Fix(**values)

    def __repr__(self) -> str:
        counts = {status: np.count_nonzero(self.status == status) for status in STATUSES}
        summary = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
        title = f"Fixes of {counted(len(self), 'scan')}"
        return f"<{title}: {summary}>" if summary else f"<{title}>"

    def columns(self) -> dict[str, Array | None]:
        """An array, or None, for each field of a `Fix`."""
        x, y = (None, None) if self.xy is None else self.xy.T
        others = {name: getattr(self, name) for name in FIELDS[2:]}
        return {"x": x, "y": y, **others}

    def without_device_and_time(self) -> "Fixes":
        """The same fixes, for a caller that adds the scans' own columns itself."""
        return replace(self, device=None, time=None)

    def to_dict(self) -> dict[str, list[Any]]:
        """Give the fixes as lists, in types that JSON has.

        Returns
        -------
        dict
            A list for each field of a `Fix`, with None where there is no answer.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
        >>> vf.fit(survey).locate_many([{"a": -40, "b": -80}, {}]).to_dict()["label"]
        ['hall', None]
        """
        is_unlocated = self.status == NO_KNOWN_AP
        has_unlocated = is_unlocated.any()
        lists: dict[str, list[Any]] = {}
        for name, column in self.columns().items():
            if column is None:
                lists[name] = [None] * len(self)
            elif name in _FLOAT_FIELDS and has_unlocated:
                lists[name] = np.ma.array(column, mask=is_unlocated).tolist()
            else:
                lists[name] = column.tolist()
        return lists

    def to_frame(self) -> "pd.DataFrame":
        """Give the fixes as a table. This needs pandas.

        Returns
        -------
        pandas.DataFrame
            A row for each scan. The columns are the fields that the survey has, and then `device`
            and `time` if the scans had them. Integers stay integers where some are missing.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
        >>> log = vf.Survey([[-41, -79]], ["a", "b"], device="cart", time=[30])
        >>> vf.fit(survey).track(log).to_frame()[["label", "device", "time"]]
          label device  time
        0  hall   cart  30.0
        """
        pandas = import_extra("pandas", "pandas", "to_frame")
        columns = {**self.columns(), "device": self.device, "time": self.time}
        present = {}
        for name, column in columns.items():
            if isinstance(column, np.ma.MaskedArray):
                nullable = pandas.array(column.data)
                nullable[np.ma.getmaskarray(column)] = pandas.NA
                present[name] = nullable
            elif column is not None:
                present[name] = column
        return pandas.DataFrame(present)


_ARRAY_NAMES = tuple(field.name for field in fields(Fixes))


def _python_value(column: Array | None, row: int | np.integer[Any]) -> Any:
    """One item of a column, as a Python number or string. A missing one is None."""
    if column is None:
        return None
    value = column[row]
    return None if value is np.ma.masked else value.item()


class Candidates(NamedTuple):
    """The places where each of many scans may have been taken, with the most probable first.

    Attributes
    ----------
    fixes : Fixes
        The same fixes as `Locator.locate_many` gives.
    places : ndarray of int32, of shape (scans, count)
        Row numbers in `Locator.places`.
    shares : ndarray of float32, of shape (scans, count)
        The probability of each place. Those of one scan add up to at most 1. If a scan has fewer
        than `count` candidates, the rest have a probability of 0.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> locator = vf.fit(vf.Survey([[-40, -80], [-80, -40]], label=["hall", "lab"]))
    >>> candidates = locator.candidates([[-79, -41]], count=2)
    >>> candidates
    <Candidates of 1 scan: 2 places each>
    >>> print(locator.places.label[candidates.places[0, 0]])
    lab
    """

    fixes: Fixes
    places: Indices
    shares: NDArray[np.float32]

    def __repr__(self) -> str:
        scans, count = self.places.shape
        return f"<Candidates of {counted(scans, 'scan')}: {counted(count, 'place')} each>"
