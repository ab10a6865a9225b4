"""Running the app on uvicorn."""

import json
import os
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from logging import LogRecord
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.config import LOGGING_CONFIG

from vtrs_fast._util.files import StrPath
from vtrs_fast.errors import InputError
from vtrs_fast.locator.locator import load
from vtrs_fast.server.app import create_app
from vtrs_fast.server.metrics import SHARED_FOLDER
from vtrs_fast.server.schema import Limits

_WORKER_APP = "_VTRS_WORKER_APP"  # uvicorn hands a worker nothing but its environment
_GRACE_SECONDS = 3  # for the requests under way at a stop; a stalled client would take for ever


def serve(
    path: StrPath,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    *,
    max_body_bytes: int = Limits.max_body_bytes,
    max_scans: int = Limits.max_scans,
) -> None:
    """Serve a model file until the process is told to stop. Port 0 picks a free one.

    Workers start as new processes, so a script calls this under `if __name__ == "__main__":`.
    """
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    check_address(host, port)
    limits = vars(Limits(max_body_bytes, max_scans))
    if workers == 1:
        run(create_app(path, **limits), host, port)
        return
    load(path).warmup()  # a bad file fails here, and the workers find the kernels compiled
    arguments = json.dumps({"model": os.fspath(path), **limits})
    with (
        TemporaryDirectory(prefix="vtrs-metrics-") as folder,
        _environment({_WORKER_APP: arguments, SHARED_FOLDER: folder}),
    ):
        run(f"{__name__}:worker_app", host, port, workers)


def check_address(host: str, port: int) -> None:
    if not 0 <= port <= 65535:
        raise InputError(f"port must be from 0 to 65535, not {port}")
    if not host:  # sockets would take that for every address
        raise InputError("host is empty: give 127.0.0.1, or 0.0.0.0 for every address")


def run(app: FastAPI | str, host: str, port: int, workers: int = 1) -> None:
    """Run an app, or the factory with this import path."""
    is_factory = isinstance(app, str)
    uvicorn.run(app, factory=is_factory, host=host, port=port, workers=workers, **settings())


def settings() -> dict[str, Any]:
    """For `uvicorn.Config`."""
    log_config: dict[str, Any] = deepcopy(LOGGING_CONFIG)
    log_config["loggers"]["vtrs_fast"] = log_config["loggers"]["uvicorn"]
    log_config["handlers"]["default"]["filters"] = [_is_no_cancellation]
    return {
        "log_config": log_config,
        # Both would log URLs, where a mistaken client could have put a scan.
        "access_log": False,
        "ws": "none",
        "proxy_headers": False,  # nothing here reads the client's address
        "timeout_worker_healthcheck": 60,  # a worker on a busy machine starts slowly
        "timeout_graceful_shutdown": _GRACE_SECONDS,
    }


def _is_no_cancellation(record: LogRecord) -> bool:
    """uvicorn says how many requests a stop cut off, and would add a traceback for each."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


def worker_app() -> FastAPI:
    return create_app(**json.loads(os.environ[_WORKER_APP]))


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
