"""What the library leaves alone: the host's imports, settings and memory, and its own models."""

import gc
import locale
import logging
import os
import pickle
import random
import signal
import sys
import threading
import warnings
from contextlib import suppress

import numpy as np
import psutil
import pytest

import vtrs_fast as vf
from tests.embedding.subjects import (
    METHODS,
    RULES,
    SUBJECTS,
    answers,
    fit,
    load,
    many,
    one,
    scans,
    site,
    table,
)

HEAVY = {"numba", "pandas", "sklearn", "torch", "matplotlib"}


def test_importing_and_loading_pull_in_nothing_heavy(host, models):
    host(
        "import sys, vtrs_fast as vf\n"
        f"assert not (found := {HEAVY | {'scipy', 'pyarrow'}} & set(sys.modules)), found\n"
        "locators = [vf.load(path) for path in sys.argv[1:]]\n"
        f"assert not (found := {HEAVY} & set(sys.modules)), found\n"
        "[locator.warmup() for locator in locators]\n"
        f"assert not (found := {HEAVY - {'numba'}} & set(sys.modules)), found",
        *models.iterdir(),
    )


def use_the_default_method():
    survey = vf.simulate(floors=1, places_per_floor=30)
    vf.fit(survey).save("site.vtrs")
    locator = vf.load("site.vtrs").warmup(tracking=True)
    locator.explain(survey.scan(0))
    vf.Tracker(locator).update(survey.scan(0), 0)
    locator.track(survey[:3], time=np.arange(3))
    vf.evaluate(locator, survey[:50])
    vf.build_rules(table(survey), survey.places.of_scan, 8)
    assert not {"numba", "llvmlite"} & set(sys.modules)


def test_the_default_method_and_the_tracker_never_import_numba(host):
    host(use_the_default_method, PYTHONWARNINGS="ignore::UserWarning")


def global_settings():
    import numba
    from threadpoolctl import threadpool_info

    settings = {
        "environment": dict(os.environ),
        "folder": os.getcwd(),
        "locale": locale.setlocale(locale.LC_ALL),
        "random": (random.getstate(), pickle.dumps(np.random.get_state())),  # noqa: NPY002
        "numpy": (np.geterr(), np.get_printoptions()),
        "denormals": sys.float_info.min / 2 > 0,
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "interpreter": (sys.getswitchinterval(), sys.getrecursionlimit(), sys.excepthook),
        "collector": (gc.isenabled(), gc.get_threshold()),
        "threads": threading.enumerate(),
        "pools": {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        "numba": {name: value for name, value in vars(numba.config).items() if name.isupper()},
    }
    if torch := sys.modules.get("torch"):
        modes = torch.is_grad_enabled(), torch.are_deterministic_algorithms_enabled()
        settings["torch"] = torch.get_num_threads(), torch.get_rng_state().tolist(), modes
    return settings


def use_everything():
    # Other libraries set things up as they are imported, which is not ours to answer for.
    import numba
    import scipy.linalg
    import scipy.sparse.csgraph
    import scipy.spatial
    import scipy.special  # noqa: F401

    numba.njit(lambda: 0)()
    if "dnn-knn" in METHODS:
        import torch

        torch.optim.Adam([torch.zeros(1)])
    vf.build_info()
    before = global_settings()
    for threads in (1, 3):
        vf.relation(scans(2000), 4, threads=threads)
        for name in SUBJECTS:
            model = fit(name, site(), threads)
            many(model, scans(20_000), threads)
            model.explain(scans(1)[0])
            if name != RULES:
                model.save("model.vtrs")
                vf.evaluate(vf.load("model.vtrs").warmup(), site(visit=1))
            after = global_settings()
            assert not (changed := [key for key in before if before[key] != after[key]]), (
                name,
                changed,
            )


@pytest.mark.usefixtures("models")
@pytest.mark.slow
def test_nothing_is_printed_and_no_global_setting_changes(host):
    host(use_everything)


def call_a_million_times(folder):
    process, rows, mapping = psutil.Process(), scans(20), site().scan(0)

    def calls(model, count):
        locate, row, bad = one(model), rows[0], np.full(rows.shape[1], np.inf)
        other = mapping if isinstance(model, vf.Locator) else rows[1]
        for _ in range(count // 1000):
            for _ in range(490):
                locate(row)
                locate(other)
            for _ in range(10):
                many(model, rows)
                with suppress(ValueError):
                    locate(bad)
        gc.collect()
        return sys.getallocatedblocks(), sys.getrefcount(row), process.memory_info().rss

    def leaks(model, count):
        before = calls(model, 5000)
        blocks, references, resident = np.subtract(calls(model, count), before)
        # The smallest leak on the rarest path would be a block in each hundred calls.
        return blocks >= count / 200 or references or resident >= 4 * count

    for name in SUBJECTS:
        model, count = load(name, folder), 1_000_000 if name == "graded" else 100_000
        # A leak shows every time, unlike one step in the heap's size.
        assert not all(leaks(model, count) for _ in range(3)), name


@pytest.mark.slow
def test_a_million_calls_leak_nothing(host, models):
    host(call_a_million_times, models)


def try_to_change_models():
    for name in METHODS:
        rows, xy = table(site()), site().xy.copy()
        locator = fit(name, vf.Survey(rows, site().aps, xy))
        expected = answers(locator), locator.info()
        rows[:] = xy[:] = -1
        locator.locate_many(scans(100)).xy[:] = 0
        locator.settings.clear()
        locator.info()["chosen"].clear()
        for change in (
            lambda each: setattr(each, "model", None),
            lambda each: delattr(each, "model"),
        ):
            with pytest.raises(AttributeError):
                change(locator)
        assert (answers(locator), locator.info()) == expected, name
    rows, labels = table(site()), site().places.of_scan.copy()
    rules = vf.build_rules(rows, labels, 8)
    expected = answers(rules)
    rows[:] = labels[:] = 0
    for array in (rules.classes, rules.credibility, rules.support):
        with suppress(ValueError):
            array[:] = 0
    assert answers(rules) == expected


@pytest.mark.usefixtures("models")
@pytest.mark.slow
def test_nothing_that_a_caller_holds_can_change_a_model(host):
    host(try_to_change_models)
