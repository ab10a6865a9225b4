"""A table's columns as their user knows them: by name, and with categories in place of codes."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from vtrs_fast._util.lazy import lazy
from vtrs_fast.arrays import Array, Bools, Floats, is_among
from vtrs_fast.errors import InputError
from vtrs_fast.roughset import checks
from vtrs_fast.text import counted, quoted, some_of

_UNSEEN = -1  # the code of a category that no rule has


@dataclass(frozen=True)
class Columns:
    names: Sequence[Any]  # a range, if the table had none
    codes: Mapping[int, dict[Any, int]]  # of each categorical column's values, from 0 up

    @lazy
    def categories(self) -> dict[int, Array]:
        return {j: np.fromiter(codes, object) for j, codes in self.codes.items()}

    @lazy
    def categorical(self) -> Bools:
        return is_among(np.arange(len(self.names)), list(self.codes))

    def headings(self) -> list[str]:
        return [f"x{name}" if isinstance(name, Integral) else str(name) for name in self.names]

    def shown(self, cells: Floats) -> list[Any]:
        """A row of the table, with categories in place of their codes; None for a new one."""
        values: list[Any] = cells.tolist()
        for j, categories in self.categories.items():
            values[j] = None if values[j] == _UNSEEN else categories[int(values[j])]
        return values

    def cells(self, name: str, scans: Any) -> Array:
        """One scan or a table of them, as numbers in the order of these columns.

        Whether they are finite is found out as they are read.
        """
        names = names_of(scans)
        order = None if names is None else self.order(name, names, isinstance(scans, Mapping))
        as_array = _with_objects if self.codes else _numbers
        if isinstance(scans, Mapping):
            given = as_array(name, list(scans.values())).T  # each value may be a whole column
        elif isinstance(scans, list) and scans and names_of(scans[0]) is not None:
            return self._stacked(name, scans)
        else:
            given = as_array(name, scans)
        if given.ndim not in (1, 2):
            raise InputError(f"{name} must be 1-D or 2-D, not of shape {given.shape}")
        if (width := given.shape[-1]) != len(self.names):
            raise InputError(
                f"{name} has {counted(width, 'column')}, and the rules have {len(self.names):,}"
            )
        if order is not None:
            given = getattr(given, "iloc", given)[(slice(None),) * (given.ndim - 1) + (order,)]
        return self._encoded(name, given) if self.codes else given

    def order(self, name: str, given: Sequence[Any], strict: bool) -> list[int] | None:
        """Where each column stands among the `given` names; None if they go by position.

        They do if either side only counts from 0, unless `strict`.
        """
        own = list(self.names)
        if given == own:
            return None
        place = {each: at for at, each in enumerate(given)}
        if len(place) == len(given) == len(own) and place.keys() == set(own):
            return [place[each] for each in own]
        if not strict and (isinstance(self.names, range) or _only_count(given)):
            return None
        if isinstance(self.names, range):
            raise InputError(
                f"{name} names {some_of(given)}, but the table's columns have no names"
            )
        known = set(own)
        faults = {
            "lacks": [each for each in own if each not in place],
            "has the unknown": [each for each in given if each not in known],
        }
        fault = " and ".join(f"{verb} {some_of(each)}" for verb, each in faults.items() if each)
        raise InputError(
            f"{name} names {some_of(given)}, and must name each column of the table once: "
            f"it {fault or 'repeats a name, or the table does'}"
        )

    def _stacked(self, name: str, rows: list[Any]) -> Array:
        """A list of rows that each have their own names."""
        return np.vstack([self.cells(name, row) for row in rows])

    def _encoded(self, name: str, given: Any) -> Floats:
        cells = np.empty(given.shape, order="F")
        for j, column in enumerate(map(_column_reader(given), range(len(self.names)))):
            where = f"column {quoted(self.names[j])} of {name}"
            if j in self.codes:
                code_of = {each: self.codes[j].get(each, _UNSEEN) for each in _kinds(where, column)}
                column = np.array([code_of[each] for each in column.tolist()])
            np.atleast_2d(cells)[:, j] = checks.numbers(where, column)
        return cells


def read(X: Any, categorical: Any = None) -> tuple[Columns, Array]:
    """A table's columns, and its cells as numbers."""
    is_mixed = categorical is not None or _is_mixed_frame(X)
    given: Any = _with_objects("X", X) if is_mixed else checks.numbers("X", X)
    checks.table_shape(given.shape)
    names = names_of(X)
    own = range(given.shape[1]) if names is None or _only_count(names) else tuple(names)
    if not is_mixed:
        return Columns(own, {}), given
    chosen, column = set(_positions(categorical, own)), _column_reader(given)
    for j, dtype in enumerate(given.dtypes if hasattr(given, "iloc") else ()):
        if j not in chosen and _holds_categories(own[j], dtype, column(j)):
            chosen.add(j)
    codes = {}
    for j in sorted(chosen):
        kinds = _kinds(f"column {quoted(own[j])} of X", column(j))
        codes[j] = {each: code for code, each in enumerate(sorted(kinds, key=str))}
    columns = Columns(own, codes)
    return columns, columns._encoded("X", given)


def names_of(value: Any) -> list[Any] | None:
    """The names of a data frame's columns, or of the items of a mapping or a Series."""
    if isinstance(value, Mapping):
        return list(value)
    if hasattr(value, "iloc"):
        return list(value.axes[-1].tolist())
    if hasattr(value, "columns"):
        return list(getattr(value, "column_names", value.columns))
    return None


def _only_count(names: Sequence[Any]) -> bool:
    return names == list(range(len(names)))


def _is_mixed_frame(value: Any) -> bool:
    is_frame = hasattr(value, "iloc") and value.ndim == 2
    return is_frame and any(dtype.kind not in "iuf" for dtype in set(value.dtypes))


def _numbers(name: str, value: Any) -> Array:
    if _is_mixed_frame(value):
        return Columns(value.columns, {})._encoded(name, value)
    return checks.numbers(name, value)


def _with_objects(name: str, value: Any) -> Any:
    """A pandas object or an array, in which no number has been turned into text."""
    if hasattr(value, "iloc"):
        return value
    return checks.array(name, value, None if isinstance(value, np.ndarray) else object)


def _column_reader(given: Any) -> Callable[[int], Array]:
    if hasattr(given, "iloc") and given.ndim == 2:
        return lambda j: given.iloc[:, j].to_numpy()
    rows = np.atleast_2d(given)
    return lambda j: rows[:, j]


def _positions(categorical: Any, names: Sequence[Any]) -> Iterable[int]:
    if np.isscalar(categorical):
        categorical = [categorical]
    chosen = [] if categorical is None else list(categorical)
    if any(isinstance(each, bool | np.bool_) for each in chosen):
        raise TypeError("categorical must list columns by name or number, not as a mask")
    numbers = set(chosen) - set(names)
    if unknown := [each for each in chosen if each in numbers and each not in range(len(names))]:
        raise InputError(f"categorical has {some_of(unknown)}, and X has no such column")
    named = set(chosen) - numbers
    return [j for j, name in enumerate(names) if name in named or j in numbers]


def _holds_categories(name: Any, dtype: Any, column: Array) -> bool:
    if dtype.name == "category":
        return True
    if column.dtype != object:
        return False
    kinds = _kinds(f"column {quoted(name)} of X", column)
    texts = [each for each in kinds if isinstance(each, str)]
    if texts and 2 * sum(map(_is_number, kinds)) > len(kinds):
        odd = some_of([each for each in texts if not _is_number(each)] or texts)
        raise InputError(
            f"column {quoted(name)} of X holds numbers, but also text such as {odd}: convert it "
            "with pandas.to_numeric, or list it in categorical="
        )
    return bool(texts)


def _is_number(value: Any) -> bool:
    try:
        float(value.replace(",", "") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        return False
    return True


def _kinds(where: str, column: Array) -> Collection[Any]:
    """The distinct values of a column, none of them missing."""
    kinds = dict.fromkeys(column.tolist())
    if any(map(checks.is_missing, kinds)):
        row = next(row for row, each in enumerate(column.tolist()) if checks.is_missing(each))
        raise InputError(f"{where} has a missing value at row {row}: fill it, or leave its row out")
    return kinds
