"""A target such as "90% within 5 m", and the verdict on it."""

import re
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.bootstrap import Interval
from vtrs_fast.evaluation.display import interval, percent
from vtrs_fast.evaluation.units import convert_length
from vtrs_fast.text import printable, quoted

_NUMBER = r"\d+(?:\.\d*|,\d\d?(?!\d))?|\.\d+"  # A comma before one or two digits is a decimal mark.
_SHARE = rf"(?P<percent>{_NUMBER}) ?% ?(?:of (?:\w+ ){{1,2}})?"  # "90%" or "90% of the scans"
_WITHIN = rf"(?:within|<=?|≤|@) ?(?P<distance>{_NUMBER}) ?(?P<unit>[^\d\s.,].*)?"
_RIGHT = r"(?:(?:on|in) the )?right (?P<field>floor|building|label|room)"
_TARGET = re.compile(f"{_SHARE}(?:{_WITHIN}|{_RIGHT})", re.IGNORECASE)


class Target(NamedTuple):
    """The least share of scans that must be within a distance, or have the right name."""

    text: str
    share: float
    distance: float | None  # in the report's unit
    field: str | None  # "floor", "building" or "label", if there is no distance


def read_target(text: str, unit: str) -> Target:
    """Parse a target for a report whose errors are in this unit."""
    tidied = " ".join(str(text).split()).removesuffix(".")
    found = _TARGET.fullmatch(tidied)
    if not found or not 0 < _parse_number(found["percent"]) <= 100:
        raise InputError(
            f'a target reads "90% within 5 m", "95% right floor" or "80% right label", '
            f"not {quoted(text)}"
        )
    share = _parse_number(found["percent"]) / 100
    if found["field"]:
        field = found["field"].lower().replace("room", "label")
        return Target(tidied, share, distance=None, field=field)
    distance = convert_length(_parse_number(found["distance"]), found["unit"] or unit, unit)
    return Target(tidied, share, distance, field=None)


def _parse_number(text: str) -> float:
    return float(text.replace(",", "."))


@dataclass(frozen=True)
class Verdict:
    """Whether a report meets a target. It is true in a condition if the report passed.

    Attributes
    ----------
    target : str
    passed : bool
    share : float
        The share of all the test scans that meet the target's condition.
    interval : (float, float) or None
        The 95% interval of that share.
    close : bool
        Whether the interval contains the target, so that another test might go the other way.
    caveat : str
        The reason, if the share is high enough and the report still fails.
    """

    target: str
    passed: bool
    share: float
    interval: Interval | None
    close: bool
    caveat: str = ""

    def __bool__(self) -> bool:
        return self.passed

    @property
    def finding(self) -> str:
        """What was measured, in a sentence or two."""
        text = f"{percent(self.share)} of the scans meet it"
        if self.interval is not None:
            text += f" (95% interval {interval(*self.interval, percent)})"
        if self.caveat:
            text += self.caveat
        elif self.close:
            text += ". Another test might go the other way"
        return f"{text}."

    def to_dict(self) -> dict[str, Any]:
        """Every attribute, in JSON's types."""
        return asdict(self) | {"interval": None if self.interval is None else list(self.interval)}

    def __str__(self) -> str:
        return printable(f"{'PASS' if self.passed else 'FAIL'}: {self.target}. {self.finding}")
