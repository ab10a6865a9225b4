"""Tables with a row for each reading."""

import io
import random

import pytest

import vtrs_fast as vf
from vtrs_fast.readers.tables import long, text_rows

A, B = "02:00:00:00:00:0a", "02:00:00:00:00:0b"


def test_rows_group_into_scans_in_any_order_and_spelling(read, described):
    text = f"""scan_id,time,room,ssid,BSSID,level,frequency
7,1.1,lab,net,{A},-50,2412
3,5.1,hall,net,{A.upper()},-70,2412
7,1.2,lab,net,{B},-60,2412
7,1.3,lab,net,{A.replace(":", "-")},-45,2412
3,5.2,hall,net,{B},-71,2412
4,6.0,hall,,,,
"""
    assert described(read(text)) == {
        "scans": [{A: -45, B: -60}, {A: -70, B: -71}, {}],
        "label": ["lab", "hall", "hall"],
        "time": [1.1, 5.1, 6.0],
    }


def test_a_scan_id_may_restart_at_each_place_and_two_phones_may_share_a_time(stream):
    expected = [{"a": -50, "b": -60}, {"a": -70, "b": -80}]
    rows = "1,p,a,-50\n1,p,b,-60\n1,q,a,-70\n1,q,b,-80\n"
    assert stream("scan,room,mac,rssi\n" + rows) == expected
    assert stream("timestamp,device,ap,rss\n" + rows) == expected
    assert (
        stream("n,room,Adresse,Pegel\n" + rows, scan="n", bssid="Adresse", rssi="Pegel") == expected
    )


def test_a_bare_list_is_one_scan(stream):
    assert stream("bssid,rssi\na,-50\nb,-60\n") == [{"a": -50, "b": -60}]
    assert stream(f"bssid,signal\n{A},80\n", units="percent") == [{A: -60}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("room,bssid,rssi\nlab,a,-50\nlab,a,-51\n", "APs repeat.*--scan"),
        ("time,bssid,rssi\n1,a,-50\n2,b,-50\n3,a,-50\n4,b,-50\n", "a scan of its own.*--scan"),
        ("scan,bssid,rssi\n1,a,-50\n,b,-50\n", "'scan', line 3: the cell is blank"),
        ("scan,bssid,rssi\n1,a,-50\n1,,-50\n", "'bssid', line 3: the cell is blank"),
        ("scan,mac,via,rssi\n1,tag,a,-50\n1,tag,b,-60\n", "'mac' is the same.*--bssid"),
        ("scan,bssid,signal\n1,a,80\n1,b,100\n", "--units percent"),
    ],
)
def test_errors(read, text, message):
    with pytest.raises(vf.InputError, match=message):
        read(text)


@pytest.fixture
def log(monkeypatch):
    """Two phones' scans, their rows interleaved, in a file of many windows."""
    monkeypatch.setattr(text_rows, "BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr(long, "WINDOW_ROWS", 1000)
    return "scan,device,bssid,rssi\n" + "".join(
        f"{scan},{phone},ap{(scan + ap) % 9},{-30 - (scan + phone + ap) % 60}\n"
        for scan in range(2000)
        for ap in range(3)
        for phone in range(2)
    )


def test_streaming_keeps_each_scan_whole(log, read, stream, described):
    assert stream(log) == described(read(log))["scans"]
    parts = list(vf.iter_scans(io.BytesIO(log.encode())))
    assert len(parts) > 3
    assert [name for part in parts for name in part.label] == [str(n // 2) for n in range(4000)]


def test_streaming_refuses_a_scan_that_it_has_handed_out(log, stream):
    with pytest.raises(vf.InputError, match=r"line 12002 belongs to a scan.*sort the file"):
        stream(log + "0,0,late,-50\n")


@pytest.mark.parametrize("ids", [(2,), (2, 3, 4)])
@pytest.mark.parametrize("slip", ["Lab", ""])
def test_a_slip_in_the_place_does_not_tear_a_scan(read, stream, slip, ids):
    others = "".join(f"{scan},hall,a,-70\n{scan},hall,b,-70\n" for scan in ids)
    text = f"scan,room,bssid,rssi\n1,lab,a,-50\n1,{slip},b,-60\n{others}"
    with pytest.raises(vf.InputError, match=r"'room', line 3: .* differs from the row above"):
        read(text)
    assert stream(text)[0] == {"a": -50, "b": -60}


@pytest.mark.parametrize("n_aps", [5, 3000])
def test_shuffled_rows_with_repeats_agree_with_a_plain_loop(read, monkeypatch, n_aps):
    monkeypatch.setattr(text_rows, "BLOCK_CHARACTERS", 3000)
    rng = random.Random(n_aps)
    rows = [(rng.randrange(500), rng.randrange(n_aps), -rng.randrange(30, 90)) for _ in range(9000)]
    scans = {}
    for scan, ap, rss in rows:
        heard = scans.setdefault(scan, {})
        heard[f"ap{ap}"] = max(rss, heard.get(f"ap{ap}", rss))
    text = "scan,room,address,rssi\n" + "".join(f"{s},{s},ap{a},{r}\n" for s, a, r in rows)
    survey = read(text, scan="scan")
    assert [survey.scan(row) for row in range(len(survey))] == list(scans.values())
    assert survey.label.tolist() == list(scans)
    assert survey.readings.sparse().has_canonical_format


def _walk(order):
    """Twelve scans that each hear most of ten APs, listed in some order."""
    rng = random.Random(1)
    scans = [
        {f"ap{n}": -rng.randrange(30, 90) for n in rng.sample(range(10), 9)} for _ in range(12)
    ]
    return [dict(sorted(scan.items(), key=order) if order else scan) for scan in scans]


def _table(header, scans, key):
    rows = (
        f"{key(at, n)}{ap},{dbm}\n"
        for at, scan in enumerate(scans)
        for n, (ap, dbm) in enumerate(scan.items())
    )
    return f"{header}bssid,rssi\n" + "".join(rows)


@pytest.mark.parametrize("order", [lambda pair: pair[0], lambda pair: -pair[1]])
@pytest.mark.parametrize(("header", "key"), [("time,", "{},"), ("room,", "r{},"), ("", "")])
def test_scans_under_one_key_are_told_apart_by_their_order(stream, order, header, key):
    scans = _walk(order)
    assert stream(_table(header, scans, lambda at, _: key.format(at // 4))) == scans


@pytest.mark.parametrize(("header", "key"), [("time,", "{0},"), ("time,room,", "{0},r{0},")])
def test_unordered_scans_under_one_time_are_cut_only_if_asked(read, advised, header, key):
    text = _table(header, _walk(None), lambda at, _: key.format(at // 4))
    with pytest.raises(vf.InputError, match=r"scans are mixed.*--scan.*--device"):
        read(text)
    survey = advised(text)
    assert (len(survey), len(survey.readings.rss)) == (12, 12 * 9)


@pytest.mark.parametrize(
    ("header", "key"),
    [
        ("time,", lambda at, n: f"{1.7e9 + 5 * at + n / 100},"),
        ("time,", lambda at, n: f"{(5 * at + (7 * n) % 9 / 20) * 1e6},"),
        ("scan,time,", lambda at, n: f"{at % 3},{1.7e9 + 86400 * (at // 3) + n},"),
        ("scan,time,", lambda at, n: f"{at % 3},{at},"),
        ("scan,", lambda at, n: f"{at % 3},"),
    ],
    ids=["rows stamped as written", "APs' own times", "visits", "restarts in time", "restarts"],
)
def test_scans_are_neither_merged_nor_torn(stream, header, key):
    assert stream(_table(header, scans := _walk(None), key)) == scans


@pytest.mark.parametrize("column", ["device", "user_id", "badge", "tag_id", "imei"])
def test_two_peoples_scans_stay_apart_and_say_whose_they_are(column):
    scans = _walk(None)
    text = _table(f"{column},timestamp,", scans, lambda at, _: f"{'ab'[at % 2]},{at // 2},")
    (part,) = vf.iter_scans(io.BytesIO(text.encode()))
    assert [part.scan(row) for row in range(len(part))] == scans
    assert (part.device.tolist(), part.time.tolist()) == (
        list("ab") * 6,
        [n // 2 for n in range(12)],
    )


def test_stale_twins_are_no_second_scan(read):
    rows = (f"1,ap{n % 5},-{40 + n},{30 * (n < 5)}\n" for n in range(10))
    survey = read("time,bssid,rssi,age\n" + "".join(rows))
    assert (len(survey), survey.scan(0)) == (1, {f"ap{n}": -45 - n for n in range(5)})


def test_a_melted_table_keeps_its_order(stream):
    text = "scan,ap,rssi\n1,a,100\n2,a,-50\n3,a,100\n1,b,-60\n2,b,-70\n3,b,100\n"
    assert stream(text) == [{"b": -60}, {"a": -50, "b": -70}, {}]


def test_scans_that_are_cut_by_their_order_stream_whole(stream, monkeypatch):
    monkeypatch.setattr(text_rows, "BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr(long, "WINDOW_ROWS", 400)
    scans = _walk(lambda pair: pair[0]) * 30
    assert stream(_table("time,", scans, lambda at, _: f"{at // 7},")) == scans
