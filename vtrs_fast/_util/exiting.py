"""Letting a process exit while a daemon thread uses a library that would abort it.

LLVM's and PyTorch's code may not be running when the interpreter ends. Our own code may.
"""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition, get_ident


class _Gate:
    def __init__(self) -> None:
        self.changed = Condition()
        self.inside: set[int] = set()
        self.exiting_thread: int | None = None

    def close(self) -> None:
        with self.changed:
            self.exiting_thread = get_ident()
            self.changed.wait_for(lambda: not self.inside)


class _AfterEveryHandler:
    """The host's exit handlers may wait for its threads. Python drops all once the last has run."""

    exiting = False  # it also drops them, unrun, in a forked worker

    def __call__(self) -> None:
        self.exiting = True

    def __del__(self) -> None:
        if self.exiting:
            _gate.close()


_gate = _Gate()
atexit.register(_AfterEveryHandler())
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Gate.__init__(_gate))


@contextmanager
def delaying_exit() -> Iterator[None]:
    """An exit waits for this block. Once it has begun, other threads never enter one."""
    try:
        with _gate.changed:
            _gate.changed.wait_for(lambda: _gate.exiting_thread in (None, get_ident()))
            _gate.inside.add(get_ident())
        yield
    finally:
        with _gate.changed:
            _gate.inside.discard(get_ident())
            _gate.changed.notify_all()
