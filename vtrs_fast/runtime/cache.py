"""Machine code on disk. An entry is named by all that shapes it, and checked before each use."""

import hashlib
import os
import sys
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import vtrs_fast
from vtrs_fast.runtime.build import core
from vtrs_fast.runtime.files import replacing

MOST_ENTRIES = 200  # of about 30 kB each; one release has a dozen kernels
_SUFFIX = ".kernel"
_DIGEST_BYTES = hashlib.sha256().digest_size


def folder() -> Path | None:
    """Never a shared temp folder, where others could plant code."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "vtrs_fast")
    variable, usual = {
        "win32": ("LOCALAPPDATA", "~/AppData/Local"),
        "darwin": ("XDG_CACHE_HOME", "~/Library/Caches"),
    }.get(sys.platform, ("XDG_CACHE_HOME", "~/.cache"))
    homes = os.environ.get(variable, ""), os.path.expanduser(usual)
    return next((Path(home, "vtrs_fast") for home in homes if os.path.isabs(home)), None)


def _sources(package: str) -> list[Path]:
    """A kernel takes in steps and constants from anywhere in its package, the C++ core included."""
    files = [Path(core.__file__)]
    for name in sorted({"vtrs_fast", package}):
        for root in import_module(name).__path__:
            files += sorted(Path(root).rglob("*.py"))
    return files


@cache
def _release(package: str) -> bytes:
    versions = [sys.version, vtrs_fast.__version__, *map(version, ("numba", "llvmlite", "numpy"))]
    digest = hashlib.sha256(repr(versions).encode())
    for source in _sources(package):
        digest.update(hashlib.sha256(source.read_bytes()).digest())
    return digest.digest()


class Entry:
    """The code of a package's kernel. Any failure here costs a compile, and nothing else."""

    def __init__(self, package: str, description: str) -> None:
        self._package, self._path = package, None
        with suppress(OSError, ImportError):  # a bundled program may lack sources or versions
            self._key = hashlib.sha256(_release(package) + description.encode()).digest()
            if home := folder():
                self._path = home / f"{self._key.hex()[:40]}{_SUFFIX}"

    def _seal(self, code: bytes) -> bytes:
        return hashlib.sha256(self._key + code).digest()

    def read(self) -> bytes | None:
        with suppress(OSError):
            content = self._path.read_bytes() if self._path else b""
            seal, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            if self._path and seal == self._seal(code):
                with suppress(OSError):
                    os.utime(self._path)  # pruning spares what is in use
                return code
        return None

    def write(self, code: bytes) -> None:
        with suppress(OSError):
            if self._path and not self._edited_while_running():
                self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
                with replacing(self._path) as file:
                    file.write(self._seal(code) + code)
                _prune(self._path.parent)

    def _edited_while_running(self) -> bool:
        """If so, the modules that were compiled may not be the sources that the key names."""
        changes = (source.stat().st_ctime for source in _sources(self._package))
        return any(vtrs_fast._IMPORTED_AT < change <= time.time() for change in changes)


def _prune(home: Path) -> None:
    """Drop the least recently used entries, and the drafts of killed writers with them."""
    entries = sorted(home.glob(f"*{_SUFFIX}*"), key=lambda entry: -entry.stat().st_mtime)
    for entry in entries[MOST_ENTRIES:]:
        entry.unlink(missing_ok=True)
