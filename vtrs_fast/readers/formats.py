"""From an open file to chunks of scans. A file's content tells its format, whatever its name.

Arrow and calamine load only when a table needs them.
"""

import json
import re
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers import limits, walks
from vtrs_fast.readers.chunk import Chunk, Chunks
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.records import RecordReader, is_json, json_records, table_rows
from vtrs_fast.readers.roles import assign_roles
from vtrs_fast.readers.scanners import OUTPUTS, scanner_chunk, which_scanner
from vtrs_fast.readers.text import NOT_TEXT, Lines, Source, refusing
from vtrs_fast.readers.vocabulary import GUESS, NAMING_ROLES, meaning
from vtrs_fast.survey import saving
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import quoted

_ARRAY_FILES = {
    rb"MATLAB \d": "a MATLAB file; load it with scipy.io.loadmat",
    rb"\x93NUMPY|PK\x03\x04.{26}\w+\.npy": "a NumPy file; load it with numpy.load",
    rb"\x89HDF": "an HDF5 file; open it with h5py.File",
}
# Anyplace has the latitude under X.
_ANYPLACE = re.compile(r"(?:# NaN .*\n)?# (?:Timestamp, )?X, Y, HEADING, .*\n(.*)")
_WORDY = (*NAMING_ROLES, "time")
_BARE_POSITIONS = ("label", "x y", "x y z", "x y floor building", "x y z floor building")


def scan_chunks(file: BinaryIO, name: str, options: ReadOptions, layout: Layout) -> Chunks:
    if not isinstance(source := _opened(file, options, layout), Lines):
        return _table_chunks(source, options, layout)
    if is_json(source.opening):
        return _json_chunks(source, options, layout)
    if walks.SIGN.search("\n" + source.opening[:8000]):
        return iter([walks.walk_chunk(source, name, layout)])
    if tool := which_scanner(source.opening):
        return iter([scanner_chunk(tool, source.whole("split the file"), layout)])
    if source.opening.startswith("WigleWifi") and not (options.scan or options.columns):
        options = replace(options, scan="FirstSeen")  # it may log only the APs that are new
    if re.match(r"(?i)(%.*\n|\s)*+@relation\s", source.opening):  # Weka's ARFF
        text = re.sub(r"""(?m)^%.*|[ \t]%[^%'"\n]*$""", "", source.whole("save it as CSV"))
        text = re.sub(r"""(['"])(?<![^\s,{].)((?:\\.|(?!\1).)*+)\1""", r'"\2"', text)
        names = ",".join(re.findall(r'(?im)^@attribute\s+(".*?"|\S+)', text))
        source = Lines(lambda _: "", (names + re.sub(r"(?m)^@.*", "", text)).replace("\\'", "'"))
    found = None if options.x or options.y else _ANYPLACE.match(source.opening)
    if found and re.search(r"(\d\.\d{5,},? -?\d*){2}", found[1]):
        options, layout.coordinates = replace(options, x="Y", y="X"), "lonlat"
    return _table_chunks(source, options, layout)


@refusing(*NOT_TEXT)
def parse_scan(text: str | bytes, *, units: str | None = None) -> dict[str, float]:
    """`{bssid: dBm}` from JSON, or the output of `iw`, `nmcli`, `netsh` and their like.

    Stale readings are left out. `units` says how a JSON scan's strengths are given, if not in dBm.
    Empty text is a scan that heard nothing.
    """
    if not isinstance(text, str | bytes):
        raise TypeError(f"text must be a string or bytes, not {type(text).__name__}")
    limits.require_within(len(text), limits.SCAN_CHARACTERS, "characters in a scan")
    text = text if isinstance(text, str) else text.decode(json.detect_encoding(text), "replace")
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    # A phone lists what it heard, so its 100 is a percentage and no marker.
    options = ReadOptions(units=units, unheard=None if str(units).lower() == "percent" else ())
    if is_json(text):
        chunks = list(_json_chunks(Lines(lambda _: "", text), options, Layout(streamed=True)))
    elif tool := which_scanner(text):
        chunks = [scanner_chunk(tool, text, Layout())]
    elif text.strip():
        commands = ", ".join(f"`{tool.command}`" for tool in OUTPUTS.values())
        raise InputError(f"{quoted(text)} is not JSON, or the output of one of {commands}")
    else:
        return {}
    if sum(len(chunk.lines) for chunk in chunks) != 1:
        raise InputError("the text holds several scans; read it with read_survey or iter_scans")
    _, aps, rss = chunks[0].readings.fresh(or_freshest=True).arrays
    return {chunks[0].aps[ap]: dbm for ap, dbm in zip(aps.tolist(), rss.tolist(), strict=True)}


def _opened(file: BinaryIO, options: ReadOptions, layout: Layout) -> Any:
    """Text as `Lines`, a sheet as its rows, and Parquet as it is."""
    source, layout.decimal = Source(file), options.decimal or "."
    for magic, kind in _ARRAY_FILES.items():
        if re.match(magic, source.magic, re.DOTALL):
            example = "vtrs_fast.Survey(rss, xy=xy, floor=floor, unheard=100).save('survey.csv')"
            raise NoScansError(f"the file is {kind}, and pass its arrays on, as in {example}")
    if source.magic.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from vtrs_fast.readers.excel import sheet_rows

        return sheet_rows(source, options, layout)
    return source if source.magic.startswith(b"PAR1") else source.lines(options.encoding)


def _table(source: Any, options: ReadOptions, layout: Layout) -> Any:
    from vtrs_fast.readers import delimited, table

    if isinstance(source, Source):
        layout.format = "parquet"
        return table.parquet_table(source.whole(), options, layout.streamed)
    return delimited.delimited_table(source, options, layout)


def _json_chunks(lines: Lines, options: ReadOptions, layout: Layout) -> Chunks:
    reader = RecordReader(json_records(lines), options, layout)
    return _table_chunks(reader.rows, options, layout) if reader.rows else reader.chunks()


def _table_chunks(source: Any, options: ReadOptions, layout: Layout) -> Chunks:
    from vtrs_fast.readers import long, wide

    table = _table(source, options, layout)
    if not any(table.names):
        layout.named, table.names[:] = False, (f"AP{at + 1}" for at in range(len(table.names)))
    names, kind = table.names.copy(), table.kind  # which then say what the values show
    if saving.is_saved(names) and options.bssid is None:
        layout.saved, layout.named = True, saving.AP_NAME in names
        marks = table.sample(names.index(saving.UNHEARD)) if saving.UNHEARD in names else []
        unheard = [n for n in table.style.numbers_in(marks) if n is not None]
        options = replace(options, unheard=unheard) if options.unheard is None else options
        bssid = saving.AP_NAME if layout.named else saving.AP_COLUMN
        options = replace(options, scan=saving.SCAN, bssid=bssid)
    elif not options.units:
        # A network called "Tea Time" or, among free names, "Phone" has no role for its name.
        meanings, stated = list(map(meaning, names)), list(vars(options).values())
        rank = 2 * GUESS if ("ap", 0) in meanings else 0
        wordy = [at for at, each in enumerate(meanings) if each[0] in _WORDY and each[1] >= rank]
        networks = {names[at] for at in wordy if kind(at) == "rssi" and names[at] not in stated}
        free = (at for at, (role, _) in enumerate(meanings) if role in ("unknown", "ap"))
        if networks and any(kind(at) == "rssi" for at in free):
            names = ["?" if name in networks else name for name in names]
    if any(meaning(name)[0] == "rssi" for name in names) and not (options.bssid or layout.saved):
        # Where receivers hear one tag, its MAC is the device and theirs are the APs.
        macs = [at for at in range(min(len(names), 40)) if kind(at) == "bssid"]
        if len(tags := [at for at in macs if len(table.sample(at)) == 1]) == 1 < len(macs):
            names[tags[0]] = "badge"
    roles = assign_roles(names, options, layout, table)
    return (long.chunks if "bssid" in roles.of else wide.chunks)(table, roles, options, layout)


def position_chunks(file: BinaryIO, options: ReadOptions, layout: Layout) -> Chunks:
    """The rows of a table of positions, as scans that heard nothing."""
    if isinstance(source := _opened(file, options, layout), Lines) and is_json(source.opening):
        layout.format, source = "json", table_rows(json_records(source))
    table = _table(source, options, layout)
    if not any(table.names):  # the usual orders, as in the `crd` files of public data
        first, width = table.sample(0), len(table.names)
        timed = ["time"] * (width > 2 and table.kind(0) == "time")
        counts = [str(n) for n in range(len(first) + 1)]
        if width > 5 or (width > 2 < len(first) - 2 and first in (counts[1:], counts[:-1])):
            raise InputError("no header names the columns; add one, such as `time,x,y,floor`")
        table.names[:] = timed + _BARE_POSITIONS[width - len(timed) - 1].split()
    layout.record(table.names, roles := assign_roles(table.names, options, layout).of, "wide")
    if not roles.keys() & {"x", "y", "label"}:
        raise InputError("no column gives a position or a label; name them in a header")
    for batch in table.batches():
        nothing = Survey(np.empty((len(batch.lines), 0))).readings
        yield Chunk(nothing, (), batch.lines, {r: batch.column(c, r) for r, c in roles.items()})
