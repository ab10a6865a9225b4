import signal
import time

import numpy as np
import pytest

import vtrs_fast as vf

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")


class Alarm(Exception):
    pass


@pytest.fixture
def alarm():
    def ring(*_):
        raise Alarm

    before = signal.signal(signal.SIGALRM, ring)
    yield lambda seconds: signal.setitimer(signal.ITIMER_REAL, seconds)
    signal.setitimer(signal.ITIMER_REAL, 0)
    signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_ends_minutes_of_work_and_leaves_the_core_usable(alarm, threads):
    X = np.random.default_rng(0).random((400_000, 4))
    alarm(0.3)
    began = time.thread_time()
    with pytest.raises(Alarm):
        vf.build_rules(X, np.arange(len(X)) % 2, 10, threads=threads)
    assert time.thread_time() - began < 0.3 + 0.2
    assert vf.relation(X[:2000], 10, threads=threads).nnz == 2000**2


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_ends_the_screening_of_a_wide_table(alarm, threads):
    X = np.random.default_rng(0).random((100_000, 60))
    alarm(1)
    began = time.thread_time()
    with pytest.raises(Alarm):
        vf.relation(X, 0.6, threads=threads)
    assert time.thread_time() - began < 1 + 0.2


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_ends_a_reduct(alarm, threads):
    rng = np.random.default_rng(0)
    X, y = rng.random((60_000, 30)), rng.integers(0, 2, 60_000)
    alarm(1.5)
    began = time.thread_time()
    with pytest.raises(Alarm):
        vf.reduct(X, y, 1, size=30, threads=threads)
    assert time.thread_time() - began < 1.5 + 0.2
