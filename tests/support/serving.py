"""A server in a process of its own, on a free loopback port."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

_START_SECONDS = 180


class Server(NamedTuple):
    port: int
    process: subprocess.Popen
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


@contextmanager
def running(code, *arguments, workers=1):
    """Run Python code that starts uvicorn on port 0, and wait until each worker is up."""
    with TemporaryDirectory() as folder, open(Path(folder, "log"), "wb") as output:
        command = [sys.executable, "-c", code, *map(str, arguments)]
        root = Path(__file__).resolve().parents[2]
        process = subprocess.Popen(command, cwd=root, stdout=output, stderr=output)
        try:
            log = Path(output.name)
            yield Server(_port_once_ready(process, log, workers), process, log)
        finally:
            _stop(process)


def _port_once_ready(process, log, workers):
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        text = log.read_text()
        address = re.search(r"running on http://127\.0\.0\.1:(\d+)", text)
        if address and text.count("startup complete") >= workers:
            return int(address[1])
        time.sleep(0.05)
    raise RuntimeError(f"the server did not start:\n{log.read_text()}")


def _stop(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        for worker in psutil.Process(process.pid).children():
            worker.kill()
        process.kill()
        process.wait()
        raise
