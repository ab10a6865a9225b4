"""Spreading serial kernels over the cores, safely across fork and Ctrl-C."""

import os
from _thread import start_new_thread
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain, islice
from threading import Lock, Thread, get_ident, main_thread
from time import perf_counter
from typing import TypeVar

from vtrs_fast._util.build import core
from vtrs_fast.scalars import whole_number

_BLOCK_SECONDS = 0.02  # Ctrl-C is seen between blocks
_SERIAL_SECONDS = 0.0002  # less work than this does not repay a thread's start
_LAST_SECONDS = 0.0001  # nor less than this another block's
_GROWTH = 16  # a few cheap rows must not set the size of a huge block

_T = TypeVar("_T")
_Item = TypeVar("_Item")


def thread_count(threads: int | None) -> int:
    """The threads to use: as asked, or else what OpenMP's limits and the CPU affinity allow."""
    if threads is None:
        affinity = getattr(os, "sched_getaffinity", None)
        cores = len(affinity(0)) if affinity else os.cpu_count() or 1
        return max(1, min(core.max_threads(), cores))
    return min(whole_number("threads", threads, 1), 4 * (os.cpu_count() or 1))


def budget(threads: int | None) -> tuple[int, bool]:
    """The threads of a native call, and whether it can see signals, as only the main thread can."""
    return thread_count(threads), get_ident() == main_thread().ident


@contextmanager
def on_new_thread(work: Callable[[], _T]) -> Iterator[Future[_T]]:
    """Start the work, and wait for it as the block ends.

    A thread pool would refuse it once the main thread has ended, though others may go on for long.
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
        run()
    try:
        yield outcome
    finally:
        if thread.ident:
            thread.join()


def map_ahead(work: Callable[[_Item], _T], items: Iterable[_Item], threads: int) -> Iterator[_T]:
    """`map`, with the next few items under way meanwhile. `work` should release the GIL."""
    items = iter(items)
    first = list(islice(items, 2 * (threads > 1)))
    if len(first) < 2:
        yield from map(work, chain(first, items))
        return
    running: deque[tuple[ExitStack, Future[_T]]] = deque()

    def oldest() -> _T:
        thread, outcome = running.popleft()
        thread.close()
        return outcome.result()

    try:
        for item in chain(first, items):
            thread = ExitStack()
            running.append((thread, thread.enter_context(on_new_thread(partial(work, item)))))
            if len(running) > threads:
                yield oldest()
        while running:
            yield oldest()
    finally:
        for thread, _ in running:
            thread.close()


class _Blocks:
    """Hands out consecutive ranges of rows, sized from the pace of the ones before."""

    def __init__(
        self, rows: int, work: Callable[[int, int], object], first: int, most: int
    ) -> None:
        self.rows = rows
        self._most = most
        self.next = 0
        self._work = work
        self._size = first
        self._lock = Lock()
        self.seconds_a_row = 0.0
        self.failure: BaseException | None = None

    def run_one(self, parts: int) -> bool:
        """Run a block of at most 1/parts of what is left; False if nothing is."""
        with self._lock:
            start = self.next
            stop = self.next = start + min(self._size, self._most, -(-(self.rows - start) // parts))
        if start == stop:
            return False
        began = perf_counter()
        self._work(start, stop)
        self.seconds_a_row = max(perf_counter() - began, 1e-9) / (stop - start)
        self._size = max(1, min(_GROWTH * self._size, int(_BLOCK_SECONDS / self.seconds_a_row)))
        return True

    def seconds_left(self) -> float:
        return (self.rows - self.next) * self.seconds_a_row

    def drain(self, threads: int) -> None:
        try:
            # Blocks shrink toward the end, so that the threads finish together.
            while self.run_one(threads if self.seconds_left() > _LAST_SECONDS else 1):
                pass
        finally:
            with self._lock:
                self.next = self.rows

    def help(self, threads: int, busy: Lock) -> None:
        try:
            self.drain(threads)
        except BaseException as error:
            self.failure = error
        finally:
            busy.release()


def run_blocks(
    rows: int,
    work: Callable[[int, int], object],
    threads: int | None,
    first: int = 32,
    most: int | None = None,
) -> None:
    """Call `work(start, stop)`, which should release the GIL, over all of `range(rows)`.

    The first block has `first` rows, and none has over `most`: set it if some rows may cost far
    more than others. The threads live for this call only: a pool that outlived it would hang a
    forked child.
    """
    threads = thread_count(threads)
    blocks = _Blocks(rows, work, first, most or rows)
    blocks.run_one(1)
    threads = min(threads, max(rows // first, 1), 1 + int(blocks.seconds_left() / _SERIAL_SECONDS))
    with ExitStack() as helpers:
        with suppress(RuntimeError):  # the interpreter is exiting, or has no thread to spare
            for _ in range(threads - 1):
                (busy := Lock()).acquire()
                # `Thread.start` would wait for the thread, which can take longer than the job.
                start_new_thread(blocks.help, (threads, busy))
                helpers.callback(busy.acquire)
        blocks.drain(threads)
    if blocks.failure is not None:
        raise blocks.failure
