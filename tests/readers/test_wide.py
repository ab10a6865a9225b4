"""Tables with a column for each AP, as people save them."""

import gzip
import io
import re
import threading
import warnings

import pytest

import vtrs_fast as vf
from vtrs_fast.readers import read_with_layout
from vtrs_fast.readers.tables import text_rows

CLEAN = "room,x,y,floor,AP1,AP2\nlab,1.5,1200.25,1,-50,-60.5\nhall,2,3,-1,-55,\n"
EXPECTED = {
    "scans": [{"AP1": -50, "AP2": -60.5}, {"AP1": -55}],
    "xy": [[1.5, 1200.25], [2, 3]],
    "floor": [1, -1],
    "label": ["lab", "hall"],
}
SEMICOLONS = CLEAN.replace(",", ";")
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",\n", ",NA\n").replace(",", "   "),
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"'),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16, big end first, gzip": gzip.compress(("\ufeff" + CLEAN).encode("utf-16-be")),
    "footer": CLEAN + "\nExported by Survey Tool 2.1\n",
    "padded footer": CLEAN + ',,,,,\nSource: lab,,,,,\n"Thanks, all",,,,,\n',
    "comment": CLEAN.replace("\nhall", "\n# moved on\nhall"),
    "savetxt": "# " + CLEAN.replace(",\n", ",nan\n").replace(",", " "),
    "French": CLEAN.replace("room,x,y,floor", "Pièce,Coordonnée X,Coordonnée Y,Étage"),
    "Chinese": CLEAN.replace("room,x,y,floor", "房间,X坐标,Y坐标,楼层"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN[:-1],
    "title": "Survey of May, east wing\n\n" + CLEAN,
    "padded title": "Survey,,,,,\n,,,,,\n" + CLEAN,
    "details": "Exported,2024-01-02\nFloor,2\nThreshold,-90\n" + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "group names": "Place,,,,Signal,\n" + CLEAN,
    "merged header": "room,x,y,floor,RSSI,\n,,,,AP1,AP2\n" + BODY,
    "units": f"{HEADER}\n,m,m,,dBm,dBm\n{BODY}",
    "dashes for units": f"{HEADER}\n,-,-,-,-,-\n{BODY}",
    "blank rows": CLEAN.replace("\nhall", "\n\n,,,,,\n  \nhall") + ",,,,,\n\n",
    "repeated header": CLEAN.replace("\nhall", f"\n{HEADER}\nhall"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "other case": CLEAN.replace("room,x,y,floor", "Room ,X (m),Y [m],FLOOR_ID"),
    "Unicode minus": CLEAN.replace("-", "\u2212"),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "padded cells": CLEAN.replace(",", " , "),
    "unit in the cell": CLEAN.replace("-50", "-50 dBm"),
    "floats for integers": CLEAN.replace(",1,", ",1.0,").replace("-50", "-5.0e1"),
    "marker": CLEAN.replace(",\n", ",100\n"),
    "n/a": CLEAN.replace(",\n", ",n/a\n"),
    "extra columns": "".join(
        f"{extra},{line}\n"
        for extra, line in zip(
            (",user_id,AP1 RTT,mag_x,weather,steps", "0,7,-60,-45.1,dry,0", "1,7,900,-44,wet,0"),
            CLEAN.splitlines(),
            strict=True,
        )
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(read, stream, described, form):
    assert described(read(SAVED[form])) == EXPECTED
    assert stream(SAVED[form]) == EXPECTED["scans"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (HEADER, "no scans"),
        ("-50,-60,1\n-51,-61,2\n", r"columns='AP1..AP2,label' \(--columns AP1..AP2,label\)"),
        ("My survey\n-50,-60,1\n-51,-61,2\n", "no header"),
        (CLEAN.replace("-55", "weak"), "column 'AP1', line 3: 'weak' is not a number"),
        (CLEAN.replace("-55", "-5_5"), "not a number"),
        (CLEAN.replace("-55", "55"), "column 'AP1', line 3: 55 is outside.*--unheard"),
        (CLEAN.replace("-55", "-550"), "-550 is outside"),
        (CLEAN.replace("-55", "-inf"), "-inf is outside"),
        (CLEAN.replace("hall,2", "\nhall,"), "column 'x', line 4.*no position.*--ignore x"),
        (CLEAN.replace("hall", ""), "column 'room', line 3.*no label"),
        (CLEAN[:-3], "line 3 has 5 cells for 6 columns"),
        (CLEAN.replace("1.5", "1,5"), "line 2 has 7 cells.*decimal comma"),
        (CLEAN.replace("hall", '"hall'), "line 3 has an unclosed quote"),
        (CLEAN.replace("1200.25", '"1,200"'), "'1,200' may have decimals or thousands.*--decimal"),
        (CLEAN.replace("AP2", "ap1"), "name the same AP"),
        (CLEAN.replace("floor", "X"), "could each be the x"),
        (CLEAN.replace(",y,", ",w,"), "none gives y"),
        (CLEAN.replace("AP2", ""), "column 6 holds readings"),
        (CLEAN + "Total,3.5,1203.25,0,-105,-60.5\n", "'Total' sums up"),
        ("room,AP1\na,-50\nb,-60\nMean,-55\nMax,-50\n", "line 4: 'Mean' sums up"),
        ("room,AP1,AP2\nlab,80,45\n", "column 'AP1', line 2.*--units percent"),
        ("AP1,AP2\n" + "80,0\n100,0\n" * 5, "--units percent"),
        ("room,home,cafe\nlab,80,45\n", "no column is named like an AP.*--aps"),
        ("Raum,Adresse,Pegel\nlab,a,-50\nlab,b,-60\n", "--bssid.*--rssi"),
        ("time,ssid,rssi\n1,a,-50\n1,b,-60\n1,a,-70\n", "--bssid"),
        ("bssid,lab,hall\na,-50,-60\nb,-70,-55\n", "unclear which name APs"),
        (CLEAN.replace("lab", '"lab').replace("hall", '"hall'), "line 2 has an unclosed quote"),
        (CLEAN.replace("lab", "café").encode("cp1252"), "--encoding cp1252"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
    ],
)
def test_errors_name_the_place_the_cause_and_the_option(read, text, message):
    with pytest.raises(vf.InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (("Café\n" + CLEAN).encode("cp1252"), {"encoding": "cp1252"}),
        (BODY, {"columns": "room,x,y,floor,AP1..AP2"}),
        ("a,b,c,d,e,f\n" + BODY, {"columns": HEADER.split(",")}),
        ("a,b,c,d,AP1,AP2\n" + BODY, {"label": "A", "x": "b", "y": "c", "floor": "d"}),
        (CLEAN.replace(",\n", ",-1\n"), {"unheard": -1}),
        (CLEAN.replace("\n", ",-70\n").replace("2,-70", "2,WAP9"), {"aps": "AP*"}),
        (CLEAN.replace("\n", ",-70\n").replace("2,-70", "2,WAP9"), {"ignore": ["WAP9"]}),
        (
            CLEAN.replace("-50", "100").replace("-60.5", "79").replace("-55,", "90,0"),
            {"units": "percent"},
        ),
    ],
)
def test_options(read, described, text, options):
    assert described(read(text, **options)) == EXPECTED


def test_bad_options(read):
    with pytest.raises(vf.InputError, match="names no columns; the file has 'room'"):
        read(CLEAN, label="place")
    with pytest.raises(vf.InputError, match="has 2 names, but line 1 has 6"):
        read(BODY, columns="a,b")
    with pytest.raises(vf.InputError, match="units must be"):
        read(CLEAN, units="bars")
    for options in ({"x": 1}, {"unheard": "100"}, {"aps": [1]}, {"colour": "red"}):
        with pytest.raises(TypeError):
            read(CLEAN, **options)
    with pytest.raises(TypeError, match="binary"):
        vf.read_survey(io.StringIO(CLEAN))


def test_a_stated_decimal_mark_settles_thousands(read):
    text = 'x,y,AP1\n"1,200",5,-50\n'
    assert read(text, decimal=".").xy[0, 0] == 1200
    assert read(text, decimal=",").xy[0, 0] == 1.2
    assert read("x;y;AP1\n858,542;5;-50\n").xy[0, 0] == 858.542


@pytest.mark.parametrize(
    ("typed", "labels"),
    [
        ("007 7", ["007", "7"]),
        ("1.10 1.1", ["1.10", "1.1"]),
        ("12 -3", [12, -3]),
        ("12.0 3.0", [12, 3]),
        ("NA lab", ["NA", "lab"]),
        ("1e3 2", ["1e3", "2"]),
        ("cafe\u0301 caf\u00e9", ["caf\u00e9", "caf\u00e9"]),
        ("99999999999999999999 1", ["99999999999999999999", "1"]),
    ],
)
def test_labels_survive_as_typed(read, typed, labels):
    rows = "".join(f"{label},-50\n" for label in typed.split())
    assert read("label,AP1\n" + rows).label.tolist() == labels


def test_floors_may_be_words(read):
    assert read("level,AP1\nG,-50\n01,-50\n").floor.tolist() == ["G", "1"]


def test_aps_with_free_names_are_known_by_their_values(read, advised):
    survey = read(
        "id,eduroam,Time Capsule,rare,visits,room\n1,-50,-61,100,3,a\n2,100,-62,100,4,b\n"
    )
    assert survey.aps == ("eduroam", "Time Capsule", "rare")
    assert advised("AP1,eduroam\n-50,-60\n").aps == ("AP1", "eduroam")
    assert advised("AP1,AP2,depth\n-50,-60,-25\n").aps == ("AP1", "AP2")
    with pytest.warns(vf.SurveyWarning, match="'noise': ignored for their names"):
        assert read("home,cafe,noise,mag_x\n-50,-60,-70,-45.5\n").aps == ("home", "cafe")
    assert read("0,1,2,x,y\n-50,-60,-70,1,2\n").aps == ("0", "1", "2")
    assert read("020000000001,020000000002\n-50,-60\n").aps[0] == "02:00:00:00:00:01"
    assert read("AP1,AP2: Channel 4,UserID\n-50,-60,-70\n").aps == ("AP1", "AP2: Channel 4")
    assert read("mac,home,cafe\nmine,-50,-60\n", device="mac").aps == ("home", "cafe")
    assert read("home\n-50\n").aps == ("home",)
    assert read("home,cafe,near\n-50,-60,-15\n").aps == ("home", "cafe", "near")


def test_a_network_named_like_a_role_is_an_ap(read):
    survey = read("room,home,Phone,Location,Level\nlab,-50,-60,100,-80\nhall,-50,,-70,-81\n")
    assert survey.aps == ("home", "Phone", "Location", "Level")
    assert (survey.label.tolist(), survey.device, survey.floor) == (["lab", "hall"], None, None)


def test_other_sensors_are_not_aps(read):
    assert read("Mx,My,Mz,home,cafe\n-25,-31,-40,-50,-60\n").aps == ("home", "cafe")
    assert read("compass,AP1\n-25.3,-50\n").aps == ("AP1",)


def _positions(names, points):
    return f"{names},AP1\n" + "".join(f"{x},{y},-50\n" for x, y in points)


DEGREES = [(-0.06731, 39.99271), (-0.06735, 39.99275), (-0.06741, 39.99278)]
METRES = [(0, 0.5), (2, 0.5), (8, 6)]


@pytest.mark.parametrize(
    ("names", "points", "coordinates"),
    [
        ("lon,lat", DEGREES, "lonlat"),
        ("longitud,latitud", DEGREES, "lonlat"),
        ("x (deg),y (deg)", DEGREES, "lonlat"),
        ("x,y", METRES, "planar"),
        ("LONGITUDE,LATITUDE", [(-7541.26, 4864920.77), (-7536.62, 4864934.22)], "planar"),
        ("x,y", DEGREES, None),
        ("longitude,latitude", METRES, None),
        ("lon,lat", [(30.1, 120.20001), (30.1, 120.20005)], None),
    ],
)
def test_degrees_are_never_taken_for_metres(read, stream, names, points, coordinates):
    text = _positions(names, points)
    if coordinates is None:
        with pytest.raises(vf.InputError, match="--coordinates lonlat"):
            read(text)
        assert read(text, coordinates="planar").xy.tolist() == list(map(list, points))
    else:
        assert read(text).coordinates == coordinates
    assert len(stream(text)) == len(points)


NOON = 1706702400  # 31 January 2024


@pytest.mark.parametrize(
    ("name", "first", "odd", "last"),
    [
        ("time", "2024-01-31 12:00:00", "2024-01-31 13:00:01+01", NOON + 1),
        ("x", "1.5", "\u22122", -2),
        ("notes", "", "rain", None),
    ],
)
def test_a_column_may_change_its_form_below_its_first_rows(read, name, first, odd, last):
    header = f"{name},y,AP1\n" if name == "x" else f"{name},floor,AP1\n"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'notes' is taken for the label|the label is left out")
        survey = read(header + f"{first},1,-50\n" * 20 + f"{odd},1,NA\n")
    assert (len(survey), survey.scan(19), survey.scan(20)) == (21, {"AP1": -50}, {})
    assert last is None or (survey.xy[:, 0] if name == "x" else survey.time)[-1] == last


def test_a_last_scan_that_heard_nothing_is_no_footer(read):
    assert len(read("room,AP1\nlab,-50\nliving room,\n")) == 2


def test_scans_to_locate_need_no_places(stream):
    assert stream("x,X,room,time,AP1\n,?,,soon,-50\n1,,lab,,\n") == [{"AP1": -50}, {}]


def test_a_blank_row_is_a_scan_only_where_blanks_are_the_marker(stream):
    assert stream("AP1,AP2\n-50,\n,\n,-60\n") == [{"AP1": -50}, {}, {"AP2": -60}]
    assert stream("AP1,AP2\n-50,100\n,\n100,-60\n") == [{"AP1": -50}, {"AP2": -60}]


@pytest.mark.parametrize("threads", [1, 3])
def test_line_numbers_hold_across_blocks_and_quoted_line_breaks(read, monkeypatch, threads):
    monkeypatch.setattr(text_rows, "thread_count", lambda _: threads)
    monkeypatch.setattr(text_rows, "BLOCK_CHARACTERS", 1000)
    text = "room,AP1\n" + '"two\nlines",-50\n\n' * 9000
    assert read(text).label.tolist() == ["two\nlines"] * 9000
    with pytest.raises(vf.InputError, match="line 27002:"):
        read(text + "lab,50\n")


def test_blocks_that_are_parsed_on_threads_keep_their_order_and_lines(read, monkeypatch):
    monkeypatch.setattr(text_rows, "thread_count", lambda _: 3)
    monkeypatch.setattr(text_rows, "BLOCK_CHARACTERS", 1000)
    rows = [f"{n},{-30 - n % 60}\n" + "\n" * (n == 4000) for n in range(9000)]
    running = threading.active_count()
    survey = read(text := "point,AP1\n" + "".join(rows))
    assert survey.label.tolist() == list(range(9000))
    assert survey.rss[:, 0].tolist() == [-30 - n % 60 for n in range(9000)]
    assert threading.active_count() == running
    with pytest.raises(vf.InputError, match="line 7003: 'weak'"):
        read(text.replace("\n7000,-70", "\n7000,weak"))


def test_layout(tmp_path):
    path = tmp_path / "survey.csv"
    path.write_text("Title\nroom;user;AP1 (%);AP2 (%)\nlab;7;80,5;0\n")
    survey, layout = read_with_layout(path)
    assert survey.scan(0) == {"AP1 (%)": -59.75}
    assert layout.to_dict() == {
        "format": "text",
        "sheet": None,
        "separator": ";",
        "decimal": ",",
        "header_line": 2,
        "shape": "wide",
        "roles": {"label": "room"},
        "aps": ["AP1 (%)", "AP2 (%)"],
        "ignored": ["user"],
        "unheard": [0],
        "units": "percent",
        "coordinates": None,
        "warnings": [],
        "skipped": [],
        "options": {
            "aps": "AP1 (%),AP2 (%)",
            "label": "room",
            "ignore": "user",
            "unheard": 0,
            "units": "percent",
            "decimal": ",",
            "separator": ";",
            "header_line": 2,
        },
    }
    assert re.search(r"ignored +'user'", str(layout))
    with pytest.raises(vf.InputError, match=r"survey\.csv: "):
        read_with_layout(path, units="dBm")
