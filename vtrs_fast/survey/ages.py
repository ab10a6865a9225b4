"""Users' ages of readings, in any form that their scans may have."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array
from vtrs_fast.errors import InputError
from vtrs_fast.survey import tables
from vtrs_fast.survey._encode import OLDEST, to_age
from vtrs_fast.survey.names import ApNames
from vtrs_fast.survey.readings import Readings


def per_scan(ages: Any, scans: int) -> list[Any]:
    """The ages of each scan, from a list of them."""
    if isinstance(ages, Mapping | str) or not isinstance(ages, Iterable):
        raise TypeError(
            f"ages must be a table, or a list with a {{bssid: seconds}} mapping for each scan, "
            f"not {type(ages).__name__}"
        )
    listed = list(ages)
    if len(listed) != scans:
        raise InputError(f"there are ages for {len(listed):,} scans, but {scans:,} scans")
    return listed


def with_ages(readings: Readings, aps: Sequence[Any] | ApNames, ages: Any) -> Readings:
    """The readings, whose APs have these names, with ages from a table or a list of mappings."""
    if ages is None:
        return readings
    names = aps.names if isinstance(aps, ApNames) else aps
    if getattr(ages, "ndim", 0) != 2 and not hasattr(ages, "columns"):
        ages = per_scan(ages, len(readings))
        if all(each is None or isinstance(each, Mapping) for each in ages):
            finder = aps if isinstance(aps, ApNames) else ApNames(aps)
            return replace(readings, ages=_from_mappings(readings, finder, ages))
    rows, columns = readings.rows(), readings.aps
    width = len(names)
    if (named := tables.column_names(ages)) is not None:
        known = ApNames(named)
        columns = np.array([known.find(name) for name in names], np.int32)[columns]
        width = len(named)
        if len(columns) and (columns < 0).all():
            raise InputError("the columns of ages name none of the scans' APs")
    table = tables.as_table(ages, "ages")
    if table.shape != (len(readings), width):
        raise InputError(f"ages must have shape {(len(readings), width)}, not {table.shape}")
    table = table.tocsr() if tables.is_sparse(table) else table
    seconds = np.asarray(table[rows, columns] if len(rows) else (), np.float64).reshape(-1)
    seconds[(columns < 0) | np.isnan(seconds)] = 0
    for at in np.flatnonzero((seconds < 0) | (seconds > OLDEST))[:1]:
        to_age(float(seconds[at]), names[readings.aps[at]])  # raises
    return replace(readings, ages=seconds.astype(np.float32))


def _from_mappings(readings: Readings, names: ApNames, ages: Sequence[Any]) -> Array:
    seconds = np.zeros(len(readings.aps), np.float32)
    for row, given in enumerate(ages):
        if given:
            age_of = {names.find(name): to_age(age, name) for name, age in given.items()}
            heard = slice(*readings.offsets[row : row + 2])
            seconds[heard] = [age_of.get(ap, 0) for ap in readings.aps[heard].tolist()]
    return seconds
