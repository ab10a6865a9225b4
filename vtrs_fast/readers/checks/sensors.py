"""Checking that columns called x, y and z are not a magnetometer's or an accelerometer's."""

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.checks.place_groups import SAMPLED_SCANS
from vtrs_fast.readers.chunk import Chunk
from vtrs_fast.readers.grouping import patterns
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions, listed_names
from vtrs_fast.readers.values.cells import NumberStyle
from vtrs_fast.text import some_of

_FEWEST_SCANS = 20  # to show how the points move
_STRONGEST_FIELD = 100  # microtesla; gravity, in m/s², is smaller too
_STEADY_SPREAD = 0.2  # the standard deviation of the vectors' lengths, over their median


def require_no_sensor(chunk: Chunk, options: ReadOptions, layout: Layout) -> None:
    """Refuse the file if x, y and z all jump about from scan to scan.

    Scattered positions in three dimensions jump about too. So the columns pass if they explain the
    readings, their vectors vary in length, and the file has no label.
    """
    is_stated = options.x is not None or options.y is not None
    if is_stated or len(chunk) < _FEWEST_SCANS or not chunk.columns.keys() >= {"x", "y", "z"}:
        return
    if len(chunk) > SAMPLED_SCANS:
        chunk = chunk.take(np.arange(len(chunk)) < SAMPLED_SCANS)
    axes = [chunk.columns[axis] for axis in "xyz"]
    style = NumberStyle.of(options, layout.decimal)
    x, y, z = (axis.numbers_or_none(style) for axis in axes)
    if x is None or y is None or z is None:
        return
    if not patterns.is_third_axis(x, y, z) or patterns.looks_like_position(x, y, z):
        return
    if patterns.stands_still(x, y):  # a ramp or a staircase has a height for each point
        return

    names = [axis.name for axis in axes]
    advice = [
        Advice("If they come from a sensor", {"ignore": listed_names(names)}),
        Advice("If they are a position", {"x": names[0], "y": names[1]}),
    ]
    cells = 3 * _thirds(x) + _thirds(y)  # of a grid of 3 by 3
    if not _has_steady_length(x, y, z) and patterns.explains_readings(chunk.readings, cells):
        if "label" not in chunk.columns:
            return
        advice.reverse()
    cause = f"the columns {some_of(names)} jump about from scan to scan, as a sensor's axes do"
    raise InputError(cause, advice)


def _has_steady_length(x: Floats, y: Floats, z: Floats) -> bool:
    """Whether the points lie on a small sphere, as gravity and the Earth's magnetic field do."""
    lengths = np.sqrt(x**2 + y**2 + z**2)
    usual = np.nanmedian(lengths)
    return bool(usual < _STRONGEST_FIELD and np.nanstd(lengths) < _STEADY_SPREAD * usual)


def _thirds(values: Floats) -> Indices:
    """Return 0, 1 or 2 for each value in the lowest, the middle or the highest third."""
    edges = np.nanquantile(values, [1 / 3, 2 / 3])
    return np.digitize(values, edges).astype(np.int32)
