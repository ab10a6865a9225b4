"""The command as a real process: start-up, pipes, signals and terminals."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import vtrs_fast as vf

VTRS = ("-m", "vtrs_fast")
SECONDS = 60

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and terminals")


def imported(spawn, *arguments):
    process = spawn("-X", "importtime", *VTRS, *arguments)
    out, log = process.communicate(timeout=SECONDS)
    assert process.returncode == 0, log
    return out.decode(), set(re.findall(r"\| +(\w+)$", log.decode(), re.MULTILINE))


@pytest.mark.parametrize(
    ("arguments", "text"),
    [(["--help"], "Exit codes"), (["fit", "-h"], "--k"), (["--version"], vf.__version__)],
)
def test_help_imports_no_numpy(spawn, arguments, text):
    out, modules = imported(spawn, *arguments)
    assert text in out
    assert "click" in modules
    assert "numpy" not in modules


def test_a_live_stream_is_answered_line_by_line(spawn, locator, later):
    process = spawn(*VTRS, "locate", "site.vtrs", "-", "--live", "--jsonl", stdin=subprocess.PIPE)
    watchdog = threading.Timer(SECONDS, process.kill)
    watchdog.start()
    try:
        for scan in ({"unknown": -50}, later.scan(0), later.scan(1)):
            process.stdin.write(json.dumps(scan).encode() + b"\n\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline()) == locator.locate(scan).to_dict()
        _, log = process.communicate(b"x,y\n")
    finally:
        watchdog.cancel()
    assert process.returncode == 1
    assert b"line 7: --live takes a scan in JSON" in log


def test_locate_imports_nothing_heavy(spawn):
    _, modules = imported(spawn, "locate", "site.vtrs", "test.csv")
    assert "llvmlite" in modules
    assert not modules & {"pandas", "sklearn", "matplotlib", "torch", "fastapi"}


@pytest.mark.parametrize("command", [("locate", "site.vtrs", "test.csv"), ("inspect", "site.vtrs")])
class TestOutputThatFails:
    @posix
    def test_a_closed_pipe_is_silent(self, spawn, command):
        process = spawn(*VTRS, *command)
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait(SECONDS) == 141

    @pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
    def test_a_full_disk_is_one_line(self, spawn, command):
        with open("/dev/full", "wb") as full:
            process = spawn(*VTRS, *command, stdout=full)
        assert process.communicate(timeout=SECONDS)[1] == b"Error: No space left on device\n"
        assert process.returncode == 4


@posix
def test_ctrl_c_leaves_nothing_behind(spawn, folder):
    os.mkfifo("scans")
    before = set(folder.iterdir())
    # A shell's background job inherits an ignored SIGINT.
    process = spawn(
        *(*VTRS, "locate", "site.vtrs", "scans", "-o", "fixes.csv"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with open("scans", "wb"):  # returns once the command is reading
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=SECONDS) == (b"", b"Interrupted.\n")
    assert process.returncode == 130
    assert set(folder.iterdir()) == before


def test_a_narrow_encoding_is_no_obstacle(spawn, survey, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    vf.fit(survey.replace(building="楼"), "knn").save("named.vtrs")
    assert b"\\u697c" in spawn(*VTRS, "inspect", "named.vtrs").communicate(timeout=SECONDS)[0]


@posix
def test_closed_streams_are_no_obstacle(spawn):
    command = ("fit", "survey.csv", "-o", "new.vtrs", "-m", "knn")
    assert spawn(*VTRS, *command, preexec_fn=lambda: os.closerange(0, 3)).wait(SECONDS) == 0
    assert vf.load("new.vtrs").method == "knn"


def test_fit_spares_the_file_on_standard_input(spawn):
    with open("survey.csv", "rb") as file:
        process = spawn(*VTRS, "fit", "-", "-o", "survey.csv", "--force", stdin=file)
    assert b"also an input" in process.communicate(timeout=SECONDS)[1]


@posix
def test_progress_is_drawn_on_a_terminal(spawn):
    ours, theirs = os.openpty()
    process = spawn(
        *VTRS, "fit", "survey.csv", "-o", "a.vtrs", "-m", "knn", "--json", stderr=theirs
    )
    os.close(theirs)
    screen = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
        while chunk := terminal.read(4096):
            screen += chunk
    assert b"reading" in screen
    assert b"100%" in screen
    assert json.loads(process.communicate(timeout=SECONDS)[0])["method"] == "knn"


class TestServe:
    @pytest.fixture(autouse=True)
    def _extra(self):
        pytest.importorskip("vtrs_fast.server", exc_type=ImportError)

    def test_it_answers_on_loopback(self, spawn, locator, later):
        process = spawn(*VTRS, "serve", "site.vtrs", "--port", "0", stdout=subprocess.DEVNULL)
        lines = (re.search(rb"http://127\.0\.0\.1:\d+", line) for line in process.stderr)
        address = next(filter(None, lines))[0].decode()
        body = json.dumps({"scan": later.scan(0)}).encode()
        request = Request(f"{address}/v1/locate", body, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=SECONDS) as response:
            assert json.load(response) == locator.locate(later.scan(0)).to_dict()

    def test_a_port_in_use_is_a_system_error(self, spawn):
        with socket.create_server(("127.0.0.1", 0)) as taken:
            process = spawn(*VTRS, "serve", "site.vtrs", "--port", str(taken.getsockname()[1]))
            message = process.communicate(timeout=SECONDS)[1]
        assert b"in use" in message
        assert b"Traceback" not in message
        assert process.returncode == 4

    def test_a_bad_model_is_refused(self, vtrs):
        Path("bad.vtrs").write_text("text")
        assert "bad.vtrs" in vtrs("serve", "bad.vtrs", "--port", 0, code=3).stderr


def test_a_model_and_a_json_scan_need_no_table_library(spawn, later):
    Path("scan.json").write_text(json.dumps(later.scan(0)))
    for arguments in (("inspect", "site.vtrs"), ("locate", "site.vtrs", "scan.json")):
        _, modules = imported(spawn, *arguments)
        assert "numpy" in modules
        assert "pyarrow" not in modules
