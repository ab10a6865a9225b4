import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import vtrs_fast as vf
from vtrs_fast.collect.survey_file import SurveyFile

A, B = "02:00:00:00:00:01", "02:00:00:00:00:02"
SCANS = [{A: -40.5, B: -100}, {A: -41}, {B: -42}]
both_forms = pytest.mark.parametrize("name", ["home.csv", "home.jsonl"])


def saved(path):
    survey = vf.read_survey(path)
    return [survey.scan(row) for row in range(len(survey))]


@both_forms
def test_labels_come_back_as_typed(collect, name):
    labels = ["007", 'the "den", west', "=1+1", "Küche", "NA", "12"]
    for number, label in enumerate(labels):
        collect(name, "--label", f" {label} ", "--device", "mine", scans=[{A: -40 - number}])
    survey = vf.read_survey(name)
    assert survey.label.tolist() == labels
    assert set(survey.device) == {"mine"}
    assert b",=1" not in Path(name).read_bytes()


@both_forms
def test_positions_and_floors(collect, name):
    collect(name, "--at", "-1.5,4864900.25", "--floor", "-1", "--building", "A", scans=SCANS)
    collect(name, "--at", "3, 4", "--floor", "01.0", "--building", "A", scans=SCANS[:1])
    survey = vf.read_survey(name)
    assert saved(name) == [*SCANS, SCANS[0]]
    assert survey.xy[[0, 3]].tolist() == [[-1.5, 4864900.25], [3, 4]]
    assert survey.floor.tolist() == [-1, -1, -1, 1]
    collect(name, "--at", "3,5", "--floor", "G", "--building", "A", scans=SCANS[1:2])
    assert vf.read_survey(name).floor.tolist() == ["-1", "-1", "-1", "1", "G"]


@both_forms
def test_degrees(collect, name):
    collect(name, "--at", "10.20001,52.1", "--lonlat", scans=SCANS)
    assert vf.read_survey(name).coordinates == "lonlat"
    assert "longitude" in collect(name, "--at", "10,152", "--lonlat", scans=SCANS, code=1)


@both_forms
def test_scans_that_would_spoil_the_survey_are_refused(collect, name):
    collect(name, "--label", "den", scans=SCANS)
    before = Path(name).read_bytes()
    assert "have label, and these would have x, y" in collect(
        name, "--at", "1,2", scans=SCANS, code=1
    )
    collect(name, "--label", "den", "--floor", 1, scans=SCANS, code=1)
    for label in ("", "two\nlines", "x" * 257):
        collect(name, "--label", label, scans=SCANS, code=1)
    for words in ((), ("--floor", 1), ("--at", "1,5,2"), ("--at", "nan,1")):
        collect(name, *words, scans=SCANS, code=2)
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("wide.csv", b"room,AP1\nlab,-50\n"),
        ("notes.txt", b"\n\nremember the milk"),
        ("site.bin", bytes(range(256))),
        ("other.json", b'{"name": "x"}'),
        ("list.json", b"[1, 2]\n"),
        ("new.parquet", b""),
    ],
)
def test_a_file_of_another_kind_is_left_alone(collect, name, content):
    Path(name).write_bytes(content)
    assert "name a" in collect(name, "--label", "den", scans=SCANS, code=1)
    assert Path(name).read_bytes() == content


def test_a_column_that_was_emptied_counts_as_absent(collect):
    collect("site.csv", "--at", "1,2", "--label", "den", scans=SCANS[:1])
    Path("site.csv").write_text(Path("site.csv").read_text().replace("den", ""))
    collect("site.csv", "--at", "1,2", "--label", "den", scans=SCANS[1:], code=1)
    collect("site.csv", "--at", "1,2", scans=SCANS[1:])
    assert saved("site.csv") == SCANS


def test_a_saved_survey_grows(collect):
    survey = vf.simulate(walks_per_floor=1, scans_per_walk=3).replace(building=None)
    survey.save("site.csv")
    collect("site.csv", "--at", "1,2", "--floor", 0, scans=SCANS)
    assert saved("site.csv") == [*map(survey.scan, range(len(survey))), *SCANS]


@both_forms
@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.rstrip(),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"),
        lambda text: text + b"\n\n",
        lambda text: text + text.splitlines()[-1][:-20],  # as a power cut leaves it
    ],
)
def test_a_file_that_was_edited_or_torn_grows(collect, name, edit):
    collect(name, "--label", "den", scans=SCANS[:2])
    Path(name).write_bytes(edit(Path(name).read_bytes()))
    collect(name, "--label", "den", scans=SCANS[1:])
    assert saved(name) == SCANS


@both_forms
def test_two_writers_share_a_file(name):
    def write(label):
        file = SurveyFile(name, ["label"])
        for step in range(25):
            file.append({label: -40 - step}, {"label": label}, None, 1.7e9 + step)

    with ThreadPoolExecutor() as pool:
        list(pool.map(write, ["den", "hall"]))
    assert sorted(vf.read_survey(name).label) == ["den"] * 25 + ["hall"] * 25


def start(name, before=""):
    code = f"from vtrs_fast.cli import main; {before}main()"
    command = [sys.executable, "-B", "-c", code, "collect", name, "--label", "den", "--stdin"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen(command, text=True, **pipes)


@pytest.mark.slow
@both_forms
def test_a_full_disk_keeps_every_finished_scan(name):
    pytest.importorskip("resource")
    scans = [{A: -40 - step, B: -80} for step in range(50)]
    with start(name, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (1000, 1000)); ") as run:
        out, errors = run.communicate("".join(json.dumps(scan) + "\n" for scan in scans))
    assert run.returncode == 4
    assert f"Error: {name}: File too large" in errors
    assert 5 < (finished := errors.count("Scan ")) < 50
    assert saved(name) == scans[:finished]
    assert f"Added {finished} scans" in out


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_stop_keeps_every_scan_that_a_slow_pipe_gave(stop):
    heeds = "import signal as s; s.signal(s.SIGINT, s.default_int_handler); "
    with start("home.csv", heeds) as run:
        for number, text in enumerate([f'{{"{A}": -40}}\n', f"BSS {B}\n\tsignal: -50.00 dBm\n"], 1):
            run.stdin.write(text)
            run.stdin.flush()
            assert run.stderr.readline().startswith(f"Scan {number}")
        run.send_signal(getattr(signal, stop))
        assert run.wait() == (130 if stop == "SIGINT" else -getattr(signal, stop))
    assert saved("home.csv") == [{A: -40}, {B: -50}]


@both_forms
def test_a_room_keeps_its_first_spelling(collect, name):
    collect(name, "--label", "Küche", "--building", "Main", scans=[{A: -40}])
    collect(name, "--label", "hall", "--building", "main", scans=[{A: -41}])
    collect(name, "--label", "KU\u0308CHE", "--building", "MAIN", scans=[{A: -42}])
    survey = vf.read_survey(name)
    assert survey.label.tolist() == ["Küche", "hall", "Küche"]
    assert set(survey.building) == {"Main"}


@both_forms
def test_a_spelling_that_another_program_adds_is_followed(tmp_path, name):
    phone, laptop = (SurveyFile(tmp_path / name, ["label"]) for _ in range(2))
    phone.append({A: -40}, {"label": "hall"}, None, 0)
    laptop.append({A: -41}, {"label": "Study"}, None, 1)
    phone.append({A: -42}, {"label": "study"}, None, 2)
    assert vf.read_survey(tmp_path / name).label.tolist() == ["hall", "Study", "Study"]


@pytest.mark.parametrize("labels", [("kitchen", "hall", "hall"), ("hall", "kitchen")])
def test_a_file_that_excel_saved_in_a_code_page_is_left_alone(collect, labels):
    for number, label in enumerate(labels):
        collect("home.csv", "--label", label, scans=[{A: -40 - number}])
    path = Path("home.csv")
    edited = path.read_text().replace("kitchen", "küche").encode("cp1252")
    path.write_bytes(edited)
    assert "CSV UTF-8" in collect("home.csv", "--label", "küche", scans=[{A: -60}], code=1)
    assert path.read_bytes() == edited

    path.write_text(edited.decode("cp1252"), "utf-8-sig")
    collect("home.csv", "--label", "küche", scans=[{A: -60}])
    assert vf.read_survey(path).label.tolist().count("küche") == 2


def test_a_whole_last_line_in_another_encoding_is_not_cut_off(tmp_path):
    path = tmp_path / "home.jsonl"
    file = SurveyFile(path, ["label"])
    file.append({A: -40}, {"label": "hall"}, None, 0)
    file.append({A: -41}, {"label": "Küche"}, None, 1)
    edited = path.read_text("utf-8").strip().encode("cp1252")
    path.write_bytes(edited)
    with pytest.raises(vf.InputError, match="not UTF-8"):
        file.append({A: -42}, {"label": "hall"}, None, 2)
    assert path.read_bytes() == edited


def test_two_spellings_that_a_file_already_has_stay_apart(tmp_path):
    path = tmp_path / "home.jsonl"
    path.write_text("".join(json.dumps({"label": name, "scan": {A: -40}}) + "\n" for name in "aA"))
    SurveyFile(path, ["label"]).append({A: -42}, {"label": "A"}, None, 2)
    assert json.loads(path.read_text().splitlines()[-1])["label"] == "A"
