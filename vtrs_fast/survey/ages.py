"""Attaching users' ages to readings. An age is the number of seconds since the AP was heard."""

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


def per_scan(ages: Any, n_scans: int) -> list[Any]:
    """The user's ages as a list, checked to have an item for each scan."""
    if isinstance(ages, Mapping | str) or not isinstance(ages, Iterable):
        raise TypeError(
            f"ages must be a table, or a list with a {{bssid: seconds}} mapping for each scan, "
            f"not {type(ages).__name__}"
        )
    listed = list(ages)
    if len(listed) != n_scans:
        raise InputError(f"there are ages for {len(listed):,} scans, but {n_scans:,} scans")
    return listed


def with_ages(readings: Readings, aps: Sequence[Any] | ApNames, ages: Any) -> Readings:
    """The readings with ages, from a table or a list of mappings. A missing age counts as 0.

    `aps` has the names of the readings' APs.
    """
    if ages is None:
        return readings
    is_table = getattr(ages, "ndim", 0) == 2 or hasattr(ages, "columns")
    if not is_table:
        ages = per_scan(ages, len(readings))
        if all(item is None or isinstance(item, Mapping) for item in ages):
            ap_names = aps if isinstance(aps, ApNames) else ApNames(aps)
            return replace(readings, ages=_from_mappings(readings, ap_names, ages))
    names = aps.names if isinstance(aps, ApNames) else aps
    return replace(readings, ages=_from_table(readings, names, ages))


def _from_mappings(readings: Readings, aps: ApNames, ages: Sequence[Any]) -> Array:
    seconds = np.zeros(len(readings.aps), np.float32)
    for row, mapping in enumerate(ages):
        if mapping:
            age_of_ap = {aps.find(name): to_age(age, name) for name, age in mapping.items()}
            span = readings.span(row)
            seconds[span] = [age_of_ap.get(ap, 0) for ap in readings.aps[span].tolist()]
    return seconds


def _from_table(readings: Readings, aps: Sequence[Any], ages: Any) -> Array:
    """Each reading's cell of the table. Named columns are matched to the APs by name."""
    rows = readings.rows()
    columns = readings.aps
    n_columns = len(aps)
    column_names = tables.column_names(ages)
    if column_names is not None:
        table_aps = ApNames(column_names)
        column_of_ap = np.array([table_aps.find(name) for name in aps], np.int32)
        columns = column_of_ap[readings.aps]
        n_columns = len(column_names)
        if len(columns) and (columns < 0).all():
            raise InputError("the columns of ages name none of the scans' APs")

    table = tables.as_table(ages, "ages")
    if table.shape != (len(readings), n_columns):
        raise InputError(f"ages must have shape {(len(readings), n_columns)}, not {table.shape}")
    if not len(rows):
        return np.zeros(0, np.float32)
    if tables.is_sparse(table):
        table = table.tocsr()
    seconds = np.asarray(table[rows, columns], np.float64).reshape(-1)
    seconds[(columns < 0) | np.isnan(seconds)] = 0

    is_invalid = (seconds < 0) | (seconds > OLDEST)
    if is_invalid.any():
        index = is_invalid.argmax()
        to_age(float(seconds[index]), aps[readings.aps[index]])  # This raises the usual error.
    return seconds.astype(np.float32)
