"""Compiled code is never stale and never damaged, at the cost of at most one compile."""

import compileall
import os
import shutil
import subprocess
import sys
import time

import numba
import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.runtime import cache, jit, loading
from vtrs_fast.runtime.kernels import bind

KERNEL = """
from toy.callee import plus
from vtrs_fast.runtime.jit import step

@step
def kernel(number):
    return plus(number)
"""
CALLEE = """
from toy.constant import AMOUNT
from vtrs_fast.runtime.jit import step

@step
def plus(number):
    return number + AMOUNT
"""
USE = """
import sys
from vtrs_fast.runtime.kernels import bind
{}
print(bind("toy.kernel:kernel", like=(0,))(10), "numba" in sys.modules)
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(vf, "_IMPORTED_AT", time.time())
    return tmp_path / "vtrs-fast"


def entry(description="a"):
    return cache.Entry("vtrs_fast", description)


def test_damage_anywhere_is_a_miss(home):
    entry().write(code := bytes(range(100)))
    assert entry().read() == code
    (path,) = home.iterdir()
    whole = path.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(damaged)
            assert entry().read() is None


def test_an_entry_under_another_s_name_is_a_miss(home):
    entry("a").write(b"first")
    entry("b").write(b"second")
    os.replace(*home.iterdir())
    assert entry("a").read() is entry("b").read() is None


def test_the_least_recently_used_entries_go(home, monkeypatch):
    monkeypatch.setattr(cache, "MOST_ENTRIES", 3)
    for name in "abc":
        entry(name).write(b"code")
    others = {"not ours", "notes.kernel", f"{'a' * 40}.kernel.saved"}
    for name in (f".{'a' * 40}.kernel.0123abcd.tmp", *others):
        (home / name).touch()
    for path in home.iterdir():
        os.utime(path, (1, 1))
    entry("a").read()
    for name in "de":
        entry(name).write(b"code")
    assert [name for name in "abcde" if entry(name).read()] == list("ade")
    assert others < set(os.listdir(home))
    assert len(os.listdir(home)) == len(others) + 3


def test_the_folder_is_never_the_package_and_cannot_shadow_it(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", os.path.dirname(vf.__path__[0]))
    assert not cache.folder().name.isidentifier()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes")
def test_a_cache_that_root_warms_in_an_image_serves_its_user(home):
    before = os.umask(0o022)
    try:
        entry().write(b"code")
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in (home, *home.iterdir())] == [0o755, 0o644]


def test_a_bundle_whose_code_cannot_be_read_keeps_no_cache(home, monkeypatch):
    monkeypatch.setattr(cache, "_release", cache._release.__wrapped__)
    monkeypatch.setattr(vf, "__path__", [str(home.parent / "app.zip/vtrs_fast")])
    monkeypatch.setattr(vf, "__file__", f"{vf.__path__[0]}/__init__.pyc")
    entry().write(b"code")
    assert entry().read() is None


@pytest.mark.parametrize("changed", ["numba", "llvmlite", "numpy", "python"])
def test_another_version_is_a_miss(home, monkeypatch, changed):
    monkeypatch.setattr(cache, "_release", cache._release.__wrapped__)
    monkeypatch.setattr(cache, "version", lambda _: "1")
    entry().write(b"code")
    assert entry().read()
    monkeypatch.setattr(cache, "version", lambda name: "2" if name == changed else "1")
    monkeypatch.setattr(sys, "version", sys.version + "+" * (changed == "python"))
    assert entry().read() is None


def test_the_processor_shapes_the_code_and_the_host_s_settings_do_not(home, monkeypatch):
    def compiles():
        calls = []
        with monkeypatch.context() as patch:
            patch.setattr(loading, "_addresses", {})
            patch.setattr(jit, "translate", lambda *both: calls.append(both) or translate(*both))
            assert bind("tests.runtime.steps:fetch", np.ones(4), like=(0, 0))(0, 0) == 5
        return len(calls)

    translate = jit.translate
    assert [compiles(), compiles()] == [1, 0]
    monkeypatch.setattr(loading, "processor", lambda: ("generic", ""))
    assert [compiles(), compiles()] == [1, 0]
    shutil.rmtree(home)
    assert compiles() == 1
    (path,) = home.iterdir()
    plain = path.read_bytes()
    path.unlink()
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    monkeypatch.setattr(numba.config, "DEBUGINFO_DEFAULT", 1)
    monkeypatch.delitem(sys.modules, "tests.runtime.steps")
    assert compiles() == 1
    assert len(path.read_bytes()) == len(plain), "the host's settings are not in the key"
    assert numba.config.BOUNDSCHECK == numba.config.DEBUGINFO_DEFAULT == 1


@pytest.fixture
def start(tmp_path, home):
    """`start(code)`: a process that runs the code, and then a kernel that is spread over files."""
    (toy := tmp_path / "toy").mkdir()
    for name, text in {"kernel": KERNEL, "callee": CALLEE, "constant": "AMOUNT = 1"}.items():
        (toy / f"{name}.py").write_text(text)
    path = os.pathsep.join([str(tmp_path), os.path.dirname(vf.__path__[0])])
    return lambda code="": subprocess.Popen(
        [sys.executable, "-B", "-c", USE.format(code)],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def said(process):
    """The kernel's answer, and whether it was compiled."""
    return process.communicate(timeout=120)[0].strip()


def test_an_edit_to_a_constant_or_a_callee_is_seen(start, tmp_path):
    assert [said(start()), said(start())] == ["11 True", "11 False"]
    (tmp_path / "toy/constant.py").write_text("AMOUNT = 2")
    assert said(start()) == "12 True"
    (tmp_path / "toy/callee.py").write_text(CALLEE.replace("+", "-"))
    assert [said(start()), said(start())] == ["8 True", "8 False"]


@pytest.mark.slow
def test_an_upgrade_is_seen_in_an_install_of_bytecode_alone(start, tmp_path):
    for amount in (1, 2):
        (tmp_path / "toy/constant.py").write_text(f"AMOUNT = {amount}")
        compileall.compile_dir(tmp_path / "toy", legacy=True, force=True, quiet=1)
        for source in tmp_path.glob("toy/*.py"):
            source.unlink()
        assert [said(start()), said(start())] == [f"1{amount} True", f"1{amount} False"]


@pytest.mark.slow
def test_an_upgrade_under_a_running_process_leaves_no_old_code_under_the_new_name(start):
    upgrade = "import time, toy.constant as c; time.sleep(0.1)\n"
    upgrade += "with open(c.__file__, 'w') as file: file.write('AMOUNT = 2')"
    assert [said(start(upgrade)), said(start())] == ["11 True", "12 True"]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="a limit on file size stands for a full disk")
def test_a_full_disk_leaves_nothing_behind(start, home):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert said(start(full)) == "11 True"
    assert not list(home.iterdir())
    assert [said(start()), said(start())] == ["11 True", "11 False"]


@pytest.mark.slow
def test_many_processes_may_start_at_once_after_an_upgrade(start, home, tmp_path):
    assert said(start()) == "11 True"
    (tmp_path / "toy/constant.py").write_text("AMOUNT = 2")
    crowd = [start(f"import time; time.sleep({number / 4})") for number in range(8)]
    assert {said(each) for each in crowd} <= {"12 True", "12 False"}
    assert said(start()) == "12 False"
    assert len(list(home.iterdir())) == 2
