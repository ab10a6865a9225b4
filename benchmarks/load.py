"""A bounded load run on loopback: `python -m benchmarks.load`.

One worker serves `/v1/locate` and two endpoints that read the same body and answer `{}`: one as
FastAPI users write it, and one as a bare ASGI route, which is the least that the app can do. They
take turns in short rounds, so a drift in the machine's speed falls on all three.
"""

import argparse
import json
import re
import selectors
import socket
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import vtrs_fast as vf
from benchmarks.markdown import table
from tests.support.serving import running
from tests.support.sites import DATA, SITES, site

LOCATE, EMPTY, BARE = "/v1/locate", "/empty", "/bare"
TITLES = {LOCATE: "`/v1/locate`", EMPTY: "empty FastAPI endpoint", BARE: "empty bare ASGI route"}
_ROUND_SECONDS = 0.25
_LENGTH = re.compile(rb"content-length: (\d+)")


class Bare:
    async def __call__(self, scope, receive, send):
        while (await receive()).get("more_body"):
            pass
        headers = [(b"content-type", b"application/json"), (b"content-length", b"2")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": b"{}"})


def serve_with_empty_endpoints(model):
    from fastapi import Request, Response

    from vtrs_fast.server import create_app
    from vtrs_fast.server.process import run

    async def empty(request: Request):
        await request.body()
        return Response(b"{}", media_type="application/json")

    app = create_app(model)
    locate = app.router.routes[0]
    app.add_route(BARE, Bare(), methods=["POST"])
    app.add_api_route(EMPTY, empty, methods=["POST"])
    # Ahead of ours, so that they never pay more for routing than it does.
    app.router.routes[:] = [*app.router.routes[-2:], locate]
    run(app, "127.0.0.1", 0)


def _request(path, body):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def body_of(response):
    """The body of a successful response, or None while some of it is still to come."""
    head, end, body = response.partition(b"\r\n\r\n")
    if not end or len(body) < int(_LENGTH.search(head)[1]):
        return None
    if not head.startswith(b"HTTP/1.1 200"):
        raise RuntimeError(f"the server answered {response!r}")
    return body


def load(port, requests, connections, seconds):
    """Keep a request in flight on each connection. Give the latencies and the answers."""
    latencies, answers, turns = [], {}, cycle(range(len(requests)))

    def ask(connection, state):
        state[:] = next(turns), time.perf_counter(), b""
        connection.sendall(requests[state[0]])

    with selectors.DefaultSelector() as selector, ExitStack() as stack:
        for _ in range(connections):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            selector.register(connection, selectors.EVENT_READ, [])
        deadline = time.perf_counter() + seconds
        for key in selector.get_map().values():
            ask(key.fileobj, key.data)
        while selector.get_map():
            if not (ready := selector.select(30)):
                raise TimeoutError("the server stopped answering")
            for (connection, _, _, state), _ in ready:
                if not (received := connection.recv(1 << 16)):
                    raise ConnectionError("the server closed a connection")
                state[2] += received
                if (body := body_of(state[2])) is not None:
                    now = time.perf_counter()
                    latencies.append(now - state[1])
                    answers[state[0]] = body
                    if now < deadline:
                        ask(connection, state)
                    else:
                        selector.unregister(connection)
    return latencies, answers


def measure(locator, scans, connections, seconds):
    """For each endpoint: requests a second, p50, p99, and the server's CPU seconds a request."""
    bodies = [json.dumps({"scan": scan}).encode() for scan in scans]
    requests = {path: [_request(path, body) for body in bodies] for path in TITLES}
    latencies = {path: [] for path in TITLES}
    spent = {path: np.zeros(2) for path in TITLES}
    code = "import sys, benchmarks.load as b; b.serve_with_empty_endpoints(sys.argv[1])"
    with TemporaryDirectory() as folder:
        locator.save(model := Path(folder, "model.vtrs"))
        with running(code, model) as server:
            process = psutil.Process(server.process.pid)

            def clocks():
                return np.array([time.perf_counter(), sum(process.cpu_times()[:2])])

            for path in TITLES:
                load(server.port, requests[path], connections, _ROUND_SECONDS)
            for _ in range(max(1, round(seconds / _ROUND_SECONDS))):
                for path in TITLES:
                    began = clocks()
                    times, answers = load(server.port, requests[path], connections, _ROUND_SECONDS)
                    spent[path] += clocks() - began
                    latencies[path] += times
                    if path == LOCATE:
                        for row, answer in answers.items():
                            assert json.loads(answer) == locator.locate(scans[row]).to_dict()
    return {
        path: (
            len(times) / spent[path][0],
            *np.percentile(times, [50, 99]),
            spent[path][1] / len(times),
        )
        for path, times in latencies.items()
    }


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    default = "ujiindoorloc" if DATA.is_dir() else "simulated"
    parser.add_argument("--site", default=default, choices=[*SITES, "simulated"])
    parser.add_argument("--method", default="graded")
    parser.add_argument("--connections", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=4, help="for each endpoint")
    options = parser.parse_args(arguments)
    simulated = options.site == "simulated"
    train, test = (vf.simulate(), vf.simulate(visit=1)) if simulated else site(options.site)
    scans = [test.scan(row) for row in range(len(test))]
    results = measure(vf.fit(train, options.method), scans, options.connections, options.seconds)
    print(f"{options.site}, {options.method}, one worker, {options.connections} connections\n")
    rows = []
    for path, (rate, p50, p99, cpu) in results.items():
        share = "" if path == LOCATE else f"{results[LOCATE][0] / rate:.0%}"
        times = (f"{p50 * 1e3:.2f} ms", f"{p99 * 1e3:.2f} ms", f"{cpu * 1e6:.0f} µs")
        rows.append((TITLES[path], f"{rate:,.0f}", *times, share))
    header = ("Endpoint", "Requests a second", "p50", "p99", "Server CPU a request", "Our share")
    print(table(header, rows))


if __name__ == "__main__":
    main()
