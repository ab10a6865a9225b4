"""From paths, folders and lists of them to the files that are read."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers.files.source import refusing_bad_bytes
from vtrs_fast.readers.formats import parquet
from vtrs_fast.readers.options import FILE_NAME, FOLDER_NAME, File
from vtrs_fast.text import printable

_NO_DATA = {".png", ".jpg", ".jpeg", ".svg", ".pdf", ".md", ".html", ".py", ".ipynb", ".vtrs"}
_DATA = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".xlsx", ".xls", ".parquet", ".gz"}
_HIDDEN = re.compile(r"(^|/)(\.|~\$|__)")
_SET_ASIDE = re.compile(r"(^|/)_[^/=]*(/|$)")
_PARTITION = re.compile(r"([^=/]+)=([^/]*)/")


@dataclass(frozen=True)
class Input:
    """One file, or the Parquet files of a partitioned folder, which are one table."""

    path: File
    is_found: bool = False  # in a folder, which may hold other things too
    partition: dict[str, str] = field(default_factory=dict)  # from folders such as `floor=2`
    parts: list[str] = field(default_factory=list)  # of a partitioned table

    @property
    def name(self) -> str:
        return name_of(self.path)

    def origin(self) -> dict[str, str]:
        """The values that its path gives to all its scans."""
        if not self.name or self.parts:
            return {}
        path = Path(os.path.abspath(self.name.removesuffix(".gz")))
        # The ".5" of "3_1.5" is no suffix.
        stem = re.sub(r"\.[^\W\d]\w*$", "", path.name)
        return {FILE_NAME: stem, FOLDER_NAME: path.parent.name, **self.partition}


@dataclass
class Inputs:
    files: list[Input] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)  # pictures, code, notes and the like
    without_scans: list[str] = field(default_factory=list)  # those of them that were opened
    warnings: list[str] = field(default_factory=list)
    advice: list[Advice] = field(default_factory=list)  # on the first skipped file that had any

    @classmethod
    def of(cls, path: Any) -> "Inputs":
        inputs = cls()
        inputs._add(path)
        return inputs

    def _add(self, path: Any) -> None:
        if isinstance(path, list | tuple):
            for item in path:
                self._add(item)
        elif hasattr(path, "read"):
            self.files.append(Input(path))
        elif not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must be a path or a binary file, not {type(path).__name__}")
        elif os.path.isdir(path):
            self._add_folder(Path(path))
        else:
            self.files.append(Input(path))

    def _add_folder(self, folder: Path) -> None:
        found = []
        for file in sorted(filter(Path.is_file, folder.rglob("*")), key=_in_natural_order):
            inner = file.relative_to(folder).as_posix()
            if _HIDDEN.search(inner) or file.suffix.lower() in _NO_DATA:
                self.passed_over.append(name_of(file))
            elif _SET_ASIDE.search(inner):
                self.passed_over.append(name_of(file))
                if file.suffix.lower() in _DATA:
                    self.warnings.append(f"skipped {name_of(file)}: a name starts with `_`")
            else:
                partition = {
                    unquote(key): unquote(value) for key, value in _PARTITION.findall(inner)
                }
                found.append(Input(str(file), is_found=True, partition=partition))
        parts = [each for each in found if each.partition and _is_parquet(each.path)]
        if parts:
            keys = dict.fromkeys((key for each in parts for key in each.partition), "")
            self.files.append(
                Input(folder, partition=keys, parts=[str(each.path) for each in parts])
            )
        in_parts = {each.path for each in parts}
        self.files += [each for each in found if each.path not in in_parts]

    def leave_out(self, paths: list[File]) -> None:
        """A folder may also hold the files that an option names, and these are no scans."""
        named = {os.path.realpath(each) for each in paths if isinstance(each, str | os.PathLike)}
        if named:
            self.files = [
                each
                for each in self.files
                if not (each.is_found and os.path.realpath(str(each.path)) in named)
            ]

    def size(self) -> int | None:
        """The bytes of all the files, or None if one is a pipe, and so cannot be read again."""
        size = 0
        for each in self.files:
            file: Any = each.path
            if hasattr(file, "read"):
                if not (hasattr(file, "seekable") and file.seekable()):
                    return None
                position = file.tell()
                size += file.seek(0, os.SEEK_END)
                file.seek(position)
            elif each.parts or os.path.isfile(file):
                size += sum(map(os.path.getsize, each.parts or [file]))
            else:
                return None
        return size


def _in_natural_order(file: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file))


def _is_parquet(path: Any) -> bool:
    with open(path, "rb") as file:
        return file.read(len(parquet.MAGIC)) == parquet.MAGIC


def name_of(path: File) -> str:
    name = path if isinstance(path, str | os.PathLike) else getattr(path, "name", None)
    return printable(os.fspath(name)) if isinstance(name, str | os.PathLike) else ""


@contextmanager
def naming(path: File) -> Iterator[None]:
    """Start each error's message with the file's name."""
    try:
        with refusing_bad_bytes():
            yield
    except InputError as error:
        if not name_of(path):
            raise
        raise error.reworded(f"{name_of(path)}: {error.cause}") from None


@contextmanager
def opened(path: Any) -> Iterator[BinaryIO]:
    """The open file, with errors that name it. A file object is left open."""
    with naming(path), ExitStack() as stack:
        yield path if hasattr(path, "read") else stack.enter_context(open(path, "rb"))
