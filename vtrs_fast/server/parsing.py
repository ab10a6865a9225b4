"""From a request's bytes to scans, in two steps, so that limits hold before any scan is parsed."""

import json
import re
from codecs import BOM_UTF8
from collections import Counter
from contextlib import suppress
from typing import Any

from msgspec import DecodeError, Raw, Struct, ValidationError
from msgspec.json import Decoder

from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.server.schema import MAX_SCAN_BYTES, Ages, Reading, Scan, State, Time
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.text import quoted, some_of

ONE, BATCH = "scan", "scans"
FORMS = (ONE, "average", BATCH)
TRACK = "track"

_SHAPE = (
    'the body must be an object with one key: "scan" for a {bssid: dBm} object, '
    '"average" for a list of scans of one spot, or "scans" for a batch; "ages" may go with it'
)
_STEP_SHAPE = (
    'the body must be an object with "scan", a {bssid: dBm} object, and "time" in seconds; '
    '"state" from the last answer, and "ages", may go with them'
)
_OWN_STEP_SHAPE = (
    'the body must be an object with "scan", a {bssid: dBm} object; '
    '"time" in seconds, and "ages", may go with it'
)
_NOT_FINITE = re.compile(rb"NaN|Infinity")

# A Raw is a span of the body, checked for syntax and otherwise left alone.
_members = Decoder(dict[str, Raw]).decode
_items = Decoder(list[Raw]).decode
_scan = Decoder(Scan).decode
_ages = Decoder(Ages | None).decode
_reading = Decoder(Reading).decode
_STEP = {"time": Decoder(Time).decode, "state": Decoder(State | None).decode}
_OWN_STEP = {"time": Decoder(Time | None).decode}


class _OwnStep(Struct, forbid_unknown_fields=True):
    scan: Scan
    time: Time | None = None
    ages: Ages | None = None


_own_step = Decoder(_OwnStep).decode


class MalformedError(InputError):
    """A body that is not JSON."""


def split(body: bytes, max_scans: int) -> tuple[str, list[Raw], list[Raw] | None]:
    """The request's form, the text of each of its scans, and that of their ages if it has any."""
    members = _envelope(body, _SHAPE)
    ages = members.get("ages")
    if len(members) != 1 + (ages is not None) or len(forms := members.keys() & FORMS) != 1:
        raise InputError(f"{_SHAPE}; it has {some_of(members)}")
    form = forms.pop()
    _refuse_repeated_members(body, members)
    if ages is not None and len(ages) == 4 and bytes(ages) == b"null":
        ages = None
    if form == ONE:
        return form, [members[form]], None if ages is None else [ages]
    texts = _listed(form, members[form])
    if len(texts) > max_scans:
        raise InputError(f"the request has {len(texts):,} scans; the limit is {max_scans:,}")
    each = None if ages is None else _listed("ages", ages)
    if each is not None and len(each) != len(texts):
        raise InputError(f'"ages" has {len(each):,} entries, for {len(texts):,} scans')
    return form, texts, each


def parse_step(body: bytes) -> tuple[Any, ...]:
    """The scan, ages, time and state of one step of a track that the client holds."""
    return _step(body, _STEP_SHAPE, {ONE, "time"}, _STEP)


def parse_own_step(body: bytes) -> tuple[Any, ...]:
    """The scan, ages and time, which may be None, of one step of a track that the server holds."""
    with suppress(ValueError, DecodeError):  # one pass does for a good body; `_step` names a fault
        step = _own_step(body)
        keys = 1 + len(step.scan) + (step.time is not None)
        keys += 0 if step.ages is None else 1 + len(step.ages)
        if body.count(b'"') == 2 * keys and len(body) <= MAX_SCAN_BYTES:  # so none is repeated
            return step.scan, step.ages, step.time
    return _step(body, _OWN_STEP_SHAPE, {ONE}, _OWN_STEP)


def _step(body: bytes, shape: str, needed: set[str], others: dict[str, Any]) -> tuple[Any, ...]:
    members = _envelope(body, shape)
    if not needed <= members.keys() <= {ONE, "ages", *others}:
        raise InputError(f"{shape}; it has {some_of(members)}")
    _refuse_repeated_members(body, members)
    given = []
    for key, decode in others.items():
        try:
            given.append(decode(members.get(key, b"null")))
        except ValidationError as error:
            raise InputError(f'"{key}" does not fit. {error}') from None
    ages = parse_ages(members["ages"]) if "ages" in members else None
    return parse(members[ONE]), ages, *given


def _refuse_repeated_members(body: bytes, members: dict[str, Raw]) -> None:
    # Decoders keep the last of two equal keys. Here, only the keys' quotes lie outside the values.
    if body.count(b'"') != sum(bytes(value).count(b'"') + 2 for value in members.values()):
        raise InputError("the body has a duplicate key, " + " or ".join(map(json.dumps, members)))


def _listed(key: str, value: Raw) -> list[Raw]:
    try:
        return _items(value)
    except ValidationError as error:
        kind = "with an entry for each scan" if key == "ages" else "of scans"
        raise InputError(f'"{key}" must be a list {kind}. {error}') from None


def _envelope(body: bytes, shape: str) -> dict[str, Raw]:
    body = body.removeprefix(BOM_UTF8)
    try:
        body.decode()
        return _members(body)
    except UnicodeDecodeError as error:
        raise MalformedError(f"the body is not UTF-8 (byte {error.start})") from None
    except ValidationError as error:
        raise InputError(f"{shape}. {error}") from None
    except RecursionError:
        raise MalformedError("the JSON is nested too deeply: a scan is a flat object") from None
    except DecodeError as error:
        stop = re.search(r"\(byte (\d+)\)", str(error))
        if stop and (word := _NOT_FINITE.match(body, int(stop[1]))):
            cause = f"{word[0].decode()} is no JSON number. Leave out an AP that was not heard"
        else:
            cause = str(error) if body else "it is empty"
        raise MalformedError(f"the body is not valid JSON: {cause}") from None


def parse(text: Raw, number: int | None = None) -> dict[str, float]:
    """One scan's readings. `number` is its place in a list, for messages."""
    if len(text) > MAX_SCAN_BYTES:
        raise LimitError(f"{_name(number)} is over the limit of {MAX_SCAN_BYTES:,} bytes")
    try:
        scan: dict[str, float] = _scan(text)
    except ValidationError as error:
        raise InputError(_fault(text, number, error)) from None
    _refuse_repeats(text, len(scan), number)
    return scan


def parse_ages(text: Raw, number: int | None = None) -> dict[str, float] | None:
    """One scan's ages."""
    if len(text) > MAX_SCAN_BYTES:
        raise LimitError(f"the ages of {_name(number)} are over {MAX_SCAN_BYTES:,} bytes")
    try:
        ages: dict[str, float] | None = _ages(text)
    except ValidationError as error:
        raise InputError(
            f"the ages of {_name(number)} must be a {{bssid: seconds}} object. {error}"
        ) from None
    _refuse_repeats(text, len(ages or ()), number)
    return ages


def _refuse_repeats(text: Raw, keys: int, number: int | None) -> None:
    if bytes(text).count(b'"') != 2 * keys:  # a repeated AP, or a name with a quote in it
        names = Counter(name for name, _ in json.loads(bytes(text), object_pairs_hook=list))
        if repeated := [name for name, count in names.items() if count > 1]:
            raise InputError(f"{_name(number)} has a duplicate key, {some_of(repeated)}")


def _name(number: int | None) -> str:
    return "the scan" if number is None else f"scan {number}"


def _fault(text: Raw, number: int | None, error: ValidationError) -> str:
    """The decoder's message names neither the AP nor the value, so find them."""
    readings = _members(text) if bytes(text).startswith(b"{") else {}
    for ap, value in readings.items():
        try:
            _reading(value)
        except ValidationError:
            return (
                f"AP {quoted(ap)} of {_name(number)} has the reading "
                f"{bytes(value)[:40].decode(errors='ignore')}, which is not a number of dBm in "
                f"{WEAKEST:g} < rss <= 0. Leave out an AP that was not heard, and convert percent"
            )
    if readings:  # the bad reading is hidden behind a later one of the same AP
        return f"{_name(number)} has a duplicate key"
    return f"{_name(number)} must be a {{bssid: dBm}} object. {error}"
