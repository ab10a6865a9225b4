"""Picking scans and readings, against the same on a dense table."""

import numpy as np
import pytest

import vtrs_fast as vf

WALKED = vf.simulate(walks_per_floor=1, dropout=0.9, stale=0.2)


def tables(readings):
    ages = readings.sparse(readings.ages).toarray()
    return np.stack([np.nan_to_num(readings.dense()), ages], axis=-1)


@pytest.mark.parametrize(
    "rows", [[3, 3, 0], [-1, 2], [], slice(None, None, -7), slice(5, 2), np.arange(60) % 3 == 1]
)
def test_scans_are_picked_as_numpy_picks_rows(rows):
    assert np.array_equal(tables(WALKED.readings.take(rows)), tables(WALKED.readings)[rows])


@pytest.mark.parametrize("rows", [[60], [-61], [True, False]])
def test_rows_that_are_not_there_are_refused(rows):
    with pytest.raises(IndexError):
        WALKED.readings.take(rows)


@pytest.mark.parametrize("loudest", [-200, -70, 0])
def test_marked_readings_stay(loudest):
    readings, whole = WALKED.readings, tables(WALKED.readings)
    kept = readings.where(readings.rss <= loudest)
    assert np.array_equal(tables(kept), whole * (whole[..., :1] <= loudest))


def test_fresh_readings_are_counted():
    readings = vf.simulate(walks_per_floor=1, stale=0.9).readings
    assert readings.fresh_counts().tolist() == readings.fresh().counts.tolist()
    assert readings.fresh_counts().sum() < readings.counts.sum()
