"""A lock that is safe to keep in a module of a process that may fork."""

import os
import threading
from contextlib import AbstractContextManager


class ForkSafeLock:
    """A lock for a `with` statement, which a forked child always finds released.

    A child has only the thread that forked. An ordinary lock that another thread held at that
    moment would stay locked in the child for ever.
    """

    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.Lock()

    def held(self) -> AbstractContextManager[object]:
        """The lock to enter, as in `with lock.held():`."""
        return self._lock
