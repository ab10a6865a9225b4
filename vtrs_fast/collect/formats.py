"""The two formats of a survey file that scans can be appended to: CSV and JSON lines."""

import csv
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from vtrs_fast.collect.scanners import Scan
from vtrs_fast.readers.values.saved import is_saved, saved_text
from vtrs_fast.survey.saving import AP_NAME, RSSI, SCAN, text_cell

NAME_FIELDS = ("floor", "building", "label")
PLACE_FIELDS = ("x", "y", "longitude", "latitude", *NAME_FIELDS)


class Format(ABC):
    """What must be known about an existing file, to add a scan that fits its earlier ones.

    The constructor takes the file's first line. That is empty for a new file, which then gets the
    `place_fields` given. A file that we did not write makes it or `read_tail` raise an error.

    Attributes
    ----------
    place_fields : list of str
        Those of `PLACE_FIELDS` that the file's scans have.
    last_scan : dict
        The file's last scan, once `read_tail` has been called.
    """

    def __init__(self, first_line: str, place_fields: list[str]) -> None:
        self.place_fields = place_fields
        self.last_scan: Scan = {}

    @abstractmethod
    def is_complete(self, line: bytes) -> bool:
        """Whether a last line that has no line break is complete, or was cut short by a crash."""

    @abstractmethod
    def read_tail(self, last_lines: list[bytes]) -> None:
        """Find the last scan in the last lines of the file."""

    @abstractmethod
    def places(self, lines: Iterable[str]) -> Iterator[Mapping[str, Any]]:
        """The floor, building and label of the places in the file. Some may be repeated."""

    @abstractmethod
    def encode(self, scan: Scan, fields: dict[str, Any]) -> str:
        """The text to append for a scan. `fields` has its place, device and time."""


class JsonLines(Format):
    """One JSON object for each scan, on a line of its own."""

    def __init__(self, first_line: str, place_fields: list[str]) -> None:
        super().__init__(first_line, place_fields)
        if first_line:
            record = json.loads(first_line)
            if "scan" not in record:
                raise ValueError("the first record has no scan")
            self.place_fields = [name for name in PLACE_FIELDS if name in record]

    def is_complete(self, line: bytes) -> bool:
        # Bad bytes are replaced, so that a complete line in another encoding is never removed.
        try:
            return bool(json.loads(line.decode("utf-8-sig", "replace")))
        except ValueError:
            return False

    def read_tail(self, last_lines: list[bytes]) -> None:
        if last_lines:
            self.last_scan = dict(json.loads(last_lines[-1])["scan"])

    def places(self, lines: Iterable[str]) -> Iterator[Mapping[str, Any]]:
        for line in lines:
            with suppress(ValueError, TypeError):  # A blank or incomplete line has no place.
                yield dict(json.loads(line))

    def encode(self, scan: Scan, fields: dict[str, Any]) -> str:
        record = {name: value for name, value in fields.items() if value is not None}
        record["scan"] = scan
        return json.dumps(record, ensure_ascii=False) + "\n"


class Csv(Format):
    """The table that `Survey.save` writes, with a row for each reading."""

    def __init__(self, first_line: str, place_fields: list[str]) -> None:
        super().__init__(first_line, place_fields)
        self._needs_header = not first_line
        if self._needs_header:
            # The time comes last, so in a row that has all its cells, the reading is complete.
            self._header = [SCAN, *place_fields, AP_NAME, RSSI, "device", "time_s"]
        else:
            self._header = _cells(first_line)
        if not (is_saved(self._header) and AP_NAME in self._header):
            raise ValueError("the header is not that of a saved survey")
        self.place_fields = [name for name in PLACE_FIELDS if name in self._header]
        self._next_scan_number = 0

    def is_complete(self, line: bytes) -> bool:
        return len(_cells(line.decode(errors="replace"))) == len(self._header)

    def read_tail(self, last_lines: list[bytes]) -> None:
        last_number = None
        for line in reversed(last_lines):
            row = dict(zip(self._header, _cells(line.decode("utf-8-sig")), strict=False))
            if row[SCAN] == SCAN:  # This is the header.
                break
            number = int(float(row[SCAN]))
            if last_number is not None and number != last_number:
                break
            last_number = number
            self._next_scan_number = number + 1
            # A column that is blank for the last scan counts as absent.
            self.place_fields = [name for name in PLACE_FIELDS if row.get(name)]
            if row[RSSI]:
                self.last_scan[saved_text(row[AP_NAME], "csv")] = float(row[RSSI])

    def places(self, lines: Iterable[str]) -> Iterator[Mapping[str, Any]]:
        fields = [name for name in NAME_FIELDS if name in self._header]
        columns = [self._header.index(field) for field in fields]
        seen = set()
        for row in csv.reader(lines):
            if len(row) != len(self._header) or row == self._header:
                continue  # An incomplete line has no place, and neither has the header.
            cells = tuple(row[column] for column in columns)
            if cells not in seen:
                seen.add(cells)
                names = [saved_text(cell, "csv") for cell in cells]
                yield dict(zip(fields, names, strict=True))

    def encode(self, scan: Scan, fields: dict[str, Any]) -> str:
        common_cells: dict[str, Any] = {SCAN: self._next_scan_number}
        for name, value in fields.items():
            common_cells[name] = text_cell(value) if isinstance(value, str) else value
        text = io.StringIO()
        writer = csv.DictWriter(text, self._header, extrasaction="ignore", lineterminator="\n")
        if self._needs_header:
            writer.writeheader()
        for ap, dbm in scan.items():
            writer.writerow(common_cells | {AP_NAME: text_cell(ap), RSSI: f"{dbm:g}"})
        return text.getvalue()


def _cells(line: str) -> list[str]:
    return next(csv.reader([line.rstrip("\r\n")]))
