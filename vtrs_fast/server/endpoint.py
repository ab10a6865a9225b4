"""The base of the routes that take scans.

They are plain ASGI apps, because FastAPI's parsing of a request takes longer than locating a scan.
"""

import logging
import traceback
from abc import ABC, abstractmethod
from time import perf_counter
from typing import Generic, TypeVar

from msgspec.json import encode
from starlette.types import Receive, Scope, Send

from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.server.metrics import Metrics
from vtrs_fast.server.model_source import ModelSource
from vtrs_fast.server.parsing import MalformedError
from vtrs_fast.server.schema import Limits, Problem

_JSON_HEADER = (b"content-type", b"application/json")

_log = logging.getLogger(__name__)

_Request = TypeVar("_Request")


class BusyError(InputError):
    """A valid request that is refused for now, because the server is at a limit."""


# Any other `InputError` gets 422.
_STATUS_CODES = {MalformedError: 400, LimitError: 413, BusyError: 429}


class Endpoint(ABC, Generic[_Request]):
    """Reads a request's body, times the answer, and turns errors into HTTP status codes.

    A subclass provides `_parse` and `_answer`. It refuses a request by raising `InputError`.
    """

    def __init__(self, limits: Limits, metrics: Metrics) -> None:
        self._limits = limits
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = perf_counter()
        form = "unknown"
        try:
            body = await _read_body(scope, receive, self._limits.max_body_bytes)
            form, request = await self._parse(body, scope)
            answer = await self._answer(request)
            code = 200
        except InputError as error:
            code, answer = self._error_response(_STATUS_CODES.get(type(error), 422), str(error))
        except Exception as error:
            log_failure("Locating", error)
            code, answer = self._error_response(500, "the service failed; its log says where")
        self._metrics.request_seconds(form, code).observe(perf_counter() - start)
        headers = [_JSON_HEADER, (b"content-length", b"%d" % len(answer))]
        await send({"type": "http.response.start", "status": code, "headers": headers})
        await send({"type": "http.response.body", "body": answer})

    @abstractmethod
    async def _parse(self, body: bytes, scope: Scope) -> tuple[str, _Request]:
        """The request's `form` label for the metrics, and the argument for `_answer`."""

    @abstractmethod
    async def _answer(self, request: _Request) -> bytes:
        """The body of the response, in JSON."""

    def _error_response(self, code: int, cause: str) -> tuple[int, bytes]:
        """The status code and the body of the response to a request that failed."""
        return code, encode(Problem(cause))


class ModelEndpoint(Endpoint[_Request]):
    """An endpoint that answers with the service's current model."""

    def __init__(self, source: ModelSource, limits: Limits, metrics: Metrics) -> None:
        super().__init__(limits, metrics)
        self._source = source


def log_failure(activity: str, error: BaseException) -> None:
    """Log an unexpected error's type and stack. Its message is left out, as it may quote a scan."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    _log.error("%s failed with %s at\n%s", activity, type(error).__name__, frames)


async def _read_body(scope: Scope, receive: Receive, max_bytes: int) -> bytes:
    """Read a request's body, and stop as soon as it is known to be too large."""
    for name, value in scope["headers"]:
        if name == b"content-length" and value.isdigit() and int(value) > max_bytes:
            raise _too_large(max_bytes)
    # A chunked body declares no length, so the bytes are also counted as they arrive.
    chunks = []
    size = 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            # This still gets a response, since a host's middleware fails if there is none.
            raise MalformedError("the client disconnected before it had sent the whole body")
        chunk = message.get("body", b"")
        size += len(chunk)
        if size > max_bytes:
            raise _too_large(max_bytes)
        chunks.append(chunk)
        if not message.get("more_body"):
            return b"".join(chunks)


def _too_large(max_bytes: int) -> LimitError:
    return LimitError(f"the body is over the limit of {max_bytes:,} bytes")
