"""What is compiled and when, and where the code goes. tests/runtime has the cache's own tests."""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest

import vtrs_fast as vf
from tests.embedding.subjects import RULES, SUBJECTS, answers, fit, load, many, one, scans, site

COMPILED = "mahalanobis"  # the quickest to compile stands for all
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

    from vtrs_fast.runtime.loading import _addresses as loaded

    aps, mapping = site().aps, site().scan(0)
    assert vf.RuleBase  # the helpers would import it later
    for name in SUBJECTS:
        model = load(name, folder).warmup()
        kernels = set(loaded)
        assert kernels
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


def check_answers(folder, expected, compiles):
    assert repr(answers(load(COMPILED, folder))) == expected
    assert compiles == ("yes" if "numba" in sys.modules else "no")


@pytest.fixture
def locate(host, models):
    expected = repr(answers(load(COMPILED, models)))
    return lambda compiles, **options: host(check_answers, models, expected, compiles, **options)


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
    assert list((tmp_path / "home").rglob("vtrs-fast/*.kernel"))
    with (package / "methods" / "settings.py").open("a") as constants:
        constants.write("# another release\n")
    locate("yes", **options)
    locate("no", **options)
    assert set(package.rglob("*")) == before


@pytest.mark.slow
def test_with_no_writable_folder_each_process_compiles(locate, package, tmp_path):
    (temp := tmp_path / "temp").mkdir()
    (tmp_path / "file").touch()  # permissions do not stop root, but a file in the way does
    before = set(tmp_path.rglob("*"))
    for _ in range(2):
        locate("yes", package=package, TMPDIR=temp, **homes(tmp_path / "file" / "home"))
    assert set(tmp_path.rglob("*")) == before, "others could plant code in a shared temp folder"


@pytest.mark.slow
def test_a_damaged_cache_costs_one_compile(locate, tmp_path):
    locate("yes", NUMBA_CACHE_DIR=tmp_path)
    for path in tmp_path.rglob("*.kernel"):
        whole = path.read_bytes()
        path.write_bytes(whole[:600] + bytes(400) + whole[1000:])
    locate("yes", NUMBA_CACHE_DIR=tmp_path)
    locate("no", NUMBA_CACHE_DIR=tmp_path)


def compile_everything(folder, expected):
    import numba

    assert repr([answers(load(name, folder)) for name in SUBJECTS]) == expected
    assert numba.config.DISABLE_JIT
    with pytest.raises(ValueError, match="not initialized"):
        numba.threading_layer()  # whose threads would not survive a fork


@pytest.mark.slow
def test_every_kernel_is_serial_and_compiles_though_the_host_disables_jit(host, models, tmp_path):
    expected = repr([answers(load(name, models)) for name in SUBJECTS])
    host(compile_everything, models, expected, NUMBA_CACHE_DIR=tmp_path, NUMBA_DISABLE_JIT=1)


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


def locate_and_then_fit(folder):
    from vtrs_fast.runtime.loading import _addresses as loaded

    for number, name in enumerate(SUBJECTS):
        answers(load(name, folder))
        assert number or len(loaded) == 1, "the default method locates with one kernel"
    kernels = dict.fromkeys(loaded)
    for name in set(SUBJECTS) - {"dnn-knn"}:
        answers(fit(name, site()))
    assert not {name for name, _ in loaded.keys() - kernels} & {name for name, _ in kernels}


@pytest.mark.slow
def test_a_fitted_model_and_a_loaded_one_share_their_code(host, models):
    host(locate_and_then_fit, models)
