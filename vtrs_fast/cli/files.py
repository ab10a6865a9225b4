"""The files that commands read and write."""

import errno
import io
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from vtrs_fast._util.files import replacing
from vtrs_fast.cli import options
from vtrs_fast.cli.console import ProgressBar, tell
from vtrs_fast.errors import import_extra

if TYPE_CHECKING:
    from vtrs_fast.readers.layout import Layout
    from vtrs_fast.survey.survey import Survey

STANDARD = "-"
_FIXES = re.compile(
    rb'x,y,floor,building,label,radius,status,|(\[\n)?\{"x": .*"unknown_aps": |\[\n\]\n'
)


class _WatchedFile(io.FileIO):
    """A file that reports how much of it has been read."""

    def __init__(self, path: str, bar: ProgressBar, stage: str) -> None:
        super().__init__(path)
        self._bar, self._stage = bar, stage
        self._size = os.fstat(self.fileno()).st_size

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        if count and self._size and self.seekable():
            self._bar(self._stage, self.tell() / self._size)
        return count


@contextmanager
def opened(paths: str | Sequence[str], bar: ProgressBar, stage: str) -> Iterator[list[Any]]:
    """What the readers take for these names. "-" is standard input. One file moves the bar."""
    names = [paths] if isinstance(paths, str) else paths
    for path in filter(is_model, names):
        raise click.UsageError(f"{path} is a model, where scans are expected")
    if len(names) == 1 and names[0] != STANDARD and not os.path.isdir(names[0]):
        with io.BufferedReader(_WatchedFile(names[0], bar, stage)) as file:
            yield [file]
    else:
        yield [sys.stdin.buffer if path == STANDARD else path for path in names]


def read_with_layout(
    paths: str | Sequence[str], flags: Mapping[str, Any]
) -> "tuple[Survey, Layout]":
    from vtrs_fast import readers

    with ProgressBar() as bar, opened(paths, bar, "reading") as sources:
        return readers.read_with_layout(sources, **options.given(flags, options.READING))


def read_survey(paths: str | Sequence[str], flags: Mapping[str, Any]) -> "Survey":
    survey, layout = read_with_layout(paths, flags)
    names = [paths] if isinstance(paths, str) else paths
    is_one_file = len(names) == 1 and not os.path.isdir(names[0])  # else each warning has its name
    for warning in layout.warnings:
        tell(f"Warning: {names[0]}: {warning}" if is_one_file else f"Warning: {warning}")
    return survey


def read_surveys(paths: Sequence[str], flags: Mapping[str, Any]) -> "list[Survey]":
    """Each as a survey of its own. --positions is given once for all, or once for each."""
    positions = flags["positions"]
    if len(positions) != len(paths):
        return [read_survey(path, flags) for path in paths]
    each = zip(paths, positions, strict=True)
    return [read_survey(path, {**flags, "positions": (own,)}) for path, own in each]


def has_content(path: str) -> bool:
    """False for a pipe too, which a look would empty."""
    return path != STANDARD and os.path.isfile(path) and os.path.getsize(path) > 0


def is_model(path: str) -> bool:
    from vtrs_fast.locator.container import is_model_file

    return has_content(path) and is_model_file(path)


def check_output(path: str, inputs: Iterable[str]) -> None:
    """Fail now, and not after the long work, if `path` cannot or must not be written."""
    if path in ("", STANDARD):
        raise click.UsageError(f"the output must be a file's name, not {path!r}")
    if os.path.isdir(path) or not os.path.basename(path):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    inputs, folders = list(inputs), Path(path).resolve().parents
    is_data = not path.lower().endswith((".vtrs", ".png", ".svg", ".pdf"))  # which are never read
    if is_data and any(each != STANDARD and Path(each).resolve() in folders for each in inputs):
        raise click.UsageError(f"the output {path} would be read with its folder: put it elsewhere")
    if os.path.exists(path):
        if not os.path.isfile(path):
            raise click.UsageError(f"the output {path} is not a regular file")
        if any(os.path.samestat(os.stat(path), each) for each in _identities(inputs)):
            raise click.UsageError(f"the output {path} is also an input: choose another name")

        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    try:
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def check_kind(path: str, kind: str, is_that_kind: Callable[[str], bool], force: bool) -> None:
    """A command replaces only its own kind of output, unless it is told to."""
    if not force and has_content(path) and not is_that_kind(path):
        raise click.UsageError(f"{path} is not {kind}: choose another name, or add --force")


def _ends(path: str) -> bytes:
    with open(path, "rb") as file:
        start = file.read(4096)
        file.seek(max(os.path.getsize(path) - 65_536, 0))
        return start + file.read()


def holds_fixes(path: str) -> bool:
    """Whether `locate` wrote this, in any of its forms."""
    return _FIXES.match(_ends(path)) is not None


def _identities(inputs: Iterable[str]) -> Iterator[os.stat_result]:
    for path in inputs:
        with suppress(io.UnsupportedOperation):  # standard input need not be a file
            yield os.stat(sys.stdin.fileno() if path == STANDARD else path)


def check_picture(path: str | None, inputs: Iterable[str]) -> None:
    if path is None:
        return
    if not path.lower().endswith((".png", ".svg", ".pdf")):
        raise click.UsageError(f"--plot takes a name that ends in .png, .svg or .pdf, not {path}")
    check_output(path, inputs)
    if has_content(path) and b"matplotlib" not in _ends(path).lower():  # it may be a floor plan
        raise click.UsageError(f"{path} is not a plot: choose another name, or delete it")
    import_extra("matplotlib", "plot", "--plot")


def written(path: str) -> AbstractContextManager[BinaryIO]:
    """Standard output for "-", or a file that takes the place of `path` once it is whole."""
    return nullcontext(sys.stdout.buffer) if path == STANDARD else replacing(path)
