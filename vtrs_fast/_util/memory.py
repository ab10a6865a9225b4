"""Refusing an allocation that would get the process killed."""

import math

import numpy as np
from numpy.typing import DTypeLike

from vtrs_fast._util.cgroups import memory_limit
from vtrs_fast.arrays import Array
from vtrs_fast.errors import LimitError

CACHE_LINE = 64
_ALWAYS_FITS = 64 << 20  # asking the system would take longer than filling this much


def available_bytes() -> int:
    """What this process can still fill: free memory, within a container's limit and `ulimit -v`."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    free = [psutil.virtual_memory().available]
    container_limit = memory_limit()
    if container_limit is not None:
        free.append(container_limit - used.rss)
    if hasattr(psutil, "RLIMIT_AS"):
        limit, _ = process.rlimit(psutil.RLIMIT_AS)
        if limit != psutil.RLIM_INFINITY:
            free.append(limit - used.vms)
    return max(0, int(min(free)))


def require_memory(size: int, what: str, remedy: str) -> None:
    """Raise `LimitError` unless `size` more bytes, needed for `what`, are at hand."""
    if size <= _ALWAYS_FITS:
        return
    available = available_bytes()
    if size > available:
        raise LimitError(
            f"{what} needs {size / 1e9:,.2f} GB of memory, "
            f"and {available / 1e9:,.2f} GB is available: {remedy}"
        )


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    require_memory(size, "the model's index", "fit on fewer places or APs")
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
