"""A sample of each AP's readings, for the checks that would be slow on them all."""

from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices, Ints
from vtrs_fast.survey import _native
from vtrs_fast.survey.readings import Readings


class ReadingSample(NamedTuple):
    """An entry for each sampled reading, in the order of the scans."""

    scans: Ints
    aps: Indices
    rss: Floats


def sampling_strides(times_heard: Ints, sample_size: int) -> Ints:
    """For each AP, the step between sampled readings that leaves at most about `sample_size`."""
    rounded_up = (times_heard + sample_size - 1) // sample_size
    return np.maximum(rounded_up, 1)


def sample_readings(readings: Readings, strides: Ints) -> ReadingSample:
    """Each AP's first reading, and about one in `strides[ap]` of its later ones."""
    indices = _native.sample_readings(readings, strides)
    scans = np.searchsorted(readings.offsets, indices, "right") - 1
    return ReadingSample(scans, readings.aps[indices], readings.rss[indices])
