"""Files whose names say too little, or mislead, so that their values must decide."""

import json

import pytest

import vtrs_fast as vf

A, B, C, D = MACS = [f"02:00:00:00:00:0{n}" for n in "abcd"]
# In no order, and each scan starts with an AP that the one before missed.
SCANS = [
    {B: -50, A: -80, C: -61},
    {D: -70, A: -60, C: -77, B: -52},
    {C: -45, D: -85, A: -66},
    {B: -71, D: -58, A: -90, C: -49},
]
ROOMS = ["lab", "lab", "hall", "hall"]


def each(make):
    return [make(n, ROOMS[n], scan) for n, scan in enumerate(SCANS)]


def long(header, row):
    rows = each(
        lambda n, room, scan: [
            row.format(n=n, t=1900000000 + n, room=room, ap=ap, dbm=dbm, of_ap=MACS.index(ap))
            for ap, dbm in scan.items()
        ]
    )
    return "\n".join([header, *(row for scan in rows for row in scan)]).lstrip()


def listed(header, start, pair, mark=","):
    def row(n, room, scan):
        return start.format(room) + mark.join(pair.format(*item) for item in scan.items())

    return "\n".join([header, *each(row)]).lstrip()


def wide(header, row):
    def cells(n, room, scan):
        return row.format(",".join(str(scan.get(ap, "")) for ap in MACS), room=room, n=n)

    return "\n".join([header.format(",".join(MACS)), *each(cells)]).lstrip()


def in_order(scan, unheard=""):
    return ",".join(str(scan.get(ap, unheard)) for ap in MACS)


def entries(scan):
    return [{"bssid": ap, "rssi": dbm} for ap, dbm in scan.items()]


def in_cells(header, cells):
    return "\n".join([header, *each(lambda n, room, scan: f'{room},"{cells(scan)}"')])


FILES = {
    "bars": long("time,room,mac,rssi,level", "{t},{room},{ap},{dbm},{of_ap}"),
    "a level in dBm": long("time,room,mac,signal,level", "{t},{room},{ap},{of_ap},{dbm}"),
    "percent too": long("time,room,mac,Signal (%),Signal (dBm)", "{t},{room},{ap},80,{dbm}"),
    "the AP's model": long("time,room,mac,model,rssi", "{t},{room},{ap},m{of_ap},{dbm}"),
    "a beacon as a device": long("time,room,device,rssi", "{t},{room},{ap},{dbm}"),
    "an id of any name": long("room,Durchgang,mac,rssi", "{room},{n},{ap},{dbm}"),
    "the AP's height": long("time,room,mac,z,rssi", "{t},{room},{ap},{of_ap},{dbm}"),
    "raw and filtered": long("time,room,mac,raw_rssi,kalman_rssi", "{t},{room},{ap},{dbm},-66.6"),
    "blank lines between": "room,mac,rssi\n"
    + "\n".join(each(lambda n, r, s: "".join(f"{r},{ap},{dbm}\n" for ap, dbm in s.items()))),
    "two clocks": long("scan_time,room,mac,rssi,timestamp", "{t},{room},{ap},{dbm},{n}{of_ap}"),
    "a comma in an SSID": long("time,room,ssid,mac,rssi", "{t},{room},n{of_ap},{ap},{dbm}").replace(
        "n2", "Smith, John"
    ),
    "an SSID in a code page": long("time,room,ssid,mac,rssi", "{t},{room},Gäste,{ap},{dbm}").encode(
        "cp1252"
    ),
    "no header": long("", "{room},{t},net{of_ap},{ap},{dbm},2412"),
    "ragged": listed("", "{},", "{},{}"),
    "ragged under a header": listed("room,mac,rssi", "{},", "{},{}"),
    "ragged with SSIDs": listed("room,networks", "{},", "Office -5G,{},{}"),
    "a column called scan": listed("room,scan", "{},", "{}={}", ";"),
    "readings before MACs": listed("room,wifi", "{},", "{1} {0}", ";"),
    "a number in an SSID": listed("room,wifi", "{},", "{} Office -5 GHz {}", ";"),
    "keyed readings": in_cells("room,wifi", lambda s: [{"tx": -59} | e for e in entries(s)]),
    "commas in a cell": "\n".join(["room;wifi", *each(lambda n, r, s: f"{r};{entries(s)}")]),
    "two lists": in_cells("room,bssids,rssi", lambda s: f'{list(s)}","{list(s.values())}'),
    "a pivot table": wide(",,rssi,rssi,rssi,rssi\nbssid,,{}\nscan,room,,,,", "{n},{room},{}"),
    "a label of any name": wide("Ambiente,{}", "{room},{}"),
    "rows numbered by R": wide("room,{}", "#{n},{room},{}")
    .replace("#3", "4")
    .replace("#2", "3")
    .replace("#1", "2")
    .replace("#0", "1"),
    "an AP's own position": wide(f"room,{{}},{A}_x,{A}_y", "{room},{},-25,3"),
    "merged cells": "\n".join(
        [f"room,{','.join(MACS)}", *each(lambda n, r, s: r * (1 - n % 2) + f",{in_order(s)}")]
    ),
    "merged cells in a long table": "room,scan,mac,rssi\n"
    + "".join(each(lambda n, r, s: f"{r},{n}" + "\n,".join(f",{ap},{s[ap]}" for ap in s) + "\n")),
    "a flag for each label": "\n".join(
        [f"{','.join(MACS)},lab,hall", *each(lambda n, r, s: f"{in_order(s)},{n < 2},{n > 1}")]
    ),
    "ARFF": "% rooms\n@RELATION r\n"
    + "".join(f"@attribute '{ap}' numeric\n" for ap in MACS)
    + "@ATTRIBUTE class {lab,hall}\n\n@data\n"
    + "".join(each(lambda n, r, s: f"{in_order(s, '?')},'{r}'\n")),
    "JSON with two lists": json.dumps(
        each(lambda n, r, s: {"room": r, "macs": list(s), "dbm": list(s.values())})
    ),
    "JSON triples": json.dumps(
        each(lambda n, r, s: {"room": r, "seen": [["net", *pair] for pair in s.items()]})
    ),
    "JSON values": json.dumps(
        each(lambda n, r, s: {"room": r, "aps": [{"mac": a, "value": v} for a, v in s.items()]})
    ),
    "Python's NaN": json.dumps(each(lambda n, r, s: {"room": r, D: float("nan")} | s)),
    "JSON pairs": json.dumps(each(lambda n, r, s: {"room": r, "seen": list(s.items())})),
    "keyed rows": json.dumps(
        {
            f"k{n}{e['bssid'][-1]}": e | {"scan": n, "room": ROOMS[n]}
            for n, scan in enumerate(SCANS)
            for e in entries(scan)
        }
    ),
    "a connection and beacons beside": json.dumps(
        each(
            lambda n, room, scan: {
                "room": room,
                "link": {"bssid": A, "rssi": -33},
                "beacons": entries({"02:00:00:00:00:ee": -70}),
                "networks": entries(scan),
            }
        )
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_the_values_decide(described, inspected, suggested, name):
    # Four scans are too few to confirm a label that no name gives.
    is_in_doubt = name in ("no header", "ragged", "a label of any name")
    options = suggested(FILES[name])[0] if is_in_doubt else {}
    survey, layout = inspected(FILES[name], **options)
    found = described(survey)
    assert (found["scans"], found["label"]) == (SCANS, ROOMS)
    assert not found.keys() & {"floor", "device"}
    assert bool(layout.warnings) == name.startswith(
        ("merged", "a flag", "a connection and beacons")
    )


@pytest.mark.parametrize(
    "text",
    [
        "time,x,y,AP1\n" + "".join(f"{n},{',' if n % 3 else f'{n},1'},-50\n" for n in range(9)),
        "room,AP1\na,-50\n,-51\nb,-52\nb,-53\nc,-54\n,-55\n",
        json.dumps([{"room": room, "AP1": -50} for room in ("a", None, "b", None)]),
    ],
    ids=["waypoints", "scattered gaps", "no sheet"],
)
def test_blank_places_that_are_no_merged_cells_are_refused(read, text):
    with pytest.raises(vf.InputError, match="while other scans have one"):
        read(text)


def test_flags_and_pairs_read_with_spaces_and_empty_rows(read):
    flags = "AP1, room_1, room_2\n-50, 1, 0\n,,\n-60, 0, 1\n"
    with pytest.warns(vf.SurveyWarning, match="the one that is set"):
        assert read(flags).label.tolist() == ["room_1", "room_2"]
    with pytest.raises(vf.InputError, match="line 5: the cell gives no label"):
        read(flags + "-70, 1, 1\n" + "-60, 0, 1\n" * 3)
    pairs = f"room, mac1, rssi1, mac2, rssi2\na, {A}, -50, {B}, -60\nb, {B}, -70, , \n"
    assert read(pairs).scan(1) == {B: -70}


@pytest.mark.parametrize("name", ["living_room", "room"])
def test_a_flag_may_be_named_like_a_label(read, name):
    flags = f"AP1,bedroom,{name},kitchen\n-50,1,0,0\n-60,0,1,0\n-70,0,0,1\n"
    with pytest.warns(vf.SurveyWarning, match="the one that is set"):
        assert read(flags).label.tolist() == ["bedroom", name, "kitchen"]
    assert read(flags, label=name).label.tolist() == [0, 1, 0]
    unrelated = "AP1,target_room,door\n-50,1,0\n-60,0,1\n-70,1,1\n"
    assert read(unrelated).label.tolist() == [1, 0, 1]


def test_arff_labels_keep_their_apostrophes_and_lose_their_comments(read):
    labels = {'"Kids\' room"': "Kids' room", r"'Bob\'s, 5 %'": "Bob's, 5 %", "lab % first": "lab"}
    head = "@relation r\n@attribute AP1 numeric % dBm\n@attribute room string\n@data\n"
    assert read(head + "".join(f"-50,{c}\n" for c in labels)).label.tolist() == [*labels.values()]


def test_a_device_merged_over_all_rows_tears_no_scan(read):
    rows = f"p,1,a,{A},-50\n,,,{B},-51\n,2,b,{A},-52\n,,,{B},-53\n,3,c,{A},-54\n,,,{B},-55\n"
    with pytest.warns(vf.SurveyWarning, match="repeat those above"):
        survey = read("device,scan,room,bssid,rssi\n" + rows)
    assert (survey.label.tolist(), survey.scan(0)) == (["a", "b", "c"], {A: -50, B: -51})


def test_a_network_may_head_several_columns(read):
    with pytest.warns(vf.SurveyWarning, match="share a name"):
        survey = read("room,eduroam,home,eduroam\nlab,-50,-60,-70\n")
    assert survey.scan(0) == {"eduroam": -50, "home": -60, "eduroam.1": -70}


def test_a_transposed_table_reads_as_advised(advised, described):
    survey = advised(f"BSSID,lab,hall\n{A},-50,-60\n{B},-70,-80\n")
    scans = [{A: -50, B: -70}, {A: -60, B: -80}]
    assert described(survey) == {"scans": scans, "label": ["lab", "hall"]}


def test_an_aps_row_may_hold_several_scans(read, advised, described):
    rows = [
        ("lab", A, -50, -51),
        ("lab", B, -70, -71),
        ("hall", A, -80, -81),
        ("hall", B, -40, -41),
    ]
    scans = [{A: -50, B: -70}, {A: -51, B: -71}, {A: -80, B: -40}, {A: -81, B: -41}]
    in_columns = "room,bssid,rssi1,rssi2\n" + "".join("{},{},{},{}\n".format(*row) for row in rows)
    in_lists = "room,bssid,rssi\n" + "".join('{},{},"[{}, {}]"\n'.format(*row) for row in rows)
    records = [
        {"room": room, "aps": [{"mac": row[1], "rssi": row[2:]} for row in rows if row[0] == room]}
        for room in ("lab", "hall")
    ]
    for survey in (advised(in_columns), read(in_lists), read(json.dumps(records))):
        assert described(survey) == {"scans": scans, "label": ROOMS}


@pytest.mark.parametrize(
    "entry",
    [
        lambda ap, dbm: {"e": ap, "f": dbm - 0.0},
        lambda ap, dbm: {"e": ap, "f": str(dbm)},
        lambda ap, dbm: {"e": f"net {ap[-1]}", "f": dbm},
    ],
)
@pytest.mark.parametrize("first", [0, 1])
def test_json_entries_are_known_by_their_values(read, entry, first):
    scans = [{A: -40}] * (first and A in str(entry(A, 0))) + SCANS
    text = "\n".join(json.dumps({"w": [entry(*pair) for pair in s.items()]}) for s in scans)
    assert _readings(read(text)) == [sorted(scan.values()) for scan in scans]


def test_json_entries_with_two_strengths_ask_which(read, advised):
    text = json.dumps([{"w": [{"e": a, "f": s[a], "n": -95} for a in s]} for s in SCANS])
    with pytest.raises(vf.InputError, match="could each be the rssi"):
        read(text)
    assert _readings(advised(text)) == READINGS


def test_a_network_is_no_scan_id_where_rows_are_sorted_by_ap(read):
    rows = (f"lab,net{ap[-1]},{ap},-5{n}\n" for ap in MACS for n in range(6))
    survey = read("room,ssid,mac,rssi\n" + "".join(rows))
    assert (len(survey), survey.scan(5)) == (6, dict.fromkeys(MACS, -55))


def test_two_devices_in_turn_stay_apart(read):
    rows = (f"1,{device},{ap},-5{n}\n" for ap in MACS for n, device in enumerate("pq"))
    assert read("time,device,mac,rssi\n" + "".join(rows)).device.tolist() == ["p", "q"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f",lab,hall\n{A},-50,-60\n{B},-70,-80\n", "unclear which name APs"),
        (f'room,wifi\nlab,"{A} -50 {B} -60"\nlab,"{A} {B} -60"\n', "line 3 lists 2 MACs and 1"),
        (f"{A},-50,{B},-60,{C},-70\n{A},-51,{B},-61\n", "no header"),
        ("Survey,,\n,,\nlab,-50,-60\nlab,-51,-61\nhall,-70,-40\n", "no header"),
        (f"room,bssid,rssi1,rssi2\nlab,{A},-50,-51\nlab,{B},-70,-71\n", "unclear which name APs"),
        ('room,rssi\nlab,"[-50, -60, -70]"\nhall,"[-50, -60]"\n', "differ in length"),
        (
            f"time,mac,rssi\n1,{A},-50\n1,{B},weak\n",
            "'weak' is not a number. If 'weak' means unheard",
        ),
        ("room,AP1\nKüche,-50\n".encode("cp1252"), "--encoding"),
    ],
)
def test_what_would_be_misread_is_refused(read, text, cause):
    with pytest.raises(vf.InputError, match=cause):
        read(text)


def test_cells_in_percent_say_so(read):
    assert read(f"time,mac,signal\n1,{A},80%\n1,{B},50%\n").scan(0) == {A: -60, B: -75}


@pytest.mark.parametrize(
    "text",
    [
        long("time,room,device,rssi", "{t},{room},{ap},{dbm}"),
        long("time,room,wlan.sa,pwr", "{t},{room},{ap},{dbm}"),
        f"room,mac1,rssi1,mac2,rssi2,mac3,rssi3\na,{A},-50,{B},-60,{C},-70\nb,{B},-51,{D},-61,{A},-71",
        long("time,room,node,rssi", "{t},{room},n{of_ap},{dbm}"),
        "label,kitchen,living_room\na,-50,-60\nb,-70,-40",
        "room,AP1,AP2,Mx,My\na,-50,-60,-20.5,-30.5\nb,-70,-40,-21.5,-31.5",
    ],
)
def test_json_records_read_as_their_table(read, described, text):
    names, *rows = (row.split(",") for row in text.split("\n"))
    typed = ([json.loads(c) if c[0] in "-1" else c for c in row] for row in rows)
    records = [dict(zip(names, row, strict=True)) for row in typed]
    for spelt in (json.dumps(records), "\n".join(map(json.dumps, records))):
        assert described(read(spelt)) == described(read(text))


def test_a_wigle_log_may_have_one_new_ap_a_row(read):
    rows = (f"{ap},2030-01-01 10:00:0{n},-6{n}\n" for n, ap in enumerate(MACS))
    survey = read("WigleWifi-1.4,appRelease=2\nMAC,FirstSeen,RSSI\n" + "".join(rows))
    assert (len(survey), survey.scan(3)) == (4, {D: -63})


def test_a_grid_of_metres_under_the_names_of_degrees(read):
    text = "LONGITUDE,LATITUDE,AP1\n" + "".join(f"{n % 3 * 0.6},{n // 3},-50\n" for n in range(9))
    with pytest.raises(vf.InputError, match="For metres, use coordinates='planar'"):
        read(text)
    assert read(text, coordinates="planar").xy[-1].tolist() == [1.2, 2]


def _readings(survey):
    return [sorted(survey.scan(row).values()) for row in range(len(survey))]


READINGS = [sorted(scan.values()) for scan in SCANS]


@pytest.mark.parametrize(
    "text",
    [
        long("time,uuid,major,minor,rssi,txPower", "{t},f7,1,{of_ap},{dbm},-59"),
        long("time,uuid,major,minor,rssi", "{t},f7,{of_ap},1,{dbm}"),
        long("time,DeviceName,rssi", "{t},b{of_ap},{dbm}"),
        long("", "{t},{ap},{dbm},[ESS]"),
        long("time,sensor_id,rssi", "{t},s{of_ap},{dbm}"),
        long("", "{t},02:00:00:00:00:ee,{ap},{dbm}"),
        json.dumps(
            [{"beacons": [{"minor": MACS.index(a), "rssi": s[a]} for a in s]} for s in SCANS]
        ),
        "\n".join(["n;rssi", *each(lambda n, r, s: f"{n};[{in_order(s, None)}]")]),
        "\n".join(["fingerprint", *(f'"{[s.get(ap, 100) for ap in MACS]}"' for s in SCANS)]),
        json.dumps([{"rssi": [scan.get(ap, 100) for ap in MACS]} for scan in SCANS]),
    ],
)
def test_aps_may_be_beacons_receivers_or_places_in_a_list(read, text):
    survey = read(text)
    assert (len(survey.aps), _readings(survey), survey.label) == (4, READINGS, None)


def _grid(header, row, unheard=100):
    """Four places, with four scans each."""
    cells = [",".join(str(scan.get(ap, unheard)) for ap in MACS) for scan in SCANS]
    rows = (
        row.format(each, x=at % 2 + 1, y=at // 2 + 1, at=at) for at in range(4) for each in cells
    )
    return "\n".join([header, *rows]).lstrip()


@pytest.mark.parametrize(
    ("text", "field", "last"),
    [
        (_grid("", "{x},{y},{}"), "xy", [2, 2]),
        (_grid("", "{},{x}.5,{y}"), "xy", [2.5, 2]),
        (
            "\n".join(f"{n},{row}" for n, row in enumerate(_grid("", "{x}.5,{y}.5,{}").split())),
            "xy",
            [2.5, 2.5],
        ),
        (_grid("", "10:00:0{at},{}"), "time", 36003),
        (_grid("xcor,ycor,a,b,c,d", "{x},{y},{}"), "xy", [2, 2]),
        (_grid("xr,yr,a,b,c,d", "{x},1{y},{}"), "xy", [2, 12]),
        (_grid("row,col,a,b,c,d", "{y},1{x},{}"), "xy", [12, 2]),
    ],
)
def test_columns_with_odd_names_or_none_get_their_roles(inspected, text, field, last):
    survey, _ = inspected(text)
    assert (_readings(survey), getattr(survey, field).tolist()[-1]) == (READINGS * 4, last)


def test_class_numbers_that_the_readings_do_not_confirm_are_suggested(advised):
    assert advised(_grid("V1,V2,V3,V4,V5", "{},{at}")).label.tolist()[-1] == 3


@pytest.mark.parametrize("marker", [1, 99, -500, "nil"])
def test_a_number_that_abounds_and_is_no_reading_means_unheard(read, marker):
    assert _readings(read(_grid("room,AP1,AP2,AP3,AP4", "r{at},{}", marker))) == READINGS * 4


def test_columns_that_only_say_whether_a_beacon_is_near_are_no_aps(read):
    assert read(f"home,cafe,{A},{B}\n-50,,0,0\n-60,-70,1,0\n").aps == ("home", "cafe")


@pytest.mark.parametrize("names", [["1", "2"], [f"AP{n}" for n in range(1200)]])
def test_even_records_may_have_any_keys(read, names):
    assert read(json.dumps([dict.fromkeys(names, -50)] * 2)).aps == tuple(names)
