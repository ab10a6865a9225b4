"""Running the filter over the scans of many devices."""

from typing import NamedTuple

import numpy as np

from vtrs_fast._util.memory import require_memory
from vtrs_fast._util.parallel import run_blocks
from vtrs_fast.arrays import Array, Floats, Indices, Ints
from vtrs_fast.methods.protocol import NO_AGES
from vtrs_fast.runtime.kernels import Kernel, bind
from vtrs_fast.survey.fields import as_text
from vtrs_fast.survey.places import group_rows, in_order
from vtrs_fast.tracking.layout import ANSWER_COLUMNS, CANDIDATES, TRACK_SIZE, Constants, Ground
from vtrs_fast.tracking.pace import in_seconds

NO_TRAIL = np.zeros((0, TRACK_SIZE + 1))


class Log(NamedTuple):
    """Scans as the filter takes them: their readings, candidates and own answers."""

    times: Floats
    offsets: Ints
    aps: Indices
    rss: Floats
    ages: Array  # empty if there are none
    places: Indices
    shares: Array
    answers: Floats

    @classmethod
    def blank(cls, scans: int) -> "Log":
        readings = np.zeros(scans + 1, np.int64), np.zeros(0, np.int32), np.zeros(0), NO_AGES
        shape = scans, CANDIDATES
        candidates = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        return cls(np.zeros(scans), *readings, *candidates, np.zeros((scans, ANSWER_COLUMNS)))


class DeviceRows(NamedTuple):
    """Device n has the scans `rows[starts[n]:starts[n + 1]]`, in the order to follow them."""

    starts: Ints
    rows: Ints


def by_device(device: Array | None, times: Floats) -> DeviceRows:
    """Each device's rows by time."""
    if device is not None and device.dtype.kind == "f":
        device = as_text(device)  # the scans that name no device are one device's
    number, first = group_rows((device,), len(times))
    rows = in_order(len(times), number, in_seconds(times))
    return DeviceRows(np.append(0, np.bincount(number, minlength=len(first)).cumsum()), rows)


def bind_filter(ground: Ground, constants: Constants | None = None) -> Kernel:
    """`kernels.follow` for one site."""
    rows = np.zeros(0, np.int64)
    like = np.zeros((0, TRACK_SIZE)), rows, rows, *Log.blank(0), NO_TRAIL
    return bind("vtrs_fast.tracking.kernels:follow", ground, constants or Constants(), like=like)


def follow_all(
    follow: Kernel, tracks: Floats, devices: DeviceRows, log: Log, smooth: bool, threads: int | None
) -> None:
    """Carry each device's track on, and revise the log's answers."""

    def work(first: int, end: int) -> None:
        starts, trail = devices.starts[first : end + 1], NO_TRAIL
        if smooth:
            shape = np.diff(starts).max(), NO_TRAIL.shape[1]
            require_memory(8 * shape[0] * shape[1], "smoothing a device's scans", "split its log")
            trail = np.empty(shape)
        follow(tracks[first:end], starts, devices.rows, *log, trail, release_gil=True)

    if len(tracks):
        run_blocks(len(tracks), work, threads, first=1)
