"""Parses the rows that nmcli prints, for `scanners.py`.

The user chooses which fields nmcli prints, and its terse output has no header. So the fields are
found by their values, although a network's name may look like a MAC or a number.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from vtrs_fast.errors import InputError
from vtrs_fast.survey.names import MAC
from vtrs_fast.text import quoted

COMMAND = "nmcli -t -f bssid,signal dev wifi list"
# The header of the tabular output in any language, such as `IN-USE  BSSID  SSID  CHAN  SIGNAL`.
HEADING = r"(?-i:(?=.*\bBSSID\b)(?=.*(?:SIGNAL|[^ -~\n]))(?!.*(?:RSS|[,;\ta-z\d])).+$)"
# A row of the terse output, such as `02\:00\:00\:00\:00\:01:70`, or the same without backslashes.
TERSE_ROW = rf"(?:.{{0,99}}:)?\w\w(?:\\:\w\w){{5}}(?::| *$)|{MAC}:\d{{1,3}} *$"

# A MAC, such as `02:00:00:00:00:01`.
_MAC = re.compile(MAC, re.IGNORECASE | re.ASCII)
# The MAC in a row that was printed with `--escape no`, such as `02:00:00:00:00:01:70`.
_UNESCAPED_MAC = re.compile(rf"^{MAC}(?=:\d+$)", re.IGNORECASE | re.ASCII)
# A data rate in any language, such as `130 Mbit/s`.
_RATE = re.compile(r"\d+ \S{3,8}/\S{1,2}")
# A channel or a signal, such as `70`.
_SMALL_NUMBER = re.compile("[0-9]{1,3}")
# The padding between the columns of the tabular output: two spaces or more.
_PADDING = re.compile(" {2,}")
_PERCENTAGES = set(map(str, range(101)))
# The Wi-Fi channels whose numbers could also be percentages.
_CHANNELS = set(map(str, [*range(1, 15), *range(32, 69, 4), 100]))
_COMPARED_ROWS = 50
_LONGEST_LINE = 1000  # characters
_LEADING_FIELDS = 3  # IN-USE, BSSID and SSID, in any order
_FEWEST_DEFAULT_FIELDS = 7
_FEWEST_ROWS_TO_SHOW_CHANNELS = 3


class Listed(NamedTuple):
    """An AP that nmcli lists, or the header that starts a scan."""

    line: int
    mac: str  # "" for the heading of a scan
    signal: str | None


def listed_aps(lines: list[str]) -> Iterator[Listed]:
    """Yield the APs and the headers in nmcli's terse or tabular output."""
    header, rows = _split_rows(lines)
    compared = [cells for _, cells in rows[:_COMPARED_ROWS] if cells]
    # If a network's name is a MAC too, the other rows show which field is the BSSID.
    mac_field = max(range(_LEADING_FIELDS), key=lambda field: _count_macs(compared, field))
    for number, cells in rows:
        if not cells:
            yield Listed(number, "", None)
            continue
        mac = next(filter(_MAC.fullmatch, cells[mac_field:] + cells))
        yield Listed(number, mac, _signal(cells, cells.index(mac), header, compared))


def _split_rows(lines: list[str]) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Return the header, if any, and each row's line number and cells. A header has no cells."""
    header: list[str] = []
    rows: list[tuple[int, list[str]]] = []
    for number, whole_line in enumerate(lines, 1):
        # The colons within a field become hyphens, so that only those between fields are left.
        line = whole_line[:_LONGEST_LINE].strip()
        line = _UNESCAPED_MAC.sub(lambda mac: mac[0].replace(":", "-"), line)
        unescaped = line.replace("\\\\", "").replace("\\:", "-")
        cells = _PADDING.split(unescaped) if header else unescaped.split(":")
        above = rows[-1][1] if rows else []
        if re.match(HEADING, line):
            header = line.split()
            rows.append((number, []))
        elif any(map(_MAC.fullmatch, cells)):
            rows.append((number, cells))
        elif 0 < len(above) <= _LEADING_FIELDS and not above[-1].isdecimal():
            above.extend(cells[1:])  # the network's name has a line break, and its row goes on
    return header, rows


def _count_macs(rows: list[list[str]], field: int) -> int:
    return sum(len(cells) > field and bool(_MAC.fullmatch(cells[field])) for cells in rows)


def _signal(cells: list[str], mac_field: int, header: list[str], rows: list[list[str]]) -> str:
    """Return the cell that holds a row's signal, which a channel or a name may look like."""
    candidates = [field for field, cell in enumerate(cells) if _SMALL_NUMBER.fullmatch(cell)]
    rates = [field for field, cell in enumerate(cells) if _RATE.fullmatch(cell)]
    if "SIGNAL" in header:
        names = [name for name in header if name in ("SSID", "CHAN", "SIGNAL")]
        if len(candidates) != len(names):  # the network's name is not a number
            names = [name for name in names if name != "SSID"]
        named = zip(candidates, names, strict=False)
        candidates = [field for field, name in named if name == "SIGNAL"]
    elif len(cells) >= _FEWEST_DEFAULT_FIELDS and rates and rates[-1] + 1 in candidates:
        candidates = [rates[-1] + 1]  # among the default fields, the signal follows the rate
    elif len(candidates) > 1:
        alike = [row for row in rows if len(row) == len(cells)]
        seen = {field: {row[field] for row in [cells, *alike]} for field in candidates}
        candidates = [field for field in candidates if seen[field] <= _PERCENTAGES]
        if rates or len(alike) >= _FEWEST_ROWS_TO_SHOW_CHANNELS:
            candidates = [field for field in candidates if not seen[field] <= _CHANNELS]
        after_the_mac = [field for field in candidates if field > mac_field]
        candidates = after_the_mac or candidates
    if len(candidates) != 1:
        shown = quoted(":".join(cells))
        raise InputError(f"{shown} does not show one BSSID and one signal; run `{COMMAND}`")
    return cells[candidates[0]]
