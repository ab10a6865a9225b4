"""The data that a survey holds, and the ways to read it."""

from functools import cached_property
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, Floats, frozen
from vtrs_fast.errors import InputError
from vtrs_fast.survey.fields import SCAN_FIELDS
from vtrs_fast.survey.places import Groups, Locations, find_classes, find_places
from vtrs_fast.survey.readings import Readings
from vtrs_fast.survey.types import Coordinates


class Contents:
    """The base class of `Survey`, which documents the public attributes.

    The modules that `Survey` calls take this class, so that imports run one way.
    """

    readings: Readings
    aps: tuple[str, ...]
    xy: Floats | None
    floor: Array | None
    building: Array | None
    label: Array | None
    device: Array | None
    time: Floats | None
    unheard: float | None
    coordinates: Coordinates

    named: bool
    """False if the columns came without names. They are then matched by position."""
    unheard_is_stated: bool
    """Whether the user said which number marks unheard APs. If so, no fill value is inferred."""
    time_is_seconds: bool
    """Whether `time` is known to be in seconds."""
    time_fault: str
    """Why a file's times could not be read, and how to read them. It is usually empty."""
    label_is_id: bool
    """Whether the labels are scan ids and not rooms, as from `iter_scans` on a long table."""

    def __setattr__(self, name: str, value: object = None) -> None:
        raise AttributeError(f"a survey never changes: use survey.replace({name}=...)")

    __delattr__ = __setattr__

    def _set(self, **attributes: Any) -> None:
        """Set attributes of a survey that is still being built."""
        self.__dict__.update(attributes)

    def __getstate__(self) -> dict[str, Any]:
        """The attributes declared above, without the cached properties."""
        values = self.__dict__
        return {name: values[name] for name in Contents.__annotations__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(**state)
        # Arrays come out of a pickle writable.
        for values in self.scan_fields().values():
            frozen(values)

    def __len__(self) -> int:
        return len(self.readings)

    @cached_property
    def rss(self) -> Floats:
        """The readings in dBm as a dense, read-only table, with NaN where an AP was not heard.

        It raises `LimitError` if the table would not fit in memory.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> vf.Survey.from_scans([{"a": -50}, {"b": -60}]).rss.tolist()
        [[-50.0, nan], [nan, -60.0]]
        """
        return frozen(self.readings.dense())

    @cached_property
    def places(self) -> Groups:
        """The distinct combinations of building, floor, label and position, in that order.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> survey = vf.Survey([[-50], [-52], [-70]], xy=[[0, 0], [0, 0], [5, 0]])
        >>> survey.places.xy.tolist(), survey.places.sizes.tolist()
        ([[0.0, 0.0], [5.0, 0.0]], [2, 1])
        """
        return find_places(self._locations(), len(self))

    @cached_property
    def classes(self) -> Groups:
        """The distinct combinations of label, building and floor, each at its median position.

        Without labels, the classes are the places.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> survey = vf.Survey([[-50], [-52]], xy=[[0, 0], [4, 0]], label="hall")
        >>> survey.classes.label.tolist(), survey.classes.xy.tolist()
        (['hall'], [[2.0, 0.0]])
        """
        if self.label is None:
            return self.places
        return find_classes(self._locations(), len(self), self.coordinates)

    def _locations(self) -> Locations:
        return Locations(self.xy, self.floor, self.building, self.label)

    def scan(self, row: int) -> dict[str, float]:
        """Get the readings of one scan.

        Parameters
        ----------
        row : int
            The scan's row number. A negative number counts from the end.

        Returns
        -------
        dict
            The reading in dBm of each AP that the scan heard.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> vf.Survey([[-50, None]], aps=["a", "b"]).scan(0)
        {'a': -50.0}
        """
        return self._by_ap(self.readings.rss, row)

    def ages(self, row: int) -> dict[str, float] | None:
        """Get the ages of one scan's readings.

        Parameters
        ----------
        row : int
            The scan's row number. A negative number counts from the end.

        Returns
        -------
        dict or None
            The seconds since each AP was heard, or None if the survey has no ages.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> vf.Survey.from_scans([{"a": -50, "b": -60}], ages=[{"b": 25}]).ages(0)
        {'a': 0.0, 'b': 25.0}
        """
        if self.readings.ages is None:
            return None
        return self._by_ap(self.readings.ages, row)

    def _by_ap(self, values: Array, row: int) -> dict[str, float]:
        """One scan's part of an array that has a value for each reading, by AP name."""
        row = range(len(self))[row]  # This checks the row, and resolves a negative one.
        span = self.readings.span(row)
        names = [self.aps[ap] for ap in self.readings.aps[span].tolist()]
        return dict(zip(names, values[span].tolist(), strict=True))

    def scan_fields(self) -> dict[str, Array]:
        """Those of `SCAN_FIELDS` that the survey has, by name. For the library's own use."""
        values = self.__dict__
        return {name: values[name] for name in SCAN_FIELDS if values[name] is not None}

    def required_times(self, purpose: str) -> Floats:
        """Every scan's time, or an error that names `purpose`. For the library's own use."""
        if self.time is None and self.time_fault:
            raise InputError(f"cannot {purpose}: {self.time_fault}")
        if self.time is None or np.isnan(self.time).any():
            raise InputError(f"cannot {purpose}: not every scan has a time")
        return self.time
