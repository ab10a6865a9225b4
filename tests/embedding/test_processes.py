"""Forked and spawned workers, and what happens to the model's file."""

import faulthandler
import os
import pickle
import shutil
import sys
import time
import traceback
import warnings
from pathlib import Path
from threading import Event, Thread

import numpy as np
import psutil
import pytest

import vtrs_fast as vf
from tests.embedding.subjects import METHODS, RULES, SUBJECTS, answers, fit, load, many, scans, site

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")


def in_a_child(work):
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")
    if not (child := os.fork()):
        faulthandler.dump_traceback_later(120, exit=True)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def fit_fork_and_fit_again():
    fractions = np.random.default_rng(0).random((40_000, 4))

    def use_every_pool():
        rules = vf.build_rules(fractions, fractions[:, 0] > 0.5, 0.05, threads=2)
        results = [vf.relation(fractions, 0.05, threads=2).data, rules.credibility]
        results += [many(fit(name, site(), threads=2), scans(30_000), 2) for name in SUBJECTS]
        return [each.tobytes() for each in results]

    def repeat():
        assert use_every_pool() == expected

    expected = use_every_pool()
    in_a_child(repeat)
    repeat()


@forks
@pytest.mark.usefixtures("models")
@pytest.mark.slow
def test_a_forked_child_fits_and_locates_on_several_threads(host):
    host(fit_fork_and_fit_again)


def fork_beside_busy_threads(folder):
    models, done = [load(name, folder) for name in SUBJECTS], Event()
    fractions = np.random.default_rng(0).random((10_000, 4))

    def work():
        pairs = vf.relation(fractions, 0.1, threads=2).nnz
        return pairs, [(answers(model), many(model, scans(5000), 2).sum()) for model in models]

    def check():
        assert work() == expected

    def keep_busy():
        while not done.is_set():
            check()

    expected = work()
    (busy := Thread(target=keep_busy, daemon=True)).start()
    for _ in range(4):
        in_a_child(check)
    done.set()
    busy.join()


@forks
@pytest.mark.slow
def test_forking_is_safe_while_other_threads_locate(host, models):
    host(fork_beside_busy_threads, models)


def fork_during_a_compile(folder, name):
    model = load(name, folder)
    (compiling := Thread(target=model.warmup)).start()
    while "numba" not in sys.modules:
        time.sleep(0.001)
    in_a_child(lambda: answers(model))
    compiling.join()


@forks
@pytest.mark.slow
@pytest.mark.parametrize("name", ["mahalanobis", RULES])
def test_a_fork_waits_for_another_thread_s_compile(host, models, tmp_path, name):
    host(fork_during_a_compile, models, name, NUMBA_CACHE_DIR=tmp_path)


def fork_after_loading(*paths):
    def private_bytes():
        return psutil.Process().memory_full_info().uss

    for path in paths:
        locator = vf.load(path).warmup()
        rows = [dict.fromkeys(locator.aps[start::37], -60) for start in range(37)]

        def serve(locator=locator, rows=rows, path=path):
            before = private_bytes()
            assert all(locator.locate(row).x is not None for row in rows)
            locator.locate_many(rows, threads=1)
            grown = private_bytes() - before
            assert grown < os.path.getsize(path) / 4, (path, grown, os.path.getsize(path))

        in_a_child(serve)


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's count of private pages")
@pytest.mark.usefixtures("models")
@pytest.mark.slow
def test_forked_workers_share_the_model_s_memory(host, tmp_path):
    campus = vf.simulate(floors=4, aps_per_floor=30, places_per_floor=4000, scans_per_place=1)
    paths = [tmp_path / name for name in ("graded", "wknn")]
    for path in paths:
        fit(path.name, campus).save(path)
    host(fork_after_loading, *paths)


def spoil_the_files(folder):
    for name in METHODS:
        expected = answers(load(name, folder))
        path = Path(shutil.copy(Path(folder, f"{name}.vtrs"), "."))
        overwritten, truncated, deleted = (vf.load(path) for _ in range(3))
        with path.open("r+b") as file:
            file.write(b"\xff" * path.stat().st_size)
        assert answers(overwritten) == expected, name
        os.truncate(path, 0)
        assert answers(truncated) == expected, name
        path.unlink()
        assert answers(deleted) == expected, name


def test_a_loaded_model_outlives_its_file(host, models):
    host(spoil_the_files, models)


def unpickle(path):
    for name, model, expected in pickle.loads(Path(path).read_bytes()):
        assert answers(model) == expected, name
    assert "torch" not in sys.modules


def test_a_warm_model_pickles_to_another_process(host, models, tmp_path):
    loaded = {name: load(name, models) for name in SUBJECTS}
    sent = [(name, model, answers(model)) for name, model in loaded.items()]
    (tmp_path / "sent").write_bytes(pickle.dumps(sent))
    host(unpickle, tmp_path / "sent")


def fork_a_served_app(folder):
    from fastapi.testclient import TestClient

    from vtrs_fast.server import create_app

    path = shutil.copy(Path(folder, "knn.vtrs"), "served.vtrs")
    clients = [TestClient(create_app(path)) for _ in range(2)]

    def ask():
        for client in clients:
            assert client.post("/v1/locate", json={"scan": {}}).status_code == 200

    def follow_the_file():
        ask()
        load("wknn", folder).save(path)
        while clients[0].get("/v1/model").json()["method"] != "wknn":
            time.sleep(0.05)

    ask()
    in_a_child(follow_the_file)
    assert 'vtrs_fixes_total{status="no_known_ap"} 4.0' in clients[0].get("/metrics").text


@forks
@pytest.mark.slow
def test_preloaded_apps_reload_and_count_in_a_forked_worker(host, models, tmp_path):
    pytest.importorskip("vtrs_fast.server", reason="needs the server extra", exc_type=ImportError)
    host(fork_a_served_app, models, PROMETHEUS_MULTIPROC_DIR=tmp_path)
