"""Positions from a second file, windows of packets, walk logs, and folders."""

import io
import json

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.readers.assembly import windows

A, B = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
READINGS = "-50,-80\n-52,100\n-80,-50.5\n"
TIMED = "time,AP1\n10,-50\n11,-51\n14,-52\n"


def file(text):
    return io.BytesIO(text.encode())


@pytest.mark.parametrize(
    ("positions", "expected"),
    [
        ("1.5,2\n1.5,2\n7,4\n", {}),
        ("1.5,2,0\n1.5,2,0\n7,4,3.7\n", {"floor": [0, 0, 3.7]}),
        ("1.5,2,0,3,1\n1.5,2,0,3,1\n7,4,9,4,2\n", {"floor": [3, 3, 4], "building": [1, 1, 2]}),
        ("y;x;room\n2;1,5;a\n2;1,5;a\n4;7;b\n", {"label": list("aab")}),
        (json.dumps([{"pose": {"x": x, "y": y}} for x, y in [(1.5, 2), (1.5, 2), (7, 4)]]), {}),
    ],
)
def test_positions_row_by_row(read, described, positions, expected):
    survey = read(READINGS, positions=file(positions))
    scans = [{"AP1": -50, "AP2": -80}, {"AP1": -52}, {"AP1": -80, "AP2": -50.5}]
    assert described(survey) == {"scans": scans, "xy": [[1.5, 2], [1.5, 2], [7, 4]], **expected}
    assert not survey.named


@pytest.mark.parametrize(
    ("positions", "options", "message"),
    [
        ("1,2\n3,4\n", {}, "3 scans and 2 positions"),
        ("a,b\n1,2\n", {}, "no column gives a position"),
        ("x,y\n1,2\n1,2\n1,2\n", {"floor": "level"}, "names no column of either file"),
        ("".join(f"{n},5,5\n" for n in range(9)), {}, "no header"),
    ],
)
def test_positions_that_do_not_fit(read, positions, options, message):
    with pytest.raises(vf.InputError, match=message):
        read(READINGS, positions=file(positions), **options)


def test_a_third_number_that_may_be_a_floor_is_asked_about(advised):
    assert advised(READINGS, positions=file("1.5,2,1\n1.5,2,1\n7,4,2\n")).floor.tolist() == [
        1,
        1,
        2,
    ]


def test_bare_files_are_matched_by_their_points(inspected, advised):
    scans = "".join(f"0{n // 4 + 1} -6{n} -70\n" for n in range(8))
    survey, _ = inspected(scans, positions=file("2 1.35 1.75 0.0\n1 0.25 -0.75 0.0\n"))
    assert (len(survey.aps), survey.xy[:, 0].tolist()) == (2, [0.25] * 4 + [1.35] * 4)


@pytest.mark.parametrize("positions", ["pt,x,y\nb,2,2\na,1,1\n", "id,x,y\nb,2,2\nc,0,0\na,1,1\n"])
def test_a_key_of_any_name_is_never_passed_over_for_the_order_of_rows(advised, positions):
    assert advised("pt,AP1\na,-50\nb,-60\n", positions=file(positions)).xy[:, 0].tolist() == [1, 2]


def test_positions_by_label_or_by_scan_id(read):
    by_label = read(
        "rp,AP1\n7,-50\n3,-60\n7,-70\n", positions=file("rp,x,y\n3,1,1\n7,2,2\n9,0,0\n")
    )
    assert by_label.xy[:, 0].tolist() == [2, 1, 2]
    text, positions = "scan,mac,rssi\nb,a,-50\na,a,-60\n", "scan,e,n\na,1,1\nb,2,2\n"
    assert read(text, positions=file(positions), x="e", y="n").xy[:, 0].tolist() == [2, 1]


def test_positions_between_waypoints(read):
    waypoints = "time,x,y,floor\n12,4,0,2\n10,0,0,1\n16,4,8,2\n"
    survey = read(TIMED, positions=file(waypoints))
    assert (survey.xy.tolist(), survey.floor.tolist()) == ([[0, 0], [2, 0], [4, 4]], [1, 1, 2])
    with pytest.warns(vf.SurveyWarning, match="left out 1 scan from before the first waypoint"):
        assert len(read(TIMED, positions=file("t,x,y\n11,0,0\n14,3,0\n"))) == 2
    with pytest.raises(vf.InputError, match="run from 10 to 14, the waypoints' from 90 to 99"):
        read(TIMED, positions=file("t,x,y\n90,0,0\n99,3,0\n"))


def test_each_device_follows_its_own_waypoints_whatever_the_unit_of_time(read):
    text = "device,time,AP1\na,1900000001000,-50\nb,1900000001000,-60\n"
    rows = [("a", 0, 0), ("b", 0, 10), ("a", 2, 2), ("b", 2, 30)]
    waypoints = "device,time,x,y\n" + "".join(f"{d},{19e8 + t},{x},0\n" for d, t, x in rows)
    assert read(text, positions=file(waypoints)).xy[:, 0].tolist() == [1, 20]


def test_a_window_gathers_each_devices_packets(read, described):
    packets = [("p", 0.5, A, -50, 0), ("q", 0.6, A, -90, 9), ("p", 0.9, B, -70, 1)]
    packets += [("p", 1.3, A, -54, 2), ("p", 1.5, B, -60, 3)]
    text = "device,time,mac,rssi,x,y\n" + "".join(",".join(map(str, p)) + ",0\n" for p in packets)
    assert described(read(text, window=1)) == {
        "scans": [{A: -52, B: -70}, {A: -90}, {B: -60}],
        "xy": [[1, 0], [9, 0], [3, 0]],
        "device": list("pqp"),
        "time": pytest.approx([0.9, 0.6, 1.5]),
    }
    with pytest.raises(vf.InputError, match="not every scan has a time"):
        read("mac,rssi\na,-50\n", window=1)
    with pytest.raises(vf.InputError, match="window"):
        read(text, window=0)


def test_a_window_never_mixes_two_stops(read):
    rows = (f"{n % 9},{n // 9},0,{'ab'[n % 2]},-{50 + 20 * (n // 9)}\n" for n in range(18))
    survey = read("time,x,y,mac,rssi\n" + "".join(rows), window=2)
    assert survey.xy[:, 0].tolist() == [0] * 5 + [1] * 5
    assert survey.rss[:, 0][[0, 6]].tolist() == [-50, -70]


def test_windows_stream_as_they_read_whole(read, stream, described, monkeypatch):
    monkeypatch.setattr(windows, "_HELD_PACKETS", 50)
    monkeypatch.setattr("vtrs_fast.readers.tables.text_rows.BLOCK_CHARACTERS", 500)
    rows = (f"{n % 2},{0.37 + n / 16},ap{n % 7},-{40 + n % 31}\n" for n in range(3000))
    text = "device,time,mac,rssi\n" + "".join(rows)
    assert stream(text, window=1.5) == described(read(text, window=1.5))["scans"]


def trace(floor="F1", start=1_900_000_000_000):
    def wifi(at, ssid, mac, dbm, age):
        return f"{start + at}\tTYPE_WIFI\t{ssid}\t{mac}\t{dbm}\t2412\t{start + at - age}\n"

    return (
        f"#\tstartTime:{start}\n#\tSiteID:s1\tFloorName:{floor}\n{start}\tTYPE_WAYPOINT\t10\t20\n"
        f"{start + 10}\tTYPE_ACCELEROMETER\t0.1\t0.2\t9.8\t2\n"
        f"{start + 20}\tTYPE_BEACON\tuuid\t1\t2\t-59\t-70\t3.1\t{B}\t{start + 20}\n"
        + wifi(1000, "", A, -40, 25_000)
        + wifi(1000, "a\tb", A, -50, 500)
        + wifi(3000, "café", B, -80, 12_000)
        + f"{start + 4000}\tTYPE_WAYPOINT\t12\t24\n{start + 2000}\tTYPE_WAYPOINT\t12\t20\n"
    )


def test_a_competition_trace(read, described):
    survey = read(trace().encode("cp1252"))
    assert described(survey) == {
        "scans": [{A: -50}, {B: -80}],
        "xy": [[11, 20], [12, 22]],
        "floor": ["F1"] * 2,
        "building": ["s1"] * 2,
        "time": [1_900_000_001, 1_900_000_003],
    }
    assert (survey.ages(0), survey.ages(1)) == ({A: 0.5}, {B: 12})
    with pytest.raises(vf.InputError, match=r"line 9: .* is cut short"):
        read(trace()[: trace().index("\t24\n")])
    with pytest.raises(vf.InputError, match="no Wi-Fi"):
        read("".join(line for line in trace().splitlines(True) if A not in line and B not in line))


def test_a_competition_trace_of_beacons_alone(read):
    survey = read("".join(line for line in trace().splitlines(True) if "WIFI" not in line))
    assert (len(survey), survey.scan(0)) == (1, {B: -70})


SENSOR_LOG = f"""% WIFI data: 'WIFI;AppTimestamp(s);...;RSS(dBm);'

POSI;0;1;48.1;11.5;2;1
ACCE;0.6;100.6;0.1;0.2;9.8;3
WIFI;1;101;a;b;{A};2412;-50
WIFI;1;80;;{B};2437;-80
WIFI;3;101;old;{A};-70
POSI;4;2;48.1004;11.5;2;1
"""


def test_a_getsensordata_log(read):
    survey = read(SENSOR_LOG)
    assert (survey.coordinates, survey.floor.tolist()) == ("lonlat", [2, 2])
    np.testing.assert_allclose(survey.xy, [[11.5, 48.1001], [11.5, 48.1003]], rtol=0, atol=1e-9)
    assert [survey.scan(0), survey.scan(1)] == [{A: -50, B: -80}, {A: -70}]
    assert [survey.ages(0), survey.ages(1)] == [{A: 0, B: 21}, {A: 2}]
    unfilled = SENSOR_LOG.replace("48.1;11.5", "0;0").replace("48.1004;11.5", "0;0")
    assert read(unfilled).xy is None
    packets = "".join(f"BLE4;{1 + n / 2};iBeacon;{A};-6{n};-59;1;2;u\n" for n in range(4))
    beacons = read(f"POSI;0;1;48.1;11.5;2;1\n{packets}POSI;4;2;48.1004;11.5;2;1\n")
    assert beacons.rss.tolist() == [[-60], [-62]]


def test_a_folder_is_one_survey_with_a_device_for_each_walk(tmp_path):
    for name, text in {
        "F1/walk10.txt": trace(),
        "F1/walk9.txt": trace(start=1_900_000_050_000),
        "F2/other.txt": trace("F2"),
        "F2/floor_info.json": '{"map_info": {"height": 231.7, "width": 320.1}}',
        "F2/plan.png": "\0",
        ".old/walk.txt": trace(),
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    with pytest.warns(vf.SurveyWarning, match=r"skipped .*floor_info\.json"):
        survey = vf.read_survey(tmp_path)
    assert survey.device.tolist() == np.repeat(["walk9", "walk10", "other"], 2).tolist()
    assert survey.floor.tolist() == ["F1"] * 4 + ["F2"] * 2
    with pytest.warns(vf.SurveyWarning, match="skipped"):
        assert sum(map(len, vf.iter_scans(tmp_path))) == 6
    (tmp_path / "F2/damaged.csv").write_text("AP1,AP2\n-50,weak\n")
    with pytest.raises(vf.InputError, match=r"damaged\.csv: column 'AP2', line 2"):
        vf.read_survey(tmp_path)


def test_a_list_of_files_is_one_survey():
    first = "room,floor,time,AP1\nlab,1,5,-50\nmezz,1.5,6,-70\n"
    survey = vf.read_survey([file(first), file("room,floor,AP2\nlab,1.0,-51\nlobby,G,-80\n")])
    assert (survey.floor.tolist(), survey.aps) == (["1", "1.5", "1", "G"], ("AP1", "AP2"))
    np.testing.assert_array_equal(survey.time, [5, 6, np.nan, np.nan])
    paired = vf.read_survey([file("-50\n"), file("-60\n")], positions=[file("1,2"), file("3,4")])
    assert paired.xy.tolist() == [[1, 2], [3, 4]]
