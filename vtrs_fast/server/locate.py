"""`POST /v1/locate`, as a plain ASGI endpoint: FastAPI's own parsing would cost more than a fix."""

import logging
import traceback
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar
from msgspec import Raw
from msgspec.json import encode
from starlette.types import Receive, Scope, Send

from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.locator.locator import Locator
from vtrs_fast.server.metrics import Metrics
from vtrs_fast.server.parsing import BATCH, ONE, MalformedError, parse, parse_ages, split
from vtrs_fast.server.schema import Fix, Limits, Problem
from vtrs_fast.server.source import ModelSource

_INLINE_BYTES, _INLINE_SCANS = 16 << 10, 16  # less work than handing it to a thread
_SLICE_BYTES, _SLICE_SCANS = 128 << 10, 256  # about a millisecond with the GIL
_JSON = (b"content-type", b"application/json")
_CODES = {MalformedError: 400, LimitError: 413}

_log = logging.getLogger(__name__)
_turns: RunVar[CapacityLimiter] = RunVar("vtrs_turns")
_T = TypeVar("_T")
_Ages = list[Raw] | None


class Endpoint(ABC):
    """Reads a body, times its answer, and turns errors into refusals."""

    def __init__(self, source: ModelSource, limits: Limits, metrics: Metrics) -> None:
        self._source, self._limits, self._metrics = source, limits, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, form, code = perf_counter(), "unknown", 200
        try:
            body = await _read(scope, receive, self._limits.max_body_bytes)
            form, request = await self._understood(body)
            answer = await self._answer(self._source.current().locator, form, request)
        except InputError as error:
            code, answer = _CODES.get(type(error), 422), encode(Problem(str(error)))
        except Exception as error:
            # Its message may quote the scan, so it must reach neither our log nor the host's.
            frames = "".join(traceback.format_tb(error.__traceback__))
            _log.error("Locating failed with %s at\n%s", type(error).__name__, frames)
            code, answer = 500, encode(Problem("the service failed; its log says where"))
        self._metrics.requests(form, code).observe(perf_counter() - began)
        headers = [_JSON, (b"content-length", b"%d" % len(answer))]
        await send({"type": "http.response.start", "status": code, "headers": headers})
        await send({"type": "http.response.body", "body": answer})

    @abstractmethod
    async def _understood(self, body: bytes) -> tuple[str, Any]:
        """The request's form, for the metrics, and its parts."""

    @abstractmethod
    async def _answer(self, locator: Locator, form: str, request: Any) -> bytes: ...


class LocateEndpoint(Endpoint):
    async def _understood(self, body: bytes) -> tuple[str, Any]:
        run = runner_for(body)
        form, texts, ages = await run(split, body, self._limits.max_scans)
        return form, (texts, ages, run if len(texts) <= _INLINE_SCANS else _in_thread)

    async def _answer(self, locator: Locator, form: str, request: Any) -> bytes:
        texts, ages, run = request
        if form == ONE:
            scan = parse(texts[0])
            return self._counted(locator.locate(scan, parse_ages(ages[0]) if ages else None))
        return await (self._batch if form == BATCH else self._average)(locator, texts, ages, run)

    def _counted(self, fix: Any) -> bytes:
        self._metrics.fixes[fix.status].inc()
        return encode(Fix(*(*fix, fix.floor_probability, fix.label_probability)))

    async def _average(self, locator: Locator, texts: list[Raw], ages: _Ages, run: Any) -> bytes:
        if not texts:
            raise InputError('"average" needs at least one scan')
        scans: list[Any] = []
        seconds: list[Any] = []
        for rows in _slices(texts, ages):
            scans += await run(_parse_slice, texts, rows)
            seconds += await run(_ages_slice, ages, rows) if ages else []
        return self._counted(await run(locator.locate_average, scans, seconds or None))

    async def _batch(self, locator: Locator, texts: list[Raw], ages: _Ages, run: Any) -> bytes:
        parts, statuses = [], Counter[str]()
        for rows in _slices(texts, ages):
            part, counts = await run(_locate_slice, locator, texts, ages, rows)
            parts.append(part)
            statuses += counts
        for status, count in statuses.items():
            self._metrics.fixes[status].inc(count)
        return b'{"fixes":[%b]}' % b",".join(parts)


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
    return _inline if len(body) <= _INLINE_BYTES else _in_thread


async def _inline(work: Callable[..., _T], *arguments: Any) -> _T:
    return work(*arguments)


async def _in_thread(work: Callable[..., _T], *arguments: Any) -> _T:
    """Batches take turns on one thread, so the event loop has one rival for the GIL at most."""
    if (turns := _turns.get(None)) is None:
        _turns.set(turns := CapacityLimiter(1))
    return await to_thread.run_sync(work, *arguments, limiter=turns)


def _slices(texts: list[Raw], ages: _Ages) -> Iterator[range]:
    start = size = 0
    for stop, text in enumerate(texts, 1):
        size += len(text) + (len(ages[stop - 1]) if ages else 0)
        if size >= _SLICE_BYTES or stop - start == _SLICE_SCANS or stop == len(texts):
            yield range(start, stop)
            start, size = stop, 0


def _parse_slice(texts: list[Raw], rows: range) -> list[dict[str, float]]:
    return [parse(texts[row], row) for row in rows]


def _ages_slice(ages: list[Raw], rows: range) -> list[dict[str, float] | None]:
    return [parse_ages(ages[row], row) for row in rows]


def _locate_slice(
    locator: Locator, texts: list[Raw], ages: _Ages, rows: range
) -> tuple[bytes, Counter[str]]:
    """The fixes as the items of a JSON list, and how many have each status."""
    scans = _parse_slice(texts, rows)
    seconds = _ages_slice(ages, rows) if ages else None
    try:
        fields = locator.locate_many(scans, threads=1, ages=seconds).to_dict()
    except InputError:  # about an AP's name, and it does not say in which scan
        for row, scan in zip(rows, scans, strict=True):
            try:
                locator.locate(scan)
            except InputError as error:
                raise InputError(f"scan {row}: {error}") from None
        raise
    return encode(list(map(Fix, *fields.values())))[1:-1], Counter(fields["status"])
