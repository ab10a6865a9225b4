"""Users' text, made fit for messages and spreadsheets."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from itertools import islice
from reprlib import Repr

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_short = Repr()
_short.maxstring = _short.maxother = 60


def spreadsheet_safe(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def printable(text: object, keep: str = "") -> str:
    """Text with its control characters spelled out, but for those in `keep`."""
    return _UNPRINTABLE.sub(
        lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], str(text)
    )


def folded(name: str) -> str:
    """A form that is equal for names that differ only in case, or in how accents are encoded."""
    return unicodedata.normalize("NFD", name).casefold()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def flag(keyword: str) -> str:
    """A keyword as the command line spells it."""
    return "--" + keyword.replace("_", "-")


def spelled_options(options: Mapping[str, object]) -> str:
    """Options as a message shows them: first for Python, and then for the command line."""
    return f"{as_keywords(options)} ({as_flags(options)})"


def as_keywords(options: Mapping[str, object]) -> str:
    return ", ".join(f"{keyword}={value!r}" for keyword, value in options.items())


def as_flags(options: Mapping[str, object]) -> str:
    flags = []
    for keyword, value in options.items():
        # A file's name may hold a comma, so that flag is repeated.
        values = value if keyword == "positions" and isinstance(value, list) else [value]
        flags += [f"{flag(keyword)} {_as_typed(each)}" for each in values]
    return " ".join(flags)


def _as_typed(value: object) -> str:
    """A value as it is typed in a shell. Double quotes work on Windows too, so they come first."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if re.search(r'["$`!\\]', text):
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.,/-]+", text) else f'"{text}"'


def quoted(value: object) -> str:
    """A `repr` short enough for a message."""
    return _short.repr(value)


def some_of(values: Iterable[object], most: int = 4) -> str:
    """The first few values, quoted."""
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join([*shown[:most], "..."] if len(shown) > most else shown) or "none"
