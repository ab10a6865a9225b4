"""The service as a real process on loopback."""

import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from threading import Event

import psutil
import pytest

from tests.support.serving import running

VTRS = "from vtrs_fast.cli import main; main()"
# No schema can say that two lists are equally long, or that a state is one that the service gave.
SCHEMATHESIS = """
import re, schemathesis, schemathesis.cli

@schemathesis.hook
def filter_failure(context, failure, case, response):
    beyond_schemas = re.search(r"entries, for \\d+ scans|the state is damaged", response.text)
    return not (beyond_schemas and type(failure).__name__ == "RejectedPositiveData")

schemathesis.cli.schemathesis()
"""


def connect(server):
    return closing(HTTPConnection("127.0.0.1", server.port, timeout=60))


def ask(server, path="/v1/locate", body=None):
    """The status and body of one request, on a new connection."""
    with connect(server) as connection:
        connection.request("GET" if body is None else "POST", path, body)
        response = connection.getresponse()
        return response.status, response.read().decode()


def one(scan):
    return json.dumps({"scan": scan})


@pytest.fixture(scope="module")
def server(locator, tmp_path_factory):
    locator.save(path := tmp_path_factory.mktemp("served") / "site.vtrs")
    with running(VTRS, "serve", path, "--port", 0) as server:
        yield server


def test_it_listens_on_loopback_only(server, locator, scans):
    sockets = psutil.Process(server.process.pid).net_connections()
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
    assert json.loads(ask(server, body=one(scans[0]))[1]) == locator.locate(scans[0]).to_dict()


def test_a_declared_length_over_the_limit_is_refused_unread(server):
    with connect(server) as connection:
        connection.request("POST", "/v1/locate", headers={"Content-Length": 1 << 30})
        assert connection.getresponse().status == 413


def test_a_chunked_body_is_refused_once_it_passes_the_limit(server, scans):
    body = one(scans[0]).encode()
    assert ask(server, body=iter([body[:9], body[9:]])) == ask(server, body=body)
    with connect(server) as connection:
        connection.putrequest("POST", "/v1/locate")
        connection.putheader("Transfer-Encoding", "chunked")
        connection.endheaders()
        for _ in range(65):  # and the last chunk never comes
            connection.send(b"10000\r\n" + b" " * 0x10000 + b"\r\n")
        response = connection.getresponse()
        assert response.status == 413
        assert b"4,194,304 bytes" in response.read()


def test_nothing_about_a_scan_is_logged(server, scans):
    before = server.log.read_text()
    ap = next(iter(scans[0]))
    fix = json.loads(ask(server, body=one(scans[0]))[1])
    for body in (one({ap: 7}), one({ap: "loud"}), one(scans[0])[:-3], json.dumps(scans[0])):
        assert ask(server, body=body)[0] in (400, 422)
    assert ask(server, f"/v1/locate?{ap}=-51")[0] == 405
    assert ask(server, f"/{ap}")[0] == 404
    with socket.create_connection(("127.0.0.1", server.port)) as leaver:
        leaver.sendall(b"POST /v1/locate HTTP/1.1\r\nHost: a\r\nContent-Length: 999\r\n\r\n")
        leaver.sendall(one(scans[0])[:40].encode())
    metrics = ask(server, "/metrics")[1]
    assert server.log.read_text() == before
    assert not any(secret in metrics for secret in (ap, fix["label"], str(fix["x"])))


@pytest.mark.slow
def test_the_openapi_page_tells_the_truth(server, tmp_path):
    pytest.importorskip("schemathesis")
    command = [sys.executable, "-c", SCHEMATHESIS, "run"]
    options = ["--checks=all", "--max-examples=40", "--seed=1", "--suppress-health-check=all"]
    run = subprocess.run(
        [*command, f"{server.url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Tested: 5" in run.stdout


@pytest.mark.slow
def test_workers_reload_without_loss_and_share_their_counts(
    model_file, locator, moved, scans, counts, eventually
):
    old, new = (each.locate(scans[0]).x for each in (locator, moved))
    with running(VTRS, "serve", model_file, "--port", 0, "--workers", 2, workers=2) as server:
        stop, answers = Event(), []

        def keep_asking():
            while not stop.is_set():
                status, text = ask(server, body=one(scans[0]))
                assert status == 200
                answers.append(json.loads(text)["x"])
                time.sleep(0.002)

        def reloads():
            return counts(ask(server, "/metrics")[1], "vtrs_model_reloads_total")

        with ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(keep_asking) for _ in range(4)]
            try:
                eventually(lambda: len(answers) > 20)
                model_file.with_name("bad").write_bytes(b"not a model")
                model_file.with_name("bad").replace(model_file)
                eventually(lambda: reloads() == {"refused": 2})
                assert set(answers) == {old}
                moved.save(model_file)
                eventually(lambda: reloads() == {"refused": 2, "loaded": 2})
                eventually(lambda: answers[-20:] == [new] * 20)
            finally:
                stop.set()
        for client in clients:
            client.result()
        assert set(answers) == {old, new}
        for _ in range(6):
            total = counts(ask(server, "/metrics")[1], "vtrs_request_seconds_count")
            assert total == {"200 scan": len(answers)}
        assert "Keeping the old model" in server.log.read_text()
    assert server.process.returncode == 0


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_ends_the_requests_under_way_and_waits_for_no_stalled_client(
    model_file, scans, workers, stop
):
    def request(body):
        return b"POST /v1/locate HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n%b" % (
            len(body),
            body,
        )

    small, large = (
        request(one(scans[0]).encode()),
        request(json.dumps({"scans": [{}] * 9999}).encode()),
    )
    options = ("--port", 0, "--workers", workers)
    with (
        running(VTRS, "serve", model_file, *options, workers=workers) as server,
        ExitStack() as stack,
    ):

        def client(data):
            connection = stack.enter_context(
                socket.create_connection(("127.0.0.1", server.port), 2)
            )
            with suppress(TimeoutError):
                connection.sendall(data)
            return connection

        client(b"")
        client(small[:20])
        client(small[:-5])
        client(large * 20)  # and never reads the answers
        prompt = client(small[:-5])
        time.sleep(0.5)
        server.process.send_signal(stop)
        time.sleep(1)
        prompt.sendall(small[-5:])
        assert prompt.recv(12) == b"HTTP/1.1 200"
        server.process.wait(15)
        assert "Traceback" not in server.log.read_text()
