"""Formatting users' text and options safely, for messages and spreadsheets."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import islice
from reprlib import Repr

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
# Control characters, line separators, marks that change the text's direction, and surrogates.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_MAX_QUOTED_CHARACTERS = 60
_short_repr = Repr()
_short_repr.maxstring = _MAX_QUOTED_CHARACTERS
_short_repr.maxother = _MAX_QUOTED_CHARACTERS


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def printable(text: object, keep: str = "") -> str:
    """Text with its control characters written as escapes, except those in `keep`."""

    def escaped(found: re.Match[str]) -> str:
        character = found[0]
        return character if character in keep else ascii(character).strip("'")

    return _UNPRINTABLE.sub(escaped, str(text))


def folded(name: str) -> str:
    """A form that is equal for names that differ only in case, or in how accents are encoded."""
    return unicodedata.normalize("NFD", name).casefold()


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as "1 scan" or "1,200 scans"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def flag(keyword: str) -> str:
    """A keyword as the command line spells it."""
    return "--" + keyword.replace("_", "-")


def spelled_options(options: Mapping[str, object]) -> str:
    """Options as a message shows them: first for Python, and then for the command line."""
    return f"{as_keywords(options)} ({as_flags(options)})"


def as_keywords(options: Mapping[str, object]) -> str:
    """Options as they are written in a Python call."""
    return ", ".join(f"{keyword}={value!r}" for keyword, value in options.items())


def as_flags(options: Mapping[str, object]) -> str:
    """Options as they are typed on the command line."""
    flags = []
    for keyword, value in options.items():
        # A file's name may hold a comma, so that flag is repeated.
        values = value if keyword == "positions" and isinstance(value, list) else [value]
        flags += [f"{flag(keyword)} {_as_typed(each)}" for each in values]
    return " ".join(flags)


def _as_typed(value: object) -> str:
    """A value as it is typed in a shell. Double quotes are preferred, as they work on Windows."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if re.search(r'["$`!\\]', text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.,/-]+", text) else f'"{text}"'


def quoted(value: object) -> str:
    """A `repr` short enough for a message."""
    return _short_repr.repr(value)


def some_of(values: Iterable[object], most: int = 4) -> str:
    """The first `most` values, quoted and separated by commas."""
    shown = [quoted(value) for value in islice(values, most + 1)]
    if not shown:
        return "none"
    if len(shown) > most:
        shown[most] = "..."
    return ", ".join(shown)
