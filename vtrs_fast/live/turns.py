"""Scans wait a moment for each other, and are then tracked in a row."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

_GAP_SECONDS = 0.005

_T = TypeVar("_T")


class Turns:
    """Runs work on the event loop, at once if it is quiet, and else with the next batch.

    HTTP's work between two scans would push the model and its kernels out of the CPU's caches.
    """

    def __init__(self) -> None:
        self._waiting: list[tuple[asyncio.Future[Any], Callable[..., Any], tuple[Any, ...]]] = []
        self._next = -float("inf")

    def run(self, work: Callable[..., _T], *arguments: Any) -> "asyncio.Future[_T]":
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_later(max(self._next - loop.time(), 0), self._run_all, loop)
        self._waiting.append((outcome := loop.create_future(), work, arguments))
        return outcome

    def _run_all(self, loop: asyncio.AbstractEventLoop) -> None:
        waiting, self._waiting, self._next = self._waiting, [], loop.time() + _GAP_SECONDS
        for outcome, work, arguments in waiting:
            if not outcome.cancelled():
                try:
                    outcome.set_result(work(*arguments))
                except Exception as error:
                    outcome.set_exception(error)
        del waiting, outcome  # or an error and this frame would keep each other, and every body
