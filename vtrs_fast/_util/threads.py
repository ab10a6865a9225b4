"""How many threads to use. The library starts its own threads only through this module."""

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from threading import Thread
from typing import TypeVar

import vtrs_fast._core as core
from vtrs_fast._util.cgroups import cpu_quota

_T = TypeVar("_T")


def default_thread_count() -> int:
    """The most threads that OpenMP's limit, the CPU affinity and a container's quota all allow."""
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    else:
        cores = os.cpu_count() or 1
    return max(1, min(core.max_threads(), cores, _cores_in_quota() or cores))


@cache  # reading it takes longer than a small batch does
def _cores_in_quota() -> int | None:
    quota = cpu_quota()
    return None if quota is None else math.ceil(quota)


@contextmanager
def on_new_thread(work: Callable[[], _T]) -> Iterator[Future[_T]]:
    """Start the work, and wait for it as the block ends.

    There is no pool, for two reasons. One that outlived the call would hang a forked child. And
    Python's pools refuse work once the main thread has ended, even if other threads still run.
    """
    outcome = Future[_T]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = Thread(target=run)
    try:
        thread.start()
    except RuntimeError:  # the interpreter is exiting, or the system has no thread to spare
        outcome.set_result(work())
    try:
        yield outcome
    finally:
        if thread.ident:
            thread.join()


def start_daemon(work: Callable[[], object], name: str) -> None:
    """Start work that outlives the call, such as watching a file. An exit does not wait for it."""
    Thread(target=work, name=name, daemon=True).start()
