"""The places and APs behind an answer."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices, distinct_values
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


def explain(model: Model, fix: Fix, aps: Indices, rss: Floats, matched: Matched) -> Explanation:
    if not len(aps):
        return Explanation(fix, [], [], "The scan hears no AP that the model uses.")
    note, rows, weights = model.matcher.evidence(aps, rss)
    if rows is None or weights is None:
        counts = matched.shares >= _LEAST_SHARE
        rows, weights = (
            matched.places[counts].astype(np.int64),
            matched.shares[counts].astype(float),
        )
        note = note if len(rows) else "No place usually hears these APs."
    table = model.places
    x, y = (None, None) if table.xy is None else table.xy.T
    columns = (x, y, table.floor, table.building, table.label)
    listed = [[None] * len(rows) if each is None else each[rows].tolist() for each in columns]
    places = list(map(PlaceEvidence._make, zip(*listed, weights.tolist(), strict=True)))

    radio_map = model.radio_map
    detection, level = np.zeros((2, radio_map.means.n_aps))
    for row, weight in zip(rows, weights / (weights.sum() or 1), strict=True):
        entries = slice(*radio_map.means.offsets[row : row + 2])
        share = weight * radio_map.heard[entries] / radio_map.scans[row]
        detection[radio_map.means.aps[entries]] += share
        level[radio_map.means.aps[entries]] += share * radio_map.means.rss[entries]
    heard = dict(zip(aps.tolist(), rss.tolist(), strict=True))
    names = np.flatnonzero(model.kept)
    evidence = [
        ApEvidence(
            model.aps.names[names[ap]],
            heard.get(ap),
            float(level[ap] / detection[ap]) if detection[ap] else None,
            float(detection[ap]),
        )
        for ap in distinct_values(np.append(aps, np.flatnonzero(detection >= 0.5))).tolist()
    ]
    evidence.sort(key=lambda ap: -max(dbm for dbm in (ap.rss, ap.expected) if dbm is not None))
    return Explanation(fix, places, evidence, note)
