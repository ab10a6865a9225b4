"""A survey file that grows by a scan at a time, and can be read at any moment."""

import csv
import io
import json
import math
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from threading import Lock
from typing import Any

from vtrs_fast._util.files import StrPath
from vtrs_fast.collect.scanners import Scan
from vtrs_fast.errors import InputError
from vtrs_fast.readers.saved import is_saved, saved_text
from vtrs_fast.survey.names import MAX_TEXT
from vtrs_fast.survey.saving import AP_NAME, RSSI, SCAN, text_cell
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import folded, printable, quoted

PLACE_FIELDS = ("x", "y", "longitude", "latitude", "floor", "building", "label")

_NAME_FIELDS = ("floor", "building", "label")
_JSON_ENDINGS = (".jsonl", ".ndjson", ".json")
_CLOSED_ENDINGS = (".parquet", ".gz", ".xlsx", ".xls", ".vtrs")
_END_BYTES = 1 << 20  # holds a scan


def checked_name(what: str, name: str, longest: int = MAX_TEXT) -> str:
    """A label or a device's name, without the spaces around it."""
    if not 0 < len(name := name.strip()) <= longest or printable(name) != name:
        raise InputError(
            f"a {what} has 1 to {longest} characters, and no control characters; not {quoted(name)}"
        )
    return name


class SurveyFile:
    """JSON lines if the name says so, and else the CSV that `Survey.save` writes.

    `fields` are those of `PLACE_FIELDS` that each scan has. The file is opened for each scan, so
    it may be edited, moved or added to by others in between.
    """

    def __init__(self, path: StrPath, fields: Collection[str]) -> None:
        self.path, self._turn = os.fspath(path), Lock()
        self._fields = [name for name in PLACE_FIELDS if name in fields]
        if self.path.lower().endswith(_CLOSED_ENDINGS):
            raise InputError(f"scans cannot be added to {self.path}: name a .csv or .jsonl file")
        self._kind = _JsonLines if self.path.lower().endswith(_JSON_ENDINGS) else _Table
        self._spellings: dict[tuple[str, str], dict[str, None]] = {}  # by field and folded name
        self._known_version: tuple[int, ...] = ()  # of the file that those are from
        self.last_scan: Scan = {}
        with suppress(FileNotFoundError), open(self.path, "rb", buffering=0) as file:
            form = self._ends(file)[0]
            self._read_spellings(file, form)
            self.last_scan = form.last_scan

    def append(self, scan: Scan, place: Mapping[str, Any], device: str | None, time: float) -> None:
        """Add a scan in one write, and wait for the disk. If that fails, the file is as it was."""
        # Names that would spoil the file, or a line of it, go no further.
        readings = {printable(ap): dbm for ap, dbm in scan.items()}
        scan = Survey.from_scans([readings], unheard=math.nan).scan(0)
        with self._turn, open(self.path, "a+b", buffering=0) as file:
            _keep_others_out(file)
            form, torn, gap = self._ends(file)
            self._read_spellings(file, form)
            place = self._spelled_as_in_file(place)
            known = {**place, "device": device, "time_s": round(time, 3)}
            if torn:
                file.truncate(file.seek(-torn, os.SEEK_END))
            data, written = gap + form.text(scan, known).encode(), 0
            try:
                while written < len(data):  # a full disk takes a part, and refuses the rest
                    written += file.write(data[written:])
                os.fsync(file.fileno())
            except BaseException as error:
                if 0 < written < len(data):
                    file.truncate(file.tell() - written)
                if isinstance(error, OSError):
                    error.filename = self.path
                raise
            self._remember_spellings(place)
            self._known_version = _version(file)

    def _read_spellings(self, file: io.FileIO, form: "_Table | _JsonLines") -> None:
        """Read the whole file if another program has changed it. It must still be UTF-8."""
        if _version(file) == self._known_version:
            return
        self._spellings.clear()
        file.seek(0)
        try:
            for place in form.places(self._whole_lines(file)):
                self._remember_spellings(place)
        except csv.Error as error:
            raise InputError(f"{self.path} is not a valid CSV file: {error}") from None
        self._known_version = _version(file)

    def _whole_lines(self, file: io.FileIO) -> Iterator[str]:
        with open(file.fileno(), "rb", closefd=False) as buffered:
            for number, line in enumerate(buffered, 1):
                try:
                    yield line.decode("utf-8-sig")
                except UnicodeDecodeError:
                    if line.endswith(b"\n"):  # else a crash tore it in the middle of a character
                        raise _not_utf8(self.path, f"line {number}") from None

    def _remember_spellings(self, place: Mapping[str, Any]) -> None:
        for field in _NAME_FIELDS:
            if isinstance(name := place.get(field), str):
                spellings = self._spellings.setdefault((field, folded(name.strip())), {})
                spellings[name.strip()] = None

    def _spelled_as_in_file(self, place: Mapping[str, Any]) -> dict[str, Any]:
        """Phones send names in lower case, and people type either: one room must stay one."""
        spelled = dict(place)
        for field in _NAME_FIELDS:
            if isinstance(name := place.get(field), str):
                spellings = self._spellings.get((field, folded(name)), {})
                if spellings and name not in spellings:
                    spelled[field] = next(iter(spellings))
        return spelled

    def _ends(self, file: io.FileIO) -> "tuple[_Table | _JsonLines, int, bytes]":
        """The file's form, the length of a last line that a crash tore, and a missing line end."""
        file.seek(0)
        head = file.read(_END_BYTES).decode("utf-8-sig", "replace")
        first_line = head.strip().partition("\n")[0].strip()
        size = file.seek(0, os.SEEK_END)
        start = file.seek(max(0, size - _END_BYTES))
        *lines, unended = file.read().split(b"\n")
        try:
            form = self._kind(first_line, self._fields)
            is_torn = bool(lines and unended.strip()) and not form.is_whole(unended)
            if not is_torn:
                lines.append(unended)
            if start > 0:
                del lines[0]  # it was read from its middle
            form.follow([line for line in lines if line.strip(b", \r")])
        except UnicodeDecodeError:
            raise _not_utf8(self.path, "the end") from None
        except (ValueError, TypeError, LookupError, OverflowError, csv.Error):
            raise InputError(
                f"{self.path} does not have the header, separators and numbers that `vtrs collect` "
                "writes, so scans cannot be added to it: name a new file, and give both to "
                "`vtrs fit`"
            ) from None
        if form.fields != self._fields:
            raise InputError(
                f"the scans in {self.path} have {', '.join(form.fields) or 'no place'}, and these "
                f"would have {', '.join(self._fields)}: give the same, or name a new file"
            )
        if is_torn:
            return form, len(unended), b""
        return form, 0, b"\n" if unended else b""


def _not_utf8(path: str, where: str) -> InputError:
    return InputError(
        f"{where} of {path} is not UTF-8, as happens when Excel saves a plain CSV, and new scans "
        'would mix two encodings: save it again as "CSV UTF-8", or name a new file'
    )


def _version(file: io.FileIO) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_ino, status.st_size, status.st_mtime_ns


def _keep_others_out(file: io.FileIO) -> None:
    """Until the file is closed. Another's write that is under way would look like a torn line."""
    if sys.platform != "win32":
        import fcntl

        with suppress(OSError):  # some file systems have no locks
            fcntl.flock(file, fcntl.LOCK_EX)


class _JsonLines:
    def __init__(self, first: str, fields: list[str]) -> None:
        record = json.loads(first) if first else dict.fromkeys([*fields, "scan"])
        if "scan" not in record:
            raise ValueError
        self.fields = [name for name in PLACE_FIELDS if name in record]
        self.last_scan: Scan = {}

    def is_whole(self, line: bytes) -> bool:
        # A crash can tear a character, but a whole line in another encoding must not be cut off.
        with suppress(ValueError):
            return bool(json.loads(line.decode("utf-8-sig", "replace")))
        return False

    def follow(self, last_lines: list[bytes]) -> None:
        if last_lines:
            self.last_scan = dict(json.loads(last_lines[-1])["scan"])

    def places(self, lines: Iterable[str]) -> Iterator[Mapping[str, Any]]:
        for line in lines:
            with suppress(ValueError, TypeError):  # a blank or torn line names no place
                yield dict(json.loads(line))

    def text(self, scan: Scan, known: dict[str, Any]) -> str:
        record = {name: value for name, value in known.items() if value is not None}
        return json.dumps(record | {"scan": scan}, ensure_ascii=False) + "\n"


class _Table:
    def __init__(self, first: str, fields: list[str]) -> None:
        # The time comes last, so a row that has all its cells has its whole reading.
        self._names = _cells(first) or [SCAN, *fields, AP_NAME, RSSI, "device", "time_s"]
        if not (is_saved(self._names) and AP_NAME in self._names):
            raise ValueError
        self._is_new, self._next = not first, 0
        self.fields = [name for name in PLACE_FIELDS if name in self._names]
        self.last_scan: Scan = {}

    def is_whole(self, line: bytes) -> bool:
        return len(_cells(line.decode(errors="replace"))) == len(self._names)

    def follow(self, last_lines: list[bytes]) -> None:
        for line in reversed(last_lines):
            row = dict(zip(self._names, _cells(line.decode("utf-8-sig")), strict=False))
            if row[SCAN] == SCAN or self._next not in (0, number := int(float(row[SCAN])) + 1):
                break
            self._next = number
            self.fields = [name for name in PLACE_FIELDS if row.get(name)]  # a blank one is absent
            if row[RSSI]:
                self.last_scan[saved_text(row[AP_NAME], "csv")] = float(row[RSSI])

    def places(self, lines: Iterable[str]) -> Iterator[Mapping[str, Any]]:
        fields = [name for name in _NAME_FIELDS if name in self._names]
        columns = [self._names.index(field) for field in fields]
        # The header, and a line that a crash tore, name no place.
        rows = (row for row in csv.reader(lines) if len(row) == len(self._names))
        places = (tuple(row[column] for column in columns) for row in rows if row != self._names)
        for cells in dict.fromkeys(places):
            names = [saved_text(cell, "csv") for cell in cells]
            yield dict(zip(fields, names, strict=True))

    def text(self, scan: Scan, known: dict[str, Any]) -> str:
        cells = {name: text_cell(v) if isinstance(v, str) else v for name, v in known.items()}
        out = io.StringIO()
        table = csv.DictWriter(out, self._names, extrasaction="ignore", lineterminator="\n")
        if self._is_new:
            table.writeheader()
        for ap, dbm in scan.items():
            table.writerow(cells | {SCAN: self._next, AP_NAME: text_cell(ap), RSSI: f"{dbm:g}"})
        return out.getvalue()


def _cells(line: str) -> list[str]:
    return next(csv.reader([line.rstrip("\r\n")]))
