"""Running the service on uvicorn, in one process or in several."""

import json
import os
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from logging import LogRecord
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI
from uvicorn.config import LOGGING_CONFIG

from vtrs_fast._util.files import StrPath
from vtrs_fast.errors import InputError
from vtrs_fast.locator.loading import load
from vtrs_fast.server.app import create_app
from vtrs_fast.server.metrics import SHARED_FOLDER_VARIABLE
from vtrs_fast.server.schema import Limits

# uvicorn passes no arguments to a worker, so those of `create_app` travel in this variable.
_ARGUMENTS_VARIABLE = "_VTRS_WORKER_APP"
# A shutdown waits this long for open requests. Otherwise a stalled client could block it for ever.
_SHUTDOWN_SECONDS = 3
# A worker on a busy machine starts slowly, and must not be taken for dead.
_WORKER_START_SECONDS = 60


def serve(
    path: StrPath,
    host: str = "127.0.0.1",
    port: int = 8000,
    workers: int = 1,
    *,
    max_body_bytes: int = Limits.max_body_bytes,
    max_scans: int = Limits.max_scans,
) -> None:
    """Serve a model file over HTTP, until the process gets SIGTERM or Ctrl-C.

    This is what `vtrs serve` runs. To add the service to an app of your own, use `create_app`.

    Parameters
    ----------
    path : str or path
        The model file. When it is replaced, the new model is loaded without a restart.
    host : str, default "127.0.0.1"
        The address to listen on. "0.0.0.0" opens the service, which has no authentication, to
        the network.
    port : int, default 8000
        The port to listen on. 0 picks a free one.
    workers : int, default 1
        The number of processes. Each worker imports the main script again, so call `serve` under
        `if __name__ == "__main__":`.
    max_body_bytes : int, default 4 MiB
        A larger request is refused with status 413.
    max_scans : int, default 10,000
        A request with more scans is refused with status 422.

    Returns
    -------
    None
        It returns only when the service has stopped.

    Raises
    ------
    ModelFileError
        If the file is damaged, is not a model, or is from a newer release.

    Examples
    --------
    >>> from vtrs_fast.server import serve
    >>> serve("site.vtrs", port=8080, workers=2)  # doctest: +SKIP
    """
    if workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    check_address(host, port)
    limits = asdict(Limits(max_body_bytes, max_scans))
    if workers == 1:
        run(create_app(path, **limits), host, port)
        return
    # A bad file fails here, before any worker starts. The workers also find the kernels compiled.
    load(path).warmup()
    arguments = json.dumps({"model": os.fspath(path), **limits})
    with (
        TemporaryDirectory(prefix="vtrs-metrics-") as folder,
        _environment({_ARGUMENTS_VARIABLE: arguments, SHARED_FOLDER_VARIABLE: folder}),
    ):
        run(f"{__name__}:worker_app", host, port, workers)


def check_address(host: str, port: int) -> None:
    """Refuse an address that is impossible, or that would open the service by accident."""
    if not 0 <= port <= 65535:
        raise InputError(f"port must be from 0 to 65535, not {port}")
    if not host:  # A socket would take an empty host to mean every address.
        raise InputError("host is empty: give 127.0.0.1, or 0.0.0.0 for every address")


def run(app: FastAPI | str, host: str, port: int, workers: int = 1) -> None:
    """Run an app. A string is the import path of a function that creates the app."""
    is_factory = isinstance(app, str)
    uvicorn.run(
        app, factory=is_factory, host=host, port=port, workers=workers, **uvicorn_settings()
    )


def uvicorn_settings() -> dict[str, Any]:
    """The keywords for `uvicorn.Config` that `vtrs serve` and `vtrs live` have in common."""
    log_config: dict[str, Any] = deepcopy(LOGGING_CONFIG)
    log_config["loggers"]["vtrs_fast"] = log_config["loggers"]["uvicorn"]
    log_config["handlers"]["default"]["filters"] = [_is_not_a_cancellation]
    return {
        "log_config": log_config,
        # The access log and websockets would log URLs, where a client may put a scan by mistake.
        "access_log": False,
        "ws": "none",
        "proxy_headers": False,  # Nothing here reads the client's address.
        "timeout_worker_healthcheck": _WORKER_START_SECONDS,
        "timeout_graceful_shutdown": _SHUTDOWN_SECONDS,
    }


def _is_not_a_cancellation(record: LogRecord) -> bool:
    """A log filter that drops the traceback of each request that a shutdown cuts off."""
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


def worker_app() -> FastAPI:
    """Create the app of one worker process. uvicorn calls this by name."""
    return create_app(**json.loads(os.environ[_ARGUMENTS_VARIABLE]))


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    """Set environment variables for the duration of a block."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)
