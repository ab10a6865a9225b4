"""Rearrange the columns of readings: copy them to several APs, or average them into radios."""

import numpy as np

from vtrs_fast.arrays import Array, Ints
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.common.sparse import Sparse, entry_rows, membership, sorted_table, values_at


def picked(values: Array, indices: Array) -> Array:
    """Return `values[indices]`, where an index of -1 means none, and gives -1."""
    return np.append(values, values.dtype.type(-1))[indices]


def copied_columns(scans: Readings, sources: Array) -> tuple[Readings, Ints]:
    """Give AP j the readings of `sources[j]`. Also return the index of each reading's original.

    An AP whose source is negative is never heard.
    """
    numbered = scans.sparse(np.arange(1.0, len(scans.rss) + 1))
    copied = sorted_table(numbered @ membership(sources, scans.n_aps).T.tocsr())
    origin = copied.data.astype(np.int64) - 1
    ages = None if scans.ages is None else scans.ages[origin]
    return as_readings(copied, scans.rss[origin], ages), origin


def averaged_columns(scans: Readings, targets: Array, n_targets: int) -> Readings:
    """Give each target column the mean reading of its APs. A negative target drops an AP."""
    of_target = membership(targets, n_targets)
    counts = sorted_table(scans.sparse(np.ones(len(scans.rss))) @ of_target)
    sums = values_at(sorted_table(scans.sparse() @ of_target), entry_rows(counts), counts.indices)
    return as_readings(counts, sums / counts.data)


def as_readings(pattern: Sparse, rss: Array, ages: Array | None = None) -> Readings:
    """Make readings from a table with sorted rows, and a value for each of its entries."""
    offsets, aps = pattern.indptr.astype(np.int64), pattern.indices.astype(np.int32)
    return Readings(offsets, aps, np.ascontiguousarray(rss), pattern.shape[1], ages=ages)
