"""What is compiled and when, and where the code goes."""

import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest

import vtrs_fast as vf
from tests.embedding.subjects import RULES, SUBJECTS, answers, load, many, one, scans, site

COMPILED = "knn"  # the quickest to compile stands for all
SLOW_IMPORTS = ("vtrs_fast", "numba", "numpy", "scipy")


def array_forms(rows):
    read_only = rows.copy()
    read_only.flags.writeable = False
    unaligned = np.frombuffer(b"0" + rows.tobytes(), offset=1).reshape(rows.shape)
    yield from (read_only, unaligned, np.asfortranarray(rows), rows.repeat(2, axis=1)[:, ::2])
    yield from (rows[::-1], rows - 0.25, np.broadcast_to(rows[0], rows.shape), rows.tolist())
    yield from (rows.astype(kind) for kind in ("f2", "f4", ">f8", "i1", "i2", "i4", "i8"))


def try_every_input(folder):
    import pandas as pd
    from scipy.sparse import csr_array

    from vtrs_fast._util.kernels import _compiled as loaded

    aps, mapping = site().aps, site().scan(0)
    assert vf.RuleBase  # the helpers would import it later
    for name in SUBJECTS:
        model = load(name, folder).warmup()
        kernels = set(loaded)
        assert kernels or name == "graded"
        modules = set(sys.modules)
        for rows in (scans(1), scans(3), scans(3000)):
            for form in array_forms(rows):
                many(model, form)
                one(model)(form[0])
                model.explain(form[0])
            many(model, pd.DataFrame(rows))
            if name == RULES:
                model.classify(rows + 1000, no_match="paper")
                continue
            frame = pd.DataFrame(rows, columns=aps).iloc[:, ::-1]
            for form in (
                frame,
                csr_array(rows),
                vf.Survey(rows, aps),
                [mapping, {}] * len(rows),
            ):
                model.locate_many(form)
                model.locate_average(form)
            for scan in (mapping, MappingProxyType(mapping), {}, {"new": -1}, frame.iloc[0]):
                model.locate(scan)
        many(model, scans(0))
        assert set(loaded) == kernels, name
        imported = [each for each in set(sys.modules) - modules if each.startswith(SLOW_IMPORTS)]
        assert not imported, (name, imported)


@pytest.mark.slow
def test_after_warmup_no_input_compiles_or_imports(host, models):
    host(try_every_input, models)


def check_answers(folder, expected, compiles, warns="no"):
    from vtrs_fast._util.kernels import _compiled as loaded

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert repr(answers(load(COMPILED, folder))) == expected
    misses = sum(kernel.stats.cache_misses.total() for kernel in loaded.values())
    assert ("yes" if misses else "no") in compiles
    assert ["NUMBA_CACHE_DIR" in str(each.message) for each in caught] == [True] * (warns == "yes")


@pytest.fixture
def locate(host, models):
    expected = repr(answers(load(COMPILED, models)))
    return lambda *outcome, **options: host(check_answers, models, expected, *outcome, **options)


@pytest.fixture
def package(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(vf.__file__).parent, tmp_path / "site" / "vtrs_fast", ignore=ignore)


def homes(folder):
    unset = dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "LOCALAPPDATA"))
    return {**unset, "HOME": folder, "USERPROFILE": folder, "PYTHONDONTWRITEBYTECODE": 1}


@pytest.mark.slow
def test_code_goes_to_the_user_s_cache_and_lasts_until_an_upgrade(locate, package, tmp_path):
    before, options = set(package.rglob("*")), {"package": package, **homes(tmp_path / "home")}
    locate("yes", **options)
    locate("no", **options)
    assert list((tmp_path / "home").glob(f"**/vtrs-fast/{vf.__version__}-*/**/*.nbc"))
    with (package / "methods" / "settings.py").open("a") as constants:
        constants.write("# another release\n")
    locate("yes", **options)
    locate("no", **options)
    assert set(package.rglob("*")) == before


@pytest.mark.slow
def test_with_no_writable_folder_it_compiles_and_says_so_once(locate, package, tmp_path):
    (temp := tmp_path / "temp").mkdir()
    (tmp_path / "file").touch()  # permissions do not stop root, but a file in the way does
    before = set(tmp_path.rglob("*"))
    locate("yes", "yes", package=package, TMPDIR=temp, **homes(tmp_path / "file" / "home"))
    assert set(tmp_path.rglob("*")) == before, "others could plant code in a shared temp folder"


def upgrade_and_locate(*arguments):
    with Path(vf.__file__).with_name("errors.py").open("a") as source:
        source.write("# another release\n")
    check_answers(*arguments)


@pytest.mark.slow
def test_a_process_that_outlives_an_upgrade_caches_nothing(host, models, package, tmp_path):
    expected = repr(answers(load(COMPILED, models)))
    options = {"package": package, "NUMBA_CACHE_DIR": tmp_path / "cache"}
    host(upgrade_and_locate, models, expected, "yes", **options)
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.slow
def test_a_damaged_cache_costs_one_compile(locate, tmp_path):
    locate("yes", NUMBA_CACHE_DIR=tmp_path)
    (code,) = tmp_path.glob("**/gil/*/*.nbc")
    whole = code.read_bytes()
    code.write_bytes(whole[:2000] + bytes(400) + whole[2400:])
    (index,) = tmp_path.glob("**/nogil/*/*.nbi")
    index.write_bytes(index.read_bytes()[:50])
    locate("yes", NUMBA_CACHE_DIR=tmp_path)
    locate("no", NUMBA_CACHE_DIR=tmp_path)

    index.write_bytes(b"")
    index.with_name(f"{index.name}.sha256").unlink()
    locate("yes", NUMBA_CACHE_DIR=tmp_path)


@pytest.mark.slow
def test_processes_may_fill_one_cache_together(locate, tmp_path):
    def start(_):
        locate("yes or no", NUMBA_CACHE_DIR=tmp_path)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(start, range(3)))
    locate("no", NUMBA_CACHE_DIR=tmp_path)


def run_as_python(folder):
    from vtrs_fast._util.kernels import _compiled as loaded

    for name in SUBJECTS:
        expected = np.load(f"{name}.npy")
        np.testing.assert_allclose(many(load(name, folder), scans(20)), expected, rtol=1e-6)
    assert {type(kernel) for kernel in loaded.values()} == {type(run_as_python)}


def test_with_the_jit_disabled_the_kernels_run_as_python(host, models, tmp_path):
    for name in SUBJECTS:
        np.save(tmp_path / name, many(load(name, models), scans(20)))
    host(run_as_python, models, NUMBA_DISABLE_JIT=1, NUMBA_CACHE_DIR=tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


def use_every_kernel(folder):
    import numba

    for name in SUBJECTS:
        answers(load(name, folder))
    with pytest.raises(ValueError, match="not initialized"):
        numba.threading_layer()  # whose threads would not survive a fork


@pytest.mark.slow
def test_every_kernel_is_serial(host, models):
    host(use_every_kernel, models)


def compile_beside_the_host_s_numba(folder, expected):
    import numba

    def compile_its_own():
        @numba.njit
        def tail(values):  # slices, whose code Numba shares among all functions
            copy = np.zeros(len(values))
            copy[:] = values
            copy[:1] = 0
            return copy[1:]

        return [tail(np.arange(3, dtype=kind)).tolist() for kind in ("f8", "f4", "i8")]

    with ThreadPoolExecutor(1) as pool:
        own = pool.submit(compile_its_own)
        assert repr(answers(load(COMPILED, folder))) == expected
    assert own.result() == compile_its_own() == [[1, 2]] * 3


@pytest.mark.slow
def test_the_host_may_use_numba_meanwhile(host, models, locate, tmp_path):
    expected = repr(answers(load(COMPILED, models)))
    host(compile_beside_the_host_s_numba, models, expected, NUMBA_CACHE_DIR=tmp_path)
    locate("no", NUMBA_CACHE_DIR=tmp_path)


HOST_MODULE = """
import numba

@numba.njit(cache=True)
def double(x):
    return 2 * x
"""


def cache_the_host_s_function(folder):
    answers(load(COMPILED, folder))
    Path("own.py").write_text(HOST_MODULE)
    import own

    assert own.double(2) == 4
    assert Path(own.double.stats.cache_path) == Path("__pycache__").resolve()


@pytest.mark.slow
def test_the_host_s_functions_keep_their_own_cache(host, models):
    host(cache_the_host_s_function, models, NUMBA_CACHE_DIR=None)
