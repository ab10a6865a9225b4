"""Running the live app on uvicorn."""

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
from vtrs_fast.server.process import check_address, settings

_KEEP_ALIVE_SECONDS = 30  # longer than a phone waits between scans
_OBJECTS_A_COLLECTION = 20_000  # more than a batch of requests holds, so that it sets off none
_MOST_FILES = 1 << 16


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, ready: Callable[[int], None]) -> None:
        super().__init__(config)
        self._ready = ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            for listener in self.servers[0].sockets:
                _drop_stalled_connections(listener)
            gc.freeze()  # or each full collection walks through every module, while scans wait
            gc.set_threshold(_OBJECTS_A_COLLECTION)
            self._ready(self.servers[0].sockets[0].getsockname()[1])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.config.app.events.close()  # type: ignore[union-attr]
        await super().shutdown(sockets)


def run(app: Live, host: str, port: int, ready: Callable[[int], None]) -> None:
    """Serve until the process is told to stop. `ready(port)` is called once it listens."""
    check_address(host, port)
    _allow_connections()
    options: Any = settings() | {
        "ws": "websockets-sansio",
        "ws_max_size": 4096,
        "ws_per_message_deflate": False,
        "timeout_keep_alive": _KEEP_ALIVE_SECONDS,
    }
    options["log_config"]["handlers"]["default"]["filters"].append(_is_news)
    with suppress(KeyboardInterrupt):  # which uvicorn raises again, once it has stopped
        _Server(uvicorn.Config(app, host, port, **options), ready).run()


def _is_news(record: LogRecord) -> bool:
    """uvicorn tells of each websocket, with its address, and of each viewer that is dropped."""
    chatter = ('"WebSocket ', "connection open", "connection closed", "connection rejected")
    return not any(words in str(record.msg) for words in (*chatter, "without completing response"))


def _drop_stalled_connections(listener: socket.socket) -> None:
    """Or one that is never read stays open for good, and a phone that left keeps its place."""
    if sys.platform == "linux":
        with suppress(OSError):
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, STALL_SECONDS * 1000)


def _allow_connections() -> None:
    """Each device may keep one open, and the usual soft limit is 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, _MOST_FILES)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
