"""Scans as Wi-Fi tools print them. Only ASCII counts, so any language and code page will do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.errors import InputError
from vtrs_fast.readers.cells import Column
from vtrs_fast.readers.chunk import Chunk, Packets
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.survey.cuts import Rows, count, refined
from vtrs_fast.survey.names import MAC
from vtrs_fast.survey.readings import is_dbm
from vtrs_fast.text import printable, quoted


class _Tool(NamedTuple):
    """The patterns of a tool's lines. An AP's signal and age stand on its line, or below it."""

    command: str
    heading: str  # of a scan
    ap: str
    signal: str
    age: str = "(?!)"  # in milliseconds


_NMCLI_HEADING = r"(?-i:(?=.*\bBSSID\b)(?=.*(?:SIGNAL|[^ -~\n]))(?!.*(?:RSS|[,;\ta-z\d])).+$)"
OUTPUTS = {
    "iw": _Tool(
        "iw dev wlan0 scan", "(?!)", rf"[ \t]{{0,16}}BSS ({MAC})\b", r"\s*signal:(.*)",
        r"\s*last seen: (\d{1,9}) ms ago",
    ),
    "iwlist": _Tool(
        "iwlist wlan0 scan", r" *Cell 01 |\w+ +No scan results", rf" *Cell \d+ - Address: ({MAC})",
        r"\s*(?:Quality\S* +)?Signal(?: level)? ?[=:] ?(\S+(?: dBm)?)",
        r"\s*Extra: ?Last beacon: (\d{1,9})ms ago",
    ),
    "airport": _Tool(
        "sudo airport -s", r" *SSID +BSSID +RSSI +CHANNEL +HT|No networks found$",
        rf".{{0,64}} ({MAC}) +-\d+ +\d[\d,+-]* +[YN] ", rf".*{MAC} +(-\d+) ",
    ),
    "wpa_cli": _Tool(
        "wpa_cli scan_results", "bssid / frequency / signal level",
        rf"({MAC})[ \t]+\d{{4}}[ \t]+-?\d+[ \t]+[\[\t]", rf"{MAC}\s+\d+\s+(-?\d+)",
    ),
    # Windows translates the labels, so only the shape of a line counts.
    "netsh": _Tool(
        "netsh wlan show networks mode=bssid", r"SSID 1 ?:|There are 0 networks",
        rf"[ \t]{{0,16}}(?!SSID)[^:,;\n]{{1,30}} \d{{1,4}} {{0,40}}: ({MAC}) *$",
        r"[^:]*:\s{0,9}(\d{1,9} ?%|% ?\d{1,9})",
    ),
    "nmcli": _Tool(
        "nmcli -t -f bssid,signal dev wifi list", _NMCLI_HEADING, rf"BSSID: *({MAC}) *$",
        r"SIGNAL: *(\d{1,9})",
    ),
}  # fmt: skip
_NMCLI_TERSE = rf"(?:.{{0,99}}:)?\w\w(?:\\:\w\w){{5}}(?::| *$)|{MAC}:\d{{1,3}} *$"
_FLAGS = re.IGNORECASE | re.MULTILINE | re.ASCII
_FAILURE = re.compile(
    r"^(?:command failed:|scan aborted!|Error: |FAIL(?:-BUSY)?$|(?:Failed to|Could not) connect to"
    r"|\w+ +(?:Interface doesn't support scanning|Failed to read scan data)|sudo: "
    r"|.{0,80}(?:location permission|ms-settings:privacy-location|airport command line tool"
    r"|no wireless interface|\(wlansvc\)|interface is powered down|command not found)).*",
    _FLAGS,
)
_REMEDIES = {
    "aborted|busy": "; retry in a few seconds",
    "permitted": "; scanning needs root",
    "location": "; allow it under Settings, Privacy & security, Location",
}
_OF_AN_AP = re.compile(r"\s+\S|SIGNAL|.{0,200}\w\w(\\?[:-]\w\w){5}").match
_PERCENTAGES = set(map(str, range(101)))
_CHANNELS = set(map(str, [*range(1, 15), *range(32, 69, 4), 100]))


@dataclass
class _Heard:
    line: int
    mac: str  # "" for the heading of a scan
    signal: str | None = None  # as printed
    age: float = np.nan


def _plain(text: str) -> str:
    """In a code page, the space before a French colon is a byte that is not UTF-8."""
    return re.sub("[\xa0\udca0\udcff\xff\ufffd](?=[:% ])", " ", text).replace("\u2212", "-")


def which_scanner(opening: str) -> str | None:
    """The tool that printed this. A tool's failure is an error that shows it."""
    opening = _plain(opening[:2000])
    for name, tool in OUTPUTS.items():
        signs = f"{tool.heading}|{tool.ap}" + f"|{_NMCLI_TERSE}" * (name == "nmcli")
        if re.search(f"\n(?:{signs})", f"\n{opening}", _FLAGS):  # far quicker than ^
            return name
    if opening.count("\n") < 16 and not re.search(r"[,;\t] ?-\d", opening):
        _refuse_failure(opening)
    return None


def _refuse_failure(text: str) -> None:
    if found := _FAILURE.search(text):
        shown = printable(found[0].strip()[:200])
        remedy = next((how for sign, how in _REMEDIES.items() if re.search(sign, shown, re.I)), "")
        raise InputError(f"the scanner failed, with {shown!r}{remedy}")


def scanner_chunk(tool: str, text: str, layout: Layout) -> Chunk:
    """One scan, or each of several that were appended to one file."""
    layout.format, text = tool, _plain(text)
    is_tabular, texts = tool == "nmcli" and "\nSIGNAL:" not in text, text.split("\n")
    entries = list(_nmcli(texts) if is_tabular else _entries(OUTPUTS[tool], texts))
    listed = [entry for entry in entries if entry.mac]
    if not listed or tool in ("iw", "wpa_cli"):  # iwlist reports each interface that has no radio
        _refuse_failure(text)
    if not any(e.signal for e in listed) and (listed or re.search(r"^SSID \d| -\d\d ", text, re.M)):
        raise InputError(f"this output has no BSSIDs with signals; run `{OUTPUTS[tool].command}`")
    if listed and all(entry.mac.replace("-", ":").startswith("00:01:02:00:") for entry in listed):
        raise InputError("NetworkManager on iwd invents these BSSIDs; run `sudo iw dev wlan0 scan`")
    signals = [_dbm(entry.signal or "0", tool) for entry in entries]
    rss = np.array([np.nan if isinstance(each, str) else each for each in signals], np.float64)
    for entry, fault in zip(entries, signals, strict=True) if np.isnan(rss).all() else ():
        if isinstance(fault, str):  # but one odd neighbour does not end a scan
            raise InputError(f"line {entry.line}: the signal {quoted(entry.signal)} {fault}")

    lines, ages = np.array([e.line for e in entries], np.int64), np.array([e.age for e in entries])
    packets = Packets(ReadOptions(unheard=()), layout)
    macs = Column.of("BSSID", [entry.mac for entry in entries], lines)
    readings = packets.read(macs, rss, None if np.isnan(ages).all() else ages, macs.place)
    scans = np.cumsum([at and not entry.mac for at, entry in enumerate(entries)], dtype=np.int32)
    if len(listed) == len(entries):
        rows = Rows(scans[heard := readings.counts > 0], readings.aps, readings.rss)
        others = np.cumsum([not _OF_AN_AP(text) for text in texts])[lines[heard] - 1]
        scans[heard] = _appended(rows, refined(rows.groups, others), packets.aps.names)
    starts = lines[np.unique(scans, return_index=True)[1]] if entries else np.ones(1, np.int64)
    return Chunk(readings.gathered(scans, len(starts)), packets.aps.names, starts)


def _appended(rows: Rows, spaced: Indices, names: list[str]) -> Indices:
    """The scans of a tool that prints no heading."""
    if rows.repeats() and 1 < count(spaced) <= len(spaced) / 1.5:
        return spaced
    are_few = rows.repeats() < max(2, len(rows.aps) / 6)
    if (scans := rows.groups if are_few else rows.by_order(names)) is None:
        raise InputError("most BSSIDs repeat, so there are several scans; put empty lines between")
    return scans


def _dbm(signal: str, tool: str) -> float | str:
    """NaN for an AP that is listed, but was never heard; or what is wrong with the signal."""
    own = {"nmcli": r"|(\d+)", "iwlist": r"|(\d+)/100"}.get(tool, "")
    if found := re.fullmatch(r"(\d{1,9}) ?%|% ?(\d{1,9})" + own, signal[:20]):
        if (percent := int(found[found.lastindex or 0]) or np.nan) > 100:
            return "is not a percentage from 0 to 100"
        # NetworkManager maps -100 to -40 dBm onto 0 to 100, and Windows -100 to -50.
        return (3 * percent - 500) / 5 if tool == "nmcli" else percent / 2 - 100
    found = re.fullmatch(r"(-?\d{1,9})(?:[.,]-?(\d{1,9}))? ?(?:dBm)?", signal)
    dbm = float(f"{found[1]}.{found[2] or 0}") if found else np.nan
    return (dbm or np.nan) if is_dbm(dbm) else "is not in dBm"


def _entries(tool: _Tool, lines: list[str]) -> Iterator[_Heard]:
    heading, ap, signal, age = (re.compile(pattern, _FLAGS).match for pattern in tool[1:])
    entry = _Heard(0, "")
    for number, line in enumerate((line[:300] for line in lines), 1):
        if heading(line):
            yield _Heard(number, "")
        if named := ap(line):
            yield (entry := _Heard(number, named[1]))
        elif line.startswith("SSID "):
            entry = _Heard(0, "")
        if entry.signal is None and (found := signal(line)):
            entry.line, entry.signal = number, found[1].strip()
        elif found := age(line):
            entry.age = int(found[1]) / 1000


def _nmcli(lines: list[str]) -> Iterator[_Heard]:
    """Its fields are the caller's choice, and a network's name may look like any of them."""
    header, rows = list[str](), list[tuple[_Heard, list[str]]]()
    is_mac = re.compile(MAC, _FLAGS).fullmatch
    for number, line in enumerate((line[:1000].strip() for line in lines), 1):
        line = re.sub(rf"^{MAC}(?=:\d+$)", lambda mac: mac[0].replace(":", "-"), line, flags=_FLAGS)
        cells = re.split(r" {2,}" if header else ":", line.replace("\\\\", "").replace("\\:", "-"))
        if re.match(_NMCLI_HEADING, line):
            header = line.split()
            rows.append((_Heard(number, ""), []))
        elif macs := list(filter(is_mac, cells)):
            rows.append((_Heard(number, macs[0]), cells))
        elif rows and 0 < len(rows[-1][1]) <= 3 and not rows[-1][1][-1].isdecimal():
            rows[-1][1].extend(cells[1:])  # a line break in a network's name
    sample = [cells for _, cells in rows[:50] if cells]
    # Where a name is a MAC too, the other rows show which is which.
    at = max(range(3), key=lambda at: sum(bool(is_mac(r[at])) for r in sample if len(r) > at))
    for entry, cells in rows:
        if cells:
            entry.mac = next(filter(is_mac, cells[at:]), entry.mac)
            entry.signal = _nmcli_signal(cells, cells.index(entry.mac), header, sample)
        yield entry


def _nmcli_signal(cells: list[str], mac: int, header: list[str], rows: list[list[str]]) -> str:
    numeric = [at for at, cell in enumerate(cells) if re.fullmatch("[0-9]{1,3}", cell)]
    rates = [at for at, cell in enumerate(cells) if re.fullmatch(r"\d+ \S{3,8}/\S{1,2}", cell)]
    if "SIGNAL" in header:
        order = [name for name in header if name in ("SSID", "CHAN", "SIGNAL")]
        order = [name for name in order if name != "SSID" or len(numeric) == len(order)]
        numeric = [at for at, name in zip(numeric, order, strict=False) if name == "SIGNAL"]
    elif len(cells) > 6 and rates and rates[-1] + 1 in numeric:  # the default fields
        numeric = [rates[-1] + 1]
    elif len(numeric) > 1:
        alike = [cells, *(row for row in rows if len(row) == len(cells))]
        seen = {at: {row[at] for row in alike} for at in numeric}
        channels = _CHANNELS if rates or len(alike) > 3 else set()
        numeric = [at for at in seen if seen[at] <= _PERCENTAGES and not seen[at] <= channels]
        numeric = [at for at in numeric if at > mac] or numeric
    if len(numeric) != 1:
        shown, command = quoted(":".join(cells)), OUTPUTS["nmcli"].command
        raise InputError(f"{shown} does not show one BSSID and one signal; run `{command}`")
    return cells[numeric[0]]
