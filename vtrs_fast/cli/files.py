"""Opening the files that commands read, and protecting those that they might overwrite."""

import errno
import io
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from vtrs_fast._util.files import replacing
from vtrs_fast.cli import options
from vtrs_fast.cli.console import ProgressBar, warn
from vtrs_fast.errors import import_extra

if TYPE_CHECKING:
    from vtrs_fast.readers.layout import Layout
    from vtrs_fast.survey.survey import Survey

STANDARD = "-"  # As a file's name, this stands for standard input or standard output.

_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
# When a folder is read as a survey, files with these endings are skipped.
_UNREAD_SUFFIXES = (".vtrs", *_PICTURE_SUFFIXES)
# To recognise an earlier output, this much of a file's start and end is read.
_HEAD_BYTES = 4096
_TAIL_BYTES = 65_536
# The ways in which the output of `vtrs locate` can start.
_FIXES_CSV = rb"x,y,floor,building,label,radius,status,"
_FIXES_JSON = rb'(\[\n)?\{"x": .*"unknown_aps": '
_FIXES_EMPTY_JSON = rb"\[\n\]\n"
_START_OF_FIXES = re.compile(b"|".join([_FIXES_CSV, _FIXES_JSON, _FIXES_EMPTY_JSON]))


class _FileWithProgress(io.FileIO):
    """A file that moves a progress bar as it is read."""

    def __init__(self, path: str, bar: ProgressBar, stage: str) -> None:
        super().__init__(path)
        self._bar = bar
        self._stage = stage
        self._size = os.fstat(self.fileno()).st_size

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        if count and self._size and self.seekable():
            self._bar(self._stage, self.tell() / self._size)
        return count


@contextmanager
def opened(paths: str | Sequence[str], bar: ProgressBar, stage: str) -> Iterator[list[Any]]:
    """Give the paths or open files to pass to a reader. Only a single file moves the bar."""
    names = [paths] if isinstance(paths, str) else paths
    for name in names:
        if is_model(name):
            raise click.UsageError(f"{name} is a model, where scans are expected")
    if _is_one_file(names) and names[0] != STANDARD:
        with io.BufferedReader(_FileWithProgress(names[0], bar, stage)) as file:
            yield [file]
    else:
        yield [sys.stdin.buffer if name == STANDARD else name for name in names]


def _is_one_file(names: Sequence[str]) -> bool:
    return len(names) == 1 and not os.path.isdir(names[0])


def read_with_layout(
    paths: str | Sequence[str], flags: Mapping[str, Any]
) -> "tuple[Survey, Layout]":
    """Read files as one survey, with the command's reading flags. Also say how they were read."""
    from vtrs_fast import readers

    with ProgressBar() as bar, opened(paths, bar, "reading") as sources:
        return readers.read_with_layout(sources, **options.given(flags, options.READING))


def read_survey(paths: str | Sequence[str], flags: Mapping[str, Any]) -> "Survey":
    """Read files as one survey, and print the reader's warnings."""
    survey, layout = read_with_layout(paths, flags)
    names = [paths] if isinstance(paths, str) else paths
    # With several files, the reader has already put the file's name into each warning.
    prefix = f"{names[0]}: " if _is_one_file(names) else ""
    for warning in layout.warnings:
        warn(f"{prefix}{warning}")
    return survey


def read_survey_pair(
    first: str, second: str | None, flags: Mapping[str, Any]
) -> "tuple[Survey, Survey | None]":
    """Read a survey and an optional second one. --positions is given for both, or for each."""
    if second is None:
        return read_survey(first, flags), None
    first_flags = second_flags = flags
    if len(flags["positions"]) == 2:
        first_flags = {**flags, "positions": flags["positions"][:1]}
        second_flags = {**flags, "positions": flags["positions"][1:]}
    return read_survey(first, first_flags), read_survey(second, second_flags)


def has_content(path: str) -> bool:
    """Whether this is a regular file that is not empty. Looking into a pipe would consume it."""
    return path != STANDARD and os.path.isfile(path) and os.path.getsize(path) > 0


def is_model(path: str) -> bool:
    from vtrs_fast.locator.container import is_model_file

    return has_content(path) and is_model_file(path)


def holds_fixes(path: str) -> bool:
    """Whether the file is an output of `vtrs locate` or `vtrs track`, in any format."""
    return _START_OF_FIXES.match(_head_and_tail(path)) is not None


def _head_and_tail(path: str) -> bytes:
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
        file.seek(max(os.path.getsize(path) - _TAIL_BYTES, 0))
        return head + file.read()


def check_output(path: str, inputs: Iterable[str]) -> None:
    """Fail before the long work starts, if `path` cannot be written or would damage an input."""
    inputs = list(inputs)
    if path in ("", STANDARD):
        raise click.UsageError(f"the output must be a file's name, not {path!r}")
    if os.path.isdir(path) or not os.path.basename(path):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    if not path.lower().endswith(_UNREAD_SUFFIXES) and _is_inside_any(path, inputs):
        raise click.UsageError(
            f"the output {path} is in an input folder, and would be read with it: put it elsewhere"
        )
    if os.path.exists(path):
        if not os.path.isfile(path):
            raise click.UsageError(f"the output {path} is not a regular file")
        if any(_is_same_file(path, each) for each in inputs):
            raise click.UsageError(f"the output {path} is also an input: choose another name")
        if not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
    try:  # The output is first written to a temporary file in the same folder.
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None


def _is_inside_any(path: str, folders: Iterable[str]) -> bool:
    parents = Path(path).resolve().parents
    return any(folder != STANDARD and Path(folder).resolve() in parents for folder in folders)


def _is_same_file(output: str, input_path: str) -> bool:
    try:
        status = os.stat(sys.stdin.fileno() if input_path == STANDARD else input_path)
    except io.UnsupportedOperation:  # Standard input has been replaced by an object in memory.
        return False
    return os.path.samestat(os.stat(output), status)


def check_kind(path: str, kind: str, is_that_kind: Callable[[str], bool], force: bool) -> None:
    """Refuse to overwrite a file of another kind than the command writes, unless `force` is set."""
    if not force and has_content(path) and not is_that_kind(path):
        raise click.UsageError(f"{path} is not {kind}: choose another name, or add --force")


def check_picture(path: str | None, inputs: Iterable[str]) -> None:
    """As `check_output`, for the file of `--plot`. None means that no picture was asked for."""
    if path is None:
        return
    if not path.lower().endswith(_PICTURE_SUFFIXES):
        raise click.UsageError(f"--plot takes a name that ends in .png, .svg or .pdf, not {path}")
    check_output(path, inputs)
    # Matplotlib writes its name into each picture. Any other image may be the user's floor plan.
    if has_content(path) and b"matplotlib" not in _head_and_tail(path).lower():
        raise click.UsageError(f"{path} is not a plot: choose another name, or delete it")
    import_extra("matplotlib", "plot", "--plot")


def open_output(path: str) -> AbstractContextManager[BinaryIO]:
    """Open standard output for "-". Otherwise open a file that replaces `path` once complete."""
    return nullcontext(sys.stdout.buffer) if path == STANDARD else replacing(path)
