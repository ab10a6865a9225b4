"""Parsing the bodies of requests.

A body is parsed in two steps, so that the limits are checked before any scan is parsed. The first
step splits it into `Raw` values, which are spans of the body whose syntax has been checked. The
second step parses each scan.

JSON decoders silently keep the last of two equal keys, which would lose a reading. Counting the
quotation marks detects that cheaply: each key has two, and numbers have none.
"""

import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Set
from contextlib import suppress
from typing import TypeVar

from msgspec import DecodeError, Raw, Struct, ValidationError
from msgspec.json import Decoder

from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.server.schema import (
    MAX_SCAN_BYTES,
    Ages,
    DeviceScan,
    Reading,
    Scan,
    State,
    Step,
    Time,
)
from vtrs_fast.survey._encode import WEAKEST
from vtrs_fast.text import quoted, some_of

# The forms of a request to /v1/locate. Each is named after the key that holds its scans.
ONE_SCAN = "scan"
AVERAGE = "average"
BATCH = "scans"
_FORMS = (ONE_SCAN, AVERAGE, BATCH)

_LOCATE_USAGE = (
    'the body must be an object with one key: "scan" for a {bssid: dBm} object, '
    '"average" for a list of scans of one spot, or "scans" for a batch; "ages" may be added'
)
_STEP_USAGE = (
    'the body must be an object with "scan", a {bssid: dBm} object, and "time" in seconds; '
    '"state" from the last answer and "ages" may be added'
)
_DEVICE_SCAN_USAGE = (
    'the body must be an object with "scan", a {bssid: dBm} object; '
    '"time" in seconds and "ages" may be added'
)
_NOT_FINITE = re.compile(rb"NaN|Infinity")
_MAX_QUOTED_BYTES = 40  # of a bad value, in a message

_OBJECT = Decoder(dict[str, Raw])
_LIST = Decoder(list[Raw])
_SCAN = Decoder(Scan)
_READING = Decoder(Reading)
_OPTIONAL_AGES = Decoder(Ages | None)
_TIME = Decoder(Time)
_OPTIONAL_TIME = Decoder(Time | None)
_OPTIONAL_STATE = Decoder(State | None)
_DEVICE_SCAN = Decoder(DeviceScan)

_T = TypeVar("_T")


class MalformedError(InputError):
    """A body that is not valid JSON."""


class RawScans(Struct, gc=False):
    """The scans of a request to `/v1/locate`, and their ages if it has any, still as JSON."""

    form: str
    scans: list[Raw]
    ages: list[Raw] | None


def split_scans(body: bytes, max_scans: int) -> RawScans:
    """Split the body of `POST /v1/locate` into its scans, without parsing them."""
    members = _split_object(body, _LOCATE_USAGE)
    forms = members.keys() - {"ages"}
    if len(forms) != 1 or (form := forms.pop()) not in _FORMS:
        raise _wrong_keys(_LOCATE_USAGE, members)
    _refuse_duplicate_members(body, members)
    ages = members.get("ages")
    if ages is not None and bytes(ages) == b"null":
        ages = None
    if form == ONE_SCAN:
        return RawScans(form, [members[form]], None if ages is None else [ages])

    scans = _split_list(members[form], f'"{form}" must be a list of scans')
    if len(scans) > max_scans:
        raise InputError(f"the request has {len(scans):,} scans; the limit is {max_scans:,}")
    if ages is None:
        return RawScans(form, scans, None)
    ages_by_scan = _split_list(ages, '"ages" must be a list with an entry for each scan')
    if len(ages_by_scan) != len(scans):
        raise InputError(f'"ages" has {len(ages_by_scan):,} entries, for {len(scans):,} scans')
    return RawScans(form, scans, ages_by_scan)


def parse_step(body: bytes) -> Step:
    """Parse the body of `POST /v1/track`."""
    members = _checked_members(
        body, _STEP_USAGE, required={"scan", "time"}, optional={"state", "ages"}
    )
    return Step(
        time=_parse_member(members, "time", _TIME),
        state=_parse_member(members, "state", _OPTIONAL_STATE),
        ages=parse_ages(members["ages"]) if "ages" in members else None,
        scan=parse_scan(members["scan"]),
    )


def parse_device_scan(body: bytes) -> DeviceScan:
    """Parse the body of `POST /v1/devices/{name}`, a route of `vtrs live`."""
    # One pass is enough for a valid body. Any other is parsed again below, to name its fault.
    with suppress(ValueError, DecodeError):
        parsed = _DEVICE_SCAN.decode(body)
        if len(body) <= MAX_SCAN_BYTES and body.count(b'"') == 2 * _count_keys(parsed):
            return parsed
    members = _checked_members(
        body, _DEVICE_SCAN_USAGE, required={"scan"}, optional={"time", "ages"}
    )
    return DeviceScan(
        time=_parse_member(members, "time", _OPTIONAL_TIME),
        ages=parse_ages(members["ages"]) if "ages" in members else None,
        scan=parse_scan(members["scan"]),
    )


def parse_scan(text: Raw, number: int | None = None) -> Scan:
    """Parse one scan. `number` is its index in a list of scans, for messages."""
    if len(text) > MAX_SCAN_BYTES:
        raise LimitError(f"{_scan_name(number)} is over the limit of {MAX_SCAN_BYTES:,} bytes")
    try:
        scan: Scan = _SCAN.decode(text)
    except ValidationError as error:
        raise InputError(_describe_bad_scan(text, number, error)) from None
    _refuse_duplicate_aps(text, len(scan), number)
    return scan


def parse_ages(text: Raw, number: int | None = None) -> Ages | None:
    """Parse the ages of one scan. `number` is as for `parse_scan`."""
    if len(text) > MAX_SCAN_BYTES:
        raise LimitError(f"the ages of {_scan_name(number)} are over {MAX_SCAN_BYTES:,} bytes")
    try:
        ages: Ages | None = _OPTIONAL_AGES.decode(text)
    except ValidationError as error:
        raise InputError(
            f"the ages of {_scan_name(number)} must be a {{bssid: seconds}} object. {error}"
        ) from None
    if ages is not None:
        _refuse_duplicate_aps(text, len(ages), number)
    return ages


def _split_object(body: bytes, usage: str) -> dict[str, Raw]:
    """The members of the body's outer object. `usage` says what the body should look like."""
    body = body.removeprefix(BOM_UTF8)
    try:
        body.decode()  # The decoder does not check the encoding inside a `Raw`.
        return _OBJECT.decode(body)
    except UnicodeDecodeError as error:
        raise MalformedError(f"the body is not UTF-8 (byte {error.start})") from None
    except ValidationError as error:
        raise InputError(f"{usage}. {error}") from None
    except RecursionError:
        raise MalformedError("the JSON is nested too deeply: a scan is a flat object") from None
    except DecodeError as error:
        cause = _describe_syntax_error(body, error)
        raise MalformedError(f"the body is not valid JSON: {cause}") from None


def _split_list(value: Raw, usage: str) -> list[Raw]:
    try:
        return _LIST.decode(value)
    except ValidationError as error:
        raise InputError(f"{usage}. {error}") from None


def _checked_members(
    body: bytes, usage: str, required: Set[str], optional: Set[str]
) -> dict[str, Raw]:
    """The members of the body's outer object, which must have these keys and no others."""
    members = _split_object(body, usage)
    if members.keys() - optional != required:
        raise _wrong_keys(usage, members)
    _refuse_duplicate_members(body, members)
    return members


def _parse_member(members: dict[str, Raw], key: str, decoder: "Decoder[_T]") -> _T:
    """Parse one member. A missing one counts as null."""
    try:
        return decoder.decode(members.get(key, b"null"))
    except ValidationError as error:
        raise InputError(f'"{key}" is not valid. {error}') from None


def _count_keys(parsed: DeviceScan) -> int:
    """The number of keys, at any depth, in the shortest body that gives this value."""
    count = 1 + len(parsed.scan)
    if parsed.time is not None:
        count += 1
    if parsed.ages is not None:
        count += 1 + len(parsed.ages)
    return count


def _refuse_duplicate_members(body: bytes, members: dict[str, Raw]) -> None:
    quotes_in_values = sum(bytes(value).count(b'"') for value in members.values())
    if body.count(b'"') != quotes_in_values + 2 * len(members):
        candidates = " or ".join(map(json.dumps, members))
        raise InputError(f"the body has a duplicate key, {candidates}")


def _refuse_duplicate_aps(text: Raw, distinct_aps: int, number: int | None) -> None:
    data = bytes(text)
    if data.count(b'"') == 2 * distinct_aps:
        return
    # The extra quotation marks may also be part of a name, so list the keys to be sure.
    counts = Counter(name for name, _ in json.loads(data, object_pairs_hook=list))
    duplicates = [name for name, count in counts.items() if count > 1]
    if duplicates:
        raise InputError(f"{_scan_name(number)} has a duplicate key, {some_of(duplicates)}")


def _wrong_keys(usage: str, members: dict[str, Raw]) -> InputError:
    return InputError(f"{usage}; it has {some_of(members)}")


def _scan_name(number: int | None) -> str:
    return "the scan" if number is None else f"scan {number}"


def _describe_syntax_error(body: bytes, error: DecodeError) -> str:
    if not body:
        return "it is empty"
    # Python's `json` module writes NaN and Infinity, so these two deserve a clearer message.
    offset = re.search(r"\(byte (\d+)\)", str(error))
    word = _NOT_FINITE.match(body, int(offset[1])) if offset else None
    if word:
        return f"{word[0].decode()} is not a JSON number. Leave out an AP that was not heard"
    return str(error)


def _describe_bad_scan(text: Raw, number: int | None, error: ValidationError) -> str:
    """Name the AP and the value that the decoder refused. Its own message names neither."""
    is_object = bytes(text).startswith(b"{")
    readings = _OBJECT.decode(text) if is_object else {}
    for ap, value in readings.items():
        try:
            _READING.decode(value)
        except ValidationError:
            shown = bytes(value)[:_MAX_QUOTED_BYTES].decode(errors="ignore")
            return (
                f"AP {quoted(ap)} of {_scan_name(number)} has the reading {shown}, which is not a "
                f"number of dBm in {WEAKEST:g} < rss <= 0. Leave out an AP that was not heard, "
                "and convert percentages to dBm"
            )
    if readings:  # All of them are valid, so a later reading of the same AP hides the bad one.
        return f"{_scan_name(number)} has a duplicate key"
    return f"{_scan_name(number)} must be a {{bssid: dBm}} object. {error}"
