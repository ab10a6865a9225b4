"""A program that ends while its other threads are still at work."""

import atexit
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest

import vtrs_fast as vf
from tests.embedding.subjects import SUBJECTS, fit, load, many, scans, site


class SlowToGo:
    """Keeps the interpreter in its last stage, where a thread that wants the GIL is ended."""

    def __del__(self, sleep=time.sleep):
        sleep(0.3)


def leave_behind(*works, seconds=0.2):
    def repeat(work):
        while True:
            work()

    for work in works:
        threading.Thread(target=repeat, args=(work,), daemon=True).start()
    time.sleep(seconds)
    vf.slow_to_go = SlowToGo()


def leave_the_core_busy():
    rows = np.random.default_rng(0).random((5000, 4))
    leave_behind(
        partial(vf.relation, rows, 0.1, threads=2),
        partial(vf.build_rules, rows, rows[:, 0] > 0.5, 0.1, threads=1),
    )


def test_a_daemon_thread_may_be_in_the_core(host):
    host(leave_the_core_busy)


def leave_numpy_busy():
    from vtrs_fast.arrays import distinct_values, is_among

    values = np.random.default_rng(0).integers(1 << 40, size=100_000)
    leave_behind(partial(distinct_values, values), partial(is_among, values, values))


def test_a_daemon_thread_may_be_finding_distinct_values(host):
    host(leave_numpy_busy)


def leave_a_quantile_busy():
    from vtrs_fast._util.quantiles import quantile

    leave_behind(*[partial(quantile, np.arange(9.0), [0.3, 0.6])] * 8)


def test_a_daemon_thread_may_be_finding_quantiles(host):
    host(leave_a_quantile_busy)


def leave_a_subject_busy(folder, name):
    model, rows = load(name, folder).warmup(), scans(50_000)
    fit(name, site())
    leave_behind(partial(many, model, rows, 2), partial(fit, name, site(), 2))


@pytest.mark.slow
@pytest.mark.parametrize("name", SUBJECTS)
def test_daemon_threads_may_be_fitting_and_locating(host, models, name):
    host(leave_a_subject_busy, models, name)


def leave_the_compiler_busy(folder, seconds):
    leave_behind(load("mahalanobis", folder).warmup, seconds=float(seconds))


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [0.1, 0.8, 1.6])
def test_a_daemon_thread_may_be_compiling(host, models, tmp_path, seconds):
    host(leave_the_compiler_busy, models, seconds, NUMBA_CACHE_DIR=tmp_path)


def wait_for_a_daemon_at_exit(folder):
    def work():
        exiting.wait()
        load("mahalanobis", folder).warmup()

    exiting, worker = threading.Event(), threading.Thread(target=work, daemon=True)
    atexit.register(lambda: (exiting.set(), worker.join()))
    assert "vtrs_fast._util.exiting" not in sys.modules  # so its handler runs before the host's
    load("knn", folder).warmup()
    worker.start()


def test_an_exit_handler_may_wait_for_a_daemon_thread_s_first_fix(host, models):
    host(wait_for_a_daemon_at_exit, models)


def outlive_the_main_thread():
    from vtrs_fast._util.parallel import run_blocks

    def work():
        threading.main_thread().join()
        done = np.zeros(100, int)
        run_blocks(100, lambda a, b: (time.sleep(0.002), np.add.at(done, range(a, b), 1)), 2, 1)
        assert (done == 1).all()

    threading.Thread(target=work).start()


def test_a_thread_that_outlives_the_main_one_can_run_batches(host):
    host(outlive_the_main_thread)
