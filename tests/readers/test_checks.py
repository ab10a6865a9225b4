"""What cannot be true of a survey is settled by the data, or else refused."""

import io
import json
import random

import pytest

import vtrs_fast as vf
from vtrs_fast.readers import read_logs
from vtrs_fast.readers.tables import text_rows

TAG = "02:00:00:00:00:ee"
HEARD = {"kitchen": (-50, -85, -75), "study": (-85, -50, -75), "hall": (-70, -70, -50)}


def heard(room, rng):
    return [round(dbm + rng.gauss(0, 2)) for dbm in HEARD[room]]


def people(columns, scans=20):
    """A wide log of three people at once. `columns` maps a name to its cell for each person."""
    rng = random.Random(0)
    rows = [
        [
            1900000000 + 2 * n + who / 10,
            *(cells[who] for cells in columns.values()),
            *heard(room, rng),
        ]
        for n in range(scans)
        for who, room in enumerate(HEARD)
    ]
    return table(["time", *columns, "AP1", "AP2", "AP3"], rows)


def packets(names, row, rooms=("kitchen", "study")):
    """A long log in which three receivers hear a tag in each of some rooms, at once."""
    rng = random.Random(0)
    rows = [
        row(1_900_000_000 + n + (2 * receiver + tag) / 6, tag, receiver, dbm)
        for n in range(20)
        for tag, room in enumerate(rooms)
        for receiver, dbm in enumerate(heard(room, rng))
    ]
    return table(names.split(","), rows)


def rooms(names, cells):
    """A wide survey of eight scans in each room. `cells` gives what stands beside the readings."""
    rng = random.Random(0)
    rows = [[*cells(n, room), *heard(room, rng)] for n, room in enumerate(sorted([*HEARD] * 8))]
    return table([*names.split(","), "AP1", "AP2", "AP3"], rows)


def table(names, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])


def as_json(text):
    """The same rows as records that hold their scans."""
    names, *rows = (row.split(",") for row in text.split())
    records = (dict(zip(names, row, strict=True)) for row in rows)
    aps = ["AP1", "AP2", "AP3"]
    return "\n".join(json.dumps({"wifi": {ap: int(r.pop(ap)) for ap in aps}, **r}) for r in records)


def streamed(text, **options):
    return vf.Survey.join(*vf.iter_scans(io.BytesIO(text.encode()), **options))


IDS, MODELS = ["u0", "u1", "u2"], ["Pixel", "Galaxy", "Pixel"]


@pytest.mark.parametrize("form", [str, as_json])
@pytest.mark.parametrize(
    "columns",
    [
        {"user_id": IDS},
        {"device_uuid": IDS},
        {"id": IDS},
        {"device_id": IDS, "device": MODELS},
        {"user_id": IDS, "phone_model": MODELS},
    ],
    ids=str,
)
def test_people_at_once_are_devices(read, form, columns):
    text = form(people(columns))
    assert read(text).device.tolist() == streamed(text).device.tolist() == IDS * 20


def test_a_column_of_any_name_keeps_a_logs_devices_apart(suggested):
    text = people({"wer": IDS})
    assert streamed(text).device.tolist() == IDS * 20
    assert suggested(text) == [{"device": "wer"}, {"label": "wer"}]


def test_it_may_take_two_columns_to_tell_devices_apart(read):
    text = people({"device": MODELS, "owner": ["ann", "ann", "bo"], "id": [1, 1, 2]})
    assert len(set(streamed(text).device)) == len(set(read(text, ignore="owner").device)) == 3


def test_the_callers_word_on_devices_holds(read):
    text = people({"device": MODELS, "user_id": IDS})
    assert read(text, device="device").device.tolist() == MODELS * 20
    assert read(text, ignore="user_id,device").device is None


def test_a_log_that_is_sorted_by_device_is_checked_whole(monkeypatch):
    monkeypatch.setattr(text_rows, "BLOCK_CHARACTERS", 500)
    header, *rows = people({"wer": IDS}, scans=600).splitlines(keepends=True)
    by_device = header + "".join(sorted(rows, key=lambda row: row.split(",")[1]))
    (log,) = read_logs(io.BytesIO(by_device.encode()))
    assert log.device.tolist() == sorted(IDS * 600)


def test_rooms_that_come_again_and_counters_that_restart_are_no_devices():
    rng = random.Random(0)
    visits = [room for room in [*HEARD] * 4 for _ in range(6)]
    rows = [[1_900_000_000 + n, n % 6, room, *heard(room, rng)] for n, room in enumerate(visits)]
    assert streamed(table(["time", "id", "wo", "AP1", "AP2", "AP3"], rows)).device is None


@pytest.mark.parametrize("name", ["id", "tag", "asset"])
def test_a_window_never_merges_two_tags(read, name):
    text = packets(f"time,{name},receiver,rssi", lambda t, tag, rx, dbm: [t, tag, f"r{rx}", dbm])
    for survey in (read(text, window=1), streamed(text, window=1)):
        assert (len(survey), survey.device.tolist()[:2]) == (40, [0, 1])
        assert survey.rss[0, 0] > -60 > -75 > survey.rss[1, 0]


def test_a_column_that_may_be_tags_or_receivers_is_asked_about(advised):
    unnamed = packets("time,was,receiver,rssi", lambda t, tag, rx, dbm: [t, tag, f"r{rx}", dbm])
    gateways = packets("time,mac,gateway,rssi", lambda t, tag, rx, dbm: [t, tag, f"r{rx}", dbm])
    for text in (unnamed, gateways):
        survey = advised(text, window=1)
        assert (len(survey), survey.aps, set(survey.device)) == (40, ("r0", "r1", "r2"), {0, 1})
        with pytest.raises(vf.InputError, match="according to column"):
            streamed(text, window=1)


@pytest.mark.parametrize("name", ["gateway", "sensor_id", "via", "device", "room"])
def test_receivers_of_one_tag_are_the_aps(read, advised, name):
    text = packets(f"time,mac,{name},rssi", lambda t, _, rx, dbm: [t, TAG, f"r{rx}", dbm], ["hall"])
    survey = (read if name in ("gateway", "sensor_id") else advised)(text, window=1)
    assert (len(survey), survey.aps, set(survey.device)) == (20, ("r0", "r1", "r2"), {TAG})


def test_beacons_that_share_a_minor_stay_apart(advised):
    text = packets("time,major,minor,rssi", lambda t, major, minor, dbm: [t, major, minor, dbm])
    assert len(advised(text, window=1).aps) == 6


def test_a_channel_is_no_device(read):
    text = packets("time,channel,mac,rssi", lambda t, tag, ap, dbm: [t, 37 + tag, ap, dbm])
    assert read(text, window=1).device is None


def _grid(n, room):
    return [n // 4 % 3 * 1.5, n // 12 * 2.5]


@pytest.mark.parametrize("form", [str, as_json])
@pytest.mark.parametrize("names", ["xLabel,yLabel", "mX,mY", "east_pos,north_pos"])
def test_axes_under_odd_names_are_the_position(read, form, names):
    assert read(form(rooms(names, _grid))).xy[-1].tolist() == [3, 2.5]


@pytest.mark.parametrize("form", [str, as_json])
@pytest.mark.parametrize(
    "text", [rooms("u,v", _grid), rooms("room,u,v", lambda n, room: [room, *_grid(n, room)])]
)
def test_two_columns_that_look_like_a_position_are_asked_about(advised, stream, form, text):
    assert advised(form(text)).xy[-1].tolist() == [3, 2.5]
    assert len(stream(form(text))) == 24


def test_a_sensors_axes_are_no_position(read):
    rng = random.Random(0)

    def cells(n, room):
        return [*(round(rng.uniform(-1, 1), 3) for _ in range(6)), room]

    survey = read(rooms("s1x,s1y,s1z,s2x,s2y,s2z,true_room", cells))
    assert (survey.xy, set(survey.label)) == (None, set(HEARD))


@pytest.mark.parametrize("cell", ['"[{}, {}]"', '"({},{})"', "POINT ({} {})", "{} {}"])
def test_a_position_may_stand_in_one_cell(read, cell):
    survey = read(rooms("Ground Truth", lambda n, _: [cell.format(-3.1 + n, -17.6)]))
    assert (survey.xy[0].tolist(), survey.label) == ([-3.1, -17.6], None)


def test_a_floor_of_any_name_is_asked_about(advised):
    floors = sorted(HEARD)
    survey = advised(rooms("x,y,kat", lambda n, room: [n % 2, 0, floors.index(room)]))
    assert set(survey.floor) == {0, 1, 2}


def test_an_aps_own_position_is_not_the_scans(read):
    rows = ([n, ap, ap * 5, 3, -50 - n, "lab"] for n in range(4) for ap in range(3))
    survey = read(table(["scan", "ap", "x", "y", "rssi", "room"], rows))
    assert (len(survey), survey.xy) == (4, None)


@pytest.mark.parametrize("form", [str, as_json])
def test_a_label_of_any_name_needs_the_readings_to_confirm_it(read, suggested, form):
    with pytest.warns(vf.SurveyWarning, match="'wo' is taken for the label"):
        assert set(read(form(rooms("wo", lambda n, room: [room]))).label) == set(HEARD)
    unrelated = form(rooms("wetter", lambda n, _: ["dry" if n % 2 else "wet"]))
    assert suggested(unrelated) == [{"ignore": "wetter"}, {"label": "wetter"}]


def test_a_label_that_counts_the_scans_is_none(read, suggested):
    rows = ([-60 - ap, ap, n, n / 2, 1] for n in range(10) for ap in range(3))
    with pytest.warns(vf.SurveyWarning, match="counts the scans"):
        survey = read(table(["RSS", "AP_idx", "class_idx", "true_x", "true_y"], rows))
    assert (len(survey), survey.label) == (10, None)
    assert read(rooms("point,x,y", lambda n, _: [n, n, 0])).label.tolist() == list(range(24))
    assert suggested(rooms("class_idx", lambda n, _: [n]))[0] == {"ignore": "class_idx"}


def test_rooms_that_differ_only_in_case_are_one(read, suggested):
    text = "room,AP1\nlab,-50\nLab,-51\nLab,-52\n"
    with pytest.warns(vf.SurveyWarning, match="'lab' and 'Lab' differ only in case"):
        assert read(text).label.tolist() == ["Lab"] * 3
    assert read(text, label_case="keep").label.tolist() == ["lab", "Lab", "Lab"]
    files = [io.BytesIO(f"room,AP1\n{room},-50\n".encode()) for room in ("lab", "LAB", "lab")]
    with pytest.warns(vf.SurveyWarning, match="differ only in case"):
        assert vf.read_survey(files).label.tolist() == ["lab"] * 3
    cells = "cell,AP1\na1,-50\nA1,-80\n"
    assert suggested(cells) == [{"label_case": "merge"}, {"label_case": "keep"}]


def test_one_site_name_does_not_hide_the_rooms(read):
    with pytest.warns(vf.SurveyWarning, match="'wo' is taken for the label"):
        assert set(read(rooms("location,wo", lambda n, room: ["HQ", room])).label) == set(HEARD)


def test_a_points_id_is_not_one_scan(advised):
    rng = random.Random(0)
    visits = [(point, room) for point, room in enumerate(HEARD) for _ in range(8)]
    rows = ([p, f"r{ap}", dbm] for p, room in visits for ap, dbm in enumerate(heard(room, rng)))
    survey = advised(table(["measurement", "ap", "rssi"], rows))
    assert survey.label.tolist() == [point for point, _ in visits]


def test_a_coordinate_that_tells_the_scans_apart_is_still_a_coordinate(advised):
    rows = ([n // 4 * 1.5, n % 4 * 1.5, ap, -50 - n - ap] for n in range(12) for ap in range(3))
    assert advised(table(["u", "v", "ap", "rssi"], rows)).xy[-1].tolist() == [3, 4.5]


def test_receivers_named_like_devices_hear_tags_in_different_rooms(advised):
    def row(time, tag, receiver, dbm):
        return [int(time), f"r{receiver}", f"t{tag}", dbm, list(HEARD)[tag]]

    survey = advised(packets("time,device,mac,rssi,room", row))
    assert (len(survey), survey.aps) == (40, ("r0", "r1", "r2"))


def test_a_name_beside_positions_and_a_tag_may_be_labels(read, advised):
    assert set(read(rooms("name,x,y", lambda n, room: [room, n // 4, 0])).label) == set(HEARD)
    assert set(advised(rooms("tag", lambda n, room: [room])).label) == set(HEARD)


@pytest.mark.parametrize("name", ["tag_moving", "device_status", "rx_rate", "phone_state"])
def test_a_flag_that_flickers_is_no_device(read, name):
    rng = random.Random(0)
    visits = enumerate(room for room in HEARD for _ in range(10))
    readings = [(19e8 + 3 * n, r, *each) for n, r in visits for each in enumerate(heard(r, rng))]
    long = table(["time", "room", "ap", "rssi", name], ([*r, rng.randrange(2)] for r in readings))
    wide = rooms(f"time,room,{name}", lambda n, room: [19e8 + n, room, n % 2])
    for survey in (read(long), streamed(long), read(long, window=1)):
        assert (len(survey), survey.device) == (30, None)
    assert read(wide).device is streamed(wide).device is None


@pytest.mark.parametrize(("start", "ticks", "unit"), [(1.8e9, 1e3, "ms"), (1.8e9, 1e6, "us")])
def test_a_clock_from_boot_may_be_as_large_as_a_date(suggested, start, ticks, unit):
    def row(time, _, ap, dbm):
        return [round(start + (time - 19e8) * ticks), f"r{ap}", dbm]

    assert suggested(packets("time,ap,rssi", row, ["hall"]), window=1)[0] == {"time_unit": unit}


def test_any_label_of_its_own_for_each_scan_is_questioned(suggested):
    assert suggested(rooms("label", lambda n, _: [f"scan_{n * 7 % 24}"]))[0] == {"ignore": "label"}


@pytest.mark.parametrize("cells", ["shake_x,shake_y", "shake"])
def test_noise_is_no_position_under_any_name(read, cells):
    rng = random.Random(0)
    form = "{:.2f},{:.2f}" if "," in cells else "[{:.2f} {:.2f}]"
    text = rooms(f"room,{cells}", lambda n, room: [room, form.format(rng.random(), rng.random())])
    assert read(text).xy is None


def test_the_way_one_faces_is_neither_a_floor_nor_a_device(read):
    rng = random.Random(0)
    rows = (
        [
            19e8 + n,
            n // 12,
            0,
            "NESW"[n % 4],
            *(-60 - 15 * (ap == n % 4) - rng.randrange(3) for ap in range(3)),
        ]
        for n in range(48)
    )
    survey = read(table(["time", "x", "y", "blick", "AP1", "AP2", "AP3"], rows))
    assert survey.floor is survey.device is None


def test_receivers_that_are_named_by_their_rooms(advised):
    text = packets("time,mac,room,rssi", lambda t, tag, rx, dbm: [t, f"t{tag}", f"r{rx}", dbm])
    assert advised(text, window=1).aps == ("r0", "r1", "r2")


def test_aps_that_are_named_by_their_rooms(read):
    names = ("rssi_hall", "rssi_living_room", "rssi_first_floor")
    assert read(table(["room", *names], [["lab", -50, -60, -70]])).aps == names


def test_tags_that_follow_each_other_are_devices_too(read):
    text = rooms("time,room,name", lambda n, room: [19e8 + n, room, TAG[:-1] + "ab"[n // 12]])
    assert len(set(read(text).device)) == len(set(read(text.replace("name", "tag_id")).device)) == 2
