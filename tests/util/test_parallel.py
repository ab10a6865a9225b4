import os
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import vtrs_fast as vf
from vtrs_fast._util.parallel import run_blocks, thread_count


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("rows", [0, 1, 33, 5000])
def test_each_row_is_done_once(rows, threads):
    done = np.zeros(rows, int)

    def work(start, stop):
        time.sleep(1e-4)
        done[start:stop] += 1

    run_blocks(rows, work, threads)
    assert (done == 1).all()


def test_blocks_keep_to_their_limit():
    sizes = []
    run_blocks(10_000, lambda start, stop: sizes.append(stop - start), 1, first=500, most=100)
    assert sizes == [100] * 100


def test_slow_work_is_shared_and_none_of_it_outlives_the_call():
    workers, done, caller = set(), [], threading.get_ident()

    def work(start, stop):
        workers.add(threading.get_ident())
        time.sleep(0.001 * (stop - start) + 0.2 * (threading.get_ident() != caller))
        done.extend(range(start, stop))

    run_blocks(300, work, 2, first=1)
    assert (len(workers), len(done)) == (2, 300)


@pytest.mark.parametrize("on_main_thread", [True, False])
def test_a_failure_stops_the_rest(on_main_thread):
    done = []

    def work(start, stop):
        if start and (threading.get_ident() == threading.main_thread().ident) == on_main_thread:
            raise ZeroDivisionError
        time.sleep(0.001 * (stop - start))
        done.extend(range(start, stop))

    with pytest.raises(ZeroDivisionError):
        run_blocks(20_000, work, 2, first=1)
    assert len(done) < 5000  # seconds of work; the other thread only ends its block


def test_with_no_thread_to_spare_the_caller_does_it_all(monkeypatch):
    def refuse(*_):
        raise RuntimeError("can't start new thread")

    def work(start, stop):
        time.sleep(0.002)
        done.extend(range(start, stop))

    done = []
    monkeypatch.setattr(threading.Thread, "start", refuse)
    run_blocks(100, work, 3, first=1)
    assert done == list(range(100))


@pytest.mark.skipif(not vf.build_info()["openmp"], reason="a serial build has no OpenMP to limit")
def test_threadpoolctl_sets_the_default_only():
    with threadpool_limits(1):
        assert (thread_count(None), thread_count(2)) == (1, 2)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_sets_the_default():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert thread_count(None) == 1
    finally:
        os.sched_setaffinity(0, cores)
