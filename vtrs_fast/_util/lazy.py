"""Values that are made on first use, safely under threads and forks."""

import os
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class Once(Generic[_T]):
    """Calls a function until it has succeeded once. Other threads wait for its result."""

    def __init__(self, make: Callable[[], _T]) -> None:
        self._make = make
        # Each process has its own lock, since a fork may copy one that is held.
        self._locks: dict[int, threading.Lock] = {}

    def __call__(self) -> _T:
        with self._locks.setdefault(os.getpid(), threading.Lock()):
            value = self._make()
            self._make = lambda: value  # This also frees what the function held.
            return value


class lazy(Generic[_T]):
    """`cached_property`, without the lock that Python 3.11 shares among all instances."""

    def __init__(self, make: Callable[[Any], _T]) -> None:
        self._make = make
        self.__doc__ = make.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> _T:
        if instance is None:
            return self  # type: ignore[return-value]
        # The stored value hides this descriptor. If two threads get here, both return the first.
        made = self._make(instance)
        value: _T = instance.__dict__.setdefault(self._make.__name__, made)
        return value
