"""Limits, and seeded fuzzing. FUZZ_CASES sets how many cases each fuzz test runs."""

import gzip
import io
import json
import os
import random
import re
import tracemalloc
import warnings
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vtrs_fast as vf
from vtrs_fast.readers import advice, limits, read_with_layout
from vtrs_fast.readers.tables import text_rows

CASES = int(os.environ.get("FUZZ_CASES", "120"))
MAC = "02:00:00:00:00:0a"
SEEDS = {
    "wide": "Title\nroom,time,x,y,floor,AP1,AP2,AP3\nlab,1/31/2024 10:00,1.5,2,1,-50,100,-70\n"
    '"a b",2024-02-01T10:00:00,3,4,2,,-61.5,-71\nlab,,3,4,2,-52,-60,\n',
    "semicolons": "lon;lat;b1;b2\n0,50001;40,1;-50,5;0\n0,50002;40,1;0;-60\n",
    "long": f"scan;room;bssid;rssi\n1;lab;{MAC};-50\n1;lab;b;-60\n2;hall;b;-61\n2;hall;c;-7\n",
    "find3": '{"d":"p","t":17,"l":"lab","s":{"wifi":{"a":-50,"b":-60}}}\n' * 2,
    "flat": '{"x":1,"y":2,"time":"12:00","AP1":-50}\n{"x":1,"y":2,"user":3,"AP2":-50}\n',
    "rows": '[{"scan":1,"mac":"a","rssi":-50,"room":"r"},'
    '{"scan":1,"mac":"b","rssi":-5,"room":"r"}]',
    "geolocate": json.dumps({"wifiAccessPoints": [{"macAddress": MAC, "signalStrength": -5}] * 2}),
    "iw": f"BSS {MAC}(on wlan0)\n\tsignal: -52.00 dBm\n\tBSS Load:\n" * 2,
    "nmcli": "net:02\\:00\\:00\\:00\\:00\\:0A:80\n" * 2,
    "nmcli table": f"BSSID              SIGNAL\n{MAC}  80\n",
    "iwlist": f"  Cell 01 - Address: {MAC}\n    Quality=4/70  Signal level=-51 dBm\n" * 2,
    "airport": f"  SSID BSSID  RSSI CHANNEL HT\n a b {MAC} -51  6   Y  US\n",
    "wpa_cli": f"bssid / frequency / signal level / flags\n{MAC}\t2412\t-51\t[ESS]\tnet\n",
    "termux": json.dumps(
        [{"bssid": MAC, "frequency_mhz": 1, "rssi": -5, "timestamp": 9}], indent=0
    ),
    "nested": '{"pose":{"x":1,"y":2},"a":{"scan":{"b":-50},"ages":{"b":1}},"c":[{"d":-60}]}\n' * 2,
    "trace": "#\tFloorName:F1\n1700000000000\tTYPE_WAYPOINT\t1\t2\n"
    f"1700000001000\tTYPE_WIFI\tn\t{MAC}\t-50\t2412\t1700000000000\n"
    "1700000002000\tTYPE_WAYPOINT\t3\t4\n",
    "sensor log": f"POSI;0;1;48.1;11.5;0;1\nWIFI;1;9;n;{MAC};2412;-50\nBLE4;2;1;2;-60\n"
    "POSI;3;2;48.1001;11.5;0;1\n",
    "repeats": "time,room,z,bssid,rssi,age\n"
    + "".join(f"{n // 3}.{n:02},r,{n // 6},{'abc'[n % 3]},-{40 + n},1\n" for n in range(12)),
    "pairs": "A title to skip\nroom,mac1,rssi1,mac2,rssi2\n"
    f"the lab,{MAC},-50,{MAC[:-1]}b,-60\nhall,{MAC},-51,,\n",
    "saved": 'scan_number,label,ap_name,rssi_dbm,unheard_marker\n0,"\'1",a,-5,100\n1,b,,,\n',
    "netsh": f"SSID 1 : net\n    BSSID 1 : {MAC}\n      Signal : 96%\n",
}
PIECES = [
    *'\n\r\t ,;|:"\\{}[]%-.0\0\xa0\u2212\ufeff\u0663\xb2\x1c',
    *(
        "",
        "100",
        "-200",
        "-110",
        "1e999",
        "nan",
        "inf",
        "9" * 400,
        "null",
        "true",
        "[]",
        "{}",
        "[1]",
    ),
    *(
        '"a"',
        '{"a":[]}',
        '"\\ud800"',
        "x",
        "AP1",
        "time",
        "date",
        "bssid",
        "rssi",
        "s",
        "l",
        "level",
    ),
    *("1,234", "1.234", "99:99", "0001-01-01T00:00+23:00", "9999-12-31 99:00", "NA", "a" * 300),
]
OPTIONS = [
    *[{}] * 6,
    {"units": "percent"},
    {"unheard": [0, float("inf")]},
    {"columns": "a,AP1..AP3"},
    {"aps": "*"},
    {"window": 2},
    {"units": "unsigned"},
    {"decimal": ",", "time_format": "%Y"},
    {"label": "x", "ignore": "t*"},
]


def _mutated(text, rng):
    tokens = re.findall(r"[\w.-]+|.", text, re.DOTALL)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(tokens) + 1)
        new = rng.choice([[rng.choice(PIECES)]] * 3 + [tokens[rng.randrange(at + 1) :][:8]])
        tokens[at : at + rng.choice([0, 1, 1, 1, 1, 9])] = new
    return "".join(tokens)


def _outcome(data, **options):
    """What the file reads as, or the error's message. Any other exception is a fault."""
    try:
        survey, layout = read_with_layout(io.BytesIO(data), **options)
    except vf.InputError as error:
        return str(error)
    # Native code trusts these arrays; the constructor checks them afresh, and seeks no fill value.
    again = vf.Survey(survey.readings.sparse().copy(), survey.aps, unheard=float("nan"))
    assert again.readings.aps.tolist() == survey.readings.aps.tolist()
    known = (survey.xy, survey.floor, survey.label, survey.time, *survey.readings.arrays)
    return [None if array is None else array.tobytes() for array in known], str(layout)


def _stream(data, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", vf.SurveyWarning)
        try:
            return sum(map(len, vf.iter_scans(io.BytesIO(data), **options)))
        except vf.InputError:
            return None


@pytest.fixture
def plain_blocks(monkeypatch):
    """Grows by each block of text that is parsed without being repaired."""
    blocks = []
    parsed_if_plain = text_rows.TextRows._parsed_if_plain

    def noting(rows, text):
        arrays = parsed_if_plain(rows, text)
        if arrays:
            blocks.append(text)
        return arrays

    monkeypatch.setattr(text_rows.TextRows, "_parsed_if_plain", noting)
    return blocks


@pytest.mark.parametrize(
    "cases", [range(CASES), pytest.param(range(CASES, 10 * CASES), marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("seed", SEEDS)
def test_fuzzed_text_is_read_or_refused(seed, cases, monkeypatch, plain_blocks):
    monkeypatch.setattr(advice, "_MOST_TRIALS", 2)  # each trial reads the text again
    refused = 0
    for case in cases:
        plain_blocks.clear()
        rng = random.Random(f"{seed} {case}")
        text, options = _mutated(SEEDS[seed], rng), rng.choice(OPTIONS)
        outcome = _outcome(text.encode(), **options)
        refused += isinstance(outcome, str)
        if plain_blocks:  # they must read as untidy ones do
            with monkeypatch.context() as patch:
                patch.setattr(text_rows.TextRows, "_parsed_if_plain", lambda *_: None)
                assert _outcome(text.encode(), **options) == outcome, text
        _stream(text.encode(), **options)
        try:
            scan = vf.parse_scan(text)
        except vf.InputError:
            continue
        assert all(-200 < rss <= 0 for rss in scan.values())
    assert 0 < refused < len(cases)


def _repacked(data, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(file, "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name).decode()))
    return file.getvalue()


def _parquet(table, **settings):
    pq.write_table(pa.table(table), file := io.BytesIO(), **settings)
    return file.getvalue()


@pytest.fixture(scope="module")
def book(workbook):
    return workbook({"a": [["room", "AP1", "AP2"], ["lab", -50, -60], ["hall", -55, None]]})


@pytest.mark.parametrize("kind", ["gzip", "xlsx", "parquet"])
def test_fuzzed_bytes_are_read_or_refused(kind, book):
    table = {"room": ["a", None], "time": pa.array([1, 2], pa.date32()), "AP1": [-50, None]}
    table |= {"room": ["a", "b"], "net": [-60.5, -70]}
    data = {"gzip": gzip.compress(SEEDS["wide"].encode(), mtime=0), "xlsx": book}.get(kind)
    data = data or _parquet(table, compression="none")
    refused = 0
    for case in range(CASES):
        rng, changed = random.Random(case), bytearray(data)
        for _ in range(rng.randint(1, 3)):
            changed[rng.randrange(len(data))] = rng.choice([0, 1, 255, rng.randrange(256)])
        refused += isinstance(_outcome(bytes(changed)), str)
    assert refused


def test_fuzzed_sheets_are_read_or_refused(book):
    refused = 0
    for case in range(CASES // 2):
        rng = random.Random(case)
        part = rng.choice(["sheet1", "sheet1", "styles", "xl/workbook"])

        def change(name, xml, rng=rng, part=part):
            return _mutated(xml, rng) if part in name else xml

        refused += isinstance(_outcome(_repacked(book, change)), str)
    assert refused


class Endless(io.RawIOBase):
    def __init__(self, start, repeated):
        self._next, self._repeated, self.given = start, repeated * 10_000, 0

    def read(self, size=-1):
        self._next = self._next or self._repeated
        data, self._next = self._next[:size], self._next[size:]
        self.given += len(data)
        return data


@pytest.mark.parametrize(
    ("start", "repeated"),
    [
        (b"", b"a"),
        (b"", b"\0"),
        (b"", b"\n"),
        (b"", b"AP,"),
        (b"AP1,AP2\n-50,", b"1"),
        (b"AP1,AP2\n-50,-60\n", b" \n"),
        (b"x,y,AP1\n1,2,-50\n", b",,\n"),
        (b'AP1,room\n-50,"', b"a\n"),
        (b'{"a":-50}\n', b"\n"),
        (b"", b"[{},"),
        (b"[{}\n", b",{}\n"),
        (f"BSS {MAC}\n".encode(), b"a\n"),
    ],
)
def test_endless_input_is_refused(start, repeated):
    with pytest.raises(vf.InputError):
        vf.read_survey(file := Endless(start, repeated))
    assert file.given < 80_000_000


@pytest.mark.slow
def test_a_file_larger_than_memory_streams():
    header = ",".join(f"AP{number}" for number in range(2000))
    file = Endless(f"{header}\n".encode(), b"")
    file._repeated = (b"100," * 1999 + b"-50\n") * 100
    tracemalloc.start()
    try:
        for part in vf.iter_scans(file):
            assert part.scan(0) == {"AP1999": -50}
            if file.given > 100_000_000:
                break
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_bombs_and_huge_widths_are_refused(read, book):
    def sheet(old, new):
        return _repacked(book, lambda name, xml: xml.replace(old, new) if "sheet1" in name else xml)

    uses = sheet("</sheetData>", "<row>" + '<c t="s"><v>0</v></c>' * 5000 + "</row></sheetData>")
    with zipfile.ZipFile(long_strings := io.BytesIO(uses), "a") as archive:
        archive.writestr("xl/SharedStrings.xml", f"<sst><si><t>{'a' * 1_000_000}</t></si></sst>")
    for data in (
        gzip.compress(b"AP1\n" + b"-50.0000000000\n" * 1_500_000),
        sheet("<sheetData>", "<sheetData>" + " " * 20_000_000),
        sheet('r="B3"', 'r="XFD1048576"'),
        sheet('r="B3"', 'r="CA1048576"'),
        long_strings.getvalue(),
        ",".join(f"AP{number}" for number in range(limits.COLUMNS + 2)) + "\n-50\n",
        "AP1 " * (limits.COLUMNS + 2) + "\n-50\n",
    ):
        with pytest.raises(vf.LimitError):
            read(data)
    with pytest.raises(vf.LimitError):
        vf.parse_scan(" " * (limits.SCAN_CHARACTERS + 1))
    with pytest.raises(vf.InputError, match="not valid JSON"):
        vf.parse_scan('{"a":' * 100_000)


def test_too_many_scans_are_refused_whole_but_stream(read, stream, monkeypatch):
    monkeypatch.setattr(limits, "SCANS", 2)
    with pytest.raises(vf.LimitError, match="iter_scans"):
        read("AP1\n-50\n-51\n-52\n")
    assert len(stream("AP1\n-50\n-51\n-52\n")) == 3
