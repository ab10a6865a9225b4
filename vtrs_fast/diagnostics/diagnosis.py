"""`diagnose`: what a survey holds, and what is wrong with it."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from vtrs_fast.arrays import Array, distinct_values
from vtrs_fast.diagnostics.findings import Finding, find_flaws, has_places
from vtrs_fast.survey.survey import Survey, require_survey
from vtrs_fast.text import counted, printable

_NO_FLAW = "No flaw was found."


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """The result of `diagnose`. Printing it lists the findings.

    Attributes
    ----------
    summary : dict
        The survey's counts and ranges, such as "scans", "floors" and "rss", in JSON's types.
    findings : list of Finding
        One for each kind of flaw that was found.
    """

    summary: dict[str, Any]
    findings: list[Finding]

    def to_dict(self) -> dict[str, Any]:
        """The summary, with the findings under "findings", in JSON's types."""
        return {**self.summary, "findings": [finding.to_dict() for finding in self.findings]}

    def __str__(self) -> str:
        lines = [f"{finding.kind}: {finding.message}" for finding in self.findings]
        return "\n".join(lines) or _NO_FLAW

    def __repr__(self) -> str:
        kinds = ", ".join(finding.kind for finding in self.findings)
        return f"<Diagnosis of {counted(self.summary['scans'], 'scan')}: {kinds or 'no flaws'}>"

    def _repr_html_(self) -> str:
        items = []
        for finding in self.findings:
            message = escape(printable(finding.message))
            items.append(f"<li><strong>{finding.kind}</strong>: {message}</li>")
        size = f"{counted(self.summary['scans'], 'scan')}, {counted(self.summary['aps'], 'AP')}"
        body = f"<ul>{''.join(items)}</ul>" if items else f"<p>{_NO_FLAW}</p>"
        # Notebooks typeset what stands between dollar signs, unless these classes say not to.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{size}</p>{body}</div>'


def diagnose(survey: Survey) -> Diagnosis:
    """Summarise a survey, and find the flaws in its positions, scans, places and APs.

    Parameters
    ----------
    survey : Survey
        The scans to examine. Nothing is fitted.

    Returns
    -------
    Diagnosis
        It has a `summary`, and `findings`, each with `kind`, `message`, `scans` and `aps`.

    Examples
    --------
    >>> import vtrs_fast as vf
    >>> survey = vf.Survey.from_scans([{"a": -50}, {}, {"a": -70}], label=["hall", "hall", "lab"])
    >>> diagnosis = vf.diagnose(survey)
    >>> print(diagnosis)
    empty_scans: no AP is heard in 1 scan (33.3%)
    >>> len(survey.drop(diagnosis.findings[0].scans))
    2
    """
    require_survey("survey", survey)
    return Diagnosis(_summary(survey), find_flaws(survey))


def _summary(survey: Survey) -> dict[str, Any]:
    places = survey.places
    return {
        "scans": len(survey),
        "aps": len(survey.aps),
        "places": len(places) if has_places(survey) else None,
        "labels": _count_distinct(places.label),
        "floors": _list_distinct(places.floor),
        "buildings": _list_distinct(places.building),
        "devices": _count_distinct(survey.device),
        "coordinates": None if survey.xy is None else survey.coordinates,
        "x": None if places.xy is None else _range(places.xy[:, 0]),
        "y": None if places.xy is None else _range(places.xy[:, 1]),
        "rss": _range(survey.readings.rss),
        "aps_per_scan": _range(survey.readings.counts, with_median=True),
        "scans_per_place": _range(places.sizes, with_median=True) if has_places(survey) else None,
    }


def _list_distinct(values: Array | None) -> Any:
    return None if values is None else distinct_values(values).tolist()


def _count_distinct(values: Array | None) -> int | None:
    return None if values is None else len(distinct_values(values))


def _range(values: Array, with_median: bool = False) -> dict[str, Any] | None:
    if not len(values):
        return None
    result = {"min": values.min().item()}
    if with_median:
        result["median"] = float(np.median(values))
    result["max"] = values.max().item()
    return result
