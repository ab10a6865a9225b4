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


_gate = _Gate()
atexit.register(_gate.close)  # by then, only daemon threads are left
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
