"""From text to JSON values, and from those to flat records."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import orjson

from vtrs_fast.errors import InputError
from vtrs_fast.readers import limits
from vtrs_fast.readers.files.source import Lines, require_unicode
from vtrs_fast.text import quoted

Record = tuple[int, Any]  # its line, or its position in an array, and its value

SAMPLED_RECORDS = 4000
POSITION_KEYS = ("pos", "position", "location", "coords", "coordinates", "xy")
_START = re.compile(r"\s*(//.*\n|```.*\n)?(\{|\[\s*[{\]\[])")
_BETWEEN_DOCUMENTS = re.compile(r"(?<=[\]}])\n(?=\n*[\[{])")
_STRING_OR_NAN = re.compile(r'("(?:[^"\\]|\\.)*+")|NaN')
_PYTHON_START = re.compile(r"[\s\[]*\{\s*'")
_NOT_A_LITERAL = (ValueError, TypeError, SyntaxError, MemoryError, RecursionError)
_DEEPEST_FIELD = 4


def is_json(opening: str) -> bool:
    return _START.match(opening) is not None


def records_in(lines: Lines) -> Iterator[Record]:
    """Each line's value; or one value; or those that a tool appended, run again and again."""
    if _has_a_value_a_line(lines.opening):
        texts = lines.each()
    else:
        texts = iter(_BETWEEN_DOCUMENTS.split(lines.whole("write a value a line")))
    line = 1
    for text in texts:
        if text and not text.isspace():
            yield line, _decoded(text, line)
        line += 1 + text.count("\n")


def _has_a_value_a_line(opening: str) -> bool:
    first, _, others = opening.lstrip().partition("\n")
    is_closed = first[:1] + first.rstrip()[-1:] in ("{}", "[]")
    is_cut_short = first[:1] == others[:1] == "{"
    return (is_closed or is_cut_short) and others.lstrip()[:1] in ("{", "[")


def _decoded(text: str, line: int) -> Any:
    if _PYTHON_START.match(text):
        text = _from_python(text)
    if "NaN" in text:  # Python writes it, although JSON has none
        text = _STRING_OR_NAN.sub(lambda found: found[1] or "null", text)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError as error:
        require_unicode(text)
        place = f"line {line + error.lineno - 1}, character {error.colno}"
        raise InputError(f"{place} is not valid JSON: {error.msg}") from None


def _from_python(text: str) -> str:
    """What Python printed, as JSON. Any other text stays, and then fails as JSON."""
    limits.require_within(len(text), limits.LINE_CHARACTERS, "characters of Python's own notation")
    with suppress(*_NOT_A_LITERAL):
        return orjson.dumps(ast.literal_eval(text.strip()), option=orjson.OPT_NON_STR_KEYS).decode()
    return text


def keys_of_embedded_json(records: list[Any]) -> set[str]:
    """The keys whose text is itself a JSON object or array, as a logged message's payload is."""
    objects = (record for record in records if type(record) is dict)
    return {key for record in objects for key, text in record.items() if _embedded(text)}


def decode_embedded_json(record: Any, keys: set[str]) -> Any:
    """Replace the text under these keys by the value that it spells, and return the record."""
    if type(record) is dict:
        for key in keys & record.keys():
            decoded = _embedded(record[key])
            record[key] = record[key] if decoded is None else decoded
    return record


def _embedded(text: Any) -> Any:
    if type(text) is str and is_json(text):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(text)
    return None


def an_object(line: int, value: Any) -> dict[str, Any]:
    if type(value) is not dict:
        raise InputError(f"line {line}: {quoted(value)} stands where a JSON object should")
    return value


def is_nested(value: Any) -> bool:
    return type(value) in (dict, list)


def flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested fields under names such as `pose.x`. A position may be a list."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        if type(value) is list and key in POSITION_KEYS:
            is_geojson = prefix == "geometry."
            value = dict(zip(("lon", "lat") if is_geojson else "xyz", value, strict=False))
        if type(value) is dict and prefix.count(".") < _DEEPEST_FIELD:
            fields |= flat(value, f"{prefix}{key}.")
        else:
            fields[prefix + key] = value
    return fields


def table_rows(records: Iterator[Record]) -> Iterator[list[Any]]:
    """The records' keys, and then each one's values."""
    rows = (flat(an_object(line, item)) for line, item in _items(records))
    head = list(islice(rows, SAMPLED_RECORDS))
    names = list(dict.fromkeys(chain.from_iterable(head)))
    limits.require_within(len(names), limits.RECORD_KEYS, "keys")
    yield names
    for row in chain(head, rows):
        yield list(map(row.get, names))


def _items(records: Iterator[Record]) -> Iterator[Record]:
    for line, value in records:
        if type(value) is list:
            yield from ((line, item) for item in value)
        else:
            yield line, value
