"""A file as a format sees it: its first bytes, or its text in blocks of whole lines."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, BinaryIO

from zlib_ng import gzip_ng, zlib_ng

from vtrs_fast.errors import Advice, InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.options import option
from vtrs_fast.text import printable

_gzip: Any = gzip_ng
_MAGIC_BYTES = 128
_OPENING_CHARACTERS = 1 << 14
_OPENING_LINES = 8  # unless they are very long
_LONGEST_OPENING = 1 << 20
_CODE_PAGES = (
    Advice("If Windows wrote it in a Western European language", {"encoding": "cp1252"}),
    Advice("In Chinese", {"encoding": "gb18030"}),
    Advice("In Cyrillic", {"encoding": "cp1251"}),
)


@contextmanager
def refusing(message: str, *errors: Any, advice: Sequence[Advice] = ()) -> Iterator[None]:
    """Turns a library's errors into ours. The message may show them with `{}`."""
    try:
        yield
    except InputError:
        raise
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported
        if not (is_panic or isinstance(error, errors)):
            raise
        raise InputError(message.replace("{}", printable(error)), advice) from None


@contextmanager
def refusing_bad_bytes() -> Iterator[None]:
    """Text is unpacked and decoded as it is needed, so these errors may come from any step."""
    gzip_errors = (_gzip.BadGzipFile, EOFError, zlib_ng.error)
    with (
        refusing("the text is not Unicode, so name its encoding", UnicodeError, advice=_CODE_PAGES),
        refusing("the gzip is damaged or cut short: {}", *gzip_errors),
    ):
        yield


def require_unicode(text: str) -> None:
    """Raise a UnicodeError if the text has bytes that could not be decoded."""
    text.encode()


class Source(io.BufferedIOBase):
    """A binary file, which may be a pipe. Closing this leaves the file open."""

    def __init__(self, file: BinaryIO, name: str = "", encoding: str | None = None) -> None:
        self.name = name
        self.magic = file.read(_MAGIC_BYTES)
        if not isinstance(self.magic, bytes):
            raise TypeError("a file object must be opened in binary mode")
        self._file = file
        self._encoding = encoding
        self._unread = self.magic
        self._bytes_read = 0

    def readable(self) -> bool:
        return True

    def read(self, size: Any = -1) -> bytes:
        if self._unread:
            data = self._unread[:size]
            self._unread = self._unread[size:]
        else:
            data = self._file.read(size)
        self._bytes_read += len(data)
        return data

    read1 = read

    def seekable_file(self) -> BinaryIO:
        """The file for a reader that seeks."""
        if self._file.seekable():
            return self._file
        copy = io.BytesIO()
        while copy.write(self.read(1 << 22)):
            limits.require_within(self._bytes_read, limits.UNPACKED_BYTES, "bytes from a pipe")
        return copy

    @cached_property
    def lines(self) -> "Lines":
        """Bytes that are not text pass as surrogates, since a network's name may be any bytes."""
        is_packed = self.magic.startswith(b"\x1f\x8b")
        raw: Any = _gzip.open(self) if is_packed else self
        encoding = self._encoding or json.detect_encoding(raw.peek(4) if is_packed else self.magic)
        with refusing(f"{option('encoding', encoding)} is no text encoding", LookupError):
            text = io.TextIOWrapper(raw, encoding, "surrogateescape")
        characters = 0

        def read(size: int) -> str:
            nonlocal characters
            piece = text.read(size) + text.readline(limits.LINE_CHARACTERS + 1)
            characters += len(piece)
            limits.require_plausible_packing(characters, self._bytes_read)
            return piece

        lines = Lines(read)
        if "\0" in lines.opening[:16]:
            raise InputError("the file is binary, but is no workbook or Parquet; export it as CSV")
        return lines


class Lines:
    """Text in blocks, of which `opening` can be looked at beforehand.

    `read` gives about so many characters, up to the end of a line unless that is past the limit.
    """

    def __init__(self, read: Callable[[int], str], opening: str = "") -> None:
        self.read = read
        self.opening = opening or read(_OPENING_CHARACTERS).removeprefix("\ufeff")
        for _ in range(_OPENING_LINES - self.opening.count("\n")):
            if len(self.opening) < _LONGEST_OPENING:
                self.opening += read(1)

    @classmethod
    def of(cls, text: str) -> "Lines":
        return cls(lambda size: "", text)

    def blocks(self, size: int) -> Iterator[str]:
        block = self.opening + self.read(max(size - len(self.opening), 1))
        while block:
            last_line = len(block) - block.rfind("\n") - 1
            limits.require_within(last_line, limits.LINE_CHARACTERS, "characters a line")
            if block.isspace():
                limits.require_within(len(block), limits.BLANK_CHARACTERS, "blanks in a row")
            yield block
            block = self.read(size)

    def each(self) -> Iterator[str]:
        for block in self.blocks(1 << 18):
            yield from block.removesuffix("\n").split("\n")

    def whole(self, remedy: str) -> str:
        text = self.opening + self.read(limits.DOCUMENT_CHARACTERS)
        limits.require_within(len(text), limits.DOCUMENT_CHARACTERS, "characters", remedy)
        return text
