"""Races between us and the peers, summed up as a table of ratios."""

import gc
import statistics
import time

import pytest

from benchmarks.markdown import table
from tests.support.sites import data_dir

__all__ = ["data_dir"]

_SLOW_SECONDS = 2.0  # a peer this slow runs once
_BUDGET_SECONDS = 0.6
_SETTLE_SECONDS = 0.03  # idle OpenMP threads spin for a while, and would slow the next runner
_RESULTS = pytest.StashKey[list]()


def _timed(run):
    began = time.perf_counter()
    answer = run()
    return time.perf_counter() - began, answer


def _warm_up(run):
    """The answer, the time of a first call, and how many rounds fit the budget."""
    gc.collect()
    time.sleep(_SETTLE_SECONDS)
    seconds, answer = _timed(run)
    return answer, seconds, max(3, min(200, int(_BUDGET_SECONDS / seconds)))


def _duration(seconds):
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6))
    unit, size = next((each for each in units if seconds >= each[1]), units[-1])
    return f"{seconds / size:.3g} {unit}"


@pytest.fixture
def race(benchmark, request):
    """`race(work, ours, peers, target=None, per=1)` times `ours()` and each of `{name: peer}`.

    It returns `(our answer, {name: answer})` for the test to check, and adds a row for each peer
    to the closing table. Times are medians after a warm-up, divided by `per`, the scans or calls
    in one run. `target` is the least ratio wanted; it is printed, never asserted.
    """

    def run(work, ours, peers, target=None, per=1):
        ours()
        answer, _, rounds = _warm_up(ours)
        benchmark.pedantic(ours, rounds=rounds)
        answers = {}
        for name, peer in peers.items():
            answers[name], seconds, rounds = _warm_up(peer)
            if seconds < _SLOW_SECONDS:
                seconds = statistics.median(_timed(peer)[0] for _ in range(rounds))
            benchmark.extra_info[name] = seconds
            if benchmark.stats:
                our_seconds = benchmark.stats["median"]
                row = (work, our_seconds / per, name, seconds / per, target)
                request.config.stash.setdefault(_RESULTS, []).append(row)
        return answer, answers

    return run


def pytest_terminal_summary(terminalreporter, config):
    rows = []
    for work, ours, name, theirs, target in config.stash.get(_RESULTS, []):
        ratio = theirs / ours
        shown = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
        goal = "" if target is None else f"{target:g}x" + ("" if ratio >= target else ", missed")
        rows.append((work, _duration(ours), name, _duration(theirs), f"{shown}x", goal))
    if rows:
        terminalreporter.section("ratios")
        terminalreporter.line(table(("Work", "Ours", "Peer", "Its time", "Ratio", "Target"), rows))
