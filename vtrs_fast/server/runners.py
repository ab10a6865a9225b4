"""Where the work of a request runs: on the event loop if it is brief, and otherwise on a thread."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar

# Parsing a body of this size takes less time than handing it to a thread.
_MAX_INLINE_BYTES = 16 << 10

# Each event loop needs a limiter of its own.
_thread_limiter: RunVar[CapacityLimiter] = RunVar("vtrs_thread_limiter")

_T = TypeVar("_T")


class Runner(Protocol):
    """Calls `work(*arguments)`, and returns its result."""

    async def __call__(self, work: Callable[..., _T], *arguments: Any) -> _T: ...


def runner_for(body: bytes) -> Runner:
    """The runner that suits a body of this size."""
    return run_inline if len(body) <= _MAX_INLINE_BYTES else run_on_thread


async def run_inline(work: Callable[..., _T], *arguments: Any) -> _T:
    """Run the work on the event loop, which is blocked meanwhile."""
    return work(*arguments)


async def run_on_thread(work: Callable[..., _T], *arguments: Any) -> _T:
    """Run the work on one of AnyIO's threads.

    Only one such call runs at a time, so the event loop competes with one thread for the GIL.
    """
    limiter = _thread_limiter.get(None)
    if limiter is None:
        limiter = CapacityLimiter(1)
        _thread_limiter.set(limiter)
    return await to_thread.run_sync(work, *arguments, limiter=limiter)
