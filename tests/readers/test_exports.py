"""Exports of apps, brokers and spreadsheets, in which the first reading of a column misleads."""

import io
import json
import random

import numpy as np
import pytest

import vtrs_fast as vf

MACS = [f"02:00:00:00:00:0{n}" for n in range(1, 5)]
HEARD = [(-45, -60, -80, -90), (-60, -45, -90, -80), (-80, -90, -45, -60), (-90, -80, -60, -45)]
APS = ["AP1", "AP2", "AP3", "AP4"]


def scans(per_place=6):
    """The place, the number within it, and the readings of each scan."""
    rng = random.Random(0)
    for place, means in enumerate(HEARD):
        for number in range(per_place):
            yield place, number, [round(rng.gauss(dbm, 2)) for dbm in means]


def table(names, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize("outer", ["savedAt", "timestamp"])
def test_a_scans_time_beats_the_documents(read, outer):
    samples = [
        {
            "room": f"r{place}",
            "seenAt": f"2024-01-01T10:0{place}:0{number}",
            "scan": dict(zip(MACS, dbm, strict=True)),
        }
        for place, number, dbm in scans()
    ]
    survey = read(json.dumps({outer: "2024-01-02T00:00:00", "samples": samples}))
    assert np.ptp(survey.time) == 185


def test_the_label_that_the_readings_confirm_is_suggested_first(suggested, workbook):
    sheets = {name: [["Essai", *APS]] for name in ("nord", "sud", "est", "ouest")}
    for place, number, dbm in scans():
        list(sheets.values())[place].append([number + 1, *dbm])
    assert suggested(workbook(sheets))[0] == {"sheet": "*", "label": "@sheet"}


@pytest.mark.parametrize(
    ("coarse", "first"),
    [("kerros", {"label": "huone", "floor": "kerros"}), ("day", {"label": "huone"})],
)
def test_of_two_columns_of_places_the_finer_is_the_label(suggested, coarse, first):
    rows = [[f"K{place // 2}", "ABCD"[place], *dbm] for place, _, dbm in scans()]
    assert suggested(table([coarse, "huone", *APS], rows))[0] == first


def test_words_that_go_one_to_one_with_the_positions_are_their_labels(read):
    rows = [["ab"[place // 2], f"P{place}", place, 2 * place, *dbm] for place, _, dbm in scans()]
    survey = read(table(["tila", "piste", "x", "y", *APS], rows))
    assert set(survey.label) == {"P0", "P1", "P2", "P3"}


def test_a_beacon_is_named_by_its_major_and_minor(suggested):
    rows = [
        [1_900_000_000 + 10 * place + number, f"r{place}", beacon // 2, beacon % 2, -70 - number]
        for place, number, _ in scans()
        for beacon in range(4)
    ]
    suggestions = suggested(table(["time", "room", "major", "minor", "rssi"], rows))
    assert suggestions[0] == {"bssid": "major,minor"}
    assert len(suggestions) <= 3


def messages(wrapped):
    rng = random.Random(0)
    for n in range(80):
        sender = n % 4
        climate = {"warmth": round(rng.uniform(19, 22), 1), "damp": rng.randrange(44, 52)}
        payload = {"id": MACS[sender], "rssi": -50 - 10 * sender, **climate}
        topic = f"ble/{MACS[sender].replace(':', '')}"
        yield {"topic": topic, "payload": wrapped(payload), "retain": False, "time": 1.9e9 + n / 4}


@pytest.mark.parametrize("wrapped", [dict, json.dumps])
def test_messages_with_one_reading_each_are_packets(advised, wrapped):
    status = {"topic": "ble/status", "payload": "online", "retain": True, "time": 1.9e9}
    survey = advised(lines([status, *messages(wrapped)]), window=1)
    assert (len(survey), survey.xy) == (20, None)
    assert survey.scan(0) == dict(zip(MACS, (-50, -60, -70, -80), strict=True))


def test_a_payload_that_is_cut_short_is_refused(read):
    records = list(messages(json.dumps))
    records[60]["payload"] = records[60]["payload"][:20]
    with pytest.raises(vf.InputError, match="line 61"):
        read(lines(records), window=1)


def test_a_whole_scan_may_be_json_inside_a_string(read):
    payloads = (
        {"room": f"r{place}", "wifi": dict(zip(MACS, dbm, strict=True))}
        for place, _, dbm in scans()
    )
    survey = read(lines({"topic": "scans", "payload": json.dumps(each)} for each in payloads))
    assert (survey.rss.shape, len(set(survey.label))) == ((24, 4), 4)


@pytest.mark.parametrize("mark", "%#")
def test_comments_above_aligned_columns_are_no_header(read, mark):
    text = f"{mark} east wing, room 2.14; the x and y of each point in metres\n"
    text += f"{mark}   x    y   AP1   AP2\n  0.5  1.5 -50.5 -60.0\n  2.5  1.5   NaN -61.0\n"
    survey = read(text)
    assert (survey.xy.tolist(), survey.scan(1)) == ([[0.5, 1.5], [2.5, 1.5]], {"AP2": -61})


@pytest.mark.parametrize(
    "times",
    [(20240301235958, 20240302000003), (638449343980000000, 638449344030000000)],
    ids=["digits", ".NET"],
)
def test_dates_written_as_one_number(read, times):
    survey = read(table(["time", "AP1", "AP2"], [[each, -50, -60] for each in times]))
    assert survey.time.tolist() == pytest.approx([1709337598, 1709337603], abs=1e-3)


def test_a_long_number_that_spells_no_date_stays_a_number(read):
    times = [20240301235958, 20240301235978]
    assert read(table(["time", *APS[:2]], [[t, -50, -60] for t in times])).time.tolist() == times


@pytest.mark.parametrize("first", ["room", "sample"])
@pytest.mark.parametrize("reader", [vf.read_survey, lambda file: list(vf.iter_scans(file))])
def test_a_row_of_averages_is_no_scan(first, reader):
    rows = [[place, *dbm] for place, _, dbm in scans()] + [["Average", -69, -69, -69, -69]]
    with pytest.raises(vf.InputError, match="line 26: 'Average' sums up"):
        reader(io.BytesIO(table([first, *APS], rows).encode()))


def test_an_x_that_only_grows_is_no_clock():
    points = [(x, y) for x in (0.0, 1.5, 3.0, 4.5, 6.0) for y in (0.0, 1.5, 3.0)]
    rng = random.Random(0)
    rows = []
    for x, y in points:
        for facing in (0, 90, 180, 270):
            heard = rng.sample(MACS, rng.choice([3, 4]))
            pairs = [cell for mac in heard for cell in (mac, rng.randint(-80, -40))]
            rows.append([x, y, 1.2, facing, *pairs])
    content = table(rows[0], rows[1:]).encode()
    with pytest.raises(vf.InputError) as refusal:
        vf.read_survey(io.BytesIO(content))
    survey = vf.read_survey(io.BytesIO(content), **refusal.value.suggestions[0])
    assert survey.xy[::4].tolist() == list(map(list, points))
    assert len(survey.places) == len(points)


def test_a_beacons_stated_strength_is_no_ap(advised):
    messages = [
        {
            "time": 19e8 + place * 10 + number + receiver / 8,
            "topic": f"devices/tag/{'abcd'[receiver]}",
            "payload": {"id": "tag", "rssi@1m": -59, "rssi": dbm[receiver]},
        }
        for place, number, dbm in scans()
        for receiver in range(4)
    ]
    survey = advised(lines(messages), window=1)
    assert survey.rss.tolist() == [dbm for _, _, dbm in scans()]


@pytest.mark.parametrize("has_rooms", [True, False])
def test_a_sensors_axes_are_no_position(suggested, has_rooms):
    rng = random.Random(0)
    rows = [
        [f"r{place}", *dbm, *(round(rng.gauss(mean, 5), 3) for mean in (8, 9, -40))]
        for place, _, dbm in scans(per_place=15)
    ]
    names = ["room" if has_rooms else "note", *APS, "x", "y", "z"]
    assert suggested(table(names, rows))[0]["ignore"] == "x,y,z"


def test_shuffled_points_in_space_are_a_position(inspected):
    survey = vf.simulate(floors=1, walks_per_floor=4)
    rng = np.random.default_rng(0)
    heights = rng.uniform(1, 2, (len(survey), 1))
    rows = rng.permutation(np.hstack([survey.xy, heights, survey.rss]))
    read, _ = inspected(table(["x", "y", "z", *survey.aps], rows.tolist()))
    assert np.array_equal(read.xy, rows[:, :2])


@pytest.mark.parametrize("visits", [1, 2])
def test_positions_beside_the_scans_in_a_folder_are_suggested(advised, tmp_path, visits):
    for visit in range(visits):
        columns = {
            "rss": [dbm for _, _, dbm in scans()],
            "crd": [[place % 2 * 3, visit + place // 2 * 5] for place, _, _ in scans()],
            "ids": [[100 * place + number] for place, number, _ in scans()],
        }
        for kind, (first, *rest) in columns.items():
            (tmp_path / f"trn{visit}{kind}.csv").write_text(table(first, rest))
    survey = advised(tmp_path)
    assert (len(survey), survey.xy[-1].tolist()) == (24 * visits, [3, 4 + visits])
