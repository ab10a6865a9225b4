"""`POST /v1/locate`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Raw
from msgspec.json import encode
from starlette.types import Scope

from vtrs_fast.errors import InputError
from vtrs_fast.locator.locator import Locator
from vtrs_fast.server.endpoint import Endpoint, in_thread, runner_for
from vtrs_fast.server.metrics import Metrics
from vtrs_fast.server.parsing import BATCH, ONE, parse, parse_ages, split
from vtrs_fast.server.schema import Fix, Limits, values_of
from vtrs_fast.server.source import ModelSource

_INLINE_SCANS = 16  # less work than handing them to a thread
_SLICE_BYTES, _SLICE_SCANS = 128 << 10, 256  # about a millisecond with the GIL

_Ages = list[Raw] | None


class ModelEndpoint(Endpoint):
    def __init__(self, source: ModelSource, limits: Limits, metrics: Metrics) -> None:
        super().__init__(limits, metrics)
        self._source = source


class LocateEndpoint(ModelEndpoint):
    async def _understood(self, body: bytes, scope: Scope) -> tuple[str, Any]:
        run = runner_for(body)
        form, texts, ages = await run(split, body, self._limits.max_scans)
        return form, (texts, ages, run if len(texts) <= _INLINE_SCANS else in_thread)

    async def _answer(self, form: str, request: Any) -> bytes:
        locator, (texts, ages, run) = self._source.current().locator, request
        if form == ONE:
            scan = parse(texts[0])
            return self._counted(locator.locate(scan, parse_ages(ages[0]) if ages else None))
        return await (self._batch if form == BATCH else self._average)(locator, texts, ages, run)

    def _counted(self, fix: Any) -> bytes:
        self._metrics.fixes[fix.status].inc()
        return encode(Fix(*values_of(fix)))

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
