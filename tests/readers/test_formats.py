"""One table in every format, and the layouts that other tools write."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vtrs_fast as vf

A, B, C = (f"02:00:00:00:00:0{n}" for n in "abc")
SCANS = [{A: -50, B: -80}, {A: -70, B: -60}, {A: -72, B: -61}]
ROOMS = ["lab", "hall", "hall"]
PLACED = list(zip(ROOMS, SCANS, strict=True))
EXPECTED = {"scans": SCANS, "label": ROOMS}
WIDE = pd.DataFrame(SCANS).assign(room=ROOMS)
LONG = WIDE.reset_index(names="scan").melt(["scan", "room"], var_name="bssid", value_name="rssi")


def rows(row, between=""):
    scans = enumerate(zip(ROOMS, SCANS, strict=True))
    return between.join(
        "".join(row.format(n=n, room=room, ap=ap, dbm=dbm) + "\n" for ap, dbm in scan.items())
        for n, (room, scan) in scans
    )


@pytest.mark.parametrize("frame", [WIDE, LONG, LONG[::-1].sort_values(["bssid", "scan"])])
@pytest.mark.parametrize("orient", ["columns", "index", "records", "split", "table", "list"])
def test_pandas_json_in_any_orient(read, described, frame, orient):
    text = json.dumps(frame.to_dict("list")) if orient == "list" else frame.to_json(orient=orient)
    assert described(read(text)) == EXPECTED


def test_pandas_json_with_places_as_its_index_or_without_names(read, described):
    by_room = WIDE[:2].set_index("room")
    for orient in ("columns", "index", "split"):
        survey = read(by_room.to_json(orient=orient))
        assert described(survey) == {"scans": SCANS[:2], "label": ROOMS[:2]}
    np.testing.assert_array_equal(read(WIDE[[A, B]].to_json(orient="values")).rss, WIDE[[A, B]])


@pytest.mark.parametrize(("frame", "key"), [(WIDE, "room"), (LONG, "room"), (LONG, "bssid")])
def test_a_partitioned_folder_is_one_table(read, described, tmp_path, frame, key):
    frame.to_parquet(tmp_path, partition_cols=[key], index=False)
    found = described(read(tmp_path))
    in_order = sorted(zip(found["label"], found["scans"], strict=True), key=lambda s: -s[1][A])
    assert in_order == list(zip(ROOMS, SCANS, strict=True))


def test_partitions_keep_their_names_and_all_their_aps(read, tmp_path):
    for form in ("csv", "parquet"):
        for room, ap in (("007", A), ("a%20b", B)):
            (folder := tmp_path / form / "floor=-1" / f"room={room}").mkdir(parents=True)
            getattr(pd.DataFrame({ap: [-50]}), f"to_{form}")(folder / "part", index=False)
        survey = read(tmp_path / form)
        assert (survey.label.tolist(), survey.floor.tolist()) == (["007", "a b"], [-1, -1])
        assert survey.aps == (A, B)


@pytest.mark.skipif(int(pa.__version__.split(".")[0]) < 21, reason="it cannot write string views")
def test_parquet_with_string_views(read, described):
    table = pa.table({name: cells.tolist() for name, cells in LONG.items()})
    views = [f.with_type(pa.string_view()) if f.type == pa.string() else f for f in table.schema]
    pq.write_table(table.cast(pa.schema(views)), file := io.BytesIO())
    assert described(read(file.getvalue())) == EXPECTED


def test_a_sheet_that_was_saved_as_parquet_keeps_its_blank_rows_and_merged_cells(read):
    text = "room,AP1\nlab,-50\n,-51\n,\nhall,-60\n,-61\n"
    with pytest.warns(vf.SurveyWarning, match="repeat those above"):
        survey = read(pd.read_csv(io.StringIO(text)).to_parquet())
    assert survey.label.tolist() == ["lab", "lab", "hall", "hall"]


def test_dictionaries_as_python_prints_them(read, described):
    assert described(read("\n".join(map(str, WIDE.to_dict("records"))))) == EXPECTED


@pytest.mark.parametrize(
    "document",
    [
        {"aps": [A, B], "points": [{"room": r, "rss": [s[A], s[B]]} for r, s in PLACED]},
        {ap: {"lab": [SCANS[0][ap]], "hall": [s[ap] for s in SCANS[1:]]} for ap in (A, B)},
        [{"room": r, "seen": {ap: {"mean": s[ap], "std": 2} for ap in s}} for r, s in PLACED],
    ],
)
def test_radio_maps_in_json(read, described, document):
    assert described(read(json.dumps(document))) == EXPECTED


def test_numbered_aps_in_json_are_not_one(read, advised):
    def document(key):
        entries = ([{key: n, "value": s[ap]} for n, ap in enumerate(s)] for s in SCANS)
        return json.dumps([{"signals": each} for each in entries])

    assert read(document("ap")).rss.shape == advised(document("k")).rss.shape == (3, 2)
    with pytest.raises(vf.InputError, match="no record has a Wi-Fi reading"):
        read(json.dumps({A: {"channel": 1}, B: {"channel": 6}}))


def test_find3s_bluetooth_is_read_on_request(read):
    text = json.dumps({"d": "p", "l": "lab", "s": {"wifi": {A: -50}, "bluetooth": {B: -70}}})
    with pytest.warns(vf.SurveyWarning, match="--sensors wifi,bluetooth"):
        assert read(text).aps == (A,)
    assert read(text, sensors="wifi,bluetooth").aps == (A, B)


def test_a_mannheim_trace(read, described):
    start = "t=19000000{0:02}000;id=02:00:00:00:00:ee;pos={0}.5,2.0,0.0;degree=90.1"
    lines = [
        start.format(n) + "".join(f";{ap}={dbm},2437000000,3" for ap, dbm in scan.items())
        for n, scan in enumerate([*SCANS, {}])
    ]
    found = described(read("\n".join(["# timestamp=2030-03-17 17:46:40", *lines])))
    assert (found["scans"], found["xy"][1], found["time"][1]) == (
        [*SCANS, {}],
        [1.5, 2],
        1900000001,
    )


@pytest.mark.parametrize(
    "header",
    [
        [f"room,{A},{B}", ",attic,barn"],
        [f"room,{A},{B}", "SSID,attic,barn", ",2412,5180"],
        ["room,attic,barn", "room,2412,2437", f"room,{A},{B}"],
        ["room,attic,barn", ",2412,2437", f",{A},{B}"],
        [f"room,{A},{B}", "-----,-----,-----"],
    ],
)
def test_a_header_of_several_rows(read, described, header):
    body = [f"{room},{scan[A]},{scan[B]}" for room, scan in zip(ROOMS, SCANS, strict=True)]
    assert described(read("\n".join(header + body))) == EXPECTED


@pytest.mark.parametrize("rule", ["-,-,-", "---,---,---"])
def test_a_rule_under_a_one_hot_header(read, rule):
    with pytest.warns(vf.SurveyWarning, match="the one that is set"):
        assert read(f"AP1,lab,hall\n{rule}\n-50,1,0\n-60,0,1\n").label.tolist() == ["lab", "hall"]


@pytest.mark.parametrize(
    "text",
    [
        rows("scan={n} room={room} mac={ap} rssi={dbm}"),
        rows("10:00:0{n}.120 -> Room: {room}, BSSID: {ap}, Signal strength: {dbm} dBm"),
        "".join(
            f"Location: {room}\n" + "".join(f"MAC:{ap} | RSSI:{dbm}\n" for ap, dbm in scan.items())
            for room, scan in zip(ROOMS, SCANS, strict=True)
        ),
    ],
)
def test_lines_that_name_their_values(read, described, text):
    found = described(read(text))
    assert (found["scans"], found["label"]) == (SCANS, ROOMS)


def blocks(heading, row):
    return "".join(
        heading.format(room) + "".join(row.format(ap, dbm) for ap, dbm in scan.items())
        for room, scan in zip(ROOMS, SCANS, strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        blocks("{}\n", "{} {}\n"),
        "bssid,rssi\n" + blocks("# {}\n", "{},{}\n"),
        blocks("--- {} ---\nScan 1\n", "{};{}\n"),
    ],
)
def test_blocks_under_their_rooms_names(advised, described, text):
    assert described(advised(text)) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "room,ssid1,rssi1,ssid2,rssi2\nlab,a,-50,b,-60\nhall,c,-40,a,-70\n",
        "room,rssi1,rssi2,name1,name2\nlab,-50,-60,a,b\nhall,-40,-70,c,a\n",
        "room,wifi\nlab,\"{'a': -50, 'b': -60}\"\nhall,c=-40;a=-70\n",
        "Room: lab\n1: a (-50)*\n2: b (-60)\nRoom: hall\n1: c (-40)\n2: a (-70)*\n",
        "Room: lab\na: -50\nb: -60\nRoom: hall\nc: -40\na: -70\n",
    ],
)
def test_rows_that_name_their_networks(read, described, text):
    scans = [{"a": -50, "b": -60}, {"c": -40, "a": -70}]
    assert described(read(text)) == {"scans": scans, "label": ["lab", "hall"]}


def _entries(scan):
    return {f"ap{n}": {"BSSID": ap, "level": dbm} for n, (ap, dbm) in enumerate(scan.items())}


@pytest.mark.parametrize(
    ("document", "known"),
    [
        ({f"sweep {n}": _entries(scan) for n, scan in enumerate(SCANS)}, {}),
        ({"lab": {"s1": SCANS[0]}, "hall": {"s1": SCANS[1], "s2": SCANS[2]}}, {"label": ROOMS}),
        (
            {"floor 1": {"lab": SCANS[:1]}, "floor 2": {"hall": SCANS[1:]}},
            {"label": ROOMS, "floor": ["floor 1", "floor 2", "floor 2"]},
        ),
        ({"(1, 2)": SCANS[:1], "(3, 4.5)": SCANS[1:]}, {"xy": [[1, 2], [3, 4.5], [3, 4.5]]}),
        (
            {1900000000 + n: scan for n, scan in enumerate(SCANS)},
            {"time": [19e8, 19e8 + 1, 19e8 + 2]},
        ),
    ],
)
def test_the_keys_that_lead_to_scans(read, described, document, known):
    assert described(read(json.dumps(document))) == {"scans": SCANS, **known}


@pytest.mark.parametrize("uptime", [5 * 10**8, 2 * 10**9, 3 * 10**11, 2 * 10**12])
def test_androids_timestamps_count_from_boot(uptime):
    ages = {A: 0, B: 1_200_000, C: 60_000_000}
    results = [
        {"BSSID": a, "level": -50, "frequency": 2412, "timestamp": uptime - ages[a]} for a in ages
    ]
    assert vf.parse_scan(json.dumps(results)) == {A: -50, B: -50}


def test_a_networks_name_is_no_failure_and_no_nan():
    assert vf.parse_scan(f"BSS {A}\n\tsignal: -57.00 dBm\n\tSSID: command not found\n") == {A: -57}
    assert vf.parse_scan('{"a:NaN,":-50,"b":NaN}') == {"a:NaN,": -50}


def test_a_zero_among_other_numbers_is_that_macs_reading(read):
    cells = [f"[{A}, 107, -7{n}, {B}, {'0, 0' if n == 3 else '178, -69'}]" for n in range(8)]
    survey = read("Number,RESULT\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells)))
    assert (survey.rss.shape, survey.scan(3)) == ((8, 2), {A: -73})


def test_empty_rows_separate_scans_in_which_a_network_repeats(read):
    scan = "dock,-67\nbarn,-55\nattic,-64\n,-70\nbarn,-5{}\n"
    assert len(read("ssid,signal\n" + ",\n".join(scan.format(n) for n in range(6)))) == 6


def test_a_scan_may_list_an_ap_several_times(read):
    listed = [(ap, 4 * n, dbm) for ap in (A, B, C) for n in range(4) for dbm in (-54, -54, -59)]
    text = "".join(f"{ap},{dbm},2030-01-01 09:00:{second:02}\n" for ap, second, dbm in listed)
    assert read("BSSID,RSSI,Time\n" + text).rss.tolist() == [[-54] * 3] * 4


@pytest.mark.filterwarnings("ignore:there is no header")
def test_a_clock_from_boot_tells_scans_apart_whose_aps_go_on_in_order(advised):
    rows = [
        f"{5_000_000_000 + 2_700_000 * n + 97 * (ap % 3)},02:00:00:00:00:0{ap},-{50 + ap},lab\n"
        for n in range(12)
        for ap in (range(3), range(3, 6), range(6))[n % 3]
    ]
    assert len(vf.read_survey(io.BytesIO("".join(rows).encode()))) == 12
    assert len(advised("up,mac,rssi,room\n" + "".join(rows))) == 12


@pytest.mark.filterwarnings("ignore:there is no header")
def test_a_coordinate_that_starts_as_zeros_is_no_ap(read, advised):
    leg = [f"-5{n % 9},-7{n % 7},{min(n, 60) * 0.55:g},{max(n - 60, 0)}\n" for n in range(90)]
    survey = read("".join(leg))
    assert (survey.rss.shape, survey.xy[-1].tolist()) == ((90, 2), [33, 29])
    flat = advised("".join(f"{2 * n}.0 -5{n} -110 {n % 3}.25 {n // 3}.5 0.0\n" for n in range(9)))
    assert (flat.rss.shape, flat.xy[-1].tolist()) == ((9, 2), [2.25, 2.5])


def test_a_file_for_each_place(read, suggested, tmp_path):
    for name, scan in zip(("1_2.5", "3_-4"), SCANS, strict=False):
        pd.DataFrame([scan]).to_csv(tmp_path / f"{name}.csv", index=False)
    assert suggested(tmp_path) == [{"xy": "@file"}, {"label": "@file"}, {"ignore": "@file"}]
    assert read(tmp_path, ignore="@file").label is None
    assert read(tmp_path, label="@file").label.tolist() == ["1_2.5", "3_-4"]
    assert read(tmp_path, xy="@file").xy.tolist() == [[1, 2.5], [3, -4]]


def test_every_skipped_file_is_named(inspected, tmp_path):
    for n in range(12):
        (tmp_path / f"a{n}.csv").write_text("room,time,AP1\nlab,soon,-50\n", "utf-8")
        (tmp_path / f"z{n}.txt").write_text("notes\n", "utf-8")
    for name in ("_old.csv", "plan.png"):
        (tmp_path / name).write_text("room,AP1\nlab,-50\n", "utf-8")
    _, layout = inspected(tmp_path)
    skipped = ["_old.csv", *(f"z{n}.txt" for n in range(12))]
    assert all(name in " ".join(layout.warnings) for name in skipped)
    assert sorted(Path(path).name for path in layout.skipped) == sorted([*skipped, "plan.png"])
