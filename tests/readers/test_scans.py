"""JSON records, and the output of scanning tools."""

import json
import subprocess
import sys

import pytest

import vtrs_fast as vf

A, B = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
SCAN = {A: -52.0, B: -70.0}
TEXTS = {
    "iw": f"""BSS {A}(on wlan0) -- associated
\tfreq: 2412
\tsignal: -52.00 dBm
\tSSID: signal: -1 dBm
\tBSS Load:
\t\t * station count: 2
BSS 02:00:00:00:00:0c(on wlan0)
BSS {B} (on wlan0)
\tsignal: -70.00 dBm
BSS {A}(on wlan0)
\tsignal: -80.00 dBm
""",
    "nmcli": "02\\:00\\:00\\:00\\:00\\:0A:80\n02\\:00\\:00\\:00\\:00\\:0B:50\n",
    "nmcli with names": "a\\:b:02\\:00\\:00\\:00\\:00\\:0A:80\n:02\\:00\\:00\\:00\\:00\\:0B:50\n",
    "nmcli unescaped": f"{A}:80\n{B}:50\n",
    "nmcli table": f"""IN-USE  BSSID              SSID     CHAN  SIGNAL  BARS
*       {A}  net 11   6     80      ***
        {B}  \u7f51\u7edc     11    50      **
""",
    "netsh": f"""
Nom de l'interface : Wi-Fi

SSID 1 : {B}
    Authentification        : 100%
    BSSID 1                 : {A}
         Signal             : 96\xa0%
         Utilisation du canal : 12 (4 %)
SSID 2 : 100% free
    BSSID 1\xa0: {B.upper()}
         Sinyal             : %60
""".replace("\n", "\r\n"),
    "geolocate": json.dumps(
        {
            "considerIp": False,
            "wifiAccessPoints": [
                {"macAddress": A.upper(), "signalStrength": -52, "signalToNoiseRatio": 0},
                {"macAddress": "02:00:00:00:00:0c"},
                {"macAddress": B.replace(":", "-"), "signalStrength": -70, "channel": 6},
                {"macAddress": A.upper(), "signalStrength": -90},
            ],
        },
        indent=2,
    ),
    "FIND3": json.dumps({"d": "phone", "t": 1, "s": {"wifi": SCAN, "bluetooth": {"c": -40}}}),
    "mapping": "\ufeff" + json.dumps(SCAN),
    "mapping with text": json.dumps({A: "-52", B: -70, "c": None, "timestamp": 17}, indent=0),
    "request": json.dumps({"scan": SCAN}),
    "list": json.dumps([{"bssid": ap, "rssi": rss, "ssid": "net"} for ap, rss in SCAN.items()]),
}


@pytest.mark.parametrize("source", TEXTS)
def test_one_scan(stream, source):
    assert vf.parse_scan(TEXTS[source]) == SCAN
    assert stream(TEXTS[source]) == [SCAN]


@pytest.mark.parametrize("text", ["", "\n", "{}", '{"wifiAccessPoints": []}'])
def test_a_scan_that_heard_nothing(text):
    assert vf.parse_scan(text) == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("command failed: Device or resource busy (-16)", "failed.*resource busy.*retry"),
        ("hello", "is not JSON, or the output"),
        (f"BSS {A}(on wlan0)\n\tsignal: 60/100\n", "line 2.*not in dBm"),
        ("SSID 1 : net\n    Network type : Infrastructure\n", "mode=bssid"),
        ("02\\:00\\:00\\:00\\:00\\:0A:6:80\n", "one BSSID and one signal"),
        (f"{A}:180\n", "not a percentage"),
        ('{"a": 100}', "--units percent"),
        ('{"a": true}', "not a number"),
        ('{"a": -50,}', "line 1, character .* not valid JSON"),
        ('{"wifiAccessPoints": [{"macAddress": "a"}]}', "no access point has a signal"),
        ('[{"a": -50}, {"a": -51}]', "several scans"),
    ],
)
def test_errors(text, message):
    with pytest.raises(vf.InputError, match=message):
        vf.parse_scan(text)


def test_percent_and_zero():
    assert vf.parse_scan('{"a": 100, "b": 0}', units="percent") == {"a": -50}
    assert vf.parse_scan('{"a": 0}') == {"a": 0}


def _lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def _find3(place, **wifi):
    return {"d": "phone", "f": "home", "t": 17, "s": {"wifi": wifi}} | (
        {"l": place} if place else {}
    )


def test_find3(read, described):
    text = _lines(_find3("007", a=-50), _find3("hall", b=-60, a=-70))
    expected = {
        "scans": [{"a": -50}, {"a": -70, "b": -60}],
        "label": ["007", "hall"],
        "device": ["phone"] * 2,
        "time": [17, 17],
    }
    assert described(read(text)) == expected
    assert described(read(f"[{text.strip().replace(chr(10), ',')}]")) == expected
    with pytest.raises(vf.InputError, match="AP 'b', line 3: 60 is outside"):
        read(text.replace("\n", "\n\n").replace("-60", "60"))
    with pytest.raises(vf.InputError, match=r"line 2, character .* not valid JSON"):
        read(text[:-9])


def test_find3_tracking_scans_never_vanish_in_silence(read, stream):
    text = _lines(*[_find3(None, a=-40)] * 2500, _find3("lab", b=-50))
    with pytest.warns(vf.SurveyWarning, match="left out 2,500 tracking scans"):
        survey = read(text)
    assert (survey.scan(0), survey.label.tolist()) == ({"b": -50}, ["lab"])
    assert len(stream(text)) == len(read(text, ignore="l")) == 2501
    assert read(_lines(_find3(None, a=-40))).label is None


def test_other_records_take_roles_by_their_keys(read, described):
    expected = {"scans": [SCAN], "xy": [[1, 2]], "floor": [-1]}
    place = {"x": 1, "y": 2, "floor": -1, "user_id": 5}
    rows = [{**place, "bssid": ap, "rssi": rss} for ap, rss in SCAN.items()]
    for records in ([{**place, "scan": SCAN}], [{**place, **SCAN, "AP9": 100}], rows):
        assert described(read(_lines(*records))) == expected


def test_only_a_table_loads_the_table_library(tmp_path):
    (tmp_path / "scan.json").write_text(TEXTS["geolocate"])
    (tmp_path / "scan.csv").write_text("time,AP1,AP2\n31/1/2024 9:00,-50,-60\n")
    (tmp_path / "scan.txt").write_text(TEXTS["iw"])
    script = """
import sys, vtrs_fast as vf
assert len(vf.read_survey("scan.json")) == len(vf.read_survey("scan.txt")) == 1
assert "pyarrow" not in sys.modules
assert len(vf.read_survey("scan.csv").time) == 1
assert not {"pandas", "scipy", "numba", "python_calamine"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=60)


def test_terse_nmcli_with_its_default_fields():
    line = r"*:02\:00\:00\:00\:00\:0A:5:Infra:6:130 Mbit/s:80:***:WPA2"
    assert vf.parse_scan(line) == {"02:00:00:00:00:0a": -52}


def _escaped(mac):
    return mac.upper().replace(":", "\\:")


def _iw(mac, signal, age=9):
    return f"BSS {mac}(on wlan0)\n\tsignal: {signal}\n\tlast seen: {age} ms ago\n"


def _netsh(ssid="net", label="Signal", space=" "):
    rows = (f"    BSSID {n}{space}: {ap}\r\n      {label}{space}: {q}%\r\n" for n, ap, q in NETSH)
    return f"\r\nSSID 1{space}: {ssid}\r\n" + "".join(rows)


def _termux(*more):
    heard = [(A, -52, 900_000_000), (B, -70, 899_000_000), *more]
    keys = ("bssid", "rssi", "timestamp")
    return json.dumps(
        [{"frequency_mhz": 1, **dict(zip(keys, each, strict=True))} for each in heard]
    )


def _request(*more):
    heard = [{"macAddress": ap, "signalStrength": dbm} for ap, dbm in SCAN.items()]
    return json.dumps({"wifiAccessPoints": [*heard, *more]})


C = "02:00:00:00:00:0c"
NETSH = [(1, A, 96), (2, B, 60), (3, C, 0)]
IW = _iw(A, "-52.00 dBm") + _iw(B, "-70.00 dBm")
TERSE_B = f" :{_escaped(B)}:b:Infra:6:130 Mbit/s:50:**:WPA2\n"
TABLE = "IN-USE  BSSID              SSID  MODE   CHAN  RATE        SIGNAL  BARS  SECURITY \n"
OUTPUTS = {
    "iwlist": "lo    Interface doesn't support scanning.\n\nwlan0   Scan completed :\n"
    f'   Cell 01 - Address: {A}\n     ESSID:"Signal level=-1 dBm"\n'
    "     Quality=40/70  Signal level=-52 dBm\n"
    f"   Cell 02 - Address: {B}\n     Quality=60/100  Signal level=60/100\n"
    f"   Cell 03 - Address: {C}\n     Signal level=-40 dBm\n     Extra: Last beacon: 25000ms ago\n",
    "airport": "    SSID BSSID             RSSI CHANNEL HT CC SECURITY\n"
    f" My Home {A} -52  6       Y  US WPA2(PSK/AES,TKIP)\n         {B} -70  36,+1   Y  -- NONE\n",
    "wpa_cli": "Selected interface 'wlan0'\nbssid / frequency / signal level / flags / ssid\n"
    f"{A}\t2412\t-52\t[ESS]\tMy Home\n{B}\t5180\t-70\t\t\n",
    "termux": _termux(),
    "termux, stale": _termux((C, -40, 300_000_000)),
    "iw, never heard": IW + _iw(C, "0.00 dBm"),
    "iw, stale": IW + _iw(C, "-42.00 dBm", 28500),
    "iw, a stale twin": IW + _iw(A, "-42.00 dBm", 28500),
    "iw, all stale": IW.replace(" 9 ms", " 25000 ms"),
    "iw, one odd signal": IW + _iw(C, "60/100"),
    "iw, a name in bytes": IW.encode() + b"\tSSID: \xff\xfe\n",
    "netsh, Japanese": _netsh(label="シグナル").encode("cp932"),
    "netsh, Spanish": _netsh("café", "Señal").encode("cp850"),
    "netsh, French": _netsh(space="\xa0").encode("cp850"),
    "netsh, PowerShell": _netsh().encode("utf-16"),
    "netsh, colocated": _netsh() + f"      Colocated APs: 1\r\n   BSSID: {C},  Band: 6 GHz\r\n",
    "nmcli, a numeric name": f"101:{_escaped(A)}:80\n42:{_escaped(B)}:50\n:{_escaped(C)}:0\n",
    "nmcli, a MAC as a name": f" :{_escaped(A)}:{_escaped(C)}:Infra:6:130 Mbit/s:80:*:W\n{TERSE_B}",
    "nmcli, a line break": f" :{_escaped(A)}:a\nb:Infra:6:130 Mbit/s:80:***:WPA2\n{TERSE_B}",
    "nmcli, Russian": f"*:{_escaped(A)}:a:Инфра:2.4 ГГц:6:130 Мбит/с:80:▂▄▆_:WPA2\n{TERSE_B}",  # noqa: RUF001
    "nmcli, other fields": f"{_escaped(A)}:80:130 Mbit/s:6\n{_escaped(B)}:50:54 Mbit/s:36\n",
    "nmcli, multiline": f"BSSID:  {A}\nSIGNAL:  80\nBSSID:  {B}\nSIGNAL:  50\n",
    "nmcli, signal first": f"SIGNAL  BSSID\n80      {A}\n50      {B}\n",
    "nmcli, odd widths": f"{TABLE}*       {A}  ❤️   Infra  6     130 Mbit/s  80      ***   WPA2\n"
    f"        {B}  บ้าน   Infra  11    130 Mbit/s  50            --\n",
    "request, stale": _request({"macAddress": C, "signalStrength": -40, "age": 600_000}),
    "request, no such APs": _request(
        {"macAddress": C, "signalStrength": 0},
        {"macAddress": C, "signalStrength": -40, "ssid": "flat_nomap"},
        {"macAddress": "00:00:00:00:00:00", "signalStrength": -40},
        {"macAddress": "FF:FF:FF:FF:FF:FF", "signalStrength": -40},
        {"signalStrength": -40},
    ),
}


@pytest.mark.parametrize("output", OUTPUTS)
def test_only_what_was_just_heard_counts(read, output):
    assert vf.parse_scan(OUTPUTS[output]) == SCAN
    survey = read(OUTPUTS[output])
    assert sorted(survey.readings.fresh(or_freshest=True).rss) == [-70, -52]
    assert len(survey) == 1


def test_iw_prints_a_fraction_with_its_own_minus():
    assert vf.parse_scan(_iw(A, "-71.-50 dBm")) == {A: -71.5}


@pytest.mark.parametrize(
    "text", [TABLE, "Interface name : Wi-Fi\nThere are 0 networks currently visible.\n", "[]"]
)
def test_a_tool_that_found_no_network(text):
    assert vf.parse_scan(text) == {}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scan aborted!\n", "scan aborted.*retry"),
        (f"{IW}command failed: Operation not permitted (-1)\n", "not permitted.*root"),
        ("Network shell commands need location permission to access WLAN.\n", "security, Location"),
        ("Error: NetworkManager is not running.\n", "is not running"),
        ("wlan0   Interface doesn't support scanning : Network is down\n", "Network is down"),
        ("FAIL-BUSY\n", "FAIL-BUSY"),
        ('{"API_ERROR": "Location needs to be enabled"}', "Location needs to be enabled"),
        (f"{_escaped('00:01:02:00:00:00')}:80\n", "iwd invents"),
        ("    SSID BSSID    RSSI CHANNEL HT\n    home       -52  6   Y\n", "sudo airport"),
    ],
)
def test_a_scanners_failure_is_shown(read, text, message):
    for reader in (vf.parse_scan, read):
        with pytest.raises(vf.InputError, match=message):
            reader(text)


@pytest.mark.parametrize("output", ["iwlist", "airport", "wpa_cli", "netsh, colocated"])
def test_appended_runs_are_scans_of_their_own(read, output):
    assert [read(OUTPUTS[output] * 3).fresh().scan(row) for row in range(3)] == [SCAN] * 3


def test_runs_without_a_heading_need_an_order_or_a_gap(read, stream):
    assert stream(IW * 3) == stream(TEXTS["nmcli"] * 3) == [SCAN] * 3
    runs = [[(A, 6), (C, 5), (B, 7)], [(C, 7), (B, 6), (A, 8)], [(B, 8), (A, 7), (C, 9)]]
    texts = ["".join(_iw(ap, f"-{tens}0.00 dBm") for ap, tens in run) for run in runs]
    with pytest.raises(vf.InputError, match="several scans; put empty lines between"):
        read("".join(texts))
    assert stream("\n".join(texts)) == [{ap: -10 * tens for ap, tens in run} for run in runs]


@pytest.mark.parametrize(
    "odd",
    [
        {"cellTowers": [{"cellId": 5, "signalStrength": -60}]},
        {"considerIp": True},
        {"wifiAccessPoints": [{"macAddress": A}]},
        {"d": "phone", "s": None},
    ],
)
def test_an_empty_request_does_not_end_a_log(stream, odd):
    assert stream(f"{_request()}\n{json.dumps(odd)}\n{_request()}\n") == [SCAN, {}, SCAN]


def test_find3_times_are_seconds_and_zero_is_none(read):
    records = ({"d": "p", "t": t, "s": {"wifi": SCAN}} for t in (0, 1_700_000_005_000))
    assert str(read(_lines(*records)).time.tolist()) == "[nan, 1700000005.0]"
