"""A target such as "90% within 5 m", and the verdict on it."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from vtrs_fast.errors import InputError
from vtrs_fast.evaluation.bootstrap import Interval
from vtrs_fast.evaluation.display import percent
from vtrs_fast.evaluation.units import converted
from vtrs_fast.text import printable, quoted

_NUMBER = r"\d+(?:\.\d*|,\d\d?(?!\d))?|\.\d+"
_TARGET = re.compile(
    rf"({_NUMBER}) ?% ?(?:of (?:\w+ ){{1,2}})?(?:(?:within|<=?|≤|@) ?({_NUMBER}) ?([^\d\s.,].*)?"
    r"|(?:(?:on|in) the )?right (floor|building|label|room))",
    re.IGNORECASE,
)


class Target(NamedTuple):
    text: str
    share: float
    distance: float | None  # in the report's unit
    field: str | None  # what must be right, if there is no distance


def read_target(text: str, unit: str) -> Target:
    found = _TARGET.fullmatch(" ".join(str(text).split()).removesuffix("."))
    if not found or not 0 < (share := float(found[1].replace(",", ".")) / 100) <= 1:
        raise InputError(
            f'a target reads "90% within 5 m", "95% right floor" or "80% right label", '
            f"not {quoted(text)}"
        )
    if found[4]:
        return Target(found[0], share, None, found[4].lower().replace("room", "label"))
    distance = float(found[2].replace(",", "."))
    return Target(found[0], share, converted(distance, found[3] or unit, unit), None)


@dataclass(frozen=True)
class Verdict:
    """Whether a report meets a target. It is true if so."""

    target: str
    passed: bool
    share: float  # of all the test scans
    interval: Interval | None  # of that share, at 95%
    close: bool  # the interval reaches across the target, so another test might go the other way
    caveat: str = ""  # why a share that is enough does not pass

    def __bool__(self) -> bool:
        return self.passed

    @property
    def finding(self) -> str:
        ends = " to ".join(map(percent, self.interval or ()))
        return (
            f"{percent(self.share)} of the scans meet it"
            + f" (95% interval {ends})" * bool(ends)
            + (self.caveat or ". Another test might go the other way" * self.close)
            + "."
        )

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"interval": self.interval and list(self.interval)}

    def __str__(self) -> str:
        return printable(f"{'PASS' if self.passed else 'FAIL'}: {self.target}. {self.finding}")
