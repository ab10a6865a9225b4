"""Walk logs: the traces of the Indoor Location Competition 2.0, and GetSensorData's."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from vtrs_fast.errors import InputError, NoScansError
from vtrs_fast.readers import limits
from vtrs_fast.readers.cells import Column
from vtrs_fast.readers.chunk import Chunk, Packets
from vtrs_fast.readers.layout import Layout
from vtrs_fast.readers.options import ReadOptions
from vtrs_fast.readers.text import Lines
from vtrs_fast.survey.survey import Survey
from vtrs_fast.text import printable, quoted

SIGN = re.compile(r"\n(\d{10,13}\tTYPE_[A-Z_]+\t|(WIFI|POSI|ACCE);[\d.]+;|%.*GetSensorData)")
_WANTED = re.compile(r"\d+\t(TYPE_WIFI|TYPE_WAYPOINT)\t|(WIFI|POSI|BLE4);").match


def _fields(kind: str, cells: list[str]) -> tuple[str, tuple[Any, ...]]:
    """A reading's time, AP, dBm and when it was heard; or a waypoint's time and place."""
    time = int(cells[0]) / 1e3 if kind.startswith("TYPE") else float(cells[1])
    match kind:
        case "TYPE_WIFI":  # counted from the end, as a network's name may hold anything
            return "wifi", (time, cells[-4], float(cells[-3]), int(cells[-1]) / 1e3)
        case "WIFI":
            mac = cells[-3] if cells[-2].isdecimal() else cells[-2]
            return "wifi", (time, mac, float(cells[-1]), float(cells[2]))
        case "BLE4":
            name = "-".join(cells[2:4]) if cells[2].isdecimal() else cells[3]
            return "beacons", (time, name, float(cells[4]), time)
        case "TYPE_WAYPOINT":
            return "waypoints", (time, float(cells[2]), float(cells[3]))
    latitude, longitude, floor, building = map(float, cells[3:7])
    # The app writes 0 for all, to be filled in afterwards.
    return "marks" if latitude or longitude else "", (time, longitude, latitude, floor, building)


def walk_chunk(lines: Lines, name: str, layout: Layout) -> Chunk:
    """A walk's Wi-Fi scans or, if it has none, its beacons' packets by the second."""
    details = dict(re.findall(r"\t(FloorName|SiteID):([^\t\n]+)", lines.opening))
    walk: dict[str, list[Any]] = {"wifi": [], "beacons": [], "waypoints": [], "marks": [], "": []}
    layout.format = "competition trace" if "\tTYPE_" in lines.opening else "GetSensorData"
    for line, text in enumerate(lines.each(), 1):
        if found := _WANTED(text):
            cells = text.rstrip("; \t").split("\t" if found[1] else ";")
            try:
                kind, fields = _fields(found[1] or found[2], cells)
                int(fields[0] + fields[-1])  # which refuses a time that is not finite
            except (ValueError, IndexError, OverflowError):
                raise InputError(f"line {line}: {quoted(text)} is cut short or odd") from None
            walk[kind].append((line, *fields))
            limits.require_within(len(walk[kind]), limits.WALK_LINES, "lines of a walk")
    if not (heard := walk["wifi"] or walk["beacons"]):
        raise NoScansError("the walk has no Wi-Fi readings")
    layout.ignored += ["beacons"] * bool(walk["wifi"] and walk["beacons"])
    if marks := walk["waypoints"] or walk["marks"]:
        _, time, x, y, *levels = np.array(marks).T
        layout.coordinates = "lonlat" if levels else "planar"
        known = dict(zip(("floor", "building"), levels, strict=False), xy=np.c_[x, y], time=time)
        layout.waypoints = Survey(np.empty((len(x), 0)), coordinates=layout.coordinates, **known)

    numbers, moments, macs, dbm, seen = map(list, zip(*heard, strict=True))
    at, times, lags = np.array(numbers), np.array(moments), np.subtract(seen, moments)
    _, firsts, scans = np.unique(times if walk["wifi"] else times // 1, True, True)
    if layout.format == "GetSensorData":  # its clock starts at boot, and the freshest AP sets it
        np.fmax.at(clocks := np.full(len(firsts), -np.inf), scans, lags)
        lags -= np.maximum.accumulate(clocks)[scans]
    packets, names = Packets(ReadOptions(unheard=(0, 100, 127)), layout), Column.of("MAC", macs, at)
    readings = packets.read(names, np.array(dbm), np.clip(-lags, 0, 1e6).round(3), names.place)
    device = Path(name.removesuffix(".gz")).stem.replace("<stdin>", "")
    of = {"device": device, "floor": details.get("FloorName"), "building": details.get("SiteID")}
    texts = {role: [printable(text)] * len(firsts) for role, text in of.items() if text}
    columns = {role: Column.of(role, each, at[firsts]) for role, each in texts.items()}
    columns["time"] = Column.of("time_s", times[firsts], at[firsts])
    return Chunk(readings.gathered(scans, len(firsts)), packets.aps.names, at[firsts], columns)
