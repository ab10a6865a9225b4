import csv
import gzip
import io
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import vtrs_fast as vf
from vtrs_fast.cli.rows import RowWriter

HEADER = "x,y,floor,building,label,radius,status,unknown_aps,floor_probability,label_probability"
UNKNOWN_AP = "0a:00:00:00:00:01"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def as_cells(fix):
    return {name: "" if value is None else str(value) for name, value in fix.to_dict().items()}


def find3(scans):
    return "".join(json.dumps({"s": {"wifi": scan}}) + "\n" for scan in scans)


def test_csv_has_the_librarys_fixes_to_the_last_digit(vtrs, locator, later):
    result = vtrs("locate", "site.vtrs", "test.csv")
    assert result.stdout.splitlines()[0] == HEADER
    assert rows_of(result.stdout) == list(map(as_cells, locator.locate_many(later)))
    assert {row["floor"] for row in rows_of(result.stdout)} == {"-1", "0"}
    assert result.stderr == ""


def test_every_form_has_a_row_for_a_scan_without_an_answer(vtrs, locator, later):
    scans = [{UNKNOWN_AP: -50}, later.scan(0), {}, {**later.scan(1), UNKNOWN_AP: -70}]
    fixes = list(locator.locate_many(scans))
    assert [fix.x is None for fix in fixes] == [True, False, True, False]

    def output(*flags):
        return vtrs("locate", "site.vtrs", "-", *flags, input=find3(scans)).stdout

    assert rows_of(output()) == list(map(as_cells, fixes))
    assert json.loads(output("--json")) == [fix.to_dict() for fix in fixes]
    assert list(map(json.loads, output("--jsonl").splitlines())) == json.loads(output("--json"))


def test_fields_that_the_survey_lacks_are_empty(vtrs, survey):
    vf.fit(survey.replace(xy=None, floor=None), "knn").save("rooms.vtrs")
    row = rows_of(vtrs("locate", "rooms.vtrs", "test.csv").stdout)[0]
    assert (row["x"], row["floor"], row["radius"]) == ("", "", "")
    assert row["label"] in survey.label


SCAN = {"02:00:00:00:00:01": -70, "02:00:00:00:00:03": -55, "02:00:00:00:00:0a": -85}
TEXTS = {
    "iw": "".join(f"BSS {ap}(on wlan0)\n\tsignal: {dbm}.00 dBm\n" for ap, dbm in SCAN.items()),
    "nmcli": "".join(
        ap.upper().replace(":", "\\:") + f":{round((dbm + 100) / 0.6)}\n"
        for ap, dbm in SCAN.items()
    ),
    "netsh": "".join(
        f"    BSSID 1 : {ap}\r\n         Signal : {2 * (dbm + 100)}%\r\n"
        for ap, dbm in SCAN.items()
    ),
    "mapping": json.dumps(SCAN, indent=1),
    "geolocate": json.dumps(
        {"wifiAccessPoints": [{"macAddress": ap, "signalStrength": s} for ap, s in SCAN.items()]}
    ),
}


@pytest.mark.parametrize("tool", TEXTS)
def test_one_scan_from_a_tool(vtrs, locator, tool):
    (row,) = rows_of(vtrs("locate", "site.vtrs", "-", input=TEXTS[tool]).stdout)
    assert row == as_cells(locator.locate(SCAN))


def test_a_long_tables_rows_name_their_scans(vtrs, locator, later):
    scans = {"b": later.scan(0), "=a": later.scan(9)}
    lines = [f"{name},{ap},{dbm}\n" for name, scan in scans.items() for ap, dbm in scan.items()]
    result = vtrs("locate", "site.vtrs", "-", input="scan_id,bssid,rssi\n" + "".join(lines))
    assert rows_of(result.stdout) == [
        {**as_cells(locator.locate(scan)), "scan": name}
        for name, scan in zip(["b", "'=a"], scans.values(), strict=True)
    ]


def test_the_models_marker_serves_a_file_too_short_to_show_it(vtrs):
    Path("marked.csv").write_text("ap1,ap2,x,y\n-50,-100,0,0\n-100,-50,5,0\n")
    vtrs("fit", "marked.csv", "-o", "marked.vtrs", "-m", "wknn", "--unheard", -100)
    result = vtrs("locate", "marked.vtrs", "-", input="ap1,ap2\n-100,-100\n")
    assert rows_of(result.stdout)[0]["status"] == "no_known_ap"


def test_standard_input_may_be_packed(vtrs):
    packed = gzip.compress(Path("test.csv").read_bytes())
    expected = vtrs("locate", "site.vtrs", "test.csv").stdout
    assert vtrs("locate", "site.vtrs", "-", input=packed).stdout == expected


def test_a_header_alone_gives_no_rows(vtrs, later):
    header = ",".join(later.aps) + "\n"
    assert vtrs("locate", "site.vtrs", "-", input=header).stdout == HEADER + "\n"
    assert json.loads(vtrs("locate", "site.vtrs", "-", "--json", input=header).stdout) == []


@pytest.mark.parametrize("text", [f"{UNKNOWN_AP}\n-50\n-60\n", find3([{UNKNOWN_AP: -50}] * 3)])
def test_another_sites_file_is_an_error_with_names_from_both_sides(vtrs, later, text):
    result = vtrs("locate", "site.vtrs", "-", input=text, code=1)
    assert UNKNOWN_AP in result.stderr
    assert later.aps[0] in result.stderr
    assert result.stdout == ""


@pytest.mark.slow
def test_a_long_stretch_elsewhere_does_not_stop_a_stream(vtrs, later):
    away = find3([{UNKNOWN_AP: -50}]) * 120_000
    result = vtrs("locate", "site.vtrs", "-", "--json", input=away + find3([later.scan(0)]) + away)
    fixes = json.loads(result.stdout)
    assert len(fixes) == 240_001
    assert [row for row, fix in enumerate(fixes) if fix["x"] is not None] == [120_000]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(vtrs):
    header, *lines = Path("test.csv").read_text().splitlines(keepends=True)
    once = vtrs("locate", "site.vtrs", "test.csv").stdout.partition("\n")[2]
    peaks = []
    for repeats in (4000, 12_000):
        Path("log.csv").write_text(header + "".join(lines) * repeats)
        tracemalloc.start()
        try:
            vtrs("locate", "site.vtrs", "log.csv", "-o", "fixes.csv")
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
        in_order = Path("fixes.csv").read_text() == HEADER + "\n" + once * repeats
        assert in_order
    assert peaks[1] < 1.5 * peaks[0]


def test_average_gives_one_fix(vtrs, locator, survey, write_survey):
    write_survey("spot.csv", survey[:4])
    (row,) = rows_of(vtrs("locate", "site.vtrs", "spot.csv", "--average").stdout)
    assert row == as_cells(locator.locate_average(survey[:4]))


def test_explain_takes_one_scan(vtrs, locator):
    result = vtrs("locate", "site.vtrs", "-", "--explain", "--json", input=TEXTS["iw"])
    assert json.loads(result.stdout) == locator.explain(SCAN).to_dict()
    assert "places (3)" in vtrs("locate", "site.vtrs", "-", "--explain", input=TEXTS["iw"]).stdout
    assert "there are 40" in vtrs("locate", "site.vtrs", "test.csv", "--explain", code=1).stderr


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("-1+2", "'-1+2"),
        ("-1", "-1"),
        ('lab, "east"\nwing', 'lab, "east"\nwing'),
        ("null", "null"),
        ("100%b", "100%b"),
        ("café 会议室", "café 会议室"),
        ("\x1b[2Jhall\x9b", "\\x1b[2Jhall\\x9b"),
    ],
)
def test_names_stay_text(vtrs, survey, name, cell):
    vf.fit(survey.replace(label=name, floor=name, building=name), "knn").save("named.vtrs")
    row = rows_of(vtrs("locate", "named.vtrs", "test.csv").stdout)[0]
    assert (row["label"], row["floor"], row["building"]) == (cell, cell, cell)
    assert float(row["x"]) < 0
    result = vtrs("locate", "named.vtrs", "test.csv", "--json")
    assert result.stdout.isascii()
    assert json.loads(result.stdout)[0]["label"] == name


def test_a_terminal_gets_no_carriage_return():
    rows = RowWriter("csv", ["label"], at_terminal=True)
    assert rows.encode({"label": np.array(["a\rb"])}, 1) == b"a\\rb\n"


@pytest.mark.parametrize("output", ["test.csv", "site.vtrs", "other.vtrs"])
def test_the_output_is_never_an_input_or_a_model(vtrs, locator, output):
    locator.save("other.vtrs")
    before = Path(output).read_bytes()
    vtrs("locate", "site.vtrs", "test.csv", "-o", output, code=2)
    assert Path(output).read_bytes() == before


def test_a_failure_leaves_the_old_output(vtrs, folder):
    Path("fixes.csv").write_text(f"{HEADER}\nold")
    before = set(folder.iterdir())
    vtrs("locate", "site.vtrs", "-", "-o", "fixes.csv", input=f"{UNKNOWN_AP}\n-50\n", code=1)
    assert Path("fixes.csv").read_text().endswith("old")
    assert set(folder.iterdir()) == before
