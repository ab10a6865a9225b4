"""The layouts that apps, robots and public data sets use, each with the same two scans."""

import json

import pytest

import vtrs_fast as vf
from vtrs_fast.survey.names import ap_key

A, B, C = (f"02:00:00:00:00:0{n}" for n in "abc")
SCANS = [{A: -50, B: -80}, {A: -70, B: -60}]
ROOMS, POINTS = {"label": ["lab", "hall"]}, {"xy": [[1.5, 2], [7, 4.5]]}
TIMES = {"time": [1900000000, 1900000004]}


def wide(header, first="lab", second="hall", more=""):
    return f"{header}\n{first},-50,-80{more}\n{second},-70,-60{more}\n"


def long(header, row):
    known = zip(SCANS, ROOMS["label"], POINTS["xy"], TIMES["time"], strict=True)
    rows = (
        row.format(ap=ap, dbm=dbm, room=room, x=x, y=y, t=time, n=2 * at + n, id=at)
        for at, (scan, room, (x, y), time) in enumerate(known)
        for n, (ap, dbm) in enumerate(scan.items())
    )
    return "\n".join([header, *rows, ""]).lstrip()


def entries(scan, ap="bssid", rss="rssi"):
    return [{"ssid": "net", ap: name, rss: dbm} for name, dbm in scan.items()]


def lines(make):
    known = zip(SCANS, ROOMS["label"], POINTS["xy"], TIMES["time"], strict=True)
    return "".join(json.dumps(make(*each)) + "\n" for each in known)


LAYOUTS = {
    "SSIDs beside the MACs": (wide(f"room,Range Extender ({A}),{B} (Pixel X)"), ROOMS),
    "a prefix": (wide(f"location,wifi-{A},wifi-{B.upper()}"), ROOMS),
    "names made by R": (wide(f"room,X{A.replace(':', '.')},rssi_{B.replace(':', '')}"), ROOMS),
    "one MAC under two names": (wide(f"room,{A} old,{B},{A} new", more=",-90"), ROOMS),
    "statistics": (wide(f"room,{A},{B},{A}_mean,{B} std,{B} RTT", more=",-51,1.5,-60"), ROOMS),
    "a constant site": (wide(f"Location,Room,{A},{B}", "HQ,lab", "HQ,hall"), ROOMS),
    "ground truth": (wide(f"ground_truth_x,ground_truth_y,{A},{B}", "1.5,2", "7,4.5"), POINTS),
    "an estimate too": (wide(f"est_x,est_y,tag_x,tag_y,{A},{B}", "0,0,1.5,2", "0,0,7,4.5"), POINTS),
    "heights of storeys": (
        wide(f"x,y,z,{A},{B}", "1.5,2,0", "7,4.5,3.5"),
        POINTS | {"floor": [0, 3.5]},
    ),
    "heights of a hand": (wide(f"x,y,z,{A},{B}", "1.5,2,0.8", "7,4.5,1.6"), POINTS),
    "an id and a name": (wide(f"zoneId,zoneName,{A},{B}", "7,lab", "8,hall"), ROOMS),
    "receivers of a tag": (long("time,mac,sensor,rssi", f"{{t}},{C},{{ap}},{{dbm}}"), TIMES),
    "a row counter": (long("sample_id,time,mac,rssi", "{n},{t},{ap},{dbm}"), TIMES),
    "means and extremes": (long("room,mac,rssi_min,rssi_mean", "{room},{ap},-90,{dbm}"), ROOMS),
    "sorted by AP": (f"room,mac,rssi\nr,{A},-50\nr,{A},-70\nr,{B},-80\nr,{B},-60\n", {}),
    "samples of each AP": (json.dumps({"room": "r", "rssi": {A: [-50, -70], B: [-80, -60]}}), {}),
    "an entry for each AP": (
        lines(lambda scan, *_: {"aps": {ap: {"signal_dbm": dbm} for ap, dbm in scan.items()}}),
        {},
    ),
    "pairs": (f"room,mac1,rssi1,mac2,rssi2\nlab,{A},-50,{B},-80\nhall,{B},-60,{A},-70\n", ROOMS),
    "a scan in a cell": (f'room,wifi\nlab,"{SCANS[0]}"\nhall,{A}=-70;{B}=-60\n', ROOMS),
    "a trailing colon": (long("Room,BSSID,RSSI(dBm)", "{room},{ap}:,{dbm}"), ROOMS),
    "an app's clock": (long("AppTimestamp(s),MAC,Frequency,RSS", "{t},{ap},2412,{dbm}"), TIMES),
    "milliseconds": (long("timestamp;bssid;level", "{t}000;{ap};{dbm}"), TIMES),
    "unknown words": (long("n,Raum,Sender,Pegel", "{n},{room},{ap},{dbm}"), ROOMS),
    "no header": (long("", "{t},{ap},{dbm}"), TIMES),
    "a time for each row": (long("time,room,mac,rssi", "{t}.00{n},{room},{ap},{dbm}"), ROOMS),
    "a pose for each row": (long("scan,x,y,mac,rssi", "{id},{x}{n},{y},{ap},{dbm}"), {}),
    "cell towers": (
        "WigleWifi-1.4,appRelease=9\n"
        + long("MAC,FirstSeen,RSSI,Type", "{ap},{t},{dbm},WIFI\n001_1_2,{t},-101,GSM"),
        TIMES,
    ),
    "Anyplace's log": (
        long(
            "# Timestamp, X, Y, HEADING, MAC Address of AP, RSS, Floor",
            "{t}000 48.10001{id} 11.500010 90.0 {ap} {dbm} 2",
        ),
        TIMES | {"xy": [[11.50001, 48.10001], [11.50001, 48.100011]], "floor": [2, 2]},
    ),
    "Anyplace's map": (
        f"# NaN -110\n# X, Y, HEADING, {A}, {B}, {C}\n48.10001, 11.50001, 0, -50, -80, -110\n"
        "48.10002, 11.50001, 90, -70, -60, -110\n",
        {"xy": [[11.50001, 48.10001], [11.50001, 48.10002]]},
    ),
    "a robot's pose": (
        lines(
            lambda scan, _, xy, time: {
                "wall_time": time,
                "pose": {"position": {"x": xy[0], "y": xy[1]}, "orientation": {"x": 0, "y": 1}},
                "networks": entries(scan),
            }
        ),
        POINTS | TIMES,
    ),
    "a position as a list": (lines(lambda scan, _, xy, __: {"pos": xy, "wifi": scan}), POINTS),
    "FIND": (
        lines(lambda scan, room, *_: {"location": room, "wifi-fingerprint": entries(scan, "mac")}),
        ROOMS,
    ),
    "FIND3's export": (
        json.dumps(
            {
                "data": [
                    {"d": "p", "t": t * 1000, "l": room, "s": {"wifi": scan}, "gps": {"lat": 0}}
                    for scan, room, t in zip(SCANS, ROOMS["label"], TIMES["time"], strict=True)
                ],
                "success": True,
            }
        ),
        ROOMS | TIMES,
    ),
    "rooms as keys": (json.dumps({"lab": [SCANS[0]], "hall": [SCANS[1]]}, indent=1), ROOMS),
    "Android's results": (lines(lambda scan, *_: entries(scan, "BSSID", "level")), {}),
    "appended documents": ("\n".join(json.dumps(entries(s), indent=2) for s in SCANS), {}),
    "rows in an envelope": (
        json.dumps({"rows": [e | {"scan": n} for n, s in enumerate(SCANS) for e in entries(s)]}),
        {},
    ),
}


def by_mac(scans):
    return [{ap_key(ap): dbm for ap, dbm in scan.items()} for scan in scans]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_needs_no_options(read, stream, described, layout):
    text, expected = LAYOUTS[layout]
    found = described(read(text))
    assert by_mac(found["scans"]) == by_mac(stream(text)) == SCANS
    assert {name: found.get(name) for name in expected} == expected
    assert ("floor" in found) == ("floor" in expected)


@pytest.mark.parametrize(
    "names",
    [
        ["AP1", "AP4 (channel 6)", "RSSI Z"],
        ["home", "Channel 4", "Range Extender"],
        ["Home", "Home Max", "Tea Time"],
        ["Tx_0", "Tx_1", "Tx_2"],
        ["Hall X", "Hall Y", "Living Room"],
        ["rssi_A", "rssi_B", "Deco X60 RSSI"],
    ],
)
def test_no_ap_is_dropped_for_a_word_in_its_name(read, names):
    survey = read(f"room,{','.join(names)}\nlab,-50,-60,-70\nhall,-51,-40,-85\n")
    assert (list(survey.aps), survey.label.tolist()) == (names, ["lab", "hall"])


def test_statistics_beside_readings_are_no_aps(read):
    text = "rssi_A,rssi_B,rssiA_mean,rssiA_std,rssiA_outliers\n-50,-80,-51,1.5,0\n-52,-7,-51,2,3\n"
    assert read(text).aps == ("rssi_A", "rssi_B")


def test_degrees_under_free_names(read):
    survey = read(f"lat_r,lon_r,{A}\n48.1001,11.5001,-50\n48.1002,11.5001,-60\n")
    assert (survey.coordinates, survey.xy[0].tolist()) == ("lonlat", [11.5001, 48.1001])


@pytest.mark.parametrize("odd", [[(0, 0)], [(2.17 + n / 1e5, 41.38) for n in range(9)]])
def test_a_failed_fix_or_a_second_town_does_not_hide_degrees(read, odd):
    points = [(-3.7 + n / 1e5, 40.4) for n in range(9)] + odd
    with pytest.raises(vf.InputError, match="look like degrees"):
        read("x,y,AP1\n" + "".join(f"{x},{y},-50\n" for x, y in points))


@pytest.mark.parametrize("marker", [-100, 0, 100])
def test_json_csv_and_workbooks_agree(read, described, workbook, marker):
    names = ["room", "AP1", "AP2"]
    rows = [[f"r{n % 3}", -40 - n, marker if n % 2 else -60] for n in range(20)]
    csv = "\n".join(",".join(map(str, row)) for row in [names, *rows])
    records = "\n".join(json.dumps(dict(zip(names, row, strict=True))) for row in rows)
    surveys = list(map(read, (csv, records, workbook({"a": [names, *rows]}))))
    assert surveys[0].scan(1) == {"AP1": -41}
    assert [(described(each), each.unheard) for each in surveys] == [
        (described(surveys[0]), marker)
    ] * 3


@pytest.mark.parametrize(
    "text",
    [
        "AP1,AP2\n-50,100\nNA,NA\n-70,-50\n",
        "AP1,AP2,notes\n-50,-70,\n,,\n-70,-50,\n",
        "room,AP1,AP2\nS,,\nhall,-50,-70\nlab,-70,-50\n",
    ],
)
def test_a_scan_that_heard_nothing_keeps_its_row(stream, text):
    assert sorted(map(bool, stream(text))) == [False, True, True]


@pytest.mark.parametrize(("mac", "dbm"), [("hw", "pwr"), ("mac", "q"), ("m", "rssi")])
def test_json_entries_read_whatever_their_keys(read, mac, dbm):
    entries = ([{mac: ap, dbm: level} for ap, level in scan.items()] for scan in SCANS)
    survey = read(json.dumps([{"room": "lab", "items": each} for each in entries]))
    assert [survey.scan(row) for row in range(len(survey))] == SCANS


def test_ages_in_json_and_from_a_time_last_seen(read):
    request = [{"macAddress": A, "signalStrength": -50, "age": 1500}]
    for text in (
        json.dumps({"scan": {A: -50}, "ages": {A.upper(): 1.5}}),
        json.dumps({"wifiAccessPoints": request}),
        json.dumps([{"scan": 1, "bssid": A, "rssi": -50, "age": 1.5}]),
        f"scan,bssid,rssi,age_ms\n1,{A},-50,1500\n",
        f"time,bssid,rssi,last_seen\n1900000001500,{A},-50,1900000000000\n",
    ):
        assert read(text).ages(0) == {A: 1.5}
    with pytest.raises(vf.InputError, match=r"line 2.*age -1"):
        read(f"scan,bssid,rssi,age\n1,{A},-50,-1\n")
