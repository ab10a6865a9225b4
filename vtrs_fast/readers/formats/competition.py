"""The traces of the Indoor Location Competition 2.0."""

import re

from vtrs_fast.readers.chunk import Chunks
from vtrs_fast.readers.files.source import Source
from vtrs_fast.readers.formats.walk_logs import Reading, Walk, finite
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

_ANY_EVENT = re.compile(r"\n\d{10,13}\tTYPE_[A-Z_]+\t")
_WANTED = re.compile(r"\d+\tTYPE_(WIFI|BEACON|WAYPOINT)\t")
_DETAILS = {"floor": r"\tFloorName:([^\t\n]+)", "building": r"\tSiteID:([^\t\n]+)"}


def recognises(source: Source) -> bool:
    return _ANY_EVENT.search("\n" + source.lines.opening[:8000]) is not None


def read(source: Source, options: ReadOptions, layout: Layout) -> Chunks:
    layout.format = "competition trace"
    walk = Walk()
    for role, pattern in _DETAILS.items():
        if found := re.search(pattern, source.lines.opening):
            walk.names[role] = found[1]
    for line, text in enumerate(source.lines.each(), 1):
        event = _WANTED.match(text)
        if event is None or (event[1] == "BEACON" and walk.wifi and walk.beacons):
            continue
        cells = text.rstrip("; \t").split("\t")
        with walk.reading_line(line, text):
            time = finite(cells[0]) / 1e3
            if event[1] == "WIFI":  # counted from the end, as a network's name may hold anything
                last_seen = int(cells[-1]) / 1e3
                walk.wifi.append(Reading(line, time, cells[-4], float(cells[-3]), last_seen))
            elif event[1] == "BEACON":  # by its MAC, as many share a UUID, major and minor
                walk.beacons.append(Reading(line, time, cells[8], float(cells[6]), time))
            else:
                walk.waypoints.append((time, finite(cells[2]), finite(cells[3])))
    return iter([walk.chunk(source.name, layout, "planar", from_boot=False)])
