"""Time and memory at a million scans, beside a tenth of that at the same density.

Run `python -m benchmarks.growth`. Each figure comes from a process of its own, on Linux.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import vtrs_fast as vf
from benchmarks import markdown

SCANS = 1_000_000
_SCANS_A_BUILDING = 50_000
_LOCATED = 100_000


def fastest(run, rounds):
    """The least time of several runs, each of whose results is freed before the next."""
    times = []
    for _ in range(rounds):
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    return min(times)


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def rules_case(rows):
    """Five columns of integers, whose range grows with the rows, and labels by region."""
    vf.build_rules([[0]], [0], 1)
    idle = peak_bytes()
    X = np.random.default_rng(0).integers(0, round((rows / 0.03) ** 0.2), (rows, 5)).astype(float)
    y = (X[:, 0] // 4 * 100 + X[:, 1] // 4).astype(int)
    seconds = fastest(lambda: vf.build_rules(X, y, 2), 5)
    peak = peak_bytes()
    alone = fastest(lambda: vf.build_rules(X, y, 2, threads=1), 3)
    assert 5 < vf.build_rules(X, y, 2).support.mean() < 10
    return seconds, peak, peak - idle, None, alone / seconds


def campus_case(scans, method, scans_per_place):
    """A million scans are twenty buildings of five floors, with 2,000 APs."""
    vf.fit(vf.simulate(), method).warmup()
    idle, buildings = peak_bytes(), scans // _SCANS_A_BUILDING

    def campus(scans, repeats, visit):
        return vf.simulate(
            buildings=buildings,
            floors=5,
            aps_per_floor=20,
            places_per_floor=scans // (5 * buildings * repeats),
            scans_per_place=repeats,
            visit=visit,
        )

    survey = campus(scans, scans_per_place, 0)
    # A copy has no places yet, and a model builds its index on first use.
    seconds = fastest(lambda: vf.fit(survey.replace(), method).warmup(), 2)
    peak = peak_bytes()
    locator = vf.fit(survey, method)
    later = campus(_LOCATED, 1, 1)[np.random.default_rng(0).permutation(_LOCATED)]
    assert vf.evaluate(locator, later).mean < 3
    alone, both = (fastest(lambda n=n: locator.locate_many(later, n), 2) for n in (1, None))
    return seconds, peak, peak - idle, alone / _LOCATED, alone / both


def row(name, case, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        tenth, whole = (pool.submit(case, n, *arguments).result() for n in (SCANS // 10, SCANS))
    seconds, peak, used, scan, speed_up = whole
    located = ("", "") if scan is None else (f"{scan * 1e6:.3g} µs", f"{scan / tenth[3]:.2f}x")
    growth = f"{seconds / tenth[0]:.1f}x", f"{peak / 1e9:.2f} GB", f"{used / tenth[2]:.1f}x"
    return name, f"{seconds:.2f} s", *growth, *located, f"{speed_up:.2f}x"


if __name__ == "__main__":
    rows = [row("`build_rules`", rules_case)]
    rows += [
        row(f"`{method}`, {repeats} a place", campus_case, method, repeats)
        for method in ("graded", "knn", "wknn")
        for repeats in (10, 1)
    ]
    header = ("Work", "Fit", "Growth", "Peak", "Growth", "A scan", "Growth", "All cores")
    print(markdown.table(header, rows))
