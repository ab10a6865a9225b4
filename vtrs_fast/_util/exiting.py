"""Letting a process exit while a daemon thread uses a library that would abort it.

LLVM's and PyTorch's code may not be running when the interpreter ends. Our own code may.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident


class _Gate:
    """Lets threads in until it is closed. Closing it waits for those inside."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = Condition()
        self._inside: set[int] = set()
        self._closed_by: int | None = None

    def enter(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed_by in (None, get_ident()))
            self._inside.add(get_ident())

    def leave(self) -> None:
        with self._changed:
            self._inside.discard(get_ident())
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed_by = get_ident()
            self._changed.wait_for(lambda: not self._inside)


class _CloseAfterExitHandlers:
    """An exit handler that closes the gate only after all other handlers have run.

    The host's handlers may wait for threads that still need the gate. Python releases the handlers
    once the last has run, which calls `__del__`.
    """

    _exiting = False  # a forked worker releases them too, without running them

    def __call__(self) -> None:
        self._exiting = True

    def __del__(self) -> None:
        if self._exiting:
            _gate.close()


_gate = _Gate()
atexit.register(_CloseAfterExitHandlers())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_gate.reset)


@contextmanager
def delaying_exit() -> Iterator[None]:
    """An exit waits for this block. Once an exit has begun, other threads never enter one."""
    try:
        _gate.enter()
        yield
    finally:
        _gate.leave()
