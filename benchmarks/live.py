"""A bounded load on `vtrs live`, on loopback: `python -m benchmarks.live`.

Each device keeps a connection, and sends its next scan on time whether or not others are answered.
Rounds in which the scans go to our route, to FIND3's, and to an empty endpoint take turns. Viewers
read the events throughout.
"""

import argparse
import json
import resource
import selectors
import socket
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

import vtrs_fast as vf
from benchmarks.load import BARE, Bare, body_of
from benchmarks.markdown import table
from tests.support.serving import running
from tests.support.sites import DATA, site

TOKEN = "onlyforthisbenchmark"
DEVICES, FIND3 = "/v1/devices/", "/data"
TITLES = {DEVICES: "`/v1/devices/{name}`", FIND3: "FIND3's `/data`", BARE: "empty bare ASGI route"}
_BODIES = 2000  # distinct ones, which the devices go through in the log's order
_MEGABYTE = 1e6


def serve_with_an_empty_endpoint(model, devices):
    from vtrs_fast.live.app import Live
    from vtrs_fast.live.process import run

    app, bare = Live(model, TOKEN, max_devices=int(devices)), Bare()

    class Both:  # the empty one pays for neither the guard nor the routing
        events = app.events

        async def __call__(self, scope, receive, send):
            await (bare if scope.get("path") == BARE else app)(scope, receive, send)

    run(Both(), "127.0.0.1", 0, lambda port: None)


def _head(method, path):
    return (
        f"{method} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n".encode()
    )


class _Device:
    def __init__(self, number, connection):
        self.number, self.connection, self.received = number, connection, b""
        record = f'{{"f":"{TOKEN}","d":"d{number}","s":{{"wifi":%b}}}}'.encode()
        self.forms = {
            DEVICES: (_head("POST", f"{DEVICES}d{number}"), b'{"scan":%b}'),
            FIND3: (_head("POST", FIND3), record),
            BARE: (_head("POST", BARE), b'{"scan":%b}'),
        }
        self.waiting = deque()  # each request that is due, with its time; the first has been sent
        self.answers = []  # of the first device only

    def request(self, path, scan):
        head, form = self.forms[path]
        return b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body := form % scan), body)


class _Viewer:
    def __init__(self, connection):
        self.connection, self.events = connection, 0


class Crowd:
    def __init__(self, stack, port, devices, viewers, scans, interval):
        def connect():
            return stack.enter_context(socket.create_connection(("127.0.0.1", port)))

        self.selector = stack.enter_context(selectors.DefaultSelector())
        self.devices = [_Device(number, connect()) for number in range(devices)]
        self.viewers = [_Viewer(connect()) for _ in range(viewers)]
        for each in (*self.devices, *self.viewers):
            self.selector.register(each.connection, selectors.EVENT_READ, each)
        for viewer in self.viewers:
            viewer.connection.sendall(_head("GET", "/v1/events") + b"\r\n")
        self.scans, self.interval, self.turns = scans, interval, dict.fromkeys(TITLES, 0)

    def round(self, path, turns):
        """Each device sends this many scans. Gives the seconds that each took, once due."""
        count, latencies, sent = len(self.devices), [], 0
        began, step = time.perf_counter(), self.interval / count
        while len(latencies) < turns * count:
            while sent < turns * count and began + sent * step <= time.perf_counter():
                turn, device = self.turns[path] + sent // count, self.devices[sent % count]
                request = device.request(path, self.scans[(device.number + turn) % len(self.scans)])
                device.waiting.append((time.perf_counter(), request))
                if len(device.waiting) == 1:
                    device.connection.sendall(request)
                sent += 1
            wait = began + sent * step - time.perf_counter() if sent < turns * count else 30
            if not (ready := self.selector.select(max(wait, 0))) and wait == 30:
                raise TimeoutError("the server stopped answering")
            for key, _ in ready:
                self._receive(key.data, path, latencies)
        self.turns[path] += turns
        return latencies

    def _receive(self, client, path, latencies):
        if not (received := client.connection.recv(1 << 18)):
            raise ConnectionError("the server closed a connection")
        if isinstance(client, _Viewer):
            client.events += received.count(b"}\n")
            return
        client.received += received
        if (body := body_of(client.received)) is not None:
            latencies.append(time.perf_counter() - client.waiting.popleft()[0])
            client.received = b""
            assert path != FIND3 or b'"success":true' in body, body
            if path == DEVICES and client.number == 0:
                client.answers.append(json.loads(body))
            if client.waiting:
                client.connection.sendall(client.waiting[0][1])


def measure(locator, log, devices, viewers, interval, rounds, turns):
    """Each endpoint's rate, p50, p99 and CPU; each round's memory; the share of fixes seen."""
    rows = range(min(len(log), _BODIES))
    scans = [json.dumps(log.scan(row), separators=(",", ":")).encode() for row in rows]
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, devices + viewers + 1024), most))
    latencies, spent = {path: [] for path in TITLES}, {path: np.zeros(2) for path in TITLES}
    code = "import sys, benchmarks.live as b; b.serve_with_an_empty_endpoint(*sys.argv[1:])"
    with TemporaryDirectory() as folder, ExitStack() as stack:
        locator.warmup(tracking=True)  # or the server would compile, and keep that memory
        locator.save(model := Path(folder, "model.vtrs"))
        server = stack.enter_context(running(code, model, devices))
        process = psutil.Process(server.process.pid)
        memory = [process.memory_info().rss]
        crowd = Crowd(stack, server.port, devices, viewers, scans, interval)

        def clocks():
            return np.array([time.perf_counter(), sum(process.cpu_times()[:2])])

        crowd.round(DEVICES, 1)
        for _ in range(rounds):
            for path in TITLES:
                began = clocks()
                latencies[path] += crowd.round(path, turns)
                spent[path] += clocks() - began
            memory.append(process.memory_info().rss)
    for turn, answer in enumerate(crowd.devices[0].answers):  # a status is the scan's own
        single = locator.locate(log.scan(rows[turn % len(rows)]))
        assert (answer["status"], answer["unknown_aps"]) == (single.status, single.unknown_aps)
    timings = {
        path: (
            len(times) / spent[path][0],
            *np.percentile(times, [50, 99]),
            spent[path][1] / len(times),
        )
        for path, times in latencies.items()
    }
    fixes = (crowd.turns[DEVICES] + crowd.turns[FIND3]) * devices
    seen = min(viewer.events for viewer in crowd.viewers) / fixes
    return timings, memory, seen


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", default="mall" if DATA.is_dir() else "simulated")
    parser.add_argument("--devices", type=int, default=5000)
    parser.add_argument("--viewers", type=int, default=10)
    parser.add_argument(
        "--interval", type=float, default=2, help="seconds between a device's scans"
    )
    parser.add_argument("--rounds", type=int, default=6, help="for each endpoint")
    parser.add_argument("--turns", type=int, default=5, help="scans of each device in a round")
    options = vars(parser.parse_args(arguments))
    if (name := options.pop("site")) == "simulated":
        train, log = vf.simulate(), vf.simulate(walks_per_floor=20, visit=1)
    else:
        train, log = site(name)
    timings, memory, seen = measure(vf.fit(train), log, **options)
    print(
        f"{name}, {len(log.readings.aps) / len(log):.0f} APs a scan, "
        f"{options['devices']:,} devices, a scan every {options['interval']:g} s, "
        f"{options['viewers']} viewers\n"
    )
    rows = [
        (
            TITLES[path],
            f"{rate:,.0f}",
            f"{p50 * 1e3:.2f} ms",
            f"{p99 * 1e3:.2f} ms",
            f"{cpu * 1e6:.0f} µs",
        )
        for path, (rate, p50, p99, cpu) in timings.items()
    ]
    print(table(("Endpoint", "Scans a second", "p50", "p99", "Server CPU a scan"), rows))
    sizes = ", ".join(f"{size / _MEGABYTE:.0f}" for size in memory)
    print(f"\nMegabytes, at the start and after each round: {sizes}")
    print(f"Each viewer saw at least {seen:.1%} of the fixes.")


if __name__ == "__main__":
    main()
