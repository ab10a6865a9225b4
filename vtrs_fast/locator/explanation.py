"""The places and APs behind an answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices
from vtrs_fast.locator._evidence import ap_rows
from vtrs_fast.locator.fixes import Fix
from vtrs_fast.locator.model import Model
from vtrs_fast.methods.matching import Matched
from vtrs_fast.text import printable

_SHOWN_PLACES, _SHOWN_APS = 5, 12
_LEAST_SHARE = 1e-3  # a candidate with less is no evidence


class PlaceEvidence(NamedTuple):
    x: float | None
    y: float | None
    floor: Any
    building: Any
    label: Any
    weight: float  # its share of the answer


class ApEvidence(NamedTuple):
    ap: str
    rss: float | None  # None if the scan did not hear it
    expected: float | None  # its mean at the places behind the answer; None if they never hear it
    detection: float  # the share of their scans that hear it


_new_place = partial(tuple.__new__, PlaceEvidence)  # `_make`, at half its cost


@dataclass(frozen=True)
class Explanation:
    """A fix, the places that it rests on (best first) and the APs (loudest first)."""

    fix: Fix
    places: list[PlaceEvidence]
    aps: list[ApEvidence]
    note: str

    def to_dict(self) -> dict[str, Any]:
        return {
            "fix": self.fix.to_dict(),
            "places": [place._asdict() for place in self.places],
            "aps": [ap._asdict() for ap in self.aps],
            "note": self.note,
        }

    def __repr__(self) -> str:
        lines = [_described(self.fix), *([self.note] if self.note else [])]
        for title, rows, most in (
            ("places", self.places, _SHOWN_PLACES),
            ("APs", self.aps, _SHOWN_APS),
        ):
            lines += [f"{title} ({len(rows)}):", *(f"  {_described(row)}" for row in rows[:most])]
            lines += ["  ..."] * (len(rows) > most)
        return "\n".join(map(printable, lines))


def _described(row: Any) -> str:
    fields = row.to_dict() if isinstance(row, Fix) else row._asdict()
    shown = {name: value for name, value in fields.items() if value is not None}
    return ", ".join(
        f"{name} {round(value, 6 if name in 'xy' else 2) if isinstance(value, float) else value}"
        for name, value in shown.items()
    )


def explain(
    model: Model, names: Sequence[str], fix: Fix, aps: Indices, rss: Floats, matched: Matched
) -> Explanation:
    """`names` are those of the APs in use."""
    if not len(aps):
        return Explanation(fix, [], [], "The scan hears no AP that the model uses.")
    note, rows, weights = model.matcher.evidence(aps, rss)
    if rows is None or weights is None:
        counts = matched.probabilities >= _LEAST_SHARE
        rows, weights = (
            matched.places[counts].astype(np.int64),
            matched.probabilities[counts].astype(float),
        )
        note = note if len(rows) else "No place usually hears these APs."
    table = model.places
    x, y = (None, None) if table.xy is None else (table.xy[:, 0], table.xy[:, 1])
    columns = (x, y, table.floor, table.building, table.label)
    listed = [[None] * len(rows) if each is None else each[rows].tolist() for each in columns]
    places = list(map(_new_place, zip(*listed, weights.tolist(), strict=True)))
    evidence = ap_rows(ApEvidence, names, model.radio_map, rows, weights, aps, rss)
    return Explanation(fix, places, evidence, note)
