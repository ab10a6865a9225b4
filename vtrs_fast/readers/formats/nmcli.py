"""The rows that nmcli prints. The caller picks their fields, and an SSID may look like any."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vtrs_fast.errors import InputError
from vtrs_fast.survey.names import MAC
from vtrs_fast.text import quoted

COMMAND = "nmcli -t -f bssid,signal dev wifi list"
HEADING = r"(?-i:(?=.*\bBSSID\b)(?=.*(?:SIGNAL|[^ -~\n]))(?!.*(?:RSS|[,;\ta-z\d])).+$)"
TERSE_ROW = rf"(?:.{{0,99}}:)?\w\w(?:\\:\w\w){{5}}(?::| *$)|{MAC}:\d{{1,3}} *$"

_MAC = re.compile(MAC, re.IGNORECASE | re.ASCII)
_UNESCAPED_MAC = re.compile(rf"^{MAC}(?=:\d+$)", re.IGNORECASE | re.ASCII)
_RATE = re.compile(r"\d+ \S{3,8}/\S{1,2}")
_PERCENTAGES = set(map(str, range(101)))
_CHANNELS = set(map(str, [*range(1, 15), *range(32, 69, 4), 100]))
_COMPARED_ROWS = 50


class Listed(NamedTuple):
    line: int
    mac: str  # "" for the heading of a scan
    signal: str | None


def listed_aps(lines: list[str]) -> Iterator[Listed]:
    header: list[str] = []
    rows: list[tuple[int, list[str]]] = []  # a heading has no cells
    for number, line in enumerate(lines, 1):
        line = _UNESCAPED_MAC.sub(lambda mac: mac[0].replace(":", "-"), line[:1000].strip())
        unescaped = line.replace("\\\\", "").replace("\\:", "-")
        cells = re.split(r" {2,}" if header else ":", unescaped)
        above = rows[-1][1] if rows else []
        if re.match(HEADING, line):
            header = line.split()
            rows.append((number, []))
        elif any(map(_MAC.fullmatch, cells)):
            rows.append((number, cells))
        elif 0 < len(above) <= 3 and not above[-1].isdecimal():
            above.extend(cells[1:])  # a line break in a network's name

    compared = [cells for _, cells in rows[:_COMPARED_ROWS] if cells]
    # Where a network's name is a MAC too, the other rows show which is which.
    mac_field = max(range(3), key=lambda field: _count_macs(compared, field))
    for number, cells in rows:
        if not cells:
            yield Listed(number, "", None)
            continue
        mac = next(filter(_MAC.fullmatch, cells[mac_field:] + cells))
        yield Listed(number, mac, _signal(cells, cells.index(mac), header, compared))


def _count_macs(rows: list[list[str]], field: int) -> int:
    return sum(len(cells) > field and bool(_MAC.fullmatch(cells[field])) for cells in rows)


def _signal(cells: list[str], mac_field: int, header: list[str], rows: list[list[str]]) -> str:
    numeric = [field for field, cell in enumerate(cells) if re.fullmatch("[0-9]{1,3}", cell)]
    rates = [field for field, cell in enumerate(cells) if _RATE.fullmatch(cell)]
    if "SIGNAL" in header:
        names = [name for name in header if name in ("SSID", "CHAN", "SIGNAL")]
        if len(numeric) != len(names):  # the network's name is no number
            names = [name for name in names if name != "SSID"]
        numeric = [field for field, name in zip(numeric, names, strict=False) if name == "SIGNAL"]
    elif len(cells) > 6 and rates and rates[-1] + 1 in numeric:  # the default fields
        numeric = [rates[-1] + 1]
    elif len(numeric) > 1:
        alike = [cells, *(row for row in rows if len(row) == len(cells))]
        seen = {field: {row[field] for row in alike} for field in numeric}
        numeric = [field for field in numeric if seen[field] <= _PERCENTAGES]
        if rates or len(alike) > 3:
            numeric = [field for field in numeric if not seen[field] <= _CHANNELS]
        numeric = [field for field in numeric if field > mac_field] or numeric
    if len(numeric) != 1:
        shown = quoted(":".join(cells))
        raise InputError(f"{shown} does not show one BSSID and one signal; run `{COMMAND}`")
    return cells[numeric[0]]
