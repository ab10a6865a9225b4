"""Scans as Wi-Fi tools print them. Only ASCII counts, so any language and code page will do."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.errors import InputError
from vtrs_fast.readers.chunk import Chunk, Chunks
from vtrs_fast.readers.files.source import Source
from vtrs_fast.readers.formats import nmcli
from vtrs_fast.readers.grouping.numbering import count_groups, split_by
from vtrs_fast.readers.grouping.splitting import GroupedReadings
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.values.cells import CellError, Column
from vtrs_fast.readers.values.pairs import PairReader
from vtrs_fast.survey.names import MAC
from vtrs_fast.survey.readings import is_dbm
from vtrs_fast.text import printable, quoted

_NEVER = "(?!)"


class _Tool(NamedTuple):
    """The patterns of a tool's lines. An AP's signal and age stand on its line, or below it."""

    command: str
    heading: str  # of a scan
    ap: str
    signal: str
    age: str = _NEVER  # in milliseconds


TOOLS = {
    "iw": _Tool(
        command="iw dev wlan0 scan",
        heading=_NEVER,
        ap=rf"[ \t]{{0,16}}BSS ({MAC})\b",
        signal=r"\s*signal:(.*)",
        age=r"\s*last seen: (\d{1,9}) ms ago",
    ),
    "iwlist": _Tool(
        command="iwlist wlan0 scan",
        heading=r" *Cell 01 |\w+ +No scan results",
        ap=rf" *Cell \d+ - Address: ({MAC})",
        signal=r"\s*(?:Quality\S* +)?Signal(?: level)? ?[=:] ?(\S+(?: dBm)?)",
        age=r"\s*Extra: ?Last beacon: (\d{1,9})ms ago",
    ),
    "airport": _Tool(
        command="sudo airport -s",
        heading=r" *SSID +BSSID +RSSI +CHANNEL +HT|No networks found$",
        ap=rf".{{0,64}} ({MAC}) +-\d+ +\d[\d,+-]* +[YN] ",
        signal=rf".*{MAC} +(-\d+) ",
    ),
    "wpa_cli": _Tool(
        command="wpa_cli scan_results",
        heading="bssid / frequency / signal level",
        ap=rf"({MAC})[ \t]+\d{{4}}[ \t]+-?\d+[ \t]+[\[\t]",
        signal=rf"{MAC}\s+\d+\s+(-?\d+)",
    ),
    # Windows translates the labels, so only the shape of a line counts.
    "netsh": _Tool(
        command="netsh wlan show networks mode=bssid",
        heading=r"SSID 1 ?:|There are 0 networks",
        ap=rf"[ \t]{{0,16}}(?!SSID)[^:,;\n]{{1,30}} \d{{1,4}} {{0,40}}: ({MAC}) *$",
        signal=r"[^:]*:\s{0,9}(\d{1,9} ?%|% ?\d{1,9})",
    ),
    "nmcli": _Tool(
        command=nmcli.COMMAND,
        heading=nmcli.HEADING,
        ap=rf"BSSID: *({MAC}) *$",
        signal=r"SIGNAL: *(\d{1,9})",
    ),
}
_FLAGS = re.IGNORECASE | re.MULTILINE | re.ASCII
# A line with a network's name or a MAC is none, whatever the name says.
_FAILURE = re.compile(
    rf"^(?![ \t]*E?SSID\b|.*{MAC})"
    r"(?:command failed:|scan aborted!|Error: |FAIL(?:-BUSY)?$|(?:Failed to|Could not) connect to"
    r"|\w+ +(?:Interface doesn't support scanning|Failed to read scan data)|sudo: "
    r"|(?!\t).{0,80}(?:location permission|ms-settings:privacy-location|airport command line tool"
    r"|no wireless interface|\(wlansvc\)|interface is powered down|command not found)).*",
    _FLAGS,
)
_REMEDIES = {
    "aborted|busy": "; retry in a few seconds",
    "permitted": "; scanning needs root",
    "location": "; allow it under Settings, Privacy & security, Location",
}
_ABOUT_AN_AP = re.compile(r"\s+\S|SIGNAL|.{0,200}\w\w(\\?[:-]\w\w){5}")
_INVENTED_PREFIX = "00:01:02:00:"


@dataclass
class _Entry:
    line: int
    mac: str  # "" for the heading of a scan
    signal: str | None = None  # as printed
    age: float = np.nan


def recognises(source: Source) -> bool:
    return which_tool(source.lines.opening) is not None


def read(source: Source, options: ReadOptions, layout: Layout) -> Chunks:
    tool = which_tool(source.lines.opening)
    return iter([scanner_chunk(str(tool), source.lines.whole("split the file"), layout)])


def which_tool(opening: str) -> str | None:
    """The tool that printed this. A tool's failure is an error that shows it."""
    opening = _with_plain_spaces(opening[:2000])
    for name, tool in TOOLS.items():
        signs = [tool.heading, tool.ap]
        if name == "nmcli":
            signs.append(nmcli.TERSE_ROW)
        if re.search(f"\n(?:{'|'.join(signs)})", f"\n{opening}", _FLAGS):  # far quicker than ^
            return name
    could_be_table = opening.count("\n") >= 16 or re.search(r"[,;\t] ?-\d", opening)
    if not could_be_table:
        _refuse_failure(opening)
    return None


def scanner_chunk(tool: str, text: str, layout: Layout) -> Chunk:
    """One scan, or each of several that were appended to one file."""
    layout.format = tool
    text = _with_plain_spaces(text)
    texts = text.split("\n")
    if tool == "nmcli" and "\nSIGNAL:" not in text:
        entries = [_Entry(*listed) for listed in nmcli.listed_aps(texts)]
    else:
        entries = list(_entries(TOOLS[tool], texts))
    _require_real_aps([entry for entry in entries if entry.mac], tool, text)

    lines = np.array([entry.line for entry in entries], np.int64)
    ages = np.array([entry.age for entry in entries])
    reader = PairReader(ReadOptions(unheard=()), layout)
    macs = Column.of("BSSID", [entry.mac for entry in entries], lines)
    readings = reader.read(macs, _strengths(entries, tool), None if np.isnan(ages).all() else ages)

    starts_scan = [index > 0 and not entry.mac for index, entry in enumerate(entries)]
    scans = np.cumsum(starts_scan, dtype=np.int32)
    if all(entry.mac for entry in entries):  # no heading tells the scans apart
        heard = readings.counts > 0
        rows = GroupedReadings(scans[heard], readings.aps, readings.rss)
        paragraphs = np.cumsum([not _ABOUT_AN_AP.match(each) for each in texts])[lines[heard] - 1]
        scans[heard] = _appended_scans(rows, split_by(rows.groups, paragraphs), reader.aps.names)
    starts = lines[np.unique(scans, return_index=True)[1]] if entries else np.ones(1, np.int64)
    return Chunk(readings.gathered(scans, len(starts)), reader.aps.names, starts)


def _with_plain_spaces(text: str) -> str:
    """In a code page, the space before a French colon is a byte that is not UTF-8."""
    return re.sub("[\xa0\udca0\udcff\xff\ufffd](?=[:% ])", " ", text).replace("\u2212", "-")


def _refuse_failure(text: str) -> None:
    found = _FAILURE.search(text)
    if found is None:
        return
    shown = printable(found[0].strip()[:200])
    remedies = (remedy for sign, remedy in _REMEDIES.items() if re.search(sign, shown, re.I))
    raise InputError(f"the scanner failed, with {shown!r}{next(remedies, '')}")


def _require_real_aps(listed: list[_Entry], tool: str, text: str) -> None:
    # iwlist reports a failure for each interface that has no radio, beside a good scan.
    if not listed or tool in ("iw", "wpa_cli"):
        _refuse_failure(text)
    shows_networks = bool(listed) or re.search(r"^SSID \d| -\d\d ", text, re.MULTILINE)
    if shows_networks and not any(entry.signal for entry in listed):
        raise InputError(f"this output has no BSSIDs with signals; run `{TOOLS[tool].command}`")
    macs = [entry.mac.replace("-", ":") for entry in listed]
    if macs and all(mac.startswith(_INVENTED_PREFIX) for mac in macs):
        raise InputError("NetworkManager on iwd invents these BSSIDs; run `sudo iw dev wlan0 scan`")


def _entries(tool: _Tool, lines: list[str]) -> Iterator[_Entry]:
    """An entry is given out at its first line, and completed from those below."""
    heading, ap, signal, age = (re.compile(pattern, _FLAGS) for pattern in tool[1:])
    entry = _Entry(0, "")
    for number, whole_line in enumerate(lines, 1):
        line = whole_line[:300]
        if heading.match(line):
            yield _Entry(number, "")
        if named := ap.match(line):
            entry = _Entry(number, named[1])
            yield entry
        elif line.startswith("SSID "):
            entry = _Entry(0, "")
        if entry.signal is None and (found := signal.match(line)):
            entry.line = number
            entry.signal = found[1].strip()
        elif found := age.match(line):
            entry.age = int(found[1]) / 1000


def _strengths(entries: list[_Entry], tool: str) -> Floats:
    """One odd neighbour does not end a scan, so an odd signal is an error only if all are."""
    strengths = np.full(len(entries), np.nan)
    faults = []
    for index, entry in enumerate(entries):
        try:
            strengths[index] = _in_dbm(entry.signal or "0", tool)
        except CellError as error:
            faults.append(f"line {entry.line}: the signal {quoted(entry.signal)} {error}")
    if faults and np.isnan(strengths).all():
        raise InputError(faults[0])
    return strengths


def _in_dbm(signal: str, tool: str) -> float:
    """NaN for an AP that is listed, but was never heard."""
    own_form = {"nmcli": r"|(\d+)", "iwlist": r"|(\d+)/100"}.get(tool, "")
    if found := re.fullmatch(r"(\d{1,9}) ?%|% ?(\d{1,9})" + own_form, signal[:20]):
        percent = int(found[found.lastindex or 0])
        if percent > 100:
            raise CellError("is not a percentage from 0 to 100")
        if percent == 0:
            return np.nan
        # NetworkManager maps -100 to -40 dBm onto 0 to 100, and Windows -100 to -50.
        return (3 * percent - 500) / 5 if tool == "nmcli" else percent / 2 - 100
    found = re.fullmatch(r"(-?\d{1,9})(?:[.,]-?(\d{1,9}))? ?(?:dBm)?", signal)
    dbm = float(f"{found[1]}.{found[2] or 0}") if found else np.nan
    if not is_dbm(dbm):
        raise CellError("is not in dBm")
    return dbm or np.nan


def _appended_scans(rows: GroupedReadings, paragraphs: Indices, names: list[str]) -> Indices:
    """The scans of a tool that prints no heading."""
    if rows.repeats() and 1 < count_groups(paragraphs) <= len(paragraphs) / 1.5:
        return paragraphs
    if rows.repeats() < max(2, len(rows.aps) / 6):
        return rows.groups
    scans = rows.by_order(names)
    if scans is None:
        raise InputError("most BSSIDs repeat, so there are several scans; put empty lines between")
    return scans
