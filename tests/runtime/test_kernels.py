"""Binding and calling. These also try each private name of Numba's, in `runtime/internals.py`."""

import gc
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.arrays import frozen
from vtrs_fast.runtime import jit, loading
from vtrs_fast.runtime.kernels import Scratch, bind

ROOT = Path(__file__).parents[2]
STEPS = "tests.runtime.steps"


class Inner(NamedTuple):
    table: Any
    flag: bool


class Outer(NamedTuple):
    small: Any
    inner: Inner
    count: int


def reader(flag=True):
    table = frozen(np.arange(24, dtype=np.uint8).reshape(2, 3, 4))
    state = Outer(np.float32(1.5), Inner(table, flag), -(2**40)), (np.array([0.25]), 7.0)
    return bind(f"{STEPS}:read", *state, like=(np.zeros(0), 0, 0.0))


@pytest.mark.parametrize("release_gil", [False, True])
@pytest.mark.parametrize(("flag", "cell"), [(True, 18), (False, -1)])
def test_a_kernel_gets_its_state_and_arguments(release_gil, flag, cell):
    read, out = reader(flag), np.zeros(3)
    gc.collect()
    litter = [np.full(size, 255, np.uint8) for size in (8, 24) * 50]  # over whatever was freed
    assert read(out, 1, 4, release_gil=release_gil) == 4 - 2**40
    assert out.tolist() == [cell, 6, 7.25]
    del litter


@pytest.mark.parametrize(
    "out", [[0.0] * 3, np.zeros(3, "f4"), np.zeros(3, ">f8"), np.zeros((3, 1)), np.zeros(6)[::2]]
)
def test_an_argument_of_another_form_is_refused(out):
    with pytest.raises(TypeError, match="C-contiguous 1-D array of float64"):
        reader()(out, 0, 0)


@pytest.mark.parametrize("rest", [(), (0,), (0, 0, 0), ("0", 0), (0, None)])
def test_wrong_numbers_are_refused(rest):
    with pytest.raises(TypeError):
        reader()(np.zeros(3), *rest)


@pytest.mark.parametrize("state", [np.ones(4)[::2], [1.0], np.ones(2, ">f8"), "1", None])
def test_state_that_a_kernel_would_misread_is_refused(state):
    with pytest.raises(TypeError, match="a kernel takes"):
        bind(f"{STEPS}:fetch", state, like=(0, 0))


@pytest.mark.parametrize("size", [1, 13, 100_000])
def test_scratch_is_aligned_apart_and_zeroed_anew_if_asked(size):
    scratch = (
        Scratch(size, np.uint8),
        Scratch((size, 3), np.int64, zeroed=True),
        Scratch(size, "i2"),
    )
    out = np.zeros(4, np.int64)
    scribble = bind(f"{STEPS}:scribble", *scratch, like=(out,))
    for _ in range(3):
        scribble(out)
        assert out.tolist() == [0, 0, 0, 12]


def test_unaligned_state_is_read_rightly():
    values = np.frombuffer(b"0" + np.arange(8.0).tobytes(), offset=1)
    assert bind(f"{STEPS}:fetch", values, like=(0, 0))(3, 1) == 25


def test_scratch_that_cannot_be_had_is_an_error():
    scratch = Scratch(2**60, np.uint8), Scratch((1, 3), np.int64), Scratch(1, "i2")
    with pytest.raises(MemoryError):
        bind(f"{STEPS}:scribble", *scratch, like=(np.zeros(4, np.int64),))(np.zeros(4, np.int64))


def test_a_kernel_cannot_allocate():
    with pytest.raises(Exception, match=r"np\.zeros"):
        bind(f"{STEPS}:allocate", like=(0,))


def test_bounds_checks_cover_vectors_and_have_their_own_code():
    assert bind(f"{STEPS}:fetch", np.ones(11), like=(0, 0))(10, 1) == 5  # caches unchecked code
    code = f"""
import numpy, pytest
from vtrs_fast.runtime.kernels import bind
fetch = bind("{STEPS}:fetch", numpy.ones(11), like=(0, 0))
assert fetch(10, 1) == 5
for outside in (11, 0), (0, 2), (0, -1):
    with pytest.raises(RuntimeError, match="out of bounds"):
        fetch(*outside)
"""
    checked = {**os.environ, "NUMBA_BOUNDSCHECK": "1"}
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, env=checked, check=True, timeout=120)


@pytest.mark.parametrize("symbol", ["absent", "numba_gamma"])
def test_code_that_needs_more_than_the_c_library_is_an_error_and_no_crash(monkeypatch, symbol):
    module = loading.llvm.parse_assembly(
        f"declare i64 @{symbol}()\ndefine i64 @kernel() {{ %r = call i64 @{symbol}() ret i64 %r }}"
    )
    monkeypatch.setattr(jit, "translate", lambda *_: module)
    with pytest.raises(RuntimeError, match=f"calls {symbol}"):
        bind(f"{STEPS}:unlinkable")


def test_numba_s_private_names_stand_in_one_file_behind_a_pin():
    private = re.compile(r"numba\.(?!extending\b|types\b|from_dtype\b)\w|from numba import.*core")
    sources = Path(vf.__file__).parent.rglob("*.py")
    users = [path.name for path in sources if private.search(path.read_text("utf-8"))]
    assert users == ["internals.py"]
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    assert any(re.fullmatch(r"numba>=[\d.]+,<[\d.]+", need) for need in needs)
