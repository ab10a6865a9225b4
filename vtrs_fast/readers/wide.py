"""Tables with a row for each scan: a column for each AP, or MACs and readings side by side."""

import re
from collections import Counter

import numpy as np

from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers.cells import Column, NumberStyle, text
from vtrs_fast.readers.chunk import Chunk, Chunks, Packets
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import STREAMED_ROLES, ReadOptions, option
from vtrs_fast.readers.roles import Roles, half_a_long_table
from vtrs_fast.readers.signal import POSITIVE, SCALED, Signal, are_readings, markers_of, pairs_in
from vtrs_fast.readers.table import Batch, Table
from vtrs_fast.readers.vocabulary import GUESS, meaning, says_percent, subject_of
from vtrs_fast.survey._encode import encode_dense
from vtrs_fast.survey.names import ApNames, bare_name
from vtrs_fast.survey.readings import Readings
from vtrs_fast.text import some_of

_NO_NETWORKS = ("ap", "other", "owner", "x", "y", "z")
_SET, _UNSET = ("1", "1.0", "True"), ("0", "0.0", "False", "", "None")


def chunks(table: Table, roles: Roles, options: ReadOptions, layout: Layout) -> Chunks:
    listing = [] if roles.aps else _listing_columns(table, roles)
    columns = listing or roles.aps or _ap_columns(table, roles, options, layout)
    is_placed = roles.of.keys() & {"x", "y"} or options.label or options.positions or layout.saved
    hot = [] if is_placed or layout.streamed else _label_by_values(table, roles, columns, layout)
    layout.record(table.names, roles.of, "wide", columns)
    layout.units = options.units or ("percent" if all(map(says_percent, layout.aps)) else "dbm")
    fields = {r: at for r, at in roles.of.items() if r in STREAMED_ROLES or not layout.streamed}
    packets = Packets(options, layout)
    seen = Counter[str]()
    for at, name in enumerate(layout.aps):  # a network's several APs are named as pandas does
        if seen[name] and meaning(name)[0] == "unknown":
            layout.aps[at] = f"{name}.{seen[name]}"
            layout.warn("columns that share a name are told apart by their order, as in `name.1`")
        seen[name] += 1
    # Two columns may have one MAC, but not one name.
    aps, own = packets.aps, [] if listing else ApNames(layout.aps).names
    numbers = np.array([aps.add(bare_name(name)) for name in own], np.int32)
    for batch in table.batches(with_void=not (roles.of or listing or hot)):
        if listing:
            readings = _listed(batch, listing, table.kind(listing[0], 4) != "bssid", packets)
        else:
            readings = _spread(batch, columns, packets.signal).merged(numbers, len(aps.names))
        known = {r: batch.column(at, r) for r, at in fields.items()}
        known |= {"label": _flagged(batch, hot)} if hot else {}
        chunk = Chunk(readings, list(aps.names), batch.lines, known)
        # In a file that has a marker, a row of empty cells is no scan that heard nothing.
        yield chunk.take(~batch.void) if layout.unheard and batch.void.any() else chunk


def _flagged(batch: Batch, hot: list[int]) -> Column:
    """For each row, the name of the one column that is set."""
    flags = np.array([np.isin(c.convert(text), _SET)[c.codes] for c in map(batch.column, hot)])
    names = np.where(flags.sum(axis=0) == 1, np.take(batch.names, hot)[flags.argmax(axis=0)], "")
    return Column.of(batch.names[hot[0]], names.tolist(), batch.lines)


def _label_by_values(table: Table, roles: Roles, aps: list[int], layout: Layout) -> list[int]:
    """Give the label to a column by its values, or else return those that flag one label each."""
    names, last, own = table.names, len(table.names) - 1, {roles.of.get("label", -1)} - {-1}
    spare = [at for at in sorted({*roles.rest, *own} - {*aps}) if meaning(names[at])[0] != "other"]
    hot = [at for at in spare if {str(c).strip() for c in table.sample(at)} <= {*_SET, *_UNSET}]
    spare = [at for at in spare if not own and meaning(names[at])[0] in ("unknown", "bssid")]
    worded = [at for at in spare if at not in hot and table.kind(at) == "text"]
    may_flag = hot[1:] and table.head and own <= {*hot} and not worded
    if may_flag and _flagged(table.head[0], hot).blanks().mean() < (0.1 if own else 0.5):
        roles.of.pop("label", None)  # such as `living_room`, which is one flag among the others
        layout.warn(f"of {some_of(names[at] for at in hot)}, the one that is set is the label")
        return hot
    if not worded and last in spare and table.kind(last) == "whole":
        worded = [last] * (1 < len(table.sample(last)) < min(len(table.head[0].lines) / 3, 99))
    if len(worded) == 1:
        roles.of["label"], name = worded[0], names[worded[0]]
        layout.guessed.add("label")
        layout.warn(f"{name!r} is taken for the label; if not, use {option('ignore', name)}")
    elif len(xy := [names[at] for at in spare if table.kind(at) == "fraction"]) == 2:
        layout.warn(f"no place is named; try {option('x', xy[0])} and {option('y', xy[1])}")
    return []


def _spread(batch: Batch, columns: list[int], signal: Signal) -> Readings:
    cells = batch.numbers(columns).reshape(width := len(columns), -1)
    offsets, slots, values = encode_dense(cells.T, signal.filler_in(cells), None)
    heard, rss = signal.heard(
        values, lambda at: batch.column(columns[slots[at]]).place(sum(offsets[1:] <= at))
    )
    return Readings(offsets, slots, rss, width).where(heard)


def _listing_columns(table: Table, roles: Roles) -> list[int]:
    """The columns that list MACs with their readings, in one cell or in cells by turns."""
    # Pairs may be named MAC1 and RSSI1, as APs are.
    unnamed = [at for at in roles.rest[:24] if meaning(table.names[at]) != ("ap", 0)]
    first = {at: table.kind(at, 4) for at in roles.rest[:2] + unnamed}
    cells = [at for at, kind in first.items() if kind == "scan"][:1]
    others = [meaning(table.names[at])[0] for at, kind in first.items() if kind != "list"]
    cells = cells or [at for at, kind in first.items() if kind == "list" and "bssid" not in others]
    if cells and "rssi" not in first.values() and len(unnamed) == len(roles.rest[:24]):
        return cells[:2]
    every = {at: table.kind(at, 4) for at in roles.rest} if "bssid" in first.values() else {}
    macs, values = ([at for at in every if every[at] == kind] for kind in ("bssid", "rssi"))
    return macs + values if len(macs) == len(values) else []


def _listed(batch: Batch, columns: list[int], in_cells: bool, packets: Packets) -> Readings:
    if not in_cells:
        rows = np.tile(np.arange(len(batch.lines)), half := len(columns) // 2)
        macs = Column.join(list(map(batch.column, columns[:half])), batch.lines[rows])
        values = batch.numbers(columns[half:])
    else:
        cells = zip(*(batch.arrays[at].to_pylist() for at in columns), strict=True)
        scans = list(map(pairs_in, (" ".join(map(str, each)) for each in cells), batch.lines))
        rows = np.repeat(np.arange(len(scans)), sizes := list(map(len, scans)))
        names, spelt = ([pair[at] for scan in scans for pair in scan] for at in (0, 1))
        macs = Column.of(name := batch.names[columns[0]], names, batch.lines[rows])
        if "AP1" in macs.values and min(filter(None, sizes)) < max(*sizes, len(packets.aps.names)):
            raise InputError(f"the lists under {name!r} differ in length, so give each AP's MAC")
        values = Column.of(name, spelt, macs.lines).numbers(NumberStyle())
    return packets.read(macs, values, None, macs.place).gathered(rows, len(batch.lines))


def _ap_columns(table: Table, roles: Roles, options: ReadOptions, layout: Layout) -> list[int]:
    """The columns named like APs, and the others whose first values look like readings."""
    names, markers = table.names, markers_of(options)
    named = {at for at in roles.rest if meaning(names[at]) == ("ap", 0)}
    seen = {at: table.style.numbers_in(table.sample(at)) for at in roles.rest if at not in named}
    fractional = {at for at in seen if any(n and n % 1 for n in seen[at])}

    # `AP1 RTT` beside `AP1` is another measure of it, but "Range Extender" is an AP.
    subjects = {at: subject_of(names[at]) for at in seen}
    nearest = dict(sorted(subjects.values(), reverse=True))
    if any(nearest.values()):
        nearest |= {subject_of(names[at])[0]: 0 for at in named}
    axes = _axes(names, [at for at in seen if at in fractional or len(names[at]) == 2])
    plain = {at for at in seen if subjects[at][1] == nearest[subjects[at][0]]} - axes
    likely = {at for at in plain if meaning(names[at]) == ("ap", GUESS)}
    heard = {at for at in plain if are_readings(seen[at], options, -20 if named | likely else -10)}
    silent = {at for at in plain if seen[at] <= markers and names[at]}
    doubtful = {at for at in likely if subjects[at][1] == 2 or seen[at] == {None}} - heard - silent
    named |= likely - doubtful if named | heard else likely
    unnamed = {at for at in seen if meaning(names[at])[0] not in _NO_NETWORKS}
    if not (named or heard & unnamed) and len(heard - fractional) > 1:  # such as Tx1, Tx2
        unnamed = {at for at in seen if re.search(r"\d", names[at])}
    free, quiet = heard & unnamed, silent & unnamed
    if options.units in ("percent", "unsigned"):  # any count looks like one of these
        free = {at for at in free if names[at] and not named}
    if blank := [at + 1 for at in free if not names[at]]:
        raise InputError(f"column {min(blank)} holds readings, but the header does not name it")
    shown = {at: table.style.numbers_in(table.sample(at)) for at in (named if free else ())}
    if {0, 1} in shown.values():  # columns that only say whether a beacon is near
        named -= {at for at in shown if shown[at] <= {0, 1}}
    if named and free & fractional:
        known = {n for at in named for n in shown[at]} - markers
        free -= fractional if known and not any(n and n % 1 for n in known) else set()
    # A column of MACs means a row for each AP, and then `rssi1, rssi2` are its several scans.
    macs = (at for at in seen if meaning(names[at])[0] == "bssid" or table.kind(at) == "bssid")
    are_samples = "bssid" in map(str.lower, names) and all(names[at][0] in "rR" for at in named)
    if are_samples if named else free and (len(free | quiet) == 1 < len(names) or [*macs]):
        raise half_a_long_table(names)
    if odd := sorted(free if named else heard - fractional - free if free else ()):
        doubt = f"ignored for their names; if they are APs, list all APs in {option('aps')}"
        taken = f"taken for APs by their values; if they are not, use {option('ignore')}"
        layout.warn(f"{some_of(names[at] for at in odd)}: {taken if named else doubt}")

    # A column in which nothing is heard yet may be a rare AP's, unless it is one of zeros.
    if quiet and (free or (not table.is_sampled_whole if named else any(map(seen.get, quiet)))):
        zero_is_marker = 2 * sum(0 in seen[at] for at in free) >= max(len(free), 1)
        free |= {at for at in quiet if zero_is_marker or 0 not in seen[at]}
    if named | free:
        return sorted(named | free)
    is_scaled = sum(all(n is None or 0 <= n <= 1 for n in seen[at]) for at in fractional) > 1
    raise NoScansError(
        f"no column is named like an AP or holds readings in dBm, among {some_of(names, 8)}; "
        + (SCALED if is_scaled else f"name the AP columns with {option('aps')}. {POSITIVE}")
    )


def _axes(names: list[str], columns: list[int]) -> set[int]:
    """Columns such as `Mx`, `My` and `Mz`, which are the parts of a vector."""
    stems = {at: re.sub("^[xyz]|[xyz]$", "*", names[at].lower(), count=1) for at in columns}
    counts = Counter(stem for at, stem in stems.items() if meaning(names[at])[0] != "ap")
    return {at for at, stem in stems.items() if "*" in stem and counts[stem] > 1}
