"""Locating a stream of scans in bounded memory."""

import codecs
import io
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import Any, BinaryIO

import numpy as np

from vtrs_fast.cli.rows import RowWriter
from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.locator.fixes import FIELDS, PROBABILITIES, Fix, Fixes
from vtrs_fast.locator.inputs import no_shared_ap
from vtrs_fast.locator.locator import Locator
from vtrs_fast.readers import iter_scans
from vtrs_fast.survey.survey import Survey, joined

_HELD_IN_MEMORY = _LONGEST_LINE = 1 << 24  # bytes
Answer = Callable[[Survey], Fixes]


def write_fixes(
    locator: Locator, batches: Iterator[Survey], out: BinaryIO, form: str, answer: Answer
) -> None:
    """Rows are held back until an AP is known, so that another site's file gives only an error."""
    first = list(islice(batches, 1))
    has_ids = bool(first) and first[0].label is not None  # iter_scans labels a long table's scans
    rows = RowWriter(
        form, [*Fix._fields, *["scan"] * has_ids, *PROBABILITIES, *_whose(first)], out.isatty()
    )
    strangers: tuple[str, ...] = ()
    shared = False
    with SpooledTemporaryFile(_HELD_IN_MEMORY) as held:

        def release() -> None:
            held.seek(0)
            shutil.copyfileobj(held, out)

        held.write(rows.opening)
        for batch in chain(first, batches):
            fixes = answer(batch)
            text = rows.text(_columns(fixes, batch), len(fixes))
            if not shared and (locator.model.aps.match(batch.aps) >= 0).any():
                shared = True
                release()
            strangers = strangers or batch.aps
            (out if shared else held).write(text)
            out.flush()
        if not shared:
            if strangers:
                raise no_shared_ap(strangers, locator.aps)
            release()
    out.write(rows.closing)


def _whose(batches: list[Survey]) -> list[str]:
    """The names of what the input says of each scan, which its row repeats."""
    known = ("device", "time")
    return [name for name in known if any(getattr(each, name) is not None for each in batches)]


def _columns(fixes: Fixes, scans: Survey) -> dict[str, Any]:
    return {**fixes.columns(), "scan": scans.label, "device": scans.device, "time": scans.time}


def write_live(
    answer: Answer, file: BinaryIO, reading: Mapping[str, Any], out: BinaryIO, form: str
) -> None:
    """Each line is a whole JSON document, whose rows go out before the next line is read."""
    rows: RowWriter | None = None
    names: list[str] = []
    for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), b""), 1):
        try:
            for batch in _scans_in(line, reading):
                fixes = answer(batch)
                # JSON lines may differ in their keys, but a table's columns are the first scan's.
                if rows is None or (form == "jsonl" and names != _whose([batch])):
                    rows = RowWriter(form, [*FIELDS, *(names := _whose([batch]))], out.isatty())
                    out.write(rows.opening)
                out.write(rows.text(_columns(fixes, batch), len(fixes)))
        except InputError as error:
            # The reader saw this line alone, and so calls it the first.
            cause, found = re.subn(r"\bline 1\b", f"line {number}", error.cause, count=1)
            raise error.reworded(cause if found else f"line {number}: {cause}") from None
        out.flush()
    if rows is None:
        out.write((rows := RowWriter(form, FIELDS, out.isatty())).opening)
    out.write(rows.closing)


def _scans_in(line: bytes, reading: Mapping[str, Any]) -> Iterator[Survey]:
    if len(line) == _LONGEST_LINE:
        raise LimitError(f"a line must be shorter than {_LONGEST_LINE:,} bytes")
    if not (text := line.removeprefix(codecs.BOM_UTF8).strip()):
        return iter(())
    if not text.startswith((b"{", b"[")):
        raise InputError("--live takes a scan in JSON on each line")
    return iter_scans(io.BytesIO(text), **reading)


def gathered(batches: Iterator[Survey]) -> Survey:
    parts = [batch.replace(label=None, device=None, time=None) for batch in batches]
    if not parts:
        raise InputError("there are no scans")
    return Survey.join(*parts)


def whole_log(parts: list[Survey]) -> Survey:
    """Some of its files may lack what others tell of a scan."""
    log = joined([("", part.replace(label=None)) for part in parts])
    if all(part.label is None for part in parts):
        return log
    ids = [np.full(len(part), "") if part.label is None else part.label for part in parts]
    return log.with_ids(np.concatenate(ids))


def write_fix(fix: Fix, out: BinaryIO, form: str) -> None:
    rows = RowWriter(form, FIELDS, out.isatty())
    columns = {
        name: np.array([value]) for name, value in fix.to_dict().items() if value is not None
    }
    out.write(rows.opening + rows.text(columns, 1) + rows.closing)
