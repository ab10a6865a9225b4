"""`POST /v1/locate`: one scan, the average of several, or a batch.

A long list of scans is processed in slices, so that other requests are answered in between.
"""

from collections import Counter
from collections.abc import Iterator

from msgspec.json import encode
from starlette.types import Scope

from vtrs_fast.errors import InputError
from vtrs_fast.locator.fixes import Fix
from vtrs_fast.locator.locator import Locator
from vtrs_fast.server import schema
from vtrs_fast.server.endpoint import ModelEndpoint
from vtrs_fast.server.parsing import BATCH, ONE_SCAN, RawScans, parse_ages, parse_scan, split_scans
from vtrs_fast.server.runners import Runner, run_on_thread, runner_for

# Locating this many scans takes less time than handing them to a thread.
_MAX_INLINE_SCANS = 16
# A slice ends at either of these sizes, where it holds the GIL for about a millisecond.
_SLICE_BYTES = 128 << 10
_SLICE_SCANS = 256

_Request = tuple[RawScans, Runner]


class LocateEndpoint(ModelEndpoint[_Request]):
    """Locates scans, each without regard to earlier requests."""

    async def _parse(self, body: bytes, scope: Scope) -> tuple[str, _Request]:
        run = runner_for(body)
        raw = await run(split_scans, body, self._limits.max_scans)
        if len(raw.scans) > _MAX_INLINE_SCANS:
            run = run_on_thread
        return raw.form, (raw, run)

    async def _answer(self, request: _Request) -> bytes:
        raw, run = request
        locator = self._source.current().locator
        if raw.form == BATCH:
            return await self._answer_batch(locator, raw, run)
        if raw.form == ONE_SCAN:
            scan = parse_scan(raw.scans[0])
            ages = parse_ages(raw.ages[0]) if raw.ages else None
            fix = locator.locate(scan, ages)
        else:
            fix = await _locate_average(locator, raw, run)
        self._metrics.fixes[fix.status].inc()
        return schema.encode_fix(fix)

    async def _answer_batch(self, locator: Locator, raw: RawScans, run: Runner) -> bytes:
        parts = []
        status_counts = Counter[str]()
        for rows in _slices(raw):
            part, counts = await run(_locate_slice, locator, raw, rows)
            parts.append(part)
            status_counts += counts
        # The fixes are counted last, since one bad scan refuses the whole batch.
        for status, count in status_counts.items():
            self._metrics.fixes[status].inc(count)
        return b'{"fixes":[%b]}' % b",".join(parts)


async def _locate_average(locator: Locator, raw: RawScans, run: Runner) -> Fix:
    if not raw.scans:
        raise InputError('"average" needs at least one scan')
    scans: list[schema.Scan] = []
    ages: list[schema.Ages | None] = []
    for rows in _slices(raw):
        slice_scans, slice_ages = await run(_parse_slice, raw, rows)
        scans += slice_scans
        ages += slice_ages
    return await run(locator.locate_average, scans, ages or None)


def _slices(raw: RawScans) -> Iterator[range]:
    """The row numbers of each slice."""
    start = 0
    size = 0
    for stop, text in enumerate(raw.scans, 1):
        size += len(text)
        if raw.ages:
            size += len(raw.ages[stop - 1])
        if size >= _SLICE_BYTES or stop - start == _SLICE_SCANS:
            yield range(start, stop)
            start = stop
            size = 0
    if start < len(raw.scans):
        yield range(start, len(raw.scans))


def _parse_slice(raw: RawScans, rows: range) -> tuple[list[schema.Scan], list[schema.Ages | None]]:
    """The scans in these rows, and their ages. The second list is empty if there are no ages."""
    scans = [parse_scan(raw.scans[row], row) for row in rows]
    if not raw.ages:
        return scans, []
    return scans, [parse_ages(raw.ages[row], row) for row in rows]


def _locate_slice(locator: Locator, raw: RawScans, rows: range) -> tuple[bytes, Counter[str]]:
    """The fixes as a JSON list without its brackets, and the number that have each status."""
    scans, ages = _parse_slice(raw, rows)
    try:
        columns = locator.locate_many(scans, threads=1, ages=ages or None).to_dict()
    except InputError:
        # An error about an AP's name does not say which scan has it, so find that scan.
        for row, scan in zip(rows, scans, strict=True):
            try:
                locator.locate(scan)
            except InputError as error:
                raise InputError(f"scan {row}: {error}") from None
        raise
    fixes = list(map(schema.Fix, *columns.values()))
    return encode(fixes)[1:-1], Counter(columns["status"])
