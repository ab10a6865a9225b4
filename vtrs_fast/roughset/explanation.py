"""Why a class won."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats
from vtrs_fast.roughset.columns import Columns
from vtrs_fast.text import counted, printable, quoted

_SHOWN = 8

REASONS = {
    "degree": "it has the largest degree",
    "support": "of the classes that tie on degree, it has the largest class support",
    "distance": "of the classes that tie on degree and support, it has the nearest mean",
    "label": "of the classes that tie on degree, support and distance, it has the smallest label",
    "nearest": "no rule matches, and it has the nearest mean",
    "paper": "no rule matches, and it has the largest class support",
}


class RuleMatch(NamedTuple):
    """A rule whose conditions are related to the scan."""

    row: int
    label: Any
    relation: float
    credibility: float
    degree: float  # the lesser of those two


class ClassMatch(NamedTuple):
    """A class in the running, with the three figures of Algorithm 2."""

    label: Any
    degree: float
    support: float
    distance: float


class ColumnMatch(NamedTuple):
    """A column of the scan, beside that of a rule or of a class's mean."""

    column: Any  # its name, or else its number
    value: Any
    other: Any
    k: float  # 0 for a categorical column
    degree: float


@dataclass(frozen=True, repr=False)
class RuleExplanation:
    """The answer for one scan, with its classes and rules, best first."""

    label: Any
    step: str  # the one that decided: a key of REASONS
    classes: list[ClassMatch]
    rules: list[RuleMatch]
    # Beside the winner's best rule or, if none matches, its mean. The furthest column is first.
    columns: list[ColumnMatch]

    @property
    def matched(self) -> bool:
        """Whether any rule gave a degree above the tolerance."""
        return self.step not in ("nearest", "paper")

    @property
    def degree(self) -> float:
        return self.classes[0].degree

    def __repr__(self) -> str:
        lines = [f"class {quoted(self.label)} wins: {REASONS[self.step]}"]
        lines += [
            f"  class {quoted(each.label)}: degree {each.degree:.3g}, "
            f"support {each.support:.3g}, distance {each.distance:.3g}"
            for each in self.classes[:_SHOWN]
        ]
        lines += ["  ..."] * (len(self.classes) > _SHOWN)
        lines += [f"{counted(len(self.rules), 'rule')} in reach"]
        lines += [
            f"  rule {each.row} -> {quoted(each.label)}: relation {each.relation:.3g}, "
            f"credibility {each.credibility:.3g}"
            for each in self.rules[:_SHOWN]
        ]
        lines += ["  ..."] * (len(self.rules) > _SHOWN)
        own = (f"rule {each.row}" for each in self.rules if each.label == self.label)
        lines += [f"beside {next(own) if self.matched else 'its mean'}, the furthest column first"]
        lines += [
            f"  column {quoted(each.column)} is {_worded(each.value)}, against "
            f"{_worded(each.other, each.k)}: degree {each.degree:.3g}"
            for each in self.columns[:_SHOWN]
        ]
        return "\n".join(lines + ["  ..."] * (len(self.columns) > _SHOWN))


def compared(columns: Columns, k: Floats, scan: Floats, other: Floats) -> list[ColumnMatch]:
    """The columns that are not ignored, the furthest first."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.minimum(abs(scan - other) / k, np.where(columns.categorical, 1, np.inf))
    order = np.argsort(-gaps, kind="stable")
    tolerances, degrees = (k * ~columns.categorical).tolist(), np.maximum(1 - gaps, 0).tolist()
    shown = columns.shown(scan), columns.shown(other)
    every = list(map(ColumnMatch, columns.names, *shown, tolerances, degrees))
    return [every[j] for j in order[k[order] < np.inf].tolist()]


def sentence(columns: Columns, k: Floats, rule: Floats) -> str:
    """A rule's conditions in words."""
    parts = zip(columns.headings(), columns.shown(rule), k * ~columns.categorical, strict=True)
    conditions = (
        f"{printable(name)} is {_worded(value, within)}"
        for name, value, within in parts
        if within < np.inf
    )
    return " and ".join(conditions) or "anything"


def _worded(value: Any, k: float = 0) -> str:
    if value is None:
        return "a category that no rule has"
    if isinstance(value, str):
        return quoted(value)
    text = f"{value:.10g}" if isinstance(value, float) else printable(value)
    return f"{text} +/- {k:.3g}" if k else text
