"""Ctrl-C. A timer's signal stands in for the key, since it can come at every moment of the work."""

import signal
import time
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

import vtrs_fast as vf
from tests.embedding.subjects import METHODS, SUBJECTS, answers, fit, load, many, site, table

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")

PROMISE = 0.2


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def longest_deafness(work, seconds):
    """Repeat the work, and interrupt it after `seconds` of CPU time.

    Gives the longest stretch without a look at signals, the final unwinding included. A stretch
    counts by the lesser of wall and CPU time, so that a busy machine does not lengthen it.
    """
    looks = [clocks()]

    def look(*_):
        looks.append(clocks())
        if looks[-1][1] - looks[0][1] > seconds:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.005)

    def repeat():
        look()
        while looks[-1][1] - looks[0][1] <= seconds:
            work()

    signal.signal(signal.SIGALRM, look)
    with pytest.raises(KeyboardInterrupt):
        repeat()
    return max(min(after - before) for before, after in pairwise([*looks, clocks()]))


def keeps_the_promise(work, seconds):
    """A call that never looks is long every time, unlike a stall of the machine."""
    return any(longest_deafness(work, seconds) < PROMISE for _ in range(3))


def interrupt_native_code():
    import hashlib

    # One call that never looks, to show that the measure can tell.
    deaf = partial(hashlib.pbkdf2_hmac, "sha512", b"", b"")
    assert any(longest_deafness(partial(deaf, 1 << bits), 0.01) > PROMISE for bits in (19, 21, 23))
    rows = np.random.default_rng(0).random((150_000, 12))
    labels = np.arange(len(rows)) % 50
    expected = vf.relation(rows[:2000], 0.4).nnz
    for threads in (1, 2):
        for work in (
            partial(vf.relation, rows, 0.35, threads=threads),
            partial(vf.build_rules, rows, labels, 0.6, threads=threads),
        ):
            assert keeps_the_promise(work, 1), (work.func, threads)
    assert vf.relation(rows[:2000], 0.4).nnz == expected


@pytest.mark.slow
def test_the_rough_set_core_answers_at_once(host):
    host(interrupt_native_code)


def interrupt_batches():
    survey = site(places=3000, scans=4)
    rows = np.resize(table(survey) - 0.5, (500_000, len(survey.aps)))
    for name in SUBJECTS:
        model = fit(name, site(places=400, scans=2) if name == "dnn-knn" else survey)
        expected = answers(model)
        for threads in (1, 2):
            assert keeps_the_promise(partial(many, model, rows, threads), 0.3), (name, threads)
        assert answers(model) == expected, name


@pytest.mark.usefixtures("models")
@pytest.mark.slow
def test_a_batch_answers_at_once_and_leaves_the_model_whole(host):
    host(interrupt_batches)


def interrupt_fits(folder):
    survey = vf.simulate(floors=4, aps_per_floor=10, places_per_floor=1000, scans_per_place=25)
    for name in METHODS:
        fit(name, site())
        assert keeps_the_promise(partial(vf.fit, survey, name), 1.2), name
        assert answers(fit(name, site())) == answers(load(name, folder)), name


@pytest.mark.slow
def test_a_fit_answers_at_once_and_can_be_run_again(host, models):
    host(interrupt_fits, models, PYTHONWARNINGS="ignore::UserWarning")
