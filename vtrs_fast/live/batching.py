"""Tracking the scans of many requests in one batch.

The HTTP work between two scans would push the model out of the CPU's caches. So when the server is
busy, scans wait a few milliseconds for each other, and are then tracked one after another.
"""

import asyncio
import math
from collections.abc import Callable
from typing import Any, TypeVar

_SECONDS_BETWEEN_BATCHES = 0.005

_T = TypeVar("_T")
# The future for the result, the function, and its arguments.
_Call = tuple[asyncio.Future[Any], Callable[..., Any], tuple[Any, ...]]


class Batcher:
    """Runs calls on the event loop, in their order. After a quiet time, a call does not wait."""

    def __init__(self) -> None:
        self._waiting: list[_Call] = []
        self._next_batch_time = -math.inf

    def run(self, work: Callable[..., _T], *arguments: Any) -> asyncio.Future[_T]:
        """Add `work(*arguments)` to the next batch."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            delay = max(self._next_batch_time - loop.time(), 0)
            loop.call_later(delay, self._run_batch, loop)
        future = loop.create_future()
        self._waiting.append((future, work, arguments))
        return future

    def _run_batch(self, loop: asyncio.AbstractEventLoop) -> None:
        batch = self._waiting
        self._waiting = []
        self._next_batch_time = loop.time() + _SECONDS_BETWEEN_BATCHES
        for future, work, arguments in batch:
            if future.cancelled():
                continue
            try:
                future.set_result(work(*arguments))
            except Exception as error:
                future.set_exception(error)
        # An error's traceback refers to this frame, and these variables refer to the error. That
        # cycle would keep every body of the batch in memory until a garbage collection.
        del batch, future
