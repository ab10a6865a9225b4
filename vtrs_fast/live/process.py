"""Running the live app on uvicorn, tuned for thousands of open connections."""

import gc
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from logging import LogRecord
from typing import Any

import uvicorn

from vtrs_fast.live.app import Live
from vtrs_fast.live.events import STALL_SECONDS
from vtrs_fast.server.process import check_address, uvicorn_settings

_KEEP_ALIVE_SECONDS = 30  # This is longer than a phone waits between scans.
_MAX_WEBSOCKET_BYTES = 4096  # Clients send only a greeting.
_MAX_OPEN_FILES = 1 << 16
# A batch of requests holds fewer objects than this, so it does not trigger a garbage collection.
_GC_THRESHOLD_OBJECTS = 20_000
# uvicorn logs these for each websocket, with the client's address, and for each dropped viewer.
_ROUTINE_MESSAGES = (
    '"WebSocket ',
    "connection open",
    "connection closed",
    "connection rejected",
    "without completing response",
)


class _Server(uvicorn.Server):
    """A server that reports when it is listening, and ends the event streams when it stops."""

    def __init__(self, config: uvicorn.Config, on_ready: Callable[[int], None]) -> None:
        super().__init__(config)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if not self.started:
            return
        listeners = self.servers[0].sockets
        for listener in listeners:
            _drop_stalled_connections(listener)
        # Otherwise each full garbage collection would visit every module, while scans wait.
        gc.freeze()
        gc.set_threshold(_GC_THRESHOLD_OBJECTS)
        port = listeners[0].getsockname()[1]
        self._on_ready(port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.config.app.events.close()  # type: ignore[union-attr]
        await super().shutdown(sockets)


def run(app: Live, host: str, port: int, on_ready: Callable[[int], None]) -> None:
    """Serve until the process is told to stop. `on_ready(port)` is called once it is listening."""
    check_address(host, port)
    _raise_open_file_limit()
    settings: dict[str, Any] = uvicorn_settings() | {
        "ws": "websockets-sansio",
        "ws_max_size": _MAX_WEBSOCKET_BYTES,
        "ws_per_message_deflate": False,
        "timeout_keep_alive": _KEEP_ALIVE_SECONDS,
    }
    settings["log_config"]["handlers"]["default"]["filters"].append(_is_not_routine)
    server = _Server(uvicorn.Config(app, host, port, **settings), on_ready)
    with suppress(KeyboardInterrupt):  # uvicorn raises it again after a clean shutdown.
        server.run()


def _is_not_routine(record: LogRecord) -> bool:
    return not any(text in str(record.msg) for text in _ROUTINE_MESSAGES)


def _drop_stalled_connections(listener: socket.socket) -> None:
    """Have Linux close a connection whose client takes no data, such as a phone that has left."""
    if sys.platform == "linux":
        with suppress(OSError):
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALL_SECONDS * 1000)


def _raise_open_file_limit() -> None:
    """Allow a connection for each device. The usual soft limit is only 1,024 open files."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MAX_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _MAX_OPEN_FILES)
        if soft != resource.RLIM_INFINITY and soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
