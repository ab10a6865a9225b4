"""A container's limits, from copies of the files in which Linux gives them."""

import os

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast._util import cgroups, threads
from vtrs_fast._util.parallel import budget, thread_count

VERSION_1 = "4:memory:/docker/a\n2:cpu,cpuacct:/docker/a\n1:name=systemd:/docker/a\n"
VERSION_2 = "0::/pods/a\n"


@pytest.fixture
def container(tmp_path, monkeypatch):
    def set_up(memberships, files):
        if memberships is not None:
            (tmp_path / "cgroup").write_text(memberships)
        for name, content in files.items():
            path = tmp_path / "mount" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{content}\n")

    monkeypatch.setattr(cgroups, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path / "mount")
    threads._cores_in_quota.cache_clear()
    yield set_up
    threads._cores_in_quota.cache_clear()


def version_1_quota(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


@pytest.mark.parametrize(
    ("memberships", "files", "quota"),
    [
        ("0::/\n", {"cpu.max": "150000 100000"}, 1.5),
        (VERSION_2, {"pods/a/cpu.max": "max 100000"}, None),
        (VERSION_2, {"pods/a/cpu.max": "400000 100000", "pods/cpu.max": "50000 100000"}, 0.5),
        (VERSION_2, {"pods/b/cpu.max": "100000 100000"}, None),
        (VERSION_1, version_1_quota("cpu", 200_000), 2),
        (VERSION_1, version_1_quota("cpu/docker/a", 300_000) | version_1_quota("cpu", -1), 3),
        (VERSION_1, version_1_quota("cpu", -1), None),
        (None, {}, None),
    ],
)
def test_the_cpu_quota_is_the_tightest_above_the_process(container, memberships, files, quota):
    container(memberships, files)
    assert cgroups.cpu_quota() == quota


@pytest.mark.parametrize(
    ("memberships", "files", "limit"),
    [
        (VERSION_2, {"pods/a/memory.max": "max", "pods/memory.max": 5000}, 5000),
        (VERSION_2, {"memory.max": "max"}, None),
        (VERSION_1, {"memory/memory.limit_in_bytes": 7000}, 7000),
    ],
)
def test_the_memory_limit(container, memberships, files, limit):
    container(memberships, files)
    assert cgroups.memory_limit() == limit


@pytest.mark.parametrize(("quota", "expected"), [(20_000, 1), (250_000, 3), (10**7, 8)])
def test_a_quota_sets_the_default_threads_only(container, monkeypatch, quota, expected):
    container(VERSION_2, {"cpu.max": f"{quota} 100000"})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(threads.core, "max_threads", lambda: 16)
    assert thread_count(None) == budget(None)[0] == vf.build_info()["max_threads"] == expected
    assert thread_count(2) == 2


def test_the_core_keeps_to_a_quota_of_one_cpu(container):
    from tests.embedding.test_threads import share_on_other_threads

    container(VERSION_2, {"cpu.max": "100000 100000"})
    rows = np.random.default_rng(0).random((60_000, 4))
    assert min(share_on_other_threads(lambda: vf.relation(rows, 0.05)) for _ in range(3)) < 0.02
