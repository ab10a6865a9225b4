"""Refusing an allocation that would get the process killed."""

import math
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from vtrs_fast.arrays import Array
from vtrs_fast.errors import LimitError

CACHE_LINE = 64
_ALWAYS_FITS = 64 << 20  # asking the system would take longer than filling this much
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """What this process can still fill: free memory, within a container's limit and `ulimit -v`."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # absent, or "max"
            room.append(int(Path(path).read_text()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS"):
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            room.append(limit - used.vms)
    return max(0, int(min(room)))


def require_memory(size: int, what: str, remedy: str) -> None:
    """Raise `LimitError` unless `size` more bytes, needed for `what`, are at hand."""
    if size > _ALWAYS_FITS and size > (available := available_bytes()):
        raise LimitError(
            f"{what} needs {size / 1e9:,.2f} GB of memory, "
            f"and {available / 1e9:,.2f} GB is available: {remedy}"
        )


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    require_memory(size, "the model's index", "fit on fewer places or APs")
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)
