"""A text file, packed or not, in blocks of whole lines."""

import io
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from zlib_ng import gzip_ng, zlib_ng

from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.options import option

_GzipFile: Any = gzip_ng.GzipFile
_GZIP_ERRORS: Any = (gzip_ng.BadGzipFile, EOFError, zlib_ng.error)
NOT_TEXT = (
    "the file is not Unicode text, a workbook or Parquet; if it is text, name its encoding, as in "
    + option("encoding", "cp1252")
)


class Source(io.RawIOBase):
    """A binary file, which may be a pipe. Closing this leaves the file open."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._count = file, 0
        self.magic = self._unread = file.read(128)
        if not isinstance(self.magic, bytes):
            raise TypeError("a file object must be opened in binary mode")

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data, self._unread = self._unread[:size] or self._file.read(size), self._unread[size:]
        self._count += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def whole(self) -> BinaryIO:
        """The file for a reader that seeks."""
        if self._file.seekable():
            self._file.seek(0)
            return self._file
        copy = io.BytesIO()
        while copy.write(self.read(1 << 22)):
            limits.require_within(self._count, limits.UNPACKED_BYTES, "bytes from a pipe")
        copy.seek(0)
        return copy

    def text(self, encoding: str | None) -> Iterator[str]:
        """Bytes that are not text pass as surrogates, since a network's name may be any bytes."""
        raw: Any = (
            _GzipFile(fileobj=self, mode="rb") if self.magic.startswith(b"\x1f\x8b") else self
        )
        try:
            encoding = encoding or json.detect_encoding(self.magic if raw is self else raw.peek(4))
            text = io.TextIOWrapper(raw, encoding, "surrogateescape")
            piece, size = text.read(1 << 16).removeprefix("\ufeff"), 0
            if "\0" in piece[:16]:
                raise UnicodeError
            while piece:
                limits.require_plausible_packing(size := size + len(piece), self._count)
                yield piece
                piece = text.read(1 << 18)
        except _GZIP_ERRORS as error:
            raise InputError(f"the gzip data are damaged or cut short: {error}") from None
        except UnicodeError:
            raise InputError(NOT_TEXT) from None
        except LookupError:
            raise InputError(f"{option('encoding', encoding)} is no text encoding") from None


def utf8(text: str) -> bytes:
    """For formats in which every character counts."""
    try:
        return text.encode()
    except UnicodeError:
        raise InputError(NOT_TEXT) from None


class Lines:
    """Hands out text in blocks of lines. The opening can be looked at beforehand."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self._pieces, self._next, self._pending = pieces, next(pieces, ""), ""
        self.opening = self._fill(1 << 16)

    @property
    def ended(self) -> bool:
        return not (self._next or self._pending)

    def _fill(self, size: int) -> str:
        parts, length = [self._pending], len(self._pending)
        while self._next and length < size:
            parts.append(self._next)
            length, self._next = length + len(self._next), next(self._pieces, "")
        self._pending = "".join(parts)
        return self._pending

    def block(self, size: int) -> str:
        """About `size` characters that end with a line, or what is left of the file."""
        while (end := self._fill(size).rfind("\n") + 1) == 0 and self._next:
            size = len(self._pending) + (1 << 19)
            limits.require_within(len(self._pending), limits.LINE_CHARACTERS, "characters a line")
        end = self._pending.find("\n", size) + 1 or (end if self._next else len(self._pending))
        block, self._pending = self._pending[:end], self._pending[end:]
        limits.require_within(
            len(block) * block.isspace(), limits.BLANK_CHARACTERS, "blanks in a row"
        )
        return block

    def put_back(self, block: str) -> None:
        self._pending = block + self._pending

    def rest(self, remedy: str) -> str:
        """All that is left, for formats that are parsed whole."""
        size = len(self._fill(limits.DOCUMENT_CHARACTERS + 1))
        limits.require_within(size, limits.DOCUMENT_CHARACTERS, "characters", remedy)
        return self._pending
