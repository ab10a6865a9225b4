"""Refusing an allocation that would get the process killed."""

import math

import numpy as np
from numpy.typing import DTypeLike

from vtrs_fast._util.cgroups import memory_limit
from vtrs_fast.arrays import Array
from vtrs_fast.errors import LimitError

CACHE_LINE = 64  # bytes
# Smaller allocations are not checked, since asking the system takes longer than filling them.
_MAX_UNCHECKED_BYTES = 64 << 20


def available_bytes() -> int:
    """The memory that this process can still use, within a container's limit and `ulimit -v`."""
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
    """Raise `LimitError` unless `size` more bytes are free. Its message has `what` and `remedy`."""
    if size <= _MAX_UNCHECKED_BYTES:
        return
    available = available_bytes()
    if size > available:
        raise LimitError(
            f"{what} needs {size / 1e9:,.2f} GB of memory, "
            f"and {available / 1e9:,.2f} GB is available: {remedy}"
        )


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array of zeros that starts on a cache line, so that no vector load crosses two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    require_memory(size, "the model's index", "fit on fewer places or APs")
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
