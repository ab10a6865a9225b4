"""The traces of the Indoor Location Competition 2.0.

Each line is an event, with tabs between its time in milliseconds, its type and its values.
"""

import re

from vtrs_fast.readers.chunk import Chunks
from vtrs_fast.readers.files.source import Source
from vtrs_fast.readers.formats.walk_logs import Reading, Walk, finite
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions

# The start of any event, such as `1574572467406<tab>TYPE_GYROSCOPE<tab>`.
_ANY_EVENT = re.compile(r"\n\d{10,13}\tTYPE_[A-Z_]+\t")
# The start of an event that is read, such as `1574572467406<tab>TYPE_WIFI<tab>`.
_WANTED_EVENT = re.compile(r"\d+\tTYPE_(WIFI|BEACON|WAYPOINT)\t")
# The fields of the opening comments that say where the walk was, such as `FloorName:B1`.
_PLACE_FIELDS = {"floor": r"\tFloorName:([^\t\n]+)", "building": r"\tSiteID:([^\t\n]+)"}
_JUDGED_CHARACTERS = 8000


def recognises(source: Source) -> bool:
    return _ANY_EVENT.search("\n" + source.lines.opening[:_JUDGED_CHARACTERS]) is not None


def read(source: Source, options: ReadOptions, layout: Layout) -> Chunks:
    layout.format = "competition trace"
    walk = Walk()
    for role, pattern in _PLACE_FIELDS.items():
        if found := re.search(pattern, source.lines.opening):
            walk.names[role] = found[1]
    for line, text in enumerate(source.lines.each(), 1):
        event = _WANTED_EVENT.match(text)
        if event is None:
            continue
        # Beacons are not used beside Wi-Fi. One is enough to report that they were left out.
        if event[1] == "BEACON" and walk.wifi and walk.beacons:
            continue
        cells = text.rstrip("; \t").split("\t")
        with walk.reading_line(line, text):
            time = finite(cells[0]) / 1e3
            if event[1] == "WIFI":
                # The cells are counted from the end, because a network's name may hold a tab.
                mac, dbm = cells[-4:-2]
                last_seen = int(cells[-1]) / 1e3
                walk.wifi.append(Reading(line, time, mac, float(dbm), last_seen))
            elif event[1] == "BEACON":
                # The MAC names a beacon, because many have the same UUID, major and minor.
                mac = cells[8]
                walk.beacons.append(Reading(line, time, mac, dbm=float(cells[6]), heard_at=time))
            else:
                x, y = map(finite, cells[2:4])
                walk.waypoints.append((time, x, y))
    return iter([walk.chunk(source.name, layout, "planar", from_boot=False)])
