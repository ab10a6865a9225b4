import hashlib
import json
import os
import pickle
import signal
import stat
import struct
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import vtrs_fast as vf
from tests.locator.sample import EVERY_METHOD, site
from tests.locator.saved import unpack
from vtrs_fast.locator import container

TRAIN, TEST = site(), site(scans=1, seed=1)
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture(scope="module")
def locator():
    return vf.fit(TRAIN, "knn")


@pytest.fixture
def path(locator, tmp_path):
    locator.save(tmp_path / "site.vtrs")
    return tmp_path / "site.vtrs"


def sealed(content):
    """The bytes with a checksum that is right for them."""
    return content[:-32] + hashlib.sha256(content[:-32]).digest()


def test_any_truncation_is_refused(path):
    whole = path.read_bytes()
    for size in (1, 8, 23, 24, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:size])
        with pytest.raises(vf.ModelFileError, match=r"site\.vtrs.*truncated"):
            vf.load(path)


def test_any_altered_byte_is_refused(path):
    whole = path.read_bytes()
    for at in [*range(30), *range(30, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(vf.ModelFileError):
            vf.load(path)


@pytest.mark.parametrize("content", [b"", b"x,y,AP1\n0,0,-50\n", pickle.dumps({"a": 1})])
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(vf.ModelFileError, match="not a vtrs_fast model"):
        vf.load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    whole = path.read_bytes()
    newer = struct.pack("<I", container.FORMAT_VERSION + 1)
    path.write_bytes(sealed(whole[:8] + newer + whole[12:]))
    with pytest.raises(vf.ModelFileError, match=r"newer.*upgrade"):
        vf.load(path)


def test_a_rewritten_header_with_a_right_checksum_is_refused_or_harmless(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    header_size = struct.unpack_from("<I", whole, 12)[0]
    for _ in range(400):
        content = bytearray(whole)
        content[24 + rng.integers(header_size)] = rng.choice(list(b'0189-e."[]{}UOf,'))
        path.write_bytes(sealed(bytes(content)))
        try:
            assert len(vf.load(path).locate_many(TEST.rss)) == len(TEST)
        except vf.ModelFileError:
            refused += 1
    assert refused > 200


def spoilt(array):
    """Forms of an array that would mislead a kernel which trusted it."""
    yield (
        array.astype(np.int16 if array.dtype.kind == "f" else np.float32, casting="unsafe")
        if (array.dtype.kind != "U")
        else np.zeros(array.shape)
    )
    yield array[None]
    if array.ndim and array.size:
        yield array[:-1]
        yield array[:0]
        yield np.concatenate([array, array])
        yield array[::-1]
        yield array[..., :-1]
    if array.dtype.kind in "iuf" and array.size:
        limits = (np.finfo if array.dtype.kind == "f" else np.iinfo)(array.dtype)
        for value in (limits.max, limits.min, 0, *[np.nan] * (array.dtype.kind == "f")):
            for at in (0, array.size // 2, array.size - 1, slice(None)):
                changed = array.copy()
                changed.reshape(-1)[at] = value
                yield changed
        yield np.asarray(array + array.dtype.type(1))


def open_every_spoilt_form(path):
    _, header, arrays, _ = container.read(path)
    loud = np.full((1, len(TEST.aps)), -1.0)
    scans = np.vstack([TEST.rss[::5], loud, loud - 198])
    for name, array in arrays.items():
        for form in spoilt(array):
            container.write(path, header, {**arrays, name: form})
            with suppress(vf.ModelFileError):
                locator = vf.load(path)
                print(name, flush=True)
                locator.locate_many(scans).to_dict()
                locator.locate(scans[0])
                locator.explain(scans[0])


@pytest.mark.slow
@pytest.mark.parametrize("method", EVERY_METHOD)
def test_no_array_can_make_a_kernel_read_out_of_bounds(method, tmp_path):
    """Bounds checks turn a stray read or write, of an item or of a vector, into an error."""
    path = tmp_path / "site.vtrs"
    vf.fit(TRAIN.replace(label=None), method).save(path)
    code = (
        "import os, sys; os.fsync = lambda _: None\n"
        "from tests.locator.test_model_file import open_every_spoilt_form as run; run(sys.argv[1])"
    )
    run = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", code, path],
        env={**os.environ, "NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, f"{run.stdout[-60:]}\n{run.stderr[-2000:]}"
    assert "matcher." in run.stdout


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("method", EVERY_METHOD)
def test_a_fuzzed_model_is_refused_or_answers_in_bounded_time_and_memory(method, tmp_path):
    vf.fit(TRAIN.replace(label=None), method).save(path := tmp_path / "site.vtrs")
    check_fuzzed(path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
@pytest.mark.parametrize("name", ["small", "rooms", "degrees"])
def test_a_fuzzed_graded_model_of_format_1_is_refused_or_fitted_again(name, tmp_path):
    check_fuzzed(unpack(name, "graded", tmp_path).path)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_fuzzed_model_with_a_layer_is_refused_or_answers(tmp_path):
    check_fuzzed(unpack("updated", "graded", tmp_path, version=3).path)


def check_fuzzed(path):
    command = [sys.executable, "-W", "ignore", "-m", "tests.locator.fuzz", path, "150", "0"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr[-2000:]
    outcome = json.loads(run.stdout)
    assert outcome["faults"] == {}
    assert outcome["loaded"] > 30


def test_arrays_that_overflow_together_give_an_error_and_no_position(path, monkeypatch):
    """No such arrays are known for today's methods, so the runner stands in for them."""
    vf.fit(TRAIN.replace(label=None)).save(path)

    def overflow(offsets, aps, rss, ages, matches, *candidates, release_gil=False):
        matches[:, 0] = np.inf

    monkeypatch.setattr(type(vf.load(path).model.matcher), "runner", lambda _: overflow)
    for use in (lambda each: each.locate(TEST.scan(0)), lambda each: each.locate_many(TEST)):
        with pytest.raises(vf.ModelFileError, match="damaged"):
            use(vf.load(path))


@pytest.mark.parametrize("value", ["1e999", "[" * 400 + "]" * 400])
def test_a_setting_that_cannot_be_copied_or_shown_is_refused(path, value):
    _, header, arrays, _ = container.read(path)
    filler = "?" * len(value)
    container.write(path, {**header, "chosen": {"k": filler}}, arrays)
    path.write_bytes(
        sealed(path.read_bytes().replace(f'"{filler}"'.encode(), f" {value} ".encode()))
    )
    with pytest.raises(vf.ModelFileError, match="chosen"):
        vf.load(path)


@pytest.mark.parametrize(
    "extra", [{"plane": np.array([0, 0, 1e-320])}, {"nothing": np.zeros((2**39, 0))}]
)
def test_absurd_sizes_are_refused(path, extra):
    _, header, arrays, _ = container.read(path)
    container.write(path, header, {**arrays, **extra})
    with pytest.raises(vf.ModelFileError, match="damaged"):
        vf.load(path)


@posix
@pytest.mark.parametrize("killed", [False, True])
def test_a_save_cut_short_leaves_the_old_model_whole(path, killed):
    """A limit on file size stands for a full disk, or kills the process in mid-write."""
    before = path.read_bytes()
    code = f"""
import resource, signal, sys, vtrs_fast as vf
locator = vf.load(sys.argv[1])
signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
locator.save(sys.argv[1])
"""
    run = subprocess.run([sys.executable, "-B", "-c", code, path], capture_output=True, timeout=60)
    assert run.returncode == (-signal.SIGXFSZ if killed else 1)
    assert path.read_bytes() == before
    assert killed or (b"too large" in run.stderr and os.listdir(path.parent) == [path.name])


@posix
def test_saving_again_keeps_permissions_and_links(locator, path):
    path.chmod(0o600)
    link = path.with_name("current.vtrs")
    link.symlink_to(path)
    locator.save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_bad_destination_is_named(locator, tmp_path):
    with pytest.raises(vf.InputError, match="not a regular file"):
        locator.save(tmp_path)
    with pytest.raises(FileNotFoundError, match=r"absent.site\.vtrs"):
        locator.save(tmp_path / "absent" / "site.vtrs")
