"""Readings under other columns: copied to several APs, or averaged into radios."""

import numpy as np

from vtrs_fast.arrays import Array, Ints
from vtrs_fast.survey.readings import Readings
from vtrs_fast.upkeep.sparse import Sparse, membership, sorted_table


def copied_columns(scans: Readings, sources: Array) -> tuple[Readings, Ints]:
    """The scans with AP j reading as `sources[j]` did, and the reading that each one copies.

    An AP whose source is negative is never heard.
    """
    numbered = scans.sparse(np.arange(1.0, len(scans.rss) + 1))
    copied = sorted_table(numbered @ membership(sources, scans.n_aps).T.tocsr())
    origin = copied.data.astype(np.int64) - 1
    ages = None if scans.ages is None else scans.ages[origin]
    return as_readings(copied, scans.rss[origin], ages), origin


def averaged_columns(scans: Readings, targets: Array, n_targets: int) -> Readings:
    """The scans with each target reading the mean of its APs. A negative target drops an AP."""
    counts_and_sums = scans.sparse(1 + 1j * scans.rss) @ membership(targets, n_targets)
    table = sorted_table(counts_and_sums)
    return as_readings(table, table.data.imag / table.data.real)


def as_readings(pattern: Sparse, rss: Array, ages: Array | None = None) -> Readings:
    """A value for each entry of a table whose rows are sorted."""
    offsets, aps = pattern.indptr.astype(np.int64), pattern.indices.astype(np.int32)
    return Readings(offsets, aps, np.ascontiguousarray(rss), pattern.shape[1], ages=ages)
