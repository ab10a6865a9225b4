"""`Explanation`: the places and APs that a fix is based on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from vtrs_fast.arrays import Floats, Indices, Ints
from vtrs_fast.locator._evidence import ap_rows
from vtrs_fast.locator.fixes import Fix, PlaceName
from vtrs_fast.locator.model import Model
from vtrs_fast.methods.matching import Matched
from vtrs_fast.plotting.markup import escape, html_table
from vtrs_fast.text import counted, printable

_SHOWN_PLACES = 5
_SHOWN_APS = 12
_COORDINATE_DECIMALS = 6  # A millionth of a degree is about 10 cm.
_OTHER_DECIMALS = 2
_LEAST_PROBABILITY = 1e-3  # A less probable candidate is not listed.


class PlaceEvidence(NamedTuple):
    """A surveyed place that contributes to a fix, and its weight in the fix."""

    x: float | None
    y: float | None
    floor: PlaceName | None
    building: PlaceName | None
    label: PlaceName | None
    weight: float


class ApEvidence(NamedTuple):
    """An AP's reading in a scan, beside its readings at the places that contribute to the fix."""

    ap: str
    rss: float | None  # None if the scan did not hear it
    expected: float | None  # its mean at those places, or None if they never hear it
    detection: float  # the fraction of their scans that hear it


_Record = Fix | PlaceEvidence | ApEvidence

# This does the same as `PlaceEvidence._make`, in half the time.
_new_place = partial(tuple.__new__, PlaceEvidence)


@dataclass(frozen=True, repr=False)
class Explanation:
    """A fix, and the places and APs that it is based on.

    `print` lists the first few of each, and a notebook shows them as tables.

    Attributes
    ----------
    fix : Fix
        The same fix as `Locator.locate` gives.
    places : list of PlaceEvidence
        The places, best first. Each has `x`, `y`, `floor`, `building`, `label` and its `weight`
        in the fix.
    aps : list of ApEvidence
        The APs, loudest first. Each has its name `ap`, its `rss` in the scan, the `expected`
        reading at those places, and its `detection` rate there.
    note : str
        Anything else that the method has to say. It may be empty.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
    >>> explanation = vf.fit(survey).explain({"a": -41, "b": -79})
    >>> explanation.places[0].label
    'hall'
    >>> [(each.ap, each.rss) for each in explanation.aps]
    [('a', -41.0), ('b', -79.0)]
    """

    fix: Fix
    places: list[PlaceEvidence]
    aps: list[ApEvidence]
    note: str

    def to_dict(self) -> dict[str, Any]:
        """Give the whole explanation in types that JSON has.

        Returns
        -------
        dict
            The four attributes. The fix, each place and each AP is a dict.

        Examples
        --------
        >>> import vtrs_fast as vf
        >>> survey = vf.Survey([[-40, -80], [-80, -40]], ["a", "b"], label=["hall", "lab"])
        >>> vf.fit(survey).explain({"a": -41, "b": -79}).to_dict()["fix"]["label"]
        'hall'
        """
        return {
            "fix": self.fix.to_dict(),
            "places": [place._asdict() for place in self.places],
            "aps": [ap._asdict() for ap in self.aps],
            "note": self.note,
        }

    def __repr__(self) -> str:
        places = counted(len(self.places), "place")
        aps = counted(len(self.aps), "AP")
        return f"<Explanation: {self.fix.status}, {places}, {aps}>"

    def __str__(self) -> str:
        lines = [_as_line(self.fix)]
        if self.note:
            lines.append(self.note)
        for title, records, shown in self._sections():
            lines.append(f"{title} ({len(records)}):")
            lines.extend(f"  {_as_line(record)}" for record in records[:shown])
            if len(records) > shown:
                lines.append("  ...")
        return "\n".join(map(printable, lines))

    def _repr_html_(self) -> str:
        parts = [_as_html_table([self.fix])]
        if self.note:
            parts.append(f"<p>{escape(self.note)}</p>")
        for title, records, shown in self._sections():
            if records:
                parts.append(f"<p>{title} ({min(shown, len(records))} of {len(records):,}):</p>")
                parts.append(_as_html_table(records[:shown]))
        # Notebooks typeset what stands between dollar signs, unless these classes say not to.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'

    def _sections(self) -> list[tuple[str, Sequence[_Record], int]]:
        """Each list, with its title and the number of its records to show."""
        return [("places", self.places, _SHOWN_PLACES), ("APs", self.aps, _SHOWN_APS)]


def _as_text(name: str, value: object) -> str:
    """The value of a field, rounded for display."""
    if value is None:
        return "-"
    if isinstance(value, float):
        decimals = _COORDINATE_DECIMALS if name in ("x", "y") else _OTHER_DECIMALS
        return str(round(value, decimals))
    return str(value)


def _as_line(record: _Record) -> str:
    present = {name: value for name, value in record._asdict().items() if value is not None}
    return ", ".join(f"{name} {_as_text(name, value)}" for name, value in present.items())


def _as_html_table(records: Sequence[_Record]) -> str:
    """A table of the fields that any of the records has."""
    names = []
    for name in records[0]._fields:
        if any(getattr(record, name) is not None for record in records):
            names.append(name)
    rows = [names]
    for record in records:
        rows.append([_as_text(name, getattr(record, name)) for name in names])
    return html_table(rows)


def explain(
    model: Model, ap_names: Sequence[str], fix: Fix, aps: Indices, rss: Floats, matched: Matched
) -> Explanation:
    """Explain the fix of the scan whose readings are `aps` and `rss`.

    `ap_names` names the APs in use. `matched` has the scan's candidates, which are listed unless
    the method has evidence of its own.
    """
    if not len(aps):
        return Explanation(fix, [], [], "The scan hears no AP that the model uses.")
    note, rows, weights = model.matcher.evidence(aps, rss)
    if rows is None or weights is None:
        is_listed = matched.probabilities >= _LEAST_PROBABILITY
        rows = matched.places[is_listed].astype(np.int64)
        weights = matched.probabilities[is_listed].astype(float)
        if not len(rows):
            note = "No place usually hears these APs."
    ap_evidence = ap_rows(ApEvidence, ap_names, model.radio_map, rows, weights, aps, rss)
    return Explanation(fix, _place_evidence(model, rows, weights), ap_evidence, note)


def _place_evidence(model: Model, rows: Ints, weights: Floats) -> list[PlaceEvidence]:
    places = model.places
    x, y = (None, None) if places.xy is None else (places.xy[:, 0], places.xy[:, 1])
    columns = [
        repeat(None, len(rows)) if column is None else column[rows].tolist()
        for column in (x, y, places.floor, places.building, places.label)
    ]
    return list(map(_new_place, zip(*columns, weights.tolist(), strict=True)))
