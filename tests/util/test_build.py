import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vtrs_fast as vf
from vtrs_fast._util import memory


def test_build_info():
    info = vf.build_info()
    assert info["version"] == vf.__version__
    assert isinstance(info["openmp"], bool)
    assert info["max_threads"] >= 1


def test_an_unbuilt_checkout_says_what_to_run(tmp_path):
    built = shutil.ignore_patterns("*.so", "*.pyd", "__pycache__")
    shutil.copytree(Path(vf.__file__).parent, tmp_path / "vtrs_fast", ignore=built)
    # Without site, an editable install cannot lend its extensions to the copy.
    command = [sys.executable, "-ES", "-c", "import vtrs_fast"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert "pip install" in result.stderr.splitlines()[-1]


def test_memory_is_refused_with_the_size_and_the_remedy():
    memory.require_memory(100_000_000, "a table", "use less")
    with pytest.raises(vf.LimitError, match=r"a table needs 1,000,000\.00 GB .*: use less"):
        memory.require_memory(10**15, "a table", "use less")


def test_a_container_limit_counts(monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: None)
    assert memory.available_bytes() > 0
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    assert memory.available_bytes() == 0
