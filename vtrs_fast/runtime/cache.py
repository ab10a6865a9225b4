"""Machine code on disk. An entry is named by all that shapes it, and checked before each use."""

import hashlib
import os
import re
import sys
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

import vtrs_fast
from vtrs_fast._util.build import core
from vtrs_fast._util.files import replacing

MOST_ENTRIES = 200  # of about 30 kB each; one release has a dozen kernels
_FOLDER = "vtrs-fast"  # not the package's name, or it could shadow the package or be taken for it
_ENTRY_OR_DRAFT = re.compile(r"\.?[0-9a-f]{40}\.kernel(\.[0-9a-f]{8}\.tmp)?")
_DIGEST_BYTES = hashlib.sha256().digest_size


def folder() -> Path | None:
    """Never a shared temp folder, where others could plant code."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, _FOLDER)
    variable, usual = {
        "win32": ("LOCALAPPDATA", "~/AppData/Local"),
        "darwin": ("XDG_CACHE_HOME", "~/Library/Caches"),
    }.get(sys.platform, ("XDG_CACHE_HOME", "~/.cache"))
    homes = os.environ.get(variable, ""), os.path.expanduser(usual)
    return next((Path(home, _FOLDER) for home in homes if os.path.isabs(home)), None)


def _sources(package: str) -> list[Path]:
    """A kernel takes in steps and constants from anywhere in its package, the C++ core included."""
    files = {Path(core.__file__), Path(vtrs_fast.__file__)}  # in a bundle, the latter is no file
    for name in {"vtrs_fast", package}:
        for root in import_module(name).__path__:
            for parent, folders, names in os.walk(root):
                folders[:] = set(folders) - {"__pycache__"}
                files.update(Path(parent, each) for each in names if each.endswith((".py", ".pyc")))
    return sorted(files)


@cache
def _release(package: str) -> bytes:
    versions = [sys.version, *map(version, ("numba", "llvmlite", "numpy"))]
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
                self._path = home / f"{self._key.hex()[:40]}.kernel"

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
                self._path.parent.mkdir(0o755, parents=True, exist_ok=True)
                with replacing(self._path) as file:
                    file.write(self._seal(code) + code)
                _prune(self._path.parent)

    def _edited_while_running(self) -> bool:
        """If so, the modules that were compiled may not be the sources that the key names."""
        stats = (source.stat() for source in _sources(self._package))
        changes = (at for stat in stats for at in (stat.st_ctime, stat.st_mtime))  # mtime: Windows
        return any(vtrs_fast._IMPORTED_AT < change <= time.time() for change in changes)


def _prune(home: Path) -> None:
    """Drop the least recently used entries, and the drafts of killed writers with them."""
    entries = [each for each in home.iterdir() if _ENTRY_OR_DRAFT.fullmatch(each.name)]
    for entry in sorted(entries, key=os.path.getmtime)[:-MOST_ENTRIES]:
        entry.unlink(missing_ok=True)
