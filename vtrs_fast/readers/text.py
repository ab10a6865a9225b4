"""A text file, packed or not, in blocks of whole lines."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from zlib_ng import gzip_ng, zlib_ng

from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.options import option
from vtrs_fast.text import printable

_gzip: Any = gzip_ng
_ADVICE = f"if it is text, name its encoding, as in {option('encoding', 'cp1252')}"
NOT_TEXT = (f"the file is not Unicode text, a workbook or Parquet; {_ADVICE}", UnicodeError)
BAD_GZIP = ("the gzip is damaged or cut short: {}", _gzip.BadGzipFile, EOFError, zlib_ng.error)


@contextmanager
def refusing(message: str, *errors: Any) -> Iterator[None]:
    """Turns a library's errors into ours. The message may show them with `{}`."""
    try:
        yield
    except BaseException as error:
        is_panic = type(error).__name__ == "PanicException"  # Rust's, which cannot be imported
        if isinstance(error, InputError) or not (is_panic or isinstance(error, errors)):
            raise
        raise InputError(message.replace("{}", printable(error))) from None


class Source(io.BufferedIOBase):
    """A binary file, which may be a pipe. Closing this leaves the file open."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._count = file, 0
        self.magic = self._unread = file.read(128)
        if not isinstance(self.magic, bytes):
            raise TypeError("a file object must be opened in binary mode")

    def readable(self) -> bool:
        return True

    def read(self, size: Any = -1) -> bytes:
        data, self._unread = self._unread[:size] or self._file.read(size), self._unread[size:]
        self._count += len(data)
        return data

    read1 = read

    def whole(self) -> BinaryIO:
        """The file for a reader that seeks."""
        if self._file.seekable():
            return self._file
        copy = io.BytesIO()
        while copy.write(self.read(1 << 22)):
            limits.require_within(self._count, limits.UNPACKED_BYTES, "bytes from a pipe")
        return copy

    def lines(self, encoding: str | None) -> "Lines":
        """Bytes that are not text pass as surrogates, since a network's name may be any bytes."""
        raw: Any = _gzip.open(self) if self.magic[:2] == b"\x1f\x8b" else self
        encoding = encoding or json.detect_encoding(self.magic if raw is self else raw.peek(4))
        with refusing(f"{option('encoding', encoding)} is no text encoding", LookupError):
            text, total = io.TextIOWrapper(raw, encoding, "surrogateescape"), 0

        def read(size: int) -> str:
            nonlocal total
            piece = text.read(size)
            piece += text.readline(limits.LINE_CHARACTERS + 1)
            limits.require_plausible_packing(total := total + len(piece), self._count)
            return piece

        if "\0" in (lines := Lines(read)).opening[:16]:
            raise UnicodeError
        return lines


class Lines:
    """Text in blocks, of which `opening` can be looked at beforehand.

    `read` gives about so many characters, up to the end of a line unless that is past the limit.
    """

    def __init__(self, read: Callable[[int], str], opening: str = "") -> None:
        self.read, self.opening = read, opening or read(1 << 14).removeprefix("\ufeff")
        for _ in range(8 - self.opening.count("\n")):
            self.opening += read(1) if len(self.opening) < 1 << 20 else ""

    def blocks(self, size: int) -> Iterator[str]:
        block = self.opening + self.read(max(size - len(self.opening), 1))
        while block:
            last, blanks = len(block) - block.rfind("\n") - 1, len(block) * block.isspace()
            limits.require_within(last, limits.LINE_CHARACTERS, "characters a line")
            limits.require_within(blanks, limits.BLANK_CHARACTERS, "blanks in a row")
            yield block
            block = self.read(size)

    def each(self) -> Iterator[str]:
        return (t for block in self.blocks(1 << 18) for t in block.removesuffix("\n").split("\n"))

    def whole(self, remedy: str) -> str:
        text = self.opening + self.read(limits.DOCUMENT_CHARACTERS)
        limits.require_within(len(text), limits.DOCUMENT_CHARACTERS, "characters", remedy)
        return text
