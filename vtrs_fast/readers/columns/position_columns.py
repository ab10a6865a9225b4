"""Finding the position in a table where no column has a usual name such as `x` or `lon`."""

import re

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.readers.columns.candidates import MOST_EXAMINED, Candidates
from vtrs_fast.readers.columns.contents import Sample, are_points, point_in
from vtrs_fast.readers.columns.vocabulary import (
    GUESS,
    TRUTH_WORDS,
    WEAK_GUESS,
    axis_of,
    has_word,
    is_measurement,
    role_of,
    says_position,
)
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import POSITION_ROLES
from vtrs_fast.readers.values.cells import Column

_FEWEST_POINTS = 8  # with fewer rows, the values cannot show how the points move

_Axes = dict[str, int]  # the column of "x", of "y" and perhaps of "z"


class PositionSearch:
    """Looks for a pair such as `true_x` and `true_y`, or for a column with a point in each cell."""

    def __init__(
        self, candidates: Candidates, sample: Sample | None, layout: Layout, has_readings: bool
    ) -> None:
        self._candidates = candidates
        self._names = candidates.names
        self._sample = sample
        self._layout = layout
        self._has_readings = has_readings

    def add_candidates(self) -> None:
        """Add the columns that hold a position, unless an option or a name has given one."""
        candidates = self._candidates
        if "xy" in candidates.stated or "yx" in candidates.stated:
            for axis in {"x", "y"} - candidates.stated.keys():
                candidates.by_role.pop(axis, None)
        if any(map(candidates.has, POSITION_ROLES)):
            return
        labels = [each for each in candidates.of("label") if not each.is_stated]
        # A name such as `xLabel` ends like a label's, but may be an axis.
        weak_labels = [each.column for each in labels if each.rank >= WEAK_GUESS]
        for axes in self._positions_among(sorted(candidates.unclear + weak_labels)):
            for axis, column in axes.items():
                candidates.reassign(axis, GUESS, column)
        if self._sample and not candidates.has("x"):
            columns = candidates.unclear + [each.column for each in labels]
            self._add_columns_of_points(self._sample, columns)

    def _positions_among(self, columns: list[int]) -> list[_Axes]:
        """Find sets of columns whose names differ only in the axis, and that hold positions.

        If some are named as the true position, the others are left out.
        """
        families: dict[tuple[str, ...], _Axes] = {}
        possible_sensors = set()
        for column in columns:
            axis = axis_of(self._names[column])
            if axis is None:
                continue
            families.setdefault(axis.family, {})[axis.axis] = column
            if axis.may_be_sensor:
                possible_sensors.add(axis.family)
        positions = [
            axes
            for family, axes in families.items()
            if {"x", "y"} <= axes.keys() and self._are_coordinates(axes, family in possible_sensors)
        ]
        true = [axes for axes in positions if has_word(self._names[axes["x"]], TRUTH_WORDS)]
        return true or positions

    def _are_coordinates(self, axes: _Axes, may_be_sensor: bool) -> bool:
        """Whether the axes are a position. Where the values cannot tell, the names decide."""
        sample = self._sample
        if sample is None:
            return not may_be_sensor
        are_readings = all(sample.kind(column) == "rssi" for column in axes.values())
        if self._has_readings and are_readings and not self._candidates.named_aps:
            return False  # "Hall X" and "Hall Y" may be networks
        x = sample.numbers(axes["x"])
        y = sample.numbers(axes["y"])
        if x is None or y is None:
            return not may_be_sensor
        z = sample.numbers(axes["z"]) if "z" in axes else None
        if may_be_sensor and z is not None:
            return False
        is_named_as_position = says_position(self._names[axes["x"]]) and not may_be_sensor
        if is_named_as_position and (z is None or not patterns.is_third_axis(x, y, z)):
            return True
        if len(x) < _FEWEST_POINTS:
            return not may_be_sensor
        return self._looks_like_position(x, y, z)

    def _looks_like_position(self, x: Floats, y: Floats, z: Floats | None) -> bool:
        is_constant = np.ptp(x) == np.ptp(y) == 0
        if is_constant:  # a survey may have a file for each place
            return self._layout.purpose.one_of_several
        return patterns.looks_like_position(x, y, z)

    def _add_columns_of_points(self, sample: Sample, columns: list[int]) -> None:
        """Add the columns that hold a whole position in each cell, such as `(3.5, 12)`."""
        columns = [column for column in columns if not is_measurement(self._names[column])]
        for column in columns[:MOST_EXAMINED]:
            name = self._names[column].lower()
            # Under such a name, "3,4" is a point, although it could be a number.
            style = None if re.search("coord|xy|x,y", name) else sample.style
            if not are_points(sample.distinct(column), style):
                continue
            is_named_as_place = says_position(self._names[column]) or role_of(name) == "label"
            if is_named_as_place or self._points_look_like_positions(sample.first_rows(column)):
                role = "yx" if name.startswith("lat") else "xy"
                self._candidates.reassign(role, GUESS, column)

    def _points_look_like_positions(self, column: Column) -> bool:
        points = [point for point in map(point_in, column.values[column.codes]) if point]
        if len(set(map(len, points))) != 1:
            return False
        x, y, *z = np.array(points).T
        return self._looks_like_position(x, y, z[0] if z else None)
