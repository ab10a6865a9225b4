"""A survey file that grows by one scan at a time, and can be read at any moment."""

import csv
import io
import math
import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from threading import Lock
from typing import Any, NamedTuple

from vtrs_fast._util.files import StrPath, file_version
from vtrs_fast.collect.formats import NAME_FIELDS, PLACE_FIELDS, Csv, Format, JsonLines
from vtrs_fast.collect.scanners import Scan
from vtrs_fast.errors import InputError
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import folded, printable

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_UNAPPENDABLE_SUFFIXES = (".parquet", ".gz", ".xlsx", ".xls", ".vtrs")
# This much is read at each end of the file. It is more than any one scan takes.
_END_BYTES = 1 << 20


class _FileState(NamedTuple):
    """What the two ends of the file say about how to append to it."""

    format: Format
    incomplete_bytes: int  # the length of a last line that a crash cut short
    needs_line_break: bool  # whether the last line is complete, but has no line break


class SurveyFile:
    """Appends scans to a file: JSON lines if its name says so, and otherwise CSV.

    `place_fields` are those of `PLACE_FIELDS` that each scan will have. The file is opened again
    for each scan, so other programs may edit it, move it or add to it in between.
    """

    def __init__(self, path: StrPath, place_fields: Collection[str]) -> None:
        self.path = os.fspath(path)
        if self.path.lower().endswith(_UNAPPENDABLE_SUFFIXES):
            raise InputError(f"scans cannot be added to {self.path}: name a .csv or .jsonl file")
        self._format_class = JsonLines if self.path.lower().endswith(_JSON_SUFFIXES) else Csv
        self._place_fields = [name for name in PLACE_FIELDS if name in place_fields]
        self._lock = Lock()
        self._spellings = _Spellings()
        self._spellings_version: tuple[int, ...] = ()  # of the file that they were read from
        self.last_scan: Scan = {}  # as the file was when this object was created
        with suppress(FileNotFoundError), open(self.path, "rb", buffering=0) as file:
            state = self._read_state(file)
            self._update_spellings(file, state.format)
            self.last_scan = state.format.last_scan

    def append(self, scan: Scan, place: Mapping[str, Any], device: str | None, time: float) -> None:
        """Add a scan, and wait until it is on the disk. A failed write leaves no part of it."""
        scan = _validated(scan)
        with self._lock, open(self.path, "a+b", buffering=0) as file:
            _lock_until_closed(file)
            state = self._read_state(file)
            self._update_spellings(file, state.format)
            place = self._spellings.respell(place)
            fields = {**place, "device": device, "time_s": round(time, 3)}
            text = state.format.encode(scan, fields)
            if state.needs_line_break:
                text = "\n" + text
            if state.incomplete_bytes:
                file.truncate(file.seek(-state.incomplete_bytes, os.SEEK_END))
            self._write_all_or_nothing(file, text.encode())
            self._spellings.add(place)
            self._spellings_version = file_version(os.fstat(file.fileno()))

    def _write_all_or_nothing(self, file: io.FileIO, data: bytes) -> None:
        written = 0
        try:
            while written < len(data):  # A full disk accepts a part, and fails on the next write.
                written += file.write(data[written:])
            os.fsync(file.fileno())
        except BaseException as error:
            if 0 < written < len(data):
                file.truncate(file.tell() - written)
            if isinstance(error, OSError):
                error.filename = self.path
            raise

    def _read_state(self, file: io.FileIO) -> _FileState:
        """Read both ends of the file, and refuse it if new scans would not fit its earlier ones."""
        lines, unterminated = _last_lines(file)
        try:
            file_format = self._format_class(_first_line(file), self._place_fields)
            # If the file has a single line, it may not be ours at all, so it is never removed.
            may_be_cut_short = bool(lines) and bool(unterminated.strip())
            is_cut_short = may_be_cut_short and not file_format.is_complete(unterminated)
            if not is_cut_short:
                lines.append(unterminated)
            if _size_of(file) > _END_BYTES:
                del lines[0]  # Reading started in the middle of this line.
            file_format.read_tail([line for line in lines if line.strip(b", \r")])
        except UnicodeDecodeError:
            raise self._not_utf8("the end") from None
        except (ValueError, TypeError, LookupError, OverflowError, csv.Error):
            raise InputError(
                f"{self.path} does not have the header, separators and numbers that `vtrs collect` "
                "writes, so scans cannot be added to it: name a new file, and give both to "
                "`vtrs fit`"
            ) from None
        if file_format.place_fields != self._place_fields:
            old = ", ".join(file_format.place_fields) or "no place"
            new = ", ".join(self._place_fields)
            raise InputError(
                f"the scans in {self.path} have {old}, and these would have {new}: "
                "give the same fields, or name a new file"
            )
        if is_cut_short:
            return _FileState(file_format, len(unterminated), needs_line_break=False)
        return _FileState(file_format, 0, needs_line_break=bool(unterminated))

    def _update_spellings(self, file: io.FileIO, file_format: Format) -> None:
        """Read the whole file if another program has changed it. It must still be UTF-8."""
        version = file_version(os.fstat(file.fileno()))
        if version == self._spellings_version:
            return
        self._spellings = _Spellings()
        try:
            for place in file_format.places(self._decoded_lines(file)):
                self._spellings.add(place)
        except csv.Error as error:
            raise InputError(f"{self.path} is not a valid CSV file: {error}") from None
        self._spellings_version = version

    def _decoded_lines(self, file: io.FileIO) -> Iterator[str]:
        file.seek(0)
        with open(file.fileno(), "rb", closefd=False) as buffered:
            for number, line in enumerate(buffered, 1):
                try:
                    yield line.decode("utf-8-sig")
                except UnicodeDecodeError:
                    # A crash may have cut the last line in the middle of a character.
                    if line.endswith(b"\n"):
                        raise self._not_utf8(f"line {number}") from None

    def _not_utf8(self, where: str) -> InputError:
        return InputError(
            f"{where} of {self.path} is not UTF-8, as happens when Excel saves a plain CSV, and "
            'new scans would mix two encodings: save it again as "CSV UTF-8", or name a new file'
        )


class _Spellings:
    """How a file spells the names of its floors, buildings and labels.

    Phones send names in lower case, and people type them in either case. "Kitchen" and "kitchen"
    must not become two rooms.
    """

    def __init__(self) -> None:
        # The key is a field and a case-folded name. The spellings are in the order of the file.
        self._known: dict[tuple[str, str], list[str]] = {}

    def add(self, place: Mapping[str, Any]) -> None:
        for field, name in _names_in(place):
            spelling = name.strip()
            spellings = self._known.setdefault((field, folded(spelling)), [])
            if spelling not in spellings:
                spellings.append(spelling)

    def respell(self, place: Mapping[str, Any]) -> dict[str, Any]:
        """The place, with the file's first spelling in place of any new spelling of a name."""
        respelled = dict(place)
        for field, name in _names_in(place):
            spellings = self._known.get((field, folded(name)))
            if spellings and name not in spellings:
                respelled[field] = spellings[0]
        return respelled


def _names_in(place: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each field of the place that holds a name as text, with that name."""
    return [(field, place[field]) for field in NAME_FIELDS if isinstance(place.get(field), str)]


def _validated(scan: Scan) -> Scan:
    """The scan as a survey would hold it, so that it cannot make the file unreadable."""
    readings = {printable(ap): dbm for ap, dbm in scan.items()}
    return Survey.from_scans([readings], unheard=math.nan).scan(0)


def _first_line(file: io.FileIO) -> str:
    """The first line that is not blank, or an empty string."""
    file.seek(0)
    head = file.read(_END_BYTES).decode("utf-8-sig", "replace")
    return head.strip().partition("\n")[0].strip()


def _last_lines(file: io.FileIO) -> tuple[list[bytes], bytes]:
    """The lines near the end of the file, and whatever follows its last line break."""
    file.seek(max(0, _size_of(file) - _END_BYTES))
    *lines, unterminated = file.read().split(b"\n")
    return lines, unterminated


def _size_of(file: io.FileIO) -> int:
    return os.fstat(file.fileno()).st_size


def _lock_until_closed(file: io.FileIO) -> None:
    """Wait for other writers. A line that one is still writing would look like a crash's."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # Some file systems have no locks.
            fcntl.flock(file, fcntl.LOCK_EX)
