"""When two names mean the same AP."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from vtrs_fast.arrays import Indices
from vtrs_fast.errors import InputError, LimitError
from vtrs_fast.survey._names import ASK_RESOLVER, UNKNOWN_AP, NameIndex, mac_number
from vtrs_fast.text import quoted

MAX_APS = 1_000_000
MAX_TEXT = 256  # characters in an AP's name or a label

MAC = r"[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5}"  # as tools print one
# Six octets that are not part of a longer run. macOS drops leading zeros, and R puts an X in front.
_MAC_INSIDE = re.compile(
    r"(?:(?<![0-9a-z])|(?<=x))(?<!\b[0-9a-f]{2}:)"
    r"(?:[0-9a-f]{2}([-_.])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}(?!\1[0-9a-f]{2}(?:\1|$))"
    r"|(?:[0-9a-f]{1,2}:){5}[0-9a-f]{1,2}(?!:[0-9a-f]{2}(?::|$))"
    r"|(?<![0-9a-f]{4}-)(?=[0-9]*[a-f]|0)[0-9a-f]{12})(?![0-9a-z])",
    re.IGNORECASE | re.ASCII,
)


def find_mac(text: str) -> tuple[str, str] | None:
    """The one MAC in a name such as `wifi-02:00:00:00:00:01 (Attic)`, and the rest of the name."""
    if (number := mac_number(text)) >= 0:
        return number.to_bytes(6, "big").hex(":"), ""
    if len(text) < 11 or not (found := _MAC_INSIDE.search(text, 0, 2 * MAX_TEXT)):
        return None
    if _MAC_INSIDE.search(text, found.end(), 2 * MAX_TEXT):
        return None
    digits = "".join(octet.zfill(2) for octet in re.split("[-_.:]", found[0]))
    return bytes.fromhex(digits).hex(":"), f"{text[: found.start()]} {text[found.end() :]}"


def bare_name(name: str) -> str:
    """A MAC without the punctuation around it; any other name as it is."""
    found = find_mac(name)
    return found[0] if found and not any(map(str.isalnum, found[1])) else name


def ap_name(name: object) -> str:
    """The name as a survey keeps it: trimmed, and a MAC in lower case with colons."""
    if not isinstance(name, str | Integral):
        raise TypeError(f"an AP's name must be a string, not {quoted(name)}")
    text = str(name).strip()
    mac = mac_number(text)
    return text if mac < 0 else mac.to_bytes(6, "big").hex(":")


def ap_key(name: object) -> str:
    """What is compared when names are matched: a name's MAC, or else the name in any case."""
    text = ap_name(name)
    return found[0] if (found := find_mac(text)) else text.casefold()


def _prefix(key: str) -> str | None:
    """`ap1` for `ap1: franky`."""
    if ":" not in key or mac_number(key) >= 0:
        return None
    if ": " not in key and find_mac(key):
        return None
    return ap_name(key.partition(": " if ": " in key else ":")[0])


class ApNames:
    """A survey's APs in order, and the way to find one by any of its spellings."""

    def __init__(self, names: Iterable[object] = ()) -> None:
        if isinstance(names, str):
            raise TypeError("aps must be a sequence of names, not one string")
        self.names: list[str] = []
        self._by_key: dict[str, int] = {}
        self._by_mac: dict[str, int] = {}  # of the names that hold more than a MAC
        self._by_prefix: dict[str, list[int]] = {}
        for count, name in enumerate(names):
            column = self.append(name)
            if column != count:
                raise InputError(
                    f"{quoted(self.names[column])} and {quoted(name)} name the same AP"
                )

    def add(self, name: object) -> int:
        """The column of this name, which is appended unless it, or its MAC, is known."""
        text = ap_name(name)
        if (column := self._by_key.get(text.casefold())) is None:
            column = self._with_mac(text)
        return self._append(text) if column is None else column

    def _with_mac(self, text: str) -> int | None:
        if mac_number(text) >= 0:
            return self._by_mac.get(text)
        found = find_mac(text)
        return found and self._by_key.get(found[0], self._by_mac.get(found[0]))

    def append(self, name: object) -> int:
        """`add`, but a name stays apart from others with its MAC, as one survey's columns do."""
        return self._append(ap_name(name))

    def _append(self, text: str) -> int:
        key = text.casefold()
        if key not in self._by_key:
            if not text:
                raise InputError("an AP's name is empty")
            if len(text) > MAX_TEXT:
                raise LimitError(f"the AP name {quoted(text)} is over {MAX_TEXT} characters long")
            if len(self.names) == MAX_APS:
                raise LimitError(f"a survey holds at most {MAX_APS:,} APs")
            self._by_key[key] = len(self.names)
            if (prefix := _prefix(key)) is not None:
                self._by_prefix.setdefault(prefix, []).append(len(self.names))
            if mac_number(text) < 0 and (found := find_mac(text)):
                self._by_mac.setdefault(found[0], len(self.names))
            self.names.append(text)
        return self._by_key[key]

    def find(self, name: object) -> int:
        """The column of a name, by exact match, its MAC or a unique prefix; -1 if there is none."""
        if isinstance(name, str) and (column := self._by_key.get(name.casefold())) is not None:
            return column
        key = ap_name(name).casefold()
        if key in self._by_key:
            return self._by_key[key]
        if (column := self._with_mac(key)) is not None:
            return column
        longer = self._by_prefix.get(key, ())
        if len(longer) > 1:
            first, second = (quoted(self.names[column]) for column in longer[:2])
            raise InputError(f"{quoted(name)} could be {first} or {second}: give its full name")
        return longer[0] if longer else self._by_key.get(_prefix(key) or "", UNKNOWN_AP)

    def match(self, names: Sequence[object]) -> Indices:
        """`find` for each name, refusing two that lead to one AP unless one has its very name."""
        columns = [self.find(name) for name in names]
        if len(set(columns) - {UNKNOWN_AP}) < len(columns) - columns.count(UNKNOWN_AP):
            keys = [ap_name(name).casefold() for name in names]
            exact = {self._by_key.get(key) for key in keys}
            columns = [
                UNKNOWN_AP if at in exact and key not in self._by_key and find_mac(key) else at
                for key, at in zip(keys, columns, strict=True)
            ]
        seen: dict[int, object] = {}
        for name, column in zip(names, columns, strict=True):
            if column in seen:
                raise InputError(f"{quoted(seen[column])} and {quoted(name)} name the same AP")
            if column != UNKNOWN_AP:
                seen[column] = name
        return np.array(columns, np.int32)

    def index(self) -> NameIndex:
        """A quicker `find`, for the names as they are now."""
        aliases = {
            prefix: found[0] if len(found) == 1 else ASK_RESOLVER
            for prefix, found in self._by_prefix.items()
        }
        aliases |= self._by_mac | self._by_key
        aliases |= {name: column for column, name in enumerate(self.names)}
        return NameIndex(self.names, aliases, self.find)


class NumberedAps(ApNames):
    """AP1, AP2 and so on, made up for columns that had no names."""

    def find(self, name: object) -> int:
        column = super().find(name)
        if column == UNKNOWN_AP and re.fullmatch("ap[0-9]+", ap_key(name)):
            raise InputError(
                f"the model's APs came without names and count from AP1 to AP{len(self.names)}, so "
                f"scans with {quoted(name)} count them otherwise; pass the scans as an array, or "
                "fit on named columns"
            )
        return column
