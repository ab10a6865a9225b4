"""A plain ASGI endpoint: FastAPI's own parsing would cost more than a fix."""

import logging
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from time import perf_counter
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar
from msgspec.json import encode
from starlette.types import Receive, Scope, Send

from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.server.metrics import Metrics
from vtrs_fast.server.parsing import MalformedError
from vtrs_fast.server.schema import Limits, Problem

_INLINE_BYTES = 16 << 10  # less work than handing it to a thread
_JSON = (b"content-type", b"application/json")

_log = logging.getLogger(__name__)
_turns: RunVar[CapacityLimiter] = RunVar("vtrs_turns")
_T = TypeVar("_T")


class BusyError(InputError):
    """A good request for which there is no room now."""


_CODES = {MalformedError: 400, LimitError: 413, BusyError: 429}


class Endpoint(ABC):
    """Reads a body, times its answer, and turns errors into refusals."""

    def __init__(self, limits: Limits, metrics: Metrics) -> None:
        self._limits, self._metrics = limits, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, form, code = perf_counter(), "unknown", 200
        try:
            body = await _read(scope, receive, self._limits.max_body_bytes)
            form, request = await self._understood(body, scope)
            answer = await self._answer(form, request)
        except InputError as error:
            code, answer = self._refusal(_CODES.get(type(error), 422), str(error))
        except Exception as error:
            log_failure("Locating", error)
            code, answer = self._refusal(500, "the service failed; its log says where")
        self._metrics.requests(form, code).observe(perf_counter() - began)
        headers = [_JSON, (b"content-length", b"%d" % len(answer))]
        await send({"type": "http.response.start", "status": code, "headers": headers})
        await send({"type": "http.response.body", "body": answer})

    def _refusal(self, code: int, cause: str) -> tuple[int, bytes]:
        return code, encode(Problem(cause))

    @abstractmethod
    async def _understood(self, body: bytes, scope: Scope) -> tuple[str, Any]:
        """The request's form, for the metrics, and its parts."""

    @abstractmethod
    async def _answer(self, form: str, request: Any) -> bytes: ...


def log_failure(work: str, error: BaseException) -> None:
    # Its message may quote the scan, so it must reach neither our log nor the host's.
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("%s failed with %s at\n%s", work, type(error).__name__, frames)


async def _read(scope: Scope, receive: Receive, limit: int) -> bytes:
    """The body. A chunked one declares no length, so it is counted too."""
    declared = 0
    for name, value in scope["headers"]:
        if name == b"content-length" and value.isdigit():
            declared = int(value)
    chunks, size = [], 0
    while declared <= limit and size <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            # A host's middleware fails on a request that gets no answer, even if nobody listens.
            raise MalformedError("the client left before the body was whole")
        chunks.append(message.get("body", b""))
        size += len(chunks[-1])
        if size <= limit and not message.get("more_body"):
            return b"".join(chunks)
    raise LimitError(f"the body is over the limit of {limit:,} bytes")


def runner_for(body: bytes) -> Any:
    """What runs work on this body: the event loop itself, if that is brief."""
    return _inline if len(body) <= _INLINE_BYTES else in_thread


async def _inline(work: Callable[..., _T], *arguments: Any) -> _T:
    return work(*arguments)


async def in_thread(work: Callable[..., _T], *arguments: Any) -> _T:
    """Batches take turns on one thread, so the event loop has one rival for the GIL at most."""
    if (turns := _turns.get(None)) is None:
        _turns.set(turns := CapacityLimiter(1))
    return await to_thread.run_sync(work, *arguments, limiter=turns)
